"""A linear SVM by its dual, which suits wide rows: w = Σᵢ αᵢ·yᵢ·xᵢ, and most α are zero.

At the optimum αᵢ is 2·Cᵢ·shortfallᵢ for the squared hinge. For the hinge it is 0 for a row clear of
the margin and Cᵢ for a row short of it. A free intercept asks also that Σ α·y = 0, which no one α
can change without breaking. So b is tied only to where it last was (the method of multipliers).
"""

import numpy as np

from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Dense, Matrix
from thalweg.rows.arrays import as_float
from thalweg.rows.threads import check_interrupt

TIE = 0.01  # the intercept's share in the curvature along an α


class DualRows:
    """X − origin on the host, as the kernel reads it. Every class can share one."""

    def __init__(self, X: Matrix, origin: Array) -> None:
        from thalweg.kernels.dual import squared_lengths

        n, self.width = X.shape
        if isinstance(X, Dense):
            starts, columns, values = np.arange(n + 1) * self.width, np.empty(0), X.values
        else:
            csr = X.minus(origin).to_csr()
            starts, columns, values = csr.indptr, csr.indices, csr.data
        # Unsigned columns spare a test of their sign; read-only views, a second compilation.
        columns = np.ascontiguousarray(columns, np.int32).view(np.uint32)
        parts = starts.astype(np.int64), columns, as_float(values.ravel()).view(), origin.copy()
        for part in parts:
            part.flags.writeable = False
        self.parts, self.lengths = parts, squared_lengths(parts)


def descend_dual(
    rows: DualRows, y: Array, C: Array, squared: bool, unit: float, tol: float, passes: float
) -> Solution:
    """(w, b), with every margin right to about `tol`, in at most so many `passes` of work.

    b is penalised as the coefficient of a column of `unit`: 0 is no intercept, infinity a free one.
    """
    from thalweg.kernels.dual import sweep

    every = np.flatnonzero(C)
    softness = 1 / (2 * np.where(C > 0, C, np.inf))
    slack = TIE * (rows.lengths[every].mean() + 1 / (2 * C[every].mean()))
    give = unit and 1 / (1 / slack + unit**-2)  # of b, held by its tie and by its penalty
    ceiling, softness = (np.full_like(C, np.inf), softness) if squared else (C, 0 * C)
    duals = np.column_stack([0 * C, y, ceiling, softness, rows.lengths + give + softness])

    # Of the objective, which is Σα or up to half less. At a corner, an error is not squared.
    share = 10 * tol**2 if squared else tol / 2
    shuffle = np.random.default_rng(0).shuffle
    w, b, tied_to = np.zeros(rows.width), 0.0, 0.0
    order, worst, work, checked = every.copy(), np.inf, 0.0, np.inf
    while work < passes:
        check_interrupt()
        shuffle(order)
        whole, work = len(order) == len(every), work + max(len(order) / len(every), 0.01)
        kept, b, worst, gap = sweep(rows.parts, duals, order, w, b, give, worst)
        drift = (b - tied_to) * give / slack
        b, tied_to, worst = b + drift, b, max(worst, abs(drift))
        settled = worst <= 4 * tol and gap <= share * duals[:, 0].sum()
        if whole and settled:
            return Solution(np.append(w, b), int(work))
        order, checked = order[:kept], worst if whole else checked
        if settled or worst <= checked / 100:  # dropped rows may have come back into play
            order = every.copy()
    trouble = f"after {passes:,.0f} passes a margin is still out by {worst:.1g}."
    return Solution(np.append(w, b), int(work), f"{trouble} Scale the columns, or lower C.")
