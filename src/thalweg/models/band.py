"""The exact minimum of a loss with a corner, over many rows of which only a few are gathered.

A row that is far from the corner matters only through its side of it. So a rough fit, the pilot,
shows which rows are near. Those are gathered, and the rest are summed into one row for each side.
That small problem's loss is never more than the real one, and equals it if no summed row has
changed sides, in which case its optimum is the real one (Portnoy and Koenker, 1997).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Block, Dense, Rows
from thalweg.rows.arrays import as_float, to_host
from thalweg.rows.stacking import weighty


@dataclass(frozen=True)
class Band:
    """The rows within `width` of the pilot, and any that a θ `tried` has put on another side."""

    residual: Callable[[Array, Block], Array]  # y − ŷ at θ, which is zero at the corner
    distance: Callable[[Block], Array]  # the pilot's residuals, each in whatever unit suits it
    width: float
    origin: Array  # about which rows are summed
    hinged: bool = False  # whether a row has a loss only where its residual has the sign of y
    tried: tuple[Array, ...] = ()

    def search(
        self, rows: Rows, solve: Callable[[list[Block]], Solution], most_strays: float = np.inf
    ) -> Solution | None:
        """The optimum, unless so many rows change sides that the band is clearly too narrow."""
        band, strays_so_far = self, 0.0
        while strays_so_far < most_strays:
            near, sums = rows.fold(band._reduce)
            # Each sum becomes one row: its mean, with all of its weight.
            weight = sums[-1, sums[-1] > 0]
            means = (sums[:-1, sums[-1] > 0] / weight).T
            near.append(Block(Dense(means[:, :-1] + self.origin), means[:, -1], weight))
            solution = solve(near)
            if not (strays := rows.fold(partial(band._count_strays, solution.x))):
                return solution
            strays_so_far += max(strays, min(most_strays, rows.count) / 8)
            band = replace(band, tried=(*band.tried, solution.x))
        return None

    def _side(self, block: Block) -> Array:
        """1 or −1, the sign that a row's residual is taken to have; 0 if the row is near."""
        if self.distance not in block.memo:
            block.memo[self.distance] = self.distance(block)
        xp, distance = block.X.xp, block.memo[self.distance]
        far = xp.abs(distance) > self.width
        for theta in self.tried:
            far = far & (self.residual(theta, block) * distance >= 0)
        return xp.sign(distance) * as_float(far)

    def _count_strays(self, theta: Array, block: Block) -> int:
        crossed = block.weighted(self.residual(theta, block) * self._side(block)) < 0
        return int(block.X.xp.count_nonzero(crossed))

    def _reduce(self, block: Block) -> tuple[list[Block], Array]:
        """The near rows, and weighted sums of [x − origin, y, 1] on each side: (d + 2, 2)."""
        xp, side = block.X.xp, self._side(block)
        summed = side * as_float(side * block.y > 0) if self.hinged else side
        member = block.weighted(as_float(xp.stack([summed > 0, summed < 0], axis=1)))
        X = block.X.minus(self.origin) if self.origin.any() else block.X
        sums = xp.concat([X.tdot(member), xp.stack([block.y, block.X.ones()]) @ member])
        return weighty(block[np.flatnonzero(to_host(side == 0))]), sums
