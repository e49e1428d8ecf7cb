"""The report on a trained model: the verdict first, then the evidence for it."""

import warnings

from thalweg import progress
from thalweg.errors import ConvergenceWarning
from thalweg.phrases import count, listing, tally
from thalweg.report.page import Page, render
from thalweg.report.training import accuracy, learning
from thalweg.report.training.coefficients import coefficients
from thalweg.report.training.exhibit import Exhibit, share
from thalweg.report.training.fitted import fitted
from thalweg.report.training.reasons import reasons
from thalweg.rows.threads import serial_blas
from thalweg.tables.profile import Profile
from thalweg.workflow.guards import Use
from thalweg.workflow.supervised.model import Model

MOST_COLUMNS, MOST_UNFOLDED = 200, 12


def training_page(model: Model) -> Page:
    with progress.task("Drawing the report"), serial_blas, warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # of fits to a few of the rows
        sections = _sections(model)
    found, profiles = model.findings, {profile.name: profile for profile in model.schema.profiles}
    uses = sorted(found.columns, key=lambda use: (use.name != model.target.name, not use.reason))
    rows = [_column(model, use, profiles.get(use.name)) for use in uses[:MOST_COLUMNS]]
    remarked = min(sum(bool(use.reason) for use in uses), MOST_UNFOLDED)
    unfolded = len(rows) if len(rows) <= MOST_UNFOLDED else remarked
    return render(
        "training.html",
        f"Predicting {model.target.name}",
        model=model,
        found=found,
        scores=accuracy.scores(model),
        reading=_reading(model),
        columns=rows[:unfolded],
        folded=rows[unfolded:],
        unlisted=len(uses) - len(rows),
        sections=[section for section in sections if section[2]],
        count=count,
    )


def _sections(model: Model) -> list[tuple[str, str, list[Exhibit]]]:
    """Each with its heading and a word of introduction."""
    study = model.study
    picture = fitted(model, study.examples) if study else []
    why = reasons(model, study, bool(picture)) if study and model.name != "baseline" else []
    curves = [*learning.costs(model), *([learning.sizes(model, study)] if study else [])]
    caution = "This is what the model does. It does not show that one thing causes another."
    return [
        ("How good it is", "", [*accuracy.comparison(model), *accuracy.on_test_rows(model)]),
        ("What drives the predictions", caution, [*picture, *why, *coefficients(model)]),
        ("How it learned", "", curves),
    ]


def _reading(model: Model) -> str:
    types = [profile.type for profile in model.schema.profiles]
    left_out = len(model.findings.columns) - len(types) - 1
    return (
        f"The model learned from {count(len(types), 'column')} ({tally(types)})."
        + f" It left out {count(left_out, 'other')}." * bool(left_out)
    )


def _column(model: Model, use: Use, profile: Profile | None) -> tuple[str, str, str, str]:
    """Its name, its type, its part in the model, and what it holds or why it was left out."""
    if use.name == model.target.name:
        classes = model.target.classes
        what = f"{count(len(classes), 'class')}: {listing(map(repr, classes), 6)}"
        return use.name, use.type, "predicted", what if classes else "a quantity"
    if profile is None:
        return use.name, use.type, "left out", use.reason
    facts = []
    if profile.levels:
        facts.append(listing(map(repr, filter(None, profile.commonest)), 4))
    elif profile.low <= profile.high:
        facts.append(f"{profile.spelt(profile.low)} to {profile.spelt(profile.high)}")
    elif profile.type == "text":
        facts.append("taken word by word")
    if profile.blanks:
        facts.append(
            f"blank in {count(profile.blanks, 'row')} ({share(profile.blanks / profile.rows)})"
        )
    return use.name, use.type, "used", "; ".join(filter(None, [*facts, use.reason]))
