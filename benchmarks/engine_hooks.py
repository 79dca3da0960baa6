"""What the Godot 3 add-on and the C# client cost the game's thread for one 1080p frame."""

import re

from benchmarks.screen import GAME_SIZE
from glitchwatch.corpus.games.screen import virtual_screen
from glitchwatch.doctor.benchmark.figures import Figure
from tests.hooks import rig
from tests.hooks.engine_contract import dead_address, puppet
from tests.hooks.test_godot import godot, install
from tests.hooks.test_unity import build_puppet


def figures(bench):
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


def costs_us(command, folder, address, display):
    with puppet(command, folder, address, LP_NUM_THREADS="0", DISPLAY=display) as game:
        game.do("play")
        game.do("time")
        found = re.findall(r"^cost: (.+?) ([\d.]+) us", game.log(), re.MULTILINE)
    return {part: float(cost_us) for part, cost_us in found}
