"""Replays the array operations that a `Tape` recorded, with no Python and no allocation.

A program has a row for each operation: its code, the addresses of its result C and its operands
A and B, the sizes m, n and k, and the operands' strides in entries. Every array is float32.
"""

import math
from typing import Any

import numpy as np
from numba import carray, types
from numba.extending import intrinsic
from numpy.lib.stride_tricks import as_strided

from thalweg.kernels.compiler import kernel
from thalweg.kernels.product import product

ADD, SUBTRACT, MULTIPLY, DIVIDE, MAXIMUM, MINIMUM, GREATER, EQUAL, COPYSIGN, EXP, LOG = range(11)
PRODUCT, SPARSE_PRODUCT, SPARSE_TRANSPOSED, TAKE, SPREAD, SUM, MAX, MASK = range(11, 19)
FIELDS = 11

PANEL = (128, 64)  # the part of B that a product keeps in the nearest cache
ZERO, ONE = np.float32(0), np.float32(1)
# The series of 2ᶠ, highest power first. It is good to 1e-7 for |f| ≤ ½.
SERIES = tuple(np.float32(math.log(2) ** k / math.factorial(k)) for k in range(6, -1, -1))
LOG2_E, LEAST_POWER, MOST_POWER = np.float32([1 / math.log(2), -80, 127])


@intrinsic  # type: ignore[untyped-decorator]
def _pointer(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(signature.return_type))

    return types.voidptr(types.int64), emit


@kernel
def _floats(address: int, count: int) -> Any:
    return carray(_pointer(address), count, np.float32)


@kernel
def _matrix(address: int, m: int, n: int, down: int, across: int) -> Any:
    return as_strided(_floats(address, 1), (m, n), (4 * down, 4 * across))


@kernel
def _exp(x: Any) -> Any:
    """eˣ as 2ᵏ·2ᶠ, which vectorises. Results stay clear of the slow subnormal numbers."""
    power = x * LOG2_E
    power = LEAST_POWER if power < LEAST_POWER else MOST_POWER if power > MOST_POWER else power
    k, total = np.rint(power), ZERO
    for coefficient in SERIES:
        total = total * (power - k) + coefficient
    return total * np.int32((np.int32(k) + 127) << 23).view(np.float32)


@kernel
def _each(code: int, C: int, A: int, B: int, size: int, run: int, da: int, db: int) -> None:
    """C = A ∘ B, a run of entries at a time. An operand whose step is 0 repeats its first run."""
    for start in range(0, size, run):
        n = min(run, size - start)
        c = _floats(C + 4 * start, n)
        a, b = _floats(A + 4 * start * da, n), _floats(B + 4 * start * db, n)
        if code == ADD:
            for i in range(n):
                c[i] = a[i] + b[i]
        elif code == SUBTRACT:
            for i in range(n):
                c[i] = a[i] - b[i]
        elif code == MULTIPLY:
            for i in range(n):
                c[i] = a[i] * b[i]
        elif code == DIVIDE:
            for i in range(n):
                c[i] = a[i] / b[i]
        elif code == MAXIMUM:
            for i in range(n):
                c[i] = b[i] if a[i] < b[i] else a[i]
        elif code == MINIMUM:
            for i in range(n):
                c[i] = b[i] if a[i] > b[i] else a[i]
        elif code == GREATER:
            for i in range(n):
                c[i] = ONE if a[i] > b[i] else ZERO
        elif code == EQUAL:
            for i in range(n):
                c[i] = ONE if a[i] == b[i] else ZERO
        elif code == COPYSIGN:
            for i in range(n):
                c[i] = math.copysign(a[i], b[i])
        elif code == EXP:
            for i in range(n):
                c[i] = _exp(a[i])
        else:
            for i in range(n):
                c[i] = math.log(a[i])


@kernel
def _product(op: Any, room: int) -> None:
    """C = A·B. Each panel of B is first copied to `room`, unless it is compact already."""
    _, C, A, B, m, n, k, a_down, a_across, b_down, b_across = op
    for j in range(0, n, PANEL[1]):
        width = min(PANEL[1], n - j)
        for i in range(0, k, PANEL[0]):
            height, corner, down = min(PANEL[0], k - i), B + 4 * (i * b_down + j * b_across), b_down
            if b_across != 1 or b_down > PANEL[1]:
                _spread(room, corner, height, width, b_down, b_across)
                corner, down = room, width
            left = _matrix(A + 4 * i * a_across, m, height, a_down, a_across)
            right = _matrix(corner, height, width, down, 1)
            product(left, right, _matrix(C + 4 * j, m, width, n, 1), i > 0)


@kernel
def _spread(C: int, A: int, m: int, n: int, down: int, across: int) -> None:
    """A compact copy of a matrix with any strides."""
    for i in range(m):
        c, a = _floats(C + 4 * i * n, n), _floats(A + 4 * i * down, n * across + 1)
        if across == 1:
            for j in range(n):
                c[j] = a[j]
        else:
            for j in range(n):
                c[j] = a[np.uint64(j * across)]


@kernel
def _add_multiple(C: int, A: int, factor: Any, n: int) -> None:
    c, a = _floats(C, n), _floats(A, n)
    for j in range(n):
        c[j] += factor * a[j]


@kernel
def _sparse_product(op: Any, rows: Any) -> None:
    """C = S·B or Sᵀ·B, where S is these rows of a CSR matrix."""
    code, C, data, B, m, n, stored, indices, starts, count, _ = op
    values, columns = _floats(data, stored), carray(_pointer(indices), stored, np.int32)
    first = carray(_pointer(starts), count + 1, np.int64)
    _floats(C, m * n)[:] = 0
    for i, row in enumerate(rows):
        for entry in range(first[row], first[row + 1]):
            to, of = (i, columns[entry]) if code == SPARSE_PRODUCT else (columns[entry], i)
            _add_multiple(C + 4 * n * to, B + 4 * n * of, values[entry], n)


@kernel
def _mask(c: Any, keep: Any, key: int) -> None:
    """1 / keep with probability `keep`, else 0: a hash of the key and each entry's place."""
    start, limit, kept = np.uint32(key), np.uint32(keep * (2.0**32 - 1)), ONE / keep
    for i in range(len(c)):
        x = np.uint32((start + np.uint32(i)) * np.uint32(0x9E3779B1))
        x = np.uint32((x ^ (x >> np.uint32(16))) * np.uint32(0x85EBCA6B))
        x = np.uint32((x ^ (x >> np.uint32(13))) * np.uint32(0xC2B2AE35))
        c[i] = kept if x <= limit else ZERO


@kernel
def replay(program: Any, rows: Any, key: int, room: int) -> None:
    """Run a program on some `rows` of its data; rows short of its batch are taken as zeros."""
    for line in range(len(program)):
        op = program[line]
        code, C, A, B, m, n, _, down, across, _, _ = op
        if code < PRODUCT:
            _each(code, C, A, B, m, n, down, across)
        elif code == PRODUCT:
            _product(op, room)
        elif code <= SPARSE_TRANSPOSED:
            _sparse_product(op, rows)
        elif code == TAKE:
            for i, row in enumerate(rows):
                _spread(C + 4 * i * n, A + 4 * row * down, 1, n, 0, across)
            _floats(C, m * n)[len(rows) * n :] = 0
        elif code == SPREAD:
            _spread(C, A, m, n, down, across)
        elif code == MASK:
            _mask(_floats(C, m * n), _floats(A, 1)[0], key + line * 0x61C88647)
        else:
            c = _floats(C, m)
            for i in range(m):
                a = _floats(A + 4 * i * n, n)
                result = a[0]
                for j in range(1, n):
                    result = result + a[j] if code == SUM else max(result, a[j])
                c[i] = result
