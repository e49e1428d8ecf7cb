import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

import thalweg
from thalweg.tables.read import read_table
from thalweg.workflow.supervised.scores import errors

PENGUINS = read_table("penguins").values


@pytest.mark.parametrize("model", ["lasso", "knn", "neural"])
@pytest.mark.parametrize("target", ["species", "body_mass_g"])
def test_contributions_add_up_to_the_prediction(model, target):
    trained = thalweg.train("penguins", target, model=model, effort="quick")
    rows = PENGUINS[[3, 200, 300]]
    total = trained.explain(rows)["contribution"].to_numpy().reshape(3, -1).sum(axis=1)
    predicted = trained.predict(rows)
    if target == "species":
        assert_allclose(total, predicted.select("^p_.*$").max_horizontal(), atol=1e-5)
    else:
        assert_allclose(total, predicted["prediction"], rtol=1e-5)


def test_a_linear_contribution_is_the_coefficient_times_the_gap():
    a, b = np.random.default_rng(0).normal(size=(2, 51))
    trained = thalweg.train({"a": a, "b": b, "y": 2 * a - 3 * b}, "y", model="linear")
    steps = trained.explain({"b": 1.0, "a": 5.0})
    assert steps["column"].to_list()[1:] == ["a", "b"]
    assert_allclose(steps["contribution"][1:], [2 * (5 - np.median(a)), -3 * (1 - np.median(b))])


def test_evaluate_agrees_with_scikit_learn_and_counts_a_new_class():
    trained = thalweg.train("penguins", "sex", model="logistic")
    rows = trained.predict(PENGUINS.drop_nulls("sex"))
    found, male = trained.evaluate("penguins"), rows["sex"] == "male"
    assert found.test["log_loss"] == pytest.approx(metrics.log_loss(male, rows["p_male"]))
    assert found.test["roc_auc"] == pytest.approx(metrics.roc_auc_score(male, rows["p_male"]))
    assert found.drift == {}
    strange = trained.evaluate(PENGUINS.with_columns(sex=pl.lit("unknown")))
    assert strange.test["accuracy"] == 0
    assert "never saw" in strange.warnings[0]


def test_evaluate_points_out_the_training_table(tmp_path):
    for name in ("old.csv", "new.csv"):
        PENGUINS.write_csv(tmp_path / name)
    trained = thalweg.train(tmp_path / "old.csv", "species", model="logistic")
    assert "flatter" in repr(trained.evaluate(tmp_path / "old.csv"))
    assert "flatter" not in repr(trained.evaluate(tmp_path / "new.csv"))
    unnamed = thalweg.train(PENGUINS, "species", model="logistic")
    assert "flatter" not in repr(unnamed.evaluate(PENGUINS))


def test_evaluate_guesses_from_every_training_row():
    day = np.arange(200.0)
    trained = thalweg.train({"day": day, "y": day + np.sin(day)}, "y", model="linear", time="day")
    found = trained.evaluate({"day": [200], "y": [200]})
    assert found.baseline["mae"] == pytest.approx(200 - np.mean(day + np.sin(day)))


@pytest.mark.parametrize("classes", [False, True])
def test_a_model_that_guesses_never_beats_guessing(classes):
    x, y = np.random.default_rng(0).normal(size=(2, 150))
    frame = pl.DataFrame({"x": x, "y": y > 0.5 if classes else y})
    trained = thalweg.train(frame, "y")
    assert trained.name == "baseline"
    for rows in (frame.top_k(20, by="y"), frame.bottom_k(20, by="y")):
        assert "no better than guessing" in repr(trained.evaluate(rows))


def test_evaluate_names_the_columns_that_drifted():
    trained = thalweg.train("penguins", "body_mass_g", model="linear")
    moved = PENGUINS.with_columns(pl.col("bill_depth_mm") + 2, island=pl.lit("Dream"))
    assert set(trained.evaluate(moved).drift) == {"bill_depth_mm", "island"}
    assert trained.evaluate(PENGUINS.sample(40, seed=0)).drift == {}


def test_errors_of_pieces_add_up_to_those_of_the_whole():
    y, predicted = 1e9 + np.sort(np.random.default_rng(0).normal(size=(2, 100)))
    scores = (errors(y[:30], predicted[:30]) + errors(y[30:], predicted[30:])).scores()
    assert scores["r2"] == pytest.approx(metrics.r2_score(y, predicted))
    assert scores["rmse"] == pytest.approx(metrics.root_mean_squared_error(y, predicted))
    assert scores["mae"] == pytest.approx(metrics.mean_absolute_error(y, predicted))


@pytest.mark.parametrize("name", ["rows.csv", "rows"])
def test_no_output_replaces_the_training_file(tmp_path, name):
    path, text = tmp_path / name, "x,y\n1,2\n2,4\n3,7\n"
    path.write_text(text)
    model = thalweg.train(path, "y", model="linear")
    for write in (model.save, model.report, lambda path: thalweg.save(model, path)):
        with pytest.raises(thalweg.InputError, match="is an input"):
            write(path)
    assert path.read_text() == text


def test_a_lazy_frame_is_run_once_so_that_rows_keep_their_predictions():
    trained = thalweg.train({"x": [1.0, 2.0, 4.0], "y": [2.0, 4.0, 8.0]}, "y", model="linear")
    rows = trained.predict(pl.LazyFrame({"x": np.arange(50.0)}).select(pl.col("x").shuffle()))
    assert_allclose(rows["prediction"], 2 * rows["x"], atol=1e-9)


def test_an_arrow_table_comes_back_as_one():
    trained = thalweg.train("penguins", "body_mass_g", model="linear")
    predicted = trained.predict(PENGUINS.to_arrow())
    assert predicted.column_names[: PENGUINS.width] == PENGUINS.columns
    assert_allclose(predicted["prediction"], trained.predict(PENGUINS)["prediction"])


def test_a_class_that_neither_occurs_nor_is_predicted_has_no_precision():
    x = np.r_[np.linspace(0, 1, 40), np.linspace(2, 3, 20)]
    model = thalweg.train({"x": x, "y": np.where(x > 1, "ill", "well")}, "y", model="logistic")
    assert "precision" not in model.evaluate({"x": [0.1, 0.2], "y": ["well", "well"]}).test
    assert model.evaluate({"x": [0.1, 2.9], "y": ["well", "well"]}).test["precision"] == 0


@pytest.mark.parametrize("method", ["predict", "explain"])
def test_what_the_reader_noticed_in_new_rows_is_a_warning(method, tmp_path, recwarn):
    costs = {"cost": [f"${10 + i}" for i in range(20)], "y": np.arange(20) % 7 + np.arange(20)}
    use = getattr(thalweg.train(costs, "y", model="linear"), method)
    use({"cost": ["$12", "$14"]})
    assert not recwarn
    (path := tmp_path / "new.csv").write_text("id,cost\na,€12\nb,€14\nc,€15\nTotal,€41\n")
    use(path)
    assert [(w.category, w.filename) for w in recwarn] == [(thalweg.TableWarning, __file__)] * 2
    assert "Total" in str(recwarn[0].message) and "in €" in str(recwarn[1].message)


def test_no_output_replaces_the_table_or_a_model(tmp_path):
    (table := tmp_path / "rows").write_text("x,y\n1,2\n2,4\n3,7\n4,8\n")
    model = thalweg.train(table, "y", model="linear", keep=None)
    with pytest.raises(thalweg.InputError, match="is an input"):
        model.at_level(0.8).save(table)
    model.save(saved := tmp_path / "m.thalweg")
    with pytest.raises(thalweg.InputError, match="is a model file"):
        thalweg.load(saved).report(saved)


def test_options_that_cannot_apply_are_refused_by_name():
    with pytest.raises(thalweg.InputError, match="no option 'threads'"):
        thalweg.train("penguins", threads=1)
    with pytest.raises(thalweg.InputError, match="range around a quantity"):
        thalweg.train("penguins", model="logistic").predict("penguins", level=0.5)
