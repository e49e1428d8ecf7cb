"""The operations that a `Tape` records, as kernels that allocate nothing.

A line of a program holds an operation's address, the address of its result C, and its other
arguments. Each operation is given those arguments, and the batch: the address of its row numbers,
their count, a random key, and the address of some room. Every array is float32, and strides are
counted in entries.
"""

import math
from typing import Any

import numpy as np

from thalweg.kernels.addresses import floats, int32s, int64s, matrix, prefetch
from thalweg.kernels.compiler import addressed_kernel, inner_kernel
from thalweg.kernels.product import VECTOR_BYTES, product

ADD, SUBTRACT, MULTIPLY, DIVIDE, MAXIMUM, MINIMUM, GREATER, EQUAL, COPYSIGN, EXP, LOG = range(11)
FIELDS = 11

# The part of B that a product keeps in the nearest cache, which is larger beside wider vectors.
PANEL = (128, 64) if VECTOR_BYTES == 64 else (192, 32)
ZERO, ONE = np.float32(0), np.float32(1)
# The series of 2ᶠ, highest power first. It is good to 1e-7 for |f| ≤ ½.
SERIES = tuple(np.float32(math.log(2) ** k / math.factorial(k)) for k in range(6, -1, -1))
LOG2_E, LEAST_POWER, MOST_POWER = map(np.float32, (1 / math.log(2), -80, 127))


@inner_kernel
def _exp(x: Any) -> Any:
    """eˣ as 2ᵏ·2ᶠ, which vectorises. Results stay clear of the slow subnormal numbers."""
    power = x * LOG2_E
    power = LEAST_POWER if power < LEAST_POWER else MOST_POWER if power > MOST_POWER else power
    k, total = np.rint(power), ZERO
    for coefficient in SERIES:
        total = total * (power - k) + coefficient
    return total * np.int32((np.int32(k) + 127) << 23).view(np.float32)


@addressed_kernel
def each(op: Any, batch: Any) -> None:
    """C = A ∘ B, a run of entries at a time. An operand whose step is 0 repeats its first run."""
    C, code, A, B, size, run, da, db = op[1], op[2], op[3], op[4], op[5], op[6], op[7], op[8]
    for start in range(0, size, run):
        n = min(run, size - start)
        c = floats(C + 4 * start)
        a, b = floats(A + 4 * start * da), floats(B + 4 * start * db)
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


@inner_kernel
def _copy(C: int, A: int, n: int, across: int) -> None:
    c, a = floats(C), floats(A)
    if across == 1:  # which vectorises
        for j in range(n):
            c[j] = a[j]
    else:
        for j in range(n):
            c[j] = a[j * across]


@inner_kernel
def _clear(C: int, n: int) -> None:
    c = floats(C)
    for j in range(n):
        c[j] = 0


@addressed_kernel
def spread(op: Any, batch: Any) -> None:
    """A compact copy of a matrix with any strides."""
    C, A, down, across, m, n = op[1], op[2], op[3], op[4], op[5], op[6]
    for i in range(m):
        _copy(C + 4 * i * n, A + 4 * i * down, n, across)


@addressed_kernel
def take(op: Any, batch: Any) -> None:
    """The batch's rows of A, then rows of zeros if it is short."""
    C, A, down, across, m, n = op[1], op[2], op[3], op[4], op[5], op[6]
    rows, count = int64s(batch[0]), batch[1]
    for i in range(count):  # shuffled rows lie far apart, so ask for them all at once
        for j in range(0, min(n, 64) + 15, 16):
            prefetch(A + 4 * (rows[i] * down + j))
    for i in range(count):
        _copy(C + 4 * i * n, A + 4 * rows[i] * down, n, across)
    _clear(C + 4 * count * n, (m - count) * n)


@addressed_kernel
def matmul(op: Any, batch: Any) -> None:
    """C = A·B. Each panel of B is first copied to the room, unless it is compact already."""
    C, A, a_down, a_across, B, b_down, b_across = op[1], op[2], op[3], op[4], op[5], op[6], op[7]
    m, n, k, room = op[8], op[9], op[10], batch[3]
    for j in range(0, n, PANEL[1]):
        width = min(PANEL[1], n - j)
        for i in range(0, k, PANEL[0]):
            height, panel, down = min(PANEL[0], k - i), B + 4 * (i * b_down + j * b_across), b_down
            if b_across != 1 or b_down > PANEL[1]:
                for row in range(height):
                    _copy(room + 4 * row * width, panel + 4 * row * b_down, width, b_across)
                panel, down = room, width
            left = matrix(A + 4 * i * a_across, m, height, a_down, a_across)
            right = matrix(panel, height, width, down, 1)
            product(left, right, matrix(C + 4 * j, m, width, n, 1), i > 0)


@addressed_kernel
def sparse_matmul(op: Any, batch: Any) -> None:
    """C = S·B or Sᵀ·B, where S is the batch's rows of a CSR matrix."""
    C, data, indices, starts = op[1], floats(op[2]), int32s(op[3]), int64s(op[4])
    transposed, B, m, n, rows = op[5], op[6], op[7], op[8], int64s(batch[0])
    _clear(C, m * n)
    for i in range(batch[1]):
        for entry in range(starts[rows[i]], starts[rows[i] + 1]):
            to, of = (indices[entry], i) if transposed else (i, indices[entry])
            c, b, factor = floats(C + 4 * n * to), floats(B + 4 * n * of), data[entry]
            for j in range(n):
                c[j] += factor * b[j]


@addressed_kernel
def along_rows(op: Any, batch: Any) -> None:
    """The sum of each row, or its greatest entry."""
    c, A, m, n, adding = floats(op[1]), op[2], op[3], op[4], op[5] == ADD
    for i in range(m):
        a = floats(A + 4 * i * n)
        result = a[0]
        for j in range(1, n):
            result = result + a[j] if adding else max(result, a[j])
        c[i] = result


@addressed_kernel
def mask(op: Any, batch: Any) -> None:
    """1 / keep with probability `keep`, else 0: a hash of the key and each entry's place."""
    c, keep, size, start = floats(op[1]), floats(op[2])[0], op[3], np.uint32(batch[2] + op[4])
    limit, kept = np.uint32(keep * (2.0**32 - 1)), ONE / keep
    for i in range(size):
        x = np.uint32((start + np.uint32(i)) * np.uint32(0x9E3779B1))
        x = np.uint32((x ^ (x >> np.uint32(16))) * np.uint32(0x85EBCA6B))
        x = np.uint32((x ^ (x >> np.uint32(13))) * np.uint32(0xC2B2AE35))
        c[i] = kept if x <= limit else ZERO
