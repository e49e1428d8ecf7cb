import os
import pickle
import signal
import socket

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal

import thalweg
from tests.scale.conftest import LOOPBACK, running_cluster
from thalweg.cli import run
from thalweg.models.inputs import as_rows
from thalweg.rows.dask_rows import ClusterRows


def classes(n=4_000):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 3))
    return X, (X @ [1, -2, 0.5] + rng.logistic(size=n) > 0).astype(int)


def test_a_frame_with_text_labels_weights_and_an_empty_partition(client):
    X, y = classes()
    whole = pd.DataFrame(X, columns=list("abc")).assign(
        y=np.array(["no", "maybe"])[y], row=range(4000)
    )
    whole["weight"] = 1.0 * (whole.row > 2_000)
    frame = dd.from_pandas(whole, npartitions=4)
    frame, kept = frame[frame.row >= 1_000], whole[whole.row >= 1_000]
    model, expected = (
        thalweg.GaussianNB().fit(rows[list("abc")], rows.y, rows.weight) for rows in (frame, kept)
    )
    assert_allclose(model.theta_, expected.theta_)
    assert model.feature_names_in_.tolist() == list("abc")
    predicted = model.predict(frame[list("cba")])
    assert predicted.npartitions == 4
    assert_array_equal(predicted.compute(scheduler=client), expected.predict(kept))
    assert model.score(frame, frame.y) == pytest.approx(expected.score(kept, kept.y))


@pytest.mark.parametrize("hold", [np.asarray, lambda y: da.from_array(y, 700), pd.Series])
def test_y_may_be_cut_otherwise_and_there_may_be_no_cluster(hold):
    X, y = classes()
    expected = thalweg.LinearRegression().fit(X, y)
    for far in (da.from_array(X, 100), dd.from_array(X, chunksize=1_500)):
        model = thalweg.LinearRegression().fit(far, hold(y))
        assert_allclose(model.coef_, expected.coef_)
        assert model.score(far, hold(y)) == pytest.approx(expected.score(X, y))
        with pytest.raises(thalweg.InputError, match="4000 in X, 3999 in y"):
            model.fit(far, hold(y[1:]))
    assert_allclose(dask.compute(*model.predict_interval(far)), expected.predict_interval(X))


def test_predict_reads_nothing_and_keeps_the_model_that_it_was_given():
    X, y = classes()
    model, reads = thalweg.LogisticRegression().fit(X, y), []
    far = da.from_array(X, 1_000).map_blocks(lambda part: reads.append(1) or part, meta=X[:0])
    lazy, expected = model.predict_proba(far), model.predict_proba(X)
    model.fit(X, 1 - y)
    assert not reads
    assert_allclose(lazy.compute(), expected)


@pytest.mark.parametrize(
    "model",
    [
        thalweg.KNeighborsClassifier(),
        thalweg.SVC(),
        thalweg.MLPClassifier((4,), learning_rate="cosine", max_iter=2),
        thalweg.GaussianAnomalyDetector(),
        thalweg.SGDRegressor(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_model_fitted_in_memory_predicts_lazily_too(model):
    X, y = classes(300)
    lazy = model.fit(X, y).predict(dd.from_array(X, chunksize=100))
    assert lazy.numblocks == (3,)
    assert_allclose(lazy.compute(), model.predict(X))


@pytest.mark.parametrize("model", [thalweg.LogisticRegression(), thalweg.GaussianNB()])
@pytest.mark.parametrize("method", ["predict_proba", "predict_log_proba"])
def test_probabilities_of_a_frame_of_unknown_length(model, method):
    X = np.random.default_rng(0).normal(size=(300, 3))
    ask = getattr(model.fit(X, np.arange(300) % 3), method)
    assert_allclose(np.asarray(ask(dd.from_array(X, chunksize=100))), ask(X))


def test_stochastic_descent_is_not_misled_by_sorted_partitions(client):
    X = np.sort(classes()[0][:, :1], axis=0)
    y = X[:, 0] + abs(X[:, 0])  # each partition has a slope of its own
    model = thalweg.SGDRegressor(max_iter=8, tol=None, random_state=0)
    model.fit(da.from_array(X, 1_000), y)
    assert_allclose(model.coef_, thalweg.LinearRegression().fit(X, y).coef_, atol=0.05)


def test_workers_read_each_partition_once(client, tmp_path):
    X, y = classes()

    def read(part):
        (tmp_path / f"{os.getpid()}-{os.urandom(8).hex()}").touch()
        return part

    far = da.from_array(X, (1_000, 3)).map_blocks(read, meta=X[:0])
    assert thalweg.LogisticRegression().fit(far, y).n_iter_ > 1
    readers = [int(path.name.partition("-")[0]) for path in tmp_path.iterdir()]
    assert len(readers) == 4 and os.getpid() not in readers


@pytest.mark.parametrize("partitions", [3, 20])
def test_a_large_sample_is_fitted_where_it_is(partitions, client, monkeypatch):
    X, y = classes(48_000)
    weight = np.where(np.arange(48_000) % 5, 1.0, 0.0) if partitions == 3 else None
    fetched, fetch = [], ClusterRows._fetch
    monkeypatch.setattr("thalweg.rows.dask_rows.FEW_ENTRIES", 1_000)
    monkeypatch.setattr(ClusterRows, "_fetch", lambda *a: fetched.append(fetch(*a)) or fetched[-1])
    model = thalweg.LogisticRegression().fit(da.from_array(X, 48_000 // partitions), y, weight)
    expected = thalweg.LogisticRegression().fit(X, y, weight)
    assert_allclose(model.coef_, expected.coef_, rtol=1e-11)
    if weight is None:  # a glimpse of rows with no weight is a larger one
        assert max(len(pickle.dumps(each)) for each in fetched) < X[:1_000].nbytes


def test_faults_are_named(client):
    X, y = classes()
    for model in (thalweg.KNeighborsClassifier(), thalweg.SVC()):
        with pytest.raises(thalweg.InputError, match="cannot be distributed"):
            model.fit(da.from_array(X, 1_000), y)
    X[2_007, 1] = np.nan
    with pytest.raises(thalweg.InputError, match=r"partition 2: .*NaN at row 7, column 1"):
        thalweg.Ridge().fit(da.from_array(X, 1_000), y)


def test_k_means_keeps_its_labels_on_the_workers_and_can_be_saved(client, tmp_path):
    X = np.random.default_rng(0).normal(size=(3_000, 2)) + np.repeat([0, 20, 40], 1_000)[:, None]
    model = thalweg.KMeans(3, random_state=0).fit(da.from_array(X, 1_000))
    assert_array_equal(model.labels_.compute(scheduler=client), model.predict(X))
    assert sorted(model.cluster_centers_[:, 0].round()) == [0, 20, 40]
    thalweg.save(model, tmp_path / "model.thalweg")
    assert_array_equal(thalweg.load(tmp_path / "model.thalweg").predict(X), model.predict(X))


def test_a_network_learns_from_partitions_of_one_class_each(client):
    X, y = classes()
    order = np.argsort(y)
    network = thalweg.MLPClassifier(
        (16,), max_iter=4, learning_rate="cosine", learning_rate_init=0.02, random_state=0
    )
    network.fit(da.from_array(X[order], 1_000), y[order])
    assert network.score(X, y) > thalweg.LogisticRegression().fit(X, y).score(X, y) - 0.02


def test_a_shuffled_scan_meets_every_row_once():
    rows = as_rows(da.arange(300.0, chunks=25)[:, None])
    parts = rows.scan(
        lambda seen, block: [*seen, block.X.values[:, 0]], [], shuffle=np.random.default_rng(0)
    )
    assert sorted(np.concatenate(parts)) == list(range(300))
    assert min(np.ptp(part) for part in parts) > 150


@pytest.mark.parametrize("form", ["csv", "parquet", "csv.gz"])
def test_commands_give_the_same_on_a_cluster(form, client, tmp_path, monkeypatch):
    X, y = classes(9_000)
    shop = np.where(np.arange(9_000) < 8_900, np.array(["a", "b "])[y], "late")
    target = pl.Series(X @ [1, 2, 3] + (shop == "late")).scatter(range(0, 9_000, 7), None)
    frame = pl.DataFrame(X, schema=list("abc")).with_columns(shop=shop, y=target + X[:, 0] ** 2)
    monkeypatch.chdir(tmp_path)
    name = f"rows.{form}"
    if form == "csv":
        (tmp_path / name).write_text(
            "\ufeffSales\n\n" + frame.write_csv().replace("\n-2.", "\n\n-2."), "utf-8"
        )
    elif form == "parquet":
        frame.write_parquet(name)
    else:
        frame.to_pandas().to_csv(name, index=False)
    monkeypatch.setattr("thalweg.workflow.supervised.training_set.MOST_STUDIED", (2_000,) * 3)
    here = {"memory": "20MB"}
    there = here | {"scheduler": client.scheduler.address}
    expected, model = (thalweg.train(name, "y", model="linear", **how) for how in (here, there))
    assert_allclose(model.blend.members[0].model.coef_, expected.blend.members[0].model.coef_)
    assert model.evaluate(name, **there).test == pytest.approx(model.evaluate(name, **here).test)
    model.save("model.thalweg")
    command = ["predict", "model.thalweg", name, "--memory", "20MB", "-o"]
    assert run([*command, "here.csv"]) == 0
    assert run([*command, "there.csv", "--scheduler", there["scheduler"]]) == 0
    assert (tmp_path / "there.csv").read_bytes() == (tmp_path / "here.csv").read_bytes()


def test_workers_read_the_file_themselves_and_notice_another(client, tmp_path):
    from thalweg.tables.read import ReadOptions, read_table

    path, options = tmp_path / "rows.csv", ReadOptions(scheduler=client.scheduler.address)
    path.write_text("x,y\n1,2\n3,4\n")
    changed, gone = (read_table(path, options) for _ in range(2))
    path.write_text("x,y\n1,2\n3,5\n")
    with pytest.raises(thalweg.InputError, match="other contents"):
        list(changed.pieces.spread(len))
    path.unlink()
    with pytest.raises(thalweg.InputError, match="A worker cannot read"):
        list(gone.pieces.spread(len))


def test_a_cluster_with_no_workers_or_no_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr("thalweg.tables.workers.PATIENCE", 0.3)
    with running_cluster([]) as (idle, _):
        address = idle.scheduler.address
        with pytest.raises(thalweg.InputError, match="has no workers"):
            thalweg.train("houses", scheduler=address)
    with socket.socket() as ours:  # a port that is taken, and where nobody listens
        ours.bind((LOOPBACK, 0))
        with pytest.raises(thalweg.InputError, match="No Dask scheduler answers"):
            thalweg.train("houses", scheduler=f"tcp://{LOOPBACK}:{ours.getsockname()[1]}")


@pytest.mark.parametrize("command", [["cluster", "--groups", "3"], ["reduce"], ["anomalies"]])
def test_commands_without_a_target_take_a_scheduler(command, client, tmp_path):
    here, there = tmp_path / "here.csv", tmp_path / "there.csv"
    command = [*command, "penguins", "--no-report", "-o", str(tmp_path / "model.thalweg"), "-o"]
    assert run([*command, str(here)]) == 0
    assert run([*command, str(there), "--scheduler", client.scheduler.address]) == 0
    assert_frame_equal(pl.read_csv(there), pl.read_csv(here))


def test_a_worker_killed_in_mid_fit_changes_nothing(cluster, client, monkeypatch):
    X, y = classes()
    far, doomed = da.from_array(X, (200, 3)), cluster[1]["doomed"]
    expected = thalweg.LogisticRegression().fit(far, y)
    passes, merged = [], ClusterRows._merged

    def sabotaged(rows, function, merge):
        passes.append(None)

        def dying(part):
            if os.getpid() == pid:
                os.kill(pid, signal.SIGKILL)
            return function(part)

        return merged(rows, dying if len(passes) >= 5 else function, merge)

    pid = doomed.pid
    monkeypatch.setattr(ClusterRows, "_merged", sabotaged)
    model = thalweg.LogisticRegression().fit(far, y)
    assert doomed.wait(timeout=10) == -signal.SIGKILL and len(passes) > 5
    assert_array_equal(model.coef_, expected.coef_)
