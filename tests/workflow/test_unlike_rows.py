"""Ranges and warnings for new rows that differ from every training row."""

import numpy as np
import polars as pl
import pytest

import thalweg


def takings(start, stop):
    """Daily, with a peak in December."""
    day = np.arange(start, stop, dtype="datetime64[D]")
    december = day.astype("datetime64[M]").astype(int) % 12 == 11
    noise = np.random.default_rng(len(day)).normal(0, 100, len(day))
    return pl.DataFrame({"day": day, "y": 2000 + 1500 * december + noise})


def test_ranges_widen_past_the_last_date(tmp_path):
    year = takings("2024-01-01", "2025-01-01")
    thalweg.train(year, "y", model="additive").save(tmp_path / "m.thalweg")
    model = thalweg.load(tmp_path / "m.thalweg")
    assert model.findings.verdict[-1].startswith("For later values of day")
    assert not any("--time" in each for each in model.findings.warnings)
    assert model.evaluate(takings("2025-01-01", "2025-02-01")).coverage > 0.5  # at 1,500 too high
    within = model.predict(year)
    assert (within["high"] - within["low"]).median() < 600


def test_a_date_that_tells_nothing_widens_nothing():
    model = thalweg.train(takings("2024-01-01", "2024-12-01"), "y", model="ridge")
    assert model.ranges.widenings == ()


def test_a_label_that_arose_lately_widens_nothing():
    table = takings("2024-01-01", "2024-12-01").with_row_index()
    new = (pl.col("index") > 280) & (pl.col("index") % 2 == 0)
    plan = pl.when(new).then(pl.lit("new")).otherwise(pl.lit("old"))
    table = table.select("day", pl.col("y") + 9000 * new, plan=plan)
    assert thalweg.train(table, "y", model="ridge").ranges.widenings == ()


def sums(n, seed):
    rng = np.random.default_rng(seed)
    a, b, noise = rng.normal(size=(3, n))
    kind = rng.choice(["p", "q", "r"], n, p=[0.4, 0.3, 0.3])
    y = a + 3 * b + 4 * (kind == "q") - 4 * (kind == "r") + 0.1 * noise
    return pl.DataFrame({"a": a, "b": b, "kind": kind, "y": y})


@pytest.mark.parametrize("blank", [["b"], ["kind"], ["a", "b", "kind"]])
def test_ranges_allow_for_a_blank_that_training_never_had(blank):
    model, new = thalweg.train(sums(500, 0), "y", model="linear"), sums(1000, 1)
    gapped = new.with_columns(pl.when(False).then(pl.col(name)).alias(name) for name in blank)
    assert model.evaluate(gapped).coverage > 0.8
    both = model.predict(pl.concat([new, gapped])).select(pl.col("high") - pl.col("low"))
    assert both[:1000].max().item() < 1


@pytest.mark.parametrize(("old", "new"), [(2024, 2025), (2024, 2023), ("Invoice", "Credit note")])
def test_another_value_in_a_column_that_never_varied_gets_a_warning(old, new, tmp_path):
    table = sums(60, 0).with_columns(fixed=pl.lit(old))
    thalweg.train(table, "y", model="linear").save(tmp_path / "m.thalweg")
    model, rows = thalweg.load(tmp_path / "m.thalweg"), table[[0, 0, 0]]
    said = model.predict(rows.with_columns(fixed=pl.Series([old, None, new])))["warning"]
    assert said[:2].is_null().all()
    assert said[2].startswith("fixed is ")
    assert model.predict(rows.drop("fixed"))["warning"].is_null().all()
    assert list(model.evaluate(table.with_columns(fixed=pl.lit(new))).drift) == ["fixed"]


@pytest.mark.parametrize(
    ("tick", "yes", "no"), [("1", 1, 0), ("x", "TRUE", "FALSE"), ("Yes", 1, 0)]
)
def test_a_no_is_a_blank_in_a_column_of_ticks(tick, yes, no, tmp_path):
    night, km = np.arange(60) % 3 == 0, np.arange(60) * 7 % 20
    table = {"night": np.where(night, tick, ""), "km": km, "fare": km + 10 * night}
    thalweg.train(table, "fare", model="linear").save(tmp_path / "m.thalweg")
    found = thalweg.load(tmp_path / "m.thalweg").predict({"night": [yes, no], "km": [5, 5]})
    assert found["prediction"].to_list() == pytest.approx([15, 5])
    assert not found["warning"].count()
