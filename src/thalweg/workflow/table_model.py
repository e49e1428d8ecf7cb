"""What every model of a table shares: it reads new rows as it read its own, and hands them back."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from thalweg.errors import InputError, TableWarning
from thalweg.files import PathLike
from thalweg.phrases import listing
from thalweg.tables.column import Column
from thalweg.tables.grids.frames import is_pandas
from thalweg.tables.grids.sources import paths_in
from thalweg.tables.options import ReadOptions
from thalweg.tables.overview import Overview
from thalweg.tables.profile import Profile
from thalweg.tables.read import read_table
from thalweg.tables.table import Table
from thalweg.tables.unlike import warnings_for
from thalweg.tables.words import Words
from thalweg.tables.write import joined, named_apart
from thalweg.workflow import file


@dataclass(frozen=True)
class Schema:
    """How the training table was read, and what the columns that the model uses were like."""

    columns: tuple[Column, ...]  # all of them, by which a file with no header is matched
    profiles: tuple[Profile, ...]  # of the model's inputs
    missing: tuple[str, ...] = ()  # markers that the user declared
    target: str | None = None
    # Of columns that never varied. A model cannot use them, nor know what another value would do.
    constants: tuple[Profile, ...] = ()

    @classmethod
    def of(
        cls,
        table: Table,
        profiles: Sequence[Profile],
        options: ReadOptions,
        target: str | None = None,
        constants: Sequence[Profile] = (),
    ) -> Self:
        used = {target, *(profile.name for profile in (*profiles, *constants))}
        ticks = {profile.name for profile in profiles if profile.is_tick}
        kept = (replace(c, is_tick=True) if c.name in ticks else c for c in table.columns)
        # Of a column that is left out, such as a list of customers, only the name is kept.
        columns = (c if c.name in used else Column(c.name, "text") for c in kept)
        return cls(tuple(columns), tuple(profiles), tuple(options.missing), target, (*constants,))

    @property
    def inputs(self) -> list[str]:
        return [profile.name for profile in self.profiles]

    @property
    def fences(self) -> dict[str, Any]:
        return {column.name: column.fence for column in self.columns if column.fence}

    def fenced(self, overview: Overview) -> Self:
        """For a model that learned from this overview, with its slips taken for blanks."""
        if not overview.fences:
            return self
        columns = tuple(replace(c, fence=overview.fences.get(c.name, ())) for c in self.columns)
        profiles = tuple(overview.profiles[name] for name in self.inputs)
        return replace(self, columns=columns, profiles=profiles)

    def watched(self, values: pl.DataFrame) -> list[Profile]:
        """Of the columns in which new rows may be unlike the training rows."""
        given = (p for p in self.constants if p.name in values and values[p.name].count())
        return [*self.profiles, *given]

    def options(self, given: ReadOptions) -> ReadOptions:
        return replace(given, missing=(*self.missing, *given.missing))

    def read(self, data: Any, options: ReadOptions) -> Table:
        options = self.options(options)
        return self.checked(read_table(data, options, self.columns, self.target, self.inputs))

    def checked(self, table: Table) -> Table:
        present = {column.name for column in table.columns}
        if absent := [name for name in self.inputs if name not in present]:
            raise InputError(
                f"The model needs {listing(map(repr, absent))}, which {table.name} lacks. "
                "If a value is not known, give the column and leave it blank."
            )
        return table


@dataclass(eq=False, repr=False)
class TableModel:
    """A subclass gives `outputs` and `describe`, and is listed in `document.PARTS`."""

    schema: Schema

    def outputs(self, values: pl.DataFrame) -> pl.DataFrame:
        """The new columns for some rows' typed values."""
        raise NotImplementedError

    def describe(self) -> list[str]:
        """What the model is, in a few sentences."""
        raise NotImplementedError

    def facts(self) -> dict[str, Any]:
        """What `--json` prints of the model."""
        raise NotImplementedError

    @property
    def width(self) -> int:
        """About how many columns it adds."""
        return 1

    @property
    def texts(self) -> Sequence[Words]:
        """The vocabulary of each column whose words the model reads."""
        return ()

    def added(self, values: pl.DataFrame) -> pl.DataFrame:
        """The outputs, and a warning for each row that is unlike the training rows."""
        unlike = warnings_for(self.schema.watched(values), self.texts, values)
        return self.outputs(values).hstack([unlike])

    def _read(self, data: Any, reading: dict[str, Any], stacklevel: int) -> Table:
        """New rows. What a command would print of them is a warning here. The answers stand
        beside a frame's rows, so none of those is skipped."""
        reading = reading if paths_in(data) else reading | {"all_rows": True}
        table = self.schema.read(data, ReadOptions.of(reading))
        for note in table.notes:
            warnings.warn(note, TableWarning, stacklevel)
        return table

    def predict(self, data: Any, **reading: Any) -> Any:
        """The rows of a file or frame with the model's columns added. `reading` is as in `train`.

        A data frame comes back as the same kind of frame, and anything else as a Polars frame.
        """
        return self._predicted(data, reading)

    def _predicted(self, data: Any, reading: dict[str, Any]) -> Any:
        if isinstance(data, pl.LazyFrame):
            data = data.collect()  # once: a second run might give the rows in another order
        table = self._read(data, reading, stacklevel=4)
        added = pl.concat([self.added(part) for part in table.parts()])
        if isinstance(data, pl.DataFrame):
            return data.hstack(named_apart(added, data.columns))
        return _beside(data, added) if hasattr(data, "columns") else joined(table, added)

    def save(self, path: PathLike) -> None:
        file.save(self, path)

    def __repr__(self) -> str:
        return "\n".join(self.describe())


def _beside(data: Any, added: pl.DataFrame) -> Any:
    """Another library's frame, with its own types and index, and these columns after its own."""
    if is_pandas(data):  # which would take far longer to add the columns one at a time
        import pandas as pd

        new = {c.name: c.to_numpy() for c in named_apart(added, data.columns.tolist())}
        return pd.concat([data, pd.DataFrame(new, data.index, copy=False)], axis=1)
    import narwhals as nw

    frame = nw.from_native(data)
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    added = named_apart(added, frame.columns)
    columns = (nw.new_series(c.name, c.to_numpy(), backend=frame.implementation) for c in added)
    return frame.with_columns(*columns).to_native()
