"""Several rows of one patient must not make a model look better than it is on other patients."""

import re

import numpy as np
import polars as pl
import pytest

import thalweg
from thalweg.workflow.supervised.subjects import subjects_in


def visits(patients=100, first=0, seed=0):
    """Six rows each. x0 tells a little of the level, and the other columns only who it is."""
    rng, who = np.random.default_rng(seed), np.arange(6 * patients) // 6
    Z = rng.normal(size=(patients, 4))
    level = (Z[:, 0] + rng.normal(size=patients))[who]
    return pl.DataFrame(Z[who] + rng.normal(0, 0.05, (len(who), 4)), ["x0", "x1", "x2", "x3"]), (
        who + first,
        level,
        level + rng.normal(0, 0.2, len(who)),
    )


def diagnoses(key, **given):
    frame, (who, level, _) = visits(**given)
    keys = {
        "patient_id": who,
        "Subject": who,
        "name": [f"Ann {chr(65 + i % 26)}{chr(97 + i // 26 % 26)}" for i in who],
    }
    return frame.with_columns(pl.Series(key, keys[key]), y=np.where(level > 0, "ill", "well"))


def scores(key, **given):
    frame, (who, _, y) = visits(**given)
    keys = who if key == "patient_id" else [f"P{i}" for i in who]
    return frame.with_columns(pl.Series(key, keys), y=y)


@pytest.mark.parametrize("drop", [False, True])
@pytest.mark.parametrize("key", ["patient_id", "Subject", "name"])
def test_a_fact_about_each_patient_is_tested_on_other_patients(key, drop):
    table = diagnoses(key)
    model = thalweg.train(table, "y", model="knn", drop=[key] * drop)
    asked = thalweg.train(table, "y", model="knn", group=key)
    assert model.findings.test == asked.findings.test
    assert model.findings.test["accuracy"] < 0.85  # the best possible is 0.75
    assert key not in model.schema.inputs
    [note] = model.findings.warnings
    assert note.endswith(f"as by --group {key}.")


@pytest.mark.parametrize("drop", [False, True])
@pytest.mark.parametrize("by_class", [False, True])
def test_a_panel_is_known_under_any_name(by_class, drop):
    table = diagnoses("Subject")
    table = table.sort("y", maintain_order=True) if by_class else table
    table = table.with_columns(Pig=pl.col("Subject").rle_id()).drop("Subject")
    model = thalweg.train(table, "y", model="knn", drop=["Pig"] * drop)
    asked = thalweg.train(table, "y", model="knn", group="Pig", keep=["Pig"] * (not drop))
    assert model.findings.test == asked.findings.test
    if by_class and not drop:  # it is no different from a score and its pass mark
        assert "give --drop Pig" in model.findings.warnings[-1]
    else:
        assert model.findings.test["accuracy"] < 0.85


@pytest.mark.parametrize("make", [diagnoses, scores])
def test_scattered_rows_of_numbered_subjects_get_both_scores(make):
    table = make("patient_id").rename({"patient_id": "nr"}).sample(fraction=1, shuffle=True, seed=0)
    found = thalweg.train(table, "y", model="knn").findings
    assert found.verdict[-1].endswith("give --group nr --keep nr.")


@pytest.mark.parametrize("sort_by", ["y", "noise"])
def test_ages_and_counts_number_no_subjects(sort_by):
    rng = np.random.default_rng(0)
    age, count = rng.integers(18, 90, 600), rng.lognormal(1, 1.5, 600).round()
    table = pl.DataFrame({"a": age, "b": count, "noise": rng.normal(size=600)}).cast(float)
    for y in age // 30, age**2.0, rng.poisson(count) * 1.0, rng.integers(3, size=600):
        rows = table.with_columns(y=y).sort(sort_by)
        assert subjects_in([rows["a"], rows["b"]], rows["y"].to_numpy()) == []


def test_patients_are_known_by_their_measurements_too():
    table = diagnoses("name").with_columns(pl.col("x0", "x1").mean().over("name")).drop("name")
    model = thalweg.train(table, "y", model="knn")
    assert re.match(r"For new values of x0, .* right in [4-7]", model.findings.verdict[-1])


def test_keeping_the_id_splits_at_random_and_gives_both_scores():
    found = thalweg.train(diagnoses("name"), "y", model="knn", keep="name").findings
    assert found.test["accuracy"] > 0.95
    assert "For new values of name, predictions are right in" in found.verdict[-1]


@pytest.mark.parametrize(("name", "keys"), [("customer_id", 12), ("merchant_id", 120)])
def test_a_look_up_is_learned(name, keys):
    key, kinds = np.arange(900) % keys, np.random.default_rng(0).choice(list("abcd"), keys)
    table = pl.DataFrame({name: key, "x": np.sin(np.arange(900)), "y": kinds[key]})
    model = thalweg.train(table, "y", effort="quick")
    assert model.evaluate(table).test["accuracy"] == 1


@pytest.mark.parametrize("key", ["patient_id", "code"])
def test_ranges_hold_for_known_patients_and_for_new_ones(key, tmp_path):
    table = scores(key)
    later = np.arange(table.height) % 6 == 5
    thalweg.train(table.filter(~later), "y", model="knn").save(tmp_path / "m.thalweg")
    model = thalweg.load(tmp_path / "m.thalweg")
    known, new = table.filter(later), scores(key, patients=300, first=100, seed=1)
    assert 0.8 < model.evaluate(known).coverage < 0.98
    assert 0.8 < model.evaluate(new).coverage < 0.98
    narrow, wide = (model.predict(t).select(pl.col("high") - pl.col("low")) for t in (known, new))
    assert narrow.mean().item() < wide.mean().item() / 2


def test_an_id_that_tells_nothing_changes_nothing():
    frame, (who, _, _) = visits()
    table = frame.with_columns(patient_id=who, y=np.random.default_rng(1).normal(frame["x0"]))
    model = thalweg.train(table, "y", model="ridge")
    assert model.ranges.widenings == ()
    assert model.findings.method == "a fifth of the rows"
