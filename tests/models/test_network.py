"""The passes against finite differences, and their compiled replay against the passes."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import thalweg
from thalweg.models.neural.compiled import CompiledSteps
from thalweg.models.neural.examples import Examples
from thalweg.models.neural.network import ACTIVATIONS, LOSSES, Network
from thalweg.models.neural.scaling import DenseAndSparse
from thalweg.models.neural.schedule import Schedule
from thalweg.models.neural.steps import State, Steps
from thalweg.optimize import updates

STORES = {
    "dense": lambda X: X,
    "fortran": np.asfortranarray,
    "sparse": sparse.csr_array,
    "beside": lambda X: DenseAndSparse(X[:, :2], sparse.csr_array(X[:, 2:])),
    "codes alone": lambda X: DenseAndSparse(X[:, :0], sparse.csr_array(X)),
}


def problem(sizes, activation="tanh", output="identity", store="dense", n=7, batch=7):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, sizes[0])) * (rng.random((n, sizes[0])) < 0.7)
    y = {
        "identity": rng.normal(size=(n, sizes[-1])),
        "logistic": rng.integers(0, 2, (n, sizes[-1])),
        "softmax": rng.integers(0, sizes[-1], (n, 1)),
    }[output]
    examples = Examples(STORES[store](np.float32(X)), np.float32(y), np.float32(rng.random((n, 1))))
    network = Network(sizes, ACTIVATIONS[activation], output)
    return Steps(network, updates.nesterov, batch), examples, network.initial(rng)


def schedule(**changes):
    return replace(
        Schedule("constant", 0.01, 100, 0.5, (0.9, 0.99), 1e-3, 0.9, 0.1, 0.1), **changes
    )


def descend(kind, steps, examples, w, **changes):
    order, zero = np.random.default_rng(1).permutation(len(examples)), np.zeros_like(w)
    table = schedule(**changes)(0, -(-len(order) // steps.batch))
    return kind(**vars(steps))(State(w, zero, zero, w), examples, order, table, 0)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("output", LOSSES)
@pytest.mark.parametrize(("store", "dropout"), [("dense", 0), ("sparse", 0), ("beside", 0.5)])
def test_gradient_matches_finite_differences(activation, output, store, dropout):
    steps, examples, w = problem((4, 5, 4, 3), activation, output, store)
    w, rng = w.astype(float), np.random.default_rng(2)
    masks = [2.0 * (rng.random((7, units)) < 0.5) for units in (5, 4)] if dropout else []

    def cost(w):
        return steps.gradient(w, examples, steps.network.classes, masks, np)

    slopes = [(cost(w + h)[0] - cost(w - h)[0]) / 2e-6 for h in 1e-6 * np.eye(len(w))]
    assert_allclose(np.concatenate(cost(w)[1], axis=None), slopes, atol=1e-7)


@given(
    sizes=st.lists(st.sampled_from([1, 2, 17, 33, 64, 150]), min_size=1, max_size=3),
    width=st.sampled_from([3, 140]),
    batch=st.sampled_from([1, 7, 200, 401]),
    activation=st.sampled_from(list(ACTIVATIONS)),
    output=st.sampled_from(list(LOSSES)),
    store=st.sampled_from(list(STORES)),
    rule=st.sampled_from([updates.adam, updates.nesterov, updates.momentum]),
)
def test_replay_takes_the_same_steps(sizes, width, batch, activation, output, store, rule):
    steps, *start = problem((width, *sizes), activation, output, store, 2 * batch + 3, batch)
    steps = replace(steps, rule=rule)
    (state, cost), (expected, expected_cost) = (
        descend(kind, steps, *start, rate=1e-3) for kind in (CompiledSteps, Steps)
    )
    assert_allclose(cost, expected_cost, rtol=1e-4, atol=1e-6)
    for actual, wanted in zip(state, expected, strict=True):
        assert_allclose(actual, wanted, atol=1e-3 * np.abs(wanted).max() + 1e-6)


@pytest.mark.parametrize("output", LOSSES)
def test_any_number_of_threads_gives_the_same_bits(output):
    steps, *start = problem((40, 64, 64, 3), "relu", output, n=9001, batch=400)
    states = []
    for threads in (1, 2, 5):
        with thalweg.limit_threads(threads):
            states.append(descend(CompiledSteps, replace(steps, dropout=0.2), *start)[0])
    assert_array_equal(states[0], states[1])
    assert_array_equal(states[0], states[2])


@pytest.mark.parametrize("kind", [Steps, CompiledSteps])
def test_dropout_is_independent_and_keeps_the_mean(kind):
    """With every unit at 1, z sums 50 masks; so the loss about 50 is half their variance."""
    steps, _, w = problem((1, 50, 1), "relu", batch=200)
    w[:] = np.repeat([0, 1, 1, 0], [50, 50, 50, 1])
    ones = np.ones((20_000, 1), np.float32)
    _, cost = descend(kind, replace(steps, dropout=0.3), Examples(ones, 50 * ones, ones), w, rate=0)
    assert_allclose(cost / 100, 50 * 0.3 / 0.7 / 2, rtol=0.04)


@pytest.mark.parametrize("kind", [Steps, CompiledSteps])
def test_weight_decay_shrinks_weights_and_spares_biases(kind):
    steps, examples, w = problem((4, 5, 1), n=21)
    idle = replace(examples, weight=0 * examples.weight)
    state, _ = descend(kind, replace(steps, rule=updates.adam), idle, w, l2=0, decay=10)
    assert_allclose(state.w, w * np.repeat([0.9**3, 1], [25, 6]), rtol=1e-6)


def test_cosine_schedule_warms_up_then_falls_to_zero():
    cosine = schedule(kind="cosine", rate=2, steps=1000)
    rates = np.concatenate([cosine(taken, 100)[:, 0] for taken in range(0, 1000, 100)])
    assert rates.argmax() == 50
    assert_allclose(rates[[0, 24, 50, 499, 999]], [0.02, 0.98, 1.99, 1, 0], atol=0.01)


def test_the_average_forgets_at_the_rate_asked_for():
    shares = schedule(averaging=0.99)(10_000, 100)[:, -1]
    assert_allclose(np.prod(1 - shares), 0.99**100, rtol=1e-5)
    assert_array_equal(schedule(averaging=0)(0, 100)[:, -1], 1)
