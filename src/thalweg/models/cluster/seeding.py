"""Where k-means starts: greedy k-means++ on a sample, mended by splitting and merging.

Seeding alone can put two centres in one group and one between two others, which Lloyd's steps never
undo. `local_search` does, so well-separated groups are found whatever the seed.
"""

import zlib
from collections.abc import Callable

import numpy as np

from thalweg.models.cluster.centres import Centres
from thalweg.models.cluster.lloyd import Lloyd
from thalweg.models.cluster.local_search import regrouped
from thalweg.models.cluster.tile import Tile
from thalweg.models.cluster.tiles import tile_of
from thalweg.rows import Array, Block, Dense, Matrix, MemoryRows
from thalweg.rows.arrays import as_float, to_host
from thalweg.rows.moments import require_squarable
from thalweg.rows.stacking import stacked, weighty
from thalweg.rows.threads import check_interrupt

SAMPLE, SAMPLE_PER_CENTRE = 1024, 16  # rows
WIDE = 256  # columns, into which more are folded


def _dense(X: Matrix, rows: Array) -> Array:
    return as_float(X[rows].to_dense())


def random_rows(lloyd: Lloyd, k: int, rng: np.random.Generator) -> Array:
    """k rows, drawn in proportion to their weights."""
    some = lloyd.rows.sample(max(4 * SAMPLE, k), int(rng.integers(2**63)))
    with np.errstate(divide="ignore"):
        arrivals = rng.exponential(size=len(some)) / some.weights()
    return _dense(some.X, np.argsort(arrivals)[:k])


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


def _distances_from(tile: Tile, rng: np.random.Generator) -> Callable[[Array], Array]:
    """A function of some rows' numbers, which gives their squared distances to every row."""
    if not isinstance(tile.X, Dense):
        left, right, norms = tile.Z.to_csr(), tile.Z.to_csr().T.tocsr(), tile.norms
        require_squarable(norms.sum())
        return lambda rows: norms - 2 * (left[rows] @ right).toarray() + norms[rows, None]
    if tile.X.shape[1] >= 2 * WIDE:
        tile = Tile(Dense(_folded(tile.X.values, tile.origin, rng)), None, np.zeros(WIDE))
    extended = tile.extended
    require_squarable(extended[:, -1].sum())

    def distances(rows: Array) -> Array:
        """‖z − z′‖² = [−2z, ‖z‖², 1]·[z′, 1, ‖z′‖²]."""
        some = extended.take(rows, axis=0)
        left = some * -2
        left[:, -2], left[:, -1] = some[:, -1], 1
        return left.dot(extended.T)

    return distances


def plus_plus(tile: Tile, k: int, rng: np.random.Generator) -> Array:
    """k rows. Each is the best of a few drawn in proportion to w × squared distance from the rest.

    Arthur and Vassilvitskii, k-means++: the advantages of careful seeding, 2007.
    """
    w, distances_from = tile.weights, _distances_from(tile, rng)
    chosen, costs, chances = np.empty(k, np.intp), np.full(len(w), np.inf), w
    for c, draws in enumerate(rng.random((k, 2 + int(np.log(k))))):
        check_interrupt()
        running = chances.cumsum()
        trials = running[:-1].searchsorted(running[-1] * (draws if c else draws[:1]), "right")
        squares = np.minimum(distances_from(trials), costs)
        best = squares.dot(w).argmin()
        chosen[c], costs = trials[best], np.maximum(squares[best], 0)
        chances = w * costs
    return _dense(tile.X, chosen)


def _telling_sample(lloyd: Lloyd, glance: Tile, centres: Centres, size: int, seed: int) -> Block:
    """About `size` rows, weighted to stand for all. A uniform sample would miss a small group,
    however far off it lay. So a row is likelier if it is far from the `centres`, or if its own had
    few rows, both as judged by a `glance` at some."""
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
        # A block does not know its place, so its own numbers tell it from the others.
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
    some = _telling_sample(lloyd, tile, centres, size, int(rng.integers(2**63)))
    points = regrouped(tile_of(some, origin, scale), centres, sampled=True)
    if rows.count < 32 * few:  # steps over all the rows cost hardly more than over the sample
        return points
    return Lloyd(MemoryRows(some, finite=True), k, origin, scale).run(points, 10, 1e-3, True)[0]
