import numpy as np
import pytest
from numpy.testing import assert_array_equal

from thalweg import GaussianNB, LogisticRegression, MLPClassifier
from thalweg.kernels.classes import first_largest


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (257, 3), (1000, 40)])
def test_the_first_of_level_scores_wins(shape, order):
    scores = np.random.default_rng(0).choice([-np.inf, -1, 2], shape).copy(order)
    assert_array_equal(first_largest(scores), scores.argmax(axis=1))


@pytest.mark.parametrize("model", [LogisticRegression(), GaussianNB(), MLPClassifier(max_iter=3)])
@pytest.mark.parametrize("classes", [3, 40])
@pytest.mark.filterwarnings("ignore::thalweg.ConvergenceWarning")
def test_many_rows_get_their_likeliest_class(model, classes):
    X = np.random.default_rng(0).normal(size=(100_000, 4))
    model.fit(X[:500], np.array([f"kind {i % classes}" for i in range(500)]))
    assert_array_equal(model.predict(X), model.classes_[model.predict_proba(X).argmax(axis=1)])
