"""Dates and times as people write them.

A cell that is still unread suggests a format, which Polars then tries on all the others.
"""

import re
from datetime import datetime
from functools import lru_cache

import polars as pl

from thalweg.tables.series import blanked
from thalweg.tables.values.centuries import USUAL
from thalweg.tables.values.durations import from_hours

DATETIME = pl.Datetime("us")
MAX_FORMATS = 12  # in one column
LIKELY_SERIALS = (18_264, 54_789)  # 1950 to 2050, as a workbook counts days
SERIAL_OF_1970 = 25_569
QUARTER = r"(?i)^(?:(?:19|20)\d\d[-/ ]?q[1-4]|q[1-4][-/ ](?:19|20)\d\d)$"
WEEK = r"(?i)^(?:19|20)\d\d[- ]?w\d\d$"

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_CLOCK = r"\d\d?(?P<tick>[:.])\d\d(?P<seconds>[:.]\d\d(?P<fraction>\.\d+)?)?(?P<half> ?[ap]m)?"
_LAP = r"^[0-5]?[0-9]:([0-5][0-9]\.[0-9]+)$"  # a fraction shows that 1:23.45 has no hours
_END_OF_DAY = r"([0-9][ T])24(:00(?::00)?)$"  # as meters and weather stations log midnight
_ZONE = r"(?P<zone> ?(?:z|utc|gmt)| [a-z]{2,3}t| ?[+-]\d\d(?::?\d\d)?)?"
_TIME = rf"(?:(?P<gap>t|:|,? +|, ?| at ){_CLOCK}{_ZONE})?"
_FOREIGN = {
    "Jan": "januari?|jänner|janv(?:ier)?|ene(?:ro)?|gen(?:naio)?|janeiro",
    "Feb": "februari?|févr(?:ier)?|febrero|febbraio|fev(?:ereiro)?",
    "Mar": "mär[z]?|mrz|mars|mar[zç]o|mrt|maart",
    "Apr": "avr(?:il)?|abr(?:il)?|aprile",
    "May": "maio?|mayo|mag(?:gio)?|mei",
    "Jun": "juni|juin|jun[ih]o|giu(?:gno)?",
    "Jul": "juli|juil(?:let)?|jul[ih]o|lug(?:lio)?",
    "Aug": "août|ago(?:sto)?|augustus",
    "Sep": "sept|septembre|septiembre|set(?:tembre|embro)?",
    "Oct": "okt(?:ober)?|octobre|octubre|ott(?:obre)?|out(?:ubro)?",
    "Nov": "novembr[eo]|noviembre",
    "Dec": "dez(?:ember|embro)?|déc(?:embre)?|dic(?:i?embre)?",
}
MONTH_NAME = "|".join([*_FOREIGN, *_FOREIGN.values()])
# Replacements that leave a date plain: no weekday, no "rd" after 3, and the month in English.
_PLAINER = {
    r"(?i)([0-9])(?:st|nd|rd|th)\b": r"\1",
    r"(?i)([ap])\. ?m\.$": r"\1m",
    r"(?i)\s([ap]m)\b": r" \1",  # browsers put a narrow space there
    r" (?:GMT|UTC)([-+][0-9]{1,2}(?::[0-9]{2})?)$": r" \1",  # as Google Forms has it
    r" ([-+])([0-9](?::[0-9]{2})?)$": r" \g<1>0\2",
    r" GMT([-+][0-9]{4})(?: \(.*\))?$": r" \1",
    r"(?i)^(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?),? +": "",
    r" (?:of|de) ": " ",
    r"^([0-9]{4}-[0-9]{2}-[0-9]{2})/[0-9]{4}-[0-9]{2}-[0-9]{2}$": r"\1",  # as pandas writes a week
    r"(:[0-9]{2}:[0-9]{2}),([0-9])": r"\1.\2",  # as Python's and Java's logs have a fraction
    r"^([A-Za-z]{3}) +([0-9]+) ([0-9:]{8}(?: [-+A-Z0-9]+)?) ([0-9]{4})$": r"\1 \2 \4 \3",  # Unix's
} | {rf"(?i)\b(?:{names})\b": month for month, names in _FOREIGN.items()}
_UNPLAIN = r"[^\W\d]{2}|m\.|:\d\d,|/\d{4}-\d\d-"  # without which none of those applies

# {0} and {1} stand for the marks between the fields, and {year} for %Y or %y.
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = {
    r"\d{4}([-/.])\d\d?([-/.])\d\d?": "%Y{0}%m{1}%d",
    r"\d{4}([年년] ?)\d\d?([月월] ?)\d\d?([日일])": "%Y{0}%m{1}%d{2}",
    r"(?:19|20)\d{6}": "%Y%m%d",
    r"(?:19|20)\d{6}t\d{6}": "%Y%m%dT%H%M%S",
    r"(?:19|20)\d{6}t\d{6}z": "%Y%m%dT%H%M%SZ",
    r"\d{4}([-/])\d\d": "%Y{0}%m",
    r"(?:19|20)\d\d(-?m)\d\d": "%Y{0}%m",  # as statistical offices write a month
    r"(?:19|20)\d\d([-/ ]?q)[1-4]": "%Y{0}%q",
    r"(?:19|20)\d\d([- ]?w)\d\d": "%G{0}%V",  # ISO 8601's weeks
    r"(q)[1-4]([-/ ])(?:19|20)\d\d": "{0}%q{1}%Y",
    r"\d\d?(/)\d{4}": "%m{0}%Y",
    rf"\d\d?([-/. ]*){_MONTH}([-/., ]*){_YEAR}": "%d{0}%B{1}{year}",
    rf"{_MONTH}([-/. ]+)\d\d?([-/., ]+){_YEAR}": "%B{0}%d{1}{year}",
    rf"\d{{4}}([-/ ]){_MONTH}([-/ ])\d\d?": "%Y{0}%B{1}%d",
    rf"(?:19|20)\d\d([- ]){_MONTH}": "%Y{0}%B",
    rf"{_MONTH}(-|,? (?=\d{{4}})|(?=(?:19|20)\d\d)){_YEAR}": "%B{0}{year}",
}
_ORDERED = rf"\d\d?([-/]|\. ?)\d\d?([-/]|\. ?){_YEAR}"
_ORDERS = {"dmy": "%d{0}%m{1}{year}", "mdy": "%m{0}%d{1}{year}", "ymd": "%y{0}%m{1}%d"}


@lru_cache(1 << 12)
def format_of(cell: str, order: str) -> str | None:
    """The strptime format that the cell's shape suggests. The order "clock" reads times of day."""
    if len(cell) > 50 or not re.search(r"\d", cell):
        return None
    if order == "clock":
        match = re.fullmatch(_CLOCK, re.sub(_LAP, r"0:00:\1", cell), re.IGNORECASE)
        return _clock_format(match) if match and (match["seconds"] or ":" in cell) else None
    for pattern, form in (*_FORMS.items(), (_ORDERED, _ORDERS[order])):
        # The date alone is tried first, as it is far cheaper to compile.
        if re.match(pattern, cell, re.IGNORECASE) and (
            match := re.fullmatch(pattern + _TIME, cell, re.IGNORECASE)
        ):
            year = "%y" if len(match.groupdict().get("year", "")) == 2 else "%Y"
            date = form.format(*match.groups(), year=year)
            if not match["gap"]:
                return date
            zone = match["zone"] or ""
            return date + match["gap"] + _clock_format(match) + re.sub(r"[+-].*", "%#z", zone)
    return None


def _clock_format(match: re.Match[str]) -> str:
    seconds = match["seconds"][0] + "%S" if match["seconds"] else ""
    fraction = "%.f" if match["fraction"] else ""
    half = match["half"][:-2] + "%p" if match["half"] else ""
    return f"{'%I' if half else '%H'}{match['tick']}%M{seconds}{fraction}{half}"


def plainly(cell: str) -> str:
    """The cell after the replacements of `_PLAINER`."""
    if re.search(r"\d", cell) and re.search(_UNPLAIN, cell) and len(cell) <= 80:
        for pattern, plain in _PLAINER.items():
            cell = re.sub(pattern, plain, cell)
    return cell


def parse_dates(cells: pl.Series, order: str) -> pl.Series:
    """The moment in each stripped cell, in UTC if it names a zone; null where there is none."""
    if order == "clock":
        laps = cells.str.contains(_LAP).fill_null(False)
        cells = ("0:" + cells.str.replace("^([0-9]:)", "0${1}")).zip_with(laps, cells)
    moments, rest = pl.Series(dtype=DATETIME).extend_constant(None, len(cells)), cells
    tried: set[str | None] = {None}
    for _ in range(MAX_FORMATS):
        if not len(unread := rest.drop_nulls()):
            break
        examples = unread.gather_every(len(unread) // 50 + 1).to_list()
        plain = list(map(plainly, examples))
        form = next((form for cell in plain if (form := format_of(cell, order)) not in tried), None)
        if form is None:  # a word that recurs, such as "pending", may be hiding a few dates
            rest = blanked(rest, rest.is_in(examples))
            if rest.count() > 0.9 * len(unread):
                break
            continue
        tried.add(form)
        if plain != examples:
            for pattern, replacement in _PLAINER.items():
                rest = rest.str.replace_all(
                    pattern, re.sub(r"\\(?:g<)?(\d)>?", r"${\1}", replacement)
                )
        read = _parse(rest, form, order == "clock")
        moments = moments.fill_null(read) if moments.count() else read
        if read.count() == rest.count():
            break
        rest = blanked(rest, read.is_not_null())
    if order == "clock" and moments.count() < cells.count():
        return moments.fill_null(from_hours(cells).to_physical().cast(DATETIME))
    if moments.count() < cells.count() and (ends := cells.str.contains(_END_OF_DAY)).any():
        starts = blanked(cells, ~ends).str.replace(_END_OF_DAY, "${1}00${2}")
        return moments.fill_null(parse_dates(starts, order).dt.offset_by("1d"))
    return moments


def _parse(cells: pl.Series, form: str, clock: bool) -> pl.Series:
    if "%q" in form:  # strptime has no quarters, so each is read as its first month
        firsts = {f"{q}{n}": f"{q}{3 * n - 2:02}" for q in "Qq" for n in (1, 2, 3, 4)}
        cells = blanked(cells, ~cells.str.contains(QUARTER)).str.replace_many(firsts)
        form = form.replace("%q", "%m")
    if clock:
        cells, form = "1970-01-01 " + cells, "%Y-%m-%d " + form
    elif "%d" not in form:  # the first day of the week or the month
        cells, form = "1 " + cells, ("%u " if "%V" in form else "%d ") + form
    read = cells.str.to_datetime(form, time_unit="us", strict=False).dt.replace_time_zone(None)
    if "%y" in form:
        read = read.dt.offset_by("-100y").zip_with(read >= datetime(USUAL + 100, 1, 1), read)
    # %Y also takes the "24" of 01/02/24, which must be left for %y.
    earliest = datetime(1900 if form.startswith("%Y%m") else 1000, 1, 1)
    return blanked(read, read < earliest)


def from_serials(days: pl.Series, span: tuple[float, float]) -> pl.Series:
    """A workbook's count of days, as it shows when a date has lost its format.
    A count below 1 is a time of day."""
    days = blanked(days, ~days.is_between(*span))
    seconds = (
        ((days - SERIAL_OF_1970 * (days >= 1).cast(pl.Float64)) * 86_400).round().cast(pl.Int64)
    )
    return (seconds * 1_000_000).cast(DATETIME)


def from_milliseconds(counts: pl.Series) -> pl.Series:
    """Milliseconds since 1970, as pandas and JavaScript write a date in JSON. Those within three
    years of 1970 may be seconds, and larger ones a finer unit, so both are left unread."""
    counts = blanked(counts, ~counts.abs().is_between(1e11, 4e12))
    return (counts.cast(pl.Int64) * 1000).cast(DATETIME)
