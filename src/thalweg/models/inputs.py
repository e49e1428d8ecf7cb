"""What users pass as X, y and sample_weight, checked and turned into rows.

Several messages use scikit-learn's words, because its checks and its users' code look for them.
"""

import sys
import warnings
from collections.abc import Sequence
from numbers import Number
from typing import Any, Literal

import numpy as np

from thalweg.errors import InputError
from thalweg.rows import Array, Block, Dense, Matrix, MemoryRows, Rows, Sparse, devices
from thalweg.rows.arrays import as_float, beside, namespace, on_device, on_host, to_host
from thalweg.rows.block import require_finite
from thalweg.rows.columns import Columns
from thalweg.rows.dense import LARGE
from thalweg.rows.sparse import csr_view, tidied

# Products in XᵀX, from which an array counts as large. A program loads the kernels once for all its
# calls, unlike a command, whose table therefore counts by its entries alone.
LARGE_GRAM = 2**27
LARGE_FLOAT32 = LARGE // 4  # entries, likewise; NumPy would copy them for every product
MOST_COLUMNS_APART = 400  # beyond this, fetching each one for every tile costs more than a copy

# What y must be: one column of numbers, one or more such columns, or labels of any type.
Target = Literal["number", "numbers", "label"]


def column_names(X: Any) -> list[str] | None:
    """The names of a data frame's columns, unless none is a string. pandas allows 0 beside "a"."""
    names = getattr(X, "column_names" if hasattr(X, "num_columns") else "columns", None)
    if names is None:
        return None
    names = names.tolist() if hasattr(names, "tolist") else list(names)  # pandas iterates slowly
    are_strings = [issubclass(kind, str) for kind in set(map(type, names))]
    return names if all(are_strings) else list(map(str, names)) if any(are_strings) else None


def select_columns(frame: Any, names: Sequence[str]) -> Any:
    """The columns that a model was fitted on, in that order."""
    present = column_names(frame) or []
    if missing := sorted(set(names) - set(present), key=names.index):
        raise InputError(f"X lacks columns that the model was fitted on: {missing}.")
    if hasattr(frame, "num_columns"):
        return frame.select(list(names))
    labels = dict(zip(present, frame.columns, strict=True))
    return frame[[labels[name] for name in names]]


def as_numbers(values: Any, label: str) -> Array:
    """`values` as an array of real numbers, without a copy where it already is one."""
    if type(values) is np.ndarray and values.dtype == np.float64:
        return values
    if on_device(values):
        if hasattr(values, "__cuda_array_interface__"):  # such as PyTorch's, which is not copied
            values = beside(devices.gpu(), values)
        if namespace(values).isdtype(values.dtype, "complex floating"):
            raise InputError(f"Complex data not supported in {label}.")
        return values
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"The rows of {label} must all have one length ({error})") from error
    kind = array.dtype.kind
    if kind in "mM" or _has_dates(values, array):
        raise InputError(f"{label} holds dates or durations. Give numbers, or use thalweg.train.")
    if (kind in "iub" and array.dtype.isnative) or array.dtype in (np.float64, np.float32):
        return array
    if kind == "c":
        raise InputError(f"Complex data not supported in {label}.")
    try:
        if kind == "O" and hasattr(values, "isna"):  # pandas' NA has no value as a float
            return values.to_numpy(dtype=np.float64, na_value=np.nan)
        return array.astype(np.float64)
    except ValueError as error:
        raise InputError(
            f"{label} must hold numbers only ({error}). thalweg.train reads text and categories."
        ) from error


def _has_dates(frame: Any, array: Array) -> bool:
    """Beside numbers, a frame hands dates over as counts of whichever unit it stores them in."""
    if type(frame).__module__.startswith("polars"):
        kinds: set[Any] = set(map(type, getattr(frame, "dtypes", ())))
        return any(kind.is_temporal() for kind in kinds)
    mixed = array.dtype.kind == "O" and array.ndim == 2
    return mixed and any(dtype.kind in "mM" for dtype in getattr(frame, "dtypes", ()))


def is_sparse(X: Any) -> bool:
    # Whoever made a sparse matrix has imported this. Another thread may be only halfway through.
    issparse = getattr(sys.modules.get("scipy.sparse"), "issparse", None)
    return issparse is not None and issparse(X)


def is_dask(values: Any) -> bool:
    return hasattr(type(values), "__dask_graph__")


def _as_columns(frame: Any) -> Matrix | None:
    """A large pandas or Polars frame of plain numbers, without the copy that one array would be."""
    library = type(frame).__module__.partition(".")[0]
    if library not in ("pandas", "polars") or len(getattr(frame, "shape", ())) != 2:
        return None
    n, d = frame.shape
    if n * d < LARGE or n < 4096 or d > MOST_COLUMNS_APART:
        return None
    if library == "pandas" and np.size(next(frame.items())[1].to_numpy().base) == n * d:
        return None  # made from one array, which it will hand back as it is
    series = frame.get_columns() if library == "polars" else [s for _, s in frame.items()]
    columns = [one.to_numpy() for one in series]
    if any(column.dtype.kind not in "fiub" or column.ndim != 1 for column in columns):
        return None
    return Columns(columns)


def as_matrix(X: Any, linear: bool = False) -> Matrix:
    """For a `linear` use, sparse entries may stay out of order, or be given in several parts."""
    if isinstance(X, Matrix):
        return X
    if not isinstance(X, np.ndarray) and (columns := _as_columns(X)):
        return columns
    if type(X).__module__.startswith("cupyx"):
        raise InputError("Sparse X on a GPU is not supported. Pass X.toarray(), or X.get().")
    sparse = is_sparse(X)
    values = X if sparse else as_numbers(X, "X")
    if values.ndim != 2:
        raise InputError(
            f"X must be 2-D, a row for each sample, but its shape is {values.shape}. Reshape your "
            "data with X.reshape(-1, 1) for one feature, or X.reshape(1, -1) for one sample."
        )
    if 0 in values.shape:
        what = "feature" if values.shape[0] else "sample"
        raise InputError(
            f"X has 0 {what}(s) (shape={values.shape}) while a minimum of 1 is required."
        )
    if not sparse:
        n, d = values.shape
        widened = on_host(values) and values.dtype == np.float32 and n * d >= LARGE_FLOAT32
        costly = widened or (n >= d and n * d * d >= LARGE_GRAM and on_host(values))
        return Dense(values, large=costly or None)
    given = X.tocsr()
    stored = slice(given.indptr[-1])  # SciPy may keep spare room after the entries
    data = as_numbers(given.data[stored], "X")
    csr = csr_view(data, given.indices[stored], given.indptr, given.shape)
    return Sparse(csr if linear or given.has_canonical_format else tidied(csr))


def as_target(y: Any, X: Matrix, kind: Target) -> Array:
    if y is None:
        raise InputError("This model requires y to be passed, but the target y is None.")
    if is_sparse(y):
        raise InputError("Sparse y is not supported. Pass y.toarray().")
    y = _as_labels(y, X) if kind == "label" else as_float(as_numbers(y, "y"))
    if y.ndim == 2 and y.shape[1] == 1 and kind != "numbers":
        category = getattr(sys.modules.get("sklearn.exceptions"), "DataConversionWarning", None)
        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
        warnings.warn(message, category or UserWarning, stacklevel=6)
        y = y[:, 0]
    if y.ndim != 1 and not (y.ndim == 2 and y.shape[1] and kind == "numbers"):
        raise InputError(f"y should be a 1d array, but its shape is {y.shape}.")
    if y.shape[0] != X.shape[0]:
        raise InputError(
            f"Found inconsistent numbers of samples: {X.shape[0]} in X, {y.shape[0]} in y."
        )
    if kind == "label":
        return y if on_device(y) else _checked_labels(y)
    y = X.beside(y) if X.xp is not np else to_host(y)
    require_finite(Dense(X.xp.reshape(y, (X.shape[0], -1))), label="y")
    return y


def _as_labels(y: Any, X: Matrix) -> Array:
    """Whole numbers may stay on a device beside X. Other labels are looked at on the host."""
    if np.ma.isMaskedArray(y) and y.mask.any():
        raise InputError(f"y has no label at row {np.nonzero(y.mask)[0][0]}: it is masked.")
    if not on_device(y):
        labels = np.asarray(y)
        if isinstance(y, list | tuple) and labels.dtype.kind == "U" and labels.ndim == 1:
            return labels if set(map(type, y)) == {str} else np.array(y, object)  # NaN is no "nan"
        return labels
    y, xp = as_numbers(y, "y"), X.xp
    if xp is np or xp.isdtype((y := X.beside(y)).dtype, "bool"):
        return np.asarray(to_host(y))
    whole = xp.isdtype(y.dtype, "integral") or xp.all(xp.isfinite(y) & (y == xp.floor(y)))
    return y if whole else np.asarray(to_host(y))


def _checked_labels(y: Array) -> Array:
    if y.dtype.kind == "O" and set(map(type, y.tolist())) - {str, np.str_}:
        row = next(i for i, label in enumerate(y) if not isinstance(label, str))
        if any(isinstance(label, str) for label in y):
            raise InputError(f"Unknown label type: y is text, but row {row} holds {y[row]!r}.")
        if not isinstance(y[row], Number | np.generic | None):
            kind = type(y[row]).__name__
            raise InputError(f"Unknown label type: y holds {kind} objects. Pass y.astype(str).")
        y = np.array(y.tolist())
        y = as_numbers(y, "y") if y.dtype.kind == "O" else y
    if y.dtype.kind in "mM" and np.isnat(y).any():
        raise InputError(f"y has no label at row {np.isnat(y).argmax()}: it is NaT.")
    if y.dtype.kind in "fc":
        require_finite(Dense(as_numbers(y, "y")[:, None]), label="y")
        if np.any(y != np.floor(y)):
            raise InputError("Unknown label type: continuous. Use a regressor for a quantity.")
    return y


def as_weights(weight: Any, X: Matrix, whole: bool = True) -> Array:
    """Unless X is the `whole` of the rows, its weights may all be zero."""
    if weight is None:
        return None
    weight = as_float(as_numbers(weight, "sample_weight"))
    if weight.ndim == 0:
        weight = np.full(X.shape[0], float(weight))
    if weight.shape != X.shape[:1]:
        raise InputError(f"sample_weight has shape {weight.shape}; expected {X.shape[:1]}.")
    require_finite(Dense(weight[:, None]), label="sample_weight")
    xp = namespace(weight)
    if xp.min(weight) < 0:
        raise InputError(f"Negative values in sample_weight, as at row {int(xp.argmin(weight))}.")
    if whole and xp.max(weight) == 0:
        raise InputError("Sample weights are all zero. At least one must be positive.")
    return X.beside(weight) if X.xp is not np else to_host(weight)


def as_rows(X: Any, y: Any = None, weight: Any = None, *, target: Target | None = None) -> Rows:
    """Rows of X, with y if a kind of `target` is asked for. `Rows` bring y and weights along."""
    if isinstance(X, Rows):
        return X
    if is_dask(X):
        from thalweg.models.partitions import partitioned_rows

        return partitioned_rows(X, y, weight, target)
    matrix = as_matrix(X)
    y = as_target(y, matrix, target) if target else None
    return MemoryRows(Block(matrix, y, as_weights(weight, matrix)), column_names(X))
