"""Numbers that Polars parses along with the rows are those that their spelling would have given."""

import pytest

MANY = 300  # more rows than are looked at to plan the parse


def values_and_cells(table):
    assert table.cells.height == table.height
    return table.values.rows()


@pytest.mark.parametrize("first", ["NA", "7.25"])
def test_markers_among_numbers_are_missing_wherever_they_start(read, first):
    table = read(f"x,n,kind\n{first},1,NA\n" + "0.5,2,a\n" * MANY + "NA,?,NA\n1.5,NA,a\n")
    assert values_and_cells(table)[-2:] == [(None, None, "NA"), (1.5, None, "a")]
    assert not table.notes and table.cells.row(-2) == ("NA", "?", "NA")


@pytest.mark.parametrize("first", ["NA", "7.25"])
@pytest.mark.parametrize("last", ["", "1.5,3\n"])
def test_a_row_of_markers_is_no_blank_row(read, first, last):
    table = read(f"x,n\n{first},1\n" + "0.5,2\n" * MANY + "NA,NA\n" + last)
    assert values_and_cells(table)[MANY + 1] == (None, None)


def test_a_marker_among_codes_stays_a_label(read):
    table = read("zip,x,y\nNA,1,2\n" + "98101,2,3\n" * MANY)
    assert table.column("zip").categories == ("98101", "NA")


def test_a_late_thousands_point_among_decimal_commas(read):
    rows = "0,5;a.b\n" * MANY
    assert values_and_cells(read(f"x;kind\n{rows}"))[-1] == (0.5, "a.b")
    assert values_and_cells(read(f"x;kind\n{rows}1.234;a.b\n"))[-1] == (1234, "a.b")


def test_a_total_of_three_decimals_adds_up_with_a_decimal_comma(read):
    table = read("k;x\n" + "a;0,125\nb;0,5\nc;0,375\n" * 3 + "d;0,125\nTotal;3,125\n")
    assert len(values_and_cells(table)) == 10


@pytest.mark.parametrize("note", ["09:30", '"a,05"', "b"])
def test_a_late_leading_zero_is_told_from_those_of_other_columns(read, note):
    rows = "n,code,note\n" + f"1,12,{note}\n" * MANY
    assert values_and_cells(read(rows))[-1][:2] == (1, 12)
    assert values_and_cells(read(f"{rows}1,012,{note}\n"))[-1][:2] == (1, "012")


@pytest.mark.parametrize("header", [",a,b", "land,2019,2020"])
def test_a_header_repeats_among_numbers_whatever_its_names(read, header):
    part = f"{header}\n" + "".join(f"{i},{i}.5,{i}.25\n" for i in range(MANY))
    assert len(values_and_cells(read(part * 2))) == 2 * MANY


@pytest.mark.parametrize("late", ["+5", "-05", " 012", "\t012"])
def test_a_late_code_keeps_its_spelling(read, late):
    table = read("zip,x\n" + "98101,0.5\n" * MANY + f"{late},1.5\n")
    assert values_and_cells(table)[-1] == (late.strip(), 1.5)


@pytest.mark.parametrize("late", ["+34612345678", " 012"])
def test_a_late_code_shows_that_the_column_holds_codes(read, late):
    table = read("n,note\n" + "12,at 09:30 +01\n" * MANY + f"{late},b\n")
    assert values_and_cells(table)[-1] == (late.strip(), "b")


@pytest.mark.parametrize("first", ["NA", "7"])
@pytest.mark.parametrize("blank", ['""', " "])
def test_a_marker_beside_blank_strings_is_no_blank_row(read, first, blank):
    table = read(f"n,a,b\n{first},u,v\n" + "1,u,v\n" * MANY + f"NA,{blank},{blank}\n2,u,v\n")
    assert values_and_cells(table)[-2:] == [(None, None, None), (2, "u", "v")]


@pytest.mark.parametrize(
    ("late", "values"),
    [(" ?,  ", (None, None)), (" 012, NA", ("012", None)), (" -3, 1e3", (-3, 1000))],
)
def test_numbers_may_follow_a_space(read, late, values):
    table = read("k, l, n, x\n" + "a, b, 12, 0.5\n" * MANY + f"a, b,{late}\n")
    assert values_and_cells(table)[-1][2:] == values
