"""Weights for a mean of several models' predictions (Caruana et al., Ensemble Selection, 2004)."""

from collections.abc import Sequence

import numpy as np

from thalweg.rows import Array
from thalweg.workflow.supervised.scores import row_losses

BAGS, PICKS = 8, 6
LEAST_SHARE = 0.09  # a smaller one is not worth its fit, or its room in the file


def blend(predictions: Sequence[Array], y: Array) -> tuple[Array, Array]:
    """The weights; and each row's loss under weights that were chosen without it."""
    if predictions[0].ndim == 2:  # of the probabilities, only that of the true class counts
        predictions, y = [np.take_along_axis(p, y[:, None], 1) for p in predictions], 0 * y
    P, losses, part = np.stack(predictions), np.empty(len(y)), np.arange(len(y)) % 4
    for k in range(4):
        weights = _bagged(P[:, part != k], y[part != k])
        losses[part == k] = row_losses(y[part == k], np.tensordot(weights, P[:, part == k], 1))
    return _bagged(P, y), losses


def _bagged(P: Array, y: Array) -> Array:
    """Choose on several draws of the rows, so that luck on a few rows earns a model no weight."""
    draws = np.random.default_rng(0).integers(len(y), size=(BAGS, len(y) // 2))
    picks = sum(_greedy(P[:, rows], y[rows]) for rows in draws)
    picks = np.where(picks < min(LEAST_SHARE * BAGS * PICKS, np.max(picks)), 0, picks)
    return picks / picks.sum()


def _greedy(P: Array, y: Array) -> Array:
    """Keep adding to the mean whichever model helps most. Returns how often each was added."""
    picks, total = np.zeros(len(P)), np.zeros(P.shape[1:])
    for count in range(1, PICKS + 1):
        best = np.argmin([row_losses(y, (total + each) / count).mean() for each in P])
        picks[best] += 1
        total += P[best]
    return picks
