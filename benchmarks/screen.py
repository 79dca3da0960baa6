"""The rows that need a screen, on a virtual one: the agent's cost, and a real game's frame rate."""

import os
import re
import shutil
import struct
from pathlib import Path

import numpy as np

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.games.screen import virtual_screen
from glitchwatch.doctor.benchmark.agent import agent_row
from glitchwatch.doctor.benchmark.child import GLITCHWATCH, started
from glitchwatch.doctor.benchmark.figures import Figure
from glitchwatch.doctor.benchmark.footage import FULL_HD

GAME_SIZE = 1280, 720
KEPT = 0.85  # of the game's frame rate
WAD = Path("/usr/share/games/doom/freedoom2.wad")
DEMO_HEADER_BYTES, TIC_BYTES, DEMO_END = 13, 4, b"\x80"


def agent(bench):
    with virtual_screen(*FULL_HD) as screen:
        yield from agent_row(bench, on(screen))


def game(bench):
    """Freedoom draws the same frames each time, as fast as it can. Without a GPU it wants every
    core, so this is the worst case for anything that runs beside it."""
    ways = {"alone": alone, "with watch": watched, "with the OpenGL hook": hooked}
    rates = {name: [] for name in ways}
    with virtual_screen(*GAME_SIZE) as screen:
        for _ in range(1 if bench.short else 3):
            for name, way in ways.items():
                rates[name].append(frame_rates(bench, way, screen))
    alone_fps, _ = np.median(rates.pop("alone"), axis=0)
    for name, each in rates.items():
        fps, examined = np.median(each, axis=0)
        yield Figure(
            f"Freedoom {name}", fps, "frames/s", "alone", alone_fps, None, KEPT * alone_fps
        )
        yield Figure("examined meanwhile", examined, "frames/s", at_least=3)


def frame_rates(bench, way, screen):
    """The game's, and that of the frames examined."""
    home = bench.folder()
    program = shutil.which("dsda-doom", path=f"{os.environ['PATH']}:/usr/games")
    if not (program and WAD.exists()):
        raise GlitchwatchError("Freedoom is missing. Run: apt-get install dsda-doom freedoom")
    (home / "demo.lmp").write_bytes(demo(tics=35 if bench.short else 700))
    play = [program, "-iwad", WAD, "-nosound", "-window", "-vidmode", "gl"]
    play += ["-width", GAME_SIZE[0], "-height", GAME_SIZE[1], "-timedemo", home / "demo.lmp"]
    # Its exit status means nothing after a timed demo.
    command = ["sh", "-c", '"$@" >"$0" 2>&1; true', home / "log", *play]
    watch = [*GLITCHWATCH, "watch", "--json", "--hotkey", "off", "--out", home / "out"]
    examined = way(command, [*watch, *bench.model_flags], on(screen) | {"HOME": str(home)})
    said = (home / "log").read_text(errors="replace")
    if not (match := re.search(r"([\d.]+) frames per second", said)):
        raise GlitchwatchError(f"Freedoom gave no frame rate. It said: {said[-200:]}")
    return float(match[1]), examined


def alone(command, _, env):
    with started(command, env) as game:
        game.wait()
    return 0


def watched(command, watch, env):
    with started(watch, env) as watcher:
        watcher.event("listening")
        alone(command, watch, env)
        watcher.stop()
        return examined_rate(watcher)


def hooked(command, watch, env):
    with started([*watch, "--hook", "opengl", "--", *command], env) as watcher:
        return examined_rate(watcher)


def examined_rate(watcher):
    (stream,) = watcher.event("summary")["streams"]
    return stream["frames_examined"] / stream["duration_s"]


def demo(tics):
    """The start of the game's second demo, which dsda-doom will only time from a file."""
    wad = WAD.read_bytes()
    count, table = struct.unpack_from("<II", wad, 4)
    entries = struct.iter_unpack("<II8s", wad[table : table + 16 * count])
    start = next(start for start, _, name in entries if name.rstrip(b"\0") == b"DEMO2")
    return wad[start : start + DEMO_HEADER_BYTES + tics * TIC_BYTES] + DEMO_END


def on(screen):
    env = {name: value for name, value in os.environ.items() if "WAYLAND" not in name}
    return env | {"DISPLAY": screen.display, "XDG_SESSION_TYPE": "x11"}
