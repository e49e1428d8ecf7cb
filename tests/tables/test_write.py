"""A table comes back as it was typed, with the new columns beside it."""

import os
import zipfile
from datetime import datetime, timedelta

import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from thalweg.errors import InputError
from thalweg.tables.read import read_table
from thalweg.tables.write import joined, write_table

ADDED = pl.DataFrame({"prediction": [1.5, -2.25], "warning": [None, "far"]})
GERMAN = "id;Preis;Prediction;Tag\n007;1.234,50 €;a;13.02.2024\n010;-3,5;b;01.03.2024\n"


def test_a_csv_keeps_its_cells_separator_and_decimal_mark(read, capfd, tmp_path):
    expected = (
        "id;Preis;Prediction;Tag;thalweg_prediction;warning\n"
        "007;1.234,50 €;a;13.02.2024;1,5;\n"
        "010;-3,5;b;01.03.2024;-2,25;far\n"
    )
    write_table(read(GERMAN), ADDED, None)
    assert capfd.readouterr().out == expected
    write_table(read(GERMAN.encode("cp1252")), ADDED, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == expected.encode("utf-8-sig")


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet", ".jsonl"])
def test_every_format_reads_back_the_same(read, tmp_path, suffix):
    table = read(GERMAN)
    write_table(table, ADDED, tmp_path / f"out{suffix}")
    back = read_table(tmp_path / f"out{suffix}").values
    assert back.rows() == table.values.hstack(ADDED).rows()


def test_formulas_are_defused_and_negative_numbers_are_not(read, capfd):
    cells = ["=1+1", "@SUM(A1)", "-2+3", "+cmd", " =1", "-5", "-$5", "-1e3", "-", "a=b"]
    table = read("=name,n\n" + "".join(f"{cell},1\n" for cell in cells))
    write_table(table, pl.DataFrame({"class": ["=A1"] * 10}), None)
    header, *rows = (line.split(",") for line in capfd.readouterr().out.splitlines())
    assert header[0] == "'=name"
    assert [row[0] for row in rows] == ["'" + cell for cell in cells[:5]] + cells[5:]
    assert rows[0][2] == "'=A1"


def test_in_a_workbook_text_is_text(read, tmp_path):
    cells = ["=1+1", "{=A1}", "https://example.com", "<r><t>x</t></r>", "007"]
    table = read("text,n\n" + "".join(f"{cell},1\n" for cell in cells))
    write_table(table, pl.DataFrame(), tmp_path / "out.xlsx")
    assert read_table(tmp_path / "out.xlsx").cells["text"].to_list() == cells
    sheet = zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"</f>" not in sheet and b"hyperlink" not in sheet


def test_stray_words_survive_a_typed_format(read, tmp_path):
    table = read("x\n1\n2\n3\nfour\n")
    write_table(table, pl.DataFrame(), tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet")["x"].to_list() == ["1", "2", "3", "four"]


def test_joined_keeps_the_users_names(read):
    like = read("Area,price\n1,2\n").columns
    frame = joined(read("AREA\n1.50\n2\n", like), ADDED)
    assert frame.row(0, named=True) == {"AREA": "1.50", "prediction": 1.5, "warning": None}


def test_a_failure_loses_nothing(read, saved, tmp_path):
    table, old = read(GERMAN), saved("old", "out.csv")
    with pytest.raises(InputError, match="is an input"):
        write_table(table, ADDED, table.paths[0])
    with pytest.raises(InputError, match="end its name in"):
        write_table(table, ADDED, tmp_path / "out.pdf")
    with pytest.raises(ZeroDivisionError):
        write_table(table, lambda part: 1 / 0, old)
    assert old.read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"table.csv", "out.csv"}


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl"])
def test_a_full_disk_is_reported_as_such(read, tmp_path, suffix):
    (path := tmp_path / f"out{suffix}").symlink_to("/dev/full")
    table = read("x\n" + "".join(f"{i / 7}\n" for i in range(20_000)))
    with pytest.raises(OSError, match="No space left"):
        write_table(table, pl.DataFrame(), path)


def test_blank_and_repeated_names_come_back_as_typed(read, tmp_path):
    write_table(read(",a,a,*\n0,1,2,3\n"), pl.DataFrame({"new": [4]}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == ",a,a,*,new\n0,1,2,3,4\n"


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".jsonl"])
def test_a_unit_of_measure_is_written_back(read, tmp_path, suffix):
    write_table(read("mass,n\n5 kg,1\n7.5 kg,2\n9 kg,3\n"), pl.DataFrame(), tmp_path / f"o{suffix}")
    assert read_table(tmp_path / f"o{suffix}").cells["mass"].to_list() == ["5 kg", "7.5 kg", "9 kg"]


def test_phone_numbers_in_threes_stay_as_typed(read, tmp_path):
    table = read("phone,change\n+34 612 345 678,+1 200\n+420 601 123 456,-3 400\n")
    write_table(table, pl.DataFrame(), tmp_path / "out.xlsx")
    back = read_table(tmp_path / "out.xlsx").values
    assert back.rows() == [("+34 612 345 678", 1200), ("+420 601 123 456", -3400)]


def written_cells(table, path):
    write_table(table, pl.DataFrame(), path)
    sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
    return sheet.to_python()[1:]


def test_truth_values_and_times_keep_their_types_in_a_workbook(read, tmp_path):
    table = read("paid,word,spent\nTRUE,true,9:30\nfalse,maybe,36:00:00\nTRUE,false,-01:00:00\n")
    assert written_cells(table, tmp_path / "out.xlsx") == [
        [True, "true", timedelta(hours=9.5)],
        [False, "maybe", timedelta(hours=36)],
        [True, "false", "-01:00:00"],
    ]
    assert read_table(tmp_path / "out.xlsx").values["spent"].equals(table.values["spent"])


def test_a_workbook_keeps_the_hour_of_a_moment_with_an_offset(read, tmp_path):
    table = read("at,n\n2024-01-02 00:30+01:00,1\n2024-01-02 10:00,2\n")
    cells = [row[0] for row in written_cells(table, tmp_path / "out.xlsx")]
    assert cells == ["2024-01-02 00:30+01:00", datetime(2024, 1, 2, 10)]


@pytest.mark.parametrize(
    ("cell", "day"), [("45000", datetime(2023, 3, 15)), ("03.2024", datetime(2024, 3, 1))]
)
def test_a_date_that_is_spelt_as_a_number_is_not_lost(read, tmp_path, cell, day):
    write_table(read(f"date,n\n{cell},1\n2024-01-05,2\n"), ADDED, path := tmp_path / "out.parquet")
    assert pl.read_parquet(path)["date"].to_list() == [day, datetime(2024, 1, 5)]


def test_a_quarter_or_a_week_stays_as_typed_in_a_workbook(read, tmp_path):
    table = read("period\n2019-Q1\nQ2 2019\n2019-w30\n")
    assert written_cells(table, tmp_path / "out.xlsx") == [["2019-Q1"], ["Q2 2019"], ["2019-w30"]]


@pytest.mark.parametrize(
    ("cells", "in_a_workbook"),
    [
        (["$1", "¥100", "$3", "4"], [1, "¥100", 3, 4]),
        (["5%", "20", "0", "7%"], [0.05, "20", 0, 0.07]),
    ],
)
def test_no_amount_takes_the_unit_of_another(read, tmp_path, cells, in_a_workbook):
    table = read("x,n\n" + "".join(f"{cell},1\n" for cell in cells))
    assert [row[0] for row in written_cells(table, tmp_path / "out.xlsx")] == in_a_workbook
    write_table(table, pl.DataFrame({"y": range(4)}), path := tmp_path / "out.jsonl")
    assert pl.read_ndjson(path)["x"].to_list() == cells


def test_a_padded_dash_is_no_formula(read, capfd):
    write_table(read("x,n\n -   ,1\n - A1,2\n"), pl.DataFrame({"y": [1, 2]}), None)
    assert capfd.readouterr().out == "x,n,y\n -   ,1,1\n' - A1,2,2\n"


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".jsonl"])
def test_codes_that_no_model_reads_keep_their_spelling(read, tmp_path, suffix):
    like, out = read("x\n1.5\n2.5\n").columns, tmp_path / f"out{suffix}"

    def written(table):
        write_table(table, ADDED, out)
        if suffix == ".xlsx":
            book = CalamineWorkbook.from_path(out)
            return tuple(book.get_sheet_by_index(0, load_merged_cells=False).to_python()[2][:4])
        return (pl.read_parquet if suffix == ".parquet" else pl.read_ndjson)(out).row(1)[:4]

    text = "x,clause,well,price\n1.5,1.1,1E3,1.25\n1.50,1.10,10E2,2.50\n"
    assert written(read(text, like)) == (1.5, "1.10", "10E2", 2.5)
    typed = pl.read_csv(text.encode(), infer_schema=False)
    assert written(read_table(typed, like=like)) == (1.5, "1.10", "10E2", "2.50")
