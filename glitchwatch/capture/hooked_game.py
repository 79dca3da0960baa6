"""A game that runs with the OpenGL hook: its processes, its log, and why it may send no frames."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from glitchwatch.capture.opengl_hook import LIBRARY_NAME, NOTES_VARIABLE, Launch, is_32_bit
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable

HANDOVER_S = 5.0  # for what a launcher has left running to start drawing

_QUIT_S = 2.0  # between asking the game to quit and killing it
_KILL_S = 1.0
_LOG_TAIL_BYTES = 4096
_USE_WINDOW = "Capture its window with --window instead."

# What a process has loaded, and what that suggests; the first that any process showed is told.
_CAUSES = {
    "32-bit": f"It is a 32-bit program, and the hook is 64-bit. {_USE_WINDOW}",
    "unhooked": "The hook was not loaded into it: a launcher or sandbox has dropped LD_PRELOAD."
    " Start the game's own program, or capture its window with --window.",
    "vulkan": "It seems to draw with Vulkan. Choose its OpenGL renderer, or capture its window"
    " with --window.",
    "opengl": "It loaded OpenGL, but swapped no buffers. Unless it is still loading, choose its"
    " OpenGL renderer, or capture its window with --window.",
}
_NO_OPENGL = (
    "It was not seen to use OpenGL: it may draw in software, or hand over to a program that was"
    f" already running, as Steam does. {_USE_WINDOW}"
)


class HookedGame:
    """Runs from construction on. Leaving it ends every process that the game has started."""

    def __init__(self, launch: Launch, address: str) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="glitchwatch-game-"))
        self.log, self._notes = self._folder / "game.log", self._folder / "notes"
        self._notes.touch()
        self._mark = os.fsencode(f"{NOTES_VARIABLE}={self._notes}")
        self._signs: set[str] = set()
        self._keeps_log = False
        self._drawing_at_s = time.monotonic()
        try:
            with self.log.open("wb") as log:
                self._process = subprocess.Popen(
                    launch.command,
                    env=launch.environment(address, self._notes, os.environ),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
        except OSError as error:
            shutil.rmtree(self._folder)
            raise GlitchwatchError(
                f"Cannot run the game '{printable(launch.command[0])}': {error.strerror}."
                " It must be a Linux program, or a script whose first line names its interpreter."
            ) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._signal(signal.SIGTERM)
        self._await_end(_QUIT_S, 0)
        self._await_end(_KILL_S, signal.SIGKILL)
        self._process.poll()
        self._notes.unlink(missing_ok=True)
        if not self._keeps_log:
            shutil.rmtree(self._folder, ignore_errors=True)

    def is_running(self) -> bool:
        """A launcher may exit before its game, and a game may leave helpers that never do."""
        is_launched_alive = self._process.poll() is None
        drawers = {pid for pid, _ in self._noted("drew")}
        # Going through every process, five times a second, would take CPU from the game.
        if self.has_sent_frames() and (is_launched_alive or self._ours(drawers)):
            self._drawing_at_s = time.monotonic()
            return True
        processes = self._ours(_all_processes())
        if not drawers:
            self._signs.update(filter(None, map(_sign_of, processes)))
        if is_launched_alive or drawers & processes or not drawers:
            self._drawing_at_s = time.monotonic()
        is_recent = time.monotonic() - self._drawing_at_s < HANDOVER_S
        return is_launched_alive or (bool(processes) and is_recent)

    def has_sent_frames(self) -> bool:
        return bool(self._noted("sent"))

    def failure(self) -> str | None:
        """How the command ended, if that was badly. Its log is then kept."""
        if not (status := self._process.poll()):
            return None
        self._keeps_log = True
        how = f"status {status}" if status > 0 else f"signal {-status}, {signal.strsignal(-status)}"
        said = f' It last said "{line}".' if (line := self._last_line()) else ""
        return f"The game ended with {how}.{said} Its output is in {self.log}."

    def why_no_frames(self) -> str:
        """Empty if the game has failed, and nothing else is known against it."""
        if failures := self._noted("failed"):
            return f"The hook cannot read this game: {failures[0][1]}. {_USE_WINDOW}"
        if self._noted("drew"):
            return "It drew with OpenGL, but too briefly for a frame to be sent."
        causes = [cause for sign, cause in _CAUSES.items() if sign in self._signs]
        if causes or not self._process.poll():
            return causes[0] if causes else _NO_OPENGL
        return ""

    def _noted(self, word: str) -> list[tuple[int, str]]:
        """The process and the text of each such note."""
        lines = _read(self._notes).decode(errors="replace").split("\n")[:-1]
        notes = (line.split(" ", 2) for line in lines if line.startswith(f"{word} "))
        return [(int(pid), text) for _, pid, text in notes]

    def _last_line(self) -> str:
        with suppress(OSError), self.log.open("rb") as log:
            log.seek(max(0, self.log.stat().st_size - _LOG_TAIL_BYTES))
            lines = log.read().decode(errors="replace").strip().splitlines()
            return printable(lines[-1][:200]) if lines else ""
        return ""

    def _ours(self, pids: set[int]) -> set[int]:
        """Those in the game's session, and those that left it but inherited its environment."""
        found = set()
        for pid in pids:
            folder = Path(f"/proc/{pid}")
            fields = _read(folder / "stat").rpartition(b")")[2].split()
            if not fields or (fields[0] == b"Z" and fields[17] == b"1"):  # dead, to its last thread
                continue
            is_in_session = int(fields[3]) == self._process.pid
            if is_in_session or self._mark in _read(folder / "environ").split(b"\0"):
                found.add(pid)
        return found

    def _signal(self, number: int) -> bool:
        """Whether any process was left."""
        processes = self._ours(_all_processes())
        for pid in processes:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, number)
        return bool(processes)

    def _await_end(self, most_s: float, repeated_signal: int) -> None:
        deadline_s = time.monotonic() + most_s
        while self._signal(repeated_signal) and time.monotonic() < deadline_s:
            time.sleep(0.05)


def _all_processes() -> set[int]:
    return {int(folder.name) for folder in Path("/proc").glob("[0-9]*")}


def _sign_of(pid: int) -> str | None:
    if is_32_bit(Path(f"/proc/{pid}/exe")):
        return "32-bit"
    loaded = _read(Path(f"/proc/{pid}/maps"))
    has_opengl = any(name in loaded for name in (b"/libGL.so", b"/libGLX.so", b"/libEGL.so"))
    if has_opengl and LIBRARY_NAME.encode() not in loaded:
        return "unhooked"
    return "vulkan" if b"/libvulkan" in loaded else "opengl" if has_opengl else None


def _read(path: Path) -> bytes:
    """A process may end, or be another user's."""
    try:
        return path.read_bytes()
    except OSError:
        return b""
