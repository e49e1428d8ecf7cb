"""The mean of several small networks, on broken lines through each number."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import thalweg
from thalweg.rows import Array, Block, Rows, rows_of
from thalweg.rows.threads import side_by_side
from thalweg.tables.encoder import Style
from thalweg.workflow.supervised.families.base import Family, Problem, Setting
from thalweg.workflow.supervised.predictor import output

MEMBERS = (2, 6, 12)  # at each effort
UNITS = 128  # in each of two hidden layers
WORK = 5e10  # rows × epochs × weights, the most for one network


class Networks(Family):
    """Validation finds how long to train, so that later fits need hold no rows out."""

    name, label = "neural", "neural networks"
    style = Style(limit=3, pieces=32, vocabulary=5_000, stretch=0.8)
    costly = True

    def title(self, model: Any) -> str:
        return f"{len(model)} {self.label}"

    def suits(self, problem: Problem) -> bool:
        return problem.rows >= 200

    def settings(self, problem: Problem) -> list[Setting]:
        return [{"epochs": 20, "rows": problem.rows}]  # unless validation tells better

    def _network(self, rows: int, problem: Problem, seed: int, epochs: int) -> Any:
        kind = thalweg.MLPClassifier if problem.classes else thalweg.MLPRegressor
        batch = 32 if rows < 1_000 else 64 if rows < 5_000 else 128 if rows < 20_000 else 256
        return kind(
            hidden_layer_sizes=(UNITS, UNITS),
            batch_size=batch,
            learning_rate="constant",
            learning_rate_init=2e-3,
            alpha=0,
            weight_decay=0.4,
            dropout=0,
            tol=0,
            averaging=0.999,
            scale=False,
            random_state=1000 * problem.seed + seed,
            max_iter=epochs,
            early_stopping=False,
        )

    def try_out(
        self, rows: Rows, held_out: Block, settings: Sequence[Setting], problem: Problem
    ) -> list[tuple[Setting, Array]]:
        weights = UNITS * (rows.row_entries + rows.width / 10 + UNITS)  # that a row meets
        epochs = int(np.clip(WORK / (rows.count * weights), 8, 200))
        network = self._network(rows.count, problem, 0, epochs)
        network.set_params(early_stopping=True, n_iter_no_change=max(epochs // 8, 2))
        scored = held_out
        if problem.classes:  # a class with a row or two may be in the held-out rows alone
            scored = held_out[np.flatnonzero(np.isin(held_out.y, rows.labels()))]
        network.fit(rows, None, X_val=rows_of(scored) if len(scored) else rows)
        curves = network.loss_curve_, network.validation_curve_  # for the report
        setting = {"epochs": network.best_epoch_, "rows": rows.count, "curves": curves}
        return [(setting, output(network, held_out.X, problem.classes))]

    def agree(self, settings: Sequence[Setting]) -> Setting:
        # The mean of square roots, since one fold in five often runs on far longer than the rest.
        epochs, rows = np.sqrt([(each["epochs"], each["rows"]) for each in settings]).mean(axis=0)
        return {"epochs": float(epochs**2), "rows": float(rows**2)}

    def fit(self, rows: Rows, setting: Setting, problem: Problem) -> list[Any]:
        # With many times the rows that validation had, fewer passes are needed.
        epochs = math.ceil(setting["epochs"] * min(2 * setting["rows"] / rows.count, 1) ** 0.7)

        def member(seed: int) -> Any:
            return self._network(rows.count, problem, seed, epochs).fit(rows, None)

        return side_by_side(member, range(MEMBERS[problem.effort] if problem.final else 2))
