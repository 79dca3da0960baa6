"""What a hook has said from inside a game, and why it may send no frames."""

from collections.abc import Iterable
from pathlib import Path

from glitchwatch.capture.hooks.hook import Hook
from glitchwatch.capture.hooks.launch import is_32_bit

_USE_WINDOW = "Capture its window with --window instead."
_IS_32_BIT = f"It is a 32-bit program, and the hook is 64-bit. {_USE_WINDOW}"
_LIBRARIES = {
    Hook.VULKAN: (b"/libvulkan",),
    Hook.OPENGL: (b"/libGL.so", b"/libGLX.so", b"/libEGL.so"),
}

# What a process has loaded, and what that suggests; the first that any process showed is told.
_CAUSES = {
    Hook.OPENGL: {
        "32-bit": _IS_32_BIT,
        "opengl unhooked": "The hook was not loaded into it: a launcher or sandbox has dropped"
        " LD_PRELOAD. Start the game's own program, or capture its window with --window.",
        "vulkan": "It seems to draw with Vulkan. Use --hook vulkan, or capture its window with"
        " --window.",
        "opengl": "It loaded OpenGL, but swapped no buffers. Unless it is still loading, choose its"
        " OpenGL renderer, or capture its window with --window.",
    },
    Hook.VULKAN: {
        "32-bit": _IS_32_BIT,
        "vulkan unhooked": "It loaded Vulkan, but not the layer: it may have found no driver, or a"
        " launcher or sandbox may have dropped XDG_DATA_DIRS or GLITCHWATCH_VULKAN. Run"
        " `glitchwatch doctor`, start the game's own program, or capture its window with --window.",
        "vulkan": "It loaded Vulkan, but presented nothing. Unless it is still loading, choose its"
        " Vulkan renderer, try --hook opengl, or capture its window with --window.",
        "opengl": "It seems to draw with OpenGL. Use --hook opengl, or capture its window with"
        " --window.",
    },
}


class HookNotes:
    def __init__(self, path: Path, hook: Hook) -> None:
        self.path = path
        self._hook = hook
        self._signs: dict[int, set[str]] = {}
        path.write_bytes(b"")

    def drawing_pids(self) -> set[int]:
        return {pid for pid, _ in self._noted("drew")}

    def has_sent_frames(self) -> bool:
        return bool(self._noted("sent"))

    def inspect(self, pids: Iterable[int]) -> None:
        for pid in pids:  # the latest look counts, since a layer is loaded after its loader
            self._signs[pid] = _signs_of(pid, self._hook) or self._signs.get(pid, set())

    def why_no_frames(self, has_failed: bool) -> str:
        """Empty if the game has failed, and nothing else is known against it."""
        if failures := self._noted("failed"):
            return f"The hook cannot read this game: {failures[0][1]}. {_USE_WINDOW}"
        if self._noted("drew"):
            return f"It drew with {self._hook.label}, but too briefly for a frame to be sent."
        signs = set().union(*self._signs.values())
        causes = (cause for sign, cause in _CAUSES[self._hook].items() if sign in signs)
        unseen = (
            f"It was not seen to use {self._hook.label}: it may draw in software, or hand over to a"
            f" program that was already running, as Steam does. {_USE_WINDOW}"
        )
        return next(causes, "" if has_failed else unseen)

    def _noted(self, word: str) -> list[tuple[int, str]]:
        """The process and the text of each such note."""
        lines = _read(self.path).decode(errors="replace").split("\n")[:-1]
        notes = (line.split(" ", 2) for line in lines if line.startswith(f"{word} "))
        return [(int(pid), text) for _, pid, text in notes]


def _signs_of(pid: int, hook: Hook) -> set[str]:
    if is_32_bit(Path(f"/proc/{pid}/exe")):
        return {"32-bit"}
    loaded = _read(Path(f"/proc/{pid}/maps"))
    signs = {str(api) for api, names in _LIBRARIES.items() if any(n in loaded for n in names)}
    if hook in signs and hook.library_name.encode() not in loaded:
        signs.add(f"{hook} unhooked")
    return signs


def _read(path: Path) -> bytes:
    """A process may end, or be another user's."""
    try:
        return path.read_bytes()
    except OSError:
        return b""
