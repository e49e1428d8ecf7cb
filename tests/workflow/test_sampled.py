"""A table that is studied on a sample must not lose what only a few of its rows show."""

import numpy as np
import polars as pl
import pytest

import thalweg

N = 60_000


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr("thalweg.workflow.supervised.training_set.MOST_STUDIED", (6_000,) * 3)


def with_premium(y, a):
    kind = np.where(np.arange(N) < N - 8, np.where(np.arange(N) % 2, "plain", "plus"), "premium")
    model = thalweg.train(pl.DataFrame({"a": a, "kind": kind, "y": y}), "y", effort="quick", seed=1)
    assert "premium" not in model.study.examples.frame["kind"]
    return model.predict({"a": [0.0], "kind": ["premium"]})["prediction"].item()


def test_the_targets_of_a_rare_category_are_no_slips():
    a, noise = np.random.default_rng(0).normal(size=(2, N))
    y = 50 + 3 * a + noise + 1000 * (np.arange(N) >= N - 8)
    assert with_premium(y, a) == pytest.approx(1050, abs=2)


def test_a_logarithm_is_capped_by_the_whole_table():
    a, noise = np.random.default_rng(0).normal(size=(2, N))
    y = np.exp(4 + 0.5 * a + 0.1 * noise) * np.where(np.arange(N) >= N - 8, 30, 1)
    assert with_premium(y, a) == pytest.approx(30 * np.exp(4), rel=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_the_chances_of_a_very_rare_class_add_up_to_its_count(seed):
    rng = np.random.default_rng(seed)
    a = rng.normal(size=N)
    fraud = rng.logistic(size=N) < 5 * a - 17
    table = pl.DataFrame({"a": a, "y": np.where(fraud, "fraud", "fine")})
    chances = thalweg.train(table, "y", effort="quick").predict(table)["p_fraud"]
    assert chances.sum() == pytest.approx(fraud.sum(), rel=0.25)


@pytest.mark.parametrize("slips", [1, 6, 15])
def test_a_large_table_may_have_more_slips(slips):
    a, noise = np.random.default_rng(0).normal(size=(2, N))
    y = (50 + 5 * a + noise) * np.where(np.arange(N) < slips, 10_000, 1)
    model = thalweg.train({"a": a, "y": y}, "y", effort="quick")
    assert model.predict({"a": [1.0]})["prediction"].item() == pytest.approx(55, abs=0.1)


def test_a_slip_in_an_input_outside_the_sample_does_not_flatten_its_slope():
    a, noise = np.random.default_rng(0).normal(size=(2, N))
    y, a[-1] = 3 * a + noise, 999_999
    model = thalweg.train(pl.DataFrame({"a": a, "y": y}), "y", effort="quick", seed=1)
    assert not model.study.examples.frame["a"].has_nulls()
    assert model.predict({"a": [1.0]})["prediction"].item() == pytest.approx(3, abs=0.1)
