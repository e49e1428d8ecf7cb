"""Local search for k-means: merge two groups and split another, where that lowers the inertia.

Merging groups of weights a and b whose means are δ apart raises the inertia by exactly
a·b / (a + b)·δ² (Ward, 1963). Splitting one into two such groups lowers it by as much.
"""

import numpy as np

from thalweg.models.cluster.centres import Centres
from thalweg.models.cluster.tile import Tile
from thalweg.rows import Array
from thalweg.rows.moments import require_squarable
from thalweg.rows.threads import check_interrupt

ROUNDS = 12
WORTHWHILE = 1.001  # gain over cost, clear of rounding
DECISIVE = 2  # gain over cost, below which a trade is between the parts of clouds
LOPSIDED = 0.1  # the share of a pair, below which a group is a small one
MOST_FAVOUR = 3  # the factor by which a small group's worth may be raised
CUTS = 64  # places along an axis at which a group may be cut
STRIP = 1024  # centres compared with all the others at a time


def _means(tile: Tile, labels: Array, k: int) -> tuple[Array, Array]:
    """The centred mean and the weight of each group."""
    sums, weights, _ = tile.sums(labels, k)
    return sums / np.maximum(weights, 1e-300)[:, None], weights


def _ward(a: Array, b: Array, squares: Array) -> Array:
    return a * (b / (a + b + 1e-300)) * squares


def _merges(means: Array, weights: Array) -> tuple[Array, Array]:
    """The cheapest partner for each group, and the cost of merging with it."""
    norms, partners = np.vecdot(means, means), np.empty(len(means), np.intp)
    for first in range(0, len(means), STRIP):
        some = slice(first, first + STRIP)
        squares = norms[some, None] - 2 * (means[some] @ means.T) + norms
        costs = np.where(weights > 0, _ward(weights[some, None], weights, squares), 1e300)
        np.fill_diagonal(costs[:, first:], np.inf)
        partners[some] = costs.argmin(axis=1)
    partners[weights == 0] = np.flatnonzero(weights == 0)  # an empty group is free as it is
    gaps = means - means[partners]
    return partners, _ward(weights, weights[partners], np.vecdot(gaps, gaps))


def _largest(values: Array, labels: Array, k: int) -> Array:
    """For each group, the place of its largest value."""
    most, places = np.full(k, -np.inf), np.zeros(k, np.intp)
    np.maximum.at(most, labels, values)
    at = np.flatnonzero(values == most[labels])
    places[labels[at]] = at
    return places


def _sides(tile: Tile, labels: Array, means: Array, axes: Array) -> Array:
    """Whether each row lies past the best cut of its group, across that group's axis."""
    k, t = len(means), tile.along(labels, axes) - np.vecdot(means, axes)[labels]
    reach = np.full(k, 1e-300)
    np.maximum.at(reach, labels, np.abs(t))
    t /= reach[labels]
    places = ((t + 1) * (CUTS / 2 - 0.5)).astype(np.intp)
    cells, w = labels * CUTS + places, tile.weights
    W, S = (np.bincount(cells, v, k * CUTS).reshape(k, CUTS).cumsum(axis=1) for v in (w, w * t))
    share = W / np.maximum(W[:, -1:], 1e-300)
    gains = (S - share * S[:, -1:]) ** 2 / np.maximum(share * (1 - share), 1e-12)
    return places > gains.argmax(axis=1)[labels]


def _splits(tile: Tile, labels: Array, costs: Array, means: Array) -> tuple[Array, ...]:
    """The means (2k, d), weights and rows of each group's parts, c and k + c; and the gain of
    parting."""
    k, d = means.shape
    axes = np.subtract(tile.rows(_largest(costs, labels, k)), tile.origin + means, order="C")
    for _ in range(1 if d <= 8 else 2):  # in many dimensions the farthest row is mostly noise
        sides = labels + k * _sides(tile, labels, means, axes)
        parts, shares = _means(tile, sides, 2 * k)
        axes = parts[k:] - parts[:k]
    gains = _ward(shares[:k], shares[k:], np.vecdot(axes, axes))
    return parts, shares, np.bincount(sides, minlength=2 * k), gains


def _less_chance(changes: Array, lone: Array, cost: float) -> Array:
    """In a sample, a group of one row seems to save the `cost` of all the `lone` weight that it
    stands for. It would save that only if the row lay farther off than most."""
    return np.where(changes < 2 * lone * cost, 0, changes)


def _favoured(changes: Array, a: Array, b: Array, cost: float, noise: float) -> tuple[Array, Array]:
    """The `changes` of inertia, raised where one of the two parts is a small group; and where.

    The parts have weights a and b. A small group is much the lighter, and lies farther off than a
    stray row, whose squared distance is about `cost`. It competes for a centre with the two halves
    of a large cloud, and would lose unfairly. It is measured from the nearer half. And in a sample,
    whose rows each add `noise` to the inertia, the halves seem farther apart than they are.
    """
    lesser = np.minimum(a, b)
    small = (lesser < LOPSIDED * (a + b)) & (changes > 1.25 * lesser * cost)
    doubt = 0.3 * changes + 4 * np.sqrt(changes * noise)
    return changes + small * np.minimum(doubt, (MOST_FAVOUR - 1) * changes), small


def _trades(gains: Array, prices: Array, partners: Array) -> list[tuple[int, int, int]]:
    """Worthwhile triples of a group to split and two to merge. No group is in two triples."""
    trades, splits, taken = [], np.argsort(-gains).tolist(), set[int]()
    for freed in prices.argsort().tolist():
        kept = int(partners[freed])
        if freed in taken or kept in taken:
            continue
        split = next(c for c in splits if c not in taken)
        if gains[split] <= WORTHWHILE * prices[freed]:
            break
        trades.append((split, kept, freed) if split == freed else (split, freed, kept))
        taken |= {split, freed, kept}
    return trades


def regrouped(tile: Tile, centres: Centres, sampled: bool) -> Array:
    """Better centres for a tile of all the rows, or of a sample of them.

    Each round takes a step of Lloyd's, prices every merge and split, and makes the good trades.
    """
    k, points = centres.k, centres.points
    for _ in range(ROUNDS if k > 1 else 0):
        check_interrupt()
        labels, costs = tile.costs(Centres(points, centres.origin, centres.scale))
        inertias = np.bincount(labels, tile.weights * costs)
        require_squarable(inertias.sum())
        means, weights = _means(tile, labels, k)
        points = np.where(weights[:, None] > 0, means + tile.origin, points)
        partners, prices = _merges(means, weights)
        cost, noise = inertias.sum() / weights.sum(), sampled * inertias.sum() / len(labels)
        if sampled:
            lone = np.bincount(labels, minlength=k) == 1
            prices = _less_chance(prices, lone * weights, cost)
        prices = _favoured(prices, weights, weights[partners], cost, noise)[0]
        if prices.min() >= MOST_FAVOUR * inertias.max():
            break  # no split can gain more than its group's whole inertia
        parts, shares, counts, gains = _splits(tile, labels, costs, means)
        if sampled:
            gains = _less_chance(gains, ((counts == 1) * shares).reshape(2, k).max(axis=0), cost)
        # Far rows show that there may be a group, though a cut takes stray ones along with it.
        stray = 0 if costs.max() > 1.5 * cost else cost
        gains, small = _favoured(gains, shares[:k], shares[k:], stray, noise)
        trades = _trades(gains, prices, partners)
        for split, freed, kept in trades:  # `freed` merges into `kept`, and its centre moves away
            halves = [split, k + split]
            host, host_weight = means[kept], weights[kept]
            if kept == split:  # then it is one of the two parts that takes the freed group in
                gaps = parts[halves] - means[freed]
                if _ward(shares[halves], weights[freed], np.vecdot(gaps, gaps)).argmin():
                    halves.reverse()
                host, host_weight = parts[halves[0]], shares[halves[0]]
            points[[split, freed]] = parts[halves] + tile.origin
            if weights[freed] > 0:
                pull = weights[freed] / (weights[freed] + host_weight)
                points[kept] = host + pull * (means[freed] - host) + tile.origin
        # Parts of clouds would gain little more in another round.
        if not (trades and (gains > prices.min() * np.where(small, 1, DECISIVE)).any()):
            break
    return points
