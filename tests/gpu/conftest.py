"""Each test runs on a real GPU if there is one, and on a stand-in that refuses NumPy as one would.

`pytest tests/gpu --confcutdir tests/gpu` needs only pytest, CuPy and the numerical dependencies.
"""

import pytest

import thalweg
from thalweg.rows import arrays, devices


@pytest.fixture(params=["cuda", "stand-in"])
def send(request, monkeypatch):
    """Sends an array to the device that "cuda" stands for."""
    if request.param == "stand-in":
        strict = pytest.importorskip("array_api_strict")
        there = strict.empty(1, device=strict.Device("device1"))
        monkeypatch.setattr(devices, "gpu", lambda: there)
    try:
        there = devices.gpu()
    except thalweg.InputError as error:
        pytest.skip(f"no GPU: {error.__cause__}")
    return lambda array: arrays.beside(there, array)


@pytest.fixture
def passes(monkeypatch):
    """For each tile that any pass reads from now on, whether it was on a device."""
    seen, tile = [], devices.MemoryRows._tile

    def watched(rows, start, size):
        seen.append(rows.on_device)
        return tile(rows, start, size)

    monkeypatch.setattr(devices.MemoryRows, "_tile", watched)
    return seen
