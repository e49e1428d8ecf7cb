"""What the cells of a column mean."""

import random
from datetime import datetime

import pytest
import xlsxwriter

from thalweg.errors import InputError
from thalweg.tables.column import Column
from thalweg.tables.read import ReadOptions, read_table, table_of_pairs


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,200", "850"], [1200, 850]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1.234", "2,5"], [1234, 2.5]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1,234,567.5", "12,34,567"], [1234567.5, 1234567]),
        (["1.234,50 €", "-3,00 €", "12,- €", "'15,-"], [1234.5, -3, 12, 15]),
        (["$1,200.50", "($300)", "-$5", "$-6", "$ (7.00)"], [1200.5, -300, -5, -6, -7]),
        (["1 234,5", "2\u00a0000", "1'000"], [1234.5, 2000, 1000]),
        (["12.3%", "-5 %", "(1%)"], [0.123, -0.05, -0.01]),
        (["−5", "5-", "+5", " 5 ", "５"], [-5, -5, 5, 5, 5]),
        (["CHF 10", "CHF 1'200.50"], [10, 1200.5]),
        (["1,5E+03", "2e-2", ",5"], [1500, 0.02, 0.5]),
        (["1", "", "NA", "n/a", "?", "-", "#DIV/0!", "NaN", " "], [1] + [None] * 8),
        ([" $ 1,200.00 ", " $ -   "], [1200, 0]),
        (["0", "0.5", "00.25"], [0, 0.5, 0.25]),
        (["£0.79m", "£850k", "£900", "(£1.1bn)", "£1,250K"], [790e3, 850e3, 900, -1.1e9, 1250e3]),
        (["1,2 Mio. €", "1.250 Tsd. €", "12 k€"], [1.2e6, 1250e3, 12e3]),
        (["5½", "6", "¾"], [5.5, 6, 0.75]),
        (["R$ 200.000", "R$ 1.250"], [200_000, 1250]),
        (["3 million", "45 Lacs", "1.2 crore", "850"], [3e6, 45e5, 1.2e7, 850]),
    ],
)
def test_numbers(column, cells, values):
    assert column(cells) == ("number", values, "")


def test_stray_words_are_reported_by_row_and_do_not_retype(column):
    kind, values, notes = column([*range(20), "about 7", "inf"])
    assert (kind, values) == ("number", [*range(20), None, None])
    assert "'about 7' in row 22, 'inf' in row 23" in notes


def test_a_mark_that_could_be_either_is_settled_or_refused(column, read):
    with pytest.raises(InputError, match=r"column 'x', row 2: '1\.234'.*--decimal"):
        column(["1.234", "2.345"], ";")
    assert column(["1.234"], ";", decimal="comma")[1] == [1234]
    assert column(["1.234"], ";", decimal=".")[1] == [1.234]
    assert column(["1.234", "850"], ";")[1] == [1234, 850]
    assert read("a;b\n1.234;2,5\n").values.row(0) == (1234, 2.5)
    assert read("a;b\n1.234;2.5\n").values.row(0) == (1.234, 2.5)


def test_sentinels_are_pointed_out_and_can_be_declared(column):
    cells = [12, 15, -999, 30, -999]
    assert "-999 in 2 rows" in column(cells)[2]
    assert column(cells, missing=["-999"]) == ("number", [12, 15, None, 30, None], "")
    assert column([-150, -200, 40])[2] == column([998, 999, 500])[2] == column([-1, 1, -1])[2] == ""


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-04", "2024-12-25"],
        ["2024/3/4", "2024/12/25"],
        ["04/03/2024", "25/12/2024"],
        ["3/4/24", "12/25/24"],
        ["04.03.2024", "25.12.2024"],
        ["4 March 2024", "25-Dec-24"],
        ["Mar 4, 2024", "Wednesday, December 25th, 2024"],
        ["20240304", "20241225"],
        ["4. März 2024", "25 de diciembre de 2024"],
        ["2024年3月4日", "2024年12月25日"],
        ["04MAR2024:00:00:00", "25DEC2024:00:00:00"],
        ["2024-03-04 00:00:00 EST", "25th of December 2024"],
        ["20240304T000000", "20241225T000000"],
        ["2024-03-04T00:00:00+01:00", "2024-12-24T23:00:00.000Z"],
        ["2024-03-04 00:00:00,000", "25 dicembre 2024"],
        ["4 mrt 2024", "25 de dezembro de 2024"],
        ["3/4/2024 12:00 AM", "12/25/2024 0:00"],
        ["2024-03-04 12:00 a.m.", "Wed Dec 25 00:00:00 2024"],
        [
            "Mon Mar  4 00:00:00 UTC 2024",
            "Wed Dec 25 2024 01:00:00 GMT+0100 (Central European Time)",
        ],
        ["2024-03-04 00:00:00", "25/12/2024"],
    ],
)
def test_dates(column, cells):
    expected = [datetime(2024, 3, 4), datetime(2024, 12, 25), None]
    assert column([*cells, "n/a"]) == ("date", expected, "")


def test_a_workbooks_day_counts_are_dates_under_the_name_of_a_date(column):
    assert column([45355], name="Sale date")[:2] == ("date", [datetime(2024, 3, 4)])
    assert column([45355], name="Sales to date")[0] == column([45355], name="update")[0] == "number"


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["85 m²", "1,200.5 m²", "70m²", "64", "n/a"], [85, 1200.5, 70, 64, None]),
        (["1 year", "2 years", "3 years", "12 years"], [1, 2, 3, 12]),
        (["-5°C", "2,5°C", "20 °C"], [-5, 2.5, 20]),
        (["1,000円", "2,500円", "800円"], [1000, 2500, 800]),
    ],
)
def test_numbers_in_one_unit_of_measure(column, cells, values):
    kind, found, notes = column(cells)
    assert (kind, found) == ("number", values)
    assert notes.startswith("'x' is read as numbers in") and "missing" not in notes


@pytest.mark.parametrize(
    ("unit", "cells", "values"),
    [
        ("GB", ["1 TB", "2TB", "512 MB"], [1000, 2000, 0.512]),
        ("g", ["1.2 kg", "2 KG", "1,200.5 mg"], [1200, 2000, 1.2005]),
        ("g", ["1.250 kg", "1.500 kg", "2.000 kg"], [1250, 1500, 2000]),
        ("g", ["1,25 kg", "1.500 mg"], [1250, 1.5]),
        ("km", ["800 m", "1,500 m"], [0.8, 1.5]),
        ("ml", ["75 cl", "1.5 L"], [750, 1500]),
    ],
)
def test_metric_units_are_converted(read, unit, cells, values):
    cells = [*cells, *(f"{i} {unit}" for i in range(100, 120))]
    table = read("x,y\n" + "".join(f'"{cell}",1\n' for cell in cells))
    assert table.values["x"].to_list() == [*values, *range(100, 120)]
    assert table.column("x").unit == unit


def test_hundreds_show_a_thousands_mark_beside_a_factor_or_another_unit(column):
    for unit, other, value in ("€", "2 Mio €", 2e6), ("g", "2 kg", 2000):
        cells = [other, *(f"{size} {unit}" for size in ("1.250", 200, 300, 850))]
        assert column(cells, ";")[1] == [value, 1250, 200, 300, 850]


@pytest.mark.parametrize("seed", range(5))
def test_a_few_dates_are_dates_beside_one_word_only(column, seed):
    days = [f"2024-01-{day:02}" for day in range(1, 21)]
    for words, kind in (["Active"], "date"), (["Now", "Negotiable"], "category"):
        cells = [*days, *words * 300, "Actve"]
        random.Random(seed).shuffle(cells)
        assert column(cells)[0] == kind


def test_no_metric_unit_need_have_a_majority(column):
    cells = [f"{i} {unit}" for i in range(1, 9) for unit in ("cm", "mm", "m")]
    assert column(cells)[1] == [i * size / 10 for i in range(1, 9) for size in (10, 1, 1000)]


@pytest.mark.parametrize("slip", ["85-90 m²", "ca. 85 m²", "<b>85 m²</b>", "8S m²", "2 acres"])
def test_a_slip_among_measures_costs_only_its_own_cell(column, slip):
    kind, values, notes = column([*(f"{i} m²" for i in range(50, 90)), slip])
    assert (kind, values) == ("number", [*range(50, 90), None])
    assert f"{slip!r} in row 42" in notes


def test_numbers_in_two_units_or_on_a_scale_stay_labels(column):
    cells = [*(f"{i} sq ft" for i in range(800, 900)), *(f"{i} acres" for i in range(2, 10))]
    kind, values, notes = column(cells)
    assert (kind, values) == ("text", cells)
    assert "in one unit" in notes
    assert column([f"{i} stars" for i in range(1, 6)] * 4)[0] == "category"
    assert column(["1 star", "2 stars", "3 stars"] * 4, types={"x": "number"})[1][:3] == [1, 2, 3]
    assert column([f"{i}e3" for i in range(1, 9)])[1][0] == 1000


@pytest.mark.parametrize("letter", "AKDms")
def test_a_letter_on_a_number_makes_a_label(column, letter):
    cells = [f"{i}{letter}" for i in range(1, 41)]
    assert column(cells)[1] == cells
    assert column(cells[1:4])[1] == cells[1:4]


@pytest.mark.parametrize("factor", ["K", " k", " mn", " Cr", "万円"])
def test_a_doubtful_factor_is_never_taken_off_as_a_unit(column, factor):
    cells = ["850", *(f"{i}.2{factor}" for i in range(1, 41))]
    assert column(cells)[1] == cells
    assert column(cells, types={"x": "number"})[1][:2] == [850, None]


def test_a_column_of_dates_may_have_many_that_are_pending(column):
    days = [f"2024-01-{day:02}" for day in range(1, 21)]
    kind, values, notes = column([*days, *["pending"] * 8, *["0000-00-00"] * 30])
    assert (kind, values[19:21]) == ("date", [datetime(2024, 1, 20), None])
    assert "8 cells with no date" in notes


def test_a_question_mark_is_missing_unless_among_other_marks(column):
    assert column(["cat", "?", "dog"] * 3)[1][:3] == ["cat", None, "dog"]
    assert column(["!", "?", "."] * 3)[1][:3] == ["!", "?", "."]


def test_cells_that_recur_are_read_as_any_others(read):
    rows = "01/02/2024,5%\n01/31/2024,(7.5%)\n,\tNA\n" * 1000
    expected = [(datetime(2024, 1, 2), 0.05), (datetime(2024, 1, 31), -0.075), (None, None)]
    assert read("day,share\n" + rows).values.rows() == expected * 1000


def test_months_and_times_of_day(column):
    assert column(["2024-03", "Apr 2024"])[1] == [datetime(2024, 3, 1), datetime(2024, 4, 1)]
    assert column(["2024M03", "2024-M12"])[1] == [datetime(2024, 3, 1), datetime(2024, 12, 1)]
    assert column(["18.30.00", "6:30 pm"])[1] == [datetime(1970, 1, 1, 18, 30)] * 2


def test_a_date_that_could_be_either_is_settled_or_refused(column, read):
    with pytest.raises(InputError, match=r"row 2: '01/02/2024'.*--date-order"):
        column(["01/02/2024", "03/04/2024"])
    with pytest.raises(InputError, match="has the month first"):
        column(["13/02/2024", "02/13/2024"] * 3)
    assert column(["01/02/2024"], date_order="month-first")[1] == [datetime(2024, 1, 2)]
    with pytest.raises(InputError, match="may have the year first"):
        column(["24-01-31", "24-02-15"])
    assert column(["24-01-31"], date_order="year-first")[1] == [datetime(2024, 1, 31)]
    assert column(["01.02.2024"])[1] == [datetime(2024, 2, 1)]
    assert read("a,b\n01/02/2024,01/31/2024\n").values["a"][0] == datetime(2024, 1, 2)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["NA", "None", "ZA", ""], ["NA", "None", "ZA", None]),
        (["Oslo", " oslo ", "Oslo", "LIMA"], ["Oslo", "Oslo", "Oslo", "LIMA"]),
        (["Yes", "Yes", "TRUE", "no", "no", "N"], ["Yes"] * 3 + ["no"] * 3),
        (
            ["TRUE", "TRUE", "FALSE", "FALSE", "1", "0"],
            ["TRUE"] * 2 + ["FALSE"] * 2 + ["TRUE", "FALSE"],
        ),
        (["T", "F", "N"], ["T", "F", "N"]),
        (["01234", "98101", "01234"], ["01234", "98101", "01234"]),
        (["4111111111111111", "4111111111111112"], ["4111111111111111", "4111111111111112"]),
        (["0", "1", "2", "3+"] * 5, ["0", "1", "2", "3+"] * 5),
        (["'0123", "'0456"], ["'0123", "'0456"]),
        (["+4915112345678", "+4915112345679"], ["+4915112345678", "+4915112345679"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
    ],
)
def test_categories(column, cells, values):
    assert column(cells)[:2] == ("category", values)


def test_text_and_codes(column):
    assert column([f"A{i}" for i in range(40)])[0] == "text"
    assert column([f"{i:05}" for i in range(40)])[1][7] == "00007"
    assert column([98101, 10001], name="Zip Code")[:2] == ("category", ["98101", "10001"])


def test_the_user_can_overrule_any_type(column):
    assert column(["007", "010"], types={"X": "number"})[:2] == ("number", [7, 10])
    assert column([20, 60, "20.0"], types={"x": "category"})[:2] == ("category", ["20", "60", "20"])
    assert column(["a", "a"], types={"x": "text"})[0] == "text"
    assert column([45355], types={"x": "date"})[1] == [datetime(2024, 3, 4)]
    with pytest.raises(InputError, match=r"no column 'xx'\. Did you mean 'x'"):
        column([1], types={"xx": "text"})
    with pytest.raises(InputError, match="must be one of number"):
        column([1], types={"x": "integer"})


def test_a_few_dates_among_many_words_are_read(read):
    rows = "pending,1\n" * 501 + "2024-03-04,2\n" + "pending,3\n" * 500
    table = read(f"due,n\n{rows}", types={"due": "date"})
    assert table.values.drop_nulls().rows() == [(datetime(2024, 3, 4), 2)]


def test_the_errors_of_libreoffice_are_missing(column):
    assert column(["Err:502", "1", "2", "Err:522", "3"]) == ("number", [None, 1, 2, None, 3], "")


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["01:01.25", "00:59.50", ""], [61.25, 59.5, None]),
        (["1:23.456", "45:10.3", "1:02:03.5"], [83.456, 2710.3, 3723.5]),
    ],
)
def test_a_time_with_a_fraction_ends_in_seconds(column, cells, seconds):
    kind, values, _ = column(cells)
    assert kind == "date"
    assert [v and (v - datetime(1970, 1, 1)).total_seconds() for v in values] == seconds


def test_milliseconds_are_dates_where_a_model_expects_them(read):
    like = read("day\n2024-01-02\n").columns
    table = read('[{"day": 1704189600500}, {"day": -315619200000}, {"day": 1704189600}]', like)
    moments = [datetime(2024, 1, 2, 10, 0, 0, 500_000), datetime(1960, 1, 1), None]
    assert table.values["day"].to_list() == moments


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2024/03/01 3:04:05 PM GMT+1", datetime(2024, 3, 1, 15, 4, 5)),
        ("2024/03/01 3:04:05\u202fPM GMT+5:30", datetime(2024, 3, 1, 15, 4, 5)),
        ("2024/03/01 3:04:05 AM GMT-10", datetime(2024, 3, 1, 3, 4, 5)),
        ("MAR2024", datetime(2024, 3, 1)),
    ],
)
def test_dates_of_google_forms_and_sas(column, cell, moment):
    assert column([cell, cell])[1] == [moment, moment]


def test_the_null_of_mysql_is_no_label_unless_a_model_has_it(read):
    text = "kind,n\na,1\n\\N,2\nb,3\n"
    assert read(text).values["kind"].to_list() == ["a", None, "b"]
    like = [Column("kind", "category", categories=("\\N", "a"))]
    assert read(text, like).values["kind"].to_list() == ["a", "\\N", "b"]


@pytest.mark.parametrize("odd", ["12.3 x", "40.00 CR"])
def test_cells_that_keep_measurements_from_being_numbers_are_named(column, odd):
    cells = ["1.5", odd, "2.25", odd, "7.1", odd]
    kind, _, notes = column(cells)
    assert kind == "category" and repr(odd) in notes
    assert column(cells, types={"x": "number"})[1] == [1.5, None, 2.25, None, 7.1, None]


@pytest.mark.parametrize("times", [1, 30, 3000])
@pytest.mark.parametrize(("mark", "unit"), [(".", ""), (",", ""), (".", " mg/L")])
def test_a_result_beyond_a_limit_is_read_as_the_limit(column, times, mark, unit):
    exact = [i + 0.25 for i in range(60)]
    cells = [*exact, *["<0.5", "> 100", "≤0.1", "<=2"] * times]
    kind, values, notes = column([f"{cell}{unit}".replace(".", mark) for cell in cells])
    assert (kind, values) == ("number", exact + [0.5, 100, 0.1, 2] * times)
    assert f"{4 * times:,} cells with only a limit" in notes and "in row 62" in notes


def test_a_limit_may_be_declared_missing(column):
    assert column(["1.5", "<0.5", ">9", "2"], missing=["<0.5"])[1] == [1.5, None, 9, 2]


@pytest.mark.parametrize("cells", [["1", "2", ">2"], ["<5", "5-10", ">10"], ["<=50", ">50"]])
def test_the_open_end_of_a_scale_is_a_label(column, cells):
    assert column(cells * 9)[:2] == ("category", cells * 9)


def test_a_limit_may_be_typed_for_a_model():
    table = table_of_pairs(["crp=<0.5"], [Column("crp", "number")])
    assert table.values.rows() == [(0.5,)]
    assert table.irregular == {"crp"}  # so it is written back as typed


def test_a_word_that_outnumbers_the_measurements_is_named(column):
    kind, _, notes = column([f"{i}.5" for i in range(20)] + ["ND"] * 80)
    assert kind == "category" and "because of cells such as 'ND'" in notes


@pytest.mark.parametrize(("text", "order"), [("{}/03/2024", "dmy"), ("03/{}/2024", "mdy")])
def test_days_that_a_spreadsheet_swapped_with_months_are_refused(saved, column, text, order):
    cells = [datetime(2024, day, 3) if day < 13 else text.format(day) for day in range(1, 25)]
    with xlsxwriter.Workbook(
        path := saved("", "a.xlsx"), {"default_date_format": "d/m/yy"}
    ) as book:
        book.add_worksheet().write_column(0, 0, ["day", *cells])
    with pytest.raises(InputError, match=r"row 14: .* swapped their days and months"):
        read_table(path)
    days = read_table(path, ReadOptions(date_order=order)).values["day"]
    assert (days[0], days[-1]) == (datetime(2024, 1, 3), datetime(2024, 3, 24))
    assert column([*cells, "2024-03-25 00:00:00"])[1][-1] == datetime(2024, 3, 25)


@pytest.mark.parametrize(
    "cells", [["1.021,50+", "7,50-", "3,00+"], ["+ 1.021,50 €", "- 7,50 €", "+ 3,00 €"]]
)
def test_a_bank_may_mark_a_credit_with_a_plus(column, cells):
    assert column(cells, ";") == ("number", [1021.5, -7.5, 3], "")


@pytest.mark.parametrize(("cell", "value"), [("90+", 90), ("250,000+", 250_000), ("4.11+", 4.11)])
def test_a_top_code_among_many_numbers_is_a_limit(column, cell, value):
    _, values, notes = column([*range(20, 60), cell])
    assert values[-1] == value and "only a limit" in notes


def test_a_month_may_follow_its_year(column):
    assert column(["2023 DEC", "2024-Jan"])[1] == [datetime(2023, 12, 1), datetime(2024, 1, 1)]


@pytest.mark.parametrize("cells", [["<5%", "5%", ">5%"], ["<0.5", "0.5", "0.5", "0.5", ">0.5"]])
def test_the_sides_of_one_threshold_stay_apart(column, cells):
    assert column(cells * 9)[:2] == ("category", cells * 9)


def test_a_monthly_series_is_not_taken_for_swapped_days(column):
    months = [datetime(2024, month, 1) for month in range(1, 13)]
    cells = [f"{month:%Y-%m-%d}" for month in months]
    assert column([*cells, "31/01/2024"])[1] == [*months, datetime(2024, 1, 31)]
    assert column([*cells, "13/01/2025"])[1] == [*months, datetime(2025, 1, 13)]
    with pytest.raises(InputError, match="swapped"):
        column([*cells, "13/01/2024"])


def test_fiscal_years_are_not_months(column):
    for mark in "-/":
        years = [f"{2000 + i}{mark}{i + 1:02}" for i in range(4, 13)]
        assert column(years)[1] == years
    assert column(["2010-11", "2010-12"])[1] == [datetime(2010, 11, 1), datetime(2010, 12, 1)]


def test_days_without_a_year_are_not_years(column):
    days = [f"{month}-{day:02}" for month in ("Jan", "Feb") for day in range(1, 29)]
    assert column(days)[1] == days
    assert column(["unsure", *days[1:28]])[1] == ["unsure", *days[1:28]]
    months = [datetime(year, month, 1) for year in range(2001, 2030) for month in (3, 9)]
    for some in months, months[20::2]:
        assert column([f"{month:%b-%y}" for month in some])[1] == some


def test_weeks_are_not_months(column):
    weeks = [f"2024-{week:02}" for week in range(1, 14)]
    assert column(weeks, name="Week no")[1] == weeks
    assert column(["2024-01-08"], name="week")[1] == [datetime(2024, 1, 8)]


@pytest.mark.parametrize("form", ["{}-W{:02}", "{}W{:02}", "{} w{:02}"])
def test_an_iso_week_is_its_monday(column, form):
    weeks = [(year, week) for year in (2020, 2026) for week in (1, 2, 52, 53)]
    mondays = [datetime.fromisocalendar(*week, 1) for week in weeks]
    assert column([form.format(*week) for week in weeks]) == ("date", mondays, "")


def test_ticked_boxes_are_not_fractions(column):
    ticked = [f"{a},{b}" for a in range(1, 6) for b in range(a + 1, 7)] * 3 + ["1,2,3", "2,3,5"]
    assert column(ticked) == ("category", ticked, "")
    assert column([*ticked[:-2], "1,2,3"], ";")[1][-2:] == [5.6, None]  # one is a slip


def test_a_day_may_end_at_24_o_clock(column):
    cells = ["31/01/2024 23:00", "31/01/2024 24:00", "2024-02-01T24:00:00"]
    moments = [datetime(2024, 1, 31, 23), datetime(2024, 2, 1), datetime(2024, 2, 2)]
    assert column(cells) == ("date", moments, "")


@pytest.mark.parametrize("form", ["-~{}.5", "(~{}.5~)", "-{}.5~kg", "~-{}.5 kg~", "-~$~{}.5"])
@pytest.mark.parametrize("space", ["\u00a0", "\u202f"])
def test_a_space_in_a_number_may_be_non_breaking(column, form, space):
    cells = [form.format(i).replace("~", space) for i in range(20)]
    assert column(cells)[1] == [-i - 0.5 for i in range(20)]


@pytest.mark.parametrize("name", ["version", "App Version", "osVersion", "version_no"])
def test_versions_are_labels(read, name):
    table = read(f"{name},conversion\n" + "1.1,1.1\n1.9,1.9\n1.10,1.10\n" * 4000)
    assert table.values[name][:3].to_list() == ["1.1", "1.9", "1.10"]
    assert table.values["conversion"][:3].to_list() == [1.1, 1.9, 1.1]
    assert "read as codes" in table.notes[0]


@pytest.mark.parametrize("thousand", [" 1,000.00 ", "1000.00"])
def test_the_dash_of_an_accounting_format_is_zero(read, thousand):
    rows = f'"{thousand}",1\n -   ,2\n-,3\n'
    assert read("x,n\n" + rows * 900).values["x"].to_list() == [1000, 0, None] * 900
    late = read("x,n\n" + "1.5,1\n" * 3000 + " -   ,2\n")
    assert late.values["x"][-1] == 0


def test_dotted_thousands_between_commas(column):
    assert column(["634", "1.392", "763", "1.025", "991", "2.100"])[1][:2] == [634, 1392]
    assert column(["634", "1.392", "763", "1.025", "991", "2.1"])[1][:2] == [634, 1.392]
    assert column(["Rp633.000", "Rp50.000"])[1] == [633_000, 50_000]


def test_labels_that_differ_only_in_case_stay_apart(read, column):
    assert column(["AA", "Aa", "aa", "Aa"])[1] == ["AA", "Aa", "aa", "Aa"]
    like = read("x,n\nAA,1\nAa,2\naa,3\n").columns
    assert read("x,n\n aa,1\n,2\n", like=like).values["x"].to_list() == ["aa", None]
    assert column(["Yes", "yes", "Yes"])[1] == ["Yes"] * 3


@pytest.mark.parametrize("null", ["NULL", "NaN", "nan", "<NA>"])
def test_a_programs_blank_is_no_label(column, null):
    assert column(["Nan", null, "Null", "None"])[1] == ["Nan", None, "Null", "None"]


@pytest.mark.parametrize(
    ("usual", "most", "value"), [(9, 40, 7), (0.2, 1, 0.07), (2, 3, None), (0.2, 6.2, None)]
)
def test_a_percentage_is_read_as_the_models_own_numbers(read, usual, most, value):
    like = read(f"x\n0\n0\n0\n{usual}\n{usual}\n{most}\n").columns
    if value is None:
        with pytest.raises(InputError, match="is a percentage, but the model learned"):
            table_of_pairs(["x=7%"], like)
    else:
        assert table_of_pairs(["x=7%"], like).values["x"].to_list() == [value]
    like = [Column("x", "number", unit="%", span=(0, most))]
    assert table_of_pairs(["x=7%"], like).values["x"].to_list() == [0.07]


def test_another_currency_than_the_models_is_named():
    [note] = table_of_pairs(["x=¥2500"], [Column("x", "number", unit="$")]).notes
    assert "is in ¥, but the model learned it in $" in note


def test_the_case_of_a_unit_matters_only_for_milli_and_mega():
    assert table_of_pairs(["x=2 KG"], [Column("x", "number", unit="kg")]).values["x"][0] == 2
    with pytest.raises(InputError, match="not a number in mW"):
        table_of_pairs(["x=2 MW"], [Column("x", "number", unit="mW")])


def test_three_decimals_among_whole_numbers_are_no_thousands(column):
    shares = [33.333, 66.667, 100, 100, 100, 50, 0, 83.333]
    assert column(shares)[1] == shares


@pytest.mark.parametrize(
    ("trained", "cells", "first"),
    [
        ("0.5 120.25 1.125 300", "1.125 2.500 4.625 100 250 300", 1.125),
        ("850 1.234 2.500 920 3.100 400 9", "1.234 2.500", 1234),
        ("3.01 7.98", "6.125%", 6.125),
        ("0.5 7.98", "<1% 2.5", 1),
    ],
)
def test_new_numbers_are_read_as_the_training_file_was(read, trained, cells, first):
    def text(cells):
        return "x,n\n" + "".join(f"{cell},1\n" for cell in cells.split())

    assert read(text(cells), like=read(text(trained)).columns).values["x"][0] == first


def test_case_matters_only_among_genotypes(column):
    assert column(["x", "X", "", "x"])[1] == ["x", "x", None, "x"]
    assert column(["Active", "active", "Active"])[1] == ["Active"] * 3
    assert column(["AA", "Aa", "aa", "NA"])[1] == ["AA", "Aa", "aa", "NA"]
    assert column(["AaBb", "aabb", "Aabb"])[1] == ["AaBb", "aabb", "Aabb"]


def test_codes_are_no_italian_months(column):
    codes = ["SET-01", "SET-02", "Gen-10", "OUT-49"] * 3
    assert column(codes)[1] == codes
    assert column(["set-24", "ott-24"])[1] == [datetime(2024, 9, 1), datetime(2024, 10, 1)]


def test_many_versions_are_no_dates(column):
    versions = [f"{major}.2.11" for major in range(4, 19)]
    assert column(versions * 3, name="version")[1] == versions * 3


@pytest.mark.parametrize("cell", ["0", " -   "])
def test_zero_is_no_date(read, cell):
    table = read(f"x,n\n2024-01-05,1\n{cell},2\n", like=read("x,n\n2024-01-05,1\n").columns)
    assert table.values["x"].to_list() == [datetime(2024, 1, 5), None]


def test_a_percentage_may_have_an_exponent(column):
    assert column(["12.5%", "5.5e-15%", "1E+3%"])[:2] == ("number", [0.125, 5.5e-17, 10])


@pytest.mark.parametrize(
    ("spell", "value"),
    [
        (lambda i: f"${100 * i:,}/mo", lambda i: 100 * i),
        (lambda i: f"£{i} pcm", lambda i: i),
        (lambda i: f"£{i}m" if i % 9 else f"£{i}k", lambda i: i * (1e6 if i % 9 else 1e3)),
        (lambda i: f"{i},5 €/m²", lambda i: i + 0.5),
        (lambda i: f"{i % 5 + 1}/5", lambda i: i % 5 + 1),
        (lambda i: f"{i}:15", lambda i: i + 0.25),
    ],
)
def test_rates_marks_and_hours_are_numbers(column, spell, value):
    assert column(map(spell, range(10, 50)))[:2] == ("number", list(map(value, range(10, 50))))


def test_minutes_beside_hours_are_not_taken_for_the_same_unit(column):
    cells = [*(f"{i}:15" for i in range(10, 60)), *(f"1:{i}:00" for i in range(10, 20))]
    assert column(cells)[0] != "number"


def test_two_numbers_in_a_cell_are_pointed_out(column):
    assert "one plain number to a cell" in column([f"{i}/81" for i in range(110, 150)])[2]


def test_never_is_no_date(column):
    kind, values, notes = column(["2024-01-31", "9999-12-31", "2024-02-29"])
    assert (kind, values[1:]) == ("date", [None, datetime(2024, 2, 29)])
    assert "'9999-12-31' in row 3" in notes


@pytest.mark.parametrize(
    "cells",
    [
        ["<$25k", "$25k", "$100k", ">$100k"] * 10,
        ["50:50", "60:40", "70:30"] * 10,
        ["2019/20"] * 10,
        [*(f"${i}/hr" for i in range(10, 40)), "$65,000"],
    ],
)
def test_bands_ratios_seasons_and_mixed_rates_stay_labels(column, cells):
    assert column(cells)[1] == cells
