"""Neighbours for their own sake: the k nearest rows, or all within a radius."""

from dataclasses import KW_ONLY
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np

from thalweg.models.base import estimator, fitting
from thalweg.models.neighbors.search import Neighbors
from thalweg.models.neighbors.votes import MOST_NEIGHBOURS
from thalweg.models.parameters import check_number
from thalweg.rows import Array, Matrix
from thalweg.rows.index import Index

FEW, TRIED = 16, 24  # neighbours, and queries


@estimator
class NearestNeighbors(Neighbors):
    """Finds the `n_neighbors` training rows nearest to each query, or all within a `radius`."""

    _: KW_ONLY
    radius: float = 1.0

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        self._keep(self._training_rows(X))
        return self

    def radius_neighbors(
        self,
        X: Any = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """For each query, an array of distances and one of row numbers: those within the radius.

        They always come nearest first. Without X, each training row is a query, and not its own
        neighbour.
        """
        self._require_fitted()
        radius = self.radius if radius is None else radius
        check_number("radius", radius, at_least=0, below=None)
        queries, index = self._rows(self._queries(X).gather().X.to_host()), self._index
        distances, rows = self._ask(queries, index, partial(_within, index, float(radius)))
        for i in range(len(rows) if X is None else 0):
            others = rows[i] != i
            distances[i], rows[i] = distances[i][others], rows[i][others]
        return (distances, rows) if return_distance else rows

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """As `kneighbors_graph`, for the rows within the radius."""
        return self._graph(self.radius_neighbors(X, radius), mode)


def _within(index: Index, radius: float, Q: Matrix) -> tuple[Array, Array]:
    """Each query's array of distances, and of rows. It looks for k neighbours, and then for ever
    more, until the last one found lies outside."""
    n, k = Q.shape[0], FEW
    if n > 4 * TRIED:  # a few of the queries show how many to expect
        counts = list(map(len, _within(index, radius, Q[np.arange(TRIED) * (n // TRIED)])[1]))
        k = max(k, int(1.1 * np.quantile(counts, 0.9)) + 1)
    distances, rows = np.empty((2, n), dtype=object)
    waiting, done = np.arange(n), np.zeros(n, bool)
    while len(waiting):
        k = min(k, index.count)
        for some in np.array_split(waiting, -(-len(waiting) // (MOST_NEIGHBOURS // k + 1))):
            gaps, found = index.nearest(Q[some], k, radius=radius)
            done[some] = (gaps[:, -1] > radius) | (k == index.count)
            within = (gaps <= radius) & done[some, None]
            gaps, found, ends = gaps[within], found[within], within.sum(axis=1).cumsum()
            for i, (start, end) in zip(some.tolist(), pairwise([0, *ends.tolist()]), strict=True):
                distances[i], rows[i] = gaps[start:end], found[start:end]
        waiting, k = np.flatnonzero(~done), 4 * k
    return distances, rows
