"""Local search for k-means: merge two groups and split another, where that lowers the inertia.

Merging groups of weights a and b whose means are δ apart raises the inertia by exactly
a·b / (a + b)·δ² (Ward, 1963). Splitting one into two such groups lowers it by as much.
"""

import numpy as np

from thalweg.rows import Array, Block, Dense
from thalweg.rows.classes import class_sums, class_totals
from thalweg.rows.nearest_centre import Centres, Tile
from thalweg.rows.threads import check_interrupt

ROUNDS = 12
WORTHWHILE = 1.001  # gain over cost, clear of rounding
STRIP = 1024  # centres compared with all the others at a time


def _means(tile: Tile, labels: Array, k: int) -> tuple[Array, Array]:
    """The centred mean and the weight of each group."""
    block = Block(tile.Z, labels, tile.block.weight)
    weights = class_totals(block, k)
    return class_sums(block, k) / np.where(weights > 0, weights, 1)[:, None], weights


def _ward(a: Array, b: Array, squares: Array) -> Array:
    return a * (b / (a + b + 1e-300)) * squares


def _dots(A: Array, B: Array) -> Array:
    return np.einsum("ij,ij->i", A, B)


def _merges(means: Array, weights: Array) -> tuple[Array, Array]:
    """The cheapest partner for each group, and the cost of merging with it."""
    norms, partners = _dots(means, means), np.empty(len(means), np.intp)
    for first in range(0, len(means), STRIP):
        some = slice(first, first + STRIP)
        squares = norms[some, None] - 2 * (means[some] @ means.T) + norms
        costs = np.where(weights > 0, _ward(weights[some, None], weights, squares), 1e300)
        np.fill_diagonal(costs[:, first:], np.inf)
        partners[some] = costs.argmin(axis=1)
    partners[weights == 0] = np.flatnonzero(weights == 0)  # an empty group is free as it is
    gaps = means - means[partners]
    return partners, _ward(weights, weights[partners], _dots(gaps, gaps))


def _largest(values: Array, labels: Array, k: int) -> Array:
    """For each group, the place of its largest value."""
    most, places = np.full(k, -np.inf), np.zeros(k, np.intp)
    np.maximum.at(most, labels, values)
    at = np.flatnonzero(values == most[labels])
    places[labels[at]] = at
    return places


def _sides(tile: Tile, labels: Array, means: Array, weights: Array, axes: Array) -> Array:
    """Whether each row lies past the best cut of its group, across that group's axis."""
    Z, k = tile.Z, len(means)
    if isinstance(Z, Dense) and k > 32:
        t = _dots(Z.values, axes[labels])
    else:
        t = (Z @ np.ascontiguousarray(axes.T))[np.arange(len(labels)), labels]
    t -= _dots(means, axes)[labels]
    reach = np.full(k, 1e-300)
    np.maximum.at(reach, labels, np.abs(t))
    t /= reach[labels]
    # A group of one point has only rounding for its t, which need not average zero.
    t -= (np.bincount(labels, tile.weights * t, k) / np.maximum(weights, 1e-300))[labels]
    order = np.argsort(8 * labels + t)
    group, w = labels[order], tile.weights[order] / np.maximum(weights, 1e-300)[labels[order]]
    # In each group w sums to 1 and w·t to 0, so the running sums start afresh by themselves.
    share = w.cumsum() - (np.cumsum(weights > 0) - 1)[group]
    gains = (w * t[order]).cumsum() ** 2 / np.maximum(share * (1 - share), 1e-12)
    return t > t[order[_largest(gains, group, k)]][labels]


def _splits(
    tile: Tile, labels: Array, costs: Array, means: Array, weights: Array
) -> tuple[Array, Array, Array]:
    """The means (2k, d) and weights of each group's parts, c and k + c; and the gain of parting."""
    k, d = means.shape
    axes = tile.Z[_largest(costs * (tile.weights > 0), labels, k)].to_dense() - means
    for _ in range(1 if d <= 8 else 2):  # in many dimensions the farthest row is mostly noise
        parts, shares = _means(tile, labels + k * _sides(tile, labels, means, weights, axes), 2 * k)
        axes = parts[k:] - parts[:k]
    return parts, shares, _ward(shares[:k], shares[k:], _dots(axes, axes))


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


def regrouped(tile: Tile, points: Array, scale: float | None) -> Array:
    """Centres for the rows of a tile, from which no merge and split would lower the inertia."""
    k = len(points)
    for _ in range(ROUNDS if k > 1 else 0):
        check_interrupt()
        labels, costs = Centres(points, tile.origin, scale).costs(tile)
        labels = labels.astype(np.intp)
        means, weights = _means(tile, labels, k)
        points = np.where(weights[:, None] > 0, means + tile.origin, points)
        partners, prices = _merges(means, weights)
        if WORTHWHILE * prices.min() >= np.bincount(labels, tile.weights * costs).max():
            break  # no split can gain more than its group's whole inertia
        parts, shares, gains = _splits(tile, labels, costs, means, weights)
        trades = _trades(gains, prices, partners)
        for split, freed, kept in trades:
            halves = [split, k + split]
            host, host_weight = means[kept], weights[kept]
            if kept == split:  # then it is one of the two parts that takes the freed group in
                gaps = parts[halves] - means[freed]
                if _ward(shares[halves], weights[freed], _dots(gaps, gaps)).argmin():
                    halves.reverse()
                host, host_weight = parts[halves[0]], shares[halves[0]]
            points[[split, freed]] = parts[halves] + tile.origin
            if weights[freed] > 0:
                pull = weights[freed] / (weights[freed] + host_weight)
                points[kept] = host + pull * (means[freed] - host) + tile.origin
        if not trades:
            break
    return points
