"""Writing a file without ever losing another."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from thalweg.errors import InputError

PathLike = str | os.PathLike[str]

_TABLE_SUFFIXES = {
    *(".csv", ".tsv", ".txt", ".data", ".gz", ".json", ".jsonl", ".ndjson"),
    *(".xlsx", ".xlsm", ".xls", ".ods", ".parquet"),
}


def _mode(path: PathLike) -> int:
    """The kind and the permissions of what is at `path`, or 0 if there is nothing."""
    try:
        return os.stat(path).st_mode
    except OSError:
        return 0


def is_stream(path: PathLike) -> bool:
    """Such as /dev/null or a named pipe: something to write to, but not to replace."""
    return stat.S_IFMT(_mode(path)) in (stat.S_IFCHR, stat.S_IFIFO)


def _followed(path: PathLike) -> Path:
    """The file that a link stands for, since it is that file which a write should change."""
    return Path(os.path.realpath(path) if os.path.islink(path) else os.path.join(os.getcwd(), path))


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only once it is whole."""
    if is_stream(path):
        yield Path(path)
        return
    final = _followed(path)
    draft = final.with_name(f".thalweg-{os.urandom(6).hex()}{final.suffix}")
    try:
        draft.touch(exist_ok=False)
        if mode := _mode(final):
            os.chmod(draft, stat.S_IMODE(mode))  # a private file stays private
        yield draft
        with open(draft, "r+b", buffering=0) as written:
            os.fsync(written.fileno())  # or a power cut could leave neither the old nor the new
        os.replace(draft, final)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            os.unlink(draft)


def check_output(path: PathLike, inputs: Iterable[PathLike]) -> None:
    """Refuse, before any work is done, an output that is an input or cannot be written."""
    folder = _followed(path).parent
    if str(path) == "-":
        raise InputError("This result cannot go to standard output. Give -o a file name.")
    if os.path.isdir(path):
        raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
    if not os.path.isdir(folder):
        raise InputError(f"Cannot write {path}: there is no folder {Path(path).parent}.")
    if any(_mode(each) and _mode(path) and os.path.samefile(path, each) for each in inputs):
        raise InputError(f"{path} is an input of this command. Give the output another name.")
    if not os.access(folder, os.W_OK) and not is_stream(path):
        raise InputError(f"Cannot write {path}: its folder is read-only. Give -o another place.")


def check_not_a_table(path: PathLike, what: str, suffix: str) -> None:
    """Whoever names a model prices.csv expects rows, and may have rows there already."""
    if Path(path).suffix.lower() in _TABLE_SUFFIXES:
        raise InputError(f"{path} is a name for a table, but this is {what}. End it in {suffix}.")


def spare_name(path: Path, is_ours: Callable[[Path], bool]) -> Path:
    """A name for an output that the user did not name: it replaces only a file that we wrote."""
    candidate, number = path, 1
    while candidate.exists() and not (candidate.is_file() and is_ours(candidate)):
        number += 1
        candidate = path.with_stem(f"{path.stem}-{number}")
    return candidate
