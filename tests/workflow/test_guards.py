import numpy as np
import pytest

from thalweg.tables.overview import Overview
from thalweg.tables.read import read_table
from thalweg.workflow.guards import choose_columns
from thalweg.workflow.supervised.target import Target

N = 200
rng = np.random.default_rng(0)
Y, OTHER = np.exp(rng.normal(size=N)), rng.normal(size=N)
LABELS = np.where(Y > 1, "yes", "no")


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
        ("code", [f"K-{i}x" for i in range(N)], Y, "an ID"),
        ("same", np.ones(N), Y, "the same in every row"),
        ("copy", Y, Y, "a copy"),
        ("log", np.log(Y).round(2), Y, "rises or falls"),
        ("inverse", 1 / Y, Y, "rises or falls"),
        ("flag", (Y > 1) * 5, LABELS, "a copy under other labels"),
        ("left_on", np.where(Y > 1, OTHER, np.nan), LABELS, "whether it is blank"),
    ],
)
def test_left_out_unless_kept(name, values, y, reason):
    columns = {name: values, "other": OTHER}
    use = uses(columns, y)[0]
    assert not use.used
    assert reason in use.reason
    assert f"--keep {name}" in use.reason
    assert uses(columns, y, keep=[name])[0].used


@pytest.mark.parametrize(
    ("name", "values", "y"),
    [
        ("weight", rng.normal(size=N), Y),
        ("income", rng.permutation(N) * 137, Y),
        ("year", np.arange(N) + 1800, Y),
        ("close", Y + rng.normal(0, 0.02, N), Y),
        ("score", Y + rng.normal(0, 0.01, N), LABELS),
        ("price index", rng.permutation(N) + 50, Y),
    ],
)
def test_honest_columns_stay(name, values, y):
    assert uses({name: values, "other": OTHER}, y)[0].used


def test_the_only_feature_stays():
    assert uses({"celsius": Y}, 32 + 1.8 * Y)[0].used


def test_few_rows_prove_no_leak():
    assert all(use.used for use in uses({"a": Y[:5], "b": OTHER[:5]}, 2 * Y[:5])[:2])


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
