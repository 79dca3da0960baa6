"""Steps an OpenGL game frame by frame through the injector, and makes its renderer go wrong."""

import contextlib
import math
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import NS_PER_S, Pixels
from glitchwatch.train.corpus.launch import running_game
from glitchwatch.train.corpus.manifest import EVERY_FAULT
from glitchwatch.train.corpus.recipe import Recipe, Scene
from glitchwatch.train.corpus.screen import Screen

SOURCES = Path(__file__).with_name("injector")

_FAULT, _SEED, _TICK_NS, _STOP_AT, _NUDGE_NS, _FRAMES, _HALTED_AT = range(7)  # Control, glfault.h
_UNSEEN = -1
_SHADER_CACHE = "shaders"
_NUMBERS = {None: 0} | {name: number for number, name in enumerate(EVERY_FAULT, 1)}

_INSTANT_S = 0.00005  # not zero, since games divide by the length of a frame
_SKIP_TICK_S = 0.07  # many games discard the part of a frame beyond 0.1 s
_POLL_S = 0.008
_NUDGE_AFTER_S = 8.0
_STALLED_AFTER_S = 60.0


@contextlib.contextmanager
def built_injector() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="glitchwatch-") as work:
        library = Path(work, "glfault.so")
        flags = ["-O2", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-o", str(library)]
        remedy = "Run: apt-get install gcc libc6-dev libgl-dev"
        try:
            command = ["gcc", *flags, *map(str, sorted(SOURCES.glob("*.c"))), "-lm"]
            subprocess.run(command, check=True, capture_output=True, errors="replace")
        except FileNotFoundError:
            raise GlitchwatchError(f"Cannot find gcc, to build the injector. {remedy}") from None
        except subprocess.CalledProcessError as error:
            raise GlitchwatchError(
                f"The injector did not build:\n{error.stderr}{remedy}"
            ) from error
        Path(work).chmod(0o755)
        library.chmod(0o755)
        Path(work, _SHADER_CACHE).mkdir()
        Path(work, _SHADER_CACHE).chmod(0o777)
        yield library


class Control:
    """The file shared with the injector, and the variables that put both into a game."""

    def __init__(self, library: Path, path: Path) -> None:
        self.path = path
        self.fields = np.memmap(path, np.int64, "w+", shape=_HALTED_AT + 1)
        self.variables = [
            f"LD_PRELOAD={library}",
            f"GLFAULT={path}",
            # Each fault needs shaders compiled anew, which costs more than drawing it.
            f"MESA_SHADER_CACHE_DIR={library.with_name(_SHADER_CACHE)}",
            # Anisotropic filtering makes software rendering several times slower.
            "MESA_EXTENSION_OVERRIDE=-GL_EXT_texture_filter_anisotropic "
            "-GL_ARB_texture_filter_anisotropic",
        ]


class Stepper:
    """From its first step on, the game draws and its clock moves only when asked."""

    def __init__(self, control: Control, screen: Screen, check_alive: Callable[[], None]) -> None:
        self.screen = screen
        self._fields = control.fields
        self.check_alive = check_alive

    def step(self, fault: str | None = None, seed: int = 0, seconds: float = _INSTANT_S) -> Pixels:
        """Draw one frame, this much later than the last."""
        self._run(1, _NUMBERS[fault], seed, seconds)
        return self.screen.grab()

    def skip(self, seconds: float) -> None:
        """Let game time pass without the cost of drawing it."""
        frames = max(1, math.ceil(seconds / _SKIP_TICK_S))
        self._run(frames, _UNSEEN, 0, max(seconds / frames, _INSTANT_S))

    def _run(self, frames: int, fault: int, seed: int, tick_s: float) -> None:
        if not self._fields[_STOP_AT]:
            self._run_until(self._fields[_FRAMES] + 2)
        self._fields[[_FAULT, _SEED, _TICK_NS]] = fault, seed, round(tick_s * NS_PER_S)
        self._run_until(self._fields[_HALTED_AT] + frames)

    def _run_until(self, frame: int) -> None:
        fields = self._fields
        fields[_STOP_AT] = frame
        drawn, drawn_at = fields[_FRAMES], time.monotonic()
        while fields[_HALTED_AT] < frame:
            time.sleep(_POLL_S)
            self.check_alive()
            if fields[_FRAMES] != drawn:
                drawn, drawn_at = fields[_FRAMES], time.monotonic()
            waited_s = time.monotonic() - drawn_at
            if waited_s > _NUDGE_AFTER_S:
                fields[_NUDGE_NS] += round(_POLL_S * NS_PER_S)
            if waited_s > _STALLED_AFTER_S:
                raise GlitchwatchError(
                    "The game draws no frames through GLX. Set `faults = false` for this scene."
                )


@contextlib.contextmanager
def stepped_game(recipe: Recipe, scene: Scene, library: Path) -> Iterator[Stepper]:
    with tempfile.NamedTemporaryFile(dir=library.parent) as shared:
        control = Control(library, Path(shared.name))
        control.path.chmod(0o666)
        with running_game(recipe, scene, control.variables) as game:
            yield Stepper(control, game.screen, game.check_alive)
