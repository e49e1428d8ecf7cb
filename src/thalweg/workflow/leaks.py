"""Columns that give the target away. One that only predicts it well is no leak."""

import numpy as np
import polars as pl

from thalweg.rows import Array
from thalweg.tables.features import numbered, quantity
from thalweg.tables.series import labels_of
from thalweg.tables.values.numbers import MARKERS

FEWEST_TO_JUDGE = 20  # rows; in fewer, an honest column can follow the target by chance
FEWEST_FOR_A_BAND = 150  # rows; in fewer, kinds of row that truly differ may seem to touch
MOST_LABELS = 12  # for the steps of a quantity, such as poor, fair and good
NO_ANSWER = MARKERS - {"none", "nil", "unknown"}  # which among labels are answers
FEW, GLANCE = 40, 5_000  # rows


def leak(values: pl.Series, y: Array, is_time: bool) -> str:
    """How the column alone fixes the target; or "". A clock may rise with it and be no leak."""
    if not values.has_nulls() and values.dtype == pl.Float64 and _is_noisy(quantity(values), y):
        return ""
    blank = values.is_null().to_numpy()
    if blank.any() and _splits_off_one_value(blank, y):
        return "whether it is blank tells the answer"
    category = isinstance(values.dtype, pl.Enum)
    labels = labels_of(values) if category and y.dtype.kind != "f" else []
    for marker in (label for label in labels if label.lower() in NO_ANSWER):
        if _splits_off_one_value(values.eq_missing(marker).to_numpy(), y):
            return f"whether it is {marker!r} tells the answer"
    if blank.any() and y.dtype.kind != "f" and _follows_one_class(~blank, y):
        return "it is filled in for one class only, and for most of that"
    if values.dtype == pl.String or blank.all():
        return ""
    if isinstance(values.dtype, pl.Datetime) and y.dtype.kind != "f":
        # A date such as 1900-01-01 or 2099-12-31 may stand for none.
        usual = values.drop_nulls().mode().sort()[0]
        real = (values != usual).fill_null(False).to_numpy()
        if _splits_off_one_value(real, y) or _follows_one_class(real, y):
            return "whether it has its commonest value tells the answer"
    x = numbered(values)[0] if category else quantity(values)
    x, y = (x[~blank], y[~blank]) if blank.any() else (x, y)
    if not category and y.dtype.kind == "f" and _is_copy(x, y):
        return "it is a copy"
    if len(y) < FEWEST_TO_JUDGE or is_time:
        return ""
    if y.dtype.kind != "f" and not _is_fixed_by(y, x):
        return ""
    step = len(y) // GLANCE + 1
    if step > 1 and len(np.unique(y[::step])) > 10 and not _follows(x[::step], y[::step], category):
        return ""  # a glance clears most columns
    return _follows(x, y, category)


def _is_noisy(x: Array, y: Array) -> bool:
    """Whether a few rows already show that y does not fix x in any of the ways that matter."""
    step = len(y) // FEW + 1
    x, y = x[::step], y[::step]
    order = y.argsort()
    x, y = x[order], y[order]
    rises, same = x[1:] - x[:-1], y[1:] == y[:-1]
    if y.dtype.kind != "f":
        return bool(rises[same].any())
    turns = min(np.count_nonzero(rises[~same] > 0), np.count_nonzero(rises[~same] < 0))
    return bool(turns >= 5) and len(set(x.tolist())) == len(x)  # the codes of bands would recur


def _is_fixed_by(classes: Array, x: Array) -> bool:
    """Whether x is the same throughout each class, which takes no sorting to see."""
    own = np.empty(classes.max() + 1)
    own[classes] = x
    return bool(np.all(own[classes] == x))


def _is_copy(x: Array, y: Array) -> bool:
    if np.mean(x == y) < 0.99:
        return False
    if len(y) < FEWEST_TO_JUDGE:
        return len(np.unique(y)) >= 5
    return bool(np.mean(y == np.median(y)) < 0.9)


def _follows(x: Array, y: Array, category: bool) -> str:
    """How x is a function of y: a relabelling, a curve that never turns back, or bands; or ""."""
    (xs, x_rank), (ys, y_rank) = (np.unique(v, return_inverse=True) for v in (x, y))
    if min(len(xs), len(ys)) < 2:
        return ""
    # The pairs that occur, in the target's order. Without counts, NumPy would hash them, slowly.
    pairs, _ = np.unique(y_rank * len(xs) + x_rank, return_counts=True)
    if len(xs) == len(ys) == len(pairs) and len(ys) <= len(y) / 4:
        # Where whole rows repeat, every measurement pairs off with the target, but in no order.
        in_order = len(set(np.diff(pairs % len(xs)))) == 1
        if y.dtype.kind != "f" or (len(ys) <= MOST_LABELS if category else in_order):
            return "it is a copy under other labels"
    if y.dtype.kind != "f":
        return ""
    # Either may be rounded. But if the target is a few grades cut from x, x is its honest cause.
    graded = len(ys) < FEWEST_TO_JUDGE and len(xs) > 2 * len(ys)
    varied = min(len(xs), len(ys)) >= FEWEST_TO_JUDGE / 2 and not graded
    if varied and not category and (_rises(x_rank, y_rank) or _rises(len(xs) - 1 - x_rank, y_rank)):
        return "it rises or falls exactly as the target does"
    if len(y) >= FEWEST_FOR_A_BAND and len(pairs) == len(ys):
        cuts = np.flatnonzero(np.diff(pairs % len(xs)))
        if len(cuts) == len(xs) - 1 and _are_arbitrary(cuts, ys):
            return "it is the target cut into bands"
    return ""


def _rises(x_rank: Array, y_rank: Array) -> bool:
    in_order = np.sort(y_rank * len(x_rank) + x_rank) % len(x_rank)
    return bool(np.all(np.diff(in_order) >= 0))


def _are_arbitrary(cuts: Array, ys: Array) -> bool:
    """Whether cuts, each after one of the sorted values `ys`, go straight through the crowd.

    Kinds of row that truly differ, such as mice and elephants, thin out where they meet.
    """
    bands = np.split(ys, cuts + 1)
    if len(ys) < 2 * len(bands):
        return False
    usual = [
        np.subtract(*np.quantile(band, [0.75, 0.25])) / max(len(band) - 1, 1) * 2 for band in bands
    ]
    across = [np.diff(ys[max(cut - 2, 0) : cut + 4]).mean() for cut in cuts]
    return bool(2 * np.sum(across <= 2 * np.maximum(usual[:-1], usual[1:])) > len(cuts))


def _follows_one_class(filled: Array, y: Array) -> bool:
    """Whether a column is like the reason for leaving, which most leavers have and no one else."""
    counts, totals = np.bincount(y[filled], minlength=1), np.bincount(y)
    most, whole = counts.max(), totals[counts.argmax()]
    others, by_chance = counts.sum() - most, counts.sum() * (1 - whole / len(y))
    return bool(2 * most >= whole and by_chance >= FEWEST_TO_JUDGE and others <= 0.01 * by_chance)


def _splits_off_one_value(rows: Array, y: Array) -> bool:
    return _marks_one_value(rows, y) or _marks_one_value(~rows, y)


def _marks_one_value(rows: Array, y: Array) -> bool:
    """Whether `rows` are, all but exactly, the rows that share one value of the target."""
    if min(np.count_nonzero(rows), np.count_nonzero(~rows)) < 5:
        return False
    same = y == np.sort(y[rows])[np.count_nonzero(rows) // 2]
    smaller_side = min(np.count_nonzero(same), np.count_nonzero(~same))
    return bool(np.count_nonzero(rows != same) <= 0.01 * smaller_side)
