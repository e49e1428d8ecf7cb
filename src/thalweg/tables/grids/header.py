"""Whether a row holds names or data. `known` are the keys of the names that a model knows."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise, zip_longest

from thalweg.tables.column import name_key
from thalweg.tables.grids.shapes import Row, column_of, filled, pattern_of, shape_of, usual_shapes
from thalweg.tables.values.numbers import UNIT

_DASHES = {"-", "--", "–", "—"}  # what a row of units has for a pure number
_THOUSANDS = re.compile(rf"\(?(?:{UNIT}) ?['’]?000\)?|['’]000|\(['’]?000\)")  # such as £'000
LONG_AXIS = 12  # numbers, which chance does not put in order


def is_named(row: Row, below: Sequence[Row], known: set[str]) -> bool:
    """Whether the row is clearly a header: words over all the columns of values, or known names."""
    if known and sum(name_key(cell) in known for cell in row) > filled(row) / 2:
        return True
    shapes = usual_shapes(below, len(row))
    over_values = [
        c for c, shape in zip(row, shapes, strict=True) if c and shape not in ("", "word")
    ]
    return bool(over_values) and (
        all(shape_of(cell) == "word" for cell in over_values) or _is_axis(row, below)
    )


def is_header(top: Row, body: Sequence[Row], known: set[str]) -> bool:
    """Whether a table's first row is more likely a header than data. Each column has a vote."""
    named = [cell for cell in top if name_key(cell) in known]
    if any(shape_of(cell) == "word" for cell in named) or len(named) == filled(top):
        return True
    if not body:
        return not known and all(shape_of(cell) in ("", "word") for cell in top)
    votes: Counter[str] = Counter()
    for j, (cell, shape) in enumerate(zip(top, usual_shapes(body, len(top)), strict=True)):
        own = shape_of(cell)
        if shape in ("number", "date") and own:
            votes["data" if own == shape else "header"] += 1
        elif own and cell in column_of(body, j):
            votes["recurs"] += 1
    if votes["header"] or votes["data"]:
        return votes["header"] > votes["data"] + votes["recurs"] / 2 or _is_axis(top, body)
    # Words over words: a header, unless one of them comes again or a model expected other names.
    return not votes["recurs"] and not known


def _is_axis(top: Row, body: Sequence[Row]) -> bool:
    """Whether the row's numbers are names: years, or the even steps of 0, 1, 2 or 400, 410, 420."""
    at = [j for j, cell in enumerate(top) if shape_of(cell) == "number"]
    if len(at) > 3 and (slope := _slope(axis := _numbers(top, at))):  # wavelengths, say
        stands_out = len(at) >= LONG_AXIS and _is_unlike(axis, [_numbers(r, at) for r in body[:12]])
        if stands_out or (slope > 0 and _has_other_names(top, body)):
            return True
    if not at or not all(top[j].isdecimal() and len(top[j]) < 10 for j in at):
        return False
    names = [int(top[j]) for j in at]
    under = [cell for j in at for cell in column_of(body, j) if cell]
    if all(1900 <= year <= 2100 for year in names):
        years_under = sum(cell.isdecimal() and 1500 <= int(cell[:9]) <= 2500 for cell in under)
        steps = {b - a for a, b in pairwise(dict.fromkeys(names))}
        if not steps:  # a lone 2020 may well be an area or a price
            return years_under == 0 and _has_other_names(top, body)
        in_order = all(0 < step <= 10 for step in steps) or all(-10 <= step < 0 for step in steps)
        return in_order and years_under < len(under) / 2
    steps = {b - a for a, b in pairwise(names)}
    if steps == {1} and names[0] <= 1 and len(names) > 2 and shape_of(top[0]) == "word":
        return True
    even = len(steps) == 1 and 0 not in steps and (len(names) >= 4 or names[:2] == [0, 1])
    return even and sum(not cell.isdecimal() for cell in under) > len(under) / 2


def _numbers(row: Row, at: Sequence[int]) -> list[float]:
    """Those at these places; none, unless all are there."""
    with suppress(ValueError, IndexError):
        return [float(row[j].replace(",", ".")) for j in at]
    return []


def _is_unlike(axis: list[float], rows: Sequence[list[float]]) -> bool:
    """Whether several rows below are in no order, unlike the `axis`, and nowhere near its size."""
    if len(rows) < 3 or not all(rows) or any(map(_slope, rows)):
        return False
    under = zip(axis, zip(*rows, strict=True), strict=True)
    return sum(not min(column) <= name <= max(column) for name, column in under) > 0.9 * len(axis)


def _slope(numbers: list[float]) -> int:
    """1 if they only rise, −1 if they only fall, and else 0."""
    steps = {(a < b) - (a > b) for a, b in pairwise(numbers)}
    return steps.pop() if len(steps) == 1 else 0


def _has_other_names(top: Row, body: Sequence[Row]) -> bool:
    """Whether the row has a word over some column of values."""
    shapes = zip(top, usual_shapes(body, len(top)), strict=True)
    return any(shape_of(cell) == "word" and shape in ("number", "date") for cell, shape in shapes)


def is_units(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row under a header has no value, but words over the columns of numbers; or
    only dashes, where the table does not use them for missing values."""
    shapes = ["word" if _THOUSANDS.fullmatch(cell) else shape_of(cell) for cell in row]
    if len(below) < 3 or "number" in shapes or "date" in shapes:
        return False
    if len(row) > 1 and set(row) - {""} <= _DASHES:
        return all(map(_DASHES.isdisjoint, below))
    pairs = list(zip(shapes, usual_shapes(below, len(row)), strict=True))
    labels = [j for j, pair in enumerate(pairs) if pair == ("word", "word")]
    if pairs.count(("word", "number")) < (2 if labels or len(row) == 1 else 1):
        return False
    # s1,ND,BDL is labelled like the rows below, and so is one of them.
    others = [other for other in below if other != row]
    return not any(pattern_of(row[j]) in map(pattern_of, column_of(others, j)) for j in labels)


def joined_names(upper: Row, lower: Row, below: Sequence[Row]) -> Row | None:
    """The names, if two rows make one header: "Sales", merged over 2023 and 2024, gives "Sales
    2023" and "Sales 2024"."""
    if filled(upper) < 2 or not set(map(shape_of, upper)) <= {"", "word"}:
        return None
    names = spread_over(upper, lower)
    # Under "name", the row "Ann, 1, 2, 3" is data. Only years outweigh such a label.
    labelled = any(a and shape_of(b) == "word" for a, b in zip(upper, lower, strict=False))
    years = any(len(cell) == 4 and cell.isdecimal() for cell in lower)
    is_lower_named = is_units(lower, below) or (_is_axis(lower, below) and (years or not labelled))
    return names if is_lower_named and not has_repeats(names) else None


def spread_over(upper: Row, lower: Row) -> Row:
    """Each lower name after the upper one, which stands over only the first of its group."""
    names, group = [], ""
    for above, name in zip_longest(upper, lower, fillvalue=""):
        group = above or (group if name else "")
        names.append(f"{group} {name}".strip())
    return names


def stacked_names(levels: Sequence[Row], index: Row) -> Row | None:
    """The names, if these rows are the header that pandas writes for columns of several levels:
    one for each level, and then one that names only the index."""
    top, named = levels[0], filled(index)
    if top[0] or set(map(shape_of, index[:named])) != {"word"} or not all(index[:named]):
        return None
    upper = top[named:]
    is_grouped = "" in upper or has_repeats(upper) or not levels[-1][0]
    if not (upper and upper[0] and is_grouped) or any(len(row) != len(top) for row in levels):
        return None
    names, path = index[:named], [""] * len(levels)
    for parts in zip(*(row[named:] for row in levels), strict=True):
        # A merged cell reaches as far as the next name on its own level or a higher one.
        fresh = next((depth for depth, part in enumerate(parts) if part), 0)
        path[fresh:] = parts[fresh:]
        names.append(" ".join(filter(None, path)))
    return None if has_repeats(names) else names


def has_repeats(row: Row) -> bool:
    return len(set(row) - {""}) < filled(row)
