import subprocess
import sys
import tracemalloc
from typing import ClassVar

import array_api_strict
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.io import loadmat
from sklearn import svm
from sklearn.metrics.pairwise import pairwise_kernels

import thalweg
from tests.models.suite import FarRows, Suite
from thalweg import SVC, SVR, ConvergenceWarning, InputError
from thalweg.models.svm import kernel_machine
from thalweg.rows import Block, Dense
from thalweg.rows.arrays import to_host

pytestmark = pytest.mark.filterwarnings("error::thalweg.ConvergenceWarning")
KERNELS = [{"kernel": "rbf"}, {"kernel": "linear"}, {"kernel": "poly", "coef0": 1}]


class KernelSuite(Suite):
    large = (1800, 30)
    exempt: ClassVar[dict] = {"units": "a kernel measures distance in the units given"}

    def test_rows_held_elsewhere(self):
        X, y = self.data()
        with pytest.raises(InputError, match="needs all its rows in memory"):
            self.fitted(FarRows(Block(Dense(X), y)), None)
        model = self.fitted(X, y)
        self.assert_same(self.output(model, FarRows(Block(Dense(X)))), self.output(model, X))


class TestSVC(KernelSuite):
    model = SVC(probability=True)


class TestSVR(KernelSuite):
    model = SVR()


def problem(n, d, classes=2, seed=0):
    """Labels, or with no `classes` numbers, that two of the columns partly explain."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    y = X[:, 0] + np.sin(2 * X[:, -1]) + rng.normal(size=n) / 2
    return X, np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)) if classes else y


def duality_gap(model, X, y, weight=1):
    """The primal objective less the dual, as a share. It is zero at the optimum and only there."""
    beta, Z = model.dual_coef_[0], X[model.support_]
    shape = {"gamma": model.gamma_, "degree": model.degree, "coef0": model.coef0}
    f = pairwise_kernels(X, Z, model.kernel, filter_params=True, **shape) @ beta
    norm, f = beta @ f[model.support_], f + model.intercept_
    if isinstance(model, SVC):
        loss, gain = np.maximum(1 - (2 * y - 1) * f, 0), np.abs(beta).sum()
    else:
        loss = np.maximum(np.abs(y - f) - model.epsilon, 0)
        gain = beta @ y[model.support_] - model.epsilon * np.abs(beta).sum()
    box = model.C * weight * np.ones(len(y))
    assert abs(beta.sum()) < 1e-9 * box.max()
    assert np.all(np.abs(beta) <= box[model.support_])
    return (norm + box @ loss - gain) / (norm / 2 + box @ loss)


@given(
    seed=st.integers(0, 999),
    n=st.sampled_from([8, 90, 700]),
    d=st.sampled_from([1, 4, 100]),
    kernel=st.sampled_from(KERNELS),
    C=st.sampled_from([0.01, 1, 30]),
    classes=st.sampled_from([2, None]),
    on_a_grid=st.booleans(),
)
def test_every_fit_is_optimal(seed, n, d, kernel, C, classes, on_a_grid):
    X, y = problem(n, d, classes, seed)
    X = X.round() if on_a_grid else X
    weight = np.random.default_rng(seed).integers(1 if n == 8 else 0, 4, n)
    model = (SVC if classes else SVR)(C=C, tol=1e-8, **kernel).fit(X, y, sample_weight=weight)
    assert abs(duality_gap(model, X, y, weight)) < 1e-5


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("classes", [2, 4])
def test_classifier_has_scikit_learns_answers_and_shapes(kernel, classes):
    X, y = problem(700, 5, classes)
    given = {"gamma": 0.2, "tol": 1e-7, "class_weight": {0: 2.5}, **kernel}
    ours, theirs = SVC(**given).fit(X, y), svm.SVC(**given, break_ties=True).fit(X, y)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    for name in ("support_", "n_support_", "support_vectors_", "class_weight_"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name))
    assert hasattr(ours, "coef_") == hasattr(theirs, "coef_")
    for name in {"dual_coef_", "intercept_", "coef_"} & set(vars(ours)):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=2e-3)
    for shape in ("ovr", "ovo"):
        found = (m.set_params(decision_function_shape=shape) for m in (ours, theirs))
        assert_allclose(*(model.decision_function(X) for model in found), atol=2e-4)


def test_regressor_has_scikit_learns_answers_and_shapes():
    X, y = problem(700, 5, None)
    ours, theirs = (model(gamma=0.2, tol=1e-7).fit(X, y) for model in (SVR, svm.SVR))
    for name in ("support_", "n_support_", "dual_coef_", "intercept_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-3)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-5)


def test_default_tolerance_is_level_with_scikit_learn():
    X, y = problem(1500, 12)

    def dual(model):
        beta, Z = model.fit(X, y).dual_coef_[0], model.support_vectors_
        return np.abs(beta).sum() - beta @ pairwise_kernels(Z, Z, "rbf", gamma=0.1) @ beta / 2

    assert dual(SVC(gamma=0.1)) == pytest.approx(dual(svm.SVC(gamma=0.1)), rel=1e-7)


def test_exercise_6(reference, course):
    one, two, three = (loadmat(reference / "course" / f"ex6data{k}.mat") for k in (1, 2, 3))

    def fitted(data, **parameters):
        return SVC(**parameters).fit(data["X"], data["y"].ravel())

    # Two rows alone have β = 1 / (1 − K).
    pair = SVC(C=10, gamma=1 / 8).fit([[1, 2, 1], [0, 4, -1]], [0, 1])
    assert 1 - 1 / pair.dual_coef_[0, 1] == pytest.approx(course["ex6.kernel"], rel=1e-12)
    lines = [fitted(one, kernel="linear", C=C) for C in (1, 100)]
    errors = [np.sum(line.predict(one["X"]) != one["y"].ravel()) for line in lines]
    assert errors == course["ex6.linear_errors"]
    assert [len(line.support_) for line in lines] == course["ex6.linear_support_vectors"]
    assert len(fitted(two, C=50, gamma=6).support_) == course["ex6.rbf_support_vectors"]

    def accuracy(C, gamma):
        return fitted(three, C=C, gamma=gamma).score(three["Xval"], three["yval"].ravel())

    assert accuracy(0.3, 100) == pytest.approx(course["ex6.validation_accuracy"])
    steps = [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30]
    grid = [[C, sigma] for C in steps for sigma in steps]
    assert max(grid, key=lambda p: accuracy(p[0], 0.5 / p[1] ** 2)) == course["ex6.grid_best_pair"]


@pytest.mark.parametrize("n", [60, 900])
def test_uneven_columns_converge(n):
    X, y = problem(n, 2)
    X[:, 1] *= 2e4
    assert abs(duality_gap(SVC(kernel="linear").fit(X, y), X, y)) < 1e-4


@pytest.mark.parametrize("degree", [2, 3])
def test_a_fit_that_would_be_only_rounding_is_refused(degree):
    hours = np.arange(40.0)
    with pytest.raises(InputError, match=r"cannot be fitted.*Standardise"):
        SVR(kernel="poly", degree=degree).fit(1.7e9 + hours[:, None], hours)


def test_a_fit_that_cannot_converge_ends_and_says_why():
    X, y = problem(60, 2)
    with pytest.warns(ConvergenceWarning, match="rounding.*Standardise"):
        SVC(kernel="linear").fit(X * [1, 1e8], y)
    with pytest.warns(ConvergenceWarning, match="after 5 steps"):
        assert SVC(max_iter=5).fit(X, y).n_iter_ == [5]


@pytest.mark.parametrize("classes", [2, None])
def test_weights_are_repeats_beyond_one_working_set(classes):
    X, y = problem(900, 3, classes)
    times = np.random.default_rng(1).integers(0, 4, len(X))
    make, output = (SVC, "decision_function") if classes else (SVR, "predict")
    models = make().fit(X, y, times), make().fit(X.repeat(times, axis=0), y.repeat(times))
    assert_allclose(*(getattr(model, output)(X) for model in models), atol=1e-7)


def test_balanced_classes_are_sample_weights():
    X, y = problem(300, 3, 5)
    y = y == 0
    weighted = SVC(gamma=1).fit(X, y, np.where(y, 2.5, 0.625))
    balanced = SVC(gamma=1, class_weight="balanced").fit(X, y)
    assert_allclose(balanced.decision_function(X), weighted.decision_function(X), atol=1e-8)


def test_a_class_without_weight_is_never_predicted():
    X, y = problem(120, 3, 4)
    model = SVC(probability=True, gamma=1).fit(X, y, y >= 2)
    assert_array_equal(model.predict(X), SVC(gamma=1).fit(X[y >= 2], y[y >= 2]).predict(X))
    assert model.predict_proba(X)[:, :2].max() < 0.05


def test_a_class_without_weight_has_no_part_in_the_slopes_of_large_rows():
    X, y = problem(120, 40, 4)
    model, expected = (SVC(kernel="linear").fit(rows, y, y > 0) for rows in (Dense(X, True), X))
    assert_allclose(model.coef_, expected.coef_, atol=1e-9)


def test_scale_is_the_weighted_variance_of_the_columns():
    X, y = problem(50, 3)
    weight = np.arange(50)
    variance = np.cov(X.T, aweights=weight, ddof=0).trace()
    assert SVC().fit(X + np.array([0, 1e6, 0]), y, weight).gamma_ == pytest.approx(1 / variance)


@pytest.mark.parametrize(("unit", "offset"), [(1e-6, 0), (1, 1.7e9)])
def test_the_targets_unit_and_origin_do_not_matter(unit, offset):
    X, y = problem(900, 12, None)
    moved = SVR(C=unit, epsilon=unit / 10).fit(X, unit * y + offset)
    assert_allclose((moved.predict(X) - offset) / unit, SVR().fit(X, y).predict(X), atol=3e-3)


@pytest.mark.parametrize("classes", [2, 3, 6])
def test_probabilities_agree_with_predictions(classes):
    for seed in range(10):
        X, y = problem(60, 12, classes, seed)
        model, new = SVC(probability=True, random_state=seed).fit(X, y), problem(500, 12)[0]
        p = model.predict_proba(new)
        assert_array_equal(p.argmax(axis=1), model.predict(new))
        assert_allclose(p.sum(axis=1), 1)
        assert_allclose(np.exp(model.predict_log_proba(new)), p)


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_are_calibrated_although_the_machine_overfits_copied_rows(classes):
    X, y = problem(6000, 4, classes)
    model = SVC(C=100, probability=True).fit(X[:400].repeat(2, axis=0), y[:400].repeat(2))
    confidence = model.predict_proba(X[400:]).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(X[400:], y[400:]), abs=0.05)


@pytest.mark.parametrize("flags", [1, 2, 3, 4, 5])
def test_probabilities_are_calibrated_on_a_few_kinds_of_row(flags):
    rng = np.random.default_rng(flags)
    X = rng.integers(0, 2, (1000, flags)).astype(float)
    y = (X[:, 0] == 1) ^ (rng.random(1000) < 0.1)
    p = SVC(probability=True).fit(X, y).predict_proba(X)[:, 1]
    assert_allclose(p, 0.1 + 0.8 * X[:, 0], atol=0.04)


def test_probabilities_are_sure_where_a_category_fixes_the_class():
    level = np.arange(900) % 30
    X, y = np.eye(30)[level], level % 3
    assert SVC(probability=True).fit(X, y).predict_proba(X)[range(900), y].min() > 0.97


def test_probabilities_must_be_asked_for():
    model = SVC().fit(*problem(20, 2))
    assert not hasattr(model, "predict_proba")
    with pytest.raises(InputError, match="without probability"):
        model.set_params(probability=True).predict_proba([[0, 0]])


def test_the_cache_is_bounded_and_does_not_change_the_optimum():
    X, y = problem(1500, 90)
    expected = SVC(tol=1e-6).fit(X, y).decision_function(X)
    for megabytes in (0.01, 7):  # no rows of K, and two in five
        tracemalloc.start()
        with thalweg.limit_threads(1):
            model = SVC(tol=1e-6, cache_size=megabytes).fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < megabytes * 2**20 + 4 * X.nbytes + 4e6 < 8 * len(X) ** 2
        assert_allclose(model.decision_function(X), expected, atol=1e-5)


@pytest.mark.parametrize("kernel", KERNELS)
def test_sparse_rows_and_rows_on_a_device_beyond_one_working_set(kernel):
    X, y = problem(800, 120, 3)
    X[:, 3:] *= np.random.default_rng(0).random((800, 117)) < 0.02
    y = np.where(np.arange(800) % 9, y % 2, 2)
    device = array_api_strict.Device("device1")
    expected = SVC(tol=1e-7, **kernel).fit(X, y).decision_function(X)
    for stored in (sparse.csr_array(X), array_api_strict.asarray(X, device=device)):
        model = SVC(tol=1e-7, cache_size=1, **kernel).fit(stored, y)
        assert_allclose(to_host(model.decision_function(stored)), expected, atol=1e-5)
        assert_allclose(model.decision_function(X), expected, atol=1e-5)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_tube_that_holds_every_target_needs_no_support_vectors(kernel):
    X = problem(20, 2)[0]
    model = SVR(kernel=kernel, epsilon=5).fit(X, np.linspace(1, 3, 20))
    assert model.support_vectors_.shape == (0, 2)
    assert_allclose(model.predict(X), 2)


@pytest.mark.parametrize(
    "bad",
    [{"C": 0}, {"kernel": "sigmoid"}, {"gamma": -1}, {"gamma": "big"}, {"degree": 1.5}, {"tol": 0}],
)
def test_bad_parameters_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        SVC(**bad).fit(*problem(20, 2))


def test_limits():
    n = kernel_machine.MOST_ROWS + 1
    with pytest.raises(InputError, match="up to 1,000,000 rows"):
        SVR().fit(np.zeros((n, 1)), np.zeros(n))
    with pytest.raises(InputError, match="up to 1,000 classes"):
        SVC().fit(np.zeros((1001, 1)), np.arange(1001))
    with pytest.raises(InputError, match="only 1 class"):
        SVC().fit([[0], [1]], [0, 1], [0, 1])


def test_one_row_is_predicted_without_the_compiler_and_an_altered_model_is_refused(tmp_path):
    X, y = problem(600, 3)
    model, path = SVC().fit(X, y), tmp_path / "model.thalweg"
    thalweg.save(model, path)
    script = "import sys, thalweg; thalweg.load(sys.argv[1]).predict([[0, 0, 0]])"
    script += "; assert not {'numba', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script, path], check=True)
    model.dual_coef_ = model.dual_coef_[:, :5]
    with pytest.raises(InputError, match="do not belong together"):
        model.predict(X)


def test_parameters_that_change_after_a_fit_do_not_change_the_saved_model(tmp_path):
    X = np.random.default_rng(0).normal(size=(50, 2))
    model = SVR(kernel="poly").fit(X, X[:, 0])
    expected = model.predict(X)
    thalweg.save(model.set_params(kernel="rbf", degree=2, coef0=1), tmp_path / "m.thalweg")
    assert_allclose(thalweg.load(tmp_path / "m.thalweg").predict(X), expected)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("d", [4, 12])
def test_a_code_for_missing_does_not_set_the_width_of_the_kernel(store, d):
    X, y = problem(400, d)
    clean, X[:2, 1] = SVC().fit(X, y), -9999
    assert SVC().fit(store(X), y).gamma_ == pytest.approx(clean.gamma_, rel=0.01)
