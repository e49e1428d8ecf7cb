"""From the bytes of a text file to blocks of whole rows in UTF-8."""

import codecs
import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import IO

from thalweg.errors import InputError
from thalweg.progress import task
from thalweg.tables import limits

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

GZIP = b"\x1f\x8b"
SAMPLE_BYTES = 1 << 16
# A few accented letters fit many code pages. Another must beat the commonest by this confidence.
WESTERN, MIN_LEAD = "windows-1252", 0.03


class Text:
    """A text file, perhaps gzipped, that can be read any number of times."""

    def __init__(self, name: str, opener: Opener, encoding: str | None, block_bytes: int) -> None:
        self.name, self._opener, self._block_bytes = name, opener, block_bytes
        self.encoding = encoding  # None for as long as only ASCII has been seen
        self.has_bom = False
        self.is_packed = False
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
            return decoder.decode(chunk, is_last).encode()
        except UnicodeError as error:
            at = getattr(error, "start", 0)
            near = chunk[max(at - 15, 0) : at + 15].decode("ascii", "replace")
            raise InputError(
                f"{self.name} is not all in {self.encoding}: see {near!r}. Give --encoding, "
                "such as --encoding windows-1252, or save the file as UTF-8."
            ) from None

    def _detect(self, chunk: bytes) -> str:
        if b"\0" in chunk:
            sample = chunk[:SAMPLE_BYTES]
        elif _is_utf8(chunk):
            return "utf-8"
        else:  # only the cells that are not ASCII say anything about the code page
            lines = b"\n".join(line for line in chunk.splitlines() if not line.isascii())
            cells = re.split(rb'[,;\t\n"]', lines[: 8 * SAMPLE_BYTES])
            sample = b" ".join(cell for cell in cells if not cell.isascii())[:SAMPLE_BYTES] + b" "
        import chardet

        era = chardet.EncodingEra.MODERN_WEB
        found = chardet.detect_all(sample, True, encoding_era=era, prefer_superset=True)
        scores = {str(each["encoding"]).lower(): each["confidence"] for each in found[::-1]}
        best = found[0]["encoding"]
        if best is None:
            raise self._not_text()
        return (
            WESTERN if found[0]["confidence"] < scores.get(WESTERN, -1) + MIN_LEAD else best.lower()
        )

    def _not_text(self) -> InputError:
        return InputError(
            f"{self.name} is not a table that Thalweg can read: it holds binary data. "
            "Save it as CSV, a workbook, Parquet or JSON Lines."
        )

    def _chunks(self) -> Iterator[tuple[bytes, bool]]:
        """Unpacked bytes. The last chunk is never tiny, so that closing rows stay together."""
        with self._opener() as file, task(f"Reading {self.name}", file.seek(0, 2)) as advance:
            file.seek(0)
            self.is_packed = file.read(2) == GZIP
            done = unpacked = file.seek(0)
            stream = gzip.GzipFile(fileobj=file, mode="rb") if self.is_packed else file
            ahead = b""
            while True:
                try:
                    chunk = ahead + stream.read(self._block_bytes)
                    ahead = stream.read(SAMPLE_BYTES)
                except (OSError, EOFError, zlib.error) as error:
                    raise InputError(f"{self.name} is damaged or cut short: {error}.") from None
                advance(file.tell() - done)
                done, unpacked = file.tell(), unpacked + len(chunk)
                if unpacked > max(limits.ALWAYS_UNPACKED_BYTES, limits.MAX_UNPACKING_RATIO * done):
                    raise InputError(
                        f"{self.name} unpacks to over {limits.MAX_UNPACKING_RATIO} times its size, "
                        "which is the limit. If it is a real table, unpack it first."
                    )
                if len(ahead) < SAMPLE_BYTES:
                    yield chunk + ahead, True
                    return
                yield chunk, False


def _is_utf8(chunk: bytes) -> bool:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(chunk)
    except UnicodeDecodeError:
        return False
    return True


def _end_of_rows(block: bytes) -> int:
    """The end of the last line that closes all quotes, or of the last line if one is a stray."""
    last = end = block.rfind(b"\n") + 1
    quotes = block.count(b'"', 0, end) if b'"' in block else 0
    while quotes % 2:
        start = block.rfind(b"\n", 0, block.rfind(b'"', 0, end)) + 1
        if last - start > limits.MAX_CELL_BYTES:
            return last
        quotes -= block.count(b'"', start, end)
        end = start
    return end
