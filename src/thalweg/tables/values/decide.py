"""From the evidence of a whole file to each column's type and spelling."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from thalweg.errors import InputError
from thalweg.tables.column import Column
from thalweg.tables.findings import quoted
from thalweg.tables.options import DATE_ORDERS, ReadOptions
from thalweg.tables.values.cells import Cells
from thalweg.tables.values.centuries import USUAL, window_for
from thalweg.tables.values.measures import MOST_STEPS
from thalweg.tables.values.scales import steps_near
from thalweg.tables.values.survey import STOCK_PHRASES, Survey

_POSTAL = r"(?i)(?<![a-z])(?:zip|zip.?code|post.?code|postal.?code|plz|postleitzahl)s?$"
_DATED = (
    r"(?<![Tt]o.)(?<![a-z]To)(?:Date|(?<![A-Za-z])(?i:date)|(?i:datum))$"  # not "sales to date"
)
_VERSION = r"(?i)(?<![a-z])version(?:.?(?:no|nr|number))?$|(?-i:[a-z]Version)$"  # not "conversion"
_UNKNOWN = Column("", "")


@dataclass(frozen=True)
class Reading:
    """How to turn cells into values. Labels become categories or text once all are counted."""

    kind: str  # "number", "date" or "label"
    spelling: str = ""  # the decimal mark or the date order
    doubt: str = ""  # why the spelling is only a guess
    measure: str = ""  # the unit to take off each number
    in_points: bool = False  # whether 25% is 25, like the bare numbers of its column or its model
    as_percent: bool = False  # whether a bare 25 is 25%, like its model's percentages
    steps: tuple[float, ...] = ()  # the first and last of a rating, which may have names
    window: int = USUAL  # the first year that two digits can mean
    home: int | str | None = None  # see the module `zones`


def decide(
    surveys: Mapping[str, Survey],
    like: Mapping[str, Column],
    options: ReadOptions,
    separator: str | None,
) -> dict[str, Reading]:
    """`like` holds the columns whose type is given, by a model or by the user. `separator` is a
    text file's, and None for a source that stores numbers as such."""
    kinds = {name: _kind(name, survey, like.get(name)) for name, survey in surveys.items()}
    proofs = {name: surveys[name].decimals for name in kinds if kinds[name] == "number"}
    decimal = _agreed(list(proofs.values()))
    learned = _agreed([proofs[name] for name in proofs if like.get(name, _UNKNOWN).span])
    dates = [surveys[name] for name in kinds if kinds[name] == "date"]
    european = decimal == "," and not any(column.decimal == "," for column in like.values())
    readings = {}
    for name, survey in surveys.items():
        known = like.get(name, _UNKNOWN)
        if kinds[name] == "number":
            # To a model, another column's 1,2 may as well be a list, and its 1.2 a version.
            near, far = (learned, decimal) if known.span else (decimal, "")
            reading = _number_reading(survey, options.decimal, near, far, known, separator)
            reading = _with_percent(reading, survey, known)
            if survey.measure:
                reading = replace(reading, measure=survey.measure)
            elif steps := steps_near(known.span) or survey.scale.span:
                reading = replace(reading, steps=steps)
            readings[name] = reading
        elif kinds[name] == "date":
            # To a model, 20-11-04 beside 02/09/2024 may as well be a code.
            alike = (each for each in dates if not known.date_order or _is_alike(each, survey))
            usual = _agreed([each.orders for each in alike])
            if not usual and european and known.date_order == "mdy":
                known = replace(known, date_order="")  # the file is from another country
            elif not (usual or known.date_order) and decimal == ",":
                usual = "dmy"
            reading = _date_reading(survey, options.date_order, usual, known)
            window = window_for(name, survey.short_years, known.span)
            # A type that only --as gave has no span, and no home to keep to.
            home = known.home if known.span else survey.offsets.home
            readings[name] = replace(reading, window=window, home=home)
        else:
            readings[name] = Reading("label")
    return readings


def refuse_doubts(readings: Mapping[str, Reading], source: str) -> None:
    for name, reading in readings.items():
        if reading.doubt:
            raise InputError(f"{source}, column {name!r}, {reading.doubt}")


def holds_codes(name: str, survey: Survey) -> bool:
    """Whether digits name something rather than measure it. Version 1.10 is not 1.1."""
    if survey.fractions:
        return bool(re.search(_VERSION, name))
    return bool(survey.codes or re.search(_POSTAL, name))


def holds_months(name: str, survey: Survey) -> bool:
    """Whether its numbers are months, such as 03.2024 or 202403."""
    return not survey.measure and survey.months.are_sure(name, bool(re.search(_DATED, name)))


def _kind(name: str, survey: Survey, known: Column | None) -> str:
    if known:
        return known.type if known.type in ("number", "date") else "label"
    if survey.declared or (survey.markers and not survey.filled):
        return "label"
    if survey.lookalikes.are_weeks(name, survey.dates):
        return "label"
    if survey.dates and re.search(_VERSION, name) and survey.lookalikes.versions:
        return "label"
    if survey.lookalikes.are_versions(survey.dates) and not re.search(_DATED, name):
        return "label"
    serials = survey.serials and re.search(_DATED, name) and survey.serials + survey.dates
    months = holds_months(name, survey) and survey.numbers + survey.dates
    counts = serials, months, survey.clocks
    if _mostly_dates(survey) or any(n and _few(n, survey.filled) for n in counts):
        return "date"
    return "number" if _mostly_numbers(survey) and not holds_codes(name, survey) else "label"


def _few(fitting: int, filled: int) -> bool:
    """Whether the cells that do not fit are few enough to be slips."""
    strays = filled - fitting
    return strays <= 0.1 * filled or (strays <= 2 and fitting >= 3 * strays)


def _mostly_dates(survey: Survey) -> bool:
    if survey.lookalikes.are_no_dates(survey.dates) or survey.dates < survey.numbers:
        return False
    if _few(survey.dates, survey.filled):
        return True
    if survey.dates <= MOST_STEPS or survey.numbers or len(survey.words) > STOCK_PHRASES:
        return False
    # Most may be "Active". Several words would lose their differences as blanks; and beside 15-17,
    # dates are what a spreadsheet made of 3-5.
    one_word = (
        survey.lesser_words <= max(2, 0.01 * survey.filled) and not survey.has_digits_in_words
    )
    return one_word or 2 * survey.dates >= survey.filled


def _mostly_numbers(survey: Survey) -> bool:
    varied, most_slips = survey.variety > MOST_STEPS, max(2, 0.05 * survey.filled)
    are_bands = survey.variety == 1 or not (varied or survey.decimals or survey.doubts)
    if are_bands and survey.bounds > most_slips:
        return False  # read as their limits, <5%, 5% and >5% would all be one value
    if survey.holds_lists:
        return False
    # Among measurements <0.5 is one too, but among 1, 2 and 3, >3 is the last step of a scale.
    numbers = survey.numbers + survey.bounds * bool(varied or survey.fractions)
    if (varied or survey.fractions) and 5 * survey.numbers >= survey.flagged:  # unlike the mark 5*
        numbers += survey.flagged
    if survey.scale.span and 5 * survey.numbers >= survey.scale.cells:  # and no coded labels
        return _few(numbers + survey.scale.cells, survey.filled)
    # At least half may fit, and the rest be a few words such as "pending".
    phrases = len(survey.words) <= STOCK_PHRASES and 2 * numbers >= survey.filled
    strays = survey.filled - numbers
    digits = survey.has_digits_in_words
    if survey.measure and strays:  # many such as "2 acres" among "900 sq ft" are no slips
        return varied and (strays <= most_slips or (phrases and not digits))
    if phrases and (varied or (survey.fractions and not digits)):
        return True
    if not varied and strays > most_slips:
        return False  # a scale such as 0, 1, 2, 3+, whose last step is no slip
    if survey.has_third_answer:
        return False
    return _few(numbers, survey.filled)


def _agreed(proofs: Sequence[Counter[str]]) -> str:
    """The spelling that all columns with any proof prefer, if there is one."""
    preferred = {max(proof, key=proof.__getitem__) for proof in proofs if proof}
    return preferred.pop() if len(preferred) == 1 else ""


def _is_alike(proving: Survey, doubtful: Survey) -> bool:
    """Whether two columns' dates have the same mark between their day and their month."""
    cells = (cell for key, (_, cell) in proving.examples.items() if key in DATE_ORDERS)
    marks = re.findall("[-/.]", doubtful.examples.get("date", ("", ""))[1])[:1]
    return all(mark in cell for cell in cells for mark in marks)


def _is_split(proofs: Counter[str]) -> bool:
    """Whether two spellings are both too common to be slips."""
    return len(proofs) == 2 and min(proofs.values()) > max(1, 0.02 * proofs.total())


def _number_reading(
    survey: Survey, given: str | None, usual: str, far: str, known: Column, separator: str | None
) -> Reading:
    """The decimal mark. The nearest evidence wins: the `given` option, the column's own cells,
    the `usual` mark of columns like it, what the model has `known`, and then custom. The mark of
    `far` columns, which are new to the model, comes before its sizes only if the separator agrees.
    """
    if given:
        return Reading("number", given)
    own = _agreed([survey.decimals])
    if not survey.doubts:
        return Reading("number", own or usual)
    mark = survey.doubts.most_common(1)[0][0]
    grouping = "," if mark == "." else "."  # the decimal mark, if `mark` separates thousands
    row, cell = survey.examples["number"]
    typed = re.sub(r"e-?000\d$", "", cell)  # less the exponent of another unit
    doubt = (
        f"row {row}: {quoted(typed)} may have a decimal mark or a thousands separator. "
        "Say which mark is the decimal one, with --decimal point or --decimal comma."
    )
    # A workbook or a frame stores 1.234 as a number.
    if separator is None and (own != "," or survey.decimals["."]):
        return Reading("number", ".")
    if _is_split(survey.decimals):
        return Reading("number", own, doubt)
    if own or usual:
        return Reading("number", own or usual)
    if far == ("," if separator == ";" else "."):
        return Reading("number", far)
    if len(fitting := _fitting_marks(cell, known, slack=10)) == 1:
        return Reading("number", fitting[0])
    if far:
        return Reading("number", far, "" if known.decimal == far else doubt)
    european = survey.units.keys() & {"€", "Rp", "Rp.", "R$", "kr", "kr.", "₺", "₫"}
    if known.decimal == mark == ".":
        if separator == ";" and survey.hundreds and survey.padded:
            return Reading("number", ",")
        return Reading(
            "number", ".", doubt * bool(separator == ";" and (survey.hundreds or european))
        )
    if known.decimal == "," and (separator != "," or _fitting_marks(cell, known, 1) == [","]):
        return Reading("number", ",")
    # By custom, dollars, pounds and comma-separated files have a decimal point, but euros do not.
    # Nor does 2.500 among several such as 850: a program that kept those zeros would write 850.000.
    in_thousands = mark == "." and survey.padded and min(survey.hundreds, survey.doubts[mark]) >= 3
    if (separator in (None, "", ",") and not in_thousands) or survey.units.keys() & {"$", "£"}:
        return Reading("number", "," if european and mark == "." else ".")
    if survey.hundreds:  # beside 850, 1.234 is a thousand and more
        return Reading("number", grouping)
    return Reading("number", ".", "" if mark == "." and separator != ";" else doubt)


def _with_percent(reading: Reading, survey: Survey, known: Column) -> Reading:
    """See the module `percent`."""
    if survey.reach.lacks_signs:
        return replace(reading, as_percent=True)
    if known.percent == "points" or "%" not in survey.examples:
        return replace(reading, in_points=known.percent == "points")
    if not known.span:
        bare = survey.numbers - survey.units.total()
        return replace(reading, in_points=survey.reach.is_in_points(bare))
    reach = max(map(abs, known.span))
    # Under a name such as "fee (%)", 0.5% may well be the model's 0.5.
    may_be_points = "%" in known.name and known.unit != "%" and 0 < survey.reach.points <= reach
    if (known.percent and not may_be_points) or survey.reach.shows_ratios(reach):
        return reading
    row, cell = survey.examples["%"]
    doubt = (
        f"row {row}: {quoted(cell)} is a percentage, but the model learned from bare numbers, "
        f"{known.span[0]:g} to {known.span[1]:g}. Write it as those were, without the %."
    )
    return replace(reading, doubt=doubt)


def _fitting_marks(cell: str, known: Column, slack: float) -> list[str]:
    """The decimal marks by which the cell is within `slack` times the sizes that a model saw."""
    if not (span := known.span):
        return []
    least, most = max(span[0], -span[1], 0), max(span[1], -span[0])
    cells = Cells(pl.Series([cell.replace("%", "") if known.percent == "points" else cell]))
    return [mark for mark in ".," if least / slack <= abs(cells.numbers(mark)[0]) <= most * slack]


def _date_reading(survey: Survey, given: str | None, usual: str, known: Column) -> Reading:
    """The order of day, month and year, by the same order of evidence as a decimal mark."""
    if known.date_order == "clock" or survey.clocks > survey.dates:
        return Reading("date", "clock")
    if known.span and survey.lookalikes.are_days(survey.dates):
        return Reading("date", "", "has days such as 'Feb-01' with no year. Write the year too.")
    if not given and survey.year_first and known.date_order == "ymd":
        return Reading("date", "ymd")
    if not given and survey.year_first >= survey.dates > 0 and not known.date_order:
        row, cell = survey.examples["ymd"]
        doubt = f"row {row}: {quoted(cell)} may have the year first. Give --date-order year-first, "
        return Reading("date", "", doubt + "day-first or month-first.")
    own = _agreed([survey.orders])
    advice = "Give --date-order day-first or --date-order month-first."
    if _is_split(survey.orders):
        (row, cell), (other_row, other) = survey.examples["dmy"], survey.examples["mdy"]
        doubt = f"row {row}: {quoted(cell)} has the day first, but {quoted(other)} in row "
        return Reading("date", own, f"{doubt}{other_row} has the month first. Mend it. {advice}")
    if own and survey.swappable > 4 and not (given or survey.unswappable or survey.open_dates):
        row, cell = survey.examples[own]
        doubt = (
            f"row {row}: {quoted(cell)} is text, and the cells that are dates all have a day up to "
            "12. A spreadsheet may have swapped their days and months. Use the original file, or "
            f"give --date-order {DATE_ORDERS[own]} if those dates are right."
        )
        return Reading("date", own, doubt)
    if given or own or not survey.open_dates:
        return Reading("date", given or own or usual)
    row, cell = survey.examples["date"]
    dotted = "dmy" if re.match(r"\d+\.", cell) else ""  # nobody writes 02.01.2024 for February
    if order := dotted or usual or known.date_order:
        return Reading("date", order)
    doubt = f"row {row}: {quoted(cell)} may have the day or the month first. {advice}"
    return Reading("date", "", doubt)
