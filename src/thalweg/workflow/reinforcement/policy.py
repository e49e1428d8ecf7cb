"""A learned policy as a model of a table: states in, and the best action out."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from thalweg.models.reinforcement.logbook import Logbook, find_roles
from thalweg.models.reinforcement.qlearning import QLearning
from thalweg.phrases import count, number
from thalweg.rows import Array
from thalweg.tables.column import Column
from thalweg.tables.options import ReadOptions
from thalweg.tables.profile import Profile
from thalweg.tables.table import Table
from thalweg.tables.values.labels import TRUTH
from thalweg.workflow.table_model import Schema, TableModel

TRIAL_EPISODES = 200


@dataclass(eq=False, repr=False)
class Policy(TableModel):
    learner: QLearning
    source: str
    trial_reward: float | None = None  # of an episode, on average, once exploring has stopped

    @classmethod
    def of_environment(cls, learner: QLearning, env: Any, name: str) -> Self:
        states = learner.fit(env).states_
        names = ["state"] if states.ndim == 1 else [f"state_{j + 1}" for j in range(len(states.T))]
        schema = _schema([Column(name, "number") for name in names], ReadOptions())
        return cls(schema, learner, name, learner.score(env, episodes=TRIAL_EPISODES))

    @classmethod
    def of_log(cls, learner: QLearning, table: Table, options: ReadOptions) -> Self:
        roles = find_roles(column.name for column in table.columns)

        # The two columns of states were typed apart, but must spell a state alike.
        numbered = _are_numbers(table, roles["state"], roles["next_state"])

        def column(role: str, name: str) -> Array:
            values = table.values[name]
            if role == "reward":
                return values.cast(pl.String).cast(pl.Float64, strict=False).to_numpy()
            if numbered if "state" in role else _are_numbers(table, name):
                return values.to_numpy()
            labels = _labels_in(table, name)
            if role == "next_state":
                labels = _spelt_like(labels, _labels_in(table, roles["state"]).unique())
            if role in ("done", "terminated", "truncated"):
                labels = labels.str.to_lowercase().replace({k: str(v) for k, v in TRUTH.items()})
            return labels.to_numpy()

        learner.fit(Logbook.of({role: column(role, n) for role, n in roles.items()}, table.place))
        state = table.column(roles["state"]) if numbered else Column(roles["state"], "text")
        return cls(_schema([state], options), learner, table.title)

    def outputs(self, values: pl.DataFrame) -> pl.DataFrame:
        learner, states = self.learner, values.select(self.schema.inputs)
        if states.dtypes == [pl.String]:
            labels = _spelt_like(_labels(states[:, 0]), pl.Series(learner.states_).cast(pl.String))
            states = labels.fill_null("").to_frame()
        index = learner.locate(states.to_numpy())
        known = pl.Series((index >= 0) & learner.visits_.any(axis=1)[index])
        actions = pl.Series(self.spelt(learner.policy_)).gather(np.maximum(index, 0))
        return pl.select(
            action=pl.when(known).then(actions),
            value=pl.when(known).then(pl.Series(learner.values_[index])),
            warning=pl.when(~known).then(pl.lit("no action was ever taken in this state")),
        )

    def added(self, values: pl.DataFrame) -> pl.DataFrame:
        return self.outputs(values)

    @staticmethod
    def spelt(labels: Array) -> list[Any]:
        """States or actions, each as one number or text."""
        return labels.tolist() if labels.ndim == 1 else [str(tuple(row)) for row in labels.tolist()]

    def rows(self, most: int | None = None) -> list[list[Any]]:
        """State, best action, value and visits, in order, for the `most` visited states."""
        learner, visits = self.learner, self.learner.visits_.sum(axis=1)
        shown = np.sort(np.argsort(-visits, kind="stable")[: np.count_nonzero(visits)][:most])
        columns = learner.states_, learner.policy_, learner.values_, visits
        return [list(row) for row in zip(*(self.spelt(c[shown]) for c in columns), strict=True)]

    def doubts(self) -> list[str]:
        visits, doubts = self.learner.visits_, []
        if untried := int(np.sum(visits.any(axis=1) & ~visits.all(axis=1))):
            doubts.append(
                f"In {count(untried, 'state')}, some action was never tried. There the policy "
                "chooses among those that were."
            )
        if dead_ends := len(self.learner.experience_.dead_ends):
            doubts.append(
                f"Nothing is known of what follows {count(dead_ends, 'state')}, so each is taken "
                "to be no better than the worst known one."
            )
        if not self.learner.q_.any():
            doubts.append("Every reward was 0, so no action is known to be better than another.")
        return doubts

    def describe(self) -> list[str]:
        facts = self.facts()
        episodes = f" in {count(facts['episodes'], 'episode')}" * bool(facts["episodes"])
        lines = [
            f"Q-learning on {self.source}: {count(facts['steps'], 'step')}{episodes}, "
            f"with γ = {facts['gamma']:g}.",
            f"The policy chooses among {count(facts['actions'], 'action')} "
            f"in {count(facts['states'], 'state')}.",
        ]
        if self.trial_reward is not None:
            lines.append(
                f"Following it earns {number(self.trial_reward)} an episode, "
                f"on average over {TRIAL_EPISODES} new episodes."
            )
        return lines

    def facts(self) -> dict[str, Any]:
        learner = self.learner
        return {
            "model": "q-learning",
            "source": self.source,
            "gamma": learner.gamma,
            "episodes": len(learner.episode_rewards_),
            "steps": int(learner.visits_.sum()),
            "states": int(learner.visits_.any(axis=1).sum()),
            "actions": len(learner.actions_),
            "reward": self.trial_reward,
            "warnings": self.doubts(),
        }


def _are_numbers(table: Table, *names: str) -> bool:
    """Whether these columns hold numbers. The cells 0,1 and 0,10 of a grid only look like them."""
    if any(table.column(n).type != "number" or n in table.irregular for n in names):
        return False
    values = pl.concat([table.values[name] for name in names])
    if (values == values.round()).all():
        return True
    cells = pl.concat([_labels_in(table, name) for name in names])
    fractions = cells.filter(values != values.round()).unique()
    return fractions.cast(pl.Float64, strict=False).drop_nulls().n_unique() == len(fractions)


def _labels_in(table: Table, name: str) -> pl.Series:
    """A column's categories, or else its cells as they were typed."""
    values = table.values[name]
    coded = isinstance(values.dtype, pl.Enum)
    return _labels(values if coded else table.cells[:, table.values.get_column_index(name)])


def _spelt_like(labels: pl.Series, known: pl.Series) -> pl.Series:
    """A label that is `known` but for its case, or spaces after commas, becomes that one."""

    def key(values: pl.Series) -> pl.Series:
        return values.str.to_lowercase().str.replace_all(", +", ",")

    known = known.filter(known.is_not_null() & key(known).is_unique())
    found = key(labels).replace_strict(key(known), known, default=None)
    return found.cast(pl.String).fill_null(labels)


def _labels(values: pl.Series) -> pl.Series:
    return values.cast(pl.String).str.strip_chars().replace("", None)


def _schema(columns: list[Column], options: ReadOptions) -> Schema:
    profiles = (Profile(column.name, column.type, 0, 0, {}) for column in columns)
    return Schema(tuple(columns), tuple(profiles), tuple(options.missing))
