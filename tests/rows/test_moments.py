"""The moments of each column of rows that are large enough for the compiled loop."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from thalweg import InputError
from thalweg.models.inputs import as_rows
from thalweg.rows.dense import LARGE
from thalweg.rows.moments import NARROWEST_COMPILED, moments


def counts():
    shape = LARGE // NARROWEST_COMPILED + 1, NARROWEST_COMPILED
    return np.random.default_rng(0).integers(0, 200, shape)


@pytest.mark.parametrize(
    "store",
    [
        lambda X: X + 1_700_000_000_000,
        lambda X: X.astype(np.uint8),
        lambda X: X > 9,
        lambda X: np.broadcast_to(X / 7, X.shape),  # read-only
        lambda X: pd.DataFrame(X).astype({0: float}),
    ],
    ids=["timestamps", "bytes", "truths", "read-only", "frame"],
)
def test_any_storage_gives_the_weighted_mean_and_variance(store):
    X = store(counts())
    weight, A = np.arange(len(X)) % 3, np.asarray(X, float)
    found, shift = moments(as_rows(X, None, weight), diagonal=True), np.average(A - A[0], 0, weight)
    assert_allclose(found.mean, A[0] + shift, rtol=1e-10)
    assert_allclose(found.variance, np.average((A - A[0] - shift) ** 2, 0, weight), rtol=1e-10)


@pytest.mark.parametrize(
    ("bad", "message"),
    [(np.nan, "row 1001, column 3"), (1e200, "Column 3 holds numbers too large")],
)
def test_a_bad_entry_is_named(bad, message):
    X = counts().astype(float)
    X[1001, 3] = bad
    with pytest.raises(InputError, match=message):
        moments(as_rows(X), diagonal=True)
