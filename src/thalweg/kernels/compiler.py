"""How every kernel is compiled."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, TypeVar, cast

import numba
import scipy.linalg  # noqa: F401  Numba loads SciPy's BLAS; load it now, so that the pool holds it
from numba.core import event

from thalweg import progress

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a serial loop that releases the GIL, so that the row layer's pool can share it out.

    Sums may be reordered, which is what lets them vectorise; NaN and infinity keep their meaning.
    """
    return _compile(function, fastmath={"reassoc", "contract"})


def exact_kernel(function: Function) -> Function:
    """Like `kernel`, but every operation rounds just as it is written."""
    return _compile(function, fastmath=False)


def bare_kernel(function: Function) -> Function:
    """An `exact_kernel` that makes no array, and so passes arrays on without counting references.

    The counts are atomic, and would cost more than a small function called in an inner loop.
    """
    return _compile(function, fastmath=False, _nrt=False, forceinline=True)


def inner_kernel(function: Function) -> Function:
    """A `kernel` that only other kernels call, and that makes no array. It compiles sooner."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    fastmath = {"reassoc", "contract"}
    return cast(Function, numba.njit(error_model="numpy", fastmath=fastmath, **options)(function))


def _compile(function: Function, **options: Any) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # raised when no folder is writable; then each process compiles
        compiled.enable_caching()
    return cast(Function, compiled)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says that we are compiling. Numba's own lock keeps these events properly nested."""

    def __init__(self) -> None:
        self.open: list[ExitStack] = []

    def on_start(self, compiling: Any) -> None:
        self.open.append(ExitStack())
        if len(self.open) == 1:
            self.open[0].enter_context(progress.task("Compiling for this machine (first use only)"))

    def on_end(self, compiling: Any) -> None:
        if self.open:
            self.open.pop().close()


event.register("numba:compile", _Announcer())
