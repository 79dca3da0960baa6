import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from glitchwatch.corpus.games.stepper import built_injector


@pytest.fixture(scope="session")
def injector():
    with built_injector() as library:
        yield library


@pytest.fixture(scope="session")
def tiles():
    """A tiny OpenGL game, where the user `nobody` can run it."""
    folder = Path(tempfile.mkdtemp())
    source, program = Path(__file__).with_name("tiles.c"), folder / "tiles"
    subprocess.run(["gcc", source, "-o", program, "-lGL", "-lX11", "-lm"], check=True)
    folder.chmod(0o755)
    program.chmod(0o755)
    yield program
    shutil.rmtree(folder)
