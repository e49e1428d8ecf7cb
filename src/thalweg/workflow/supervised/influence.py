"""Which columns a model leans on, and what each does to its predictions.

Every answer comes from changing one column of some rows and predicting again, so it holds for any
model. The rows are sampled, so the cost grows little with the table.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from thalweg.rows import Array
from thalweg.tables.features import numbered, quantity
from thalweg.tables.words import is_text
from thalweg.workflow.supervised.luck import margin
from thalweg.workflow.supervised.predictor import Blend
from thalweg.workflow.supervised.scores import error_of, row_losses
from thalweg.workflow.supervised.selection import rows_to_show_the_uncommon
from thalweg.workflow.supervised.study import Study

MOST_MEASURED, MOST_SCREENED = 10, 100  # columns
MOST_CELLS = 6_000_000  # of made-up rows, the most to predict at once
MOST_TESTED, MOST_REPEATS = 5_000, 10  # test rows, and repeats of one
POINTS, MOST_LEVELS, MOST_WORDS = 16, 200, 1_000


def sample(rows: Array, most: int) -> Array:
    """Up to `most` of the rows, in a shuffled order that is the same every time."""
    return np.random.default_rng(0).choice(rows, min(most, len(rows)), replace=False)


@dataclass(frozen=True)
class Importance:
    column: str
    rise: float  # in the test error, when the column is shuffled (Breiman, 2001)
    clear: bool  # whether that is more than chance would give


def importances(study: Study, blend: Blend) -> list[Importance]:
    """The importance of the columns that matter most, the greatest first."""
    frame, y, classes = study.examples.frame, study.examples.y, study.problem.classes
    names, rng = _shortlist(frame, blend), np.random.default_rng(0)
    each = _budget(frame) // ((len(names) + 1) * len(study.tests)) + 1
    # Where nearly every row has one class, or a 0, it takes many to see what the others depend on.
    affordable = min(MOST_TESTED, MOST_CELLS // frame.width // (len(names) + 1))
    enough = min(rows_to_show_the_uncommon(y), affordable)
    losses, tested = [], []
    for test in study.tests:
        own = sample(test.split.held_out, max(each, enough))
        tested.append(own)
        rows = np.tile(own, np.clip(each // len(own), 1, MOST_REPEATS))
        donors = rng.integers(len(y), size=len(rows))
        changes = [(names[0], rows), *((name, donors) for name in names)]  # the first is no change
        P = _changed(test.blend, frame, rows, changes)
        repeated = np.array([row_losses(y[rows], predicted) for predicted in P])
        losses.append(repeated.reshape(len(changes), -1, len(own)).mean(axis=1))
    intact, *shuffled = np.hstack(losses)
    found, rows, earned = [], np.concatenate(tested), not study.may_be_spurious
    for name, own in zip(names, shuffled, strict=True):
        rise = error_of(own.mean(), classes) - error_of(intact.mean(), classes)
        luck = margin(own - intact, rows, study.splitter) + 1e-9 * intact.mean()
        found.append(Importance(name, float(rise), earned and bool((own - intact).mean() > luck)))
    return sorted(found, key=lambda importance: -importance.rise)


def _budget(frame: pl.DataFrame) -> int:
    """How many made-up rows to predict for one question."""
    return min(max(4_000, frame.height // 5), MOST_CELLS // frame.width)


def _changed(
    blend: Blend, frame: pl.DataFrame, rows: Array, changes: Sequence[tuple[str, Array]]
) -> Array:
    """For each (column, donors), the predictions for `rows` with the donors' values of it."""
    own = np.tile(rows, (len(changes), 1))
    sources = {name: own.copy() for name in dict(changes)}
    for i, (name, donors) in enumerate(changes):
        sources[name][i] = donors
    columns = [frame[name].gather(source.ravel()) for name, source in sources.items()]
    P = blend.predict(frame[own.ravel()].with_columns(columns))
    return P.reshape(*own.shape, *P.shape[1:])


def _shortlist(frame: pl.DataFrame, blend: Blend) -> list[str]:
    """The columns whose shuffling moves predictions most, which a few rows can tell."""
    names, rows = frame.columns, sample(np.arange(frame.height), 1_000)
    if len(names) > MOST_SCREENED:
        some = frame[rows]
        P = blend.predict(some).reshape(len(rows), -1)
        P = P - P.mean(axis=0)
        names = sorted(names, key=lambda name: -_association(some[name], P))[:MOST_SCREENED]
    if len(names) <= MOST_MEASURED:
        return names
    rows = rows[: _budget(frame) // len(names) + 2]
    changes = [(names[0], rows), *((name, np.roll(rows, 1)) for name in names)]
    P = _changed(blend, frame, rows, changes)
    moved = abs(P[1:] - P[0]).reshape(len(names), -1).sum(axis=1)
    return [names[j] for j in np.argsort(-moved, kind="stable")[:MOST_MEASURED]]


def _association(values: pl.Series, P: Array) -> float:
    """The sum of squares of centred predictions that a column accounts for by itself."""
    if is_text(values.dtype):
        return np.inf
    if isinstance(values.dtype, pl.Enum):
        _, level, counts = np.unique(numbered(values)[0], return_inverse=True, return_counts=True)
        between = sum(np.sum(np.bincount(level, p) ** 2 / counts) for p in P.T)
        return float(between - (len(counts) - 1) * P.var(axis=0).sum())  # less what chance gives
    x = quantity(values)
    known = ~np.isnan(x)
    x = x[known] - x[known].sum() / max(known.sum(), 1)
    return float(np.sum((x @ P[known]) ** 2) / (x @ x or 1))


@dataclass(frozen=True)
class Effect:
    """The mean prediction if every row had each of some values: the partial dependence."""

    values: pl.Series  # rising numbers or dates, the commonest levels, or single words
    predicted: Array  # (values,) or (values, classes)


def effects(frame: pl.DataFrame, blend: Blend, names: Sequence[str]) -> list[Effect]:
    grids = {name: _grid(frame[name]) for name in names if not is_text(frame[name].dtype)}
    changes = [(name, donor) for name, donors in grids.items() for donor in donors]
    rows = sample(np.arange(frame.height), np.clip(_budget(frame) // (len(changes) + 50), 20, 100))
    means = iter(_changed(blend, frame, rows, changes).mean(axis=1) if changes else ())
    found = (
        Effect(frame[name].gather(grids[name]), np.array([next(means) for _ in grids[name]]))
        if name in grids
        else _of_words(frame, blend, name)
        for name in names
    )
    return [effect for effect in found if len(effect.values) > 1]


def _grid(values: pl.Series) -> Array:
    """Rows that hold the values to try."""
    if isinstance(values.dtype, pl.Enum):
        _, first, counts = np.unique(numbered(values)[0], return_index=True, return_counts=True)
        return first[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]
    known = sample(values.is_not_null().arg_true().to_numpy(), 5_000)
    x = quantity(values.gather(known))
    distinct, first = np.unique(x, return_index=True)
    if len(distinct) > 2 * POINTS:
        quantiles = np.quantile(x, np.linspace(0.01, 0.99, POINTS), method="nearest")
        first = first[np.unique(np.searchsorted(distinct, quantiles))]
    return known[first]


def _of_words(frame: pl.DataFrame, blend: Blend, name: str) -> Effect:
    """The prediction for a middling row whose text is empty, and then is each common word alone."""
    bags = (bag for member in blend.members for bag in member.encoder.texts if bag.column == name)
    common = next((bag.vocabulary for bag in bags), ())[: min(MOST_WORDS, _budget(frame))]
    words = pl.Series(name, ["", *common])
    rows = sample(np.arange(frame.height), 25)
    P = blend.predict(frame[rows].with_columns(pl.lit("").alias(name))).reshape(len(rows), -1)
    middling = rows[abs(P - P.mean(axis=0)).sum(axis=1).argmin()]
    return Effect(words, blend.predict(frame[np.full(len(words), middling)].with_columns(words)))
