import json

import pytest

from thalweg.cli import run


@pytest.fixture
def thalweg(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        assert run(line.split()) == status
        out, err = capsys.readouterr()
        return (json.loads(out) if "--json" in line else out), err

    return command


def test_cost_shows_the_arithmetic(thalweg):
    out, _ = thalweg("cost houses --w 0.2 --b 0")
    assert ["2,104", "400", "420.8", "20.8", "432.64"] in [line.split() for line in out.split("\n")]
    assert "J = 19,075.1 / (2 × 5) = 1,907.51" in out


def test_cost_compares_lines(thalweg, tmp_path):
    (tmp_path / "line.txt").write_text("1,1\n2,2\n3,3\n")
    result, notes = thalweg("cost line.txt --w 0.5 --w 1 --w 0 --rows 2 --json")
    assert [line["cost"] for line in result["lines"]] == pytest.approx([3.5 / 6, 0, 14 / 6])
    assert result["target"] == "column_2" and "the last column" in notes
    assert "1·column_1 0 lowest" in " ".join(thalweg("cost line.txt --w 0.5 --w 1")[0].split())


@pytest.mark.parametrize("name", ["", "id", "rownames"])
def test_a_row_number_is_no_feature_unless_named_or_alone(thalweg, tmp_path, name):
    (tmp_path / "sorted.csv").write_text(f"{name},x,y\n1,1,2\n2,2,5\n3,4,8\n4,5,9\n")
    result, notes = thalweg("descend sorted.csv --json")
    assert result["columns"] == ["x"] and "row number" in notes
    assert result["optimum"]["b"] == pytest.approx(0.9)
    assert thalweg("cost sorted.csv --w 2 --json")[0]["cost"] == pytest.approx(2 / 8)
    [alone] = thalweg("cost sorted.csv --drop x --w 2 --json")[0]["columns"]
    assert thalweg(f"cost sorted.csv -x {alone} -x x --w 0,2 --json")[0]["columns"] == [alone, "x"]


def test_an_unnamed_feature_may_count_upwards(thalweg, tmp_path):
    (tmp_path / "plane.txt").write_text("1,5,7\n2,3,7\n3,8,14\n4,1,9\n")
    assert thalweg("cost plane.txt --w 2,1 --json")[0]["cost"] == 0


def test_descend_explains_itself(thalweg):
    out, _ = thalweg("descend houses --alpha 0.01")
    assert "diverged" in out and "4.21e-7" in out
    result, _ = thalweg("descend houses --alpha 1e-7 --steps 1500 --json")
    assert not result["converged"] and result["history"]["step"][-1] == 1500
    assert result["optimum"]["b"] == pytest.approx(26.7898805)


def test_classes_blanks_and_text_are_dealt_with_aloud(thalweg, tmp_path):
    rows = "".join(f"{k},{'ab'[k % 2]},{'yes' if k % 3 and k > 4 else 'no'}\n" for k in range(20))
    (tmp_path / "t.csv").write_text(f"hours[\x1b],group,passed\n{rows},a,no\n")
    out, notes = thalweg("descend t.csv --scale -o page.html")
    assert "converged" in out and "\x1b" not in out
    for words in ("1 where passed is yes", "1 row with a blank (first: t.csv, row 22)", "group"):
        assert words in notes
    assert "log loss" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("cost houses --w 0,2", "give 1 number"),
        ("cost houses --w 1 --w 2 --b 1 --b 2 --b 3", "one each"),
        ("cost houses --loss hinge", "loss must be"),
        ("descend penguins", "3 different values"),
        ("descend houses --alpha -1", "alpha must be"),
        ("descend houses -x aera", "Did you mean 'area'"),
        ("descend t.csv -o t.csv", "is an input"),
    ],
)
def test_mistakes(thalweg, tmp_path, line, words):
    (tmp_path / "t.csv").write_text("x,y\n1,2\n2,5\n")
    assert words in thalweg(line, status=2)[1]
