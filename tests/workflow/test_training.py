from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import thalweg
from thalweg.workflow.supervised import training_set
from thalweg.workflow.supervised.families import nearby
from thalweg.workflow.supervised.learning import LearningCurve


def table(n=300, seed=0):
    rng = np.random.default_rng(seed)
    x, z, kind = rng.uniform(-2, 2, n), rng.normal(1e6, 1e3, n), rng.choice(list("abc"), n)
    y = 3 * x + (kind == "b") + rng.normal(0, 0.3, n)
    return pl.DataFrame({"x": x, "z": z, "kind": kind, "y": y})


def with_classes(frame):
    return frame.with_columns(y=np.array(["low", "mid", "top"])[np.digitize(frame["y"], [-2, 2])])


@pytest.mark.parametrize("model", ["linear", "ridge", "lasso", "additive", "knn", "svm", "neural"])
def test_every_model_learns_a_quantity_and_survives_its_file(model, tmp_path):
    trained, new = thalweg.train(table(), "y", model=model, effort="quick"), table(seed=1)
    assert trained.evaluate(new).test["r2"] > 0.95
    trained.save(tmp_path / "m.thalweg")
    assert_frame_equal(thalweg.load(tmp_path / "m.thalweg").predict(new), trained.predict(new))


@pytest.mark.parametrize("model", ["logistic", "ridge", "lasso", "bayes", "knn", "svm", "neural"])
def test_every_model_learns_classes_and_survives_its_file(model, tmp_path):
    trained = thalweg.train(with_classes(table()), "y", model=model, effort="quick")
    new = with_classes(table(seed=1))
    assert trained.evaluate(new).test["accuracy"] > 0.85
    trained.save(tmp_path / "m.thalweg")
    assert_frame_equal(thalweg.load(tmp_path / "m.thalweg").predict(new), trained.predict(new))


def test_linear_is_least_squares_on_every_row():
    frame = table()
    X = np.column_stack([frame["x"], frame["z"] - 1e6, frame["kind"].to_dummies()])
    expected = X @ np.linalg.lstsq(X, frame["y"])[0]
    trained = thalweg.train(frame, "y", model="linear")
    assert_allclose(trained.predict(frame)["prediction"], expected, atol=1e-9)


@pytest.mark.parametrize("model", ["linear", "ridge", "lasso", "logistic"])
def test_the_equation_gives_the_predictions(model):
    frame = table().drop("kind")
    frame = frame.with_columns(y=pl.col("y") > 0) if model == "logistic" else frame
    trained = thalweg.train(frame, "y", model=model)
    [equation], rows = trained.equations(), trained.predict(frame)
    z = equation.intercept + frame[equation.terms].to_numpy() @ equation.coefficients
    if model == "logistic":
        assert_allclose(1 / (1 + np.exp(-z)), rows["p_true"], atol=1e-9)
        assert rows["prediction"].dtype == pl.Boolean
    else:
        assert_allclose(z, rows["prediction"], atol=1e-9)


def test_a_pandas_frame_comes_back_with_its_own_index_and_types():
    frame = table().to_pandas().astype({"kind": "category"}).set_axis(range(900, 600, -1))
    rows = thalweg.train(frame, "y", model="linear").predict(frame)
    pd.testing.assert_frame_equal(rows[frame.columns], frame)
    assert np.corrcoef(rows["y"], rows["prediction"])[0, 1] > 0.99


def test_a_line_gets_a_linear_model_and_a_curve_does_not():
    frame = table(150)
    assert thalweg.train(frame, "y").name in ("linear", "ridge", "lasso")
    curved = thalweg.train(frame.with_columns(y=pl.col("y") ** 2), "y")
    assert curved.findings.test["r2"] > 0.9


def test_a_blend_is_named_by_its_parts_and_their_shares():
    trained = thalweg.train(table(), "y", model="linear")
    trained.blend = replace(trained.blend, members=trained.blend.members * 2)
    parts = [("guessing", 0), ("least squares", 0.25), ("neural networks", 0.75)]
    comparison = tuple({"label": label, "weight": weight} for label, weight in parts)
    trained.findings = replace(trained.findings, comparison=comparison)
    assert trained.title == "a blend of neural networks (75%) and least squares (25%)"


def test_a_seed_fixes_the_model_on_any_number_of_threads(tmp_path):
    for threads in (1, 3):
        with thalweg.limit_threads(threads):
            curved = table().with_columns(y=pl.col("y").sin())
            thalweg.train(curved, "y", effort="quick").save(tmp_path / str(threads))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


def test_a_log_target_is_corrected_to_the_mean():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 4, 2_100)
    trained = thalweg.train(
        {"x": x, "y": np.exp(x + rng.normal(0, 0.5, len(x)))}, "y", effort="quick"
    )
    assert "log scale" in trained.title
    predicted = trained.predict({"x": [2.0]})["prediction"][0]
    assert predicted == pytest.approx(np.exp(2 + 0.5**2 / 2), rel=0.06)


@pytest.mark.parametrize("copies", [1, 4])
@pytest.mark.parametrize("classes", [False, True])
def test_noise_scores_as_guessing_does(copies, classes):
    rng = np.random.default_rng(copies)
    noise = pl.DataFrame(rng.normal(size=(160, 21)))
    noise = noise.with_columns(column_0=pl.col("column_0") > 0) if classes else noise
    found = thalweg.train(pl.concat([noise] * copies), "column_0", effort="quick").findings
    error = "log_loss" if classes else "rmse"
    assert found.test[error] == pytest.approx(found.baseline[error], rel=0.02)
    assert "better than guessing, so it guesses" in found.verdict[0]


def test_rows_without_a_target_and_a_class_of_two_rows():
    labels = ["rare", "rare", None, None, None, *["a", "b"] * 60]
    found = thalweg.train({"x": table(125)["x"], "y": labels}, "y").findings
    assert found.rows == 122
    assert "Set aside 3 rows with no y." in found.warnings
    assert any("'rare'" in warning for warning in found.warnings)


@pytest.mark.parametrize("model", ["auto", "logistic", "bayes", "knn", "svm", "neural"])
def test_one_row_of_the_second_class_is_no_crash(model):
    frame = {"x": [1.0, 2.5, 3.1, 4.7, 9.2], "y": list("aaaab")}
    assert thalweg.train(frame, "y", model=model).predict({"x": 1})["prediction"][0] == "a"


def test_rare_classes_do_not_lead_with_accuracy():
    found = thalweg.train(table().with_columns(y=pl.col("y") > 5), "y", model="logistic").findings
    assert next(iter(found.test)) == "recall"
    assert found.verdict[0].startswith("The model finds")


def test_accuracy_leads_once_a_rare_class_has_become_common():
    day, x = np.arange(300), table()["x"]
    frame = {"day": day, "x": x, "y": x.to_numpy() > np.where(day < 240, 1.6, 0)}
    found = thalweg.train(frame, "y", model="logistic", time="day").findings
    assert found.guess.max() > 0.75 > found.baseline["accuracy"]
    assert "Accuracy says little" not in " ".join(found.verdict)


def test_a_class_that_has_taken_the_lead_flatters_no_model():
    day = np.arange(300)
    frame = {
        "day": day,
        "x": table()["x"],
        "y": np.where(day % 10 < day // 30 - 1, "late", "early"),
    }
    found = thalweg.train(frame, "y", model="logistic", time="day").findings
    assert found.verdict[-2].endswith("'early', is right in 25.0%.")
    assert found.verdict[-1].endswith(
        "'late' is the commonest, and always saying so is right in 75.0%."
    )
    assert len(thalweg.train(frame, "y", model="logistic").findings.verdict) == 1


@pytest.mark.parametrize("groups", [5, 6])
@pytest.mark.parametrize("seed", range(3))
def test_groups_with_unlike_shares_of_the_classes_give_noise_no_edge(groups, seed):
    rng, group = np.random.default_rng(seed), np.arange(180) % groups
    ill = rng.random(180) < np.where(group % 2, 0.9, 0.1)
    frame = pl.DataFrame({"x": rng.normal(size=180), "site": group, "ill": ill})
    assert thalweg.train(frame, "ill", group="site").name == "baseline"


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_drift_in_time_gives_noise_no_edge(task, seed):
    rng, day = np.random.default_rng(seed), np.arange(180)
    level = np.where(day < 29, -1.5, 1.0) + rng.normal(0, 1, 180)
    y = level > 0 if task == "classification" else np.exp(level / 2)
    frame = pl.DataFrame({"x": rng.normal(size=180), "day": day, "y": y})
    assert thalweg.train(frame, "y", time="day", drop="day").name == "baseline"
    telling = frame.with_columns(x=level + frame["x"] / 2)
    assert thalweg.train(telling, "y", time="day", drop="day").name != "baseline"


def rising(seed):
    """A skewed quantity that grows with the day, and has nothing to do with x."""
    rng, day = np.random.default_rng(seed), np.arange(180)
    y = np.exp(day / 110 + rng.normal(0, 0.6, 180))
    return pl.DataFrame({"x": rng.normal(size=180), "day": day, "y": y})


@pytest.mark.parametrize("seed", range(4))
def test_a_steady_rise_is_found_from_the_day_and_not_from_noise(seed):
    assert thalweg.train(rising(seed), "y", time="day", effort="quick").name != "baseline"
    blind = thalweg.train(rising(seed), "y", time="day", drop="day", effort="quick")
    assert blind.name == "baseline"


def test_a_rise_that_early_fits_missed_does_not_inflate_the_saved_model():
    rng, day = np.random.default_rng(0), np.arange(600)
    x, noise = rng.normal(size=(2, 600))
    frame = pl.DataFrame({"x": x, "day": day, "y": np.exp(x + (day >= 96) + 0.3 * noise)})
    trained = thalweg.train(frame, "y", time="day", drop="day", effort="quick")
    assert "log scale" in trained.title
    ratio = trained.predict(frame)["prediction"].mean() / frame["y"].mean()
    assert ratio == pytest.approx(1, abs=0.1)


def test_groups_expose_a_model_that_only_recognises_them():
    rng = np.random.default_rng(0)
    who = np.arange(400) % 40
    x, y = (rng.normal(size=(40, 3))[who] + rng.normal(0, 0.01, (400, 3)) for _ in range(2))
    frame = pl.DataFrame(x).with_columns(patient_id=who, y=y[:, 0])
    recognising = thalweg.train(frame, "y", model="knn").findings
    assert recognising.test["r2"] > 0.9
    assert "--group patient_id" in recognising.verdict[-1]
    assert thalweg.train(frame, "y", model="knn", group="patient_id").findings.test["r2"] < 0.2


def test_time_tests_on_the_latest_rows_and_is_suggested():
    days = np.datetime64("2020-01-01") + np.random.default_rng(0).permutation(300)
    frame = table().with_columns(day=days)
    assert any(
        "--time day" in w for w in thalweg.train(frame, "y", model="linear").findings.warnings
    )
    study = thalweg.train(frame, "y", model="linear", time="day").study
    [(fitting, held_out)] = [test.split for test in study.tests]
    assert days[fitting].max() < days[held_out].min()


def test_a_sample_chooses_and_every_row_fits(monkeypatch):
    frame = pl.concat([table(2_000), table(1).with_columns(kind=pl.lit("last"), y=pl.lit(50.0))])
    whole = thalweg.train(frame, "y", model="linear")
    monkeypatch.setattr(training_set, "MOST_STUDIED", (200,) * 3)
    sampled = thalweg.train(frame, "y", model="linear")
    assert sampled.findings.test_rows < 60
    assert_allclose(sampled.predict(frame)["prediction"], whole.predict(frame)["prediction"])


def test_a_large_table_gets_the_approximate_machine_and_is_told(monkeypatch):
    monkeypatch.setattr(nearby, "MOST_EXACT", 50)
    monkeypatch.setattr(nearby.SupportVectors, "settings", lambda *_: [{"reach": 1, "C": 10}])
    trained = thalweg.train(table(150), "y", model="svm")
    assert "Nyström" in trained.title
    assert trained.findings.test["r2"] > 0.9


def test_a_column_that_is_left_out_leaves_no_trace_in_the_file(tmp_path):
    frame = table().with_columns(owner=pl.Series(["Ada Secret", "Bo Secret"] * 150))
    thalweg.train(frame, "y", model="linear", drop="owner").save(tmp_path / "m")
    assert b"Secret" not in (tmp_path / "m").read_bytes()


def test_collinear_columns_are_named():
    frame = table().with_columns(twice=2 * pl.col("x"))
    [warning] = thalweg.train(frame, "y", model="linear").findings.warnings
    assert warning.startswith("x and twice are collinear")


@pytest.mark.parametrize("model", ["bayes", "logistic"])
def test_a_spam_filter_is_one_command(reference, model):
    trained = thalweg.train(reference / "tables/SMSSpamCollection", "column_1", model=model)
    assert trained.findings.test["accuracy"] >= 0.98


TARGETS = {
    "ames_train.csv": "SalePrice",
    "kc_house_data.csv": "price",
    "california_housing.csv": "median_house_value",
    "winequality-red.csv": "quality",
    "winequality-white.csv": "quality",
    "auto-mpg.data": "column_1",
    "AirQualityUCI.csv": "C6H6(GT)",
    "AirQualityUCI.xlsx": "C6H6(GT)",
    "ENB2012_data.xlsx": "Y1",
    "real_estate_valuation.xlsx": "Y house price of unit area",
}
CLASSES = {
    "titanic_train.csv": "Survived",
    "adult.data": "column_15",
    "bank.csv": "y",
    "spam.csv": "v1",
    "breast_cancer_data.csv": "diagnosis",
    "telco_churn.csv": "Churn",
}


@pytest.mark.parametrize("name", TARGETS | CLASSES)
def test_real_tables_train_on_their_targets(reference, name):
    target = (TARGETS | CLASSES)[name]
    trained = thalweg.train(reference / "tables" / name, target, model="ridge", effort="quick")
    error = "rmse" if name in TARGETS else "log_loss"
    assert trained.findings.test[error] < 0.92 * trained.findings.baseline[error]


def test_one_wild_value_does_not_hide_a_column():
    frame = table(150).with_columns(x=pl.Series(np.r_[1e6, table(150)["x"][1:]]))
    assert thalweg.train(frame, "y", model="knn").evaluate(table(seed=1)).test["r2"] > 0.9


def test_classes_of_two_rows_do_not_handicap_the_baseline():
    noise = np.random.default_rng(0).normal(size=60)
    found = thalweg.train({"x": noise, "y": [f"c{i // 2}" for i in range(60)]}, "y", model="bayes")
    assert found.findings.baseline["log_loss"] == pytest.approx(np.log(30))
    assert "no better than guessing" in found.findings.verdict[0]


@pytest.mark.parametrize("model", ["additive", "knn", "svm", "neural"])
def test_a_trend_goes_on_past_the_last_date(model):
    t = np.arange(0, 900, 3)
    y = 100 + t + np.random.default_rng(0).normal(0, 3, len(t))
    frame = pl.DataFrame({"day": np.datetime64("2020-01-01") + t, "y": y})
    predicted = thalweg.train(frame[:150], "y", model=model).predict(frame[-1:])["prediction"]
    assert predicted[0] == pytest.approx(997, rel=0.05)


def test_the_learning_curve_follows_a_trend_as_the_model_does():
    t = np.arange(0, 900, 3)
    y = 100 + t + np.random.default_rng(0).normal(0, 3, len(t))
    frame = pl.DataFrame({"day": np.datetime64("2020-01-01") + t, "y": y})
    trained = thalweg.train(frame, "y", model="additive", time="day")
    curve = LearningCurve.of(trained.study)
    assert curve.test[-1] == pytest.approx(trained.findings.test["rmse"], rel=0.05)


def test_a_duration_is_not_taken_for_a_time_to_test_by():
    frame = table().with_columns(spent=pl.format("{}:30:00", pl.int_range(300) - 20))
    findings = thalweg.train(frame, "y", model="linear").findings
    assert not any("--time" in warning for warning in findings.warnings)
    assert {use.name: use.type for use in findings.columns}["spent"] == "date"


@pytest.mark.parametrize(("late_noise", "doubtful"), [(0.1, False), (1, True)])
def test_ranges_that_fail_on_the_latest_rows_are_doubted(late_noise, doubtful):
    rng, day = np.random.default_rng(0), np.arange(500)
    x, noise = rng.normal(size=(2, 500))
    frame = pl.DataFrame(
        {"day": day, "x": x, "y": 5 * x + noise * np.where(day < 400, 0.1, late_noise)}
    )
    findings = thalweg.train(frame, "y", model="linear", time="day").findings
    assert findings.doubtful == ("far too narrow" in findings.verdict[0]) == doubtful


def test_a_verdict_squares_with_an_average_miss_that_is_small():
    x, noise = np.random.default_rng(0).normal(size=(2, 60))
    table = {"x": np.r_[x, 9], "y": np.r_[x + noise / 10, 0]}
    found = thalweg.train(table, "y", model="linear").findings
    assert found.test["mae"] < found.baseline["mae"] and found.test["r2"] < 0.1
    assert found.verdict[0].startswith("A few large misses")


@pytest.mark.parametrize(
    ("name", "classes"),
    [("students in class", 0), ("cause of death code", 5), ("opt in status", 5)],
)
def test_a_name_is_judged_by_its_head_word(name, classes):
    frame = table().with_columns((pl.col("x").round() + 25).alias(name)).drop("y")
    assert len(thalweg.train(frame, name, effort="quick").target.classes) == classes


def test_a_word_that_recurs_among_two_numbers_is_a_class():
    x = table()["x"].to_numpy()
    frame = {"x": x, "y": np.where(x > 1.85, "fraud", np.where(x > 0, "1", "0")).tolist()}
    assert thalweg.train(frame, "y", model="logistic").target.classes == ("0", "1", "fraud")


def test_a_quantity_is_not_made_into_a_class_for_each_row():
    with pytest.raises(thalweg.InputError, match="too many different numbers"):
        thalweg.train(table(), "y", model="bayes")


@pytest.mark.parametrize("spell", [pd.Categorical, lambda high: np.where(high, "1", "0")])
def test_labels_come_back_as_a_frame_held_them(spell):
    x, y = table().select("x", "y").to_numpy().T
    frame = pd.DataFrame({"x": x, "y": spell(y > 0)})
    found = thalweg.train(frame, "y", model="logistic").predict(frame)
    assert np.mean(found["prediction"] == found["y"].astype(object)) > 0.9


def test_a_few_rows_in_another_unit_count_as_drift():
    model, new = thalweg.train(table(), "y", model="linear"), table(seed=1)
    assert not model.evaluate(new).drift
    new = new.with_columns(z=pl.col("z") * np.where(np.arange(300) < 6, 1000, 1))
    assert "in 6 of 300 rows" in model.evaluate(new).drift["z"]


def test_a_column_of_names_changes_nothing():
    rng, frame = np.random.default_rng(0), table(40)
    names = [" ".join(map("".join, rng.choice(list("abcdefghij"), (2, 6)))) for _ in range(40)]
    named = frame.with_columns(name=pl.Series(names))
    assert_frame_equal(*(thalweg.train(each, "y").predict(named) for each in (frame, named)))


@pytest.mark.parametrize("seed", range(4))
def test_a_near_perfect_fit_of_a_skewed_target_is_not_called_luck(seed):
    rng = np.random.default_rng(seed)
    area = rng.lognormal(3, 1.5, 150)
    frame = {"area": area, "price": 10 * area + rng.normal(0, 5, 150)}
    assert not thalweg.train(frame, "price", model="linear").findings.doubtful


def test_classes_that_only_a_row_number_tells_are_doubted():
    frame = {"id": np.arange(120), "kind": np.repeat(["a", "b", "c"], 40)}
    assert "only IDs" in thalweg.train(frame, "kind", effort="quick").findings.verdict[0]


def test_words_that_each_recur_a_few_times_are_used():
    rng, product = np.random.default_rng(0), np.arange(900) // 3
    names = [f"product{j} variant{i}" for i, j in enumerate(product)]
    frame = {"name": names, "x": rng.normal(size=900), "y": rng.normal(size=300)[product]}
    assert thalweg.train(frame, "y", model="ridge").findings.test["r2"] > 0.5


def test_new_words_dilute_a_text_as_they_did_in_training():
    rng = np.random.default_rng(0)
    good = rng.random(120) < 0.5
    texts = [
        " ".join([*(f"w{i}x{j}" for j in range(5)), "good" if each else "bad"])
        for i, each in enumerate(good)
    ]
    frame = {"text": texts, "y": 5 * good + rng.normal(0, 0.3, 120)}
    assert thalweg.train(frame, "y", model="lasso").findings.test["rmse"] < 0.5


def test_a_wide_ridge_stops_past_its_best_penalty(monkeypatch):
    rng = np.random.default_rng(0)
    codes = rng.integers(20, size=(800, 40))
    wide = {f"c{j}": np.char.add("L", column.astype(str)) for j, column in enumerate(codes.T)}
    wide["y"] = np.sin(codes[:, :10]).sum(axis=1) + rng.normal(size=800)

    def chosen():
        return thalweg.train(wide, "y", model="ridge").study.choice.chosen[0][1]

    stopped = chosen()
    monkeypatch.setattr("thalweg.workflow.supervised.families.linear.WIDE", np.inf)
    whole = chosen()
    assert len(stopped.path) < len(whole.path)
    assert (stopped.recipe.setting, stopped.loss) == (
        whole.recipe.setting,
        pytest.approx(whole.loss),
    )
