"""Time `thalweg.save` beside joblib, and beside the least that a safe save can cost.

    python -m benchmarks.saving

joblib writes over the old file and does not wait for the disk. `floor` is the system calls that
keep the old file through a power cut (create, write, sync, rename), on bytes that are ready.
"""

import os
import tempfile
from functools import partial
from itertools import count
from pathlib import Path

import joblib

import thalweg
from benchmarks.sweep import TABLES, contestants, prepared, seconds

CASES = (("Ridge", "20kx40"), ("Ridge", "20kx20k-sparse"), ("KNeighborsClassifier", "20kx40"))


def floor(data, path):
    draft = os.open(f"{path}.draft", os.O_WRONLY | os.O_CREAT | os.O_EXCL)
    os.write(draft, data)
    os.fsync(draft)
    os.close(draft)
    os.replace(f"{path}.draft", path)


def race(name, table, path):
    make, store = TABLES[table]
    X, y = prepared(table, store, name, *make())
    ours, theirs = (contestants(name, X)[who].fit(X, y) for who in ("thalweg", "scikit-learn"))
    saves = partial(thalweg.save, ours), partial(joblib.dump, theirs)
    thalweg.save(ours, path)
    data, unused = path.read_bytes(), (f"{path}-{n}" for n in count())
    over_old = [seconds(partial(save, path)) for save in (*saves, partial(floor, data))]
    as_new = [seconds(lambda save=save: save(next(unused))) for save in saves]
    times = "".join(f"{1e3 * each:9.3f}" for each in over_old + as_new)
    print(f"{name + ' ' + table:<28}{len(data):>10,}{times}")


if __name__ == "__main__":
    print(f"{'ms':<38}{'over an old file':>27}{'under a new name':>18}")
    print(f"{'bytes':>38}  thalweg   joblib    floor  thalweg   joblib")
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            race(*case, Path(folder, "model"))
