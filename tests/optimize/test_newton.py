import numpy as np
import pytest
from numpy.testing import assert_allclose

from thalweg.optimize.lbfgs import Secants
from thalweg.optimize.line_search import Point, line_search
from thalweg.optimize.newton import Approximation, Stop, minimise
from thalweg.optimize.preconditioners import ByClass, Full, Pooled


def positive(size, seed=0):
    root = np.random.default_rng(seed).normal(size=(2 * size, size))
    return root.T @ root


@pytest.mark.parametrize("size", [5, 150])
def test_the_full_preconditioner_inverts_in_any_units(size):
    unit, H = np.geomspace(1e-9, 1e9, size), positive(size)
    full = Full(H * unit * unit[:, None])
    assert_allclose(unit * full.solve(unit * H.sum(axis=1)), 1)
    root = unit[:, None] * full.root()
    assert_allclose(root @ root.T @ H, np.eye(size), atol=1e-9)


@pytest.mark.parametrize(
    ("totals", "l2"),
    [
        ([2.0, 2, 2], [1.0, 2, 3, 0]),  # classes that are alike
        ([7.0, 2, 1], [0.0] * 4),  # no penalty
    ],
)
def test_classes_that_share_a_scatter_are_pooled_exactly(totals, l2):
    rng = np.random.default_rng(1)
    means, scatter = np.c_[rng.normal(size=(3, 3)), np.ones(3)], np.pad(positive(3), (0, 1))
    blocks = np.array([t * (scatter + np.outer(m, m)) for t, m in zip(totals, means, strict=True)])
    gradient = rng.normal(size=(4, 3))
    step = np.linalg.solve(blocks + np.diag(l2), gradient.T[..., None])[..., 0].T
    step -= step.mean(axis=1, keepdims=True)
    pooled = Pooled(blocks.sum(axis=0), blocks[:, -1].T, np.array(totals), np.array(l2))
    assert_allclose(pooled.solve(gradient), step)
    assert_allclose(ByClass(blocks + np.diag(l2)).solve(gradient), step)


def test_secants_are_bfgs_updates_of_the_latest_pairs():
    H, secants = positive(9) / 18, Secants(9, most=6)
    steps = np.random.default_rng(1).normal(size=(10, 9))
    for s in steps:
        secants.add(s, H @ s)
    inverse = np.eye(9) * (s @ H @ s) / (s @ H @ H @ s)
    for s in steps[-6:]:
        away = np.eye(9) - np.outer(s, H @ s) / (s @ H @ s)
        inverse = away @ inverse @ away.T + np.outer(s, s) / (s @ H @ s)
    assert_allclose(secants.solve(np.ones(9), np.copy), inverse.sum(axis=1))


@pytest.mark.parametrize("length", [1e-8, 1, 1e12])
def test_the_line_search_survives_a_step_of_any_size(length):
    def function(x):
        return Point(x, float(np.hypot(1, x[0])), x / np.hypot(1, x))

    start = function(np.array([-3.0]))
    found, _ = line_search(function, start, np.array([length]))
    assert found.value < start.value
    assert abs(found.gradient[0]) <= 0.9 * abs(start.gradient[0])


def test_a_preconditioner_that_is_blind_in_one_direction_ends_nothing_early():
    def function(x):
        return Point(x, 1 + (x - 1) @ (x - 1) / 2, x - 1)

    blind = Approximation(lambda x: Full(np.diag([1.0, 1, 0])), 2)
    options = [blind, Approximation(lambda x: Full(np.eye(3)), 10, exact=True)]
    assert_allclose(minimise(function, options, function(np.zeros(3)), Stop(1e-5, 99)).x, 1, 1e-4)


def test_a_costly_hessian_is_built_only_when_steps_are_slow():
    def purchases(H):
        bought = []

        def function(x):
            return Point(x, 1 + (x - 1) @ H @ (x - 1) / 2, H @ (x - 1))

        def exact(x):
            bought.append(x)
            return Full(H.copy())

        options = [
            Approximation(lambda x: Full(np.eye(60)), 2),
            Approximation(exact, 20, exact=True),
        ]
        assert_allclose(minimise(function, options, function(np.zeros(60)), Stop(1e-8, 99)).x, 1)
        return len(bought)

    assert purchases(np.diag(np.linspace(1, 2, 60))) == 0
    assert purchases(np.diag(np.geomspace(1, 1e6, 60))) == 1
