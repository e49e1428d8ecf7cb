"""What cluster, reduce and anomalies have in common."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from thalweg import load
from thalweg.tables.options import ReadOptions
from thalweg.tables.read import read_table

pytestmark = pytest.mark.parametrize("command", ["cluster", "reduce", "anomalies"])


def two_groups(n=60):
    rng = np.random.default_rng(0)
    far = np.arange(n) % 3 == 0
    return pl.DataFrame({"a": rng.normal(20 * far), "b": rng.normal(20 * far)})


def names():
    return sorted(path.name for path in Path().iterdir())


def test_the_suffix_says_what_an_output_is(thalweg, command):
    outputs = "-o", "m.thalweg", "-o", "p.html", "-o", "r.xlsx"
    result = thalweg(command, "penguins", *outputs, "--json").json
    assert [result[key] for key in ("file", "report", "output")] == names()
    assert thalweg("inspect", "m.thalweg", "--json").json.items() <= result.items()
    assert "344 rows of penguins" in thalweg("inspect", "m.thalweg").out


def test_never_replaces_a_file_of_the_users(thalweg, command):
    two_groups().write_csv("t.csv")
    first = thalweg(command, "t.csv", "--json").json
    for name in first["file"], first["report"]:
        Path(name).write_text("mine")
    before = {name: Path(name).read_bytes() for name in names()}
    assert thalweg(command, "t.csv").status == 0
    for data, output in [("t.csv", "t.csv"), ("*.csv", "t.csv"), ("t.csv", "t.png")]:
        assert thalweg(command, data, "-o", output).status == 2
    assert {name: Path(name).read_bytes() for name in before} == before


def test_users_text_stays_text(thalweg, command):
    name, label = "=x</script><img src=y>", "<b>\x1b[2J"
    table = two_groups().with_columns(c=pl.when(pl.col("a") > 10).then(pl.lit(label)))
    table.rename({"a": name}).write_csv("t.csv")
    outcome = thalweg(command, "t.csv", "-o", "p.html", "-o", "r.csv")
    assert "\x1b" not in outcome.out + outcome.err
    page = Path("p.html").read_text(encoding="utf-8")
    assert "<img src=y>" not in page
    assert "&lt;img src=y&gt;" in page
    assert Path("r.csv").read_text(encoding="utf-8").startswith("'=x")


AWKWARD = {
    "three rows": "a,b\n1,5\n2,3\n9,4\n",
    "one column": "a\n1.5\n2.5\n2.5\n7\n",
    "only labels": "a,b\n" + "x,p\ny,q\nx,q\n" * 4,
    "only dates": "day\n2024-01-01\n2024-03-05\n2025-01-20\n",
    "only text": "note\n" + "".join(f"a thing {i}{' and more' * (i % 3)}\n" for i in range(40)),
    "mostly blank": "a,b,c\n1,,\n2,,\n,7,\n4,,\n",
    "wide": "\n".join(
        ",".join(f"{'x' * (not i)}{j * (i + 1) % 61}" for j in range(40)) for i in range(5)
    ),
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_tables_get_a_result_that_predict_repeats(thalweg, command, kind):
    Path("t.csv").write_text(AWKWARD[kind])
    outcome = thalweg(command, "t.csv", "-o", "m.thalweg", "-o", "r.parquet")
    assert outcome.status == 0, outcome.err
    assert "Warning" not in outcome.err
    again = load("m.thalweg").predict("t.csv").drop("warning")
    own = AWKWARD[kind].partition("\n")[0].count(",") + 1
    assert_frame_equal(again[:, own:], pl.read_parquet("r.parquet")[:, own:])


@pytest.mark.parametrize(("text", "cause"), [("1,2\n", "at least 3"), ("1,x\n" * 5, "not differ")])
def test_refuses_a_table_with_nothing_to_find(thalweg, command, text, cause):
    Path("t.csv").write_text("a,b\n" + text)
    outcome = thalweg(command, "t.csv")
    assert (outcome.status, names()) == (2, ["t.csv"])
    assert cause in outcome.err


def test_a_table_beyond_memory_gives_the_same_rows(thalweg, command, monkeypatch):
    # Scales come from a sample, which a small budget shrinks. Give both runs the same one.
    monkeypatch.setattr("thalweg.workflow.unlabelled.material.SAMPLE", 2_000)
    table = two_groups(30_000).with_columns(c=np.random.default_rng(0).choice(["x", "y"], 30_000))
    table.write_csv("t.csv")
    results = []
    for name, memory in ("held.parquet", "4GB"), ("streamed.parquet", "1MB"):
        results.append(thalweg(command, "t.csv", "-o", name, "--memory", memory, "--json").json)
    assert not read_table("t.csv", ReadOptions(memory=10**6)).in_memory
    assert_frame_equal(pl.read_parquet("held.parquet"), pl.read_parquet("streamed.parquet"))
    held, streamed = ([row["row"] for row in each.get("ranking", ())] for each in results)
    assert held == streamed
