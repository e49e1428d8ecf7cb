from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import thalweg
from thalweg.tables.features import cycles_of
from thalweg.workflow.supervised.luck import serial_error
from thalweg.workflow.supervised.splits import Splitter


def folds(frame, y, group=None, time=None, seed=0):
    return Splitter.of(frame, y, group, time, seed).folds(np.arange(len(y)))


@given(st.integers(3, 200), st.integers(2, 4), st.integers(0, 99))
def test_every_row_is_held_out_once_and_classes_are_spread_evenly(n, classes, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=n)
    splits = folds(pl.DataFrame({"x": rng.normal(size=n)}), y, seed=seed)
    assert sorted(np.concatenate([split.held_out for split in splits])) == list(range(n))
    assert all(sorted(np.concatenate(split)) == list(range(n)) for split in splits)
    counts = [np.bincount(y[split.held_out], minlength=classes) for split in splits]
    assert np.ptp(counts, axis=0).max() <= 2


@given(st.integers(0, 99))
def test_copies_and_groups_stay_on_one_side(seed):
    rng = np.random.default_rng(seed)
    source = rng.integers(40, size=120)
    frame = pl.DataFrame(rng.normal(size=(40, 3))[source])
    others = pl.DataFrame(rng.normal(size=(120, 3)))
    for splits in folds(frame, source % 2), folds(others, source % 2, pl.Series(source)):
        assert not any(set(source[fitting]) & set(source[held_out]) for fitting, held_out in splits)


def test_rows_that_repeat_by_chance_are_split_like_any_others():
    x, y = np.random.default_rng(0).integers(2, size=(2, 400))
    splits = folds(pl.DataFrame({"x": x, "y": y}), y)
    assert [len(split.held_out) for split in splits] == [80] * 5


def test_a_coarse_column_makes_no_copies():
    rng = np.random.default_rng(0)
    age = rng.integers(20, 70, 330)
    y = (age + rng.normal(0, 5, 330) > 45) * 1
    splits = folds(pl.DataFrame({"age": age * 1.0, "y": y}), y)
    assert [len(split.held_out) for split in splits] == [66] * 5


def test_copies_of_coarse_rows_stay_on_one_side():
    rows = np.random.default_rng(0).integers([20, 20, 2], size=(300, 3))
    source = np.tile(np.arange(300), 2)
    frame = pl.DataFrame(rows[source] * 1.0)
    shared = [np.isin(source[b], source[a]).mean() for a, b in folds(frame, rows[source, 2])]
    assert max(shared) == 0


def clinics(seed, count, slope=0.0):
    """Twenty rows a clinic, which share its size and its luck."""
    rng, k = np.random.default_rng(seed), np.repeat(np.arange(count), 20)
    size, luck, x = rng.normal(size=count)[k], rng.normal(size=count)[k], rng.normal(size=len(k))
    y = luck + slope * x + 0.3 * rng.normal(size=len(k))
    return {"clinic": [f"c{i}" for i in k], "size": size, "x": x, "y": y}


def test_a_few_lucky_groups_are_no_proof():
    def verdict(seed, slope):
        table = clinics(seed, 20, slope)
        return thalweg.train(table, "y", group="clinic", model="linear").findings

    noise = [verdict(seed, 0) for seed in range(20)]
    assert sum(not found.doubtful for found in noise) <= 2
    assert any("on 4 values of clinic that could be luck" in found.verdict[0] for found in noise)
    assert not verdict(0, slope=5).doubtful


def test_auto_counts_groups_before_it_does_more_than_guess():
    def trained(seed, slope):
        return thalweg.train(clinics(seed, 10, slope), "y", group="clinic", effort="quick")

    guesses = [model for seed in range(20) if (model := trained(seed, 0)).name == "baseline"]
    assert len(guesses) >= 18
    assert "beat guessing on 8 values of clinic, so it guesses" in guesses[0].findings.verdict[0]
    assert all(trained(seed, slope=2).name != "baseline" for seed in range(10))


@pytest.mark.parametrize("lingers", [0, 0.8])
@pytest.mark.parametrize("rows_at_once", [1, 5])
def test_the_error_of_a_mean_allows_for_luck_that_is_shared_in_time(lingers, rows_at_once):
    rng, times = np.random.default_rng(0), 20_000
    series = lfilter([1], [1, -lingers], rng.normal(size=times))
    time = rng.permutation(np.arange(times).repeat(rows_at_once))
    exact = 1 / (1 - lingers) / np.sqrt(times)
    assert serial_error(series[time], time) == pytest.approx(exact, rel=0.05)


def test_a_few_lucky_days_are_no_proof():
    def verdict(seed, slope, days=20):
        table = clinics(seed, days, slope) | {"clinic": np.arange(days).repeat(20)}
        return thalweg.train(table, "y", time="clinic", drop="clinic", model="linear").findings

    noise = [verdict(seed, 0).verdict[0] for seed in range(40)]
    assert sum("guessing." not in said and "luck" not in said for said in noise) <= 2
    assert any("80 test rows from one stretch of time that could be luck" in each for each in noise)
    assert not verdict(0, slope=5).doubtful
    assert not verdict(0, slope=5, days=5).doubtful  # one day's rows are all that there is to count


def test_one_group_of_three_is_not_called_a_fifth():
    table = {name: np.tile(values, 2) for name, values in clinics(0, 3).items()}
    found = thalweg.train(table, "y", group="clinic", model="linear").findings
    assert (found.test_rows, found.method) == (40, "33% of the rows, keeping each clinic together")


def seasonal(dates, seed=0):
    """A yearly wave of height 40 under noise of 3."""
    years = (dates - dates[0]) / np.timedelta64(1, "D") / 365.25
    noise = np.random.default_rng(seed).normal(size=len(dates))
    return {"date": dates, "sales": 100 + 40 * np.sin(2 * np.pi * years + 1) + 3 * noise}


def every(step, unit, count):
    return (np.datetime64("2019-01", unit) + step * np.arange(count)).astype("datetime64[D]")


@pytest.mark.parametrize(
    ("dates", "year"),
    [(every(1, "D", 1460), 365), (every(1, "M", 48), 12), (every(3, "M", 24), 4)],
    ids=["days", "months", "quarters"],
)
def test_a_few_years_are_enough_to_forecast_the_seasons(dates, year):
    table = pl.DataFrame(seasonal(dates))
    model = thalweg.train(table[:-year], "sales", time="date", effort="quick")
    misses = model.predict(table[-year:])["prediction"] - table[-year:]["sales"]
    assert (misses**2).mean() ** 0.5 < 7  # a guess misses by 28


def test_validation_starts_once_every_season_has_been_seen():
    table = pl.DataFrame(seasonal(every(1, "D", 900))).cast({"date": pl.Datetime})
    splits = folds(table, table["sales"].to_numpy(), time=table["date"])
    assert 365 <= min(len(split.fitting) for split in splits) <= 366
    assert len(splits) == 3


@pytest.mark.parametrize("months", [1, 3])
def test_the_first_days_of_months_have_seasons_but_no_weekdays(months):
    assert cycles_of(pl.Series(every(months, "M", 40)).cast(pl.Datetime)) == ["month"]


def test_weekly_readings_keep_their_hour():
    hours = 168 * np.arange(50) + np.random.default_rng(0).choice([6, 18], 50)
    times = (np.datetime64("2019-01-07T00") + hours).astype("datetime64[ms]")
    assert cycles_of(pl.Series(times)) == ["hour"]


@pytest.mark.parametrize("change", ["moved", "blank"])
def test_one_odd_date_does_not_cost_the_seasons(change):
    table = pl.DataFrame(seasonal(every(1, "M", 30)))
    table[7, "date"] = date(2019, 8, 15) if change == "moved" else None
    misses = thalweg.train(table[:24], "sales", time="date").predict(table[24:])["prediction"]
    assert (misses - table[24:]["sales"]).abs().mean() < 8


def test_dates_teach_the_seasons_when_another_column_is_the_time():
    table = pl.DataFrame(seasonal(every(1, "D", 1300))).with_columns(year=pl.col("date").dt.year())
    model = thalweg.train(table[:1096], "sales", time="year", effort="quick")
    assert (model.predict(table[1096:])["prediction"] - table[1096:]["sales"]).abs().mean() < 6


def test_a_logistic_forecast_gets_past_a_false_trend():
    table = pl.DataFrame(seasonal(every(1, "D", 870)))
    table = table.with_columns(high=pl.col("sales") > 120).drop("sales")
    model = thalweg.train(table[:730], "high", time="date", model="logistic")
    found = model.predict(table[730:])["prediction"].cast(pl.String).str.to_lowercase()
    assert (found == table[730:]["high"].cast(pl.String)).mean() > 0.85


def test_steady_growth_is_forecast_in_the_logarithm():
    noise = np.random.default_rng(0).normal(0, 0.02, 57)
    table = pl.DataFrame(
        {"date": every(1, "M", 57), "y": 100 * np.exp(0.03 * np.arange(57) + noise)}
    )
    found = thalweg.train(table[:48], "y", time="date").predict(table[48:])["prediction"]
    assert (found / table[48:]["y"] - 1).abs().mean() < 0.04  # a line is off by 0.09


def test_a_month_that_no_row_had_gets_a_warning():
    model = thalweg.train(seasonal(every(3, "M", 24)), "sales", model="linear")
    warnings = model.predict({"date": [date(2020, 4, 1), date(2020, 6, 30)]})["warning"]
    assert warnings.to_list() == [None, "the month of date was not seen in training"]


@pytest.mark.parametrize("change", ["export", "digits"])
def test_near_copies_stay_on_one_side(change):
    first = pl.DataFrame(np.random.default_rng(0).normal(size=(100, 3)), ["a", "b", "y"])
    first = first.select(pl.lit(1.0).alias("export"), pl.all())
    changed = pl.col("export") + 1 if change == "export" else pl.col("a").round_sig_figs(15)
    frame = pl.concat([first, first.with_columns(changed)])
    for split in folds(frame, frame["y"].to_numpy()):
        assert not set(split.fitting % 100) & set(split.held_out % 100)


@pytest.mark.parametrize("time", [None, "week"])
def test_later_rows_are_tried_though_groups_are_held_out(time):
    rng, week = np.random.default_rng(0), np.arange(40).repeat(20)
    days = np.datetime64("2023-01-02") + 7 * week
    y = 10 * np.sin(week / 6) + rng.normal(size=800)
    panel = {"week": days, "shop": np.tile(np.arange(20), 40), "y": y}
    model = thalweg.train(panel, "y", group="shop", time=time, model="additive")
    assert "give --time week without --group" in model.findings.verdict[-1]
    found = model.predict({"week": [days[400], days[-1] + 7]})
    within, later = found["high"] - found["low"]
    assert later > 3 * within


def test_a_network_trains_though_a_fold_holds_only_new_classes():
    site = np.arange(60) % 4
    table = {"x": np.random.default_rng(0).normal(size=60), "site": site, "y": [*"aabc"] * 15}
    assert thalweg.train(table, "y", group="site", model="neural").findings.rows == 60


@pytest.mark.parametrize("form", ["%d%m%Y", "%m%d%y", "%m%Y"])
def test_digits_with_the_year_last_are_not_sorted_as_a_time(form):
    days = [format(date(2022 + i // 12, i % 12 + 1, 3), form) for i in range(24)]
    with pytest.raises(thalweg.InputError, match="order in time is not known"):
        thalweg.train({"t": days, "y": range(24)}, "y", time="t", types={"t": "category"})


def test_months_with_the_year_first_are_sorted_as_a_time():
    months = [f"{2022 + i // 12}{i % 12 + 1:02}" for i in range(24)]
    table = {"t": months, "x": range(24), "y": np.arange(24) + np.arange(24) % 3}
    assert thalweg.train(table, "y", time="t", types={"t": "category"}).findings.rows == 24
