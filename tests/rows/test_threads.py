import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from thalweg import limit_threads
from thalweg.rows import Block, Dense, MemoryRows
from thalweg.rows.threads import side_by_side, thread_count

ROWS = MemoryRows(Block(Dense(np.random.default_rng(0).normal(size=(5_000, 3)))))


def total(threads=2):
    with limit_threads(threads):
        return ROWS.fold(lambda block: block.X.values.sum(axis=0), tile=37)


def test_any_number_of_threads_gives_the_same_bits():
    assert_array_equal(total(1), total(5))


def test_map_keeps_the_order_and_scan_visits_each_row_once():
    X = ROWS.block.X.values
    assert_array_equal(ROWS.map(lambda block: block.X.values, tile=37), X)
    rng = np.random.default_rng(0)
    seen = ROWS.scan(lambda seen, b: [*seen, *b.X.values[:, 0]], [], shuffle=rng, tile=37)
    assert seen != list(X[:, 0])
    assert sorted(seen) == sorted(X[:, 0])


def test_users_threads_share_the_pool_and_leave_blas_as_it_was():
    before = threadpool_info()
    with ThreadPoolExecutor(6) as pool:
        assert_array_equal(list(pool.map(total, [2] * 12)), [total()] * 12)
    assert threadpool_info() == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_children_and_joblib_workers_make_their_own_pool():
    expected = total()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(total).get(60), expected)
    add = delayed(lambda rows: rows.fold(lambda block: block.X.values.sum(axis=0), tile=37))
    assert_array_equal(Parallel(2)([add(ROWS), add(ROWS)]), [expected] * 2)


def test_limits_set_from_outside_are_respected(monkeypatch):
    with threadpool_limits(1):
        assert thread_count() == 1
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count() == 1


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="a signal cannot be sent")
def test_ctrl_c_stops_a_pass():
    if threading.current_thread() is not threading.main_thread():
        pytest.skip("signals reach the main thread only")
    done, once = [], threading.Lock()

    def slow(block):
        if len(done) > 20 and once.acquire(blocking=False):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        done.append(time.sleep(0.002))
        return 0

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    try:
        with limit_threads(2), pytest.raises(KeyboardInterrupt):
            ROWS.fold(slow, tile=1)
    finally:
        signal.signal(signal.SIGINT, before)
    assert len(done) < 2_500
    assert_array_equal(total(), total(1))


def test_the_earliest_failure_is_raised_whichever_thread_meets_it():
    def fail(item):
        time.sleep(0.02 * (item == 1))
        if item:
            raise ValueError(item)

    with limit_threads(3), pytest.raises(ValueError, match="1"):
        side_by_side(fail, range(6))


def test_a_busy_pool_neither_delays_results_nor_keeps_them():
    begun, release = threading.Barrier(3), threading.Event()

    def hog():
        with limit_threads(2):
            side_by_side(lambda _: (begun.wait(30), release.wait(30)), range(2))

    (other := threading.Thread(target=hog)).start()
    try:
        begun.wait(30)
        with limit_threads(2):
            results = [weakref.ref(result) for result in side_by_side(np.ones, range(1, 9))]
        assert [result() for result in results] == [None] * 8
    finally:
        release.set()
        other.join()


def test_an_interruption_while_blas_is_being_held_does_not_leave_it_held(monkeypatch):
    def interrupted(scipy_loaded):
        raise KeyboardInterrupt

    with threadpool_limits(2):
        before = threadpool_info()
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr("thalweg.rows.threads._libraries", interrupted)
            total()
        total()
        assert threadpool_info() == before


def test_a_module_that_another_thread_has_only_begun_to_import_is_not_relied_on():
    program = """
import sys, types, numpy, thalweg, threadpoolctl
from thalweg.rows.threads import serial_blas
begun = ["scipy.sparse", "scipy.linalg", "sklearn", "pandas"]
sys.modules.update({name: types.ModuleType(name) for name in begun})
X = numpy.eye(3).tolist()
thalweg.PCA(1).fit(X).transform(X)
for name in begun:
    del sys.modules[name]
import scipy.linalg
with threadpoolctl.threadpool_limits(2), serial_blas:
    assert {library["num_threads"] for library in threadpoolctl.threadpool_info()} == {1}
"""
    subprocess.run([sys.executable, "-c", program], check=True)
