"""Models that answer from the training rows nearby: neighbours and kernel machines."""

from collections.abc import Sequence
from typing import Any

import thalweg
from thalweg.phrases import count, number
from thalweg.rows import Array, Block, Rows, rows_of
from thalweg.rows.moments import moments
from thalweg.tables.encoder import Style
from thalweg.workflow.supervised.families.base import Family, Problem, Setting
from thalweg.workflow.supervised.predictor import Mapped, scores_of

MOST_EXACT = 30_000  # rows of an exact support vector machine
UNCOMPILED = 2**30  # products; a search of so few is lost among the other families' fits


class Neighbours(Family):
    name, label = "knn", "nearest neighbours"
    style = Style(limit=4, stretch=1.2)
    costly = True

    def title(self, model: Any) -> str:
        return count(model.n_neighbors, "nearest neighbour")

    def suits(self, problem: Problem) -> bool:
        return 50 <= problem.rows <= 50_000 and not problem.texts and problem.width <= 300

    def settings(self, problem: Problem) -> list[Setting]:
        return [{"K": K} for K in (50, 30, 20, 15, 10, 7, 5, 3, 2, 1)]

    def placed(self, rows: Rows, problem: Problem) -> Rows:
        return rows  # the search is the work, so the model takes the device along

    def fit(self, rows: Rows, setting: Setting, problem: Problem) -> Any:
        kind = thalweg.KNeighborsClassifier if problem.classes else thalweg.KNeighborsRegressor
        K = min(setting["K"], rows.count)
        model = kind(K, weights="distance", device=problem.device).fit(rows, None)
        return model.uncompiled_for(UNCOMPILED)

    def try_out(
        self, rows: Rows, held_out: Block, settings: Sequence[Setting], problem: Problem
    ) -> list[tuple[Setting, Array]]:
        """One search, for the largest K, serves them all."""
        model = self.fit(rows, settings[0], problem)
        Ks = [min(setting["K"], rows.count) for setting in settings]
        outputs = model.predict_each(rows_of(held_out), Ks)
        if problem.classes:
            pairs = zip(outputs, Ks, strict=True)
            outputs = [scores_of(votes, model, problem.classes, K) for votes, K in pairs]
        return [({"K": K}, output) for K, output in zip(Ks, outputs, strict=True)]


class SupportVectors(Family):
    """`reach` is γ times the columns' total variance, so 1 is `gamma="scale"`."""

    name, label = "svm", "support vector machine"
    style = Style(limit=4, stretch=0.6)
    costly = piloted = True

    def title(self, model: Any) -> str:
        if isinstance(model, Mapped):
            landmarks = count(model.features.n_components, "landmark row")
            return f"{self.label} (a Nyström approximation on {landmarks})"
        return f"{self.label} (C = {number(model.C)}, gamma = {number(model.gamma, 2)})"

    def suits(self, problem: Problem) -> bool:
        most = (2_000, 8_000, MOST_EXACT)[problem.effort]
        return 50 <= problem.rows <= most and problem.classes <= 30

    def settings(self, problem: Problem) -> list[Setting]:
        wide = problem.alone and problem.rows <= 8_000
        reaches = (0.03, 0.1, 0.3, 1, 3, 10, 30) if wide else (0.1, 0.5, 2.5)
        penalties = (0.3, 1, 3, 10, 30, 100) if wide else (1, 10)
        return [{"reach": reach, "C": C} for reach in reaches for C in penalties]

    def fit(self, rows: Rows, setting: Setting, problem: Problem) -> Any:
        gamma = setting["reach"] / (float(moments(rows, diagonal=True).variance.sum()) or 1)
        C = setting["C"]
        if problem.rows <= MOST_EXACT:
            kind = thalweg.SVC if problem.classes else thalweg.SVR
            return kind(C=C, gamma=gamma).fit(rows, None)
        from thalweg.models.svm.nystroem import Nystroem

        features = Nystroem(gamma, 500, problem.seed).fit(rows)
        linear = thalweg.LinearSVC(C=C) if problem.classes else thalweg.Ridge(1 / C)
        return Mapped(features, linear.fit(features.mapped(rows), None))
