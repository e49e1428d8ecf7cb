"""The lasso and the absolute-error fit. A loss is the objective that every contestant minimises."""

import numpy as np
from sklearn import linear_model

import thalweg
from benchmarks import data
from benchmarks.data import texts
from benchmarks.harness import Race, job


def lasso_race(X, y, alpha, peers, l1_ratio=1, **race):
    def objective(model):
        w = model.coef_
        penalty = l1_ratio * abs(w).sum() + (1 - l1_ratio) * w @ w / 2
        return np.mean((X @ w + model.intercept_ - y) ** 2) / 2 + alpha * penalty

    return Race(
        ours=lambda: thalweg.ElasticNet(alpha, l1_ratio=l1_ratio).fit(X, y),
        peers={name: lambda peer=peer: peer.fit(X, y) for name, peer in peers.items()},
        loss=objective,
        **race,
    )


@job("lasso 1M × 50", target=5)
def tall():
    X, y = data.regression(1_000_000, 50)
    peers = {"scikit-learn, Gram matrix": linear_model.Lasso(0.01, precompute=True)}
    return lasso_race(X, y, 0.01, peers, memory=X.nbytes / 4)


@job("lasso 200 × 5", target=2)
def small():
    return lasso_race(*data.regression(200, 5), 0.01, {"scikit-learn": linear_model.Lasso(0.01)})


@job("lasso 5k × 5k", target=2)
def wide():
    X, rng = data.features(5000, 5000), np.random.default_rng(1)
    y = X[:, :100] @ rng.normal(size=100) + rng.normal(size=5000)
    return lasso_race(X, y, 0.05, {"scikit-learn": linear_model.Lasso(0.05)})


@job("lasso 400 × 2,000, a weak penalty", target=2)
def weak():
    X, rng = data.features(400, 2000), np.random.default_rng(1)
    y = X[:, :30].sum(axis=1) + rng.normal(size=400)
    return lasso_race(X, y, 1e-3, {"scikit-learn": linear_model.Lasso(1e-3)})


@job("elastic net 200 × 10k, mostly ridge", target=2)
def mostly_ridge():
    X, y = data.regression(200, 10_000)
    peers = {"scikit-learn": linear_model.ElasticNet(1.0, l1_ratio=0.05)}
    return lasso_race(X, y, 1.0, peers, l1_ratio=0.05)


@job("lasso 100k × 100k words", target=2)
def words():
    X, rng = texts(100_000, 100_000)[0].astype(float), np.random.default_rng(1)
    y = X @ (rng.normal(size=100_000) * (rng.random(100_000) < 0.05)) + rng.normal(size=100_000)
    return lasso_race(X, y, 2e-4, {"scikit-learn": linear_model.Lasso(2e-4)})


def absolute_error_race(n, d):
    from statsmodels.regression.quantile_regression import QuantReg

    X, y = data.regression(n, d)
    Z = np.column_stack([X, np.ones(n)])

    def line(model):
        model.fit(X, y)
        return np.append(model.coef_, model.intercept_)

    peers = {"statsmodels": lambda: QuantReg(y, Z).fit().params}
    if n <= 1000:  # it takes 10 s for 10,000 rows
        peers["scikit-learn"] = lambda: line(linear_model.QuantileRegressor(alpha=0))
    return Race(lambda: line(thalweg.QuantileRegressor()), peers, lambda w: abs(Z @ w - y).mean())


@job("absolute error 200k × 20", target=10)
def absolute_error():
    return absolute_error_race(200_000, 20)


@job("absolute error 200 × 5", target=2)
def small_absolute_error():
    return absolute_error_race(200, 5)


@job("absolute error with a weak penalty, 500 texts", target=2)
def absolute_error_on_words():
    X, y = texts(500, 5000, length=30)
    y, alpha = y + np.random.default_rng(0).normal(0, 0.1, 500), 1e-4
    return Race(
        ours=lambda: thalweg.QuantileRegressor(alpha=alpha).fit(X, y),
        peers={"scikit-learn": lambda: linear_model.QuantileRegressor(alpha=alpha).fit(X, y)},
        loss=lambda model: abs(model.predict(X) - y).mean() / 2 + alpha * abs(model.coef_).sum(),
        slack=1e-8,
    )
