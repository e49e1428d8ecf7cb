"""A neural network: the forward pass, and backpropagation.

Each row of `a` is one example, so the textbook's z = Wa + b is written z = a @ W + b. These lines
are the only implementation. They run on NumPy, on a GPU, and on the `Tape` that records them for
the compiled loop.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import inf
from typing import Any, NamedTuple

import numpy as np

from thalweg.optimize.losses import CROSS_ENTROPY, LOG, SQUARED, Loss, sigmoid
from thalweg.rows import Array

Layer = tuple[Array, Array]  # W of shape (inputs, units) and b of shape (units,)


class Activation(NamedTuple):
    f: Callable[[Array, Any], Array]  # a = f(z), which may overwrite z
    slope: Callable[[Array, Any], Array]  # f′(z), in terms of a
    gain: float  # fan-in times the variance of W that keeps a signal's size from layer to layer


ACTIVATIONS = {
    "relu": Activation(
        # NumPy is quickest at clip, but on CuPy the standard's clip waits for the GPU.
        f=lambda z, xp: z.clip(0.0, inf, out=z) if xp is np else xp.maximum(z, 0.0),
        slope=lambda a, xp: xp.astype(a > 0, a.dtype),
        gain=2,
    ),
    "logistic": Activation(f=sigmoid, slope=lambda a, xp: a * (1 - a), gain=8),
    "tanh": Activation(f=lambda z, xp: xp.tanh(z), slope=lambda a, xp: 1 - a * a, gain=1),
    "identity": Activation(f=lambda z, xp: z, slope=lambda a, xp: 1.0, gain=1),
}

# The loss that goes with each activation of the output. For each of them, ∂L/∂z is a − y.
LOSSES = {"identity": SQUARED, "logistic": LOG, "softmax": CROSS_ENTROPY}


def forward(
    layers: Sequence[Layer], a: Array, activation: Activation, xp: Any, masks: Sequence[Array] = ()
) -> tuple[Array, list[Array], list[Array]]:
    """The output z, the input of every layer, and each hidden layer's a before dropout.

    Dropout has a mask for each hidden layer: 0 for a dropped unit, and 1 / (1 − p) for the rest.
    """
    inputs, hidden = [a], []
    for i, (W, b) in enumerate(layers[:-1]):
        z = inputs[i] @ W
        z += b
        a = activation.f(z, xp)
        hidden.append(a)
        inputs.append(a * masks[i] if masks else a)
    W, b = layers[-1]
    return inputs[-1] @ W + b, inputs, hidden


def backpropagate(
    layers: Sequence[Layer],
    X: Array,
    Y: Array,
    weight: Array,
    activation: Activation,
    loss: Loss,
    xp: Any,
    masks: Sequence[Array] = (),
) -> tuple[Array, list[Array]]:
    """J = Σᵢ weightᵢ·L(zᵢ, Yᵢ), and its gradient: every ∂J/∂W, then every ∂J/∂b."""
    z, inputs, hidden = forward(layers, X, activation, xp, masks)
    L, slope = loss.value_and_slope(z, Y, xp)
    delta = weight * slope  # ∂J/∂z, of one layer after another
    dW: list[Array] = []
    db: list[Array] = []
    for i in reversed(range(len(layers))):
        dW.insert(0, inputs[i].T @ delta)
        db.insert(0, xp.sum(delta, axis=0))
        if i > 0:
            W, _ = layers[i]
            delta = (delta @ W.T) * activation.slope(hidden[i - 1], xp)
            if masks:
                delta = delta * masks[i - 1]
    return total(L, weight, xp), dW + db


def total(L: Array, weight: Array, xp: Any) -> Array:
    """The weighted sum of each row's loss, or of its losses where each output has its own."""
    return xp.sum(weight * xp.reshape(L, (weight.shape[0], -1)))


def weight_count(sizes: Sequence[int]) -> int:
    return sum(inputs * units for inputs, units in pairwise(sizes))


def unflatten(w: Array, sizes: Sequence[int], xp: Any) -> list[Layer]:
    """The layers, as views of one flat array that holds every W and then every b."""
    layers, i, j = [], 0, weight_count(sizes)
    for inputs, units in pairwise(sizes):
        layers.append((xp.reshape(w[i : i + inputs * units], (inputs, units)), w[j : j + units]))
        i, j = i + inputs * units, j + units
    return layers


def initial(sizes: Sequence[int], activation: Activation, rng: np.random.Generator) -> Array:
    """Random parameters, which break the symmetry between units."""
    w = 2 * rng.random(weight_count(sizes) + sum(sizes[1:]), dtype=np.float32) - 1
    for W, b in unflatten(w, sizes, np):
        # Glorot and Bengio's compromise between the forward and the backward pass, which is
        # capped so that a few inputs still reach the bend of the activation.
        bound = np.sqrt(3 * activation.gain / min(sum(W.shape), 4 * len(W)))
        W *= bound
        b *= bound
    return w
