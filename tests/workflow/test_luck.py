import numpy as np
import pytest

import thalweg
from thalweg.workflow.supervised.influence import importances
from thalweg.workflow.supervised.luck import moves_together

DAYS = np.arange(300)


def wandering(seed, target):
    """Two columns that are random walks, and a target made of the first, its own walk and noise."""
    rng = np.random.default_rng(seed)
    a, b, walk = rng.normal(size=(3, len(DAYS))).cumsum(axis=1)
    y = target(a, walk, rng.normal(size=len(DAYS)))
    table = {"day": np.datetime64("2020-01-01") + DAYS, "a": a, "b": b, "y": y}
    return thalweg.train(table, "y", time="day", model="linear")


def claims(model):
    return not any(doubt in model.findings.verdict[0] for doubt in ("luck", "than guessing"))


def finds_a_column(model):
    return any(each.clear for each in importances(model.study, model.blend))


@pytest.mark.parametrize(("blur", "most"), [(0, 5), (4, 8)])  # of 40, at rates near 5% and 10%
def test_unrelated_series_that_wander_prove_nothing(blur, most):
    models = [wandering(seed, lambda a, walk, noise: walk + blur * noise) for seed in range(40)]
    assert sum(map(claims, models)) <= most  # a plain comparison claims about 16
    assert sum(map(finds_a_column, models)) <= most
    assert any("do not clearly follow its moves" in each.findings.verdict[0] for each in models)


@pytest.mark.parametrize(
    "target",
    [
        pytest.param(lambda a, walk, noise: 3 * a + noise, id="effect"),
        pytest.param(lambda a, walk, noise: DAYS / 30 + noise, id="trend"),
        pytest.param(lambda a, walk, noise: DAYS + walk, id="walk with drift"),
    ],
)
def test_true_effects_and_trends_are_claimed(target):
    models = [wandering(seed, target) for seed in range(10)]
    assert not any(model.study.may_be_spurious for model in models)
    assert sum(map(claims, models)) >= 7  # the others gained in spells, on a short test


def test_a_refit_that_catches_up_with_the_level_is_not_foresight():
    y = np.random.default_rng(0).normal(size=300).cumsum()
    period = DAYS // 60
    assert not moves_together(y, y[60 * period], DAYS, period)
    assert moves_together(y, y / 2, DAYS, period)


def test_auto_counts_the_rows_of_one_day_as_one():
    def guesses(seed, slope):
        rng, day = np.random.default_rng(seed), np.arange(20).repeat(20)
        weather, luck = rng.normal(size=(2, 20))[:, day]
        x, noise = rng.normal(size=(2, len(day)))
        table = {"day": day, "weather": weather, "x": x, "y": luck + slope * x + 0.3 * noise}
        return thalweg.train(table, "y", time="day", drop="day", effort="quick").name == "baseline"

    assert sum(guesses(seed, 0) for seed in range(15)) >= 12
    assert not any(guesses(seed, 2) for seed in range(5))


def test_two_years_of_wandering_months_prove_nothing():
    months = (np.datetime64("2020-01") + np.arange(24)).astype("datetime64[D]")

    def trained(seed):
        a, b, y = np.random.default_rng(seed).normal(size=(3, 24)).cumsum(axis=1)
        table = {"month": months, "a": a, "b": b, "y": y}
        return thalweg.train(table, "y", time="month", model="linear")

    assert sum(claims(trained(seed)) for seed in range(60)) <= 4
