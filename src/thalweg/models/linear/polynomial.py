"""Polynomial terms, which let a linear model bend."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from thalweg.errors import InputError
from thalweg.models.parameters import check_number
from thalweg.optimize.compensated import Twice
from thalweg.rows import Array, Block, Dense, Matrix, Rows
from thalweg.rows.arrays import as_float

MOST_TERMS = 10_000
HIGHEST_DEGREE = 50


@dataclass(frozen=True, eq=False)
class Polynomial:
    """Every product of 1 to `degree` factors from the `width` columns of x − origin.

    The order is the course's: x₁, x₂, x₁², x₁x₂, x₂², x₁³ and so on. There is no constant term.
    """

    width: int
    degree: int
    origin: Array = None  # (width,); None is zero

    def __post_init__(self) -> None:
        check_number("degree", self.degree, at_least=1, at_most=HIGHEST_DEGREE, whole=True)
        if self.degree > 1 and self.count > MOST_TERMS:
            raise InputError(
                f"degree={self.degree} on {self.width} columns makes {self.count:,} terms, and the "
                f"limit is {MOST_TERMS:,}. Use a lower degree or fewer columns."
            )

    @property
    def count(self) -> int:
        """How many terms there are."""
        return math.comb(self.width + self.degree, self.degree) - 1

    @property
    def tile(self) -> int | None:
        """How many rows to expand at a time."""
        return None if self.degree == 1 else max(2**18 // self.count, 64)

    @cached_property
    def terms(self) -> list[tuple[int, ...]]:
        """The columns that each term multiplies: (0, 0, 1) is x₁²x₂."""
        columns, degrees = range(self.width), range(1, self.degree + 1)
        return [term for k in degrees for term in combinations_with_replacement(columns, k)]

    def names(self, columns: Sequence[str]) -> list[str]:
        """Such as "area", "area^2" and "area*age"."""
        return [
            "*".join(f"{columns[j]}^{k}" if k > 1 else columns[j] for j, k in Counter(t).items())
            for t in self.terms
        ]

    def expand(self, X: Matrix) -> Matrix:
        """The terms of each row. Beyond degree 1 they are dense."""
        X = X if self.origin is None else X.minus(self.origin)
        if self.degree == 1:
            return X
        # Terms are built as rows, so that every product runs along contiguous memory.
        xp, x = X.xp, as_float(X.to_dense()).T
        x = np.ascontiguousarray(x) if xp is np else x
        terms = xp.empty((self.count, X.shape[0]), dtype=xp.float64, device=x.device)
        terms[: self.width, :] = x
        end = self.width
        for k in range(1, self.degree):
            last = end
            for j in range(self.width):
                # The terms of degree k that use no column before j come last among them.
                size = math.comb(self.width - j + k - 1, k)
                terms[end : end + size, :] = x[j, :] * terms[last - size : last, :]
                end += size
        return Dense(terms.T, large=(isinstance(X, Dense) and X.large) or None)

    def rows(self, rows: Rows) -> Rows:
        """`rows`, with their terms in place of their columns."""
        if self.degree == 1 and self.origin is None:
            return rows
        return rows.through(lambda b: Block(self.expand(b.X), b.y, b.weight), self.count)

    def multiply_out(self, coefficients: Array) -> Array:
        """The same polynomial in powers of x, not of x − origin: Horner's shift, column by column.

        The constant's row comes first, then one for each term. Fractions stay exact.
        """
        shifted, origin = coefficients.copy(), self.origin
        if origin is None:
            return shifted
        if shifted.dtype == object:
            origin = Twice(origin, 0 * origin).exact()
        if self.degree == 1:
            shifted[0] -= origin @ shifted[1:]
            return shifted
        for j in np.flatnonzero(origin).tolist():
            for lowest in range(1, self.degree + 1):
                for power in range(self.degree, lowest - 1, -1):
                    terms, lowered = self._lowering[j, power]
                    shifted[lowered] -= origin[j] * shifted[terms]
        return shifted

    @cached_property
    def _lowering(self) -> dict[tuple[int, int], Array]:
        """For a column and a power: the terms that hold it, and the same with one factor less."""
        place = {term: i for i, term in enumerate([(), *self.terms])}
        pairs = defaultdict(list)
        for term, i in place.items():
            for j, power in Counter(term).items():
                first = term.index(j)
                pairs[j, power].append((i, place[term[:first] + term[first + 1 :]]))
        return {key: np.transpose(found) for key, found in pairs.items()}
