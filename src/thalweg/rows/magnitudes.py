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
        if not each and SMALLEST < max(float(X.values.max()), -float(X.values.min())) < LARGEST:
            return
        size, column = abs(as_float(X.values)).max(axis=0), np.arange(rows.width)
    else:  # a glimpse meets too few entries of any one sparse column to judge it
        entries = X.to_csr()
        size, column, each = abs(as_float(entries.data)), entries.indices, False
    if not each and len(size):
        size, column = size[[size.argmax()]], column[[size.argmax()]]
    if len(wrong := np.flatnonzero((size > LARGEST) | ((size > 0) & (size < SMALLEST)))):
        raise out_of_range(f"Column {column[wrong[0]]}", small=size[wrong[0]] < 1)


def out_of_range(place: str, small: bool) -> InputError:
    size, unit = ("small", "smaller") if small else ("large", "larger")
    return InputError(f"{place} holds numbers too {size} to square. Use a {unit} unit.")
