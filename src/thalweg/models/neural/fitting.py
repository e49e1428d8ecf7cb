"""What MLPClassifier and MLPRegressor share: the course of a fit."""

import warnings
from functools import partial
from typing import Any, Self

import numpy as np

from thalweg import phrases, progress
from thalweg.errors import ConvergenceWarning, InputError
from thalweg.models.base import fitting
from thalweg.models.neural.examples import Held, Source, assess, source_of
from thalweg.models.neural.fitted import FittedMLP
from thalweg.models.neural.lbfgs import lbfgs
from thalweg.models.neural.scaling import Scaling
from thalweg.models.neural.steps import State, Steps
from thalweg.models.neural.training import Training
from thalweg.models.parameters import generator
from thalweg.rows import Rows
from thalweg.rows.arrays import to_host

FEWEST_TO_SPARE = 1000  # rows; early_stopping="auto" holds none back from fewer
SETTLED = 1000  # rows, counting repeats, after which a network depends on its scalings


class MLP(FittedMLP):
    """A subclass says what the outputs are, in `_labelled` and `_outputs`."""

    def _labelled(self, X: Any, y: Any, weight: Any, resume: bool, classes: Any = None) -> Rows:
        """The rows to learn from, with numbers as their targets."""
        raise NotImplementedError

    def _outputs(self, rows: Rows, resume: bool) -> tuple[int, str]:
        """How many there are, and their activation."""
        raise NotImplementedError

    @fitting
    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Learn from X and y. Early stopping watches X_val and y_val, or else rows held back."""
        self._check_parameters()
        resume, rng = self.warm_start and self.__sklearn_is_fitted__(), generator(self.random_state)
        source = self._begin(self._labelled(X, y, sample_weight, resume), resume, rng)
        # The automatic rate is too bold to start afresh at, so short, warm fits go on as one.
        short = self.max_iter <= self.n_iter_no_change and X_val is None
        bold = self.learning_rate_init == "auto"
        carried = self.warm_start and short and bold and self._can_go_on()
        self.memory_ = self.memory_ if carried else None
        if self.solver == "lbfgs":
            if X_val is not None:
                raise InputError('solver="lbfgs" takes no validation rows.')
            return self._fit_by_lbfgs(source)
        validation: Source | None
        if X_val is not None:
            rows = self._labelled(X_val, y_val, None, resume=True)
            validation = source_of(rows, self.scaling_, self.target_scaling_)
        elif y_val is not None:
            raise InputError("y_val was given without X_val.")
        else:
            source, validation = self._hold_out(source, rng)
        training = self._training(source, rng, self.max_iter)
        if not self._run(training, validation) and self.learning_rate != "cosine":
            self._warn(f"the loss was still falling after max_iter={self.max_iter} epochs.")
        return self._finish(training, carried)

    def _can_go_on(self) -> bool:
        """Whether a later call could take up the steps where this one leaves them."""
        early = self.early_stopping not in ("auto", False)
        return not (early or self.learning_rate == "cosine" or self.solver == "lbfgs")

    def _continue(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        """One epoch over these rows, from where the last call left off."""
        self._check_parameters()
        if not self._can_go_on():
            raise InputError("partial_fit takes no early stopping, cosine rate or lbfgs solver.")
        resume, rng = self.__sklearn_is_fitted__(), generator(self.random_state)
        if resume:  # the same seed would shuffle and drop in the same way every time
            rng = np.random.default_rng([int(rng.integers(2**62)), len(self.loss_curve_)])
        rows = self._labelled(X, y, sample_weight, resume, classes)
        source = self._begin(rows, resume, rng)
        training = self._training(source, rng, 1, self.t_)
        self._record(*training.epoch(), source)
        self.parameters_ = to_host(training.state.average)
        return self._finish(training, carried=True)

    def _begin(self, rows: Rows, resume: bool, rng: np.random.Generator) -> Source:
        """Set the scalings and, unless there is one to go on with, a random network."""
        if (mean := rows.total_weight / rows.count) != 1:  # or weights would scale the steps
            rows = rows.retarget(lambda y, weight: (y, weight / mean))
        before = (self.scaling_, self.target_scaling_) if resume else (None, None)
        network = self._new_network(rows.width, *self._outputs(rows, resume))
        sizes, self.out_activation_ = network.sizes, network.output
        if not resume:
            self.sizes_, self.scaling_ = sizes, self._new_scaling(rows) if self.scale else None
            self.parameters_, self.loss_curve_, self.t_ = network.initial(rng), [], 0
            self.memory_ = None
        elif sizes != self.sizes_ or len(self.parameters_) != network.parameter_count:
            raise InputError(f"Cannot go on with layers of sizes {sizes} from {self.sizes_}.")
        else:
            self._carry_over(rows, *before)
        self.loss_curve_, self.n_iter_ = list(self.loss_curve_), 0
        self.validation_curve_ = self.validation_scores_ = self.best_epoch_ = None
        return source_of(rows, self.scaling_, self.target_scaling_)

    def _new_scaling(self, rows: Rows) -> Scaling:
        plain, target = Scaling.of(rows), self.target_scaling_
        if (tame := plain.without_wild(rows)) is plain or target is None:
            return tame
        return plain if tame.is_borne_out(rows, target) else tame

    @property
    def _settled(self) -> bool:
        return self.t_ >= SETTLED

    def _carry_over(self, rows: Rows, inputs: Scaling | None, target: Scaling | None) -> None:
        """Let the scaling take in these rows, and the parameters follow any change in it."""
        taken, *arrays = self.memory_ or (0,)
        if any(array.shape != self.parameters_.shape for array in arrays):
            raise InputError("The model is damaged: its memory does not match its layers.")
        self.scaling_ = inputs and inputs.extended(rows, self._settled)
        if self._settled:
            self.parameters_ = self._rescaled(self.parameters_, inputs, target)
            if arrays:
                self.memory_ = (taken, self._rescaled(arrays[0], inputs, target), *arrays[1:])

    def _fit_by_lbfgs(self, source: Source) -> Self:
        # An automatic penalty follows a regressor's loss, so it is settled over a few rounds.
        network, rounds = self._network, 4 if self.alpha == "auto" and self.target_scaling_ else 1
        with progress.task("Training a network", self.max_iter) as advance:

            def observe(loss: float, penalty: float) -> None:
                advance(1, self._record(loss, penalty, source))

            for left in range(min(rounds, self.max_iter), 0, -1):
                w, most = self.parameters_, (self.max_iter - self.n_iter_) // left
                l2 = self._l2(network, source.count, assess(network, w, source)[0])
                found = lbfgs(network, source, w, l2, self.tol, most, observe)
                self.parameters_ = found.x.astype(np.float32)
        if not self.n_iter_:  # it began at the optimum
            self._record(assess(network, self.parameters_, source)[0], 0.0, source)
        found.warn_if_short(self)
        return self

    def _hold_out(self, source: Source, rng: np.random.Generator) -> tuple[Source, Source | None]:
        """The rows to learn from, and any that are held back for early stopping."""
        automatic = self.early_stopping == "auto"
        pointless = source.count < FEWEST_TO_SPARE or self.max_iter <= self.n_iter_no_change
        if not self.early_stopping or (automatic and pointless):
            return source, None
        if isinstance(source, Held):
            rest, held = source.split(self.validation_fraction, self._kind == "classifier", rng)
            if held.count:
                return rest, held
        if automatic:
            return source, None
        raise InputError(
            "No validation rows can be held back: the rows are too few for validation_fraction, "
            "or are not in memory. Give X_val and y_val, or set early_stopping=False."
        )

    def _training(
        self, source: Source, rng: np.random.Generator, epochs: int, seen: int | None = None
    ) -> Training:
        network, count = self._network, source.count
        steps = Steps(network, self._rule(), self._batch(count), float(self.dropout))
        if not source.rows.on_device:
            steps = steps.compiled_if_worthwhile(count, epochs)
        schedule, next_l2 = self._schedule(network, count, seen), partial(self._l2, network, count)
        w, zero = self.parameters_, np.zeros_like(self.parameters_)
        # The update rule goes on too, from the last parameters and not their average.
        taken, *memory = self.memory_ or (0, w, zero, zero)
        state = State._make([*memory, w])
        return Training(steps, schedule, source, state, rng, self.shuffle, next_l2, taken)

    def _run(self, training: Training, validation: Source | None) -> bool:
        """Train until the loss has been `idle` for too many epochs. Says whether it levelled off.

        With early stopping, that is the loss on the `validation` rows, and its best epoch is kept.
        """
        stops_early, least, idle = validation and self.early_stopping, np.inf, 0
        if validation:
            self.validation_curve_, self.validation_scores_ = [], []
        best = training.state.average
        with progress.task("Training a network", self.max_iter) as advance:
            while self.n_iter_ < self.max_iter and idle <= self.n_iter_no_change:
                loss, penalty = training.epoch()
                status = self._record(loss, penalty, training.source)
                if validation:
                    held_loss, score = assess(training.network, training.state.average, validation)
                    self.validation_curve_.append(held_loss * self._loss_unit())
                    self.validation_scores_.append(score)
                    status += f", validation {phrases.number(self.validation_curve_[-1])}"
                    loss = held_loss if stops_early else loss
                if not stops_early or loss < least:
                    best, self.best_epoch_ = training.state.average, self.n_iter_
                advance(1, status)
                if self.verbose:
                    print(f"Epoch {self.n_iter_}: {status}")
                idle, least = idle + 1 if loss > least - self.tol else 0, min(loss, least)
                adapts = self.learning_rate == "adaptive" and training.schedule.rate > 1e-6
                if adapts and idle > self.n_iter_no_change:
                    training.schedule.rate, idle = training.schedule.rate / 5, 0
        self.parameters_ = to_host(best)
        return idle > 0

    def _loss_unit(self) -> float:
        """From the loss on scaled targets to the mean loss in the user's units."""
        scaling = self.target_scaling_
        return float(np.mean(scaling.scale**2)) / self.sizes_[-1] if scaling else 1.0

    def _record(self, loss: float, penalty: float, source: Source) -> str:
        """Note the end of an epoch, and describe it."""
        # An automatic penalty changes from epoch to epoch, and would blur the curve.
        cost = loss if self.alpha == "auto" else loss + penalty
        self.loss_curve_.append(cost * self._loss_unit())
        self.n_iter_, self.t_ = self.n_iter_ + 1, self.t_ + source.count
        return f"loss {phrases.number(self.loss_curve_[-1])}"

    def _finish(self, training: Training, carried: bool) -> Self:
        self.memory_ = (training.taken, *to_host(training.state[:3])) if carried else None
        if training.retreats and self.learning_rate_init != "auto":
            self._warn(
                f"training diverged at learning_rate_init={self.learning_rate_init}, and went on "
                f"at {phrases.number(training.schedule.rate)}."
            )
        return self

    def _warn(self, trouble: str) -> None:
        warnings.warn(f"{type(self).__name__}: {trouble}", ConvergenceWarning, stacklevel=4)
