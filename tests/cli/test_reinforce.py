import json
from pathlib import Path

import polars as pl
import pytest

import thalweg
from thalweg.cli import run

LOG = """State;Action;Reward;Next state;Done
hall;left;-1;None;no
None;up;-0,5;;yes
hall;right;-1;<b>den;no
<b>den ;up;10;out;yes
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        assert run(line.split()) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return command


def test_the_cliff_is_drawn_and_its_policy_applied(command):
    printed = command("reinforce CliffWalking-v1 --episodes 200")
    assert "earns -13 an episode" in printed
    assert "  → → → → → → → → → → → ↓\n  ↑ · · · · · · · · · · ·\n" in printed
    assert Path("CliffWalking-v1.html").exists()
    [row] = json.loads(command("predict CliffWalking-v1.thalweg state=35 --json"))
    assert (row["action"], row["value"]) == (2, -1)


def test_arrows_on_ice_show_the_intended_direction(command):
    found = json.loads(command("reinforce FrozenLake-v1 --episodes 300 --no-report --json"))
    arrows = "".join(found["grid"])
    assert all(arrows[row["state"]] == "←↓→↑"[row["action"]] for row in found["policy"])
    assert len(found["episode_rewards"]) == 300


def test_options_reach_the_environment(command):
    line = "reinforce FrozenLake-v1 --option is_slippery=false --episodes 200 --no-report --json"
    assert json.loads(command(line))["reward"] == 1


def test_a_state_of_several_parts_has_a_column_for_each(command):
    command("reinforce Blackjack-v1 --episodes 2000 --no-report -o cards.thalweg")
    hands = pl.DataFrame({"state_1": [20, 99, None], "state_2": 10, "state_3": 0})
    assert thalweg.load("cards.thalweg").predict(hands)["action"].to_list() == [0, None, None]


def test_a_log_as_a_spreadsheet_saves_it(command):
    Path("walks.csv").write_text(LOG)
    command("reinforce walks.csv --gamma 0.5")
    Path("new.csv").write_text("id,state\n1,hall\n2,None\n3,attic\n4,out\n")
    rows = json.loads(command("predict walks-policy.thalweg new.csv --json"))
    expected = [("right", 4), ("up", -0.5), (None, None), (None, None)]
    assert [(row["action"], row["value"]) for row in rows] == expected
    assert [bool(row["warning"]) for row in rows] == [False, False, True, True]
    assert "4 steps in 2 episodes" in command("inspect walks-policy.thalweg")
    assert "<td>&lt;b&gt;den</td>" in Path("walks-policy.html").read_text(encoding="utf-8")


def test_a_log_without_a_header_on_a_grid(command):
    Path("row.csv").write_text("0,7,0,1,0\n1,3,0,0,0\n0,7,0,1,0\n1,7,1,2,1\n")
    assert json.loads(command("reinforce row.csv --grid 1x3 --no-report --json"))["grid"] == ["→→·"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("CartPole-v1", "needs discrete states"),
        ("Nowhere-v0", "Cannot make the environment"),
        ("FrozenLake-v1 --option colour=red", "colour"),
        ("FrozenLake-v1 --gamma 2", "gamma must be"),
        ("absent.csv", "There is no file"),
        ("penguins", "lacks state"),
        ("walks.csv --episodes 5", "leave out --episodes"),
        ("walks.csv --grid 2x2", "numbered from 0 to 3"),
        ("walks.csv -o walks.csv", "is an input"),
        ("bad.csv", "bad.csv, row 5: reward is not a number"),
    ],
)
def test_mistakes_are_named_and_write_nothing(command, line, message):
    Path("walks.csv").write_text(LOG)
    Path("bad.csv").write_text(LOG.replace(";10;", ";;"))
    assert message in command(f"reinforce {line}", status=2)
    assert sorted(path.name for path in Path().iterdir()) == ["bad.csv", "walks.csv"]


@pytest.mark.parametrize("cell", ["0,{}", "(0,{})", "0.{}"])
def test_the_cells_of_a_grid_are_not_decimals(command, cell):
    steps = [
        (cell.format(at), action, -1, cell.format(max(at + move, 0)), at + move == 11)
        for at in range(11)
        for action, move in (("left", -1), ("right", 1))
    ]
    names = ["state", "action", "reward", "next_state", "done"]
    pl.DataFrame(steps, names, orient="row").write_csv("log.csv")
    policy = json.loads(command("reinforce log.csv --gamma 1 --no-report --json"))["policy"]
    values = {row["state"]: row["value"] for row in policy}
    assert values == pytest.approx({cell.format(at): at - 11 for at in range(11)})


def test_a_state_is_the_same_in_any_case(command):
    steps = "Home,wait,1.5,End,1\nHome,go,0,shop,0\nShop,buy,2,End,1\nSHOP,buy,4,End,1\n"
    Path("log.csv").write_text("state,action,reward,next_state,done\n" + steps)
    command("reinforce log.csv --gamma 0.9 --no-report")
    [row] = json.loads(command("predict log-policy.thalweg state=home --json"))
    assert (row["action"], row["value"]) == ("go", pytest.approx(2.7))


def test_a_diagonal_move_has_its_own_arrow(thalweg):
    moves = {"state": [0, 0, 1, 3], "action": ["across", "right", "down", "stop"]}
    rest = {"reward": [-1, -1, -1, 0], "next_state": [3, 1, 3, 3], "done": [0, 0, 0, 1]}
    pl.DataFrame(moves | rest).write_csv("king.csv")
    assert thalweg("reinforce", "king.csv", "--grid", "2x2", "--json").json["grid"][0][0] == "↘"


def test_a_cell_of_a_grid_may_be_typed_without_its_space(thalweg):
    moves = {"state": ["(0, 1)", "(0, 1)"], "action": ["up", "down"], "reward": [0, 1]}
    pl.DataFrame(moves | {"next_state": ["(0, 2)", "(1, 1)"], "done": [1, 1]}).write_csv("g.csv")
    thalweg("reinforce", "g.csv", "-o", "g.thalweg")
    assert thalweg("predict", "g.thalweg", "state=(0,1)", "--json").json[0]["action"] == "down"
