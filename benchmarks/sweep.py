"""Time every estimator's methods on many tables, beside the fastest peer, worst ratio first.

    python -m benchmarks.sweep [WORD ...]

Only cases whose name holds every WORD run; `a,b` means either. The jobs of `python -m benchmarks`
are larger, and judge answers more closely. Here a fit that scores clearly worse is marked.
"""

import math
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean

import joblib
import numpy as np
import pandas as pd
import polars as pl
import sklearnex.cluster
import sklearnex.decomposition
import sklearnex.linear_model
import sklearnex.neighbors
import sklearnex.svm
from scipy import sparse
from sklearn import (
    cluster,
    covariance,
    decomposition,
    linear_model,
    naive_bayes,
    neighbors,
    neural_network,
    svm,
)

import thalweg
from benchmarks import data

METHODS = ("predict", "predict_proba", "transform", "mahalanobis")
QUERIES = 2000  # the most rows that a model which keeps its training rows is asked about
ROUNDS, SLOW = 3, 0.4  # a call of more seconds than this is made in the first round only
SLACK = 0.02  # of a score


def made(n, d, classes=2):
    X, labels = data.classification(n, d, classes)
    y = X[:, :50] @ np.random.default_rng(2).normal(size=min(d, 50)) + 3
    return X, y + np.random.default_rng(3).normal(size=n), labels


def words(n, d):
    X, rng = data.words(n, d), np.random.default_rng(1)
    X = sparse.csr_matrix(X / np.sqrt(40))
    y = X @ rng.normal(size=d) + rng.normal(size=n) / 4
    return X, y, np.int64(y > np.median(y))


def standardised(frame):
    """A table as users prepare it: one-hot categories, and numbers standardised."""
    numbers = frame.select_dtypes("number")
    scaled = ((numbers - numbers.mean()) / numbers.std()).fillna(0)
    labels = frame.drop(columns=numbers.columns)
    return np.ascontiguousarray(pd.get_dummies(scaled.join(labels)), float)


def real(name, target):
    """A bundled table."""
    frame = pd.read_csv(Path(thalweg.__file__).parent / "tables" / "bundled" / f"{name}.csv")
    frame = frame.dropna(subset=target)
    y = np.log(frame.pop(target).to_numpy(float))
    return standardised(frame), (y - y.mean()) / y.std(), np.int64(y > np.median(y))


def columns(X):
    return {f"x{j}": np.ascontiguousarray(column) for j, column in enumerate(X.T)}


def as_pandas(X):
    return pd.DataFrame(columns(X))


def as_polars(X):
    return pl.DataFrame(columns(X))


TABLES = {  # how to make X, y and labels, and how to store X
    "200x3": (partial(made, 200, 3), np.asarray),
    "200x3000": (partial(made, 200, 3000), np.asarray),
    "20kx3": (partial(made, 20_000, 3), np.asarray),
    "20kx40": (partial(made, 20_000, 40), np.asarray),
    "2kx3000": (partial(made, 2000, 3000), np.asarray),
    "2Mx3": (partial(made, 2_000_000, 3), np.asarray),
    "100kx30-float32": (partial(made, 100_000, 30), np.float32),
    "100kx30-fortran": (partial(made, 100_000, 30), np.asfortranarray),
    "100kx30-pandas": (partial(made, 100_000, 30), as_pandas),
    "100kx30-polars": (partial(made, 100_000, 30), as_polars),
    "20kx20k-sparse": (partial(words, 20_000, 20_000), lambda X: X),
    "500x1000-sparse": (partial(words, 500, 1000), lambda X: X),
    "10kx30-classes": (partial(made, 10_000, 30, 50), np.asarray),
    "ames": (partial(real, "ames", "price"), np.asarray),
    "penguins": (partial(real, "penguins", "body_mass_g"), np.asarray),
}

EPOCHS = {"max_iter": 5, "random_state": 0}
NETWORK = EPOCHS | {"batch_size": 200, "early_stopping": False, "learning_rate_init": 1e-3}
ESTIMATORS = {  # scikit-learn's module, the most rows that it fits in good time, and parameters
    "LinearRegression": (linear_model, None, {}),
    "Ridge": (linear_model, None, {}),
    "Lasso": (linear_model, None, {"alpha": 0.05}),
    "SGDRegressor": (linear_model, 500_000, EPOCHS | {"tol": None}),
    "QuantileRegressor": (linear_model, 1000, {"alpha": 0}),
    "LogisticRegression": (linear_model, None, {"C": 1}),
    "LinearSVC": (svm, 100_000, {}),
    "SVC": (svm, 3000, {}),
    "SVR": (svm, 3000, {}),
    "GaussianNB": (naive_bayes, None, {}),
    "MultinomialNB": (naive_bayes, None, {}),
    "BernoulliNB": (naive_bayes, None, {}),
    "CategoricalNB": (naive_bayes, 500_000, {}),
    "KNeighborsClassifier": (neighbors, 20_000, {}),
    "MLPClassifier": (neural_network, 20_000, NETWORK),
    "KMeans": (cluster, 500_000, {"n_clusters": 8, "random_state": 0}),
    "PCA": (decomposition, None, {"n_components": 2, "random_state": 0}),
    "GaussianAnomalyDetector": (covariance, None, {"covariance_type": "full"}),
}
RECODED = {"MultinomialNB": abs, "CategoricalNB": lambda X: np.digitize(X, [-1, 0, 1])}
KEEP_ROWS = ("SVC", "SVR", "KNeighborsClassifier")
DENSE_ONLY = ("GaussianNB", "CategoricalNB", "GaussianAnomalyDetector", "QuantileRegressor")
NARROW_ONLY = ("LinearRegression", "QuantileRegressor", "GaussianAnomalyDetector", "CategoricalNB")


def contestants(name, X):
    """Unfitted models by library, ours first."""
    module, _, parameters = ESTIMATORS[name]
    models = {"thalweg": getattr(thalweg, name)(**parameters)}
    if module is covariance:
        return models | {"scikit-learn": covariance.EmpiricalCovariance()}
    models["scikit-learn"] = getattr(module, name)(**parameters)
    if name == "Lasso" and X.shape[0] > 10 * X.shape[1]:
        models["scikit-learn"].precompute = True
    extension = getattr(sklearnex, module.__name__.rpartition(".")[2], None)
    # On sparse rows the extension mostly hands over to scikit-learn, or is far slower.
    if hasattr(extension, name) and (module is svm or not sparse.issparse(X)):
        models["intelex"] = getattr(extension, name)(**parameters)
        if module is svm and X.shape[0] > 1000:
            del models["scikit-learn"]  # several times slower there
    return models


def seconds(call):
    """The best of several calls. A slow one is made once more at most."""
    times = []
    while len(times) < 2 or (sum(times[1:]) < 0.025 and len(times) < 100):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        if times[0] > SLOW:
            break
    return min(times)


def calls(model, X, y, path):
    """Each thing that a user can ask of this model, fitting first."""
    ours, name = type(model).__module__.startswith("thalweg"), type(model).__name__
    new = X[:QUERIES] if name in KEEP_ROWS else X
    found = {"fit": partial(model.fit, X, y)}
    found |= {m: partial(getattr(model, m), new) for m in METHODS if hasattr(model, m)}
    if name == "KNeighborsClassifier":  # some build their index in `fit`, and some when asked
        found["fit"] = lambda: model.fit(X, y).predict(new)
    found["save"] = partial(thalweg.save if ours else joblib.dump, model, path)
    found["load"] = partial(thalweg.load if ours else joblib.load, path)
    return found


def score(model, X, y):
    """About 1 for a perfect fit, and about 0 for none."""
    if hasattr(model, "inertia_"):
        return -np.log(model.inertia_)
    if hasattr(model, "explained_variance_"):
        return np.log(model.explained_variance_.sum())
    return 0 if hasattr(model, "mahalanobis") else model.score(X[:500], y[:500])


def race(name, table, X, y, wanted, folder):
    """Yield (ratio, line) for each wanted method of one estimator on one table."""
    times, scores = defaultdict(dict), {}
    models = contestants(name, X)
    # The machine's speed drifts within a second, so the contestants take turns.
    for round_, (who, model) in product(range(ROUNDS), models.items()):
        asked = calls(model, X, y, Path(folder, who))
        if not round_ and (who == "thalweg" or not wanted("fit")):
            asked["fit"]()  # loads or compiles the kernels
        for method, call in asked.items():
            best = times[method].get(who, math.inf)
            if method in ("save", "load") and table not in ("20kx40", "20kx20k-sparse"):
                continue
            if (wanted(method) or (method == "save" and wanted("load"))) and not (
                round_ and best > SLOW
            ):
                if who == "thalweg" and method != "fit":
                    call()  # which may need other kernels
                times[method][who] = min(best, seconds(call))
        if not round_:
            scores[who] = score(model, X, y)
        time.sleep(0.1 * (who != "thalweg"))  # a peer's idle threads go on spinning
    for method, taken in times.items():
        ours = taken.pop("thalweg", None)
        if ours and taken and wanted(method):
            peer = min(taken, key=taken.get)
            worse = method == "fit" and scores["thalweg"] < scores[peer] - SLACK
            ratio, case = taken[peer] / ours, f"{name}.{method} {table}"
            if X.shape[0] == ESTIMATORS[name][1]:
                case += f" ({X.shape[0]:,} rows)"
            both = f"{ours * 1e3:9.3f} ms{taken[peer] * 1e3:10.3f} ms"
            line = f"{ratio:7.2f}  {case:<66}{both}  {peer}"
            yield ratio, f"{line}  (a worse score)" if worse else line


def prepared(table, store, name, X, numbers, labels):
    """X and y for this estimator, or None where the peers cannot fit them in good time."""
    is_sparse, classifies = sparse.issparse(X), name.endswith(("NB", "SVC", "Classifier"))
    classifies |= name == "LogisticRegression"
    if is_sparse and name in DENSE_ONLY:
        return None
    if X.shape[1] > 1000 and name in NARROW_ONLY:
        return None
    if name == "GaussianAnomalyDetector" and X.shape[0] <= X.shape[1] + 1:
        return None  # a full covariance needs more rows
    if table.endswith("classes") and not classifies:
        return None
    rows = slice(ESTIMATORS[name][1])
    if table == "2Mx3" and len(labels[rows]) <= 20_000:
        return None  # another table has shown that
    X = store(RECODED.get(name, lambda X: X)(X[rows]))
    return X, (labels if classifies else numbers)[rows]


def sweep(tables, words, folder):
    def wanted(name, table, method):
        case = f"{name}.{method} {table} "
        return all(any(part in case for part in word.split(",")) for word in words)

    for table, (make, store) in tables.items():
        methods = ("fit", *METHODS, "save", "load")
        names = [name for name in ESTIMATORS if any(wanted(name, table, m) for m in methods)]
        whole = make() if names else None
        time.sleep(0.3 * bool(names))  # as do those of BLAS, which made the table
        for name in names:
            if rows := prepared(table, store, name, *whole):
                yield from race(name, table, *rows, partial(wanted, name, table), folder)


def main(tables, words):
    warnings.simplefilter("ignore")  # peers warn of what the scores will show
    with tempfile.TemporaryDirectory() as folder:
        results = sorted(sweep(tables, words, folder))
    print(f"{'ratio':>7}  {'case':<66}{'thalweg':>12}{'peer':>13}")
    print(*(line for _, line in results), sep="\n")
    print(f"geometric mean of {len(results)}: {geometric_mean(r for r, _ in results):.2f}")


if __name__ == "__main__":
    main(TABLES, sys.argv[1:])
