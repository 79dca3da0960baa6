"""`doctor`'s checks of `--hook`. Each hook is built, and Vulkan's loader is made to load one."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from glitchwatch.capture.hooks.build import build_hook
from glitchwatch.capture.hooks.hook import Hook
from glitchwatch.capture.hooks.launch import Launch
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable
from glitchwatch.doctor import vulkan_probe
from glitchwatch.doctor.check import Check

_PROBE_S = 60
_INSTALL = "On Debian or Ubuntu: sudo apt install libvulkan1 mesa-vulkan-drivers"
_PROBLEMS = {
    vulkan_probe.NO_LOADER: ("Vulkan is not installed", _INSTALL),
    vulkan_probe.NO_DRIVER: ("Vulkan finds no driver", f"Install your GPU's driver. {_INSTALL}"),
    vulkan_probe.NO_LAYER: (
        "Vulkan does not load the layer",
        "Unset GLITCHWATCH_VULKAN_OFF and VK_LOADER_LAYERS_DISABLE, or use --window.",
    ),
}


def check_hooks() -> Iterator[Check]:
    """Only warnings, since every other way to get frames works without these."""
    if sys.platform != "linux":
        return
    for hook in Hook:
        try:
            library = build_hook(hook)
        except GlitchwatchError as error:
            yield Check("hook", "warning", f"{hook}: {error}")
            continue
        if hook is Hook.VULKAN:
            yield _load_layer(library)
        else:
            yield Check("hook", "ok", f"{hook}: built as {library}")


def _load_layer(library: Path) -> Check:
    """In a process of its own, since a broken driver may crash whoever loads it."""
    env = Launch((), Hook.VULKAN, library, 0).environment("off", Path(os.devnull), os.environ)
    command = [sys.executable, "-P", vulkan_probe.__file__, library.name]
    try:
        done = subprocess.run(command, env=env, input=b"", capture_output=True, timeout=_PROBE_S)
    except subprocess.TimeoutExpired:
        return Check(
            "hook", "warning", "vulkan: starting Vulkan hangs", "Update your GPU's driver."
        )
    if done.returncode == 0:
        return Check("hook", "ok", f"vulkan: Vulkan loads the layer from {library.parent}")
    said = printable(done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200])
    crash = f"starting Vulkan ends with status {done.returncode}. {said}".strip()
    cause, remedy = _PROBLEMS.get(done.returncode, (crash, "Update your GPU's driver."))
    return Check("hook", "warning", f"vulkan: {cause}", remedy)
