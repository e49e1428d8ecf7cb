"""Durations are held as dates from the start of 1970, which no command may let show."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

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
