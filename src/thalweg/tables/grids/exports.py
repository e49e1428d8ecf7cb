"""The further header rows of some programs' exports. Each is known by a word that its program
always writes, so a file of one row is read as one of a thousand is."""

import re
from collections.abc import Mapping

from thalweg.tables.grids.header import spread_over
from thalweg.tables.grids.shapes import Row, column_of

_KINDS = {"Response", "Open-Ended Response"}  # of answer, in SurveyMonkey
_FULL_MARKS = re.compile(r"(?i)(?:points possible|max(?:imum|\.)? (?:points|marks)|out of):?")
_MARKS = re.compile(r"(?i)^min\w*\.? (?:points|marks)")  # beside which the maximum is data


def is_loggers_title(row: Row) -> bool:
    """Whether the row is the first of a Campbell logger's file. It may be wider than the table."""
    return row[0] == "TOA5"


def export_header(rows: Mapping[int, Row], first: int) -> tuple[Row, int] | None:
    """The names and the last row of a header that starts at `first`, if it is such an export's."""
    top, second = rows[first], rows.get(first + 1, [""])
    if top[0] == "TIMESTAMP" and second[0] == "TS":  # a logger's units, then Avg or Smp
        return top, first + 1 + (rows.get(first + 2, ["?"])[0] == "")
    if any(re.match(r"""\{["']ImportId""", cell) for cell in rows.get(first + 2, ())):  # Qualtrics
        return top, first + 2
    if _is_choices(second, [row for at, row in rows.items() if at > first + 1]):
        return spread_over(top, ["" if cell in _KINDS else cell for cell in second]), first + 1
    # A gradebook's full marks. Canvas may put rows with no student above them.
    labelled = next((at for at, row in rows.items() if at > first and row[0]), first)
    labels = [row[0] for at, row in rows.items() if at > labelled]
    if not _FULL_MARKS.fullmatch(label := rows[labelled][0]) or any(map(_MARKS.search, labels)):
        return None
    if first < labelled <= first + (3 if label == "Points Possible" else 1):
        return top, labelled
    return None


def _is_choices(row: Row, below: list[Row]) -> bool:
    """Whether the row is SurveyMonkey's second one. It has no respondent's ID, and under each
    question either its choices or the kind of answer."""
    is_only = not _KINDS.isdisjoint(row) and all(map(_KINDS.isdisjoint, below))
    return is_only and not row[0] and all(column_of(below, 0))
