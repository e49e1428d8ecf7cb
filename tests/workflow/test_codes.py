"""Numbers that only name things are learned as categories."""

import numpy as np
import polars as pl
import pytest

import thalweg

STORE = np.arange(600) % 60
EFFECT = np.random.default_rng(0).normal(size=60)[STORE]
NOISE = np.random.default_rng(1).normal(0, 0.1, 600)


def trained(name, y, **options):
    table = pl.DataFrame({name: 101 + STORE, "y": y})
    return thalweg.train(table, "y", effort="quick", **options)


def type_of(model):
    return model.findings.columns[0].type


@pytest.mark.parametrize("name", ["Store", "store_id", "Cost centre"])
def test_each_code_gets_its_own_effect(name, tmp_path):
    trained(name, EFFECT + NOISE).save(tmp_path / "m.thalweg")
    model = thalweg.load(tmp_path / "m.thalweg")
    assert type_of(model) == "category"
    predicted = model.predict(pl.DataFrame({name: 101.0 + STORE}))["prediction"]
    assert predicted.to_numpy() == pytest.approx(EFFECT, abs=0.2)


def test_codes_are_found_for_classes_too():
    assert type_of(trained("Store", np.where(EFFECT + 5 * NOISE > 0, "a", "b"))) == "category"


@pytest.mark.parametrize(
    ("name", "y", "options"),
    [
        ("age", EFFECT + NOISE, {}),
        ("distance to centre", EFFECT + NOISE, {}),
        ("NO", EFFECT + NOISE, {}),
        ("week no", np.cos(STORE / 10) + NOISE, {}),
        ("Store", NOISE, {}),
        ("Store", EFFECT + NOISE, {"types": {"store": "number"}}),
        ("Store", EFFECT + NOISE, {"model": "linear"}),
    ],
)
def test_other_numbers_stay_numbers(name, y, options):
    assert type_of(trained(name, y, **options)) == "number"


def test_the_report_names_the_best_and_the_worst_store():
    page = trained("Store", EFFECT + NOISE / 10).report()._repr_html_()
    best, worst = 101 + EFFECT.argmax(), 101 + EFFECT.argmin()
    [sentence] = [part[:200] for part in page.split("Where Store is ")[1:]]
    assert str(best) in sentence.split("highest")[0]
    assert str(worst) in sentence.split("highest")[1]


def test_a_few_codes_in_a_small_table_are_found():
    table = {"store": STORE[:100] % 8, "y": EFFECT[STORE[:100] % 8] + NOISE[:100]}
    assert type_of(thalweg.train(table, "y", effort="quick")) == "category"
