"""Arrays of any library, and the trips between a device and the host."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any  # NumPy's, CuPy's, or any other that follows the array API standard
EPSILON = float(np.finfo(float).eps)
_NUMPY = (np.ndarray, np.generic)
SHORT_ROW, RUN = 128, 128  # entries, and rows
MANY_SCORES = 2**18  # to rank or to exponentiate, from which the compiler is worth loading


def on_host(array: Array) -> bool:
    return isinstance(array, _NUMPY)


def on_device(value: object) -> bool:
    """Whether `value` is an array that NumPy must not touch."""
    if on_host(value) or value is None or type(value).__module__.startswith("jax"):
        return False  # JAX's arrays are immutable and float32, so they are read through NumPy
    # Dask's arrays follow the array API too, but have no memory to hand over.
    standard = hasattr(value, "__array_namespace__") and hasattr(value, "__dlpack__")
    return standard or hasattr(value, "__cuda_array_interface__")


def namespace(array: Array) -> Any:
    """The module, by custom called `xp`, whose functions work on `array`."""
    if on_host(array):
        return np
    from array_api_compat import array_namespace

    return array_namespace(array)


def with_quick_exp(xp: Any, exponentials: float) -> Any:
    """`xp`, with a compiled exp and log1p if the whole job takes enough `exponentials`."""
    if xp is np and exponentials >= MANY_SCORES:
        from thalweg.kernels.exponential import Quick

        return Quick()
    return xp


def beside(reference: Array, array: Array) -> Array:
    """`array`, on the same device as `reference`."""
    if on_host(reference):
        return to_host(array)
    return namespace(reference).asarray(array, device=reference.device)


def to_host(value: Any) -> Any:
    """An array, or each array of a tuple, as NumPy's. Anything else is left as it is."""
    if isinstance(value, tuple):
        return tuple(map(to_host, value))
    if not on_device(value):
        return value
    if type(value).__module__.startswith("cupy"):
        return value.get()[()]  # one copy, which waits for the current stream
    return np.from_dlpack(value, device="cpu").copy()[()]


class Copies(dict[str, Any]):
    """What has been sent to each device. A pickle leaves it out, and so loads without a GPU."""

    def on(self, there: Array, send: Callable[[], Any]) -> Any:
        """The copy that is beside the array `there`, which `send` makes the first time."""
        if (device := str(there.device)) not in self:
            self[device] = send()
        return self[device]

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Copies, ()


def as_float(array: Array) -> Array:
    """`array` in float64, the precision of every sum."""
    if on_host(array):
        return array.astype(np.float64, copy=False)
    xp = namespace(array)
    return array if array.dtype == xp.float64 else xp.astype(array, xp.float64)


def reciprocal(values: Array) -> Array:
    """1 / values on the host, but 0 for a value that is not positive."""
    return 1 / np.where(values > 0, values, np.inf)


def take_rows(array: Array, rows: slice | Array) -> Array:
    """The rows that a slice (as a view) or an array of indices selects."""
    if isinstance(rows, slice):
        return array[rows, ...]
    if on_host(array) and not array.flags.c_contiguous:  # np.take would first copy all of it
        return array.T.take(rows, axis=-1).T if array.flags.f_contiguous else array[rows]
    return namespace(array).take(array, beside(array, rows), axis=0)


def dot(A: Array, B: Array) -> Array:
    """A @ B. NumPy's operator keeps other threads waiting while it makes up to 500 numbers, however
    long that takes. Its `dot` does not, but would copy an array with gaps."""
    return A.dot(B) if isinstance(A, np.ndarray) and A.flags.forc and B.flags.forc else A @ B


def each_row(operation: np.ufunc, A: Array, v: Array, out: Array = None) -> Array:
    """`operation(A, v)` for a row v, on the host. `out` may be A itself.

    NumPy starts its loop anew for every row of A, which beside a few columns costs several times
    the arithmetic. So short rows are joined into runs.
    """
    n, d = A.shape
    if n < 4 * RUN or not 1 < d <= SHORT_ROW or not A.flags.c_contiguous or v.shape != (d,):
        return operation(A, v, out=out)
    out = np.empty((n, d), np.result_type(A, v)) if out is None else out
    most, runs = n - n % RUN, (-1, RUN * d)
    operation(A[:most].reshape(runs), np.tile(v, RUN), out=out[:most].reshape(runs))
    operation(A[most:], v, out=out[most:])
    return out


def ones(reference: Array, count: int) -> Array:
    """(count,) float64 ones, made beside `reference` rather than sent to it."""
    if on_host(reference):
        return np.ones(count)
    xp = namespace(reference)
    return xp.ones(count, dtype=xp.float64, device=reference.device)


def column_sums(array: Array) -> Array:
    """The sum over the rows of a float64 array. CuPy's `sum` would give a few long columns to a
    single block of threads, whereas a product fills the GPU."""
    if on_host(array):
        return array.sum(axis=0)
    if array.ndim == 1:
        return namespace(array).sum(array)
    return ones(array, array.shape[0]) @ array


def one_hot(index: Array, count: int) -> Array:
    """(n, count) float64 rows that hold a 1 at `index` and 0 elsewhere."""
    return as_float(index[:, None] == beside(index, np.arange(count)))
