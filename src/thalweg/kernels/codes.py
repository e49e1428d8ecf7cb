"""Products with one-hot columns that are stored as codes.

Category c owns the columns from `first[c]` up to `first[c + 1]`. Any other code is a row of zeros.
"""

from typing import Any

import numpy as np

from thalweg.kernels.compiler import inner_kernel, kernel

FEW = 3  # vectors, which are sooner taken one by one than in a short inner loop


@inner_kernel
def _column(codes: Any, first: Any, i: int, c: int) -> tuple[Any, Any]:
    """Whether row i has a 1 in category c, and where. Unsigned, an index needs no test of sign."""
    code, start = np.uintp(np.intp(codes[i, c])), np.uintp(first[c])
    return code < np.uintp(first[c + 1]) - start, start + code


@kernel
def times(codes: Any, first: Any, V: Any, out: Any) -> None:
    """out += HV."""
    if V.shape[1] <= FEW:
        for k in range(V.shape[1]):
            for i in range(len(codes)):
                total = 0.0
                for c in range(codes.shape[1]):
                    has, j = _column(codes, first, i, c)
                    if has:
                        total += V[j, k]
                out[i, k] += total
        return
    for i in range(len(codes)):
        for c in range(codes.shape[1]):
            has, j = _column(codes, first, i, c)
            for k in range(V.shape[1] * has):
                out[i, k] += V[j, k]


@kernel
def transposed_times(codes: Any, first: Any, V: Any, out: Any) -> None:
    """out += HᵀV."""
    if V.shape[1] <= FEW:
        for k in range(V.shape[1]):
            for i in range(len(codes)):
                v = V[i, k]
                for c in range(codes.shape[1]):
                    has, j = _column(codes, first, i, c)
                    if has:
                        out[j, k] += v
        return
    for i in range(len(codes)):
        for c in range(codes.shape[1]):
            has, j = _column(codes, first, i, c)
            for k in range(V.shape[1] * has):
                out[j, k] += V[i, k]


@kernel
def count_pairs(codes: Any, first: Any, weight: Any, out: Any) -> None:
    """Add HᵀDH to the upper triangle of `out`."""
    for a in range(codes.shape[1]):
        for b in range(a, codes.shape[1]):
            own = out[first[a] : first[a + 1], first[b] : first[b + 1]]
            for i in range(len(codes)):
                if 0 <= codes[i, a] < own.shape[0] and 0 <= codes[i, b] < own.shape[1]:
                    own[codes[i, a], codes[i, b]] += weight[i]
