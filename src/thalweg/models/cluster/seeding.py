"""Where k-means starts: greedy k-means++ on a sample, mended by splitting and merging.

Seeding alone can put two centres in one group and one between two others, which Lloyd's steps never
undo. `local_search` does, so well-separated groups are found whatever the seed.
"""

import zlib

import numpy as np

from thalweg.models.cluster.lloyd import Lloyd
from thalweg.models.cluster.local_search import regrouped
from thalweg.rows import Array, Block, Dense, Matrix, MemoryRows, Rows
from thalweg.rows.arrays import as_float, to_host
from thalweg.rows.moments import require_squarable
from thalweg.rows.nearest_centre import Centres, Tile, simplified
from thalweg.rows.stacking import stacked, weighty
from thalweg.rows.threads import check_interrupt

SAMPLE, SAMPLE_PER_CENTRE = 1024, 16  # rows
LARGE_SAMPLE, LARGE_SAMPLE_ENTRIES = 2**16, 2**22  # rows, and the numbers in them
NARROW = 256  # columns; more cost more to copy than the copy saves


def _dense(X: Matrix, rows: Array) -> Array:
    return as_float(X[rows].to_dense())


def random_rows(lloyd: Lloyd, k: int, rng: np.random.Generator) -> Array:
    """k rows, drawn in proportion to their weights."""
    some = lloyd.rows.sample(max(4 * SAMPLE, k), int(rng.integers(2**63)))
    with np.errstate(divide="ignore"):
        arrivals = rng.exponential(size=len(some)) / some.weights()
    return _dense(some.X, np.argsort(arrivals)[:k])


def plus_plus(tile: Tile, k: int, rng: np.random.Generator) -> Array:
    """k rows. Each is the best of a few drawn in proportion to w × squared distance from the rest.

    Arthur and Vassilvitskii, k-means++: the advantages of careful seeding, 2007.
    """
    Z, norms, w = tile.Z, tile.norms, tile.weights
    require_squarable(tile.squares)
    narrow = isinstance(Z, Dense) and Z.shape[1] <= NARROW
    if narrow:  # one product then gives the squared distances
        left = np.column_stack([-2 * Z.to_dense(), norms, np.ones(len(w))])
        right = np.column_stack([Z.to_dense(), np.ones(len(w)), norms]).T
    elif isinstance(Z, Dense):
        left, right = Z.values, Z.values.T
    else:
        left, right = Z.to_csr(), Z.to_csr().T.tocsr()
    chosen, costs, chances = np.empty(k, np.intp), np.full(len(w), np.inf), w
    for c, draws in enumerate(rng.random((k, 2 + int(np.log(k))))):
        check_interrupt()
        running = chances.cumsum()
        trials = running[:-1].searchsorted(running[-1] * (draws if c else draws[:1]), "right")
        squares = left[trials] @ right
        if not narrow:
            products = squares if isinstance(Z, Dense) else squares.toarray()
            squares = norms - 2 * products + norms[trials, None]
        np.minimum(squares, costs, out=squares)
        best = (squares @ w).argmin()
        chosen[c], costs = trials[best], np.maximum(squares[best], 0)
        chances = w * costs
    return _dense(tile.X, chosen)


def _telling_sample(
    lloyd: Lloyd, points: Array, rarity: Array, size: int, mean_cost: float, seed: int
) -> Block:
    """About `size` rows, weighted to stand for all. A row is likelier the farther it is from
    `points`, and the greater the `rarity` of the rows about its own point.

    A uniform sample would miss a small group, however far off it lay.
    """
    rate = size / 2 / lloyd.rows.total_weight

    def draw(centres: Centres, tile: Tile) -> list[Block]:
        labels, costs, w = to_host((*centres.costs(tile), tile.weights))
        chances = np.minimum(rate * w * (rarity[labels] + costs / mean_cost), 1)
        # A block does not know its place, so its own numbers tell it from the others.
        rng = np.random.default_rng([seed, zlib.crc32(chances[:64].astype(np.float32))])
        drawn = np.flatnonzero(rng.random(len(w)) < chances)
        return [Block(tile.X[drawn].to_host(), None, w[drawn] / chances[drawn])]

    return stacked(lloyd.rows.fold(lloyd.over_tiles(points, draw), tile=lloyd.tile))


def settling_size(rows: Rows, k: int) -> int:
    """How many rows stand in for all of them in `settled`; 0 if too few would to be of use."""
    per_row = rows.glimpse.X.entries // len(rows.glimpse) + 1
    size = min(rows.count // 8, LARGE_SAMPLE, LARGE_SAMPLE_ENTRIES // per_row)
    return size if size >= max(LARGE_SAMPLE // 2, 4096 * k) and not rows.on_device else 0


def settled(lloyd: Lloyd, points: Array, steps: int, tol: float) -> Array:
    """Where Lloyd's steps lead on a large sample, which takes two passes to draw.

    Where there are no clear groups, the centres drift for scores of steps, and a sample's much as
    all the rows' would.
    """
    if not (size := settling_size(lloyd.rows, k := len(points))):
        return points
    inertia, weights = lloyd.inertia(points)
    if not (inertia > 0 and weights.all()):
        return points
    total = lloyd.rows.total_weight
    some = _telling_sample(lloyd, points, total / k / weights, size, inertia / total, 0)
    return Lloyd(MemoryRows(some, finite=True), k, lloyd.origin).run(points, steps, tol)[0]


def careful_start(lloyd: Lloyd, k: int, rng: np.random.Generator) -> Array:
    """k centres from which Lloyd's steps have little left to do."""
    rows, origin, few = lloyd.rows, lloyd.origin, max(SAMPLE, SAMPLE_PER_CENTRE * k)
    if rows.count <= 2 * few:
        tile = Tile(weighty(rows.sample(rows.count))[0], origin)
        return regrouped(tile, plus_plus(tile, k, rng), lloyd.scale)
    size = min(max(rows.count // 8, few), 4 * few)
    some = rows.sample(few, int(rng.integers(2**63)))
    some = weighty(some)[0] if some.weights().any() else some
    tile = Tile(Block(simplified(some.X)), origin)  # weights, perhaps all zero here, come later
    points = plus_plus(tile, k, rng)
    labels, costs = Centres(points, origin, lloyd.scale).costs(tile)
    seen = np.maximum(np.bincount(labels, minlength=k), 1)
    # A group that was seen only a few times may be much smaller than that suggests.
    rarity = np.maximum(len(some) / k / seen, 1) * np.where(seen < 6, 3, 1)
    # The floor keeps the sample small when these points already cover nearly every row.
    mean_cost = max(costs.mean(), 1e-6 * np.median(tile.norms), 1e-290)
    some = _telling_sample(lloyd, points, rarity, size, mean_cost, int(rng.integers(2**63)))
    points = regrouped(Tile(some, origin), points, lloyd.scale)
    if rows.count < 16 * few:  # steps over all the rows cost hardly more than over the sample
        return points
    return Lloyd(MemoryRows(some, finite=True), k, origin).run(points, 10, 1e-3)[0]
