"""The sweep, on the public tables of `benchmarks.accuracy`, as users would prepare them.

    python -m benchmarks.real [WORD ...]

Real columns are skewed, repeat their values and depend on one another, as drawn ones do not.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks import accuracy, sweep


def encoded(name):
    """Texts as TF-IDF, categories one-hot, and numbers standardised."""
    frame, target, has_classes = accuracy.load(name)
    frame = frame.sample(frac=1, random_state=0)  # since slow peers get only the first rows
    y = frame.pop(target)
    y = pd.factorize(y)[0] if has_classes else y.to_numpy(float)
    labels = y if has_classes else np.int64(y > np.median(y))
    if name == accuracy.TEXT:
        X = TfidfVectorizer().fit_transform(frame.iloc[:, 0])
    else:
        frame = frame.select_dtypes(exclude="datetime")
        distinct = frame.select_dtypes(exclude="number").nunique()
        X = sweep.standardised(frame.drop(columns=distinct.index[distinct > 100]))
    return X, (y - y.mean()) / y.std(), labels


if __name__ == "__main__":
    tables = {name: (partial(encoded, name), lambda X: X) for name in accuracy.available()}
    sweep.main(tables, sys.argv[1:])
