"""thalweg evaluate"""

from collections.abc import Sequence

from thalweg.cli import options
from thalweg.cli.options import source
from thalweg.cli.rows import load_trained
from thalweg.cli.scores import print_confusion, print_scores, say_whose_recall
from thalweg.cli.terminal import print_json, print_notes, say
from thalweg.tables.options import ReadOptions
from thalweg.workflow.supervised.evaluation import Evaluation


@options.command
@options.MODEL
@options.DATA
def evaluate(model: str, data: Sequence[str], reading: ReadOptions, json: bool) -> None:
    """Score a model on new rows that have the target, and name the columns that have drifted."""
    trained = load_trained(model)
    found = Evaluation.of(trained, trained.schema.read(source(data), reading))
    if json:
        print_json(found.facts())
        return
    print_notes(found.warnings)
    columns = {
        "these rows": found.test,
        "at training": found.at_training,
        "guessing": found.baseline,
    }
    print_scores(columns, list(found.at_training))
    say_whose_recall(trained)
    if found.classes:
        print_confusion(found.confusion, found.classes)
    say("", *found.remarks())
