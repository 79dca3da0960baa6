"""The manual names every command and flag, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
import typer

from glitchwatch.cli.main import app

ROOT = Path(__file__).parents[2]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    *sorted(ROOT.glob("docs/**/*.md")),
    *sorted(ROOT.glob("sdk/*/README.md")),
]
COMMANDS = typer.main.get_command(app).commands
REFERENCE = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
SECTIONS = dict(part.split("\n", 1) for part in REFERENCE.split("\n## ")[1:])


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def flags_in(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


def test_every_command_is_listed_with_a_link_to_its_section():
    contents = REFERENCE.split("\n## ")[0]
    assert set(re.findall(r"\[`(\w+)`\]\(#\1\)", contents)) == set(COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_section_names_its_subcommands_and_flags(name):
    section, subcommands = SECTIONS[name], getattr(COMMANDS[name], "commands", {})
    assert [each for each in subcommands if not re.search(rf"`({name} )?{each}\b", section)] == []
    named = flags_in(section + SECTIONS["Shared flags"])
    spellings = [
        {*parameter.opts, *parameter.secondary_opts}
        for command in (COMMANDS[name], *subcommands.values())
        for parameter in command.params
        if parameter.param_type_name == "option"
    ]
    assert [flag for flag in spellings if not flag & named] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_relative_link_resolves(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not resolves(page, link)] == []
