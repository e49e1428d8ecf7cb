"""Reading a table, with every check, beside a bare parse that makes none."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import data
from benchmarks.harness import Race, job
from thalweg.tables.read import ReadOptions, read_table


def beside_polars(path):
    return Race(
        ours=lambda: read_table(path).values,
        peers={"polars.read_csv": lambda: pl.read_csv(path)},
        loss=lambda frame: abs(frame[:, -1].sum()),
    )


@job("read a 400 MB CSV", target=1 / 1.3)
def long():
    return beside_polars(data.sales_csv())


@job("read a CSV of 1,000 × 3,000", target=1 / 4)
def wide():
    path = Path(tempfile.gettempdir(), "thalweg-wide.csv")
    pl.DataFrame(data.features(1000, 3000)).write_csv(path, float_precision=4)
    return beside_polars(path)


@job("read a 400 MB CSV with --memory 200MB", target=1)
def streamed():
    path, options = data.sales_csv(), ReadOptions(memory=200_000_000)
    return Race(
        ours=lambda: sum(part["y"].sum() for part in read_table(path, options).parts()),
        peers={},
        loss=np.abs,
        memory=options.memory,
    )
