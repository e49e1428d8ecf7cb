"""Closing rows of statistics: those of pandas' `describe`, and means that have no label.

The look of the last rows raises a suspicion, which the means of the whole table must bear out.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal

import numpy as np
import polars as pl

from thalweg.rows import Array
from thalweg.tables.grids.grid import Piece
from thalweg.tables.grids.shapes import shape_of
from thalweg.tables.grids.totals import column_sums
from thalweg.tables.series import as_text
from thalweg.tables.values.cells import Cells

GLANCED_COLUMNS = 8
FEWEST_ROWS = 4  # above the statistics
_DESCRIBED = r"count|unique|top|freq|mean|std|min|max|[0-9.]+%"


def first_statistic(tail: Piece, above: Callable[[int], Iterable[Piece]], marks: str) -> int | None:
    """The number of the row in `tail` at which statistics start. `above` gives all before it,
    and `marks` are the decimal marks to try."""

    def row(at: int) -> Cells:
        return Cells(pl.concat([as_text(cells.slice(at, 1)) for cells in tail.columns]))

    for mark, (start, at) in ((m, found) for m in marks for found in _suspects(tail, m)):
        means, counts = row(at), row(start).numbers(mark).to_numpy() if start < at else None
        if counts is None and set(map(shape_of, means.text.drop_nulls())) - {"", "number"}:
            continue
        if _are_right(means.numbers(mark).to_numpy(), counts, above(tail.rows[start]), mark):
            return tail.rows[start]
    return None


def _suspects(tail: Piece, mark: str) -> Iterator[tuple[int, int]]:
    """Where statistics may start, and where their means would be."""
    labels, height = as_text(tail.columns[0]).fill_null("").to_list(), len(tail.rows)
    if height <= FEWEST_ROWS:
        return
    if labels.count("count") == 1:
        block = labels[(start := labels.index("count")) :]
        if (
            start
            and {"mean", "std"} <= set(block)
            and all(re.fullmatch(_DESCRIBED, label) for label in block)
        ):
            yield start, start + block.index("mean")
    glanced = (
        c for c in tail.columns[:GLANCED_COLUMNS] if shape_of(str(c[-1]).strip()) == "number"
    )
    columns = [x for c in glanced if np.isfinite((x := Cells(c).numbers(mark).to_numpy())[-1])]
    measures = columns[1:] or columns  # the first may be an index that counts on
    if height > 8 and measures and all(_is_described(x[-8:], tail.rows[-8]) for x in measures):
        yield height - 8, height - 7
    # A mean has more decimals than its data, unless they have all that a float holds.
    is_unlabelled = not labels[-1] and all(labels[:-1])
    is_fractional = sum(x[-1] % 1 > 0 and x[-1] not in x[:-1] for x in columns) > 1
    if (is_unlabelled and is_fractional) or any(map(_ends_finer, columns)):
        yield height - 1, height - 1


def _is_described(x: Array, row: int) -> bool:
    """Whether these may be a count, a mean, a standard deviation, and quartiles from min to max."""
    count, mean, std, low, *_, high = x
    is_count = count % 1 == 0 and 1 < count < row
    is_spread = (low < mean < high and 0 < std <= high - low) or low == high
    return is_count and is_spread and all(np.diff(x[3:]) >= 0)


def _ends_finer(x: Array) -> bool:
    most = _decimals(x[-1]) - 2
    return most >= 0 and all(_decimals(each) <= most for each in x[:-1][np.isfinite(x[:-1])])


def _are_right(means: Array, counts: Array | None, above: Iterable[Piece], mark: str) -> bool:
    """Whether these are the columns' own, as far as their digits go. An index is let off."""
    at = np.flatnonzero(np.isfinite(means))
    at = at[at > 0] if len(at) > 2 else at
    sums = column_sums(above, ((j, mark) for j in at.tolist()))
    n, total, size = np.reshape(list(sums.values()), (-1, 3)).T
    rounding = np.array([0.5 * 10.0 ** -_decimals(mean) for mean in means[at]])
    close = abs(means[at] * n - total) <= rounding * n + 1e-6 * size
    if counts is not None:
        close &= counts[at] == n
    return bool(len(at) and n.max() >= FEWEST_ROWS and close.all())


def _decimals(x: float) -> int:
    return max(-int(Decimal(str(x)).normalize().as_tuple().exponent), 0)
