"""Builds the OpenGL hook, and makes the environment in which a game loads it."""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable
from glitchwatch.system.processes.tree import find_program

MIN_FPS = 5.0  # the daemon examines as many, and would take longer gaps for the game's own
NOTES_VARIABLE = "GLITCHWATCH_HOOK_NOTES"
LIBRARY_NAME = "libglitchwatch-opengl.so"

_FLAGS = ("-std=gnu11", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread")
_INSTALL = "On Debian or Ubuntu: sudo apt install gcc libc6-dev"
_ELF_32 = b"\x7fELF\x01"


@dataclass(frozen=True, slots=True)
class Launch:
    """A command that has been checked, and the hook that it will load."""

    command: tuple[str, ...]
    library: Path
    fps: float

    def environment(self, address: str, notes: Path, base: Mapping[str, str]) -> dict[str, str]:
        """The hook adds a line to `notes`, which must exist, when it draws, sends or fails."""
        ours = {
            "GLITCHWATCH_ADDRESS": address,
            "GLITCHWATCH_FPS": f"{self.fps:.3f}",
            NOTES_VARIABLE: str(notes),
        }
        # A game built with AddressSanitizer would refuse to start behind a preloaded library.
        first = {"LD_PRELOAD": str(self.library), "ASAN_OPTIONS": "verify_asan_link_order=0"}
        if " " in str(self.library):  # which separates entries in LD_PRELOAD alone
            first |= {"LD_PRELOAD": self.library.name, "LD_LIBRARY_PATH": str(self.library.parent)}
        for name, entry in first.items():
            ours[name] = f"{entry}:{base[name]}" if base.get(name) else entry
        return {**base, **ours}


def prepare_launch(command: Sequence[str], fps: float) -> Launch:
    """Raises GlitchwatchError for whatever can be known before the game starts."""
    if sys.platform != "linux":
        raise GlitchwatchError(
            "The OpenGL hook works on Linux only. Capture the game's window with --window instead."
        )
    if not fps >= MIN_FPS:
        raise GlitchwatchError(
            f"With a hook, --fps must be {MIN_FPS:g} or more: longer gaps would look like hitches."
        )
    _check_program(command[0])
    return Launch(tuple(command), build_hook(), fps)


def is_32_bit(program: Path) -> bool:
    try:
        with program.open("rb") as file:
            return file.read(len(_ELF_32)) == _ELF_32
    except OSError:
        return False


def build_hook() -> Path:
    """The library, compiled into the user's cache unless these sources already have been."""
    sources = _find_sources()
    library = _cache() / f"opengl-hook-{_fingerprint(sources)}" / LIBRARY_NAME
    if any(separator in str(library) for separator in ":;$"):
        raise GlitchwatchError(
            f"A game cannot load the hook from {library.parent}, since that path holds one of"
            " : ; or $. Set XDG_CACHE_HOME to another folder."
        )
    try:
        if not library.is_file():
            library.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=library.parent) as folder:
                _compile(sources, Path(folder, LIBRARY_NAME))
                Path(folder, LIBRARY_NAME).replace(library)  # whole, if two runs build at once
    except OSError as error:
        raise GlitchwatchError(
            f"Cannot build the OpenGL hook in {library.parent}: {error.strerror}."
            " Set XDG_CACHE_HOME to a folder that you can write to."
        ) from error
    return library


def _check_program(name: str) -> None:
    if is_32_bit(Path(find_program(name))) and sys.maxsize > 2**32:
        raise GlitchwatchError(
            f"'{printable(name)}' is a 32-bit program, and the hook is 64-bit."
            " Capture its window with --window instead."
        )


def _find_sources() -> Path:
    """A wheel carries them beside this file, and a checkout in sdk/."""
    here = Path(__file__).parent
    for folder in (here / "sources", here.parents[2] / "sdk"):
        if (folder / "opengl" / "hook.h").is_file():
            return folder
    raise GlitchwatchError("The OpenGL hook's sources are missing. Install glitchwatch again.")


def _cache() -> Path:
    chosen = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (chosen if chosen.is_absolute() else Path.home() / ".cache") / "glitchwatch"


def _fingerprint(sources: Path) -> str:
    """Machines that share a home folder may differ in processor and C library."""
    digest = hashlib.sha256(repr((_FLAGS, platform.machine(), platform.libc_ver())).encode())
    for path in (sources / "c" / "glitchwatch.h", *sorted(sources.glob("opengl/*.[ch]"))):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _find_compiler() -> list[str]:
    if chosen := os.environ.get("CC", "").split():
        if not shutil.which(chosen[0]):
            raise GlitchwatchError(
                f"CC names the compiler '{printable(chosen[0])}', which is not there. Unset CC."
            )
        return chosen
    for name in ("cc", "gcc", "clang"):
        if shutil.which(name):
            return [name]
    raise GlitchwatchError(
        f"The OpenGL hook is compiled on first use, and there is no C compiler. {_INSTALL}"
    )


def _compile(sources: Path, library: Path) -> None:
    files = map(str, sorted(sources.glob("opengl/*.c")))
    command = [*_find_compiler(), *_FLAGS, *files, "-ldl", "-o", str(library)]
    done = subprocess.run(command, capture_output=True, errors="replace", check=False)
    if done.returncode or not library.is_file():
        lines = done.stderr.splitlines() or ["it said nothing"]
        cause = next((line for line in lines if "error" in line), lines[-1])
        raise GlitchwatchError(
            f"Compiling the OpenGL hook failed: {printable(cause[-300:])}."
            f" It needs glibc's headers. {_INSTALL}"
        )
