import numpy as np
import polars as pl
import pytest

import thalweg
from thalweg.workflow.supervised.ranges import Ranges


def fanning(n, seed):
    rng = np.random.default_rng(seed)
    x, noisy = rng.uniform(1, 10, n), rng.integers(2, size=n)
    error = x * (1 + 3 * noisy) * (rng.exponential(size=n) - 1)
    return pl.DataFrame({"x": x, "noisy": noisy * 1.0, "y": 20 * x + error})


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_ranges_hold_their_share_for_calm_and_noisy_rows_alike(level):
    trained = thalweg.train(fanning(4_000, 0), "y", model="linear")
    rows = trained.predict(fanning(20_000, 1), level=level)
    rows = rows.with_columns(inside=pl.col("y").is_between("low", "high"))
    assert rows["inside"].mean() == pytest.approx(level, abs=0.025)
    calm, noisy = rows.filter(noisy=0), rows.filter(noisy=1)
    assert calm["inside"].mean() == pytest.approx(noisy["inside"].mean(), abs=0.1)
    assert (noisy["high"] - noisy["low"]).mean() > 2 * (calm["high"] - calm["low"]).mean()


@pytest.mark.parametrize("n", [5, 15, 50])
def test_few_errors_still_cover(n):
    rng, frame, inside = np.random.default_rng(n), pl.DataFrame(), []
    for _ in range(300):
        ranges = Ranges.learn(frame, np.zeros(n), rng.normal(size=n))
        low, high = ranges.around(frame, np.zeros(1), 0.9)
        inside.append(np.mean((low <= (new := rng.normal(size=100))) & (new <= high)))
    assert 0.87 <= np.mean(inside) <= 0.94


def test_the_range_of_a_positive_quantity_is_not_negative():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"x": rng.normal(size=50), "y": rng.exponential(size=50) ** 2})
    rows = thalweg.train(frame, "y", model="ridge").predict(frame)
    assert rows.filter(pl.col("prediction") > 0)["low"].min() == 0


def test_rounding_does_not_carry_a_range_past_its_bounds():
    ranges = Ranges(np.linspace(-5, 5, 99), None, 1.0, 100.0)
    low, high = ranges.around(pl.DataFrame(), np.nextafter([1, 100], [0, 101]), 0.9)
    assert (low[0], high[1]) == pytest.approx((1, 100))


def test_a_curve_for_a_count_stays_at_zero_or_above():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(300, 2))
    frame = pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "count": rng.poisson(12 * X.prod(axis=1))})
    rows = thalweg.train(frame, "count", model="additive").predict(frame)
    assert rows["prediction"].min() == rows["low"].min() == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_line_that_dips_below_a_positive_quantity_stops_at_zero_and_says_so(seed, tmp_path):
    rng, x = np.random.default_rng(seed), np.linspace(0, 10, 16)
    y = np.maximum(5 * x - 6 + rng.normal(0, 4, 16), rng.uniform(0.5, 1, 16))
    thalweg.train({"x": x, "y": y}, "y").save(tmp_path / "m.thalweg")
    model, new = thalweg.load(tmp_path / "m.thalweg"), {"x": [0.0, 5.0]}
    [equation], rows = model.equations(), model.predict(new)
    assert equation.intercept < 0
    middle = equation.intercept + 5 * equation.coefficients[0]
    assert rows["prediction"].to_list() == [0, pytest.approx(middle)]
    assert rows["low"][0] == 0 < rows["high"][0]
    assert model.explain(new)["contribution"][:2].sum() == pytest.approx(0)
    assert equation.lines()[-1].endswith("the prediction is 0.")
    assert equation.facts()["least_prediction"] == 0
    assert thalweg.train({"x": x, "y": y}, "y", model="linear").predict(new)["prediction"][0] < 0


def prices(seed, rows):
    """Many are near zero, where a smooth fit swings below it."""
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(size=(2, rows))
    return {"a": a, "b": b, "y": 1 + 1000 * (a * b) ** 2 * rng.lognormal(0, 0.2, rows)}


@pytest.mark.parametrize("model", ["additive", "svm"])
def test_a_named_curve_that_dips_below_a_positive_quantity_stops_at_zero(model):
    trained = thalweg.train(prices(0, 400), "y", model=model, effort="quick")
    assert trained.predict(prices(1, 1000))["prediction"].min() == 0


def test_named_least_squares_gives_the_textbook_numbers_even_below_zero():
    rows = prices(0, 400)
    X = np.c_[np.ones(400), rows["a"], rows["b"]]
    textbook = X @ np.linalg.lstsq(X, rows["y"], rcond=None)[0]
    assert textbook.min() < 0
    predicted = thalweg.train(rows, "y", model="linear").predict(rows)["prediction"]
    assert predicted.to_numpy() == pytest.approx(textbook)


def test_a_line_that_fits_positive_values_carries_on_below_zero():
    x = np.arange(30.0)
    model = thalweg.train({"x": x, "y": 0.3 * x}, "y")
    assert model.predict({"x": -10})["prediction"][0] == pytest.approx(-3)


def test_ranges_for_a_forecast_hold_in_the_worst_period():
    rng, period = np.random.default_rng(0), np.arange(4).repeat(2_000)
    frame = pl.DataFrame({"x": rng.normal(size=len(period))})
    y = rng.normal(size=len(period)) * np.array([3, 2, 3, 3])[period]
    calm = rng.normal(size=len(period))
    for errors, spread in (y, 3), (calm, 1):
        ranges = Ranges.learn(frame, 0 * y, errors, period, forecast=True)
        low, high = ranges.around(frame, 0 * y, 0.9)
        assert np.mean(high - low) / 2 == pytest.approx(1.645 * spread, rel=0.04)


def in_spells(rng, spells):
    """Ten rows a spell, which share their error and their columns. Neither tells the other."""
    spell = np.arange(spells).repeat(10)
    frame = pl.DataFrame(rng.normal(size=(spells, 8))[spell])
    y = rng.normal(size=spells)[spell] + 0.1 * rng.normal(size=len(spell))
    return frame.with_columns(spell=spell, y=y + 5 * frame[:, 0])


@pytest.mark.parametrize("split", ["group", "time"])
def test_rows_that_err_alike_teach_no_false_rule_about_sizes(split):
    rng, ratios = np.random.default_rng(0), []
    for _ in range(15):
        asked = {split: "spell", "drop": "spell", "model": "linear"}
        trained = thalweg.train(in_spells(rng, 60), "y", **asked)
        rows = trained.predict(in_spells(rng, 100))
        widths = rows["high"] - rows["low"]
        ratios.append(widths.quantile(0.9) / widths.quantile(0.1))
    assert np.median(ratios) < 1.5  # every row deserves the same width


def test_ranges_for_a_forecast_learn_from_the_latest_rows():
    rng, day = np.random.default_rng(0), np.arange(600)
    x, noise = rng.normal(size=(2, 600))
    frame = pl.DataFrame({"day": day, "x": x, "y": 5 * x + noise * np.where(day < 400, 0.2, 1)})
    trained = thalweg.train(frame[:500], "y", model="linear", time="day")
    assert trained.findings.coverage < 0.5  # the test's own ranges knew nothing of its rows
    assert "The saved ones allow for those errors" in trained.findings.verdict[0]
    assert trained.evaluate(frame[500:]).coverage > 0.85


def test_ranges_follow_a_trend_that_curves_away():
    rng, day = np.random.default_rng(0), np.arange(550)
    frame = pl.DataFrame({"day": day, "y": (day / 50) ** 2 + rng.normal(size=550)})
    trained = thalweg.train(frame[:500], "y", model="linear", time="day")
    assert trained.evaluate(frame[500:]).coverage > 0.85


def claims(n, seed):
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=n)
    paid = (rng.logistic(size=n) < risk - 2) * rng.lognormal(7 + risk / 2, 0.5)
    return pl.DataFrame({"risk": risk, "y": paid})


def test_ranges_hold_for_the_riskiest_rows_where_most_are_zero():
    rows = thalweg.train(claims(8_000, 0), "y", effort="quick").predict(claims(20_000, 1))
    riskiest = rows.top_k(2_000, by="prediction")
    assert riskiest.select(pl.col("y").is_between("low", "high")).mean().item() > 0.85


def test_a_rating_stays_on_its_scale():
    x, noise = np.random.default_rng(0).normal(size=(2, 600))
    table = pl.DataFrame({"x": x, "rating": np.clip(3.6 + x + 0.6 * noise, 1, 5).round()})
    rows = thalweg.train(table, "rating", model="additive").predict(table)
    assert (rows["low"].min(), rows["high"].max()) == pytest.approx((1, 5), abs=1e-12)


def test_a_line_stops_at_the_ends_of_a_rating_and_says_so():
    x, noise = np.random.default_rng(0).normal(size=(2, 150))
    table = pl.DataFrame({"x": x, "rating": np.clip(3.2 + x + noise, 1, 5).round()})
    model = thalweg.train(table, "rating")
    [equation], rows = model.equations(), model.predict({"x": [-6.0, 6.0]})
    assert rows["prediction"].to_list() == pytest.approx([1, 5], abs=1e-12)
    assert (equation.facts()["least_prediction"], equation.facts()["greatest_prediction"]) == (1, 5)
    assert equation.lines()[-1].endswith("more than 5, the prediction is 5.")


@pytest.mark.parametrize("first", [1, 2])
def test_a_small_count_that_grows_is_no_rating(first):
    day = np.arange("2024-01-01", "2025-01-01", dtype="datetime64[D]")
    table = pl.DataFrame({"day": day, "staff": np.round(first + np.arange(len(day)) / 45)})
    model = thalweg.train(table[:290], "staff", model="additive", task="regression")
    assert model.predict(table)["prediction"][-1] > first + 7
