"""Linear regression by stochastic descent, in whatever units the data has."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from thalweg import progress
from thalweg.errors import InputError
from thalweg.models.base import LinearRegressor, estimator, fitting
from thalweg.models.linear.rescaling import Rescaling, pooled
from thalweg.models.parameters import check_choice, check_flags, check_number, check_seed, generator
from thalweg.optimize.losses import ABSOLUTE, SQUARED, Loss, huber, insensitive
from thalweg.optimize.solution import Solution
from thalweg.optimize.stochastic import Progress, Stepper
from thalweg.rows import Array, Block, Rows
from thalweg.rows.arrays import EPSILON, reciprocal
from thalweg.rows.base import tile_rows
from thalweg.rows.moments import Moments
from thalweg.rows.narrowing import Occupied

LOSSES: dict[str, Callable[[float], Loss]] = {
    "squared_error": lambda epsilon: SQUARED,
    "huber": huber,
    "epsilon_insensitive": lambda epsilon: insensitive(ABSOLUTE, epsilon),
    "squared_epsilon_insensitive": lambda epsilon: insensitive(SQUARED, epsilon, 2),
}
SURE = 10  # standard errors; in a few rows, like columns leave noise of nearly that size
SCHEDULES = ("auto", "adaptive", "constant", "invscaling")


@estimator
class SGDRegressor(LinearRegressor):
    """Minimises the mean loss + alpha·((1 − l1_ratio)·‖w‖² / 2 + l1_ratio·‖w‖₁), by mini-batches.

    It descends on standardised columns and returns coefficients in the user's units. No step goes
    past the minimum of its own batch, and `fit` keeps the best epoch, so it cannot diverge.

    alpha: applies to the coefficients as given, so by default there is no penalty.
    tol: stop once `n_iter_no_change` epochs have each moved the cost by less than this share.
    learning_rate: "auto" starts at the largest useful rate and halves it when an epoch fails to
        improve; "adaptive" does so from `eta0`; "constant" keeps `eta0`; "invscaling" is
        eta0 / t^power_t. `eta0` is a rate for each row, on the standardised columns.
    """

    loss: str = "squared_error"
    _: KW_ONLY
    penalty: str | None = "l2"
    alpha: float = 0.0
    l1_ratio: float = 0.15
    fit_intercept: bool = True
    max_iter: int = 1000
    tol: float | None = 1e-4
    shuffle: bool = True
    epsilon: float = 0.1
    random_state: Any = None
    learning_rate: str = "auto"
    eta0: float = 0.01
    power_t: float = 0.25
    n_iter_no_change: int = 3
    warm_start: bool = False

    @fitting
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        self._check()
        rows = self._training_rows(X, y, sample_weight)
        warm = self.warm_start and np.size(getattr(self, "coef_", ())) == rows.width
        used, self.t_ = Occupied(rows, wanted=not warm), 1.0
        self.n_rows_: float = rows.count  # of which `moments_` are
        view, stepper, theta = self._prepare(used.rows, pooled(used.rows), warm)
        best, lowest, calm = self._descend(view, stepper, theta)
        self._keep(view, _with_zeros(view, stepper, best, lowest) if stepper.l1 else best)
        self._widen(used)
        if self.tol is not None and not calm:
            trouble = f"the cost was still moving after {self.max_iter} epochs. Raise max_iter."
            Solution(best, self.n_iter_, trouble).warn_if_short(self)
        return self

    @fitting
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """One epoch over these rows. The scaling follows all the rows seen so far."""
        self._check()
        warm = self.__sklearn_is_fitted__()
        rows = self._training_rows(X, y, sample_weight, resume=True)
        earlier = self.moments_ if warm else None
        found = pooled(rows, earlier, whole=False)
        self.t_ = self.t_ if warm else 1.0
        # A file from before the count was kept goes by the weight.
        self.n_rows_ = rows.count + (getattr(self, "n_rows_", earlier.weight) if earlier else 0)
        view, stepper, theta = self._prepare(rows, found, warm, alone=False)
        if earlier:
            theta = _tempered(view, stepper, theta, earlier, found)
        stepper.rate = self._rate(stepper)
        if self.learning_rate == "auto":  # each batch has an ever smaller say
            stepper.rate = min((3 * stepper.batch_size / self.t_) ** 0.8, 1.0)
        if stepper.loss is not SQUARED:
            stepper.gain = _cost(view.rows, stepper, theta)[1]
        shuffle = self._shuffle(rows, stepper)
        self._keep(view, self._epoch(view.rows, stepper, theta, shuffle).average)
        self.n_iter_ = 1
        return self

    def _descend(
        self, view: Rescaling, stepper: Stepper, theta: Array
    ) -> tuple[Array, float, bool]:
        """Epoch after epoch. Returns the best θ, its cost, and whether the cost had levelled."""
        rows = view.rows
        shuffle, share = self._shuffle(rows, stepper), 1.0
        halving = self.learning_rate in ("auto", "adaptive")
        cost, gain = _cost(rows, stepper, theta)
        best, lowest, calm = theta, cost, 0
        # With a free weight for every row the cost falls for ever, by a steady share of itself.
        endless = rows.width >= rows.count and not (stepper.l1 or stepper.l2)
        # A warm start may be far worse than none.
        first = min(cost, _cost(rows, stepper, view.cold)[0]) if theta[:-1].any() else cost
        negligible = first * (1 if endless else 1e-9)
        # A single batch on a smooth bowl leaves nothing to chance, so one level epoch tells all.
        certain = stepper.batch_size == rows.count and stepper.loss is SQUARED and not stepper.l1
        patience = 1 if certain else self.n_iter_no_change
        # The cost takes a pass of its own. Where nothing waits on it, look only now and then.
        interval = 5 if self.tol is None and stepper.loss is SQUARED else 1
        with progress.task("Descending") as advance:
            for epoch in range(1, self.max_iter + 1):
                stepper.rate, stepper.gain = share * self._rate(stepper), gain
                ended, previous = self._epoch(rows, stepper, theta, shuffle), cost
                theta = ended.average
                # An old cost may be far too high to judge by, unless a whole step took the rest.
                judged = (epoch - 1) % interval == 0 or stepper.rate == 1
                if certain and judged and ended.decrement <= EPSILON * cost:
                    best, calm = theta, 1
                    break
                if epoch % interval and epoch < self.max_iter:
                    continue
                cost, gain = _cost(rows, stepper, theta)
                advance(status=f"cost {cost:.6g}")
                slight = (self.tol or 0) * (cost + negligible)
                level = abs(previous - cost) <= slight if halving else cost > lowest - slight
                if cost < lowest:
                    best, lowest = theta, cost
                if halving and cost >= previous - slight:
                    share /= 2
                calm = calm + 1 if level and self.tol is not None else 0
                if calm == patience:
                    break
        self.n_iter_ = epoch
        return best, lowest, calm > 0

    def _check(self) -> None:
        check_choice("loss", self.loss, LOSSES)
        check_choice("penalty", self.penalty, ("l2", "l1", "elasticnet", None))
        check_choice("learning_rate", self.learning_rate, SCHEDULES)
        check_flags(self, "fit_intercept", "shuffle", "warm_start")
        for name in ("alpha", "epsilon", "power_t"):
            check_number(name, getattr(self, name), at_least=0)
        for name in ("max_iter", "n_iter_no_change"):
            check_number(name, getattr(self, name), at_least=1, whole=True)
        check_number("l1_ratio", self.l1_ratio, at_least=0, at_most=1)
        check_number("eta0", self.eta0, above=0)
        check_number("tol", self.tol or 0, at_least=0)
        check_seed(self.random_state)

    def _prepare(
        self, rows: Rows, found: Moments, warm: bool, alone: bool = True
    ) -> tuple[Rescaling, Stepper, Array]:
        """How to step, and from where. The moments are kept for `partial_fit` to add to."""
        self.moments_: Moments = Moments(found.weight, found.origin, found.shift, found.squares)
        ratio = {"l2": 0.0, "l1": 1.0}.get(self.penalty or "", self.l1_ratio)
        alpha = self.alpha if self.penalty else 0.0
        l2, l1 = alpha * (1 - ratio), alpha * ratio
        bowl = self.loss == "squared_error" and not l1
        loss, spread = LOSSES[self.loss](self.epsilon), np.sqrt(found.variance[-1:])
        pull = l1 and l1 / (float(loss.slope(spread, 0.0, np)[0]) or 1)
        view = Rescaling(rows, found, l2, self.fit_intercept, alone, bowl, pull)
        mean_weight = found.weight / self.n_rows_
        stepper = Stepper(loss, l2, l1, view.rescale, view.zero, view.batch_size, mean_weight)
        if warm:
            w, b = self.coef_, self.intercept_[0] * self.fit_intercept
            theta = np.append(w, b + view.origin @ w)
            if alpha:  # no step moves the weight of a constant column, so the intercept takes it
                idle = w * (view.variance == 0)
                theta -= np.append(idle, -view.mean @ idle)
            return view, stepper, theta
        return view, stepper, view.cold

    def _rate(self, stepper: Stepper) -> float:
        """The rate for the mean gradient of a batch. At 1, a round bowl takes a single step."""
        if self.learning_rate == "auto":
            return 1.0
        power = self.power_t if self.learning_rate == "invscaling" else 0
        return min(stepper.batch_size * self.eta0 / self.t_**power, 1.0)

    def _shuffle(self, rows: Rows, stepper: Stepper) -> np.random.Generator | None:
        """What orders the rows, unless they make a single batch."""
        several = stepper.batch_size < rows.count
        return generator(self.random_state) if self.shuffle and several else None

    def _epoch(
        self, rows: Rows, stepper: Stepper, theta: Array, shuffle: np.random.Generator | None
    ) -> Progress:
        size = stepper.batch_size
        tile = size * max(tile_rows(rows.glimpse) // size, 1)
        self.t_ += rows.count
        return rows.scan(stepper, Progress(theta, theta), shuffle=shuffle, tile=tile)

    def _keep(self, view: Rescaling, theta: Array) -> None:
        if not np.isfinite(theta).all():
            raise InputError("X and y differ too much in size for a finite fit. Use other units.")
        self.coef_: Array = theta[:-1].copy()
        self.intercept_: Array = theta[-1:] - view.origin @ self.coef_

    def _widen(self, used: Occupied) -> None:
        """Put the empty columns back. In the moments, y follows them."""
        parts = self.moments_.origin, self.moments_.shift, self.moments_.squares
        origin, shift, squares = (np.append(used.widened(v[:-1]), v[-1]) for v in parts)
        self.moments_ = Moments(self.moments_.weight, origin, shift, squares)
        self.coef_ = used.widened(self.coef_)


def _cost(rows: Rows, stepper: Stepper, theta: Array) -> tuple[float, float]:
    """The objective at θ, and the `gain` that suits its errors."""
    loss, w = stepper.loss, theta[:-1]

    def sums(block: Block) -> tuple[Array, ...]:
        xp, z = block.X.xp, block.X.affine(w, theta[-1:])
        parts = [loss.value(z, block.y, xp)]
        if loss is not SQUARED:
            parts += [xp.abs(z - block.y), xp.abs(loss.slope(z, block.y, xp))]
        return tuple(xp.sum(block.weighted(part)) for part in parts)

    total, *sizes = rows.fold(sums)
    cost = total / rows.total_weight
    if stepper.l2 or stepper.l1:
        cost += stepper.l2 * (w @ w) / 2 + stepper.l1 * abs(w).sum()
    return float(cost), float(sizes[0] / sizes[1]) if sizes and sizes[1] else 1.0


def _tempered(
    view: Rescaling, stepper: Stepper, theta: Array, earlier: Moments, found: Moments
) -> Array:
    """A slope that was learned while its column hardly varied is mostly noise, which the column
    magnifies as it spreads. So it shrinks by as much, if that suits the new rows better. One that
    many rows have shown stays, since it is then the new rows that are likely to be at fault."""
    kept = np.sqrt(earlier.variance[:-1] * reciprocal(found.variance[:-1]))
    evidence = abs(theta[:-1]) * np.sqrt(earlier.squares[:-1])
    doubtful = (theta[:-1] != 0) & (evidence <= SURE * np.sqrt(earlier.variance[-1]))
    if not (spread := (kept < 0.9) & doubtful).any():
        return theta
    change = spread * (kept - 1) * theta[:-1]
    level = (earlier.mean[:-1] - view.origin) @ change * view.intercept
    shrunk = theta + np.append(change, -level)
    return min(theta, shrunk, key=lambda trial: _cost(view.rows, stepper, trial)[0])


def _with_zeros(view: Rescaling, stepper: Stepper, theta: Array, cost: float) -> Array:
    """Descent leaves a weight that belongs at zero hovering near it. Zero all that it pays to."""
    order = np.argsort(abs(theta[:-1]) * np.sqrt(view.variance))
    low, high, best = 0, len(order), theta
    while low < high:
        middle, trial = (low + high + 1) // 2, theta.copy()
        trial[-1] += view.mean[order[:middle]] @ theta[order[:middle]]
        trial[order[:middle]] = 0
        if _cost(view.rows, stepper, trial)[0] <= cost:
            low, best = middle, trial
        else:
            high = middle - 1
    return best
