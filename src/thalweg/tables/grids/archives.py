"""Compressed files: gzip, bzip2, xz, or a zip that holds one file."""

import bz2
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

from zlib_ng import gzip_ng, zlib_ng

from thalweg.errors import InputError
from thalweg.phrases import listing
from thalweg.tables import limits

_MAGIC = rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9]1AY)|(?P<xz>\xfd7zXZ)|(?P<zip>PK\x03\x04)"
_DAMAGE: Any = (
    *(OSError, EOFError, RuntimeError),
    *(zlib.error, zlib_ng.error, lzma.LZMAError, zipfile.BadZipFile),
)


def packing_of(file: IO[bytes]) -> str:
    """The kind of archive that the file is, or "". A workbook is a zip too, but no archive."""
    match = re.match(_MAGIC, file.read(8))
    packing = (match and match.lastgroup) or ""
    return "" if packing == "zip" and _is_workbook(file) else packing


def _is_workbook(file: IO[bytes]) -> bool:
    try:
        return bool({"[Content_Types].xml", "content.xml"} & set(zipfile.ZipFile(file).namelist()))
    except zipfile.BadZipFile:
        return True  # the likelier of the two, and its reader will report the damage


def chunks_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(1 << 20), b"")


def search(archive: zipfile.ZipFile, path: str, pattern: bytes) -> Iterator[tuple[bytes, ...]]:
    """The groups of each short match in a member, if there is such a member. Some come twice."""
    if path in archive.namelist():
        text = b""
        with archive.open(path) as file:
            for chunk in chunks_of(file):
                text = text[-256:] + chunk  # a match may lie across two chunks
                yield from (match.groups() for match in re.finditer(pattern, text))


def unpacked(name: str, file: IO[bytes], packing: str) -> Iterator[bytes]:
    """What the archive holds, a chunk at a time."""
    openers: dict[str, Callable[[IO[bytes]], Any]] = {
        "gzip": gzip_ng.open,
        "bzip2": bz2.open,
        "xz": lzma.open,
        "zip": lambda file: _only_member(name, file),
    }
    file.seek(0)
    try:
        stream = openers[packing](file)
        for chunk in chunks_of(stream):
            if stream.tell() > limits.most_unpacked(file.tell()):
                raise InputError(
                    f"{name} unpacks to over {limits.MAX_UNPACKING_RATIO} times its size, "
                    "which is the limit. If it is a real table, unpack it first."
                )
            yield chunk
    except _DAMAGE as error:
        raise InputError(f"{name} is damaged, locked or cut short: {error}.") from None


def _only_member(name: str, file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    members = [each for each in archive.namelist() if not re.search(r"/$|(^|/)\.", each)]
    if len(members) != 1:
        held = listing(map(repr, members)) or "no file"
        raise InputError(f"{name} holds {held}. Unpack it, and give the table that you mean.")
    return archive.open(members[0])
