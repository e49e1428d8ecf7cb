"""The normal distribution of the rows that are not gross outliers.

A screen costs several small fits, and then a product for every row. So it is spared where a sample
shows that a plain fit to all the rows would be the same.
"""

import numpy as np

from thalweg.errors import InputError
from thalweg.models.anomaly.fit import Fit
from thalweg.models.anomaly.screen import Screen, thinned
from thalweg.rows import Array, Block, Rows, rows_of
from thalweg.rows.arrays import as_float
from thalweg.rows.moments import moments


def clean_fit(rows: Rows, sample: Block, full: bool, robust: bool) -> tuple[Fit, Screen]:
    """The fit, tried on a dense `sample` of the rows; and the screen that they passed."""
    X = sample.X.to_dense()
    with np.errstate(all="ignore"):  # an outlier may be too large to square
        fit = _plain_fit(rows, X, full)
        if fit and not fit.lone and fit.distances.max() <= fit.usual_limit(0.02 / len(X)):
            return fit, Screen([], tied=np.zeros(rows.width, bool), skew=0)
        screen = Screen.of(X, full, robust)
    passed = screen.passes(sample.X)
    if fit and passed.all():
        return fit, screen
    if len(X) == rows.count and not rows.on_device:  # every row is judged already
        rows = rows_of(sample if passed.all() else sample[np.flatnonzero(passed)])
    elif screen.fences:
        rows = rows.through(lambda block: _weighed(block, screen.passes(block.X)))
    return Fit(moments(rows, diagonal=not full), X, passed), screen


def _plain_fit(rows: Rows, sample: Array, full: bool) -> Fit | None:
    """A fit to all the rows, unless there are signs of outliers that its distances would hide.

    Many outliers raise a column's kurtosis. Those that the sample lacks make the fit seem wider
    than the sample. Each test allows some standard errors for chance.
    """
    X = thinned(sample)
    shares = np.full(len(X), 1 / len(X))
    powers = X - shares @ X
    variance = shares @ np.square(powers, out=powers)
    kurtosis = shares @ np.square(powers, out=powers) / variance**2
    if not kurtosis.max() < min(3 + 5 * (24 / len(X)) ** 0.5, 5):
        return None
    try:
        fit = Fit(moments(rows, diagonal=not full), sample, np.ones(len(sample), bool))
    except InputError:  # an outlier is too large to square; any other fault will show again
        return None
    m, rank = len(sample), fit.gaussian.rank
    too_wide = m < rows.count and (
        fit.distances.mean() < rank - 4 * (2 * rank / m) ** 0.5
        or np.min(variance / fit.moments.variance) < 1 - 5 * (2 / len(X)) ** 0.5
    )
    return None if too_wide else fit


def _weighed(block: Block, passed: Array) -> Block:
    """The rows, with no weight on those that failed."""
    weight = block.weight if block.X.xp.all(passed) else block.weighted(as_float(passed))
    return Block(block.X, None, weight)
