"""The kinds of model that `train` compares."""

from thalweg.errors import InputError
from thalweg.workflow.supervised.families import linear, nearby, networks
from thalweg.workflow.supervised.families.base import Baseline, Family, Problem

# What each --model means for a quantity and for classes, the simplest to explain first.
MODELS: dict[str, tuple[Family | None, Family | None]] = {
    "linear": (linear.LeastSquares(), None),
    "ridge": (linear.Ridge(), linear.Logistic()),
    "logistic": (None, linear.Logistic()),
    "lasso": (linear.Lasso(), linear.SparseLogistic()),
    "bayes": (None, linear.NaiveBayes()),
    "additive": (linear.AdditiveRidge(), linear.AdditiveLogistic()),
    "knn": (nearby.Neighbours(), nearby.Neighbours()),
    "svm": (nearby.SupportVectors(), nearby.SupportVectors()),
    "neural": (networks.Networks(), networks.Networks()),
}


def task_for(model: str, task: str | None) -> str | None:
    """The task that the user gave, or else the only one that the model can do."""
    if model == "auto":
        return task
    quantity, classes = MODELS[model]
    only = None if quantity and classes else "regression" if quantity else "classification"
    if task and only and task != only:
        raise InputError(f"--model {model} does {only}, not {task}. Leave out --model or --task.")
    return task or only


def families_for(model: str, problem: Problem) -> list[Family]:
    """The family that the user named; or for "auto", guessing and all that suit the problem."""
    named = {name: pair[bool(problem.classes)] for name, pair in MODELS.items()}
    if family := named.get(model):
        return [family]
    distinct = {family.name: family for family in named.values() if family}
    return [Baseline(), *(family for family in distinct.values() if family.suits(problem))]
