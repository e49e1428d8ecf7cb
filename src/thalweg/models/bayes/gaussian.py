"""Naive Bayes for numbers: within a class, columns are independent and normal."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from thalweg.errors import InputError
from thalweg.models.base import estimator
from thalweg.models.bayes.generative import NaiveBayes
from thalweg.models.bayes.likelihoods import Gaussians
from thalweg.models.parameters import check_number
from thalweg.rows import Array, Dense, Matrix, Rows
from thalweg.rows.classes import class_moments
from thalweg.rows.magnitudes import check_magnitudes, out_of_range


@estimator
class GaussianNB(NaiveBayes):
    """Each column is normal within each class.

    `var_smoothing` times a column's own variance is added to that of each class, so that units do
    not matter. `priors` are the classes' shares of the rows unless given.
    """

    _: KW_ONLY
    priors: Any = None
    var_smoothing: float = 1e-9

    def _learn(self, rows: Rows, resume: bool) -> None:
        check_number("var_smoothing", self.var_smoothing, at_least=0)
        check_magnitudes(rows)
        k, smoothing, origin = len(self.classes_), self.var_smoothing, _sparse_origin(rows)
        with np.errstate(over="ignore", invalid="ignore"):
            found = self._fold(rows, lambda b: Gaussians(*class_moments(b, k, origin), smoothing))
            self.likelihood_: Gaussians = self.likelihood_ + found if resume else found
            self.likelihood_.require_finite()
        self.class_prior_ = self._set_prior(self.likelihood_.total, self.priors)
        if abs(self.class_prior_.sum() - 1) > 1e-5:
            raise InputError(f"The sum of the priors should be 1, not {self.class_prior_.sum():g}.")

    def _log_likelihood(self, X: Matrix) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            scores = self.likelihood_.log_likelihood(X)
        if not X.xp.min(scores) > -np.inf:
            raise out_of_range("X", small=False)
        return scores

    @property
    def theta_(self) -> Array:
        """(classes, d): the means."""
        return self.likelihood_.mean

    @property
    def var_(self) -> Array:
        """(classes, d): the variances, smoothed."""
        return self.likelihood_.variance

    @property
    def epsilon_(self) -> Array:
        """(d,): what smoothing adds to each column's variances."""
        return self.likelihood_.smoothing * self.likelihood_.overall[1]


def _sparse_origin(rows: Rows) -> Array:
    """A typical value of each column among rows that have weight. Dense rows need none."""
    seen = rows.glimpse
    if isinstance(seen.X, Dense):
        return None
    counted = np.flatnonzero(seen.weights())
    return (seen[counted] if len(counted) else seen).X.median()
