"""k-means as a model of a table: rows in, and their group out."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import compress
from operator import is_not
from typing import Any, Self

import numpy as np
import polars as pl

from thalweg import progress
from thalweg.errors import InputError
from thalweg.models.cluster.kmeans import KMeans
from thalweg.phrases import count, listing
from thalweg.rows import Array, Coded, rows_of
from thalweg.tables.encoder import Encoder
from thalweg.tables.features import known_quantities
from thalweg.tables.profile import Profile
from thalweg.tables.words import Words
from thalweg.workflow.unlabelled.basis import Listing, Map, Unlabelled
from thalweg.workflow.unlabelled.divisions import Division, Sketch
from thalweg.workflow.unlabelled.material import Material
from thalweg.workflow.unlabelled.portraits import Portrait, compared, portraits
from thalweg.workflow.unlabelled.valleys import has_humps

MOST_GROUPS, FEW_ROWS = 1_000, 30
STEPS_FROM_SKETCH = 30  # its centres have already come to rest on a sample
FARTHEST = 6  # standard deviations; one wild value should not get a group to itself
FEW_BLANKS = 0.15  # the share of rows that can be spared while looking for groups
STRETCH, MOST_STRETCHED = 3, 100  # a factor; and the most columns among which it would matter


@dataclass(eq=False, repr=False)
class Groups(Unlabelled):
    encoder: Encoder
    kmeans: KMeans
    numbers: Array  # of each centre's group: 1 for the largest
    groups: list[Portrait]
    whole: Portrait
    divisions: list[Division]
    chosen: bool  # whether we chose how many, or the user did

    @classmethod
    def of(cls, material: Material, k: int | None = None) -> tuple[Self, Map]:
        if k and k > 1 and k > (distinct := material.sample.n_unique()):
            raise InputError(
                f"Cannot make {k:,} groups: the columns in use have {distinct:,} different rows."
            )
        (some, places), seed = material.glimpse(), material.seed
        with progress.task("Looking for groups"):
            views = _views(material, some)
            sketches = [(Sketch.of(some.filter(seen), each, seed), seen) for each, seen in views]
            sketch, seen = max(sketches, key=lambda pair: pair[0].merit(k))
        some, places = some.filter(seen), list(compress(places, seen))
        encoder, kmeans = sketch.encoder, _fit(material, sketch, k or sketch.best_count)
        nearest = partial(_nearest, encoder, kmeans)
        *found, whole = portraits(material, encoder, nearest, kmeans.cluster_centers_)
        order = np.argsort([-group.rows for group in found], kind="stable")
        groups, numbers = [found[g] for g in order if found[g].rows], np.argsort(order) + 1
        schema, basis, divisions = material.schema, material.basis, sketch.divisions()
        model = cls(schema, basis, encoder, kmeans, numbers, groups, whole, divisions, chosen=not k)
        shares = sketch.pca.explained_variance_ratio_[:2]
        return model, Map(sketch.Z[:, :2], shares, places, model.outputs(some)["group"])

    @property
    def texts(self) -> tuple[Words, ...]:
        return self.encoder.texts

    def outputs(self, values: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame({"group": self.numbers[_nearest(self.encoder, self.kmeans, values)]})

    @property
    def clear(self) -> list[int]:
        """The numbers of groups at which all are clear."""
        return [division.groups for division in self.divisions if division.depth]

    def verdict(self) -> list[str]:
        k = len(self.groups)
        if self.chosen and not self.clear:
            why = "The parts that k-means makes run into each other"
            return [
                f"There are no clear groups in {self.basis}.",
                f"{why if self.basis.rows >= FEW_ROWS else 'So few rows could show only wide gaps'}"
                ", so all rows are in group 1. --groups K divides them anyway.",
            ]
        lines = [f"k-means made {count(k, 'group')} of {self.basis}."]
        if k in self.clear:
            lines.append("They are clear: the rows thin out between every two.")
        elif 1 < k <= len(self.divisions) + 1:
            lines.append("They are not all clear: at least two run into each other.")
        if others := [str(each) for each in self.clear if each != k]:
            counts, too = listing(others).replace(" and ", " or "), " too" * (k in self.clear)
            lines.append(f"--groups {counts} gives clear groups{too}.")
        return lines

    def listings(self, columns: int, groups: int) -> list[Listing]:
        """What marks each group; and, unless there are over so many `groups`, their `columns`."""
        if len(self.groups) < 2:
            return []
        lines = [
            [str(g), f"{group.rows:,}", f"{group.rows / self.whole.rows:.0%}", str(group)]
            for g, group in enumerate(self.groups, 1)
        ]
        summary = Listing("The groups", ["group", "rows", "share", "what marks it"], lines)
        if len(self.groups) > groups or self.encoder.features == self.encoder.texts:
            return [summary]
        return [summary, compared(self.groups, self.whole, columns)]

    def describe(self) -> list[str]:
        groups = enumerate(self.groups if len(self.groups) > 1 else (), 1)
        each = [f"Group {g}, {count(group.rows, 'row')}: {group}." for g, group in groups]
        return self.verdict() + each

    def facts(self) -> dict[str, Any]:
        groups = [
            {
                "group": g,
                "rows": group.rows,
                "description": str(group),
                "typical": {name: trait.value for name, trait in group.traits.items()},
            }
            for g, group in enumerate(self.groups, 1)
        ]
        return {"model": "k-means", **super().facts()} | {
            "k": len(groups),
            "clear": len(groups) in self.clear,
            "inertia": self.kmeans.inertia_,
            "groups": groups,
            "divisions": list(map(asdict, self.divisions)),
        }


def _fit(material: Material, sketch: Sketch, k: int) -> KMeans:
    """k-means on every row.

    A start from the sketch keeps the groups that were judged there, and does far better on words.
    Unless those are clear, a fresh start is tried too: it may find groups too small for the sketch.
    """
    rows, fits = material.rows(sketch.encoder.encode), []
    if k <= sketch.distinct:
        fits.append(KMeans(k, init=sketch.centres(k), max_iter=STEPS_FROM_SKETCH).fit(rows))
    if k > 1 and not sketch.is_clear(k):
        fits.append(KMeans(k, random_state=material.seed).fit(rows))
    best = min(fits, key=lambda fit: fit.inertia_)
    del best.labels_  # the file needs nothing of single rows
    return best


def _nearest(encoder: Encoder, kmeans: KMeans, values: pl.DataFrame) -> Array:
    """Each row's nearest centre, judged without the medians that stand in for its blanks."""
    X, centres = encoder.encode(values), kmeans.cluster_centers_
    labels = kmeans.predict(rows_of(X))
    numbers = zip(encoder.numbers, encoder.spans, strict=False)
    if not (gappy := {span.start: n.column for n, span in numbers if values[n.column].has_nulls()}):
        return labels
    blank = np.column_stack([values[name].is_null() for name in gappy.values()])
    rows, columns = np.flatnonzero(blank.any(axis=1)), list(gappy)
    for some in np.array_split(rows, len(rows) * len(centres) // 2**22 + 1):
        stand_ins = (X.numbers if isinstance(X, Coded) else X)[some].to_dense()[:, columns]
        # Take each blank's (x − μ)² out of the distance. Its x² is the same at every centre.
        own = centres[:, columns].T
        unfounded = blank[some] @ own**2 - 2 * (blank[some] * stand_ins) @ own
        labels[some] = np.argmin(kmeans.transform(rows_of(X[some])) ** 2 - unfounded, axis=1)
    return labels


def _views(material: Material, some: pl.DataFrame) -> Iterator[tuple[Encoder, Array]]:
    """The usual encoder; one that stretches any columns with gaps, so that those stand out; and,
    where many have the long tail of money, one that takes their logarithms.

    Each comes with the rows of `some` to try it on. In a stretched column, the medians that stand
    in for blanks could fill a valley, or pass for a group.
    """
    every = whole = np.ones(some.height, bool)
    encoder, numbers, stretched = material.encoder(limit=FARTHEST), [], []
    few = len(encoder.numbers) <= MOST_STRETCHED
    for number in encoder.numbers:
        values = np.unique(known_quantities(material.overview.sample[number.column]))
        if len(values) == 2:  # √2 apart, as two labels are; standardised, a rare one lies far off
            number = replace(number, scale=float(np.ptp(values)) / 2**0.5)
        wider = replace(number, scale=number.scale / STRETCH, limit=FARTHEST * STRETCH)
        numbers.append(number)
        stretched.append(number)
        if few and has_humps(values):
            known = whole & some[number.column].is_not_null().to_numpy()
            if known.mean() >= 1 - FEW_BLANKS:
                stretched[-1], whole = wider, known
    yield replace(encoder, numbers=tuple(numbers)), every
    if any(map(is_not, numbers, stretched)):
        yield replace(encoder, numbers=tuple(stretched)), whole
    sample, profiles = material.overview.sample, material.overview.profiles
    columns = ((number, sample[number.column], profiles[number.column]) for number in numbers)
    logs = [n.logged(values) if _has_long_tail(values, p) else n for n, values, p in columns]
    if 3 * sum(map(is_not, numbers, logs)) >= len(encoder.features):
        yield replace(encoder, numbers=tuple(logs)), every


def _has_long_tail(values: pl.Series, profile: Profile) -> bool:
    """Whether a quantity is seldom 0, and its top decile three times as far from the median as its
    lowest."""
    if profile.type != "number" or profile.low < 0 or not profile.deciles:
        return False
    low, median, high = profile.deciles[::4]
    return low > 0 and high - median > 3 * (median - low) and values.n_unique() >= 20
