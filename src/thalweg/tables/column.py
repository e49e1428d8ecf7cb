"""What a column is, how it is spelt, and how its name is found."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from thalweg.errors import InputError
from thalweg.phrases import listing

# What may surround a cell unseen: spaces, marks of direction, a stray BOM, DOS's end of file.
BLANKS = " \t\r\n\x1a\u00a0\u2007\u2009\u202f\u3000\u200b\u200e\u200f\u202a\u202c\ufeff"


@dataclass(frozen=True)
class Column:
    """Stored in a model, so every field is plain JSON: `Column(**asdict(column))` restores it."""

    name: str
    type: str  # "number", "category", "date" or "text"
    decimal: str = ""  # "." or ","; empty where the file never showed one
    unit: str = ""  # "%", a currency sign, or a unit of measure such as "kg"
    span: tuple[float, ...] = ()  # the least and greatest number or year, to settle 1.234 or 1/2/45
    date_order: str = ""  # "dmy", "mdy" or "ymd"; "clock" for times, counted from 1970-01-01
    categories: tuple[str, ...] = ()  # sorted; the levels of the column's Enum
    native: str = ""  # "bool" or "int", where a data frame or Parquet held the cells as such
    home: int | str | None = None  # the zone of its moments, or their minutes east of UTC
    percent: str = "share"  # whether 25% is a "share" of 0.25, or 25 "points"; empty if in doubt
    is_tick: bool = False  # whether a model learned it as a yes or a blank, so a no is a blank too
    fence: tuple[float, ...] = ()  # the numbers beyond which a model took values for blanks

    def __post_init__(self) -> None:
        object.__setattr__(self, "categories", tuple(self.categories))
        object.__setattr__(self, "span", tuple(self.span))
        object.__setattr__(self, "fence", tuple(self.fence))


def unnamed(position: int) -> str:
    return f"column_{position + 1}"


def is_unnamed(name: str) -> bool:
    return re.fullmatch(r"column_\d+", name) is not None


@lru_cache(1 << 12)
def name_key(name: str) -> str:
    """What stays of a name when case and spacing are set aside."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


def literal(name: str) -> str:
    """Polars takes * and ^…$ for patterns. With an underscore they are names, of the same key."""
    return name + "_" if name == "*" or (name[:1], name[-1:]) == ("^", "$") else name


def distinct_names(header: Sequence[str]) -> list[str]:
    """Name the columns that have no name, and number the repeats: `a`, `a_2`, `column_3`."""
    taken = set(header)
    names: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for position, given in enumerate(header):
        name = stem = literal(given) or unnamed(position)
        while name in names or (name != given and name in taken):
            repeats[stem] = repeats.get(stem, 1) + 1
            name = f"{stem}_{repeats[stem]}"
        names[name] = None
    return list(names)


def match_names(wanted: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Pair each wanted name with one of `names`: exactly, or else by the only one with its key."""
    exact = set(wanted) & set(names)
    matches = {name: name for name in exact}
    spare: dict[str, list[str]] = {}
    for name in names:
        if name not in exact:
            spare.setdefault(name_key(name), []).append(name)
    for name in wanted:
        if name not in exact and len(spare.get(name_key(name), ())) == 1:
            matches[name] = spare.pop(name_key(name))[0]
    return matches


def find_name(name: str, names: Sequence[str], source: str) -> str:
    """The one of `names` that the user means by `name`, or an error that suggests the nearest."""
    if match := match_names([name], names):
        return match[name]
    if f"column_{name}" in names:  # in a file with no header, 15 means column_15
        return f"column_{name}"
    by_key = {name_key(each): each for each in names}
    if nearest := difflib.get_close_matches(name_key(name), by_key, n=1):
        advice = f"Did you mean {by_key[nearest[0]]!r}?"
    elif len(names) == 1:
        advice = f"Its only column is {names[0][:60]!r}. If that is several, give --separator."
    else:
        advice = f"Its columns are {listing(map(repr, names), 12)}."
    raise InputError(f"{source} has no column {name!r}. {advice}")
