import numpy as np
import pytest
from numpy.testing import assert_allclose

from thalweg.optimize.lanczos import leading_eigenvectors


@pytest.mark.parametrize("narrowest", [4, np.inf])
@pytest.mark.parametrize("copies", [1, 3, 12, 40])
@pytest.mark.parametrize("spread", [0, 1e-5])
def test_an_eigenvalue_is_found_as_often_as_it_occurs(narrowest, copies, spread):
    rng, spectrum = np.random.default_rng(0), 1 / np.arange(1.0, 1001)
    spectrum[2 : 2 + copies] = spectrum[2] * (1 - spread * rng.random(copies))
    values, vectors = leading_eigenvectors(lambda V: V * spectrum, 1000, 20, 1e-4, rng, narrowest)
    assert_allclose(values[:20], np.sort(spectrum)[::-1][:20], rtol=1e-4)
    assert_allclose(vectors @ vectors.T, np.eye(len(vectors)), atol=1e-12)
