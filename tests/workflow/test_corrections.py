import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from thalweg.workflow.supervised.corrections import Correction, Scale


@pytest.mark.parametrize("exaggeration", [0.01, 1, 30])
def test_calibration_undoes_an_exaggeration(exaggeration):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(20_000, 3))
    y = (truth + rng.gumbel(size=truth.shape)).argmax(axis=1)  # a draw from softmax(truth)
    scores = exaggeration * truth
    assert_allclose(Correction.learn(scores, y)(scores), softmax(truth, axis=1), atol=0.02)


@pytest.mark.parametrize("y", [[0, 1] * 50, [0, 0, 0, 1] * 25])
def test_scores_that_say_nothing_leave_the_shares(y):
    scores = np.zeros((100, 2))
    assert_allclose(Correction.learn(scores, np.array(y))(scores)[:, 1], np.mean(y), atol=0.01)


def test_faultless_scores_stop_short_of_certainty():
    y = np.arange(40) % 2
    scores = 5.0 * np.eye(2)[y]
    chances = Correction.learn(scores, y)(scores)[np.arange(40), y]
    assert_allclose(chances, 40.5 / 41, atol=1e-3)


@pytest.mark.parametrize("log", [False, True])
def test_a_floor_of_zero_comes_back_exactly(log):
    for y in np.random.default_rng(0).normal(1, 3, (50, 100)).clip(0):
        assert Scale.learn(y, y.max(), log, bounded=True).backward(np.array([-99.0])) == 0
