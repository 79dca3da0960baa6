"""Builds and plays the small Vulkan game, on Mesa's lavapipe."""

import json
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

from tests.daemon.rig import DEADLINE_S

GAME_SOURCE = Path(__file__).with_name("vulkan_game.c")
VALIDATION, FAULTS = "VK_LAYER_KHRONOS_validation", "VK_LAYER_TEST_faults"
_SYNCHRONIZATION = "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"
_BETWEEN_SUBMITS = "VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT"


def lavapipe():
    """The variables that choose it, whatever GPU there is."""
    driver = next(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))
    return {"VK_ICD_FILENAMES": str(driver), "LP_NUM_THREADS": "0"}


def build_game(folder):
    subprocess.run(
        ["gcc", "-O1", GAME_SOURCE, "-lvulkan", "-lX11", "-o", folder / "game"], check=True
    )
    return folder / "game"


def build_faults(folder, kind="explicit", **manifest):
    """Gives the variable with which the loader finds that layer."""
    layers = folder / f"vulkan/{kind}_layer.d"
    layers.mkdir(parents=True)
    source = GAME_SOURCE.with_name("vulkan_faults.c")
    subprocess.run(["gcc", "-shared", "-fPIC", source, "-o", layers / "faults.so"], check=True)
    layer = {"name": FAULTS, "type": "GLOBAL", "library_path": "./faults.so", "description": "-"}
    layer |= {"api_version": "1.3.0", "implementation_version": "1", **manifest}
    (layers / "faults.json").write_text(
        json.dumps({"file_format_version": "1.1.2", "layer": layer})
    )
    return {"XDG_DATA_HOME": str(folder)}


def validating(folder):
    """The variables that have every complaint written to `folder`/validation.log."""
    settings = {
        "debug_action": "VK_DBG_LAYER_ACTION_LOG_MSG",
        "report_flags": "error,warn",
        "log_filename": folder / "validation.log",
        "enables": f"{_SYNCHRONIZATION},{_BETWEEN_SUBMITS}",
    }
    lines = (f"khronos_validation.{name} = {value}\n" for name, value in settings.items())
    (folder / "vk_layer_settings.txt").write_text("".join(lines))
    return {"VK_INSTANCE_LAYERS": VALIDATION, "VK_LAYER_SETTINGS_PATH": str(folder)}


@contextmanager
def playing(command, env, status=0):
    """Gives a function that gives the game an order, and returns its latest frame's number."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=env, **pipes) as process:
        watchdog = threading.Timer(DEADLINE_S, process.kill)

        def tell(line):
            print(line, file=process.stdin, flush=True)
            answer = process.stdout.readline()
            return int(answer) if answer or not status else None

        try:
            watchdog.start()
            yield tell
            process.stdin.close()
            assert process.wait() == status
        finally:
            watchdog.cancel()
            process.kill()
