"""Frames and rows as a notebook or a web service leaves them."""

from datetime import datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest

import thalweg
from thalweg.tables.read import ReadOptions, read_table

NINE, NEW_YORK = datetime(2024, 3, 4, 9), ZoneInfo("America/New_York")


@pytest.mark.parametrize("zone", [timezone(timedelta(hours=-5)), NEW_YORK])
@pytest.mark.parametrize("form", [dict, pd.DataFrame])
def test_a_moment_keeps_its_local_time(zone, form):
    moments = form({"t": [NINE.replace(tzinfo=zone), None]})
    assert read_table(moments).values["t"].to_list() == [NINE, None]


@pytest.mark.parametrize("step", [1, -1])
def test_a_moment_does_not_take_the_zone_of_another_row(step):
    rows = [{"t": NINE}, {"t": NINE.replace(tzinfo=NEW_YORK)}][::step]
    assert read_table(rows).values["t"].to_list() == [NINE, NINE]


def test_an_index_of_names_or_dates_is_data():
    frame = pd.DataFrame({"shop": [*"abab"], "x": [1, 2, 3, 4]}, pd.date_range(NINE, periods=4))
    for given, names in [
        (frame, ["index", "shop", "x"]),
        (frame.groupby("shop").sum(), ["shop", "x"]),
        (frame.set_index("shop", drop=False), ["shop", "x"]),
        (frame.reset_index(drop=True)[::-1].iloc[[2, 0, 1]], ["shop", "x"]),
    ]:
        assert read_table(given).values.columns == names


def test_a_trend_along_the_index_is_learned():
    days = pd.date_range("2024-01-01", periods=60, name="day")
    frame = pd.DataFrame({"y": 2.0 * np.arange(60)}, days)
    found = thalweg.train(frame[:50], "y", model="linear", time="day").predict(frame[50:])
    assert list(found) == ["y", "prediction", "low", "high", "warning"]
    assert found["prediction"].tolist() == pytest.approx(found["y"].tolist())


def test_a_week_is_its_first_day():
    weeks = pd.period_range("2021-01-04", periods=3, freq="W")
    assert read_table(pd.DataFrame({"w": weeks})).values["w"].to_list() == list(weeks.start_time)


def test_decimals_of_any_size_or_none():
    cells = [Decimal("1.250"), Decimal("NaN"), Decimal("1E+12"), Decimal(1) / 3]
    assert read_table({"x": cells}).values["x"].to_list() == [1.25, None, 1e12, 1 / 3]


def test_one_row_may_be_a_series_or_hold_an_object():
    for row in pd.Series({"x": 2, "k": "a"}), {"x": 2, "k": {"a": 1, "b": 2}}:
        assert read_table(row).values["x"].to_list() == [2]


def test_categories_of_dates_and_floats_match_their_plain_forms():
    plain = pd.DataFrame({"t": pd.to_datetime(["2024-01-01", "2024-02-01"]), "x": [0.0, 1.0]})
    learned = read_table(plain.astype("category"))
    assert read_table(plain, like=learned.columns).values.equals(learned.values)


def test_columns_may_be_named_as_pandas_names_them():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)))
    assert thalweg.train(frame, 2, drop=np.int64(0), model="linear").schema.inputs == ["1"]
    frame.columns = pd.MultiIndex.from_product([["a"], ["min", "max", "mean"]])
    assert len(thalweg.train(frame, ("a", "mean"), model="linear").schema.inputs) == 2


def test_a_number_beside_text_with_decimal_commas_keeps_its_value():
    assert read_table({"x": [1.125, "1,5", "3,75"]}).values["x"].to_list() == [1.125, 1.5, 3.75]


@pytest.fixture
def stores():
    area = np.random.default_rng(0).integers(50, 200, 40)
    return pd.DataFrame({"store": [f"S{i}" for i in range(40)], "area": area, "sales": 3 * area})


WITH_TOTALS = {
    "sheet": lambda d: pd.concat([d, pd.DataFrame([{"store": "Total", **d.iloc[:, 1:].sum()}])]),
    "pivot": lambda d: d.pivot_table(index="store", aggfunc="sum", margins=True),
    "means": lambda d: d.pivot_table(index="store", margins=True),
    "unlabelled": lambda d: pd.concat([d, d.sum(numeric_only=True).to_frame("Total").T]),
}


@pytest.mark.parametrize("form", WITH_TOTALS)
def test_a_frames_total_is_not_learned_from_but_keeps_its_place_in_predictions(stores, form):
    frame = WITH_TOTALS[form](stores)
    model = thalweg.train(frame, target="sales", model="linear")
    assert model.findings.rows == model.evaluate(frame).rows == 40
    assert np.allclose(model.predict(frame)["prediction"], 3 * frame["area"])
    assert read_table(frame, ReadOptions(all_rows=True)).height == 41


def test_an_unnamed_index_of_dates_is_matched_in_every_form(tmp_path):
    days = pd.date_range("2024-01-01", periods=30)
    frame = pd.DataFrame({"x": np.arange(30) % 7, "y": np.arange(30) + np.arange(30) % 7}, days)
    model = thalweg.train(frame, target="y", model="linear")
    frame.to_csv(tmp_path / "rows.csv")
    frame.to_parquet(tmp_path / "rows.parquet")
    for rows in tmp_path / "rows.csv", tmp_path / "rows.parquet", frame.to_dict(), frame.iloc[-1]:
        assert model.predict(rows)["prediction"][-1] == pytest.approx(30)


def test_a_models_names_tell_rows_from_columns(stores):
    model = thalweg.train(stores, target="sales", model="linear")
    rows = {"north": {"area": 100, "sales": 0}, "south": {"area": 50, "sales": 0}}
    assert np.allclose(model.predict(rows)["prediction"], [300, 150])


@pytest.mark.parametrize("form", WITH_TOTALS)
@pytest.mark.parametrize("save", ["write_parquet", "write_json", "write_ndjson"])
def test_a_total_is_skipped_in_a_file_that_was_saved_from_the_frame(stores, form, save, tmp_path):
    frame = WITH_TOTALS[form](stores).reset_index(drop=form in ("sheet", "unlabelled"))
    getattr(pl.from_pandas(frame), save)(path := tmp_path / "stores")
    assert read_table(path).height == 40
    assert read_table(path, ReadOptions(all_rows=True)).height == 41


@pytest.mark.parametrize(
    "columns",
    [
        {"text": ["hi", "# 1 prize", "call me", "Note: moved"], "label": ["a", None, "b", None]},
        {"name": ["Ann", "Bob", "Cy", "Di", "Ed", "Flo", "Max"], "kids": [1, 0, 2, 0, 0, 0, 3]},
        {"state": ["Good", "Average", "Poor"] * 2 + ["Average"], "beds": [2, 4, 3, 3, 2, 4, 3]},
        {"item": ["Crest", "Elmex", "Colgate Total", "Oral-B"], "sold": [1, 2, 3, 7]},
        {"age": [20, 30, 41, 25, 33, 29.8], "weight": [60, 70, 81, 65, 73, 69.8]},
    ],
)
def test_a_frame_keeps_rows_that_only_look_like_margins(columns):
    frame = pl.DataFrame(columns, strict=False)
    assert read_table(frame).height == frame.height


def test_a_row_counter_is_not_read_as_a_models_dates():
    like = read_table({"day": pd.date_range("2024-01-01", periods=9)}).columns
    read = read_table({"day": [45_300, 1, 2]}, like=like).values["day"]
    assert read.dt.year().to_list() == [2024, None, None]
