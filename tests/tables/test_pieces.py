"""A table beyond memory is read in pieces, and the whole of it still decides."""

import errno
import tempfile
from datetime import datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from thalweg.errors import InputError
from thalweg.tables.write import write_table

ROWS = 20_000
SMALL = 1 << 16


def text_of(usual, last):
    return "x;pad\n" + f"{usual};.........\n" * ROWS + f"{last};.........\n"


@pytest.mark.parametrize(
    ("usual", "last", "first_value", "last_value"),
    [
        ("1", "2.5", 1, 2.5),
        ("1.234", "2,5", 1234, 2.5),
        ("1.5", "NA", 1.5, None),
        ("1.5", "$1,200.5", 1.5, 1200.5),
        ("98101", "01234", "98101", "01234"),
        ("98101", "1234567890123456789", "98101", "1234567890123456789"),
        ("", "word", None, "word"),
        ("NA", "7", None, 7),
        ("a", "Zürich", "a", "Zürich"),
        ("a", '5" nail', "a", '5" nail'),
        ('"a\nb"', "c", "a\nb", "c"),
        ("01/02/2024", "01/31/2024", datetime(2024, 1, 2), datetime(2024, 1, 31)),
    ],
)
def test_the_last_row_has_its_say(read, usual, last, first_value, last_value):
    table = read(text_of(usual, last).encode("cp1252"), memory=SMALL)
    parts = list(table.parts())
    assert not table.in_memory and len(parts) > 1
    assert all(part.schema == parts[0].schema for part in parts)
    assert pl.concat(parts)["x"].to_list() == [first_value] * ROWS + [last_value]
    assert table.place(ROWS) == f"table.csv, row {ROWS + 2}"


def test_numbers_that_turn_out_to_be_labels_keep_their_spelling(read):
    table = read(
        "x\n" + "1.10\n" * ROWS + "".join(f"v{i % 9}\n" for i in range(ROWS)), memory=SMALL
    )
    assert table.values["x"][0] == "1.10"


def test_categories_turn_to_text_when_they_become_too_many(read):
    ids = [f"id{i}" for i in range(60_000)]
    table = read("\n".join(["x", *ids]), memory=SMALL)
    assert (table.columns[0].type, table.values["x"].to_list()) == ("text", ids)


def test_a_total_is_checked_against_every_piece(read):
    assert read("k,x\n" + "abcdefghij,1.5\n" * ROWS + "Total,30000\n", memory=SMALL).height == ROWS


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl"])
def test_results_are_written_piece_by_piece(read, tmp_path, suffix):
    table = read("i,pad\n" + "".join(f"{i}.5,abcdefgh\n" for i in range(ROWS)), memory=SMALL)
    path = tmp_path / f"out{suffix}"
    write_table(table, lambda part: part.select(twice=2 * pl.col("i")), path)
    back = read(path.read_bytes(), memory=SMALL)
    assert not back.in_memory
    assert back.values["twice"].to_list() == list(range(1, 2 * ROWS, 2))
    assert_frame_equal(back.values.select("i"), pl.DataFrame({"i": [i + 0.5 for i in range(ROWS)]}))


def test_the_cache_has_no_name_to_leave_behind(read, tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    table = read(text_of(1, 2), memory=SMALL)
    assert not table.in_memory and not list(folder.iterdir())


def test_a_full_disk_is_a_clear_error(read, monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(InputError, match=r"No space left on device.*TMPDIR"):
        read(text_of(1, 2), memory=SMALL)


@pytest.mark.parametrize(("usual", "last"), [("5,00+", "7,50-"), ("7,50-", "5,00+")])
def test_a_debit_anywhere_makes_a_plus_a_credit(read, usual, last):
    table = read(text_of(usual, last), memory=SMALL)
    assert set(table.values["x"]) == {5, -7.5} and not table.notes
