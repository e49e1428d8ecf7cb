"""Products with one-hot columns that are stored as codes.

Category c owns the columns from `first[c]` up to `first[c + 1]`. Any other code is a row of zeros.
"""

from typing import Any

from thalweg.kernels.compiler import kernel


@kernel
def times(codes: Any, first: Any, V: Any, out: Any) -> None:
    """out += HV."""
    for c in range(codes.shape[1]):
        own = V[first[c] : first[c + 1]]
        for i in range(len(codes)):
            if 0 <= codes[i, c] < len(own):
                for k in range(V.shape[1]):
                    out[i, k] += own[codes[i, c], k]


@kernel
def transposed_times(codes: Any, first: Any, V: Any, out: Any) -> None:
    """out += HᵀV."""
    for c in range(codes.shape[1]):
        own = out[first[c] : first[c + 1]]
        for i in range(len(codes)):
            if 0 <= codes[i, c] < len(own):
                for k in range(V.shape[1]):
                    own[codes[i, c], k] += V[i, k]


@kernel
def count_pairs(codes: Any, first: Any, weight: Any, out: Any) -> None:
    """Add HᵀDH to the upper triangle of `out`."""
    for a in range(codes.shape[1]):
        for b in range(a, codes.shape[1]):
            own = out[first[a] : first[a + 1], first[b] : first[b + 1]]
            for i in range(len(codes)):
                if 0 <= codes[i, a] < own.shape[0] and 0 <= codes[i, b] < own.shape[1]:
                    own[codes[i, a], codes[i, b]] += weight[i]
