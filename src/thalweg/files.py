"""Writing a file without ever losing another."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from thalweg.errors import InputError

PathLike = str | os.PathLike[str]

_TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".data", ".gz", ".json", ".jsonl", ".ndjson"),
    *(".xlsx", ".xlsm", ".xls", ".ods", ".parquet"),
)


def _mode(path: PathLike) -> int:
    """The kind and the permissions of what is at `path`, or 0 if there is nothing."""
    try:
        return os.stat(path).st_mode
    except OSError:
        return 0


def is_stream(path: PathLike) -> bool:
    """Such as /dev/null or a named pipe: something to write to, but not to replace."""
    return stat.S_IFMT(_mode(path)) in (stat.S_IFCHR, stat.S_IFIFO)


def _followed(path: PathLike) -> str:
    """The file that a link stands for, since it is that file which a write should change."""
    return os.path.realpath(path) if os.path.islink(path) else os.path.join(os.getcwd(), path)


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Yield an open draft, which takes the place of `path` only once it is whole."""
    if is_stream(path):
        with open(path, "wb") as stream:
            yield stream
        return
    final, old = _followed(path), _mode(path)
    name = os.path.join(os.path.dirname(final), f".thalweg-{os.urandom(6).hex()}")
    try:
        if old and not os.access(final, os.W_OK):
            raise OSError("it is read-only")
        with open(name, "xb") as draft:
            if old:
                os.chmod(name, stat.S_IMODE(old))  # a private file stays private
            yield draft
            if old:  # wait for the disk, or a power cut could leave neither the old nor the new
                draft.flush()
                os.fsync(draft.fileno())
        os.replace(name, final)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(name)
        if isinstance(error, OSError):
            raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
        raise


def check_output(path: PathLike, inputs: Iterable[PathLike]) -> None:
    """Refuse, before any work is done, an output that is an input or cannot be written."""
    folder, old = os.path.dirname(_followed(path)), _mode(path)
    if str(path) == "-":
        raise InputError("This result cannot go to standard output. Give -o a file name.")
    if stat.S_ISDIR(old):
        raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
    if not old and not os.path.isdir(folder):
        raise InputError(f"Cannot write {path}: there is no folder {os.path.dirname(path)}.")
    inputs = ("/dev/stdin" if str(each) == "-" else each for each in inputs)
    if stat.S_ISREG(old) and any(_mode(each) and os.path.samefile(path, each) for each in inputs):
        raise InputError(f"{path} is an input of this command. Give the output another name.")
    if not os.access(folder, os.W_OK) and not is_stream(path):
        raise InputError(f"Cannot write {path}: its folder is read-only. Give -o another place.")


def check_not_a_table(path: PathLike, what: str, suffix: str) -> None:
    """Whoever names a model prices.csv expects rows, and may have rows there already."""
    if os.fspath(path).lower().endswith(_TABLE_SUFFIXES):
        raise InputError(f"{path} is a name for a table, but this is {what}. End it in {suffix}.")


def spare_name(path: Path, is_ours: Callable[[Path], bool]) -> Path:
    """A name for an output that the user did not name: it replaces only a file that we wrote."""
    candidate, number = path, 1
    while candidate.exists() and not (candidate.is_file() and is_ours(candidate)):
        number += 1
        candidate = path.with_stem(f"{path.stem}-{number}")
    return candidate
