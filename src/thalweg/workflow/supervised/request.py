"""What the user asks of `train`, apart from how to read the table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from thalweg.models.parameters import check_choice, check_number
from thalweg.rows.devices import check_device
from thalweg.tables.table import Table
from thalweg.workflow.supervised.families import MODELS
from thalweg.workflow.supervised.families.base import EFFORTS
from thalweg.workflow.supervised.ranges import check_level
from thalweg.workflow.supervised.target import TASKS


@dataclass(frozen=True)
class Request:
    target: str | None = None
    model: str = "auto"
    task: str | None = None
    keep: Sequence[str] = ()
    drop: Sequence[str] = ()
    group: str | None = None
    time: str | None = None
    effort: str = "normal"
    level: float = 0.9
    seed: int = 0
    device: str = "cpu"

    def __post_init__(self) -> None:
        check_choice("--model", self.model, ("auto", *MODELS))
        check_choice("--task", self.task or TASKS[0], TASKS)
        check_choice("--effort", self.effort, EFFORTS)
        check_number("--seed", self.seed, at_least=0, whole=True)
        check_level(self.level)
        check_device(self.device)

    def spelt_as_in(self, table: Table) -> Self:
        """The same request, with the table's own names for the columns that the user typed."""
        group, time = (None if n is None else table.column(n).name for n in (self.group, self.time))
        keep, drop = ([table.column(n).name for n in names] for names in (self.keep, self.drop))
        return replace(self, group=group, time=time, keep=keep, drop=drop)
