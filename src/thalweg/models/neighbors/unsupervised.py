"""Neighbours for their own sake: the k nearest rows, or all within a radius."""

from dataclasses import KW_ONLY
from itertools import pairwise
from typing import Any, Self

import numpy as np

from thalweg.models.base import estimator, fitting
from thalweg.models.neighbors.search import Neighbors
from thalweg.models.neighbors.votes import MOST_NEIGHBOURS
from thalweg.models.parameters import check_number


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
        Q = self._queries(X).gather().X.to_host()
        distances, rows = np.empty((2, Q.shape[0]), dtype=object)
        waiting, k, done = np.arange(Q.shape[0]), 4, np.zeros(Q.shape[0], bool)
        while len(waiting):  # look ever further, until the last row found lies outside
            k = min(4 * k, self.n_samples_fit_)
            for some in np.array_split(waiting, -(-len(waiting) // (MOST_NEIGHBOURS // k + 1))):
                gaps, found = self.kneighbors(Q[some], k)
                done[some] = (gaps[:, -1] > radius) | (k == self.n_samples_fit_)
                within = (gaps <= radius) & done[some, None]
                if X is None:
                    within &= found != some[:, None]
                gaps, found, ends = gaps[within], found[within], within.sum(axis=1).cumsum()
                for i, (start, end) in zip(some, pairwise([0, *ends.tolist()]), strict=True):
                    distances[i], rows[i] = gaps[start:end], found[start:end]
            waiting = np.flatnonzero(~done)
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
