"""From the bytes of a text file to blocks of whole rows in UTF-8."""

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import IO

import numpy as np

from thalweg.errors import InputError
from thalweg.progress import task
from thalweg.tables import limits
from thalweg.tables.grids.archives import packing_of, unpacked

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

SAMPLE_BYTES = 1 << 16


class Text:
    """A text file, perhaps compressed, that can be read any number of times."""

    def __init__(self, name: str, opener: Opener, encoding: str | None, block_bytes: int) -> None:
        self.name, self._opener, self.block_bytes = name, opener, block_bytes
        self.encoding = encoding  # None for as long as only ASCII has been seen
        self.has_bom = False
        self.packing = ""  # such as "gzip"
        self.is_exhausted = False  # whether the last block has been handed out

    def blocks(self) -> Iterator[bytes]:
        """Each block ends in a newline that is outside quotes."""
        rest, is_first = b"", True
        for chunk, is_last in self._decoded():
            block = rest + chunk
            if is_first:
                self.has_bom = block.startswith(codecs.BOM_UTF8) or self.has_bom
                block, is_first = block.removeprefix(codecs.BOM_UTF8), False
            if b"\n" not in block and b"\r" in block[:-1]:
                block = block[:-1].replace(b"\r", b"\n") + block[-1:]
            if is_last:
                self.is_exhausted = True
                yield block if block.endswith(b"\n") else block + b"\n"
                return
            end = _end_of_rows(block)
            block, rest = block[:end], block[end:]
            if len(rest) > limits.MAX_ROW_BYTES:
                raise InputError(
                    f"{self.name} has a row longer than the limit of {limits.MAX_ROW_BYTES:,} "
                    "bytes. It may not be a table."
                )
            if block:
                yield block

    def _decoded(self) -> Iterator[tuple[bytes, bool]]:
        decoder = None
        for chunk, is_last in self._chunks():
            has_nul = b"\0" in chunk
            if self.encoding is None and (has_nul or not chunk.isascii()):
                self.encoding = self._detect(chunk)
            if self.encoding is not None:
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                chunk = self._transcode(chunk, decoder, is_last)
            if has_nul and b"\0" in chunk:
                raise self._not_text()
            yield chunk, is_last

    def _transcode(self, chunk: bytes, decoder: codecs.IncrementalDecoder, is_last: bool) -> bytes:
        try:
            text = decoder.decode(chunk, is_last)
            return chunk if self.encoding == "utf-8" else text.encode()
        except UnicodeError as error:
            at = getattr(error, "start", 0)
            near = chunk[max(at - 15, 0) : at + 15].decode("ascii", "replace")
            raise InputError(
                f"{self.name} is not all in {self.encoding}: see {near!r}. Give --encoding, "
                "such as --encoding windows-1252, or save the file as UTF-8."
            ) from None

    def _detect(self, chunk: bytes) -> str:
        import chardet

        sample = chunk[:SAMPLE_BYTES] if b"\0" in chunk else _words(chunk)
        found = chardet.detect(
            sample,
            max_bytes=len(chunk),
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            prefer_superset=True,
            empty_input_encoding="windows-1252",
        )
        if found["encoding"] is None:
            raise self._not_text()
        return found["encoding"].lower()

    def _not_text(self) -> InputError:
        return InputError(
            f"{self.name} is not a table that Thalweg can read: it holds binary data. "
            "Save it as CSV, a workbook, Parquet or JSON Lines."
        )

    def _chunks(self) -> Iterator[tuple[bytes, bool]]:
        """Unpacked bytes. The last chunk is never tiny, so that closing rows stay together."""
        with self._opener() as file, task(f"Reading {self.name}", file.seek(0, 2)) as advance:
            file.seek(0)
            self.packing = packing_of(file.read(8))
            done = file.seek(0)
            for chunk, is_last in (
                unpacked(self.name, file, self.packing, self.block_bytes, SAMPLE_BYTES)
                if self.packing
                else self._whole_lines(file)
            ):
                advance(file.tell() - done)
                done = file.tell()
                yield chunk, is_last

    def _whole_lines(self, file: IO[bytes]) -> Iterator[tuple[bytes, bool]]:
        """Looking for the line's end before reading spares every later copy of the chunk."""
        start, size, is_last = 0, file.seek(0, 2), False
        while not is_last:
            end = file.seek(start + self.block_bytes) + len(file.readline(SAMPLE_BYTES))
            is_last = size - end < SAMPLE_BYTES
            file.seek(start)
            yield file.read((size if is_last else end) - start), is_last
            start = end


def _words(chunk: bytes) -> bytes:
    """chardet judges language, so it is shown words. A table's digits and signs mislead it."""
    top, *lines = chunk.splitlines()
    text = b" ".join([top, *[line for line in lines if not line.isascii()][:500]])
    return b" ".join(dict.fromkeys(re.findall(rb"[@-\xff]{3,}|[\x80-\xff]{2}", text)))


def stretches(block: bytes, overlap: int = 0) -> Iterator[np.ndarray]:
    """The bytes as arrays that are small enough for work on them to stay in the cache."""
    text, size = np.frombuffer(block, np.uint8), 1 << 18
    return (text[start : start + size + overlap] for start in range(0, len(text), size))


def occurrences(mark: str, block: bytes) -> int:
    """`block.count(mark)`, several times faster."""
    return sum(int(np.count_nonzero(text == ord(mark))) for text in stretches(block))


def _end_of_rows(block: bytes) -> int:
    """The end of the last line that closes all quotes, or of the last line if one is a stray."""
    last = end = block.rfind(b"\n") + 1
    quotes = occurrences('"', block) - block.count(b'"', end) if b'"' in block else 0
    while quotes % 2:
        start = block.rfind(b"\n", 0, block.rfind(b'"', 0, end)) + 1
        if last - start > limits.MAX_CELL_BYTES:
            return last
        quotes -= block.count(b'"', start, end)
        end = start
    return end
