import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn import linear_model

import thalweg
from tests.models.suite import FarRows, Suite
from thalweg import ConvergenceWarning, InputError, LogisticRegression
from thalweg.rows import Block, Dense

pytestmark = pytest.mark.filterwarnings(
    "error::thalweg.errors.ConvergenceWarning", "error::RuntimeWarning"
)


class TestLogisticRegression(Suite):
    model = LogisticRegression()

    def test_sparse_and_coded_storage(self):
        self.model = LogisticRegression(C=1)  # the default standardises dense columns only
        super().test_sparse_and_coded_storage()


class TestTwoClassesWithNoPenalty(Suite):
    model = LogisticRegression(penalty=None)
    test_scikit_learn_checks = None  # their classes are separable

    def data(self, n=240, d=4):
        X, y = super().data(n, d)
        return X, y // 2


def draw(n, d, classes=2, seed=0, density=1.0):
    rng = np.random.default_rng(seed)
    if density < 1:
        X = sparse.random_array((n, d), density=density, format="csr", rng=rng)
    else:
        X = rng.normal(size=(n, d)) + rng.normal(size=(n, 1))
    scores = X @ rng.normal(size=(d, classes)) / np.sqrt(d * density)
    return X, np.argmax(scores + rng.gumbel(size=(n, classes)), axis=1)


def draw_with_rare_column(size, seed):
    """X, y, and the three rows, all of one class, in which the last column is not zero."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40_000, 6))
    y = X[:, 0] + rng.logistic(size=len(X)) > 0
    rare = np.flatnonzero(y)[:3]
    X[:, 5] = 0
    X[rare, 5] = size * rng.uniform(1, 3, 3)
    return X, y, rare


def violation(model, X, y):
    """The worst miss of the optimality conditions, in standard errors of the gradient."""
    residual = model.predict_proba(X) - (y[:, None] == model.classes_)
    residual, w = residual[:, -len(model.coef_) :], model.coef_.T
    l1, l2 = model.l1_ratio / model.C, (1 - model.l1_ratio) / model.C
    slope = X.T @ residual + l2 * w
    miss = np.where(w, abs(slope + l1 * np.sign(w)), abs(slope) - l1)
    size = np.sqrt((X * X).sum(axis=0) + l2 + l1**2)[:, None]
    level = model.fit_intercept * abs(residual.sum(axis=0)).max() / np.sqrt(len(y))
    return max((miss / size).max(), level)


def test_course_admissions(reference, course):
    data = np.loadtxt(reference / "course" / "ex2data1.txt", delimiter=",")
    X, y = data[:, :2], data[:, 2]
    model = LogisticRegression(penalty=None).fit(X, y)
    assert_allclose([*model.intercept_, *model.coef_[0]], course["ex2.theta"], rtol=1e-9)
    assert_allclose(model.predict_proba([[45, 85]])[0, 1], course["ex2.probability"], rtol=1e-9)
    assert_allclose(-model.summary().measures["log_likelihood"] / 100, course["ex2.cost_min"])
    assert_allclose(100 * model.score(X, y), course["ex2.accuracy"])


def test_course_microchips(reference, course):
    a, b, y = np.loadtxt(reference / "course" / "ex2data2.txt", delimiter=",").T
    X = np.column_stack([a ** (i - j) * b**j for i in range(1, 7) for j in range(i + 1)])
    assert_allclose(100 * LogisticRegression(C=1).fit(X, y).score(X, y), course["ex2reg.accuracy"])


@pytest.mark.parametrize("dose", [1e-8, 0.01, 1e6])
def test_the_unit_of_a_dose_does_not_matter(dose):
    X, y = np.repeat([[0], [dose]], 100, axis=0), np.repeat([1, 0, 1, 0], [20, 80, 80, 20])
    p = LogisticRegression().fit(X, y).predict_proba([[0], [dose]])[:, 1]
    assert_allclose(p, [0.2, 0.8], atol=0.01)


@pytest.mark.parametrize("C", [None, 1, np.inf])
def test_a_timestamp_hides_nothing(C):
    X, y = draw(500, 2)
    seconds = 1.7e9 + 1e6 * X[:, 0]
    stamped, centred = (np.column_stack([t, X[:, 1]]) for t in (seconds, seconds - 1.7e9))
    fits = [LogisticRegression(C=C).fit(Z, y).predict_proba(Z) for Z in (stamped, centred)]
    assert_allclose(*fits, atol=1e-9)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "options",
    [{}, {"fit_intercept": False}, {"class_weight": "balanced"}, {"class_weight": {0: 3}}],
)
def test_an_explicit_c_is_scikit_learns(classes, options):
    X, y = draw(300, 5, classes)
    X, weight = X * [0.01, 1, 1, 30, 1] + 2, np.linspace(0.5, 3, 300)
    peer = linear_model.LogisticRegression(C=0.3, solver="newton-cholesky", tol=1e-12, **options)
    ours = LogisticRegression(C=0.3, **options).fit(X, y, weight)
    peer.fit(X, y, weight)
    assert_allclose(ours.coef_, peer.coef_, atol=1e-7)
    assert_allclose(ours.intercept_, peer.intercept_, atol=1e-7)
    assert_allclose(ours.predict_log_proba(X), peer.predict_log_proba(X), atol=1e-7)


@given(
    seed=st.integers(0, 10**6),
    classes=st.integers(2, 4),
    power=st.integers(-3, 4),
    ratio=st.sampled_from([0, 0.5, 1]),
    intercept=st.booleans(),
)
def test_the_optimum_is_reached_in_any_units(seed, classes, power, ratio, intercept):
    X, y = draw(60, 6, classes, seed)
    X = (X + 3) * 10.0 ** np.random.default_rng(seed).integers(-4, 6, 6)
    model = LogisticRegression(C=10.0**power, l1_ratio=ratio, fit_intercept=intercept).fit(X, y)
    assert violation(model, X, y) < 1e-5


@pytest.mark.parametrize("ratio", [0, 1])
@pytest.mark.parametrize(
    ("n", "d", "classes", "density"),
    [
        (20_000, 8, 2, 1),  # through a sample
        (1_000, 6, 50, 1),  # many classes
        (300, 900, 2, 1),  # wide and dense
        (200, 600, 3, 1),
        (1_500, 6_000, 2, 0.005),  # wide and sparse
        (1_000, 3_000, 3, 0.01),
    ],
)
def test_every_shape_reaches_the_optimum(n, d, classes, density, ratio):
    X, y = draw(n, d, classes, density=density)
    model = LogisticRegression(C=2 if density < 1 else 0.2, l1_ratio=ratio).fit(X, y)
    assert model.coef_.any()
    assert violation(model, X, y) < 2e-4


def test_a_softmax_that_is_sure_of_every_row_still_finds_its_minimum():
    X, y = draw(57, 555, 3)
    X *= 1e5
    model = LogisticRegression(C=10).fit(X, y)
    wrong = model.predict_proba(X) * (y[:, None] != model.classes_)
    residual = wrong - np.eye(3)[y] * wrong.sum(axis=1, keepdims=True)
    assert_allclose(-10 * residual.T @ X, model.coef_, atol=1e-4 * abs(model.coef_).max())


@pytest.mark.parametrize("kind", ["plain", "copies", "uneven", "sparse", "no intercept"])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_few_wide_rows_are_fitted_in_their_span(kind, classes):
    X, y = draw(60, 900, classes, density=0.2 if kind == "sparse" else 1)
    if kind == "copies":
        X[:20], X[20] = X[40:], 0
    elif kind == "uneven":
        X = (X + 20) * np.geomspace(0.01, 10, 900)
    model = LogisticRegression(C=1, fit_intercept=kind != "no intercept").fit(X, y)
    assert violation(model, X, y) < 1e-6
    assert model.n_iter_ <= 3  # on all the columns


@pytest.mark.parametrize(("n", "d", "classes"), [(100_000, 20, 2), (5_000, 100, 3)])
def test_the_objective_is_within_tol_squared_of_its_minimum(n, d, classes):
    X, y = draw(n, d, classes)

    def objective(tol):
        model = LogisticRegression(C=1, tol=tol).fit(X, y)
        return (model.coef_**2).sum() / 2 - model.predict_log_proba(X)[np.arange(n), y].sum()

    least = objective(1e-9)
    for tol in (1e-3, 1e-4, 1e-5):
        assert objective(tol) / least - 1 < tol**2


@pytest.mark.parametrize(("C", "ratio"), [(1, 0), (np.inf, 0), (1e6, 1)])
def test_what_a_sample_misses_is_still_fitted(C, ratio):
    X, y = draw(20_000, 4)
    X[:, 0] = 0
    X[1:4, 0], y[1:4] = 1e-3 if C > 1 else 1, [0, 1, 1]
    assert violation(LogisticRegression(C=C, l1_ratio=ratio).fit(X, y), X, y) < 1e-4


@pytest.mark.parametrize("C", [0.1, 30])
def test_a_weak_l1_penalty_on_rare_words(C):
    X, y = draw(600, 5_000, density=0.002)
    X = X.sign()
    assert violation(LogisticRegression(C=C, l1_ratio=1).fit(X, y), X, y) < 1e-3


def test_a_weak_l1_penalty_on_long_texts_that_separate():
    rng, y = np.random.default_rng(0), np.arange(400) % 8
    words = rng.zipf(1.1, (400, 300)) % 9000
    words[:, :15] = 500 + 50 * y[:, None] + rng.integers(50, size=(400, 15))
    X = sparse.csr_array((np.ones(words.size), (np.arange(400).repeat(300), words.ravel())))
    X = X.sign() / 16
    assert violation(LogisticRegression(C=1000, l1_ratio=1).fit(X, y), X, y) < 1e-3


@pytest.mark.parametrize(
    ("n", "d", "classes", "density", "C"),
    [
        (80, 900, 2, 1, 20),
        (90, 500, 3, 1, 0.2),
        (900, 4000, 3, 0.01, 1),
        (900, 4000, 2, 0.01, 1e-3),
    ],
)
def test_no_column_that_an_l1_fit_set_aside_belongs_in_it(n, d, classes, density, C):
    X, y = draw(n, d, classes, density=density)
    assert violation(LogisticRegression(C=C, l1_ratio=1).fit(X, y), X, y) < 1e-4


@pytest.mark.parametrize("ratio", [0.5, 1])
@pytest.mark.parametrize("classes", [8, 13])
def test_a_weak_l1_penalty_settles_what_a_softmax_cannot_see(ratio, classes):
    X, y = draw(4000, 40, classes)
    model = LogisticRegression(C=30, l1_ratio=ratio).fit(X, y)

    def penalty(w):
        return ratio * abs(w).sum(axis=0) + (1 - ratio) * (w**2).sum(axis=0) / 2

    assert violation(model, X, y) < 1e-3
    for shift in (-1e-4, 1e-4):
        assert np.all(penalty(model.coef_ + shift) >= penalty(model.coef_) - 1e-9)


def test_every_step_of_an_l1_fit_counts_towards_max_iter():
    X, y = draw(250, 600, 4, density=0.03)
    with pytest.warns(ConvergenceWarning, match="after 10 steps"):
        assert LogisticRegression(C=100, l1_ratio=1, max_iter=10).fit(X, y).n_iter_ == 10


def test_many_rows_take_few_passes():
    class Counted(FarRows):
        passes = 0

        def fold(self, statistic, merge=thalweg.rows.base.add, *, tile=None):
            self.passes += 1
            return self.whole.fold(statistic, merge, tile=tile)

    X, y = draw(100_000, 5)
    rows = Counted(Block(Dense(X), y))
    assert violation(LogisticRegression(C=1).fit(rows), X, y) < 1e-5
    assert rows.passes <= 8  # the labels and their weights included


def test_penalty_may_be_spelt_either_way():
    X, y = draw(200, 20)
    old, new = (LogisticRegression(C=0.05, **way) for way in ({"penalty": "l1"}, {"l1_ratio": 1}))
    assert_array_equal(old.fit(X, y).coef_, new.fit(X, y).coef_)
    assert 0 < np.count_nonzero(new.coef_) < 15


@pytest.mark.parametrize("classes", [2, 3])
def test_a_warm_start_is_quicker_and_no_different(classes):
    X, y = draw(300, 6, classes)
    warm, cold = LogisticRegression(C=1, warm_start=True), LogisticRegression(C=2).fit(X, y)
    warm.fit(X, y).set_params(C=2).fit(X, y)
    assert warm.n_iter_ < cold.n_iter_
    assert_allclose(warm.coef_, cold.coef_, atol=1e-8)
    for C in (1, np.inf):  # from a start that is now wildly wrong
        warm.set_params(C=C).fit(X / 1e4, y)
        assert violation(warm.fit(50 - 1e3 * X, y), 50 - 1e3 * X, y) < 1e-6


def separable(kind):
    X, y = draw(20_000 if kind == "rare" else 200, 3, 3 if kind == "one class" else 2)
    if kind == "wholly":
        y = X @ [1, -2, 1] > 0.3
    elif kind == "one class":
        y = np.where(X[:, 0] > 1, 3, y)
    elif kind in ("wide", "words"):  # only some words belong to one class
        X, y = draw(300, 5_000, 3 if kind == "words" else 2, density=0.01)
        if kind == "words":
            X, y = sparse.vstack([X, X[:50]]), np.r_[y, (y[:50] + 1) % 3]
    else:  # a category whose rows are all of one class, as the baseline or as a column
        member = (y == 1) & (np.arange(len(y)) < 12)
        X = np.column_stack([X, ~member if kind == "baseline" else member])
    return X, y


@pytest.mark.parametrize("tol", [1e-2, 1e-5, 1e-10])
@pytest.mark.parametrize(
    "kind", ["wholly", "category", "baseline", "rare", "one class", "wide", "words"]
)
def test_separable_classes_have_no_finite_optimum(kind, tol):
    X, y = separable(kind)
    with pytest.warns(ConvergenceWarning, match="no finite optimum"):
        model = LogisticRegression(C=np.inf, tol=tol).fit(X, y)
    assert np.isfinite(model.coef_).all()
    assert "no finite optimum" in model.summary().notes[0]
    assert np.isnan(model.summary().standard_error).all()
    LogisticRegression().fit(X, y)


def test_a_single_overlap_or_a_far_row_is_no_separation():
    x = np.r_[np.arange(200.0), 1e7]
    y = (x >= 100).astype(int)
    y[[99, 100]] = 1, 0
    assert violation(LogisticRegression(C=np.inf).fit(x[:, None], y), x[:, None], y) < 1e-8


def test_summary_of_a_two_by_two_table():
    """Its log odds ratio has the variance 1/a + 1/b + 1/c + 1/d (Woolf, 1955)."""
    X, y = pd.DataFrame({"dose": [0, 0, 1, 1]}), ["ill", "well", "ill", "well"]
    summary = LogisticRegression(penalty=None).fit(X, y, [80, 20, 30, 70]).summary()
    assert list(summary.names) == ["intercept", "dose"]
    assert_allclose(summary.odds_ratio, [20 / 80, 70 * 80 / (30 * 20)])
    assert_allclose(summary.standard_error**2, np.cumsum([1 / 80 + 1 / 20, 1 / 30 + 1 / 70]))
    assert_allclose(
        summary.measures["null_log_likelihood"], -special.entr([0.55, 0.45]).sum() * 200
    )
    assert "'well' against 'ill'" in repr(summary)


@pytest.mark.parametrize(("d", "intercept"), [(3, True), (3, False), (70, True)])
def test_softmax_standard_errors_invert_the_information(d, intercept):
    X, y = draw(1500, d, 3)
    X[:, 0] += 100
    model = LogisticRegression(penalty=None, fit_intercept=intercept).fit(X, y)
    Z, P = np.column_stack([np.ones(1500)] * intercept + [X]), model.predict_proba(X)[:, 1:]
    blocks = [[Z.T * (P[:, a] * ((a == b) - P[:, b])) @ Z for b in (0, 1)] for a in (0, 1)]
    summary = model.summary()
    assert_allclose(summary.standard_error**2, np.linalg.inv(np.block(blocks)).diagonal(), 1e-4)
    log_odds = model.predict_log_proba(X) @ [[-1, -1], [1, 0], [0, 1]]
    assert_allclose(Z @ summary.coef.reshape(2, -1).T, log_odds, atol=1e-9)


def test_dependent_columns_have_no_standard_errors():
    X, y = draw(300, 2)
    plain = LogisticRegression(penalty=None).fit(X, y).summary()
    twice = np.column_stack([X, 2 * X[:, 1], np.full(300, 7)])
    errors = LogisticRegression(penalty=None).fit(twice, y).summary().standard_error
    assert_allclose(errors[1], plain.standard_error[1])
    assert np.isnan(errors[2:]).all()


def test_a_penalised_summary_claims_no_standard_errors():
    model = LogisticRegression().fit(*draw(50, 2))
    assert np.isnan(model.summary(["a", "b"]).standard_error).all()
    with pytest.raises(InputError, match="2 columns"):
        model.summary(["a"])


def test_extreme_scores_give_probabilities():
    model = LogisticRegression().fit([[-1], [1]], [0, 1])
    assert_allclose(model.predict_proba([[-1e9], [1e9]]), np.eye(2), atol=1e-300)


def test_stopping_early_is_reported():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        LogisticRegression(max_iter=1).fit(*draw(50, 2))


@pytest.mark.parametrize(
    ("options", "X", "y", "message"),
    [
        ({"C": 0}, [[0], [1]], [0, 1], "C must be"),
        ({"penalty": "l2", "l1_ratio": 0.5}, [[0], [1]], [0, 1], "contradicts"),
        ({}, [[0], [1]], ["a", "a"], "only one class: 'a'"),
        ({"class_weight": {0: 0}}, [[0], [1]], [0, 1], "only one class: 1"),
        ({"C": 1}, [[0], [1e200]], [0, 1], "too large to square"),
    ],
)
def test_mistakes_are_named(options, X, y, message):
    with pytest.raises(InputError, match=message):
        LogisticRegression(**options).fit(X, y)


def test_a_column_too_small_to_square_is_refused_among_mostly_zeros():
    rng = np.random.default_rng(0)
    X = (rng.random((3000, 60)) < 0.03) * np.r_[1, 1e-200, np.ones(58)]
    with pytest.raises(InputError, match="Column 1 holds numbers too small"):
        LogisticRegression(penalty=None).fit(X, rng.random(3000) < 0.5)


def test_the_last_step_does_not_undo_a_column_that_the_sample_missed():
    for seed in range(5):
        X, y, rare = draw_with_rare_column(1e6, seed)  # so certainty costs next to nothing
        assert LogisticRegression(C=1).fit(X, y).predict_proba(X[rare])[:, 1].min() > 0.999


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", [(40, 300), (300, 500)])
def test_a_wild_row_and_a_timestamp_do_not_hide_the_minimum(shape, seed):
    rng = np.random.default_rng(seed)
    X, y = draw(*shape, classes=4, seed=seed)
    X = 0.05 * X + rng.normal(size=(len(X), 2)) @ rng.normal(size=(2, shape[1]))
    X[:, 0] = 1.7e9 + 1e7 * X[:, 0]
    X[7] *= 1000

    def objective(tol):
        model = LogisticRegression(C=0.01, tol=tol).fit(X, y)
        loss = -model.predict_log_proba(X)[np.arange(len(y)), y].sum()
        return 0.01 * loss + (model.coef_**2).sum() / 2

    assert objective(1e-5) <= objective(1e-10) * (1 + 1e-5)


@pytest.mark.parametrize("C", [1, 1e6])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("likeness", [1, 1e-3, 1e-5])
def test_a_float32_hessian_costs_no_precision(C, classes, likeness):
    X, y = draw(2000, 50, classes)
    X[:, 1] = X[:, 0] + likeness * X[:, 1]
    X[:, 2] *= 1e25  # whose squares are beyond float32
    ours = LogisticRegression(C=C).fit(X, y)
    assert violation(ours, X, y) < 1e-3


@pytest.mark.parametrize("dtype", [float, np.float32, bool])
def test_dense_one_hot_columns_give_the_model_of_their_values(dtype, monkeypatch):
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(60, dtype=dtype)[rng.integers(60, size=4000)] for _ in range(3)])
    y, weight = X @ rng.normal(size=180) > rng.logistic(size=4000), rng.random(4000)
    thinned = LogisticRegression(tol=1e-8).fit(X, y, weight)
    monkeypatch.setattr("thalweg.models.margins.design.SPARSE", 0)
    assert_allclose(thinned.coef_, LogisticRegression(tol=1e-8).fit(X, y, weight).coef_, atol=1e-6)


def test_a_price_among_words_does_not_call_for_the_whole_hessian(monkeypatch):
    X, y = draw(3000, 2000, density=0.005)
    X = sparse.hstack([X, np.random.default_rng(0).uniform(0, 1e6, (3000, 1))], format="csr")
    monkeypatch.delattr("thalweg.models.margins.hessian.Hessian._factored")
    assert violation(LogisticRegression(C=1).fit(X, y), X, y) < 1e-4


@pytest.mark.parametrize(("d", "classes"), [(6, 80), (60, 20)])
@pytest.mark.parametrize("intercept", [True, False])
def test_many_classes_apart_take_few_steps_to_the_optimum(d, classes, intercept):
    rng = np.random.default_rng(0)
    y, weight = rng.integers(classes, size=4000), rng.uniform(0.5, 2, 4000)
    X = rng.normal(size=(classes, d))[y] * 4 / d**0.5 + rng.normal(size=(4000, d))
    model = LogisticRegression(C=1, fit_intercept=intercept).fit(X, y, weight)
    slopes = (model.predict_proba(X) - np.eye(classes)[y]) * weight[:, None]
    assert abs(slopes.T @ X + model.coef_).max() < 2e-3
    assert model.n_iter_[0] < 60


@pytest.mark.parametrize("classes", [2, 4, 25])
@pytest.mark.parametrize("seed", range(4))
def test_a_code_for_missing_does_not_freeze_its_column(classes, seed):
    """Where the fit to the other rows puts the wild row in its class, it is the fit to all."""
    X, y = draw(500, 5, classes=classes, seed=seed)
    others = LogisticRegression(C=1).fit(X, y)
    wild = np.array([[99_999_999.0, 0, 0, 0, 0]])
    model = LogisticRegression(C=1).fit(np.r_[X, wild], np.r_[y, others.predict(wild)])
    assert_allclose(model.coef_, others.coef_, atol=1e-3)


def test_a_softmax_of_rows_elsewhere_is_that_of_rows_at_hand():
    X, y = draw(600, 20, classes=10)
    far = LogisticRegression().fit(FarRows(Block(Dense(X), y)))
    assert_allclose(far.coef_, LogisticRegression().fit(X, y).coef_, atol=1e-4)


@pytest.mark.parametrize("codes", [[999], [999_999, 999_999], [-9_999, 99_999_999]])
def test_a_wild_value_does_not_strengthen_the_default_penalty(codes):
    X, y = draw(500, 5)
    others = LogisticRegression().fit(X, y)
    wild = np.outer(codes, np.eye(5)[abs(others.coef_).argmax()])
    model = LogisticRegression().fit(np.r_[X, wild], np.r_[y, others.predict(wild)])
    assert_allclose(model.coef_, others.coef_, atol=1e-3)


def test_a_wild_value_among_rare_ones_is_seen_in_any_order():
    rng = np.random.default_rng(1)
    X = np.c_[rng.random(3000) < 0.01, rng.normal(size=3000)]
    y = rng.random(3000) < 1 / (1 + np.exp(2 - 4 * X[:, 0] - X[:, 1]))
    X[y.argmax(), 0] = 999
    orders = (rng.permutation(3000) for _ in range(8))
    slopes = [LogisticRegression().fit(X[order], y[order]).coef_[0, 0] for order in orders]
    assert_allclose(slopes, slopes[0], rtol=1e-5)
    assert slopes[0] == pytest.approx(4, abs=1)


@pytest.mark.parametrize(("classes", "C"), [(2, 10), (2, 100), (4, 1)])
@pytest.mark.parametrize("seed", range(4))
def test_a_warm_start_from_other_rare_words_reaches_the_optimum(classes, C, seed):
    rng = np.random.default_rng(seed)
    W = 3 * rng.normal(size=(150, classes))
    model = LogisticRegression(C=C, l1_ratio=1, warm_start=True)
    for _ in range(2):
        X = 1.0 * (rng.random((300, 150)) < np.arange(1.0, 151) ** -1.1)
        model.fit(X, y := (X @ W + rng.gumbel(size=(300, classes))).argmax(axis=1))
    assert violation(model, X, y) < 1e-3
    assert not model.coef_[:, ~X.any(axis=0)].any()
