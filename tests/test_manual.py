"""The manual is true: its examples run, its links lead somewhere, and its lists are complete."""

import ast
import inspect
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from sklearn.utils import all_estimators

import thalweg
from thalweg import cli
from thalweg.workflow.supervised.families import MODELS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- not run: [^\n]+ -->\n+)?```(\w*)\n(.*?)^```$", re.M | re.S)
NUMBER = re.compile(r"-?\d[\d,]*(\.\d+)?(e[-+]?\d+)?")
ESTIMATORS = [name for name in thalweg.__all__ if hasattr(getattr(thalweg, name), "fit")]

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def wording(text):
    """Last digits, and so the widths of columns, may differ from one processor to the next."""
    return " ".join(NUMBER.sub("0", text).split())


def run_session(session, capsys):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.M):
        program, *arguments = shlex.split(command, comments=True)
        assert program == "thalweg", f"{command}: other programs belong in an sh block"
        capsys.readouterr()
        status = cli.run(arguments)
        printed = "".join(capsys.readouterr())
        assert status == (2 if shown.startswith("Error:") else 0), f"{command}\n{printed}"
        for line in shown.splitlines():
            for part in line.split("..."):
                assert wording(part) in wording(printed), f"{command} printed:\n{printed}"


@every_page
def test_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True, raising=False)
    names = {"__name__": "__main__"}  # the blocks of a page build on one another
    for not_run, language, code in BLOCK.findall(read(page)):
        if language == "python":
            compiled = compile(code, page.name, "exec")
            if not not_run:
                exec(compiled, names)
        elif language == "console" and not not_run:
            run_session(code, capsys)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", read(page)), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", BLOCK.sub("", read(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def second_column(heading, estimator):
    """The code in the second column of those rows under a heading that name an estimator."""
    section = read("scikit-learn.md").split(f"## {heading}\n")[1].split("\n## ")[0]
    rows = re.findall(rf"^\|[^|]*`{estimator}`[^|]*\|([^|]*)\|", section, re.M)
    return re.findall(r"`([^`]+)`", "".join(rows))


def defaults(estimator):
    return {name: each.default for name, each in inspect.signature(estimator).parameters.items()}


@pytest.mark.parametrize(
    ("name", "namesake"), [pair for pair in all_estimators() if pair[0] in ESTIMATORS]
)
def test_every_difference_from_scikit_learn_is_listed(name, namesake):
    ours, theirs = defaults(getattr(thalweg, name)), defaults(namesake)
    current = {key: value for key, value in theirs.items() if value != "deprecated"}

    pairs = (each.split("=") for each in second_column("Defaults that differ", name))
    listed = {key: ast.literal_eval(value) for key, value in pairs}
    assert listed == {key: ours[key] for key in listed}
    assert {key for key in ours.keys() & current if ours[key] != current[key]} <= listed.keys()

    unsupported = set(second_column("Not supported", name))
    assert current.keys() - ours <= unsupported
    assert not unsupported & ours.keys()

    page = read("scikit-learn.md")
    assert not [key for key in ours.keys() - theirs if f"`{key}" not in page]


def test_every_estimator_is_described():
    headings = "".join(re.findall(r"^## .*", read("models.md"), re.M))
    assert not [name for name in ESTIMATORS if f"`{name}`" not in headings]


def test_every_command_and_model_is_listed():
    page = read("commands.md")
    assert not [name for name in cli.COMMANDS if f"| [`{name} " not in page]
    assert not [name for name in MODELS if f"| `{name}` |" not in page]


def test_every_option_that_the_manual_names_exists():
    commands = cli.application([]).commands.values()
    parameters = [each for command in commands for each in command.params]
    known = {"--help", *(name for each in parameters for name in each.opts + each.secondary_opts)}
    prose = "".join(read(page) for page in PAGES if page.name != "benchmarks.md")
    assert set(re.findall(r"`(--\w[\w-]*)", prose)) <= known
