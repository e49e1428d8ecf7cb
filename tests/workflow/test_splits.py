import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from thalweg.workflow.supervised.splits import Splitter


def folds(frame, y, group=None, time=None, seed=0):
    return Splitter.of(frame, y, group, time, seed).folds(np.arange(len(y)))


@given(st.integers(3, 200), st.integers(2, 4), st.integers(0, 99))
def test_every_row_is_held_out_once_and_classes_are_spread_evenly(n, classes, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=n)
    splits = folds(pl.DataFrame({"x": rng.normal(size=n)}), y, seed=seed)
    assert sorted(np.concatenate([split.held_out for split in splits])) == list(range(n))
    assert all(sorted(np.concatenate(split)) == list(range(n)) for split in splits)
    counts = [np.bincount(y[split.held_out], minlength=classes) for split in splits]
    assert np.ptp(counts, axis=0).max() <= 2


@given(st.integers(0, 99))
def test_copies_and_groups_stay_on_one_side(seed):
    rng = np.random.default_rng(seed)
    source = rng.integers(40, size=120)
    frame = pl.DataFrame(rng.normal(size=(40, 3))[source])
    others = pl.DataFrame(rng.normal(size=(120, 3)))
    for splits in folds(frame, source % 2), folds(others, source % 2, pl.Series(source)):
        assert not any(set(source[fitting]) & set(source[held_out]) for fitting, held_out in splits)


def test_rows_that_repeat_by_chance_are_split_like_any_others():
    x, y = np.random.default_rng(0).integers(2, size=(2, 400))
    splits = folds(pl.DataFrame({"x": x, "y": y}), y)
    assert [len(split.held_out) for split in splits] == [80] * 5
