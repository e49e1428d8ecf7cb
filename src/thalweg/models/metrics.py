"""How good predictions are. Each function takes the truth first."""

from typing import Any

import numpy as np

from thalweg.errors import InputError
from thalweg.rows import Array


def _paired(y: Any, predicted: Any, dtype: Any = None) -> tuple[Array, Array]:
    """Both as (n, k), so that a column never broadcasts against a row."""
    y, predicted = np.asarray(y, dtype), np.asarray(predicted, dtype)
    y, predicted = y.reshape(len(y), -1), predicted.reshape(len(predicted), -1)
    if y.shape != predicted.shape:
        raise InputError(f"y has shape {y.shape}, but the predictions have {predicted.shape}.")
    return y, predicted


def _mean(values: Array, weight: Any) -> Array:
    return np.average(values, axis=0, weights=None if weight is None else np.asarray(weight, float))


def r2(y: Any, predicted: Any, weight: Any = None) -> float:
    """The share of y's variance that is explained. A constant y scores 1 if it is hit, else 0."""
    y, predicted = _paired(y, predicted, float)
    # Measured from a row that counts, a constant has no variance at all, not even by rounding.
    shifted = y - y[0 if weight is None else np.argmax(weight)]
    error = _mean((predicted - y) ** 2, weight)
    variance = _mean((shifted - _mean(shifted, weight)) ** 2, weight)
    return float(1 - np.divide(error, variance, out=np.sign(error), where=variance > 0).mean())


def accuracy(y: Any, predicted: Any, weight: Any = None) -> float:
    y, predicted = _paired(y, predicted)
    return float(_mean(y == predicted, weight).mean())


# Below, classes are numbered from 0, and `probability` is (n, classes).


def log_losses(y: Array, probability: Array) -> Array:
    """−log p of each row's true class. Certainty that is wrong costs 36, not infinity."""
    return -np.log(np.maximum(probability[np.arange(len(y)), y], np.finfo(float).eps))


def log_loss(y: Array, probability: Array) -> float:
    return float(log_losses(y, probability).mean())


def confusion_matrix(y: Array, predicted: Array, classes: int) -> Array:
    """Entry (i, j) counts the rows of class i that were predicted to be j."""
    cell = np.asarray(y, np.intp) * classes + predicted
    return np.bincount(cell, minlength=classes**2).reshape(classes, classes)


def precision_recall_f1(confusion: Array) -> tuple[Array, Array, Array]:
    """For each class. One that is never predicted, or never occurs, scores 0."""
    right, called, actual = confusion.diagonal(), confusion.sum(axis=0), confusion.sum(axis=1)

    def right_among(total: Array) -> Array:
        return np.divide(right, total, out=np.zeros(len(right)), where=total > 0)

    return right_among(called), right_among(actual), right_among((called + actual) / 2)


def roc_curve(positive: Array, score: Array) -> tuple[Array, Array]:
    """The false and true positive rates at every threshold, from the highest down."""
    positive, score = np.asarray(positive, bool), np.asarray(score, float)
    _, rank = np.unique(-score, return_inverse=True)  # tied scores cross a threshold together
    false, true = (np.bincount(rank, side).cumsum() for side in (~positive, positive))
    if not (false[-1] and true[-1]):
        raise InputError("A ROC curve needs both positive and negative rows.")
    return np.r_[0, false / false[-1]], np.r_[0, true / true[-1]]


def roc_auc(positive: Array, score: Array) -> float:
    """The chance that a positive row scores above a negative one."""
    false, true = roc_curve(positive, score)
    return float(np.trapezoid(true, false))
