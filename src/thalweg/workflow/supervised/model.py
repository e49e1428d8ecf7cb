"""What `train` returns: everything from a table's raw columns to its predictions."""

from copy import copy
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from thalweg.errors import InputError
from thalweg.files import PathLike, check_output
from thalweg.phrases import count, listing
from thalweg.rows import Array
from thalweg.tables.options import ReadOptions
from thalweg.tables.words import Words
from thalweg.workflow.file import is_model_file
from thalweg.workflow.supervised.evaluation import Evaluation
from thalweg.workflow.supervised.explanation import contributions
from thalweg.workflow.supervised.findings import Findings
from thalweg.workflow.supervised.gaps import is_wordless, variance_from_gaps
from thalweg.workflow.supervised.predictor import Blend
from thalweg.workflow.supervised.ranges import Ranges, check_level
from thalweg.workflow.supervised.study import Study
from thalweg.workflow.supervised.target import Target
from thalweg.workflow.supervised.terms import Equation, equations
from thalweg.workflow.table_model import TableModel

if TYPE_CHECKING:
    from thalweg.report.page import Page

STORES_ROWS = ("knn", "svm")
DISCLOSURE = (
    "The model file contains training rows, so share it only as you would the table. "
    "With --model ridge or neural it holds none."
)


@dataclass(eq=False, repr=False)
class Model(TableModel):
    target: Target
    blend: Blend
    ranges: Ranges | None  # for a quantity
    findings: Findings

    @cached_property
    def study(self) -> Study | None:
        """The rows and trials behind the findings. `train` leaves them here; no file holds them."""
        return None

    @cached_property
    def origins(self) -> tuple[Path, ...]:
        """The files that `train` read, which no output may replace. No file holds their paths."""
        return ()

    @property
    def name(self) -> str:
        """As --model has it, or "blend"."""
        return self.blend.members[0].name if len(self.blend.members) == 1 else "blend"

    @property
    def title(self) -> str:
        if len(self.blend.members) == 1:
            return self.blend.members[0].title
        parts = sorted(self.findings.comparison, key=lambda part: -part["weight"])
        shares = (f"{part['label']} ({part['weight']:.0%})" for part in parts if part["weight"])
        return "a blend of " + listing(shares)

    @property
    def width(self) -> int:
        return len(self.target.classes) or 3

    @property
    def positive(self) -> Any:
        """The class whose precision and recall are given; None where they are means."""
        index = self.findings.positive
        return None if index is None else self.target.classes[index]

    @property
    def stores_rows(self) -> bool:
        return any(member.name in STORES_ROWS for member in self.blend.members)

    @property
    def disclosure(self) -> list[str]:
        """What must be said wherever the model file is announced."""
        return [DISCLOSURE] if self.stores_rows else []

    @property
    def texts(self) -> list[Words]:
        """Of the free texts. Members keep the commonest words, so the largest has the others'."""
        every = (words for member in self.blend.members for words in member.encoder.texts)
        by_size = sorted(every, key=lambda words: len(words.vocabulary))
        own = {profile.name for profile in self.schema.profiles if profile.type == "text"}
        return list({words.column: words for words in by_size if words.column in own}.values())

    def equations(self) -> list[Equation]:
        """A linear model's equations, in the user's units. Other models have none."""
        if len(self.blend.members) > 1:
            return []
        return equations(self.blend.members[0], self.target, self.schema.profiles)

    def at_level(self, level: float | None) -> "Model":
        """The same model, with ranges that should hold this share of the true values."""
        if level is None:
            return self
        check_level(level)
        if self.target.classes:
            raise InputError(
                f"level sets the range around a quantity, and {self.target.name} is none."
            )
        other = copy(self)  # with the rows and the paths that `train` left
        other.findings = replace(self.findings, level=level, coverage=None)
        return other

    def around(self, values: pl.DataFrame, predicted: Array) -> tuple[Array, Array]:
        """The ends of each predicted quantity's range."""
        assert self.ranges
        profiles = self.schema.profiles if self.ranges.minds_blanks else ()
        variance = variance_from_gaps(self.blend, profiles, values, self.ranges.minds_new_labels)
        for words in self.texts:
            if swing := dict(self.ranges.wordless).get(words.column):
                variance = variance + swing * is_wordless(words, profiles, values)
        return self.ranges.around(values, predicted, self.findings.level, variance)

    def outputs(self, values: pl.DataFrame) -> pl.DataFrame:
        predicted, classes = self.blend.predict(values), self.target.classes
        if self.ranges:
            low, high = self.around(values, predicted)
            return pl.DataFrame({"prediction": predicted, "low": low, "high": high})
        likeliest = self.target.labels(predicted.argmax(axis=1))
        chances = {f"p_{label}": predicted[:, k] for k, label in enumerate(classes)}
        return pl.DataFrame({"prediction": likeliest, **chances})

    def predict(self, data: Any, *, level: float | None = None, **reading: Any) -> Any:
        """The rows with `prediction`, then `low` and `high` or each `p_<class>`, then `warning`.

        A data frame comes back as the same kind of frame, and anything else as a Polars frame.
        """
        return self.at_level(level)._predicted(data, reading)

    def explain(self, data: Any, **reading: Any) -> pl.DataFrame:
        """For each `row` (from 1), each `column`'s `contribution`. They add up to the prediction.

        The first is the prediction for a typical row. For classes, they add up to the probability
        of the predicted `class`. `row` counts rows of data, whereas warnings number a file's rows
        as a spreadsheet does.
        """
        values = self._read(data, reading, stacklevel=3).values
        return contributions(self.blend, self.schema.profiles, self.target, values)

    def evaluate(self, data: Any, **reading: Any) -> Evaluation:
        """Scores on new rows that have the target, beside training's; and what has drifted."""
        return Evaluation.of(self, self.schema.read(data, ReadOptions.of(reading)))

    def report(self, path: PathLike | None = None) -> "Page":
        """One offline page about the model, which a notebook shows. Written to `path` if given."""
        from thalweg.report.training import training_page

        page = training_page(self)
        if path is not None:
            check_output(path, self.origins)
            if is_model_file(path):
                raise InputError(f"{path} is a model file. End the report's name in .html.")
            page.save(path)
        return page

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()

    def describe(self) -> list[str]:
        found = self.findings
        return [
            f"Predicts {self.target.name} ({self.target.task}) by {self.title}.",
            f"Fitted on {count(found.rows, 'row')} of {found.source}, "
            f"from {listing(self.schema.inputs)}.",
            *found.verdict,
            *self.disclosure,
        ]

    def facts(self) -> dict[str, Any]:
        facts = asdict(self.findings)
        del facts["guess"]
        facts["positive"] = self.positive
        return {
            "target": self.target.name,
            "task": self.target.task,
            "classes": list(self.target.classes) or None,
            "model": self.name,
            "title": self.title,
            "contains_training_rows": self.stores_rows,
            **facts,
            "equations": [equation.facts() for equation in self.equations()],
        }
