import array_api_strict
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.preprocessing import PolynomialFeatures

from thalweg import InputError
from thalweg.models.linear.polynomial import Polynomial
from thalweg.rows import Dense, Sparse
from thalweg.rows.arrays import to_host


def test_terms_come_in_the_order_of_the_course():
    names = Polynomial(2, 3).names(["a", "b"])
    assert names == ["a", "b", "a^2", "a*b", "b^2", "a^3", "a^2*b", "a*b^2", "b^3"]


@given(st.integers(1, 4), st.integers(1, 5))
def test_expansion_in_every_storage(width, degree):
    X = np.random.default_rng(0).normal(size=(7, width))
    expected = PolynomialFeatures(degree, include_bias=False).fit_transform(X)
    there = array_api_strict.asarray(X, device=array_api_strict.Device("device1"))
    for matrix in (Dense(X), Sparse(sparse.csr_array(X)), Dense(there)):
        assert_allclose(to_host(Polynomial(width, degree).expand(matrix).to_dense()), expected)


@given(st.integers(1, 3), st.integers(1, 4))
def test_multiplying_out_keeps_the_values(width, degree):
    rng = np.random.default_rng(0)
    X, origin = Dense(rng.integers(-5, 6, (9, width))), rng.integers(-3, 4, width).astype(float)
    shifted = Polynomial(width, degree, origin)
    c = rng.integers(-9, 10, shifted.count + 1)
    plain = shifted.multiply_out(c.astype(object)).astype(float)
    expected = shifted.expand(X) @ c[1:] + c[0]
    assert_array_equal(Polynomial(width, degree).expand(X) @ plain[1:] + plain[0], expected)


@pytest.mark.parametrize(
    ("width", "degree", "message"),
    [(200, 2, "20,300 terms"), (1, 10**9, "≤ 50"), (2, 0, "≥ 1"), (2, 1.5, "whole")],
)
def test_limits(width, degree, message):
    with pytest.raises(InputError, match=message):
        Polynomial(width, degree)
