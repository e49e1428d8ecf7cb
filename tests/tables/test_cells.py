import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from thalweg.tables.values import cells as module
from thalweg.tables.values.cells import FEWEST_RECURRING, Cells

SPELLINGS = [None, "", " 7 ", "NA", "-200", "1,234", "1.234,5", "$1,234.50", "(3)", "5-", "$ -"]
SPELLINGS += ["12%", "1 234", "1'234.5", "１２", "03/04/2024", "25:30:00", "word"]


def readings(cells):
    found = [cells.text, cells.filled, cells.numbers("."), cells.numbers(",")]
    return [each.to_list() for each in (*found, cells.dates("dmy"), cells.dates("clock"))]


@given(
    st.lists(st.sampled_from(SPELLINGS), min_size=1, max_size=6),
    st.sampled_from([1, FEWEST_RECURRING]),
)
def test_a_cell_reads_alike_alone_among_others_and_repeated(spellings, repeats):
    alone = [readings(Cells(pl.Series([each], dtype=pl.String), ["-200"])) for each in spellings]
    together = readings(Cells(pl.Series(spellings * repeats, dtype=pl.String), ["-200"]))
    for kind, found in enumerate(together):
        assert found == [each[kind][0] for each in alone] * repeats


def test_durations_are_not_parsed_again_for_a_unit(monkeypatch):
    cells = Cells(pl.Series(["1 days 12:00:00", None, "0 days 00:30:00"]))
    monkeypatch.delattr(module, "with_durations")
    assert cells.without("hours").numbers(".").to_list() == [36, None, 0.5]
