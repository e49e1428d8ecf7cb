"""How new rows are unlike the training rows: one by one, or together, which is drift."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from thalweg.phrases import count
from thalweg.rows import Array
from thalweg.tables.features import level_counts, numbered, quantity
from thalweg.tables.profile import Profile
from thalweg.tables.series import blanks
from thalweg.tables.words import Words

DRIFT = 0.2  # the population stability index at which, by custom, a column has shifted
BLANK_BIN = 10  # after the ten that the deciles make


def warnings_for(
    profiles: Sequence[Profile], texts: Sequence[Words], frame: pl.DataFrame
) -> pl.Series:
    """For each row, what makes it unlike the training rows; null if nothing does."""
    doubts = [found for p in profiles for found in _doubts(p, frame[p.name])]
    for words in texts:
        if not words.often_unknown and (rows := words.unknown(frame[words.column])).any():
            doubts.append((rows, f"{words.column} has no word that the model knows"))
    warning = blanks(frame.height, "warning")
    if not doubts:
        return warning
    found = [pl.DataFrame({"row": np.flatnonzero(rows), "doubt": doubt}) for rows, doubt in doubts]
    told = pl.concat(found).group_by("row").agg(pl.col("doubt").str.join("; ")).sort("row")
    return warning.scatter(told["row"], told["doubt"])


def _doubts(profile: Profile, values: pl.Series) -> Iterable[tuple[Array, str]]:
    """Which rows are unlike any in training, and in what way."""
    if (rows := profile.surprising_blanks(values)) is not None and not profile.is_constant:
        yield rows, f"{profile.name} is blank"
    if profile.levels:
        if (rows := profile.new_labels(values)) is not None:
            yield rows, f"{profile.name} is a category not seen in training"
    elif profile.low <= profile.high:
        x = quantity(values)
        if np.count_nonzero(rows := (x < profile.low) | (x > profile.high)):
            yield rows, f"{profile.name} is {_outside(profile)}"
    for cycle, missed in profile.missed:
        if missed and (rows := np.isin(numbered(values, cycle)[0], missed)).any():
            yield rows, f"the {cycle} of {profile.name} was not seen in training"


def drift(profile: Profile, values: pl.Series) -> str:
    """How new values differ from training's by more than chance would have it, if they do."""
    if profile.deciles:
        before, now = np.array(profile.shares), _binned(profile, values)
    else:
        kinds, before, now = _shares_of_kinds(profile, values)
    if not _has_shifted(before, now, 1 / profile.rows + 1 / len(values)):
        return _far_off(profile, values) if profile.deciles else ""
    j = int(np.argmax(abs(now - before) + 1e-9 * now))
    if not profile.deciles:
        what = kinds[j]
    elif j == BLANK_BIN or values.null_count() == len(values):
        what, j = "blank", BLANK_BIN
    else:
        return "its middle 80% is {} to {}, against {} to {} in training".format(
            *map(profile.spelt, np.nanquantile(quantity(values), [0.1, 0.9], method="nearest")),
            *map(profile.spelt, profile.deciles[::8]),
        )
    return f"{what} in {now[j]:.0%} of rows, against {before[j]:.0%} in training"


def _shares_of_kinds(profile: Profile, values: pl.Series) -> tuple[list[str], Array, Array]:
    """Kinds of cell, with their shares of the training rows and of the `values`."""
    counts: dict[str, tuple[float, int]] = {"blank": (profile.blanks, values.null_count())}
    if profile.levels:
        given = level_counts(values)
        common = [level for level in profile.commonest if level is not None][:20]
        own = (level for level in common if profile.levels[level] > 1)
        counts |= {repr(level): (profile.levels[level], given.get(level, 0)) for level in own}
        new = given.keys() - profile.levels.keys() - {None}
        rows = sum(given[level] for level in new)  # to have fewer than was foreseen is no drift
        counts["new"] = min(profile.lone_labels, rows * profile.rows / len(values)), rows
    shares = np.array(list(counts.values())) / (profile.rows, len(values))
    before, now = np.vstack([shares, 1 - shares.sum(axis=0)]).clip(0).T
    return [*counts, "rare" if profile.levels else "filled in"], before, now


def _far_off(profile: Profile, values: pl.Series) -> str:
    """Rows too few to shift the shares may still be far enough off to ruin the scores."""
    x, width = quantity(values), profile.high - profile.low
    if not (far := np.count_nonzero((x < profile.low - width) | (x > profile.high + width))):
        return ""
    return f"far {_outside(profile)} in {far:,} of {count(len(x), 'row')}"


def _outside(profile: Profile) -> str:
    low, high = map(profile.spelt, (profile.low, profile.high))
    return f"outside the training range ({low} to {high})"


def _binned(profile: Profile, values: pl.Series) -> Array:
    x = quantity(values)
    bins = np.where(np.isnan(x), BLANK_BIN, np.searchsorted(profile.deciles, x))
    return np.bincount(bins, minlength=BLANK_BIN + 1) / len(x)


def _has_shifted(before: Array, now: Array, chance: float) -> bool:
    """Whether the population stability index Σ (now − before)·log(now / before) of these shares is
    large. Without drift it is about `chance` × a χ² variable."""
    freedom = np.count_nonzero(before + now > 1e-12) - 1
    index = np.sum((now - before) * np.log((now + chance / 2) / (before + chance / 2)))
    return index > max(DRIFT, chance * (freedom + 4 * np.sqrt(2 * freedom) + 2))
