"""How much each column should count.

A distance, or a network's first layer, gives a column of noise the same say as a decisive one. An
additive model is quick to fit and can tell them apart, so the other models see each column
stretched by how far it moves that model's predictions.
"""

import numpy as np
import polars as pl

from thalweg.models.linear.regression import Ridge
from thalweg.rows import Array, Block, rows_of
from thalweg.rows.arrays import one_hot
from thalweg.rows.moments import moments
from thalweg.tables.encoder import Cycles, Encoder, Style

MOST_ROWS, WIDEST = 8_000, 1_500
LEAST = 0.2  # a column that does nothing alone may still act together with another


def emphasis(
    frame: pl.DataFrame, y: Array, classes: int, power: float, cycles: Cycles | None
) -> dict[str, float]:
    """A factor for each column but the texts. Their mean square is about 1."""
    step = len(y) // MOST_ROWS + 1
    frame, y = frame.gather_every(step), y[::step]
    encoder = Encoder.learn(frame, Style(limit=3, pieces=12, vocabulary=0), cycles=cycles)
    X = encoder.encode(frame)
    if len(encoder.features) < 2 or X.shape[1] > WIDEST:
        return {}
    Y = one_hot(y, classes) if classes else np.clip(y, *np.quantile(y, [0.01, 0.99]))[:, None]
    rows = rows_of(Block(X, Y))
    W, scatter = np.atleast_2d(Ridge(30).fit(rows, None).coef_).T, moments(rows).scatter
    names, column = np.unique(encoder.columns, return_inverse=True)
    within = scatter * (column[:, None] == column)
    # The variance of a column's part of the prediction is wᵀ·scatter·w, over its own terms.
    variance = np.bincount(column, np.sum(W * (within @ W), axis=1)).clip(0)
    if not variance.any():
        return {}
    squares = variance**power
    factors = np.sqrt(squares / squares.mean() + LEAST**2)
    return dict(zip(names.tolist(), factors.tolist(), strict=True))
