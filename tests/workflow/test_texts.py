"""Columns of words, as people type them."""

import unicodedata

import numpy as np
import polars as pl
import pytest

import thalweg
from thalweg.tables.words import Words, with_texts_split
from thalweg.workflow.supervised.copies import copies

FILLERS = ["".join(letters) for letters in np.random.default_rng(0).choice([*"abcdefgh"], (900, 6))]


def messages(count, cues=("refund", "crash"), between=" ", length=6, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(len(cues), size=count)
    texts = [between.join([*rng.choice(FILLERS[:200], length), cues[k]]) for k in y]
    return pl.DataFrame({"text": texts, "y": np.array([*"abcd"])[y]})


def accuracy(model, table):
    return model.evaluate(table).test["accuracy"]


def test_texts_that_were_split_in_advance_are_encoded_alike():
    frame = pl.DataFrame({"text": ["b a B", None, "", "c, a!", "a d"]})
    early = with_texts_split(frame)
    words = Words.learn(early["text"][:4], 10, counts=True)
    assert words == Words.learn(frame["text"][:4], 10, counts=True)
    assert words.vocabulary == ("a", "!", "b", "c")
    counts = [[1, 0, 2, 0], [0, 0, 0, 0], [0, 0, 0, 0], [1, 1, 0, 1], [1, 0, 0, 0]]
    assert (
        words.encode(early).toarray().tolist() == words.encode(frame).toarray().tolist() == counts
    )


@pytest.mark.parametrize(
    ("learned", "typed"),
    [
        ("iade kırık", "İADE KIRIK"),
        ("groß", "GROSS"),
        ("café", unicodedata.normalize("NFD", "café")),
        ("tv", "\uff34\uff36"),
        ("\u0643\u062a\u0628", "\u0643\u064e\u062a\u064e\u0628\u064e"),
    ],
)
def test_a_word_is_the_same_however_it_is_typed(learned, typed):
    words = Words.learn(pl.Series("text", [learned]), 10, counts=True)
    assert words.encode(pl.DataFrame({"text": [typed]})).sum() == len(learned.split())


@pytest.mark.parametrize("between", [";", "|", ","])
def test_a_list_of_tags_is_no_id(between):
    model = thalweg.train(messages(200, between=between), "y", model="logistic")
    assert accuracy(model, messages(100, between=between, seed=1)) == 1


def test_thai_is_read_without_spaces():
    rng, syllables = np.random.default_rng(0), ["สิ", "ค้า", "มา", "ส่ง", "เรา", "คุ", "รู้", "ไป"]
    y = rng.choice(["ดี", "แย่"], 200)
    table = pl.DataFrame({"text": ["".join([*rng.choice(syllables, 7), k]) for k in y], "y": y})
    assert thalweg.train(table, "y", model="logistic").findings.test["accuracy"] == 1


def test_the_words_of_a_category_tell_what_a_new_label_is_like(tmp_path):
    def statement(seed):
        rng = np.random.default_rng(seed)
        shop = rng.choice(["TESCO STORES", "SHELL FUEL", "BOOTS"], 900)
        lines = [f"{name} {rng.integers(120) + 120 * seed}" for name in shop]
        return pl.DataFrame({"line": lines, "y": [name[0] for name in shop]})

    thalweg.train(statement(0), "y", model="logistic").save(tmp_path / "m.thalweg")
    model, new = thalweg.load(tmp_path / "m.thalweg"), statement(1)
    assert model.schema.profiles[0].type == "category"
    assert accuracy(model, new) == 1
    assert model.explain(new[:1])["column"].to_list()[1:] == ["line"]


@pytest.mark.parametrize("retold", ["RE: {}", "{}.", "hello {} kind regards"])
def test_a_text_that_is_retold_stays_with_its_original(retold):
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(FILLERS, 15)) for _ in range(200)]
    texts += [retold.format(text.upper()) for text in texts]
    unit = copies(pl.DataFrame({"text": texts, "y": np.tile(rng.integers(2, size=200), 2)}))
    assert np.mean(unit[:200] == unit[200:]) > 0.98
    assert len(set(unit[:200])) == 200


def test_texts_that_follow_a_template_are_no_copies():
    texts = [f"your order {i} has left us and should be with you by friday" for i in range(100)]
    assert len(set(copies(pl.DataFrame({"text": texts, "y": [0, 1] * 50})))) == 100


def priced(count, seed=0):
    table = messages(count, ("gold", "tin", "lead", "zinc"), seed=seed)
    price = pl.col("y").replace_strict(dict(zip("abcd", (900, 100, 300, 500), strict=True)))
    noise = np.random.default_rng(seed).normal(0, 10, count)
    return table.with_columns(metal="y", y=price + noise)


@pytest.mark.parametrize("column", ["text", "metal"])
@pytest.mark.parametrize("cell", [None, "unheard of"])
def test_a_cell_that_tells_nothing_widens_the_range_and_is_drift(column, cell):
    model = thalweg.train(priced(400)[[column, "y"]], "y", model="ridge")
    new = priced(200, seed=1)
    assert not model.evaluate(new).drift
    found = model.evaluate(new.with_columns(pl.lit(cell, pl.String).alias(column)))
    assert found.coverage > 0.7
    assert " in 100% of rows" in found.drift[column]


def test_a_column_of_many_labels_has_drifted_when_all_are_new():
    def shops(prefix, seed):
        shop = np.random.default_rng(seed).integers(300, size=1500)
        return pl.DataFrame({"place": [f"{prefix}{i}" for i in shop], "y": shop % 7 + 0.5})

    model = thalweg.train(shops("a", 0), "y", model="ridge")
    assert not model.evaluate(shops("a", 1)).drift
    assert model.evaluate(shops("b", 1)).drift["place"].startswith("new in 100% of rows")


def test_the_training_rows_have_not_drifted_for_their_lone_labels():
    table = pl.DataFrame({"make": [f"m{i % 25 if i < 200 else i}" for i in range(300)]})
    table = table.with_columns(y=np.arange(300) % 25 + 0.5)
    assert not thalweg.train(table, "y", model="ridge").evaluate(table).drift


def test_a_new_label_is_not_taken_for_a_blank_that_means_something():
    kind = np.resize(["a", "b", "c", "a", "b", "c", "a", None], 400)
    y = [{"a": -2, "b": 0, "c": 2, None: 50}[k] + i % 5 / 9 for i, k in enumerate(kind)]
    model = thalweg.train({"kind": kind.tolist(), "y": y}, "y", model="linear")
    [(low, high)] = model.predict({"kind": ["d"]})["low", "high"].rows()
    assert 4 < high - low < 12


def test_one_mistyped_class_hardly_moves_the_scores():
    model, new = thalweg.train(messages(200), "y", model="logistic"), messages(200, seed=1)
    found = model.evaluate(new.with_columns(new["y"].scatter(0, "typo")))
    assert (found.test["roc_auc"], found.test["balanced_accuracy"]) == (1, 1)
    assert found.test["accuracy"] == 199 / 200
    assert "('typo') is in 1 row" in found.warnings[-1]
    assert (
        found.positive
        == model.facts()["positive"]
        == messages(200)["y"].value_counts(sort=True)[-1, 0]
    )


def test_blank_comments_are_no_group():
    table = messages(600).with_columns(x=np.arange(600) % 7)
    table = table.with_columns(pl.when(pl.int_range(600) % 10 < 3).then("text"))
    assert "--group" not in str(thalweg.train(table, "y", model="logistic").facts())


def test_turkish_capitals_make_no_other_class():
    table = pl.DataFrame({"x": np.arange(40) % 9, "y": ["iade", "iade", "İade", "kargo"] * 10})
    assert thalweg.train(table, "y", model="logistic").target.classes == ("iade", "kargo")
    table = table.with_columns(y=np.resize(["kir", "kır"], 40))
    assert thalweg.train(table, "y", model="logistic").target.classes == ("kir", "kır")


def test_a_label_in_full_width_letters_is_the_known_one():
    model = thalweg.train({"k": ["tv", "pc"] * 20, "y": [1.5, 4.5] * 20}, "y", model="linear")
    rows = model.predict({"k": ["\uff34\uff36", "\uff50\uff43"]})
    assert rows["prediction"].to_list() == pytest.approx([1.5, 4.5])
