"""Tables that were laid out for the eye: with borders, or lined up with spaces."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from thalweg.errors import InputError

NAMES = ["town", "floor area", "price"]
ROWS = [("New York", 50.5, 100), ("Oslo", None, 150), ("Lima, Peru", 70, 275)]
HEAD = "| town       | floor area | price |\n"
LINES = [
    "| New York   |       50.5 |   100 |\n",
    "| Oslo       |       NULL |   150 |\n",
    "| Lima, Peru |         70 |   275 |\n",
]
BODY, RULE = "".join(LINES), "+------------+------------+-------+\n"
DOUBLE = RULE.replace("-", "=")
TYPES = "|  varchar   |   double   | int64 |\n"


def boxed(text):
    return text.translate(str.maketrans("|-+", "│─┼"))


def unboxed(text):
    return "".join(line[1:-1].rstrip() + "\n" for line in text.splitlines())


DRAWN = {
    "mysql": f"mysql> select a, b, c;\n{RULE}{HEAD}{RULE}{BODY}{RULE}3 rows in set (0.00 sec)\n",
    "psql": unboxed(HEAD + RULE + BODY) + "(3 rows)\n\n",
    "sqlite": boxed(RULE + HEAD + RULE + BODY + RULE),
    "duckdb": boxed(f"{RULE}{HEAD}{TYPES}{RULE}{BODY}{RULE}| 3 rows    3 columns |\n{RULE}"),
    "polars": str(pl.DataFrame(ROWS, NAMES, orient="row")),
    "markdown": f"## Sales\n\n{HEAD}|:--|--:|--:|\n{BODY}",
    "org": f"{HEAD}|{RULE[1:-2]}|\n{BODY}",
    "rest": RULE + HEAD + DOUBLE + RULE.join(LINES) + RULE,
}


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("program", DRAWN)
def test_borders_are_not_cells(read, program, ending):
    table = read(DRAWN[program].replace("\n", ending))
    assert (table.values.columns, table.values.rows()) == (NAMES, ROWS)
    assert not any("too few" in note or "blank column" in note for note in table.notes)


@pytest.mark.parametrize("cell", ["a|b     ", r"a\|b"])
def test_a_bar_may_be_in_a_cell(read, cell):
    text = (RULE + HEAD + RULE + BODY).replace("New York", cell)
    assert read(text).values.row(0) == ("a|b", 50.5, 100)


def test_one_column_in_a_box(read):
    text = "+---+\n| n |\n+---+\n| 4 |\n| 7 |\n+---+\n2 rows in set\n"
    assert read(text).values.to_dict(as_series=False) == {"n": [4, 7]}


@pytest.mark.parametrize(
    "text",
    [
        DRAWN["rest"].replace(LINES[0], LINES[0] + "| City       |            |       |\n"),
        DRAWN["psql"].replace("York   |       50.5 |   100", "York  +| 50.5 | 100\n City | |"),
    ],
)
def test_a_wrapped_cell_is_refused(read, text):
    with pytest.raises(InputError, match="several lines, at 'City'"):
        read(text)


def sales(rows, towns=("New York", "Oslo", "Rio de Janeiro", "Lima, Peru")):
    rng = np.random.default_rng(0)
    numbers = rng.uniform(5, 900, rows).round(1), rng.integers(1, 9999, rows)
    return pd.DataFrame(dict(zip(NAMES, [np.resize(towns, rows), *numbers], strict=True)))


@pytest.mark.parametrize("order", [[0, 1, 2], [1, 0, 2], [2, 1, 0]])
@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize(
    "frame",
    [
        sales(9),
        sales(9).iloc[[7, 2, 5, 4]],
        sales(9, ["x"]),
        sales(9, ["New York", "Oslo"]),
        sales(9, ["New York", "Los Angeles"]),
        sales(9, ["Group 1", "Group 2"]),
    ],
)
def test_lined_up_names_and_labels_may_hold_spaces(read, frame, index, order):
    frame = frame.iloc[:, order]
    values = read(frame.to_string(index=index)).values
    assert values.columns == ["column_1"] * index + list(frame)
    assert values.rows() == list(frame.itertuples(index=index, name=None))


def test_a_late_label_may_be_wider_than_the_first_ones(read):
    frame = sales(9000, ["New York", "Oslo"])
    frame.loc[8999, "town"] = "Santa Cruz de la Sierra"
    table = read(f"Sales\n{frame.to_string()}\n\n[9000 rows x 3 columns]\n", memory=1 << 16)
    assert table.values.rows() == list(frame.itertuples(name=None))


@pytest.mark.parametrize("mark", [",", ";", ""])
def test_a_title_with_a_number_is_not_lined_up_with_the_columns(read, mark):
    rows = [["town", "size", "price"], ["Oslo", "10", "7"], ["Rome", "20", "8"], ["Rio", "5", "9"]]
    text = "".join(f"{a + mark:<6}{b + mark:<7}{c}\n" for a, b, c in rows)
    values = read("Sales 2024\n" + text).values
    assert (values.columns, values.row(2)) == (rows[0], ("Rio", 5, 9))


def test_r_sets_columns_one_space_apart(read):
    text = "      town area price\n1 New York 50.5   100\n2     Oslo   NA   150\n"
    assert read(text).values.rows() == [(1, *ROWS[0]), (2, *ROWS[1])]


@pytest.mark.parametrize("keys", [["town"], ["town", "kind"]])
def test_the_index_of_pandas_is_named_and_filled_in(read, keys):
    frame = sales(12).assign(kind=["flat", "house", "barn"] * 4).groupby(keys)[NAMES[1:]].max()
    values = read(frame.to_string()).values
    assert values.columns == [*keys, *frame]
    assert values.rows() == list(frame.reset_index().itertuples(index=False, name=None))


def test_more_names_than_cells_between_spaces_are_refused(read):
    with pytest.raises(InputError, match="any name that holds a space"):
        read("town floor area price\n" + "Oslo 50.5 100\nRome 7 2\n" * 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (sales(99).to_string(max_rows=10), "omits"),
        (sales(99, ["x"]).to_string(max_cols=2), "omits"),
        (str(pl.DataFrame({"a": range(99), "b": range(99)})), "omits"),
        (str(pl.DataFrame(np.eye(3, 40))), "omits"),
        (DRAWN["duckdb"].replace("Oslo", "·").replace("NULL", "·").replace("150", "·"), "omits"),
        (sales(9).to_string(line_width=35), "go on below"),
        ("  a b\n1 5 6\n2 7 8\n3 1 1\n  c d\n1 2 3\n2 4 4\n3 0 9\n", "go on below"),
    ],
)
def test_a_printout_that_is_not_whole_is_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_markdown_s_bold_type_is_taken_off(read):
    text = DRAWN["markdown"].replace("town", "**town**").replace("50.5", "**50.5**")
    assert read(text).values.select(NAMES).rows() == ROWS


def test_a_box_without_bars_between_its_columns_is_refused(read):
    with pytest.raises(InputError, match="no bars between"):
        read("   +---------+\n   | a     b |\n   |---------|\n1. | 5     6 |\n")


@pytest.mark.parametrize(
    ("head", "mark", "names"),
    [
        ("Sales | 2024\n------------\na,b,c\n", ",", ["a", "b", "c"]),
        ("a,P(x|y),c\n----------\n", ",", ["a", "P(x|y)", "c"]),
        ("a\tPr(>|t|)\tc\n---\t---\t---\n", "\t", ["a", "Pr(>|t|)", "c"]),
        ("|b|c\n---|---|---\n", "|", ["column_1", "b", "c"]),
    ],
)
def test_a_bar_over_dashes_need_not_be_a_border(read, head, mark, names):
    values = read(head + "1,2,3\n4,5,6\n".replace(",", mark) * 5).values
    assert (values.columns, values.rows()) == (names, [(1, 2, 3), (4, 5, 6)] * 5)


def test_cells_between_bars_may_be_in_quotes(read):
    values = read('"a"|"b"|"c"\n---|---|---\n' + '1|"x|y"|"2"\n' * 9).values
    assert (values.columns, values.rows()) == (["a", "b", "c"], [(1, "x|y", 2)] * 9)


@pytest.mark.parametrize("cell", ["see\n| a | b |\n|---|---|\n| 1 | 2 |\nend", "a | b\n--- | ---"])
def test_a_drawn_table_may_be_one_cell_of_a_csv(read, cell):
    values = read(f'id,body,votes\n1,"{cell}",3\n' + "2,text,4\n" * 30).values
    assert values.rows() == [(1, cell, 3), *[(2, "text", 4)] * 30]


@pytest.mark.parametrize("header", ["", "id  kind count\n"])
@pytest.mark.parametrize("kinds", [["male", "female"], [924, 14]])
def test_a_number_one_space_from_its_neighbour_is_a_column(read, header, kinds):
    rows = [(i, kinds[i % 2], 100 + i) for i in range(20)]
    text = "".join(f"{i:<2}  {kind} {count}\n" for i, kind, count in rows)
    assert read(header + text).values.rows() == rows


def test_padded_commas_separate_though_a_comment_has_none(read):
    rows = [(i, i + 0.5, i % 7) for i in range(30)]
    text = "".join(f"{a:5},  {b:5},  {c:4}\n" for a, b, c in rows)
    assert read("# time     x      y\n" + text).values.rows() == rows


def test_two_dots_mark_missing_values_unless_pandas_printed_them(read):
    values = read("a b\n" + "1 2\n" * 5 + ".. ..\n" + "3 4\n" * 5).values
    assert values.rows() == [(1, 2)] * 5 + [(None, None)] + [(3, 4)] * 5
    for index in range(70), [f"r{i}" for i in range(70)]:
        with pytest.raises(InputError, match="omits"):
            read(pd.DataFrame({"a": 1, "b": 2}, index).to_string(max_rows=10))


def test_a_cell_between_bars_may_end_in_a_backslash(read):
    values = read("a|b|c\n---|---|---\n" + "1|C:\\x\\|2\n3|x\\|y|4\n" * 5).values
    assert values.rows() == [(1, "C:\\x\\", 2), (3, "x|y", 4)] * 5


def test_a_drawn_table_is_described_as_such(read):
    assert read(DRAWN["markdown"]).description == "UTF-8, table with borders"
