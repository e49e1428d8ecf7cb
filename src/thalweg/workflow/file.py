"""The model file: a zip of one JSON document and .npy arrays. Opening one runs no code."""

import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from thalweg.errors import InputError
from thalweg.files import PathLike, check_not_a_table, check_output, is_stream, replacing
from thalweg.rows import Array
from thalweg.workflow.document import Arrays, UnknownClassError, from_document, to_document

FORMAT = "thalweg model"
VERSION = 1
DOCUMENT = "model.json"
PIECE = 2**18  # bytes, which are summed and copied while they are in the cache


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
        if arrays.large and not is_stream(path):
            _write(draft, document, arrays)
        else:  # a zip is written by seeking to and fro, which a pipe or a device cannot follow
            _write(whole := io.BytesIO(), document, arrays)
            draft.write_bytes(whole.getbuffer())


def _write(file: Path | io.BytesIO, document: Any, arrays: Arrays) -> None:
    """Entries carry no date, so the same model is always the same bytes."""
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(DOCUMENT), json.dumps(document, allow_nan=False))
        for name, array in arrays.by_name().items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, array, version=(1, 0), allow_pickle=False)
        archive.comment = _seal(archive)


def load(path: PathLike) -> Any:
    """Read what `save` wrote."""
    try:
        with open(path, "rb") as file:
            if not _begins_as_model(file.read(64)):
                raise InputError(f"{path} is not a Thalweg model file.")
            try:
                with zipfile.ZipFile(file) as archive:
                    return _read(archive, path)
            except zipfile.BadZipFile:
                if zipfile.is_zipfile(file):
                    raise
            raise InputError(f"{path} is truncated: its end is missing. Copy it again.")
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
    if not Path(path).is_file():
        return False
    with open(path, "rb") as file:
        return _begins_as_model(file.read(64))


def _begins_as_model(head: bytes) -> bool:
    """A zip names its first entry at byte 30, so even a truncated file can be recognised."""
    return head.startswith(b"PK\x03\x04") and head[30:].startswith(DOCUMENT.encode())


def _read(archive: zipfile.ZipFile, path: PathLike) -> Any:
    # Nothing is compressed, so an honest file can never ask for more memory than its own size.
    entries = archive.infolist()
    if any(entry.compress_type != zipfile.ZIP_STORED for entry in entries):
        raise ValueError("it has been packed again")
    if sum(entry.file_size for entry in entries) > os.path.getsize(path):
        raise ValueError("it claims more than it holds")
    document = json.loads(archive.read(DOCUMENT))
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is not a Thalweg model file.")
    if document["version"] > VERSION:
        raise InputError(
            f"{path} has format {document['version']}, from a newer Thalweg; this one reads up to "
            f"format {VERSION}. Upgrade Thalweg."
        )
    if archive.comment != _seal(archive):
        raise ValueError("its checksum does not match")
    arrays = {e.filename.removesuffix(".npy"): _read_array(archive, e) for e in entries[1:]}
    return from_document(document["model"], arrays)


def _seal(archive: zipfile.ZipFile) -> bytes:
    """A checksum of the entries' own checksums, which a zip tool would renew after an edit."""
    listing = [(entry.filename, entry.file_size, entry.CRC) for entry in archive.infolist()]
    return b"%08x" % zlib.crc32(json.dumps(listing).encode())


def _read_array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Array:
    """NumPy's `read_array` would take whatever memory the header asks for."""
    with archive.open(entry) as stream:
        np.lib.format.read_magic(stream)
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
        data = np.empty(entry.file_size - stream.tell(), np.uint8)
        held = sum(stream.readinto(data[at : at + PIECE]) for at in range(0, len(data), PIECE))  # type: ignore[attr-defined]
    if held != math.prod(shape) * dtype.itemsize:
        raise ValueError(f"{entry.filename} is not the size that it claims")
    return data.view(dtype).reshape(shape, order="F" if fortran else "C")
