"""Formats, several files, standard input, data frames and the bundled tables."""

import io
import re
import subprocess
import sys
import uuid
from contextlib import suppress
from datetime import date, datetime, time

import numpy as np
import odf.opendocument
import odf.table
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
import xlwt

from thalweg.errors import InputError
from thalweg.tables.features import cycles_of
from thalweg.tables.profile import Profile
from thalweg.tables.read import ReadOptions, read_table

ROWS = [
    {"n": 1.5, "kind": "a", "day": datetime(2024, 1, 31), "flag": "true"},
    {"n": None, "kind": None, "day": None, "flag": "false"},
]
COLUMNS = {
    "n": [1.5, np.nan],
    "kind": ["a", None],
    "day": [date(2024, 1, 31), None],
    "flag": [True, False],
}


@pytest.mark.parametrize(
    "data",
    [
        COLUMNS,
        ROWS,
        pl.DataFrame(COLUMNS),
        pl.LazyFrame(COLUMNS),
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).astype({"kind": "category", "day": "datetime64[ns]"}),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        dict(pd.DataFrame(COLUMNS).items()),
    ],
)
def test_frames_and_containers(data):
    assert read_table(data).values.to_dicts() == ROWS


MOMENTS = pd.to_datetime(["2024-01-01 10:00", None])


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (MOMENTS.tz_localize("Europe/Berlin"), datetime(2024, 1, 1, 10)),
        (MOMENTS - pd.Timestamp("2024-01-01"), 36_000),
        (pd.array([True, None]), "true"),
        (pd.array([3, None], "int64[pyarrow]"), 3),
        (pd.array(["a", None], "string[python]"), "a"),
        (pd.cut([1, 5], [0, 2]), "(0, 2]"),
    ],
)
def test_pandas_own_types(cells, first):
    assert read_table(pd.DataFrame({"x": cells})).values["x"].to_list() == [first, None]


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_json_in_each_of_pandas_layouts(read, orient):
    frame = pd.DataFrame({"a": [1, 2, 3], "b": ["x", None, "y"]})
    values = read(frame.to_json(orient=orient)).values
    assert values["a", "b"].rows() == [(1, "x"), (2, None), (3, "y")]


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
@pytest.mark.parametrize("index", [[*"pqr"], [2020, 2021, 2022], pd.date_range("2024", periods=3)])
@pytest.mark.parametrize("other", [[*"xyz"], [0.5, 1.0, 2.5]])
def test_json_with_named_rows(read, orient, index, other):
    frame = pd.DataFrame({"a": [1, 2, 3], "b": other}, index)
    values = read(frame.to_json(orient=orient, date_format="iso")).values
    assert values.to_dict(as_series=False) == {"column_1": list(index), **frame.to_dict("list")}


def test_json_of_an_empty_frame_is_refused(read):
    with pytest.raises(InputError, match="no rows"):
        read(pd.DataFrame({"a": [], "b": []}).to_json())


def test_json_whose_rows_might_be_columns_is_refused(read):
    frame = pd.DataFrame({"a": [1, 2, 3], "b": [4, 5, 6]}, [*"pqr"])
    assert read(frame.to_json()).values.columns == ["column_1", "a", "b"]
    with pytest.raises(InputError, match="'p', 'q' and 'r' may name either rows or columns"):
        read(frame.to_json(orient="index"))


def test_json_keys_that_are_years_name_columns(read):
    frame = pd.DataFrame({"2020": [1, 2], "2021": [3, 4]}, index=["p", "q"])
    assert read(frame.to_json()).values.rows() == [("p", 1, 3), ("q", 2, 4)]
    assert read(pd.DataFrame({"a": range(2000)}).to_json(orient="index")).height == 2000


def test_json_may_repeat_a_name(read):
    assert read('{"columns": ["a", "a"], "data": [[1, 2]]}').values.rows() == [(1, 2)]


def test_json_columns_are_lined_up_by_their_keys(read):
    table = read('{"a": {"0": 1, "1": 2}, "b": {"1": "y"}}')
    assert table.values.rows() == [(1, None), (2, "y")]


def test_mixed_objects_and_arrays():
    mixed = pd.DataFrame({"x": [1, "2.5", None, pd.NA], 7: [2**60, 1, 2, 3]})
    assert read_table(mixed).values.row(0) == (1, str(2**60))
    assert read_table(np.eye(2)).values.to_dicts()[0] == {"column_1": 1, "column_2": 0}
    with pytest.raises(InputError, match="differ in length"):
        read_table({"a": [1], "b": [1, 2]})
    with pytest.raises(InputError, match="not a table"):
        read_table(7)


def test_pandas_needs_no_pyarrow_and_a_small_file_no_detector():
    script = """
import sys
from thalweg.tables.read import read_table
read_table("houses")
assert not {"chardet", "clevercsv", "fastexcel", "narwhals", "psutil"} & set(sys.modules)
sys.modules["pyarrow"] = None
import pandas as pd
frame = pd.DataFrame({"a": ["x", None], "b": pd.array([1, None]), "c": pd.Categorical([1, 2])})
assert read_table(frame).values.rows() == [("x", 1, "1"), (None, None, "2")]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_glob_is_one_table(saved, tmp_path):
    saved("B,a\nz,3\n", "part-10.csv")
    saved("a,b\n1,x\n\n2,y\n", "part-2.csv")
    table = read_table(tmp_path / "part-*.csv")
    assert table.values.rows() == [(1, "x"), (2, "y"), (3, "z")]
    assert len(table.paths) == 2
    assert table.place(2).endswith("part-10.csv, row 2")
    saved("a,c\n1,x\n", "part-11.csv")
    with pytest.raises(InputError, match=r"has a column 'b', and .*part-11\.csv has not"):
        read_table(tmp_path / "part-*.csv")


def test_paths(saved, tmp_path):
    assert read_table(saved("a\n1\n", "sales [1].csv")).height == 1
    for name, message in {"no.csv": "no file", "*.tsv": "No file matches", "": "folder"}.items():
        with pytest.raises(InputError, match=message):
            read_table(tmp_path / name)


def test_standard_input_can_be_read_again_for_its_cells(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a,b\n" + b"1.50,x\n" * 50_000)))
    table = read_table("-", ReadOptions(memory=1))
    assert table.values["a"].sum() == 75_000
    assert table.cells["a"].to_list() == ["1.50"] * 50_000


def test_sheets(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Empty")
        book.add_worksheet("Notes").write_column(0, 0, ["note", "hello"])
        sheet = book.add_worksheet("Data")
        sheet.write("B2", "Measurements")
        for row, cells in enumerate([["x", "id"], [1.234567890123e-12, "007"], [1 / 3, "008"]], 3):
            sheet.write_row(row, 1, cells)
    table = read_table(path)
    assert table.values.rows() == [(1.234567890123e-12, "007"), (1 / 3, "008")]
    assert table.place(0).endswith(", row 5")
    assert "For 'Notes', give --sheet" in table.notes[1]
    for sheet in ("notes", 2):
        assert read_table(path, ReadOptions(sheet=sheet)).values.rows() == [("hello",)]
    with pytest.raises(InputError, match="Its sheets are 'Empty', 'Notes', 'Data'"):
        read_table(path, ReadOptions(sheet="Date"))


def write_ods_times(path, typed):
    sheet = odf.table.Table(name="Data")
    for n, cell in enumerate(["time", *typed], -1):
        sheet.addElement(row := odf.table.TableRow())
        cells = [{}, {"valuetype": "float", "value": n}]
        if n < 0:
            cells = [{"valuetype": "string", "stringvalue": name} for name in ("time", "n")]
        elif cell:
            cells[0] = {
                "valuetype": "time",
                "timevalue": re.sub(r"(\d+):(\d+):(\d+)", r"PT\1H\2M\3S", cell),
            }
        for attributes in cells:
            row.addElement(odf.table.TableCell(**attributes))
    book = odf.opendocument.OpenDocumentSpreadsheet()
    book.spreadsheet.addElement(sheet)
    book.save(path)


@pytest.mark.parametrize("name", ["work.csv", "work.xlsx", "1904.xlsx", "work.ods"])
def test_durations_run_past_a_day_and_below_zero(tmp_path, name):
    hours, path = [3, 25.5, None, 24, 100.25, 10, -6.5], tmp_path / name
    typed = ["03:00:00", "25:30:00", None, "24:00:00", "100:15:00", "10:00:00", "-06:30:00"]
    pl.DataFrame({"time": typed, "n": range(7)}).write_csv(path)
    if path.suffix == ".ods":
        write_ods_times(path, typed)
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path, {"date_1904": "1904" in name}) as book:
            sheet, form = book.add_worksheet(), book.add_format({"num_format": "[h]:mm"})
            sheet.write_column(0, 0, ["time", *(h and h / 24 for h in hours)], form)
            sheet.write_column(0, 1, ["n", *range(7)])
            sheet.write_column(0, 2, ["again", *(h and h / 24 for h in hours)], form)
    table = read_table(path)
    assert (table.values["time"].dt.epoch("s") / 3600).to_list() == hours
    assert (table.cells["time"].to_list(), table.notes) == (typed, [])
    profile = Profile.of(table.column("time"), table.values["time"])
    assert (profile.spelt(profile.low), profile.spelt(profile.high)) == ("-06:30", "100:15")
    assert not cycles_of(pl.concat([table.values["time"]] * 20))


def test_a_format_tells_long_durations_from_early_dates(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for j, (name, form) in enumerate({"spent": "[h]:mm", "born": "yyyy-mm-dd"}.items(), 1):
            sheet.write_column(2, j, [name, 1.5, 2, 30], book.add_format({"num_format": form}))
    assert read_table(tmp_path / "book.xlsx").cells.rows() == [
        ("36:00:00", "1900-01-01 12:00:00"),
        ("48:00:00", "1900-01-02 00:00:00"),
        ("720:00:00", "1900-01-30 00:00:00"),
    ]


@pytest.mark.parametrize("suffix", [".xlsx", ".ods"])
def test_the_merged_cells_of_a_pandas_index_are_filled(tmp_path, suffix):
    frame = pd.DataFrame({"region": [*"NNNSSW"], "shop": [*"abcdef"], "sales": [1, 2, 4, 8, 9, 3]})
    with pd.ExcelWriter(path := tmp_path / f"book{suffix}") as book:
        frame[3:].set_index(["region", "shop"]).to_excel(book, sheet_name="Notes")
        frame.set_index(["region", "shop"]).to_excel(book, sheet_name="Data")
    assert read_table(path).values.to_dict(as_series=False) == frame.to_dict("list")


def test_a_merged_cell_of_an_xls_file_fills_its_rows(tmp_path):
    book = xlwt.Workbook()
    book.add_sheet("Notes").write_merge(3, 5, 2, 2, "other")
    sheet = book.add_sheet("Data")
    sheet.write(1, 2, "region")
    sheet.write_merge(2, 3, 2, 2, "North")
    for i, cell in enumerate(["sales", 1, 2, 4], 1):
        sheet.write(i, 3, cell)
    book.save(tmp_path / "book.xls")
    assert read_table(tmp_path / "book.xls").values.rows() == [
        ("North", 1),
        ("North", 2),
        (None, 4),
    ]


def test_a_merged_cell_fills_its_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("Notes").merge_range("C4:C9", "other")
        sheet = book.add_worksheet("Data")
        sheet.merge_range("C2:C4", "North")
        sheet.merge_range("C5:C8", "South")
        sheet.write("C1", "region")
        sheet.write_column("D1", ["shop", "a", "b", "Total", "c", None, "d", "Total", "e"])
        sheet.write_column("E1", ["sales", 1, 2, 3, 4, None, 5, 9, 6])
    values = read_table(tmp_path / "book.xlsx").values
    assert values["region"].to_list() == ["North", "North", "South", "South", None]
    assert values["sales"].to_list() == [1, 2, 4, 5, 6]


def test_a_sheet_with_a_far_stray_cell_is_refused_before_it_fills_memory(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["x", 1, 2])
        sheet.write("XFD1048576", "stray")
    with pytest.raises(InputError, match="stray cell"):
        read_table(tmp_path / "far.xlsx")


@pytest.mark.parametrize(
    ("name", "shape", "target"),
    [("houses", (5, 2), "price"), ("ames", (2930, 15), "price"), ("penguins", (344, 8), "species")],
)
def test_bundled_tables(name, shape, target):
    table = read_table(name)
    assert (table.values.shape, table.default_target, table.notes) == (shape, target, [])


def test_a_real_file_outranks_a_bundled_name(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved("a\n1\n", "ames")
    assert (read_table("ames").height, read_table("ames").default_target) == (1, None)


def test_a_frame_remembers_booleans_and_integers():
    frame = pd.DataFrame(
        {"b": [True], "i": [1], "c": pd.Categorical([1]), "s": pd.Categorical(["1"])}
    )
    assert [column.native for column in read_table(frame).columns] == ["bool", "int", "int", ""]


def test_a_number_stored_in_a_workbook_is_never_in_doubt(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "mixed.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["x", 1.234, "2,5"])
    assert read_table(tmp_path / "mixed.xlsx").values["x"].to_list() == [1.234, 2.5]


@pytest.mark.parametrize(
    ("first", "second", "cell"),
    [
        ("a,b\n1650.5,1\n", "a;b\n1.650;1\n850;2\n", "1.650"),
        ("a;b\n13/02/2024;1\n", "a,b\n01/02/2024,1\n", "01/02/2024"),
    ],
)
def test_one_program_does_not_vouch_for_the_spelling_of_another(saved, first, second, cell):
    with pytest.raises(InputError, match=f"row 2 of 2.csv: '{cell}' can be read in two ways"):
        read_table([saved(first, "1.csv"), saved(second, "2.csv")])


def test_files_that_are_saved_differently_but_clearly_are_one_table(saved):
    files = [saved("a,b\n1.125,1\n2.5,1\n", "1.csv"), saved("a\tb\n3.125\t1\n", "2.csv")]
    assert read_table(files).values["a"].to_list() == [1.125, 2.5, 3.125]


@pytest.mark.parametrize("name", ["*", "^a.*$"])
def test_a_name_that_looks_like_a_pattern_is_a_name(read, name):
    for table in (read(f"{name},ab\n1,x\n2,\n"), read_table({name: [1, 2], "ab": ["x", None]})):
        assert table.values.drop_nulls(table.column(name).name).rows() == [(1, "x"), (2, None)]


def test_uuids_are_spelt_as_such(tmp_path):
    ids = [uuid.uuid5(uuid.NAMESPACE_DNS, str(n)) for n in range(3)]
    columns = {"id": [None, *(each.bytes for each in ids)]}
    columns["name"] = ["Strassxé 12 a b".encode()] * 4  # as long as a UUID, and with its variant
    pl.DataFrame(columns).write_parquet(tmp_path / "t.parquet")
    cells = read_table(tmp_path / "t.parquet").cells
    assert cells["id"].to_list() == [None, *map(str, ids)]
    assert cells["name"][0] == "Strassxé 12 a b"


def test_bytes_are_read_as_the_text_that_they_spell():
    table = read_table({"town": ["Köln".encode(), b"Bonn", None], "mixed": [b"a", "a", b"\xff"]})
    assert table.values.rows() == [("Köln", "a"), ("Bonn", "a"), (None, "\\xff")]


@pytest.mark.parametrize("length", ["D", "M", "Q", "Y"])
def test_pandas_periods_in_parquet_are_read_as_in_a_csv(read, length):
    frame = pd.DataFrame({"x": pd.PeriodIndex(["1969-11-30", None, "2024-02-29"], freq=length)})
    frame["n"] = [1, 2, 4]
    assert read(frame.to_parquet()).values.equals(read(frame.to_csv(index=False)).values)


def test_pandas_intervals_in_parquet_are_labels(read):
    table = read(pd.DataFrame({"x": pd.interval_range(0, 1)}).to_parquet())
    assert table.values.rows() == [('{"left": 0, "right": 1}',)]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (pd.to_datetime(["2024-01-02 10:00+05:30"]), r"time zone '\+05:30'"),
        (pd.period_range("2024", periods=2, freq="W"), "periods of 'W-SUN'"),
    ],
)
def test_parquet_types_that_cannot_be_read_are_named(read, cells, message):
    with pytest.raises(InputError, match=message):
        read(pd.DataFrame({"x": cells}).to_parquet())


def test_a_time_keeps_its_fraction_of_a_second():
    table = read_table({"x": [time(14, 0, 0, 250_000), time(1, 2)]})
    assert table.values["x"].dt.epoch("ms").to_list() == [50_400_250, 3_720_000]


def test_an_xls_file_that_is_cut_short_is_refused_or_whole(read):
    book, rows = xlwt.Workbook(), [(f"name {i}", i) for i in range(300)]
    sheet = book.add_sheet("Data")
    for i, row in enumerate([("name", "n"), *rows]):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    book.save(file := io.BytesIO())
    for size in range(7, file.tell(), 101):
        with suppress(InputError):
            assert read(file.getvalue()[:size]).values.rows() == rows


@pytest.mark.parametrize("result", [0, "", 4])
def test_formulas_that_were_never_worked_out_are_reported(tmp_path, result):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("Empty")
        sheet = book.add_worksheet("Data")
        sheet.write_row(0, 0, ["a", "twice"])
        sheet.write_column(1, 0, [0, 2])
        sheet.write_formula("B3", "=2*A3", value=result)
    notes = " ".join(read_table(tmp_path / "book.xlsx").notes)
    assert ("formula in B3" in notes) == (result != 4)


@pytest.mark.parametrize(("cell", "mark"), [("[[1,2]]", ";"), ("[[1,2]]", "\t"), ("[[1]]", ",")])
def test_a_first_cell_may_look_like_json(read, cell, mark):
    assert read(f"{cell}{mark}3\n" * 9).values.rows() == [(cell, 3)] * 9


def test_the_percentages_of_an_ods_file_are_read_as_shown(tmp_path):
    sheet = odf.table.Table(name="Data")
    shares = {"valuetype": "percentage", "value": 0.4, "numbercolumnsrepeated": 2}
    names = [{"valuetype": "string", "stringvalue": name} for name in ("n", "a", "b")]
    for cells, times in (names, 1), ([{"valuetype": "float", "value": 3}, shares], 2):
        sheet.addElement(row := odf.table.TableRow(numberrowsrepeated=times))
        for cell in cells:
            row.addElement(odf.table.TableCell(**cell))
    book = odf.opendocument.OpenDocumentSpreadsheet()
    book.spreadsheet.addElement(sheet)
    book.save(tmp_path / "new.ods")
    table = read_table(tmp_path / "new.ods")
    assert table.values.rows() == [(3, 0.4, 0.4)] * 2
    assert [column.unit for column in table.columns] == ["", "%", "%"]


@pytest.mark.parametrize("layout", ["dict", "list", "series", "split", "records", "index"])
def test_every_dict_that_pandas_makes_of_a_frame(layout):
    frame = pd.DataFrame({"x": [150.0, 160.0, 155.5], "kind": ["a", "b", "a"]}, [7, 3, 5])
    assert read_table(frame.to_dict(layout)).values.equals(read_table(frame).values)
