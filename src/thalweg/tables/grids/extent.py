"""A run of a file's bytes, which a Dask worker can read for itself from a shared file system."""

import os
import zlib
from dataclasses import dataclass
from typing import IO, Self

from thalweg.errors import InputError

FINGERPRINT = 1 << 16  # bytes


@dataclass(frozen=True)
class Extent:
    path: str
    start: int
    size: int
    checksum: int

    @classmethod
    def holding(cls, lines: bytes, name: str, start: int) -> Self | None:
        """The place of these lines, unless they were unpacked, transcoded or piped to us."""
        if name == "-" or not os.path.isfile(name):
            return None
        found = cls(os.path.abspath(name), start, len(lines), zlib.crc32(lines))
        with open(name, "rb") as file:
            return found if found._lines(file) == lines else None

    @classmethod
    def end_of(cls, name: str) -> Self | None:
        """A file's last bytes, by which a Parquet file can be told from any other."""
        if not os.path.isfile(name):
            return None
        start = max(os.path.getsize(name) - FINGERPRINT, 0)
        with open(name, "rb") as file:
            end = cls(name, start, FINGERPRINT, 0)._lines(file)
        return cls(os.path.abspath(name), start, FINGERPRINT, zlib.crc32(end))

    def _lines(self, file: IO[bytes]) -> bytes:
        file.seek(self.start)
        lines = file.read(self.size)
        return lines if lines.endswith(b"\n") else lines + b"\n"

    def read(self) -> bytes:
        advice = "With --scheduler, every worker must find the same file at that path."
        try:
            with open(self.path, "rb") as file:
                lines = self._lines(file)
        except OSError as error:
            problem = f"A worker cannot read {self.path}: {error.strerror}."
            raise InputError(f"{problem} {advice}") from None
        if zlib.crc32(lines) != self.checksum:
            raise InputError(f"A worker found other contents in {self.path}. {advice}")
        return lines

    def open(self) -> IO[bytes]:
        """The whole file, once it is known to be the right one."""
        self.read()
        return open(self.path, "rb")
