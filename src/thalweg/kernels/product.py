"""The matrix product of cache-sized tiles, for use inside other kernels.

BLAS repacks its operands on every call, which costs as much as the product when they are thin.
Here a patch of C stays in vector registers while rows of B stream past it:

    for k:  for each row r of the patch:  C[r, j : j + w] += A[r, k] · B[k, j : j + w]

Numba's vectoriser does not find this arrangement, so the patch is spelt out in vector operations.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from thalweg.kernels.compiler import inner_kernel
from thalweg.kernels.instructions import INDEX, LANE, emit_call, emit_loop, emit_repeat

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
VECTOR_BYTES = 64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16
# A patch and one row of B must fit the registers: there are 32 with AVX-512 or Arm, else 16.
PATCH_ROWS = 6
PATCH_VECTORS = 4 if "+avx512f" in _FEATURES or "+neon" in _FEATURES else 2
MASKS_ARE_FREE = "+avx512f" in _FEATURES  # elsewhere, a patch of whole vectors goes without


class Vectors:
    """Emits the vector operations of one floating-point type."""

    def __init__(self, builder: Any, scalar: Any, bits: int, lanes: int = 0) -> None:
        self.builder, self.lanes = builder, lanes or VECTOR_BYTES * 8 // bits
        self.type = ir.VectorType(scalar, self.lanes)
        self.suffix = f"v{self.lanes}{scalar.intrinsic_name}"
        self.zero = ir.Constant(self.type, None)

    def repeat(self, scalar: Any) -> Any:
        return emit_repeat(self.builder, scalar, self.lanes)

    def first(self, count: Any) -> Any:
        """A mask of the first `count` lanes."""
        lane = ir.Constant(ir.VectorType(LANE, self.lanes), list(range(self.lanes)))
        return self.builder.icmp_signed("<", lane, self.repeat(self.builder.trunc(count, LANE)))

    def load(self, address: Any, mask: Any) -> Any:
        name = f"llvm.masked.load.{self.suffix}.p0"
        return emit_call(self.builder, name, self.type, address, LANE(1), mask, self.zero)

    def store(self, value: Any, address: Any, mask: Any) -> None:
        name = f"llvm.masked.store.{self.suffix}.p0"
        emit_call(self.builder, name, ir.VoidType(), value, address, LANE(1), mask)

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        return emit_call(self.builder, f"llvm.fmuladd.{self.suffix}", self.type, a, b, c)


class Pairs(Vectors):
    """Each 32-bit lane of a factor holds two 16-bit integers, and their two products are added."""

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        builder, count = self.builder, 2 * self.lanes
        halves, wide = ir.VectorType(ir.IntType(16), count), ir.VectorType(LANE, count)
        both = builder.mul(*(builder.sext(builder.bitcast(x, halves), wide) for x in (a, b)))
        even, odd = (
            builder.shuffle_vector(both, both, self.type(list(range(first, count, 2))))
            for first in (0, 1)
        )
        return builder.add(c, builder.add(even, odd))


def _emit_patch(
    context: Any, builder: Any, signature: Any, values: Any, vectors: int, whole: bool
) -> None:
    """C[i : i + PATCH_ROWS, j : j + vectors·lanes] (+)= A·B, cut off at the edges of C.

    If it is `whole`, it stops short of the right edge, or at it.
    """
    kinds, (i, j, accumulate) = signature.args[:3], values[3:]
    A, B, C = (context.make_array(t)(context, builder, v) for t, v in zip(kinds, values))  # noqa: B905
    dtype = kinds[2].dtype
    kind, add = (Pairs, builder.add) if dtype == types.int32 else (Vectors, builder.fadd)
    simd = kind(builder, context.get_value_type(dtype), dtype.bitwidth)
    height, width = cgutils.unpack_tuple(builder, C.shape)

    def address(array: Any, row: Any, column: Any, vector: int = 0) -> Any:
        shape, strides = (cgutils.unpack_tuple(builder, t) for t in (array.shape, array.strides))
        entry = cgutils.get_item_pointer2(
            context, builder, array.data, shape, strides, "A", [row, column]
        )
        return builder.gep(entry, [INDEX(vector * simd.lanes)])

    # Past the bottom edge the last row is repeated, which stores the same numbers again.
    last = builder.sub(height, INDEX(1))
    rows = [builder.add(i, INDEX(r)) for r in range(PATCH_ROWS)]
    rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]
    remainder = builder.sub(builder.sub(width, j), INDEX((vectors - 1) * simd.lanes))
    counts = [INDEX(simd.lanes)] * (vectors - 1) + [INDEX(simd.lanes) if whole else remainder]
    masks = list(map(simd.first, counts))
    places = [(row, v) for row in rows for v in range(vectors)]
    sums = [cgutils.alloca_once_value(builder, simd.zero) for _ in places]

    with emit_loop(builder, builder.extract_value(B.shape, 0)) as k:
        b = [simd.load(address(B, k, j, v), masks[v]) for v in range(vectors)]
        for (row, v), total in zip(places, sums, strict=True):
            a = simd.repeat(builder.load(address(A, row, k)))
            builder.store(simd.multiply_add(a, b[v], builder.load(total)), total)
    with builder.if_then(accumulate):
        for (row, v), total in zip(places, sums, strict=True):
            before = simd.load(address(C, row, j, v), masks[v])
            builder.store(add(before, builder.load(total)), total)
    for (row, v), total in zip(places, sums, strict=True):
        simd.store(builder.load(total), address(C, row, j, v), masks[v])


@intrinsic  # type: ignore[untyped-decorator]
def _patch(typing: Any, A: Any, B: Any, C: Any, i: Any, j: Any, accumulate: Any) -> Any:
    """The widest patch that column j onwards has use for."""
    if not A.dtype == B.dtype == C.dtype in (types.float32, types.float64, types.int32):
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        lanes = VECTOR_BYTES * 8 // C.dtype.bitwidth
        shape = context.make_array(C)(context, builder, values[2]).shape
        left = builder.sub(builder.extract_value(shape, 1), values[4])
        done = builder.append_basic_block()
        for vectors in range(PATCH_VECTORS, 0, -1):
            for whole in (False,) if MASKS_ARE_FREE else (True, False):
                fewest = vectors * lanes if whole else (vectors - 1) * lanes + 1
                with builder.if_then(builder.icmp_signed(">=", left, INDEX(fewest))):
                    _emit_patch(context, builder, signature, values, vectors, whole)
                    builder.branch(done)
        builder.branch(done)
        builder.position_at_end(done)

    return types.void(A, B, C, types.intp, types.intp, types.boolean), emit


@inner_kernel
def product(A: Any, B: Any, C: Any, accumulate: bool) -> None:
    """C = A·B, or C += A·B. All are float32, all float64, or all int32 as in `Pairs`.

    A may have any strides, a transpose included; each row of B and of C must be contiguous.
    """
    for j in range(0, C.shape[1], PATCH_VECTORS * VECTOR_BYTES // C.itemsize):
        for i in range(0, C.shape[0], PATCH_ROWS):
            _patch(A, B, C, i, j, accumulate)
