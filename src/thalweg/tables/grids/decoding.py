"""Bytes to UTF-8. chardet names the encoding, unless the user does."""

import codecs
import io
import re
from itertools import filterfalse, islice

from thalweg.errors import InputError


def is_ascii(chunk: bytes) -> bool:
    """Whether the bytes need no decoding. UTF-16 spells ASCII with zeros in between."""
    return chunk.isascii() and b"\0" not in chunk


def encoding_of(chunk: bytes, source: str) -> str:
    import chardet

    found = chardet.detect(
        chunk if b"\0" in chunk else _words(chunk),
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        empty_input_encoding="windows-1252",
    )
    if found["encoding"] is None:
        raise _not_text(source)
    return found["encoding"].lower()


def _words(chunk: bytes) -> bytes:
    """chardet judges language, so it is shown words. A table's digits and signs mislead it."""
    lines = io.BytesIO(chunk)
    text = b" ".join([next(lines), *islice(filterfalse(bytes.isascii, lines), 500)])
    return b" ".join(dict.fromkeys(re.findall(rb"[@-\xff]{3,}|[\x80-\xff]{2}", text)))


class Decoder:
    """Turns the consecutive chunks of one file into UTF-8."""

    def __init__(self, source: str, encoding: str) -> None:
        self.source, self.encoding = source, encoding
        self._decode = codecs.getincrementaldecoder(encoding)().decode

    def __call__(self, chunk: bytes, is_last: bool) -> bytes:
        try:
            text = self._decode(chunk, is_last)
        except UnicodeError as error:
            at = getattr(error, "start", 0)
            near = chunk[max(at - 15, 0) : at + 15].decode("ascii", "replace")
            raise InputError(
                f"{self.source} is not all in {self.encoding}: see {near!r}. Give --encoding, "
                "such as --encoding windows-1252, or save the file as UTF-8."
            ) from None
        if "\0" in text:
            raise _not_text(self.source)
        return chunk if self.encoding == "utf-8" else text.encode()


def _not_text(source: str) -> InputError:
    return InputError(
        f"{source} is not a table that Thalweg can read: it holds binary data. "
        "Save it as CSV, a workbook, Parquet or JSON Lines."
    )
