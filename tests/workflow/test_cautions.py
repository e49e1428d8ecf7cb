"""Awkward tables get a true account of themselves, or a refusal that names the column."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import thalweg
from thalweg.workflow.far import usual_span
from thalweg.workflow.supervised.slips import dominant, trusted_span

N = 60
rng = np.random.default_rng(0)
X = rng.normal(size=N)
Y = 2 * X + rng.normal(0, 0.3, N)
SHOP = np.arange(N) % 12


def linear(columns, **options):
    return thalweg.train({"x": X, "y": Y} | columns, "y", model="linear", **options)


def logistic(columns):
    return thalweg.train({"x": X} | columns, "y", model="logistic")


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"y": Y * 1e-200}, {}, "'y' reaches"),
        ({"y": Y * 1e100}, {}, "'y' reaches"),
        ({"x": X * 1e200}, {}, "'x' reaches"),
        ({"when": ["Jan", "Feb", "Mar"] * 20}, {"time": "when"}, "order in time"),
        ({"when": ["H2 2023", "H1 2024", "H2 2024"] * 20}, {"time": "when"}, "order in time"),
        ({"y": [f"{h}:30:00" for h in range(N)]}, {}, "holds times or durations"),
        ({}, {"time": "y"}, "is the target"),
        ({}, {"group": "Y"}, "is the target"),
        ({}, {"drop": "y"}, "is the target"),
        ({}, {"level": "90%"}, "between 0 and 1"),
        ({}, {"group": X}, "by its name"),
    ],
)
def test_refusals(columns, options, message):
    with pytest.raises(thalweg.InputError, match=message):
        linear(columns, **options)


def test_labels_that_sort_by_time_can_split():
    when = np.array([f"{2020 + i // 4}-Q{i % 4 + 1}" for i in range(10)] * 6)
    [test] = linear({"when": when}, time="when").study.tests
    assert set(when[test.split.held_out]) == {"2022-Q1", "2022-Q2"}


def test_a_group_can_be_learned_from_too():
    assert linear({"shop": SHOP}, group="shop").schema.inputs == ["x"]
    assert linear({"shop": SHOP}, group="shop", keep="shop").schema.inputs == ["x", "shop"]


def test_pandas_may_number_the_columns():
    frame = pd.DataFrame(np.c_[Y, X, SHOP])
    assert thalweg.train(frame, 0, model="linear", drop=2).schema.inputs == ["1"]


@pytest.mark.parametrize("name", ["x", "y"])
def test_one_wild_value_is_pointed_out(name):
    wild = {name: np.r_[{"x": X, "y": Y}[name][:-1], 1e6]}
    [warning] = linear(wild).findings.warnings
    assert warning.startswith(f"{name} reaches 1,000,000, far from")
    assert "--missing=1000000" in warning
    assert linear(wild, missing="1000000").findings.test["r2"] > 0.9


@pytest.mark.parametrize("slips", [[40], [-1e6], [1e4, 1e4, 3e5]])
def test_auto_is_not_spoiled_by_slips_in_the_target(slips):
    table = {"x": X, "y": np.r_[slips, Y[len(slips) :]]}
    model = thalweg.train(table, "y", effort="quick")
    assert model.predict({"x": [1.0]})["prediction"][0] == pytest.approx(2, abs=0.15)
    assert model.findings.rows == N - len(slips)
    assert f"Set aside {len(slips)} such row" in model.findings.warnings[0]
    assert thalweg.train(table, "y", effort="quick", keep="y").findings.rows == N


def test_a_slip_beyond_the_sample_is_cut_to_size(monkeypatch):
    monkeypatch.setattr("thalweg.workflow.supervised.training_set.MOST_STUDIED", (150,))
    x = np.random.default_rng(1).normal(size=(2, 20_000))
    y = np.r_[1e9, (2 * x[0] + 0.3 * x[1])[1:]]
    model = thalweg.train({"x": x[0], "y": y}, "y", effort="quick")
    assert model.predict({"x": [1.0]})["prediction"][0] == pytest.approx(2, abs=0.1)
    assert "reaches 1,000,000,000" in model.findings.warnings[0]


@pytest.mark.parametrize("column", [np.r_[500, X[1:]], ["ship"] + ["car", "van"] * 29 + ["car"]])
def test_a_giant_that_another_column_bears_out_is_no_slip(column):
    table = {"x": X, "other": column, "y": np.r_[1e3, Y[1:]]}
    assert thalweg.train(table, "y", effort="quick").findings.rows == N


@pytest.mark.parametrize("giants", [[1358], [1358, 1400]])
def test_giants_that_are_kept_are_pointed_out(giants):
    y = np.r_[giants, np.geomspace(15, 159, N - len(giants))]
    table = {"age": np.r_[[600] * len(giants), 40 + 10 * X[len(giants) :]], "y": y}
    findings = thalweg.train(table, "y", effort="quick").findings
    [note] = (warning for warning in findings.warnings if warning.startswith("y reaches"))
    assert findings.rows == N
    assert "(15 to 159)" in note
    assert f"rest mostly on {len(giants)} such row" in note
    assert note.endswith(" ".join(f"--missing={giant}" for giant in giants) + ".")


@pytest.mark.parametrize(("far", "found"), [(13, []), (16, [100]), (-16, [100])])
def test_a_giant_makes_two_thirds_of_the_variance(far, found):
    assert dominant(np.r_[[-1, 1] * 50, far]).tolist() == found


def test_a_tail_without_a_gap_has_no_giants():
    assert not len(dominant(2.0 ** np.arange(100)))


def test_a_long_tail_holds_no_slips():
    tails = np.random.default_rng(2).lognormal(0, 2.5, (300, 100))
    assert all(usual_span(y) == (y.min(), y.max()) for y in tails)


def test_a_long_tail_on_top_of_a_fixed_part_seldom_seems_to_hold_slips():
    tails = 100 + np.random.default_rng(2).lognormal(0, 1.5, (300, 100))
    assert np.mean([usual_span(y)[1] < y.max() for y in tails]) < 0.03


def has_slips(x, y):
    return trusted_span(pl.DataFrame({"x": x}), y) is not None


@pytest.mark.parametrize(("rows", "most"), [(30, 0.1), (100, 0.07)])
def test_cauchy_noise_seldom_seems_to_hold_slips(rows, most):
    rng = np.random.default_rng(rows)
    xs = rng.normal(size=(300, rows))
    assert np.mean([has_slips(x, 5 * x + rng.standard_cauchy(rows)) for x in xs]) < most


def test_a_long_tail_does_not_hide_a_gross_slip():
    rng = np.random.default_rng(0)
    xs = rng.normal(size=(100, 100))
    tables = [(x, np.r_[1e7, (5 * x + rng.standard_cauchy(100))[1:]]) for x in xs]
    assert np.mean([has_slips(x, y) for x, y in tables]) >= 0.98


def test_a_slip_is_found_in_the_row_with_the_highest_prediction():
    assert has_slips(X, np.where(X.max() == X, 100 * Y, Y))


def test_a_constant_target_is_pointed_out():
    assert linear({"y": [5] * N}).findings.warnings == ("y is 5 in every row: nothing to learn.",)


def test_a_blank_is_no_second_class():
    with pytest.raises(thalweg.InputError, match="If a blank means the other class"):
        logistic({"y": ["yes", None] * 30})


def test_a_category_that_tells_every_class_is_pointed_out():
    status = np.array(["joined", "stayed", "left"] * 20)
    [warning] = logistic({"status": status, "y": status == "left"}).findings.warnings
    assert "--drop status" in warning


def test_a_class_of_one_row_does_not_hide_a_good_model():
    found = logistic({"y": [*np.where(X[1:] > 0, "a", "b"), "c"], "x": [*X[1:], 0]}).findings
    assert found.test["log_loss"] < 0.4 * found.baseline["log_loss"]
    assert found.verdict[0].startswith("Predictions of y are right")


def test_no_recall_is_claimed_without_a_row_of_the_rare_class():
    rows = {"x": rng.normal(size=200), "y": ["rare"] + ["usual"] * 199}
    verdict = " ".join(thalweg.train(rows, "y", model="logistic").findings.verdict)
    assert "y is 'usual' in every test row" in verdict
    assert "finds" not in verdict


def test_an_exact_fit_shows_no_rounding_errors():
    exact = linear({"z": rng.normal(size=N), "y": 2 * X}, keep="x")
    assert exact.equations()[0].lines() == ["y = 0 + 2 × x"]


def test_copies_with_different_serial_numbers_stay_together():
    copies = {"ref": 7 * np.arange(2 * N), "x": np.tile(X, 2), "y": np.tile(Y, 2)}
    [test] = linear(copies).study.tests
    assert not set(test.split.fitting % N) & set(test.split.held_out % N)


def test_evaluate_gives_no_recall_without_a_row_to_find():
    model = logistic({"y": np.where(Y > 1, "rare", "usual")})
    assert "recall" not in model.evaluate({"x": -1, "y": "usual"}).test


@pytest.mark.parametrize("sign", [1, -1])
def test_a_long_tail_that_the_columns_foretell_holds_no_slips(sign):
    x = np.r_[2.8, X[1:]]
    table = {"x": x, "y": sign * (100 + np.exp(2 * x))}
    assert thalweg.train(table, "y", effort="quick").findings.rows == N


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_model_that_guesses_has_the_scores_of_a_guess(classes, seed):
    x, y = np.exp(2 * np.random.default_rng(seed).normal(size=(2, 32)))
    y = np.array(["a", "b"] * 16) if classes else y
    trained = thalweg.train({"x": x, "y": y}, "y", keep="y")
    assert trained.name == "baseline"
    assert trained.findings.test == pytest.approx(trained.findings.baseline)


def test_the_verdict_on_rare_classes_scores_both_sides_on_the_test_rows():
    day = np.arange(200)
    y = np.where(day % np.where(day < 160, 20, 4), "no", "yes")  # 9% of all; 25% of the latest
    found = thalweg.train({"day": day, "y": y}, "y", model="logistic", time="day").findings
    assert "'no', is right in 75.0% of rows" in found.verdict[-1]


def test_a_number_from_which_the_classes_were_cut_is_pointed_out():
    grams = 2500 + 500 * Y
    [warning] = logistic(
        {"grams": grams, "y": np.where(grams < 2500, "low", "not")}
    ).findings.warnings
    assert warning.startswith("grams alone tells y in every row.")


@pytest.mark.parametrize(("split", "taken_for"), [("group", "one group"), ("time", "the earliest")])
def test_rows_with_no_group_or_time_are_counted(split, taken_for):
    said = linear({"key": np.where(SHOP < 2, np.nan, SHOP)}, **{split: "key"}).findings.warnings
    assert (
        f"key is blank in 10 of 60 rows. To hold rows out, those were taken for {taken_for}."
        in said
    )
    assert not linear({"key": SHOP}, **{split: "key"}).findings.warnings


@pytest.mark.parametrize("split", ["group", "time"])
def test_a_class_that_only_the_test_rows_have_is_named(split):
    week = np.arange(N) // 12
    table = {"x": X, "week": week, "y": np.where(week == 4, "new", np.where(X > 0, "a", "b"))}
    said = thalweg.train(table, "y", model="logistic", **{split: "week"}).findings.warnings
    assert any(each.startswith("Every row where y is 'new' was held out") for each in said)
    assert not any("held out" in each for each in logistic(table).findings.warnings)


@pytest.mark.parametrize("kind", ["named", "measured", "converted", "unrelated"])
def test_rows_that_seem_to_be_of_one_thing_are_pointed_out(kind):
    rng, who = np.random.default_rng(0), np.arange(300) // 6
    height, mass = rng.normal(size=(2, 50))
    columns = {
        "named": {"store": [f"Store {i}" for i in who]},
        "measured": {"height": height[who], "mass": mass[who]},
        "converted": {"height": height[who], "inches": height[who] / 2.54},
        "unrelated": {"height": height[who], "mass": rng.permutation(mass[who])},
    }[kind]
    model = linear(columns | dict(zip("xy", rng.normal(size=(2, 300)), strict=True)))
    assert ("--group" in " ".join(model.findings.warnings)) == (kind in ("named", "measured"))


def test_a_target_that_columns_give_away_together_is_pointed_out():
    [warning] = linear({"gross": Y + SHOP, "tax": SHOP}).findings.warnings
    assert warning.startswith("y follows exactly from the other columns.")


def test_labels_written_once_as_in_a_pivot_table_are_pointed_out():
    region = [None if i % 12 else f"Region {i}" for i in range(N)]
    [warning] = linear({"region": region}).findings.warnings
    assert warning.startswith("region has each label only once")


def test_a_stray_label_leaves_the_verdict_about_the_rarer_class():
    x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    y = np.r_[["unknown"], np.where(x + noise > 1.5, "yes", "no")[1:]]
    model = thalweg.train({"x": x, "y": y}, "y", model="logistic")
    assert "of the rows where y is 'yes'" in model.findings.verdict[0]
    assert "yes" in model.report()._repr_html_()


def test_the_report_finds_what_a_rare_class_depends_on():
    X = np.random.default_rng(3).normal(size=(10_000, 10))
    y = np.random.default_rng(4).logistic(size=len(X)) < 1.5 * X[:, 0] - 5.6
    table = pl.DataFrame(X).with_columns(y=np.where(y, "fraud", "fine"))
    assert (
        "leans most on column_0"
        in thalweg.train(table, "y", model="logistic").report()._repr_html_()
    )


def test_a_code_for_missing_does_not_hide_its_column_from_logistic_regression():
    x, z = np.random.default_rng(0).normal(size=(2, 600))
    table = pl.DataFrame({"x": np.r_[999_999, x[1:]], "z": z, "y": np.r_[1, 2 * x[1:] + z[1:]] > 0})
    assert thalweg.train(table, "y", model="logistic").evaluate(table).test["accuracy"] > 0.95


@pytest.mark.parametrize("row", range(6))
def test_auto_is_not_spoiled_by_a_slip_in_an_input_wherever_it_falls(row):
    model = thalweg.train({"x": np.where(np.arange(N) == row, 450, X), "y": Y}, "y", effort="quick")
    with pytest.warns(thalweg.TableWarning, match="'450' in row 2"):
        found = model.predict({"x": [1.0, 450, -45]})
    assert found["prediction"][0] == pytest.approx(2, abs=0.15)
    assert abs(found["prediction"][1]) < 5
    assert found["warning"].is_null().to_list() == [True, False, False]
    assert "Took such values for blanks" in model.findings.warnings[0]


def test_a_far_input_stays_if_its_target_bears_it_out_or_it_is_kept():
    x = np.r_[450, X[1:]]
    for y, keep in (np.r_[900, Y[1:]], ()), (Y, "x"):
        model = thalweg.train({"x": x, "y": y}, "y", effort="quick", keep=keep)
        assert model.schema.profiles[0].high == 450


def test_far_inputs_stay_if_they_all_have_one_rare_class():
    amount, row = np.random.default_rng(0).uniform(20, 80, 400), np.arange(400)
    amount[:5] = 8000, 11_000, 14_000, 17_000, 20_000
    model = thalweg.train({"amount": amount, "y": (row < 5) | (row % 40 == 9)}, "y", effort="quick")
    assert model.schema.profiles[0].high == 20_000


def test_far_inputs_stay_if_their_class_grows_commoner_towards_them():
    amount = np.r_[25_000, 18_000, np.random.default_rng(0).lognormal(4, 0.5, 300)]
    model = thalweg.train({"amount": amount, "y": amount > 60}, "y", effort="quick")
    assert model.predict({"amount": [20, 600, 25_000]})["prediction"].to_list() == [0, 1, 1]


def test_far_inputs_stay_if_their_targets_all_lean_one_way():
    x, y = np.r_[400, 500, 600, X[3:]], np.r_[4.2, 4, 4.4, Y[3:]]
    assert thalweg.train({"x": x, "y": y}, "y", effort="quick").schema.profiles[0].high == 600


def test_a_slip_in_training_leaves_room_for_growth():
    model = thalweg.train({"x": np.r_[4500, X[1:]], "y": Y}, "y", effort="quick")
    assert model.predict({"x": [8.0]})["prediction"][0] == pytest.approx(16, rel=0.1)


def test_a_grade_that_is_cut_from_the_score_is_pointed_out():
    [warning] = linear({"grade": np.array([*"CBA"])[np.digitize(Y, [-1, 1])]}).findings.warnings
    assert "--drop grade" in warning


def test_an_unknown_class_is_set_aside_and_a_doubtful_one_pointed_out():
    labels = np.where(Y > 0, "Yes", "No")
    model = logistic({"y": np.where(SHOP == 0, "?", labels)})
    assert model.target.classes == ("No", "Yes")
    assert "Set aside 5 rows with no y." in model.findings.warnings
    assert (
        "--missing=N/A" in logistic({"y": np.where(SHOP == 0, "N/A", labels)}).findings.warnings[0]
    )
    assert "--missing" not in str(logistic({"y": np.where(Y > 0, "+", "-")}).findings.warnings)
