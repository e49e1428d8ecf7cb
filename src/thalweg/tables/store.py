"""Typed pieces: in memory while they fit, and in a private file after that."""

import io
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO

import polars as pl

from thalweg.errors import InputError

# Values may take this share of the memory; the fit needs the rest for its own blocks.
VALUES_SHARE = 0.25
ALWAYS_FITS = 64 << 20


@contextmanager
def writing_scratch() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write a working file in {tempfile.gettempdir()}: {error.strerror or error}. "
            "Free some space there, or set TMPDIR to a folder that has more."
        ) from error


def scratch_file(owner: object) -> IO[bytes]:
    """A file that only this process can open, and that the system removes however it ends."""
    file = tempfile.TemporaryFile(prefix="thalweg-")  # noqa: SIM115
    weakref.finalize(owner, file.close)
    return file


class Store:
    def __init__(self, memory: int | None) -> None:
        self._memory = memory
        self._frames: list[pl.DataFrame] = []
        self._bytes = 0.0
        self._file: IO[bytes] | None = None
        self._extents: list[tuple[int, int]] = []  # offset and size
        self._lock = threading.Lock()

    @property
    def in_memory(self) -> bool:
        return self._file is None

    @cached_property
    def _budget(self) -> float:
        if self._memory is not None:
            return self._memory * VALUES_SHARE
        import psutil

        return psutil.virtual_memory().available / 2 * VALUES_SHARE

    def add(self, frame: pl.DataFrame) -> None:
        self._frames.append(frame)
        self._bytes += frame.estimated_size()
        if (self._memory is not None or self._bytes > ALWAYS_FITS) and self._bytes > self._budget:
            with writing_scratch():
                self._spill()

    def _spill(self) -> None:
        self._file = self._file or scratch_file(self)
        while self._frames:
            packed = self._frames.pop(0).write_ipc(None).getbuffer()
            self._extents.append((self._file.tell(), len(packed)))
            self._file.write(packed)
        self._file.flush()

    def __iter__(self) -> Iterator[pl.DataFrame]:
        yield from self._frames
        for offset, size in self._extents:
            assert self._file is not None
            # Read rather than mapped: mapped pages would count towards the resident size.
            with self._lock:
                self._file.seek(offset)
                packed = self._file.read(size)
            yield pl.read_ipc(io.BytesIO(packed))
