"""The exact minimum of the hinge loss, which has no slope at its corner for Newton's method to use.

A fit with the corner rounded shows which rows are near the margin. An interior-point method then
solves that `Band` of them exactly.
"""

from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from thalweg.models.band import Band
from thalweg.models.margins.objective import Objective
from thalweg.models.margins.strategy import solve
from thalweg.optimize.interior_point import Programme, follow_path
from thalweg.optimize.losses import rounded_hinge
from thalweg.optimize.newton import Stop
from thalweg.optimize.saddle import by_columns
from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Block
from thalweg.rows.stacking import stacked, weighty

NEAR_PER_COLUMN = 16  # rows; with so many, the rounded fit errs by a small part of the band
FEWEST_NEAR = 500


def minimise_hinge(objective: Objective, stop: Stop) -> Solution:
    """The minimum of `objective` with the hinge for its loss."""
    rows, design = objective.rows, objective.design
    n, exactly = rows.count, partial(_exactly, objective, stop)
    near = max(NEAR_PER_COLUMN * len(objective.l2), FEWEST_NEAR, min(n // 50, 100_000))
    if n <= 4 * near:
        return exactly(rows.fold(weighty))

    def residual(theta: Array, block: Block) -> Array:
        return block.y - design.scores(design.features(block), theta)

    rough = Stop(0.02, 30)
    pilot = solve(replace(objective, loss=rounded_hinge(2.0)), rough).x
    distances = abs(residual(pilot, rows.sample(max(100 * n // near, 4000))))
    reach = max(float(np.quantile(distances, near / n)), 1e-3)
    rounded = replace(objective, loss=rounded_hinge(2 * reach))
    pilot = solve(rounded, replace(rough, tol=reach / 100), pilot).x
    band = Band(residual, partial(residual, pilot), reach, design.origin, hinged=True)
    return cast(Solution, band.search(rows, exactly))


def _exactly(objective: Objective, stop: Stop, blocks: list[Block]) -> Solution:
    block, ridge = stacked(blocks), objective.l2
    X = objective.design.columns(block)
    programme = Programme(X, block.y, block.weight, (block.y + 1) / 2, by_columns(X, ridge), ridge)
    share = max(stop.tol**2 / 1000, 1e-14)  # the last digits cost a step or two
    return follow_path(programme, np.zeros(len(ridge)), block.y / 2, share=share)[0]
