import subprocess
import sys
from contextlib import contextmanager

import pytest
from distributed import Client, LocalCluster

from thalweg.tables.workers import clients

LOOPBACK = "127.0.0.1"


@contextmanager
def running_cluster(workers):
    """A client, and the worker processes by name. Nothing restarts one that is killed."""
    options = {"host": LOOPBACK, "dashboard_address": f"{LOOPBACK}:0", "processes": True}
    with (
        LocalCluster(n_workers=0, scheduler_kwargs={"dashboard": False}, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address]
        command += ["--host", LOOPBACK, "--dashboard-address", f"{LOOPBACK}:0", "--no-dashboard"]
        command += ["--no-nanny", "--nthreads", "1"]
        processes = {
            name: subprocess.Popen([*command, "--name", name], stderr=subprocess.DEVNULL)
            for name in workers
        }
        try:
            if workers:
                client.wait_for_workers(len(workers), timeout=120)
            yield client, processes
        finally:
            while clients:
                clients.popitem()[1].close()
            for process in processes.values():
                process.kill()
                process.wait()


@pytest.fixture(scope="package")
def cluster():
    with running_cluster(["one", "two", "doomed"]) as running:
        yield running


@pytest.fixture
def client(cluster):
    with cluster[0].as_current():
        yield cluster[0]
