"""A file to predict on is read as the training file was, however it was saved."""

import json
from dataclasses import asdict
from datetime import datetime

import polars as pl
import pytest
import xlsxwriter

from thalweg.errors import InputError
from thalweg.tables.read import Column, read_table, table_of_pairs
from thalweg.tables.write import write_table

GERMAN = """Preis;Wohn Fläche;Datum;PLZ;Garten;Stadt
250.000,50;1.650;13/02/2024;01067;ja;Köln
300.000,00;850,5;01/03/2024;80331;nein;Bonn
"""
ROW = {
    "Wohn Fläche": 1234,
    "Datum": datetime(2024, 2, 1),
    "PLZ": "01067",
    "Garten": "ja",
    "Stadt": "Köln",
}


@pytest.fixture
def like(read):
    stored = json.dumps([asdict(column) for column in read(GERMAN).columns])
    return [Column(**fields) for fields in json.loads(stored)]


@pytest.mark.parametrize(
    "content",
    [
        "Wohn Fläche;Datum;PLZ;Garten;Stadt\n1.234;01/02/2024;01067;ja;Köln\n",
        "STADT,garten,plz,datum,wohn_fläche\n KÖLN ,TRUE,1067.0,2024-02-01,1234.0\n",
        "1.234;01/02/2024;1067;1;köln\n",
    ],
)
def test_other_spellings_give_the_same_values(read, like, content):
    assert read(content, like, "Preis").values.row(0, named=True) == ROW


def test_a_workbook_after_a_german_csv(like, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "new.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, list(ROW))
        sheet.write_row(1, 0, [1.234, None, 1067, True, "Köln"])
        sheet.write(1, 1, ROW["Datum"], book.add_format({"num_format": "d.m.yy"}))
    table = read_table(tmp_path / "new.xlsx", like=like)
    assert table.values.row(0, named=True) == ROW | {"Wohn Fläche": 1.234}


def test_the_file_outranks_the_model_where_it_speaks(read, like):
    table = read("Wohn Fläche;Datum\n1.234;01/02/2024\n2.5;01/31/2024\n", like)
    assert table.values.row(0) == (1.234, datetime(2024, 1, 2))


def test_a_file_without_a_header_may_have_the_target(read, like):
    table = read("9,5;1.234;01/02/2024;01067;ja;Köln\n", like, "Preis")
    assert table.values.row(0, named=True) == {"Preis": 9.5} | ROW
    with pytest.raises(InputError, match=r"2 columns.*the model needs 5"):
        read("1;2\n", like, "Preis")


def test_absent_unseen_and_extra(read, like):
    table = read("Stadt,seen\nUlm,01/02/2024\n", like)
    assert table.values.row(0) == ("Ulm", "01/02/2024")
    with pytest.raises(InputError, match="no column 'Garten'"):
        table.column("Garten")


def test_one_column_of_messages(read):
    like = [Column("label", "category", categories=("ham",)), Column("text", "text")]
    messages = ["Hi, you", "Yes, at 5"]
    for header in ([], ["Text"]):
        table = read("\n".join(header + messages), like, "label")
        assert table.values.to_dict(as_series=False) == {"text": messages}


def test_pairs(like):
    pairs = ["wohn_fläche=1.234", "datum=01/02/2024", "plz=1067", "Garten=yes", "stadt=köln"]
    assert table_of_pairs(pairs, like).values.row(0, named=True) == ROW
    assert table_of_pairs(["Preis="], like).values.row(0) == (None,)
    mistakes = {"Stat=Ulm": "Did you mean 'Stadt'", "Preis=viel": "not a number", "5": "name=value"}
    for pair, message in mistakes.items():
        with pytest.raises(InputError, match=message):
            table_of_pairs([pair], like)


def test_a_file_without_a_header_may_have_only_the_columns_in_use(saved, like):
    table = read_table(
        saved("850;Köln\n"), like=like, target="Preis", needed=["Stadt", "Wohn Fläche"]
    )
    assert table.values.row(0, named=True) == {"Wohn Fläche": 850, "Stadt": "Köln"}


@pytest.mark.parametrize(
    ("trained", "given", "value"),
    [
        ("0.5", "1,234", 1.234),
        ("2500.5", "1.234", 1234),
        ("2500.5", "1,234", 1234),
        ("2,5", "1.234", 1.234),
    ],
)
def test_the_sizes_seen_in_training_settle_a_doubtful_mark(read, trained, given, value):
    like = read(f"x;n\n{trained};1\n").columns
    assert read(f"x;n\n{given};1\n", like).values["x"][0] == value


def test_a_model_without_a_target_has_no_column_to_spare(saved):
    like = [Column(name, "number") for name in ("id", "a", "b")]
    table = read_table(saved("1,2\n3,4\n"), like=like, needed=["a", "b"])
    assert table.values.to_dict(as_series=False) == {"a": [1, 3], "b": [2, 4]}


def test_new_rows_may_have_the_models_unit_and_no_other(read):
    like = read("mass,n\n5 kg,1\n7.5 kg,2\n9 kg,3\n").columns
    table = read("mass,n\n6 kg,1 g\n8,2 g\n500 g,3 g\n2 lb,4 g\n", like)
    assert table.values.rows() == [(6, None), (8, None), (0.5, None), (None, None)]
    assert table.irregular == {"mass", "n"}
    with pytest.raises(InputError, match="not a number in kg"):
        table_of_pairs(["mass=2 lb"], like)


@pytest.mark.parametrize(
    "content",
    [
        'area,floors\n"1,250","1,2"\n',
        "area;release\n1.250;1.2\n",
        'area,floors\n1250,"1,2"\n',
    ],
)
def test_a_column_that_is_new_to_the_model_does_not_outvote_its_sizes(read, content):
    table = read(content, [Column("area", "number", span=(800, 4000))])
    assert table.values["area"][0] == 1250
    assert table.decimal == "." or table.separator == ";"


def test_where_both_readings_fit_a_new_column_needs_the_separator_on_its_side(read):
    like = [Column("area", "number", ".", span=(0.5, 4000))]
    assert read("area;height\n1,250;2,5\n", like).values["area"][0] == 1.25
    with pytest.raises(InputError, match="--decimal"):
        read('area,floors\n"1,250","1,2"\n', like)


def test_letters_are_truths_only_where_the_model_saw_0_and_1(read):
    like = [Column("rain", "number", span=(0, 42)), Column("flag", "number", span=(0, 1))]
    assert read("rain,flag\nT,T\nN,N\n", like).values.rows() == [(None, 1), (None, 0)]


@pytest.mark.parametrize(
    ("form", "stored"),
    [("0%", 0.405), ("0.00%", 0.405), ("0.0%;[Red]-0.0%", 0.405), ('0"%"', 40.5), (r"0\%", 40.5)],
)
def test_a_workbook_shows_the_percentage_that_a_model_learned(tmp_path, form, stored):
    with xlsxwriter.Workbook(tmp_path / "new.xlsx") as book:
        sheet, style = book.add_worksheet(), book.add_format({"num_format": form})
        sheet.write_row(2, 1, ["n", "off"], style)
        sheet.write_row(3, 1, [3])
        sheet.write(3, 2, stored, style)
    like = [Column("off", "number", span=(0, 50), percent="points")]
    assert read_table(tmp_path / "new.xlsx", like=like).values.row(0) == (3, 40.5)
    assert read_table(tmp_path / "new.xlsx").values.row(0) == (3, stored)


def test_a_new_column_and_the_separator_together_outweigh_the_models_sizes(read):
    like = [Column("area", "number", ".", span=(23, 3000))]
    for content in "area;fee\n1,250;2,5\n", "area,fee\n1.250,2.5\n":
        assert read(content, like).values["area"][0] == 1.25


def test_ratios_with_one_large_one_stay_ratios(read):
    like = read("growth\n0.1\n0.3\n-0.2\n6.2\n").columns
    assert read("growth\n5%\n60%\n", like).values["growth"].to_list() == [0.05, 0.6]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12", "35", "40%"], [12, 35, 40]),
        (["2.5%", "3.1%", "2.7"], [2.5, 3.1, 2.7]),
        (["0.12", "0.35", "40%"], [0.12, 0.35, 0.4]),
        (["0.2"] * 9 + ["2.5", "150%"], [0.2] * 9 + [2.5, 1.5]),
    ],
)
def test_percentages_and_bare_numbers_share_a_scale(read, cells, values):
    table = read("\n".join(["x", *cells]))
    assert table.values["x"].to_list() == values
    assert read(f"x\n{cells[-1]}\n", table.columns).values["x"][0] == values[-1]


def test_a_percentage_matches_the_category_of_its_share(read):
    like = [Column("tier", "category", categories=("0.05", "0.1"))]
    assert read("tier\n10%\n5%\n", like).values["tier"].to_list() == ["0.1", "0.05"]


def test_text_under_a_percent_format_stays_as_it_is(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "new.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.set_column(1, 2, 10, book.add_format({"num_format": "0%"}))
        for i, row in enumerate([["shop", "2022", "2023"], ["a", 0.1, 0.2], ["b", 0.3, 0.4]]):
            sheet.write_row(i, 0, row)
    assert read_table(tmp_path / "new.xlsx").values["2023"].to_list() == [0.2, 0.4]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
def test_percentages_that_were_written_back_are_read_alike(read, tmp_path, suffix):
    like = read("off\n10\n45\n").columns
    table = read("off\n40%\n0.5%\n", like)
    write_table(table, pl.DataFrame({"n": [1, 2]}), tmp_path / f"out{suffix}")
    assert read_table(tmp_path / f"out{suffix}", like=like).values["off"].to_list() == [40, 0.5]


def test_shares_for_a_model_of_points_are_pointed_out(read):
    like = read("off\n10\n45\n").columns
    assert "If 0.25 means 25%" in read("off\n0.4\n0.1\n0.25\n", like).notes[0]
    assert not read("off\n0.4\n12\n0.25\n", like).notes


def test_a_code_for_missing_does_not_rescale_percentages(read):
    assert read("x\n40%\n-999\n25%\n").values["x"][0] == 0.4
    assert read("x\n40%\n777\n25%\n", missing=["777"]).values["x"].to_list() == [0.4, None, 0.25]


@pytest.mark.parametrize(
    ("learned", "given"),
    [
        ("20mg", "20 mg"),
        ("Saturday", "Sat."),
        ("St. Louis", "st louis"),
        ("New York", "new_york"),
        ("(10, 20]", "(10.0, 20.0]"),
    ],
)
def test_a_label_matches_whatever_its_spaces_and_stops(learned, given):
    like = read_table({"x": [learned, "other", "1 2"]}).columns
    assert read_table({"x": [given, "12"]}, like=like).values["x"].to_list() == [learned, "12"]


def test_a_power_in_a_unit_may_be_a_plain_digit():
    like = read_table({"x": [f"{i} m²" for i in range(40)]}).columns
    assert read_table({"x": ["95 m2"]}, like=like).values.item() == 95


def test_days_with_no_year_are_not_taken_for_months():
    like = read_table({"x": ["2024-01-31", "2024-12-31"]}).columns
    with pytest.raises(InputError, match="no year"):
        read_table({"x": [f"Feb-{day:02}" for day in range(1, 29)]}, like=like)


def test_names_that_begin_like_made_up_ones_are_not_matched_by_position():
    like = read_table({"column_width": [1], "column_height": [2]}).columns
    assert read_table({"height": [2], "width": [1]}, like=like).values.columns[0] == "height"


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["52.3", "0.8", "20", "30%"], [0.523, 0.008, 0.2, 0.3]),
        (["0.523", "0.008", "45"], [0.523, 0.008, 45]),
        (["-99", "-99", "0.2"], [-99, -99, 0.2]),
        (["52.3", "999", "20"], [0.523, 999, 0.2]),
        (["1.5"], [1.5]),
    ],
)
def test_bare_numbers_for_a_model_of_percentages(read, cells, values):
    like = read("rate,n\n12%,1\n72%,2\n").columns
    table = read("rate,n\n" + "".join(f"{cell},1\n" for cell in cells), like)
    assert table.values["rate"].to_list() == values
    assert ("25 is read as 25%" in str(table.notes)) == (cells[0] == "52.3")


def test_a_frame_of_points_for_a_model_of_percentages(read):
    like = read("rate,n\n12%,1\n72%,2\n").columns
    assert read_table({"rate": [52, 20]}, like=like).values["rate"].to_list() == [0.52, 0.2]


@pytest.mark.parametrize("year", [1900, 2026])
def test_a_time_of_day_may_come_with_a_date(read, year):
    table = read("at,n\n18:18,1\n08:00,2\n")
    moments = {"at": [datetime(year, 1, 1, 18, 18), datetime(year, 3, 2, 8)]}
    assert read_table(moments, like=table.columns).values["at"].equals(table.values["at"])
