"""Names for the files that the user did not name. They replace only files that we wrote."""

from pathlib import Path

from thalweg.errors import InputError
from thalweg.files import is_stream, spare_name
from thalweg.report.page import is_ours
from thalweg.tables.table import Table
from thalweg.workflow.file import is_model_file


def model_path(table: Table, kind: str = "") -> Path:
    """In the current folder: sales.thalweg for data/sales.csv.gz, or sales-`kind`.thalweg."""
    if len(table.paths) == 1:
        stem = Path(table.paths[0].name.removesuffix(".gz")).stem
    else:
        stem = table.name if table.default_target else "model"
    return spare_name(Path(f"{stem}{'-' * bool(kind)}{kind}.thalweg"), is_model_file)


def page_path(model: Path) -> Path | None:
    if is_stream(model):
        return None  # /dev/null has no "beside"
    if model.suffix.lower() == ".html":
        raise InputError(f"{model} would be the report's name too. End it in .thalweg.")
    return spare_name(model.with_suffix(".html"), is_ours)
