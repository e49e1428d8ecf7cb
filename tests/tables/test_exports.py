"""Exports whose header has further rows read as the same table under a plain header does."""

import pytest

IDS = ",".join(f'"{{""ImportId"":""QID{i}""}}"' for i in range(3))
HEADERS = {
    "qualtrics": f"who,a,b\nYour name?,How many?,And now?\n{IDS}\n",
    "canvas": "who,a,b\n    Points Possible,10.00,(read only)\n",
    "canvas, with grades held back": "who,a,b\n,Manual Posting,\n    Points Possible,10.00,20.00\n",
    "a teacher's own": "Class 7\n\nwho,a,b\nOut of,10,20\n",
    "surveymonkey": "who,a,b\n,Response,Open-Ended Response\n",
}


@pytest.mark.parametrize("header", HEADERS.values(), ids=HEADERS)
@pytest.mark.parametrize("cells", ["{0},1{0}", "yes,no"])
@pytest.mark.parametrize("height", [1, 2, 30])
def test_further_header_rows_are_no_data(read, header, cells, height):
    body = "".join(f"s{i},{cells.format(i)}\n" for i in range(height))
    table = read(header + body)
    assert table.values.equals(read("who,a,b\n" + body, header=True).values)
    assert "for the header" in " ".join(table.notes)


@pytest.mark.parametrize("height", [1, 30])
@pytest.mark.parametrize("kinds", ['"","","Avg"', '"","",""'])
def test_a_logger_s_first_line_is_no_header(read, height, kinds):
    top = '"TOA5","Hill","CR1000","12","Std.32","CPU:a.CR1","56","Hourly"\n'
    top += f'"TIMESTAMP","RECORD","AirT"\n"TS","RN","Deg C"\n{kinds}\n'
    table = read(top + "".join(f'"2024-03-01 10:{i:02}:00",{i},{i}.5\n' for i in range(height)))
    assert table.values.columns == ["TIMESTAMP", "RECORD", "AirT"]
    assert table.values["AirT"].to_list() == [i + 0.5 for i in range(height)]


@pytest.mark.parametrize("age", ["young", "31"])
def test_choices_are_named_after_their_question(read, age):
    header = "ID,Happy?,Colours,,Age\n,Response,Red,Blue,Open-Ended Response\n"
    table = read(header + "".join(f"{i},1,1,,{age}\n" for i in range(9)))
    assert table.values.columns == ["ID", "Happy?", "Colours Red", "Colours Blue", "Age"]
    assert table.height == 9


def test_rows_that_only_use_such_words_stay(read):
    assert read("id,outcome\n,Response\n2,Relapse\n3,Response\n").height == 3
    assert read("rule,n\nMin points,1\nMax points,9\nBonus,2\n").height == 3
    assert read("who,a\nOut of,10\nAnn,7\nBo,9\n", all_rows=True).height == 3


def test_the_most_points_are_data_beside_the_fewest(read):
    assert read("metric,a,b\nMax points,30,28\nMin points,3,2\nMean points,12,14\n").height == 3
