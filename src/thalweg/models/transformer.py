"""What all transformers share: naming their columns, and returning frames on request."""

import sys
from typing import Any, Self

import numpy as np

from thalweg.errors import InputError
from thalweg.models.base import Estimator
from thalweg.models.parameters import check_choice
from thalweg.rows import Array, Matrix
from thalweg.rows.arrays import to_host


class Transformer(Estimator):
    """Gives each row new columns. A subclass gives `fit`, `_transform` and `_n_outputs`."""

    def fit(self, X: Any, y: Any = None) -> Self:
        raise NotImplementedError

    def _transform(self, X: Matrix) -> Array:
        raise NotImplementedError

    def _n_outputs(self) -> int:
        raise NotImplementedError

    def transform(self, X: Any) -> Any:
        return self._as_asked(self._map(X, self._transform), X)

    def fit_transform(self, X: Any, y: Any = None, **fit_arguments: Any) -> Any:
        return self.fit(X, y, **fit_arguments).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        self._require_fitted()
        if input_features is not None:
            fitted, d = getattr(self, "feature_names_in_", input_features), self.n_features_in_
            if not np.array_equal(fitted, input_features):
                raise InputError("input_features is not equal to feature_names_in_.")
            if len(input_features) != d:
                raise InputError(f"input_features should have length equal to {d}.")
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{j}" for j in range(self._n_outputs())], dtype=object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make `transform` return an array ("default"), or a "pandas" or "polars" frame."""
        check_choice("transform", transform, (None, "default", "pandas", "polars"))
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}  # clone copies this name
        return self

    def _as_asked(self, Z: Array, X: Any) -> Any:
        """The new columns Z of the rows X, in the container that `set_output` asked for."""
        config: dict[str, str] = getattr(sys.modules.get("sklearn"), "get_config", dict)()
        default = config.get("transform_output", "default")
        container = getattr(self, "_sklearn_output_config", {}).get("transform", default)
        Z = Z if container == "default" else to_host(Z)
        if container == "pandas":
            import pandas as pd

            index = X.index if isinstance(X, pd.DataFrame) else None
            return pd.DataFrame(Z, index=index, columns=self.get_feature_names_out(), copy=False)
        if container == "polars":
            import polars as pl

            return pl.DataFrame(Z, schema=self.get_feature_names_out().tolist(), orient="row")
        return Z
