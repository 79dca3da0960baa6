"""What the Godot 3 add-on and the C# client cost the game's thread for one 1080p frame.

From the repository's root: xvfb-run python -m benchmarks.engine_hooks
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.hooks import rig
from tests.hooks.engine_contract import dead_address, puppet
from tests.hooks.test_godot import godot, install
from tests.hooks.test_unity import build_puppet


def measure(label: str, command: list[str], folder: Path, address: str) -> None:
    with puppet(command, folder, address, LP_NUM_THREADS="0") as game:
        game.do("play")
        game.do("time")
        for line in game.log().splitlines():
            if line.startswith("cost: "):
                print(f"{label}: {line.removeprefix('cost: ')}")


def main() -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        commands = {
            "C#": ["mono", str(build_puppet(folder))],
            "Godot 3": godot(install(folder / "project")),
        }
        for name, command in commands.items():
            with dead_address() as address:
                measure(f"{name}, no daemon", command, folder, address)
            with rig.daemon() as daemon:
                measure(f"{name}, sending", command, folder, daemon.address)


if __name__ == "__main__":
    main()
