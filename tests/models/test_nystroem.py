from typing import ClassVar

import numpy as np
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from tests.models.suite import Suite
from thalweg.models.inputs import as_rows
from thalweg.models.svm.nystroem import Nystroem


class TestNystroem(Suite):
    model = Nystroem(n_components=12)
    large = (9000, 30)
    exempt: ClassVar[dict] = {
        "units": "a kernel measures distance in the units given",
        "row_order": "the landmarks are drawn by position",
    }


def test_features_reproduce_the_kernel():
    X = np.random.default_rng(0).normal(size=(900, 2)).repeat(2, axis=0)
    model = Nystroem(gamma=0.2, n_components=300).fit(X)
    Z, landmarks = model.transform(X), model.transform(model.components_)
    K = np.exp(-0.2 * cdist(X, model.components_, "sqeuclidean"))
    assert_allclose(Z @ landmarks.T, K, atol=1e-4)
    assert np.abs(Z @ Z.T - np.exp(-0.2 * cdist(X, X, "sqeuclidean"))).mean() < 1e-5


def test_mapped_rows_keep_their_targets():
    X = np.random.default_rng(0).normal(size=(500, 3))
    rows = as_rows(X, X[:, 0], target="number")
    model = Nystroem(n_components=20).fit(rows)
    found = model.mapped(rows).fold(lambda block: block.X.tdot(block.y))
    assert_allclose(found, model.transform(X).T @ X[:, 0])
