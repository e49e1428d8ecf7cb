"""The suite that every estimator joins: `class TestRidge(Suite): model = Ridge()`."""

import pickle
from contextlib import suppress
from functools import reduce
from typing import ClassVar

import array_api_strict
import cloudpickle
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks as checks
from sklearn.utils.validation import has_fit_parameter

import thalweg
from thalweg.errors import NotInMemoryError
from thalweg.rows import Block, Coded, Dense, MemoryRows, Rows
from thalweg.rows.arrays import to_host
from thalweg.rows.base import add

TRANSFORMER_CHECKS = [
    checks.check_transformer_get_feature_names_out,
    checks.check_transformer_get_feature_names_out_pandas,
    checks.check_set_output_transform,
    checks.check_set_output_transform_pandas,
    checks.check_global_output_transform_pandas,
    checks.check_set_output_transform_polars,
]


class FarRows(Rows):
    """Rows as a cluster holds them: in uneven parts, with functions sent by value and no memos."""

    def __init__(self, block):
        self.whole = MemoryRows(block)
        self.count, self.width = block.X.shape

    def blocks(self, tile):
        edges = sorted({1, 8, *range(0, self.count, min(tile or 97, 97)), self.count})
        return [self.whole.block[a:b] for a, b in zip(edges, edges[1:])]  # noqa: B905, RUF007

    def fold(self, statistic, merge=add, *, tile=None):
        return reduce(merge, map(sent(statistic), self.blocks(tile)))

    def map(self, function, *, tile=None):
        return sent(self.whole).map(sent(function), tile=tile)

    def scan(self, step, state, **options):
        return self.whole.scan(step, state, **options)

    def sample(self, count, seed=0):
        return self.whole.sample(count, seed)

    def gather(self):
        raise NotInMemoryError("These rows cannot be gathered.")

    def __reduce__(self):
        raise AssertionError("A block function must not close over the rows.")


def sent(value):
    return pickle.loads(cloudpickle.dumps(value))


class Suite:
    model = None  # an unfitted estimator, seeded if it draws at random
    tolerance = 1e-8  # between fits that should agree, as a share of the largest output
    large = (45_000, 50)  # a shape that reaches the pool and the compiled kernels
    # Tests that the model's mathematics rules out, by name without "test_", each with the reason.
    exempt: ClassVar[dict] = {}
    expected_failures: ClassVar[dict] = {}  # among scikit-learn's checks, each with the reason

    @pytest.fixture(autouse=True)
    def _skip_what_does_not_apply(self, request):
        if reason := self.exempt.get(request.node.originalname.removeprefix("test_")):
            pytest.skip(reason)

    def features(self, rng, n, d):
        # Multiples of 1/1024 survive float32 and a shift by 1e9 unrounded.
        return np.round(1024 * (rng.normal(size=(n, d)) + rng.normal(size=(n, 1)) / 2)) / 1024

    def data(self, n=240, d=4):
        rng = np.random.default_rng(0)
        X = self.features(rng, n, d)
        y = X[:, 0] - X[:, 1] / 2 + rng.normal(size=n) / 2
        return X, np.digitize(y, np.quantile(y, [0.3, 0.7])) if is_classifier(self.model) else y

    def output(self, model, X):
        """The most telling numbers that the model gives for each row."""
        names = ("predict_proba", "decision_function", "transform", "predict")
        return getattr(model, next(name for name in names if hasattr(model, name)))(X)

    def fitted(self, X, y, **arguments):
        return clone(self.model).fit(X, y, **arguments)

    def fit_output(self, X, y):
        return self.output(self.fitted(X, y), X)

    def assert_same(self, actual, expected):
        assert_allclose(actual, expected, rtol=0, atol=self.tolerance * np.abs(expected).max())

    @pytest.mark.filterwarnings("ignore")
    def test_scikit_learn_checks(self):
        checks.check_estimator(self.model, expected_failed_checks=self.expected_failures)
        name = type(self.model).__name__
        if hasattr(self.model, "transform"):
            for check in TRANSFORMER_CHECKS:
                check(name, self.model)
        if hasattr(self.model, "fit_predict") and self.model._kind == "clusterer":
            checks.check_clustering(name, self.model)

    def test_search_over_a_pipeline_routes_weights(self):
        X, y = self.data()
        weight = np.linspace(0.5, 2, len(X))
        with config_context(enable_metadata_routing=True):
            model, scaler = clone(self.model), StandardScaler(with_mean=False, with_std=False)
            given = {"sample_weight": weight} if has_fit_parameter(model, "sample_weight") else {}
            model.set_fit_request(**dict.fromkeys(given, True))
            pipeline = make_pipeline(scaler.set_fit_request(sample_weight=False), model)
            search = GridSearchCV(pipeline, {}, cv=2, scoring=lambda *_, **__: 0.0)
            best = search.fit(X, y, **given).best_estimator_[-1]
        self.assert_same(self.output(best, X), self.output(self.fitted(X, y, **given), X))

    @pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
    def test_save_and_load(self, tmp_path, store):
        X, y = self.data()
        X = store(X) if self.model.__sklearn_tags__().input_tags.sparse else X
        model = self.fitted(X, y)
        thalweg.save(model, tmp_path / "model.thalweg")
        loaded = thalweg.load(tmp_path / "model.thalweg")
        assert repr(loaded) == repr(model)
        assert_array_equal(self.output(loaded, X), self.output(model, X))

    def test_units(self):
        X, y = self.data()
        self.assert_same(self.fit_output(X * [1e-9, 1, 1e3, 1e9], y), self.fit_output(X, y))

    @pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
    @pytest.mark.parametrize("unit", [2.0**-600, 2.0**600])
    def test_a_unit_beyond_squaring_is_refused_or_harmless(self, store, unit):
        if "units" in self.exempt or (store is not np.asarray and self.model._reads_storage()):
            pytest.skip("depends on units")
        X, y = self.data()
        with suppress(thalweg.InputError):
            self.assert_same(self.fit_output(store(X * unit), y), self.fit_output(X, y))

    def test_origin(self):
        X, y = self.data()
        actual, expected = (
            self.fit_output(X + np.array([1.7e9, 0, -2e3, 0]), y),
            self.fit_output(X, y),
        )
        # An intercept near 1e9 is itself rounded to 2e-7.
        assert_allclose(actual, expected, atol=max(self.tolerance, 2e-6) * np.abs(expected).max())

    def test_row_order(self):
        X, y = self.data()
        self.assert_same(self.output(self.fitted(X[::-1], y[::-1]), X), self.fit_output(X, y))

    def test_weights_are_repeats(self):
        if not has_fit_parameter(self.model, "sample_weight"):
            pytest.skip("takes no weights")
        X, y = self.data()
        times = np.random.default_rng(1).integers(0, 4, len(X))
        repeated = self.fitted(X.repeat(times, axis=0), y.repeat(times))
        weighted = self.fitted(X, y, sample_weight=times)
        self.assert_same(self.output(weighted, X), self.output(repeated, X))

    def test_rows_without_weight_may_hold_anything(self):
        if "weights_are_repeats" in self.exempt or not has_fit_parameter(
            self.model, "sample_weight"
        ):
            pytest.skip("takes no weights, or draws rows at random")
        X, y = self.data()
        masked = np.arange(len(X)) % 3 > 0
        filled = np.where(masked[:, None], 9.97e36, X)  # netCDF's mark for a missing value
        if self.model.__sklearn_tags__().input_tags.categorical:
            filled = np.minimum(filled, 99)
        weighted = self.fitted(filled, y, sample_weight=~masked)
        expected = self.output(self.fitted(X[~masked], y[~masked]), X)
        self.assert_same(self.output(weighted, X), expected)

    @pytest.mark.parametrize("store", [np.array, sparse.csr_array])
    def test_the_caller_may_reuse_its_arrays(self, store):
        X, y = self.data()
        given = store(X) if self.model.__sklearn_tags__().input_tags.sparse else X.copy()
        model = self.fitted(given, y)
        expected = self.output(model, X)
        given *= 0
        y *= 0
        assert_array_equal(self.output(model, X), expected)

    def test_batch_size(self):
        X, y = self.data()
        model = self.fitted(X, y)
        pieces = [self.output(model, piece) for piece in np.split(X, [1, 2, 9])]
        self.assert_same(np.concatenate(pieces), self.output(model, X))

    def test_threads(self):
        X, y = self.data(*self.large)
        outputs = []
        for count in (1, 3):
            with thalweg.limit_threads(count):
                outputs.append(self.fit_output(X, y))
        assert_array_equal(*outputs)

    @pytest.mark.parametrize(
        "store", [np.asfortranarray, np.float32, np.ndarray.tolist, pd.DataFrame, pl.DataFrame]
    )
    def test_containers(self, store):
        X, y = self.data()
        X.flags.writeable = y.flags.writeable = False
        self.assert_same(self.fit_output(store(X), y), self.fit_output(X, y))

    def test_sparse_and_coded_storage(self):
        X, y = self.data()
        X[np.random.default_rng(2).random(X.shape) < [0, 0, 0.3, 0.8]] = 0
        coded = Coded(Dense(X), np.arange(len(X))[:, None] % [3, 5] - 1, (2, 4))
        expected = self.fit_output(coded.to_dense(), y)
        self.assert_same(self.fit_output(sparse.csc_matrix(coded.to_dense()), y), expected)
        self.assert_same(self.fit_output(coded, y), expected)

    def test_sparse_entries_out_of_order_and_in_parts(self):
        if not self.model.__sklearn_tags__().input_tags.sparse:
            pytest.skip("takes no sparse rows")
        X, y = self.data()
        (n, d), backwards = X.shape, X[:, ::-1] / 2
        parts = np.hstack([backwards, backwards]).ravel()
        columns, starts = np.tile(np.arange(d)[::-1], 2 * n), 2 * d * np.arange(n + 1)
        untidy = sparse.csr_array((parts, columns, starts), (n, d))
        self.assert_same(self.fit_output(untidy, y), self.fit_output(sparse.csr_array(X), y))
        assert_array_equal(untidy.indices, np.tile(np.arange(d)[::-1], 2 * n))

    @pytest.mark.parametrize("store", [sparse.csc_matrix, sparse.coo_array, sparse.lil_array])
    def test_new_sparse_rows_in_any_format(self, store):
        if not self.model.__sklearn_tags__().input_tags.sparse:
            pytest.skip("takes no sparse rows")
        X, y = self.data()
        model = self.fitted(X, y)
        for new in X, X[:1]:
            self.assert_same(self.output(model, store(new)), self.output(model, new))
        X[2, 1] = np.nan
        with pytest.raises(thalweg.InputError, match="NaN at row 2, column 1"):
            self.output(model, store(X))

    @pytest.mark.parametrize("copies", [1, 40])
    def test_rows_in_one_piece_are_answered_as_tiles_are(self, copies):
        X, y = self.data()
        model, new = self.fitted(X, y), np.tile(X, (copies, 1))
        self.assert_same(self.output(model, new), self.output(model, new.tolist()))
        new[-1, 1] = np.inf
        with pytest.raises(thalweg.InputError, match=f"infinity at row {len(new) - 1}, column 1"):
            self.output(model, new)

    def test_columns_are_matched_by_name(self):
        X, y = self.data()
        frame = pd.DataFrame(X, columns=list("abcd"))
        model = self.fitted(frame, y)
        self.assert_same(self.output(model, frame[list("dbca")]), self.output(model, X))
        with pytest.raises(thalweg.InputError, match="'c'"):
            self.output(model, frame[list("abd")])

    @pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
    def test_nonfinite_input_is_named_and_loses_nothing(self, value, word):
        X, y = self.data()
        model = self.fitted(X, y)
        expected, bad = self.output(model, X), X.copy()
        bad[101, 2] = value
        for call in (lambda: model.fit(bad, y), lambda: self.output(model, bad)):
            with pytest.raises(thalweg.InputError, match=f"{word} at row 101, column 2"):
                call()
        assert_array_equal(self.output(model, X), expected)

    def test_rows_held_elsewhere(self):
        X, y = self.data()
        model = self.fitted(FarRows(Block(Dense(X), y)), None)
        self.assert_same(self.output(model, FarRows(Block(Dense(X)))), self.fit_output(X, y))

    def test_rows_on_a_device(self):
        """This device refuses any trip through NumPy, as a GPU would."""
        X, y = self.data()
        device = array_api_strict.Device("device1")
        there = [array_api_strict.asarray(array, device=device) for array in (X, y)]
        model, expected = self.fitted(*there), self.fit_output(X, y)
        output = self.output(model, there[0])
        assert output.device == device
        self.assert_same(to_host(output), expected)
        self.assert_same(self.output(model, X), expected)
