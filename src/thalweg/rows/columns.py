"""Dense storage as a data frame has it: an array for each column."""

from collections.abc import Sequence

import numpy as np

from thalweg.rows.arrays import Array
from thalweg.rows.dense import Deferred, Dense

MOST_IN_PLACE = 3  # vectors; a product with more repays copying the columns into one array


class ColumnTile(Deferred):
    """Columns that stay apart for a product with very few vectors."""

    def __init__(self, columns: Sequence[Array]) -> None:
        self.columns, self.shape, self.large = columns, (len(columns[0]), len(columns)), True

    def _copied(self) -> Array:
        single = all(column.dtype == np.float32 for column in self.columns)
        dtype = np.float32 if single else np.float64
        return np.concatenate(self.columns, dtype=dtype).reshape(self.shape[::-1]).T

    def __matmul__(self, v: Array) -> Array:
        if not self._suits_in_place(v):
            return super().__matmul__(v)
        from thalweg.kernels.dense import columns_times

        return columns_times(self.columns, v)

    def times_apart(self, V: Array) -> Array:
        return self @ V if self._suits_in_place(V) else super().times_apart(V)

    def _suits_in_place(self, v: Array) -> bool:
        return self._copy is None and len(v) == self.shape[1] and v.size <= MOST_IN_PLACE * len(v)


class Columns(ColumnTile):
    """Many rows, which are put side by side a tile at a time, so that no whole copy is made."""

    def __getitem__(self, rows: slice | Array) -> Dense:
        tile = ColumnTile([column[rows] for column in self.columns])
        if isinstance(rows, slice) and rows.step is None:
            return tile
        return Dense(tile.values, large=True)

    def first_nonfinite(self) -> tuple[int, int, float] | None:
        found = (Dense(column[:, None]).first_nonfinite() for column in self.columns)
        return min(((bad[0], j, bad[2]) for j, bad in enumerate(found) if bad), default=None)
