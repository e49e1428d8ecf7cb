"""The oddest rows of a table, where they stand in its file, and what is odd about each."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from thalweg import progress
from thalweg.phrases import count, number
from thalweg.rows import Array
from thalweg.tables.features import BLANK
from thalweg.tables.profile import Profile
from thalweg.tables.table import Table
from thalweg.workflow.unlabelled.anomalies import Anomalies
from thalweg.workflow.unlabelled.basis import Listing
from thalweg.workflow.unlabelled.material import MOST_DOTS
from thalweg.workflow.unlabelled.normalising import COMMON, amount


@dataclass(frozen=True)
class Ranking:
    table: Table
    flagged: int  # in the whole table
    index: Array  # of the oddest rows, in order
    scores: Array
    values: pl.DataFrame
    blamed: list[list[str]]
    backdrop: tuple[Array, Array]  # the index and score of evenly spaced rows

    @classmethod
    def of(cls, model: Anomalies, table: Table, most: int) -> Self:
        flagged, start, stride = 0, 0, table.height // MOST_DOTS + 1
        index, scores, spaced = np.empty(0, int), np.empty(0), []
        values: list[pl.DataFrame] = []
        with progress.task("Scoring", table.height) as advance:
            for part in table.parts():
                score = model.scores(part)
                spaced.append(score[-start % stride :: stride].copy())
                top = _highest(score, most)
                index, scores = np.append(index, start + top), np.append(scores, score[top])
                kept = _highest(scores, most)
                index, scores = index[kept], scores[kept]
                values = [pl.concat([*values, part[top]], rechunk=True)[kept]]
                flagged, start = flagged + int(np.sum(score > 1)), start + part.height
                advance(part.height)
        backdrop = np.arange(0, table.height, stride), np.concatenate(spaced)
        return cls(table, flagged, index, scores, values[0], model.blame(values[0]), backdrop)

    @property
    def verdict(self) -> str:
        rows = self.table.height
        share = f" ({number(100 * self.flagged / rows, 2)}%)" * bool(self.flagged)
        return f"Flagged {self.flagged:,} of {count(rows, 'row')}{share}."

    def records(self, model: Anomalies, most: int) -> list[dict[str, Any]]:
        records, X = [], model.normaliser.encode(self.values[:most])
        profiles = {profile.name: profile for profile in model.schema.profiles}
        for rank, at in enumerate(self.index[:most].tolist()):
            (row, file), score = self.table.row_numbers.locate(at), self.scores[rank]
            remarks = (
                _remark(model, profiles[name], self.values[rank], X[rank])
                for name in self.blamed[rank]
            )
            records.append(
                {"file": file, "row": row, "score": score, "anomaly": bool(score > 1)}
                | {"columns": self.blamed[rank], "reason": "; ".join(remarks)}
            )
        return records

    def listing(self, model: Anomalies, most: int) -> Listing:
        lines = [["file", "row", "score", "flagged", "why"]]
        for record in self.records(model, most):
            file, row, score, flagged, _, why = record.values()
            shown = f"{score:.2f}" if score < 1000 else number(score, 2)
            lines.append([file, str(row), shown, "yes" if flagged else "no", why])
        header, *rows = (line[len(self.table.paths) < 2 :] for line in lines)
        return Listing("The oddest rows", header, rows)


def _highest(scores: Array, most: int) -> Array:
    """Their indices, highest first, and the earlier first among equals."""
    least = np.partition(scores, -most)[-most] if len(scores) > most else -np.inf
    high = np.flatnonzero(scores >= least)
    return high[np.argsort(-scores[high], kind="stable")[:most]]


def _remark(model: Anomalies, profile: Profile, row: pl.DataFrame, x: Array) -> str:
    """One value, beside what the rest of its row, encoded as x, predicts."""
    name, values = profile.name, row[profile.name]
    if profile.levels:
        label = values.item()
        if (rows := profile.levels.get(label, 0)) < COMMON * profile.rows:
            return f"{name} is {label} (in only {count(rows, 'row')})"
        return f"{name} is {BLANK if label is None else label} (unusual with the rest)"
    value, expected = amount(values)[0], model.expected(row, x, name)
    if profile.type == "text":
        return f"{name} has {value:,.0f} characters (expected {max(expected, 0):,.0f})"
    side = "less" if expected < value else "more"
    expected = min(max(expected, profile.low), profile.high)
    if expected == value:  # it is the least or the greatest, and the rest of its row is further out
        return f"{name} is {profile.spelt(value)} (expected {side})"
    # Digits enough to show how far apart the two are.
    digits = 3 + int(np.log10(np.clip(abs(expected) / (abs(value - expected) + 1e-300), 1, 1e3)))
    foretold = profile.spelt(expected) if profile.type == "date" else number(expected, digits)
    return f"{name} is {profile.spelt(value)} (expected {foretold})"
