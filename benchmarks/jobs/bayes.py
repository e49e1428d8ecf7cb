"""Naive Bayes beside scikit-learn's. A loss is the error rate, or the log loss."""

from functools import partial

import numpy as np
from sklearn import naive_bayes

import thalweg
from benchmarks import data
from benchmarks.data import texts
from benchmarks.harness import Race, job
from thalweg.models.metrics import log_loss


def levels(n, d):
    X, y = data.classification(n, d)
    return np.digitize(X, [-1.5, -0.5, 0, 0.5, 1.5]), y


def race(name, method, make):
    X, y = make()
    ours, theirs = getattr(thalweg, name)(), getattr(naive_bayes, name)()
    if method == "fit":
        some = X[:10_000], y[:10_000]
        return Race(
            ours=lambda: ours.fit(X, y),
            peers={"scikit-learn": lambda: theirs.fit(X, y)},
            loss=lambda model: log_loss(some[1], model.predict_proba(some[0])),
            slack=1e-7,  # the two smooth a variance by slightly different billionths
            memory=X.nbytes / 4 if getattr(X, "nbytes", 0) > 1e8 else None,
        )
    return Race(
        ours=partial(getattr(ours.fit(X, y), method), X),
        peers={"scikit-learn": partial(getattr(theirs.fit(X, y), method), X)},
        loss=lambda out: np.mean(out != y) if method == "predict" else log_loss(y, out),
        slack=1e-7,
    )


for name, shape, make, target in [
    ("GaussianNB", "1M × 50", partial(data.classification, 1_000_000, 50), 5),
    ("GaussianNB", "50k × 50, 100 classes", partial(data.classification, 50_000, 50, 100), 5),
    ("GaussianNB", "5k × 5k", partial(data.classification, 5000, 5000), 5),
    ("GaussianNB", "200 × 5", partial(data.classification, 200, 5), 2),
    ("MultinomialNB", "100k × 100k words", partial(texts, 100_000, 100_000), 2),
    ("MultinomialNB", "100k × 100k words, 100 classes", partial(texts, 100_000, 100_000, 100), 2),
    ("MultinomialNB", "200 × 500 words", partial(texts, 200, 500), 2),
    ("BernoulliNB", "100k × 100k words", partial(texts, 100_000, 100_000), 2),
    ("CategoricalNB", "200k × 20", partial(levels, 200_000, 20), 2),
]:
    for method in ("fit", "predict", "predict_proba"):
        job(f"{name}.{method} {shape}", target)(partial(race, name, method, make))
