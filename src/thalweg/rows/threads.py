"""One thread pool for everything, with BLAS held to a single thread while it works.

Work is cut up by its size alone and results are taken in order, so the number of threads changes
the time and never a bit of the answer.
"""

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from threadpoolctl import ThreadpoolController

from thalweg.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("limit", default=None)
# Set inside shared-out work only. It tells long work there that its caller has given up.
_abandoned: ContextVar[list[bool] | None] = ContextVar("abandoned", default=None)


@cache
def _libraries(scipy_loaded: bool) -> list[Any]:
    """The BLAS libraries of this process. SciPy brings one of its own, so look again after it."""
    return ThreadpoolController().select(user_api="blas").lib_controllers


class SerialBlas:
    """A context that holds BLAS to one thread until the last of its users has left."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.allowed: dict[str, tuple[Any, int]] = {}  # each library's threads before we came

    def __enter__(self) -> None:
        with self.lock:
            # A module is listed as soon as another thread begins to import it.
            for library in _libraries(hasattr(sys.modules.get("scipy.linalg"), "blas")):
                if library.filepath not in self.allowed:
                    self.allowed[library.filepath] = library, library.get_num_threads()
                    library.set_num_threads(1)
            self.users += 1  # last: after an interruption above, the next to leave restores all

    def __exit__(self, *exception: object) -> None:
        with self.lock:
            self.users = max(self.users - 1, 0)
            if not self.users:
                self._restore()

    def _restore(self) -> None:
        while self.allowed:
            library, threads = self.allowed.popitem()[1]
            library.set_num_threads(threads)

    def forget(self) -> None:
        """Start afresh in a forked child, where the threads that held BLAS do not exist."""
        self.lock, self.users = threading.Lock(), 0
        self._restore()


serial_blas = SerialBlas()


def scipy_linalg() -> Any:
    """`scipy.linalg`, imported on first need, with its BLAS held like NumPy's."""
    import scipy.linalg

    with serial_blas:
        return scipy.linalg


@contextmanager
def limit_threads(count: int | None) -> Iterator[None]:
    """Use exactly `count` threads within this context. None leaves the choice to the machine."""
    if count is not None and count < 1:
        raise InputError(f"The number of threads must be at least 1, not {count}.")
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


def one_thread_if(on_device: bool) -> AbstractContextManager[None]:
    """Keep a GPU's work off the pool. CuPy's current device and stream belong to the calling
    thread, and each further thread would hold a tile's temporaries to no purpose."""
    return limit_threads(1) if on_device else nullcontext()


def thread_count() -> int:
    """How many threads work that starts here may use."""
    if _abandoned.get() is not None:
        return 1  # already on the pool, whose other threads are busy with our siblings
    if limit := _limit.get():
        return limit
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    if (asked := os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()).isdigit():
        limits.append(int(asked))
    with serial_blas:  # threadpoolctl and joblib state their limits by setting BLAS's
        limits += [threads for _, threads in list(serial_blas.allowed.values())]
    return max(min(limits), 1)


def check_interrupt() -> None:
    """Stop long work on a pool thread once its caller has failed or been interrupted."""
    abandoned = _abandoned.get()
    if abandoned is not None and abandoned[0]:
        raise CancelledError


class _Task(Generic[Result]):
    """A call that is offered to the pool, and that its owner may take back.

    A `Future` can do that too, but its bookkeeping takes as long as a small prediction.
    """

    def __init__(self, call: Callable[[], Result]) -> None:
        self.unclaimed = [call]  # only one thread can pop it
        self.with_helper = threading.Lock()
        self.results: list[Result] = []  # taken out again, since a busy pool still lists the task
        self.error: BaseException | None = None

    def run_unless_begun(self, kept: type[BaseException] = Exception) -> None:
        """An error of the kind that is `kept` is raised in its turn, after any earlier item's."""
        try:
            call = self.unclaimed.pop()
        except IndexError:
            return
        try:
            self.results.append(call())
        except kept as error:
            self.error = error

    def wait(self) -> None:
        """Until no helper has it, or ever will."""
        self.unclaimed.clear()
        with self.with_helper:
            pass


@cache
def _pool(threads: int) -> SimpleQueue[_Task[Any]]:
    """Where to offer tasks to the helpers of a caller, who is one of the `threads` itself."""
    offers: SimpleQueue[_Task[Any]] = SimpleQueue()

    def help_with(task: _Task[Any]) -> None:  # apart from the loop, which would keep its result
        with task.with_helper:
            task.run_unless_begun(BaseException)

    def serve() -> None:
        while True:
            help_with(offers.get())

    for _ in range(threads - 1):
        threading.Thread(target=serve, name="thalweg", daemon=True).start()
    return offers


def in_order(
    function: Callable[[Item], Result], items: Sequence[Item], ahead: int = 2
) -> Generator[Result, None, None]:
    """Yield `function(item)` for each item, computed up to `ahead` items a thread in advance."""
    with serial_blas:
        threads = thread_count() if len(items) > 1 else 1
        if threads == 1:
            for item in items:
                check_interrupt()
                yield function(item)
            return

        abandoned, pool = [False], _pool(threads)

        def work(item: Item) -> Result:
            _abandoned.set(abandoned)
            return function(item)

        pending: deque[_Task[Result]] = deque()
        try:
            for i, item in enumerate(items):
                pending.append(_Task(partial(copy_context().run, work, item)))
                if i:  # the caller would take the first back anyway
                    pool.put(pending[-1])
                if len(pending) >= ahead * threads:
                    yield _first(pending)
            while pending:
                yield _first(pending)
        finally:
            abandoned[0] = True
            for task in reversed(pending):
                task.wait()


def _first(pending: deque[_Task[Result]]) -> Result:
    """The oldest task's result. The caller works meanwhile: waking costs more than a short task."""
    oldest = pending[0]
    for task in pending:
        if oldest.results or oldest.error is not None:
            break
        task.run_unless_begun()
    oldest.wait()  # while it is still listed, so that an interruption sees it out
    pending.popleft()
    if oldest.error is not None:
        raise oldest.error
    return oldest.results.pop()


def even_share(count: int, most: int) -> int:
    """A size, up to `most`, that cuts `count` things into one piece or an even number of equal
    ones, so that no thread is left with a last piece alone."""
    return most if count <= most else math.ceil(count / (2 * math.ceil(count / (2 * most))))


def side_by_side(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`[function(item) for item in items]`, one item a thread: folds, networks, class pairs."""
    listed = list(items)
    return list(in_order(function, listed, ahead=len(listed)))


def _after_fork() -> None:
    _pool.cache_clear()
    serial_blas.forget()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
