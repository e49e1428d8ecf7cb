"""The product of sparse rows and a dense matrix, of which SciPy's loop reads a word at a time."""

from typing import Any

import numpy as np

from thalweg.kernels.compiler import kernel


@kernel
def times(starts: Any, columns: Any, values: Any, V: Any) -> Any:
    """XV, for X in CSR form. Indices are made unsigned, to spare a test of their sign."""
    n, k = len(starts) - 1, V.shape[1]
    out = np.zeros((n, k))
    for i in range(n):
        at, x = columns[starts[i] : starts[i + 1]], values[starts[i] : starts[i + 1]]
        if k < 8:  # too narrow to vectorise, so two sums at a time stay in registers
            for c in range(0, k, 2):
                other, first, second = min(c + 1, k - 1), 0.0, 0.0
                for e in range(len(x)):
                    first += x[e] * V[np.uintp(at[e]), np.uintp(c)]
                    second += x[e] * V[np.uintp(at[e]), np.uintp(other)]
                out[i, c], out[i, other] = first, second
            continue
        whole = len(x) - len(x) % 4
        for e in range(0, whole, 4):  # four rows of V are on their way from memory at once
            a, b, p, q = at[e], at[e + 1], at[e + 2], at[e + 3]
            xa, xb, xp, xq = x[e], x[e + 1], x[e + 2], x[e + 3]
            for c in range(k):
                out[i, c] += xa * V[a, c] + xb * V[b, c] + xp * V[p, c] + xq * V[q, c]
        for e in range(whole, len(x)):
            a, xa = at[e], x[e]
            for c in range(k):
                out[i, c] += xa * V[a, c]
    return out
