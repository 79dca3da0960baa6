"""Compiles a hook into the user's cache, on first use."""

import hashlib
import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

from glitchwatch.capture.hooks.hook import Hook
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable

_FLAGS = ("-std=gnu11", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread")
_LAYERS = "vulkan/implicit_layer.d"  # where Vulkan's loader looks, in each of XDG_DATA_DIRS
_MANIFEST = "glitchwatch-linux.json"
_HEADERS = {Hook.OPENGL: "glibc's headers", Hook.VULKAN: "glibc's and Vulkan's headers"}


def build_hook(hook: Hook) -> Path:
    """The library, compiled unless these sources already have been."""
    sources = _find_sources(hook)
    folder = _cache() / f"{hook}-hook-{_fingerprint(hook, sources)}"
    library = (folder / _LAYERS if hook is Hook.VULKAN else folder) / hook.library_name
    if any(separator in str(library) for separator in ":;$"):
        raise GlitchwatchError(
            f"A game cannot load the hook from {folder}, since that path holds one of"
            " : ; or $. Set XDG_CACHE_HOME to another folder."
        )
    try:
        if not library.is_file():
            library.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                made = [Path(scratch, library.name)]
                _compile(hook, sources, made[0])
                if hook is Hook.VULKAN:  # first, since the library marks a finished build
                    made.insert(0, Path(shutil.copy(sources / hook / _MANIFEST, scratch)))
                for file in made:
                    file.replace(library.with_name(file.name))  # whole, if two runs build at once
    except OSError as error:
        raise GlitchwatchError(
            f"Cannot build the {hook.label} hook in {folder}: {error.strerror}."
            " Set XDG_CACHE_HOME to a folder that you can write to."
        ) from error
    return library


def _find_sources(hook: Hook) -> Path:
    """A wheel carries them beside this file, and a checkout in sdk/."""
    here = Path(__file__).parent
    for folder in (here / "sources", here.parents[2] / "sdk"):
        if (folder / hook / "capture.c").is_file():
            return folder
    raise GlitchwatchError(
        f"The {hook.label} hook's sources are missing. Install glitchwatch again."
    )


def _files(hook: Hook, sources: Path, pattern: str) -> list[Path]:
    return [path for part in (hook, "common") for path in sorted((sources / part).glob(pattern))]


def _cache() -> Path:
    chosen = Path(os.environ.get("XDG_CACHE_HOME", ""))
    try:
        return (chosen if chosen.is_absolute() else Path.home() / ".cache") / "glitchwatch"
    except RuntimeError:  # as in a container that runs as a bare user id
        raise GlitchwatchError(
            "There is no home folder to build the hook in. Set XDG_CACHE_HOME to a folder that you"
            " can write to."
        ) from None


def _fingerprint(hook: Hook, sources: Path) -> str:
    """Machines that share a home folder may differ in processor and C library."""
    digest = hashlib.sha256(repr((_FLAGS, platform.machine(), platform.libc_ver())).encode())
    own = *_files(hook, sources, "*.[ch]"), *_files(hook, sources, _MANIFEST)
    for path in (sources / "c" / "glitchwatch.h", *own):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _how_to_install(hook: Hook) -> str:
    more = " libvulkan-dev" if hook is Hook.VULKAN else ""
    return f"On Debian or Ubuntu: sudo apt install gcc libc6-dev{more}"


def _find_compiler(hook: Hook) -> list[str]:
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
        f"The {hook.label} hook is compiled on first use, and there is no C compiler."
        f" {_how_to_install(hook)}"
    )


def _compile(hook: Hook, sources: Path, library: Path) -> None:
    files = map(str, sorted((sources / hook).glob("*.c")))
    linking = "-ldl", f"-Wl,-soname,{library.name}", "-o", str(library)
    command = [*_find_compiler(hook), *_FLAGS, *files, *linking]
    done = subprocess.run(command, capture_output=True, errors="replace", check=False)
    if done.returncode or not library.is_file():
        lines = done.stderr.splitlines() or ["it said nothing"]
        cause = next((line for line in lines if "error" in line), lines[-1])
        raise GlitchwatchError(
            f"Compiling the {hook.label} hook failed: {printable(cause[-300:])}."
            f" It needs {_HEADERS[hook]}. {_how_to_install(hook)}"
        )
