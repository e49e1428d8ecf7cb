"""Estimated costs between sparse rows, reading only the columns that each query uses."""

from typing import Any

import numpy as np

from thalweg.kernels.compiler import exact_kernel
from thalweg.kernels.heap import empty_heaps, offer


def estimate(Z: Any, norms: Any, columns: Any, sizes: Any, p: int, k: int) -> tuple[Any, Any]:
    """(n, m) estimates of Σ|x − z|ᵖ, and each query's k-th least.

    The CSR queries Z have `norms` Σ|z|ᵖ. The rows x, listed by their `columns`, have `sizes`.
    """
    estimates, (least, rows) = np.empty((len(norms), len(sizes))), empty_heaps(len(norms), k)
    queries, listed = ((M.indptr, M.indices, M.data) for M in (Z, columns))
    _estimate(queries, norms, listed, sizes, p, estimates, least, rows)
    return estimates, least[:, 0]


@exact_kernel
def _estimate(
    queries: Any, norms: Any, listed: Any, sizes: Any, p: int, estimates: Any, least: Any, rows: Any
) -> None:
    (starts, used, values), (firsts, holders, entries) = queries, listed
    for i in range(len(norms)):
        row, norm = estimates[i], norms[i]
        for j in range(len(sizes)):
            row[j] = norm + sizes[j]
        for stored in range(starts[i], starts[i + 1]):
            column, z = used[stored], values[stored]
            for entry in range(np.uint64(firsts[column]), np.uint64(firsts[column + 1])):
                x = entries[entry]
                row[np.uint64(holders[entry])] -= (
                    2 * x * z if p == 2 else abs(x) + abs(z) - abs(x - z)
                )
        limit = np.inf
        for j in range(len(sizes)):
            if row[j] < limit:
                offer(least, rows, i, row[j], j)
                limit = least[i, 0]
