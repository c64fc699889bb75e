import re

import pytest

from rankwise.cli.app import COMMANDS
from tests.release.surface import flags

NAMES = [command.__name__ for commands in COMMANDS.values() for command in commands]


def test_the_list_of_commands_says_what_each_does(cli):
    shown = cli("--help").out
    assert shown.startswith("Usage: rankwise COMMAND")
    assert [name for name in NAMES if not re.search(rf"{name} +[A-Z]\w+ \w", shown)] == []


@pytest.mark.parametrize("name", NAMES)
def test_every_command_has_the_same_layout(cli, name):
    shown = cli(name, "--help").out
    assert shown.startswith(f"Usage: rankwise {name} ")
    assert "Example: rankwise" in shown
    assert re.findall(r"\[default:\W*(?:None|False)", shown) == []
    assert shown.index("─ Output ") < shown.index(" --json ", shown.index("╭─"))


def test_the_commands_come_by_job(cli):
    commands = re.findall(r"^│ (\w+)", cli("--help").out, re.MULTILINE)
    jobs = ["compare", "judge", "compress", "audit", "trend", "learn", "quality"]
    assert [each for each in commands if each in jobs] == jobs


def test_compare_opens_with_the_most_needed_options_and_lists_each_once(cli):
    panels = cli("compare", "--help").out.split("╭─ ")[2:]
    by_panel = [re.findall(r"^│ (--[\w-]+)", panel, re.MULTILINE) for panel in panels]
    assert [panel[0] for panel in by_panel[:4]] == ["--measure", "--queries", "--qrels", "--model"]
    shown = [flag for panel in by_panel for flag in panel]
    assert sorted(shown) == sorted(flags()["compare"].keys() - {"-k", "-m"})


def test_a_misuse_points_to_the_help(cli):
    message = cli("bias", "a.npy", "b.npy", "--labels", "a.txt", "b.txt").err
    assert "'b.txt'" in message
    assert "rankwise bias --help" in message
