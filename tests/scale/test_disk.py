import errno
import io
import os
import signal
import subprocess
import sys
import tempfile
import time
import tracemalloc

import numpy as np
import polars as pl
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import thalweg
from thalweg.cli import run
from thalweg.rows import Block, Dense
from thalweg.tables.blocks import table_rows
from thalweg.tables.encoder import Encoder, Style
from thalweg.tables.read import ReadOptions, read_table

N, LITTLE = 30_000, "2MB"


@pytest.fixture(scope="module")
def frame():
    """Sorted by its targets, with a shop that only the last rows have."""
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, N)).round(4)
    shop = np.where(np.arange(N) < 20, "late", rng.choice(["north", "south"], N))
    y = (2 * a - b + 50 * (shop == "late") + rng.normal(size=N) / 10).round(4)
    columns = {"a": a, "b": b, "shop": shop, "y": y, "label": np.where(y > 0, "high", "low")}
    return pl.DataFrame(columns).sort("y").with_row_index("row")


@pytest.fixture(scope="module")
def path(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("disk") / "sorted.csv"
    frame.write_csv(path)
    return path


def numbers(part):
    return Block(Dense(part["row", "a"].to_numpy()), part["y"].to_numpy())


def test_a_sorted_file_with_a_late_category_gives_the_model_of_memory(path, frame):
    options = {"model": "linear", "drop": ["row", "label"]}
    model = thalweg.train(path, "y", memory=LITTLE, **options)
    assert len(model.study.examples) < N
    [equation], [expected] = model.equations(), thalweg.train(frame, "y", **options).equations()
    assert equation.terms == expected.terms
    assert_allclose(equation.coefficients, expected.coefficients, atol=1e-9)
    assert equation.facts()["coefficients"]["[shop = late]"] == pytest.approx(50, abs=0.1)
    streamed, held = model.evaluate(path, memory=LITTLE), model.evaluate(frame)
    assert streamed.test == pytest.approx(held.test) and streamed.coverage == held.coverage


def test_networks_learn_from_a_file_sorted_by_class(path, frame):
    options = {"model": "neural", "effort": "quick", "drop": ["row", "y"], "memory": LITTLE}
    assert thalweg.train(path, "label", **options).evaluate(frame).test["accuracy"] > 0.97


def test_a_shuffled_scan_meets_every_row_once_in_fair_samples(path):
    rows = table_rows(read_table(path, ReadOptions(memory=LITTLE)), numbers)
    assert len(rows.sizes) > 8  # more than are mixed at once

    def epoch(seed):
        shuffle = np.random.default_rng(seed)
        return rows.scan(lambda s, b: [*s, b.X.values[:, 0]], [], shuffle=shuffle, tile=200)

    tiles = epoch(0)
    assert_array_equal(np.sort(np.concatenate(tiles)), np.arange(N))
    assert all(abs(tile.mean() / N - 0.5) < 0.15 for tile in tiles if len(tile) == 200)
    assert not np.array_equal(epoch(1)[0], tiles[0])
    assert_array_equal(epoch(0)[0], tiles[0])


def test_holding_the_rows_changes_no_bit_and_spares_encoding(path, monkeypatch):
    monkeypatch.setattr("thalweg.tables.blocks.ALWAYS_FITS", 0)
    calls = []
    table = read_table(path, ReadOptions(memory="20MB"))
    rows = table_rows(table, lambda part: calls.append(1) or numbers(part))
    sums = [rows.fold(lambda block: block.X.tdot(block.y).tolist()) for _ in range(3)]
    calls.clear()
    assert sums == [rows.fold(lambda block: block.X.tdot(block.y).tolist())] * 3 and not calls
    assert_array_equal(rows.gather().y, table.values["y"])


@pytest.mark.parametrize("style", [Style(), Style(pieces=8, stretch=0.6)])
def test_streamed_rows_of_every_storage_can_be_sampled_and_mapped(frame, style):
    words = pl.format("the {} shop had {} sales on day {}", "shop", "label", pl.col("row") % 999)
    table = read_table(frame.with_columns(words=words), ReadOptions(memory=LITTLE))
    encoder = Encoder.learn(table.values, style)
    encoder = encoder.stretched({"a": 2.0} if style.stretch else {})
    whole, w = encoder.encode(table.values), np.cos(np.arange(len(encoder.names)))
    rows = table_rows(table, lambda part: Block(encoder.encode(part), part["row"].to_numpy()))
    assert_allclose(rows.map(lambda block: block.X @ w), whole @ w, atol=1e-9)
    some = rows.sample(50)
    assert_allclose(some.X.to_dense(), whole[some.y.astype(int)].to_dense())


def test_a_model_that_cannot_stream_says_what_it_needs(path):
    with pytest.raises(thalweg.InputError, match=r"cannot stream.*--memory \d+MB") as refusal:
        thalweg.train(path, "y", model="knn", memory=LITTLE)
    enough = str(refusal.value).partition("--memory ")[2].split()[0]
    assert thalweg.train(path, "y", model="knn", memory=enough).name == "knn"


def test_a_full_disk_is_a_clear_error_with_no_output(path, tmp_path, monkeypatch, capsys):
    class Full(io.BytesIO):
        def write(self, data):
            if self.tell() > 200_000:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return super().write(data)

    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Full())
    command = ["train", str(path), "-t", "y", "--memory", LITTLE, "-o", str(tmp_path / "m.thalweg")]
    assert run(command) == 2
    assert "TMPDIR" in capsys.readouterr().err and not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="it counts the bytes written, as Linux does")
def test_the_cache_has_no_name_and_an_interruption_leaves_nothing(path, tmp_path):
    command = ["train", path, "-t", "y", "--memory", LITTLE, "-o", tmp_path / "m.thalweg"]
    with subprocess.Popen(
        [sys.executable, "-m", "thalweg", *command],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while (
            process.poll() is None and psutil.Process(process.pid).io_counters().write_chars < 1e6
        ):
            time.sleep(0.01)
        assert process.poll() is None and not list(tmp_path.iterdir())
        process.send_signal(signal.SIGINT)
    assert process.returncode and not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore::thalweg.ConvergenceWarning")
@pytest.mark.parametrize(
    "model",
    [
        thalweg.LinearRegression(),
        thalweg.LogisticRegression(),
        thalweg.KMeans(4, max_iter=3, random_state=0),
        thalweg.PCA(2),
        thalweg.MLPRegressor((4,), max_iter=1, batch_size=512),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_mapped_array_is_not_copied(model, mapped, monkeypatch):
    monkeypatch.setattr("thalweg.rows.memory.MANY_MAPPED", 0)
    y = (mapped[:, 0] + mapped[:, 1] * np.cos(np.arange(len(mapped))) > 0).astype(float)
    with thalweg.limit_threads(1):
        model.fit(mapped[:60_000], y[:60_000])  # which loads the kernels
        tracemalloc.start()
        model.fit(mapped, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 0.4 * mapped.nbytes


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    path = tmp_path_factory.mktemp("mapped") / "X.npy"
    np.save(path, np.random.default_rng(0).standard_normal((400_000, 40)))
    return np.load(path, mmap_mode="r")
