from pathlib import Path

import numpy as np
import polars as pl
import pytest

from thalweg import GaussianAnomalyDetector, load
from thalweg.tables.options import ReadOptions
from thalweg.tables.read import read_table
from thalweg.workflow.unlabelled.anomalies import Anomalies
from thalweg.workflow.unlabelled.imputation import completed
from thalweg.workflow.unlabelled.material import Material


def numbers(X):
    return pl.DataFrame(X, [f"x{j}" for j in range(X.shape[1])], orient="row").fill_nan(None)


def correlated(rng, n):
    return 10 * rng.normal(size=(n, 1)) + rng.normal(size=(n, 3))


def with_a_far_minority(rng, n):
    trade = rng.random(n) < 0.08
    return pl.DataFrame({"kind": np.where(trade, "trade", "shop"), "x": rng.normal(30 * trade)})


CLEAN = {
    "normal": lambda rng, n: numbers(correlated(rng, n)),
    "skewed": lambda rng, n: numbers(rng.lognormal(0, 1.5, (n, 4))),
    "brackets": lambda rng, n: numbers(
        rng.choice([1.0, 3, 6, 14, 30, 50, 80], (n, 1), p=[0.06, 0.19, 0.3, 0.29, 0.1, 0.03, 0.03])
    ),
    "zeros": lambda rng, n: numbers(
        rng.lognormal(size=(n, 2)) * (rng.random((n, 2)) < [0.3, 0.02])
    ),
    "blanks": lambda rng, n: numbers(
        np.where(rng.random((n, 3)) < 0.1, np.nan, correlated(rng, n))
    ),
    "labels": lambda rng, n: pl.DataFrame(
        {
            "town": [f"T{v}" for v in rng.zipf(1.8, n).clip(1, 60)],
            "plan": rng.choice(list("abc"), n, p=[0.7, 0.29, 0.01]),
            "flag": 1 * (rng.random(n) < 0.01),
        }
    ),
    "minority": with_a_far_minority,
}


def test_a_slip_in_shares_that_add_up_is_named_first(thalweg):
    rng = np.random.default_rng(0)
    small = rng.normal([12, 10, 2], [2, 2, 0.3], (500, 3))
    X = np.c_[100 - small.sum(axis=1) + rng.normal(0, 0.1, 500), small]
    X[7, 3] *= 10
    numbers(X).write_csv("t.csv")
    oddest = thalweg("anomalies", "t.csv", "--no-report", "--json").json["ranking"][0]
    assert (oddest["row"], oddest["columns"][0]) == (9, "x3")
    thalweg("anomalies", "t.csv", "--no-report", "-o", "flagged.csv")
    assert pl.read_csv("flagged.csv")["odd_columns"][7].startswith("x3")


@pytest.mark.parametrize("kind", CLEAN)
def test_flags_under_one_percent_of_clean_rows_and_still_sees_a_fault(thalweg, kind):
    rng = np.random.default_rng(0)
    table = CLEAN[kind](rng, 7000).with_columns(z=rng.normal(size=7000))
    table[:2000].write_csv("t.csv")
    assert thalweg("anomalies", "t.csv", "--no-report", "--json").json["flagged"] < 20
    model = load("t-anomalies.thalweg")
    assert model.predict(table[2000:])["anomaly"].mean() < 0.01
    faulty = model.predict(table[2000:2200].with_columns(z=9.0))
    assert faulty["anomaly"].all()
    assert faulty["odd_columns"].str.contains("z").all()


@pytest.mark.parametrize("kind", ["skewed", "zeros", "labels"])
def test_fifty_rows_raise_no_more_false_alarms(kind):
    rng, options = np.random.default_rng(0), ReadOptions()
    tables = (read_table(CLEAN[kind](rng, 50), options) for _ in range(20))
    models = [Anomalies.of(Material.of(table, options), 0.005) for table in tables]
    new = CLEAN[kind](rng, 1000)
    assert np.mean([model.predict(new)["anomaly"].mean() for model in models]) < 0.01


@pytest.mark.parametrize("rows", [2, 4])
def test_a_few_far_rows_that_share_a_label_are_not_flagged(thalweg, rows):
    trade = np.arange(50) < rows
    x = np.random.default_rng(0).normal(30 * trade)
    pl.DataFrame({"kind": np.where(trade, "trade", "shop"), "x": x}).write_csv("t.csv")
    assert thalweg("anomalies", "t.csv", "--no-report", "--json").json["flagged"] == 0


def test_the_rate_of_false_alarms_can_be_set(thalweg):
    numbers(correlated(np.random.default_rng(0), 4000)).write_csv("t.csv")
    result = thalweg("anomalies", "t.csv", "--false-alarms", "5%", "--no-report", "--json").json
    assert result["flagged"] == pytest.approx(200, rel=0.2)


def test_names_each_fault_by_its_row_in_the_file_and_its_column(thalweg):
    rng = np.random.default_rng(0)
    X, colours = correlated(rng, 1500), rng.choice(["red", "green"], 1500).tolist()
    X[10, 0], X[700], colours[1200] = 1e6, (-8, 8, -8), "gren"
    lines = numbers(X).with_columns(colour=pl.Series(colours)).write_csv().splitlines()
    Path("t.csv").write_text("\n".join([*lines[:500], "", *lines[500:]]))

    ranking = thalweg("anomalies", "t.csv", "--top", 20, "--json").json["ranking"]
    assert [(r["row"], r["columns"][0]) for r in ranking[:2]] == [(12, "x0"), (703, "x1")]
    assert "x1 is 8 (expected -" in ranking[1]["reason"]
    typo = next(r for r in ranking if r["row"] == 1203)
    assert typo["anomaly"]
    assert typo["reason"] == "colour is gren (in only 1 row)"

    alone = thalweg("anomalies", "t.csv", "--covariance", "independent", "--json").json
    assert alone["ranking"][0]["row"] == 12
    assert 703 not in [r["row"] for r in alone["ranking"]]


def test_a_blank_is_not_odd(thalweg):
    numbers(correlated(np.random.default_rng(0), 500)).write_csv("t.csv")
    thalweg("anomalies", "t.csv", "--no-report")
    [row] = thalweg("predict", "t-anomalies.thalweg", "x0=15", "x1=", "x2=15", "--json").json
    assert not row["anomaly"]


@pytest.mark.parametrize("marks", [(0, 1), (1, -1), ("no", "yes"), ("ok", "fraud")])
@pytest.mark.parametrize("apart", [True, False])
def test_labelled_rows_set_the_threshold_of_best_f1(thalweg, marks, apart):
    rng = np.random.default_rng(0)
    odd = rng.random(300) < 0.2
    table = numbers(rng.normal(size=(300, 2)) + 2.5 * odd[:, None])
    table.with_columns(bad=np.array(marks)[1 * odd]).write_csv("v.csv")
    numbers(rng.normal(size=(300, 2))).write_csv("t.csv")
    data = ["t.csv", "--validate", "v.csv"] if apart else ["v.csv"]
    result = thalweg("anomalies", *data, "--label", "bad", "--no-report", "--json").json

    rows = load(result["file"]).predict(table)
    caught = odd[np.argsort(-rows["score"].to_numpy())].cumsum()
    best = np.max(2 * caught / (np.arange(1, 301) + odd.sum()))
    flagged = rows["anomaly"].to_numpy()
    assert 2 * np.sum(flagged & odd) / (flagged.sum() + odd.sum()) == pytest.approx(best)
    assert result["validation"]["f1"] == pytest.approx(best)
    assert best > 0.8


@pytest.mark.parametrize("marks", [("yes", "no"), (1, 0), (-1, 1)])
def test_a_mark_on_nearly_every_row_means_ordinary(thalweg, marks):
    odd = np.arange(500) % 33 == 0
    table = numbers(np.random.default_rng(0).normal(size=(500, 2)) + 9 * odd[:, None])
    table = table.with_columns(passed=np.array(marks)[1 * odd])
    table.write_csv("t.csv")
    found = thalweg("anomalies", "t.csv", "--label", "passed", "--no-report", "--json").json
    assert found["flagged"] == odd.sum()
    table.with_columns(pl.when(pl.int_range(500) < 100).then("passed")).write_csv("t.csv")
    assert "unclear which are the" in thalweg("anomalies", "t.csv", "--label", "passed").err


def test_dates_are_left_out_unless_kept(thalweg):
    days = np.datetime64("2024-01-01") + np.arange(50)
    pl.DataFrame({"day": days, "x": np.sin(np.arange(50))}).write_csv("t.csv")
    for keep, odd in [((), False), (("--keep", "day"), True)]:
        thalweg("anomalies", "t.csv", "--no-report", *keep)
        [row] = thalweg("predict", "t-anomalies.thalweg", "day=2025-06-01", "x=0", "--json").json
        assert row["anomaly"] == odd


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--label", "species"], "must have two values"),
        (["--validate", "penguins"], "Give --label"),
        (["--label", "sex", "--false-alarms", "1%"], "Give one of them"),
        (["--false-alarms", "5"], "--false-alarms"),
        (["--covariance", "diagonal"], "independent"),
    ],
)
def test_mistakes_are_named(thalweg, arguments, cause):
    outcome = thalweg("anomalies", "penguins", *arguments)
    assert outcome.status == 2
    assert cause in outcome.err


def test_labelled_rows_need_no_header(thalweg):
    X = np.random.default_rng(0).normal(size=(100, 2))
    odd = np.arange(100) < 5
    np.savetxt("t.txt", X, delimiter=",")
    np.savetxt("v.txt", np.column_stack([X + 9 * odd[:, None], odd]), "%g", ",")
    result = thalweg("anomalies", "t.txt", "--validate", "v.txt", "--label", "column_3", "--json")
    assert result.json["validation"]["f1"] == 1


def test_no_value_is_odd_for_being_what_was_expected(thalweg):
    x = np.linspace(0, 10, 100)
    y = x + np.random.default_rng(0).normal(0, 0.1, 100)
    pl.DataFrame({"x": [*x, 10], "y": [*y, 11], "z": [*y[::-1] ** 2 % 1, 0.5]}).write_csv("t.csv")
    [oddest] = thalweg("anomalies", "t.csv", "--top", 1, "--no-report", "--json").json["ranking"]
    assert "x is 10 (expected more)" in oddest["reason"]


def flagged_among(frame):
    table = read_table(frame)
    model = Anomalies.of(Material.of(table, ReadOptions(), [], [], 0), 0.005)
    return np.flatnonzero(model.scores(table.values) > 1).tolist()


def test_one_slip_is_not_taken_for_a_long_tail():
    x = np.round(np.r_[630, 660, 665, np.linspace(750, 778, 16), np.linspace(782, 1000, 19)])
    x[20] *= 10
    assert flagged_among({"x": x}) == [20]


def test_the_least_of_very_skewed_values_are_ordinary():
    x = np.random.default_rng(9).lognormal(0, 4, 60)
    assert flagged_among({"x": x}) == []


@pytest.mark.parametrize("slips", [[45], [0], [45, 0, -26_000]])
@pytest.mark.parametrize("sigma", [0.25, 0.3, 0.4])
def test_a_size_near_zero_is_odd_among_mildly_skewed_ones(sigma, slips):
    rng = np.random.default_rng(0)
    salary = np.r_[slips, rng.lognormal(10.7, sigma, 500).round()]
    flagged = flagged_among({"age": rng.integers(20, 65, len(salary)), "salary": salary})
    assert flagged[: len(slips)] == list(range(len(slips)))
    assert len(flagged) <= len(slips) + 5


def test_a_small_part_does_not_seem_to_break_its_sum():
    rng = np.random.default_rng(0)
    school, work = np.r_[4, rng.integers(10, 31, 499)], rng.integers(0, 40, 500)
    table = read_table({"school": school, "work": work, "age": school + work + 6})
    model = Anomalies.of(Material.of(table, ReadOptions(), [], [], 0), 0.005)
    assert model.floors and model.scores(table.values).max() < 1.5


def test_a_second_hump_does_not_let_one_slip_hide_another():
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(50, 2, 15), rng.normal(100, 2, 85)]
    x[50], x[60] = 1e6, 5000
    assert flagged_among({"x": x, "y": rng.normal(size=100)}) == [50, 60]


def test_a_slip_alone_is_blamed_and_not_the_columns_that_go_with_it():
    X = correlated(np.random.default_rng(0), 600)
    X[0, 1] = 4520
    table = read_table(numbers(X))
    model = Anomalies.of(Material.of(table, ReadOptions()), 0.005)
    assert model.blame(table.values[0]) == [["x1"]]


@pytest.mark.parametrize("blank", [0.05, 0.4, 0.9])
def test_blanks_are_completed_by_their_conditional_means(blank):
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(400, 40)) @ rng.normal(size=(40, 40)), np.full(400, 7)]
    gaussian = GaussianAnomalyDetector("full", robust=False).fit(X).gaussian_
    unknown = (rng.random((20, 41)) < blank)[rng.integers(20, size=60)]  # patterns that recur
    mean, C = X.mean(axis=0), np.cov(X.T, bias=True)
    found = completed(np.where(unknown, np.nan, X[:60]), gaussian)
    for row, x, u in zip(found, X, unknown, strict=False):
        expected = mean + C[:, ~u] @ np.linalg.pinv(C[np.ix_(~u, ~u)]) @ (x - mean)[~u]
        assert row == pytest.approx(expected, abs=1e-6)
