import pickle
import sys
import threading
from copy import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import thalweg as tw
from thalweg.errors import NotInMemoryError
from thalweg.rows import Block, Dense, MemoryRows, arrays, base, devices, memory
from thalweg.rows.arrays import on_device, to_host

NETWORK = {"hidden_layer_sizes": (8,), "max_iter": 2, "random_state": 0, "batch_size": 128}
MODELS = [
    tw.LinearRegression(),
    tw.LinearRegression(degree=2),
    tw.Ridge(),
    tw.Lasso(0.01),
    tw.QuantileRegressor(),
    tw.SGDRegressor(random_state=0, max_iter=2),
    tw.LogisticRegression(C=1, class_weight="balanced"),
    tw.LinearSVC(),
    tw.GaussianNB(),
    tw.MultinomialNB(),
    tw.BernoulliNB(),
    tw.CategoricalNB(),
    tw.PCA(2),
    tw.KMeans(3, random_state=0),
    tw.KNeighborsClassifier(),
    tw.KNeighborsRegressor(metric="manhattan"),
    tw.SVC(tol=1e-7),
    tw.SVR(tol=1e-7),
    tw.MLPClassifier(**NETWORK),
    tw.MLPRegressor(**NETWORK, dropout=0),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
pytestmark = pytest.mark.filterwarnings("ignore::thalweg.ConvergenceWarning")


def data(model=None, n=300, d=4):
    rng = np.random.default_rng(0)
    X = rng.poisson(1.5, (n, d)) * 1.0
    if not isinstance(model, tw.CategoricalNB):
        X *= rng.uniform(0.5, 1.5, X.shape)
    y = X[:, 0] - X[:, 1] + rng.normal(size=n)
    return X, 5 * np.digitize(y, [-1, 1]) if getattr(model, "_kind", "") == "classifier" else y


def output(model, X):
    names = ("predict_proba", "decision_function", "transform", "predict")
    return getattr(model, next(name for name in names if hasattr(model, name)))(X)


def on_gpu(model):
    return copy(model).set_params(device="cuda")


def assert_agree(actual, expected):
    # Networks train in float32, and iterative solvers stop within a tolerance.
    assert_allclose(to_host(actual), expected, atol=1e-4 * np.abs(expected).max())


@each_model
def test_rows_on_the_device_stay_there(send, model):
    X, y = data(model)
    found = output(copy(model).fit(send(X), send(y)), send(X))
    assert on_device(found)
    assert_agree(found, output(copy(model).fit(X, y), X))


@each_model
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_device_moves_rows_there(send, passes, monkeypatch, model, store):
    monkeypatch.setattr(devices, "WORTH_SENDING", 0)
    monkeypatch.setattr(devices, "PIECE", 500)
    X, y = data(model)
    found = output(on_gpu(model).fit(store(X), y), store(X))
    assert any(passes)
    assert isinstance(found, np.ndarray)
    assert_agree(found, output(copy(model).fit(store(X), y), X))


@each_model
def test_fitted_there_and_used_without_a_gpu(send, tmp_path, monkeypatch, model):
    X, y = data(model)
    model = on_gpu(model).fit(send(X), send(y))
    expected, pickled = to_host(output(model, send(X))), pickle.dumps(model)
    tw.save(model, tmp_path / "model.thalweg")
    assert b"cupy" not in pickled
    assert b"array_api_strict" not in pickled
    monkeypatch.undo()
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.setattr(devices, "WORTH_SENDING", 0)
    for loaded in (tw.load(tmp_path / "model.thalweg"), pickle.loads(pickled)):
        assert loaded.device == "cuda"
        assert_agree(output(loaded, X), expected)


@pytest.mark.parametrize(
    "model",
    [tw.Ridge(), tw.LogisticRegression(), tw.PCA(2), tw.MultinomialNB(), tw.CategoricalNB()],
    ids=repr,
)
def test_rows_go_once_and_only_sums_return(send, monkeypatch, model):
    X, y = data(model, 50_000)
    xp, sent, returned = arrays.namespace(send(y)), [], []
    asarray, to_host = xp.asarray, arrays.to_host

    def up(array, **options):
        sent.append(array.size if isinstance(array, np.ndarray) else 0)
        return asarray(array, **options)

    def down(value):
        returned.append(value.size if on_device(value) else 0)
        return to_host(value)

    monkeypatch.setattr(xp, "asarray", up)
    for name, module in list(sys.modules.items()):
        if name.startswith("thalweg.") and vars(module).get("to_host") is to_host:
            monkeypatch.setattr(module, "to_host", down)
    on_gpu(model).fit(X, y)
    assert X.size <= sum(sent) < X.size + 1.1 * len(y)
    assert 0 < sum(returned) < 0.1 * len(y)


@each_model
def test_many_tiles_on_the_calling_thread(send, monkeypatch, model):
    """CuPy's current device and stream belong to a thread."""
    X, y = data(model)
    expected, threads, beside = output(copy(model).fit(X, y), X), set(), Dense.beside

    def watched(matrix, array):
        if on_device(matrix.values):
            threads.add(threading.current_thread())
        return beside(matrix, array)

    monkeypatch.setattr(Dense, "beside", watched)
    monkeypatch.setattr(memory, "tile_rows", lambda b: base.tile_rows(b) if b.X.xp is np else 128)
    with tw.limit_threads(3):
        assert_agree(output(copy(model).fit(send(X), send(y)), send(X)), expected)
    assert threads <= {threading.current_thread()}


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("rows", [7, 1003])
def test_neighbours_are_the_hosts_bit_for_bit(send, metric, rows):
    rng = np.random.default_rng(0)
    X = np.sort(rng.integers(0, 5, (rows, 3)), axis=0) / 10 + [1.7e9, 0, 0]  # sorted, far and tied
    X[::3] += rng.normal(size=X[::3].shape)
    Q, model = np.vstack([X[::5], X[::7] + 0.05]), tw.NearestNeighbors(metric=metric).fit(X)
    for k in (1, 7):
        assert_array_equal(to_host(model.kneighbors(send(Q), k)), model.kneighbors(Q, k))


@pytest.mark.parametrize("weighted", [False, True])
def test_kmeans_takes_the_hosts_steps(send, weighted):
    X, _ = data(n=900)
    X[0] = 1e7  # whose leaving would cancel the digits of a centre's sums
    weight = np.arange(len(X)) % 3 / 7 + (X[:, 0] > 1e6) if weighted else None
    model = tw.KMeans(6, init=np.vstack([X[1:6], -50 * X[6] - 50]), tol=0)
    there, here = copy(model), model.fit(X, sample_weight=weight)
    assert on_device(there.fit_predict(send(X), sample_weight=weight))
    assert there.n_iter_ == here.n_iter_ > 3
    assert_array_equal(there.labels_, here.labels_)
    assert_allclose(there.cluster_centers_, here.cluster_centers_, rtol=1e-12)


@pytest.mark.parametrize("labels", [[False, True], [-3.0, 8.0], [2, 2**60 + 1], ["no", "yes"]])
def test_labels_of_any_type(send, labels):
    X, y = data()
    y = np.array(labels)[(y > 0) * 1]
    expected = tw.LogisticRegression().fit(X, y).predict(X)
    for given in (y, y if y.dtype.kind == "U" else send(y)):
        model = tw.LogisticRegression(device="cuda").fit(send(X), given)
        assert_array_equal(to_host(model.predict(send(X))), expected, strict=True)


def test_partial_fit_with_a_class_still_to_come(send):
    X, y = data(model := tw.GaussianNB(device="cuda"))
    for some in (y > 0, y == 0):
        model.partial_fit(X[some], y[some], classes=[0, 5, 10])
    assert_agree(model.predict_proba(X), tw.GaussianNB().fit(X, y).predict_proba(X))


def test_bad_input_on_the_device_is_named(send):
    X, y = data()
    with pytest.raises(tw.InputError, match="continuous"):
        tw.GaussianNB().fit(send(X), send(y))
    with pytest.raises(tw.InputError, match="Complex"):
        tw.Ridge().fit(send(X + 1j), y)
    X[101, 2] = np.nan
    with pytest.raises(tw.InputError, match="NaN at row 101, column 2"):
        tw.Ridge(device="cuda").fit(X, y)


def test_cpu_brings_rows_to_the_host(send, passes):
    X, y = data()
    model = tw.Ridge(device="cpu").fit(send(X), send(y))
    assert not passes[-1]
    assert_agree(model.coef_, tw.Ridge().fit(X, y).coef_)


class Ungatherable(base.Rewritten):
    def gather(self):
        raise NotInMemoryError("These rows do not fit in memory.")


def test_rows_that_cannot_move_are_fitted_on_the_cpu(send, passes):
    X, y = data(tw.GaussianNB())
    words = sparse.eye_array(len(y), 60_000, format="csr")
    stored = Ungatherable(MemoryRows(Block(Dense(X), y)), lambda block: block, X.shape[1])
    for model, rows, reason in [
        (tw.MultinomialNB(), words, "too sparse"),
        (tw.LogisticRegression(), sparse.csr_array(X), "sparse and dense columns differently"),
        (tw.GaussianNB(), stored, "not in memory"),
    ]:
        with pytest.warns(tw.DeviceWarning, match=reason):
            found = output(on_gpu(model).fit(rows, y), rows)
        assert_array_equal(found, output(model.fit(rows, y), rows))
    assert not any(passes)
