import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import thalweg
from tests.models.suite import Suite
from thalweg import InputError, LinearRegression, Ridge
from thalweg.models.inputs import as_rows
from thalweg.models.linear.regression import ridge_path
from thalweg.rows import Block, Coded, Dense, MemoryRows, Sparse

pytestmark = pytest.mark.usefixtures("serial_peers")

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{i}" for i in range(1, 6)]


class TestLinearRegression(Suite):
    model = LinearRegression()


class TestRidge(Suite):
    model = Ridge()
    exempt = {"units": "the penalty is in the columns' units"}  # noqa: RUF012


def noisy(n, d, targets=(), seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)) + rng.normal(size=(n, 1)) + 2
    return X, X @ rng.normal(size=(d, *targets)) + 3 + rng.normal(size=(n, *targets))


def nist(reference, name):
    certified = json.loads((reference / "nist" / "certified.json").read_text())[name]
    table = np.loadtxt(reference / "nist" / certified["file"], delimiter=",", skiprows=1)
    return table[:, 1:], table[:, 0], certified


@pytest.mark.parametrize("name", NIST)
def test_nist(reference, name):
    X, y, certified = nist(reference, name)
    model = LinearRegression(degree=certified["degree"], fit_intercept=certified["intercept"])
    summary = model.fit(X, y).summary()
    assert_allclose(summary.coef, np.double(certified["coefficients"]), rtol=1e-13)
    errors, sd = np.double(certified["coefficient_sd"]), float(certified["residual_sd"])
    assert_allclose(summary.standard_error, errors, rtol=1e-8, atol=0 if sd else 1e-13)
    assert_allclose(summary.measures["residual_sd"], sd, rtol=1e-12, atol=0 if sd else 1e-13)
    assert_allclose(summary.measures["r2"], float(certified["r_squared"]), rtol=1e-11)


@pytest.mark.parametrize("name", ["Pontius", "Wampler1", "Wampler4", "Wampler5", "Filip"])
def test_nist_with_the_powers_given_as_columns(reference, name):
    x, y, certified = nist(reference, name)
    summary = LinearRegression().fit(x ** np.arange(1, certified["degree"] + 1), y).summary()
    rtol = 1e-7 if name == "Filip" else 1e-13  # Filip's powers are themselves rounded
    assert_allclose(summary.coef, np.double(certified["coefficients"]), rtol=rtol)


def test_portland_houses(reference, course):
    table = np.loadtxt(reference / "course" / "ex1data2.txt", delimiter=",")
    [price] = LinearRegression().fit(table[:, :2], table[:, 2]).predict([[1650, 3]])
    assert price == pytest.approx(course["ex1.portland_price"], rel=1e-12)
    assert round(price, 2) == 293_081.46


def test_five_houses():
    model = LinearRegression().fit(
        [[2104], [1600], [2400], [1416], [3000]], [400, 330, 369, 232, 540]
    )
    assert_allclose([*model.coef_, model.intercept_], [0.165118878, 26.7898805], rtol=1e-8)


def test_revenue_beside_a_rate():
    X = np.random.default_rng(0).uniform([1e5, 0.01], [5e6, 0.3], (200, 2))
    assert_allclose(LinearRegression().fit(X, X @ [2e-6, 50]).coef_, [2e-6, 50], rtol=1e-13)


@pytest.mark.parametrize("n", [200, 20_000])
@pytest.mark.parametrize(("low", "high"), [(500, 4000), (1990, 2025)])
def test_exact_cubic(n, low, high):
    x = np.random.default_rng(0).uniform(low, high, (n, 1))
    y = np.polyval([1, -2, 0.5, 3], (x[:, 0] - low) / (high - low))
    assert_allclose(LinearRegression(degree=3).fit(x, y).predict(x), y, rtol=1e-12)
    powers = x ** [1, 2, 3]
    assert_allclose(LinearRegression().fit(powers, y).predict(powers), y, rtol=1e-9)


def test_trend_against_epoch_milliseconds():
    day = np.arange(365.0)
    X = 1.7e12 + 86_400_000 * day[:, None]
    assert_allclose(LinearRegression().fit(X, day / 2).predict(X), day / 2, atol=1e-11)


def test_a_far_origin_costs_predictions_nothing():
    X = np.random.default_rng(0).integers(0, 100, (50, 2)).astype(float)
    y = X @ [0.3, -0.7]
    assert_allclose(LinearRegression().fit(X + 1e15, y).predict(X + 1e15), y, atol=1e-12)


def test_many_float32_integers():
    X = np.random.default_rng(0).integers(20_000, 20_100, (500_000, 2)).astype(np.float32)
    model = LinearRegression().fit(X, 2 * X[:, 0] - X[:, 1] + 7)
    assert_allclose([*model.coef_, model.intercept_], [2, -1, 7], rtol=1e-10)


@pytest.mark.parametrize("n", [60, 9000])
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_collinear_and_constant_columns_are_named(n, unit):
    X, y = noisy(n, 3)
    a, b, c = X.T
    frame = pd.DataFrame({"a": a, "one": 0.1, "b": b, "c": c * unit, "total": a + b})
    frame["nearly one"] = np.where(a > 2, 0.3, 0.1 + 0.2)
    model, plain = LinearRegression().fit(frame, y), LinearRegression().fit(X, y)
    assert (model.rank_, list(model.constant_), list(model.collinear_)) == (3, [1, 5], [0, 2, 4])
    assert "Collinear: a, b and total" in str(model.summary())
    assert "left out: one and nearly one" in str(model.summary())
    assert_allclose(model.predict_interval(frame), plain.predict_interval(X), atol=1e-10)
    assert model.coef_[4] == pytest.approx(plain.coef_[:2].sum() / 3)  # the shortest solution


@pytest.mark.parametrize("intercept", [True, False])
def test_a_column_that_varies_only_in_rows_of_no_weight_is_constant(intercept):
    (X, y), rng = noisy(90, 3), np.random.default_rng(1)
    weight = rng.random(90) * (np.arange(90) < 30)
    X[:30, 1] = 0
    model = LinearRegression(fit_intercept=intercept).fit(X, y, weight)
    assert (list(model.constant_), model.coef_[1]) == ([1], 0)


@pytest.mark.parametrize(("unit", "word"), [(1e-170, "small"), (1e170, "large")])
def test_units_beyond_floating_point_are_refused(unit, word):
    X, y = noisy(30, 2)
    with pytest.raises(InputError, match=f"Column 1 holds numbers too {word}"):
        LinearRegression().fit(X * [1, unit], y)


@pytest.mark.parametrize("offset", [-2, 1e3])
def test_middling_rows_agree_with_scikit_learn(offset):
    X, y = noisy(20_000, 20)
    ours, peer = (m().fit(X + offset, y) for m in (LinearRegression, linear_model.LinearRegression))
    assert_allclose([ours.coef_, ours.singular_], [peer.coef_, peer.singular_], rtol=1e-9)


@pytest.mark.parametrize("units", [[1, 1], [1, 2, 4], [3, 1, 10, 5]])
def test_copies_of_a_column_share_its_coefficient_to_the_last_digits(units):
    x, units = np.arange(9.0), np.array(units)
    model = LinearRegression().fit(np.outer(x, units), 2 * x)
    shortest = 2 * units / (units @ units)
    assert_allclose(model.coef_, shortest, rtol=0, atol=1e-13 * shortest.max())


@given(st.integers(0, 10**6), st.sampled_from([20, 5000]))
def test_copies_share_their_coefficient_however_far_apart_their_units(seed, n):
    rng = np.random.default_rng(seed)
    base, original = rng.normal(size=(n, 3)), rng.permutation([0, 0, 0, 0, 1, 1, 1, 2])
    units = 10.0 ** rng.integers(-9, 10, 8)
    model = LinearRegression().fit(base[:, original] * units, base.sum(axis=1))
    shares = units**2 / np.bincount(original, units**2)[original]
    assert_allclose(model.coef_ * units, shares, atol=1e-9)


@pytest.mark.parametrize(("kind", "part"), [(float, 1e-9), (np.float32, 1e-5)])
def test_a_slight_part_of_a_total_costs_the_predictions_no_digits(kind, part):
    a, b = noisy(300, 2)[0].T
    X = np.column_stack([a, part * b, a + part * b]).astype(kind)
    new = np.column_stack([b, part * a, b + part * a]).astype(kind)
    model = LinearRegression().fit(X, a + b)
    assert_allclose(model.predict(new), a + b, atol=1e3 * np.finfo(kind).eps)


def test_a_sum_rounded_to_float32_is_collinear():
    X, y = noisy(300, 3)
    X = np.float32(X)
    X[:, 2] = X[:, 0] + X[:, 1]
    assert list(LinearRegression().fit(X, y).collinear_) == [0, 1, 2]


@pytest.mark.parametrize("n", [100, 30_000])
@pytest.mark.parametrize("gap", [2.0**-14, 2.0**-22, 2.0**-32])
def test_nearly_collinear_columns_are_told_apart(n, gap):
    a, b = np.random.default_rng(0).integers(-1000, 1000, (2, n))
    model = LinearRegression().fit(np.column_stack([a, a + gap * b]), b + 5)
    assert_allclose(model.coef_, [-1 / gap, 1 / gap], rtol=1e-5 if n > 100 else 1e-13)


@given(
    st.sampled_from([(40, 3), (12, 30), (30, 260), (300, 220)]),
    st.sampled_from([0, 1e-3, 10]),
    st.sampled_from([np.asarray, sparse.csr_array]),
    st.booleans(),
    st.booleans(),
    st.booleans(),
)
def test_agrees_with_the_pseudo_inverse(shape, alpha, store, intercept, weighted, duplicated):
    X, Y = noisy(*shape, (2,))
    if duplicated:
        X[:, 1], X[-1] = X[:, 0], X[-2]
        X[-1, 1] = X[-1, 0]
    weight = np.arange(len(X)) % 4 / 2 if weighted else np.ones(len(X))
    x_mean, y_mean = (intercept * np.average(v, 0, weight) for v in (X, Y))
    U, s, Vt = np.linalg.svd(np.sqrt(weight)[:, None] * (X - x_mean), full_matrices=False)
    shrink = np.divide(s, s**2 + alpha, out=0 * s, where=s > 1e-9)
    W = (Vt.T * shrink) @ U.T @ (np.sqrt(weight)[:, None] * (Y - y_mean))
    model = (Ridge(alpha) if alpha else LinearRegression()).set_params(fit_intercept=intercept)
    model.fit(store(X), Y, weight if weighted else None)
    assert_allclose(model.coef_, W.T, atol=1e-8)
    assert_allclose(model.intercept_, y_mean - x_mean @ W, atol=1e-7)


@pytest.mark.parametrize("n", [30, 210])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
def test_very_wide_rows_that_repeat_get_the_shortest_coefficients(n, store, intercept):
    rng = np.random.default_rng(0)
    X, Y, weight = rng.poisson(0.05, (n, 4200)) * 1.0, rng.normal(size=(n, 2)), np.arange(n) % 7
    X[2], X[3:5], X[5] = X[1], 0, X[6] + X[8]
    Z, T = (np.sqrt(weight)[:, None] * (A - intercept * np.average(A, 0, weight)) for A in (X, Y))
    W, _, rank, _ = np.linalg.lstsq(Z, T, rcond=1e-9)
    model = LinearRegression(fit_intercept=intercept).fit(store(X), Y, weight)
    assert_allclose(model.coef_, W.T, atol=1e-12)
    assert model.rank_ == rank


@pytest.mark.parametrize(
    ("n", "alpha", "decades"), [(1100, 0, 0), (1100, 1e-6, 0), (1100, 1, 4), (4200, 0, 0)]
)
def test_many_sparse_wide_rows_get_the_shortest_coefficients(n, alpha, decades):
    """Rare columns are short, and scaled steps would lean on them."""
    rng, d = np.random.default_rng(0), 5 * n
    columns = (d * rng.random(30 * n) ** 2).astype(int)
    values = rng.random(30 * n) * 10 ** rng.uniform(-decades, decades, d)[columns]
    X = sparse.csr_array((values, (np.arange(30 * n) // 30, columns)), (n, d))
    a = rng.normal(size=n)
    a -= a.mean()
    w = X.T @ a  # optimal if the residuals are alpha·a; and the shortest, as a mixture of rows
    model = (Ridge(alpha) if alpha else LinearRegression()).fit(X, X @ w + alpha * a + 3)
    assert np.linalg.norm(model.coef_ - w) < 1e-6 * np.linalg.norm(w)


def test_wide_rows_with_few_columns_in_use_have_standard_errors():
    X, y = noisy(250, 3)
    wide = np.hstack([X, np.zeros((250, 300))])
    intervals = (LinearRegression().fit(A, y).predict_interval(A) for A in (X, wide))
    assert_allclose(*intervals)


def test_very_wide_rows_that_differ_only_in_small_units_are_told_apart():
    X, y = noisy(20, 4200)
    X[1, 1:] = X[0, 1:]
    X[:, 0] *= 1e-9
    assert_allclose(LinearRegression().fit(X, y).predict(X), y, atol=1e-4)


@pytest.mark.parametrize("d", [300, 4200])
@pytest.mark.parametrize("alpha", [0, 5])
@pytest.mark.parametrize("intercept", [True, False])
def test_wide_rows_with_huge_columns_get_the_shortest_coefficients(d, alpha, intercept):
    """Such a column's coefficient is too small to count, so it is as free as the intercept."""
    X, y = noisy(40, d)
    weight = 1 + np.arange(40) % 3
    root = np.sqrt(weight)
    free = np.linalg.qr(np.c_[X[:, :2], np.ones((40, int(intercept)))] * root[:, None])[0]
    Z, t = (v - free @ (free.T @ v) for v in (X[:, 2:] * root[:, None], y * root))
    w = Z.T @ np.linalg.solve(Z @ Z.T + alpha * np.eye(40) + free @ free.T, t)
    X[:, :2] *= [1e9, 1e13]
    model = (Ridge(alpha) if alpha else LinearRegression()).set_params(fit_intercept=intercept)
    assert_allclose(model.fit(X, y, weight).coef_[2:], w, atol=1e-11)
    assert_allclose(free.T @ (root * (model.predict(X) - y)), 0, atol=1e-9)


def test_very_wide_constant_rows_predict_the_mean():
    model = LinearRegression().fit(np.ones((5, 4200)), np.arange(5))
    assert (model.rank_, model.intercept_, model.coef_.any()) == (0, 2, False)


@pytest.mark.parametrize("shape", [(20, 40), (20, 300), (20, 5000)])
def test_more_columns_than_rows_in_any_units(shape):
    X, y = noisy(*shape)
    X[:, :3] = X[:, :3] * 1e9 + 1e12
    model = LinearRegression().fit(X, y)
    assert_allclose(model.predict(X), y, atol=1e-6)
    assert "too few rows" in str(model.summary())
    with pytest.raises(InputError, match="too few rows"):
        model.predict_interval(X)


@pytest.mark.parametrize("awkward", [None, "tiny", "collinear", "correlated"])
@pytest.mark.parametrize(("n", "d"), [(4500, 512), (3500, 1150)])
def test_many_dense_columns_keep_float64_coefficients(awkward, n, d):
    rng = np.random.default_rng(0)
    X, w = rng.random((n, d)), rng.normal(size=d)
    if awkward == "collinear":
        X[:, 1], w[1] = X[:, 0], w[0]
    if awkward == "correlated":
        X += rng.random((n, 20)) @ rng.normal(size=(20, d))
    y, unit = X @ w + 3, np.append(1e-30 if awkward == "tiny" else 1, np.ones(d - 1))
    model = LinearRegression().fit(X * unit, y)
    assert_allclose([*model.coef_ * unit, model.intercept_], [*w, 3], atol=1e-10)
    assert model.collinear_.tolist() == ([0, 1] if awkward == "collinear" else [])


@pytest.mark.parametrize("kind", ["plain", "few factors", "repeated"])
@pytest.mark.parametrize(("alpha", "intercept"), [(0, True), (1, True), (1, False)])
def test_many_wide_rows_keep_float64_coefficients(kind, alpha, intercept):
    rng = np.random.default_rng(0)
    X, Y, weight = rng.normal(size=(700, 800)), rng.normal(size=(700, 2)), rng.random(700) + 0.1
    if kind == "few factors":
        X = X[:, :9] @ rng.normal(0, 30, (9, 800)) + X / 10
    if kind == "repeated":
        X[1], Y[1] = X[0], Y[0]
    Z, T = (np.sqrt(weight)[:, None] * (A - intercept * np.average(A, 0, weight)) for A in (X, Y))
    U, s, Vt = np.linalg.svd(Z, full_matrices=False)
    W = Vt.T * np.divide(s, s**2 + alpha, out=0 * s, where=s > 1e-7) @ U.T @ T
    model = (Ridge(alpha) if alpha else LinearRegression()).set_params(fit_intercept=intercept)
    assert_allclose(model.fit(X, Y, weight).coef_, W.T, atol=1e-9 * abs(W).max())
    assert alpha or model.rank_ == np.sum(s > 1e-7)


def words(n, d):
    rng = np.random.default_rng(0)
    column = (d ** rng.random(12 * n)).astype(np.int32) - 1
    X = sparse.csr_array(
        (np.ones(12 * n), (np.arange(12 * n, dtype=np.int32) // 12, column)), (n, d)
    )
    return X, X @ rng.normal(size=d) + rng.normal(size=n)


@pytest.mark.parametrize("shape", [(600, 900), (900, 600)])
@pytest.mark.parametrize(("alpha", "iterates"), [(30, True), (0.1, False), (1e-6, False)])
def test_sparse_rows_are_iterated_on_only_while_that_is_cheaper_and_as_exact(
    shape, alpha, iterates
):
    X, y = words(*shape)
    model, direct = Ridge(alpha).fit(X, y), Ridge(alpha).fit(X.toarray(), y)
    assert (model.n_iter_[0] > 1) == iterates
    assert_allclose(model.coef_, direct.coef_, atol=1e-8 / min(100 * alpha, 1))


def test_words_that_come_in_phrases_take_few_steps():
    rng = np.random.default_rng(0)
    said = sparse.random_array((5000, 1500), density=0.002, rng=rng) * (
        3 / np.arange(1, 1501) ** 0.5
    )
    X = said @ sparse.random_array((1500, 6000), density=0.005, rng=1)
    X += sparse.random_array(X.shape, density=0.0005, rng=2) / 5
    y = X @ rng.normal(size=6000) + rng.normal(size=5000)
    model = Ridge().fit(X, y)
    assert_allclose(X.T @ (y - model.predict(X)), model.coef_, atol=1e-5)
    assert 1 < model.n_iter_[0] < 120  # scaled by the plain diagonal, about 170


def test_a_column_that_nearly_gives_the_target_does_not_hide_the_words():
    X, y = words(4000, 1500)
    price = np.random.default_rng(0).lognormal(12, 1, 4000)
    X, y = sparse.hstack([X, price[:, None]], format="csr"), y + price
    for model in Ridge(), LinearRegression():
        dense = model.fit(X.toarray(), y).predict(X)
        assert_allclose(model.fit(X, y).predict(X), dense, rtol=0, atol=1e-4)


def test_very_wide_sparse_rows_reach_the_optimum():
    X, y = words(5000, 60_000)
    for model in [Ridge(2.0).fit(X, y), *ridge_path(as_rows(X, y, target="number"), [1, 30])]:
        residual = y - model.predict(X)
        assert_allclose(X.T @ residual, model.alpha * model.coef_, atol=1e-3)
        assert abs(residual.mean()) < 1e-10
    with pytest.warns(thalweg.ConvergenceWarning, match="after 2 steps"):
        Ridge(max_iter=2).fit(X, y)


@pytest.mark.parametrize("vocabulary", [0, 40])
def test_path_on_a_coded_table(vocabulary):
    X, y = noisy(900, 3)
    codes = np.random.default_rng(1).integers(-1, [4, 250], (900, 2))
    text = Sparse(words(900, vocabulary)[0]) if vocabulary else None
    table, alphas = Coded(Dense(X), codes, (4, 250), text), [100, 1e-2, 1]
    for alpha, model in zip(
        alphas, ridge_path(as_rows(table, y, target="number"), alphas), strict=True
    ):
        peer = linear_model.Ridge(alpha, solver="svd").fit(table.to_dense(), y)
        assert_allclose(model.predict(table), peer.predict(table.to_dense()), atol=1e-9)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("degree", [1, 2])
def test_inference_agrees_with_statsmodels(intercept, degree):
    X, Y = noisy(50, 3, (2,))
    weight, expand = np.linspace(0.5, 2, 50), PolynomialFeatures(degree, include_bias=intercept)
    model = LinearRegression(degree=degree, fit_intercept=intercept).fit(X, Y, weight)
    ours, theirs = (
        model.summary(level=0.9, target=1),
        sm.WLS(Y[:, 1], expand.fit_transform(X), weight).fit(),
    )
    assert_allclose(
        [ours.coef, ours.standard_error, ours.p_value, ours.low, ours.high],
        [theirs.params, theirs.bse, theirs.pvalues, *theirs.conf_int(0.1).T],
    )
    assert_allclose(
        [ours.measures["r2"], ours.measures["adjusted_r2"]], [theirs.rsquared, theirs.rsquared_adj]
    )
    new = theirs.get_prediction(expand.transform(2 * X), weights=np.ones(50))
    for kind in ("prediction", "mean"):
        bounds = np.array(model.predict_interval(2 * X, 0.9, kind=kind))[:, :, 1]
        assert_allclose(bounds.T, new.conf_int(obs=kind == "prediction", alpha=0.1))


def test_ridge_with_terms_and_a_penalty_for_each_target():
    X, Y = noisy(60, 2, (2,))
    peer = make_pipeline(
        PolynomialFeatures(3, include_bias=False), linear_model.Ridge(np.array([1.0, 50]))
    )
    assert_allclose(Ridge([1, 50], degree=3).fit(X, Y).coef_, peer.fit(X, Y)[-1].coef_)


@pytest.mark.parametrize("intercept", [True, False])
def test_far_more_targets_than_columns(intercept):
    X, Y = noisy(40, 3, (50_000,))
    ours, peer = (
        m(fit_intercept=intercept).fit(X, Y)
        for m in (LinearRegression, linear_model.LinearRegression)
    )
    assert_allclose(ours.predict(X), peer.predict(X), atol=1e-10)


@given(st.integers(0, 10**6), st.sampled_from([8, 40, 6000]), st.booleans())
def test_fitted_values_survive_any_mixture_of_units_and_dependence(seed, n, intercept):
    rng = np.random.default_rng(seed)
    base, y = rng.integers(-99, 100, (n, 6)), rng.normal(size=n)
    X = np.column_stack([base, base @ (rng.integers(-2, 3, (6, 5)) * (rng.random((6, 5)) < 0.4))])
    design = np.column_stack([base, np.full(n, intercept)])
    X = (X + intercept * rng.choice([0, 1e9], 11)) * 2.0 ** rng.integers(-30, 31, 11)
    model = LinearRegression(fit_intercept=intercept).fit(X, y)
    assert model.rank_ == 6
    assert_allclose(model.predict(X), design @ np.linalg.lstsq(design, y)[0], atol=1e-8)


def test_positive_coefficients():
    X, y = noisy(80, 6)
    ours, peer = (
        m(positive=True).fit(X, y) for m in (LinearRegression, linear_model.LinearRegression)
    )
    assert_array_equal(ours.coef_ == 0, peer.coef_ == 0)
    assert_allclose(ours.predict(X), peer.predict(X))


def test_search_in_other_processes():
    X, y = noisy(60, 3)
    search = GridSearchCV(make_pipeline(Ridge()), {"ridge__alpha": [1e4, 0.1]}, cv=2, n_jobs=2)
    assert search.fit(X, y).best_params_ == {"ridge__alpha": 0.1}


def test_a_small_table_loads_neither_scipy_nor_numba():
    code = """
import sys, numpy as np, thalweg
from thalweg.rows import Coded, Dense
X = Coded(Dense(np.random.rand(47, 2)), np.arange(47)[:, None] % 3, [3])
for model in (thalweg.LinearRegression(), thalweg.Ridge()):
    model.fit(X, np.random.rand(47)).predict(X)
assert not {"scipy", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("rows", [300, 1000, 3000])
@pytest.mark.parametrize("likeness", [1e-2, 1e-3])
def test_alike_columns_of_a_middling_table_keep_their_digits(rows, likeness):
    rng = np.random.default_rng(0)
    X = (
        rng.integers(-1000, 1000, (rows, 1))
        + (1000 * likeness * rng.normal(size=(rows, 5))).round()
    )
    X, w = np.vstack([X, X]), np.arange(1.0, 6)
    noise = rng.integers(-2000, 2000, rows)  # each row gets it both ways, so w is the optimum
    model = LinearRegression().fit(X, X @ w + np.r_[noise, -noise])
    assert_allclose(model.coef_, w, rtol=1e-12)


@pytest.mark.parametrize("offset", [1e3, 1e9])
def test_iteration_without_an_intercept_goes_on_past_the_means(offset):
    X = np.random.default_rng(0).normal(size=(60, 4200))
    y = X[:, :5].sum(axis=1)
    model = LinearRegression(fit_intercept=False).fit(X + offset, y)
    assert_allclose(model.predict(X + offset), y, atol=10 * model.tol + 1e-12 * offset)


@pytest.mark.parametrize("d", [134, 429])
def test_counts_with_a_fixed_total_are_solved_without_qr(d, monkeypatch):
    monkeypatch.delattr("thalweg.models.linear.squares.triangle")
    rng, n = np.random.default_rng(0), 8000
    X = np.zeros((n, d))
    np.add.at(X, (np.arange(n)[:, None], (d ** rng.random((n, 33))).astype(int) - 1), 33**-0.5)
    y = X @ rng.normal(size=d) + rng.normal(size=n)
    shortest = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-10)[0]
    assert_allclose(LinearRegression().fit(sparse.csr_array(X), y).coef_, shortest, atol=1e-8)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("n", "d", "density"), [(60, 300, 1), (50, 900, 1), (400, 6000, 0.004)])
def test_positive_ridge_on_wide_rows(n, d, density, intercept):
    rng = np.random.default_rng(0)
    X = sparse.random_array((n, d), density=density, format="csr", rng=rng)
    X, y, weight = X if density < 1 else X.toarray(), rng.normal(size=n), rng.uniform(1, 2, n)
    model = Ridge(0.5, positive=True, fit_intercept=intercept).fit(X, y, weight)
    residual = weight * (y - model.predict(X))
    pull = X.T @ residual - 0.5 * model.coef_
    assert model.coef_.min() >= 0 and pull.max() < 1e-6
    assert_allclose(pull[model.coef_ > 0], 0, atol=1e-6)
    assert not intercept or abs(residual.sum()) < 1e-8


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_weak_positive_ridge_picks_the_shortest_of_the_exact_fits(store):
    rng = np.random.default_rng(0)
    X, y = 1000 * rng.normal(size=(50, 600)), rng.normal(size=50)
    exact, _ = optimize.nnls(np.vstack([X, 0.1 * np.eye(600)]), np.r_[y, np.zeros(600)])
    found = Ridge(0.01, positive=True, fit_intercept=False).fit(store(X), y).coef_
    assert np.linalg.norm(found - exact) < 1e-4 * np.linalg.norm(exact)


@pytest.mark.parametrize("alpha", [0.01, 30])
@pytest.mark.parametrize("blanks", [0, 1])
@pytest.mark.parametrize("others", [0, 3])
def test_ridge_beside_a_large_category_is_that_of_its_dense_columns(alpha, blanks, others):
    rng, n = np.random.default_rng(0), 900
    codes = np.c_[rng.integers(4, size=n), rng.integers(-blanks, 300, n)][:, not others :]
    X = Coded(Dense(rng.normal(5, 1, (n, others))), codes, (4, 300)[not others :])
    y, weight = rng.normal(size=n) + codes[:, -1] % 5, rng.integers(3, size=n).astype(float)
    model = Ridge(alpha).fit(MemoryRows(Block(X, y, weight)), None)
    peer = linear_model.Ridge(alpha, solver="svd").fit(X.to_dense(), y, weight)
    assert_allclose(model.coef_, peer.coef_, atol=1e-9)
    assert model.intercept_ == pytest.approx(peer.intercept_, abs=1e-9)
