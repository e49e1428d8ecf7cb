"""Text as R, pandas and a database's shell print it."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from thalweg.errors import InputError

SMALL = 1 << 16


@pytest.mark.parametrize("separator", " \t,;")
@pytest.mark.parametrize("names", [("2", "5", "9"), ("9", "2", "2.1"), ("4", "NA", "NA.1")])
@pytest.mark.parametrize("header", [["a"], ["a", "b"]])
def test_r_names_no_column_of_row_names(read, header, names, separator):
    rows = [[f'"{name}"', *[f"{i}.5"] * len(header)] for i, name in enumerate(names)]
    lines = [[f'"{name}"' for name in header], *rows]
    values = read("".join(separator.join(line) + "\n" for line in lines)).values
    assert values.columns == ["column_1", *header]
    assert values["a"].to_list() == [0.5, 1.5, 2.5]


@pytest.mark.parametrize(
    "text", ["a\tb\n2\t1\t1\n5\t2\t2\n9\t3\t3\n", '"a","b"\n"2",1,5\n"2",2,5\n']
)
def test_numbers_that_may_be_data_are_not_taken_for_row_names(read, text):
    with pytest.raises(InputError, match="has 2 names"):
        read(text)


def test_marks_within_r_s_quotes_separate_nothing(read):
    table = read('"note" "x"\n"a, b" 1,5\n"c; \\"d\\"" 2,5\n')
    assert table.values.rows() == [("a, b", 1.5), ('c; "d"', 2.5)]


@pytest.mark.parametrize("name", ["", '"{}" '])
def test_a_date_and_its_time_under_one_name_are_one_cell(read, name):
    rows = (f'{name.format(2 * i)}{i} 2024-03-04 10:30:00 "a"\n' for i in range(9000))
    table = read('"id" "at" "kind"\n' + "".join(rows), memory=SMALL)
    assert table.pieces.count > 1
    assert table.values.row(-1)[-3:] == (8999, datetime(2024, 3, 4, 10, 30), "a")


def test_a_date_and_a_time_with_a_name_each_stay_apart(read):
    table = read("day time x\n" + "2024-03-04 10:30:00 5\n" * 4)
    assert table.values["day"].to_list() == [datetime(2024, 3, 4)] * 4


def test_one_column_of_decimal_commas_may_have_gaps_and_whole_numbers(read):
    table = read('"price"\n833,25\nNA\n2700\n12,5\n')
    assert table.values["price"].to_list() == [833.25, None, 2700, 12.5]


FACTORS = '"ok","town"\n' + 'TRUE,"Oslo"\nNA,NA\nFALSE,"Na"\n' * 9000


def test_r_s_bare_na_is_missing_among_labels(read):
    table = read(FACTORS, memory=SMALL)
    assert table.values.rows()[:3] == [("TRUE", "Oslo"), (None, None), ("FALSE", "Na")]
    assert table.cells.row(1) == ("NA", "NA")


def test_na_stays_a_label_where_the_file_or_a_model_has_one(read):
    quoted = read(FACTORS + 'TRUE,"NA"\n', memory=SMALL)
    assert quoted.values["town"][-1] == "NA"
    assert read(FACTORS, like=quoted.columns).values["town"][1] == "NA"
    assert read('"region","x"\nNA,1\nEU,2\n').values["region"][0] == "NA"


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("footer", ["", "\n(3 rows affected)\n"])
def test_dashes_under_the_names_show_where_each_cell_is(read, ending, footer):
    text = (
        "price   town       sold on   \n"
        "------  ---------  ----------\n"
        "833.25  New York   2024-03-04\n"
        '        "Hub", UK  2024-03-05\n'
        "12\n"
    )
    table = read((text + footer).replace("\n", ending))
    assert table.values.to_dict(as_series=False) == {
        "price": [833.25, None, 12],
        "town": ["New York", '"Hub", UK', None],
        "sold on": [datetime(2024, 3, 4), datetime(2024, 3, 5), None],
    }


def test_dashes_say_nothing_of_values_that_are_not_lined_up(read):
    assert read("length  width\n------  -----\n1 2\n3 4\n").values.rows() == [(1, 2), (3, 4)]


@pytest.mark.parametrize("blank", [0.03, 0.3])
@pytest.mark.parametrize("above", ["", "Sales\n\n"])
@pytest.mark.parametrize("rows", [40, 9000])
def test_lined_up_columns_show_which_cells_are_blank(read, rows, above, blank):
    rng = np.random.default_rng(0)
    values = (10 ** rng.uniform(0, 4, (rows, 4))).round(1)
    values[:, [0, 1, 3]] = np.where(rng.random((rows, 3)) < blank, np.nan, values[:, [0, 1, 3]])
    text = pd.DataFrame(values, columns=["size", "rooms", "age", "price"]).to_string(
        na_rep="", index=False
    )
    table = read(f"{above}{text}\n", memory=SMALL)
    assert table.values.columns == ["size", "rooms", "age", "price"]
    assert_array_equal(table.values.to_numpy(), values)


@pytest.mark.parametrize("place", [3, 21])
def test_a_blank_between_single_spaces_is_refused(read, place):
    lines = ["size rooms price", *(f"{7**i} {i} {i}.5" for i in range(20))]
    lines.insert(place, "576 444.5")
    with pytest.raises(InputError, match=f"row {place + 1}: 2 cells.*which cells are blank"):
        read("\n".join(lines))


def test_a_short_footer_between_spaces_is_no_row_with_blanks(read):
    rows = "".join(f"{7**i} {i} {i}.5\n" for i in range(12))
    assert read(f"size rooms price\n{rows}\nSource: census\n").values["rooms"][:12].sum() == 66


def test_rows_of_html_are_refused(read):
    with pytest.raises(InputError, match="not a table"):
        read("<TR><TH>price</TH>\n</TR>\n<TR><TD>5</TD>\n</TR>\n")


@pytest.mark.parametrize("form", ['="{}"', '"=""{}"""'])
def test_a_formula_that_only_guards_a_cell_is_taken_off(read, form):
    line = ",".join(map(form.format, ["007", "1.5", "a,b"])) + ',"x=""y"""\n'
    table = read("code,size,kind,note\n" + line * 9000, memory=SMALL)
    assert table.values.unique().rows() == [("007", 1.5, "a,b", 'x="y"')]


def test_eurostat_s_commas_are_within_its_first_column(read):
    rows = "".join(f"A,PC,G{i}\t{i}.5 \t{i % 2 or ':'} \t{i}.1 \n" for i in range(20))
    table = read("freq,unit,geo\\TIME\t2020 \t2021 \t2022 \n" + rows)
    assert table.values.columns[1:] == ["2020", "2021", "2022"]
    assert table.values.row(2) == ("A,PC,G2", 2.5, None, 2.1)


@pytest.mark.parametrize("line", ["{}\t,{}\t\n", "\t{},\t{}\n", "{},\t{}\n", "{},{}\t\n"])
def test_a_tab_beside_a_comma_separates_nothing(read, line):
    text = "".join(line.format(*row) for row in [("a", "b"), (1, 2.5), (3, 4.5), (5, 6.5)])
    assert read(text).values.rows() == [(1, 2.5), (3, 4.5), (5, 6.5)]


@pytest.mark.parametrize("gap", ["", "\n"])
def test_json_may_be_an_array_of_rows(read, gap):
    text = f'[["NAME","POP","state"],{gap}["Ada, ID","5","01"],{gap}["Bay",null,"12"]]'
    assert read(text).values.to_dict(as_series=False) == {
        "NAME": ["Ada, ID", "Bay"],
        "POP": [5, None],
        "state": ["01", "12"],
    }


@pytest.mark.parametrize("text", ["[[1, 2], [3, 4]]", '[["a", "b"], [3]]', '[["a", "5"], [3, 4]]'])
def test_an_array_of_rows_needs_a_name_for_each_value(read, text):
    with pytest.raises(InputError, match="array of arrays"):
        read(text)


@pytest.mark.parametrize("line", ["{}, \t{}\n", "{}; {} \t \n"])
def test_nor_does_a_tab_among_the_spaces_beside_one(read, line):
    text = "".join(line.format(*row) for row in [("a", "b"), (1, 25), (3, 45), (5, 65)])
    assert read(text).values.rows() == [(1, 25), (3, 45), (5, 65)]


def test_a_tab_in_quotes_separates_nothing(read):
    assert read('id,"a\tb",x\n' + '1,"p\tq",2\n' * 9).values.rows() == [(1, "p\tq", 2)] * 9
