"""The classes among some rows, and sums over each of the k that a block's y numbers.

Results are on the host.
"""

from typing import Literal

import numpy as np

from thalweg.rows.arrays import Array, as_float, namespace, on_device, one_hot, take_rows, to_host
from thalweg.rows.block import Block
from thalweg.rows.coded import Coded
from thalweg.rows.dense import Dense
from thalweg.rows.sparse import Sparse

MANY_PRODUCTS = 2**25  # with a one-hot matrix; more are slower than loading a kernel
FEW_CLASSES = 16  # a device counts so few sooner than it can send the labels back


def distinct(values: Array) -> Array:
    """The distinct labels, sorted. Each branch avoids a slow sort of all the rows."""
    if on_device(values):
        values = namespace(values).unique_values(values)
    values = to_host(values)
    if values.dtype == object:  # text, which Python hashes far sooner than NumPy can compare it
        return np.array(sorted(set(values.tolist())), object)
    if values.dtype.kind in "iub" and len(values) and 0 <= values.min() <= values.max() < 4096:
        return np.bincount(values.astype(np.intp, copy=False)).nonzero()[0].astype(values.dtype)
    if len(values) < 4096:
        ordered = np.sort(values)
        return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
    seen = distinct(values[:: len(values) // 256 + 1])  # a glance finds most of them
    return np.union1d(seen, values[~np.isin(values, seen)])


def class_totals(block: Block, k: int) -> Array:
    """The weight of each class: (k,)."""
    if k <= FEW_CLASSES and on_device(block.y):
        return to_host(block.weights() @ one_hot(block.y, k))
    return np.bincount(to_host(block.y), to_host(block.weight), k).astype(float)


def class_sums(block: Block, k: int, order: Literal["C", "F"] = "F") -> Array:
    """Σ weight·x for each class: (k, d). Many sparse rows are summed in that `order` of memory."""
    X, y, weight, d = block.X, block.y, block.weight, block.X.shape[1]
    if isinstance(X, Coded):
        parts = (class_sums(Block(part, y, weight), k) for part in (X.numbers, X.sparse))
        return np.hstack(list(parts))
    if isinstance(X, Dense):
        if _compiled(X, k):
            return _sums_about(block, np.zeros((k, d)))[0]
        return to_host(X.tdot(block.weighted(one_hot(y, k)))).T
    csr = X.to_csr()
    if isinstance(X, Sparse) and X.large:
        from thalweg.kernels.classes import sparse_sums

        sums = np.zeros((k, d), order=order)
        sparse_sums(csr.indptr, csr.indices, csr.data, y, block.weights(), sums.T)
        return sums
    lengths = np.diff(csr.indptr)
    values = csr.data if weight is None else csr.data * weight.repeat(lengths)
    cells = (y * np.intp(d)).repeat(lengths) + csr.indices
    return as_float(np.bincount(cells, values, k * d)).reshape(k, d)


def class_moments(block: Block, k: int, origin: Array) -> tuple[Array, Array, Array]:
    """Each class's weight (k,), mean (k, d) and scatter Σ weight·(x − mean)² (k, d).

    The raw squares of timestamps would swamp their variance. So dense rows are measured from the
    heaviest row of their own class, and others, to stay sparse, from a shared `origin`.
    """
    X, total = block.X, class_totals(block, k)
    if isinstance(X, Dense):
        order = slice(None) if block.weight is None else to_host(block.weight).argsort()
        heaviest = np.zeros(k, np.intp)
        heaviest[to_host(block.y)[order]] = np.arange(len(block))[order]  # the last written stays
        origin = to_host(as_float(take_rows(X.values, heaviest)))
        sums, squares = _sums_about(block, np.ascontiguousarray(origin))
    else:
        Z = X.minus(origin)
        sums, squares = (class_sums(Block(M, block.y, block.weight), k) for M in (Z, Z.squared()))
    some = (total > 0)[:, None]
    shift = sums / np.where(some, total[:, None], 1)
    return total, some * (origin + shift), np.maximum(squares - sums * shift, 0)


def class_ranges(block: Block, k: int, columns: Array) -> Array:
    """(2, k, columns): the least x, and the least −x, among each class's rows that have weight."""
    block, ends = block.to_host(), np.full((2, k, len(columns)), np.inf)
    X, y = block.X, np.where(block.weights() > 0, block.y, -1)
    dense = isinstance(X, Dense)
    values = (X.to_dense() if dense else X.to_csr())[:, columns].astype(float, copy=False)
    for c in np.flatnonzero(class_totals(block, k)):
        own = values.T.compress(y == c, axis=1) if dense else values[y == c].T
        ends[:, c] = [e if dense else e.toarray() for e in (own.min(axis=1), -own.max(axis=1))]
    return ends


def _compiled(X: Dense, k: int) -> bool:
    return X.large or (X.xp is np and X.entries * k >= MANY_PRODUCTS)


def _sums_about(block: Block, anchor: Array) -> tuple[Array, Array]:
    """The sums and the sums of squares of dense rows, each less the anchor of its class."""
    X = block.X
    assert isinstance(X, Dense)
    if _compiled(X, len(anchor)):
        from thalweg.kernels.classes import dense_sums

        return dense_sums(X.values, block.y, block.weights(), anchor)
    member = block.weighted(one_hot(block.y, len(anchor))).T
    gap = X.xp.take(X.beside(anchor), block.y, axis=0)
    gap -= as_float(X.values)  # in place, since fresh memory costs more than the arithmetic
    sums = -(member @ gap)
    gap *= gap
    return to_host((sums, member @ gap))
