"""Kernel support vector machines. A fit is judged by its dual objective."""

import numpy as np
import sklearnex.svm
from scipy import sparse
from sklearn import svm
from sklearn.metrics.pairwise import pairwise_kernels

import thalweg
from benchmarks import data
from benchmarks.harness import Race, job

LEVEL = 1e-5  # objectives that both stop at tol = 1e-3 differ by about this share
FEW_ENTRIES = 100_000  # with more, plain scikit-learn is several times slower than its extension


def dense(array):
    return array.toarray() if sparse.issparse(array) else np.asarray(array)


def dual_objective(model, X, y):
    """½βᵀKβ − targetᵀβ + ε‖β‖₁, summed over the machines."""
    beta, support = dense(model.dual_coef_), model.support_
    if not hasattr(model, "classes_"):
        machines = [(support, beta[0])]
        total = model.epsilon * np.abs(beta).sum() - beta[0] @ y[support]
    else:
        label, total = y[support], -np.abs(beta).sum()
        machines = [
            (
                np.r_[support[label == a], support[label == b]],
                np.r_[beta[b - 1, label == a], beta[a, label == b]],
            )
            for a, b in zip(*np.triu_indices(len(model.classes_), 1), strict=True)
        ]
    kernel = {"gamma": model.gamma, "degree": model.degree, "coef0": model.coef0}
    for rows, b in machines:
        for part in np.array_split(np.arange(len(rows)), len(rows) // 256 + 1):
            K = pairwise_kernels(X[rows[part]], X[rows], model.kernel, filter_params=True, **kernel)
            total += b[part] @ K @ b / 2
    return total


def fits(name, X, y, **parameters):
    """Each library's fit, by name. γ is given, since the libraries choose it differently."""
    parameters.setdefault("gamma", 1 / dense(X[:1000]).var(axis=0).sum())
    libraries = {"thalweg": thalweg, "scikit-learn-intelex": sklearnex.svm}
    if X.size <= FEW_ENTRIES:
        libraries["scikit-learn"] = svm
    return {
        who: lambda library=library: getattr(library, name)(**parameters).fit(X, y)
        for who, library in libraries.items()
    }


def fitting(name, X, y, **parameters):
    peers = fits(name, X, y, **parameters)
    memory = 200 * 2**20 + 4 * X.data.nbytes
    return Race(peers.pop("thalweg"), peers, lambda m: dual_objective(m, X, y), LEVEL, memory)


def predicting(X, y, queries):
    """The last rows are the queries."""
    X, y, new, truth = X[:-queries], y[:-queries], X[-queries:], y[-queries:]
    models = {who: fit() for who, fit in fits("SVC", X, y).items()}
    peers = {who: lambda model=model: model.predict(new) for who, model in models.items()}
    return Race(peers.pop("thalweg"), peers, lambda labels: np.mean(labels != truth), slack=0.01)


def documents(n, words=20_000, length=40):
    """Rows of unit length that count words of Zipf's frequencies, and a label that they explain."""
    rng = np.random.default_rng(0)
    frequency = 1 / np.arange(1, words + 1)
    used = rng.choice(words, n * length, p=frequency / frequency.sum()).astype(np.int32)
    X = sparse.csr_matrix((np.ones(len(used)), used, np.arange(n + 1) * length), (n, words))
    X.sum_duplicates()
    X.data = np.full(X.nnz, length**-0.5)
    score = X @ rng.normal(size=words) + rng.normal(size=n) / 4
    return X, (score > np.median(score)).astype(int)


@job("SVC fit 20k × 50", target=2)
def headline_fit():
    return fitting("SVC", *data.classification(20_000, 50))


@job("SVC predict 20k × 50", target=2)
def headline_predict():
    return predicting(*data.classification(40_000, 50), 20_000)


@job("SVC predict one row", target=2)
def one_row():
    return predicting(*data.classification(2001, 50), 1)


@job("SVC predict, 10 classes, 5k × 50", target=2)
def many_classes_predict():
    return predicting(*data.classification(10_000, 50, 10), 5000)


@job("SVC fit, sparse 5k × 20,000", target=2)
def sparse_fit():
    return fitting("SVC", *documents(5000))


@job("SVC predict, sparse 3k × 20,000", target=2)
def sparse_predict():
    return predicting(*documents(6000), 3000)


def shape(title, n, d, classes=2, **parameters):
    name = "SVC" if classes else "SVR"

    @job(f"{name} fit{title} {n:,} × {d:,}", target=2)
    def race():
        X, y = data.classification(n, d, classes) if classes else data.regression(n, d)
        return fitting(name, X, y if classes else y / y.std(), **parameters)


shape(", small", 200, 5)
shape(", small, 10 classes", 200, 5, 10)
shape(", small", 200, 5, classes=None)
shape(", middling", 2000, 20)
shape(", narrow", 10_000, 3)
shape(", wide", 2000, 3000)
shape(", 10 classes", 10_000, 50, 10)
shape(", C = 100,", 5000, 20, C=100)
shape(", linear", 5000, 20, kernel="linear")
shape(", cubic", 5000, 20, kernel="poly", coef0=1)
shape(",", 10_000, 20, classes=None)
