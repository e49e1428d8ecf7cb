"""How much of a gain could be luck, given that rows in one group or near in time share theirs."""

import numpy as np
import polars as pl

from thalweg.models.summary import critical_value
from thalweg.rows import Array
from thalweg.rows.arrays import one_hot
from thalweg.workflow.supervised.splits import Splitter

FEWEST_TIMES = 10  # from which to tell luck from a trend
RATES = (1.0, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02)  # at which a level forgets earlier times


def standard_error(values: Array) -> float:
    """The standard error of the values' mean."""
    return float(values.std() / np.sqrt(max(len(values) - 1, 1)))


def grouped_error(values: Array, group: Array) -> tuple[float, int]:
    """The same where a group's rows share their luck, and so count as one; and how many groups."""
    totals = _totals(values, group)
    k = len(totals)
    return (standard_error(totals) * k / len(values) if k > 1 else np.inf), k


def serial_error(values: Array, time: Array) -> float:
    """The same where luck is shared at one time, and lingers; 0 if there is only one time.

    If each time's total has correlation r with the last, k times are worth k·(1 − r) / (1 + r).
    """
    totals = _totals(values, time)
    if len(totals) < 2 or not totals.any():
        return 0.0
    r = max(float(totals[1:] @ totals[:-1] / (totals @ totals)), 0)
    return standard_error(totals) * len(totals) / len(values) * ((1 + r) / (1 - r)) ** 0.5


def _totals(values: Array, key: Array) -> Array:
    """The sum of the centred values for each key, in the keys' order."""
    return np.bincount(np.unique(key, return_inverse=True)[1], values - values.mean())


def margin(gain: Array, rows: Array, splitter: Splitter) -> float:
    """Half the 95% interval of the mean gain on these rows, whichever way they share their luck."""
    margins = [2 * standard_error(gain)]
    if splitter.time is not None:
        margins.append(2 * serial_error(gain, splitter.time[rows]))
    if splitter.group is not None:
        error, k = grouped_error(gain, splitter.group[rows])
        margins.append(critical_value(0.95, k - 1) * error if k > 1 else np.inf)
    return max(margins)


def sharers(rows: Array, splitter: Splitter) -> Array | None:
    """Which of the rows count as one when a model is chosen: those of a group, or else of a time.

    Under a true trend the gain grows from time to time, and among a few times that looks like luck.
    """
    if splitter.group is not None:
        return splitter.group[rows]
    if splitter.time is None:
        return None
    time = splitter.time[rows]
    return time if FEWEST_TIMES <= len(np.unique(time)) <= len(rows) / 2 else None


def moves_together(y: Array, predicted: Array, time: Array, period: Array) -> bool:
    """Whether forecasts foretell what is new in y, beyond what its last known level did.

    A series that wanders stays near one level for a whole period, so a forecast that lands there by
    chance gains on every row: the spurious regression of Granger and Newbold (1974). So take from
    both series as much of their earlier level as lingers in the errors, as Cochrane and Orcutt
    (1949) do. What remains is fresh evidence at each time, and must agree by two standard errors.
    """
    order = np.argsort(time, kind="stable")
    _, starts, step = np.unique(time[order], return_index=True, return_inverse=True)
    # The earliest fits had few rows, and their wild errors would drown the rest. And each period
    # has its own fit, so the step into it is the refit's doing and not the columns'.
    trust = np.arange(1.0, len(starts) + 1)[:, None]
    trust[step[np.unique(period[order], return_index=True)[1]]] = 0
    # Times are ranks. In a longer table, few are left here if the first turn took the rest.
    if np.count_nonzero(trust) < FEWEST_TIMES / (2 if time.max() >= 2 * FEWEST_TIMES else 1):
        return True
    Y = y[:, None] if predicted.ndim == 1 else one_hot(y, predicted.shape[1])
    Y, P = (each[order] - Y.mean(axis=0) for each in (Y, predicted.reshape(Y.shape)))
    y_then, p_then = (np.add.reduceat(each, starts) / np.bincount(step)[:, None] for each in (Y, P))
    _, share, rate = min(_lingering(y_then - p_then, trust, rate) for rate in RATES)
    Y, P = Y - share * _level(y_then, rate)[step], P - share * _level(p_then, rate)[step]
    agreement = np.sum(trust[step] * Y * P, axis=1)
    return bool(agreement.mean() > 2 * grouped_error(agreement, step)[0])


def _level(series: Array, rate: float) -> Array:
    """The exponentially weighted mean of the times before each one."""
    return pl.DataFrame(series).select(pl.all().ewm_mean(alpha=rate).shift(fill_value=0)).to_numpy()


def _lingering(errors: Array, trust: Array, rate: float) -> tuple[float, float, float]:
    """Fit errors ≈ share · their level at this rate. Gives the sum of squares, share and rate."""
    errors, level = trust * errors, trust * _level(errors, rate)
    share = float(np.clip(np.sum(errors * level) / (np.sum(level**2) or 1), 0, 1))
    return float(np.sum((errors - share * level) ** 2)), share, rate
