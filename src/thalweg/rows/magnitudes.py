"""Refusing numbers whose squares float64 cannot hold, which would make all rows seem alike."""

import numpy as np

from thalweg.errors import InputError
from thalweg.rows.arrays import as_float
from thalweg.rows.base import Rows
from thalweg.rows.coded import Coded
from thalweg.rows.dense import Dense

SMALLEST, LARGEST = 1e-145, 1e154


def check_magnitudes(rows: Rows, *, each: bool = True) -> None:
    """Judge by a glimpse: `each` column, or for a distance only the one that weighs most."""
    X = rows.glimpse.X
    if isinstance(X, Coded):  # its categories and counts are sound, and may be all that varies
        return
    if isinstance(X, Dense):
        size = abs(as_float(X.values)).max(axis=0)
    else:
        # A glimpse meets too few entries of any one sparse column to judge it.
        csr, size, each = X.to_csr(), np.zeros(rows.width), False
        np.maximum.at(size, csr.indices, abs(as_float(csr.data)))
    columns = np.flatnonzero((size > LARGEST) | ((size > 0) & (size < SMALLEST)))
    if len(columns) and (each or size.argmax() in columns):
        column = columns[0] if each else size.argmax()
        raise out_of_range(f"Column {column}", small=size[column] < 1)


def out_of_range(place: str, small: bool) -> InputError:
    size, unit = ("small", "smaller") if small else ("large", "larger")
    return InputError(f"{place} holds numbers too {size} to square. Use a {unit} unit.")
