"""thalweg evaluate"""

from thalweg.cli.options import Data, Json, ModelFile, source
from thalweg.cli.rows import load_trained
from thalweg.cli.scores import print_confusion, print_scores
from thalweg.cli.terminal import note, print_json, say
from thalweg.tables.options import ReadOptions
from thalweg.workflow.supervised.evaluation import Evaluation


def evaluate(model: ModelFile, data: Data, reading: ReadOptions, json: Json = False) -> None:
    """Score a model on new rows that have the target, and name the columns that have drifted."""
    trained = load_trained(model)
    found = Evaluation.of(trained, trained.schema.read(source(data), reading))
    if json:
        print_json(found.facts())
        return
    note(*(f"Note: {warning}" for warning in found.warnings))
    columns = {
        "these rows": found.test,
        "at training": found.at_training,
        "guessing": found.baseline,
    }
    print_scores(columns, list(found.at_training))
    if found.classes:
        print_confusion(found.confusion, found.classes)
    say("", *found.remarks())
