from typing import ClassVar

import array_api_strict
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import io, optimize, sparse
from sklearn import datasets, svm

from tests.models.suite import FarRows, Suite
from tests.models.test_logistic import draw, draw_with_rare_column
from thalweg import ConvergenceWarning, InputError, LinearSVC
from thalweg.rows import Block, Dense

pytestmark = pytest.mark.filterwarnings(
    "error::thalweg.errors.ConvergenceWarning", "error::RuntimeWarning"
)
LOSSES = ["squared_hinge", "hinge"]


class TestSquaredHinge(Suite):
    model = LinearSVC()
    exempt: ClassVar = {"units": "a margin is a distance, in the units given"}


class TestHinge(TestSquaredHinge):
    model = LinearSVC(loss="hinge")
    large = (12_000, 30)


def violation(model, X, y):
    """How far w = Σ α·y·x, and Σ α·y = 0, are from holding for any α that the margins allow."""
    side = 2.0 * y - 1
    short = 1 - side * model.decision_function(X)
    A = sparse.hstack([sparse.csr_array(X), np.ones((len(y), 1))], format="csr") * side[:, None]
    A, size = A.tocsr(), np.sqrt((A * A).sum(axis=0) + 1 / model.C)
    w = np.append(model.coef_, 0) / model.C
    if model.loss == "squared_hinge":
        return abs((A.T @ (2 * short.clip(0)) - w) / size).max()
    on = abs(short) < 1e-4
    left = (w - A.T @ (short >= 1e-4)) / size
    if on.any():
        left = optimize.lsq_linear((A[on].toarray() / size).T, left, (0, 1), "bvls", 1e-14).fun
    return abs(left).max()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("apart", [0, 8])
def test_a_rare_class_among_tall_rows_reaches_the_minimum(apart, dtype):
    rng = np.random.default_rng(0)
    side = np.where(np.arange(700) % 4, -1, 1)
    X = (
        rng.normal(size=(700, 140)) + 3 + apart * np.outer(side, rng.normal(size=140)) / 24
    ).astype(dtype)
    model = LinearSVC(tol=1e-8).fit(X, side)
    pulls = 2 * side * (1 - side * model.decision_function(X)).clip(0)
    assert_allclose(pulls @ X, model.coef_[0], atol=1e-4)
    assert abs(pulls.sum()) < 1e-4


def test_an_l1_margin_that_most_rows_lean_on():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 20)) @ rng.normal(size=(20, 700)) + rng.normal(size=(150, 700))
    side = rng.choice([-1, 1], 150)
    model = LinearSVC(penalty="l1", C=10).fit(X, side)
    w = model.coef_[0]
    pull = 20 * (side * (1 - side * model.decision_function(X)).clip(0)) @ X
    assert_allclose(pull[w != 0], np.sign(w[w != 0]), atol=1e-3)
    assert abs(pull).max() < 1.001


@pytest.mark.parametrize("shape", [(60, 90), (400, 20), (500, 350)])
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"intercept_scaling": 3}])
@pytest.mark.parametrize("contradicted", [0, 10])
def test_a_weak_l1_penalty_just_holds_the_columns_in_use(shape, options, contradicted):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape) * 10 ** rng.uniform(-1, 1, shape[1])
    side, weight = np.sign(X[:, :5].sum(axis=1)), rng.integers(3, size=len(X) + contradicted)
    X, side = np.vstack([X, X[:contradicted]]), np.append(side, -side[:contradicted])
    model = LinearSVC(penalty="l1", C=100, tol=1e-7, **options).fit(X, side, weight)
    w = model.coef_[0]
    pull = 200 * (weight * side * (1 - side * model.decision_function(X)).clip(0)) @ X
    assert_allclose(pull[w != 0], np.sign(w[w != 0]), atol=1e-3)
    assert abs(pull).max() < 1.001


def test_columns_in_huge_units_do_not_hide_the_others_from_an_l1_penalty():
    rng = np.random.default_rng(8)
    X = rng.normal(size=(120, 400))
    side, alike = np.sign(X[:, :5].sum(axis=1)), X[:, -40:-37] @ rng.normal(size=(3, 40)) / 9
    X[:, -40:] = 1e10 * (1 + alike + X[:, -40:] * 10 ** rng.uniform(-6, 0, 40))
    X[:, :200] *= 1e-3
    model = LinearSVC(penalty="l1", max_iter=200).fit(X, side)
    w = model.coef_[0, :-40]
    pull = 2 * (side * (1 - side * model.decision_function(X)).clip(0)) @ X[:, :-40]
    assert_allclose(pull[w != 0], np.sign(w[w != 0]), atol=1e-3)
    assert abs(pull).max() < 1.001


def test_a_huge_c_with_l1_gives_the_linear_programmes_margin():
    X = np.random.default_rng(0).normal(size=(100, 400))
    side = np.sign(X[:, :5].sum(axis=1))
    A = -side[:, None] * np.column_stack([X, -X, np.ones(100), -np.ones(100)])
    least = optimize.linprog(np.r_[np.ones(800), 0, 0], A, -np.ones(100)).fun
    assert_allclose(abs(LinearSVC(penalty="l1", C=1e10).fit(X, side).coef_).sum(), least, 1e-3)


def test_course_outlier(reference, course):
    data = io.loadmat(reference / "course" / "ex6data1.mat")
    X, y = data["X"], data["y"].ravel()
    models = [LinearSVC(loss="hinge", C=C).fit(X, y) for C in (1, 100)]
    assert [np.sum(m.predict(X) != y) for m in models] == course["ex6.linear_errors"]
    support = [np.sum((2.0 * y - 1) * m.decision_function(X) < 1 + 1e-6) for m in models]
    assert support == course["ex6.linear_support_vectors"]
    expected = [[1.4067, 2.1332, -10.345], [4.6838, 13.0958, -53.1564]]
    assert_allclose([np.append(m.coef_, m.intercept_) for m in models], expected, rtol=1e-3)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("intercept", [{"intercept_scaling": 2}, {"fit_intercept": False}])
@pytest.mark.parametrize("options", [{}, {"loss": "hinge"}, {"penalty": "l1"}])
@pytest.mark.parametrize(("n", "d", "density"), [(150, 5, 1), (400, 1000, 0.1)])
def test_given_a_scaling_it_is_scikit_learns(n, d, density, options, intercept, classes):
    X, y = draw(n, d, classes, density=density)
    weight, given = np.arange(n) % 3 / 2, {"C": 0.1, **options, **intercept}
    peer = svm.LinearSVC(**given, tol=1e-8, max_iter=10**5, random_state=0).fit(X, y, weight)
    ours = LinearSVC(**given).fit(X, y, weight)
    assert_allclose(ours.decision_function(X), peer.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("loss", LOSSES)
def test_years_are_as_good_as_their_differences(loss):
    years = np.arange(1990.0, 2030)[:, None]
    y = years[:, 0] >= 2010
    assert LinearSVC(loss=loss).fit(years, y).score(years, y) == 1


@pytest.mark.parametrize("loss", LOSSES)
def test_one_column_far_larger_than_the_other(loss):
    X, y = draw(60, 2)
    X[:, 0] *= 2e4
    model = LinearSVC(loss=loss).fit(X, y)
    assert model.n_iter_ < 40
    assert violation(model, X, y) < 1e-7


@given(seed=st.integers(0, 10**6), power=st.integers(-3, 3), loss=st.sampled_from(LOSSES))
def test_the_optimum_is_reached_in_any_units(seed, power, loss):
    X, y = draw(40, 6, seed=seed)
    X = (X + 3) * 10.0 ** np.random.default_rng(seed).integers(-3, 5, 6)
    assert violation(LinearSVC(loss=loss, C=10.0**power).fit(X, y), X, y) < 1e-4


@pytest.mark.parametrize(("n", "d"), [(30, 2), (100, 5), (20, 150), (40, 300)])
def test_classes_far_apart_in_large_units_get_the_widest_margin(n, d):
    for rng in map(np.random.default_rng, range(20)):
        y = np.arange(n) % 2
        X = rng.normal(size=(n, d)) * 10 ** rng.uniform(-1, 0, d)
        X[:, 0] = rng.uniform(size=n) + 2 * y
        widest = svm.SVC(kernel="linear", C=1e6, tol=1e-9).fit(X, y)
        assert_allclose(LinearSVC().fit(1e5 * X, y).coef_ * 1e5, widest.coef_, atol=1e-3)


@pytest.mark.parametrize("scaling", [None, 1])
@pytest.mark.parametrize(("n", "d"), [(150, 200), (250, 150)])
def test_wide_rows_in_large_units_take_few_steps(n, d, scaling):
    rng, y, weight = np.random.default_rng(0), np.arange(n) % 2, np.arange(n) % 7
    X = rng.normal(size=(n, d)) * 10 ** rng.uniform(0, 3, d)
    model = LinearSVC(intercept_scaling=scaling, max_iter=150).fit(1e3 * X, y, weight)
    # So large a unit makes the margin hard: the shortest w with y·ŷ ≥ 1, by way of its dual.
    columns = np.column_stack([X, np.full(n, 1e-3 if scaling else 1e4)])
    A = (columns * (2 * y - 1)[:, None])[weight > 0]
    pulls = optimize.nnls(np.vstack([A.T, np.ones(len(A))]), np.eye(d + 2)[-1], maxiter=10**5)[0]
    widest = (A.T @ pulls / (1 - pulls.sum()))[:-1]
    assert_allclose(1e3 * model.coef_[0], widest, atol=1e-4 * abs(widest).max())


def test_the_last_step_does_not_undo_a_rare_column_in_large_units():
    for seed in range(10):
        X, y, rare = draw_with_rare_column(1e4, seed)  # so the margin costs next to nothing
        assert LinearSVC().fit(X, y).decision_function(X[rare]).min() > 0.99


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("n", "d", "density", "stretch"),
    [
        (20_000, 6, 1, 1),  # through a sample, and a band about the margin
        (6_000, 20, 0.3, 1),
        (60, 700, 1, 1),  # by the dual
        (60, 5_000, 0.12, 1),
        (60, 700, 1, 1e4),  # where the dual stalls
    ],
)
def test_every_shape_reaches_the_optimum(n, d, density, stretch, loss):
    X, y = draw(n, d, density=density)
    X = X * np.r_[stretch, np.ones(d - 1)] if stretch > 1 else X
    assert violation(LinearSVC(loss=loss).fit(X, y), X, y) < 2e-4


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_mean_that_wide_rows_share_does_not_slow_the_dual(store, loss):
    rng = np.random.default_rng(0)
    counts = rng.poisson(60 / np.arange(1, 5_001), size=(80, 5_000)).astype(float)
    X, y = store(counts), np.arange(80) % 2
    model = LinearSVC(loss=loss).fit(X, y)
    assert violation(model, X, y) < 2e-4
    assert model.n_iter_ < 80  # uncentred, the hinge takes over 200 passes


def test_the_band_works_wherever_the_rows_are():
    X, y = draw(3_000, 3)
    expected = LinearSVC(loss="hinge").fit(X, y).coef_
    there = array_api_strict.asarray(X, device=array_api_strict.Device("device1"))
    for rows in (there, FarRows(Block(Dense(X), y))):
        assert_allclose(LinearSVC(loss="hinge").fit(rows, y).coef_, expected, rtol=1e-7)


@pytest.mark.parametrize("gap", [0, 1e6])
def test_each_class_gets_the_fit_that_it_would_alone(gap):
    X, y = draw(150, 4, classes=3)
    X[y == 0, 0] += gap  # then its objective is a vanishing share of the others'
    model = LinearSVC(C=100).fit(X, y)
    alone = [LinearSVC(C=100).fit(X, y == one).decision_function(X) for one in range(3)]
    assert_allclose(model.decision_function(X).T, alone, rtol=1e-7, atol=1e-7)


def test_a_class_with_no_weight_is_never_predicted_and_troubles_nothing():
    for seed in range(20):
        X, y = draw(60, 5, classes=4, seed=seed)
        assert LinearSVC(C=1e3).fit(1e3 * X, y, y > 0).predict(1e3 * X)[y > 0].all()


def test_a_rare_class_of_noise_is_given_up():
    """Then w = 0, and every other row lies exactly on the margin."""
    X, y = draw(4_000, 3)[0], np.arange(4_000) % 50 == 0
    assert_allclose(LinearSVC(loss="hinge").fit(X, y).decision_function(X), -1, atol=1e-7)


def test_class_weights_are_row_weights():
    X, y = draw(200, 3, 3)
    weighted = LinearSVC().fit(X, y, 1 + 4 * (y == 2))
    assert_allclose(LinearSVC(class_weight={2: 5}).fit(X, y).coef_, weighted.coef_)


def test_a_dual_that_stalls_says_so():
    X, y = draw(100, 5_000, density=0.05)
    X = sparse.hstack([X, 1e4 * draw(100, 1)[0]], format="csr")
    with pytest.warns(ConvergenceWarning, match="Scale the columns"):
        LinearSVC(loss="hinge", max_iter=100).fit(X, y)


@pytest.mark.parametrize(
    "options",
    [{"loss": "hinge", "penalty": "l1"}, {"multi_class": "crammer_singer"}, {"C": np.inf}],
)
def test_what_is_not_supported_is_an_error(options):
    with pytest.raises(InputError, match="must be"):
        LinearSVC(**options).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("C", [1e-3, 1, 100])
@pytest.mark.parametrize("slips", [0, 2])
def test_groups_that_lie_apart(C, slips):
    rng = np.random.default_rng(0)
    groups = rng.integers(12, size=30_000)
    X = rng.normal(size=(30_000, 40)) + 5 * rng.normal(size=(12, 40))[groups] + 20
    y, weight = groups % 2, np.ones(30_000)
    y[:slips] ^= 1
    model = LinearSVC(C=C, tol=1e-8).fit(X, y)
    assert violation(model, X, y) < 1e-6
    y[-50:], weight[-50:] = 1 - y[-50:], 0
    ignoring = LinearSVC(C=C, tol=1e-8).fit(X, y, weight)
    assert_allclose(ignoring.coef_, model.fit(X[:-50], y[:-50]).coef_, rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("intercept", [True, False])
def test_groups_apart_with_a_penalised_intercept_or_none(intercept):
    rng = np.random.default_rng(0)
    y = rng.integers(5, size=6000)
    X = rng.normal(size=(6000, 40)) + 3 * rng.normal(size=(5, 40))[y]
    ours = LinearSVC(fit_intercept=intercept, intercept_scaling=2, tol=1e-8).fit(X, y)
    peer = svm.LinearSVC(fit_intercept=intercept, intercept_scaling=2, dual=True, tol=1e-9)
    peer.set_params(max_iter=10**6).fit(X, y)
    assert_allclose(ours.decision_function(X), peer.decision_function(X), atol=1e-5)


def test_a_soft_hinge_on_wide_rows_keeps_its_intercept():
    rng = np.random.default_rng(0)
    X, y = (rng.random((60, 5000)) > 0.02) * 1.0, rng.integers(2, size=60)
    exact = svm.SVC(kernel="linear", C=0.001, tol=1e-9).fit(X, y).decision_function(X)
    assert_allclose(
        LinearSVC(loss="hinge", C=0.001).fit(X, y).decision_function(X), exact, atol=0.01
    )


def test_many_rows_of_which_few_have_weight():
    X = np.random.default_rng(0).normal(size=(200_000, 10))
    y, weight = X[:, 0] > 0, 1.0 * (np.arange(len(X)) < 50)
    alone = LinearSVC().fit(X[:50], y[:50])
    assert_allclose(LinearSVC().fit(X, y, weight).coef_, alone.coef_, atol=1e-4)


def test_more_steps_with_an_l1_penalty_never_give_a_worse_fit():
    X, y = datasets.load_wine(return_X_y=True)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    for steps in 12, 13, 20:
        with pytest.warns(ConvergenceWarning):
            assert LinearSVC(penalty="l1", C=100, max_iter=steps).fit(X, y).score(X, y) == 1
