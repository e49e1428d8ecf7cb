"""The parameters of MLPClassifier and MLPRegressor, and what "auto" comes to for given rows.

Those with scikit-learn's names have its meanings. The others are:

    dropout       the chance that a hidden unit is left out of a step, for each row
    weight_decay  each step first multiplies every W by 1 − rate·weight_decay
    averaging     predictions use a moving average of the parameters, which keeps this share of
                  itself at each step; 0 gives the last parameters
    scale         whether the inputs are scaled inside
    learning_rate="cosine"  the rate warms up, then falls to zero over `max_iter` epochs
"""

import math
from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from thalweg.errors import InputError
from thalweg.models.base import Estimator, estimator
from thalweg.models.neural.network import ACTIVATIONS, Network
from thalweg.models.neural.schedule import Schedule
from thalweg.models.parameters import check_choice, check_flags, check_number
from thalweg.optimize import updates

BATCH = 200
MOST_WEIGHTS = 2**28  # training keeps about a dozen float32 numbers for each


@estimator
class MLPParameters(Estimator):
    hidden_layer_sizes: Any = (100,)
    activation: str = "relu"
    _: KW_ONLY
    solver: str = "adam"
    alpha: float | str = "auto"
    batch_size: int | str = "auto"
    learning_rate: str = "constant"
    learning_rate_init: float | str = "auto"
    power_t: float = 0.5
    max_iter: int = 200
    shuffle: bool = True
    random_state: Any = None
    tol: float = 1e-4
    verbose: bool = False
    warm_start: bool = False
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    early_stopping: bool | str = "auto"
    validation_fraction: float = 0.1
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    n_iter_no_change: float = 10
    dropout: float = 0.0
    weight_decay: float = 0.0
    averaging: float = 0.999
    scale: bool = True

    def _check_parameters(self) -> None:
        check_choice("activation", self.activation, ACTIVATIONS)
        check_choice("solver", self.solver, ("adam", "sgd", "lbfgs"))
        schedules = ("constant", "cosine", "adaptive", "invscaling")
        check_choice("learning_rate", self.learning_rate, schedules)
        check_choice("early_stopping", self.early_stopping, ("auto", True, False))
        check_flags(self, "shuffle", "warm_start", "nesterovs_momentum", "scale")
        for name in ("power_t", "tol", "weight_decay"):
            check_number(name, getattr(self, name), at_least=0)
        for name in ("momentum", "beta_1", "beta_2", "dropout", "averaging", "validation_fraction"):
            check_number(name, getattr(self, name), at_least=0, below=1)
        check_number("epsilon", self.epsilon, at_least=1e-30)
        check_number("max_iter", self.max_iter, at_least=1, whole=True)
        check_number("n_iter_no_change", self.n_iter_no_change, at_least=1, below=None)
        if self.alpha != "auto":
            check_number("alpha", self.alpha, at_least=0)
        if self.batch_size != "auto":
            check_number("batch_size", self.batch_size, at_least=1, whole=True)
        if self.learning_rate_init != "auto":
            check_number("learning_rate_init", self.learning_rate_init, above=0)
        stochastic = self.dropout or self.weight_decay or self.early_stopping not in ("auto", False)
        if self.solver == "lbfgs" and stochastic:
            raise InputError('solver="lbfgs" takes no dropout, weight_decay or early_stopping.')

    def _new_network(self, inputs: int, outputs: int, output: str) -> Network:
        hidden = np.ravel(self.hidden_layer_sizes).tolist()
        for units in hidden:
            check_number("Each of hidden_layer_sizes", units, at_least=1, whole=True)
        network = Network((inputs, *hidden, outputs), ACTIVATIONS[self.activation], output)
        if network.weight_count > MOST_WEIGHTS:
            raise InputError(
                f"Layers of sizes {network.sizes} have {network.weight_count:,} weights; the limit "
                f"is {MOST_WEIGHTS:,}. Use fewer columns or smaller hidden_layer_sizes."
            )
        return network

    def _batch(self, count: int) -> int:
        """How many of `count` rows make a batch."""
        if self.solver == "lbfgs":
            return count
        if isinstance(self.batch_size, str):  # even batches, with no stub at the end
            return math.ceil(count / math.ceil(count / BATCH))
        return min(int(self.batch_size), count)

    def _rule(self) -> updates.Rule:
        if self.solver == "adam":
            return updates.adam
        return updates.nesterov if self.nesterovs_momentum else updates.momentum

    def _rate(self, network: Network, count: int, seen: int | None) -> float:
        """For an epoch of `count` rows; in a stream, after so many were `seen`."""
        if not isinstance(self.learning_rate_init, str):
            return float(self.learning_rate_init)
        batch = self._batch(count)
        if self.solver == "sgd":  # the gradient of a few rows is mostly noise, unless they are all
            whole = batch == count and seen is None
            return 0.5 * (1 - self.momentum) * (1 if whole else min(batch / 100, 1))
        # Adam moves every weight by about the rate, and so a unit by its fan-in times that. The
        # more steps an epoch has, the smaller they can afford to be.
        reach = max(network.sizes[:-1]) * max(len(network.sizes) - 2, 1)
        # A few more rows must not undo what many have taught, so earlier calls' steps count too.
        steps = max(count / batch, (seen or 0) / (2 * max(batch, 8)))
        return max(min(3 / reach, 0.06 / math.sqrt(steps), 0.03), 0.001)

    def _l2(self, network: Network, count: int, loss: float, seen: int = 0) -> float:
        """The λ of the penalty λ·ΣW² / 2, for a network that has reached this `loss`."""
        if not isinstance(self.alpha, str):
            return self.alpha / self._batch(count)
        # A Gaussian prior on W: it counts for less as rows are added, and for more the noisier the
        # target. A few columns leave little room to overfit, and a curve through them needs large
        # weights, as do gentle units. The constants were chosen on held-out rows of a dozen tables.
        noise = min(2 * loss / network.sizes[-1], 1) if network.output == "identity" else 0.05
        precision = min(0.3 * network.sizes[0] ** 2, 40) * network.activation.steepest**2
        return noise * precision / max(count, seen / 2, 100)

    def _schedule(self, network: Network, count: int, seen: int | None) -> Schedule:
        return Schedule(
            kind=self.learning_rate,
            rate=self._rate(network, count, seen),
            steps=self.max_iter * math.ceil(count / self._batch(count)),
            power=self.power_t,
            betas=(self.beta_1 if self.solver == "adam" else self.momentum, self.beta_2),
            epsilon=self.epsilon,
            averaging=self.averaging,
            l2=self._l2(network, count, 0.0, seen or 0),
            decay=self.weight_decay,
        )
