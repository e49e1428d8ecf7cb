"""What a user may say about a file, where the file leaves it open."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from thalweg.errors import InputError
from thalweg.phrases import listing
from thalweg.tables.budget import size_in_bytes

TYPES = ("number", "category", "date", "text")
SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}
DECIMALS = {".": "point", ",": "comma"}
DATE_ORDERS = {"dmy": "day-first", "mdy": "month-first", "ymd": "year-first"}


@dataclass(frozen=True)
class ReadOptions:
    """Each field that is left as None is worked out from the file."""

    sheet: str | int | None = None  # a name, or a position from 1
    encoding: str | None = None
    separator: str | None = None  # one character, or a name in SEPARATORS
    header: bool | None = None
    all_rows: bool = False  # keep those that look like totals, units or remarks
    decimal: str | None = None  # "." or ","
    date_order: str | None = None  # "dmy", "mdy" or "ymd"
    missing: Sequence[str] = ()  # further markers of a missing value, such as "-200"
    types: Mapping[str, str] = field(default_factory=dict)  # column name -> one of TYPES
    memory: Any = None  # for the whole job: bytes, or a size such as "800MB"
    scheduler: str | None = None  # the address of a Dask cluster, whose workers make the passes

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """From the keyword arguments that a user's call had left over."""
        names = [each.name for each in fields(cls)]
        if unknown := sorted(given.keys() - names):
            raise InputError(
                f"There is no option {unknown[0]!r}. Those for reading are {listing(names, 20)}."
            )
        if not isinstance(given.get("types", {}), Mapping):
            raise InputError("types must be a dict, such as {'store': 'category'}.")
        return cls(**given)

    def __post_init__(self) -> None:
        separator = "\t" if self.separator == "\\t" else self.separator
        if not (separator and len(separator.encode()) == 1 and separator not in '"\r\n'):
            separator = _choice("--separator", separator, SEPARATORS)
        missing = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        settled = {
            "separator": separator,
            "decimal": _choice("--decimal", self.decimal, DECIMALS),
            "date_order": _choice("--date-order", self.date_order, DATE_ORDERS),
            "memory": size_in_bytes(self.memory),
            "missing": tuple(str(marker).strip() for marker in missing),
        }
        for name, value in settled.items():
            object.__setattr__(self, name, value)
        for name, kind in self.types.items():
            if kind not in TYPES:
                raise InputError(f"--as {name}={kind}: the type must be one of {', '.join(TYPES)}.")
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(
                f"--encoding {self.encoding} is not known. Try utf-8, utf-16 or windows-1252."
            ) from None

    def piece_bytes(self, width: int = 1) -> int:
        """How much text to parse at a time. Parsing takes several times that much memory."""
        most = min(max(8 << 20, 20_000 * width), 64 << 20)  # each column of a piece has its cost
        return most if self.memory is None else min(max(self.memory // 100, 1 << 16), most)


def _choice(option: str, given: str | None, names: Mapping[str, str]) -> str | None:
    """The key of `names` that the user gave, as itself or by its name."""
    if given is None:
        return None
    for key, name in names.items():
        if given.lower() in (key, name):
            return key
    raise InputError(f"{option} {given} is not known. Give one of {', '.join(names.values())}.")
