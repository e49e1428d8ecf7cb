from typing import ClassVar

import pytest

import thalweg
from tests.models.suite import FarRows, Suite
from thalweg import SVC, SVR
from thalweg.rows import Block, Dense


class KernelSuite(Suite):
    large = (1800, 30)
    exempt: ClassVar[dict] = {"units": "a kernel measures distance in the units given"}

    def test_rows_held_elsewhere(self):
        X, y = self.data()
        with pytest.raises(thalweg.InputError, match="needs all its rows in memory"):
            self.fitted(FarRows(Block(Dense(X), y)), None)
        model = self.fitted(X, y)
        self.assert_same(self.output(model, FarRows(Block(Dense(X)))), self.output(model, X))


class TestSVC(KernelSuite):
    model = SVC(probability=True)


class TestSVR(KernelSuite):
    model = SVR()
