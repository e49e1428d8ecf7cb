"""A linear SVM by its dual, which suits wide rows: w = Σᵢ αᵢ·yᵢ·xᵢ, and most α are zero.

At the optimum αᵢ is 2·Cᵢ·shortfallᵢ for the squared hinge. For the hinge it is 0 for a row clear of
the margin and Cᵢ for a row short of it. A free intercept asks also that Σ α·y = 0, which no one α
can change without breaking. So b is tied only to where it last was (the method of multipliers).

A mean that all rows share makes each step undo the last, and a free intercept allows it to be taken
out. Sparse rows would lose their zeros, so only each one's *lean*, x·mean, is kept.
"""

import numpy as np

from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Dense, Matrix
from thalweg.rows.arrays import as_float
from thalweg.rows.threads import check_interrupt

TRIAL, CROWDED = 6, "too many rows lean on the margin."  # passes, and how they may end
TIE = 0.01  # the intercept's share in the curvature along an α


class DualRows:
    """X − origin on the host, as the kernel reads it. Every class can share one."""

    def __init__(self, X: Matrix, origin: Array, mean: Array) -> None:
        from thalweg.kernels.dual import products

        (n, self.width), self.mean = X.shape, mean
        if isinstance(X, Dense):
            starts, columns, values = np.arange(n + 1) * self.width, np.empty(0), X.values
        else:
            csr = X.minus(origin).to_csr()
            starts, columns, values = csr.indptr, csr.indices, csr.data
        # For rows on the margin. Products with sparse rows are so cheap that most must drop out.
        self.room = self.width if isinstance(X, Dense) else min(self.width, n / 8)
        # Unsigned columns spare a test of their sign; read-only views, a second compilation.
        columns = np.ascontiguousarray(columns, np.int32).view(np.uint32)
        values = values.ravel() if values.dtype == np.float32 else as_float(values.ravel())
        parts = starts.astype(np.int64), columns, values.view(), origin.copy()
        for part in parts:
            part.flags.writeable = False
        self.parts, (squares, self.leans) = parts, products(parts, mean)
        self.lengths = np.maximum(squares - 2 * self.leans + mean @ mean, 0)


def descend_dual(
    rows: DualRows,
    y: Array,
    C: Array,
    squared: bool,
    unit: float,
    tol: float,
    passes: float,
    on_trial: bool = False,
) -> Solution:
    """(w, b), with every margin right to about `tol`, in at most so many `passes` of work.

    b is penalised as the coefficient of a column of `unit`: 0 is no intercept, infinity a free one.
    If it is `on_trial`, it gives up if many more rows lean on the margin than there are columns.
    Those pull against each other, and the dual then settles slowly.
    """
    from thalweg.kernels.dual import ALPHA, BALANCE, INTERCEPT, sweep

    every = np.flatnonzero(C)
    softness = 1 / (2 * np.where(C > 0, C, np.inf))
    slack = TIE * (rows.lengths[every].mean() + 1 / (2 * C[every].mean()))
    give = unit and 1 / (1 / slack + unit**-2)  # of b, held by its tie and by its penalty
    ceiling, softness = (np.full_like(C, np.inf), softness) if squared else (C, 0 * C)
    curvature, mean_square = rows.lengths + give + softness, rows.mean @ rows.mean
    duals = np.column_stack([0 * C, y, ceiling, softness, curvature, rows.leans])

    # Of the objective, which is Σα or up to half less. At a corner, an error is not squared.
    share = 10 * tol**2 if squared else tol / 2
    shuffle = np.random.default_rng(0).shuffle
    w, sums, drift = np.zeros(rows.width), np.zeros(2), 0.0
    order, worst, work, checked = every.copy(), np.inf, 0.0, np.inf
    while work < passes:
        check_interrupt()
        shuffle(order)
        whole, work = len(order) == len(every), work + max(len(order) / len(every), 0.01)
        before = sums[BALANCE]
        kept, worst, gap = sweep(rows.parts, duals, order, w, sums, give + mean_square, worst)
        if on_trial and work <= TRIAL and _is_crowded(duals[:, ALPHA], rows.room, work):
            trouble = CROWDED
            break
        # The tie moves to where b now is, which carries b on by a share of its last move.
        drift = (drift + give * (sums[BALANCE] - before)) * give / slack
        sums[INTERCEPT], worst = sums[INTERCEPT] + drift, max(worst, abs(drift))
        settled = worst <= 4 * tol and gap <= share * duals[:, ALPHA].sum()
        if whole and settled:
            trouble = ""
            break
        order, checked = order[:kept], worst if whole else checked
        if settled or not kept or worst <= checked / 100:  # dropped rows may be back in play
            order = every.copy()
    else:
        trouble = f"after {passes:,.0f} passes a margin is still out by {worst:.1g}. "
        trouble += "Scale the columns, or lower C."
    return Solution(np.append(w - sums[BALANCE] * rows.mean, sums[INTERCEPT]), int(work), trouble)


def _is_crowded(alpha: Array, room: float, passes: float) -> bool:
    """Where few rows will stay, the first passes let in only about twice as many."""
    return bool(np.count_nonzero(alpha) > (2 + 2.3 / passes) * room)
