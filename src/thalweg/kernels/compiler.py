"""How every kernel is compiled. A user waits for it once, so nothing is compiled needlessly."""

import gc
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from threading import current_thread, main_thread
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from thalweg import progress
from thalweg.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which is what lets them vectorise; NaN and infinity keep their meaning.
REORDER = {"reassoc", "contract"}


def kernel(function: Function) -> Function:
    """Compile a serial loop that releases the GIL, so that the row layer's pool can share it out.

    It may make arrays, by `np.empty` or `np.zeros` alone.
    """
    return _outer(function, fastmath=REORDER)


def exact_kernel(function: Function) -> Function:
    """Like `kernel`, but every operation rounds just as it is written."""
    return _outer(function, fastmath=False)


def addressed_kernel(function: Function) -> Function:
    """A `kernel` that others call by its address."""
    return _outer(function, fastmath=REORDER, no_cfunc_wrapper=False, no_cpython_wrapper=True)


def inner_kernel(function: Function) -> Function:
    """A part of other kernels, which Python must not call. It neither makes nor returns arrays."""
    return _inner(function, fastmath=REORDER)


def exact_inner_kernel(function: Function) -> Function:
    """Like `inner_kernel`, but every operation rounds just as it is written."""
    return _inner(function, fastmath=False, forceinline=True)


def _outer(function: Function, **options: Any) -> Function:
    # Counts of references are atomic, and slow both to compile and to run.
    counted = not {"empty", "zeros"}.isdisjoint(function.__code__.co_names)
    options = {"_nrt": counted, "no_cfunc_wrapper": True} | options
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # Others' extensions of Numba can wait until there is something to compile.
    compiled._compilation_chain_init_hook = lambda: None
    for method in ("compile", "_compile_for_args"):
        setattr(compiled, method, _signals_held()(getattr(compiled, method)))
    with suppress(RuntimeError):  # raised when no folder is writable; then each process compiles
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


@contextmanager
def _signals_held() -> Iterator[None]:
    """Let Ctrl-C wait until a kernel is ready. Raised inside Numba, it is lost in a callback from
    LLVM, or leaves a lock held on which every other thread then waits for ever."""
    caught: list[int] = []
    with ExitStack() as restore:
        restore.callback(lambda: signal.raise_signal(caught[0]) if caught else None)
        for number in (signal.SIGINT, signal.SIGTERM):
            if current_thread() is main_thread() and callable(signal.getsignal(number)):
                handler = signal.signal(number, lambda number, _: caught.append(number))
                restore.callback(signal.signal, number, handler)
        yield


def _inner(function: Function, **options: Any) -> Function:
    options |= {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    compiled = numba.njit(error_model="numpy", pipeline_class=_InnerCompiler, **options)(function)
    return cast(Function, compiled)


class _Unfinished(JITCodeLibrary):  # type: ignore[misc]
    """Each caller takes a copy to optimise and to translate, so the original needs neither."""

    def _optimize_final_module(self) -> None:
        copy = self._shared_module = self._final_module.clone()
        for module, linkage in (copy, "linkonce_odr"), (self._final_module, "available_externally"):
            for function in module.functions:
                if not function.is_declaration:
                    function.linkage = linkage


class _InnerCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        state = self.state
        state.library = _Unfinished(state.targetctx.codegen(), state.func_id.func_qualname)
        return super().define_pipelines()


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says that we are compiling. Numba's own lock keeps these events properly nested."""

    def __init__(self) -> None:
        self.open: list[ExitStack] = []

    def on_start(self, compiling: Any) -> None:
        self.open.append(ExitStack())
        if len(self.open) == 1:
            self.open[0].enter_context(progress.task(progress.COMPILING))
            if gc.isenabled():  # hunting for cycles would take a tenth of the time
                gc.disable()
                self.open[0].callback(gc.enable)

    def on_end(self, compiling: Any) -> None:
        if self.open:
            self.open.pop().close()


event.register("numba:compile", _Announcer())
