"""Naive Bayes for categories: log P(x | class) = Σⱼ log P(column j has level xⱼ | class)."""

import warnings
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from thalweg.errors import InputError
from thalweg.models.base import estimator
from thalweg.models.bayes.base import MOST_COUNTS
from thalweg.models.bayes.counts import CountingNB, Counts, require_nonnegative, stored
from thalweg.models.parameters import check_number
from thalweg.rows import Array, Block, Dense, Matrix, Rows, Sparse
from thalweg.rows.arrays import as_float, to_host
from thalweg.rows.classes import class_sums, class_totals
from thalweg.rows.sparse import csr_view

GATHERED = 2**16  # log probabilities that are looked up at a time, which stay in the cache


@estimator
class CategoricalNB(CountingNB):
    """Each column holds a level, numbered from 0. One beyond those of the fit is no evidence.

    P(level | class) is (its count + alpha) / (rows + levels·alpha).
    """

    _: KW_ONLY
    min_categories: Any = None

    _tags: ClassVar[dict[str, Any]] = {
        "input_tags.positive_only": True,
        "input_tags.categorical": True,
        "classifier_tags.poor_score": True,
    }

    def _learn(self, rows: Rows, resume: bool) -> None:
        check_number("alpha", self.alpha, at_least=0)
        k, alpha, levels = len(self.classes_), self._alpha(), self._levels(rows)
        if resume:
            levels = np.maximum(levels, self.n_categories_)
            self.likelihood_ = self.likelihood_.widened(levels)
        width = int(levels.sum())
        found = self._sum_by_class(rows, lambda b: Categories.counted(b, k, alpha, levels), width)
        self._keep(found, resume)

    def _levels(self, rows: Rows) -> Array:
        """How many each column has."""
        d, least = rows.width, np.asarray(1 if self.min_categories is None else self.min_categories)
        if least.dtype.kind not in "iu" or least.shape not in ((), (d,)) or least.min() < 1:
            raise InputError(f"min_categories must be a whole number ≥ 1, or {d} of them.")
        levels = np.maximum(rows.fold(_highest_codes, np.maximum) // 1 + 1, least)
        if len(self.classes_) * levels.sum() > MOST_COUNTS:
            raise InputError(
                f"Column {levels.argmax()} has {levels.max():,.0f} levels, which is too many. "
                "Number each column's levels from 0, with no gaps."
            )
        return levels.astype(np.int64)

    def _log_likelihood(self, X: Matrix) -> Array:
        _require_codes(X)
        return self.likelihood_.log_likelihood(X)

    @property
    def n_categories_(self) -> Array:
        return self.likelihood_.levels

    @property
    def category_count_(self) -> list[Array]:
        return self.likelihood_.by_column(self.likelihood_.counts)

    @property
    def feature_log_prob_(self) -> list[Array]:
        return self.likelihood_.by_column(self.likelihood_.log_probability)


@dataclass(frozen=True, eq=False)
class Categories(Counts):
    """Column j holds a code from 0 to levels[j] − 1. Any other code is no evidence.

    `counts` has a column for every level: those of column 0, then those of column 1, and so on.
    """

    levels: Array  # (d,), each at least 1

    @classmethod
    def counted(cls, block: Block, k: int, alpha: float, levels: Array) -> Self:
        total, places = class_totals(block, k), _places(block.X, levels)
        if isinstance(places, Sparse):
            counts = class_sums(replace(block, X=places), k)
            # Sparse rows do not store level 0. It has whatever the other levels leave.
            others = np.add.reduceat(counts[:, :-1], _starts(levels), axis=1)
            counts[:, _starts(levels)] += np.maximum(total[:, None] - others, 0)
        else:
            cells, xp = places * k + block.y[:, None], block.X.xp
            weight = None if block.weight is None else to_host(block.weight).repeat(len(levels))
            if xp is not np and weight is None:  # a device need send only the tallies
                cells, weight = xp.unique_counts(cells)
            cells, weight = to_host((cells, weight))
            counts = np.bincount(cells.ravel(), weight, (levels.sum() + 1) * k).reshape(-1, k).T
        return cls(total, counts[:, :-1].astype(float), alpha, levels)

    def widened(self, levels: Array) -> Self:
        """The same counts, with room for more levels."""
        counts = np.zeros((len(self.total), levels.sum()))
        moved = (_starts(levels) - _starts(self.levels)).repeat(self.levels)
        counts[:, np.arange(len(moved)) + moved] = self.counts
        return replace(self, counts=counts, levels=levels)

    def by_column(self, values: Array) -> list[Array]:
        """An array like `counts`, cut into a (k, levels) piece for each column."""
        return np.split(values, _starts(self.levels)[1:], axis=1)

    @cached_property
    def log_probability(self) -> Array:
        smoothed = self.counts + self.alpha
        seen = np.add.reduceat(smoothed, _starts(self.levels), axis=1)
        return np.log(smoothed) - np.log(seen).repeat(self.levels, axis=1)

    @cached_property
    def _table(self) -> Array:
        """The log probabilities with a row for each place. The unknown codes' row is zero."""
        return np.vstack([self.log_probability.T, np.zeros(len(self.total))]).copy()

    def log_likelihood(self, X: Matrix) -> Array:
        places, xp, (n, d), k = _places(X, self.levels), X.xp, X.shape, len(self.total)
        if isinstance(places, Sparse):  # start from level 0 everywhere, and swap in what is stored
            zero, csr = self._table[_starts(self.levels)], X.to_csr()
            present = Sparse(csr_view(places.values.data, csr.indices, csr.indptr, X.shape))
            return places.affine(self._table, zero.sum(axis=0)) - present @ zero
        table, step = X.beside(self._table), max(GATHERED // (n * k), 1)
        scores = xp.zeros((n, k), dtype=xp.float64, device=places.device)
        for j in range(0, d, step):
            found = xp.take(table, xp.reshape(places[:, j : min(j + step, d)].T, (-1,)), axis=0)
            scores += found if step == 1 else xp.sum(xp.reshape(found, (-1, n, k)), axis=0)
        return scores


def _starts(levels: Array) -> Array:
    return levels.cumsum() - levels


def _places(X: Matrix, levels: Array) -> Array:
    """Each code's place among the levels of all columns. Unknown codes share one more place.

    For dense codes these are indices; for sparse ones, a matrix with a 1 at each stored place.
    """
    starts, unknown, xp = _starts(levels), int(levels.sum()), X.xp

    def place(codes: Array, starts: Array, levels: Array) -> Array:
        if codes.dtype in (xp.float32, xp.float64):
            codes = xp.minimum(codes, 2.0**62)  # more would overflow
        codes = xp.astype(codes, xp.int64, copy=False)
        return xp.where((codes >= 0) & (codes < levels), codes + starts, unknown)

    if isinstance(X, Dense):
        return place(X.values, X.beside(starts), X.beside(levels))
    csr = X.to_csr()
    places = place(csr.data, starts[csr.indices], levels[csr.indices])
    return Sparse(csr_view(np.ones(len(places)), places, csr.indptr, (X.shape[0], unknown + 1)))


def _require_codes(X: Matrix) -> None:
    require_nonnegative(X)
    values, xp = stored(X), X.xp
    if values.dtype in (xp.float32, xp.float64) and xp.any(values != xp.floor(values)):
        # Not an error, because scikit-learn's checks fit fractions to every estimator.
        warnings.warn("X holds fractions; only their whole parts count as levels.", stacklevel=1)


def _highest_codes(block: Block) -> Array:
    _require_codes(block.X)
    if block.weight is not None:  # a row without weight brings no levels either
        block = block[np.flatnonzero(to_host(block.weight))]
    X, highest = block.X, np.zeros(block.X.shape[1])
    if isinstance(X, Dense):
        return as_float(X.xp.max(X.values, axis=0)) if len(block) else highest
    csr = X.to_csr()
    np.maximum.at(highest, csr.indices, as_float(csr.data))
    return highest
