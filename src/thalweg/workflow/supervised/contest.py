"""Who wins among the trials. They come simplest first, so under `auto` the first is a guess."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from thalweg.rows import Array
from thalweg.workflow.supervised.blending import blend
from thalweg.workflow.supervised.luck import grouped_error, standard_error
from thalweg.workflow.supervised.validation import Trial

FEWEST_TO_BLEND = 80
MANY = 300  # rows, among which noise seldom lets the best model gain two standard errors
# Past this share of a model's own loss, a gain over guessing is real, however uneven it is.
CLEAR_GAIN = 0.15
CLEAR_GAIN_OF_GROUPS = 10  # divided by their number, since a few can be fitted by chance


def weigh(trials: Sequence[Trial], y: Array, group: Array | None) -> Array:
    """Each trial's weight: all of it for the simplest model that is tied for best.

    Neighbours, kernels and networks are no easier to explain than a blend, and a blend is the
    safer bet. So where no plainer model is tied, blend.
    """
    alone, best = np.eye(len(trials)), min(trials, key=lambda trial: trial.loss)
    weights, losses = alone[trials.index(best)], best.losses
    if len(trials) > 2 and len(y) >= FEWEST_TO_BLEND:
        shares, blended = blend([trial.predictions for trial in trials[1:]], y)  # all but guessing
        weights, losses = np.r_[0, shares], min(losses, blended, key=np.mean)
    # Some luck always goes with being best. Only a clear gain is reason to do more than guess.
    if len(y) >= 20 and _may_be_luck(trials[0].losses, losses, group):
        return alone[0]
    close = max(0.005, 5 / len(y)) * losses.mean()
    if best.predictions.ndim == 2:
        close = max(close, 2 / len(y))  # a log loss near zero can halve on one row's luck
    for own, trial in zip(alone, trials, strict=True):
        if not trial.recipe.family.costly and _tied(trial.losses, losses, close):
            return own
    return weights


def weigh_fairly(
    trials: Sequence[Trial], corrected: Array, rival: Trial, y: Array, group: Array | None
) -> Array:
    """The same, where the trials that are `corrected` must beat a `rival` guess that is too."""
    weights = weigh([rival, *trials[1:]], y, group)
    if weights[0]:  # the others have only the plain guess to beat
        weights[~corrected] = weigh(list(compress(trials, ~corrected)), y, group)
    return weights


def _may_be_luck(guessing: Array, best: Array, group: Array | None) -> bool:
    """Whether the gain over guessing is within a few standard errors, and not clear by its size."""
    gain = guessing - best
    error, clear = standard_error(gain), CLEAR_GAIN
    if group is not None:
        between, k = grouped_error(gain, group)
        error, clear = max(error, between), max(clear, CLEAR_GAIN_OF_GROUPS / k)
    errors = 2 if len(gain) >= MANY and group is None else 2.5
    return bool(gain.mean() <= min(errors * error, clear * best.mean()))


def _tied(losses: Array, best: Array, most: float) -> bool:
    """Whether the mean loss is within one standard error of the best, and `most`."""
    gap = (losses - best).mean()
    return bool(gap <= min(standard_error(losses - best), most))
