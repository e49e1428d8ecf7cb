"""Separators, encodings, headers, and the rows that are not data."""

import bz2
import gzip
import io
import json
import lzma
import zipfile

import pandas as pd
import polars as pl
import pytest

from thalweg.errors import InputError
from thalweg.tables.read import read_table

HOUSES = {"town": ["Oslo", "Lima", "Oslo"], "area": [50, 70.5, 90], "price": [100, 150, 200]}
BODY = "Oslo,50,100\nLima,70.5,150\nOslo,90,200\n"
CLEAN = "town,area,price\n" + BODY


def zipped(*names, content=CLEAN):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()


def as_parquet(table):
    pl.DataFrame(table, strict=False).write_parquet(file := io.BytesIO())
    return file.getvalue()


def columns(table):
    return table.values.to_dict(as_series=False)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (CLEAN.rstrip(), None),
        (CLEAN.replace("\n", "\r"), None),
        (CLEAN.replace("100\n", "100\r").replace("150\n", "150\r\n"), None),
        (CLEAN.replace(",", "   "), None),
        (CLEAN.replace(",", " , "), None),
        (CLEAN.replace(",", ', "').replace(', "', ", ").replace("Lima", ' "Lima"'), None),
        ("sep=:\n" + CLEAN.replace(",", ":"), None),
        ("# " + CLEAN, None),
        (f"```csv\n{CLEAN}```\n", "1 blank row"),
        (gzip.compress(CLEAN.encode("utf-16"), mtime=0), None),
        (CLEAN.encode("utf-16-le"), None),
        (CLEAN.replace("\n", ",\n"), "1 blank column"),
        (CLEAN.replace("price", "price,"), None),
        (CLEAN.replace("150", "150,,"), None),
        ("Sales, by town\n\n" + CLEAN, "1 row above"),
        ("Sales,,\nPrinted,2024-01-31,\n,,\n" + CLEAN, "2 rows above"),
        ("# made by hand, in 2024, by me, at home\n# twice\n" + CLEAN, "2 rows above"),
        (",Size and cost,\n" + CLEAN, "1 row above"),
        ("town,area,price\n,m²,EUR\n" + BODY, "units"),
        ("town,area,price\n,-,$\n" + BODY, "units"),
        ("town,area,price\n,,-\n" + BODY, "units"),
        ("town,area,price\n,–,–\n" + BODY, "units"),
        ("town,area,price\n,m²,£'000\n" + BODY, "units"),
        ("town,area,price\n,'000,$000\n" + BODY, "units"),
        ("town,area,price\n,(000),EUR 000\n" + BODY, "units"),
        ("town,area,price\n,Open-Ended Response,\n" + BODY, "rows 1 to 2 for the header"),
        (("town,area,price\n:-,--:,:-:\n" + BODY).replace(",", "|"), "line under the header"),
        ("town  area  price\n----  --  -----\n" + BODY.replace(",", "  "), "line under the header"),
        (CLEAN.replace("Lima", "\n , ,\nLima"), "2 blank rows: 3, 4"),
        (CLEAN.replace("Lima", "town,area,price\nLima"), "repeated header"),
        (CLEAN + "Total,210.5,450\n", "1 row below"),
        (CLEAN + "Grand total:,,450\nAverage,,150\n", "2 rows below"),
        (CLEAN + ",210.5,450\n", "1 row below"),
        (CLEAN + "All,210.5,450\n", "1 row below"),
        (CLEAN + "All,70.17,150\n", "1 row below"),
        (CLEAN + "All towns,210.5,450\n", "1 row below"),
        (CLEAN + "Mean,70.2,150\nStd,20,50\nCount,3,3\n", "3 rows below"),
        (CLEAN + "\nExported by,Ann,\nDate,2024-01-31,\n", "2 rows below"),
        (CLEAN + "\nyear,rate,note\n2020,0.5,a\n", "2 rows below"),
        (CLEAN.replace("Oslo,50", "Total,210.5,450\nOslo,50"), "1 total row: 2"),
        (CLEAN.replace("Lima", "# checked so far\nLima"), "1 comment row: 3"),
        (CLEAN.replace("Lima", "\ufefftown,area,price\nLima"), "repeated header"),
        ("town|area|price\n----+----+-----\n" + BODY.replace(",", "|") + "(3 rows)", "1 row below"),
        ("town,area,price\nWhere?,How big?,How much?\nQ1,Q2,Q3\n" + BODY, "row 3, which has"),
        ("".join(f'"{line}"\n' for line in CLEAN.split()), None),
        (CLEAN.replace("70.5", "\u200e70.5").replace("Oslo,90", "Oslo\u200b,90"), None),
        (bz2.compress(CLEAN.encode()), None),
        (lzma.compress(CLEAN.encode()), None),
        (zipped("houses.csv", "__MACOSX/._houses.csv"), None),
        (zipped("houses.parquet", content=as_parquet(HOUSES)), None),
        (json.dumps(HOUSES, indent=1), None),
        (CLEAN + "\nSource: the land registry\n", "1 row below"),
    ],
)
def test_a_table_is_found_however_it_is_laid_out(read, content, note):
    table = read(content)
    assert columns(table) == HOUSES
    assert any(note in each for each in table.notes) if note else not table.notes


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("price\n1,5\n2,25\n3\n", {"price": [1.5, 2.25, 3]}),
        ("price\n1,5\n2,25\n", {"price": [1.5, 2.25]}),
        ("price\n1 200\n2 500\n", {"price": [1200, 2500]}),
        ("house price\n100\n200\n", {"house price": [100, 200]}),
        ('a,b\n"say \\"hi\\", ok",1\n"x",2\n', {"a": ['say "hi", ok', "x"], "b": [1, 2]}),
        ('a,b\n"C:\\",1\n"x",2\n', {"a": ["C:\\", "x"], "b": [1, 2]}),
        ("id,1,2,3\na,5,6,9\n", {"id": ["a"], "1": [5], "2": [6], "3": [9]}),
        ("Site,Oslo\nLat,59.9\n\nx,y\n1,2\n3,4\n5,6\n", {"x": [1, 3, 5], "y": [2, 4, 6]}),
        ("+---+---+\n| a | b |\n+---+---+\n| 1 | x |\n+---+---+\n", {"a": [1], "b": ["x"]}),
        ("7\n8\n", {"column_1": [7, 8]}),
        ("city\nNew York\nSan Jose\n", {"city": ["New York", "San Jose"]}),
        ("text\nHi, you\nYes, ok\nNo\n", {"text": ["Hi, you", "Yes, ok", "No"]}),
        ("1,5;2,5\n3,5;4,25\n", {"column_1": [1.5, 3.5], "column_2": [2.5, 4.25]}),
        ("1,5\t2\n3,5\t4\n", {"column_1": [1.5, 3.5], "column_2": [2, 4]}),
        ("1,5 2,5\n3,5 4,25\n", {"column_1": [1.5, 3.5], "column_2": [2.5, 4.25]}),
        ("a;1,5\nb;2,5\n", {"column_1": ["a", "b"], "column_2": [1.5, 2.5]}),
        ("x;Preis, netto\n1;1,5\n2;2,5\n", {"x": [1, 2], "Preis, netto": [1.5, 2.5]}),
        ("1,2\n3,4\n", {"column_1": [1, 3], "column_2": [2, 4]}),
        ("1650,3\n", {"column_1": [1650], "column_2": [3]}),
        ("1,NA\n3,4\n", {"column_1": [1, 3], "column_2": [None, 4]}),
        ("2020,5\n1650,3\n", {"column_1": [2020, 1650], "column_2": [5, 3]}),
        (
            "land,2019,2020\nA,1.5,2\nB,3,4\n",
            {"land": ["A", "B"], "2019": [1.5, 3], "2020": [2, 4]},
        ),
        ("0,1\n0.5,2.5\n1.5,3.5\n", {"0": [0.5, 1.5], "1": [2.5, 3.5]}),
        ("0,1\n1,0\n", {"column_1": [0, 1], "column_2": [1, 0]}),
        ("label,text\nham,hi\nham,yo\n", {"label": ["ham", "ham"], "text": ["hi", "yo"]}),
        ("ham,hi\nham,yo\n", {"column_1": ["ham", "ham"], "column_2": ["hi", "yo"]}),
        (",y\n0,a\n1,b\n", {"column_1": [0, 1], "y": ["a", "b"]}),
        ("a,a,,a_2\n1,2,3,4\n", {"a": [1], "a_3": [2], "column_3": [3], "a_2": [4]}),
        ("^a.*$,*\n1,x\n", {"^a.*$_": [1], "*_": ["x"]}),
        ("x y\n1 5 0\n2 6 0\n3 7 0\n", {"column_1": [1, 2, 3], "x": [5, 6, 7], "y": [0, 0, 0]}),
        ('a,b\n5" nail,1\n"x" y,2\n7",3\n', {"a": ['5" nail', '"x" y', '7"'], "b": [1, 2, 3]}),
        ('a,b,c\n1,"x,2\n3,y",4\n', {"a": [1, 3], "b": ['"x', 'y"'], "c": [2, 4]}),
        ('a,b\n1,"x,\n""y"""\n2,z\n', {"a": [1, 2], "b": ['x,\n"y"', "z"]}),
    ],
)
def test_files_that_invite_a_misreading(read, content, expected):
    assert columns(read(content)) == expected


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("utf-8", ["é", "ß"]),
        ("utf-8-sig", ["Zürich", "東京"]),
        ("utf-32", ["Zürich", "東京"]),
        ("cp1252", ["München", "5 € each"]),
        ("cp1252", ["São Paulo", "Niño"]),
        ("cp1252", ["£5 each", "m²"]),
        ("cp1252", ["20°C", "5 µg"]),
        ("utf-8", ["£5 each", "m²"]),
        ("cp1252", ["café", "tea"]),
        ("cp1252", ["Århus", "Tromsø"]),
        ("cp1250", ["Łódź Śródmieście", "Białystok żółty"]),
        ("cp1251", ["Москва", "Новосибирск"]),
        ("cp1253", ["Αθήνα", "Θεσσαλονίκη"]),
        ("cp932", ["東京都の住宅", "大阪府のマンション"]),
        ("gbk", ["北京市朝阳区", "上海市浦东新区"]),
    ],
)
def test_encodings_of_short_files(read, encoding, words):
    text = "name,n\n" + "".join(f"{word},1\n" for word in words)
    assert columns(read(text.encode(encoding)))["name"] == words


def test_json_lines_may_hold_the_nan_that_python_writes(read):
    lines = (json.dumps({"x": x, "kind": "a: NaN,"}) for x in (1.5, float("nan")))
    assert columns(read("\n".join(lines))) == {"x": [1.5, None], "kind": ["a: NaN,"] * 2}


@pytest.mark.parametrize(("separator", "mark"), [",|", ",;", "\t,", ";,"])
@pytest.mark.parametrize("title", ["", "Films\n\n"])
def test_a_list_in_every_row_is_not_taken_for_columns(read, separator, mark, title):
    tags = mark.join(["Action", "Comedy", "Drama", "War"])
    rows = "".join(f"{i}{separator}{tags}\n" for i in range(200))
    table = read(f"{title}n{separator}tags\n{rows}")
    assert columns(table) == {"n": list(range(200)), "tags": [tags] * 200}


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("Region,Sales,,Cost,\n,2023,2024,2023,2024", "2023", "2024"),
        ("Region,Sales,,Cost,\n,net,gross,net,gross", "net", "gross"),
        (",Sales,Sales,Cost,Cost\nRegion,Q1,Q2,Q1,Q2", "Q1", "Q2"),
    ],
)
def test_a_header_of_two_rows_is_joined(read, header, first, second):
    table = read(f"{header}\nN,10.5,11,3,4\nS,12,13.5,5,6\nE,9,8,2,1\n")
    names = [f"{group} {name}" for group in ("Sales", "Cost") for name in (first, second)]
    assert (table.values.columns, table.height) == (["Region", *names], 3)
    assert table.notes == ["Joined the names in rows 1 and 2."]


@pytest.mark.parametrize("header", ["name,q1,q2,q3,", "name,q,q,q,remark"])
def test_a_first_row_that_counts_up_is_not_joined_to_the_header(read, header):
    table = read(f"{header}\nAnn,1,2,3,late\nBo,2,2,1,\nCy,3,1,1,\nDi,1,3,2,\n")
    assert columns(table)["name"] == ["Ann", "Bo", "Cy", "Di"]


def test_a_row_that_was_cut_off_after_its_first_number_is_named(read):
    assert "too few cells" in read("a,b,c\n1,2,3\n4,5,6\n7").notes[0]


def test_a_file_with_an_unusual_separator_says_how_to_split_it(read):
    with pytest.raises(InputError, match=r"only column is 'a~b'.*--separator"):
        read("a~b\n1~2\n").column("price")


def test_a_company_called_total_is_data(read):
    table = read("firm,sales\nShell,10\nBP,20\nTotal,17\n")
    assert columns(table)["firm"] == ["Shell", "BP", "Total"]
    assert "kept as data" in table.notes[0]
    assert read("firm,sales\nShell,10\nTotal,10\nBP,20\n").height == 3


@pytest.mark.parametrize(
    "last", ["Average,b,2020,20", "Max,,2020,5", "SD,,1,1", ",b,2020,7", "12%,,1,1"]
)
def test_a_last_row_that_only_looks_like_a_summary_is_data(read, last):
    assert (
        read("k,l,year,x\nAverage,a,2020,10\nGood,b,2020,30\nPoor,a,2020,20\n" + last).height == 4
    )


def test_subtotals_are_skipped_where_they_add_up(read):
    table = read("k,x\nA,1\nA,2\nA Total,3\nB,4\nB,6\nB Total,10\nC,8\nC Total,8\nGrand Total,21\n")
    assert columns(table)["x"] == [1, 2, 4, 6, 8]
    assert table.notes == ["Skipped 4 total rows: 4, 7, 9, 10 (--all-rows keeps such rows)."]


def test_rows_keep_the_numbers_that_the_user_sees(read):
    table = read("Title\n\n" + CLEAN.replace("Lima", "\nLima"))
    assert [table.place(i) for i in range(3)] == [f"table.csv, row {row}" for row in (4, 6, 7)]
    assert table.place(1).endswith("table.csv, row 6")


def test_short_rows_are_kept_and_named(read):
    table = read(CLEAN.replace("70.5,", ""))
    assert table.height == 3
    assert table.notes == ["1 row had too few cells, and the last ones are read as missing: 3."]


def test_options_overrule_the_guesses(read):
    assert columns(read("1,2\n3,4\n", header=True)) == {"1": [3], "2": [4]}
    assert read("a,b\nc,d\n", header=False).height == 2
    assert columns(read("1,5\n2,5\n", separator="semicolon")) == {"column_1": [1.5, 2.5]}
    assert columns(read(b"a\n\xe8\n", encoding="cp1250")) == {"a": ["č"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        ("a|b,1\nc|d,2\n", "--separator comma or --separator bar"),
        (zipped("a.csv", "b.csv"), "holds 'a.csv' and 'b.csv'"),
        ("a,b\nx,1,200\ny,950\nz,2,300\n", "put quotes around"),
        ("a,b,c\n", "only a header"),
        (bytes(range(256)) * 9, "binary data"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(200)), "binary data"),
        (b"PK\x03\x04 and no more", "cannot be opened as a workbook"),
        (b"PAR1 and no more", "not a whole Parquet file"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
        ('{"a": 1}\n{"a": \n', "line 2, is not valid JSON"),
        ('# rows\n{"a": 1, "b": 2}\n', "line 1, is not valid JSON"),
        ("<!DOCTYPE html><table>", "not a table"),
        (CLEAN.replace("Lima", "Lima, Peru"), "row 3: 4 cells"),
        ("a,b\n1,5,2\n3,5,4\n", "header in row 1 has 2 names"),
        (",".join(["1"] * 20_001), "20,001 columns"),
        ("a,b\n1," + "x" * 1_000_001, "longer than the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_read_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["table.csv", "xl/worksheets/sheet1.xml"])
def test_a_zip_that_is_damaged_within_is_refused(read, name):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, CLEAN)
        if name.endswith(".xml"):
            archive.writestr("[Content_Types].xml", "")
    damaged = bytearray(packed.getvalue())
    damaged[30 + len(name)] = 0xFF
    with pytest.raises(InputError, match=r"damaged|cannot be opened"):
        read(bytes(damaged))


def test_a_byte_order_mark_is_kept_when_the_encoding_is_given(read):
    assert read("\ufeff" + CLEAN, encoding="utf-8").wants_bom
    assert not read(CLEAN, encoding="utf-8").wants_bom


def test_an_archive_that_unpacks_without_end_is_refused(read, monkeypatch):
    monkeypatch.setattr("thalweg.tables.limits.ALWAYS_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to over 200 times"):
        read(gzip.compress(b"1,2\n" * 500_000), memory=1)


@pytest.mark.parametrize(
    "rows", ["a,1\nb,2\nTotal,3\n", "a,1\nb,2\nSum,3\nc,4\n", ",kg\na,1\nb,2\nc,4\n"]
)
def test_a_row_that_only_looks_like_a_total_or_units_can_be_kept(read, rows):
    skipping, keeping = (read("firm,sales\n" + rows, all_rows=keep) for keep in (False, True))
    assert skipping.height + 1 == keeping.height == rows.count("\n")
    assert "--all-rows" in skipping.notes[0]


@pytest.mark.parametrize("rows", [",,-\nRome,-,5\n", "Rome,-,-\n", ",NA,NA\n", ",000,$1000\n"])
def test_a_first_row_with_missing_values_is_not_taken_for_units(read, rows):
    assert read("town,area,price\n" + rows + BODY).height == (rows + BODY).count("\n")


@pytest.mark.parametrize("row", ["All,60,100\n", "All Saints,70.17,150\n"])
def test_a_last_row_called_all_that_sums_up_nothing_stays(read, row):
    assert read(CLEAN + row).height == 4


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(
    "summary",
    [
        lambda rows: rows.groupby("firm").agg({"sales": ["mean", "max"], "cost": "sum"}),
        lambda rows: rows.groupby(["firm", "shop"]).agg({"sales": ["mean", "max"]}),
        lambda rows: rows.groupby("year").agg({"sales": ["mean"], "cost": ["sum"]}),
        lambda rows: rows.pivot_table(["sales", "cost"], "year", "shop"),
        lambda rows: rows.pivot_table(["sales", "cost"], "year", ["firm", "shop"]),
    ],
)
def test_pandas_columns_of_several_levels_are_named_and_leave_no_row(tmp_path, summary, suffix):
    keys = [list("abcd"), [1, 2], range(2019, 2024)]
    rows = pd.MultiIndex.from_product(keys, names=["firm", "shop", "year"]).to_frame(index=False)
    frame = summary(rows.assign(sales=rows.index * 1.5, cost=rows.index % 7 + 0.5))
    (frame.to_csv if suffix == ".csv" else frame.to_excel)(path := tmp_path / f"t{suffix}")
    frame.columns = [" ".join(map(str, levels)) for levels in frame.columns]
    assert columns(read_table(path)) == frame.reset_index().to_dict("list")


def test_a_row_with_only_its_label_is_no_name_of_an_index(read):
    assert columns(read(",a,b\nx,1,2\ny,,\nz,3,4\n"))["a"] == [1, None, 3]


def measured(height):
    steps = pd.Series(range(height))
    return pd.DataFrame(
        {"kind": steps.mod(3).map("abc".__getitem__), "x": steps**2 % 97 / 10, "n": steps**3 % 13}
    )


@pytest.mark.parametrize("height", [14, 20_000])
@pytest.mark.parametrize(
    "save",
    [
        lambda rows: pd.concat([rows, rows.describe()]).to_csv(),
        lambda rows: pd.concat([rows, rows.describe().round(2)]).to_csv(sep=";", decimal=","),
        lambda rows: pd.concat([rows, rows.describe(include="all")]).to_csv(),
        lambda rows: pd.concat([rows, rows.describe(percentiles=[0.025, 0.9])]).to_csv(),
        lambda rows: pd.concat([rows, rows.describe()]).to_csv(index=False),
        lambda rows: pd.concat([rows, rows.describe()], ignore_index=True).to_csv(),
        lambda rows: pd.concat([rows, rows[["x", "n"]].agg(["mean"])]).to_csv(index=False),
        lambda rows: pd.concat([rows, rows[["x", "n"]].agg(["mean"])])[["x", "n"]].to_csv(
            index=False
        ),
    ],
)
def test_statistics_below_a_table_are_skipped(read, save, height):
    rows = measured(height)
    table = read(text := save(rows), memory=1 << 16)
    assert table.values.select("x", "n").rows() == list(zip(rows.x, rows.n, strict=True))
    assert "statistics" in table.notes[0]
    assert read(text, all_rows=True).height == text.count("\n") - 1


@pytest.mark.parametrize(
    "text",
    [
        measured(14).describe().to_csv(),
        pd.concat([measured(14), measured(30).describe()]).to_csv(index=False),
        measured(14).to_csv(index=False) + ",4.125,6.75\n",
        "n,k\n" + "12,a\n" * 19 + "500,b\n",
        "a,b\n0,0\n0,1\n1,0\n1,1\n0.5,0.5\n",  # the centre of a design
        "kind,x,n\na,1,1\nb,2,1\na,1,2\nb,1,1\na,1.25,1.25\n",  # filled in with means
    ],
    ids=range(6),
)
def test_rows_that_only_look_like_statistics_stay(read, text):
    assert read(text).height == text.count("\n") - 1


@pytest.mark.parametrize(
    ("second", "row"),
    [
        ("town,price,area\n" + BODY, 92),
        ("\nregion,rate,people\n" + BODY * 30, 93),
        ("\n\nday,area\n" + "Monday,5\n" * 70, 94),
    ],
)
def test_a_second_table_is_not_read_under_the_names_of_the_first(read, second, row):
    text = CLEAN + BODY * 29 + second
    with pytest.raises(InputError, match=f"row {row}: a second table"):
        read(text)
    assert read(text, all_rows=True).height > 90


@pytest.mark.parametrize("row", ["Rome,pending,pending", "Rome,ask,7", "The north,,", "Rome,NA,?"])
def test_a_row_without_values_after_a_gap_starts_no_table(read, row):
    assert read(f"{CLEAN}{BODY * 9}\n{row}\n{BODY}").height == 34


@pytest.mark.parametrize(
    ("cells", "values"),
    [("<0.5,<2", (0.5, 2)), ("<LOD,>ULQ", (None, None)), ("Pending,pending", (None, None))],
)
def test_results_after_a_gap_are_no_names(read, cells, values):
    body = "".join(f"s{i},{i}.5,{i}\n" for i in range(20))
    assert read(f"sample,x,y\n{body}\nt,{cells}\n{body}").values.row(20) == ("t", *values)


def test_the_same_names_in_capitals_start_no_other_table(read):
    body = "".join(f"s{i},{i}.5,{i}\n" for i in range(20))
    assert read(f"sample,x,y\n{body}\nSAMPLE,X,Y\n{body}").values.row(-1) == ("s19", 19.5, 19)


@pytest.mark.parametrize("label", ["s{}", "2024-01-1{}", "Oslo"])
def test_a_row_labelled_like_the_others_is_no_header(read, label):
    body = "".join(f"{label.format(i)},{i}.5,{i}\n" for i in range(9)) * 3
    values = read(f"sample,x,y\n{body}\n{label.format(9)},ND,BDL\n{body}").values
    assert (values.height, values.row(27)[1:]) == (55, (None, None))
    assert read(f"sample,x,y\n{body}\n{label.format(9)},ND,BDL\n").height == 28


@pytest.mark.parametrize("title", ["", "People\n", "People,,\n\n", "People\nBy region\n"])
@pytest.mark.parametrize("header", ["region,rate,people", "town,2022,2023"])
def test_a_second_table_may_have_a_title_or_years_for_names(read, title, header):
    body = "".join(f"T{i},{i}.5,{i}\n" for i in range(30))
    with pytest.raises(InputError, match="a second table"):
        read(f"town,2020,2021\n{body}\n{title}{header}\n{body}")


def test_a_first_row_labelled_like_the_others_is_not_units(read):
    body = "".join(f"s{i},{i}.5,{i}\n" for i in range(2, 30))
    assert read(f"sample,x,y\ns1,ND,BDL\n{body}").values.row(0) == ("s1", None, None)
    assert read(f"sample,x,y\nname,kg,cm\n{body}").values.row(0) == ("s2", 2.5, 2)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("town,2020,2021", "town,2022,2023"),
        (",2020,2021", "\n,2022,2023"),
        ("town,2020-01,2020-02", "\ntown,2020-03,2020-04"),
    ],
)
def test_further_periods_below_the_first_are_a_second_table(read, first, second):
    body = "".join(f"T{i},{i}.5,{i}\n" for i in range(30))
    with pytest.raises(InputError, match="a second table"):
        read(f"{first}\n{body}{second}\n{body}")
    assert read(f"{first}\n{body}\n,1999,7\n{body}").values.row(30) == (None, 1999, 7)


@pytest.mark.parametrize(
    "start", ["#123 refund", "*refund*", "Note: refund", "Total waste of money"]
)
@pytest.mark.parametrize("labelled", [0, 30])
def test_messages_that_await_a_label_are_no_remarks(tmp_path, start, labelled):
    lines = [f"please refund my order number {i},{'billing' * (i < labelled)}" for i in range(40)]
    lines[labelled or 2] = start + ","
    (tmp_path / "t.csv").write_text("\n".join(["text,team", *lines]))
    assert read_table(tmp_path / "t.csv").height == 40


@pytest.mark.parametrize("step", [1.93, -1.93])
def test_wavelengths_beside_the_names_of_samples_are_a_header(tmp_path, step):
    names = [f"{400.5 + step * j:.2f}" for j in range(20)]
    rows = [[f"s{i}", *(f"{(i + 2) * j % 7 / 9 + i:.3f}" for j in range(20))] for i in range(5)]
    (tmp_path / "t.csv").write_text("\n".join(map(",".join, [["sample", *names], *rows])))
    assert read_table(tmp_path / "t.csv").header == ("sample", *names)


@pytest.mark.parametrize(
    ("blanks", "footer"),
    [
        (0, "* with tax"),
        (0, "Notes:\nfrom the shop"),
        (30, "Source: the shop"),
        (30, "\n* with tax"),
    ],
)
def test_a_footnote_below_long_texts_or_blank_values_is_still_skipped(tmp_path, blanks, footer):
    lines = [f"please refund my order of last week {i},{'5' * (i >= blanks)}" for i in range(40)]
    (tmp_path / "t.csv").write_text("\n".join(["text,stars", *lines[::-1], footer]))
    assert read_table(tmp_path / "t.csv").height == 40


@pytest.mark.parametrize("sign", ["$", "R$", "₽", "₩"])
def test_amounts_in_any_currency_are_told_from_names(read, sign):
    rows = "".join(f"{firm},{sign}{100 * i}\n" for i, firm in enumerate("ABCDE", 1))
    assert read(rows).height == 5
    assert read(f"firm,sales\n{rows}Total,{sign}170\n").height == 6
    assert read(f"firm,sales\n{rows}Average,{sign}300\n").height == 5


@pytest.mark.parametrize(
    ("last", "kept"), [("Class average,3", 0), ("Team totals,15", 0), ("Below average,1", 1)]
)
def test_a_summary_may_say_whose_it_is(read, last, kept):
    assert read(f"who,mark\na,1\nb,2\nc,3\nd,4\ne,5\n{last}\n").height == 5 + kept


def test_two_columns_between_semicolons_may_have_spaces_in_their_dates(read):
    table = read("Datum;Tržba\n" + "".join(f"{day}. 1. 2024;{day * 37}\n" for day in range(1, 29)))
    assert [column.type for column in table.columns] == ["date", "number"]


def test_a_message_that_awaits_its_label_is_no_comment(read):
    assert read("text,label\nsee you,\n# 1 prize,\ncall me,\nfree cash,\n").height == 4
