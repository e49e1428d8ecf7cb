"""J along one or two parameters, with the others held at the optimum."""

from collections.abc import Callable

import numpy as np

from thalweg.rows import Array
from thalweg.workflow.descent.run import Descent
from thalweg.workflow.descent.surface import CostSurface
from thalweg.workflow.descent.verdict import brief

RAYS, RADII = 120, 40
SLIVER = 0.995  # a correlation beyond which a contour would be thinner than its own line


class Slice:
    """It shows the parameters that the run had farthest to move, and passes through `centre`:
    the optimum, or failing that the best step. A place in it is an offset from there."""

    def __init__(self, run: Descent) -> None:
        surface, path = run.surface, run.path
        self.centre, self.lowest = surface.optimum or (
            path.theta[path.cost.argmin()],
            float(path.cost.min()),
        )
        self.height = _height(surface, self.centre)
        self.free = len(self.centre) - (not surface.bowl.intercept)
        H = surface.bowl.hessian
        travel = abs(path.theta[0] - self.centre) * np.sqrt(H.diagonal())
        first, *rest = np.argsort(-travel[: self.free], kind="stable")
        # Beside a copy of its own column, a weight has no bowl, and rounding would draw one.
        rest.sort(key=lambda j: H[first, j] ** 2 > (1 - 1e-13) * H[first, first] * H[j, j])
        self.shown = np.sort([first, *rest[:1]])
        titles = [*(f"w for {name}" for name in run.names), "b"]
        self.titles = [titles[j] for j in self.shown]
        H = H[np.ix_(self.shown, self.shown)]
        most = np.sqrt(np.outer(H.diagonal(), H.diagonal()))  # which only rounding can pass
        H = H.clip(-most, most) + np.diag(np.where(H.diagonal() > 0, 1e-15 * H.diagonal(), 1))
        # Axes = shear·θ. Where the valley is a sliver, the second axis runs across it.
        self.shear = np.eye(len(H))
        self.sheared = len(H) == 2 and H[0, 1] ** 2 > SLIVER**2 * H[0, 0] * H[1, 1]
        if self.sheared:
            self.shear[1, 0] = k = H[0, 1] / H[1, 1]
            self.titles[1] += f" {'+' if k > 0 else '−'} {brief(abs(k), 6)}·({self.titles[0]})"
        self._unshear = np.linalg.inv(self.shear)
        # It maps the unit circle to a contour of the squared error.
        self._ellipse = self.shear @ np.linalg.inv(np.linalg.cholesky(H)).T
        self.middle = self.shear @ self.centre[self.shown]

    def offsets(self, thetas: Array) -> Array:
        return (thetas - self.centre)[:, self.shown] @ self.shear.T

    def heights(self, offsets: Array) -> Array:
        """How far J is above the centre, at an array of offsets."""
        flat = offsets.reshape(-1, offsets.shape[-1]) @ self._unshear.T
        return np.maximum(self.height(self.shown, flat), 0).reshape(offsets.shape[:-1])

    def radii(self, offsets: Array) -> Array:
        """Distances from the centre, in the root mean square change of a score."""
        return np.linalg.norm(np.linalg.solve(self._ellipse, offsets.T), axis=0)

    def rays(self) -> Array:
        """Offsets of radius 1, all the way round; with one parameter, left and right."""
        if len(self.shown) == 1:
            return np.array([[-1.0], [1.0]]) @ self._ellipse
        angles = np.linspace(0, 2 * np.pi, RAYS + 1)
        return np.column_stack([np.cos(angles), np.sin(angles)]) @ self._ellipse.T

    def contours(self, levels: Array, radius: float) -> Array:
        """(levels, rays): how far each ray goes until J is so high above the centre.

        J is convex, so a ray crosses a contour once. Unlike a grid, rays give smooth curves
        however narrow the valley is. `radius` is roughly that of the highest level.
        """
        rays = self.rays()[:, None]
        found = np.tile(radius * np.geomspace(1e-6, 1e3, RADII), (len(rays), 1))
        radii = heights = np.empty((len(rays), 0))
        for _ in range(3):  # each round's answers are known points for the next
            radii = np.hstack([radii, found])
            heights = np.hstack([heights, self.heights(rays * found[..., None])])
            logs = np.log(np.sort(heights) + 1e-6 * levels.min()), np.log(np.sort(radii))
            found = np.exp([np.interp(np.log(levels), *ray) for ray in zip(*logs, strict=True)])
        return found.T


def _height(surface: CostSurface, centre: Array) -> Callable[[Array, Array], Array]:
    """J(centre + moves) − J(centre), for rows of `moves` in the `shown` parameters."""
    few = surface.sample
    value, slopes = few(centre)
    # A sample has its minimum elsewhere. Tilting its J moves that to where it belongs.
    tilt = surface(centre)[1] - slopes

    def height(shown: Array, moves: Array) -> Array:
        if surface.quadratic:
            return np.vecdot(moves @ surface.bowl.hessian[np.ix_(shown, shown)], moves) / 2
        thetas = np.tile(centre, (len(moves), 1))
        thetas[:, shown] += moves
        return few.cost.values(thetas) - value + moves @ tilt[shown]

    return height
