import shlex

import numpy as np
import pandas as pd
import pytest

import thalweg
from thalweg.tables.overview import Overview
from thalweg.tables.read import read_table
from thalweg.workflow.guards import choose_columns
from thalweg.workflow.supervised.target import Target

N = 200
rng = np.random.default_rng(0)
Y, OTHER = np.exp(rng.normal(size=N)), rng.normal(size=N)
LABELS = np.where(Y > 1, "yes", "no")
GRADES = np.random.default_rng(1).binomial(10, 0.5, N)
DAYS = np.datetime64("2024-01-01") + GRADES


def hours(minutes):
    return [f"{m // 60}:{m % 60:02}:00" for m in minutes.astype(int)]


def uses(columns, y, **given):
    table = read_table({**columns, "y": y})
    overview = Overview.of(table, 10**6, 0)
    y = Target.of(table, "y", None).values(overview.sample)
    return choose_columns(table, overview, roles={"y": "target"}, y=y, **given)


@pytest.mark.parametrize(
    ("name", "values", "y", "reason"),
    [
        ("CustomerId", rng.permutation(N) * 7, Y, "an ID"),
        ("No", np.arange(N), Y, "an ID"),
        ("customer_number", rng.permutation(N) + 1000, Y, "an ID"),
        ("customerid", rng.permutation(N) + 5000, Y, "an ID"),
        ("n", np.arange(N), np.sort(LABELS), "an ID"),
        ("Order", np.arange(N), Y, "an ID"),
        ("Job #", np.arange(N) + 10001, Y, "an ID"),
        ("Ref", np.arange(N) + 10001, Y, "an ID"),
        ("Ticket", np.arange(N) + 10001, np.sort(LABELS), "an ID"),
        ("why", np.where((Y > 1) & (OTHER < 1), GRADES, np.nan), LABELS, "for one class only"),
        ("band", np.array(["low", "mid", "top"])[np.digitize(Y, [0.7, 2])], Y, "into bands"),
        ("dear", (Y > 1.5) * 1, Y, "into bands"),
        ("good", GRADES >= 6, GRADES, "into bands"),
        ("rank", Y.argsort().argsort(), Y, "rises or falls"),
        ("months", 12 * (np.arange(N) % 40), np.arange(N) % 40, "a copy under other labels"),
        ("code", [f"K-{i}x" for i in range(N)], Y, "an ID"),
        ("same", np.ones(N), Y, "the same in every row"),
        ("copy", Y, Y, "a copy"),
        ("log", np.log(Y).round(2), Y, "rises or falls"),
        ("sensor", np.log(Y).round(3), Y.round(1), "rises or falls"),
        ("took", hours(1 + 60 * Y), (1 + 60 * Y).astype(int), "rises or falls"),
        ("inverse", 1 / Y, Y, "rises or falls"),
        ("flag", (Y > 1) * 5, LABELS, "a copy under other labels"),
        ("left_on", np.where(Y > 1, OTHER, np.nan), LABELS, "whether it is blank"),
        ("reason", np.where(Y > 1, GRADES.astype(str) + "a", "N/A"), LABELS, "whether it is 'N/A'"),
        ("until", np.where(Y > 1, DAYS.astype(str), "9999-12-31"), LABELS, "whether it is blank"),
        ("until", np.where(Y > 2, DAYS.astype(str), "Active"), Y > 2, "whether it is blank"),
        ("until", np.where(Y > 2, DAYS.astype(str), "1900-01-00"), Y > 2, "whether it is blank"),
        ("until", np.where(Y > 1, DAYS.astype(str), "2099-12-31"), LABELS, "its commonest value"),
        ("Customer", [f"Customer {i}" for i in range(N)], Y, "an ID"),
        ("Receipt No", np.arange(N) // 3 + 1000, Y, "an ID"),
    ],
)
def test_left_out_unless_kept(name, values, y, reason):
    columns = {name: values, "other": OTHER}
    use = uses(columns, y)[0]
    assert not use.used
    assert reason in use.reason
    assert f"--keep {shlex.quote(name)}" in use.reason
    assert uses(columns, y, keep=[name])[0].used


@pytest.mark.parametrize(
    ("name", "values", "y"),
    [
        ("weight", rng.normal(size=N), Y),
        ("income", rng.permutation(N) * 137, Y),
        ("year", np.arange(N) + 1800, Y),
        ("year", np.arange(N) + 1800, np.sort(Y)),
        ("sold", np.datetime64("2020-01-01") + np.arange(N), np.cumsum(Y)),
        ("read at", hours(5 * np.arange(N)), np.cumsum(Y)),
        ("size", np.tile(OTHER[:50], 4), np.tile(Y[:50], 4)),
        ("amount_paid", rng.permutation(N) * 137, Y),
        ("2019", np.arange(N) * 137, Y),
        ("Reynolds number", rng.permutation(N) * 137, Y),
        ("species", np.arange(N) % 3, 8 * (np.arange(N) % 3) + rng.normal(size=N)),
        ("close", Y + rng.normal(0, 0.02, N), Y),
        ("score", Y + rng.normal(0, 0.01, N), LABELS),
        ("marks", OTHER, (2.5 * OTHER).round()),
        ("paid", np.arange(N) * 10, Y),
        ("invoice no", np.arange(N) // 3 + 1000, Y + np.arange(N) / 20),
        ("plan", np.where(Y > 1, np.strings.add("p", GRADES.astype(str)), "none"), Y * (Y > 1)),
        ("pool", np.where(Y * OTHER > 1, "heated", "None"), LABELS),
        ("price index", rng.permutation(N) + 50, Y),
    ],
)
def test_honest_columns_stay(name, values, y):
    assert uses({name: values, "other": OTHER}, y)[0].used


def test_the_two_editions_of_air_quality_leave_out_the_same_sensor(reference):
    for suffix in "csv", "xlsx":  # the CSV is rounded
        values = read_table(reference / "tables" / f"AirQualityUCI.{suffix}").values
        verdicts = uses(values.drop("C6H6(GT)").to_dict(), values["C6H6(GT)"])
        assert [use.name for use in verdicts if not use.used] == ["PT08.S2(NMHC)", "y"]


def test_the_only_feature_stays():
    assert uses({"celsius": Y}, 32 + 1.8 * Y)[0].used


def test_few_rows_prove_no_leak():
    assert all(use.used for use in uses({"a": Y[:5], "b": OTHER[:5]}, 2 * Y[:5])[:2])


def test_a_copy_is_one_in_few_rows_too():
    assert "a copy" in uses({"a": Y[:8], "b": OTHER[:8]}, Y[:8])[0].reason


def test_an_override_can_be_pasted_into_a_shell():
    assert "--keep 'Row #'" in uses({"Row #": np.arange(N), "b": OTHER}, Y)[0].reason


@pytest.mark.parametrize(
    ("name", "task"),
    [
        ("StarRating", "regression"),
        ("group score", "regression"),
        ("score group", "classification"),
    ],
)
def test_a_name_tells_grades_from_classes(name, task):
    assert Target.of(read_table({name: np.arange(N) % 5 + 1}), name, None).task == task


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (LABELS, "classification"),
        ((Y > 1) * 1, "classification"),
        (np.arange(N) % 10, "classification"),
        (rng.binomial(10, 0.5, N), "regression"),
        (Y, "regression"),
    ],
)
def test_the_task_follows_the_values(values, task):
    assert Target.of(read_table({"y": values}), "y", None).task == task


@pytest.mark.parametrize(
    ("name", "values", "task"),
    [
        ("queue_id", 5, "classification"),
        ("reason_code", 40, "classification"),
        ("GL Account", 40, "classification"),
        ("Account number", 40, "classification"),
        ("cost centre", 40, "classification"),
        ("cell number", 40, "regression"),
        ("class size", 20, "regression"),
        ("sales by category", 40, "regression"),
        ("y", 40, "regression"),
    ],
)
def test_many_codes_are_classes_only_by_name(name, values, task):
    assert Target.of(read_table({name: 101 + np.arange(N) % values}), name, None).task == task


def test_the_index_that_pandas_saves_in_parquet_is_left_out(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=900), "y": np.arange(900) + rng.normal(0, 50, 900)})
    frame.sample(200, random_state=0).to_parquet(path := tmp_path / "some.parquet")
    columns = thalweg.train(path, "y", model="linear").findings.columns
    assert {use.name: use.used for use in columns}["__index_level_0__"] is False


def inputs(frame, path, **saving):
    frame.to_csv(path, **saving)
    table = read_table(path)
    name = table.columns[-1].name
    overview = Overview.of(table, 10**6, 0, [name])
    y = Target.of(table, name, None).values(overview.sample)
    return [use.name for use in choose_columns(table, overview, roles={name: ""}, y=y) if use.used]


@pytest.mark.parametrize("y", [np.sort(LABELS), np.sort(Y) + OTHER[::-1] / 5])
@pytest.mark.parametrize(
    "handled",
    [
        lambda rows: rows,
        lambda rows: rows[:15],
        lambda rows: rows[rows["other"] > 0],
        lambda rows: rows.sample(60, random_state=0),
        lambda rows: rows.assign(y=rows["y"].where(rows.index % 9 > 0)),
        lambda rows: pd.concat([rows[:120], rows[120:].reset_index(drop=True)]),
    ],
)
@pytest.mark.parametrize("label", [None, "index"])
def test_the_index_that_pandas_saves_is_left_out(tmp_path, y, handled, label):
    rows = handled(pd.DataFrame({"other": OTHER, "y": np.roll(y, 7)}))
    assert inputs(rows, tmp_path / "t.csv", index_label=label) == ["other"]


@pytest.mark.parametrize("index", [np.arange(N) + 1820, np.arange(N) * 10, GRADES, Y[::-1]])
def test_an_unnamed_axis_is_used(tmp_path, index):
    rows = pd.DataFrame({"other": OTHER, "y": np.arange(N) + 9 * Y}, index)
    assert inputs(rows, tmp_path / "t.csv") == ["column_1", "other"]


def test_rows_without_a_class_do_not_hide_a_count(tmp_path):
    rows = pd.DataFrame({"other": OTHER, "y": np.where(Y > 3, "", np.sort(LABELS))})
    assert inputs(rows, tmp_path / "t.csv", index_label="n") == ["other"]


def test_a_column_that_is_mostly_filled_in_is_no_leak_of_a_common_class():
    rng = np.random.default_rng(0)
    x, y = np.where(rng.random(20_000) < 0.7, rng.normal(size=20_000), np.nan), rng.random(20_000)
    assert uses({"x": x, "z": -x}, np.where(y < 0.005, "fraud", "fine"))[0].reason == ""


def test_a_reference_in_even_strides_is_a_quantity():
    assert uses({"reference": 10 * np.arange(N), "other": OTHER}, Y)[0].used
