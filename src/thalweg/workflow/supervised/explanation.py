"""Why a row gets its prediction: how far each column moves it from that of a typical row.

Start at the typical row, change its columns to the row's own one by one, and credit each with the
step that it makes. The steps add up to the whole difference, for any model. Where columns act
together the order matters, so take the mean over several orders: an estimate of Shapley's values.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from thalweg.rows import Array
from thalweg.tables.profile import Profile
from thalweg.tables.series import as_hours, as_text, blanks
from thalweg.workflow.supervised.predictor import Blend
from thalweg.workflow.supervised.target import Target

TYPICAL = "(a typical row)"
MOST_ORDERS = 16
CELLS = 4_000_000  # of made-up rows, the most to predict at once


def contributions(
    blend: Blend, profiles: Sequence[Profile], target: Target, values: pl.DataFrame
) -> pl.DataFrame:
    d, n = len(profiles), values.height
    rng = np.random.default_rng(0)
    pairs = min(max(CELLS // (2 * d * d), 1), MOST_ORDERS // 2)
    turn = np.array([rng.permutation(d) for _ in range(pairs)])  # the step that changes each column
    turn = np.concatenate([turn, d - 1 - turn])  # reversed too: exact for two-column effects
    at_a_time = max(CELLS // (len(turn) * d * d), 1)
    pieces = [_steps(blend, profiles, piece, turn) for piece in values.iter_slices(at_a_time)]
    steps, which = (np.concatenate(each) for each in zip(*pieces, strict=True))

    names = [profile.name for profile in profiles]
    shown = [blanks(n), *(_shown(values[p.name], p) for p in profiles)]
    by_row = np.arange(n * (d + 1)).reshape(d + 1, n).T.ravel()
    table = pl.DataFrame(
        {
            "row": np.arange(1, n + 1).repeat(d + 1),
            "column": [TYPICAL, *names] * n,
            "value": pl.concat(shown).gather(by_row),
            "contribution": steps.ravel(),
        }
    )
    if target.classes:
        table.insert_column(1, target.labels(which.repeat(d + 1)).alias("class"))
    return table


def _steps(
    blend: Blend, profiles: Sequence[Profile], values: pl.DataFrame, turn: Array
) -> tuple[Array, Array]:
    """For each row, the typical prediction and each column's mean step; and their class."""
    n, (orders, d) = values.height, turn.shape
    own, stage = np.arange(n)[:, None, None], np.arange(d + 1)
    walks = []
    for j, profile in enumerate(profiles):  # row n is the typical one, until this column's turn
        source = np.where(turn[:, j, None] < stage, own, n)
        walks.append(profile.with_typical(values[profile.name]).gather(source.ravel()))
    P = blend.predict(pl.DataFrame(walks)).reshape(n, orders, d + 1, -1)
    which = P[:, 0, -1].argmax(axis=1)
    path = P[np.arange(n), :, :, which]
    steps = np.take_along_axis(np.diff(path), turn[None], axis=2).mean(axis=1)
    return np.column_stack([path[:, 0, 0], steps]), which


def _shown(values: pl.Series, profile: Profile) -> pl.Series:
    return as_hours(values) if profile.is_clock else as_text(values)
