import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.io import loadmat

import thalweg
from thalweg import check_gradient, cost, gradient
from thalweg.models.linear.polynomial import Polynomial
from thalweg.rows import Dense


def exercise(reference, name):
    table = np.loadtxt(reference / "course" / f"{name}.txt", delimiter=",")
    return table[:, :-1], table[:, -1]


def in_course_order(slopes):
    return np.append(slopes[1], slopes[0])


@pytest.mark.parametrize(("w", "expected"), [(1, 0), (0.5, 3.5 / 6), (0, 14 / 6)])
def test_the_first_lecture(w, expected):
    assert cost([1, 2, 3], [1, 2, 3], w, 0) == pytest.approx(expected, abs=1e-15)


def test_exercise_1(reference, course):
    X, y = exercise(reference, "ex1data1")
    assert_allclose(cost(X, y, 0, 0), course["ex1.cost_zero"], rtol=1e-13)
    assert_allclose(cost(X, y, 2, -1), course["ex1.cost_test"], rtol=1e-13)


@pytest.mark.parametrize(
    ("file", "degree", "w", "b", "l2", "name"),
    [
        ("ex2data1", 1, 0, 0, 0, "ex2.{}_zero"),
        ("ex2data1", 1, 0.2, -24, 0, "ex2.{}_test"),
        ("ex2data2", 6, 0, 0, 1, "ex2reg.{}_zero"),
        ("ex2data2", 6, 1, 1, 10, "ex2reg.{}_ones"),
    ],
)
def test_exercise_2(reference, course, file, degree, w, b, l2, name):
    X, y = exercise(reference, file)
    X = Polynomial(2, degree).expand(Dense(X)).values
    at = (X, y, np.full(X.shape[1], w), b, "log", l2)
    assert_allclose(cost(*at), course[name.format("cost")], rtol=1e-12)
    assert_allclose(in_course_order(gradient(*at))[:5], course[name.format("grad")], rtol=1e-11)


def test_exercise_3(course):
    at = (np.arange(1, 16).reshape(3, 5).T / 10, [1, 0, 1, 0, 1], [-1, 1, 2], -2, "log", 3)
    assert_allclose(cost(*at), course["ex3.cost"], rtol=1e-13)
    assert_allclose(in_course_order(gradient(*at)), course["ex3.grad"], rtol=1e-12)


def test_exercise_5(reference, course):
    data = loadmat(reference / "course" / "ex5data1.mat")
    at = (data["X"], data["y"], 1, 1, "squared", 1)
    assert_allclose(cost(*at), course["ex5.cost"], rtol=1e-13)
    assert_allclose(in_course_order(gradient(*at)), course["ex5.grad"], rtol=1e-13)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_many_rows_in_any_container(store):
    rng = np.random.default_rng(0)
    X, y, w = rng.normal(size=(40_000, 2)), rng.normal(size=40_000), np.array([1, -2])
    error = X @ w + 3 - y
    assert_allclose(cost(store(X), y, w, 3, "absolute"), abs(error).mean())
    assert_allclose(gradient(store(X), y, w, 3)[0], X.T @ error / len(y))


@given(st.sampled_from(["squared", "absolute", "log"]), st.integers(-6, 6), st.integers(0, 99))
def test_a_right_gradient_passes_and_a_wrong_one_fails_in_any_units(loss, power, seed):
    rng, units = np.random.default_rng(seed), np.array([10.0**power, 1])
    X, y, w = rng.normal(size=(9, 2)) * units, rng.integers(0, 2, 9), rng.normal(size=2) / units

    def right(*at):
        return gradient(*at, loss, 2)

    def wrong(*at):
        return right(*at)[0] * [1.01, 1], right(*at)[1]

    assert check_gradient(right, X, y, w, 0.3, loss, 2).agrees.all()
    if abs(power) < 3:  # beyond that, the penalty swamps the digits of the rest
        assert check_gradient(wrong, X, y, w, 0.3, loss, 2).agrees.tolist() == [False, True, True]


def test_a_forgotten_division_is_named():
    def mine(x, y, w, b):
        return (w * x + b - y) @ x, (w * x + b - y).sum()

    x, y = np.array([1.0, 2, 3]), np.array([2.0, 2, 5])
    assert not (check := check_gradient(mine, x, y, 0.5, 1))
    assert "3 times the right value" in str(check)
    assert check_gradient(mine, x, y, 0.5, 1, cost=lambda *at: 3 * cost(*at))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([1, 2], [1, 2], [1, 2], 0), "needs 1"),
        (([1, 2], [1, 2], np.nan, 0), "finite"),
        (([1, 2], [1, 2], 1, 0, "log"), "0 or 1, but it holds 2"),
        (([1, 2], [1, 2], 1, 0, "hinge"), "loss must be"),
        (([1, np.nan], [1, 2], 1, 0), "NaN at row 1"),
        (([1, 2], [1], 1, 0), "inconsistent"),
    ],
)
def test_bad_input(arguments, words):
    with pytest.raises(thalweg.InputError, match=words):
        cost(*arguments)
