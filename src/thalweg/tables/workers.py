"""A table on a Dask cluster.

The types and categories of the whole table are settled here, in one reading. Each worker then reads
its own pieces from the file and converts them alike. Only an input that cannot be read from the
middle (a workbook, a pipe, an archive, a data frame) is sent from here.
"""

import atexit
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import polars as pl

from thalweg.errors import InputError
from thalweg.rows.parts import Form, PartedRows
from thalweg.tables.grids.grid import Recipe
from thalweg.tables.options import ReadOptions
from thalweg.tables.pieces import Pieces, rows_with
from thalweg.tables.values.cells import Cells
from thalweg.tables.values.convert import Converter

try:
    import cloudpickle
    from dask.sizeof import sizeof
    from distributed import Client

    from thalweg.rows.dask_rows import ClusterRows, task
except ImportError:
    raise InputError("--scheduler needs Dask. Run: pip install 'dask[complete]'") from None

PATIENCE = 10  # seconds
SPREAD_AT_ONCE = 32  # pieces, whose results may have a row for each of theirs


sizeof.register(pl.DataFrame, pl.DataFrame.estimated_size)  # so that Dask leaves pieces in place

clients: dict[str, Any] = {}  # by address; each stays connected until the process ends


def connect(address: str) -> Any:
    if address in clients and clients[address].status == "running":
        return clients[address]
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    try:
        client.wait_for_workers(1, PATIENCE)
    except TimeoutError:
        client.close()
        raise InputError(f"{address} has no workers. Start one: dask worker {address}") from None
    atexit.register(client.close)
    clients[address] = client
    return client


class WorkerPieces(Pieces):
    def __init__(
        self,
        here: Pieces,
        options: ReadOptions,
        converters: Mapping[int, Converter],
        recipes: Sequence[Recipe],
    ) -> None:
        super().__init__(here.load, here.count, here.budget)
        self.conversion, self.recipes = (converters, options.missing), recipes
        self.client = connect(str(options.scheduler))

    @cached_property
    def kept(self) -> Sequence[Any]:
        """The pieces, as lazy values that the workers hold."""
        conversion = task(bytes, pickle.dumps(self.conversion))
        pieces = [
            task(_read, conversion, cloudpickle.dumps(again), mark)
            if again
            else task(_received, pickle.dumps(self.load(index)))
            for index, (again, mark) in enumerate(self.recipes)
        ]
        return self.client.persist(pieces)

    def spread(self, function: Callable[[pl.DataFrame], Any]) -> Iterator[Any]:
        rows = ClusterRows(self.kept, None, 0, Form(), self.client)
        for first in range(0, self.count, SPREAD_AT_ONCE):
            yield from rows._each(
                dict.fromkeys(range(self.count)[first:][:SPREAD_AT_ONCE], function)
            )

    def on_cluster(self, needed: Sequence[str], width: int, form: Form) -> PartedRows:
        parts = [task(rows_with, tuple(needed), piece) for piece in self.kept]
        return ClusterRows(parts, self.having(needed).sizes, width, form, self.client)


def _received(piece: bytes) -> pl.DataFrame:
    return pickle.loads(piece)


def _read(conversion: bytes, again: bytes, mark: str) -> pl.DataFrame:
    (converters, missing), piece = pickle.loads(conversion), pickle.loads(again)()
    return pl.DataFrame(
        {
            each.name: each.finish(each.add(Cells(piece.columns[j], missing, mark), piece.rows, ""))
            for j, each in converters.items()
        }
    )
