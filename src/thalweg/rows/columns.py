"""Dense storage as a data frame has it: an array for each column."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from thalweg.rows.arrays import Array
from thalweg.rows.dense import Dense


class Columns(Dense):
    """Many rows, which are put side by side a tile at a time, so that no whole copy is made."""

    def __init__(self, columns: Sequence[Array]) -> None:
        self.columns, self.shape, self.large = columns, (len(columns[0]), len(columns)), True
        single = all(column.dtype == np.float32 for column in columns)
        self.dtype = np.float32 if single else np.float64

    @property
    def xp(self) -> Any:
        return np

    def _stacked(self, rows: slice | Array) -> Array:
        parts = [column[rows] for column in self.columns]
        return np.concatenate(parts, dtype=self.dtype).reshape(len(parts), -1).T

    @cached_property
    def values(self) -> Array:
        return self._stacked(slice(None))

    def __getitem__(self, rows: slice | Array) -> Dense:
        return Dense(self._stacked(rows), large=True)

    def first_nonfinite(self) -> tuple[int, int, float] | None:
        found = (Dense(column[:, None]).first_nonfinite() for column in self.columns)
        return min(((bad[0], j, bad[2]) for j, bad in enumerate(found) if bad), default=None)
