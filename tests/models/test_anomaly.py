import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.io import loadmat
from sklearn.metrics import f1_score

from tests.models.suite import Suite
from thalweg import GaussianAnomalyDetector, InputError


class TestFull(Suite):
    model = GaussianAnomalyDetector()


class TestIndependent(Suite):
    model = GaussianAnomalyDetector("diag")


def correlated(rng, n, d=5):
    return rng.normal(size=(n, d)) + 2 * rng.normal(size=(n, 1))


@pytest.mark.parametrize(("name", "best"), [("data1", 0.875), ("data2", 0.75)])
def test_course(reference, course, name, best):
    data = loadmat(reference / "course" / f"ex8{name}.mat")
    X, X_val, y_val = data["X"], data["Xval"], data["yval"].ravel()
    model = GaussianAnomalyDetector("diag", robust=False).fit(X)
    p = np.exp(model.score_samples(X_val))
    grid = np.linspace(p.min(), p.max(), 1001)
    f1 = 2 * ((p < grid[:, None]) @ y_val) / ((p < grid[:, None]).sum(axis=1) + y_val.sum())
    epsilon = grid[f1.argmax()]
    assert_allclose([epsilon, f1.max()], [course[f"ex8.{name}_epsilon"], course[f"ex8.{name}_f1"]])
    below = np.sum(model.score_samples(X) < np.log(epsilon))
    assert below == course.get(f"ex8.{name}_outliers", 6)
    for labels in (y_val, y_val == 1, 1 - 2 * y_val.astype(int)):
        assert model.select_threshold(X_val, labels).f1_ == pytest.approx(best)
        assert f1_score(y_val, model.predict(X_val) == -1) == pytest.approx(best)


def test_the_density_is_the_normal_one():
    X = correlated(np.random.default_rng(0), 300)
    normal = stats.multivariate_normal(X.mean(axis=0), np.cov(X.T, bias=True))
    assert_allclose(GaussianAnomalyDetector().fit(X).score_samples(3 * X), normal.logpdf(3 * X))


def test_many_rows_have_the_distances_of_a_few():
    X = correlated(np.random.default_rng(0), 45_001, 50) + 1e6
    model = GaussianAnomalyDetector().fit(X)
    assert_allclose(model.mahalanobis(X)[-99:], model.mahalanobis(X[-99:]), rtol=1e-12)


CLEAN = {
    "normal": correlated,
    "uniform": lambda rng, n: rng.random((n, 4)),
    "skewed": lambda rng, n: rng.lognormal(size=(n, 4)),
    "heavy": lambda rng, n: rng.standard_t(4, size=(n, 4)),
    "wide": lambda rng, n: rng.normal(size=(n, 60)),
    "flags": lambda rng, n: np.c_[correlated(rng, n), rng.random((n, 3)) < [0.02, 0.05, 0.3]],
    "mostly zero": lambda rng, n: rng.lognormal(size=(n, 3)) * (rng.random((n, 3)) < [1, 0.1, 0.3]),
    "counts": lambda rng, n: rng.poisson([0.2, 1, 5], (n, 3)),
}


@pytest.mark.parametrize("covariance", ["full", "diag"])
@pytest.mark.parametrize("kind", CLEAN)
def test_under_one_clean_row_in_a_hundred_is_flagged(kind, covariance):
    rng = np.random.default_rng(0)
    model = GaussianAnomalyDetector(covariance).fit(CLEAN[kind](rng, 3000))
    assert 0.001 < np.mean(model.predict(CLEAN[kind](rng, 20_000)) == -1) < 0.01


ANY_WIDTH = {
    "normal": lambda rng, size: rng.normal(size=size),
    "lognormal": lambda rng, size: rng.lognormal(size=size),
    "exponential": lambda rng, size: rng.exponential(size=size),
    "counts": lambda rng, size: rng.poisson(0.3, size),
    "t3": lambda rng, size: rng.standard_t(3, size),
    "two humps": lambda rng, size: rng.normal(5 * (rng.random((size[0], 1)) < 0.3), 1, size),
    "one-hot": lambda rng, size: np.eye(size[1] + 1)[rng.zipf(1.5, size[0]) % (size[1] + 1)],
}


@pytest.mark.parametrize("kind", ANY_WIDTH)
@pytest.mark.parametrize(
    ("n", "d", "covariance"),
    [(20, 3, "full"), (50, 1, "diag"), (50, 100, "diag"), (100, 4, "diag"), (300, 30, "full")],
)
def test_few_rows_of_any_kind_raise_no_more_false_alarms(kind, n, d, covariance):
    rng, draw = np.random.default_rng(0), ANY_WIDTH[kind]
    new, tables = draw(rng, (1000, d)), [draw(rng, (n, d)) for _ in range(3000 // n + 10)]
    models = [GaussianAnomalyDetector(covariance).fit(X) for X in tables]
    assert np.mean([model.predict(new) == -1 for model in models]) < 0.01
    assert np.mean([model.predict(X) == -1 for model, X in zip(models, tables, strict=True)]) < 0.01


@pytest.mark.parametrize(("n", "deviations"), [(20, 40), (50, 12), (300, 8), (5000, 6)])
def test_one_outlier_is_caught_among_the_rows_and_after_them(n, deviations):
    rng, caught = np.random.default_rng(0), []
    for _ in range(20):
        X = rng.normal(size=(n, 3))
        X[0] = deviations, 0, 0
        caught.append(GaussianAnomalyDetector().fit(X).predict([X[0], X[0, ::-1] * 1.5]) == -1)
    assert np.mean(caught) > 0.9


@pytest.mark.parametrize("size", [1e4, 1e200])
def test_an_outlier_that_the_sample_misses_is_left_out(size):
    X = np.random.default_rng(0).normal(size=(200_000, 2))
    X[7, 0] = size
    assert_allclose(GaussianAnomalyDetector().fit(X).covariance_, np.eye(2), atol=0.02)


@pytest.mark.parametrize("name", ["california_housing", "kc_house_data", "winequality-white"])
def test_the_long_tails_of_real_tables_are_not_flagged_wholesale(reference, name):
    table = pd.read_csv(reference / "tables" / f"{name}.csv", sep=";" if "wine" in name else ",")
    X = table.select_dtypes("number").dropna().to_numpy(float)
    assert np.mean(GaussianAnomalyDetector().fit(X[::2]).predict(X[1::2]) == -1) < 0.01


def test_three_outliers_among_a_hundred_rows():
    X = np.random.default_rng(0).normal(size=(100, 3))
    X[:3] = 9 * np.eye(3)
    assert_array_equal(np.flatnonzero(GaussianAnomalyDetector().fit_predict(X) == -1), [0, 1, 2])


def test_a_stray_row_on_the_way_to_a_huddle_does_not_hide_it():
    rng, caught = np.random.default_rng(0), []
    for _ in range(20):
        X = rng.normal(size=(50, 2))
        X[:4], X[4] = [10, 0] + X[:4] / 5, [5, 0]
        flagged = GaussianAnomalyDetector().fit_predict(X) == -1
        caught.append(flagged[:4].all() and not flagged[5:].any())
    assert np.mean(caught) >= 0.85


@pytest.mark.parametrize("slip", [11, 30, -9])
def test_a_slip_among_zeros_and_ones_does_not_hide_itself(slip):
    rng, caught = np.random.default_rng(0), []
    for _ in range(20):
        X = np.c_[rng.normal(size=(100, 4)), rng.random(100) < 0.35]
        X[0, -1] = slip
        caught.append(GaussianAnomalyDetector().fit_predict(X)[0] == -1)
    assert np.mean(caught) >= 0.85


def test_scattered_outliers_do_not_pass_for_a_long_tail():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.uniform(-12, 12, (60, 3)), rng.normal(size=(2000, 3))])
    flagged = GaussianAnomalyDetector().fit_predict(X) == -1
    assert flagged[np.linalg.norm(X, axis=1) > 7].all()


@pytest.mark.parametrize(("n", "d"), [(10, 2), (30, 5), (30, 100)])
def test_few_rows_raise_no_more_false_alarms(n, d):
    rng = np.random.default_rng(0)
    models = [GaussianAnomalyDetector().fit(rng.normal(size=(n, d))) for _ in range(60)]
    assert np.mean([m.predict(rng.normal(size=(300, d))) == -1 for m in models]) < 0.01


@pytest.mark.parametrize(("n", "bad"), [(40, 2), (1000, 5), (1000, 100), (30_000, 600)])
@pytest.mark.parametrize("size", [40, 1e6, 1e200])
def test_gross_outliers_hide_neither_themselves_nor_others(n, bad, size):
    X = correlated(np.random.default_rng(0), n)
    X[:bad, 0] += size
    X[bad, 0] += 15
    flagged = GaussianAnomalyDetector().fit_predict(X) == -1
    assert flagged[: bad + 1].all()
    assert flagged[bad + 1 :].mean() < 0.01


def test_outliers_that_are_odd_only_in_combination():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 1)) + rng.normal(size=(1000, 3)) / 50
    X[:30] = [1, -1, 0] + rng.normal(size=(30, 3)) / 50
    X[30] = [0.15, -0.15, 0]
    assert (GaussianAnomalyDetector().fit_predict(X)[:31] == -1).all()


def test_breaking_a_constant_or_a_total_is_odd():
    a, b = np.random.default_rng(0).normal(size=(2, 500))
    model = GaussianAnomalyDetector().fit(np.c_[a, b, a + b, 0 * a, 0 * a + 7])
    new = [[1, 1, 2, 0, 7], [1, 1, 2.1, 0, 7], [1, 1, 2, 0.1, 7], [1, 1, 2, 0, 7.1]]
    assert_array_equal(model.predict(new), [1, -1, -1, -1])
    assert_array_equal(model.column_shares(new)[2:].argmax(axis=1), [3, 4])


@pytest.mark.parametrize("covariance", ["full", "diag"])
def test_shares_name_the_odd_column_in_any_units(covariance):
    units = np.geomspace(1e-6, 1e6, 5)
    X = correlated(np.random.default_rng(0), 500) * units
    model = GaussianAnomalyDetector(covariance).fit(X)
    shares = model.column_shares(X[:5] + np.diag(30 * units))
    assert_allclose(shares.sum(axis=1), 1)
    assert shares.diagonal().min() > 0.8


def test_bad_labels_and_too_few_rows():
    X = correlated(np.random.default_rng(0), 6)
    with pytest.raises(InputError, match="both kinds"):
        GaussianAnomalyDetector().fit(X).select_threshold(X, np.ones(6))
    with pytest.raises(InputError, match="diag"):
        GaussianAnomalyDetector("full").fit(X)
