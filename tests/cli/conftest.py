import json
from dataclasses import dataclass

import pytest

from thalweg.cli import run


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def thalweg(capsys, tmp_path, monkeypatch):
    """`thalweg("train", path)` runs a command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return command
