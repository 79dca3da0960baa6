import os
import re
import subprocess
import sys

import pytest
import typer

from glitchwatch.cli import main
from glitchwatch.core.errors import GlitchwatchError


@pytest.mark.parametrize(
    ("error", "said", "traceback"),
    [
        (GlitchwatchError("No \x1b[2Jmodel."), r"glitchwatch: No \x1b[2Jmodel.", False),
        (PermissionError(13, "Permission denied", "out"), "Permission denied: 'out'", False),
        (ZeroDivisionError(), "a fault in glitchwatch", True),
    ],
)
def test_no_failure_exits_as_if_glitches_were_found(monkeypatch, capsys, error, said, traceback):
    def fail(**_):
        raise error

    monkeypatch.setattr(main, "app", fail)
    with pytest.raises(SystemExit) as ending:
        main.main()
    message = capsys.readouterr().err
    assert (ending.value.code, said in message, "Traceback" in message) == (2, True, traceback)


def commands(command, words=()):
    yield words
    for name, child in getattr(command, "commands", {}).items():
        yield from commands(child, (*words, name))


def test_help_shows_what_to_type_and_no_python_type(capsys, monkeypatch):
    monkeypatch.setattr("typer.rich_utils.MAX_WIDTH", 200)
    root, shown = typer.main.get_command(main.app), {}
    for words in commands(root):
        root.main([*words, "--help"], "glitchwatch", standalone_mode=False)
        shown[words] = capsys.readouterr().out
        assert "Usage:" in shown[words] and not re.findall(r"<[a-zA-Z]\S*", shown[words]), words
    assert ("keys", "add") in shown
    for line in "--json +Print JSON", "--game +TEXT", r"--device +auto\|cpu", "--out +DIR":
        assert re.search(line, shown["scan",])


def test_numpy_starts_no_threads_beside_a_game():
    script = (
        "from glitchwatch.cli.main import app; app(['watch', '--help'], standalone_mode=False)\n"
        "import numpy, psutil; print(psutil.Process().num_threads())"
    )
    env = {name: value for name, value in os.environ.items() if "_NUM_THREADS" not in name}
    assert subprocess.check_output([sys.executable, "-c", script], env=env).split()[-1] == b"1"
