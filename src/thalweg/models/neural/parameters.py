"""The parameters of MLPClassifier and MLPRegressor, and what they come to for given rows."""

import math
from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from thalweg.errors import InputError
from thalweg.models.base import Estimator, estimator
from thalweg.models.neural.network import ACTIVATIONS, weight_count
from thalweg.models.neural.steps import Design
from thalweg.models.neural.training import Schedule
from thalweg.models.parameters import check_choice, check_flags, check_number
from thalweg.optimize import updates

BATCH = 200
MOST_WEIGHTS = 2**28  # training keeps about a dozen float32 numbers for each


@estimator
class NetworkParameters(Estimator):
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

    def _sizes(self, inputs: int, outputs: int) -> tuple[int, ...]:
        hidden = np.ravel(self.hidden_layer_sizes).tolist()
        for units in hidden:
            check_number("Each of hidden_layer_sizes", units, at_least=1, whole=True)
        sizes = (inputs, *hidden, outputs)
        if weight_count(sizes) > MOST_WEIGHTS:
            raise InputError(
                f"Layers of sizes {sizes} have {weight_count(sizes):,} weights; the limit is "
                f"{MOST_WEIGHTS:,}. Use fewer columns or smaller hidden_layer_sizes."
            )
        return sizes

    def _design(self, sizes: tuple[int, ...], output: str, count: int) -> Design:
        if self.solver == "lbfgs":
            batch = count
        elif isinstance(self.batch_size, str):  # even batches, with no stub at the end
            batch = math.ceil(count / math.ceil(count / BATCH))
        else:
            batch = min(int(self.batch_size), count)
        rule = updates.nesterov if self.nesterovs_momentum else updates.momentum
        return Design(
            sizes,
            ACTIVATIONS[self.activation],
            output,
            updates.adam if self.solver == "adam" else rule,
            batch,
            dropout=float(self.dropout),
        )

    def _schedule(self, design: Design, count: int) -> Schedule:
        if not isinstance(self.learning_rate_init, str):
            rate = float(self.learning_rate_init)
        elif self.solver == "adam":
            # Adam moves every weight by about the rate, and so a unit by its fan-in times that.
            # The more steps an epoch has, the smaller they can afford to be.
            reach = max(design.sizes[:-1]) * max(len(design.sizes) - 2, 1)
            rate = max(min(3 / reach, 0.06 * math.sqrt(design.batch / count), 0.03), 0.001)
        else:
            rate = 0.5 * (1 - self.momentum)
        return Schedule(
            self.learning_rate,
            rate,
            self.max_iter * math.ceil(count / design.batch),
            self.power_t,
            (self.beta_1 if self.solver == "adam" else self.momentum, self.beta_2),
            self.epsilon,
            self.averaging,
            self._penalty(design, count, 0.0),
            self.weight_decay,
        )

    def _penalty(self, design: Design, count: int, loss: float) -> float:
        """The l2 of the next epoch, after one that ended at this `loss`."""
        if not isinstance(self.alpha, str):
            return self.alpha / design.batch
        # A Gaussian prior on W: it counts for less as rows are added, and for more the noisier the
        # target. A few columns leave little room to overfit, and a curve through them needs large
        # weights. The constants were chosen on held-out rows of a dozen tables.
        noise = min(2 * loss / design.sizes[-1], 1) if design.output == "identity" else 0.05
        return noise * min(0.3 * design.sizes[0] ** 2, 40) / max(count, 100)
