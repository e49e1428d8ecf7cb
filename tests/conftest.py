import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.models.suite")

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def reference():
    """The folder of public reference data, which the project does not ship."""
    folder = os.environ.get("THALWEG_REFERENCE_DATA")
    if not folder:
        pytest.skip("THALWEG_REFERENCE_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def course(reference):
    """The answers to the course's exercises, by id, at full precision."""
    checks = json.loads((reference / "course" / "expected.json").read_text())["checks"]
    return {check["id"]: check["recomputed"] for check in checks}


@pytest.fixture(scope="module")
def serial_peers():
    """Hold BLAS to one thread. On small matrices, a peer's threads only wait for one another."""
    from thalweg.rows.threads import serial_blas

    with serial_blas:
        yield
