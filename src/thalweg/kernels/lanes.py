"""Steps over many columns at once, which Numba's vectoriser does not find.

Every array here is C-contiguous. A tile or a panel is float32, and has `WIDTH` columns.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from thalweg.kernels.instructions import INDEX, LANE, emit_call, emit_repeat

WIDTH = 64  # so that one bit for each column fills a word
RUN = 32  # columns of float64
SIDE = 8  # of a square that is transposed in registers

_DOUBLES = ir.VectorType(ir.DoubleType(), RUN)


def _arrays(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    return [
        context.make_array(kind)(context, builder, value)
        for kind, value in zip(signature.args, values, strict=True)
        if isinstance(kind, types.Array)
    ]


def _address(builder: Any, array: Any, row: Any, column: int = 0) -> Any:
    start = builder.mul(row, cgutils.unpack_tuple(builder, array.shape)[-1])
    return builder.gep(array.data, [builder.add(start, INDEX(column))])


def _load(builder: Any, array: Any, row: Any, column: int = 0, lanes: int = WIDTH) -> Any:
    vector = ir.VectorType(ir.FloatType(), lanes)
    return builder.load(_address(builder, array, row, column), align=4, typ=vector)


def _store(builder: Any, value: Any, array: Any, row: Any, column: int = 0) -> None:
    place = builder.bitcast(_address(builder, array, row, column), value.type.as_pointer())
    builder.store(value, place, align=4)


def _absolute(builder: Any, vector: Any, kind: str) -> Any:
    return emit_call(builder, f"llvm.fabs.v{vector.type.count}{kind}", vector.type, vector)


@intrinsic  # type: ignore[untyped-decorator]
def not_above(typing: Any, tile: Any, i: Any, limit: Any) -> Any:
    """A word whose bit j is set unless tile[i, j] > limit. So a NaN sets its bit."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        [tile] = _arrays(context, builder, signature, values)
        row, limit = _load(builder, tile, values[1]), emit_repeat(builder, values[2], WIDTH)
        return builder.bitcast(builder.fcmp_unordered("<=", row, limit), INDEX)

    return types.int64(tile, types.intp, types.float32), emit


@intrinsic  # type: ignore[untyped-decorator]
def absolute_sums(typing: Any, rows: Any, panel: Any, tile: Any, i: Any, d: Any) -> Any:
    """tile[i, j] = Σₖ |rows[i, k] − panel[k, j]| over the first d values of k."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        (rows, panel, tile), (i, d) = _arrays(context, builder, signature, values), values[3:]
        vector = ir.VectorType(ir.FloatType(), WIDTH)
        total = cgutils.alloca_once_value(builder, ir.Constant(vector, None))
        with cgutils.for_range(builder, d) as k:
            entry = builder.load(builder.gep(_address(builder, rows, i), [k.index]))
            gap = builder.fsub(emit_repeat(builder, entry, WIDTH), _load(builder, panel, k.index))
            builder.store(builder.fadd(builder.load(total), _absolute(builder, gap, "f32")), total)
        _store(builder, builder.load(total), tile, i)

    return types.void(rows, panel, tile, types.intp, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def squares_from_dots(typing: Any, rows: Any, panel: Any, tile: Any, i: Any, h: Any) -> Any:
    """tile[i] = rows[i, h + 1] + panel[h + 1] − 2·rows[i, h]·panel[h]·(tile[i], read as int32)."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        (rows, panel, tile), (i, h) = _arrays(context, builder, signature, values), values[3:]
        step, norm = (builder.load(builder.gep(_address(builder, rows, i, c), [h])) for c in (0, 1))
        factor = emit_repeat(builder, builder.fmul(step, step.type(-2)), WIDTH)
        dots = builder.bitcast(_load(builder, tile, i), ir.VectorType(LANE, WIDTH))
        dots = builder.fmul(builder.sitofp(dots, factor.type), _load(builder, panel, h))
        norms = builder.fadd(emit_repeat(builder, norm, WIDTH), _load(builder, panel, h, WIDTH))
        name = f"llvm.fmuladd.v{WIDTH}f32"
        _store(builder, emit_call(builder, name, factor.type, factor, dots, norms), tile, i)

    return types.void(rows, panel, tile, types.intp, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def box_costs(typing: Any, q: Any, low: Any, high: Any, start: Any, p: Any, out: Any) -> Any:
    """out[j] = Σₖ gapᵖ in order of k, from the point q to each of RUN boxes, in float64.

    Box j spans low[k, start + j] to high[k, start + j]. Where those are equal it is a point.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        (q, low, high, out), (start, p) = _arrays(context, builder, signature, values), values[3:5]
        total = cgutils.alloca_once_value(builder, ir.Constant(_DOUBLES, None))
        squared = builder.icmp_signed("==", p, INDEX(2))
        with cgutils.for_range(builder, builder.extract_value(q.shape, 0)) as k:
            nearest = entry = emit_repeat(
                builder, builder.load(builder.gep(q.data, [k.index])), RUN
            )
            for side, beyond in ((low, "<"), (high, ">")):
                place = builder.gep(_address(builder, side, k.index), [start])
                edge = builder.load(place, align=8, typ=_DOUBLES)
                nearest = builder.select(builder.fcmp_ordered(beyond, nearest, edge), edge, nearest)
            gap = builder.fsub(entry, nearest)
            term = builder.select(squared, builder.fmul(gap, gap), _absolute(builder, gap, "f64"))
            builder.store(builder.fadd(builder.load(total), term), total)
        _store(builder, builder.load(total), out, INDEX(0))

    return types.void(q, low, high, types.intp, types.intp, out), emit


@intrinsic  # type: ignore[untyped-decorator]
def least_within(typing: Any, costs: Any, among: Any, limit: Any) -> Any:
    """Of RUN costs, the least whose bit is set in `among` and that is ≤ limit; or else RUN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        [costs], word = _arrays(context, builder, signature, values), ir.IntType(RUN)
        among = builder.bitcast(builder.trunc(values[1], word), ir.VectorType(ir.IntType(1), RUN))
        costs = builder.load(costs.data, align=8, typ=_DOUBLES)
        # Numbers that are not negative are in the order of their bits, which reduce faster.
        bits = builder.bitcast(costs, ir.VectorType(INDEX, RUN))
        limit = builder.bitcast(values[2], INDEX)
        bits = builder.select(among, bits, emit_repeat(builder, INDEX(2**63 - 1), RUN))
        least = emit_call(builder, f"llvm.vector.reduce.smin.v{RUN}i64", INDEX, bits)
        places = builder.bitcast(
            builder.icmp_signed("==", bits, emit_repeat(builder, least, RUN)), word
        )
        first = builder.zext(builder.cttz(places, ir.IntType(1)(0)), INDEX)
        return builder.select(builder.icmp_signed("<=", least, limit), first, INDEX(RUN))

    return types.intp(costs, types.int64, types.float64), emit


@intrinsic  # type: ignore[untyped-decorator]
def two_least(typing: Any, tile: Any, least: Any, where: Any) -> Any:
    """Each column's least two entries go to least[0] and least[1]; the least's row, to `where`."""
    lanes = WIDTH // 2  # three vectors of any more would not fit the registers of AVX2

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        tile, least, where = _arrays(context, builder, signature, values)
        far = emit_repeat(builder, ir.FloatType()(float("inf")), lanes)
        for column in range(0, WIDTH, lanes):
            starts = far, far, emit_repeat(builder, LANE(0), lanes)
            state = [cgutils.alloca_once_value(builder, start) for start in starts]
            with cgutils.for_range(builder, builder.extract_value(tile.shape, 0)) as r:
                first, second, row = map(builder.load, state)
                entry = _load(builder, tile, r.index, column, lanes)
                wins = builder.fcmp_ordered("<", entry, first)
                loser = builder.select(builder.fcmp_ordered(">", first, entry), first, entry)
                this_row = emit_repeat(builder, builder.trunc(r.index, LANE), lanes)
                runner_up = builder.select(builder.fcmp_ordered("<", loser, second), loser, second)
                builder.store(builder.select(wins, entry, first), state[0])
                builder.store(runner_up, state[1])
                builder.store(builder.select(wins, this_row, row), state[2])
            for slot, array, place in zip(state, (least, least, where), (0, 1, 0), strict=True):
                _store(builder, builder.load(slot), array, INDEX(place), column)

    return types.void(tile, least, where), emit


@intrinsic  # type: ignore[untyped-decorator]
def turn_square(typing: Any, X: Any, origin: Any, scale: Any, panel: Any, i: Any, j: Any) -> Any:
    """panel[j + c, i + r] = scale·(X[i + r, j + c] − origin[j + c]), for r and c below SIDE.

    X may be float32 or float64, and only each of its rows need be contiguous.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        (X, origin, panel), (i, j) = _arrays(context, builder, signature, values), values[4:]
        shape, strides = (cgutils.unpack_tuple(builder, t) for t in (X.shape, X.strides))
        entry, doubles, floats = (
            ir.VectorType(kind, SIDE)
            for kind in (X.data.type.pointee, ir.DoubleType(), ir.FloatType())
        )
        centre = builder.load(builder.gep(origin.data, [j]), align=8, typ=doubles)
        rows, scale = [], emit_repeat(builder, values[2], SIDE)
        for r in range(SIDE):
            place = [builder.add(i, INDEX(r)), j]
            x = cgutils.get_item_pointer2(context, builder, X.data, shape, strides, "A", place)
            x = builder.fpext(builder.load(x, align=4, typ=entry), doubles)
            rows.append(builder.fptrunc(builder.fmul(builder.fsub(x, centre), scale), floats))
        # Swapping the corners of squares of side 2, 4 and 8 makes a transposition.
        lanes = ir.VectorType(LANE, SIDE)
        for s in (1, 2, 4):
            rows = [
                builder.shuffle_vector(
                    rows[r],
                    rows[r ^ s],
                    lanes([SIDE + (c ^ s) if (r ^ c) & s else c for c in range(SIDE)]),
                )
                for r in range(SIDE)
            ]
        for c, column in enumerate(rows):
            start = builder.gep(_address(builder, panel, builder.add(j, INDEX(c))), [i])
            builder.store(column, builder.bitcast(start, floats.as_pointer()), align=4)

    return types.void(X, origin, types.float64, panel, types.intp, types.intp), emit
