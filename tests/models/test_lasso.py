import array_api_strict
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model

import thalweg
from tests.models.suite import FarRows, Suite
from thalweg import ElasticNet, Lasso
from thalweg.models.inputs import as_rows
from thalweg.models.linear.lasso import lasso_path
from thalweg.rows import Block, Coded, Dense, Sparse

pytestmark = pytest.mark.filterwarnings("error::thalweg.ConvergenceWarning")


class TestLasso(Suite):
    model = Lasso(0.05)
    exempt = {"units": "the penalty is on coefficients in the user's units"}  # noqa: RUF012


class TestElasticNet(TestLasso):
    model = ElasticNet(0.05)


def problem(n, d, density=1.0, seed=0):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(n, d)) + rng.normal(size=(n, 1)) + 1) * (rng.random((n, d)) < density)
    return X, X[:, :8] @ rng.normal(size=8) + 3 + rng.normal(size=n), rng.integers(0, 4, n)


def assert_optimal(model, X, y, weight=None):
    """The conditions that define the optimum, from the residuals themselves."""
    p = np.ones(len(y)) / len(y) if weight is None else weight / weight.sum()
    residual, w = p * (y - model.predict(X)), model.coef_
    pull = X.T @ residual - model.alpha * (1 - model.l1_ratio) * w
    l1 = model.alpha * model.l1_ratio
    assert_allclose(pull[w != 0], l1 * np.sign(w[w != 0]), atol=1e-6)
    assert (pull if model.positive else abs(pull)).max() <= l1 + 1e-6
    assert abs(residual.sum()) < 1e-9 if model.fit_intercept else model.intercept_ == 0


@pytest.mark.parametrize(
    "options", [{}, {"l1_ratio": 1}, {"l1_ratio": 0}, {"positive": True}, {"fit_intercept": False}]
)
def test_agrees_with_scikit_learn(options):
    X, y, weight = problem(200, 30)
    Y = np.column_stack([y, X[:, 9] - y])
    ours = ElasticNet(0.1, **options).fit(X, Y, weight)
    theirs = linear_model.ElasticNet(0.1, tol=1e-15, max_iter=5000, **options).fit(X, Y, weight)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-6)


STORES = {
    "dense": lambda X, y, weight: (X, y, weight),
    "sparse": lambda X, y, weight: (sparse.csr_array(X), y, weight),
    "far": lambda X, y, weight: (FarRows(Block(Dense(X), y, weight)), None),
    "far sparse": lambda X, y, w: (FarRows(Block(Sparse(sparse.csr_array(X)), y, w)), None),
    "device": lambda *arrays: [
        array_api_strict.asarray(a, device=array_api_strict.Device("device1")) for a in arrays
    ],
}


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize(
    "model",
    [Lasso(0.003), ElasticNet(0.01, fit_intercept=False), Lasso(0.01, positive=True)],
    ids=repr,
)
def test_wide_rows_reach_the_optimum(store, model):
    X, y, weight = problem(300, 900, density=0.05)
    X[:, 20], X[:, 21], X[:, 22] = X[:, 0], 0, 7
    assert_optimal(model.fit(*STORES[store](X, y, weight * 1.0)), X, y, weight)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_timestamp_among_wide_rows(store):
    X, y, _ = problem(300, 900, density=0.05)
    expected = Lasso(0.01).fit(X, y).coef_
    X[:, 0] += 1.7e9
    assert_allclose(Lasso(0.01).fit(store(X), y).coef_, expected, atol=1e-5)


def test_a_table_of_correlated_numbers_categories_and_words():
    rng = np.random.default_rng(0)
    x, codes = rng.random((2000, 1)), rng.integers(0, 6, (2000, 2))
    ramps = np.clip(16 * x - np.arange(16), 0, 1)
    words = sparse.random_array((2000, 3000), density=0.002, rng=rng, format="csr")
    X = Coded(Dense(ramps), codes, (6, 6), Sparse(words))
    y = np.sin(5 * x[:, 0]) + codes[:, 0] + words @ rng.normal(size=3000)
    assert_optimal(Lasso(1e-4).fit(X, y), X.to_csr(), y)


def test_columns_in_very_different_units():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.uniform(1e5, 5e6, 200), rng.uniform(0.01, 0.3, 200)])
    assert_allclose(Lasso(1e-9).fit(X, X @ [2e-6, 50]).coef_, [2e-6, 50], rtol=1e-7)


def test_an_exact_cubic_in_the_year():
    year = np.arange(1950.0, 2025)
    X, y = year[:, None] ** [1, 2, 3], (year - 1960) * (year - 1990) * (year - 2020)
    assert Lasso(1e-12).fit(X, y).score(X, y) > 1 - 1e-6


def test_many_float32_rows_far_from_zero():
    X = np.random.default_rng(0).integers(20_000, 20_100, (500_000, 2)).astype(np.float32)
    model = Lasso(1e-9).fit(X, 2 * X[:, 0] - X[:, 1] + 7)
    assert_allclose([*model.coef_, model.intercept_], [2, -1, 7], rtol=1e-7)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_weak_penalty_on_wide_counts_in_unlike_units(store):
    rng = np.random.default_rng(0)
    X = rng.poisson(1, (120, 600)) * np.geomspace(1e-3, 1e4, 600)
    y = rng.normal(size=120)
    model = Lasso(0.003, max_iter=5, tol=1e-12).fit(store(X), y)
    assert_optimal(model, X, y)
    assert np.count_nonzero(model.coef_) < 120


def test_a_warm_start_on_wide_rows_meets_a_constant_target():
    X, y, _ = problem(100, 400)
    model = Lasso(0.01, warm_start=True).fit(X, y).fit(X, 0 * y + 0.1)
    assert not model.coef_.any()
    assert_allclose(model.intercept_, 0.1)


def test_a_warm_start_resumes():
    X, y, _ = problem(300, 900)
    model = Lasso(0.01, warm_start=True).fit(X, y)
    assert model.n_iter_ > 1
    assert model.fit(X, y).n_iter_ == 1


def test_stopping_short_is_reported():
    with pytest.warns(thalweg.ConvergenceWarning, match="Raise max_iter"):
        Lasso(0.001, max_iter=1).fit(*problem(300, 900))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("offset", [9, 25, 1e4])
def test_wide_rows_converge_with_no_tolerance_at_any_offset(offset):
    X = np.random.default_rng(0).normal(size=(300, 900))
    y, model = X[:, :5].sum(axis=1), Lasso(0.05, tol=0, max_iter=20)
    expected = model.fit(X, y).coef_
    assert_allclose(model.fit(X + offset, y).coef_, expected, atol=1e-9)


@pytest.mark.parametrize("d", [12, 2100])
def test_path_equals_separate_fits(d):
    X, y, weight = problem(100, d)
    path = lasso_path(as_rows(X, y, weight, target="number"), np.geomspace(3, 0.01, 6))
    for model in path[1::2]:
        assert_allclose(
            model.predict(X), Lasso(model.alpha).fit(X, y, weight).predict(X), atol=1e-5
        )


def test_path_keeps_the_order_of_given_penalties():
    X, y, _ = problem(100, 12)
    path = lasso_path(as_rows(X, y, target="number"), [0.1, 1, 0.01])
    for model, alpha in zip(path, [0.1, 1, 0.01], strict=True):
        assert_allclose(model.coef_, Lasso(alpha).fit(X, y).coef_, atol=1e-10)


@pytest.mark.parametrize("wrong", [{"alpha": -1}, {"l1_ratio": 2}, {"positive": "no"}])
def test_bad_parameters_are_named(wrong):
    with pytest.raises(thalweg.InputError, match=next(iter(wrong))):
        ElasticNet(**wrong).fit(*problem(20, 9))


@pytest.mark.parametrize("n", [40, 400])
@pytest.mark.parametrize(
    "options", [{}, {"l1_ratio": 0}, {"positive": True}, {"fit_intercept": False}]
)
def test_more_columns_than_rows_stay_in_use_without_their_gram_matrix(monkeypatch, n, options):
    X, _, weight = problem(n, 3000)
    X[:, 5], X[:, 6] = 7, X[:, 7]
    y = X @ np.random.default_rng(1).uniform(0, 50, 3000) + 1e3 * X[:, 9]
    monkeypatch.setattr("thalweg.optimize.covariance.MOST_COLUMNS_IN_USE", 512)
    model = ElasticNet(0.5, tol=1e-13, **options).fit(X, y, weight)
    assert np.count_nonzero(model.coef_) > 1000
    assert_optimal(model, X, y, weight)


def test_columns_far_from_zero_do_not_hide_the_optimum_from_a_fit_without_intercept():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 1100)) + 1000
    y = (X[:, :10] - 1000) @ rng.normal(size=10) + rng.normal(size=100) + 1000
    model = Lasso(1e-3, fit_intercept=False).fit(X, y)
    assert_optimal(model, X, y)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("alpha", [1, 0.01])
@pytest.mark.parametrize("d", [300, 1000])
def test_a_weak_ridge_picks_the_shortest_of_the_exact_fits(d, alpha, store):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50, d)) * 10 ** rng.uniform(-2, 4, d), rng.normal(size=50)
    U, s, V = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    exact = s / (s**2 + 50 * alpha) * ((y - y.mean()) @ U) @ V
    found = ElasticNet(alpha, l1_ratio=1e-14).fit(store(X), y).coef_
    assert np.linalg.norm(found - exact) < 1e-4 * np.linalg.norm(exact)


def test_a_pure_ridge_shares_among_proportional_columns_by_their_units():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(1000, 260)), 2), rng.normal(size=1000)
    units = 10 ** rng.uniform(-2, 4, 520)
    w = ElasticNet(1e-6, l1_ratio=0).fit(X * units, y).coef_ * units
    share = units[:260] ** 2 / (units[:260] ** 2 + units[260:] ** 2)
    assert_allclose(w[:260], share * (w[:260] + w[260:]), atol=1e-3 * abs(w).max())


def test_stalled_searches_on_sparse_columns_give_way_to_a_factor():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 1500)) * (rng.random((300, 1500)) < 0.05)
    X, y = X * 10 ** rng.uniform(-2, 4, 1500), rng.normal(size=300)
    found = ElasticNet(1e-4, l1_ratio=0.01, max_iter=20).fit(sparse.csr_array(X), y).coef_
    dense = ElasticNet(1e-4, l1_ratio=0.01).fit(X, y).coef_
    assert np.linalg.norm(found - dense) < 1e-4 * np.linalg.norm(dense)
