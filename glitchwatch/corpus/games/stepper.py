"""Steps a game frame by frame through the injector, and makes an OpenGL renderer go wrong."""

import contextlib
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import NS_PER_S, Pixels
from glitchwatch.corpus.duplicates import is_blank
from glitchwatch.corpus.games.launch import running_game
from glitchwatch.corpus.games.recipe import Recipe, Scene
from glitchwatch.corpus.games.screen import Screen
from glitchwatch.corpus.manifest import EVERY_FAULT

SOURCES = Path(__file__).parent.with_name("injector")

_FAULT, _SEED, _TICK_NS, _STOP_AT, _NUDGE_NS, _FRAMES, _HALTED_AT = range(7)  # Control, glfault.h
_PACED, _PICTURES, _PID = range(7, 10)
_DRAW_NOTHING = -1
_SHADER_CACHE = "shaders"
_NUMBERS = {None: 0} | {name: number for number, name in enumerate(EVERY_FAULT, 1)}

_INSTANT_S = 0.00005  # not zero, since games divide by the length of a frame
_SKIP_TICK_S = 0.07  # many games discard the part of a frame beyond 0.1 s
_POLL_S = 0.008
_NUDGE_AFTER_S = 8.0
_STALLED_AFTER_S = 60.0

_PACED_POLL_S = 0.003
_ASLEEP_AFTER_S, _ASLEEP_SHARE = 2.0, 0.01  # of a processor
_MAX_STUCK_LOOKS = 30  # in a row, which is about a minute
_GIVE_UP_AFTER_S = 600.0  # loading on a busy machine takes minutes
_PACED_VARIABLES = (
    "LP_NUM_THREADS=0",  # the renderer's threads would only add to the processor time
    "SDL_FRAMEBUFFER_ACCELERATION=0",  # the same pixels, without a detour through OpenGL
)


class NotSteppable(GlitchwatchError):
    """Another launch of the same game would fail in the same way."""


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
        self.fields = np.memmap(path, np.int64, "w+", shape=_PID + 1)
        self.variables = [
            f"LD_PRELOAD={library}",
            f"GLFAULT={path}",
            # Each fault needs shaders compiled anew, which costs more than drawing it.
            f"MESA_SHADER_CACHE_DIR={library.with_name(_SHADER_CACHE)}",
            # Anisotropic filtering makes software rendering several times slower.
            "MESA_EXTENSION_OVERRIDE=-GL_EXT_texture_filter_anisotropic "
            "-GL_ARB_texture_filter_anisotropic",
        ]

    @property
    def pid(self) -> int:
        """Of the process that last halted, or 0."""
        return int(self.fields[_PID])

    def release(self, fault: str | None, seed: int, seconds: float) -> None:
        """Let a game that someone else runs draw one more frame, and do not wait for it."""
        self.fields[[_FAULT, _SEED, _TICK_NS]] = _NUMBERS[fault], seed, round(seconds * NS_PER_S)
        self.fields[_STOP_AT] = self.fields[_FRAMES] + 1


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
        self._run(frames, _DRAW_NOTHING, 0, max(seconds / frames, _INSTANT_S))

    def step_unseen(self, seconds: float) -> None:
        """Exactly one frame, as `step` gives, without the cost of drawing it."""
        self._run(1, _DRAW_NOTHING, 0, seconds)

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


class PacedGame(Stepper):
    """A game of any sort, on our clock from its first picture on.

    Work takes none of the game's time, so neither the machine's speed nor its load shows.
    """

    def __init__(self, control: Control, screen: Screen, check_alive: Callable[[], None]) -> None:
        super().__init__(control, screen, check_alive)
        self._picture: Pixels | None = None
        self._pictures = -1
        self._cpu_s = 0.0

    def step(self, fault: str | None = None, seed: int = 0, seconds: float = _INSTANT_S) -> Pixels:
        """The very same array as last time, if the game has drawn nothing since."""
        self._run(1, _NUMBERS[fault], seed, seconds)
        if self._picture is None or self._fields[_PICTURES] != self._pictures:
            self._picture, self._pictures = self.screen.grab(), int(self._fields[_PICTURES])
        return self._picture

    @property
    def cpu_s(self) -> float:
        """The processor time that the game has had."""
        if stat := self._stat():
            self._cpu_s = (int(stat[11]) + int(stat[12])) / os.sysconf("SC_CLK_TCK")
        return self._cpu_s

    def _stat(self) -> list[bytes]:
        """The kernel's account of the game from its state on, or nothing if it is not running."""
        try:
            return Path(f"/proc/{self._fields[_PID]}/stat").read_bytes().rpartition(b")")[2].split()
        except OSError:
            return []

    def _run_until(self, frame: int) -> None:
        fields = self._fields
        fields[_STOP_AT] = frame
        started = looked = time.monotonic()
        cpu_s, asleep, stuck_looks = None, False, 0
        while fields[_HALTED_AT] < frame:
            # A slow frame is looked for less often, since the looking costs too.
            pause_s = min(max(_PACED_POLL_S, (time.monotonic() - started) / 10), _POLL_S * 10)
            time.sleep(pause_s)
            self.check_alive()
            now = time.monotonic()
            if now - looked > _ASLEEP_AFTER_S:
                before_s, cpu_s = cpu_s, self.cpu_s
                idle = before_s is not None and cpu_s - before_s < _ASLEEP_SHARE * (now - looked)
                asleep, looked = idle and self._stat()[:1] == [b"S"], now  # not merely starved
                # A picture before any frame was counted came by a way that the injector misses.
                stuck = asleep or not (fields[_FRAMES] or is_blank(self.screen.grab()))
                stuck_looks = stuck_looks + 1 if stuck else 0
            if asleep:  # it waits for a time that would never come
                fields[_NUDGE_NS] += round(pause_s * NS_PER_S)
            if stuck_looks >= _MAX_STUCK_LOOKS or now - started > _GIVE_UP_AFTER_S:
                raise NotSteppable(
                    "The game neither draws nor sleeps in a way that can be stepped. "
                    "Capture it live from `glitchwatch corpus play`."
                )


def pace(control: Control) -> list[str]:
    """Have the game halt at its first picture. Returns the variables to start it with."""
    control.fields[[_PACED, _STOP_AT]] = 1
    return [*control.variables, *_PACED_VARIABLES]


@contextlib.contextmanager
def paced_game(recipe: Recipe, scene: Scene, library: Path) -> Iterator[PacedGame]:
    """The scene's setup is left to the caller, as part of the play."""
    scene = replace(scene, setup=())
    with _control(library) as control, running_game(recipe, scene, pace(control)) as game:
        yield PacedGame(control, game.screen, game.check_alive)


@contextlib.contextmanager
def stepped_game(recipe: Recipe, scene: Scene, library: Path) -> Iterator[Stepper]:
    with _control(library) as control, running_game(recipe, scene, control.variables) as game:
        yield Stepper(control, game.screen, game.check_alive)


@contextlib.contextmanager
def _control(library: Path) -> Iterator[Control]:
    with tempfile.NamedTemporaryFile(dir=library.parent) as shared:
        control = Control(library, Path(shared.name))
        control.path.chmod(0o666)
        yield control
