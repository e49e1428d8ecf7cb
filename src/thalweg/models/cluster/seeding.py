"""Where k-means starts: greedy k-means++ on a sample, mended by splitting and merging.

Seeding alone can put two centres in one group and one between two others, which Lloyd's steps never
undo. `local_search` does, so well-separated groups are found whatever the seed.
"""

import zlib

import numpy as np

from thalweg.models.cluster.centres import Centres
from thalweg.models.cluster.lloyd import Lloyd
from thalweg.models.cluster.local_search import regrouped
from thalweg.models.cluster.tile import Tile
from thalweg.models.cluster.tile_kinds import tile_of
from thalweg.rows import Array, Block, Dense, rows_of
from thalweg.rows.arrays import as_float, to_host
from thalweg.rows.moments import require_squarable
from thalweg.rows.stacking import stacked, weighty
from thalweg.rows.threads import check_interrupt

SAMPLE, SAMPLE_PER_CENTRE = 1024, 16  # rows
WIDE = 256  # columns, into which more are folded


def random_rows(lloyd: Lloyd, k: int, rng: np.random.Generator) -> Array:
    """k rows, drawn in proportion to their weights."""
    some = lloyd.rows.sample(max(4 * SAMPLE, k), int(rng.integers(2**63)))
    with np.errstate(divide="ignore"):
        arrivals = rng.exponential(size=len(some)) / some.weights()
    return as_float(some.X[np.argsort(arrivals)[:k]].to_dense())


def _folded(X: Array, origin: Array, rng: np.random.Generator) -> Array:
    """X − origin in few columns, each a sum of many with random signs. That keeps distances to
    about a tenth (Charikar, Chen and Farach-Colton, 2002), which will do for drawing by them."""
    folds = X.shape[1] // WIDE
    signs, end = rng.integers(2, size=(folds, WIDE)) * 2.0 - 1, folds * WIDE
    folded, offset = (
        np.einsum("nfj,fj->nj", A[:, :end].reshape(-1, folds, WIDE), signs)
        for A in (X, origin[None])
    )
    folded -= offset
    folded[:, : X.shape[1] - end] += X[:, end:] - origin[end:]
    return folded


def plus_plus(tile: Tile, k: int, rng: np.random.Generator) -> Array:
    """k rows. Each is the best of a few drawn in proportion to w × squared distance from the rest.

    Arthur and Vassilvitskii, k-means++: the advantages of careful seeding, 2007.
    """
    w, measured = tile.weights, tile
    if isinstance(tile.X, Dense) and tile.X.shape[1] >= 2 * WIDE:
        measured = Tile(Dense(_folded(tile.X.values, tile.origin, rng)), None, np.zeros(WIDE))
    chosen, costs, chances = np.empty(k, np.intp), np.full(len(w), np.inf), w
    for c, draws in enumerate(rng.random((k, 2 + int(np.log(k))))):
        check_interrupt()
        running = chances.cumsum()
        trials = running[:-1].searchsorted(running[-1] * (draws if c else draws[:1]), "right")
        squares = np.minimum(measured.squares_from(trials), costs)
        best = squares.dot(w).argmin()
        chosen[c], costs = trials[best], np.maximum(squares[best], 0)
        chances = w * costs
    require_squarable(chances.sum())
    return np.ascontiguousarray(tile.rows(chosen))


def _importance_sample(lloyd: Lloyd, glance: Tile, centres: Centres, size: int, seed: int) -> Block:
    """About `size` rows, weighted to stand for all.

    A uniform sample would miss a small group, however far off it lay. So a row is likelier to be
    drawn if it is far from its centre, or if that centre had few of the rows in the `glance`.
    """
    labels, costs = glance.costs(centres)
    seen = np.maximum(np.bincount(labels, minlength=centres.k), 1)
    # A group that was seen only a few times may be much smaller than that suggests.
    rarity = np.maximum(len(labels) / centres.k / seen, 1) * np.where(seen < 6, 3, 1)
    # The floor keeps the sample small when these centres already cover nearly every row.
    mean = max(costs.mean(), 1e-6 * np.sort(centres.extended[:, -2])[centres.k // 2], 1e-290)
    spread, rate = max((costs / mean).std(), 0.02), size / 2 / lloyd.rows.total_weight

    def draw(tile: Tile, centres: Centres) -> list[Block]:
        labels, costs, w = to_host((*tile.costs(centres), tile.weights))
        far = costs / mean
        far += np.maximum((far - 1) / spread - 2, 0) ** 2  # among many columns, all costs are alike
        chances = np.minimum(rate * w * (rarity[labels] + far), 1)
        # Each block needs its own random numbers, but does not know its place. So hash its rows.
        rng = np.random.default_rng([seed, zlib.crc32(chances[:64].astype(np.float32))])
        drawn = np.flatnonzero(rng.random(len(w)) < chances)
        return [Block(tile.X[drawn].to_host(), None, w[drawn] / chances[drawn])]

    return stacked(lloyd.rows.fold(lloyd.over_tiles(centres.points, draw), tile=lloyd.tile))


def careful_start(lloyd: Lloyd, k: int, rng: np.random.Generator) -> Array:
    """k centres from which Lloyd's steps have little left to do."""
    rows, origin, scale = lloyd.rows, lloyd.origin, lloyd.scale
    few = max(SAMPLE, SAMPLE_PER_CENTRE * k)
    if rows.count <= 2 * few:
        tile = tile_of(weighty(rows.sample(rows.count))[0], origin, scale)
        return regrouped(tile, Centres(plus_plus(tile, k, rng), origin, scale), sampled=False)
    # Among many columns, each centre needs more rows to place it.
    size = min(max(rows.count // 8, few, k * min(rows.width, 128)), 4 * few)
    some = rows.sample(few, int(rng.integers(2**63)))
    some = weighty(some)[0] if some.weights().any() else some
    tile = tile_of(Block(some.X), origin, scale)  # weights, perhaps all zero here, come later
    centres = Centres(plus_plus(tile, k, rng), origin, scale)
    some = _importance_sample(lloyd, tile, centres, size, int(rng.integers(2**63)))
    points = regrouped(tile_of(some, origin, scale), centres, sampled=True)
    if rows.count < 32 * few:  # steps over all the rows cost hardly more than over the sample
        return points
    over_sample = Lloyd(rows_of(some), k, origin, scale)
    return over_sample.run(points, steps=10, tol=1e-3, momentum=True, advance=lambda: None)[0]
