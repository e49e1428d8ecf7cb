"""Threads that share short tasks, phase after phase, without ever going back to Python.

Every task of a phase must be done before the next phase starts. A thread takes its own task, and
then any that nobody has begun, so the work gets done however many threads there are. One that has
waited long stops, and the thread that it was waiting for carries on alone.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from thalweg.kernels.compiler import inner_kernel

LINE = 16  # counters lie this far apart, so that no two share a cache line
PATIENCE = 4_000_000  # looks at the board: a millisecond or two


def new_board(tasks: int) -> Any:
    """Counts the tasks done, and for each task the phases in which it has been begun."""
    return np.zeros((tasks + 1) * LINE, np.int64)


def _counter(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    board = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.gep(board.data, [values[1]])


def _atomic(operation: str) -> Any:
    def typed(typing: Any, board: Any, index: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            counter = _counter(context, builder, signature, values)
            return builder.atomic_rmw(operation, counter, values[2], "seq_cst")

        return types.int64(board, types.intp, types.int64), emit

    return intrinsic(typed)


_add, _raise_to = _atomic("add"), _atomic("max")  # each returns the value before


@intrinsic  # type: ignore[untyped-decorator]
def _read(typing: Any, board: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        counter = _counter(context, builder, signature, values)
        return builder.load_atomic(counter, "acquire", 8, typ=context.get_value_type(types.int64))

    return types.int64(board, types.intp), emit


@inner_kernel
def claim(board: Any, member: int, phases: int) -> tuple[int, int]:
    """The phase and the task that this member must do next; a phase of −1 means stop."""
    tasks, tried = len(board) // LINE - 1, 0
    for _ in range(PATIENCE):
        done = _read(board, 0)
        if done < tried * tasks:
            continue
        phase = done // tasks
        if phase == phases:
            break
        for turn in range(tasks):
            task = (member + turn) % tasks
            if _raise_to(board, (task + 1) * LINE, phase + 1) <= phase:
                return phase, task
        tried = phase + 1
    return -1, -1


@inner_kernel
def finish(board: Any) -> None:
    _add(board, 0, 1)
