"""What the OpenGL hook has said from inside a game, and why it may send no frames."""

from collections.abc import Iterable
from pathlib import Path

from glitchwatch.capture.hooks.opengl import LIBRARY_NAME, is_32_bit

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


class HookNotes:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._signs: set[str] = set()
        path.write_bytes(b"")

    def drawing_pids(self) -> set[int]:
        return {pid for pid, _ in self._noted("drew")}

    def has_sent_frames(self) -> bool:
        return bool(self._noted("sent"))

    def inspect(self, pids: Iterable[int]) -> None:
        self._signs.update(filter(None, map(_sign_of, pids)))

    def why_no_frames(self, has_failed: bool) -> str:
        """Empty if the game has failed, and nothing else is known against it."""
        if failures := self._noted("failed"):
            return f"The hook cannot read this game: {failures[0][1]}. {_USE_WINDOW}"
        if self._noted("drew"):
            return "It drew with OpenGL, but too briefly for a frame to be sent."
        causes = (cause for sign, cause in _CAUSES.items() if sign in self._signs)
        return next(causes, "" if has_failed else _NO_OPENGL)

    def _noted(self, word: str) -> list[tuple[int, str]]:
        """The process and the text of each such note."""
        lines = _read(self.path).decode(errors="replace").split("\n")[:-1]
        notes = (line.split(" ", 2) for line in lines if line.startswith(f"{word} "))
        return [(int(pid), text) for _, pid, text in notes]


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
