"""k nearest neighbours: predict by a vote of the training rows nearest to the query."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np

from thalweg.errors import InputError
from thalweg.models.base import Regressor, estimator, fitting
from thalweg.models.classifier import Classifier
from thalweg.models.inputs import is_dask
from thalweg.models.neighbors.search import Neighbors
from thalweg.models.neighbors.votes import Tally, Voters, average, class_shares
from thalweg.models.parameters import check_choice
from thalweg.rows import Array


@estimator
class KNeighbors(Neighbors):
    """Predicts by a vote of the neighbours: one each, or in proportion to 1 / distance."""

    _: KW_ONLY
    weights: str | None = "uniform"

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        check_choice("weights", self.weights, ("uniform", "distance", None))
        rows = self._training_rows(X, y)
        rows = self._numbered(rows) if isinstance(self, Classifier) else rows
        self.targets_ = self._keep(rows).y.copy()
        self._voters = Voters(self._index, self.rows_, self.targets_, isinstance(self, Classifier))
        return self

    @cached_property
    def _voters(self) -> Voters:
        """No part of a model file, so they are made anew after loading."""
        y = self.targets_
        labels = np.arange(len(self.classes_)) if isinstance(self, Classifier) else y
        if len(y) != self._index.count or not np.isin(y, labels).all():
            raise InputError("This model's targets do not match its rows. Its file is damaged.")
        return Voters(self._index, self.rows_, y, isinstance(self, Classifier))

    def _tally(self) -> Tally:
        if isinstance(self, Classifier):
            return partial(class_shares, classes=len(self.classes_))
        return average

    def _poll(self, X: Any, ks: Sequence[int], tally: Tally) -> list[Array]:
        queries = self._rows(X)
        for k in ks:
            self._check_count(k)
        by_distance = self.weights == "distance"
        poll = partial(self._voters.poll, ks=ks, by_distance=by_distance, tally=tally)
        return list(self._ask(queries, self._voters.index, poll))

    def uncompiled_for(self, products: int) -> Self:
        """Search by array code until that has taken so many `products`. No answer changes."""
        self._voters.index.patience = products
        return self

    def predict_each(self, X: Any, ks: Sequence[int]) -> list[Array]:
        """The quantities or probabilities for each number of neighbours, from one search."""
        self._require_fitted()
        return self._poll(X, ks, self._tally())


@estimator
class KNeighborsRegressor(KNeighbors, Regressor):
    """ŷ = Σ wᵢ yᵢ / Σ wᵢ over the nearest rows."""

    _target = "numbers"
    _tags: ClassVar[dict[str, Any]] = {"target_tags.multi_output": True}

    def predict(self, X: Any) -> Array:
        return self.predict_each(X, [self.n_neighbors])[0]


@estimator
class KNeighborsClassifier(KNeighbors, Classifier):
    """P(class) = its share of the nearest rows' votes. A tie goes to the nearer voters."""

    def predict_proba(self, X: Any) -> Array:
        return self.predict_each(X, [self.n_neighbors])[0]

    def predict(self, X: Any) -> Array:
        self._require_fitted()
        shares = self._tally()
        [winners] = self._poll(X, [self.n_neighbors], lambda *poll: shares(*poll).argmax(axis=1))
        if is_dask(winners):
            return winners.map_blocks(self.classes_.take, meta=self.classes_[:0])
        return self._labels(winners)
