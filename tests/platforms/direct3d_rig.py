"""Builds and runs direct3d_game.c under Wine, for its tests and its benchmark."""

import os
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from tests.daemon.rig import DEADLINE_S
from tests.hooks import vulkan_rig
from tests.hooks.rig import REPOSITORY

SDK = REPOSITORY / "sdk/c"
GCC, GXX = "x86_64-w64-mingw32-gcc", "x86_64-w64-mingw32-g++"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
# DXGI's numbers.
HALF, UNORM16, TEN_BITS, RGBA, RGBA_SRGB, BGRA, BGRA_SRGB = 10, 11, 24, 28, 29, 87, 91


def build_game(program, *compiler):
    source = Path(__file__).with_name("direct3d_game.c")
    libraries = "-ld3d11", "-ld3d12", "-ldxgi", "-lws2_32", "-static"
    subprocess.run([*compiler, *STRICT, "-I", SDK, source, "-o", program, *libraries], check=True)
    return program


@contextmanager
def wine(folder, display):
    """Gives the environment of a new, running Wine that draws with Mesa's software drivers."""
    environment = os.environ | {
        "DISPLAY": display,
        "WINEPREFIX": str(folder / "prefix"),
        "WINEDLLOVERRIDES": "winedbg.exe,winemenubuilder.exe=d;mscoree,mshtml=",
        "WINEDEBUG": "-all",
        "LIBGL_ALWAYS_SOFTWARE": "1",
        "VK_LOADER_DRIVERS_SELECT": "lvp*",
    }
    (folder / "prefix").mkdir(exist_ok=True)
    subprocess.run(["wineserver", "--persistent"], env=environment, check=True)
    try:
        # Now, or its services hold our pipes.
        subprocess.run(["wineboot"], env=environment, check=True, stderr=subprocess.DEVNULL)
        yield environment
    finally:
        for flag in "--kill", "--wait":
            subprocess.run(["wineserver", flag], env=environment)


def with_descriptor_tables(folder):
    """The variables under which a Direct3D 12 shader can read a texture.

    Wine 8 binds no descriptor table unless the driver names this extension, and lavapipe does not.
    A layer that does nothing names it. Wine needs none of its features.
    """
    named = [{"name": "VK_EXT_descriptor_indexing", "spec_version": "2"}]
    switch = {"NO_TEST_LAYER": "1"}  # the loader demands one
    return vulkan_rig.build_faults(
        folder, "implicit", device_extensions=named, disable_environment=switch
    )


class Game:
    def __init__(self, process, errors):
        self._process, self._errors = process, errors

    def do(self, *order):
        print(*order, file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        assert answer[:1].isdigit(), f"{order}: {answer}{self.log()}"
        return float(answer)

    def log(self):
        return self._errors.read_text()


@contextmanager
def started(program, version, environment, address, fps=0):
    """The game must exit cleanly. With `fps` at 0, every present is a frame."""
    environment = environment | {"GLITCHWATCH_ADDRESS": address, "GLITCHWATCH_FPS": str(fps)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = ["wine", program, str(version)]
    with (
        NamedTemporaryFile() as errors,
        subprocess.Popen(command, env=environment, stderr=errors, **pipes) as process,
    ):
        watchdog = threading.Timer(DEADLINE_S, process.kill)
        watchdog.start()
        try:
            yield Game(process, Path(errors.name))
            process.stdin.close()
            assert process.wait() == 0, f"the game exited with {process.returncode}"
        finally:
            watchdog.cancel()
            process.kill()
