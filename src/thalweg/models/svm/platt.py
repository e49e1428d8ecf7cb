"""Probabilities from a classifier's scores (Platt, Probabilistic Outputs for SVMs, 1999)."""

import numpy as np

from thalweg.optimize.line_search import Point
from thalweg.optimize.losses import log_and_slope, log_curvature
from thalweg.optimize.newton import Stop, newton
from thalweg.rows import Array, Matrix
from thalweg.rows.arrays import to_host

FOLDS = 5


def folds(X: Matrix, classes: list[Array], rng: np.random.Generator) -> Array:
    """The fold of each row. The rows of a class are dealt out in their order along a random line,
    so the order in which they came does not matter.

    A few copies of a row share a fold, where they cannot vouch for each other. Rows that are alike
    in greater numbers, or across classes, are a kind of row that will come again, so they do not.
    """
    place = to_host(X @ rng.normal(size=X.shape[1]))
    every = np.concatenate(classes)
    ranked, kind = every[np.argsort(place[every])], np.zeros(len(place), int)
    size = np.abs(place[ranked])
    rounding = 1e-12 * (size[1:] + np.median(size))  # which one wild row cannot inflate
    kind[ranked[1:]] = np.cumsum(np.diff(place[ranked]) > rounding)
    alike, fold = np.bincount(kind[every]), np.zeros(len(place), int)
    for members in filter(len, classes):
        members = members[np.argsort(kind[members])]
        kinds = kind[members]
        copied = (np.bincount(kinds)[kinds] == alike[kinds]) & (alike[kinds] < FOLDS)
        fold[members[1:]] = np.cumsum((np.diff(kinds) > 0) | ~copied[1:]) % FOLDS
    return fold


def platt(scores: Array, positive: Array, weight: Array = None) -> tuple[float, float]:
    """(a, b) such that P(positive) = sigmoid(a·score + b) has the least log loss.

    The (n,) `scores` should come from models that did not see their rows. Each label is drawn in
    from 0 or 1 by Laplace's rule of succession, so separable scores still have a finite optimum.
    """
    if not len(scores):
        return 0.0, 0.0
    w = np.ones(len(scores)) if weight is None else weight
    w = w * max(len(w) / w.sum(), 1)  # weights that sum to 1 must not leave the prior in charge
    yes, no = w[positive].sum(), w[~positive].sum()
    target = np.where(positive, (yes + 1) / (yes + 2), 1 / (no + 2))
    centre = np.average(scores, weights=w)
    spread = np.abs(scores - centre).max() or 1.0
    Z = np.column_stack([(scores - centre) / spread, np.ones(len(w))])

    def cost(theta: Array) -> Point:
        loss, slope = log_and_slope(Z @ theta, target, np)
        return Point(theta, w @ loss, Z.T @ (w * slope))

    def hessian(theta: Array) -> Array:
        return (Z.T * (w * log_curvature(Z @ theta, target, np))) @ Z

    theta = newton(cost, hessian, np.array([0, np.log((yes + 1) / (no + 1))]), Stop(1e-7, 100)).x
    return float(theta[0] / spread), float(theta[1] - theta[0] * centre / spread)
