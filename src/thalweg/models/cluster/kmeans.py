"""k-means: the k centres μ that minimise the inertia Σᵢ wᵢ minₖ ‖xᵢ − μₖ‖²."""

import warnings
from collections.abc import Iterable
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from thalweg import phrases, progress
from thalweg.errors import ConvergenceWarning, InputError
from thalweg.models.base import estimator, fitting
from thalweg.models.cluster.lloyd import Lloyd
from thalweg.models.cluster.seeding import careful_start, random_rows
from thalweg.models.inputs import as_matrix, as_numbers
from thalweg.models.parameters import check_choice, check_flags, check_number, generator
from thalweg.models.transformer import Transformer
from thalweg.rows import Array, Rows
from thalweg.rows.arrays import as_float, beside, on_device, to_host
from thalweg.rows.block import require_finite
from thalweg.rows.magnitudes import check_magnitudes
from thalweg.rows.narrowing import Occupied


@estimator
class KMeans(Transformer):
    """Groups rows around `n_clusters` centres, by Lloyd's algorithm from a careful start.

    `init` is "k-means++" (followed by a local search), "random" or the centres to start from. The
    steps end when the centres move by less than `tol` times the columns' mean variance. Of `n_init`
    starts, the one that ends with the least inertia is kept. "elkan" takes the same steps as
    "lloyd", and X is never written to, whatever `copy_x` is.
    """

    n_clusters: int = 8
    _: KW_ONLY
    init: Any = "k-means++"
    n_init: int | str = "auto"
    max_iter: int = 300
    tol: float = 1e-4
    random_state: Any = None
    algorithm: str = "lloyd"
    copy_x: bool = True

    _kind = "clusterer"

    @fitting
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        rows = self._training_rows(X, None, sample_weight)
        self._check(rows)
        check_magnitudes(rows, each=False)
        # From given centres, the steps are the textbook's, over every column.
        momentum = isinstance(self.init, str)
        used = Occupied(rows, wanted=momentum)
        lloyd, tol = Lloyd.of(used.rows, self.n_clusters), self.tol * used.rows.width / rows.width

        def descend(start: Array) -> tuple[float, Array, Array, int]:
            centres, steps = lloyd.run(start, self.max_iter, tol, momentum, advance)
            return *lloyd.inertia(centres), centres, steps

        with progress.task("Clustering") as advance, np.errstate(over="ignore", invalid="ignore"):
            ends = map(descend, self._starts(lloyd))
            self.inertia_, weights, centres, self.n_iter_ = min(ends, key=lambda end: end[0])
        self.cluster_centers_, self.origin_ = map(used.widened, (centres.copy(), lloyd.origin))
        labels = lloyd.labels(centres)
        self.labels_ = to_host(labels) if rows.on_device else labels
        if (found := np.count_nonzero(weights)) < self.n_clusters:
            warnings.warn(
                f"Only {found} of the {self.n_clusters} clusters have rows. X may have no more "
                "distinct rows than that; otherwise raise max_iter.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self

    def _check(self, rows: Rows) -> None:
        check_number("n_clusters", self.n_clusters, at_least=1, whole=True)
        check_number("max_iter", self.max_iter, at_least=1, whole=True)
        check_number("tol", self.tol, at_least=0)
        check_choice("algorithm", self.algorithm, ("lloyd", "elkan"))
        check_flags(self, "copy_x")
        if self.n_init != "auto":
            check_number("n_init", self.n_init, at_least=1, whole=True)
        if rows.count < self.n_clusters:
            raise InputError(
                f"Cannot make {self.n_clusters} clusters of {phrases.count(rows.count, 'row')} "
                f"(n_samples={rows.count})."
            )

    def _starts(self, lloyd: Lloyd) -> Iterable[Array]:
        k = self.n_clusters
        if isinstance(self.init, str) or callable(self.init):
            check_choice("init", self.init, ("k-means++", "random"))
            start, usual = (random_rows, 10) if self.init == "random" else (careful_start, 1)
            rng, count = generator(self.random_state), self.n_init
            return (start(lloyd, k, rng) for _ in range(usual if count == "auto" else int(count)))
        given = as_matrix(self.init)
        if given.shape != (k, lloyd.rows.width):
            raise InputError(f"init has shape {given.shape}; expected {(k, lloyd.rows.width)}.")
        require_finite(given, label="init")
        return [as_float(to_host(given.to_dense()))]

    def _fitted(self, rows: Rows) -> Lloyd:
        return Lloyd.of_new(rows, self.cluster_centers_, self.origin_)

    def predict(self, X: Any) -> Array:
        """The number of each row's nearest centre."""
        return self._fitted(self._rows(X)).labels(self.cluster_centers_)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        labels = self.fit(X, sample_weight=sample_weight).labels_
        return beside(as_numbers(X, "X"), labels) if on_device(X) else labels

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of these rows."""
        return -self._fitted(self._rows(X, None, sample_weight)).inertia(self.cluster_centers_)[0]

    def _n_outputs(self) -> int:
        return len(self.cluster_centers_)

    def transform(self, X: Any) -> Any:
        """The distance from each row to each centre."""
        return self._as_asked(self._fitted(self._rows(X)).distances(self.cluster_centers_), X)
