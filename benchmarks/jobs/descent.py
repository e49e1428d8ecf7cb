"""Gradient descent: the literal loop, and SGDRegressor."""

import numpy as np
from sklearn import linear_model

import thalweg
from benchmarks import data
from benchmarks.harness import Race, job


@job("batch descent, 1,500 steps, 1M × 50", target=100)
def batch_descent():
    X, y = data.regression(1_000_000, 50)

    def loop():
        w, b = np.zeros(50), 0.0
        for _ in range(1500):
            error = X @ w + b - y
            w, b = w - 0.01 * (X.T @ error) / len(y), b - 0.01 * error.mean()
        return w, b

    def ours():
        run = thalweg.descend(X, y, alpha=0.01, steps=1500)
        return run.w, run.b

    return Race(
        ours, {"NumPy loop": loop}, lambda fit: thalweg.cost(X, y, *fit), memory=X.nbytes / 4
    )


def stochastic(n, d, **settings):
    X, y = data.regression(n, d)
    return Race(
        ours=lambda: thalweg.SGDRegressor(random_state=0, **settings).fit(X, y),
        peers={
            "scikit-learn": lambda: linear_model.SGDRegressor(random_state=0, **settings).fit(X, y)
        },
        loss=lambda model: thalweg.cost(X, y, model.coef_, model.intercept_),
        memory=X.nbytes / 4 + 20e6,
    )


for name, shape in {
    "200k × 50": (200_000, 50),
    "1M × 3": (1_000_000, 3),
    "20k × 400": (20_000, 400),
    "5k × 3,000": (5_000, 3_000),
}.items():
    job(f"stochastic descent, 5 epochs, {name}", target=2)(
        lambda shape=shape: stochastic(*shape, max_iter=5, tol=None)
    )

job("stochastic descent, defaults, 200k × 50", target=2)(lambda: stochastic(200_000, 50))
job("stochastic descent, defaults, 200 × 5", target=2)(lambda: stochastic(200, 5))


@job("stochastic descent, partial_fit, 200 calls of 100 × 50", target=2)
def streamed():
    X, y = data.regression(20_000, 50)

    def stream(kind):
        model = kind(random_state=0)
        for start in range(0, len(y), 100):
            model.partial_fit(X[start : start + 100], y[start : start + 100])
        return model

    return Race(
        ours=lambda: stream(thalweg.SGDRegressor),
        peers={"scikit-learn": lambda: stream(linear_model.SGDRegressor)},
        loss=lambda model: thalweg.cost(X, y, model.coef_, model.intercept_),
    )
