"""A whole table as the rows that a model folds over.

Typed values are compact, and encoded rows can be twenty times their size. So unless these are few,
the values are kept, in memory or on disk, and each pass encodes a few megabytes of them at a time.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import polars as pl

from thalweg.errors import NotInMemoryError
from thalweg.rows import Block, Coded, Dense, MemoryRows, Rows, rows_of
from thalweg.rows.parts import Form, Part, PartedRows, hand, once
from thalweg.rows.stacking import concatenated
from thalweg.rows.threads import in_order
from thalweg.tables.budget import ALWAYS_FITS, PROGRAM, Budget
from thalweg.tables.pieces import Pieces
from thalweg.tables.store import Store
from thalweg.tables.table import Table

# Shares of the memory for data: for all the encoded rows, for a sample of them, and for one
# stretch, which is the rows that are encoded at a time.
HELD_SHARE, SAMPLE_SHARE, STRETCH_SHARE = 0.3, 0.1, 0.02
LONGEST_STRETCH = 32 << 20  # bytes
PART_CELLS = 2**21  # of a data frame, for one thread
NARROW = 300  # columns, whose statistics are so small that several may wait to be merged
WORTH_COMPILING = 2**26  # entries; a pass over fewer loses less to NumPy than Numba takes to load
PASSES_BEFORE_HOLDING = 2  # least squares is done by then


def table_rows(
    table: Table, encode: Callable[[pl.DataFrame], Block], needed: Sequence[str] = ()
) -> Rows:
    """The rows that have every `needed` column, as `encode` turns any piece of them to numbers.

    `encode` may run on another machine, so it must not close over the table.
    """
    parts, budget = table.pieces.having(needed), table.pieces.budget
    # A few rows show how large all of them will be.
    some = encode(next(filter(len, parts)).head(256))
    row_bytes, width, count = _bytes(some) / len(some), some.X.shape[1], sum(parts.sizes)
    size = row_bytes * count
    stride = int(min(STRETCH_SHARE * budget.for_data, LONGEST_STRETCH) / row_bytes)
    large = some.X.entries / len(some) * count >= WORTH_COMPILING
    form = Form(encode, pl.concat, max(stride, 256), large)
    if (rows := table.pieces.on_cluster(needed, width, form)) is None:
        if table.in_memory and size <= ALWAYS_FITS and budget.holds(size, HELD_SHARE):
            return rows_of(encode(pl.concat(iter(parts))))
        rows = StreamedRows(parts if parts.count > 1 else _cut(parts), width, form, size)
    room = max(SAMPLE_SHARE * budget.for_data / row_bytes, 10_000)
    rows.most_sampled = min(rows.most_sampled, room)
    return rows


def _bytes(block: Block) -> int:
    """Of its dense numbers, of its other entries (a code, or a value with its index), and of y."""
    X = block.X.numbers if isinstance(block.X, Coded) else block.X
    dense = X.values if isinstance(X, Dense) else block.weights()[:0]
    other = 4 if isinstance(block.X, Coded) and not block.X.words else 12
    return dense.nbytes + other * (block.X.entries - dense.size) + 8 * len(block)


def _cut(whole: Pieces) -> Pieces:
    """A data frame is a single piece, which may be too long for one thread."""
    frame = whole.load(0)
    slices = list(frame.iter_slices(max(PART_CELLS // frame.width, 2**14)))
    return Pieces(slices.__getitem__, len(slices), whole.budget)


class StreamedRows(PartedRows):
    """Rows that are encoded anew on every pass. Encoded, they would take `size` bytes; if there is
    room for that, they are held once a model has shown that it makes many passes."""

    def __init__(self, parts: Pieces, width: int, form: Form, size: float) -> None:
        self.parts, self.width, self.form, self.size = parts, width, form, size
        self.sizes = parts.sizes
        self.count, self.passes = sum(self.sizes), 0.0
        self.held: dict[int, list[MemoryRows]] = {}
        self.copyable = parts.budget.holds(size, HELD_SHARE)

    def _each(self, jobs: Mapping[int, Callable[[pl.DataFrame], Any]]) -> Iterator[Any]:
        return in_order(lambda index: jobs[index](self.parts.load(index)), list(jobs), ahead=1)

    def _dealt(self, groups: list[range], turn: int) -> "StreamedRows":
        """Shuffled on disk: each new piece takes a share of every piece in its group."""
        store = Store(Budget(0))
        for group in groups:
            parts = {i: self.parts.load(i) for i in group}
            for j in range(len(group)):
                hands = [hand(part, j, len(group), (turn, i)) for i, part in parts.items()]
                store.add(pl.concat(hands, rechunk=True))
        dealt = Pieces(store.__getitem__, len(store), self.parts.budget)
        return StreamedRows(dealt, self.width, self.form, self.size)

    def _merged(self, function: Callable[[Part], Any], merge: Callable[[Any, Any], Any]) -> Any:
        """One pass over the rows."""
        self.passes += 1

        def of(index: int) -> Any:
            if self.copyable and PASSES_BEFORE_HOLDING < self.passes < math.inf:
                self.held[index] = self._encoded(index)
            return function(self.held.get(index) or self.parts.load(index))

        ahead = 4 if self.width <= NARROW else 1
        return reduce(merge, in_order(of, self._filled, ahead))

    def _encoded(self, index: int) -> list[MemoryRows]:
        return self.held.get(index) or list(self.form.stretches(self.parts.load(index)))

    @once
    def gather(self) -> Block:
        if not self.copyable:
            enough = math.ceil((PROGRAM + self.size / HELD_SHARE) / 1e6)
            raise NotInMemoryError(
                f"This model cannot stream: it needs all {self.count:,} rows in memory at once. "
                f"Choose another model, or give --memory {enough}MB or more."
            )
        self.passes, self.held = math.inf, {}  # there is room for one copy only
        blocks = (rows.block for part in self.parts for rows in self.form.stretches(part))
        return concatenated(blocks, self.count)
