"""The model file: a zip of one JSON document and .npy arrays. Opening one runs no code."""

import io
import json
import math
import os
import struct
import zipfile
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np
from zlib_ng.zlib_ng import crc32  # zlib's own would take several times as long as the reading

from thalweg.errors import InputError
from thalweg.files import PathLike, check_not_a_table, check_output, replacing
from thalweg.rows import Array
from thalweg.workflow.document import Arrays, UnknownClassError, from_document, to_document

FORMAT = "thalweg model"
VERSION = 1
DOCUMENT = "model.json"
PIECE = 2**18  # bytes, which are read and checked while they are in the cache
# Before each entry of a zip: a signature, 22 other bytes, the lengths of its name and its extras.
ENTRY_HEADER = struct.Struct("<4s22xHH")


def check_model_name(path: PathLike, inputs: Iterable[PathLike]) -> None:
    check_output(path, inputs)
    check_not_a_table(path, "a model file", ".thalweg")


def save(model: Any, path: PathLike) -> None:
    """Write a fitted estimator, or a model from `train`. A failure leaves any old file whole."""
    if hasattr(model, "_require_fitted"):
        model._require_fitted()
    check_model_name(path, getattr(model, "origins", ()))
    arrays = Arrays()
    document = {"format": FORMAT, "version": VERSION, "model": to_document(model, arrays)}
    with replacing(path) as draft:
        # Without `seek`, a zip is written straight through, which is quicker and suits a pipe.
        onward: Any = SimpleNamespace(write=draft.write, flush=draft.flush)
        with zipfile.ZipFile(onward, "w") as archive:
            # Entries carry no date, so the same model is always the same bytes.
            archive.writestr(zipfile.ZipInfo(DOCUMENT), json.dumps(document, allow_nan=False))
            for name, array in arrays.by_name().items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                    header = np.lib.format.header_data_from_array_1_0(array)
                    np.lib.format.write_array_header_1_0(entry, header)
                    entry.write(array.ravel("F" if header["fortran_order"] else "C").view(np.uint8))
            archive.comment = _seal(archive)


def load(path: PathLike) -> Any:
    """Read what `save` wrote."""
    try:
        with open(path, "rb") as file:
            if not _enters(file, DOCUMENT):
                raise InputError(f"{path} is not a Thalweg model file.")
            try:
                archive = zipfile.ZipFile(file)
            except zipfile.BadZipFile:
                if zipfile.is_zipfile(file):
                    raise
                raise InputError(
                    f"{path} is truncated: its end is missing. Copy it again."
                ) from None
            return _read(file, archive, path)
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnknownClassError as error:
        raise InputError(
            f"{path} holds a {error}, which this Thalweg does not know: it is newer, or altered."
        ) from error
    except _DAMAGE as error:
        raise InputError(f"{path} has been altered or damaged ({error}). Copy it again.") from error


_DAMAGE = (
    *(zipfile.BadZipFile, EOFError, OSError, RuntimeError),  # of the archive
    *(ValueError, LookupError, TypeError, AttributeError),  # of what it holds
)


def is_model_file(path: PathLike) -> bool:
    """Its first entry tells, so even a truncated file can be recognised."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return _enters(file, DOCUMENT)


def _read(file: io.BufferedReader, archive: zipfile.ZipFile, path: PathLike) -> Any:
    # Nothing is compressed, so an honest file can never ask for more memory than its own size.
    entries = archive.infolist()
    if any(entry.compress_type != zipfile.ZIP_STORED for entry in entries):
        raise ValueError("it has been packed again")
    if sum(entry.file_size for entry in entries) > file.seek(0, os.SEEK_END):
        raise ValueError("it claims more than it holds")
    document = json.loads(str(_contents(file, archive.getinfo(DOCUMENT)), "utf-8"))
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is not a Thalweg model file.")
    if document["version"] > VERSION:
        raise InputError(
            f"{path} has format {document['version']}, from a newer Thalweg; this one reads up to "
            f"format {VERSION}. Upgrade Thalweg."
        )
    if archive.comment != _seal(archive):
        raise ValueError("its checksum does not match")
    arrays = {e.filename.removesuffix(".npy"): _array(file, e) for e in entries[1:]}
    return from_document(document["model"], arrays)


def _seal(archive: zipfile.ZipFile) -> bytes:
    """A checksum of the entries' own checksums, which a zip tool would renew after an edit."""
    listing = [(entry.filename, entry.file_size, entry.CRC) for entry in archive.infolist()]
    return b"%08x" % crc32(json.dumps(listing).encode())


def _enters(file: io.BufferedReader, name: str) -> bool:
    """Whether an entry of this name begins here. If so, the file is left at its contents."""
    header = file.read(ENTRY_HEADER.size).ljust(ENTRY_HEADER.size)
    signature, length, extras = ENTRY_HEADER.unpack(header)
    return signature == b"PK\x03\x04" and file.read(length + extras)[:length] == name.encode()


def _contents(file: io.BufferedReader, entry: zipfile.ZipInfo) -> memoryview:
    """An entry's bytes, read straight into place. `ZipFile.read` would copy them twice."""
    data, checksum = np.empty(entry.file_size, np.uint8).data, 0
    file.seek(entry.header_offset)
    if not _enters(file, entry.filename):
        raise ValueError(f"{entry.filename} is not where it should be")
    for start in range(0, len(data), PIECE):
        piece = data[start : start + PIECE]
        checksum = crc32(piece[: file.readinto(piece)], checksum)
    if checksum != entry.CRC:
        raise ValueError(f"the checksum of {entry.filename} does not match")
    return data


def _array(file: io.BufferedReader, entry: zipfile.ZipInfo) -> Array:
    """NumPy's `read_array` would take whatever memory the header asks for."""
    data = _contents(file, entry)
    start = 10 + int.from_bytes(data[8:10], "little")  # a mark, the header's length, the header
    if entry.filename == "small.npy":  # plain bytes, which the document describes
        return data[start:]
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(io.BytesIO(data[8:start]))
    if len(data) - start != math.prod(shape) * dtype.itemsize:
        raise ValueError(f"{entry.filename} is not the size that it claims")
    return np.frombuffer(data[start:], dtype).reshape(shape, order="F" if fortran else "C")
