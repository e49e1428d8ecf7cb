"""How a model does on new rows whose true values are known."""

from dataclasses import asdict, dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from thalweg.errors import InputError
from thalweg.phrases import count, listing, number
from thalweg.rows import Array
from thalweg.rows.base import add
from thalweg.tables.overview import Overview, room_to_study
from thalweg.tables.pieces import rows_with
from thalweg.tables.table import Table
from thalweg.tables.unlike import drift
from thalweg.tables.words import Words
from thalweg.workflow.far import MOST_SLIPS
from thalweg.workflow.supervised.cautions import about_blanks
from thalweg.workflow.supervised.ranges import holds
from thalweg.workflow.supervised.scores import NAMES, Errors, Hits, errors, hits, ranking

if TYPE_CHECKING:
    from thalweg.workflow.supervised.model import Model

MOST_SAMPLED = 200_000  # rows, for what cannot be summed piece by piece: drift and ROC AUC
MOST_CHANCES = 4_000_000  # rows × classes, at once
MANY_UNKNOWN = 0.25  # of the texts
OTHER = "(a new class)"
SEEN = (
    "This table has the name and about the size of the one that the model was fitted on. If "
    "these are the same rows, their scores flatter it: go by those at training, which are of "
    "held-out rows."
)


@dataclass(frozen=True, repr=False)
class Evaluation:
    rows: int
    test: dict[str, float]  # on these rows
    baseline: dict[str, float]  # of training's guess, on these rows
    at_training: dict[str, float]
    classes: list[Any] | None
    positive: Any  # the class whose precision and recall are given; None where they are means
    confusion: Array | None
    level: float
    coverage: float | None
    drift: dict[str, str]  # how each column that has drifted differs
    warnings: list[str]

    @classmethod
    def of(cls, model: "Model", table: Table) -> Self:
        target, found = model.target, model.findings
        blend, ranges, level = model.blend, model.ranges, found.level
        name = table.column(target.name).name
        most = min(MOST_SAMPLED, MOST_CHANCES // (len(target.classes) or 1))
        overview = Overview.of(table, room_to_study(table, most)[0], 0, [name])
        if not overview.rows:
            raise InputError(f"{table.name} has no value of {name!r} to compare predictions with.")

        def predict(part: pl.DataFrame) -> Array:
            predicted = blend.predict(part)  # for classes, a last column stands for any new one
            return np.pad(predicted, [(0, 0), (0, 1)]) if target.classes else predicted

        tally: Any = hits if target.classes else errors
        guess = np.append(found.guess, 0) if target.classes else found.guess

        def tallies(part: pl.DataFrame) -> tuple[Any, Any, int]:
            y, predicted = target.values(part), predict(part)
            inside = int(holds(model.around(part, predicted), y).sum()) if ranges else 0
            return tally(y, predicted), tally(y, np.full_like(predicted, guess)), inside

        def of_piece(piece: pl.DataFrame) -> tuple[Any, Any, int] | None:
            known = rows_with([name], piece)
            return reduce(add, map(tallies, known.iter_slices(most))) if known.height else None

        total, guessed, inside = reduce(add, filter(None, table.pieces.spread(of_piece)))
        some = overview.sample
        ranked, y = {}, target.values(some)
        known = y < len(target.classes)
        if target.classes and known.any():
            ranked = ranking(y[known], predict(some.filter(known)))

        said = [*table.notes, *about_blanks(target, table.height - overview.rows)]
        is_named = table.paths or table.default_target  # all data frames share one title
        slips = overview.rows - found.rows  # which training may have set aside
        if is_named and table.title == found.source and 0 <= slips <= 2 * MOST_SLIPS:
            said.append(SEEN)
        classes, confusion = None, None
        if isinstance(total, Hits):
            classes, confusion = [*target.classes, OTHER], total.confusion
            if strangers := int(confusion[-1].sum()):
                said.append(_about_strangers(strangers, some[name].filter(~known)))
            else:
                classes, confusion = classes[:-1], confusion[:-1, :-1]
        drifts = {p.name: drift(p, some[p.name]) for p in model.schema.watched(some)}
        drifts |= {w.column: how for w in model.texts if (how := _new_words(w, some[w.column]))}
        return cls(
            overview.rows,
            _scores(total, found.positive) | ranked,
            _scores(guessed, found.positive) | dict.fromkeys(ranked, 0.5),
            found.test,
            classes,
            model.positive,
            confusion,
            level,
            inside / overview.rows if ranges else None,
            {name: drift for name, drift in drifts.items() if drift},
            said,
        )

    def remarks(self) -> list[str]:
        name = "log_loss" if self.classes else "rmse"
        now, before = self.test[name], self.at_training[name]
        lines = [
            f"On {count(self.rows, 'row')}, {NAMES[name]} is {number(now)}, "
            f"against {number(before)} at training."
        ]
        if now >= self.baseline[name]:
            lines.append("Here the model is no better than guessing.")
        if self.coverage is not None:
            lines.append(
                f"{100 * self.level:g}% ranges held {self.coverage:.0%} of the true values."
            )
        drifted = [f"{name} has drifted: {how}." for name, how in self.drift.items()]
        return lines + (drifted or ["No input column has clearly drifted."])

    def facts(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        return "\n".join(self.remarks() + self.warnings)


def _about_strangers(rows: int, labels: pl.Series) -> str:
    named = f" ({listing(map(repr, labels.unique(maintain_order=True)))})" * bool(len(labels))
    return (
        f"A class that training never saw{named} is in {count(rows, 'row')}. Such rows count as "
        "wrong, but their class has no part in the means over classes."
    )


def _new_words(words: Words, texts: pl.Series) -> str:
    unknown = 0 if words.often_unknown else words.unknown(texts).sum()
    if unknown < max(MANY_UNKNOWN * len(texts), 5):
        return ""
    return f"no word that the model knows in {unknown / len(texts):.0%} of rows"


def _scores(tally: Errors | Hits, positive: int | None) -> dict[str, float]:
    """Without a row of the positive class, there is no recall to give; nor any precision, unless
    some row is taken for one."""
    if isinstance(tally, Errors):
        return tally.scores()
    unknown = []
    if positive is not None and not tally.confusion[positive].any():
        unknown = ["recall", "f1"] + ["precision"] * (not tally.confusion[:, positive].any())
    scores = tally.scores(positive, known=slice(-1 if tally.confusion[:-1].any() else None))
    return {name: score for name, score in scores.items() if name not in unknown}
