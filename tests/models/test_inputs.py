"""What any estimator makes of unusual X, y and weights."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import thalweg
from tests.models.suite import FarRows
from thalweg import PCA, GaussianNB, InputError, KMeans, LinearRegression, NearestNeighbors
from thalweg.models.inputs import as_numbers
from thalweg.rows import Block, Dense

X = np.array([[0.0], [1], [5], [6]])
DAYS = [datetime.date(2024, 1, day) for day in (1, 2, 3, 4)]


@pytest.mark.parametrize(
    "y",
    [
        ["a", "a", np.nan, "b"],
        ["a", "a", 1, "1"],
        np.ma.masked_equal([0, 0, -1, 1], -1),
        np.array(["2020", "2020", "NaT", "2021"], "datetime64[Y]"),
    ],
)
def test_a_missing_label_is_no_class(y):
    with pytest.raises(InputError, match="row 2"):
        GaussianNB().fit(X, y)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"x": X[:, 0], "day": pd.to_datetime(DAYS)}),
        pd.DataFrame({"x": X[:, 0], "day": pd.to_datetime(DAYS, utc=True)}),
        pl.DataFrame({"x": X[:, 0], "day": DAYS}),
    ],
)
def test_dates_are_refused_since_their_unit_may_change(frame):
    with pytest.raises(InputError, match="dates"):
        LinearRegression().fit(frame, X[:, 0])


@pytest.mark.parametrize("model", [KMeans(2), NearestNeighbors(2)])
def test_distances_that_would_all_be_zero_are_refused(model):
    model.fit(np.hstack([X * 1e-200, X]))
    with pytest.raises(InputError, match="too small to square"):
        model.fit(X * 1e-200)


def test_a_row_beyond_every_density_gets_no_class():
    with pytest.raises(InputError, match="too large to square"):
        GaussianNB().fit(X, [0, 0, 1, 1]).predict_proba(np.nan_to_num([[np.inf]]))


def test_ragged_rows_are_refused():
    with pytest.raises(InputError, match="one length"):
        LinearRegression().fit([[1, 2], [3]], [1, 2])


def test_compiled_loops_get_the_machines_byte_order():
    values = as_numbers(np.array([1, 258], np.dtype(np.int32).newbyteorder()), "X")
    assert values.dtype.isnative
    assert values.tolist() == [1, 258]


@pytest.mark.parametrize(
    ("model", "y", "weight", "message"),
    [
        (LinearRegression(), [0, np.nan, 1, 1], None, "NaN at row 1"),
        (LinearRegression(), [0, 0, 1, 1], [1, -1, 1, 1], "Negative"),
        (GaussianNB(), [0, 0, 1, 1], [1], "sample_weight"),
        (GaussianNB(), ["0", "0", "1", "1"], None, "the classes are"),
        (GaussianNB(), [0.5, 0, 1, 1], None, "continuous"),
        (GaussianNB(), pd.cut([0, 0, 1, 1], 2), None, r"Pass y.astype\(str\)"),
    ],
)
def test_score_checks_what_fit_checks(model, y, weight, message):
    with pytest.raises(InputError, match=message):
        model.fit(X, [0, 0, 1, 1]).score(X, y, weight)


@pytest.mark.parametrize(
    ("model", "name", "change"),
    [
        (PCA(1), "offset_", lambda offset: np.ones(10_000)),
        (KMeans(2), "cluster_centers_", lambda centres: centres[:0]),
    ],
)
def test_arrays_that_do_not_belong_together_never_reach_compiled_loops(model, name, change):
    setattr(model.fit(X), name, change(getattr(model, name)))
    with pytest.raises(ValueError, match=r"cannot shift|do not match"):
        getattr(model, "predict", model.transform)(sparse.csr_array(X.repeat(2000, axis=0)))


def test_masked_rows_held_elsewhere_cost_the_others_no_digits():
    x, counted = np.linspace(0, 1, 600), np.arange(600) % 3 == 0
    block = Block(Dense(np.where(counted, x, 9.97e36)[:, None]), 2 * x + 1, counted * 1.0)
    assert LinearRegression().fit(FarRows(block), None).coef_ == pytest.approx([2])


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (thalweg.Ridge(), "predict"),
        (thalweg.Ridge(degree=2), "predict"),
        (thalweg.Lasso(), "predict"),  # whose weight for the bad entry is zero
        (thalweg.SGDRegressor(), "predict"),
        (thalweg.LogisticRegression(), "predict_proba"),
        (thalweg.LinearSVC(), "decision_function"),
        (PCA(2), "transform"),
    ],
)
def test_a_few_sparse_rows_are_answered_and_checked_as_dense_ones(model, method):
    dense = np.random.default_rng(0).poisson(0.6, (60, 4)) + np.array([1e4, 0, 0, 0])
    rows, answer = sparse.csr_array(dense), getattr(model, method)
    with pytest.raises(ValueError, match="not fitted"):
        answer(rows)
    model.fit(dense, dense[:, 1] > 0)
    backwards = rows[::-1]  # so that, read from its end, each row's entries are out of order
    halves = np.repeat(backwards.data[::-1] / 2, 2), np.repeat(backwards.indices[::-1], 2)
    untidy = sparse.csr_matrix((*halves, 2 * rows.indptr), rows.shape)
    for given in (rows, untidy):
        assert_allclose(answer(given), answer(dense), atol=1e-9)
    assert untidy.nnz == 2 * rows.nnz
    with pytest.raises(InputError, match="2-D"):
        answer(sparse.csr_array(dense[0]))
    with pytest.raises(InputError, match="expecting 4"):
        answer(rows[:, :3])
    for bad in (np.nan, np.inf):
        rows.data[rows.indptr[7]] = bad
        with pytest.raises(InputError, match="row 7, column 0"):
            answer(rows)


@pytest.mark.parametrize("classes", [3, 16, 17])
def test_of_level_scores_the_first_class_wins(classes):
    X, model = (
        np.random.default_rng(0).integers(3, size=(999, classes)),
        thalweg.LogisticRegression(),
    )
    model.fit(X, np.arange(999) % classes + 5)
    model.coef_, model.intercept_ = np.eye(classes), np.zeros(classes)
    assert_array_equal(model.predict(X), X.argmax(axis=1) + 5)
