"""Dask arrays and frames as rows. Each partition is checked on the worker that makes it."""

from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np

from thalweg.errors import InputError
from thalweg.models.inputs import Target, as_matrix, as_target, as_weights, column_names, is_dask
from thalweg.rows import Block, Dense
from thalweg.rows.block import require_finite
from thalweg.rows.columns import Columns
from thalweg.rows.dask_rows import LazyRows, aligned, task
from thalweg.rows.parts import Form


def partitioned_rows(X: Any, y: Any, weight: Any, target: Target | None) -> LazyRows:
    if X.ndim != 2:
        raise InputError(f"X must be 2-D, a row for each sample, but it is {X.ndim}-D.")
    if target and y is None:
        raise InputError("This model requires y to be passed, but the target y is None.")
    width = X.shape[1]
    sizes = _sizes(X)
    beside = {"y": y if target else None, "sample_weight": weight}
    if not all(_is_aligned(values, X) for values in beside.values()):
        sizes = sizes or _counted(X)
    columns = (_partitions(values, X, sizes, name) for name, values in beside.items())
    parts = [
        task(_checked, i, target, *arrays)
        for i, arrays in enumerate(zip(_partitions(X, X, sizes, "X"), *columns, strict=True))
    ]
    rows = LazyRows(parts, sizes, width, Form(), _client())
    if weight is not None and not rows.total_weight:
        raise InputError("Sample weights are all zero. At least one must be positive.")
    return rows


def _client() -> Any:
    from distributed import get_client

    try:
        return get_client()
    except ValueError:  # there is no cluster
        return None


def _sizes(values: Any) -> tuple[int, ...] | None:
    """Of each partition, where they are known without reading any."""
    known = isinstance(values, da.Array) and not np.isnan(values.shape[0])
    return values.chunks[0] if known else None


def _counted(values: Any) -> tuple[int, ...]:
    if isinstance(values, da.Array):
        return values.copy().compute_chunk_sizes().chunks[0]
    return tuple(values.map_partitions(len).compute().tolist())


def _count(values: Any) -> int:
    """How many partitions the rows are in."""
    return values.numblocks[0] if isinstance(values, da.Array) else values.npartitions


def _is_aligned(values: Any, X: Any) -> bool:
    """Whether `values` seem to be cut as X is. The workers make sure."""
    if values is None or np.isscalar(values):
        return True
    return is_dask(values) and _count(values) == _count(X) and _sizes(values) == _sizes(X)


def _partitions(values: Any, X: Any, sizes: Sequence[int] | None, name: str) -> Sequence[Any]:
    """The lazy pieces of `values` that go with each partition of X."""
    if values is None or np.isscalar(values):
        return [values] * _count(X)
    if not _is_aligned(values, X):
        assert sizes is not None
        if not is_dask(values):
            values = da.from_array(np.asarray(values), chunks=-1, name=False)
        elif not isinstance(values, da.Array):
            values = values.to_dask_array(lengths=True)
        elif _sizes(values) is None:
            values = values.copy().compute_chunk_sizes()
        if len(values) != sum(sizes):
            raise InputError(
                f"Found inconsistent numbers of samples: {sum(sizes)} in X, "
                f"{len(values)} in {name}."
            )
        values = values.rechunk({0: tuple(sizes)})
    if not isinstance(values, da.Array):
        return values.to_delayed()
    whole_rows = values.rechunk({1: -1}) if values.ndim == 2 else values
    return whole_rows.to_delayed().ravel().tolist()


def _checked(index: int, target: Target | None, X: Any, y: Any, weight: Any) -> Block:
    if not X.shape[0] and (y is None or not y.shape[0]):
        return Block(Dense(np.empty(X.shape)))
    try:
        matrix = as_matrix(X)
        matrix = Dense(matrix.values) if isinstance(matrix, Columns) else matrix
        require_finite(matrix, names=column_names(X))
        y = as_target(y, matrix, target) if target else None
        return aligned(Block(matrix, y, as_weights(weight, matrix, whole=False)))
    except InputError as error:
        raise InputError(f"In partition {index}: {error}") from None
