import numpy as np
import polars as pl
import pytest


@pytest.mark.parametrize(
    "command",
    [
        ["train", "-t", "liked", "--model", "logistic"],
        ["train", "-t", "liked"],
        ["cluster", "--drop", "liked"],
        ["reduce", "--drop", "liked"],
    ],
)
def test_a_text_with_no_known_word_gets_a_warning(thalweg, command):
    rng, liked = np.random.default_rng(0), np.arange(200) % 2
    filler = ["the", "a", "shop", "was", "very", "item", "late", "box", "red"]
    notes = [" ".join([["bad", "good"][k], *rng.choice(filler, 6)]) for k in liked]
    pl.DataFrame({"note": notes, "liked": liked}).write_csv("old.csv")
    assert thalweg(*command, "old.csv", "--no-report", "-o", "m.thalweg").status == 0

    pl.DataFrame({"note": ["GOOD stuff", "sehr gut", "sehr good", "...", None], "n": 1}).write_csv(
        "new.csv"
    )
    told = thalweg("predict", "m.thalweg", "new.csv", "--json")
    unknown = "note has no word that the model knows"
    assert [row["warning"] for row in told.json] == [None, unknown, None, unknown, "note is blank"]
    assert "3 rows unlike the training rows" in told.err
    assert thalweg("predict", "m.thalweg", "note=", "--json").json[0]["warning"] == "note is blank"


def test_an_unknown_text_is_no_surprise_where_training_had_many(thalweg):
    rng, liked = np.random.default_rng(0), np.arange(400) % 2
    codes = [f"{'first class ' * k}{rng.integers(10**6)}x" for k in liked]
    pl.DataFrame({"ticket": codes, "liked": liked}).write_csv("old.csv")
    options = ["-t", "liked", "--model", "logistic", "--no-report", "-o", "m.thalweg"]
    assert thalweg("train", "old.csv", *options).status == 0

    pl.DataFrame({"ticket": ["77x", "first class 78x"], "n": 1}).write_csv("new.csv")
    rows = thalweg("predict", "m.thalweg", "new.csv", "--json").json
    assert [(row["prediction"], row["warning"]) for row in rows] == [(0, None), (1, None)]
