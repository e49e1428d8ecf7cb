"""LLVM instructions that Numba has no spelling for, which an intrinsic emits with its `builder`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba.core import cgutils

INDEX, LANE = ir.IntType(64), ir.IntType(32)
NEAREST_CACHE, SECOND_CACHE = 3, 2


def emit_call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Call one of LLVM's own functions, which returns the type `result`."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def emit_address(context: Any, builder: Any, kind: Any, value: Any, *index: Any) -> Any:
    """Of an entry of the array `value`, whose Numba type is `kind`."""
    return cgutils.get_item_pointer(
        context, builder, kind, context.make_array(kind)(context, builder, value), index
    )


def emit_repeat(builder: Any, scalar: Any, lanes: int) -> Any:
    """A vector with `scalar` in every lane."""
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), None)
    first = builder.insert_element(empty, scalar, LANE(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(LANE, lanes), None))


def emit_prefetch(builder: Any, pointer: Any, cache: int) -> None:
    """A hint that the data at `pointer` will be read."""
    to_read, as_data, pointer = LANE(0), LANE(1), builder.bitcast(pointer, cgutils.voidptr_t)
    emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, to_read, LANE(cache), as_data)


@contextmanager
def emit_loop(builder: Any, count: Any) -> Iterator[Any]:
    """A loop over range(count) that LLVM does not unroll, for a body that fills the registers."""
    with cgutils.for_range(builder, count) as loop:
        yield loop.index
        last = builder.block
    module = builder.module
    hints = ir.MDValue(module, [], name=str(len(module.metadata)))
    hints.operands = hints, module.add_metadata(["llvm.loop.unroll.disable"])
    last.terminator.set_metadata("llvm.loop", hints)
