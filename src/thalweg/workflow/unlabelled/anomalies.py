"""Anomaly detection as a model of a table: rows in; how odd each is, and why, out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self

import numpy as np
import polars as pl

from thalweg import progress
from thalweg.errors import InputError
from thalweg.models.anomaly.detector import MOST_COLUMNS_IF_FULL, SAMPLE, GaussianAnomalyDetector
from thalweg.phrases import count, listing, number
from thalweg.rows import Array, Dense
from thalweg.tables.profile import Profile
from thalweg.workflow.unlabelled.basis import Unlabelled
from thalweg.workflow.unlabelled.floors import depth, floors_in
from thalweg.workflow.unlabelled.imputation import Filler, completed
from thalweg.workflow.unlabelled.known_anomalies import Known, Validation
from thalweg.workflow.unlabelled.material import Material
from thalweg.workflow.unlabelled.normalising import COMMON, Labels, Normaliser, rarity
from thalweg.workflow.unlabelled.rules import Rule, rules_in

COVARIANCES = {"auto": "auto", "full": "full", "independent": "diag"}
LABELS_SHARE = 0.4  # of the false alarms, the most that rare labels may raise
MOST_BLAMED, BLAMED = 3, 0.25  # columns; and their part of the score, beside the largest


@dataclass(eq=False, repr=False)
class Anomalies(Unlabelled):
    """A row's score is its Mahalanobis distance over the threshold's, so above 1 it is flagged."""

    normaliser: Normaliser
    detector: GaussianAnomalyDetector
    rate: float
    rare: float  # a label is flagged if less than this share of rows have one as rare; 0 for never
    validation: Validation | None = None
    rules: tuple[Rule, ...] = ()
    floors: tuple[tuple[str, float], ...] = ()

    @classmethod
    def of(
        cls, material: Material, rate: float, covariance: str = "auto", known: Known | None = None
    ) -> Self:
        # Known anomalies among the rows are kept out of the fit.
        odd = known.odd if known and known.table is material.table else pl.lit(False)
        sample, profiles = material.overview.sample.filter(~odd), material.schema.profiles
        is_plain = known or covariance == "independent"
        rules = () if is_plain else rules_in(sample[material.schema.inputs])
        # A mere multiple of another column would only take a share of its blame.
        multiples = [rule.columns[0] for rule in rules if len(rule.columns) == 2]
        profiles = tuple(profile for profile in profiles if profile.name not in multiples)
        normaliser = Normaliser.learn(sample, profiles, rate)
        n, d = sample.height, len(normaliser.columns)
        if covariance == "full" and (n <= d + 1 or d > MOST_COLUMNS_IF_FULL):
            raise InputError(
                f"{count(n, 'row')} cannot show how {d:,} columns vary together (the limit is "
                f"{MOST_COLUMNS_IF_FULL:,}, with more rows than columns). "
                "Give --covariance independent."
            )
        categories = sum(bool(profile.levels) for profile in profiles)
        spared = LABELS_SHARE * rate if categories else 0.0
        detector = GaussianAnomalyDetector(COVARIANCES[covariance], false_alarm_rate=rate - spared)
        with progress.task("Fitting"):
            some = sample.gather_every(max(n // max(SAMPLE, 10 * d), 1))
            seed, X = material.seed, normaliser.encode(some)
            filler = Filler.learn(X, detector, rng := np.random.default_rng(seed))
            if far := _far_labels(some, profiles, detector.predict(filler.fill(X, rng)) < 0):
                normaliser, detector.robust = Normaliser.learn(sample, profiles, rate, far), False
                filler = Filler.learn(normaliser.encode(some), detector, rng)

            def encode(part: pl.DataFrame) -> Dense:
                X, rng = normaliser.encode(part), np.random.default_rng([seed, part.height])
                X[part.select(odd).to_series().arg_true().to_numpy()] = np.nan
                return Dense(filler.fill(normaliser.blurred(X, rng), rng))

            detector.fit(material.rows(encode))
        rare = spared / max(categories, 1)
        floors = () if known else floors_in(sample[[profile.name for profile in profiles]])
        parts = material.schema, material.basis, normaliser, detector
        model = cls(*parts, rate, rare, rules=rules, floors=floors)
        return model._validated(known) if known else model

    def _validated(self, known: Known) -> Self:
        """The model with the threshold that has the best F1 on the labelled rows."""
        frame, odd = known.rows(self.schema)
        self.detector.select_threshold(self.matrix(frame), odd)
        # Rare labels are still flagged, unless that lowers the F1.
        options = [replace(self, rare=rare) for rare in (self.rare, 0.0)]
        for model in options:
            model.validation = known.judge(model.scores(frame) > 1, odd)
        return max(options, key=lambda model: model.validation.f1 if model.validation else 0)

    def matrix(self, values: pl.DataFrame) -> Array:
        return completed(self.normaliser.encode(values), self.detector.gaussian_)

    def expected(self, row: pl.DataFrame, x: Array, name: str) -> float:
        """What the rest of a row, encoded as x, predicts for a number, in its own units."""
        for rule in self.rules:
            if name in rule.columns and rule.breach(row)[0]:
                return rule.solve(row, name)
        j, gaussian = self.normaliser.columns.index(name), self.detector.gaussian_
        without = np.where(np.arange(len(x)) == j, np.nan, x)[None]
        y = completed(without, gaussian)[0, j]
        return self.normaliser.measures[j].decode(y)

    def _surprises(self, values: pl.DataFrame) -> dict[str, Array]:
        """How rare each row's label is in each category, and how near zero each of its sizes. As
        for a distance, above 1 is flagged."""
        return {name: depth(values[name], floor) for name, floor in self.floors} | {
            profile.name: np.log(rarity(profile, values[profile.name])) / np.log(self.rare)
            for profile in self.schema.profiles
            if profile.levels and self.rare
        }

    def _distances(self, X: Array) -> Array:
        """Squared Mahalanobis distances, over the threshold."""
        distances = np.nan_to_num(self.detector.mahalanobis(X), nan=1e300, posinf=1e300)
        return distances / max(self.detector.threshold_, 1e-8)

    def _oddness(self, values: pl.DataFrame) -> Array:
        """The scores, apart from the rules."""
        squares = [self._distances(self.matrix(values)), *self._surprises(values).values()]
        return np.sqrt(np.max(squares, axis=0))

    def scores(self, values: pl.DataFrame) -> Array:
        return np.max(
            [self._oddness(values), *(rule.breach(values) for rule in self.rules)], axis=0
        )

    def _largest_shares(self, values: pl.DataFrame, X: Array) -> list[list[str]]:
        """For each row, the columns that have the most of its score. X is their `matrix`."""
        names = self.schema.inputs
        # Blame the distance or a label only if it flags the row, or comes nearest to doing so.
        distances, surprises = self._distances(X), self._surprises(values)
        least = np.max([distances, *surprises.values()], axis=0).clip(max=1)
        with np.errstate(over="ignore", invalid="ignore"):
            shares = np.nan_to_num(self.detector.column_shares(X), nan=1)
        shares *= (distances * (distances >= least))[:, None]
        shares[np.isnan(self.normaliser.encode(values))] = 0
        parts, index = np.zeros((len(X), len(names))), {name: j for j, name in enumerate(names)}
        for name, share in zip(self.normaliser.columns, shares.T, strict=False):
            parts[:, index[name]] += share
        for name, surprise in surprises.items():
            parts[:, index[name]] += surprise * (surprise >= least)
        leading = np.argsort(-parts, axis=1, kind="stable")[:, :MOST_BLAMED]
        return [
            [names[j] for j in top if row[j] > BLAMED * row[top[0]]]
            for row, top in zip(parts, leading, strict=True)
        ]

    def blame(self, values: pl.DataFrame) -> list[list[str]]:
        """For each row, the columns that do most to make it odd.

        Of broken rules, that is a column which they share, or one that is odd in itself, or else
        the one that a rule makes.
        """
        blamed = self._farthest(values)
        if not self.rules:
            return blamed
        is_odd = self._oddness(values) > 1
        breaches = np.transpose([rule.breach(values) for rule in self.rules])
        for i in np.flatnonzero(breaches.any(axis=1)):
            broken, odd = compress(self.rules, breaches[i]), blamed[i] if is_odd[i] else []
            suspects = Counter(name for rule in broken for name in rule.columns)
            lead = max(suspects, key=lambda name: (suspects[name], name in odd[:1]))
            blamed[i] = [*dict.fromkeys([lead, *odd])][:MOST_BLAMED]
        return blamed

    def _farthest(self, values: pl.DataFrame) -> list[list[str]]:
        """The same, by the distance and the labels alone.

        Where columns go closely together, a slip in one gives the others a share of the distance.
        So among numbers, the first is the one without which the row would be least odd. If it is
        far off in itself, and the rest of its row is ordinary, it is the only one.
        """
        X, gaussian = self.matrix(values), self.detector.gaussian_
        blamed = self._largest_shares(values, X)
        if not gaussian.full:
            return blamed
        W, numbers = gaussian.whitening, [measure.column for measure in self.normaliser.measures]
        with np.errstate(all="ignore"):
            # |x − expected|, over its usual size. Its square is the column's part of a distance.
            misfits = abs((X - gaussian.mean) @ gaussian.precision) / np.hypot.reduce(W, 1)
            squares = (X - gaussian.mean) ** 2 / self.detector.covariance_.diagonal()
            rests = (1 - 1e-9) * self.detector.mahalanobis(X)[:, None] - misfits**2
        alone = (squares > self.detector.threshold_) & (rests < self.detector.threshold_)
        for names, row, suffices in zip(blamed, misfits, alone, strict=True):
            if names and names[0] in numbers:
                lead = np.nan_to_num(row[: len(numbers)]).argmax()
                others = (name for name in names if not (suffices[lead] and name in numbers))
                names[:] = [*dict.fromkeys([numbers[lead], *others])][:MOST_BLAMED]
        return blamed

    def outputs(self, values: pl.DataFrame) -> pl.DataFrame:
        score = self.scores(values)
        why = pl.Series("odd_columns", dtype=pl.String).extend_constant(None, values.height)
        if len(odd := np.flatnonzero(score > 1)):
            why.scatter(odd, ["; ".join(names) for names in self.blame(values[odd])])
        return pl.DataFrame({"anomaly": score > 1, "score": score, "odd_columns": why})

    @property
    def covariance(self) -> str:
        return "full" if self.detector.gaussian_.full else "independent"

    def describe(self) -> list[str]:
        how = "a full covariance" if self.covariance == "full" else "independent columns"
        by_rate = f"At most about {number(100 * self.rate)}% of ordinary rows score above 1."
        made = listing(rule.columns[0] for rule in self.rules)
        return [
            f"A normal distribution with {how} describes {self.basis}.",
            *[f"Rows are flagged too if they break the formula for {made}."] * bool(made),
            str(self.validation or by_rate),
        ]

    def facts(self) -> dict[str, Any]:
        return {"model": "gaussian", **super().facts()} | {
            "covariance": self.covariance,
            "false_alarm_rate": None if self.validation else self.rate,
            "validation": self.validation and vars(self.validation),
        }


def _far_labels(frame: pl.DataFrame, profiles: Sequence[Profile], flagged: Array) -> Labels:
    """Labels that are not rare, yet most of whose rows are flagged. Those rows are ordinary."""
    fewest = max(COMMON * frame.height - 1, 2)
    return {
        (profile.name, label)
        for profile in profiles
        if profile.levels
        for label, rows in Counter(frame[profile.name].filter(flagged)).items()
        if rows >= 2 and 2 * rows > frame[profile.name].eq_missing(label).sum() >= fewest
    }
