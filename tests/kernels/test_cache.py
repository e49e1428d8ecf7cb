"""Each `load` stands for a new process: it imports a module of kernels afresh."""

import sys
from contextlib import nullcontext
from importlib.util import module_from_spec, spec_from_file_location
from shutil import rmtree

import numba
import pytest

from thalweg import progress
from thalweg.kernels import cache

SOURCE = """
from thalweg.kernels.compiler import kernel

@kernel
def double(x):
    return 2 * x
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))

    def load(source=SOURCE, name="loops"):
        path = tmp_path / f"{name}.py"
        path.write_text(source)
        module = module_from_spec(spec_from_file_location(name, path))
        monkeypatch.setitem(sys.modules, name, module)
        exec(compile(source, path, "exec"), vars(module))
        return module

    return load


def compiles(call):
    """Whether the call says that it is compiling."""
    titles = []
    with progress.listening(lambda title, total: titles.append(title) or nullcontext()):
        call()
    return progress.COMPILING in titles


def test_compiling_is_announced_and_happens_once(load):
    assert compiles(lambda: load().double(1))
    assert not compiles(lambda: load().double(1))


def test_each_signature_is_kept_apart_from_the_others(load, tmp_path):
    first, second = load(), load()
    first.double(1)
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.nb?")}
    second.double(0.25)
    assert before and all(file.read_bytes() == saved for file, saved in before.items())
    third = load()
    assert not compiles(lambda: (third.double(1), third.double(0.25)))
    assert (third.double(1), third.double(0.25)) == (2, 0.5)


def test_a_damaged_file_is_replaced(load, tmp_path):
    load().double(1)
    [file] = tmp_path.rglob("*.nbc")
    file.write_bytes(file.read_bytes()[:-100])
    assert load().double(1) == 2
    assert not compiles(lambda: load().double(1))


def test_a_folder_that_cannot_be_written_costs_only_time(load, tmp_path):
    double = load().double
    rmtree(tmp_path / "cache")
    assert double(1) == 2


def test_an_edit_is_compiled(load):
    load().double(1)
    assert load(SOURCE.replace("2 *", "3 *")).double(1) == 3


def test_an_edit_to_a_part_from_another_file_is_compiled(load):
    part = SOURCE.replace("kernel\n", "inner_kernel\n")
    caller = "import parts\npart = parts.double\n" + SOURCE.replace("2 * x", "part(x)")
    for factor in 2, 3:
        load(part.replace("2 *", f"{factor} *"), "parts")
        assert load(caller).double(1) == factor


def test_an_edit_anywhere_among_the_kernels_is_compiled(load, monkeypatch):
    load().double(1)
    monkeypatch.setitem(cache._PACKAGE, next(iter(cache._PACKAGE)), b"edited")
    assert compiles(lambda: load().double(1))
