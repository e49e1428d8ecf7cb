"""How numbers and dates become a model's columns.

A call for each column would cost more than its arithmetic, unless the columns are long. So short
ones are taken many at a time, as the rows of a matrix X.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from thalweg.rows import Array
from thalweg.tables.features import known_quantities, quantity

WILD = 10  # times as far from the median as nine values in ten
AT_A_TIME = 2**14  # entries of X
_NONE = np.empty(0)


@dataclass(frozen=True)
class Number:
    """(x − centre) / scale, then its pieces, then a 1 where x was blank and `fill` stood in.

    Piece j rises by ½ between knots j and j + 1, and has mean 0. So a weighted sum of the
    pieces is any broken line through the knots (Gorishniy, Rubachev and Babenko, 2022).
    """

    column: str
    fill: float
    flags_blanks: bool
    centre: float = 0.0
    scale: float = 1.0
    limit: float | None = None  # far values are eased towards so many standard deviations
    knots: Array = field(default_factory=lambda: _NONE)
    passed: Array = field(default_factory=lambda: _NONE)  # of each piece, by the mean row
    held: tuple[float, float] | None = None  # with a limit, the span to which dates are held
    shift: float | None = None  # if given, log(x + shift) stands for x, but for blanks' `fill`

    def logged(self, values: pl.Series) -> Self:
        """The same on a logarithmic scale, for `values` that are never negative."""
        x = known_quantities(values)
        logged = replace(self, shift=log_shift(x))
        logs = logged.straightened(x)
        return replace(logged, centre=float(logs.mean()), scale=float(logs.std()))

    def straightened(self, x: Array) -> Array:
        """x, or its logarithm. New values may be 0 or less, and then count as very small."""
        if self.shift is None:
            return x
        return np.log(np.maximum(x + self.shift, 1e-6 * (self.fill + self.shift)))

    @property
    def is_bent(self) -> bool:
        return bool(self.held or self.shift is not None or len(self.knots))

    def bend(self, x: Array, out: Array) -> Array:
        """x, as it is to be scaled. Its pieces are written to the first columns of `out`."""
        x = self.straightened(x.clip(*self.held) if self.held else x)
        if len(self.knots):
            out[:, : len(self.passed)] = (_passed(x, self.knots) - self.passed) / 2
        return x

    @property
    def width(self) -> int:
        return max(len(self.knots), 1) + self.flags_blanks

    @property
    def names(self) -> list[str]:
        pieces = [f"{self.column} from {knot:g}" for knot in self.knots[:-1]]
        return [self.column, *pieces, *[f"{self.column} is blank"] * self.flags_blanks]


def _batches(columns: Sequence[pl.Series]) -> Iterator[tuple[slice, Array]]:
    """Some of the columns, and the X of their values, which may be read-only."""
    step = AT_A_TIME // (len(columns[0]) + 1) + 1 if columns else 1
    for start in range(0, len(columns), step):
        some = slice(start, start + step)
        rows = [quantity(values) for values in columns[some]]
        yield some, rows[0][None] if step == 1 else np.array(rows)


def learn_numbers(
    columns: Sequence[pl.Series], scaled: bool, limit: float | None, pieces: int, tamed: bool
) -> Iterator[Number]:
    """The arguments are those of a `Style`."""
    for some, X in _batches(columns):
        X = np.sort(X)  # blanks last
        counts = X.shape[1] - np.isnan(X).sum(axis=1)
        X = X if X.size else np.zeros((len(X), 1))
        medians = np.nan_to_num(_at(X, (counts - 1) // 2) + _at(X, counts // 2)) / 2
        moments = _moments(X, counts, medians, tamed) if scaled else (medians, medians)
        found = (each.tolist() for each in (counts, medians, *moments))
        for values, x, n, median, centre, scale in zip(columns[some], X, *found, strict=True):
            name, known, blanks = values.name, x[:n], 0 < n < len(values)
            if not (scaled and n) or known[0] == known[-1]:
                yield Number(name, median, blanks, median if scaled else 0.0)
                continue
            knots = passed = _NONE
            if pieces > 1:
                knots = _knots(known, pieces)
                passed = _passed(known[:: n // 500 + 1], knots).mean(axis=0)
            dates = limit and isinstance(values.dtype, pl.Datetime)
            held = (float(known[0]), float(known[-1])) if dates else None
            yield Number(name, median, blanks, centre, scale, limit, knots, passed, held)


def _at(X: Array, places: Array) -> Array:
    return X[np.arange(len(X)), places]


def _moments(X: Array, counts: Array, medians: Array, tamed: bool) -> tuple[Array, Array]:
    """The mean and the standard deviation of each column's known values."""
    Z, n = X - medians[:, None], np.maximum(counts, 1)
    if tamed:  # one wild value must not squeeze all the others together
        gaps, ties = np.sort(abs(Z)), (Z == 0).sum(axis=1)
        reach = WILD * _at(gaps, ties + np.floor(0.9 * (counts - ties - 1)).astype(int))[:, None]
        Z.clip(-reach, reach, out=Z)
    blank = np.isnan(Z)
    Z[blank] = 0
    shift = Z.sum(axis=1) / n
    Z -= shift[:, None]
    Z[blank] = 0
    return medians + shift, np.sqrt(np.vecdot(Z, Z) / n)


class NumberEncoder:
    """Encodes some `numbers` side by side."""

    def __init__(self, numbers: Sequence[Number]) -> None:
        self.numbers, self.columns = numbers, [number.column for number in numbers]
        self.edges = np.cumsum([0, *(number.width for number in numbers)])
        self.width, self.has_pieces = int(self.edges[-1]), any(len(n.knots) for n in numbers)
        table = [(n.fill, n.centre, n.scale, 1 / (n.limit or np.inf)) for n in numbers]
        self.table = np.reshape(table, (-1, 4)).T[:, :, None]
        self.scales = any((n.centre, n.scale) != (0, 1) for n in numbers)
        self.eases = any(number.limit for number in numbers)
        self.flags = np.array([number.flags_blanks for number in numbers], bool)
        self.bent = np.array([number.is_bent for number in numbers], bool)

    def __call__(self, frame: pl.DataFrame) -> Array:
        shape = frame.height, self.width
        # Pieces make many columns, all of modest size.
        out = np.empty(shape, np.float32) if self.has_pieces else np.empty(shape, order="F")
        columns = [frame.get_column(name) for name in self.columns]
        for some, X in _batches(columns):
            (fill, centre, scale, ease), first = self.table[:, some], self.edges[:-1][some]
            flags, bent = self.flags[some], self.bent[some]
            if any(flags | bent) or any(values.has_nulls() for values in columns[some]):
                blank = np.isnan(X)
                out[:, self.edges[1:][some][flags] - 1] = blank[flags].T
                X = X.copy()
                np.copyto(X, fill, where=blank)
                for j in np.flatnonzero(bent):
                    X[j] = self.numbers[some.start + j].bend(X[j], out[:, first[j] + 1 :])
            X = (X - centre) / scale if self.scales else X
            X = X / _hypotenuse(X * ease) if self.eases else X
            out[:, slice(first[0], first[0] + 1) if len(X) == 1 else first] = X.T
        return out


def _hypotenuse(u: Array) -> Array:
    """√(1 + u²), by the quicker way unless that overflows."""
    with np.errstate(over="ignore"):
        squares = 1 + u * u
    return np.sqrt(squares) if squares.max(initial=0) < np.inf else np.hypot(1, u)


def log_shift(y: Array) -> float:
    """What to add to y so that it has a logarithm."""
    least = y.min()
    return 0.0 if least > 0 else float(np.quantile(y[y > least] - least, 0.1) - least)


def _passed(x: Array, knots: Array) -> Array:
    """The share of each interval between knots that lies below each x."""
    shares = (x[:, None] - knots[:-1]) / np.diff(knots)
    return shares.clip(0, 1, out=shares)


def _knots(ordered: Array, pieces: int) -> Array:
    """Quantiles of sorted values. One that fills most rows, such as 0, does not use them up."""
    distinct, counts = np.unique(ordered, return_counts=True)
    mass = np.minimum(counts, len(ordered) / pieces).cumsum()
    chosen = np.searchsorted(mass, np.linspace(0, mass[-1], pieces + 1)[:-1])
    knots = distinct if len(distinct) <= pieces + 1 else np.union1d(distinct[chosen], distinct[-1])
    return knots if len(knots) > 2 else _NONE
