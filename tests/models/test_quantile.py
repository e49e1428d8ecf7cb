import array_api_strict
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from sklearn import linear_model

import thalweg
from tests.models.suite import FarRows, Suite
from thalweg import QuantileRegressor
from thalweg.rows import Block, Coded, Dense

pytestmark = pytest.mark.filterwarnings("error::thalweg.ConvergenceWarning")


class TestQuantileRegressor(Suite):
    model = QuantileRegressor()
    large = (110_000, 20)


def objective(model, X, y, weight=None):
    r = y - model.predict(X)
    loss = np.average(np.maximum(model.quantile * r, (model.quantile - 1) * r), weights=weight)
    return loss + model.alpha * abs(model.coef_).sum()


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(1, 1), (7, 2), (10, 25), (120, 6), (60, 200), (300, 70)]),
    quantile=st.sampled_from([0.01, 0.25, 0.5, 0.9]),
    alpha=st.sampled_from([0, 1e-3, 0.03, 10]),
    fit_intercept=st.booleans(),
    kind=st.sampled_from(["smooth", "ties", "sparse"]),
)
def test_matches_a_linear_programme(seed, shape, kind, **parameters):
    rng = np.random.default_rng(seed)
    X, weight = rng.normal(size=shape), rng.integers(1, 4, shape[0])
    y = X[:, 0] + rng.standard_cauchy(len(X))
    if kind != "smooth":
        X, y = np.round(X / (4 if kind == "sparse" else 1)), np.round(y)
        X[:, -1] = X[:, 0]
    X = sparse.csr_array(X) if kind == "sparse" else X
    ours = QuantileRegressor(**parameters).fit(X, y, weight)
    theirs = linear_model.QuantileRegressor(**parameters).fit(X, y, weight)
    assert objective(ours, X, y, weight) <= objective(theirs, X, y, weight) + 1e-9


def test_the_penalty_gives_exact_zeros():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 10))
    y = X[:, 0] - X[:, 1] + rng.normal(size=200)
    theirs = linear_model.QuantileRegressor(alpha=0.05).fit(X, y)
    assert_allclose(QuantileRegressor(alpha=0.05).fit(X, y).coef_, theirs.coef_, rtol=1e-8)


def planted(n, noise, seed=0):
    """Rows in pairs, one as far above a known plane as the other is below it, and some on it."""
    rng = np.random.default_rng(seed)
    numbers, codes = rng.normal(size=(n, 3)), rng.integers(0, 3, (n, 1))
    codes[:2] = 3  # too rare for a sample to hold
    error = abs(noise(rng, n)) * np.exp(numbers[:, 0])
    index = np.concatenate([np.arange(n), np.arange(n), np.arange(40)])
    X = Coded(Dense(numbers[index]), codes[index], (4,))
    plane = X @ np.array([1, -2, 0.5, 0, 1, 2, 50])
    return X, plane + np.concatenate([error, -3 * error, np.zeros(40)]), plane


@pytest.mark.parametrize(
    "noise",
    [
        lambda rng, n: rng.normal(size=n),
        lambda rng, n: rng.standard_cauchy(n),
        lambda rng, n: rng.poisson(0.5, n),
    ],
)
def test_many_rows_reach_a_planted_optimum(noise):
    X, y, plane = planted(20_000, noise)
    assert_allclose(QuantileRegressor().fit(X, y).predict(X), plane, atol=1e-7)


def test_many_rows_held_elsewhere():
    X, y, plane = planted(12_000, lambda rng, n: rng.normal(size=n))
    X, device = X.to_dense(), array_api_strict.Device("device1")
    there = [array_api_strict.asarray(array, device=device) for array in (X, y)]
    for arguments in (there, (FarRows(Block(Dense(X), y)), None)):
        assert_allclose(QuantileRegressor().fit(*arguments).predict(X), plane, atol=1e-7)


@pytest.mark.parametrize("quantile", [0.002, 0.3, 0.95])
def test_the_right_share_of_weight_lies_below(quantile):
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(40_000, 3)), rng.pareto(1.5, 40_000) * (rng.random(40_000) < 0.7)
    y = X[:, 0] + rng.exponential(size=len(X))
    r = y - QuantileRegressor(quantile=quantile).fit(X, y, weight).predict(X)
    # At a vertex, 4 rows lie on the plane, and slopes within [τ − 1, τ] there balance all others.
    on = np.argsort(np.where(weight, abs(r), np.inf))[:4]
    Z, slope = np.column_stack([X, np.ones(len(X))]) * weight[:, None], quantile - (r < 0)
    slope[on] = 0
    balance = np.linalg.solve(Z[on].T, -Z.T @ slope)
    assert abs(r[on]).max() < 1e-7
    assert np.all((quantile - 1 <= balance) & (balance <= quantile))


def test_gross_errors_move_nothing():
    x = np.arange(100.0)[:, None]
    y = 3 + 2 * x[:, 0]
    y[::10] = 1e12
    model = QuantileRegressor().fit(x, y)
    assert_allclose([*model.coef_, model.intercept_], [2, 3], rtol=1e-9)


def test_an_exact_cubic_in_the_year():
    year = np.arange(1950.0, 2025)
    X, y = year[:, None] ** [1, 2, 3], (year - 1960) * (year - 1990) * (year - 2020)
    assert_allclose(QuantileRegressor().fit(X, y).coef_[-1], 1, rtol=1e-8)


def test_a_daily_trend_against_epoch_milliseconds():
    days = np.arange(365.0)
    model = QuantileRegressor().fit(1.7e12 + 86_400_000 * days[:, None], days / 2)
    assert_allclose(model.coef_ * 86_400_000, 0.5, rtol=1e-9)


def test_too_many_free_columns_are_refused():
    X = sparse.eye_array(7000, format="csr")
    with pytest.raises(thalweg.InputError, match="Raise alpha"):
        QuantileRegressor().fit(X, np.arange(7000.0))


@pytest.mark.parametrize("wrong", [{"quantile": 1}, {"quantile": 0}, {"alpha": -1}])
def test_bad_parameters_are_named(wrong):
    with pytest.raises(thalweg.InputError, match=next(iter(wrong))):
        QuantileRegressor(**wrong).fit([[0], [1]], [0, 1])


def test_a_weak_penalty_on_wide_sparse_rows_chooses_among_the_exact_fits():
    rng = np.random.default_rng(2)
    X = (
        rng.normal(size=(400, 400))
        * (rng.random((400, 400)) < 0.05)
        * 10 ** rng.uniform(-2, 4, 400)
    )
    X, new, y = X[:100], X[100:], rng.normal(size=100)
    unit, ones = 1 / (X.std(axis=0) + ~X.any(axis=0)), np.ones((100, 1))
    equations = np.hstack([X * unit, -X * unit, ones, -ones])
    x = optimize.linprog(np.r_[unit, unit, 0, 0] * 1e3, A_eq=equations, b_eq=y).x
    exact = new @ ((x[:400] - x[400:800]) * unit) + x[800] - x[801]
    found = QuantileRegressor(alpha=1e-7, quantile=0.3).fit(sparse.csr_array(X), y).predict(new)
    assert np.linalg.norm(found - exact) < 1e-3 * np.linalg.norm(exact)


@pytest.mark.parametrize("alpha", [1e-3, 1e-6])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_more_words_than_one_matrix_could_hold(monkeypatch, alpha, fit_intercept):
    monkeypatch.setattr("thalweg.optimize.quantile.LARGEST", 200)
    rng = np.random.default_rng(0)
    X = sparse.csr_array(1.0 * (rng.random((150, 900)) < np.arange(2, 902) ** -0.7))
    X, y = X[rng.integers(0, 150, 150)], rng.integers(0, 3, 150)  # with repeats, and ties
    ours, theirs = (
        kind(alpha=alpha, fit_intercept=fit_intercept).fit(X, y)
        for kind in (QuantileRegressor, linear_model.QuantileRegressor)
    )
    assert objective(ours, X, y) <= objective(theirs, X, y) + 1e-9
