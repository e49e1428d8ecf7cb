"""A text file as blocks of whole rows in UTF-8, each of which can be parsed by itself."""

import codecs
from collections.abc import Iterator

import numpy as np

from thalweg.errors import InputError
from thalweg.progress import task
from thalweg.tables import limits
from thalweg.tables.grids.decoding import Decoder, encoding_of, is_ascii
from thalweg.tables.grids.grid import Opener

SAMPLE_BYTES, FEWEST_SAMPLED_LINES = 1 << 16, 12


class Text:
    """It can be read any number of times."""

    def __init__(self, name: str, opener: Opener, encoding: str | None) -> None:
        self.name, self._opener = name, opener
        # None for as long as only ASCII has been seen.
        self.encoding = encoding and codecs.lookup(encoding).name

    def sample(self, size: int) -> str:
        """The first lines of the first block of `size` bytes."""
        block, end = next(self.blocks(size)), 0
        for _ in range(FEWEST_SAMPLED_LINES):
            end = block.find(b"\n", end) + 1 or len(block)
        return block[: max(end, block.rfind(b"\n", 0, SAMPLE_BYTES) + 1)].decode()

    def blocks(self, size: int) -> Iterator[bytes]:
        """Of about `size` bytes. Each ends in a newline that is outside quotes."""
        rest, decoder = b"", None
        for index, (chunk, is_last) in enumerate(self._chunks(size)):
            if not index and self.encoding == "utf-8" and chunk.startswith(codecs.BOM_UTF8):
                self.encoding = "utf-8-sig"
            if self.encoding or not is_ascii(chunk):
                self.encoding = self.encoding or encoding_of(chunk, self.name)
                decoder = decoder or Decoder(self.name, self.encoding)
                chunk = decoder(chunk, is_last)
            block = rest + chunk if index else chunk.removeprefix(codecs.BOM_UTF8)
            if b"\n" not in block:  # an old Mac ends its lines in \r; the last may yet get its \n
                block = block[:-1].replace(b"\r", b"\n") + block[-1:]
            if is_last:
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

    def _chunks(self, size: int) -> Iterator[tuple[bytes, bool]]:
        """Each with whether it is the last, which is never tiny, so closing rows stay together."""
        with self._opener() as file:
            start, total, is_last = 0, file.seek(0, 2), False
            with task(f"Reading {self.name}", total) as advance:
                while not is_last:
                    # A chunk that ends with a line need not be copied to cut it there.
                    end = file.seek(start + size) + len(file.readline(SAMPLE_BYTES))
                    is_last = total - end < SAMPLE_BYTES
                    file.seek(start)
                    yield file.read((total if is_last else end) - start), is_last
                    advance(end - start)
                    start = end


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


def windows(block: bytes, overlap: int = 0) -> Iterator[np.ndarray]:
    """The bytes as arrays that are small enough for work on them to stay in the cache."""
    text, size = np.frombuffer(block, np.uint8), 1 << 18
    return (text[start : start + size + overlap] for start in range(0, len(text), size))


def occurrences(mark: str, block: bytes) -> int:
    """`block.count(mark)`, several times faster."""
    return sum(int(np.count_nonzero(text == ord(mark))) for text in windows(block))
