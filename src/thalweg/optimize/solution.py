"""What a solver hands back."""

import warnings
from dataclasses import dataclass

from thalweg.errors import ConvergenceWarning
from thalweg.rows import Array


@dataclass(frozen=True)
class Solution:
    x: Array
    steps: int
    trouble: str = ""  # why the solver stopped short of the optimum; empty if it got there

    @property
    def converged(self) -> bool:
        return not self.trouble

    def warn_if_short(self, model: object) -> None:
        if self.trouble:
            message = f"{type(model).__name__} did not converge: {self.trouble}"
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
