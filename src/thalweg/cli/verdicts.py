"""Telling which columns were left out, or kept with a doubt."""

from collections.abc import Iterable

from thalweg.cli.terminal import say
from thalweg.workflow.guards import Use

MOST_SHOWN = 15


def print_verdicts(uses: Iterable[Use]) -> None:
    doubted = [use for use in uses if use.reason]
    for use in doubted[:MOST_SHOWN]:
        say(f"{'Kept' if use.used else 'Left out'} {use.name}: {use.reason}.")
    if rest := doubted[MOST_SHOWN:]:
        say(f"... and {len(rest):,} more, which --json lists.")
