"""How much memory a job may take, and what it can therefore afford."""

import re
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

from thalweg.errors import InputError
from thalweg.rows.threads import limit_threads, thread_count

ALWAYS_FITS = 64 << 20  # bytes; for so few, nobody need ask what is free
PROGRAM = 300_000_000  # bytes that Python, the libraries and the compiled kernels take
FOR_A_THREAD = 200_000_000  # bytes


@dataclass
class Budget:
    given: int | None = None  # by --memory

    @cached_property
    def total(self) -> float:
        """What was given, or else half of what was free when first asked."""
        if self.given is not None:
            return self.given
        import psutil

        return psutil.virtual_memory().available / 2

    @property
    def for_data(self) -> float:
        """What the program itself leaves."""
        return max(self.total - PROGRAM, self.total / 4)

    def holds(self, size: float, share: float) -> bool:
        """Whether so many bytes are within this share of what is there for data."""
        return (self.given is None and size <= ALWAYS_FITS) or size <= share * self.for_data

    def threads(self, each: float = 0) -> AbstractContextManager[None]:
        """A context with only as many threads as there is room for, if `each` takes so much."""
        if self.given is None and each <= ALWAYS_FITS:
            return nullcontext()
        room = int(self.for_data // max(each, FOR_A_THREAD))
        return limit_threads(min(thread_count(), max(room, 1)))


def size_in_bytes(size: Any) -> int | None:
    if size is None:
        return None
    if isinstance(size, Real) and 0 < float(size) < float("inf"):
        return int(float(size))
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) *([kmgt])(i?)b?", str(size).strip().lower())):
        raise InputError(f"--memory {size}: give a size with its unit, such as 800MB or 2GB.")
    return int(float(found[1]) * (1024 if found[3] else 1000) ** ("kmgt".index(found[2]) + 1))
