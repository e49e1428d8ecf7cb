"""A linear model's equation, in the user's own columns and units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from thalweg.phrases import count, number
from thalweg.rows import Array
from thalweg.tables.encoder import Encoder
from thalweg.tables.profile import Profile
from thalweg.workflow.supervised.corrections import UNBOUNDED, Bounds
from thalweg.workflow.supervised.predictor import Member
from thalweg.workflow.supervised.target import Target

LINEAR = ("linear", "ridge", "lasso", "logistic")
ROUNDING = 1e-13  # beside the largest term


@dataclass(frozen=True)
class Equation:
    """subject = intercept + Σ coefficient × term"""

    subject: str
    intercept: float
    terms: list[str]
    coefficients: Array
    influence: Array  # about how far each term moves the subject, from row to row
    limits: Bounds  # of the prediction

    @property
    def used(self) -> list[int]:
        """The terms that are more than the rounding errors of an exact fit."""
        noise = (self.influence > 0) & (self.influence < ROUNDING * self.influence.max())
        return np.flatnonzero((self.coefficients != 0) & ~noise).tolist()

    def largest(self, most: int) -> list[int]:
        return sorted(self.used, key=lambda j: -self.influence[j])[:most]

    def lines(self, most: int = 10) -> list[str]:
        """Whole and on one line if it is short; else its largest terms, one to a line."""
        return self._sum(most) + self.provisos

    @property
    def provisos(self) -> list[str]:
        return [
            f"Where the equation would predict {past} than {number(limit, 6)}, "
            f"the prediction is {number(limit, 6)}."
            for past, limit in zip(("less", "more"), self.limits, strict=True)
            if np.isfinite(limit)
        ]

    def _sum(self, most: int) -> list[str]:
        used = self.used
        intercept = self.intercept * (abs(self.intercept) > ROUNDING * self.influence.max())
        shown = used if len(used) <= 3 else self.largest(most)
        parts = [f"{self.subject} = {number(intercept, 6)}", *map(self._term, shown)]
        if len(used) <= 3:
            return [" ".join(parts)]
        rest = [f"+ {count(len(used) - most, 'smaller term')}"] * (len(used) > most)
        return [parts[0], *(f"    {part}" for part in parts[1:] + rest)]

    def _term(self, j: int) -> str:
        w = self.coefficients[j]
        return f"{'-' if w < 0 else '+'} {number(abs(w), 6)} × {self.terms[j]}"

    def facts(self, most: int = 1_000) -> dict[str, Any]:
        shown = range(len(self.terms)) if len(self.terms) <= most else self.largest(most)
        coefficients = {self.terms[j]: float(self.coefficients[j]) for j in shown}
        facts = {"subject": self.subject, "intercept": self.intercept, "coefficients": coefficients}
        limits = zip(("least_prediction", "greatest_prediction"), self.limits, strict=True)
        return facts | {name: limit for name, limit in limits if np.isfinite(limit)}


def equations(member: Member, target: Target, profiles: Sequence[Profile]) -> list[Equation]:
    """One for a quantity or two classes, else one for each class."""
    if member.name not in LINEAR or not member.encoder.features:
        return []
    by_name = {profile.name: profile for profile in profiles}
    terms, *columns = zip(*_terms(member.encoder, by_name), strict=True)
    centre, scale, spread = map(np.array, columns)
    W = np.atleast_2d(member.model.coef_) * member.scale.spread / scale
    b = member.scale.centre + member.scale.spread * member.model.intercept_ - W @ centre
    if len(target.classes) == 2:
        subjects = [f"log-odds of {target.classes[1]}"]
    elif target.classes:
        subjects = [f"score of {label}" for label in target.classes]
    elif member.scale.shift is None:
        subjects = [target.name]
    else:
        shift = f" + {number(member.scale.shift)}" if member.scale.shift else ""
        subjects = [f"log({target.name} / {number(member.correction.factor)}{shift})"]
    return [
        Equation(subject, float(intercept), list(terms), w, abs(w) * spread, _limits(member))
        for subject, intercept, w in zip(subjects, b, W, strict=True)
    ]


def _limits(member: Member) -> Bounds:
    """The least and the greatest prediction. A logarithm's own limits lie far from any row."""
    scale = member.scale
    if member.classes:
        return UNBOUNDED
    ends = member.correction(scale.backward(np.array(UNBOUNDED)))
    floor, ceiling = (float(f"{end:.12g}") for end in ends)
    return floor if scale.lowest > -np.inf else -np.inf, ceiling if scale.shift is None else np.inf


def _terms(
    encoder: Encoder, profiles: dict[str, Profile]
) -> Iterator[tuple[str, float, float, float]]:
    """For each column of the matrix: its name, the encoder's centre and scale, and its spread."""

    def of_indicator(name: str, share: float) -> tuple[str, float, float, float]:
        return f"[{name}]", 0.0, 1.0, float(np.sqrt(share * (1 - share)))

    for feature in encoder.numbers:
        profile = profiles[feature.column]
        unit = " (in days)" if profile.is_clock else " (in days since 1970)"
        name = feature.column + unit * (profile.type == "date")
        yield name, feature.centre, feature.scale, profile.spread
        if feature.flags_blanks:
            yield of_indicator(feature.names[-1], profile.blanks / profile.rows)
    for category in encoder.categories:
        profile = profiles[category.column]
        for name, level in zip(category.names, category.levels, strict=True):
            even = profile.rows / (len(category.levels) + 1)  # for the steps of a date's cycle
            yield of_indicator(name, profile.levels.get(level, even) / profile.rows)
    for words in encoder.texts:
        yield from (of_indicator(name, 0.01) for name in words.names)
