import pickle
from datetime import datetime, timedelta

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer

from thalweg.tables.encoder import Encoder, Style
from thalweg.tables.read import read_table
from thalweg.tables.words import Words
from thalweg.workflow.document import Arrays, to_document


@given(st.lists(st.integers(-50, 50), min_size=30, max_size=80), st.sampled_from([1e-6, 1, 1e6]))
def test_units_and_origin_change_no_encoding(values, unit):
    frames = [
        pl.DataFrame({"x": (np.array(values) + shift) * k}) for k, shift in ((1.0, 0), (unit, 1e4))
    ]
    plain, moved = (Encoder.learn(f, Style(limit=3, pieces=8)).encode(f).to_dense() for f in frames)
    assert_allclose(moved, plain, atol=1e-5)


def test_blanks_and_unseen_levels_are_encoded_from_the_training_rows():
    training = read_table({"x": [1, None, 5, 9], "kind": list("abab")}).values
    new = read_table({"x": [None, 100], "kind": ["b", "z"]}).values
    encoder = Encoder.learn(training, Style(scaled=False))
    assert encoder.names == ["x", "x is blank", "kind = a", "kind = b"]
    assert_array_equal(encoder.encode(new).to_dense(), [[5, 1, 0, 1], [100, 0, 0, 0]])


def test_a_date_gives_a_trend_and_the_cycles_that_it_goes_round():
    days = pl.DataFrame({"day": [datetime(2024, 1, 1) + timedelta(i) for i in range(60)]})
    names = Encoder.learn(days, Style()).names
    assert names[:2] == ["day", "day weekday = Mon"]
    assert len(names) == 8


def test_words_are_weighted_as_scikit_learn_weighs_them():
    texts = ["win win cash now", "see you now", "Cash for you", None]
    frame = pl.DataFrame({"text": texts})
    encoder = Encoder.learn(frame, Style())
    peer = TfidfVectorizer(vocabulary=encoder.texts[0].vocabulary, sublinear_tf=True)
    expected = peer.fit_transform([text or "" for text in texts]).toarray()
    assert_allclose(encoder.encode(frame).to_dense(), expected)


def test_words_are_pickled_and_saved_alike_once_they_have_been_used():
    frame = pl.DataFrame({"text": ["win cash", "see you", "zebra wins cash", "zebra", None]})
    words = Words.learn(frame["text"][:2], most=10, counts=True)
    unused, expected = to_document(words, Arrays()), words.encode(frame).toarray()
    assert to_document(words, Arrays()) == unused
    copy = pickle.loads(pickle.dumps(words))
    assert_array_equal(copy.encode(frame).toarray(), expected)
    assert expected.sum(axis=1).tolist() == [2, 2, 1, 0, 0]
    assert copy.unknown(frame["text"]).tolist() == [False, False, False, True, False]
