"""`anomalies` and `cluster` on tables with codes, periods, formulas and long tails of money."""

import re

import numpy as np
import polars as pl
import pytest

from tests.cli.test_cluster import is_same_partition, write
from thalweg import load
from thalweg.workflow.unlabelled.rules import rules_in

N = 2_000


def payroll(seed=0):
    rng = np.random.default_rng(seed)
    extras = (rng.lognormal(5, 0.6, (2, N)) * (rng.random((2, N)) < [[0.25], [0.03]])).round(2)
    base = rng.lognormal(8, 0.3, N).round(2)
    table = pl.DataFrame({"base": base, "overtime": extras[0], "bonus": extras[1]})
    table = table.with_columns(gross=pl.sum_horizontal(pl.all()).round(2))
    return table.with_columns(tax=(0.2 * pl.col("gross")).round(2))


def slipped(table, name, change):
    return table.with_columns(pl.col(name) + change * (pl.int_range(pl.len()) < 5))


@pytest.mark.parametrize("change", [0, 5, 1e7])
def test_formulas_are_found_despite_slips(change):
    total, tax = rules_in(slipped(payroll(), "base", change))
    assert total.columns == ("gross", "base", "overtime", "bonus")
    assert total.weights == pytest.approx([1, -1, -1, -1], abs=1e-5)
    assert tax.weights == pytest.approx([1, -0.2, -0.2, -0.2], abs=1e-5)


def test_a_close_fit_is_no_formula():
    x, noise = np.random.default_rng(0).normal(size=(2, N))
    table = pl.DataFrame({"x": x, "near": x + noise / 1000, "rare": 1.0 * (noise > 2.5)})
    assert rules_in(table) == ()


@pytest.mark.parametrize("name", ["gross", "tax"])
def test_a_total_that_does_not_add_up_comes_first(thalweg, name):
    found = thalweg("anomalies", write(slipped(payroll(), name, 9)), "--no-report", "--json").json
    assert {each["row"] for each in found["ranking"][:5]} == {2, 3, 4, 5, 6}
    assert all(each["columns"][0] == name for each in found["ranking"][:5])
    expected = float(
        re.findall(r"expected ([\d.]+)", found["ranking"][0]["reason"].replace(",", ""))[0]
    )
    assert expected == pytest.approx(payroll()[name][found["ranking"][0]["row"] - 2], abs=0.06)
    assert load(found["file"]).predict(payroll(1))["anomaly"].mean() < 0.01


def test_a_product_of_columns_raises_no_false_alarms(thalweg):
    rng = np.random.default_rng(0)
    qty, price = np.ceil(rng.lognormal(1.5, 1, N)), rng.lognormal(3, 1, N).round(2)
    discount = rng.choice([0, 5, 10], N, p=[0.8, 0.13, 0.07])
    net = (qty * price * (1 - discount / 100)).round(2)
    table = pl.DataFrame({"qty": qty, "price": price, "discount": discount, "net": net})
    assert thalweg("anomalies", write(table), "--no-report", "--json").json["flagged"] < 0.01 * N


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("month", ["Jan", "Feb", "Mar"], "Apr"),
        ("period", range(202501, 202513), 202601),
        ("invoice_no", range(7000, 7700), 9000),
    ],
)
def test_the_next_period_is_not_odd(thalweg, name, old, new):
    table = payroll().with_columns(pl.Series(name, np.resize(old, N)))
    model = load(thalweg("anomalies", write(table), "--no-report", "--json").json["file"])
    assert name not in model.schema.inputs
    assert model.predict(payroll(1).with_columns(pl.lit(new).alias(name)))["anomaly"].mean() < 0.01


def test_codes_make_no_groups(thalweg):
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {"store_id": rng.choice(np.r_[101:116, 501:516], N), "x": rng.normal(size=N)}
    )
    assert thalweg("cluster", write(table), "--no-report", "--json").json["k"] == 1


def test_groups_that_differ_by_factors_are_found_and_truly_described(thalweg):
    rng = np.random.default_rng(0)
    kind = rng.choice(3, N, p=[0.6, 0.3, 0.1])
    usual = np.array([[200, 2, 50], [30, 10, 600], [5, 50, 8000]])[kind]
    table = pl.DataFrame(usual * rng.lognormal(0, 0.5, (N, 3)), ["recency", "orders", "spend"])
    found = thalweg("cluster", write(table), "--no-report", "--json").json
    assert is_same_partition(load(found["file"]).predict(table)["group"], kind, slips=0.02)
    assert "low spend" not in found["groups"][1]["description"]  # it is above most rows'


def flagged(thalweg, table):
    model = load(thalweg("anomalies", write(table), "--no-report", "--json").json["file"])
    return model.predict(table)


def test_a_part_of_a_sum_is_still_judged_for_its_size_and_blamed(thalweg):
    opening, amount = (
        np.random.default_rng(0).normal([[5000], [0]], [[1000], [50]], (2, N)).round(2)
    )
    amount[0] = 1000
    table = pl.DataFrame({"opening": opening, "closing": opening + amount, "amount": amount})
    assert flagged(thalweg, table)["anomaly"][0]
    assert flagged(thalweg, slipped(table, "amount", 1e3))["odd_columns"][1].startswith("amount")


def test_a_few_codes_are_labels_and_a_measure_is_no_code(thalweg):
    rng = np.random.default_rng(0)
    status, lines = rng.choice([200, 301, 404], N), rng.poisson(100, N)
    status[0], lines[1] = 999, 9000
    rows = flagged(thalweg, pl.DataFrame({"status_code": status, "lines of code": lines}))
    assert rows["odd_columns"][:2].to_list() == ["status_code", "lines of code"]


def test_values_heaped_on_round_numbers_make_no_groups(thalweg):
    rng = np.random.default_rng(0)
    x = rng.lognormal(3, 1, N)
    table = pl.DataFrame(
        {"minutes": np.where(rng.random(N) < 0.7, np.ceil(x / 10) * 10, np.ceil(x))}
    )
    assert thalweg("cluster", write(table), "--no-report", "--json").json["k"] == 1
