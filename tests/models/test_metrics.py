import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import metrics as theirs

from thalweg import InputError
from thalweg.models import metrics

cases = given(seed=st.integers(0, 10**6), n=st.integers(4, 60), weighted=st.booleans())


def drawn(seed, n, weighted):
    rng = np.random.default_rng(seed)
    return rng, np.r_[1, 1, rng.integers(0, 4, n - 2)] / 3 if weighted else None


@pytest.mark.parametrize("outputs", [(), (3,)])
@cases
def test_r2(outputs, seed, n, weighted):
    rng, weight = drawn(seed, n, weighted)
    y, predicted = rng.normal(size=(2, n, *outputs))
    expected = theirs.r2_score(y, predicted, sample_weight=weight)
    assert_allclose(metrics.r2(y, predicted, weight), expected)


@cases
def test_scores_of_classes(seed, n, weighted):
    rng, weight = drawn(seed, n, weighted)
    y, probability = rng.integers(0, 4, n), rng.dirichlet(np.ones(5), n)
    probability[0] = np.eye(5)[4]  # certain, and wrong: no row is of class 4
    called, given = probability.argmax(axis=1), {"labels": range(5)}
    confusion = metrics.confusion_matrix(y, called, 5)
    assert_allclose(confusion, theirs.confusion_matrix(y, called, **given))
    expected = theirs.precision_recall_fscore_support(y, called, zero_division=0, **given)
    assert_allclose(metrics.precision_recall_f1(confusion), expected[:3])
    expected = theirs.log_loss(y, probability, **given)
    assert_allclose(metrics.log_loss(y, probability), expected)
    expected = theirs.accuracy_score(y, called, sample_weight=weight)
    assert_allclose(metrics.accuracy(y.astype(str), called.astype(str), weight), expected)


@given(seed=st.integers(0, 10**6), n=st.integers(4, 60))
def test_roc_with_tied_scores(seed, n):
    rng = np.random.default_rng(seed)
    positive, score = np.r_[True, False, rng.random(n - 2) < 0.3], rng.integers(0, 6, n) / 5
    expected = theirs.roc_auc_score(positive, score)
    for truth in (positive, positive.astype(int), positive.tolist()):
        assert_allclose(metrics.roc_auc(truth, score), expected, atol=1e-15)
    curve = theirs.roc_curve(positive, score, drop_intermediate=False)
    assert_allclose(metrics.roc_curve(positive, score), curve[:2])


def test_r2_of_a_constant_and_of_timestamps():
    assert metrics.r2([0.1] * 3, [0.1] * 3) == 1
    assert metrics.r2([0.1] * 3, [0.2] * 3) == 0
    assert metrics.r2([9, 0.1, 0.1, 0.1], [0.2] * 4, [0, 0.1, 0.3, 0.7]) == 0
    assert metrics.r2(1.7e15 + np.arange(4), 1.7e15 + np.array([0, 1, 2, 4])) == pytest.approx(0.8)


def test_a_column_does_not_broadcast_against_a_row():
    assert metrics.r2(pd.DataFrame([1, 2, 3]), pd.Series([1, 2, 3], index=[2, 1, 0])) == 1
    with pytest.raises(InputError, match="shape"):
        metrics.r2([1, 2, 3], [1])


def test_roc_needs_both_classes():
    with pytest.raises(InputError, match="both"):
        metrics.roc_auc(np.ones(3, bool), np.arange(3.0))
