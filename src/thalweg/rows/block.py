"""A block of rows: what a model's functions are given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from thalweg.errors import InputError
from thalweg.rows.arrays import Array, take_rows, to_host
from thalweg.rows.matrix import Matrix


@dataclass(frozen=True, eq=False)
class Block:
    X: Matrix  # (n, d)
    y: Array = None  # (n,) or (n, k)
    weight: Array = None  # (n,); None means that every row counts once
    # What a function leaves here may still be there on the next pass over the same tile, and may
    # not: it can save work, and must not change the answer.
    memo: dict[Any, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.X.shape[0]

    def __getitem__(self, rows: slice | Array) -> "Block":
        y, weight = (None if v is None else take_rows(v, rows) for v in (self.y, self.weight))
        return Block(self.X[rows], y, weight)

    @property
    def Y(self) -> Array:
        """(n, k): the targets as columns, even if there is only one."""
        return self.y[:, None] if self.y.ndim == 1 else self.y

    def weights(self) -> Array:
        """Each row's weight, given or not."""
        return self.X.ones() if self.weight is None else self.weight

    def weighted(self, values: Array) -> Array:
        """`values`, of shape (n,) or (n, k), times each row's weight."""
        if self.weight is None:
            return values
        return values * (self.weight if values.ndim == 1 else self.weight[:, None])

    def retarget(self, function: Callable[[Array, Array], tuple[Array, Array]]) -> "Block":
        y, weight = function(self.y, self.weight)
        return Block(self.X, self.X.beside(y), None if weight is None else self.X.beside(weight))

    def to_host(self) -> "Block":
        return Block(self.X.to_host(), to_host(self.y), to_host(self.weight))


def require_finite(
    X: Matrix, first_row: int = 0, names: Sequence[str] | None = None, label: str = "X"
) -> None:
    """Refuse NaN and infinity, by row and column."""
    if found := X.first_nonfinite():
        row, column, value = found
        raise InputError(
            f"Input {label} contains {'NaN' if np.isnan(value) else 'infinity'} at row "
            f"{first_row + row}, column {column if names is None else repr(names[column])} "
            "(counting from 0). Fill it in or leave the row out; thalweg.train does so for you."
        )
