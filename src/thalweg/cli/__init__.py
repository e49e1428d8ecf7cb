"""The command line: each command parses, calls and prints."""

import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

import click

from thalweg import progress
from thalweg.cli.terminal import Bars, note
from thalweg.errors import InputError

# Each is the function of that name in the module of that name.
COMMANDS = (
    *("train", "predict", "evaluate", "explain", "inspect", "cost", "descend"),
    *("cluster", "reduce", "anomalies", "reinforce"),
)


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


def application(arguments: Sequence[str]) -> click.Group:
    """A command starts sooner without the imports of the others, so only it is loaded."""
    names = [name for name in arguments[:1] if name in COMMANDS] or COMMANDS
    group = _InOrder(
        commands=[getattr(import_module(f"thalweg.cli.{name}"), name) for name in names],
        help="Turn a table into a model and predictions.",
        context_settings={"show_default": True, "max_content_width": 100},
    )
    return click.version_option(package_name="thalweg", message="thalweg %(version)s")(group)


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status: 2 for a mistake that the user can mend."""
    try:
        with progress.listening(Bars()), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
            application(arguments)(list(arguments) or ["--help"], "thalweg", standalone_mode=False)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "thalweg"
        note(f"Error: {error.format_message()} See {command} --help.")
        return 2
    except InputError as error:
        note(f"Error: {error}")
        return 2
    except OSError as error:  # such as a full disk under standard output
        note(f"Error: {error}.")
        return 1
    except click.Abort:  # Ctrl-C
        return 130
    return 0


def main() -> None:
    if sys.stdout is None:  # it was closed, so nobody wants what goes there
        sys.stdout = io.TextIOWrapper(io.FileIO(os.devnull, "w"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows pipe cannot spell α
    # Being told to stop should tidy up drafts and caches, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(20_000)  # imports make many objects, and no garbage worth a tenth of the time
    status = run(sys.argv[1:])
    gc.freeze()  # or Python would spend up to half a second hunting for cycles as it leaves
    sys.exit(status)
