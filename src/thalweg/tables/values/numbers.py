"""Numbers as people write them: `1.234,50 €`, `(1,200)`, `12 %`, `£1.2m`.

Each cell is first cut down to a *numeral*: a sign, digits, at most one mark and an exponent.
All numerals but one kind read in one way only. The kind that is in doubt, `1.234` or `1,234`,
needs the column's decimal mark.
"""

import re
from collections.abc import Callable

import polars as pl

from thalweg.tables.series import blanked, blanks

# What stands for "no value" among numbers or dates, in lower case.
SHEET_ERRORS = (
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"),
    *("#nv", "#wert!", "#zahl!", "#bezug!"),
    *(f"err:{code}" for code in range(501, 541)),  # LibreOffice's own
)
MARKERS = frozenset(
    {"na", "n/a", "n.a.", "n.a", "n.d.", "k.a.", "nan", "-nan", "nat", "null", "none", "nil"}
    | {"<na>", "\\n", "?", ":", "-", "--", "---", "–", "—", ".", "..", "...", "missing", "unknown"}
    | {"0000-00-00", "0000-00-00 00:00:00", "00/00/0000", "00.00.0000", *SHEET_ERRORS}
    | {"1900-01-00", "00/01/1900", "1/0/1900", "00.01.1900"}  # as Excel shows a date of 0
)
# Numbers that people write where they have none.
NINES = (999.0, 999.9, 999.99, 9999.0, 9999.9, 99999.0, 999999.0, 9999999.0)
SENTINELS = frozenset({-1.0, -9.0, -99.0, -99.9, -99.99, -200.0, *NINES, *(-x for x in NINES)})
ZERO_DASH = " -   "  # is no marker, but how a spreadsheet saves 0 in its accounting formats
MARKER = f"(?i)^(?:{'|'.join(map(re.escape, sorted(MARKERS)))})$"

_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR"
CURRENCY = rf"(?:US|[ACR]|NZ|HK|CA|AU)?[$€£¥₹₩₽₺₪฿₫₱]|{_CODES}|kr\.?|zł|Kč|R[sp]\.?|Fr\."
UNIT = rf"%|{CURRENCY}"
# The powers of ten that a word or a letter after a number stands for.
FACTORS = {"thousand": 3, "tsd": 3, "lakh": 5, "lac": 5, "million": 6, "mio": 6, "crore": 7}
FACTORS |= {"billion": 9, "mrd": 9, "bn": 9}
MONEY_FACTORS = {"k": 3, "m": 6, "mn": 6, "b": 9}  # but 5K may be a race, and 2m a length
# The exponents that % and those become are spelt as no program spells its own.
IN_DOUBT = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}(?:e-2|e-?000[0-9])?$"
CREDIT = r"([.,][0-9]{2})\+$"  # 5,00+ is one beside debits, and otherwise a limit as 90+ is

_ODD_SPACES = "\u00a0\u2007\u202f\u2009"
_GAPS = " '’"  # as in 1 234 and 1'234
_GAP = f"[{_GAPS}]"
# A number is "dressed" in units, brackets and thousands separators.
_DRESSING = rf" *(?:{UNIT}) *"
_DIGITS = rf"[0-9.,](?:[0-9.,]|{_GAP})*(?:[eE][-+]?[0-9]+%)?"
_DRESSED = rf"^[-−–+(' ]*(?:{_DRESSING})?[-−–( ]*{_DIGITS}(?:{_DRESSING}|[-–+)])*$"
_FACTOR = f"(?i:{'|'.join(FACTORS)})s?"
_LETTER = f"(?i:{'|'.join(MONEY_FACTORS)})"
_MULTIPLIED = rf"^(.*[0-9]) ?((?:{_FACTOR}|{_LETTER})\.?)((?:{_DRESSING}|\))*)$"
_PHONE = r"^\+[0-9]{1,3}(?: [0-9]{3}){3}$"  # +34 612 345 678 is no 34 billion
_NIL = rf"^{_DRESSING}-$|^-{_DRESSING}$"  # the accountant's zero
_FULL_WIDTH = dict(zip("０１２３４５６７８９．，－％", "0123456789.,-%", strict=True))
_PLAINER = _FULL_WIDTH | dict.fromkeys(_ODD_SPACES, " ") | {"¼": ".25", "½": ".5", "¾": ".75"}


def _grouped(group: str, decimal: str) -> str:
    """Digits in threes, or in the Indian twos, such as 1,234,567.8 and 12,34,567.8."""
    twos = rf"|[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}" if group == "," else ""
    return rf"^[+-]?(?:[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+{twos})(?:{decimal}[0-9]*)?$"


def numerals(cells: pl.Series) -> pl.Series:
    """The numeral in each stripped cell, or null where the cell is not a number."""
    wordless = f"^(?:[^A-DF-Za-df-z]|{UNIT}|[0-9] ?(?:{_FACTOR}|{_LETTER}))*$"
    if not cells.str.contains(wordless).any():  # words fail at a glance
        return blanks(len(cells), cells.name)
    found = _only_numerals(cells)
    if found.null_count() == cells.null_count():
        return found
    has = _searcher(cells)
    if has("０１２３４５６７８９¼½¾" + _ODD_SPACES):
        return numerals(cells.str.replace_many(_PLAINER))
    dressed = (found.is_null() & cells.str.contains(f"{_DRESSED}|{_NIL}")).arg_true()
    if len(dressed):
        found = found.scatter(dressed, _only_numerals(_undress(cells.gather(dressed), has)))
    if found.null_count() > cells.null_count():
        sure = cells.str.contains(f"{CURRENCY}|{_FACTOR}") & cells.str.contains(_MULTIPLIED)
        if len(at := (found.is_null() & sure).arg_true()):
            found = found.scatter(at, _multiplied(cells.gather(at)))
    return found


def values_of(numerals: pl.Series, decimal: str) -> pl.Series:
    """Read numerals, taking the other mark for a thousands separator where it can be one."""
    group = "." if decimal == "," else ","
    has_group = numerals.str.contains(group, literal=True)
    if has_group.any():
        grouped = (has_group & numerals.str.contains(IN_DOUBT)).fill_null(False)
        numerals = numerals.str.replace(group, "", literal=True).zip_with(grouped, numerals)
    return _to_float(numerals)


def exponent(power: int) -> str:
    """What multiplies a numeral by this power of ten."""
    return f"e{'-' * (power < 0)}{abs(power):04}"


def has_commas(cells: pl.Series) -> bool:
    return cells.str.contains("^[^a-zA-Z]*,[0-9]").any()


def put_beyond_doubt(cells: pl.Series, stored: pl.Series) -> pl.Series:
    """Beside text such as 2,5, a 1.234 that was `stored` as a number must not be taken for a
    thousand and more. So it is spelt 1.2340."""
    return (cells + "0").zip_with(stored & cells.str.contains(IN_DOUBT).fill_null(False), cells)


def _to_float(numerals: pl.Series) -> pl.Series:
    values = numerals.cast(pl.Float64, strict=False)
    if values.null_count() == numerals.null_count():
        return values
    return numerals.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _searcher(cells: pl.Series) -> Callable[[str], bool]:
    """Whether some cell has any of some characters. Searching all the cells as one string takes a
    twentieth as long, and spares the steps that no cell needs."""
    joined = cells.str.join("").item()
    return lambda characters: any(character in joined for character in characters)


def _only_numerals(cells: pl.Series) -> pl.Series:
    """Null for every other cell, `inf` and `nan` among them."""
    return blanked(cells, ~_to_float(cells).is_finite().fill_null(False))


def _multiplied(cells: pl.Series) -> pl.Series:
    """£1.2m as 1.2e0006."""
    before, factor, after = cells.str.extract_groups(_MULTIPLIED).struct.unnest()
    exponents = {name: exponent(power) for name, power in (FACTORS | MONEY_FACTORS).items()}
    times = factor.str.to_lowercase().str.strip_chars_end("s.").replace_strict(exponents)
    return _only_numerals(numerals(before + after) + times)


def _undress(cells: pl.Series, has: Callable[[str], bool]) -> pl.Series:
    """Take off units, brackets and thousands separators."""
    bare = (cells.str.replace(_NIL, "0") if has("-") else cells).str.replace(_DRESSING, "")
    if has("'(−–-") and bare.str.contains("['(−–]|- |-$").any():
        # A sheet's text prefix and a price's ,- go. Then (5), 5- and − 5 become -5.
        bare = bare.str.replace_all(r"^'([^0]|0[.,]|0$)|[.,][-–]$", "${1}")
        bare = bare.str.replace(
            r"^\( *([0-9.,].*?) *\)$|^([0-9].*)-$|^[-−–] *(.*)$", "-${1}${2}${3}"
        )
    if has("+"):
        bare = bare.str.replace(rf"^\+ +|{CREDIT}", "${1}")
    sure = ~bare.str.contains(f"{IN_DOUBT}|{_PHONE}")
    for group, decimal in filter(lambda marks: has(marks[0]), [(",", "."), (".", ",")]):
        grouped = sure & bare.str.contains(_grouped(re.escape(group), re.escape(decimal)))
        if grouped.any():
            joined = bare.str.replace_all(group, "", literal=True)
            # "1.234.567" becomes "1234567,", as proof of the column's decimal mark.
            proved = joined.zip_with(joined.str.contains(decimal, literal=True), joined + decimal)
            bare = proved.zip_with(grouped, bare)
    if has(_GAPS) and (spaced := sure & bare.str.contains(_grouped(_GAP, "[.,]"))).any():
        bare = bare.str.replace_all(_GAP, "").zip_with(spaced, bare)
    if not has("%"):
        return bare
    # An exponent scales exactly: 12.3% is the 0.123 that a workbook holds, and 12.3 / 100 is not.
    shares = bare + "e-2"
    if has("eE"):
        digits, power = bare.str.extract_groups("(.*)[eE]([-+]?[0-9]{1,3})$").struct.unnest()
        shares = (digits + "e" + (power.cast(pl.Int64) - 2).cast(pl.String)).fill_null(shares)
    return shares.zip_with(cells.str.contains("%", literal=True), bare)
