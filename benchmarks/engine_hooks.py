"""What the Godot 3 add-on, the C# client and the Vulkan layer cost a game for one 1080p frame."""

import os
import re
import statistics
from pathlib import Path

from benchmarks.screen import GAME_SIZE
from benchmarks.send import TARGET_COPIES, one_copy_ms
from glitchwatch.capture.hooks.build import build_hook
from glitchwatch.capture.hooks.hook import Hook
from glitchwatch.capture.hooks.launch import Launch
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.games.screen import virtual_screen
from glitchwatch.doctor.benchmark.figures import Figure
from glitchwatch.doctor.benchmark.footage import FULL_HD
from tests.hooks import rig, vulkan_rig
from tests.hooks.engine_contract import dead_address, puppet
from tests.hooks.test_godot import godot, install
from tests.hooks.test_unity import build_puppet

# The layer copies no pixel on the game's thread, so its work there is the same at any size. At
# 1080p, lavapipe's own present varies from run to run by more than a copy.
SMALL = 160, 90


def figures(bench):
    yield from engines(bench)
    yield from vulkan(bench)


def engines(bench):
    folder = bench.folder()
    commands = {
        "C#": ["mono", str(build_puppet(folder))],
        "Godot 3": godot(install(folder / "project")),
    }
    with virtual_screen(*GAME_SIZE) as screen:
        for name, command in commands.items():
            with dead_address() as address:
                idle_us = costs_us(command, folder, address, screen.display)
            with rig.daemon() as daemon:
                sending_us = costs_us(command, folder, daemon.address, screen.display)
            for part, cost_us in sending_us.items():
                yield Figure(f"{name}: {part}", cost_us, "us", "no daemon", idle_us[part])
            if "client" in sending_us:
                yield beside_one_copy(bench, f"{name}: a frame", sending_us["client"])


def beside_one_copy(bench, measure, cost_us):
    copy_us = 1000 * one_copy_ms(4, (5 if bench.short else 120, 1 / 30))
    return Figure(measure, cost_us, "us", "one copy", copy_us, TARGET_COPIES * copy_us)


def costs_us(command, folder, address, display):
    with puppet(command, folder, address, LP_NUM_THREADS="0", DISPLAY=display) as game:
        game.do("play")
        game.do("time")
        found = re.findall(r"^cost: (.+?) ([\d.]+) us", game.log(), re.MULTILINE)
    return {part: float(cost_us) for part, cost_us in found}


def vulkan(bench):
    """Every frame is read. lavapipe makes the GPU's copy on a core, and its present waits for
    that, as a GPU's does not. So the game's own CPU time is given too."""
    game = vulkan_rig.build_game(bench.folder())
    launch = Launch((), Hook.VULKAN, build_hook(Hook.VULKAN), 0)
    with virtual_screen(*FULL_HD) as screen, dead_address() as nobody, rig.daemon() as daemon:
        alone = os.environ | vulkan_rig.lavapipe() | {"DISPLAY": screen.display}
        ways = {
            "alone": alone,
            "no daemon": launch.environment(nobody, Path(os.devnull), alone),
            "sending": launch.environment(daemon.address, Path(os.devnull), alone),
        }
        times = {name: present_us(bench, game, env, daemon) for name, env in ways.items()}
        small = [present_us(bench, game, ways[way], daemon, SMALL) for way in ("alone", "sending")]
        if not daemon.frames():
            raise GlitchwatchError("The Vulkan layer sent no frame.")
    for name in "no daemon", "sending":
        for part, cost_us in times[name].items():
            yield Figure(f"Vulkan, {name}: {part}", cost_us, "us", "alone", times["alone"][part])
    cpu = "CPU time of a present"
    added_us = times["sending"][cpu] - times["alone"][cpu]
    yield beside_one_copy(bench, "Vulkan: CPU time added", added_us)
    yield Figure("Vulkan: the same, small window", small[1][cpu] - small[0][cpu], "us")


def present_us(bench, game, env, daemon, size=FULL_HD):
    cpu_us, wall_us = [], []
    with vulkan_rig.playing([game], env) as tell:
        tell("resize {} {}".format(*size))
        tell("draw 20 30")
        for _ in range(5 if bench.short else 200):
            del daemon.messages[:-10]  # it would keep every frame
            tell("draw 1 30")
            cpu_us.append(tell("cpu_us"))
            wall_us.append(tell("wall_us"))
    return {
        "CPU time of a present": statistics.median(cpu_us),
        "length of a present": statistics.median(wall_us),
    }
