"""k nearest neighbours: keep the training rows, and answer with those nearest to the query."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import KW_ONLY
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np

from thalweg import progress
from thalweg.errors import InputError
from thalweg.models.base import Estimator, Regressor, estimator, fitting
from thalweg.models.classifier import Classifier
from thalweg.models.inputs import is_dask
from thalweg.models.neighbors.votes import MOST_NEIGHBOURS, Tally, Voters, average, class_shares
from thalweg.models.parameters import check_choice, check_number
from thalweg.rows import Array, Block, Coded, Dense, Matrix, Rows, Sparse
from thalweg.rows.arrays import to_host
from thalweg.rows.devices import lent_to_gpu
from thalweg.rows.index import Index
from thalweg.rows.magnitudes import check_magnitudes
from thalweg.rows.threads import limit_threads

METRICS = {
    "euclidean": "euclidean",
    "l2": "euclidean",
    "manhattan": "manhattan",
    "cityblock": "manhattan",
    "l1": "manhattan",
    "cosine": "cosine",
}


def _sound(X: Matrix, width: int) -> Matrix:
    """Rows from a file, rebuilt from their arrays and checked, since compiled loops trust them."""
    if isinstance(X, Coded):
        numbers, codes, words = Dense(X.numbers.values), X.codes, X.words and Sparse(X.words.values)
        fits = codes.shape == (numbers.shape[0], len(X.levels)) and (codes < X.levels).all()
        X = Coded(numbers, codes, X.levels, words)
    else:
        X, fits = Sparse(X.values) if isinstance(X, Sparse) else Dense(X.to_dense()), True
    if not fits or X.shape[1:] != (width,) or X.first_nonfinite():
        raise InputError("This model's rows do not match its own description. Its file is damaged.")
    return X


def _own(X: Matrix) -> Matrix:
    """A copy, since the caller may go on to reuse the arrays. Only Thalweg makes coded rows."""
    if isinstance(X, Sparse):
        return Sparse(X.values.copy())
    return Dense(np.array(X.values, order="C")) if isinstance(X, Dense) else X


@estimator
class Neighbors(Estimator):
    """The search that all three models share. Distances are those of direct float64 differences."""

    n_neighbors: int = 5
    _: KW_ONLY
    algorithm: str = "auto"
    leaf_size: int = 30  # scikit-learn's route to the same neighbours; our tree has its own
    metric: str = "minkowski"
    p: float = 2
    metric_params: None = None
    n_jobs: int | None = None

    def _placed(self, rows: Rows) -> Rows:
        return rows  # the search is the work, so they travel when the first queries do

    def _keep(self, rows: Rows) -> Block:
        check_number("n_neighbors", self.n_neighbors, at_least=1, whole=True)
        check_choice("algorithm", self.algorithm, ("auto", "brute", "kd_tree", "ball_tree"))
        check_number("leaf_size", self.leaf_size, at_least=1, whole=True)
        check_choice("metric_params", self.metric_params or None, (None,))
        check_choice("metric", self.metric, ("minkowski", *METRICS))
        if self.metric == "minkowski":
            check_choice("p", self.p, (1, 2))
        if self.n_jobs not in (None, -1):
            check_number("n_jobs", self.n_jobs, at_least=1, whole=True)
        block = rows.gather().to_host()
        if block.weight is not None:
            raise InputError("Nearest neighbours take no sample weights.")
        self.effective_metric_ = METRICS.get(self.metric) or METRICS[f"l{self.p:g}"]
        if self.effective_metric_ != "manhattan":
            check_magnitudes(rows, each=False)
        self.rows_ = _own(block.X) if rows.copyable else block.X
        self.n_samples_fit_ = rows.count
        self._index = self._new_index()
        return block

    @cached_property
    def _index(self) -> Index:
        """No part of a model file, so it is made anew after loading."""
        self.rows_ = _sound(self.rows_, self.n_features_in_)
        return self._new_index()

    def _new_index(self) -> Index:
        return Index(self.rows_, self.effective_metric_, self.algorithm)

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
        if not queries.on_device:
            index.expect(queries.count)
        threads = nullcontext() if self.n_jobs in (None, -1) else limit_threads(self.n_jobs)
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
        queries, index = self._rows(self.rows_ if own else X), self._index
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
        Q = self._rows(self.rows_ if X is None else X).gather().X.to_host()
        distances, rows = np.empty((2, Q.shape[0]), dtype=object)
        waiting, k = np.arange(Q.shape[0]), 4
        while len(waiting):  # look ever further, until the last row found lies outside
            k = min(4 * k, self.n_samples_fit_)
            for some in np.array_split(waiting, -(-len(waiting) // (MOST_NEIGHBOURS // k + 1))):
                for i, gaps, found in zip(some, *self.kneighbors(Q[some], k), strict=True):
                    if gaps[-1] > radius or k == self.n_samples_fit_:
                        within = (gaps <= radius) & (found != (i if X is None else -1))
                        distances[i], rows[i] = gaps[within], found[within]
            waiting = waiting[[rows[i] is None for i in waiting]]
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


@estimator
class Poll(Neighbors):
    """Predicts by a vote of the neighbours: one each, or in proportion to 1 / distance."""

    _: KW_ONLY
    weights: str = "uniform"

    def _enrol(self, rows: Rows) -> Self:
        check_choice("weights", self.weights, ("uniform", "distance"))
        self.targets_ = self._keep(rows).y.copy()
        self._voters = self._new_voters()
        return self

    @cached_property
    def _voters(self) -> Voters:
        y = self.targets_
        labels = np.arange(len(self.classes_)) if isinstance(self, Classifier) else y
        if len(y) != self._index.count or not np.isin(y, labels).all():
            raise InputError("This model's targets do not match its rows. Its file is damaged.")
        return self._new_voters()

    def _new_voters(self) -> Voters:
        return Voters(self._index, self.rows_, self.targets_, self._kind == "classifier")

    def _tally(self) -> Tally:
        raise NotImplementedError

    def _poll(self, X: Any, ks: Sequence[int], tally: Tally) -> list[Array]:
        queries = self._rows(X)
        for k in ks:
            self._check_count(k)
        by_distance = self.weights == "distance"
        poll = partial(self._voters.poll, ks=ks, by_distance=by_distance, tally=tally)
        return list(self._ask(queries, self._voters.index, poll))

    def predict_each(self, X: Any, ks: Sequence[int]) -> list[Array]:
        """The quantities or probabilities for each number of neighbours, from one search."""
        self._require_fitted()
        return self._poll(X, ks, self._tally())


@estimator
class KNeighborsRegressor(Poll, Regressor):
    """ŷ = Σ wᵢ yᵢ / Σ wᵢ over the nearest rows."""

    _target = "numbers"
    _tags: ClassVar[dict[str, Any]] = {"target_tags.multi_output": True}

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        return self._enrol(self._training_rows(X, y))

    def _tally(self) -> Tally:
        return average

    def predict(self, X: Any) -> Array:
        return self.predict_each(X, [self.n_neighbors])[0]


@estimator
class KNeighborsClassifier(Poll, Classifier):
    """P(class) = its share of the nearest rows' votes. A tie goes to the nearer voters."""

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        return self._enrol(self._numbered(self._training_rows(X, y)))

    def _tally(self) -> Tally:
        return partial(class_shares, classes=len(self.classes_))

    def predict_proba(self, X: Any) -> Array:
        return self.predict_each(X, [self.n_neighbors])[0]

    def predict(self, X: Any) -> Array:
        self._require_fitted()
        shares = self._tally()
        [winners] = self._poll(X, [self.n_neighbors], lambda *poll: shares(*poll).argmax(axis=1))
        if is_dask(winners):
            return winners.map_blocks(self.classes_.take, meta=self.classes_[:0])
        return self._labels(winners)
