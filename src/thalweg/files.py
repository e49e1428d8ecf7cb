"""Writing a file without ever losing another."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from thalweg.errors import InputError

PathLike = str | os.PathLike[str]

_TABLE_SUFFIXES = {
    *(".csv", ".tsv", ".txt", ".data", ".gz", ".json", ".jsonl", ".ndjson"),
    *(".xlsx", ".xlsm", ".xls", ".ods", ".parquet"),
}


def is_stream(path: PathLike) -> bool:
    """Such as /dev/null or a named pipe: something to write to, but not to replace."""
    return Path(path).is_char_device() or Path(path).is_fifo()


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only once it is whole."""
    if is_stream(path):
        yield Path(path)
        return
    final = Path(path).resolve()
    draft = final.with_name(f".thalweg-{os.urandom(6).hex()}{final.suffix}")
    try:
        draft.touch(exist_ok=False)
        if final.is_file():
            shutil.copymode(final, draft)  # a private file stays private
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(final)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if draft.exists():
            draft.unlink()


def check_output(path: PathLike, inputs: Iterable[PathLike]) -> None:
    """Refuse, before any work is done, an output that is an input or cannot be written."""
    output = Path(path)
    if str(path) == "-":
        raise InputError("This result cannot go to standard output. Give -o a file name.")
    if output.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
    if not output.resolve().parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {output.parent}.")
    if output.exists() and any(Path(each).exists() and output.samefile(each) for each in inputs):
        raise InputError(f"{path} is an input of this command. Give the output another name.")
    if not is_stream(path) and not os.access(output.resolve().parent, os.W_OK):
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
