"""Array code, run once on stand-ins, becomes a program that `replay` can run again and again.

A `Tape` plays the part of the namespace `xp`, and a `Value` that of an array. An operation on them
computes nothing: it sets aside a buffer for its result and writes a line of the program. So the
mathematics is written once, and a whole epoch of it runs without the interpreter or its lock.
`operations` says what a line holds.
"""

import math
import weakref
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partialmethod
from typing import Any

import numpy as np

from thalweg.kernels import operations as ops
from thalweg.kernels.addresses import address_of, call
from thalweg.kernels.compiler import inner_kernel
from thalweg.kernels.distances import aligned

RUN = 1024  # copies of a constant that are stored, to be read again and again like an array


@inner_kernel
def replay(program: Any, batch: Any) -> None:
    for line in range(len(program)):
        call(program[line, 0], program[line], batch)


def zeros(*shape: int) -> Any:
    """Float32 zeros that start on a cache line."""
    return aligned(shape, np.float32, np.zeros)


def _place(array: Any) -> tuple[int, int, int]:
    """The address of a matrix, and its strides in entries."""
    return array.ctypes.data, array.strides[0] // 4, array.strides[1] // 4


class Lease:
    """Held by every view of a result. When the last has gone, the buffer can serve again."""

    def __init__(self, line: int) -> None:
        self.line = line  # of the program, which writes the result


class Value:
    """An array whose entries will be there when the program runs."""

    __array_ufunc__ = None
    dtype = np.float32

    def __init__(self, tape: "Tape", array: Any, lease: Lease | None = None) -> None:
        self.tape, self.array, self.lease, self.shape = tape, array, lease, array.shape

    @property
    def address(self) -> int:
        return self.array.ctypes.data

    def view(self, array: Any) -> "Value":
        return Value(self.tape, array, self.lease)

    def __getitem__(self, key: Any) -> "Value":
        return self.view(self.array[key])

    @property
    def T(self) -> "Value":
        return self.view(self.array.T)

    def __matmul__(self, other: "Value") -> "Value":
        (m, k), n = self.shape, other.shape[1]
        if not k:
            return self.tape.given(zeros(m, n))
        return self.tape.write(
            ops.matmul, (m, n), *_place(self.array), *_place(other.array), m, n, k
        )

    def _with(self, code: int, other: Any) -> "Value":
        return self.tape.each(code, self, other)

    __add__ = __radd__ = partialmethod(_with, ops.ADD)
    __mul__ = __rmul__ = partialmethod(_with, ops.MULTIPLY)
    __sub__ = partialmethod(_with, ops.SUBTRACT)
    __truediv__ = partialmethod(_with, ops.DIVIDE)
    __gt__ = partialmethod(_with, ops.GREATER)
    __eq__ = partialmethod(_with, ops.EQUAL)

    def __rsub__(self, other: float) -> "Value":
        return self.tape.each(ops.SUBTRACT, other, self)

    def __rtruediv__(self, other: float) -> "Value":
        return self.tape.each(ops.DIVIDE, other, self)

    def __neg__(self) -> "Value":
        return self.tape.each(ops.MULTIPLY, self, -1)

    def __pow__(self, power: int) -> "Value":
        return self if power == 1 else self.tape.each(ops.MULTIPLY, self, self ** (power - 1))


@dataclass(frozen=True)
class SparseValue:
    """The batch's rows of a CSR matrix, which are read where they lie."""

    tape: "Tape"
    arrays: tuple[Any, Any, Any]
    shape: tuple[int, int]
    transposed: bool = False

    @property
    def T(self) -> "SparseValue":
        return replace(self, shape=self.shape[::-1], transposed=not self.transposed)

    def __matmul__(self, other: Value) -> Value:
        S, shape = (array.ctypes.data for array in self.arrays), (self.shape[0], other.shape[1])
        return self.tape.write(ops.sparse_matmul, shape, *S, self.transposed, other.address, *shape)


class Tape:
    """Records a program for batches of so many rows. It must outlive the program's last run."""

    def __init__(self, rows: int) -> None:
        self.rows = rows
        self.program: list[list[int]] = []
        self.kept: list[Any] = []  # everything whose address the program holds
        self.free: defaultdict[int, list[Any]] = defaultdict(list)  # buffers, by size

    def given(self, array: Any) -> Value:
        self.kept.append(array)
        return Value(self, array)

    def write(self, operation: Any, shape: tuple[int, ...], *fields: int) -> Value:
        """Add a line to the program, and return its result."""
        size, lease = math.prod(shape), Lease(len(self.program))
        free = self.free[size]
        buffer = free.pop() if free else self.given(zeros(size)).array
        weakref.finalize(lease, free.append, buffer)
        line = [address_of(operation), buffer.ctypes.data, *fields]
        self.program.append(line + [0] * (ops.FIELDS - len(line)))
        return Value(self, buffer.reshape(shape), lease)

    def store(self, results: Any, flat: Any) -> int:
        """Redirect final results, in nested lists, to lie end to end in `flat`. Returns the end."""
        if isinstance(results, Value):
            assert results.lease
            self.program[results.lease.line][1] = self.given(flat).address
            return results.array.size
        end = 0
        for result in results:
            end += self.store(result, flat[end:])
        return end

    def take(self, data: Any) -> Value | SparseValue:
        """The batch's rows of a float32 matrix, dense or CSR."""
        shape = self.rows, data.shape[1]
        if isinstance(data, np.ndarray):
            place = _place(self.given(np.require(data, np.float32, "A")).array)
            return self.write(ops.take, shape, *place, *shape)
        kinds = (data.data, np.float32), (data.indices, np.int32), (data.indptr, np.int64)
        self.kept.append(tuple(np.ascontiguousarray(*kind) for kind in kinds))
        return SparseValue(self, self.kept[-1], shape)

    def mask(self, units: int, keep: float) -> Value:
        """A new dropout mask on every run."""
        m, chance = self.rows, self._full(keep, 1).address
        return self.write(ops.mask, (m, units), chance, m * units, len(self.program) << 26)

    def _full(self, number: float, *shape: int) -> Value:
        array = zeros(*shape)
        array[...] = number
        return self.given(array)

    def each(self, code: int, *operands: Any) -> Value:
        """An operation entry by entry, with NumPy's broadcasting."""
        shape = np.broadcast_shapes(*(x.shape for x in operands if isinstance(x, Value)))
        size = run = math.prod(shape)
        held = []  # with each operand, 1 if it moves along with the result or 0 if it repeats
        for x in (operands[0], operands[-1]):
            if not isinstance(x, Value):
                run = min(run, RUN)
                held.append((self._full(x, run), 0))
            elif x.shape == shape and x.array.flags.c_contiguous:
                held.append((x, 1))
            elif x.shape == shape[1:] and shape[1] >= 32:
                run = shape[1]
                held.append((x, 0))
            else:
                place = _place(np.broadcast_to(x.array, shape))
                held.append((self.write(ops.spread, shape, *place, *shape), 1))
        (a, da), (b, db) = held
        return self.write(ops.each, shape, code, a.address, b.address, size, run, da, db)

    # As much of the array API as the passes and the losses use.

    maximum = partialmethod(each, ops.MAXIMUM)
    minimum = partialmethod(each, ops.MINIMUM)
    copysign = partialmethod(each, ops.COPYSIGN)
    exp = partialmethod(each, ops.EXP)
    log = partialmethod(each, ops.LOG)
    concat: Any = staticmethod(list)  # for `store`, which lays the pieces end to end anyway

    def abs(self, x: Value) -> Value:
        return self.copysign(x, 1)

    def log1p(self, x: Value) -> Value:
        return self.log(1 + x)

    def tanh(self, x: Value) -> Value:
        return 1 - 2 / (self.exp(x + x) + 1)

    def astype(self, x: Value, dtype: Any) -> Value:
        return x  # comparisons already give 0 or 1

    def reshape(self, x: Value, shape: tuple[int, ...]) -> Value:
        return x.view(x.array.reshape(shape, copy=False))

    def _along_rows(self, code: int, x: Value, axis: int | None, keepdims: bool = False) -> Value:
        m, n = x.array.reshape((1, -1) if axis is None else x.shape, copy=False).shape
        return self.write(ops.along_rows, (m, 1) if keepdims else (m,), x.address, m, n, code)

    max = partialmethod(_along_rows, ops.MAXIMUM)

    def sum(self, x: Value, axis: int | None = None, keepdims: bool = False) -> Value:
        if axis == 0:
            return (self._full(1, 1, x.shape[0]) @ x)[0]
        return self._along_rows(ops.ADD, x, axis, keepdims)
