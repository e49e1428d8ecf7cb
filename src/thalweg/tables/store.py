"""Typed pieces: in memory while they fit, and in a private file after that."""

import io
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

import polars as pl

from thalweg.errors import InputError
from thalweg.tables.budget import Budget

# Values may take this share of the memory; the fit needs the rest for its own blocks.
VALUES_SHARE = 0.25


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
    weakref.finalize(owner, _close, file)
    return file


def _close(file: IO[bytes]) -> None:
    with suppress(OSError):  # a full disk refuses the last bytes again, and has been reported
        file.close()


class Store:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._frames: list[pl.DataFrame] = []
        self._bytes = 0.0
        self._file: IO[bytes] | None = None
        self._extents: list[tuple[int, int]] = []  # offset and size
        self._lock = threading.Lock()

    @property
    def in_memory(self) -> bool:
        return self._file is None

    def add(self, frame: pl.DataFrame) -> None:
        self._frames.append(frame)
        self._bytes += frame.estimated_size()
        if not self._budget.holds(self._bytes, VALUES_SHARE):
            with writing_scratch():
                self._spill()

    def _spill(self) -> None:
        self._file = self._file or scratch_file(self)
        while self._frames:
            packed = self._frames.pop(0).write_ipc(None).getbuffer()
            self._extents.append((self._file.tell(), len(packed)))
            self._file.write(packed)
        self._file.flush()

    def __len__(self) -> int:
        return len(self._frames) + len(self._extents)

    def __getitem__(self, index: int) -> pl.DataFrame:
        if self._file is None:
            return self._frames[index]
        offset, size = self._extents[index]
        # Read rather than mapped: mapped pages would count towards the resident size.
        with self._lock:
            self._file.seek(offset)
            packed = self._file.read(size)
        return pl.read_ipc(io.BytesIO(packed))
