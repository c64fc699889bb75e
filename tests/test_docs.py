"""The manual stays true: its examples run, its links lead somewhere, and it names all that is public."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import rankwise as rw
from rankwise.cli.app import build_app
from tests.release.surface import flags

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    namespace = {"__name__": "example"}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        else:
            done = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"


def test_commands_that_need_a_model_or_a_server_still_parse():
    text = "".join(page.read_text() for page in PAGES).replace("\\\n", "")
    lines = re.findall(r"^\$ rankwise ([^>|\n]*)", text, re.MULTILINE)
    assert lines
    for words in (shlex.split(line.replace("$(date +%F)", "today"), comments=True) for line in lines):
        command, *_ = build_app().parse_args(words, exit_on_error=False)
        assert command.__name__ == words[0]


def test_every_flag_that_is_named_exists():
    named = {flag for page in PAGES for flag in re.findall(r"`(--[a-z0-9-]+)(?<!-)[ `]", page.read_text())}
    assert named - {flag for command in flags().values() for flag in command} <= {"--help"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("name", rw.__all__)
def test_every_public_name_exists_and_is_in_the_reference(name):
    assert getattr(rw, name).__doc__
    assert re.search(rf"`{name}[`(]", (ROOT / "docs" / "reference.md").read_text())
