"""Whole commands on large files, and a fit on Dask workers."""

import atexit
import json
import logging
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import thalweg
from benchmarks import data
from benchmarks.harness import Race, job, timed
from thalweg.models.inputs import as_rows

GLUM = """
import sys, glum, polars as pl
categories = dict.fromkeys(["region", "product", "shop"], pl.Categorical)
frame = pl.read_csv(sys.argv[1], schema_overrides=categories)
model = glum.GeneralizedLinearRegressor(alpha=0, drop_first=True).fit(frame.drop("y"), frame["y"])
print(model.coef_[:15].tolist())
"""
TRUE_SLOPES = np.random.default_rng(16).normal(size=15)  # of data.sales_csv


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # an installed package has bytecode
    done = subprocess.run(command, check=True, capture_output=True, text=True, env=environment)
    return done.stdout


def train(*arguments):
    """The slopes that the whole command finds."""
    with tempfile.TemporaryDirectory() as folder:
        options = ["--target", "y", "--json", "--no-report", "-o", Path(folder, "sales.thalweg")]
        [equation] = json.loads(python("-m", "thalweg", "train", *arguments, *options))["equations"]
    return [equation["coefficients"][f"x{j}"] for j in range(1, 16)]


def slope_error(slopes):
    return np.abs(np.array(slopes) - TRUE_SLOPES).max()


@job("scale: whole command, 400 MB CSV to a linear model", target=2.5)
def whole_command():
    path = data.sales_csv()
    return Race(
        ours=lambda: train(path, "--model", "linear"),
        peers={"Polars + glum": lambda: json.loads(python("-c", GLUM, path))},
        loss=slope_error,
        slack=1e-6,
        memory=1e9,
    )


@job("scale: 3 GB CSV within --memory 800MB", target=1)
def beyond_memory():
    path = data.sales_csv(22_500_000)
    return Race(
        lambda: train(path, "--model", "linear", "--memory", "800MB"), {}, slope_error, memory=8e8
    )


@job("scale: a tenth of that CSV within --memory 800MB", target=1)
def a_tenth():
    path = data.sales_csv(2_250_000)
    return Race(
        lambda: train(path, "--model", "linear", "--memory", "800MB"), {}, slope_error, memory=8e8
    )


def two_workers():
    from distributed import Client

    client = Client(
        n_workers=2,
        threads_per_worker=1,
        silence_logs=logging.ERROR,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )
    atexit.register(client.shutdown)
    return client


def traffic(fit):
    """Print the passes that a fit makes, and the bytes that it moves."""
    import psutil

    from thalweg.rows.dask_rows import ClusterRows

    trips, compute = [], ClusterRows._fetch

    def counted(rows, tasks):
        start, results = time.perf_counter(), compute(rows, tasks)
        trips.append((len(pickle.dumps(results)), time.perf_counter() - start))
        return results

    def loopback():
        return next(v.bytes_sent for k, v in psutil.net_io_counters(True).items() if k[:2] == "lo")

    ClusterRows._fetch, before = counted, loopback()
    try:
        fit()
    finally:
        ClusterRows._fetch = compute
    print(f"{len(trips)} trips, {loopback() - before:,} bytes on the loopback interface in all")
    for size, seconds in trips:
        print(f"  {size:>12,} bytes of results in {seconds:.3f} s")


@job("scale: logistic 1M × 50 on two Dask workers", target=10)
def logistic_on_dask():
    import dask.array as da
    from dask_ml.linear_model import LogisticRegression
    from distributed import wait

    X, y = data.classification(1_000_000, 50)
    client = two_workers()

    def spread(array):
        pieces = np.split(array, 8)
        futures = client.scatter(pieces)
        shape, dtype = pieces[0].shape, array.dtype
        return da.concatenate([da.from_delayed(future, shape, dtype) for future in futures])

    far_X, far_y = client.persist([spread(X), spread(y)])
    wait([far_X, far_y])

    def objective(model):
        w = np.ravel(model.coef_)
        z = X @ w + np.ravel(model.intercept_)[0]
        return np.sum(np.logaddexp(0, z) - y * z) + w @ w / 2

    def ours():
        return thalweg.LogisticRegression(C=1).fit(far_X, far_y)

    ours()
    traffic(ours)
    crumbs = as_rows(da.ones((500, 1), chunks=1))
    crumbs.fold(len)
    print(f"Dask's own time for a partition: {timed(lambda: crumbs.fold(len), 1) / 500:.5f} s")
    return Race(
        ours,
        {"dask-ml newton": lambda: LogisticRegression(solver="newton").fit(far_X, far_y)},
        objective,
    )
