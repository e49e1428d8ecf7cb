"""The table in a JSON object or a dict, in any of the layouts that pandas gives it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from statistics import fmean
from types import NoneType
from typing import Any

from thalweg.errors import InputError
from thalweg.phrases import listing
from thalweg.tables.column import distinct_names


def is_nested(document: Mapping[Any, Any]) -> bool:
    """Whether it is more than a column for each name."""
    return _is_split(document) or all(isinstance(each, dict) for each in document.values())


def _is_split(document: Mapping[Any, Any]) -> bool:
    return {"columns", "data"} <= document.keys() <= {"columns", "data", "index"}


def table_in(name: str, document: Mapping[Any, Any], expected: Sequence[str]) -> Any:
    """A dict of columns or a list of rows. An object that holds no table is a single row.
    `expected` are the names that a model knows, if the table is read for one."""
    values = list(document.values())
    records = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(records) == 1:
        return records[0]
    if _is_split(document):
        with suppress(TypeError, ValueError):
            names = distinct_names(list(map(str, document["columns"])))
            columns = zip(names, zip(*document["data"], strict=True), strict=True)
            return _row_names(document.get("index", [])) | dict(columns)
    if all(isinstance(each, list) for each in values):
        return document
    if not all(isinstance(each, dict) for each in values):
        return [document]
    keys = list(dict.fromkeys(key for each in values for key in each))
    lines = [list(map(each.get, keys)) for each in values]
    inner, outer = (len(set(expected).intersection(each)) for each in (keys, document))
    if inner > outer or (keys and inner == outer and _holds_rows(name, [*document], keys, lines)):
        return _row_names(list(document)) | dict(zip(keys, zip(*lines, strict=True), strict=True))
    return _row_names(keys) | dict(zip(document, lines, strict=True))


def _row_names(keys: list[Any]) -> dict[str, list[Any]]:
    """A first column without a name, as in pandas' CSV, unless the keys only number the rows."""
    counted = all(re.fullmatch(r"\d{1,8}", str(key)) for key in keys)
    return {} if counted and not _are_years(keys) else {"": keys}


def _are_years(keys: list[Any]) -> bool:
    return bool(keys) and all(re.fullmatch(r"(?:19|20)\d\d", str(key)) for key in keys)


def _holds_rows(name: str, outer: list[Any], inner: list[Any], lines: list[list[Any]]) -> bool:
    """Whether an object of objects has one for each row, rather than one for each column."""

    def numbered(keys: list[Any]) -> bool:
        stamps = all(re.match(r"\d+$|\d{4}-\d\d-\d\d[T ]", str(key)) for key in keys)
        return stamps and not _are_years(keys)

    def mixed(cells: Iterable[Any]) -> bool:
        return len(set(map(type, cells)) - {NoneType}) > 1

    if numbered(inner) or numbered(outer):
        return not numbered(inner)
    # Both have names. A column keeps to one type, where a row need not.
    as_columns, as_rows = fmean(map(mixed, lines)), fmean(map(mixed, zip(*lines, strict=True)))
    if as_columns != as_rows or len(outer) <= len(inner):
        return as_columns > as_rows
    raise InputError(
        f"In {name}, {listing(map(repr, outer))} may name either rows or columns. Save it with an "
        "object for each row in an array, as pandas' orient='records' does."
    )
