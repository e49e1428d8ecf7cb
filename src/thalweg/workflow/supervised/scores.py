"""Scores of predictions, tallied piece by piece so that a table need not fit in memory."""

from dataclasses import dataclass

import numpy as np

from thalweg.models import metrics
from thalweg.rows import Array
from thalweg.rows.moments import pool

NAMES = {
    "rmse": "RMSE",
    "mae": "mean absolute error",
    "r2": "R²",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "log_loss": "log loss",
    "roc_auc": "ROC AUC",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
}


def row_losses(y: Array, predicted: Array) -> Array:
    """What models are compared by: each row's squared error, or its log loss."""
    return (predicted - y) ** 2 if predicted.ndim == 1 else metrics.log_losses(y, predicted)


def error_of(losses: Array, classes: int) -> Array:
    """Log loss or RMSE, from mean losses."""
    return losses if classes else np.sqrt(losses)


@dataclass(frozen=True)
class Errors:
    """Sums from which the scores of a quantity follow."""

    rows: int
    squared: float  # Σ (ŷ − y)²
    absolute: float  # Σ |ŷ − y|
    mean: float  # of y
    scatter: float  # Σ (y − mean)²

    def __add__(self, other: "Errors") -> "Errors":
        gap = other.mean - self.mean
        move, scatter = map(float, pool(self.rows, self.scatter, other.rows, other.scatter, gap))
        squared, absolute = self.squared + other.squared, self.absolute + other.absolute
        return Errors(self.rows + other.rows, squared, absolute, self.mean + move, scatter)

    def scores(self) -> dict[str, float]:
        scores = {"rmse": (self.squared / self.rows) ** 0.5, "mae": self.absolute / self.rows}
        return scores | ({"r2": 1 - self.squared / self.scatter} if self.scatter else {})


@dataclass(frozen=True)
class Hits:
    """Sums from which the scores of classes follow."""

    confusion: Array
    loss: float  # Σ −log p

    def __add__(self, other: "Hits") -> "Hits":
        return Hits(self.confusion + other.confusion, self.loss + other.loss)

    def scores(self, positive: int | None = None, known: slice = slice(None)) -> dict[str, float]:
        """Precision, recall and F1 are of the `positive` class, or means over the `known` ones."""
        rows, present = self.confusion.sum(), np.flatnonzero(self.confusion[known].sum(axis=1))
        each = metrics.precision_recall_f1(self.confusion)
        which = present if positive is None else positive
        precision, recall, f1 = (float(np.mean(score[which])) for score in each)
        return {
            "accuracy": float(self.confusion.trace() / rows),
            "balanced_accuracy": float(each[1][present].mean()),
            "log_loss": float(self.loss / rows),
            "precision": precision,
            "recall": recall,
            "f1": f1,
        }


def errors(y: Array, predicted: Array) -> Errors:
    error = predicted - y
    scatter = len(y) * float((y - y[0]).var())
    return Errors(len(y), float(error @ error), float(abs(error).sum()), float(y.mean()), scatter)


def hits(y: Array, probability: Array) -> Hits:
    confusion = metrics.confusion_matrix(y, probability.argmax(axis=1), probability.shape[1])
    return Hits(confusion, float(metrics.log_losses(y, probability).sum()))


def ranking(y: Array, probability: Array) -> dict[str, float]:
    """The ROC AUC of each class against the rest, averaged; nothing if there is only one."""
    present = np.unique(y)
    if len(present) < 2:
        return {}
    areas = [metrics.roc_auc(y == k, probability[:, k]) for k in present]
    return {"roc_auc": float(np.mean(areas))}


def scores(y: Array, predicted: Array, positive: int | None = None) -> dict[str, float]:
    if predicted.ndim == 1:
        return errors(y, predicted).scores()
    return hits(y, predicted).scores(positive) | ranking(y, predicted)
