"""The options that several commands share, declared once."""

import inspect
import os
from collections.abc import Callable
from typing import Annotated, Any

import typer

from thalweg.errors import InputError
from thalweg.rows.devices import check_device
from thalweg.rows.threads import limit_threads
from thalweg.tables.budget import Budget
from thalweg.tables.options import ReadOptions

Data = Annotated[
    list[str],
    typer.Argument(
        metavar="DATA",
        help="A file, several files or a glob, - for standard input, or houses, ames or penguins.",
        show_default=False,
    ),
]
ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A .thalweg file.")]
Target = Annotated[
    str | None, typer.Option("--target", "-t", metavar="COLUMN", help="The column to predict.")
]
Keep = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Use a column that would be left out.")
]
Drop = Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Leave a column out.")]
Level = Annotated[
    str | None,
    typer.Option(metavar="SHARE", help="How many true values ranges should hold: 0.9 or 90%."),
]
Seed = Annotated[int, typer.Option(min=0, help="Fixes every random choice.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def source(data: list[str]) -> str | list[str]:
    """What `read_table` takes, from a command's DATA."""
    if data[0].endswith(".thalweg"):
        raise InputError(f"{data[0]} is a model file, where a table of rows is needed.")
    return data[0] if len(data) == 1 else data


def share(option: str, text: str) -> float:
    """0.9 or 90%."""
    try:
        return float(text.strip().removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        raise InputError(f"{option} {text}: that is not a number or a percentage.") from None


def _option(*names: str, help: str, metavar: str | None = None, panel: str = "Reading") -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel)


def _reading(
    sheet: Annotated[str | None, _option(help="A workbook's sheet, by name or number.")] = None,
    encoding: Annotated[str | None, _option(help="Such as utf-8 or windows-1252.")] = None,
    separator: Annotated[str | None, _option(help="comma, semicolon, tab, bar or space.")] = None,
    header: Annotated[bool | None, _option(help="Whether the first row names the columns.")] = None,
    all_rows: Annotated[
        bool, _option("--all-rows", help="Keep rows that look like totals, units or remarks.")
    ] = False,
    decimal: Annotated[str | None, _option(help="point or comma.")] = None,
    date_order: Annotated[str | None, _option(help="dmy, mdy or ymd.")] = None,
    missing: Annotated[
        list[str] | None, _option(metavar="MARKER", help="A value that means blank, such as -200.")
    ] = None,
    types: Annotated[
        list[str] | None,
        _option("--as", metavar="COLUMN=TYPE", help="Read as number, category, date or text."),
    ] = None,
    memory: Annotated[
        str | None, _option(metavar="SIZE", help="Such as 800MB or 2GB.", panel="Scale")
    ] = None,
    scheduler: Annotated[
        str | None,
        _option(metavar="ADDRESS", help="A Dask cluster, such as tcp://host:8786.", panel="Scale"),
    ] = None,
) -> ReadOptions:
    if stray := [pair for pair in types or () if "=" not in pair]:
        raise InputError(f"--as {stray[0]}: write it as COLUMN=TYPE, such as zip=category.")
    return ReadOptions(
        sheet=sheet,
        encoding=encoding,
        separator=separator,
        header=header,
        all_rows=all_rows,
        decimal=decimal,
        date_order=date_order,
        missing=missing or (),
        types={name: kind.lower() for name, _, kind in (t.rpartition("=") for t in types or ())},
        memory=memory,
        scheduler=scheduler,
    )


def _present(device: str) -> str:
    check_device(device)
    return device


Device = Annotated[
    str,
    typer.Option(help="cpu, or cuda to fit on a GPU.", callback=_present, rich_help_panel="Scale"),
]
_Threads = Annotated[int | None, _option(help="By default, one a core.", panel="Scale")]


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command --threads, and the reading options in place of its parameter `reading`."""
    own = dict(inspect.signature(command).parameters)
    reading = inspect.signature(_reading).parameters if own.pop("reading", None) else {}

    def run(threads: int | None, **given: Any) -> None:
        if reading:
            given["reading"] = _reading(**{name: given.pop(name) for name in reading})
        with limit_threads(threads), Budget(given["reading"].memory if reading else None).threads():
            if threads:
                os.environ["POLARS_MAX_THREADS"] = str(threads)  # read when Polars first works
            command(**given)

    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [each.replace(kind=keyword) for each in (*own.values(), *reading.values())]
    parameters.append(inspect.Parameter("threads", keyword, default=None, annotation=_Threads))
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    run.__doc__ = command.__doc__
    return run
