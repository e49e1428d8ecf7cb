"""A generated table, saved in any of the ways that people save tables, reads back equal."""

import csv
import gzip
import io
import json
from datetime import date, datetime

import pandas as pd
import polars as pl
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from thalweg.tables.read import read_table

NAMES = ["Größe", "share", "day", "town", "code", "remark"]
TOWNS = ["Zürich", "São Paulo", "NA", "None", "Washington, D.C."]
# This row settles the decimal mark and the order of dates, and shows that the codes are codes.
TELLING = (1234.5, 0.25, date(2024, 1, 31), "Zürich", "01234", "fine")

rows = st.lists(
    st.tuples(
        st.none() | st.integers(-(10**9), 10**9).map(lambda cents: cents / 100),
        st.integers(0, 1000).map(lambda thousandths: thousandths / 1000),
        st.none() | st.dates(date(1971, 1, 1), date(2040, 1, 1)),
        st.sampled_from(TOWNS),
        st.integers(0, 99999).map("{:05}".format),
        st.text('ab ,;|"\n', max_size=6).map(lambda text: f"x{text}x"),
    ),
    min_size=2,
    max_size=8,
).map(lambda rows: [*rows, TELLING])

AMOUNTS = [
    repr,
    "{:,.2f}".format,
    "${:,.2f}".format,
    lambda x: f"({-x:,.2f})" if x < 0 else f" {x:,.2f} ",
    lambda x: f"{x:_.2f} €".replace("_", " "),
]
DAYS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %B %Y", "%b %d, %Y", "%Y%m%d"]


def assert_reads_back(path, table):
    def typed(cell):
        return datetime(cell.year, cell.month, cell.day) if isinstance(cell, date) else cell

    assert read_table(path).values.rows() == [tuple(map(typed, row)) for row in table]


@settings(max_examples=80)
@given(table=rows, data=st.data())
def test_text_files(tmp_path_factory, table, data):
    def choose(*options):
        return data.draw(st.sampled_from(options))

    separator, newline = choose(*",;\t|"), choose("\n", "\r\n")
    marks = choose({}, str.maketrans(",.", ".,"))
    amount, share = choose(*AMOUNTS), choose(repr, "{:.1%}".format)
    day, missing = choose(*DAYS), choose("", "NA", "?", "-", "#DIV/0!")
    lines = [
        [
            missing if x is None else amount(x).translate(marks),
            share(p).translate(marks),
            missing if d is None else d.strftime(day),
            *labels,
        ]
        for x, p, d, *labels in table
    ]
    above = choose([], [NAMES], [["Quarterly report"], [], NAMES])
    below = choose([], [[]], [["Total", "", "", "", "", ""]])
    text, trailing = io.StringIO(), choose([], [""])
    quoting = choose(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    writer = csv.writer(text, delimiter=separator, lineterminator=newline, quoting=quoting)
    writer.writerows(line + trailing for line in above + lines + below)
    content = choose("", f"sep={separator}{newline}") + text.getvalue()
    path = tmp_path_factory.mktemp("text") / "table"
    encoded = content.encode(choose("utf-8", "utf-8-sig", "utf-16", "cp1252"))
    path.write_bytes(choose(bytes, gzip.compress)(encoded))
    assert_reads_back(path, table)


def save_xls(table, path):
    book = xlwt.Workbook()
    sheet, style = book.add_sheet("data"), xlwt.easyxf(num_format_str="d-mmm-yy")
    for i, row in enumerate([NAMES, *table]):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell, style if isinstance(cell, date) else xlwt.Style.default_style)
    book.save(path)


def save_json_lines(table, path):
    lines = (json.dumps(dict(zip(NAMES, row, strict=True)), default=str) for row in table)
    path.write_text("\n".join(lines))


SAVERS = {
    "xlsx": lambda table, path: pl.DataFrame(table, NAMES, orient="row").write_excel(path),
    "parquet": lambda table, path: pl.DataFrame(table, NAMES, orient="row").write_parquet(path),
    "ods": lambda table, path: pd.DataFrame(table, columns=NAMES).to_excel(path, index=False),
    "xls": save_xls,
    "jsonl": save_json_lines,
}


@pytest.mark.parametrize("suffix", SAVERS)
@settings(max_examples=8)
@given(table=rows)
def test_typed_formats(tmp_path_factory, suffix, table):
    path = tmp_path_factory.mktemp(suffix) / f"table.{suffix}"
    SAVERS[suffix](table, path)
    assert_reads_back(path, table)
