"""Nearest neighbours: keep the training rows, and find those nearest to each query."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import KW_ONLY
from functools import cached_property
from typing import Any

import numpy as np

from thalweg import progress
from thalweg.errors import InputError
from thalweg.models.base import Estimator, estimator
from thalweg.models.neighbors.keeping import checksum, keep, rebuilt
from thalweg.models.parameters import check_choice, check_number
from thalweg.rows import Array, Block, Matrix, Rows
from thalweg.rows.arrays import to_host
from thalweg.rows.devices import lent_to_gpu
from thalweg.rows.index import CHANGED, Index
from thalweg.rows.magnitudes import check_magnitudes
from thalweg.rows.threads import limit_threads, thread_count

METRICS = ("euclidean", "manhattan", "cosine")
SYNONYMS = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}


@estimator
class Neighbors(Estimator):
    """The search that all three models share. Distances are those of direct float64 differences."""

    n_neighbors: int = 5
    _: KW_ONLY
    algorithm: str = "auto"
    leaf_size: int = 30  # accepted for scikit-learn's sake; it would not change the neighbours
    metric: str = "minkowski"
    p: float = 2
    metric_params: None = None
    n_jobs: int | None = None

    def _placed(self, rows: Rows) -> Rows:
        return rows  # a fit only keeps them, so they go to a GPU with the first queries

    def _keep(self, rows: Rows) -> Block:
        check_number("n_neighbors", self.n_neighbors, at_least=1, whole=True)
        check_choice("algorithm", self.algorithm, ("auto", "brute", "kd_tree", "ball_tree"))
        check_number("leaf_size", self.leaf_size, at_least=1, whole=True)
        check_choice("metric_params", self.metric_params or None, (None,))
        check_choice("metric", self.metric, ("minkowski", *METRICS, *SYNONYMS))
        if self.metric == "minkowski":
            check_choice("p", self.p, (1, 2))
        if self.n_jobs is not None:
            check_number("n_jobs", self.n_jobs, whole=True)
        block = rows.gather().to_host()
        if block.weight is not None:
            raise InputError("Nearest neighbours take no sample weights.")
        metric = f"l{self.p:g}" if self.metric == "minkowski" else self.metric
        self.effective_metric_ = SYNONYMS.get(metric, metric)
        if self.effective_metric_ != "manhattan":
            check_magnitudes(rows, each=False)
        self.rows_, self.checksum_ = keep(block.X, rows.copyable)
        self.n_samples_fit_ = rows.count
        self._index = Index(self.rows_, self.effective_metric_, self.algorithm)
        return block

    @cached_property
    def _index(self) -> Index:
        """No part of a model file, so it is made anew after loading."""
        self.rows_ = rebuilt(self.rows_, self.n_features_in_)
        self._require_unchanged()
        return Index(self.rows_, self.effective_metric_, self.algorithm)

    def _require_unchanged(self) -> None:
        known = getattr(self, "checksum_", None)  # which an older file lacks
        if known is not None and known != checksum(self.rows_):
            raise InputError(CHANGED)

    def _queries(self, X: Any) -> Rows:
        """The rows of X, or without it the training rows."""
        if X is None:
            self._require_unchanged()
        return self._rows(self.rows_ if X is None else X)

    def _check_count(self, k: int, spare: int = 0) -> None:
        check_number("n_neighbors", k, at_least=1, whole=True)
        if k + spare > self.rows_.shape[0]:
            raise InputError(
                f"n_neighbors is {k}, but a row has only {self.rows_.shape[0] - spare} to choose "
                f"from (n_samples_fit = {self.rows_.shape[0]})."
            )

    def _ask(self, queries: Rows, index: Index, answer: Callable[[Matrix], Sequence[Array]]) -> Any:
        """The arrays that `answer` gives for each tile of queries, stacked beside them."""
        given, work = queries, queries.count * index.X.entries
        if self.device == "cuda" and index.dense:
            queries = lent_to_gpu(queries, work)
        if index.X is self.rows_ and (queries.on_device or not index.compiled):
            self._require_unchanged()  # a tree has a copy, and the screen checks what it reads
        if not queries.on_device:
            index.expect(queries.count)
        jobs = -1 if self.n_jobs is None else self.n_jobs  # −2 is all the cores but one
        count = max(thread_count() + 1 + jobs, 1) if jobs < 0 else jobs
        threads = nullcontext() if jobs == -1 else limit_threads(count)
        slow, send = work > 2**35, given.on_device
        with threads, progress.task("Finding neighbours") if slow else nullcontext():
            return queries.map(
                lambda block: tuple(block.X.beside(a) if send else a for a in answer(block.X)),
                tile=64 if queries.on_device else index.tile(queries.count),
            )

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """(n, k) distances and numbers of the nearest training rows, nearest first.

        Of equally distant rows the earlier comes first. Without X, each training row is a query,
        and not its own neighbour.
        """
        self._require_fitted()
        k, own = self.n_neighbors if n_neighbors is None else n_neighbors, int(X is None)
        self._check_count(k, own)
        queries, index = self._queries(X), self._index
        distances, rows = self._ask(queries, index, lambda Q: index.nearest(Q, k + own))
        if own:
            others = rows != np.arange(len(rows))[:, None]
            others[others.all(axis=1), -1] = False  # its own copies have crowded the row out
            distances, rows = distances[others].reshape(-1, k), rows[others].reshape(-1, k)
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """A sparse queries × training rows matrix, with a 1 or the distance for each neighbour."""
        return self._graph(to_host(self.kneighbors(X, n_neighbors)), mode)

    def _graph(self, found: tuple[Array, Array], mode: str) -> Any:
        from scipy.sparse import csr_matrix

        check_choice("mode", mode, ("connectivity", "distance"))
        distances, rows = found
        starts = np.cumsum([0, *map(len, rows)])
        values = np.concatenate(distances) if mode == "distance" else np.ones(starts[-1])
        return csr_matrix((values, np.concatenate(rows), starts), (len(rows), self.rows_.shape[0]))
