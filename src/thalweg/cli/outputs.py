"""Names for the files that the user did not name. They replace only files that we wrote."""

import re
from pathlib import Path

from thalweg.cli.terminal import note
from thalweg.errors import InputError
from thalweg.files import is_stream, spare_name
from thalweg.report.page import is_ours
from thalweg.tables.column import name_key
from thalweg.tables.table import Table
from thalweg.workflow.file import is_model_file, load


def model_path(table: Table, kind: str = "", target: str | None = None) -> Path:
    """In the current folder: sales.thalweg for data/sales.csv.gz, or sales-`kind`.thalweg. If that
    is a model of something else, sales-`target`.thalweg."""
    if len(table.paths) == 1:
        stem = Path(table.paths[0].name.removesuffix(".gz")).stem
    else:
        stem = table.name if table.default_target else "model"
    path = Path(f"{stem}{'-' * bool(kind)}{kind}.thalweg")
    if not target:
        return spare_name(path, lambda old: _target_of(old) == "")
    if is_model_file(path):
        if _target_of(path) == name_key(target):
            return path
        path = path.with_stem("-".join([stem, *re.findall(r"\w+", target[:40])]))
    return spare_name(path, lambda old: _target_of(old) == name_key(target))


def _target_of(file: Path) -> str | None:
    """The key of a saved model's target: "" if it has none, and None if this is no model."""
    try:
        old = load(file)
    except InputError:
        return None
    return name_key(old.target.name) if hasattr(old, "target") else ""


def page_path(model: Path, wanted: bool) -> Path | None:
    if is_stream(model):
        return None  # /dev/null has no "beside"
    page = model.with_name(model.name.removesuffix(".thalweg") + ".html")
    if not wanted:
        if page.is_file() and is_ours(page):
            note(f"{page} is left as it is: it describes an earlier model.")
        return None
    if model.suffix.lower() == ".html":
        raise InputError(f"{model} is a name for the report. End the model's in .thalweg.")
    return spare_name(page, is_ours)
