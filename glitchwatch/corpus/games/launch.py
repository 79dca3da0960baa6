"""Installs a game, and runs it as `nobody`, in a fresh home folder, with no network."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.games.recipe import Recipe, Scene
from glitchwatch.corpus.games.screen import Screen, virtual_screen
from glitchwatch.corpus.outcome import interruptible

_PACKAGE_OF = {
    "Xvfb": "xvfb",
    "xdotool": "xdotool",
    "ip": "iproute2",
    "unshare": "util-linux",
    "setpriv": "util-linux",
}
_AS_NOBODY = (
    'ip link set lo up; exec setpriv --reuid=nobody --regid=nogroup --clear-groups env "$@"'
)
_GAME_PATH = "/usr/games:/usr/bin:/bin:/usr/sbin"


class GameEnded(GlitchwatchError):
    pass


def check_machine() -> None:
    if sys.platform != "linux":
        raise GlitchwatchError(
            "Playing the bundled games needs Debian Linux. Use a container, "
            "or make a corpus from your own footage with `glitchwatch corpus add`."
        )
    if os.geteuid() != 0:
        raise GlitchwatchError(
            "Playing a game needs root, to install it and to cut it off from the network. "
            "Run this with sudo, or in a container."
        )
    if missing := [program for program in _PACKAGE_OF if not shutil.which(program)]:
        packages = " ".join(sorted({_PACKAGE_OF[program] for program in missing}))
        raise GlitchwatchError(
            f"Cannot find {', '.join(missing)}. Run: apt-get install {packages} libgl1-mesa-dri"
        )


def run_apt(command: Sequence[str], folder: Path | None = None) -> None:
    environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    try:
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, errors="replace", check=False
        )
    except FileNotFoundError:
        raise GlitchwatchError(f"Cannot find {command[0]}. Run this on Debian.") from None
    if done.returncode:
        raise GlitchwatchError(
            f"`{' '.join(command)}` failed: {_last_line(done.stderr)} "
            "Run `apt-get update`, and try again."
        )


def install(packages: Sequence[str]) -> None:
    if not packages:
        return
    try:
        run_apt(["dpkg", "-s", *packages])
    except GlitchwatchError:
        run_apt(["apt-get", "install", "-y", "--no-install-recommends", *packages])


class RunningGame:
    def __init__(self, screen: Screen, process: subprocess.Popen[bytes], log: Path) -> None:
        self.screen = screen
        self._process = process
        self._log = log

    def check_alive(self) -> None:
        if (status := self._process.poll()) is not None:
            last = _last_line(self._log.read_text(errors="replace")) or "nothing"
            raise GameEnded(f"The game ended with status {status}. It last said: {last}")


@contextlib.contextmanager
def running_game(
    recipe: Recipe, scene: Scene, variables: Sequence[str] = ()
) -> Iterator[RunningGame]:
    """Start the scene and go through its setup. `variables` are NAME=VALUE, for the game alone."""
    with (
        tempfile.TemporaryDirectory(prefix="glitchwatch-", ignore_cleanup_errors=True) as work,
        virtual_screen(*recipe.size) as screen,
    ):
        home, log = _make_home(Path(work), recipe), Path(work, "log")
        with log.open("wb") as output:
            process = subprocess.Popen(
                [*_sandbox(recipe), *variables, "sh", "-c", scene.command],
                cwd=home,
                env=_environment(home, screen.display),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            game = RunningGame(screen, process, log)
            for step in scene.setup:
                screen.act(step)
                game.check_alive()
            yield game
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def play_live(recipe: Recipe, scene: Scene, duration_s: float | None, seed: int) -> None:
    """Prints the display's name once the game runs, and plays until interrupted or out of time."""
    check_machine()
    with interruptible(None):
        install(recipe.packages)
        with running_game(recipe, scene) as game, game.screen.playing(scene.play, Random(seed)):
            game.check_alive()
            print(f"DISPLAY={game.screen.display}", flush=True)
            started_s = time.monotonic()
            while duration_s is None or time.monotonic() - started_s < duration_s:
                time.sleep(0.1)
                game.check_alive()


def _sandbox(recipe: Recipe) -> list[str]:
    mounts = "".join(
        f"{shlex.join(['mount', '--bind', str(stand_in), str(installed)])} || exit; "
        for installed, stand_in in recipe.stand_ins
    )
    namespaces = ["--net", "--mount"] if mounts else ["--net"]
    return ["unshare", *namespaces, "sh", "-c", mounts + _AS_NOBODY, "sh"]


def _make_home(work: Path, recipe: Recipe) -> Path:
    work.chmod(0o755)
    home = work / "home"
    home.mkdir()
    for name, text in recipe.files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text, encoding="utf-8")
    for path in (home, *home.rglob("*")):
        shutil.chown(path, "nobody")
    return home


def _environment(home: Path, display: str) -> dict[str, str]:
    return {
        "HOME": str(home),
        "USER": "player",
        "DISPLAY": display,
        "LANG": "C.UTF-8",
        "PATH": _GAME_PATH,
        "SDL_AUDIODRIVER": "dummy",
        "ALSOFT_DRIVERS": "null",
    }


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][-300:]
