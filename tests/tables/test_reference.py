"""Real tables, mess included, read with no options."""

from collections import Counter
from functools import cache

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from thalweg.tables.read import ReadOptions, read_table

read = cache(read_table)

# rows; columns of numbers, categories, dates and text
SHAPES = {
    "ames_train.csv": (1460, 38, 43, 0, 0),
    "kc_house_data.csv": (21613, 18, 1, 1, 1),
    "california_housing.csv": (20640, 9, 1, 0, 0),
    "titanic_train.csv": (891, 7, 2, 0, 3),
    "adult.data": (32561, 6, 9, 0, 0),
    "winequality-red.csv": (1599, 12, 0, 0, 0),
    "winequality-white.csv": (4898, 12, 0, 0, 0),
    "bank.csv": (4521, 7, 10, 0, 0),
    "SMSSpamCollection": (5574, 0, 1, 0, 1),
    "spam.csv": (5572, 0, 1, 0, 4),
    "breast_cancer_data.csv": (569, 31, 1, 0, 0),
    "telco_churn.csv": (7043, 4, 16, 0, 1),
    "auto-mpg.data": (398, 8, 0, 0, 1),
    "AirQualityUCI.csv": (9357, 13, 0, 2, 0),
    "AirQualityUCI.xlsx": (9357, 13, 0, 2, 0),
    "ENB2012_data.xlsx": (768, 10, 0, 0, 0),
    "real_estate_valuation.xlsx": (414, 8, 0, 0, 0),
}


@pytest.mark.parametrize("name", SHAPES)
def test_rows_and_types(reference, name):
    table = read(reference / "tables" / name)
    types = Counter(column.type for column in table.columns)
    assert (
        table.height,
        *map(types.__getitem__, ["number", "category", "date", "text"]),
    ) == SHAPES[name]
    assert not table.irregular


@pytest.mark.parametrize(
    ("name", "column", "missing"),
    [
        ("ames_train.csv", "LotFrontage", 259),
        ("ames_train.csv", "Alley", 0),
        ("california_housing.csv", "total_bedrooms", 207),
        ("titanic_train.csv", "Age", 177),
        ("titanic_train.csv", "Cabin", 687),
        ("telco_churn.csv", "TotalCharges", 11),
        ("auto-mpg.data", "column_4", 6),
    ],
)
def test_missing_values(reference, name, column, missing):
    assert read(reference / "tables" / name).values[column].null_count() == missing


def test_messages_keep_their_stray_quotes(reference):
    path = reference / "tables" / "SMSSpamCollection"
    typed = [line.split("\t")[1] for line in path.read_text("utf-8").split("\n") if line]
    for cell, message in zip(read(path).cells["column_2"], typed, strict=True):
        assert cell == message or f'"{cell}"' == message.strip().replace('""', '"')


def test_the_two_editions_of_air_quality_agree(reference):
    text, book = (read(reference / "tables" / f"AirQualityUCI.{s}") for s in ("csv", "xlsx"))
    assert_frame_equal(text.values, book.values, abs_tol=0.51, rel_tol=0)  # the CSV is rounded
    assert (text.values["AH"] - book.values["AH"]).abs().max() < 1e-4
    assert any("--missing=-200" in note for note in text.notes)


def test_a_declared_sentinel_is_missing_in_every_spelling(reference):
    table = read_table(reference / "tables" / "AirQualityUCI.csv", ReadOptions(missing=["-200"]))
    assert table.values["CO(GT)"].null_count() == 1683
    assert table.values.select(pl.col(pl.Float64).min()).min_horizontal().item() > -2
    assert not any("-200" in note for note in table.notes)


@pytest.mark.parametrize("name", ["kc_house_data.csv", "SMSSpamCollection", "AirQualityUCI.csv"])
def test_pieces_give_what_the_whole_gives(reference, name):
    whole = read(reference / "tables" / name)
    pieces = read_table(reference / "tables" / name, ReadOptions(memory=1 << 15))
    assert not pieces.in_memory
    assert (pieces.columns, pieces.notes) == (whole.columns, whole.notes)
    assert_frame_equal(pieces.values, whole.values, check_exact=True)
