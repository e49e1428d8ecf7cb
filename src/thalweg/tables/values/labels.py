"""Columns of words: their vocabulary, and whether they are categories or text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property

import numpy as np
import polars as pl

from thalweg.tables.column import BLANKS
from thalweg.tables.limits import MAX_CATEGORIES, MAX_CATEGORY_BYTES
from thalweg.tables.series import as_text
from thalweg.tables.values.cells import Cells
from thalweg.tables.values.numbers import MARKERS, SHEET_ERRORS

_TRUE = ("yes", "y", "true", "t", "ja", "wahr", "oui", "vrai", "waar", "vero", "verdadero")
_FALSE = ("no", "n", "false", "f", "nein", "falsch", "non", "faux", "onwaar", "falso")
TRUTH = dict.fromkeys(_TRUE, 1) | dict.fromkeys(_FALSE, 0)
_PLAIN_MARKS = str.maketrans("‘’“”–—", "''\"\"--")
_NULLS = {"\\N", "NULL", "NaN", "nan", "<NA>"}  # as programs write a blank; but Nan is a name
# Spaces that part no digits, stops that begin no fraction, and the .0 of an interval's end.
_IDLE_MARKS = r"(?<!\d)[ _]|[ _](?!\d)|\.(?!\d)|(?<=\d)\.0(?=[,\])])"
_CALENDAR = {
    *("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday", "january"),
    *("february", "march", "april", "june", "july", "august", "september", "october"),
    *("november", "december"),
}
_NOTHING = pl.Enum([])


class Vocabulary:
    """The distinct cells of a column and their counts, until there are too many to be categories.

    Pieces are stored as positions in it, so a category may first appear in the last piece.
    """

    def __init__(self) -> None:
        self.cells: list[str] = []  # in order of first appearance
        self.overflowed = False
        self.nulls: set[str] = set()  # see `Grid.nulls`
        self._enum, self._counts, self._bytes = _NOTHING, np.zeros(0, int), 0.0

    def encode(self, cells: Cells) -> pl.Series | None:
        """The position of each cell, or None once the vocabulary is full."""
        if cells.codes is None and not self.overflowed:
            cells.codes = self._take_in(as_text(cells.raw))
        return cells.codes

    def _take_in(self, text: pl.Series) -> pl.Series | None:
        coded = text.cast(self._enum, strict=False)
        if coded.null_count() > text.null_count():
            new = text.filter(coded.is_null()) if self.cells else text
            new = new.unique(maintain_order=True) if len(new) > 1 else new
            self._bytes += new.estimated_size()
            if len(self.cells) + new.count() > MAX_CATEGORIES or self._bytes > MAX_CATEGORY_BYTES:
                self.overflowed = True
                return None
            self.cells += (cell for cell in new.to_list() if cell is not None)
            self._enum = pl.Enum(self.cells)
            coded = text.cast(self._enum)
        codes = coded.cat.physical()
        filled = codes.drop_nulls() if codes.has_nulls() else codes
        counts = np.bincount(filled.to_numpy(), minlength=len(self.cells))
        counts[: len(self._counts)] += self._counts
        self._counts = counts
        return codes

    @cached_property
    def counts(self) -> dict[str, int]:
        """Of each cell, once all the pieces are in."""
        return dict(zip(self.cells, self._counts.tolist(), strict=True))

    def is_text(self) -> bool:
        """Whether the cells are names, IDs or sentences, which hardly recur."""
        if self.overflowed:
            return True
        cells = [cell for cell in self.counts if cell.strip(BLANKS)]
        distinct = len({_key(cell) for cell in cells})
        share = distinct / max(sum(self.counts[cell] for cell in cells), 1)
        words = sum(len(cell.split()) for cell in cells) / max(len(cells), 1)
        if words >= 4 and distinct >= 4 and (share > 0.5 or (words >= 5 and distinct > 30)):
            return True
        return (distinct > 30 and share > 0.5) or (distinct >= 10 and share >= 0.9)

    def spellings(self, missing: Sequence[str], known: Sequence[str]) -> list[str | None]:
        """The category of each entry: as it is spelt among `known`, or as it mostly is here."""
        if not missing and self.counts.keys() <= set(known):
            return list(self.counts)
        absent = {"", *SHEET_ERRORS, *map(_key, missing)}
        is_logical = set(known or self.counts) - {"NA", ""} == {"TRUE", "FALSE"}  # as R writes it
        has_marks = not {"!", ".", ","}.isdisjoint(known or self.counts)  # of which ? is one
        nulls = {*self.nulls, *_NULLS, *["NA"] * is_logical, *["?"] * (not has_marks)} - set(known)
        keys = own = {
            cell: "" if cell.strip(BLANKS) in nulls else _key(cell) for cell in self.counts
        }
        labels = {cell: None if own[cell] in absent else cell.strip(BLANKS) for cell in self.counts}
        if _are_genotypes(set(known or filter(None, labels.values()))):
            return list(labels.values())
        if _are_yes_and_no(set(keys.values()) - absent):
            keys = {cell: _loose_key(key) for cell, key in keys.items()}
        totals: Counter[str] = Counter()
        for cell, count in self.counts.items():
            totals[cell.strip(BLANKS)] += count
        usual: dict[str, str] = {}
        for cell in sorted(
            self.counts, key=lambda cell: (-totals[cell.strip(BLANKS)], cell.strip(BLANKS))
        ):
            usual.setdefault(keys[cell], cell.strip(BLANKS))
        if known:
            usual = dict(zip(usual, _respell(list(usual.values()), known), strict=True))
        return [None if own[cell] in absent else usual[keys[cell]] for cell in self.counts]


def is_yes(label: str) -> bool:
    return TRUTH.get(key := _key(label), key in ("1", "x", "✓", "✔", "checked")) == 1


def as_tick(label: str | None, known: Sequence[str]) -> str | None:
    """A label, in a column that a model learned as a yes or a blank."""
    if label is None or _loose_key(_key(label)) in ("0", "unchecked"):
        return None
    return next(filter(is_yes, known)) if is_yes(label) else label


def _are_genotypes(labels: set[str]) -> bool:
    """Whether the labels are such as AA, Aa and aa, which only their case tells apart."""
    pairs = {label for label in labels if label.lower() not in MARKERS}
    mixed = any(not (label.islower() or label.isupper()) for label in pairs)
    return mixed and all(re.fullmatch(r"(?i)(?:([a-z])\1)+", label) for label in pairs)


def _are_yes_and_no(keys: set[str]) -> bool:
    """Whether all the keys spell yes or no, and both occur. Among T, F and N, N is neither."""
    words = keys - {"0", "1"}
    if not words <= TRUTH.keys() or len({TRUTH[word] for word in words}) < 2:
        return False
    return "n" not in words or bool(words & {"no", "y", "yes", "ja", "oui"})


def _key(cell: str) -> str:
    """What stays of a label when case and spacing are set aside."""
    key = " ".join(unicodedata.normalize("NFC", cell.strip(BLANKS)).casefold().split())
    key = key.replace("i\u0307", "i")  # in Turkish, the capital of i is İ
    if key.startswith(('="', "'0")):  # two ways of keeping a leading zero from a spreadsheet
        key = key.strip("=\"'")
    return key[:-2] if key.endswith(".0") and key[:-2].lstrip("-").isdigit() else key


def _loose_key(key: str) -> str:
    """What survives another program's saving: 01234 and 1234 agree, as do yes, TRUE and 1,
    6 - 10 and 6–10, 20 mg and 20mg, and Sat. and Saturday."""
    if found := re.fullmatch(r"([+-]?[0-9]{1,40}(?:[.,][0-9]{0,40})?)( ?%)?", key):
        number = Decimal(found[1].replace(",", ".") + "e-2" * bool(found[2]))
        whole, _, fraction = f"{number:f}".partition(".")
        return f"{whole}.{fraction}".rstrip("0").rstrip(".")
    plain = unicodedata.normalize("NFKC", key).translate(_PLAIN_MARKS)  # full-width letters too
    key = re.sub(_IDLE_MARKS, "", plain).removeprefix("'") or plain
    return key[:3] if key in _CALENDAR else str(TRUTH.get(key, key))


def _ungrouped(key: str) -> str:
    return key.replace(",", "") if re.fullmatch(r"[1-9][0-9]{0,2}(?:,[0-9]{3})+", key) else key


def _respell(labels: Sequence[str], known: Sequence[str]) -> list[str]:
    """Each label as `known` spells it, if just one of those has its key or its loose key."""
    exact = {_key(label): label for label in known}
    meanings = [_loose_key(key) for key in exact]
    two_valued = {"0", "1"} <= set(meanings) and len(meanings) <= 3
    loose: dict[str, list[str]] = {}
    for key, label in exact.items():
        if two_valued or key not in TRUTH:  # among grades A to F, "F" is not "no"
            loose.setdefault(_loose_key(key), []).append(label)

    ungrouped = {_ungrouped(key): label for key, label in exact.items()}

    def respell(label: str) -> str:
        key = _key(label)
        near = loose.get(_loose_key(key), []) if two_valued or key not in TRUTH else []
        return exact.get(key) or (
            near[0] if len(near) == 1 else ungrouped.get(_ungrouped(key), label)
        )

    return [respell(label) for label in labels]
