"""How much say each neighbour has, in a way that the order of the rows cannot change.

The k nearest rows have one vote each. Rows that tie for the last places share those places' votes.
"""

from collections.abc import Callable, Sequence

import numpy as np

from thalweg.rows import Array, Dense, Matrix
from thalweg.rows.distances import ANGLE_ROUNDING, row_sums
from thalweg.rows.index import Index

SAMPLE = 2048  # rows that show whether copies are common
MOST_NEIGHBOURS = 2**20  # held at a time

# (n, K) weights that sum to 1, distances and targets of the neighbours -> a prediction for each row
Tally = Callable[[Array, Array, Array], Array]


def _fingerprints(X: Matrix) -> Array:
    """A number for each row, the same for copies and seldom otherwise."""
    return X @ np.sin(np.arange(1.0, X.shape[1] + 1))


def _merge_copies(X: Matrix, y: Array, labels: bool) -> tuple[Matrix, Array, Array]:
    """The rows, their targets and their counts, with each set of copies as one row.

    Otherwise a table of a few categories would have thousands of rows tie for every query.
    """
    n = X.shape[0]
    if n <= SAMPLE:
        return X, y, None
    sample = _fingerprints(X[:: n // SAMPLE])
    if len(np.unique(sample)) > 0.95 * len(sample):
        return X, y, None
    order = np.lexsort((y, _fingerprints(X)) if labels else (_fingerprints(X),))
    values = (X.values if isinstance(X, Dense) else X.to_csr())[order]
    differs = (values[1:] != values[:-1]).sum(axis=1) > 0
    if labels:
        differs |= np.diff(y[order]) != 0
    firsts = np.flatnonzero(np.r_[True, differs])
    counts = np.diff(firsts, append=n)
    targets = y[order[firsts]] if labels else (np.add.reduceat(y[order], firsts).T / counts).T
    return X[order[firsts]], targets, counts


class Voters:
    """Training rows X with their targets y, which are quantities or else numbered `labels`."""

    def __init__(self, index: Index, X: Matrix, y: Array, labels: bool) -> None:
        merged, self.y, self.counts = _merge_copies(X, y, labels)
        self.index = index if merged is X else Index(merged, index.metric, index.algorithm)
        self.tolerance = ANGLE_ROUNDING if index.metric == "cosine" else 0.0

    def poll(self, Q: Matrix, ks: Sequence[int], by_distance: bool, tally: Tally) -> list[Array]:
        """For each k, the `tally` of each query's k nearest rows. One search serves them all."""
        # Places for ties, which are long among sparse counts.
        spare = 1 if self.index.compiled else 3 if self.index.dense else 40
        return self._poll(Q, ks, by_distance, tally, max(ks) + spare, None)

    def _poll(
        self, Q: Matrix, ks: Sequence[int], by_distance: bool, tally: Tally, reach: int, far: Array
    ) -> list[Array]:
        """The same among `reach` neighbours, of which none beyond `far`, if given, has a vote."""
        reach, bound = min(reach, self.index.count), np.inf if far is None else far
        k = min(max(ks), reach)
        distances, rows = self.index.nearest(Q, k, reach - k, bound)
        if far is not None:
            within = distances <= far
            places = int(within.sum(axis=1).max()) + 1
            distances, rows = distances[:, :places], (rows * within)[:, :places]
        counts, y = None if self.counts is None else self.counts[rows], self.y[rows]
        results = []
        for k in ks:
            votes = self._votes(distances, counts, k)
            near = distances[:, : votes.shape[1]]
            weights = votes * _closeness(near) if by_distance else votes
            weights = weights / row_sums(weights)[:, None]
            results.append(tally(weights, near, y[:, : votes.shape[1]]))
        if reach == self.index.count:
            return results
        # Where the tie runs to the last row found, look further for the rest of it.
        far = _kth(distances, counts, max(ks)) * (1 + self.tolerance)
        unsure = np.flatnonzero(distances[:, -1:] <= far)
        further = 8 * reach + 100
        step = MOST_NEIGHBOURS // further + 1
        for start in range(0, len(unsure), step):
            some = unsure[start : start + step]
            again = self._poll(Q[some], ks, by_distance, tally, further, far[some])
            for result, better in zip(results, again, strict=True):
                result[some] = better
        return results

    def _votes(self, distances: Array, counts: Array, k: int) -> Array:
        """The votes of the first k neighbours, and of any more who have a share in them."""
        last = _kth(distances, counts, k)
        low, high = last * (1 - self.tolerance), last * (1 + self.tolerance)
        if counts is None and not (distances[:, k : k + 1] <= high).any():
            return np.ones((len(distances), k))
        nearer, within = distances < low, distances <= high
        tied = within & ~nearer
        if counts is not None:
            nearer, tied = nearer * counts, tied * counts
        places = k - nearer.sum(axis=1, keepdims=True)
        return nearer + tied * (places / tied.sum(axis=1, keepdims=True))


def _kth(distances: Array, counts: Array, k: int) -> Array:
    """(n, 1): the distance to the k-th nearest row, where each neighbour stands for `counts`."""
    if counts is None:
        return distances[:, k - 1 : k]
    place = (counts.cumsum(axis=1) < k).sum(axis=1, keepdims=True)
    return np.take_along_axis(distances, place, axis=1)


def _closeness(distances: Array) -> Array:
    """In proportion to 1 / distance. Rows that equal the query leave the others no say."""
    return np.divide(distances[:, :1], distances, out=np.ones(distances.shape), where=distances > 0)


def average(weights: Array, distances: Array, y: Array) -> Array:
    """Σ wᵢ yᵢ, from left to right, so that further neighbours without a vote change no bit."""
    return np.add.accumulate((weights.T * y.T).T, axis=1)[:, -1].copy()


def class_shares(weights: Array, distances: Array, y: Array, classes: int) -> Array:
    """(n, classes): each class's share of the vote.

    Of classes with equal shares, the one whose voters are nearer on the whole gains the last bit,
    so the largest share names the prediction, whatever the classes are called.
    """

    def by_class(values: Array, y: Array) -> Array:
        cells = (y + classes * np.arange(len(y))[:, None]).ravel()
        return np.bincount(cells, values.ravel(), len(y) * classes).reshape(-1, classes)

    shares = np.minimum(by_class(weights, y), 1)
    most = shares[np.arange(len(y)), shares.argmax(axis=1)]
    leading = shares >= most[:, None] * (1 - 1e-12)
    if np.count_nonzero(leading) > len(y):
        tied = np.flatnonzero(leading.sum(axis=1) > 1)
        spread = np.where(leading[tied], by_class(weights[tied] * distances[tied], y[tied]), np.inf)
        nearest = spread <= spread.min(axis=1, keepdims=True) * (1 + 1e-12)
        shares[tied, nearest.argmax(axis=1)] = np.nextafter(most[tied], 1)
    return shares
