"""Naive Bayes for a whole table: its numbers, categories and words are independent evidence."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from thalweg.errors import InputError
from thalweg.models.base import estimator
from thalweg.models.bayes.base import NaiveBayes
from thalweg.models.bayes.bernoulli import Bernoullis
from thalweg.models.bayes.categorical import Categories
from thalweg.models.bayes.counts import LEAST_ALPHA
from thalweg.models.bayes.gaussian import SMOOTHING, Gaussians
from thalweg.models.bayes.multinomial import Multinomials
from thalweg.models.parameters import check_number
from thalweg.rows import Array, Block, Coded, Dense, Matrix, Rows, Sparse
from thalweg.rows.arrays import as_float
from thalweg.rows.classes import class_moments, class_ranges
from thalweg.rows.magnitudes import check_magnitudes
from thalweg.rows.moments import require_squarable

FARTHEST = 1e6  # times a column's range; a value that lies farther out counts as lying there


@estimator
class TableNB(NaiveBayes):
    """Normal numbers, categories and counts of words, in one model. A dense X is all numbers.

    A number with only two values counts as a yes or a no, and a category's code −1 as no evidence.
    Every class gets `alpha` imagined rows: one for each level and word, and for each number one
    that is as spread out as its whole column.
    """

    alpha: float = 1.0

    _tags: ClassVar[dict[str, Any]] = {"input_tags.sparse": False}

    def _learn(self, rows: Rows, resume: bool) -> None:
        check_number("alpha", self.alpha, at_least=0)
        check_magnitudes(rows)
        k, alpha, some = len(self.classes_), max(self.alpha, LEAST_ALPHA), rows.glimpse.X
        levels = np.maximum(some.levels, 1) if isinstance(some, Coded) else None

        def part(kind: str, block: Block) -> Any:
            if kind == "categories":
                return Categories.counted(block, k, alpha, levels)
            return (Numbers if kind == "numbers" else Multinomials).of(block, k, alpha)

        def parts(block: Block) -> tuple[Any, ...]:
            return tuple(part(kind, replace(block, X=X)) for kind, X in _by_kind(block.X).items())

        with np.errstate(over="ignore", invalid="ignore"):
            found = dict(zip(_by_kind(some), self._sum_by_class(rows, parts), strict=True))
            if resume:
                self._require_kinds(found)
                found = {kind: self.parts_[kind] + new for kind, new in found.items()}
            if "numbers" in found:
                require_squarable(found["numbers"].gaussians.overall[1])
        self.parts_: dict[str, Any] = found
        self._set_prior(next(iter(found.values())).total)

    def _reads_storage(self) -> bool:
        return True

    def _require_kinds(self, kinds: dict[str, Any]) -> None:
        if kinds.keys() != self.parts_.keys():
            raise InputError(f"X holds {list(kinds)}, but the model has {list(self.parts_)}.")

    def _log_likelihood(self, X: Matrix) -> Array:
        self._require_kinds(kinds := _by_kind(X))
        first, *rest = (self.parts_[kind].log_likelihood(part) for kind, part in kinds.items())
        return sum(rest, first)


def _by_kind(X: Matrix) -> dict[str, Matrix]:
    """The columns of each kind that X has."""
    if isinstance(X, Sparse):
        raise InputError("TableNB does not support sparse X alone. Use MultinomialNB for words.")
    if not isinstance(X, Coded):
        return {"numbers": X}
    kinds = {"numbers": X.numbers, "categories": Dense(X.codes), "words": X.words}
    return {kind: part for kind, part in kinds.items() if part and part.shape[1]}


@dataclass(frozen=True, eq=False)
class Numbers:
    """Bernoulli for a *flag*, a column that has only two values; and normal for any other."""

    gaussians: Gaussians  # of every column, since flags are known only when all rows are in
    low: Array  # (d,): the least value among rows that have weight
    high: Array

    @classmethod
    def of(cls, block: Block, k: int, alpha: float) -> Self:
        low, high = class_ranges(block, k, np.arange(block.X.shape[1])).min(axis=1)
        return cls(Gaussians(*class_moments(block, k, None), SMOOTHING, alpha), low, -high)

    def __add__(self, other: Self) -> Self:
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return type(self)(self.gaussians + other.gaussians, low, high)

    @property
    def total(self) -> Array:
        return self.gaussians.total

    @cached_property
    def _parts(self) -> tuple[Gaussians, Array, Bernoullis]:
        """The normal model, in which flags are constant; the flags' columns; and their model."""
        whole, (mean, variance) = self.gaussians, self.gaussians.overall
        # Only values that all lie at the two ends can vary so much (Bhatia and Davis, 2000).
        normal = variance <= (1 - 1e-6) * (self.high - mean) * (mean - self.low)
        flags = np.flatnonzero(~normal & (variance > 0))
        raised = (whole.mean - self.low)[:, flags] / (self.high - self.low)[flags]
        bernoullis = Bernoullis(self.total, self.total[:, None] * raised.clip(0, 1), whole.alpha)
        gaussians = replace(whole, mean=whole.mean * normal, scatter=whole.scatter * normal)
        return gaussians, flags, bernoullis

    def log_likelihood(self, X: Matrix) -> Array:
        (gaussians, flags, bernoullis), xp = self._parts, X.xp
        # One wild cell, too large to square, must not cost a whole table its predictions.
        reach = FARTHEST * (self.high - self.low)
        values = xp.maximum(as_float(X.to_dense()), X.beside(self.low - reach))
        values = xp.minimum(values, X.beside(self.high + reach))
        scores = gaussians.log_likelihood(Dense(values))
        if len(flags):
            middle = X.beside((self.low + self.high)[flags] / 2)
            raised = xp.take(values, X.beside(flags), axis=1) > middle
            scores += bernoullis.log_likelihood(Dense(as_float(raised)))
        return scores
