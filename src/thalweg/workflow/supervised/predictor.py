"""From typed rows to predictions: quantities, or a probability for each class."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from thalweg.rows import Array, Block, Matrix, Rows, rows_of
from thalweg.rows.arrays import one_hot
from thalweg.rows.threads import side_by_side
from thalweg.tables.encoder import Encoder
from thalweg.workflow.supervised.corrections import Correction, Scale
from thalweg.workflow.supervised.trend import Trend

IMPOSSIBLE = -30.0  # the least log-probability
UNSEEN = 1e-3  # the chance of all the classes that a fold's rows lack
PIECE = 16_384  # rows encoded at a time


@dataclass(frozen=True)
class Guess:
    """The same answer for every row: the mean, or the log of each class's share."""

    answer: Array

    @classmethod
    def fit(cls, rows: Rows, classes: int) -> Self:
        if not classes:
            return cls(rows.fold(lambda block: float(block.X.xp.sum(block.y))) / rows.count)
        counts = rows.fold(lambda block: block.X.xp.sum(one_hot(block.y, classes), axis=0))
        return cls(np.log((counts + 0.5) / (rows.count + classes / 2)))


@dataclass(frozen=True)
class Mapped:
    """A linear model of the features that a `Nystroem` map makes."""

    features: Any
    linear: Any


def output(model: Any, X: Matrix, classes: int) -> Array:
    """A quantity, (n,); or a score like a log-probability for each class, (n, classes)."""
    if isinstance(model, Guess):
        return np.full((X.shape[0], classes) if classes else X.shape[0], model.answer)
    if isinstance(model, list):  # an ensemble
        return np.mean([output(member, X, classes) for member in model], axis=0)
    rows: Rows = rows_of(X)
    if isinstance(model, Mapped):
        rows, model = model.features.mapped(rows), model.linear
    if not classes:
        return model.predict(rows)
    if hasattr(model, "predict_proba"):
        voters = getattr(model, "n_neighbors", None)
        return scores_of(model.predict_proba(rows), model, classes, voters)
    margin = model.decision_function(rows)
    return _among(np.c_[-margin, margin] / 2 if margin.ndim == 1 else margin, model, classes)


def scores_of(probability: Array, model: Any, classes: int, voters: int | None) -> Array:
    """Log-probabilities. A few neighbours who agree are no proof, so each class gets 0.3 votes."""
    least = 0.3 / voters if voters else np.exp(IMPOSSIBLE)
    return _among(np.log(probability + least), model, classes)


def _among(scores: Array, model: Any, classes: int) -> Array:
    """Scores for all classes, from those for the ones that the model's rows held."""
    if scores.shape[1] == classes:
        return scores
    # Were they impossible, one row of such a class would outweigh the losses of a hundred others.
    unseen = scores.max(axis=1, keepdims=True) + np.log(UNSEEN / (classes - scores.shape[1]))
    everything = unseen.repeat(classes, axis=1)
    everything[:, model.classes_] = scores
    return everything


@dataclass(frozen=True)
class Member:
    """One model, with the encoder before it and the steps that turn its output into an answer."""

    name: str  # of its family
    title: str
    encoder: Encoder
    model: Any
    classes: int
    scale: Scale
    correction: Correction
    trend: Trend

    def block(self, X: Matrix, frame: pl.DataFrame, y: Array) -> Block:
        """The encoded rows X of `frame`, beside their target as the model is to learn it."""
        z = self.scale.forward(y)
        return Block(X, z - self.trend(frame) if self.trend.lines else z)

    def unscaled(self, raw: Array, frame: pl.DataFrame) -> Array:
        """The model's output for `frame`, back in the target's units."""
        return raw if self.classes else self.scale.backward(raw, self.trend(frame))

    def predict(self, frame: pl.DataFrame) -> Array:
        raw = output(self.model, self.encoder.encode(frame), self.classes)
        return self.correction(self.unscaled(raw, frame))


@dataclass(frozen=True)
class Blend:
    """A weighted mean of members' predictions. Often there is one member."""

    members: tuple[Member, ...]
    weights: tuple[float, ...]

    def predict(self, frame: pl.DataFrame) -> Array:
        def of(piece: pl.DataFrame) -> Array:
            pairs = zip(self.weights, self.members, strict=True)
            return sum(weight * member.predict(piece) for weight, member in pairs)

        return np.concatenate(side_by_side(of, frame.iter_slices(self.at_a_time)))

    @property
    def at_a_time(self) -> int:
        """How many rows to predict. Each has several temporary numbers for every class."""
        return PIECE // (self.members[0].classes // 32 + 1)
