"""Logistic regression and the linear SVM beside their peers. A fit's loss is its objective."""

from functools import partial

import numpy as np
from sklearn import linear_model, svm
from sklearn.feature_extraction.text import TfidfTransformer

import thalweg
from benchmarks import data
from benchmarks.data import texts
from benchmarks.harness import Race, job
from thalweg.models.metrics import log_loss


def glum(X, y):
    from glum import GeneralizedLinearRegressor

    return GeneralizedLinearRegressor(family="binomial", alpha=1 / len(y), l1_ratio=0).fit(X, y)


def intelex(X, y):
    from sklearnex.linear_model import LogisticRegression

    return LogisticRegression().fit(X, y)


def scores(model, X):
    return X @ np.atleast_2d(model.coef_).T + model.intercept_


def penalty(model, l1):
    return abs(model.coef_).sum() if l1 else (model.coef_**2).sum() / 2


def memory(X):
    return X.nbytes / 4 if getattr(X, "nbytes", 0) > 1e8 else None


def logistic(make, solvers, others=(), C=1, l1_ratio=0):
    X, y = make()

    def objective(model):
        Z = scores(model, X)
        Z = np.column_stack([0 * Z, Z]) if Z.shape[1] == 1 else Z
        losses = np.logaddexp.reduce(Z, axis=1) - Z[np.arange(len(y)), y]
        return C * losses.sum() + penalty(model, l1_ratio)

    peer = partial(linear_model.LogisticRegression, C=C, l1_ratio=l1_ratio)
    peers = {f"scikit-learn {name}": partial(peer(solver=name).fit, X, y) for name in solvers}
    peers |= {other.__name__: partial(other, X, y) for other in others}
    ours = partial(thalweg.LogisticRegression(C=C, l1_ratio=l1_ratio).fit, X, y)
    return Race(ours, peers, objective, memory=memory(X))


def linear_svm(make, loss="squared_hinge", C=1, l1=False):
    X, y = make()
    options = {"loss": loss, "C": C, "penalty": "l1" if l1 else "l2"}

    def objective(model):
        Z = scores(model, X)
        sides = 2.0 * (y[:, None] == model.classes_[-Z.shape[1] :]) - 1
        hinge = np.maximum(1 - sides * Z, 0)
        return C * (hinge if loss == "hinge" else hinge**2).sum() + penalty(model, l1)

    peers = {"scikit-learn": partial(svm.LinearSVC(**options).fit, X, y)}
    return Race(partial(thalweg.LinearSVC(**options).fit, X, y), peers, objective, memory=memory(X))


def prediction(method, n, d, classes):
    X, y = data.classification(max(n, 5_000), d, classes)
    ours = thalweg.LogisticRegression(C=1).fit(X[:5_000], y[:5_000])
    theirs = linear_model.LogisticRegression().fit(X[:5_000], y[:5_000])
    theirs.coef_, theirs.intercept_, X, y = ours.coef_.copy(), ours.intercept_, X[:n], y[:n]
    return Race(
        ours=partial(getattr(ours, method), X),
        peers={"scikit-learn": partial(getattr(theirs, method), X)},
        loss=lambda out: np.mean(out != y) if method == "predict" else log_loss(y, out),
    )


def dense(n, d, classes=2):
    return partial(data.classification, n, d, classes)


def words(n, d, classes=2):
    def make():
        X, y = texts(n, d, classes)
        return TfidfTransformer().fit_transform(X), y

    return make


def apart(n, d, classes):
    """Groups with clear space between them."""
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=n)
    return rng.uniform(-5, 5, (classes, d))[y] + rng.normal(size=(n, d)), y


def shares(n, d):
    """Values between 0 and 1, so that the rows have a mean in common."""
    X, y = data.classification(n, d)
    return 1 / (1 + np.exp(-X)), y


NEWTON, WIDE = ("newton-cholesky", "lbfgs"), ("lbfgs", "newton-cg")
ONE_HOT = partial(data.one_hot, 20_000, (500, 300, 100, 50, 30, 20))
RACES = [
    ("logistic 1M × 50", 6, partial(logistic, dense(1_000_000, 50), NEWTON, (glum, intelex))),
    ("logistic 2M × 3", 2, partial(logistic, dense(2_000_000, 3), NEWTON)),
    ("logistic 20k × 50", 2, partial(logistic, dense(20_000, 50), NEWTON)),
    ("logistic 3k × 100", 2, partial(logistic, dense(3_000, 100), NEWTON, (intelex,))),
    ("logistic 200 × 5", 2, partial(logistic, dense(200, 5), (*NEWTON, "liblinear"))),
    ("logistic 20k × 1,000", 2, partial(logistic, dense(20_000, 1_000), WIDE)),
    ("logistic 5k × 5k", 2, partial(logistic, dense(5_000, 5_000), WIDE)),
    ("logistic, one-hot 20k × 1,000", 2, partial(logistic, ONE_HOT, (*WIDE, "liblinear"))),
    ("logistic, text", 2, partial(logistic, words(100_000, 100_000), (*WIDE, "liblinear"))),
    ("logistic L1 100k × 50", 2, partial(logistic, dense(100_000, 50), ["liblinear"], (), 0.01, 1)),
    ("logistic L1 500 × 10k", 2, partial(logistic, dense(500, 10_000), ["liblinear"], (), 1, 1)),
    ("softmax L1, 20 classes", 2, partial(logistic, dense(10_000, 40, 20), ["saga"], (), 10, 1)),
    ("logistic L1, text", 2, partial(logistic, words(50_000, 50_000), ["liblinear"], (), 1, 1)),
    (
        "logistic L1, 2,000 texts, C = 100",
        2,
        partial(logistic, words(2_000, 10_000), ["liblinear"], (), 100, 1),
    ),
    ("softmax 200k × 50, 10 classes", 5, partial(logistic, dense(200_000, 50, 10), WIDE)),
    ("softmax 20k × 50, 100 classes", 2, partial(logistic, dense(20_000, 50, 100), WIDE)),
    (
        "softmax, 200 groups apart, 20k × 10",
        2,
        partial(logistic, lambda: apart(20_000, 10, 200), WIDE),
    ),
    ("softmax, text, 20 classes", 2, partial(logistic, words(10_000, 30_000, 20), WIDE)),
    ("linear SVM 1M × 50", 20, partial(linear_svm, dense(1_000_000, 50))),
    ("linear SVM, weak L1, 200 × 400", 2, partial(linear_svm, dense(200, 400), C=10, l1=True)),
    ("linear SVM, weak L1, 1k × 400", 2, partial(linear_svm, dense(1_000, 400), C=10, l1=True)),
    ("linear SVM 20k × 50, 10 classes", 2, partial(linear_svm, dense(20_000, 50, 10))),
    (
        "linear SVM, 20 groups apart, 100k × 64",
        2,
        partial(linear_svm, lambda: apart(100_000, 64, 20)),
    ),
    ("linear SVM, 10 groups apart, 3k × 500", 2, partial(linear_svm, lambda: apart(3000, 500, 10))),
    ("linear SVM, shares 1k × 2,000", 2, partial(linear_svm, lambda: shares(1000, 2000))),
    ("linear SVM 200 × 5", 2, partial(linear_svm, dense(200, 5))),
    ("linear SVM, one-hot 20k × 1,000", 2, partial(linear_svm, ONE_HOT)),
    ("linear SVM, text", 2, partial(linear_svm, words(100_000, 100_000))),
    ("linear SVM, hinge 50k × 50", 2, partial(linear_svm, dense(50_000, 50), "hinge")),
    ("logistic predict, one row", 10, partial(prediction, "predict", 1, 50, 2)),
    ("logistic predict_proba 1M × 50", 2, partial(prediction, "predict_proba", 1_000_000, 50, 2)),
    ("softmax predict_proba 200k × 50", 2, partial(prediction, "predict_proba", 200_000, 50, 10)),
]
for name, target, race in RACES:
    job(name, target)(race)
