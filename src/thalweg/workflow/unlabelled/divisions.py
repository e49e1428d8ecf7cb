"""How many groups there are: divide some rows into 2, 3, … parts, and see which are clear."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from thalweg.models.cluster.kmeans import KMeans
from thalweg.models.pca.estimator import PCA
from thalweg.rows import Array, rows_of
from thalweg.tables.encoder import Encoder
from thalweg.tables.features import Category, known_quantities
from thalweg.tables.quantities import Number
from thalweg.workflow.unlabelled.valleys import DEEP, along, neighbours, valley_depth

MOST_TRIED, PIECES = 30, 8  # groups; and fits, whose groups are tried joined up again
MOST_AXES, ROWS_PER_AXIS = 30, 15  # few rows cannot place centres along many axes
HALVED_AXES = 3  # principal axes, whose two sides are tried as groups
HEAP = 0.05  # the share of rows at one value
REFIT = 3  # steps; many more could wander off to another division

View = tuple[Array, Array, Array]  # rows, their labels, and the centres


@dataclass(frozen=True)
class Division:
    groups: int
    explained: float  # the share of the variance that lies between the groups
    depth: float  # of the shallowest valley; 0 unless the groups are clear


@dataclass(frozen=True)
class Sketch:
    """Some rows on their leading principal axes, where groups are quick to find and to judge."""

    encoder: Encoder
    pca: PCA
    Z: Array
    steps: Array  # the usual step between values, for each column of the encoder's matrix
    starts: Array  # where the columns of each feature begin
    seed: int

    @classmethod
    def of(cls, frame: pl.DataFrame, encoder: Encoder, seed: int) -> Self:
        rows = rows_of(encoder.encode(frame))
        axes = min(rows.width, MOST_AXES, max(rows.count // ROWS_PER_AXIS, 4), rows.count)
        pca = PCA(axes).fit(rows)
        steps, starts = np.ones(rows.width), np.array([span.start for span in encoder.spans])
        for feature, span in zip(encoder.features, encoder.spans, strict=True):
            if isinstance(feature, Number):
                steps[span.start] = _step(feature, known_quantities(frame[feature.column]))
            elif not isinstance(feature, Category):
                weights = feature.encode(frame).data
                steps[span] = weights.sum() / max(len(weights), 1)
        return cls(encoder, pca, pca.transform(rows), steps, starts, seed)

    @cached_property
    def distinct(self) -> int:
        return len(np.unique(self.Z.round(6), axis=0))

    @property
    def best_count(self) -> int:
        """The most groups that are clear, unless fewer have valleys twice as deep."""
        depths = {k: depth for k, (_, depth) in self._tried.items()}
        return max((k for k in depths if depths[k] > max(depths.values()) / 2), default=1)

    def merit(self, k: int | None) -> tuple[int, bool]:
        """How many groups are clear, if k are or none were asked for; and whether very much so."""
        k = self.best_count if k is None else k
        return (k, self._tried[k][1] >= DEEP) if self.is_clear(k) else (0, False)

    def is_clear(self, k: int) -> bool:
        return k in self._tried and self._tried[k][1] > 0

    def centres(self, k: int) -> Array:
        """The centres of k groups, in the encoder's columns."""
        fit = self._tried[k][0] if k in self._tried else self._cluster(k)
        return self.pca.inverse_transform(fit.cluster_centers_)

    def divisions(self) -> list[Division]:
        total = len(self.Z) * self.Z.var(axis=0).sum()
        kept = self.pca.explained_variance_ratio_.sum()
        return [
            Division(k, float(kept * (1 - fit.inertia_ / total)), depth)
            for k, (fit, depth) in self._tried.items()
        ]

    def _cluster(self, k: int) -> KMeans:
        return KMeans(k, n_init=2 if k <= 8 else 1, random_state=self.seed).fit(self.Z)

    @cached_property
    def _tried(self) -> dict[int, tuple[KMeans, float]]:
        """A fit and its depth, for each number of groups."""
        most = min(MOST_TRIED, self.distinct, len(self.Z) // 3)
        fits = [self._cluster(k) for k in range(2, most + 1)]
        tried = {fit.n_clusters: (fit, self._depth(fit)) for fit in fits}
        # The least inertia may cut across groups that are long, or of unlike sizes. Other starts
        # may not: finer pieces joined up again, and the two sides of a principal axis.
        axes = np.diag(self.Z.std(axis=0))[: HALVED_AXES * bool(fits)]
        for start in *map(self._joined, fits[1:PIECES]), *(np.array([a, -a]) for a in axes):
            if (k := len(start)) > 1 and tried[k][1] < DEEP:
                fit = KMeans(k, init=start).fit(self.Z)
                if (depth := self._depth(fit)) >= DEEP:
                    tried[k] = fit, depth
        return tried

    def _joined(self, fit: KMeans) -> Array:
        """The means of the groups that are left once neighbours without a valley are joined."""
        centres, owner = fit.cluster_centers_, np.arange(fit.n_clusters)
        view = self.Z, fit.labels_, centres
        for a, b in neighbours(centres):
            if owner[a] != owner[b] and self._between(a, b, [view]) < DEEP:
                owner[owner == owner[b]] = owner[a]
        labels = owner[fit.labels_]
        return np.array([self.Z[labels == group].mean(axis=0) for group in np.unique(labels)])

    def _depth(self, fit: KMeans) -> float:
        """The depth of the shallowest valley between neighbouring centres.

        k-means can find valleys in noise. So each must still be there when half of the rows are
        judged by centres that were fitted to the other half.
        """
        centres, labels, pairs = fit.cluster_centers_, fit.labels_, neighbours(fit.cluster_centers_)
        depth = 1.0
        for a, b in pairs:
            if not (depth := min(depth, self._between(a, b, [(self.Z, labels, centres)]))):
                return 0.0
        order = np.lexsort((np.random.default_rng(self.seed).random(len(labels)), labels))
        halves = self.Z[order[::2]], self.Z[order[1::2]]
        others = (KMeans(len(centres), init=centres, max_iter=REFIT).fit(Z) for Z in halves[::-1])
        views = [(Z, o.predict(Z), o.cluster_centers_) for Z, o in zip(halves, others, strict=True)]
        return depth * all(self._between(a, b, views) for a, b in pairs)

    def _between(self, a: int, b: int, views: list[View]) -> float:
        """The depth of the valley between two centres."""
        line = np.mean([centres[b] - centres[a] for _, _, centres in views], axis=0)
        t = np.concatenate([along(a, b, *view) for view in views])
        return valley_depth(t, self._largest_step(line / (line @ line)))

    def _largest_step(self, u: Array) -> float:
        """How far along u a row can go by one step, one other label or one other word."""
        moves = u @ self.pca.components_ * self.steps
        forth = np.maximum.reduceat(moves, self.starts).clip(min=0)
        back = np.minimum.reduceat(moves, self.starts).clip(max=0)
        return float(np.max(forth - back))


def _step(number: Number, x: Array) -> float:
    """The usual step between values. A logarithm draws out the first ones, and those between the
    round values on which rows heap up."""
    values, counts = np.unique(x, return_counts=True)
    if len(values) < 2:
        return 0.0
    step = np.median(np.diff(values))
    if number.shift is not None:
        low, heaps = np.quantile(x, 0.1, method="lower"), values[counts >= HEAP * len(x)]
        gaps = (np.diff(number.straightened(each)) for each in (np.array([low, low + step]), heaps))
        step = np.concatenate(list(gaps)).max()
    return float(step / number.scale)
