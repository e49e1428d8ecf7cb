import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose


@pytest.fixture
def X(thalweg):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 14)) @ rng.normal(size=(14, 14)) * 2.0 ** np.arange(14)
    table = pl.DataFrame(X, [f"x{j}" for j in range(14)], orient="row")
    table.with_columns(id=np.arange(200), same=1).write_csv("t.csv")
    return X


def decomposed(X, scaled=True):
    U, s, V = np.linalg.svd((X - X.mean(axis=0)) / (X.std(axis=0) if scaled else 1), False)
    return U * s, s**2 / np.sum(s**2), V


@pytest.mark.parametrize("scaled", [True, False])
def test_matches_the_singular_value_decomposition(thalweg, X, scaled):
    Z, shares, V = decomposed(X, scaled)
    arguments = "--components", 3, "--scale" if scaled else "--no-scale", "-o", "rows.parquet"
    components = thalweg("reduce", "t.csv", *arguments, "--json").json["components"]
    assert_allclose([c["explained"] for c in components], shares[:3])
    loadings = np.array([[c["loadings"][f"x{j}"] for j in range(14)] for c in components])
    signs = np.sign(np.sum(loadings * V[:3], axis=1))
    assert_allclose(loadings, signs[:, None] * V[:3], atol=1e-9)
    rows = pl.read_parquet("rows.parquet")
    assert_allclose(rows[:, 16:].to_numpy(), signs * Z[:, :3], atol=1e-7)
    again = thalweg("predict", "t-components.thalweg", "t.csv", "--json").json
    assert_allclose([row["pc3"] for row in again], rows["pc3"])


@pytest.mark.parametrize(("given", "share"), [("0.2", 0.2), ("90%", 0.9), (".999", 0.999)])
def test_a_share_keeps_just_enough(thalweg, X, given, share):
    result = thalweg("reduce", "t.csv", "--components", given, "--no-report", "--json").json
    assert len(result["components"]) == np.searchsorted(decomposed(X)[1].cumsum(), share) + 1


@pytest.mark.parametrize("given", ["0", "15", "1.5", "-1", "many", "nan"])
def test_refuses_a_senseless_number_of_components(thalweg, X, given):
    outcome = thalweg("reduce", "t.csv", "--components", given)
    assert outcome.status == 2
    assert f"--components {given}" in outcome.err


def test_the_column_that_colours_the_map_is_left_out(thalweg):
    out = thalweg("reduce", "penguins", "--colour", "species").out
    assert "island = Biscoe" in out
    assert "species =" not in out


def test_a_blank_does_not_swamp_small_numbers_that_are_not_scaled(thalweg):
    X = np.random.default_rng(0).normal(size=(100, 3)) * [3e-3, 1e-3, 1e-3]
    X[:2, 2] = np.nan
    pl.DataFrame(X, ["a", "b", "c"]).write_csv("small.csv")
    [first, *_] = thalweg("reduce", "small.csv", "--no-scale", "--json").json["components"]
    assert abs(first["loadings"]["a"]) > 0.99


def test_one_slip_does_not_hide_its_column(thalweg):
    z, a, b, c = np.random.default_rng(0).normal(size=(4, 300))
    pl.DataFrame({"a": np.r_[4520, (z + a / 5)[1:]], "b": z + b / 5, "c": c}).write_csv("t.csv")
    found = thalweg("reduce", "t.csv", "-o", "rows.csv", "--no-report", "--json").json
    assert pl.read_csv("rows.csv")["pc1"].abs().max() < 10
    assert found["components"][0]["explained"] == pytest.approx(0.65, abs=0.02)
    assert found["warnings"][0].startswith("a reaches 4,520")
