"""What every command does with its arguments."""

import pytest

from thalweg.cli import COMMANDS


@pytest.mark.parametrize("name", COMMANDS)
def test_help_lists_a_commands_own_options_before_the_shared_ones(thalweg, name):
    shown = thalweg(name, "--help")
    assert shown.status == 0
    assert shown.out.index("--json") < shown.out.index("Reading:") < shown.out.index("--threads")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["trian", "houses"], "Did you mean 'train'"),
        (["train"], "See thalweg train --help"),
        (["train", "houses", "--targt", "price"], "'--target'"),
        (["train", "houses", "price"], "such as --target"),
        (["inspect", "houses", "--as", "area"], "COLUMN=TYPE"),
    ],
)
def test_a_mistyped_command_gets_one_line_and_status_2(thalweg, arguments, message):
    refused = thalweg(*arguments)
    assert (refused.status, refused.out, refused.err.count("\n")) == (2, "", 1)
    assert message in refused.err


def test_a_value_may_start_with_a_minus(thalweg):
    [line] = thalweg("cost", "houses", "--w", "-1", "--b", "-2", "--missing", "-9", "--json").json[
        "lines"
    ]
    assert (line["w"], line["b"]) == ([-1], -2)


def test_a_column_without_a_name_can_be_given_by_its_number(thalweg, tmp_path):
    (tmp_path / "bare.csv").write_text("1,2,5\n2,4,3\n3,6,9\n")
    assert thalweg("cost", "bare.csv", "--target", "2", "--json").json["target"] == "column_2"


def test_years_are_shown_without_a_comma(thalweg):
    assert "2007 to 2009" in thalweg("inspect", "penguins").out


def test_ctrl_c_ends_without_a_traceback(thalweg, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("thalweg.cli.inspect.read_table", interrupted)
    assert thalweg("inspect", "houses").status == 130
