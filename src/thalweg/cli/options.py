"""The options that several commands share, declared once."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
from click import Option, argument, option

from thalweg.errors import InputError
from thalweg.rows.devices import check_device
from thalweg.rows.threads import limit_threads
from thalweg.tables.budget import Budget
from thalweg.tables.options import ReadOptions

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

READING = (
    Option(["--sheet"], help="A workbook's sheet, by name or number."),
    Option(["--encoding"], help="Such as utf-8 or windows-1252."),
    Option(["--separator"], help="comma, semicolon, tab, bar, space, or one character."),
    Option(["--header/--no-header"], default=None, help="Whether the first row names the columns."),
    Option(["--all-rows"], is_flag=True, help="Keep rows that look like totals, units or remarks."),
    Option(["--decimal"], help="point or comma."),
    Option(["--date-order"], help="day-first, month-first or year-first."),
    Option(["--missing"], multiple=True, help="A value that means blank, such as -200."),
    Option(
        ["--as", "types"],
        multiple=True,
        metavar="COLUMN=TYPE",
        help="Read it as number, category, date or text.",
    ),
)
SCALE = (
    Option(["--memory"], metavar="SIZE", help="Such as 800MB or 2GB."),
    Option(["--scheduler"], metavar="ADDRESS", help="A Dask cluster, such as tcp://host:8786."),
    Option(["--threads"], type=int, help="By default, one a core."),
)


class Command(click.Command):
    """Takes --json, and the options above, which its function gets as one argument, `reading`."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        json = Option(["--json"], is_flag=True, help="Print the result as JSON.")
        self.params += [json, *READING, *SCALE]

    def invoke(self, ctx: click.Context) -> Any:
        shared = {each.name: ctx.params.pop(each.name) for each in (*READING, *SCALE)}
        threads, types = shared.pop("threads"), dict(map(_column_and_type, shared.pop("types")))
        reading = ctx.params["reading"] = ReadOptions(**shared, types=types)
        check_device(ctx.params.get("device", "cpu"))
        with limit_threads(threads), Budget(reading.memory).threads():
            if threads:
                os.environ["POLARS_MAX_THREADS"] = str(threads)  # read when Polars first works
            return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        own = [p for p in self.params if isinstance(p, Option) and p not in READING + SCALE]
        for heading, options in {"Options": own, "Reading": READING, "Scale": SCALE}.items():
            with formatter.section(heading):
                formatter.write_dl([row for each in options if (row := each.get_help_record(ctx))])


def _column_and_type(pair: str) -> tuple[str, str]:
    name, equals, kind = pair.rpartition("=")
    if not equals:
        raise InputError(f"--as {pair}: write it as COLUMN=TYPE, such as zip=category.")
    return name, kind.lower()


def command(function: Callable[..., None]) -> Command:
    return click.command(cls=Command, short_help=function.__doc__)(function)


def rows(help: str, metavar: str = "DATA...") -> Decorator:
    """The argument `data`."""
    return argument("data", nargs=-1, required=True, metavar=metavar, help=help)


def column(*names: str, help: str, multiple: bool = False) -> Decorator:
    return option(*names, metavar="COLUMN", multiple=multiple, help=help)


def output(help: str, metavar: str = "FILE", multiple: bool = False) -> Decorator:
    return option("--output", "-o", type=Path, metavar=metavar, multiple=multiple, help=help)


DATA = rows("A file, several files or a glob, - for standard input, or houses, ames or penguins.")
MODEL = argument("model", help="A .thalweg file.")
TARGET = column("--target", "-t", help="The column to predict.")
KEEP = column("--keep", multiple=True, help="Use a column that would be left out.")
DROP = column("--drop", multiple=True, help="Leave a column out.")
REPORT = option("--report/--no-report", default=True, help="Write a page beside the model file.")
SEED = option("--seed", type=click.IntRange(0), default=0, help="Fixes every random choice.")
DEVICE = option("--device", default="cpu", help="cpu, or cuda to fit on a GPU.")
LEVEL_HELP = "How many true values ranges should hold: 0.9 or 90%."


def source(data: Sequence[str]) -> str | Sequence[str]:
    """What `read_table` takes, from a command's DATA."""
    if data[0].endswith(".thalweg"):
        raise InputError(f"{data[0]} is a model file, where a table of rows is needed.")
    if words := [each for each in data[1:] if each.isidentifier() and not os.path.exists(each)]:
        raise InputError(
            f"There is no file {words[0]}. If it is a column, use an option such as --target."
        )
    return data[0] if len(data) == 1 else data


def share(option: str, text: str) -> float:
    """0.9 or 90%."""
    try:
        return float(text.strip().removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        raise InputError(f"{option} {text}: that is not a number or a percentage.") from None
