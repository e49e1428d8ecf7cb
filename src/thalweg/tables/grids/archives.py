"""Compressed files, unpacked as they are read."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

from thalweg.errors import InputError
from thalweg.phrases import listing
from thalweg.tables import limits

_MAGIC = rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9]1AY)|(?P<xz>\xfd7zXZ)|(?P<zip>PK\x03\x04)"
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def packing_of(start: bytes) -> str:
    """The kind of archive that starts with these bytes, or ""."""
    match = re.match(_MAGIC, start)
    return (match and match.lastgroup) or ""


def is_workbook(file: IO[bytes]) -> bool:
    """Whether a zip file is an xlsx or ods workbook. A damaged one is taken for one."""
    try:
        return bool({"[Content_Types].xml", "content.xml"} & set(zipfile.ZipFile(file).namelist()))
    except zipfile.BadZipFile:
        return True


def unpacked(
    name: str, file: IO[bytes], packing: str, size: int, least: int
) -> Iterator[tuple[bytes, bool]]:
    """Chunks of about `size` bytes, each with whether it is the last, which is never tiny."""
    openers: dict[str, Callable[[IO[bytes]], Any]] = {
        "gzip": gzip.open,
        "bzip2": bz2.open,
        "xz": lzma.open,
        "zip": lambda file: _only_member(name, file),
    }
    try:
        stream, total = openers[packing](file), 0
        chunk = stream.read(size) + stream.readline(least)
        while len(ahead := stream.read(least)) == least:
            total += len(chunk)
            if total > max(limits.ALWAYS_UNPACKED_BYTES, limits.MAX_UNPACKING_RATIO * file.tell()):
                raise InputError(
                    f"{name} unpacks to over {limits.MAX_UNPACKING_RATIO} times its size, "
                    "which is the limit. If it is a real table, unpack it first."
                )
            yield chunk, False
            chunk = ahead + stream.read(size) + stream.readline(least)
    except _DAMAGE as error:
        raise InputError(f"{name} is damaged, locked or cut short: {error}.") from None
    yield chunk + ahead, True


def _only_member(name: str, file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    members = [each for each in archive.namelist() if not re.search(r"/$|(^|/)\.", each)]
    if len(members) != 1:
        held = listing(map(repr, members)) or "no file"
        raise InputError(f"{name} holds {held}. Unpack it, and give the table that you mean.")
    return archive.open(members[0])
