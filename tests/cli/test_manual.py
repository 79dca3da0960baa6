import re
from pathlib import Path

import typer

from glitchwatch.cli.main import app

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"


def test_every_command_is_listed_with_a_link_to_its_page():
    links = dict(re.findall(r"^\| \[`(\w+)`\]\((.+?)\)", PAGE.read_text(), re.MULTILINE))
    assert set(links) == set(typer.main.get_command(app).commands)
    for link in links.values():
        name, _, heading = link.partition("#")
        text = PAGE.with_name(name or PAGE.name).read_text().lower()
        assert not heading or f"# {heading.replace('-', ' ')}\n" in text
