import gymnasium
import numpy as np
import pandas as pd
import polars as pl
import pytest
from gymnasium.spaces import Discrete, MultiDiscrete
from gymnasium.wrappers import TimeLimit
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import thalweg
from thalweg import QLearning


def start_value(env, policy=None, gamma=0.99):
    """By value iteration on the environment's own probabilities, which the learner never sees."""
    P, shape = env.unwrapped.P, (env.observation_space.n, env.action_space.n)
    moves = [(s * shape[1] + a, *move) for s in P for a in P[s] for move in P[s][a]]
    pair, chance, following, reward, ends = map(np.array, zip(*moves, strict=True))
    V = np.zeros(shape[0])
    for _ in range(1500):
        Q = np.bincount(pair, chance * (reward + gamma * ~ends * V[following])).reshape(shape)
        V = Q.max(axis=1) if policy is None else Q[np.arange(len(Q)), policy]
    return V @ env.unwrapped.initial_state_distrib


@pytest.mark.filterwarnings("ignore:.*latest versioned")
@pytest.mark.parametrize("name", ["CliffWalking", "Taxi", "FrozenLake"])
def test_the_default_policy_is_as_good_as_value_iteration(name):
    env = gymnasium.make(name)
    policy = QLearning(random_state=0).fit(env).predict(np.arange(env.observation_space.n))
    assert start_value(env, policy) == pytest.approx(start_value(env), rel=0.02)


def test_the_plain_update_walks_along_the_cliff():
    model = QLearning(episodes=400, epsilon=0.1, learning_rate=0.5, replay=False, random_state=0)
    assert model.fit("CliffWalking-v1").score("CliffWalking-v1", episodes=2) == -13


def test_a_state_that_a_log_lacks_gets_the_first_action():
    # Going up from the start, 36, is safe. The log knows only state 47, where it goes right.
    model = QLearning(max_steps=3).fit([[47, 0, 0, 47, 1], [47, 1, 1, 47, 1]])
    assert model.score("CliffWalking-v1", episodes=1) == -3


class Treadmill(gymnasium.Env):
    """One state, whose second action pays 1. It never ends."""

    observation_space, action_space = MultiDiscrete([1, 2], start=[5, -1]), Discrete(2, start=7)

    def reset(self, *, seed=None, options=None):
        return np.array([5, 0]), {}

    def step(self, action):
        return np.array([5, 0]), action - 7, False, False, {}


@pytest.mark.parametrize("replay", [True, False])
@pytest.mark.parametrize(("env", "steps"), [(TimeLimit(Treadmill(), 10), None), (Treadmill(), 10)])
def test_a_time_limit_is_not_an_end(env, steps, replay):
    model = QLearning(gamma=0.9, episodes=200, learning_rate=0.5, replay=replay, random_state=0)
    assert_allclose(model.set_params(max_steps=steps).fit(env).q_[1], [9, 10])
    assert model.predict([[5, 0]]) == [8]
    assert_array_equal(model.locate([[5, 0], [5, 1], [4, 2], [5, -1]]), [1, -1, -1, 0])


def test_a_time_limit_in_a_log_is_not_an_end():
    log = pl.DataFrame({"state": "a", "action": "go", "reward": [1] * 30, "next_state": "a"})
    tenth, model = np.arange(30) % 10 == 9, QLearning(gamma=0.9)
    assert model.fit(log.with_columns(done=tenth, truncated=tenth)).q_ == pytest.approx(10)
    with pytest.warns(UserWarning, match="3 episodes stop after exactly 10 steps"):
        assert model.fit(log.with_columns(done=tenth)).q_ == pytest.approx(10)
    assert_array_equal(model.episode_rewards_, [10, 10, 10])
    assert model.fit(log.with_columns(terminated=tenth)).q_ == pytest.approx(1 / (1 - 0.81))


@pytest.mark.filterwarnings("error")
def test_episodes_of_one_length_may_really_end():
    log = [("a", 0, 1, "b", False), ("b", 0, 2, "goal", True)] * 5
    assert_allclose(QLearning(gamma=0.5).fit(log).values_, [2, 2, 0])


@given(seed=st.integers(0, 10**6), store=st.sampled_from([pd.DataFrame, pl.DataFrame, dict]))
def test_a_log_leaves_the_update_at_rest(seed, store):
    rng = np.random.default_rng(seed)
    s, a, following = np.arange(200) % 6, rng.integers(3, size=200), rng.integers(6, size=200)
    r, done = rng.normal(-1, size=200), rng.random(200) < 0.1
    log = {"state": s, "action": a, "reward": r, "next_state": following, "terminated": done}
    model = QLearning(gamma=0.9).fit(store(log))
    error = r + 0.9 * ~done * model.values_[following] - model.q_[s, a]
    assert_allclose(np.bincount(3 * s + a, error), 0, atol=1e-8)


def test_the_unknown_does_not_beat_a_known_cost():
    log = [("a", "walk", -1, "b", 0), ("b", "walk", -1, None, 1), ("a", "jump", -1.5, "fog", 0)]
    assert_array_equal(QLearning().fit(log).predict(["a", "b"]), ["walk", "walk"])


def test_endless_undiscounted_reward_is_reported():
    with pytest.warns(thalweg.ConvergenceWarning, match="Lower gamma"):
        QLearning(gamma=1).fit([(0, 0, 1, 0, False)])


def test_a_seed_fixes_the_result_and_a_file_keeps_it(tmp_path):
    model = QLearning(episodes=100, random_state=3).fit("Blackjack-v1")
    thalweg.save(clone(model).fit("Blackjack-v1"), tmp_path / "model.thalweg")
    loaded = thalweg.load(tmp_path / "model.thalweg")
    assert_array_equal(loaded.q_, model.q_)
    assert_array_equal(loaded.predict(model.states_), model.policy_)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("CartPole-v1", "needs discrete states"),
        ("FrozenLak-v1", "Did you mean"),
        ([(0, 0, 1)], "a row of state, action"),
        ({"state": [0], "action": [0]}, "lacks reward, next_state and done"),
        ([(0, 0, 1, 1, 0), (1, 0, np.nan, 0, 1)], "Row 1: reward is not a number"),
        ([(0, 0, 1, None, 0)], "Row 0: next_state is blank"),
        ([(0, 0, 1, 1, "maybe")], "Row 0: done is neither"),
    ],
)
def test_mistakes_are_named(X, message):
    with pytest.raises(thalweg.InputError, match=message):
        QLearning().fit(X)


def test_an_unknown_state_is_refused():
    with pytest.raises(thalweg.InputError, match="row 1"):
        QLearning().fit([(0, 0, 1, 1, True)]).predict([0, 5])


@pytest.mark.parametrize("replay", [True, False])
def test_with_no_discount_the_policy_still_reaches_the_goal(replay):
    lake = gymnasium.make("FrozenLake-v1", is_slippery=False)
    learner = QLearning(gamma=1, episodes=2000, replay=replay, random_state=0).fit(lake)
    assert learner.score(lake) == 1


@pytest.mark.parametrize(
    "form", [list, pd.DataFrame, lambda log: pd.DataFrame(log).to_dict("list")]
)
def test_a_state_may_be_a_tuple(form):
    a, b, end = (0, 0), (0, np.int64(1)), (1, 1)
    log = [(a, "idle", 0, a, False), (a, "on", 0, b, False), (b, "out", 1, end, True)]
    names = ["state", "action", "reward", "next_state", "done"]
    log = log if form is list else form([dict(zip(names, row, strict=True)) for row in log])
    assert QLearning(gamma=1).fit(log).predict([(0, 0), (0, 1)]).tolist() == ["on", "out"]


def rounds():
    """Three states in a ring, each worth 10 at γ = 0.9. Episodes are cut after four steps."""
    episode, step = np.divmod(np.arange(120), 4)
    state = (episode + step) % 3
    moves = {"state": state, "action": 0, "reward": 1, "next_state": (state + 1) % 3}
    return pd.DataFrame({"episode": episode, "step": step, **moves, "done": step == 3})


@pytest.mark.parametrize(
    "saved",
    [
        lambda log: log.sample(frac=1, random_state=0),
        lambda log: log.sort_values(["step", "episode"]).drop(columns="step"),
        lambda log: log[::-1].drop(columns=["episode", "step"]),
    ],
)
def test_a_time_limit_is_found_in_a_log_that_is_out_of_order(saved):
    with pytest.warns(UserWarning, match="30 episodes stop after exactly 4 steps"):
        learner = QLearning(gamma=0.9).fit(saved(rounds()))
    assert_allclose(learner.values_, 10, rtol=1e-6)
    assert learner.episode_rewards_.tolist() == [4] * 30


def test_a_shuffled_log_that_may_hide_a_time_limit_is_refused():
    log = rounds().sample(frac=1, random_state=0).drop(columns=["episode", "step"])
    with pytest.raises(ValueError, match="as at a time limit"):
        QLearning().fit(log)
    assert_allclose(QLearning(gamma=0.9).fit(log.assign(is_truncated=log.done)).values_, 10, 1e-6)
