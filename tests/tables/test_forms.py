"""Cells as survey tools, labs, statistics offices and watches write them."""

from itertools import combinations

import pytest

from thalweg.tables.column import Column


@pytest.mark.parametrize("times", [1, 30, 1000])
@pytest.mark.parametrize("form", ["{} - {}", "{}={}", "{} ({})", "{}: {}"])
def test_the_named_ends_of_a_scale_are_its_numbers(column, form, times):
    cells = [form.format(1, "Not at all likely"), "2", "3", "4", form.format(5, "Très sûr")]
    kind, values, notes = column(cells * times)
    assert (kind, values) == ("number", [1, 2, 3, 4, 5] * times)
    assert "with a remark" in notes


@pytest.mark.parametrize(
    "odd", ["6 - N/A", "9 = Don't know", "99 - Keine", "3 (months)", "1-May", "2-Okt", "2 - or 3"]
)
def test_what_is_off_a_scale_is_not_read_as_a_step(column, odd):
    assert column([*"12345" * 9, odd])[1][-1] is None


@pytest.mark.parametrize(
    "cells",
    [
        ["1 - Poor", "2", "3", "4", "5 - Great", "9 - Keine Angabe"],
        [*"12345", "6 - Weiß nicht"],
        [*"12345", "0 - Did not use"],
        [*"456", "5-speed auto", "5-speed manual"],
        [*"67", "8 (UK)", "8 (US)"],
        [*"12345", "5*", "5**"],
    ],
)
def test_labels_beside_numbers_are_not_merged_into_a_scale(column, cells):
    assert column(cells * 20)[0] == "category"


@pytest.mark.parametrize("odd", ["6 (mos)", "2 (GB)", "3 d"])
def test_a_unit_is_no_remark_among_measurements(column, odd):
    assert column([*map(str, range(11, 60)), odd])[1][-1] is None


def test_a_step_is_the_same_with_any_dash_or_space(column):
    tops = ["5 - Great", "5 – Great", "5—great", "5\u00a0-\u00a0Great"]
    assert column(["1 - Poor", *"234", *tops] * 5)[:2] == ("number", [1, 2, 3, 4, 5, 5, 5, 5] * 5)


def test_a_scale_need_not_show_both_ends(column):
    assert column(["3", "4", "2", "5 - Great"] * 5)[1][:4] == [3, 4, 2, 5]
    like = [Column("x", "number", span=(2, 5))]
    assert column(["1 - Poor", "9 - Keine Angabe"], like=like)[1] == [1, None]


def test_labels_that_all_begin_with_a_code_stay_labels(column):
    assert column(["1 - Sales", "2 - Legal", "3 - Stores"] * 9 + ["4"])[0] == "category"


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("flags", [["", "", " p", " bu"], ["", " J", "*"], [" p", " p", " e", ""]])
def test_a_flag_does_not_hide_a_value(column, flags, mark):
    cells = [f"{i}{mark}5{flags[i % len(flags)]}" for i in range(1, 40)]
    assert column(cells)[:2] == ("number", [i + 0.5 for i in range(1, 40)])


def test_another_unit_is_no_flag(column):
    like = [Column("x", "number", unit="km", span=(1, 9))]
    assert column(["5 km", "3 U"], like=like)[1] == [5, None]


def test_pence_are_not_read_as_pounds(column):
    assert column([f"£{i}.20" for i in range(1, 30)] + ["99 p"])[1][-2:] == [29.2, None]
    like = [Column("x", "number", unit="£", span=(1, 9))]
    assert column(["2.50", "99 p"], like=like)[1] == [2.5, None]


@pytest.mark.parametrize("seconds", [(60, 4000), (2100, 3630), (3570, 7000)])
def test_times_on_both_sides_of_an_hour_are_minutes(column, seconds):
    times = range(*seconds, 7)
    cells = [f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}".removeprefix("0:") for s in times]
    assert column(cells)[:2] == ("number", pytest.approx([s / 60 for s in times]))


@pytest.mark.parametrize("cells", [["23:10", "37:30:00", "8:15"], ["0:10:05", "1:20:07", "25:10"]])
def test_hours_and_times_of_day_are_not_taken_for_minutes(column, cells):
    assert column(cells * 5)[0] != "number"


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["7h 30min", "8h", "6 h 15 m", "45m"], [7.5, 8, 6.25, 0.75]),
        (["12 mins 30 secs", "1 min 6 secs", "30 secs", "1 hour 2 mins"], [12.5, 1.1, 0.5, 62]),
        (["45 min", "1,5 hours", "20 min", "5 min"], [45, 90, 20, 5]),
        (["7h\u00a030min", "8\u202fh", "6 h 15 m", "45m"], [7.5, 8, 6.25, 0.75]),
        (["3 days", "2 weeks", "1 day", "12 hours"], [3, 14, 1, 0.5]),
    ],
)
def test_durations_in_words_are_counted_in_one_unit(column, cells, values):
    assert column(cells)[:2] == ("number", pytest.approx(values))


@pytest.mark.parametrize(
    "cells",
    [
        ["2h", "5d", "9s", "7h"],
        ["3 days", "2 h", "3m", "4 days"],
        ["6 m", "3 m", "2 w"],
        ["100 m", "400 m", "24 h"],
        ["48W 94H", "30W 20H", "36W 80H"],
    ],
)
def test_cards_and_months_are_no_durations(column, cells):
    assert column(cells)[0] == "category"


def test_a_model_takes_a_duration_in_any_unit(column):
    like = [Column("x", "number", unit="s", span=(1, 9e6))]
    assert column(["30 days", "1h 1s", "7", "250 ms"], like=like)[1] == [2_592_000, 3601, 7, 0.25]


@pytest.mark.parametrize("form", ["{} / 15", "{} sq ft"])
def test_a_unit_may_have_spaces_that_do_not_break(column, form):
    cells = [form.format(i).replace(" ", "\u00a0") for i in range(1, 16)]
    assert column(cells)[:2] == ("number", list(range(1, 16)))


def test_a_quiz_s_score_is_a_number(column):
    assert column(["14.00 / 15", "9.00 / 15", "9.00 / 15"])[1] == [14, 9, 9]
    like = [Column("x", "number", unit="/ 15", span=(1, 15))]
    assert column(["14/15", "9 / 20"], like=like)[1] == [14, None]
    assert column(["120 / 80", "130 / 85", "118 / 79"])[0] == "category"


def test_two_ticked_boxes_are_no_fraction(column):
    picks = [f"{a},{b}" for a, b in combinations(range(1, 6), 2)] * 3 + ["1", "4"]
    assert column(picks)[0] == "category"
    assert column([*picks, "3,1"])[0] == "number"
    assert column([f"1,{i}" for i in range(2, 10)] * 5)[0] == "number"
    assert column(["1,3", "1,5", "1,7", "2", "2,3", "2,5", "2,7", "3,7"] * 5)[0] == "number"


def test_na_is_missing_among_the_truth_values_of_r(column):
    assert column(["TRUE", "NA", "FALSE"])[1] == ["TRUE", None, "FALSE"]
    assert column(["NA"], like=[Column("x", "category", categories=("FALSE", "TRUE"))])[1] == [None]
    assert column(["yes", "NA", "no"])[1] == ["yes", "NA", "no"]
