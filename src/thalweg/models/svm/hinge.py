"""The exact minimum of the hinge loss, which has no slope at its corner for Newton's method to use.

Only rows near the margin need care. A fit with the corner rounded shows which they are. Those are
gathered, and the rows well short of the margin are summed into one for each side. That small
problem's loss is never more than the real one, and equals it if no other row has crossed the
margin, in which case its optimum is the real one.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from thalweg.models.logistic.design import Design
from thalweg.models.logistic.objective import Objective
from thalweg.models.logistic.strategy import solve
from thalweg.optimize.interior_point import Programme, follow_path
from thalweg.optimize.losses import rounded_hinge, shortfall
from thalweg.optimize.newton import Stop
from thalweg.optimize.preconditioners import Full
from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Block, Dense, MemoryRows
from thalweg.rows.arrays import as_float, column_sums, to_host
from thalweg.rows.base import tile_rows
from thalweg.rows.moments import require_squarable
from thalweg.rows.stacking import stacked, weighty

NEAR_PER_COLUMN = 16  # rows; with so many, the rounded fit errs by a small part of the band
FEWEST_NEAR = 500


def minimise_hinge(objective: Objective, stop: Stop) -> Solution:
    """The minimum of `objective` with the hinge for its loss."""
    n, width = objective.rows.count, len(objective.l2)
    near = max(NEAR_PER_COLUMN * width, FEWEST_NEAR, min(n // 50, 100_000))
    if n <= 4 * near:
        return _exactly(objective, objective.fold(np.zeros(width), _every_row), stop)

    rough = Stop(0.02, 30)
    pilot = solve(replace(objective, loss=rounded_hinge(2.0)), rough).x
    sample = objective.rows.sample(max(100 * n // near, 4000))
    z = objective.design.scores(objective.design.features(sample), pilot)
    reach = max(float(np.quantile(abs(shortfall(z, sample.y, np)), near / n)), 1e-3)
    rounded = replace(objective, loss=rounded_hinge(2 * reach))
    pilot = solve(rounded, replace(rough, tol=reach / 100), pilot).x

    band = _Band(objective.design, reach)
    while True:
        blocks, sums, weight = objective.fold(pilot, band.reduce)
        sides = np.flatnonzero(weight)
        means = Dense((sums[:, sides] / weight[sides]).T)
        solution = _exactly(
            objective, [*blocks, Block(means, 2.0 * sides - 1, weight[sides])], stop
        )
        if not objective.fold(pilot, partial(band.count_strays, solution.x)):
            return solution
        band = replace(band, tried=(*band.tried, solution.x))


def _every_row(block: Block, z: Array) -> list[Block]:
    return weighty(block)


def _exactly(objective: Objective, blocks: list[Block], stop: Stop) -> Solution:
    block, ridge = stacked(blocks), objective.l2
    X = objective.design.columns(block.X)
    tile = max(tile_rows(Block(X)), 2 * len(ridge))

    def normal(D: Array) -> Full:
        rows = MemoryRows(Block(X, None, D), finite=True)
        H = X.gram(D) if len(D) <= tile else rows.fold(lambda b: b.X.gram(b.weight), tile=tile)
        H.flat[:: len(H) + 1] += ridge
        require_squarable(H.diagonal())
        return Full(H)

    programme = Programme(X, block.y, block.weight, (block.y + 1) / 2, normal, ridge)
    share = max(stop.tol**2 / 1000, 1e-14)  # the last digits cost a step or two
    return follow_path(programme, np.zeros(len(ridge)), block.y / 2, share=share)[0]


@dataclass(frozen=True)
class _Band:
    """The rows within `reach` of the margin at the pilot, and any that a θ `tried` took across."""

    design: Design
    reach: float
    tried: tuple[Array, ...] = ()

    def _shortfall(self, block: Block, theta: Array) -> Array:
        return shortfall(self.design.scores(block.X, theta), block.y, block.X.xp)

    def side(self, block: Block, z: Array) -> Array:
        """1 for a row taken to be short of the margin, −1 clear of it, and 0 if it is near."""
        xp = block.X.xp
        short = shortfall(z, block.y, xp)
        far = xp.abs(short) > self.reach
        for theta in self.tried:
            far = far & (self._shortfall(block, theta) * short >= 0)
        return xp.sign(short) * as_float(far)

    def count_strays(self, theta: Array, block: Block, z: Array) -> int:
        crossed = block.weighted(self._shortfall(block, theta) * self.side(block, z)) < 0
        return int(block.X.xp.count_nonzero(crossed))

    def reduce(self, block: Block, z: Array) -> tuple[list[Block], Array, Array]:
        """The near rows; and of the short ones on each side, the weighted sum and the weight."""
        xp, side = block.X.xp, self.side(block, z)
        member = xp.stack([(side > 0) & (block.y < 0), (side > 0) & (block.y > 0)], axis=1)
        member = block.weighted(as_float(member))
        near = weighty(block[np.flatnonzero(to_host(side == 0))])
        return near, block.X.tdot(member), column_sums(member)
