"""thalweg inspect"""

from collections.abc import Sequence
from typing import Any

import polars as pl

from thalweg.cli import options
from thalweg.cli.options import source
from thalweg.cli.scores import print_test
from thalweg.cli.terminal import print_json, print_notes, print_table, say
from thalweg.phrases import count, listing
from thalweg.tables.options import ReadOptions
from thalweg.tables.overview import Overview
from thalweg.tables.profile import Profile
from thalweg.tables.read import read_table
from thalweg.tables.series import as_hours
from thalweg.workflow.file import is_model_file, load
from thalweg.workflow.supervised.model import Model
from thalweg.workflow.table_model import TableModel


@options.command
@options.rows("A table or a model file.", "DATA|MODEL")
def inspect(data: Sequence[str], reading: ReadOptions, json: bool) -> None:
    """Show how a table is read, or what a model file holds."""
    if len(data) == 1 and (data[0].endswith(".thalweg") or is_model_file(data[0])):
        _inspect_model(load(data[0]), json)
        return
    table = read_table(source(data), reading)
    profiles = Overview.of(table, 1_000, 0).profiles.values()
    if json:
        columns = list(map(_facts, profiles))
        facts = {"rows": table.height, "format": table.description, "columns": columns}
        print_json(facts | {"warnings": table.notes})
        return
    size = f"{count(table.height, 'row')}, {count(len(profiles), 'column')}"
    say(f"{table.name} ({table.description}): {size}.", "")
    lines = [[p.name, p.type, p.blanks, _facts(p).get("mean"), _values(p)] for p in profiles]
    print_table(["column", "type", "missing", "mean", "values"], lines)
    print_notes(table.notes)


def _facts(profile: Profile) -> dict[str, Any]:
    facts = {"name": profile.name, "type": profile.type, "missing": profile.blanks}
    if profile.type == "number":
        facts["mean"] = profile.mean
    if profile.low <= profile.high:
        ends = [profile.value(profile.low), profile.value(profile.high)]
        facts["min"], facts["max"] = as_hours(pl.Series(ends)) if profile.is_clock else ends
    if profile.type == "category":
        facts["distinct"] = len(profile.levels.keys() - {None})
    return facts


def _values(profile: Profile) -> str:
    if profile.low <= profile.high:
        return f"{profile.spelt(profile.low)} to {profile.spelt(profile.high)}"
    return listing((level[:30] for level in profile.commonest if level is not None), 5)


def _inspect_model(model: Any, json: bool) -> None:
    if not isinstance(model, TableModel):
        stores_rows = hasattr(model, "kneighbors") or hasattr(model, "support_vectors_")
        if json:
            facts = {"model": type(model).__name__, "parameters": model.get_params()}
            print_json(facts | {"contains_training_rows": stores_rows})
        else:
            say(f"{model!r}, for Python.", *["It contains training rows."] * stores_rows)
    elif json:
        print_json(model.facts())
    else:
        say(*model.describe())
        if isinstance(model, Model):
            print_test(model)
            say("")
            uses = model.findings.columns
            lines = [[u.name, u.type, "yes" if u.used else "no", u.reason] for u in uses]
            print_table(["column", "type", "used", "reason"], lines)
            print_notes(model.findings.warnings)
