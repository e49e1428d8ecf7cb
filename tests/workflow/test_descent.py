import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat
from scipy.special import expit

import thalweg
from tests.models.test_cost import exercise
from thalweg import descend

AREA, PRICE = np.array([2104, 1600, 2400, 1416, 3000.0]), np.array([400, 330, 369, 232, 540.0])
METHODS = ["batch", "stochastic", "mini-batch", "momentum", "adam"]


def data(loss="squared", n=60):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 2))
    y = X @ [1, -0.5] + 0.5 + rng.normal(size=n)
    return X, (y > 0) * 1.0 if loss == "log" else y


def test_two_houses():
    run = descend([1, 2], [300, 500], alpha=0.01, steps=10_000)
    assert (round(run.w[0], 4), round(run.b, 4), run.steps) == (199.9929, 100.0116, 10_000)
    assert run.cost == pytest.approx(thalweg.cost([1, 2], [300, 500], run.w, run.b), rel=1e-12)


def test_exercise_1(reference, course):
    run = descend(*exercise(reference, "ex1data1"), alpha=0.01, steps=1500)
    assert_allclose([run.b, *run.w], course["ex1.theta_gd"], rtol=1e-11)
    assert_allclose(10_000 * run.predict([3.5, 7]), course["ex1.profit"], rtol=1e-10)
    assert not run.converged

    X, y = exercise(reference, "ex1data2")
    for columns, name in ((1, "ex1.portland_area"), (2, "ex1.portland_area_bedrooms")):
        run = descend(X[:, :columns], y / 1000, scale=True)
        assert_allclose([run.b, *run.w], course[name], rtol=1e-5)
    assert_allclose(1000 * run.predict([[1650, 3]]), course["ex1.portland_price"], rtol=1e-7)


def test_exercise_2(reference, course):
    X, y = exercise(reference, "ex2data1")
    run = descend(X, y, loss="log", scale=True)
    assert_allclose(run.cost, course["ex2.cost_min"], rtol=1e-10)
    assert_allclose([run.b, *run.w], course["ex2.theta"], rtol=1e-5)
    assert_allclose(run.predict([[45, 85]]), course["ex2.probability"], rtol=1e-5)
    assert 100 * np.mean(run.predict(X).round() == y) == pytest.approx(course["ex2.accuracy"])

    X, y = exercise(reference, "ex2data2")
    run = descend(X, y, loss="log", degree=6, l2=1)
    assert 100 * np.mean(run.predict(X).round() == y) == pytest.approx(course["ex2reg.accuracy"])


def test_exercise_5(reference, course):
    data = loadmat(reference / "course" / "ex5data1.mat")
    train, test = (data[name] ** np.arange(1, 9) for name in ("X", "Xtest"))
    mean, sd = train.mean(axis=0), train.std(axis=0, ddof=1)
    run = descend((train - mean) / sd, data["y"], l2=3)
    error = thalweg.cost((test - mean) / sd, data["ytest"], run.w, run.b)
    assert_allclose(error, course["ex5.test_error"], rtol=1e-5)


@pytest.mark.parametrize("loss", ["squared", "absolute", "log"])
@pytest.mark.parametrize("method", ["batch", "momentum", "adam"])
@pytest.mark.parametrize("intercept", [True, False])
def test_every_step_is_the_textbook_step(loss, method, intercept):
    X, y = data(loss)
    A, theta, m, v = np.c_[X, np.full(60, intercept)], np.array([1, 2, -1.0 * intercept]), 0, 0
    start = theta[:2], theta[2]
    settings = {"method": method, "loss": loss, "l2": 3, "fit_intercept": intercept}
    history = descend(X, y, 0.1, 20, start=start, **settings).history
    for t in range(1, 22):
        z = A @ theta
        slope = {"squared": z - y, "absolute": np.sign(z - y), "log": expit(z) - y}[loss]
        g = (A.T @ slope + 3 * theta * [1, 1, 0]) / 60
        assert_allclose([*history.w[t - 1], history.b[t - 1]], theta, atol=1e-12)
        assert_allclose([*history.dj_dw[t - 1], history.dj_db[t - 1]], g, atol=1e-12)
        assert_allclose(history.cost[t - 1], thalweg.cost(X, y, theta[:2], theta[2], loss, 3))
        if method == "adam":
            m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
            theta = theta - 0.1 * m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
        else:
            m = 0.9 * m * (method == "momentum") + g
            theta = theta - 0.1 * m


def test_a_stochastic_epoch_reads_each_row_once():
    x, y = np.array([1.0, 2, 3]), np.array([5.0, 1, 2])
    history = descend(x, y, 0.01, 3, method="stochastic").history
    read = np.diff(history.w[:, 0]) / np.diff(history.b)  # Δw = x·Δb
    assert_allclose(np.sort(read), x)


@pytest.mark.parametrize("loss", ["squared", "absolute", "log"])
@pytest.mark.parametrize("method", METHODS)
def test_unattended_every_method_converges(method, loss):
    X, y = data(loss)
    run = descend(X * [1e4, 1e-3] + [1.7e9, 0], y, method=method, loss=loss, scale=True)
    assert run.converged
    assert run.cost == pytest.approx(run.optimum.cost, rel=1e-3)


def test_a_large_rate_diverges_and_the_limit_is_true():
    run = descend(AREA, PRICE, alpha=0.01, steps=1500)
    assert run.diverged and not run.converged and run.steps < 10 and np.isfinite(run.cost)
    assert "diverged" in run.message and "must be below 4.21e-7, or the data scaled" in run.message
    assert not descend(AREA, PRICE, alpha=4.21e-7, steps=1500).diverged
    assert descend(AREA, PRICE, alpha=4.22e-7, steps=1500).diverged
    assert descend(AREA, PRICE, alpha=1e300).diverged


def test_a_flat_curve_is_not_convergence():
    run = descend(AREA, PRICE, alpha=1e-7, steps=1500)
    assert (round(run.cost, 2), round(run.b, 5), run.converged) == (649.33, 0.00035, False)
    for words in ("not converged", "narrow valley", "624.892", "26.7898"):
        assert words in str(run)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"alpha": 1e-4, "steps": 10}, "too short"),
        ({"steps": 3}, "still descending"),
        ({"alpha": 2, "steps": 50, "scale": True, "X": AREA, "y": PRICE}, "swing"),
        ({"alpha": 0.1, "steps": 500, "method": "stochastic"}, "hops about"),
        ({"X": [1, 2, 3, 4], "y": [0, 0, 1, 1], "loss": "log", "steps": 50}, "no finite optimum"),
    ],
)
def test_the_cause_is_named(settings, words):
    run = descend(**dict(zip("Xy", data(), strict=True)) | settings)
    assert not run.converged and not run.diverged and words in run.message


@given(st.integers(-8, 8), st.sampled_from([0, 1e6]), st.integers(-8, 8))
def test_scaled_results_are_in_the_users_units(power, shift, y_power):
    unit, y_unit = 10.0**power, 10.0**y_power
    x = (AREA + shift) * unit
    run = descend(x, PRICE * y_unit, scale=True)
    assert run.converged
    assert_allclose(run.predict(x) / y_unit, 0.165118878 * AREA + 26.7898805, rtol=1e-6)
    first = thalweg.gradient(x, PRICE * y_unit, 0, 0)
    assert_allclose([run.history.dj_dw[0, 0], run.history.dj_db[0]], first)


@pytest.mark.parametrize("loss", ["squared", "absolute", "log"])
def test_the_optimum_is_lowest_with_a_penalty_and_useless_columns(loss):
    X, y = data(loss)
    X = np.c_[X, X[:, 0], np.full(60, 7)]
    for l2 in (0, 5):
        w, b, lowest = descend(X, y, steps=0, loss=loss, l2=l2).optimum
        assert lowest == pytest.approx(thalweg.cost(X, y, w, b, loss, l2))
        for nudge in np.random.default_rng(1).normal(size=(20, 5)) / 100:
            assert thalweg.cost(X, y, w + nudge[:4], b + nudge[4], loss, l2) > lowest


def test_scaling_is_not_advised_for_columns_that_are_already_scaled():
    X, y = data()
    message = descend(X @ [[1, 1], [0, 0.01]], y, steps=100).message
    assert "strongly correlated" in message and "--scale" not in message


def test_new_columns_are_matched_by_name():
    X, y = data()
    frame = pd.DataFrame(X, columns=["a", "b"])
    run = descend(frame, y)
    assert_allclose(run.predict(frame[["b", "a"]]), X @ run.w + run.b)


def test_a_long_history_is_thinned_and_keeps_both_ends():
    steps = descend(AREA, PRICE, alpha=1e-7, steps=50_000).history.step
    assert len(steps) < 10_000 and steps[-1] == 50_000
    assert_array_equal(steps[:2000], np.arange(2000))


@pytest.mark.parametrize(
    "settings",
    [
        {"alpha": 0},
        {"steps": -1},
        {"method": "newton"},
        {"start": 3},
        {"start": (1, 1), "fit_intercept": False},
        {"start": (1e200, 0)},
        {"batch_size": 2},
        {"l2": -1},
        {"degree": 0},
    ],
)
def test_bad_settings(settings):
    with pytest.raises(thalweg.InputError):
        descend(AREA, PRICE, **settings)


def test_a_cost_that_swings_within_bounds_is_not_said_to_climb():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 1))
    run = descend(x, x[:, 0] > 3 * rng.logistic(size=60), loss="log", alpha=300, steps=200)
    assert run.diverged
    assert "leave the cost above where it began" in run.message


@pytest.mark.parametrize(
    ("X", "y", "alpha", "steps", "options"),
    [
        (AREA, PRICE, 1, 1000, {"loss": "absolute"}),
        (AREA, PRICE, 0.3, 20, {"method": "momentum", "scale": True}),
        ([1, 2], [300, 500], 1, 100, {"method": "stochastic", "scale": True}),
    ],
)
def test_a_cost_that_swings_calls_for_a_smaller_rate(X, y, alpha, steps, options):
    assert "smaller α" in descend(X, y, alpha, steps, **options).message


def test_a_first_step_that_overflows_is_said_to():
    assert "the first step took J past" in descend(AREA, PRICE, 1e300, 10).message


def test_the_log_loss_of_one_class_is_refused_in_its_own_words():
    with pytest.raises(thalweg.InputError, match="both 0 and 1"):
        descend([1, 2, 3], [1, 1, 1], 0.1, 10, loss="log")
