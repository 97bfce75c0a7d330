"""The manual's quick examples run, and its commands and links are real."""

import re
import shlex
import shutil

import pytest
import typer
from samples import ROOT

from fenlei.cli.program import app

PAGES = sorted([*ROOT.glob("README*.md"), *(ROOT / "docs").rglob("*.md")])


def name_of(page):
    return page.relative_to(ROOT).as_posix()


every_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


def blocks(page):
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"))


def commands(code):
    lines = code.replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("fenlei ")]


def quick(page):
    """The blocks that need no file but the project's examples."""
    return [(kind, code) for kind, code in blocks(page) if kind != "text" and "examples/" in code]


@pytest.mark.parametrize("page", list(filter(quick, PAGES)), ids=name_of)
def test_quick_examples_run(page, cli, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    names = {}
    for kind, code in quick(page):
        if kind == "python":
            exec(code, names)
        for command in commands(code):
            result = cli(*command)
            assert result.code == 0, result.err


@every_page
def test_commands_use_options_that_exist(page):
    known = typer.main.get_command(app).commands
    for name, *words in (command for _, code in blocks(page) for command in commands(code)):
        options = {option for parameter in known[name].params for option in parameter.opts}
        assert {word for word in words if re.match(r"--?\w", word)} <= options


@every_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_index_lists_every_page():
    manual = ROOT / "docs"
    listed = re.findall(r"\]\(([^)#]+)", (manual / "README.md").read_text("utf-8"))
    assert set(manual.rglob("*.md")) - {manual / path for path in listed} == {manual / "README.md"}
