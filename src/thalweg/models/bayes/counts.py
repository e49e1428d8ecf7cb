"""What the models that count share. Each adds `alpha` to every count: Laplace smoothing."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np

from thalweg.errors import InputError
from thalweg.models.base import estimator
from thalweg.models.bayes.base import NaiveBayes
from thalweg.models.parameters import check_flags, check_number
from thalweg.rows import Array, Block, Dense, Matrix
from thalweg.rows.classes import class_sums, class_totals

LEAST_ALPHA = 1e-200  # stands in for 0, so that no score is 0 × log 0


@dataclass(frozen=True, eq=False)
class Counts:
    """How often each of d things has been seen in each of k classes."""

    total: Array  # (k,): the weight of each class's rows
    counts: Array  # (k, d)
    alpha: Array  # positive; a number, or (d,)

    @classmethod
    def of(cls, block: Block, k: int, alpha: Array) -> Self:
        return cls(class_totals(block, k), class_sums(block, k), alpha)

    def __add__(self, other: Self) -> Self:
        return replace(other, total=self.total + other.total, counts=self.counts + other.counts)


@estimator
class CountingNB(NaiveBayes):
    _: KW_ONLY
    alpha: Any = 1.0
    force_alpha: bool = True
    fit_prior: bool = True
    class_prior: Any = None

    def _alpha(self) -> Array:
        """A number, or one for each column."""
        check_flags(self, "force_alpha", "fit_prior")
        if np.shape(self.alpha) not in ((), (self.n_features_in_,)):
            raise InputError(f"alpha must be a number, or {self.n_features_in_} of them.")
        for extreme in np.sort(self.alpha)[[0, -1]] if np.ndim(self.alpha) else [self.alpha]:
            check_number("alpha", extreme, at_least=0)
        return np.maximum(np.asarray(self.alpha, float), LEAST_ALPHA if self.force_alpha else 1e-10)

    def _keep(self, found: Counts, resume: bool) -> None:
        self.likelihood_ = self.likelihood_ + found if resume else found
        total, prior = self.likelihood_.total, self.class_prior
        if prior is None and not self.fit_prior:
            prior = np.full(len(total), 1 / len(total))
        self._set_prior(total, prior)

    @property
    def feature_count_(self) -> Array:
        return self.likelihood_.counts

    @property
    def feature_log_prob_(self) -> Any:
        return self.likelihood_.log_probability


def stored(X: Matrix) -> Array:
    """Every entry of dense rows, or those that sparse rows store."""
    return X.values if isinstance(X, Dense) else X.to_csr().data


def require_nonnegative(X: Matrix) -> None:
    if (values := stored(X)).size and (least := float(X.xp.min(values))) < 0:
        raise InputError(f"Negative values in data, such as {least:g}. GaussianNB takes those.")
