"""Durations are held as dates from the start of 1970, which no command may let show."""

import re
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from thalweg import train
from thalweg.tables.options import ReadOptions
from thalweg.tables.read import read_table

N = 100


@pytest.fixture
def trips(thalweg):
    noise, far = np.random.default_rng(0).normal(size=(2, N)), np.arange(N) % 2
    columns = {
        "took": [f"{3 + 40 * (i % 2)}:{i // 2:02}:07" for i in range(N)],
        "rest": np.where(far, "25:00:00", "0:30:00"),
        "km": 20 + 50 * far + noise[0],
        "fare": 10 + 40 * far + noise[1],
    }
    pl.DataFrame(columns).write_csv("trips.csv")
    return "trips.csv"


def test_inspect_gives_the_shortest_and_the_longest(thalweg, trips):
    took = thalweg("inspect", trips, "--json").json["columns"][0]
    assert (took["min"], took["max"]) == ("03:00:07", "43:49:07")


def test_a_group_of_long_trips_is_not_late(thalweg, trips):
    out = thalweg("cluster", trips, "--drop", "rest", "--no-report").out
    assert "high took (43:24" in out
    assert "low took (03:24" in out


def test_the_map_is_shaded_in_hours(thalweg, trips):
    thalweg("reduce", trips, "--colour", "took", "-o", "map.html")
    page = Path("map.html").read_text(encoding="utf-8")
    assert "took (hours)" in page
    assert float(re.findall(r'"cmax": ?([\d.]+)', page)[-1]) == pytest.approx(43.8, abs=0.05)


def test_the_map_names_a_few_durations_as_they_are_written(thalweg, trips):
    thalweg("reduce", trips, "--colour", "rest", "-o", "map.html")
    assert re.search(r'"name": ?"25:00:00"', Path("map.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx", ".jsonl"])
def test_a_model_of_typed_times_takes_a_frames_durations(thalweg, tmp_path, suffix):
    laps, model = [f"0:01:{s}.25" for s in range(20, 50)], tmp_path / "laps.thalweg"
    pl.DataFrame({"lap": laps, "fuel": range(20, 50)}).write_csv(tmp_path / "laps.csv")
    thalweg(
        "train",
        tmp_path / "laps.csv",
        "--target",
        "fuel",
        "--model",
        "linear",
        "--keep",
        "lap",
        "--no-report",
        "-o",
        model,
    )
    assert "00:01:20 to 00:01:49" in thalweg("inspect", tmp_path / "laps.csv").out
    pl.DataFrame({"lap": [timedelta(seconds=90.25), None]}).with_columns(n=1).write_parquet(
        tmp_path / "new.pq"
    )
    thalweg("predict", model, tmp_path / "new.pq", "-o", out := tmp_path / f"out{suffix}")
    values = read_table(out).values
    assert values["prediction"][0] == pytest.approx(30)
    assert values["lap"][0] in (90.25, datetime(1970, 1, 1, 0, 1, 30, 250_000))
    assert thalweg("predict", model, "new.pq", "--json").json[0]["lap"] == "00:01:30.250"
    assert thalweg("predict", model, out, "--json").json[0]["thalweg_prediction"] == pytest.approx(
        30
    )


@pytest.fixture
def waits(thalweg):
    """Files that hold the same waits as durations, seconds and times, beside a bill of s / 10."""
    seconds = range(600, 630)
    for name, wait in [
        ("durations", [timedelta(seconds=s) for s in seconds]),
        ("seconds", seconds),
        ("times", [f"00:10:{s - 600:02}" for s in seconds]),
    ]:
        pl.DataFrame({"wait": wait, "bill": [s / 10 for s in seconds]}).write_parquet(f"{name}.pq")

    def model(name):
        thalweg("train", f"{name}.pq", "-t", "bill", "--model", "linear", "--no-report")
        return f"{name}.thalweg"

    return model


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx", ".jsonl"])
def test_a_model_of_durations_reads_the_rows_that_it_wrote(thalweg, waits, suffix):
    thalweg("predict", model := waits("durations"), "durations.pq", "-o", out := f"out{suffix}")
    assert thalweg("evaluate", model, out, "--json").json["test"]["rmse"] < 1e-9
    assert suffix != ".parquet" or pl.read_parquet(out)["wait"][0] == timedelta(minutes=10)


@pytest.mark.parametrize(("other", "first"), [("seconds", 600), ("times", "00:10:00")])
def test_durations_are_stacked_with_their_other_spellings(thalweg, waits, other, first):
    thalweg("predict", waits(other), "durations.pq", f"{other}.pq", "-o", "out.parquet")
    assert pl.read_parquet("out.parquet")["wait"].gather([0, 30]).to_list() == [first, first]


def test_durations_declared_to_be_dates_are_times(thalweg, waits):
    wait = thalweg("inspect", "durations.pq", "--as", "wait=date", "--json").json["columns"][0]
    assert (wait["min"], wait["max"]) == ("00:10:00", "00:10:29")


@pytest.mark.parametrize("separator", [",", ";"])
def test_pandas_spelling_reads_as_the_frame_does(tmp_path, separator):
    took = pd.to_timedelta([None, 7745, -5, 176_400.5, 0, 9e7], unit="s")
    frame = pd.DataFrame({"n": np.arange(6) + 0.5, "took": took})
    frame.to_csv(tmp_path / "t.csv", index=False, sep=separator, decimal=".,"[separator == ";"])
    table = read_table(tmp_path / "t.csv")
    assert table.values["took"].to_list() == [None, 7745, -5, 176_400.5, 0, 9e7]
    assert table.values.equals(read_table(frame).values)
    assert not table.notes


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx", ".jsonl"])
def test_pandas_spelling_comes_back_as_typed(thalweg, suffix):
    took = pd.to_timedelta(np.arange(40) * 4000, unit="s")
    pd.DataFrame({"took": took, "fare": np.arange(40) * 2.5}).to_csv("t.csv", index=False)
    thalweg("train", "t.csv", "-t", "fare", "--model", "linear", "--keep", "took", "--no-report")
    thalweg("predict", "t.thalweg", "t.csv", "-o", "out" + suffix)
    table = read_table("out" + suffix)
    assert table.cells["took"][30] == "1 days 09:20:00"
    assert table.values["prediction"][30] == pytest.approx(75)


@pytest.mark.parametrize(("unit", "hours"), [("days", 24), ("h", 1), ("min", 1 / 60)])
def test_a_duration_is_counted_in_the_models_unit(unit, hours):
    rows = {"took": [f"{n} {unit}" for n in range(40)], "fare": np.arange(40) * 2.5}
    model = train(rows, "fare", model="linear", keep="took")
    predicted = model.predict({"took": [timedelta(hours=10 * hours)]})["prediction"]
    assert predicted.item() == pytest.approx(25)


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx", ".jsonl"])
def test_a_duration_is_written_back_in_the_models_unit(thalweg, suffix):
    rows = {"took": [f"{n} days" for n in range(40)], "fare": np.arange(40) * 2.5}
    train(rows, "fare", model="linear", keep="took").save("days.thalweg")
    pl.DataFrame({"took": [timedelta(days=10), timedelta(hours=36)]}).write_parquet("new.pq")
    thalweg("predict", "days.thalweg", "new.pq", "-o", out := f"out{suffix}")
    again = thalweg("predict", "days.thalweg", out, "--json").json
    assert [row["thalweg_prediction"] for row in again] == pytest.approx([25, 3.75])


@pytest.mark.parametrize("types", [{}, {"took": "date"}])
def test_a_stray_word_among_pandas_durations_is_reported(types):
    took = ["later", "NaT", *(f" 0 days 00:01:{s}" for s in range(10, 40))]
    table = read_table({"took": took}, ReadOptions(types=types))
    assert table.values["took"].null_count() == 2
    assert table.values["took"][2] == (datetime(1970, 1, 1, 0, 1, 10) if types else 70)
    [note] = table.notes
    assert re.search("1 cell with no .* 'later' in row 1", note)


SECONDS = [4000 * i - 7200 for i in range(40)]
SOURCES = ["jobs.parquet", "pandas.csv", "hours.csv", "jobs.xlsx"]


@pytest.fixture
def jobs(thalweg):
    """The same durations in each of SOURCES, beside their length in thousands of seconds."""
    size = [s / 1000 for s in SECONDS]
    frame = pd.DataFrame({"took": pd.to_timedelta(SECONDS, unit="s"), "size": size})
    frame.to_parquet("jobs.parquet")
    frame.to_csv("pandas.csv", index=False)
    hours = [
        f"{'-' * (s < 0)}{abs(s) // 3600}:{abs(s) // 60 % 60:02}:{abs(s) % 60:02}" for s in SECONDS
    ]
    frame.assign(took=hours).to_csv("hours.csv", index=False)
    with xlsxwriter.Workbook("jobs.xlsx") as book:
        sheet, form = book.add_worksheet(), book.add_format({"num_format": "[h]:mm:ss"})
        sheet.write_column(0, 0, ["took", *(s / 86_400 for s in SECONDS)], form)
        sheet.write_column(0, 1, ["size", *size])


@pytest.mark.parametrize("source", SOURCES)
def test_durations_from_any_source_are_one_target(thalweg, jobs, source):
    command = "train", source, "-t", "took", "--model", "linear", "--no-report", "-o", "m.thalweg"
    if source in ("hours.csv", "jobs.xlsx"):  # which may as well be times of day
        assert "give --as took=number" in thalweg(*command).err
        command += "--as", "took=number"
    assert thalweg(*command).status == 0
    assert thalweg("predict", "m.thalweg", "size=90", "--json").json[0][
        "prediction"
    ] == pytest.approx(90_000)
    for other in SOURCES:
        found = thalweg("evaluate", "m.thalweg", other, "--json").json
        seen_before = ["was fitted on" in warning for warning in found["warnings"]]
        assert (found["rows"], seen_before) == (40, [True] * (other == source))
        assert found["test"]["rmse"] < 1e-6


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx", ".jsonl"])
def test_hours_that_were_read_as_seconds_come_back_as_typed(thalweg, jobs, suffix):
    train("jobs.parquet", "size", model="linear").save("m.thalweg")
    thalweg("predict", "m.thalweg", "hours.csv", "-o", "out" + suffix)
    table = read_table("out" + suffix)
    assert table.cells["took"][30] == "31:20:00"
    assert table.values["prediction"][30] == pytest.approx(112.8)
    [row] = thalweg("predict", "m.thalweg", "took=9000", "--json").json
    assert (row["took"], row["prediction"]) == (9000, pytest.approx(9))


@pytest.mark.parametrize(("unit", "expected"), [(" min", 90), (" kg", None), ("", None)])
def test_hours_are_numbers_only_in_a_unit_of_time(unit, expected):
    like = read_table({"took": [f"{n}{unit}" for n in range(40)]}).columns
    table = read_table({"took": ["1:30:00", "0:05:00", "1:30"]}, like=like)
    assert table.values["took"].gather([0, 2]).to_list() == [expected, None]
    assert "'1:30' in row 3" in table.notes[0]
