import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from thalweg.optimize.coordinate import elastic_net


def planted(seed, n, d, *, correlation=0.0, ridge=0.0, positive=False):
    """A problem in wild units whose optimum is known, because `cross` is built to satisfy it."""
    rng = np.random.default_rng(seed)
    units = 10 ** rng.uniform(-6, 6, d)
    X = (rng.normal(size=(n, d)) + correlation * rng.normal(size=(n, 1))) * units
    used = rng.random(d) < min(0.6, n / d / 5)
    w = used * rng.uniform(1, 2, d) * (1 if positive else rng.choice([-1, 1], d)) / units
    l1, l2 = units * rng.uniform(0.01, 1, d), ridge * units**2
    l1[np.flatnonzero(used)[:1]] = 0
    subgradient = np.where(used, np.sign(w), rng.uniform(-3 if positive else -0.9, 0.9, d))
    gram = X.T @ X / n
    return (gram, gram @ w + l2 * w + l1 * subgradient, l1, l2), w


@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(30, 1), (50, 6), (10, 20), (200, 60), (100, 400), (900, 400)]),
    correlation=st.sampled_from([0, 1, 300]),
    ridge=st.sampled_from([0, 0.1]),
    positive=st.booleans(),
)
def test_finds_a_planted_optimum(seed, shape, correlation, ridge, positive):
    problem, w = planted(seed, *shape, correlation=correlation, ridge=ridge, positive=positive)
    solution = elastic_net(*problem, positive=positive)
    assert solution.converged
    assert_allclose(solution.x, w, rtol=1e-6)  # zeros must be exact


def test_a_start_at_the_optimum_takes_no_step_and_is_not_changed():
    problem, w = planted(0, 400, 150)  # fewer columns are solved at once, with no start
    assert elastic_net(*problem, start=w).steps == 0
    start = -w
    assert_allclose(elastic_net(*problem, start=start).x, w, rtol=1e-9)
    assert_array_equal(start, -w)


def test_twins_and_constants_stay_out():
    x = np.random.default_rng(0).normal(size=40)
    X = np.column_stack([x, x, 0 * x])
    solution = elastic_net(X.T @ X, X.T @ (2 * x), 0.5 * x @ x)
    assert_allclose(solution.x, [1.5, 0, 0])


@pytest.mark.parametrize("seed", range(3))
def test_says_when_it_stops_short(seed):
    problem, _ = planted(seed, 900, 600, correlation=3)
    assert "Raise max_iter" in elastic_net(*problem, max_steps=1).trouble
