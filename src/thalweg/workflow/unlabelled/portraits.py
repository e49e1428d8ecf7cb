"""What each group is like, in the table's own units and words."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from thalweg.phrases import number
from thalweg.rows import Array
from thalweg.rows.base import add
from thalweg.tables.encoder import Encoder
from thalweg.tables.features import BLANK, Category, quantity
from thalweg.tables.overview import blank_beyond
from thalweg.tables.profile import Profile
from thalweg.tables.quantities import Number
from thalweg.workflow.unlabelled.basis import Listing
from thalweg.workflow.unlabelled.material import Material

MOST_TRAITS, MOST_WORDS = 3, 8
NOTABLE = 0.3  # standard deviations from the whole table


@dataclass(frozen=True)
class Trait:
    """One column in one group."""

    value: Any  # the mean, the commonest label or the most telling words
    shown: str
    contrast: float = 0.0  # with the whole table, in standard deviations
    remark: str = ""


@dataclass(frozen=True)
class Portrait:
    rows: int
    traits: dict[str, Trait]

    def __str__(self) -> str:
        ranked = sorted(self.traits.values(), key=lambda trait: -abs(trait.contrast))
        notable = [trait.remark for trait in ranked if abs(trait.contrast) >= NOTABLE]
        return "; ".join(notable[:MOST_TRAITS]) or "near the average in every column"


def portraits(
    material: Material, encoder: Encoder, nearest: Callable[[pl.DataFrame], Array], centres: Array
) -> list[Portrait]:
    """A portrait of each group, then one of the whole table. `nearest` gives each row's group."""
    k, profiles = len(centres), material.overview.profiles
    features: tuple[Number | Category, ...] = (*encoder.numbers, *encoder.categories)

    def tallies(part: pl.DataFrame) -> tuple[Array, ...]:
        groups = nearest(part := blank_beyond(material.overview.fences, part))
        return np.bincount(groups, minlength=k), *(_tally(f, part, groups, k) for f in features)

    sizes, *totals = reduce(add, map(tallies, material.table.parts()))
    sizes = np.append(sizes, sizes.sum())
    traits: dict[str, list[Trait]] = {}
    for feature, tally in zip(features, totals, strict=True):
        tally = np.vstack([tally, tally.sum(axis=0)])
        traits[feature.column] = (
            _of_numbers(feature, profiles[feature.column], tally, sizes)
            if isinstance(feature, Number)
            else _of_labels(feature, tally / np.maximum(sizes, 1)[:, None])
        )
    whole = sizes[:-1] @ centres / sizes[-1]
    for words, span in zip(encoder.texts, encoder.spans[len(features) :], strict=True):
        excess = [*(centres - whole)[:, span], whole[span]]
        traits[words.column] = [_of_words(words.vocabulary, each) for each in excess]
    names = [name for name in material.schema.inputs if name in traits]
    return [Portrait(int(n), {c: traits[c][g] for c in names}) for g, n in enumerate(sizes)]


def _tally(feature: Number | Category, part: pl.DataFrame, groups: Array, k: int) -> Array:
    """For each group, the count of each label; or the count and sum of the known values."""
    if isinstance(feature, Category):
        width = len(feature.levels) + 1
        cells = groups.astype(np.intp) * width + feature.codes(part) + 1
        return np.bincount(cells, minlength=k * width).reshape(k, width)[:, 1:]
    x = quantity(part[feature.column])
    return np.column_stack([np.bincount(groups, w, k) for w in (~np.isnan(x), np.nan_to_num(x))])


def _of_numbers(feature: Number, profile: Profile, tally: Array, sizes: Array) -> list[Trait]:
    name, (known, totals) = profile.name, tally.T
    means, blank = totals / np.maximum(known, 1), 1 - known / np.maximum(sizes, 1)
    calendar = profile.type == "date" and not profile.is_clock  # a long wait is not a late one
    words = ("early", "late") if calendar else ("low", "high")

    spread = (feature.scale if feature.shift is None else profile.spread) or 1
    # Coordinates and the like vary only in their later digits.
    digits = int(np.clip(np.log10(abs(means[-1]) / spread + 1) + 2.5, 4, 12))

    def trait(mean: float, blanks: float) -> Trait:
        if blanks == 1:
            return Trait(None, BLANK, 2 * (1 - blank[-1]), f"{name} is blank")
        shown = profile.spelt(mean) if profile.type == "date" else number(mean, digits)
        z = float((mean - means[-1]) / spread)
        # Under a long tail, a value can be below the mean and yet above most rows.
        between = (mean - means[-1]) * (mean - feature.fill) < 0
        remark = f"{name} about {shown}" if between else f"{words[z > 0]} {name} ({shown})"
        return Trait(shown if profile.type == "date" else mean, shown, z, remark)

    return list(map(trait, means.tolist(), blank.tolist()))


def _of_labels(feature: Category, shares: Array) -> list[Trait]:
    labels = [BLANK if level is None else level for level in feature.levels]

    def trait(own: Array) -> Trait:
        top, telling = int(own.argmax()), int(np.argmax(own - shares[-1]))
        # Cohen's h, which puts a difference between shares on the scale of standard deviations.
        h = 2 * np.diff(np.arcsin(np.sqrt([shares[-1, telling], own[telling]])))[0]
        remark = f"{feature.column} is {labels[telling]} ({own[telling]:.0%})"
        return Trait(feature.levels[top], f"{labels[top]} ({own[top]:.0%})", float(h), remark)

    return list(map(trait, shares))


def _of_words(vocabulary: tuple[str, ...], excess: Array) -> Trait:
    top = [vocabulary[j] for j in np.argsort(-excess)[:MOST_WORDS] if excess[j] > 1e-9]
    # A text is a row of length 1, so 0.1 already sets a group well apart.
    contrast = 5 * float(np.linalg.norm(excess))
    return Trait(top, " ".join(top[:4]), contrast, f"words: {', '.join(top)}")


def compared(groups: list[Portrait], whole: Portrait, most: int) -> Listing:
    """The `most` columns that tell the groups apart best."""
    names = sorted(
        whole.traits, key=lambda c: -sum(g.rows * g.traits[c].contrast ** 2 for g in groups)
    )
    return Listing(
        "Means and commonest labels, the most telling columns first",
        ["", *(f"group {g + 1}" for g in range(len(groups))), "all rows"],
        [[name, *(each.traits[name].shown for each in (*groups, whole))] for name in names[:most]],
    )
