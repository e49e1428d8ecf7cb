"""thalweg reinforce"""

import re
from ast import literal_eval
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from click import option

from thalweg.cli import options
from thalweg.cli.options import source
from thalweg.cli.outputs import model_path, page_path
from thalweg.cli.terminal import print_json, print_notes, print_table, say
from thalweg.errors import InputError
from thalweg.files import spare_name
from thalweg.models.reinforcement.environment import make
from thalweg.models.reinforcement.qlearning import QLearning
from thalweg.phrases import listing
from thalweg.report.reinforcement import policy_page
from thalweg.tables.grids.sources import is_bundled
from thalweg.tables.options import ReadOptions
from thalweg.tables.read import read_table
from thalweg.workflow.file import check_model_name, is_model_file
from thalweg.workflow.reinforcement.gridworld import MOST_CELLS, Gridworld, shape_of
from thalweg.workflow.reinforcement.policy import Policy

ENVIRONMENT = re.compile(r"([\w.]{2,}:)?(\w+/(?=.*-v\d+$))?\w[\w-]*")  # module:namespace/Name-v1
MOST_STATES_SHOWN = 20
COLUMNS = ["state", "action", "value", "visits"]


@options.command
@options.rows(
    "A Gymnasium environment, such as CliffWalking-v1; or a table with the columns state, action, "
    "reward, next_state and done.",
    "ENVIRONMENT|DATA",
)
@option("--gamma", default=0.99, help="What a reward is worth one step later.")
@option("--episodes", type=int, help=f"How many to play. By default {QLearning.episodes:,}.")
@option("--epsilon", type=float, help="The chance of a random action in play.")
@option("--learning-rate", type=float, help="In play. By default it falls, as does ε.")
@option("--replay/--no-replay", default=None, help="Learn again from past play. On by default.")
@option("--max-steps", type=int, help="Where an episode of play is cut off.")
@option(
    "--option", "settings", multiple=True, metavar="NAME=VALUE", help="Such as is_slippery=false."
)
@option("--grid", metavar="ROWSxCOLUMNS", help="Draw the states as a grid.")
@options.output("The model file.")
@options.REPORT
@options.SEED
def reinforce(
    data: Sequence[str],
    reading: ReadOptions,
    gamma: float,
    settings: Sequence[str],
    grid: str | None,
    output: Path | None,
    report: bool,
    seed: int,
    json: bool,
    **playing: Any,
) -> None:
    """Learn the best action in each state by Q-learning, and save the policy."""
    given = {name: value for name, value in playing.items() if value is not None}
    learner = QLearning(gamma=gamma, random_state=seed).set_params(**given)
    name, shape, table = data[0], _shape(grid) if grid else None, None
    if data[1:] or Path(name).is_file() or is_bundled(name) or not ENVIRONMENT.fullmatch(name):
        idle = [f"--{each.replace('_', '-')}" for each in given]
        if settings:
            idle.append("--option")
        if idle:
            raise InputError(f"A log's episodes are already played: leave out {listing(idle)}.")
        table = read_table(source(data), reading)
        print_notes(table.notes)
        output = output or model_path(table, "policy")
    output = output or spare_name(Path(re.split("[:/]", name)[-1] + ".thalweg"), is_model_file)
    check_model_name(output, table.paths if table else ())
    page = page_path(output, report)

    if table:
        policy = Policy.of_log(learner, table, reading)
    else:
        with make(name, **dict(map(_setting, settings))) as env:
            policy, shape = Policy.of_environment(learner, env, name), shape or shape_of(env)
    world = Gridworld.of(learner, shape) if shape else None
    policy.save(output)
    if page:
        policy_page(policy, world).save(page)
    if json:
        found = {
            "policy": [dict(zip(COLUMNS, row, strict=True)) for row in policy.rows()],
            "grid": world and list(map("".join, world.arrows)),
            "episode_rewards": learner.episode_rewards_,
        }
        print_json(policy.facts() | found | {"file": output, "report": page})
        return
    _print(policy, world)
    say("", f"Saved {output}.", *[f"The report is {page}."] * bool(page))


def _print(policy: Policy, world: Gridworld | None) -> None:
    say(*policy.describe(), "")
    if len(rewards := policy.learner.episode_rewards_) >= 10:
        fifths = np.array_split(np.arange(len(rewards)), 5)
        lines = [[f"{f[0] + 1:,} to {f[-1] + 1:,}", rewards[f].mean()] for f in fifths]
        print_table(["episodes", "mean reward"], lines)
        say("")
    if world:
        say(*("  " + " ".join(row) for row in world.arrows))
    else:
        print_table(COLUMNS, policy.rows(MOST_STATES_SHOWN))
        if policy.facts()["states"] > MOST_STATES_SHOWN:
            say(f"These are the {MOST_STATES_SHOWN} most visited states; --json lists them all.")
    print_notes(policy.doubts())


def _shape(grid: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,5}) *[xX×] *(\d{1,5})", grid.strip())
    if not found or not 0 < int(found[1]) * int(found[2]) <= MOST_CELLS:
        raise InputError(f"--grid {grid}: write it as 4x12, with at most {MOST_CELLS:,} cells.")
    return int(found[1]), int(found[2])


def _setting(pair: str) -> tuple[str, Any]:
    """A value that reads as a number, a truth or a list is one; any other is text."""
    name, equals, value = pair.partition("=")
    if not equals:
        raise InputError(f"--option {pair}: write it as NAME=VALUE, such as is_slippery=false.")
    try:
        return name, literal_eval(value.title() if value.isalpha() else value)
    except (ValueError, SyntaxError):
        return name, value
