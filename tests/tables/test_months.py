"""Months that are written like numbers, and numbers that only look like months."""

from datetime import datetime

import polars as pl
import pytest

from thalweg.tables.read import read_table

RUN = [f"{year}{month:02}" for year in (2019, 2020) for month in range(1, 13)]


def text_of(name, cells, separator=","):
    return "".join(f"{cell}{separator}{n}\n" for cell, n in [(name, "n"), *((c, 1) for c in cells)])


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", ["11.2019", "01.2020"]),
        ("x", ["11.2019", "NA", "01.2020"]),
        ("x", [" 11.2019", " 01.2020"]),
        ("Monat", ["11.2019", "1.2020"]),
        ("YearMonth", ["201911", "202001"]),
        ("date", ["201911", "2020-01"]),
        ("x", [*RUN[10:], *RUN[:10], "202001"]),
    ],
)
def test_months_are_dates(read, name, cells, separator):
    table = read(text_of(name, cells, separator))
    values = table.values[name]
    assert (values[0], values[-1]) == (datetime(2019, 11, 1), datetime(2020, 1, 1))
    assert "read as months" in table.notes[0]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("price", ["10.2024", "11.1999"]),
        ("price", ["01.2020", "01.2500"]),
        ("cost per month", ["10.2024", "11.1999"]),
        ("month", ["1", "12"]),
        ("month", ["202412", "202413"]),
        ("id", RUN[:12]),
        ("id", RUN[:7] + RUN[12:19]),
    ],
)
def test_numbers_stay_numbers(read, name, cells):
    table = read(text_of(name, cells))
    assert table.values[name].to_list() == list(map(float, cells))
    assert not table.notes


@pytest.mark.parametrize(
    ("usual", "last", "value"),
    [
        ("10.2020", "01.2021", datetime(2020, 10, 1)),
        ("01.2020", "13.2021", 1.202),
        ("01.2020", "$1.2021", 1.202),
    ],
)
def test_the_last_row_of_a_large_file_has_its_say(read, usual, last, value):
    table = read(text_of("x", [usual] * 30_000 + [last]), memory=1 << 16)
    assert table.pieces.count > 1 and table.values["x"][0] == value


def test_a_model_or_the_user_keeps_the_type(read):
    text = text_of("month", ["11.2019", "01.2020"])
    dates, numbers = read(text), read(text, types={"month": "number"})
    assert read(text, like=numbers.columns).values["month"].to_list() == [11.2019, 1.202]
    for cell in "11.2020", 11.202, 202011:
        table = read_table(pl.DataFrame({"month": [cell]}), like=dates.columns)
        assert table.values["month"].to_list() == [datetime(2020, 11, 1)]


@pytest.mark.parametrize("form", ["{0}-Q{1}", "{0}Q{1}", "{0} q{1}", "Q{1} {0}", "Q{1}/{0}"])
def test_a_quarter_is_its_first_day(read, form):
    cells = [form.format(2019, quarter) for quarter in (1, 2, 3, 4)]
    table = read(text_of("x", cells))
    assert table.values["x"].to_list() == [datetime(2019, month, 1) for month in (1, 4, 7, 10)]
    later = read(text_of("x", ["Q3 2031", "2031Q5", "2031Q11"]), like=table.columns)
    assert later.values["x"].to_list() == [datetime(2031, 7, 1), None, None]


def test_quarters_stay_labels_without_a_year_or_for_a_model_that_has_them_so(read):
    assert read(text_of("x", ["Q1", "Q2"])).column("x").type == "category"
    text = text_of("x", ["2019Q1", "2019Q2"])
    like = read(text, types={"x": "category"}).columns
    assert read(text, like=like).values["x"].to_list() == ["2019Q1", "2019Q2"]


def test_quarters_may_name_columns(read):
    assert read("Sales\n\nshop,2019Q1,2019Q2\na,1,2\nb,3,5\n").values["2019Q2"].to_list() == [2, 5]


def test_days_are_known_though_each_piece_holds_part_of_a_month(read):
    cells = [f"Jan-{day:02}" for day in range(1, 32) for _ in range(1500)]
    table = read(text_of("x", cells), memory=1 << 16)
    assert table.pieces.count > 3 and table.values["x"].to_list() == cells


def test_years_stay_years_though_one_piece_runs_like_days(read):
    by_year = [f"Jan-{year:02}" for year in range(1, 30)] * 300
    by_month = [f"{month}-05" for month in ("Jan", "Feb", "Mar")] * 10_000
    assert read(text_of("x", by_year + by_month), memory=1 << 16).column("x").type == "date"
