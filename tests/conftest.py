import contextlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from glitchwatch.cli.main import main

DATA = Path(__file__).parent / "data"

os.environ.setdefault("GLITCHWATCH_ENCODER", "software")  # the same clips with a card as without
os.environ["GLITCHWATCH_GIVE_WAY"] = "off"  # the other tests keep every core busy


@pytest.fixture
def x_display():
    read_end, write_end = os.pipe()
    command = ["Xvfb", "-displayfd", str(write_end), "-screen", "0", "640x360x24", "-noreset"]
    with subprocess.Popen(command, pass_fds=[write_end], stderr=subprocess.DEVNULL) as server:
        os.close(write_end)
        try:
            with os.fdopen(read_end) as pipe:
                yield ":" + pipe.readline().strip()
        finally:
            server.terminate()


@pytest.fixture
def desk(x_display, monkeypatch):
    from Xlib.error import ConnectionClosedError

    from tests.capture.desk import Desk

    monkeypatch.setenv("DISPLAY", x_display)
    desk = Desk(x_display)
    yield desk
    with contextlib.suppress(ConnectionClosedError):
        desk.x.close()


@pytest.fixture(scope="module")
def hook_cache(tmp_path_factory):
    """One for all modules and workers, so that each hook is compiled once, and not at home."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(shared / "my caché"))  # LD_PRELOAD cannot hold a space
        patch.setenv("CC", "gcc -Wall -Wextra -Werror")
        yield shared / "my caché"


@pytest.fixture
def game_frames():
    return [np.array(Image.open(path).convert("RGB")) for path in sorted(DATA.glob("*.webp"))]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs everything, so a skip there means that something went untested."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs a command in this process, checks its exit code, and gives what it printed."""

    def run(*words, code=0):
        monkeypatch.setattr(sys, "argv", ["glitchwatch", *map(str, words)])
        with pytest.raises(SystemExit) as ending:
            main()
        printed = capsys.readouterr()
        assert ending.value.code == code, printed.err
        return printed

    return run
