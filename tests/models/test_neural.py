import subprocess
import sys
from contextlib import contextmanager
from copy import deepcopy
from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import datasets, neural_network
from sklearn.metrics import log_loss

import thalweg
from tests.models.suite import FarRows, Suite
from thalweg import ConvergenceWarning, InputError, MLPClassifier, MLPRegressor, progress
from thalweg.rows import Block, Dense
from thalweg.rows.threads import side_by_side

pytestmark = pytest.mark.filterwarnings("ignore::thalweg.ConvergenceWarning")

XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
# One batch makes the order of the rows, and weights against repeats, a matter of rounding.
SMALL = {"hidden_layer_sizes": (16,), "max_iter": 10, "batch_size": 500, "random_state": 0}
SMALL |= {"learning_rate_init": 0.1, "alpha": 0, "activation": "tanh"}


class NetworkSuite(Suite):
    tolerance = 1e-4  # training is in float32
    expected_failures: ClassVar[dict] = {
        f"check_sample_weight_equivalence_on_{storage}_data": "float32 cannot agree to 1e-7"
        for storage in ("dense", "sparse")
    }


class TestClassifier(NetworkSuite):
    model = MLPClassifier(**SMALL)


class TestRegressor(NetworkSuite):
    model = MLPRegressor(**SMALL)


def curve(n=300, noise=0.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (n, 2))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] ** 2 / 2 + noise * rng.normal(size=n)


def test_xor_needs_a_nonlinearity():
    for seed in range(20):
        assert MLPClassifier(random_state=seed).fit(*XOR).score(*XOR) == 1
    linear = MLPClassifier(activation="identity", random_state=0).fit(*XOR)
    assert linear.score(*XOR) <= 0.75
    assert min(linear.loss_curve_) >= np.log(2) - 1e-6


def test_defaults_learn_digits():
    X, y = datasets.load_digits(return_X_y=True)
    learn, test = np.split(np.random.default_rng(0).permutation(len(y)), [1350])
    assert MLPClassifier(random_state=0).fit(X[learn], y[learn]).score(X[test], y[test]) >= 0.97


def test_a_rare_pixel_is_not_magnified():
    X, y = curve()
    pixels = np.zeros((len(X), 2))
    pixels[:2, 0] = 255
    model = MLPRegressor(max_iter=2).fit(np.hstack([X, pixels]), y)
    assert_allclose(model.scaling_.scale, [*X.std(axis=0), 255, 0])
    # A column that never varied has taught nothing, so it changes nothing.
    assert model.predict([[1, 1, 0, 0]]) == model.predict([[1, 1, 0, 255]])


@pytest.mark.parametrize("unit", [1e-3, 1e5])
@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
def test_defaults_work_in_any_units(unit, solver):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(1900, 2020, 400), rng.uniform(500, 4000, 400)])
    y = unit * (3 + X[:, 1] / 1000 + ((X[:, 0] - 1960) / 60) ** 2)
    model = MLPRegressor(solver=solver, random_state=0, max_iter=100).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.97
    assert model.loss_curve_[-1] < 0.03 * y.var() < model.loss_curve_[0]


def test_defaults_do_not_memorise_noise():
    X, y = datasets.load_diabetes(return_X_y=True)
    assert MLPRegressor(random_state=0).fit(X[:340], y[:340]).score(X[340:], y[340:]) > 0.4


def test_coefficients_act_on_raw_columns():
    X, y = curve()
    X, Y = X * [1e3, 1e-2] + [2000, 0], np.column_stack([1e4 * y, 5 - y])
    model = MLPRegressor((8, 4), max_iter=3).fit(X, Y)
    a = X
    for W, b in zip(model.coefs_, model.intercepts_, strict=True):
        a = np.maximum(z := a @ W + b, 0)
    assert_allclose(model.predict(X), z, rtol=1e-8)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "solver", [{}, {"solver": "sgd"}, {"solver": "sgd", "nesterovs_momentum": False}]
)
def test_steps_are_those_of_scikit_learn(solver, classes):
    X, y = curve(60)
    y = np.arange(60) % classes
    alike = {"alpha": 0.5, "learning_rate_init": 0.01, "batch_size": 20, "shuffle": False}
    alike |= {"hidden_layer_sizes": (5,), "max_iter": 1, "warm_start": True} | solver
    ours = MLPClassifier(**alike, scale=False, averaging=0, random_state=0).fit(X, y)
    peer = neural_network.MLPClassifier(**alike).fit(X, y)
    peer.coefs_, peer.intercepts_ = deepcopy((ours.coefs_, ours.intercepts_))
    for model in (ours, peer):
        model.set_params(max_iter=5).fit(X, y)
    assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-5)
    assert_allclose(ours.loss_curve_[1:], peer.loss_curve_[1:], rtol=0.01)


def test_lbfgs_without_hidden_layers_is_logistic_regression():
    X, y = curve(noise=1)
    model = MLPClassifier((), solver="lbfgs", alpha=2, scale=False, tol=1e-9).fit(X, y > 0)
    expected = thalweg.LogisticRegression(C=0.5).fit(X, y > 0)
    assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-4)


def test_several_labels():
    X, _ = curve()
    Y = np.column_stack([X > 0, X[:, 0] * X[:, 1] > 0])
    model = MLPClassifier(random_state=0).fit(X, Y)
    assert model.score(X, Y) == np.mean((model.predict(X) == Y).all(axis=1)) > 0.95
    assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X))


def test_early_stopping_restores_the_best_epoch():
    (X, y), (X_val, y_val) = curve(60, noise=2), curve(200, noise=2, seed=1)
    labels, held = np.where(y > 0.5, "high", "low"), np.where(y_val > 0.5, "high", "low")
    model = MLPClassifier((64, 64), alpha=0, random_state=0)
    model.fit(X, labels, X_val=X_val, y_val=held)
    assert model.best_epoch_ == 1 + np.argmin(model.validation_curve_) < model.n_iter_ < 200
    assert_allclose(log_loss(held, model.predict_proba(X_val)), min(model.validation_curve_), 1e-5)
    assert_allclose(model.best_validation_score_, model.score(X_val, held))


def test_validation_rows_may_live_elsewhere():
    (X, y), (X_val, y_val) = curve(), curve(seed=1)
    model = MLPRegressor(max_iter=5).fit(X, 9 * y, X_val=FarRows(Block(Dense(X_val), 9 * y_val)))
    error = np.mean((model.predict(X_val) - 9 * y_val) ** 2) / 2
    assert_allclose(min(model.validation_curve_), error, rtol=1e-5)
    assert_allclose(model.best_validation_score_, model.score(X_val, 9 * y_val), atol=1e-5)


def test_rows_held_back_are_not_learned_and_spare_a_lone_class():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 60)), np.r_[2, rng.integers(0, 2, 199)]
    options = {"validation_fraction": 0.5, "n_iter_no_change": np.inf, "max_iter": 30}
    model = MLPClassifier(early_stopping=True, random_state=0, **options).fit(X, y)
    assert model.loss_curve_[-1] < 0.1
    assert max(model.validation_scores_) < 0.7
    assert model.t_ / 30 in (100, 101, 102)


@pytest.mark.parametrize("rate", [10, 1e6])
def test_divergence_recovers(rate):
    X, y = curve()
    with pytest.warns(ConvergenceWarning, match="diverged"):
        model = MLPRegressor(solver="sgd", learning_rate_init=rate, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.9


def test_divergence_past_mending_names_the_cause():
    X, y = curve()
    with pytest.raises(InputError, match=r"diverged.*scale=True"):
        MLPRegressor(scale=False).fit(1e30 * X, y)


def test_partial_fit_goes_on_where_it_left_off(tmp_path):
    X, y = curve(100)
    whole = MLPRegressor(max_iter=6, alpha=0, random_state=0).fit(X, y)
    model = MLPRegressor(alpha=0, random_state=0)
    for _ in range(6):
        thalweg.save(model.partial_fit(X, y), tmp_path / "model.thalweg")
        model = thalweg.load(tmp_path / "model.thalweg")
    assert_allclose(model.predict(X), whole.predict(X), atol=1e-5)
    assert_allclose(model.loss_curve_, whole.loss_curve_, rtol=1e-5)


def test_partial_fit_learns_its_scales_from_single_rows():
    X, y = curve(400)
    X, y, models = 100 * X + 2000, 1e5 * y, [MLPRegressor(random_state=seed) for seed in range(6)]
    for model in models:
        for i in range(len(X)):
            model.partial_fit(X[i : i + 1], y[i : i + 1])
        assert_allclose(model.scaling_.scale, X.std(axis=0))
    assert np.mean([model.score(X, y) for model in models]) > 0.8  # one seed's is luck


@pytest.mark.parametrize("batch", [1, 100])
def test_a_few_more_rows_do_not_undo_a_fit(batch):
    X, y = curve(3000)
    model = MLPRegressor(random_state=0).fit(X[:2000], y[:2000])
    before = model.score(X, y)
    for i in range(2000, 2000 + 10 * batch, batch):
        assert model.partial_fit(X[i : i + batch], y[i : i + batch]).score(X, y) > before - 0.03


@pytest.mark.parametrize("spread", [1, 100])
def test_new_rows_move_no_answer_by_their_scale_alone(spread):
    X, y = curve(200)
    model = MLPRegressor(random_state=0).fit(X, y)
    before = model.predict(X)
    model.set_params(learning_rate_init=1e-12).partial_fit(X + 3, spread * y)
    assert_allclose(model.predict(X), before, atol=1e-3)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_partial_fit_follows_columns_that_spread(storage):
    X = np.random.default_rng(0).normal(size=(8000, 3))
    X[:1000, 1] /= 1000
    X[:, 2] = np.arange(8000.0) ** 3  # sorted, as times are
    y, model = X[:, 0] + 2 * X[:, 1], MLPRegressor(random_state=0)
    for i in range(0, len(X), 100):
        model.partial_fit(storage(X[i : i + 100]), y[i : i + 100])
    assert model.score(X[-1000:], y[-1000:]) > 0.97


def test_one_slip_changes_no_scale():
    X, y = curve(2000)
    model = MLPRegressor(max_iter=20, random_state=0).fit(X, y)
    before = model.scaling_.scale
    X[0] = 1e4
    assert_array_equal(model.partial_fit(X[:100], y[:100]).scaling_.scale, before)


def test_networks_side_by_side_are_those_trained_alone():
    X, y = curve(4000)

    def parameters(seed):
        options = {"dropout": 0.1, "learning_rate": "cosine", "max_iter": 30}
        return MLPRegressor((64, 64), random_state=seed, **options).fit(X, y).parameters_

    with thalweg.limit_threads(2):
        assert_array_equal(side_by_side(parameters, [0, 1]), [parameters(0), parameters(1)])


def test_large_predictions_agree_with_small_ones():
    X, y = curve(60_000)
    model = MLPRegressor(max_iter=20).fit(X[:200] + 1.7e9, y[:200])
    assert_allclose(model.predict(X + 1.7e9)[:99], model.predict(X[:99] + 1.7e9), atol=1e-5)


def test_progress_shows_the_loss():
    statuses = []

    @contextmanager
    def listener(title, total):
        yield lambda steps=1, status="": statuses.append(status)

    with progress.listening(listener):
        model = MLPRegressor(max_iter=3).fit(*curve())
    assert_allclose([float(s.removeprefix("loss ")) for s in statuses], model.loss_curve_, 1e-3)


@pytest.mark.parametrize(
    "bad",
    [
        {"hidden_layer_sizes": (4, 0)},
        {"hidden_layer_sizes": (10**6, 10**6)},
        {"activation": "swish"},
        {"dropout": 1},
        {"batch_size": "all"},
        {"solver": "lbfgs", "dropout": 0.5},
        {"early_stopping": True, "validation_fraction": 0.01},
    ],
)
def test_bad_parameters_are_named(bad):
    with pytest.raises(InputError, match=list(bad)[-1]):
        MLPClassifier(**bad).fit(*XOR)


def test_a_small_fit_loads_no_compiler():
    script = """import sys, numpy, thalweg
X = numpy.random.default_rng(0).normal(size=(200, 5))
thalweg.MLPRegressor().fit(X, X[:, 0]).predict(X[:1])
assert not {"numba", "scipy"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("hidden", [(100,), (32, 16, 8)])
def test_logistic_units_learn_more_than_a_line(hidden, seed):
    X, y = datasets.make_friedman1(1600, noise=0.3, random_state=1)
    model = MLPRegressor(hidden, "logistic", random_state=seed).fit(X[:1200], y[:1200])
    assert model.score(X[1200:], y[1200:]) > 0.95  # a line scores 0.75


def test_plain_descent_survives_single_rows():
    X = np.random.default_rng(0).normal(size=(400, 20))
    y, model = X.sum(axis=1), MLPRegressor(solver="sgd", random_state=0)
    for i in range(len(X)):
        model.partial_fit(X[i : i + 1], y[i : i + 1])
    assert model.score(X, y) > 0.8


def test_a_loop_of_warm_epochs_is_one_fit():
    X, y = curve(100)
    whole = MLPRegressor(max_iter=8, alpha=0, random_state=0).fit(X, y)
    model = MLPRegressor(max_iter=1, alpha=0, random_state=0, warm_start=True)
    for _ in range(8):
        model.fit(X, y)
    assert_allclose(model.predict(X), whole.predict(X), atol=1e-5)


def test_a_code_for_missing_does_not_hide_its_column(tmp_path):
    X = np.random.default_rng(0).normal(size=(600, 2))
    y, X[0, 0] = 2 * X[:, 0] + X[:, 1], 999_999
    thalweg.save(MLPRegressor(random_state=0).fit(X, y), tmp_path / "m.thalweg")
    model = thalweg.load(tmp_path / "m.thalweg")
    assert model.score(X[1:], y[1:]) > 0.95
    assert abs(model.predict(X[:1])) < 30
    with pytest.raises(ValueError, match="inf"):
        model.predict(np.full((9000, 2), [np.inf, 0]))
    assert model.partial_fit(X, y).score(X[1:], y[1:]) > 0.95


@pytest.mark.parametrize(("zeros", "codes"), [(0.7, 1), (0, 60)])
def test_nor_does_one_among_zeros_or_in_many_rows(zeros, codes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    X[:, 0] *= rng.random(600) > zeros
    y, X[:codes, 0] = 2 * X[:, 0] + X[:, 1], 999_999
    assert MLPRegressor(random_state=0).fit(X, y).score(X[codes:], y[codes:]) > 0.9


def test_a_long_tail_keeps_its_sizes():
    X = np.random.default_rng(0).normal(5, 1, size=(3000, 1))
    X[:20, 0] = np.linspace(200, 1000, 20)
    model = MLPClassifier(random_state=0).fit(X, X[:, 0] > 600)
    assert model.predict([[250], [950]]).tolist() == [False, True]


def test_a_wild_value_that_explains_a_wild_target_is_not_held():
    X = np.random.default_rng(0).normal(size=(300, 1))
    X[:3, 0] = 1000, 2000, 3000
    assert MLPRegressor(random_state=0).fit(X, 2 * X[:, 0]).score(X, 2 * X[:, 0]) > 0.99


def test_many_different_slips_are_held_if_they_crush_their_column():
    X = np.random.default_rng(0).normal(size=(600, 2))
    y, X[:10, 0] = 2 * X[:, 0] + X[:, 1], np.linspace(4e5, 9e5, 10)
    assert MLPRegressor(random_state=0).fit(X, y).score(X[10:], y[10:]) > 0.9


def test_a_second_state_of_a_column_keeps_its_scale():
    rng = np.random.default_rng(0)
    on = rng.random(2000) < 0.1
    X = np.where(on, rng.normal(2000, 200, 2000), rng.normal(5, 1, 2000))[:, None]
    y = X[:, 0] > 2000
    assert MLPClassifier(random_state=0).fit(X, y).score(X[on], y[on]) > 0.9


@pytest.mark.parametrize("codes", [(7777, 9999), (-999, -9999), (997, 998, 999)])
def test_several_codes_are_held_though_they_are_common(codes):
    X = np.random.default_rng(0).normal(size=(1000, 2))
    y, X[:48, 0] = 2 * X[:, 0] + X[:, 1], np.resize(codes, 48)
    assert MLPRegressor(random_state=0).fit(X, y).score(X[48:], y[48:]) > 0.9
