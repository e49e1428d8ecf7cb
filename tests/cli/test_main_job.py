import csv
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from thalweg.cli.scores import print_scores

LINEAR = ("--model", "linear", "--no-report")
SHOPS = "id,area,town,sales\n" + "".join(
    f"{i:03},{10 + i * 7 % 23},{'ABC'[i % 3]},{3 * (10 + i * 7 % 23) + 5 * (i % 3) + 1}\n"
    for i in range(40)
)


def records(text, separator=","):
    return list(csv.DictReader(io.StringIO(text), delimiter=separator))


@pytest.fixture
def shops(thalweg):
    Path("shops.csv").write_text(SHOPS)
    assert thalweg("train", "shops.csv", "-t", "sales", *LINEAR).status == 0
    return "shops.thalweg"


def test_five_houses_train_and_say_what_they_cannot_tell(thalweg):
    trained = thalweg("train", "houses", *LINEAR)
    assert "price = 26.7899 + 0.165119 × area" in trained.out
    assert "guessing the mean" in trained.out
    assert "5 rows can suggest a trend" in trained.err


def test_the_portland_house(thalweg, reference):
    thalweg("train", reference / "course/ex1data2.txt", "-t", "column_3", *LINEAR)
    [row] = thalweg("predict", "ex1data2.thalweg", "column_1=1650", "column_2=3", "--json").json
    assert row["prediction"] == pytest.approx(293_081.46, abs=0.005)
    assert row["low"] < row["prediction"] < row["high"]


def test_json_of_train_and_inspect(thalweg, shops):
    facts = thalweg("train", "shops.csv", "-t", "SALES", *LINEAR, "--json").json
    assert (facts["rows"], facts["task"], facts["model"]) == (40, "regression", "linear")
    assert facts["test"]["rmse"] < 1e-9 < facts["baseline"]["rmse"]
    assert [column["used"] for column in facts["columns"]] == [False, True, True, False]
    assert facts["columns"][0]["reason"] == "it looks like an ID or a row number"
    assert thalweg("inspect", shops, "--json").json["test"] == facts["test"]
    columns = thalweg("inspect", "shops.csv", "--json").json["columns"]
    assert columns[1]["mean"] == pytest.approx(pl.read_csv("shops.csv")["area"].mean())
    assert [(c["type"], c["missing"]) for c in columns[1:3]] == [("number", 0), ("category", 0)]


def test_predict_keeps_the_rows_and_flags_the_strange_ones(thalweg, shops):
    Path("new.csv").write_text("Town;note;AREA;prediction\nb;007;20,5;x\nZ;;12;y\nA;=1+1;900;z\n")
    rows = records(thalweg("predict", shops, "new.csv").out, ";")
    assert list(rows[0])[4:] == ["thalweg_prediction", "low", "high", "warning"]
    assert [row["note"] for row in rows] == ["007", "", "'=1+1"]
    assert [row["prediction"] for row in rows] == ["x", "y", "z"]
    assert float(rows[0]["thalweg_prediction"].replace(",", ".")) == pytest.approx(67.5)
    assert rows[0]["warning"] == ""
    assert "town is a category not seen" in rows[1]["warning"]
    assert "area is outside the training range (10 to 32)" in rows[2]["warning"]


def test_a_terminal_gets_a_table_without_escape_codes(thalweg, shops, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = thalweg("predict", shops, "area=20", "town=\x1b[2J[red]A").out
    assert "\\x1b[2J[red]A" in shown
    assert "\x1b" not in shown
    assert "," not in shown.splitlines()[0]


def test_a_folder_with_an_equals_sign_is_no_pair(thalweg, shops):
    Path("year=2024").mkdir()
    pl.read_csv("shops.csv").write_parquet("year=2024/a.parquet")
    assert len(thalweg("predict", shops, "year=2024/*.parquet", "--json").json) == 40


def test_evaluate_and_explain(thalweg, shops):
    assert thalweg("evaluate", shops, "shops.csv", "--json").json["test"]["r2"] == pytest.approx(1)
    assert "at training" in thalweg("evaluate", shops, "shops.csv").out
    told = thalweg("explain", shops, "shops.csv", "--row", 3, "--json").json
    total = told["typical"] + sum(part["contribution"] for part in told["contributions"])
    assert total == pytest.approx(told["prediction"]) == 83
    assert "(a typical row)" in thalweg("explain", shops, "area=12", "town=B").out


def test_explain_shows_a_rounding_error_as_no_contribution(thalweg):
    rows = [(i % 7, i % 11, 0.1 * (i % 7) + 1e-9 * (i % 11)) for i in range(77)]
    pl.DataFrame(rows, ["x", "z", "y"], orient="row").write_csv("exact.csv")
    thalweg("train", "exact.csv", "-t", "y", "--model", "linear", "--keep", "x", "--no-report")
    lines = thalweg("explain", "exact.thalweg", "x=6", "z=1").out.splitlines()
    assert ["z", "1", "0"] in [line.split() for line in lines]


def test_explain_says_why_a_guess_owes_nothing_to_any_column(thalweg, shops):
    pl.DataFrame({"x": [0, 1] * 20, "y": [1.5, 1.5, 7, 7] * 10}).write_csv("noise.csv")
    thalweg("train", "noise.csv", "-t", "y", "--no-report")
    assert "This model guesses" in thalweg("explain", "noise.thalweg", "x=1").err
    assert "guesses" not in thalweg("explain", shops, "shops.csv").err


def test_explain_tells_how_to_reach_the_row_that_anomalies_named(thalweg, shops):
    odd = SHOPS.replace("\n020,12,", "\n\n020,900,")
    Path("new.csv").write_text("Shops in 2024\n\n" + odd)
    [oddest] = thalweg("anomalies", "new.csv", "--top", 1, "--no-report", "--json").json["ranking"]
    assert oddest["row"] == 25
    mistaken = thalweg("explain", shops, "new.csv", "--row", 25)
    assert mistaken.out.startswith("Row 25 of the data (new.csv, row 29):")
    assert "give --row 21 for new.csv, row 25." in mistaken.err
    told = thalweg("explain", shops, "new.csv", "--row", 21, "--json").json
    assert (told["row"], told["file"], told["file_row"]) == (21, "new.csv", 25)
    assert told["contributions"][0]["value"] == "900"
    past_the_end = thalweg("explain", shops, "new.csv", "--row", 44)
    assert "give --row 40 for new.csv, row 44." in past_the_end.err


def test_explain_gives_the_row_in_each_of_several_files(thalweg, shops):
    Path("more.csv").write_text(SHOPS)
    told = thalweg("explain", shops, "shops.csv", "more.csv", "--row", 3)
    assert "--row 2 for shops.csv, row 3 and --row 42 for more.csv, row 3." in told.err


def test_explain_gives_one_number_where_the_two_agree(thalweg, shops):
    pl.read_csv("shops.csv").write_parquet("shops.parquet")
    for data in (["shops.parquet", "--row", 1], ["area=12", "town=B"]):
        told = thalweg("explain", shops, *data)
        assert told.out.startswith("Row 1: sales is")
        assert not told.err


def test_classes_get_a_confusion_matrix_and_probabilities(thalweg):
    trained = thalweg("train", "penguins", "--model", "logistic", "--no-report")
    assert "Confusion matrix" in trained.out
    assert "guessing the commonest class" in trained.out
    row = thalweg("predict", "penguins.thalweg", "penguins", "--json").json[0]
    assert list(row)[-5:] == ["prediction", "p_Adelie", "p_Chinstrap", "p_Gentoo", "warning"]
    assert row["p_Adelie"] + row["p_Chinstrap"] + row["p_Gentoo"] == pytest.approx(1)


def test_files_that_are_passed_on_name_no_folder(thalweg):
    for year in ("2023", "2024"):
        Path("secret", year).mkdir(parents=True)
        Path("secret", year, "shops.csv").write_text(SHOPS + "\n999,tbd,A,5\n")
    facts = thalweg("train", "secret/*/*.csv", "-t", "sales", "--model", "linear", "--json").json
    assert facts["source"] == "2023/shops.csv and 1 other"
    written = thalweg("reduce", Path("secret/2024/shops.csv").resolve(), "--json").json
    for name in (facts["file"], facts["report"], written["file"], written["report"]):
        assert not re.search(b"secret.202", Path(name).read_bytes())


def test_a_level_may_be_a_percentage(thalweg, shops):
    assert thalweg("train", "houses", *LINEAR, "--level", "80%", "--json").json["level"] == 0.8
    ask = ("predict", "houses.thalweg", "area=1500", "--level")
    assert thalweg(*ask, "50%").out == thalweg(*ask, "0.5").out != thalweg(*ask, "0.8").out


def test_scores_without_units_have_four_decimals(capsys):
    print_scores({"model": {"rmse": 3.276e-5, "r2": -3.276e-5}}, ["rmse", "r2"])
    assert capsys.readouterr().out.split() == ["model", "RMSE", "3.276e-05", "R²", "0"]


def test_a_model_that_holds_training_rows_says_so(thalweg, shops):
    knn = ("train", "shops.csv", "-t", "sales", "--model", "knn", "-o", "k.thalweg", "--no-report")
    assert "contains training rows" in thalweg(*knn).out
    assert "contains training rows" in thalweg(*knn, "--json").err
    assert "contains training rows" in thalweg("inspect", "k.thalweg").out
    assert "contains training rows" not in thalweg("inspect", shops).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "shops.csv"], "--target"),
        (["train", "shops.csv", "-t", "sails"], "Did you mean 'sales'"),
        (["train", "shops.csv", "-t", "town", "--model", "linear"], "--model logistic"),
        (["train", "shops.csv", "-t", "sales", "--model", "forest"], "'ridge'"),
        (["train", "shops.csv", "-t", "sales", "--level", "90"], "between 0 and 1"),
        (["train", "shops.csv", "-t", "sales", "-o", "shops.csv"], "is an input"),
        (["train", "sh*.csv", "-t", "sales", "-o", "./shops.csv"], "is an input"),
        (["predict", "shops.thalweg", "shops.csv", "-o", "shops.csv"], "is an input"),
        (["train", "houses", "-o", "shops.csv"], "End it in .thalweg"),
        (["train", "houses", "-o", "-"], "standard output"),
        (["descend", "houses", "-o", "shops.csv"], "End it in .html"),
        (["predict", "shops.thalweg", "shops.thalweg"], "is a model file"),
        (["predict", "shops.thalweg", "area=3"], "needs 'town'"),
        (["predict", "shops.thalweg", "area=big", "town=A"], "not a number"),
        (["predict", "shops.csv", "shops.csv"], "not a Thalweg model"),
        (["explain", "shops.thalweg", "shops.csv", "--row", "41"], "only 40 rows"),
        (["evaluate", "shops.thalweg", "houses"], "needs 'town'"),
    ],
)
def test_a_mistake_is_one_message_and_loses_nothing(thalweg, shops, arguments, message):
    outcome = thalweg(*arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert Path("shops.csv").read_text() == SHOPS


def test_a_name_that_we_chose_replaces_only_our_own_file(thalweg):
    for name in ("houses.thalweg", "houses-2.html"):
        Path(name).write_text("mine")
    for _ in range(2):
        facts = thalweg("train", "houses", "--json").json
        assert (facts["file"], facts["report"]) == ("houses-2.thalweg", "houses-2-2.html")
    assert Path("houses.thalweg").read_text() == Path("houses-2.html").read_text() == "mine"


def test_a_dash_is_standard_output_and_a_device_gets_no_page(thalweg, shops):
    assert len(records(thalweg("predict", shops, "shops.csv", "-o", "-").out)) == 40
    assert thalweg("train", "houses", "-o", os.devnull, "--json").json["report"] is None
    assert sorted(os.listdir()) == ["shops.csv", shops]


def test_a_read_only_folder_is_refused_before_training(thalweg, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anywhere
    monkeypatch.setattr("thalweg.cli.train.train_on", None)
    assert "read-only" in thalweg("train", "houses").err


def test_version(thalweg):
    assert re.fullmatch(r"thalweg \d+\.\d+\S*\n", thalweg("--version").out)


def test_a_closed_standard_output_is_no_crash(thalweg, tmp_path):
    thalweg("train", "houses", "--model", "linear", "--no-report", "-o", tmp_path / "m.thalweg")
    command = [sys.executable, "-m", "thalweg", "predict", tmp_path / "m.thalweg", "houses"]
    done = subprocess.run(["sh", "-c", '"$@" >&-', "sh", *command], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_small_job_loads_no_heavy_library(tmp_path):
    script = (
        "import sys; from thalweg.cli import run;"
        "assert not run(['train', 'houses', '--model', 'linear', '--no-report']);"
        "assert not run(['predict', 'houses.thalweg', 'area=1650']);"
        "print({'numba', 'scipy', 'sklearn', 'pandas', 'plotly'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.stdout.splitlines()[-1] == b"set()", done.stderr


def test_a_narrow_range_far_from_zero_is_shown_to_enough_digits(thalweg, monkeypatch):
    stops = [(i // 2, 51.5 + i // 2 / 1e4 + (-1) ** i / 1e4) for i in range(40)]
    pl.DataFrame(stops, ["km", "latitude"], orient="row").write_csv("stops.csv")
    thalweg("train", "stops.csv", "--target", "latitude", *LINEAR)
    assert (
        "latitude is 51.501 (90% range 51.5008" in thalweg("explain", "stops.thalweg", "km=10").out
    )
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert " 51.501  51.5008" in thalweg("predict", "stops.thalweg", "km=10").out


def test_the_scores_name_the_class_whose_recall_they_give(thalweg):
    Path("t.csv").write_text("x,paid\n" + "".join(f"{i},{i % 3 > 0}\n" for i in range(30)))
    said = "Precision, recall and F1 are those of 'False'."
    assert said in thalweg("train", "t.csv", "-t", "paid", "--model", "logistic", "--no-report").out
    assert said in thalweg("evaluate", "t.thalweg", "t.csv").out
    three = thalweg("train", "penguins", "-t", "species", "--model", "logistic", "--no-report")
    assert "are means over the classes." in three.out


@pytest.mark.parametrize("target", ["body_mass_g", "species"])
def test_its_own_answers_are_not_learned_from(thalweg, target):
    options = "-t", target, "--effort", "quick", "--no-report", "--json"
    before = thalweg("train", "penguins", *options).json
    thalweg("predict", "penguins.thalweg", "penguins", "-o", "once.csv")
    pl.read_csv("once.csv").drop("warning").write_csv("once.csv")
    thalweg("predict", "penguins.thalweg", "once.csv", "-o", "twice.csv")
    thalweg("anomalies", "twice.csv", "-o", "odd.csv", "--no-report")
    after = thalweg("train", "odd.csv", *options).json
    used = [[use["name"] for use in each["columns"] if use["used"]] for each in (before, after)]
    assert used[0] == used[1]


def test_a_model_of_another_target_is_not_replaced(thalweg):
    targets = "body_mass_g", "year", "Body Mass G", "year"
    files = [
        thalweg("train", "penguins", "-t", t, "--task=regression", *LINEAR, "--json")
        for t in targets
    ]
    assert [each.json["file"] for each in files] == [
        "penguins.thalweg",
        "penguins-year.thalweg",
    ] * 2


def test_a_report_that_is_left_behind_is_pointed_out(thalweg):
    assert "earlier model" not in thalweg("train", "houses", "--no-report").err
    thalweg("train", "houses")
    assert "houses.html is left as it is" in thalweg("train", "houses", "--no-report").err


def test_rows_without_a_header_get_the_models_names(thalweg):
    Path("old.csv").write_text("low,y\n" + "".join(f"{i},{2 * i + i % 3}\n" for i in range(30)))
    Path("new.csv").write_text("4\n5\n")
    thalweg("train", "old.csv", "-t", "y", *LINEAR)
    header = thalweg("predict", "old.thalweg", "new.csv").out.splitlines()[0]
    assert header == "low,prediction,thalweg_low,high,warning"


@pytest.mark.parametrize(("blanks", "warning"), [(1, "x is blank"), (5, "")])
def test_a_blank_is_strange_until_training_has_had_several(thalweg, blanks, warning):
    rows = (f"{'' if i < blanks else i},{i % 7},{i + 9 * (i % 7)}\n" for i in range(60))
    Path("old.csv").write_text("x,z,y\n" + "".join(rows))
    thalweg("train", "old.csv", "-t", "y", *LINEAR)
    assert records(thalweg("predict", "old.thalweg", "old.csv").out)[0]["warning"] == warning


def test_a_model_that_reads_no_words_refuses_to_keep_a_text(thalweg, shops):
    refused = thalweg("train", "shops.csv", "-t", "sales", "--keep", "id", *LINEAR)
    assert "this model reads no words" in refused.err


def test_a_models_column_cannot_be_given_another_type(thalweg, shops):
    assert (
        "learned that column as number"
        in thalweg("predict", shops, "shops.csv", "--as", "area=date").err
    )
    assert thalweg("predict", shops, "shops.csv", "--as", "area=number").status == 0


def test_one_models_files_do_not_replace_anothers(thalweg, shops):
    for name in "v0.1", "v0.2", "shops-groups.thalweg":
        thalweg("train", "shops.csv", "-t", "sales", "--model", "linear", "-o", name)
    assert Path("v0.1.html").exists() and Path("v0.2.html").exists()
    assert "shops-groups-2.thalweg" in thalweg("cluster", "shops.csv", "-k", "2").out


def test_standard_input_is_not_overwritten(tmp_path):
    (table := tmp_path / "shops").write_text(SHOPS)
    command = [sys.executable, "-m", "thalweg", "train", "-", "-t", "sales", "-o", table]
    with table.open() as rows:
        done = subprocess.run(command, stdin=rows, capture_output=True, text=True, check=False)
    assert "is an input" in done.stderr
    assert table.read_text() == SHOPS
