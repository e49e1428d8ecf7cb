import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from thalweg import GaussianNB, LogisticRegression
from thalweg.kernels.exponential import Quick


def test_exp_is_as_exact_as_its_argument():
    x = np.r_[np.linspace(-700, 700, 100_001), np.linspace(-1, 1, 10_001)]
    assert np.all(abs(Quick().exp(x) / np.exp(x) - 1) < 1e-15 + 2e-16 * abs(x))
    assert_array_equal(Quick().exp(np.array([-np.inf, -800, 0])), [0, 0, 1])


def test_log1p_keeps_the_digits_of_small_numbers():
    x = np.r_[np.linspace(0, 10, 100_001), np.geomspace(1e-300, 1e299, 20_001)]
    assert_allclose(Quick().log1p(x), np.log1p(x), rtol=1e-15)


@pytest.mark.parametrize("name", ["exp", "log1p"])
@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, np.float32, lambda A: A[:, ::2]])
@pytest.mark.parametrize("odd", [0.25, -0.5, 2, 709.5, 800, np.inf, np.nan])
def test_any_array_gives_what_numpy_does(name, store, odd):
    A = np.random.default_rng(0).random((9, 7))
    A[3, 2] = odd
    with np.errstate(over="ignore"):
        assert_allclose(getattr(Quick(), name)(store(A)), getattr(np, name)(store(A)), rtol=1e-14)


@pytest.mark.parametrize("model", [LogisticRegression(), GaussianNB()])
@pytest.mark.parametrize("classes", [2, 5])
def test_many_rows_have_the_probabilities_of_a_few(model, classes):
    X = np.random.default_rng(0).normal(size=(300_000, 2))
    model.fit(X[:500], np.arange(500) % classes)
    X[-50:] *= np.geomspace(1, 1e6, 50)[:, None]
    for method in model.predict_proba, model.predict_log_proba:
        assert_allclose(method(X)[-99:], method(X[-99:]), rtol=1e-9, atol=1e-300)
