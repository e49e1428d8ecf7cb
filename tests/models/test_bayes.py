import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from scipy.special import softmax
from sklearn import datasets, naive_bayes
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer

import thalweg
from tests.models.suite import FarRows, Suite
from thalweg import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB
from thalweg.models.bayes.table import TableNB
from thalweg.rows import Block, Coded, Dense, Sparse

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


class TestGaussianNB(Suite):
    model = GaussianNB()


class TestMultinomialNB(Suite):
    model = MultinomialNB()
    exempt = dict.fromkeys(["units", "origin"], "counts have a fixed unit and zero")

    def features(self, rng, n, d):
        return rng.poisson(1.5, (n, d)).astype(float)


class TestBernoulliNB(TestMultinomialNB):
    model = BernoulliNB()


class TestCategoricalNB(TestMultinomialNB):
    model = CategoricalNB()


class TestTableNB(Suite):
    model = TableNB()
    exempt = {"sparse_and_coded_storage": "storage says what kind a column is"}  # noqa: RUF012

    def features(self, rng, n, d):
        X = super().features(rng, n, d)
        X[:, 1] = X[:, 1] > 0
        return X

    def test_save_and_load(self, tmp_path):
        X, y = table(200)
        model = TableNB().fit(X, y)
        thalweg.save(model, tmp_path / "model.thalweg")
        loaded = thalweg.load(tmp_path / "model.thalweg")
        assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def counts(n, d, k, rate=1.0, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(n) % k
    return rng.poisson(rate * rng.uniform(0.5, 2, (k, d))[y]), y, rng.uniform(0.5, 2, n)


COUNTING = ["MultinomialNB", "BernoulliNB", "CategoricalNB"]


@pytest.mark.parametrize("name", COUNTING)
@given(
    shape=st.sampled_from([(3, 1, 1), (40, 3, 2), (300, 20, 100)]),
    store=st.sampled_from([np.asarray, sparse.csr_array]),
    alpha=st.sampled_from([1e-3, 1, 7]),
    fit_prior=st.booleans(),
)
def test_counting_agrees_with_scikit_learn(name, shape, store, **parameters):
    X, y, weight = counts(*shape)
    ours = getattr(thalweg, name)(**parameters).fit(store(X), y, weight)
    theirs = getattr(naive_bayes, name)(**parameters).fit(X, y, weight)
    for attribute, value in vars(theirs).items():
        if attribute.endswith("_"):
            pair = (getattr(ours, attribute), value)
            pair = map(np.hstack, pair) if isinstance(value, list) else pair
            assert_allclose(*pair, atol=1e-10, err_msg=attribute)
    for method in ("predict_joint_log_proba", "predict_log_proba", "predict_proba", "predict"):
        assert_allclose(getattr(ours, method)(store(X)), getattr(theirs, method)(X), atol=1e-9)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("MultinomialNB", {"alpha": [1, 2, 3], "class_prior": [0.9, 0.1]}),
        ("BernoulliNB", {"binarize": 1.5}),
        ("CategoricalNB", {"min_categories": [20, 1, 30]}),
        ("GaussianNB", {"priors": [0.9, 0.1], "var_smoothing": 0}),
    ],
)
def test_parameters_have_their_usual_meaning(name, parameters):
    X, y, _ = counts(60, 3, 2)
    ours, theirs = (getattr(home, name)(**parameters).fit(X, y) for home in (thalweg, naive_bayes))
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))


@pytest.mark.parametrize("shape", [(50, 3, 2), (2200, 1000, 3), (2200, 1000, 30)])
@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_small_and_compiled_sums_agree_with_scikit_learn(shape, store):
    X, y, weight = counts(*shape, rate=4)
    X = X * 1.0
    for name, parameters in [("GaussianNB", {"var_smoothing": 0}), ("MultinomialNB", {})]:
        ours = getattr(thalweg, name)(**parameters).fit(store(X), y, weight)
        theirs = getattr(naive_bayes, name)(**parameters).fit(X, y, weight)
        scores = ours.predict_joint_log_proba(store(X))
        assert_array_equal(ours.predict(store(X)), scores.argmax(axis=1))
        assert_allclose(scores[:50], theirs.predict_joint_log_proba(X[:50]), rtol=1e-11)


@pytest.mark.parametrize(
    "model", [GaussianNB(), MultinomialNB(), BernoulliNB(), CategoricalNB(), TableNB()], ids=repr
)
def test_pieces_give_the_model_of_the_whole(model):
    X, y, weight = counts(200, 4, 3)
    order = np.lexsort([X[:, 0], y])  # later pieces bring new classes and levels
    pieces = clone(model)
    for piece in np.split(order, [1, 30, 150]):
        pieces.partial_fit(X[piece], y[piece], [0, 1, 2], weight[piece])
        assert_allclose(pieces.predict_proba(X).sum(axis=1), 1)
    assert_allclose(pieces.predict_proba(X), model.fit(X, y, weight).predict_proba(X))
    with pytest.raises(thalweg.InputError, match=r"labels \[7\]"):
        pieces.partial_fit(X[:1], [7])
    with pytest.raises(thalweg.InputError, match="first call"):
        clone(model).partial_fit(X, y)


def test_a_large_irrelevant_column_does_not_drown_a_small_decisive_one():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    X = np.column_stack([rng.normal(5e6, 2e6, 400), rng.normal(0.02 + 0.03 * y, 0.002)])
    assert GaussianNB().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_levels_that_a_class_happens_to_lack_do_not_outvote_a_decisive_column(store, unit):
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    rare = np.eye(400)[:, 1:20:2]  # ten levels, each of one row in class 1
    X = store(np.column_stack([rng.normal(6 * y), unit * rare]))
    assert GaussianNB().fit(X, y).score(X, y) > 0.99
    assert GaussianNB(var_smoothing=1e-9).fit(X, y).score(X, y) < 0.6


def test_blank_pixels_do_not_decide_the_digit():
    X, y = datasets.load_digits(return_X_y=True)
    ours, theirs = (home.GaussianNB().fit(X[::2], y[::2]) for home in (thalweg, naive_bayes))
    assert ours.score(X[1::2], y[1::2]) > theirs.score(X[1::2], y[1::2]) + 0.03


@pytest.mark.parametrize("draw", ["normal", "exponential"])
def test_a_value_that_only_one_class_has_is_decisive(draw):
    y = np.arange(400) % 2
    X = y[:, None] * getattr(np.random.default_rng(0), draw)(size=(400, 1))
    assert_allclose(GaussianNB().fit(X, y).var_, naive_bayes.GaussianNB().fit(X, y).var_)


def test_pieces_widen_the_columns_that_the_whole_does():
    X, y = datasets.load_digits(return_X_y=True)
    pieces, weight = GaussianNB(), np.arange(len(y)) % 3
    for piece in np.array_split(np.argsort(y), 25):
        pieces.partial_fit(sparse.csr_array(X[piece]), y[piece], range(10), weight[piece])
    whole = GaussianNB().fit(X.repeat(weight, axis=0), y.repeat(weight))
    assert_allclose(pieces.var_, whole.var_, atol=1e-12)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_constant_column_is_no_evidence(store):
    X, y, weight = counts(300, 3, 3)
    weight[:200] = 0
    padded = np.column_stack([X, np.where(weight > 0, 0.1, 1e9)])
    model = GaussianNB().fit(store(padded), y, weight)
    expected = GaussianNB().fit(X, y, weight).predict_proba(X)
    assert_allclose(model.predict_proba(store(padded)), expected)


def test_classes_far_apart_keep_their_digits():
    rng, y = np.random.default_rng(0), np.arange(300) % 3
    x = np.array([0, 1e9, 1e9 + 1])[y] + rng.normal(size=300)
    density = [stats.norm(x[y == c].mean(), x[y == c].std()).logpdf(x) for c in range(3)]
    model = GaussianNB(var_smoothing=0).fit(x[:, None], y)
    assert_allclose(model.predict_proba(x[:, None]), softmax(density, axis=0).T, atol=1e-5)


@pytest.mark.parametrize("name", COUNTING)
def test_no_smoothing_rules_a_class_out_without_nan(name):
    model = getattr(thalweg, name)(alpha=0).fit([[1, 0], [0, 1]], ["a", "b"])
    expected = [[1, 0], [0.5, 0.5]]
    assert_allclose(model.predict_proba([[1, 0], [1, 1]]), expected, atol=1e-12)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_an_unseen_level_is_no_evidence(store):
    X, y, _ = counts(100, 3, 2)
    new = np.column_stack([X[:, :2], np.full(100, 1e30)])
    expected = CategoricalNB().fit(X[:, :2], y).predict_proba(X[:, :2])
    assert_allclose(CategoricalNB().fit(X, y).predict_proba(store(new)), expected)


def table(n):
    rng = np.random.default_rng(0)
    words, y, _ = counts(n, 30, 3, rate=0.2)
    numbers = np.column_stack([rng.normal(y, 1 + y), 5 + 2 * (rng.random(n) < y / 4)])
    codes = np.column_stack([rng.binomial(3, (y + 1) / 4), rng.integers(0, 2, n)])
    return Coded(Dense(numbers), codes, (4, 2), Sparse(sparse.csr_array(words))), y


def test_a_table_adds_up_the_evidence_of_its_columns():
    X, y = table(500)
    (x, flag), words = X.numbers.values.T, X.words.values
    sizes = np.bincount(y)
    spread = np.sqrt([(sizes[c] * x[y == c].var() + x.var()) / (sizes[c] + 1) for c in range(3)])
    scores = stats.norm(np.bincount(y, x) / sizes, spread).logpdf(x[:, None])
    codes = np.column_stack([X.codes[:, 0], flag > 6])
    scores += naive_bayes.CategoricalNB().fit(codes, y).predict_joint_log_proba(codes)
    scores += naive_bayes.MultinomialNB(fit_prior=False).fit(words, y).predict_log_proba(words)
    unseen = Coded(X.numbers, np.where([True, False], X.codes, -1), X.levels, X.words)
    for model in (TableNB().fit(X, y), TableNB().fit(FarRows(Block(X, y)), None)):
        assert_allclose(model.predict_proba(unseen), softmax(scores, axis=1), rtol=1e-6)


def test_a_wild_cell_in_a_table_goes_to_the_widest_class():
    X, y = table(500)
    model = TableNB().fit(X, y)
    X.numbers.values[0, 0] = 1e200
    assert_array_equal(model.predict_proba(X)[0], [0, 0, 1])


def test_spam(reference):
    lines = (reference / "tables" / "SMSSpamCollection").read_text("utf-8").splitlines()
    y, texts = np.array([line.split("\t", 1) for line in lines], dtype=object).T
    held, words = np.arange(len(y)) % 5 == 0, CountVectorizer()
    X = words.fit_transform(texts[~held])
    assert MultinomialNB().fit(X, y[~held]).score(words.transform(texts[held]), y[held]) >= 0.98


def test_fractional_levels_are_pointed_out():
    with pytest.warns(UserWarning, match="fractions"):
        assert CategoricalNB().fit([[0.2], [1.5]], [0, 1]).n_categories_ == [2]


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (GaussianNB(priors=[0.5, 0.6]), [[0], [1]], "sum of the priors"),
        (GaussianNB(priors=[1]), [[0], [1]], "Number of priors"),
        (GaussianNB(), [[0], [1e200]], "too large to square"),
        (MultinomialNB(alpha=-1), [[0], [1]], "alpha"),
        (MultinomialNB(alpha=[1, 1]), [[0], [1]], "alpha"),
        (MultinomialNB(), [[0], [-1]], "Negative values"),
        (BernoulliNB(binarize=None), [[0], [2]], "between 0 and 1"),
        (CategoricalNB(), [[0], [1e12]], "Column 0 has 1,000,000,000,001 levels"),
    ],
)
def test_mistakes_are_named(model, X, message):
    with pytest.raises(thalweg.InputError, match=message):
        model.fit(X, [0, 1])


def test_small_fits_load_no_compiler():
    program = (
        "import sys, thalweg\n"
        f"for name in {[*COUNTING, 'GaussianNB', 'Lasso', 'QuantileRegressor']}:\n"
        "    getattr(thalweg, name)().fit([[0], [1], [1]], [0, 1, 0]).predict([[1]])\n"
        "assert not {'numba', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
