"""Steps over the 64 columns of a float32 tile at once, which Numba's vectoriser does not find.

Every array here is C-contiguous, and each of its rows has `WIDTH` entries unless it is a query.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

WIDTH = 64  # so that one bit for each column fills a word

_INDEX, _LANE = ir.IntType(64), ir.IntType(32)


def _arrays(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    return [
        context.make_array(kind)(context, builder, value)
        for kind, value in zip(signature.args, values, strict=True)
        if isinstance(kind, types.Array)
    ]


def _address(builder: Any, array: Any, row: Any, column: int = 0) -> Any:
    start = builder.mul(row, cgutils.unpack_tuple(builder, array.shape)[-1])
    return builder.gep(array.data, [builder.add(start, _INDEX(column))])


def _load(builder: Any, array: Any, row: Any, column: int = 0, lanes: int = WIDTH) -> Any:
    vector = ir.VectorType(ir.FloatType(), lanes)
    return builder.load(_address(builder, array, row, column), align=4, typ=vector)


def _store(builder: Any, value: Any, array: Any, row: Any, column: int = 0) -> None:
    place = builder.bitcast(_address(builder, array, row, column), value.type.as_pointer())
    builder.store(value, place, align=4)


def _repeat(builder: Any, scalar: Any, lanes: int = WIDTH) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), None)
    first = builder.insert_element(empty, scalar, _LANE(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_LANE, lanes), None))


@intrinsic  # type: ignore[untyped-decorator]
def not_above(typing: Any, tile: Any, i: Any, limit: Any) -> Any:
    """A word whose bit j is set unless tile[i, j] > limit. So a NaN sets its bit."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        [tile] = _arrays(context, builder, signature, values)
        row, limit = _load(builder, tile, values[1]), _repeat(builder, values[2])
        return builder.bitcast(builder.fcmp_unordered("<=", row, limit), _INDEX)

    return types.int64(tile, types.intp, types.float32), emit


@intrinsic  # type: ignore[untyped-decorator]
def absolute_sums(typing: Any, rows: Any, panel: Any, tile: Any, i: Any, d: Any) -> Any:
    """tile[i, j] = Σₖ |rows[i, k] − panel[k, j]| over the first d values of k."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        (rows, panel, tile), (i, d) = _arrays(context, builder, signature, values), values[3:]
        vector = ir.VectorType(ir.FloatType(), WIDTH)
        absolute = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector]), f"llvm.fabs.v{WIDTH}f32"
        )
        total = cgutils.alloca_once_value(builder, ir.Constant(vector, None))
        with cgutils.for_range(builder, d) as k:
            entry = builder.load(builder.gep(_address(builder, rows, i), [k.index]))
            gap = builder.fsub(_repeat(builder, entry), _load(builder, panel, k.index))
            builder.store(builder.fadd(builder.load(total), builder.call(absolute, [gap])), total)
        _store(builder, builder.load(total), tile, i)

    return types.void(rows, panel, tile, types.intp, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def two_least(typing: Any, tile: Any, least: Any, where: Any) -> Any:
    """Each column's least two entries go to least[0] and least[1]; the least's row, to `where`."""
    lanes = WIDTH // 2  # three vectors of any more would not fit the registers of AVX2

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        tile, least, where = _arrays(context, builder, signature, values)
        far = _repeat(builder, ir.FloatType()(float("inf")), lanes)
        for column in range(0, WIDTH, lanes):
            starts = far, far, _repeat(builder, _LANE(0), lanes)
            state = [cgutils.alloca_once_value(builder, start) for start in starts]
            with cgutils.for_range(builder, builder.extract_value(tile.shape, 0)) as r:
                first, second, row = map(builder.load, state)
                entry = _load(builder, tile, r.index, column, lanes)
                wins = builder.fcmp_ordered("<", entry, first)
                loser = builder.select(builder.fcmp_ordered(">", first, entry), first, entry)
                this_row = _repeat(builder, builder.trunc(r.index, _LANE), lanes)
                runner_up = builder.select(builder.fcmp_ordered("<", loser, second), loser, second)
                builder.store(builder.select(wins, entry, first), state[0])
                builder.store(runner_up, state[1])
                builder.store(builder.select(wins, this_row, row), state[2])
            for slot, array, place in zip(state, (least, least, where), (0, 1, 0), strict=True):
                _store(builder, builder.load(slot), array, _INDEX(place), column)

    return types.void(tile, least, where), emit
