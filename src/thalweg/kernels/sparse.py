"""Work on sparse rows at which SciPy is slow: sorting them, and two kinds of product."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from thalweg.kernels.compiler import inner_kernel, kernel
from thalweg.kernels.instructions import emit_address
from thalweg.kernels.product import Vectors

SPAN = 8  # columns, whose sums stay in registers


@kernel
def sort_rows(starts: Any, columns: Any, values: Any, new_columns: Any, new_values: Any) -> bool:
    """Put each entry at its rank in its row. Ranks are counted in vectors, with no branch to
    mispredict. Returns False, with the work unfinished, if a row has some column twice."""
    for i in range(len(starts) - 1):
        row = slice(starts[i], starts[i + 1])
        at, x, new_at, new_x = columns[row], values[row], new_columns[row], new_values[row]
        total = 0
        for e in range(len(at)):
            j, rank = at[e], np.int32(0)
            for f in range(len(at)):
                rank = np.int32(rank + np.int32(at[f] < j))  # 32 bits, so twice as many at once
            new_at[np.uint32(rank)], new_x[np.uint32(rank)] = j, x[e]
            total += int(rank)
        if total != len(at) * (len(at) - 1) // 2:  # twins share the lower of their ranks
            return False
    return True


@kernel
def times(starts: Any, columns: Any, values: Any, V: Any) -> Any:
    """XV, for X in CSR form and V in C's order."""
    n, k = len(starts) - 1, V.shape[1]
    out = np.zeros((n + SPAN, k))
    for i in range(n if k else 0):
        at, x = columns[starts[i] : starts[i + 1]], values[starts[i] : starts[i + 1]]
        if k <= 2:  # indices are made unsigned, to spare a test of their sign
            first = last = 0.0
            for e in range(len(x)):
                first += x[e] * V[np.uintp(at[e]), 0]
                last += x[e] * V[np.uintp(at[e]), np.uintp(k - 1)]
            out[i, 0], out[i, k - 1] = first, last
        elif k <= 2 * SPAN:
            for c in range(0, k, SPAN):  # what runs into the next rows is overwritten in its turn
                _span(x, at, V, c, out[i, c:])
        else:
            _add_rows(x, at, V, out[i])
    return out[:n]


@kernel
def gram(starts: Any, columns: Any, values: Any, weight: Any, d: int) -> Any:
    """XᵀDX, for X in CSR form and D = diag(weight). Each pair of a row's entries is taken once."""
    G = np.zeros((d, d))
    for i in range(len(weight)):
        end = np.uintp(starts[i + 1])
        for e in range(np.uintp(starts[i]), end):
            row, factor = G[np.uintp(columns[e])], weight[i] * values[e]
            for f in range(e, end):
                row[np.uintp(columns[f])] += factor * values[f]
    for first in range(0, d, SPAN):  # a few columns at a time, which share their cache lines
        for j in range(first + 1, d):
            for k in range(first, min(first + SPAN, j)):
                G[j, k] = G[k, j] = G[j, k] + G[k, j]
    return G


@inner_kernel
def _add_rows(x: Any, at: Any, V: Any, out: Any) -> None:
    """out += x @ V[at]. Four rows of V are on their way from memory at once."""
    whole = len(x) - len(x) % 4
    for e in range(0, whole, 4):
        a, b, p, q = at[e], at[e + 1], at[e + 2], at[e + 3]
        xa, xb, xp, xq = x[e], x[e + 1], x[e + 2], x[e + 3]
        for c in range(len(out)):
            out[c] += xa * V[a, c] + xb * V[b, c] + xp * V[p, c] + xq * V[q, c]
    for e in range(whole, len(x)):
        a, xa = at[e], x[e]
        for c in range(len(out)):
            out[c] += xa * V[a, c]


@intrinsic  # type: ignore[untyped-decorator]
def _span(typing: Any, x: Any, at: Any, V: Any, c: Any, out: Any) -> Any:
    """out[:SPAN] = x @ V[at, c : c + SPAN], and then zeros."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def address(place: int, *index: Any) -> Any:
            return emit_address(context, builder, signature.args[place], values[place], *index)

        def length(place: int, axis: int) -> Any:
            array = context.make_array(signature.args[place])(context, builder, values[place])
            return builder.extract_value(array.shape, axis)

        def entry(place: int, e: Any, kind: Any) -> Any:
            stored = signature.args[place].dtype
            value = context.unpack_value(builder, stored, address(place, e))
            return context.cast(builder, value, stored, kind)

        simd, c = Vectors(builder, ir.DoubleType(), 64, SPAN), values[3]
        mask = simd.first(builder.sub(length(2, 1), c))
        total = cgutils.alloca_once_value(builder, simd.zero)
        with cgutils.for_range(builder, length(0, 0)) as e:
            factor, j = simd.repeat(entry(0, e.index, types.float64)), entry(1, e.index, types.intp)
            row = simd.load(address(2, j, c), mask)
            builder.store(simd.multiply_add(factor, row, builder.load(total)), total)
        simd.store(builder.load(total), address(4, c.type(0)), simd.first(c.type(SPAN)))

    return types.void(x, at, V, types.intp, out), emit
