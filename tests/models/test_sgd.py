from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model

import thalweg
from tests.models.suite import Suite
from thalweg import SGDRegressor


class TestSGDRegressor(Suite):
    model = SGDRegressor(random_state=0)
    large = (20_000, 30)  # enough for the pool; it has no compiled kernel
    exempt: ClassVar[dict] = {"weights_are_repeats": "repeats are drawn into different batches"}
    expected_failures: ClassVar[dict] = {
        f"check_sample_weight_equivalence_on_{kind}_data": "it draws its batches at random"
        for kind in ("dense", "sparse")
    }


def data(n=3000, d=5):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d)) + rng.normal(size=(n, 1))
    return X, X[:, :3] @ [3, -2, 1] + 5 + rng.normal(size=n)


def excess(model, X, y):
    """The share by which its squared error is above the least."""
    least = linear_model.LinearRegression(fit_intercept=model.fit_intercept).fit(X, y)
    return np.mean((model.predict(X) - y) ** 2) / np.mean((least.predict(X) - y) ** 2) - 1


@pytest.mark.parametrize("n", [200, 20_000])
def test_areas_in_square_feet(n):
    area = np.random.default_rng(0).uniform(500, 4000, (n, 1))
    model = SGDRegressor(random_state=0).fit(area, 50 + 0.2 * area[:, 0])
    assert_allclose([*model.coef_, *model.intercept_], [0.2, 50], rtol=1e-6)


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((3000, 5), {}),
        ((6000, 5), {}),  # too many for a single batch
        ((6000, 5), {"fit_intercept": False}),
        ((6000, 5), {"learning_rate": "invscaling"}),
        ((6000, 5), {"learning_rate": "adaptive", "eta0": 1e6}),
        ((2400, 260), {}),
    ],
)
def test_it_reaches_the_least_squares_cost(shape, settings):
    X, y = data(*shape)
    model = SGDRegressor(random_state=0, **settings).fit(X, y)
    assert excess(model, X, y) < 1e-3


def test_a_wild_row_and_a_rare_column():
    X, y = data(20_000)
    X[:, 4] = 0
    X[7, 3], X[9, 4] = 1e6, 1
    y[9] += 1e3
    assert excess(SGDRegressor(random_state=0).fit(X, y), X, y) < 1e-2


def test_sorted_rows_that_may_not_be_shuffled():
    X, y = data(6000)
    X, y = X[np.argsort(y)], np.sort(y)
    assert excess(SGDRegressor(shuffle=False).fit(X, y), X, y) < 1e-2


def test_many_sorted_rows():
    X, y = data(20_000)
    X, y = X[np.argsort(y)], np.sort(y)
    assert excess(SGDRegressor(random_state=0).fit(X, y), X, y) < 1e-3


def test_a_cubic_in_area():
    area = np.random.default_rng(0).uniform(500, 4000, (5000, 1))
    X = area ** [1, 2, 3]
    y = X @ [1, -6e-4, 1e-7]
    assert SGDRegressor(random_state=0).fit(X, y).score(X, y) > 1 - 1e-8


def test_wide_rows_with_a_common_factor():
    X, y = data(600, 1100)
    assert SGDRegressor(random_state=0, max_iter=20, tol=None).fit(X, y).score(X, y) > 0.98


@pytest.mark.parametrize("shape", [(60, 300), (100, 1500)])
@pytest.mark.parametrize("alpha", [0, 0.01])
def test_few_rows_of_many_alike_columns(shape, alpha):
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=shape).cumsum(axis=1), 1 + np.arange(shape[0]) % 3
    y = X[:, ::50].sum(axis=1) + rng.normal(size=len(X))
    model = SGDRegressor(alpha=alpha, max_iter=5).fit(X, y, weight)
    best = linear_model.Ridge(alpha * weight.sum(), solver="svd").fit(X, y, weight)
    assert_allclose(model.predict(X), best.predict(X), atol=1e-4)


@pytest.mark.parametrize("intercept", [True, False])
def test_few_rows_far_from_zero_with_uneven_weights(intercept):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10, 400)) + rng.choice([0, 20, 1e5], 400)
    y, weight = rng.normal(size=10), rng.random(10) ** 8
    assert SGDRegressor(fit_intercept=intercept).fit(X, y, weight).score(X, y, weight) > 0.99


def test_descent_towards_an_exact_fit_comes_to_an_end():
    X = sparse.random_array((500, 1000), density=0.02, format="csr", rng=0)
    y = X @ np.arange(1000)
    model = SGDRegressor(random_state=0).fit(X, y)
    assert model.n_iter_ < 30
    assert model.score(X, y) > 0.999


def test_wide_sparse_rows():
    X = sparse.random_array((4000, 600), density=0.02, format="csr", rng=0)
    y = X @ np.arange(600) + 3
    assert SGDRegressor(random_state=0, max_iter=30, tol=None).fit(X, y).score(X, y) > 0.999


@pytest.mark.parametrize(("penalty", "ratio"), [("l2", 0), ("l1", 1), ("elasticnet", 0.5)])
def test_penalties_have_scikit_learns_meaning(penalty, ratio):
    X, y = data()
    model = SGDRegressor(penalty=penalty, alpha=0.3, l1_ratio=ratio, random_state=0).fit(X, y)
    exact = thalweg.ElasticNet(0.3, l1_ratio=ratio).fit(X, y)
    assert_allclose(model.coef_, exact.coef_, atol=0.03)
    assert (model.coef_ == 0).tolist() == (exact.coef_ == 0).tolist()


@pytest.mark.parametrize("n", [200, 3000])
@pytest.mark.parametrize("loss", ["huber", "epsilon_insensitive", "squared_epsilon_insensitive"])
def test_other_losses_end_no_higher_than_scikit_learns(loss, n):
    X, y = data(n)
    y[::50] += 100

    def objective(model):
        e = abs(model.predict(X) - y)
        if loss == "huber":
            return np.where(e < 0.5, e**2 / 2, 0.5 * (e - 0.25)).mean()
        return (np.maximum(e - 0.5, 0) ** (1 + loss.startswith("squared"))).mean()

    settings = {"loss": loss, "epsilon": 0.5, "alpha": 0, "random_state": 0}
    peer = linear_model.SGDRegressor(learning_rate="adaptive", **settings).fit(X, y)
    assert objective(SGDRegressor(**settings).fit(X, y)) < 1.001 * objective(peer)


def test_weights_count_as_repeats_in_the_cost():
    X, y = data(6000)
    weight = np.where(y > 5, 10.0, 1)
    exact = linear_model.LinearRegression().fit(X, y, weight)
    assert_allclose(SGDRegressor(random_state=0).fit(X, y, weight).coef_, exact.coef_, atol=0.01)


@pytest.mark.parametrize("size", [1, 30, 1000])
def test_partial_fit_needs_no_scaling(size):
    X, y = data(1000 if size == 1 else 6000)
    X = X * [1e6, 1, 1e-4, 1, 1] + [0, 1.7e9, 0, 0, 0]
    model = SGDRegressor(random_state=0)
    for first in range(0, len(y), size):
        model.partial_fit(X[first : first + size], y[first : first + size])
    assert np.mean((model.predict(X) - y) ** 2) < 1.1  # the noise has variance 1
    assert model.t_ == len(y) + 1


def test_too_few_epochs_are_reported():
    with pytest.warns(thalweg.ConvergenceWarning, match="Raise max_iter"):
        SGDRegressor(max_iter=1).fit(*data())


@pytest.mark.parametrize("levels", [60, 150])
def test_a_rare_category_does_not_stall_a_few_epochs(levels):
    rng = np.random.default_rng(0)
    codes = rng.integers(levels - 10, size=30_000)
    codes[:10] = np.arange(levels - 10, levels)  # one row each, which a sample will miss
    X = np.column_stack([np.eye(levels)[codes], rng.normal(size=(len(codes), 3))])
    y = X @ rng.normal(size=X.shape[1]) + rng.normal(size=len(X))
    model = SGDRegressor(max_iter=3, tol=None, random_state=0).fit(X, y)
    assert model.score(X, y) > thalweg.LinearRegression().fit(X, y).score(X, y) - 0.005


@pytest.mark.parametrize("schedule", ["auto", "adaptive", "constant", "invscaling"])
def test_a_single_batch_stops_at_its_minimum_and_no_sooner(schedule):
    X, y = data(200)
    model = SGDRegressor(learning_rate=schedule, tol=None, warm_start=True)
    for target in (1e6 * y, y):  # the second starts far from its minimum
        assert excess(model.fit(X, target), X, target) < 1e-10
        assert model.n_iter_ < 100
    assert excess(model.partial_fit(X, y), X, y) < 1e-10
    slow = SGDRegressor(learning_rate="constant", eta0=1e-12, tol=None, max_iter=7)
    assert slow.fit(X, y).n_iter_ == 7


def test_a_batch_with_nothing_to_gain_does_not_stop_the_others():
    X, y = data(20_000)
    weight = np.arange(len(y)) < 10_000
    model = SGDRegressor(shuffle=False, tol=None, max_iter=7).fit(X, y, weight)
    assert model.n_iter_ == 7


def test_a_warm_start_that_is_worse_than_none_is_not_cut_short():
    rng = np.random.default_rng(0)
    X, y = sparse.random_array((60, 600), density=0.1, format="csr", rng=rng), rng.normal(size=60)
    assert SGDRegressor(warm_start=True).fit(X, y).fit(X, y / 100).score(X, y / 100) > 0.99


@pytest.mark.parametrize("kind", ["wide", "wide with a shared factor", "one-hot"])
def test_an_l1_penalty_comes_close_to_the_lasso(kind):
    rng, alpha = np.random.default_rng(0), 0.1
    X = rng.normal(size=(100, 300)) + ("shared" in kind) * 2 * rng.normal(size=(100, 1))
    if kind == "one-hot":  # each four columns add up to a constant
        X = 3 * np.eye(4)[rng.integers(0, 4, (3000, 5))].reshape(3000, 20)
    y = X[:, :3].sum(axis=1) + rng.normal(size=len(X))
    ours, least = (
        np.mean((model.fit(X, y).predict(X) - y) ** 2) / 2 + alpha * abs(model.coef_).sum()
        for model in (SGDRegressor(penalty="l1", alpha=alpha, random_state=0), thalweg.Lasso(alpha))
    )
    assert ours < 1.015 * least


def test_a_weak_l1_penalty_does_not_slow_correlated_columns():
    rng, alpha = np.random.default_rng(0), 1e-6
    X = rng.normal(size=(200, 1)) + 0.01 * rng.normal(size=(200, 10))
    y = 100 * (X[:, 0] - X[:, 1]) + rng.normal(0, 0.1, 200)
    model = SGDRegressor(penalty="l1", alpha=alpha, random_state=0).fit(X, y)
    assert model.score(X, y) > thalweg.Lasso(alpha).fit(X, y).score(X, y) - 1e-4


@pytest.mark.parametrize("batch", [1, 32])
def test_a_column_that_hardly_varied_at_first_does_no_harm_later(batch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 20))
    X[:40, :3] *= 1e-5
    y, model = X.sum(axis=1) + rng.normal(size=1000), SGDRegressor(random_state=0)
    for i in range(0, 1000, batch):
        model.partial_fit(X[i : i + batch], y[i : i + batch])
    assert model.score(X, y) > 0.9


def test_weights_count_between_calls():
    y, model = np.arange(2000) % 2.0, SGDRegressor()
    for target in y:
        model.partial_fit([[0.0]], [target], sample_weight=[1 + 3 * target])
    assert model.intercept_ == pytest.approx(0.8, abs=0.03)


def test_one_slip_does_not_shrink_a_slope_that_many_rows_have_shown():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 3))
    y, model = X.sum(axis=1) + rng.normal(0, 0.3, 6000), SGDRegressor("huber", random_state=0)
    X[5900, 0] = 999
    for i in range(0, 6000, 200):
        model.partial_fit(X[i : i + 200], y[i : i + 200])
    assert model.score(X[:5000], y[:5000]) > 0.95


def test_an_l1_penalty_with_no_intercept_on_columns_far_from_zero():
    rng, alpha = np.random.default_rng(0), 0.3
    X = rng.normal(50, 1, (2000, 60))
    y = X[:, :5].sum(axis=1) + rng.normal(size=2000)
    models = SGDRegressor(penalty="l1", random_state=0), thalweg.Lasso()
    fits = (model.set_params(alpha=alpha, fit_intercept=False).fit(X, y) for model in models)
    ours, least = (np.mean((m.predict(X) - y) ** 2) / 2 + alpha * abs(m.coef_).sum() for m in fits)
    assert ours < 1.02 * least


def test_a_file_with_no_count_of_rows_can_be_continued():
    X = np.random.default_rng(0).normal(size=(300, 3))
    whole, older = (SGDRegressor(random_state=0).fit(X, X[:, 0] ** 3) for _ in range(2))
    del older.n_rows_
    assert_allclose(*(model.partial_fit(X[:50], X[:50, 1]).coef_ for model in (whole, older)))
