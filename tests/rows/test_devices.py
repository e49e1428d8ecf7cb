"""Without a GPU. tests/gpu has the rest."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from sklearn.base import clone

import thalweg
from thalweg.cli import run


def no_driver(size):
    raise RuntimeError("cudaErrorInsufficientDriver")


@pytest.mark.parametrize(
    ("cupy", "cause"), [(None, "cupy"), (SimpleNamespace(empty=no_driver), "InsufficientDriver")]
)
def test_a_missing_gpu_is_refused_before_the_rows_are_read(monkeypatch, capsys, cupy, cause):
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    with pytest.raises(thalweg.InputError, match=f"needs an NVIDIA GPU.*{cause}"):
        thalweg.KNeighborsClassifier(device="cuda").fit("no rows", None)
    with pytest.raises(thalweg.InputError, match="needs an NVIDIA GPU"):
        thalweg.train("absent.csv", device="cuda")
    assert run(["train", "absent.csv", "--device", "cuda"]) == 2
    assert "needs an NVIDIA GPU" in capsys.readouterr().err


@pytest.mark.parametrize("device", ["gpu", "cuda:1", 0])
def test_an_unknown_device_is_refused(device):
    with pytest.raises(thalweg.InputError, match='"cpu" or "cuda"'):
        thalweg.Ridge(device=device).fit([[1], [2]], [1, 2])


def test_device_is_a_parameter_like_any_other():
    model = clone(thalweg.Ridge(2, device="cuda"))
    assert model.get_params()["device"] == "cuda"
    assert repr(model) == "Ridge(alpha=2, device='cuda')"


def test_the_gpu_tests_and_benchmark_need_only_numerical_libraries(pytestconfig):
    program = """if True:
        import sys, pytest
        sys.modules.update(dict.fromkeys("polars plotly pandas sklearn hypothesis".split()))
        import benchmarks.jobs.gpu
        sys.exit(pytest.main(["tests/gpu", "--confcutdir=tests/gpu", "-k", "Ridge or KMeans"]))
    """
    quiet = {"capture_output": True, "text": True, "cwd": pytestconfig.rootpath}
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run([sys.executable, "-c", program], env=environment, **quiet)
    assert done.returncode == 0, done.stdout + done.stderr
