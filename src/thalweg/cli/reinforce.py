"""thalweg reinforce"""

import re
from ast import literal_eval
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from thalweg.cli.options import Json, Seed, source
from thalweg.cli.outputs import model_path, page_path
from thalweg.cli.terminal import note, print_json, print_table, say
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


def _playing(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="In an environment")


def reinforce(
    data: Annotated[
        list[str],
        typer.Argument(
            metavar="ENVIRONMENT|DATA",
            help="A Gymnasium environment, such as CliffWalking-v1; or a table with the columns "
            "state, action, reward, next_state and done.",
            show_default=False,
        ),
    ],
    reading: ReadOptions,
    gamma: Annotated[float, typer.Option(help="What a reward is worth one step later.")] = 0.99,
    episodes: Annotated[int | None, _playing(f"By default {QLearning.episodes:,}.")] = None,
    epsilon: Annotated[float | None, _playing("The chance of a random action.")] = None,
    learning_rate: Annotated[float | None, _playing("By default it falls, as does ε.")] = None,
    replay: Annotated[bool | None, _playing("Learn again from past steps. On by default.")] = None,
    max_steps: Annotated[int | None, _playing("Where an episode is cut off.")] = None,
    option: Annotated[
        list[str] | None, _playing("Such as is_slippery=false.", "NAME=VALUE")
    ] = None,
    grid: Annotated[
        str | None, typer.Option(metavar="ROWSxCOLUMNS", help="Draw the states as a grid.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="The model file.")
    ] = None,
    report: Annotated[bool, typer.Option(help="Write a page beside the model file.")] = True,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Learn the best action in each state by Q-learning, and save the policy."""
    playing = {"episodes": episodes, "epsilon": epsilon, "learning_rate": learning_rate}
    playing |= {"replay": replay, "max_steps": max_steps}
    given = {name: value for name, value in playing.items() if value is not None}
    learner = QLearning(gamma=gamma, random_state=seed).set_params(**given)
    name, shape, table = data[0], _shape(grid) if grid else None, None
    if data[1:] or Path(name).is_file() or is_bundled(name) or not ENVIRONMENT.fullmatch(name):
        if idle := [f"--{each.replace('_', '-')}" for each in [*given, *["option"] * bool(option)]]:
            raise InputError(f"A log's episodes are already played: leave out {listing(idle)}.")
        table = read_table(source(data), reading)
        note(*(f"Note: {each}" for each in table.notes))
        output = output or model_path(table, "policy")
    output = output or spare_name(Path(re.split("[:/]", name)[-1] + ".thalweg"), is_model_file)
    check_model_name(output, table.paths if table else ())
    page = page_path(output) if report else None

    if table:
        policy = Policy.of_log(learner, table, reading)
    else:
        with make(name, **dict(map(_setting, option or ()))) as env:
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
    note(*(f"Note: {doubt}" for doubt in policy.doubts()))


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
