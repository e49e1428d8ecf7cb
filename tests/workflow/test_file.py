import errno
import io
import os
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import thalweg
from thalweg import InputError
from thalweg.workflow import file

X, Y = np.array([[1.0], [2.0], [4.0]]), np.array([3.0, 5.0, 9.0])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("file") / "line.thalweg"
    thalweg.save(thalweg.Ridge(0).fit(X, Y), path)
    return path


def wide():
    """A model whose weights have an entry to themselves."""
    return thalweg.Ridge().fit(np.eye(3, 40_000), Y)


def rewritten(path, to, change):
    """A copy whose entries have been changed, and whose checksums have all been made good."""
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(to, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
        new.comment = file._seal(new)
    return to


@given(st.floats(0.05, 0.99))
def test_a_truncated_file_is_named_so(saved, share):
    data, cut = saved.read_bytes(), saved.with_name("cut")
    cut.write_bytes(data[: int(share * len(data))])
    with pytest.raises(InputError, match="truncated"):
        thalweg.load(cut)


def test_no_changed_byte_changes_a_prediction(saved):
    data, changed = saved.read_bytes(), saved.with_name("changed")
    for at in range(0, len(data), 5):
        changed.write_bytes(data[:at] + bytes([data[at] ^ 0x11]) + data[at + 1 :])
        try:
            model = thalweg.load(changed)
        except InputError:
            continue
        assert model.predict(X) == pytest.approx(Y)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"version": 1', b'"version": 2', "newer"),
        (b'"Ridge"', b'"limit_threads"', "does not know"),
        (b'"thalweg model"', b'"other"', "not a Thalweg model"),
    ],
)
def test_documents_that_are_refused(saved, tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        thalweg.load(rewritten(saved, tmp_path / "m", lambda _, data: data.replace(old, new)))


def test_an_array_cannot_claim_more_than_it_holds(tmp_path):
    saved, huge = tmp_path / "wide", io.BytesIO()
    thalweg.save(wide(), saved)
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(huge, header)
    path = rewritten(
        saved, tmp_path / "m", lambda n, data: huge.getvalue() if n == "0.npy" else data
    )
    with pytest.raises(InputError, match="not the size that it claims"):
        thalweg.load(path)


@pytest.mark.parametrize("new", [b'"<f8", [1000000000000]', b'"|O", [1]'])
def test_a_small_array_is_held_to_its_bytes(saved, tmp_path, new):
    path = rewritten(saved, tmp_path / "m", lambda _, data: data.replace(b'"<f8", [1]', new))
    with pytest.raises(InputError, match="altered or damaged"):
        thalweg.load(path)


@pytest.mark.parametrize("rows", [0, 3, 100_000])
@pytest.mark.parametrize("dtype", ["?", ">i2", "f4", "U3", "M8[D]", "i1, f8"])
@pytest.mark.parametrize("order", "CF")
def test_an_array_comes_back_as_it_was(tmp_path, rows, dtype, order):
    model, path = thalweg.Ridge().fit(X, Y), tmp_path / "m"
    model.kept_ = np.tile(np.arange(6).astype(dtype), rows // 2).reshape(-1, 2).copy(order)
    thalweg.save(model, path)
    back = thalweg.load(path).kept_
    np.testing.assert_array_equal(back, model.kept_, strict=True)
    assert (back.flags.fnc, back.flags.aligned, back.flags.writeable) == (
        model.kept_.flags.fnc,
        1,
        1,
    )


def test_the_file_is_a_zip_that_numpy_can_read(tmp_path):
    model = wide()
    thalweg.save(model, tmp_path / "m")
    with np.load(tmp_path / "m") as archive:
        assert archive.zip.testzip() is None
        assert (archive["0"] == model.coef_).all()


def test_an_old_file_is_kept_until_the_new_one_is_on_the_disk(tmp_path, monkeypatch):
    def sync(descriptor):
        seen.append((path.read_text(), os.fstat(descriptor).st_size))

    path, seen = tmp_path / "m", []
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", sync)
    thalweg.save(thalweg.Ridge().fit(X, Y), path)
    assert seen == [("old", path.stat().st_size)]


def test_saving_through_a_link_keeps_the_link_and_the_permissions(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    thalweg.save(thalweg.Ridge(0).fit(X, Y), tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").stat().st_mode & 0o777 == 0o600
    assert thalweg.load(tmp_path / "real").predict(X) == pytest.approx(Y)


def test_a_file_cannot_supply_what_a_model_works_out(tmp_path):
    thalweg.save(thalweg.SVR().fit([[0], [1]], [0, 1]), tmp_path / "honest")
    old, new = b'"gamma_":', b'"_vectors": null, "gamma_":'
    path = rewritten(tmp_path / "honest", tmp_path / "odd", lambda _, data: data.replace(old, new))
    with pytest.raises(InputError, match="more than is ever saved"):
        thalweg.load(path)


def test_a_pickle_is_foreign(tmp_path):
    (tmp_path / "m").write_bytes(pickle.dumps(thalweg.Ridge()))
    with pytest.raises(InputError, match="not a Thalweg model"):
        thalweg.load(tmp_path / "m")


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "m").write_text("old")
    monkeypatch.setattr(np.lib.format, "write_array_header_1_0", full)
    with pytest.raises(InputError, match="No space left"):
        thalweg.save(thalweg.Ridge().fit(X, Y), tmp_path / "m")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_parameter_may_be_a_frame(tmp_path):
    model = thalweg.KMeans(2, init=pd.DataFrame(X[:2])).fit(X)
    thalweg.save(model, tmp_path / "m.thalweg")
    assert thalweg.load(tmp_path / "m.thalweg").init.tolist() == X[:2].tolist()
