"""Checks a game's command, and makes the environment in which it loads a hook."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from glitchwatch.capture.hooks.build import build_hook
from glitchwatch.capture.hooks.hook import Hook
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable
from glitchwatch.system.processes.tree import find_program

MIN_FPS = 5.0  # the daemon examines as many, and would take longer gaps for the game's own
NOTES_VARIABLE = "GLITCHWATCH_HOOK_NOTES"

_ELF_32 = b"\x7fELF\x01"
_DEFAULT_DATA_DIRS = "/usr/local/share:/usr/share"  # where Vulkan's drivers are found too


@dataclass(frozen=True, slots=True)
class Launch:
    """A command that has been checked, and the hook that it will load."""

    command: tuple[str, ...]
    hook: Hook
    library: Path
    fps: float

    def environment(self, address: str, notes: Path, base: Mapping[str, str]) -> dict[str, str]:
        """The hook adds a line to `notes`, which must exist, when it draws, sends or fails."""
        ours = {
            "GLITCHWATCH_ADDRESS": address,
            "GLITCHWATCH_FPS": f"{self.fps:.3f}",
            NOTES_VARIABLE: str(notes),
        }
        loading = self._preload(base) if self.hook is Hook.OPENGL else self._enable_layer(base)
        return {**base, **ours, **loading}

    def _preload(self, base: Mapping[str, str]) -> dict[str, str]:
        # A game built with AddressSanitizer would refuse to start behind a preloaded library.
        first = {"LD_PRELOAD": str(self.library), "ASAN_OPTIONS": "verify_asan_link_order=0"}
        if " " in str(self.library):  # which separates entries in LD_PRELOAD alone
            first |= {"LD_PRELOAD": self.library.name, "LD_LIBRARY_PATH": str(self.library.parent)}
        return {
            name: f"{entry}:{base[name]}" if base.get(name) else entry
            for name, entry in first.items()
        }

    def _enable_layer(self, base: Mapping[str, str]) -> dict[str, str]:
        """As an implicit layer, which every loader finds, and which leaves the game's own alone."""
        others = base.get("XDG_DATA_DIRS") or _DEFAULT_DATA_DIRS
        return {"XDG_DATA_DIRS": f"{self.library.parents[2]}:{others}", "GLITCHWATCH_VULKAN": "1"}


def prepare_launch(hook: Hook, command: Sequence[str], fps: float) -> Launch:
    """Raises GlitchwatchError for whatever can be known before the game starts."""
    if sys.platform != "linux":
        by_hand = ", or install the layer as sdk/vulkan/README.md says" * (hook is Hook.VULKAN)
        raise GlitchwatchError(
            f"--hook {hook} works on Linux only. Capture the game's window with --window"
            f" instead{by_hand}."
        )
    if not fps >= MIN_FPS:
        raise GlitchwatchError(
            f"With a hook, --fps must be {MIN_FPS:g} or more: longer gaps would look like hitches."
        )
    _check_program(command[0])
    return Launch(tuple(command), hook, build_hook(hook), fps)


def is_32_bit(program: Path) -> bool:
    try:
        with program.open("rb") as file:
            return file.read(len(_ELF_32)) == _ELF_32
    except OSError:
        return False


def _check_program(name: str) -> None:
    if is_32_bit(Path(find_program(name))) and sys.maxsize > 2**32:
        raise GlitchwatchError(
            f"'{printable(name)}' is a 32-bit program, and the hook is 64-bit."
            " Capture its window with --window instead."
        )
