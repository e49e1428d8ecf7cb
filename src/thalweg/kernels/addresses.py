"""Raw addresses, inside kernels: the numbers that lie at one, or the function that starts there."""

from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from thalweg.kernels.instructions import NEAREST_CACHE, emit_prefetch


def _pointer_to(kind: Any) -> Any:
    def typed(typing: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.inttoptr(values[0], context.get_value_type(signature.return_type))

        return types.CPointer(kind)(types.int64), emit

    return intrinsic(typed)


floats, int32s, int64s = map(_pointer_to, (types.float32, types.int32, types.int64))


@intrinsic  # type: ignore[untyped-decorator]
def matrix(typing: Any, address: Any, m: Any, n: Any, down: Any, across: Any) -> Any:
    """The m × n float32 array at an address, with strides given in entries."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, size = context.make_array(signature.return_type)(context, builder), values[0].type(4)
        data = builder.inttoptr(values[0], array.data.type)
        strides = [builder.mul(stride, size) for stride in values[3:]]
        populate_array(array, data, list(values[1:3]), strides, size, meminfo=None)
        return array._getvalue()

    return types.float32[:, :](*[types.int64] * 5), emit


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing: Any, address: Any) -> Any:
    """Start to bring an address into the cache. Any address is harmless."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        emit_prefetch(builder, builder.inttoptr(values[0], cgutils.voidptr_t), NEAREST_CACHE)

    return types.void(types.int64), emit


@cache
def address_of(function: Any) -> int:
    """Where to `call` a kernel that takes two pointers to integers."""
    compiled = function.get_compile_result(types.void(*[types.CPointer(types.int64)] * 2))
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_cfunc_wrapper_name)


@intrinsic  # type: ignore[untyped-decorator]
def call(typing: Any, address: Any, first: Any, second: Any) -> Any:
    """Call a kernel on two arrays. By name, Numba would compile it anew into every caller."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arrays = zip(signature.args[1:], values[1:], strict=True)
        data = [context.make_array(kind)(context, builder, value).data for kind, value in arrays]
        kind = ir.FunctionType(context.get_value_type(types.none), [d.type for d in data])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), data)

    return types.void(types.int64, first, second), emit
