import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.io import loadmat
from sklearn import decomposition

from tests.models.suite import Suite
from thalweg import PCA, InputError

pytestmark = pytest.mark.usefixtures("serial_peers")


class TestPCA(Suite):
    model = PCA()
    exempt = {"units": "variance is measured in the columns' units"}  # noqa: RUF012


def planted(n, d, sigma):
    """Centred rows with these singular values, and their axes."""
    rng = np.random.default_rng(0)
    U = rng.normal(size=(n, len(sigma)))
    U, V = np.linalg.qr(U - U.mean(axis=0))[0], np.linalg.qr(rng.normal(size=(d, len(sigma))))[0]
    return U * sigma @ V.T, V.T


def test_course(reference, course):
    X = loadmat(reference / "course" / "ex7data1.mat")["X"]
    Z = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    model = PCA(1).fit(Z)
    assert_allclose(-model.components_[0], course["ex7.pca_top_vector"])
    assert_allclose(-model.transform(Z)[0], course["ex7.pca_projection"])
    assert_allclose(model.inverse_transform(model.transform(Z))[0], course["ex7.pca_recovered"])
    assert_allclose(
        PCA().fit(X / X.std(axis=0)).singular_values_, course["ex7.pca_singular_values"]
    )


def test_float32_far_from_zero():
    X = np.float32(np.random.default_rng(0).normal(size=(100_000, 2)) * [3, 1] + 1e4)
    assert_allclose(PCA().fit(X).explained_variance_, [9, 1], rtol=0.02)


@given(
    st.sampled_from([(50, 6), (12, 30), (20, 300), (400, 220)]),
    st.sampled_from([1, 3, 0.8]),
    st.sampled_from([np.asarray, sparse.csr_array]),
    st.booleans(),
)
def test_agrees_with_the_full_svd(shape, wanted, store, whiten):
    X = np.random.default_rng(0).normal(size=shape) * np.geomspace(5, 1, shape[1]) + 3
    ours = PCA(wanted, whiten=whiten).fit(store(X))
    peer = decomposition.PCA(wanted, whiten=whiten, svd_solver="full").fit(X)
    for name in (
        "components_",
        "explained_variance_",
        "explained_variance_ratio_",
        "noise_variance_",
    ):
        assert_allclose(getattr(ours, name), getattr(peer, name), atol=1e-9)
    Z = ours.transform(store(X))
    assert_allclose(Z, peer.transform(X), atol=1e-8)
    assert_allclose(ours.inverse_transform(Z), peer.inverse_transform(Z), atol=1e-8)
    if not whiten:  # scikit-learn's density changes with whitening
        assert_allclose(ours.score_samples(store(X)), peer.score_samples(X))
        assert_allclose(ours.get_covariance(), peer.get_covariance(), atol=1e-9)


@pytest.mark.parametrize(("n", "d", "wanted"), [(500, 5, None), (9, 300, None), (1600, 1700, 5)])
def test_small_components_are_not_lost(n, d, wanted):
    sigma = [1e5, 1e2, 1, 1e-2, 1e-5]
    X, axes = planted(n, d, sigma)
    model = PCA(wanted).fit(X)
    assert_allclose(model.singular_values_[:5], sigma, rtol=1e-4)
    assert_allclose(abs(model.components_[:5] @ axes.T), np.eye(5), atol=1e-4)
    assert_allclose(model.components_ @ model.components_.T, np.eye(model.n_components_), atol=1e-8)


@pytest.mark.parametrize("wanted", [6, 0.5])
def test_wide_sparse_rows_are_never_made_dense(wanted):
    # Each column is a single entry in a row of its own, so the spectrum is all but known.
    n, values = 30_000, 0.95 ** np.arange(30_000)
    X = sparse.diags_array(values, shape=(n, 40_000)).tocsr()
    model = PCA(wanted).fit(X)
    assert model.n_components_ == (6 if wanted == 6 else 7)
    assert_allclose(model.singular_values_, values[: model.n_components_], rtol=1e-4)


def test_whitening_leaves_an_empty_direction_at_zero():
    X = np.random.default_rng(0).normal(size=(100, 2)) @ [[1, 0, 1, 0], [0, 1, 1, 0]]
    assert_allclose(PCA(whiten=True).fit_transform(X).var(axis=0, ddof=1), [1, 1, 0, 0])


def test_identical_rows():
    model = PCA(2).fit(np.ones((5, 300)))
    assert not model.explained_variance_ratio_.any()
    assert_allclose(model.components_ @ model.components_.T, np.eye(2), atol=1e-12)


@pytest.mark.parametrize("wanted", [0, 4, 1.5, "mle"])
def test_impossible_numbers_of_components(wanted):
    with pytest.raises(InputError, match="n_components"):
        PCA(wanted).fit(np.eye(3))


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_few_components_of_a_middling_table_are_exact(store):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 650)) * (rng.random((700, 650)) < 0.05)  # a flat spectrum is hardest
    ours, exact = PCA(2).fit(store(X)), PCA(2, svd_solver="full").fit(X)
    assert_allclose(ours.explained_variance_, exact.explained_variance_, rtol=1e-11)
    assert_allclose(ours.components_, exact.components_, atol=1e-6)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_iteration_finds_the_same_components_in_any_unit(unit):
    X = sparse.random_array((700, 900), density=0.03, rng=0, format="csr")
    expected = PCA(2, svd_solver="full").fit(X).singular_values_
    assert_allclose(PCA(2).fit(X * unit).singular_values_ / unit, expected, rtol=1e-9)


def test_a_share_of_the_variance_of_many_sparse_rows_and_columns():
    """Each row has one column, so the variances of the components are those of the columns."""
    side, large = 5000, 30
    sizes = np.r_[np.linspace(60, 40, large), np.full(side - large, 0.01)]
    X = sparse.vstack([sparse.diags_array(sizes), sparse.diags_array(-sizes)]).tocsr()
    variances = 2 * sizes**2 / (2 * side - 1)
    count = np.searchsorted(variances.cumsum() / variances.sum(), 0.9) + 1
    assert_allclose(PCA(0.9).fit(X).explained_variance_, variances[:count], rtol=1e-6)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("n", "d", "k"),
    [(1131, 565, 20), (513, 512, 30), (696, 691, 10), (3000, 300, 2), (256, 256, 2)],
)
def test_a_balanced_category_whose_eigenvalues_tie(n, d, k, store):
    X = np.eye(d)[np.arange(n) % d]
    model = PCA(k, random_state=0).fit(store(X))
    expected = np.linalg.eigvalsh(np.cov(X.T))[::-1][:k]
    assert_allclose(model.explained_variance_, expected, rtol=1e-9)
    assert_allclose(model.components_ @ model.components_.T, np.eye(k), atol=1e-12)
    assert_allclose(model.transform(X).var(axis=0, ddof=1), expected, rtol=1e-9)
