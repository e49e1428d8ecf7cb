"""Which hour an offset means, and which century two digits do."""

from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thalweg.tables.read import read_table, table_of_pairs
from thalweg.tables.write import write_table

NOON = datetime(2024, 6, 20, 12)


def columns_of(cells):
    return read_table({"x": cells}).columns


def test_summer_and_winter_time_stay_as_typed(column):
    cells = ["2024-06-20T12:00-07:00", "2024-12-20T12:00-08:00", "2024-06-20T21:00+02:00"]
    assert column(cells)[1] == [NOON, NOON.replace(month=12), NOON]


@pytest.mark.parametrize(
    "trained",
    [["2024-05-01T09:00:00-07:00"], [datetime(2024, 1, 1, tzinfo=ZoneInfo("America/Los_Angeles"))]],
)
@pytest.mark.parametrize(
    "cell",
    [
        "2024-06-20 12:00",
        "2024-06-20T12:00:00-07:00",
        "2024-06-20T19:00:00.000Z",
        "20240620T190000Z",
        "2024/06/21 12:30:00 AM GMT+5:30",
        "Thu Jun 20 19:00:00 UTC 2024",
        "Thu Jun 20 2024 21:00:00 GMT+0200 (CEST)",
        datetime(2024, 6, 20, 19, tzinfo=UTC),
        1_718_910_000_000,
    ],
)
def test_a_model_keeps_its_own_clock(trained, cell):
    assert read_table({"x": [cell]}, like=columns_of(trained)).values["x"].to_list() == [NOON]


def test_a_model_without_a_zone_takes_a_time_as_typed():
    table = read_table({"x": ["2024-06-20T12:00-07:00"]}, like=columns_of(["2024-05-01 09:00"]))
    assert table.values["x"].to_list() == [NOON]


@given(st.integers(-48, 56))
def test_a_model_in_utc_converts_every_offset(quarters):
    there = NOON.replace(tzinfo=UTC).astimezone(timezone(timedelta(minutes=15 * quarters)))
    table = table_of_pairs([f"x={there.isoformat()}"], columns_of(["2024-05-01T09:00Z"]))
    assert table.values["x"].to_list() == [NOON]


def test_an_offset_is_written_back(read, tmp_path):
    table = read("x,n\n2024-06-20T12:00-07:00,1\n")
    write_table(table, pl.DataFrame({"y": [1]}), path := tmp_path / "out.jsonl")
    assert pl.read_ndjson(path)["x"].to_list() == ["2024-06-20T12:00-07:00"]


@pytest.mark.parametrize(
    ("name", "years", "noted"),
    [
        ("x", range(1935, 2001), True),
        ("x", range(1940, 1976, 3), True),
        ("x", range(2020, 2056), True),
        ("x", range(1960, 2041), False),
        ("x", [1955, 2010], False),
        ("x", range(2030, 2046), False),
        ("Date of birth", range(date.today().year - 95, 1946), True),
        ("DOB", [date.today().year - 90, date.today().year - 1], True),
    ],
)
def test_the_century_of_two_digits(column, name, years, noted):
    days = [datetime(year, 5, 28) for year in years]
    _, values, notes = column([f"{day:%m/%d/%y}" for day in days], name=name)
    assert values == days
    assert ("two-digit years" in notes) == noted


def test_late_rows_settle_the_century_and_whole_years_keep_theirs(read, tmp_path):
    days = [datetime(year, 5, 28) for year in range(1935, 2001) for _ in range(600)]
    rows = "".join(f"{day:%d.%m.%y},1\n" for day in days)
    table = read(f"x,n\n{rows}28.05.2045,1\n", memory=1 << 16)
    write_table(table, pl.DataFrame({"y": range(table.height)}), path := tmp_path / "out.parquet")
    assert table.pieces.count > 3
    assert pl.read_parquet(path)["x"].to_list() == [*days, datetime(2045, 5, 28)]


@pytest.mark.parametrize(("first", "last", "year"), [(1935, 2000, 1945), (2020, 2030, 2045)])
def test_a_model_takes_the_century_nearest_its_own(first, last, year):
    like = columns_of([datetime(first, 1, 1), datetime(last, 1, 1)])
    assert table_of_pairs(["x=05/28/45"], like).values["x"].to_list() == [datetime(year, 5, 28)]


def test_short_dotted_dates_and_versions(column):
    days = [datetime(2024, 7, day) for day in range(1, 22)]
    assert column([f"{day.day}.7.24" for day in days])[1] == days
    assert column(["3.4.23"], name="Date")[1] == [datetime(2023, 4, 3)]
    versions = ["1.2.10", "1.2.11", "10.11.12", "2.1.13"]
    assert column(versions * 3)[:2] == ("category", versions * 3)


@pytest.mark.parametrize("way", [1, -1])
def test_londons_winter_is_not_utc(read, way):
    start = datetime(2024, 1, 1, 9, tzinfo=ZoneInfo("Europe/London"))
    moments = [start + timedelta(days=day) for day in range(200)][::way]
    rows = "".join(f"{moment.isoformat()},1\n" * 100 for moment in moments)
    table = read("x,n\n" + rows, memory=1 << 16)
    assert table.pieces.count > 3 and set(table.values["x"].dt.hour()) == {9}
    new = table_of_pairs(["x=2024-06-20T11:00Z"], table.columns[:1])
    assert new.values["x"].to_list() == [NOON]


def test_a_cell_that_is_no_date_gives_no_home(column):
    cells = ["2024-13-45 09:00+09:00", *["2024-06-20 12:00-05:00"] * 19]
    assert column(cells)[1] == [None, *[NOON] * 19]


def test_one_short_year_among_whole_ones(column):
    assert column(["03/15/1990"] * 30 + ["03/15/45"], name="dob")[1][-1].year == 1945


def test_a_birth_may_be_still_to_come(column):
    assert column(["03/15/49"], name="expected_birth_date")[1][0].year == 2049
