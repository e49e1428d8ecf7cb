import numpy as np
import polars as pl
import pytest

from thalweg import load


def write(data, path="t.csv"):
    if isinstance(data, np.ndarray):
        data = pl.DataFrame(data, [f"x{j}" for j in range(data.shape[1])], orient="row")
    data.fill_nan(None).write_csv(path)
    return path


def labels(codes):
    return pl.DataFrame({f"c{j}": [f"L{v}" for v in column] for j, column in enumerate(codes.T)})


def is_same_partition(a, b, slips=0.0):
    together = pl.DataFrame({"a": a, "b": b}).group_by("a", "b").len()["len"].sort(descending=True)
    return len(set(a)) == len(set(b)) and together[: len(set(b))].sum() >= (1 - slips) * len(a)


@pytest.mark.parametrize(("k", "d"), [(2, 1), (3, 2), (5, 8), (12, 2)])
def test_finds_planted_groups_in_any_units(thalweg, k, d):
    rng = np.random.default_rng(k)
    centres = np.eye(k, d) if d > 2 else np.array([(g % 4, g // 4) for g in range(k)])[:, :d]
    truth = rng.integers(k, size=400)
    X = (12 * centres[truth] + rng.normal(size=(400, d))) * 10.0 ** np.arange(d)
    if k == 3:
        X[:, 1] += 120 * (truth == 1)
    result = thalweg("cluster", write(X), "-o", "rows.csv", "--no-report", "--json").json
    assert (result["k"], result["clear"]) == (k, True)
    groups = pl.read_csv("rows.csv")["group"].to_numpy()
    assert is_same_partition(groups, truth)
    sizes = [group["rows"] for group in result["groups"]]
    assert sizes == np.bincount(groups)[1:].tolist() == sorted(sizes, reverse=True)
    assert result["groups"][0]["typical"]["x0"] == pytest.approx(X[groups == 1, 0].mean())


CLOUDS = {
    "normal": lambda rng, n: rng.normal(size=(n, 2)),
    "wide": lambda rng, n: rng.normal(size=(n, 50)),
    "uniform": lambda rng, n: rng.random((n, 3)),
    "correlated": lambda rng, n: 3 * rng.normal(size=(n, 1)) + rng.normal(size=(n, 5)),
    "skewed": lambda rng, n: np.exp(rng.normal(size=(n, 1)) + rng.normal(size=(n, 3))),
    "counts": lambda rng, n: rng.poisson(1, (n, 2)),
    "categories": lambda rng, n: labels(rng.integers(3, size=(n, 3))),
    "blanks": lambda rng, n: np.where(rng.random((n, 3)) < 0.1, np.nan, rng.normal(size=(n, 3))),
}


@pytest.mark.parametrize("cloud", CLOUDS)
def test_one_cloud_has_no_clear_groups(thalweg, cloud):
    path = write(CLOUDS[cloud](np.random.default_rng(0), 900))
    assert "no clear groups" in thalweg("cluster", path, "--no-report").out


def test_a_cloud_is_divided_on_request(thalweg):
    path = write(CLOUDS["normal"](np.random.default_rng(0), 90))
    result = thalweg("cluster", path, "--groups", 3, "--no-report", "--json").json
    assert (result["k"], result["clear"]) == (3, False)


def test_finds_groups_among_categories(thalweg):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=300)
    codes = np.where(rng.random((300, 6)) < 0.8, truth[:, None], rng.integers(3, size=(300, 6)))
    thalweg("cluster", write(labels(codes)), "-o", "rows.csv", "--no-report")
    assert is_same_partition(pl.read_csv("rows.csv")["group"], truth, slips=0.05)


def test_penguins_fall_into_species_and_predict_agrees(thalweg):
    out = thalweg("cluster", "penguins", "-o", "rows.csv").out
    rows = pl.read_csv("rows.csv")
    assert is_same_partition(rows["group"], rows["species"])
    assert "species is Gentoo (100%)" in out
    assert thalweg("predict", "penguins-groups.thalweg", "penguins", "-o", "again.csv").status == 0
    assert pl.read_csv("again.csv").drop("warning").equals(rows)
    assert "Group 1, 152 rows" in thalweg("inspect", "penguins-groups.thalweg").out
    assert not hasattr(load("penguins-groups.thalweg").kmeans, "labels_")


def test_groups_stories_by_their_words(thalweg):
    rng = np.random.default_rng(0)
    topics, truth = ["goal", "vote", "bank"], rng.integers(3, size=240)
    stories = [
        " ".join([*(f"{topics[t]}{w}" for w in rng.integers(60, size=8)), "the", "of"])
        + "".join(f" any{w}" for w in rng.integers(300, size=20))
        for t in truth
    ]
    path = write(pl.DataFrame({"id": range(240), "story": stories}))
    result = thalweg("cluster", path, "-o", "rows.csv", "--no-report", "--json").json
    assert is_same_partition(pl.read_csv("rows.csv")["group"], truth, slips=0.01)
    stems = [{word[:4] for word in group["typical"]["story"]} for group in result["groups"]]
    assert sorted(stems, key=min) == [{"bank"}, {"goal"}, {"vote"}]


def test_refuses_more_groups_than_different_rows(thalweg):
    outcome = thalweg("cluster", "houses", "--groups", 6)
    assert outcome.status == 2
    assert "5 different rows" in outcome.err


def test_columns_of_noise_do_not_hide_groups(thalweg):
    """On standardised columns, the least inertia for three centres cuts across the groups."""
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=300)
    path = write(np.column_stack([rng.normal(20 * truth), rng.random((300, 4))]))
    thalweg("cluster", path, "-o", "rows.csv", "--no-report")
    assert is_same_partition(pl.read_csv("rows.csv")["group"], truth)


def test_finds_two_long_groups_that_the_least_inertia_cuts_across(thalweg, reference):
    table = reference / "tables" / "california_housing.csv"
    result = thalweg("cluster", table, "--no-report", "--json").json
    assert sorted(round(g["typical"]["latitude"]) for g in result["groups"]) == [34, 38]


def test_its_own_groups_do_not_make_noise_clear(thalweg):
    noise = write(np.random.default_rng(0).normal(size=(400, 3)))
    thalweg("cluster", noise, "--groups", 4, "-o", "grouped.csv", "--no-report")
    assert thalweg("cluster", "grouped.csv", "--no-report", "--json").json["k"] == 1


def test_near_places_are_told_apart_in_words(thalweg):
    rng = np.random.default_rng(0)
    places = 51.5 + rng.normal(0, 1e-4, (200, 1)) + 0.002 * (np.arange(200)[:, None] < 80)
    groups = thalweg("cluster", write(places), "--no-report", "--json").json["groups"]
    assert "51.502" in groups[1]["description"]


@pytest.mark.parametrize("cell", [np.nan, 4520])
@pytest.mark.parametrize("seed", range(3))
def test_one_blank_or_slip_changes_neither_the_groups_nor_their_means(thalweg, cell, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(0, [2.5, 5], (600, 2))
    X[:, 0] += 20 * rng.integers(1, 4, 600)
    X[0, 0] = cell
    groups = thalweg("cluster", write(X), "--no-report", "--json").json["groups"]
    assert sorted(g["typical"]["x0"] for g in groups) == pytest.approx([20, 40, 60], abs=1)


def test_a_group_whose_rows_share_a_blank_is_found(thalweg):
    X = np.random.default_rng(0).normal(size=(600, 3))
    X[:70] += -12, 20, np.nan
    X[300:, 0] += 12
    assert thalweg("cluster", write(X), "--no-report", "--json").json["k"] == 3


def test_a_few_rows_that_are_far_in_every_column_are_no_slips(thalweg):
    rng = np.random.default_rng(0)
    size = np.repeat([400, 1, 3], [3, 200, 100])
    X = size[:, None] * rng.normal([200, 8, 20], [10, 0.4, 1], (303, 3))
    thalweg("cluster", write(X), "-k", "2", "-o", "rows.csv", "--no-report")
    assert is_same_partition(pl.read_csv("rows.csv")["group"], size > 100)


@pytest.mark.parametrize("slips", [[3000], [3000, 5000]])
def test_a_slip_is_not_borne_out_by_the_total_that_it_went_into(thalweg, slips):
    rng = np.random.default_rng(0)
    sold, price = rng.normal(np.repeat([10, 50], 150), 2), rng.normal(20, 1, 300)
    sold[: len(slips)] = slips
    said = thalweg("cluster", write(np.c_[sold, price, sold * price]), "-k", "2", "--no-report")
    assert "Took such values for blanks" in said.out + said.err
