"""A file that a colleague saved in another way reads as the training file did, or says why not."""

import polars as pl
import pytest

from thalweg import InputError
from thalweg.tables.read import read_table
from thalweg.tables.write import write_table


@pytest.fixture
def after(read, tmp_path):
    """Reads the `new` text for a model that needs every column of the `old`."""

    def after(old, new):
        like = read(old).columns
        (path := tmp_path / "new.csv").write_text(new, "utf-8")
        return read_table(path, like=like, needed=[column.name for column in like])

    return after


def test_semicolons_with_euros_or_hundreds_outweigh_a_decimal_point(after):
    old = "x,n\n0,1\n9000.5,2\n"
    assert after(old, "x;n\n1.250;1\n850;2\n").values["x"][0] == 1250
    for doubtful in "1.250 €;1\n2.500 €;2\n", "3.385;1\n850;2\n":
        with pytest.raises(InputError, match="decimal mark or a thousands separator"):
            after(old, "x;n\n" + doubtful)


US = "day,x\n01/31/2024,1.5\n12/25/2024,2.5\n"


def test_a_decimal_comma_puts_american_dates_in_doubt(after):
    with pytest.raises(InputError, match="day or the month first"):
        after(US, "day;x\n02/09/2024;1,5\n")


@pytest.mark.parametrize(("other", "month"), [("20-11-04", 2), ("20/11/2004", 9)])
def test_only_dates_of_the_same_spelling_outweigh_the_model(after, other, month):
    assert after(US, f"day,x,z\n02/09/2024,1.5,{other}\n").values["day"][0].month == month


def test_small_percentages_under_a_percent_sign_are_in_doubt(after):
    with pytest.raises(InputError, match="is a percentage"):
        after("fee (%),n\n0.1,1\n1.4,2\n", "fee (%),n\n0.5%,1\n")
    assert after("fee (%),n\n0.1,1\n0.4,2\n", "fee (%),n\n25%,1\n").values["fee (%)"][0] == 0.25


def test_a_needed_name_may_not_stand_twice(after):
    with pytest.raises(InputError, match="several columns called 'x'"):
        after("x,n\n1,2\n3,4\n", "x,x,n\n1,2,3\n")
    assert after("x,x,n\n1,2,3\n4,5,6\n", "x,x,n,z,z\n1,2,3,4,5\n").height == 1


@pytest.mark.parametrize(
    ("known", "typed"),
    [("Don't know", "Don’t know"), ("6 - 10", "6–10"), ("+ Plus", "'+ Plus"), ("True", "WAAR")],
)
def test_labels_match_whatever_their_marks(after, known, typed):
    old = "k,n\n" + f"{known},1\nFalse,2\n" * 3
    assert after(old, f"k,n\n{typed},1\n").values["k"][0] == known


@pytest.mark.parametrize(("known", "typed"), [("1001", '"1,001"'), ('"1,001"', "1001")])
def test_codes_match_with_or_without_a_thousands_separator(after, known, typed):
    table = after("k,n\n" + f"{known},1\nHQ,2\nWeb,3\n" * 3, f"k,n\n{typed},1\n")
    assert table.values["k"][0] == known.strip('"')


@pytest.mark.parametrize("cell", ["020 7946 0958", "114 55", "09. 08. 2024"])
def test_numbers_with_spaces_do_not_hide_a_csv(read, cell):
    table = read("phone,age,spend\n" + "".join(f"{cell},{20 + i},{i}.5\n" for i in range(9)))
    assert table.values["age"].to_list() == list(range(20, 29))


def test_a_long_footer_does_not_hide_a_short_table(after):
    footer = "\n\nMy report\nAll rights reserved.\nDo not distribute\nMade by Ann\nAcme\n"
    assert after("x,n\n1,2\n3,4\n", "x,n\n1,2\n3,4\n" + footer).height == 2


ORDERS = "".join(f"A-{i},{'North' if i % 2 else 'South'},{i},{i * i}\n" for i in range(1, 7))


@pytest.mark.parametrize(("last", "rows"), [("21,91", 6), ("5,7", 7)])
def test_a_total_of_any_name_is_known_by_its_sums(read, last, rows):
    assert read(f"id,region,x,y\n{ORDERS}6 orders,,{last}\n").height == rows


def test_rows_that_lack_a_label_are_data(read):
    assert read("name,team,goals\nAl,x,1\nBo,y,0\nCy,x,2\nDi,,3\n").height == 4
    unpaid = "".join(f"A-{i},,{i},{i}\n" for i in range(7, 10))
    assert read(f"id,region,x,y\n{ORDERS}Total paid,,21,91\n{unpaid}").height >= 9


@pytest.mark.parametrize("comment", ["All good", "Paid in total", "N"])
def test_a_whole_row_is_kept_whatever_its_comment(read, comment):
    rows = "".join(f",{row}\n" for row in ORDERS.splitlines())
    assert read(f"comment,id,region,x,y\n{rows}{comment},A-7,North,7,49\n").height == 7


@pytest.mark.parametrize("code", ["20-11-04", "192.168.100.200", "12E3"])
def test_codes_stay_as_typed_in_a_typed_output(after, code, tmp_path):
    table = after("x,n\n1,2\n3,4\n", f"x,n,code\n1,2,{code}\n")
    write_table(table, pl.DataFrame({"prediction": [1]}), tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet")["code"][0] == code
