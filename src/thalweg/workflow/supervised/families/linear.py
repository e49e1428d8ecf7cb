"""Weighted sums: of the columns themselves, or of broken lines through each."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import thalweg
from thalweg.models.linear.regression import ridge_path
from thalweg.models.metrics import log_loss
from thalweg.rows import Array, Block, Rows
from thalweg.rows.devices import staying
from thalweg.tables.encoder import Style
from thalweg.workflow.supervised.families.base import Family, Problem, Setting
from thalweg.workflow.supervised.predictor import output

WEAKEST = 2e-7  # penalty, for each row
WIDE, HARM = 500, 1.01  # columns; and a loss, over the least so far


def _half_decades(first: float, last: float) -> list[float]:
    """From 10^first to 10^last in steps of about three, such as 10, 3, 1, 0.3."""
    powers = np.linspace(first, last, round(2 * abs(last - first)) + 1)
    return [float(f"{10**power:.0e}") for power in powers]


class LeastSquares(Family):
    name, label = "linear", "least squares"
    style = Style(scaled=False, reference=True, vocabulary=0)
    linear = True

    def suits(self, problem: Problem) -> bool:
        return problem.width <= min(300, 0.6 * problem.rows)

    def fit(self, rows: Rows, setting: Setting, problem: Problem) -> Any:
        return thalweg.LinearRegression().fit(rows, None)


class Ridge(Family):
    name, label = "ridge", "ridge regression"
    linear = True

    def settings(self, problem: Problem) -> list[Setting]:
        # Among many columns, a penalty that is lost beside the rows' squares takes far longer.
        least = WEAKEST * problem.rows * (problem.width > 1_000)
        alphas = _half_decades(4, -1 if problem.wordy else -3)
        return [{"alpha": alpha} for alpha in alphas if alpha >= min(least, 0.1)]

    def fit(self, rows: Rows, setting: Setting, problem: Problem) -> Any:
        return thalweg.Ridge(**setting).fit(rows, None)

    def try_out(
        self, rows: Rows, held_out: Block, settings: Sequence[Setting], problem: Problem
    ) -> list[tuple[Setting, Array]]:
        """Among many columns each penalty costs a factorisation, so stop once they clearly harm."""
        may_stop = rows.width > WIDE and not problem.forecast
        alphas, outputs, losses = [setting["alpha"] for setting in settings], [], []
        runs = max(len(alphas) // 2, 1) if may_stop else 1
        for model in ridge_path(rows, alphas, runs):
            outputs.append(output(model, held_out.X, problem.classes))
            losses.append(np.mean((outputs[-1] - held_out.y) ** 2))
            if may_stop and min(losses[-2:]) > HARM * min(losses):
                break
        return list(zip(settings, outputs, strict=False))


class Lasso(Family):
    name, label = "lasso", "lasso regression"
    linear = True

    def suits(self, problem: Problem) -> bool:
        some_to_drop = problem.width >= 5 and (problem.width < 1000 or problem.rows < 1000)
        return not problem.wordy and some_to_drop and problem.rows >= 20

    def settings(self, problem: Problem) -> list[Setting]:
        wide = problem.texts or problem.width > problem.rows / 2
        return [{"alpha": alpha} for alpha in _half_decades(-0.5, -3 if wide else -4)]

    def fit(self, rows: Rows, setting: Setting, problem: Problem) -> Any:
        return thalweg.Lasso(**setting).fit(rows, None)

    def path(self, rows: Rows, settings: Sequence[Setting], problem: Problem) -> Sequence[Any]:
        from thalweg.models.linear.lasso import lasso_path

        return lasso_path(rows, [setting["alpha"] for setting in settings])


class Logistic(Family):
    name, label = "logistic", "logistic regression"
    style = Style(tamed=True)
    linear = True
    l1_ratio = 0.0

    def settings(self, problem: Problem) -> list[Setting]:
        return [{"C": C} for C in _half_decades(-0.5 if problem.texts else -2.5, 3)]

    def fit(self, rows: Rows, setting: Setting, problem: Problem) -> Any:
        return thalweg.LogisticRegression(l1_ratio=self.l1_ratio, **setting).fit(rows, None)

    def try_out(
        self, rows: Rows, held_out: Block, settings: Sequence[Setting], problem: Problem
    ) -> list[tuple[Setting, Array]]:
        """Each fit starts from the last. Weak penalties cost most, so stop once they harm."""
        model = thalweg.LogisticRegression(l1_ratio=self.l1_ratio, warm_start=True, tol=1e-2)
        outputs: list[Array] = []
        losses: list[float] = []
        for setting in settings:
            # In a forecast, a false trend can do harm before the seasons put it right.
            if len(losses) > 3 and losses[-1] > 0.9995 * losses[-3] and not problem.forecast:
                outputs.append(outputs[-1])
                continue
            model.set_params(**setting).fit(rows, None)
            outputs.append(output(model, held_out.X, problem.classes))
            losses.append(log_loss(held_out.y, np.exp(outputs[-1])))
        return list(zip(settings, outputs, strict=True))


class SparseLogistic(Logistic):
    name, label = "lasso", "lasso logistic regression"
    l1_ratio = 1.0

    def suits(self, problem: Problem) -> bool:
        mostly_noise = problem.width > max(problem.rows / 20, 10) and problem.rows < 3000
        return problem.classes == 2 and not problem.texts and mostly_noise


class Additive(Family):
    """A broken line through each number, and the sum of those: a linear model of their pieces."""

    name, label = "additive", "additive curves"
    style = Style(limit=4, pieces=32)
    linear = False

    def suits(self, problem: Problem) -> bool:
        return 0 < problem.numbers <= 200 and problem.rows >= 20 and problem.classes <= 10


class AdditiveRidge(Additive, Ridge):
    pass


class AdditiveLogistic(Additive, Logistic):
    pass


class NaiveBayes(Family):
    name, label = "bayes", "naive Bayes"
    style = Style(counts=True)

    def suits(self, problem: Problem) -> bool:
        return problem.texts > 0 or 20 <= problem.rows < 1000

    def settings(self, problem: Problem) -> list[Setting]:
        return [{"alpha": alpha} for alpha in (_half_decades(0, -1.5) if problem.texts else [1.0])]

    def placed(self, rows: Rows, problem: Problem) -> Rows:
        if problem.device == "cuda":
            return staying(rows, "naive Bayes counts a table's categories in one pass")
        return rows

    def fit(self, rows: Rows, setting: Setting, problem: Problem) -> Any:
        from thalweg.models.bayes.table import TableNB

        return TableNB(**setting).fit(rows, None)
