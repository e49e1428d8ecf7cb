"""Long work announces itself here; the command line listens and draws the bars."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Protocol


class Advance(Protocol):
    def __call__(self, steps: float = 1, status: str = "") -> None:
        """Record `steps` more of the total, and a short status such as the current loss."""


Listener = Callable[[str, float | None], AbstractContextManager[Advance]]

COMPILING = "Compiling for this machine (first use only)"

_listeners: list[Listener] = []


def task(title: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Announce work of `total` steps: `with task("Reading", size) as advance: ...`."""
    return _listeners[-1](title, total) if _listeners else nullcontext(ignore)


def ignore(steps: float = 1, status: str = "") -> None:
    """The `Advance` of work that nobody watches."""


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the tasks of every thread to `listener`."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
