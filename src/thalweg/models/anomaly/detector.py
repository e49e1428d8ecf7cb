"""Anomaly detection: a row is odd if a normal fitted to the others makes it unlikely.

    log p(x) = log p(μ) − ½ (x − μ)ᵀΣ⁻¹(x − μ),  and x is flagged if p(x) < ε.

`gaussian` is that density. `clean` finds μ and Σ from the rows that pass a `screen` for gross
outliers. `threshold` finds ε from the `tail` of a sample's distances.
"""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from thalweg.errors import InputError
from thalweg.models.anomaly.clean import clean_fit
from thalweg.models.anomaly.fit import Fit
from thalweg.models.anomaly.threshold import threshold
from thalweg.models.base import Estimator, estimator, fitting
from thalweg.models.parameters import check_choice, check_flags, check_number
from thalweg.rows import Array, Block, Dense, Matrix
from thalweg.rows.arrays import as_float, namespace, to_host

MOST_COLUMNS, MOST_COLUMNS_IF_FULL = 100_000, 5000
SAMPLE, SAMPLE_ENTRIES = 4096, 2**23  # what the screen and the threshold are learned from


@estimator
class GaussianAnomalyDetector(Estimator):
    """Flags a row (−1, where others get 1) if log p(x) < `offset_`, for a normal density p.

    `covariance_type` is "diag" for independent columns, "full", or "auto": full where there are
    five rows to a column. The threshold flags about the share `false_alarm_rate` of new clean rows,
    normal or not, until `select_threshold` replaces it. With `robust`, gross outliers are left out
    of the fit, so that they hide neither themselves nor others; without, it is the plain mean and
    variance.
    """

    covariance_type: str = "auto"
    _: KW_ONLY
    false_alarm_rate: float = 0.005
    robust: bool = True

    _kind = "outlier_detector"

    def _is_full(self, n: int, d: int) -> bool:
        check_choice("covariance_type", self.covariance_type, ("auto", "full", "diag"))
        if n < 2:
            raise InputError("At least 2 rows are needed to measure spread, but X has 1 sample.")
        if d > MOST_COLUMNS:
            raise InputError(f"X has {d:,} columns, and the limit is {MOST_COLUMNS:,}.")
        if self.covariance_type == "full" and (n <= d + 1 or d > MOST_COLUMNS_IF_FULL):
            raise InputError(
                f"A full covariance takes up to {MOST_COLUMNS_IF_FULL:,} columns and needs more "
                f"rows than that, but X is {n:,} × {d:,}. Use covariance_type='diag'."
            )
        enough_rows = 5 * d <= min(n, 5000)
        return enough_rows if self.covariance_type == "auto" else self.covariance_type == "full"

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        check_number("false_alarm_rate", self.false_alarm_rate, at_least=1e-12, at_most=0.5)
        check_flags(self, "robust")
        rows = self._training_rows(X)
        d, full, rate = rows.width, self._is_full(rows.count, rows.width), self.false_alarm_rate
        size = min(max(SAMPLE, int(20 / rate)), 16 * SAMPLE, SAMPLE_ENTRIES // d)
        some = rows.sample(max(size, 5 * d if full else 100))
        sample = Block(Dense(as_float(some.X.to_dense())), None, some.weight)
        fit, screen = clean_fit(rows, sample, full, self.robust)
        # A new row breaks a constant about as often as one of these was lone (Good, 1953). Even if
        # none was, a column may vary in 1 row of n and hide it, with a chance of 1/e. Where that
        # is more often than the rate, breaking a constant cannot be enough to flag a row.
        if screen.tied.any() and fit.lone / len(some) + 1 / (np.e * rows.count) > rate:
            fit = Fit(fit.moments, sample.X.to_dense(), fit.fitted, strict=False)
        self.gaussian_, self.n_clean_ = fit.gaussian, fit.count
        self.covariance_: Array = fit.moments.scatter / fit.moments.weight  # (d,) for "diag"
        self.threshold_ = threshold(fit, rate, screen.tied, screen.skew)  # of `mahalanobis`
        vars(self).pop("f1_", None)
        return self

    @property
    def mean_(self) -> Array:
        return self.gaussian_.mean

    @property
    def offset_(self) -> float:
        """log ε, the least log density of an ordinary row."""
        return self.gaussian_.log_peak - self.threshold_ / 2

    def mahalanobis(self, X: Any) -> Array:
        """The squared distance (x − mean)ᵀΣ⁻¹(x − mean) of each row."""
        self._require_fitted()
        return self._map_product(X, self.gaussian_.distance, tile=self.gaussian_.tile)

    def score_samples(self, X: Any) -> Array:
        """log p(x) of each row. The density itself would underflow."""
        return self.mahalanobis(X) / -2 + self.gaussian_.log_peak

    def decision_function(self, X: Any) -> Array:
        """log p(x) − `offset_`, which is negative for an anomaly and does not depend on units."""
        return self.mahalanobis(X) / -2 + self.threshold_ / 2

    def predict(self, X: Any) -> Array:
        margin = self.decision_function(X)
        xp = namespace(margin)
        return 2 * xp.astype(margin >= 0, xp.int64) - 1

    def fit_predict(self, X: Any, y: Any = None) -> Array:
        return self.fit(X).predict(X)

    def column_shares(self, X: Any) -> Array:
        """(n, d): the share of each row's distance that each column accounts for."""
        self._require_fitted()
        gaussian = self.gaussian_

        def shares(X: Matrix) -> Array:
            parts = gaussian.parts(X)
            total = X.xp.sum(parts, axis=1, keepdims=True)
            return parts / (total + as_float(total == 0))

        return self._map(X, shares, gaussian.tile)

    def select_threshold(self, X: Any, y: Any) -> Self:
        """Take the threshold with the best F1, kept as `f1_`, on labelled rows.

        y marks the anomalies with 1 among 0s, True among False, or −1 among 1s.
        """
        distances, y = to_host(self.mahalanobis(X)), np.ravel(to_host(y))
        labels = set(y.tolist())
        if labels not in ({0, 1}, {-1, 1}) or len(y) != len(distances):
            raise InputError(
                "y needs a label for each row, with both kinds present: 1 for an anomaly among "
                "0s, or −1 among 1s."
            )
        odd = y == (-1 if -1 in labels else 1)
        levels, rank = np.unique(-distances, return_inverse=True)  # ties are flagged together
        caught, flagged = np.bincount(rank, odd).cumsum(), np.bincount(rank).cumsum()
        f1 = 2 * caught / (flagged + odd.sum())
        best = int(f1.argmax())
        # Halfway between the last row that is flagged and the first that is not.
        radii = np.append(np.sqrt(-levels), 0)
        self.threshold_, self.f1_ = float(radii[best : best + 2].mean() ** 2), float(f1[best])
        return self
