"""A saved model, and the new rows that a command applies it to."""

from collections.abc import Sequence
from glob import iglob
from os.path import lexists
from pathlib import Path
from typing import TYPE_CHECKING

from thalweg.cli import options
from thalweg.cli.options import source
from thalweg.errors import InputError
from thalweg.tables.options import ReadOptions
from thalweg.tables.read import table_of_pairs
from thalweg.tables.table import Table
from thalweg.workflow.file import load
from thalweg.workflow.table_model import TableModel

if TYPE_CHECKING:
    from thalweg.workflow.supervised.model import Model

NEW_ROWS = options.rows("A file, a glob, - for standard input, or one row as name=value pairs.")


def load_table_model(path: str) -> TableModel:
    model = load(path)
    if not isinstance(model, TableModel):
        raise InputError(
            f"{path} holds a bare {type(model).__name__}, which knows nothing of tables. "
            "Open it in Python, with thalweg.load."
        )
    return model


def load_trained(path: str) -> "Model":
    from thalweg.workflow.supervised.model import Model

    model = load_table_model(path)
    if not isinstance(model, Model):
        raise InputError(f"{path} has no target. This command takes a model from thalweg train.")
    return model


def new_rows(model: TableModel, data: Sequence[str], reading: ReadOptions) -> Table:
    schema = model.schema
    if any("=" in each and not _is_place(each) for each in data):
        return schema.checked(table_of_pairs(data, schema.columns, schema.options(reading)))
    return schema.read(source(data), reading)


def _is_place(argument: str) -> bool:
    """Whether an argument with an equals sign is a path, such as year=2024/*.parquet."""
    parts = Path(argument).parts
    first = next(i for i, part in enumerate(parts) if "=" in part)
    return any(True for _ in iglob(str(Path(*parts[: first + 1])))) or lexists(argument)
