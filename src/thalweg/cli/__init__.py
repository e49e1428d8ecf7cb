"""The command line: each command parses, calls and prints."""

import gc
import io
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from thalweg import progress
from thalweg.cli.options import with_shared_options
from thalweg.cli.terminal import Bars, note
from thalweg.errors import InputError

# Each is the function of that name in the module of that name.
COMMANDS = (
    *("train", "predict", "evaluate", "explain", "inspect", "cost", "descend"),
    *("cluster", "reduce", "anomalies", "reinforce"),
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("thalweg", version("thalweg"))
        raise typer.Exit


def _thalweg(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """Turn a table into a model and predictions."""


def _application(arguments: Sequence[str]) -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_thalweg)
    # A command starts sooner without the imports of the others.
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        command = getattr(import_module(f"thalweg.cli.{name}"), name)
        app.command(name)(with_shared_options(command))
    return app


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status: 2 for a mistake that the user can mend."""
    try:
        with progress.listening(Bars()), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
            _application(arguments)(list(arguments), prog_name="thalweg")
    except InputError as error:
        note(f"Error: {error}")
        return 2
    except OSError as error:  # such as a full disk under standard output
        note(f"Error: {error}.")
        return 1
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows pipe cannot spell α
    # Being told to stop should tidy up drafts and caches, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(20_000)  # imports make many objects, and no garbage worth a tenth of the time
    status = run(sys.argv[1:])
    gc.freeze()  # or Python would spend up to half a second hunting for cycles as it leaves
    sys.exit(status)
