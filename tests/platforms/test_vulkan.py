"""`--hook vulkan` as a user runs it, and the layer's Windows build under Wine."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from glitchwatch.sdk.protocol import Goodbye, Heartbeat, Hello
from glitchwatch.store.folders import Store
from tests.cli.programs import json_lines, run
from tests.clips.made import decode
from tests.hooks import vulkan_rig
from tests.hooks.rig import daemon
from tests.hooks.test_opengl import draw_until, number_of
from tests.platforms.conftest import REPOSITORY

SDK = REPOSITORY / "sdk"
MINGW = "x86_64-w64-mingw32-"


@pytest.fixture
def env(x_display, hook_cache):
    ours = {"DISPLAY": x_display, "XDG_CACHE_HOME": str(hook_cache)}
    return os.environ | vulkan_rig.lavapipe() | ours


def hooked(command, orders, env, *flags):
    game = "sh", "-c", 'printf "%s\\n" "$@" | "$0"', vulkan_rig.build_game(Path.cwd()), *orders
    flags += "--device", "cpu", "--json", "--hook", "vulkan"
    done = run(command, *flags, "--", *game, env=env | {"PYTHONPATH": str(REPOSITORY)})
    return done, Store(Path("glitchwatch-out")).listing().incidents


def test_watch_finds_a_staged_glitch(env):
    orders = ["resize 640 360", "scene 0", "draw 120 30", "scene 1", "draw 30 30", "scene 0"]
    done, saved = hooked("watch", [*orders, "draw 60 30"], env, "--hotkey", "off")
    assert done.returncode == 0, done.stdout + done.stderr
    (glitch,) = (each for each in saved if each.record.kind == "missing_texture")
    assert glitch.record.width == 640 and decode(glitch.folder / "clip.mp4")


def test_a_soak_saves_a_lost_device_and_the_crash_after_it(env, tmp_path):
    env |= vulkan_rig.build_faults(tmp_path) | {"VK_INSTANCE_LAYERS": vulkan_rig.FAULTS}
    orders = "resize 320 180", "scene 0", "draw 45 30", "FAULT=lost_in_wait", "draw 1 0"
    done, saved = hooked("soak", orders, env, "--duration", "5s", "--warm-up", "0")
    assert done.returncode == 1 and json_lines(done.stdout)[-1]["soak"]["crashes"]
    lost = next(each for each in saved if "device was lost" in (each.record.title or ""))
    assert decode(lost.folder / "clip.mp4")


def test_the_windows_build_exports_what_its_manifest_names_and_sends_frames(env, wine_folder):
    Path("include").mkdir()
    for name in "vulkan", "vk_video":
        Path("include", name).symlink_to(f"/usr/include/{name}")
    layer = json.loads((SDK / "vulkan/glitchwatch-windows.json").read_text())["layer"]
    library = layer["library_path"].removeprefix(".\\")
    sources = SDK.glob("vulkan/*.c")
    compiler = f"{MINGW}gcc", "-O1", "-Iinclude"
    strict = "-Wall", "-Wextra", "-Werror", "-shared", "-static"
    subprocess.run([*compiler, *strict, *sources, "-lws2_32", "-o", library], check=True)
    tables = subprocess.check_output([f"{MINGW}objdump", "-p", library], text=True)
    exported = re.findall(r"^\t\[ *\d+\].* ([a-z_]+)$", tables.partition("Pointer] Table")[2], re.M)
    reporting = "glitchwatch_vulkan_report", "glitchwatch_vulkan_await_reports"
    assert set(exported) == {*layer["functions"].values(), *reporting}
    needed = {name.lower() for name in re.findall(r"DLL Name: (\S+)", tables)}
    assert needed <= {"kernel32.dll", "msvcrt.dll", "user32.dll", "ws2_32.dll"}

    wines = next(Path("/usr/lib").glob("*/wine/x86_64-windows/vulkan-1.dll"))
    game = vulkan_rig.GAME_SOURCE, Path(__file__).with_name("vulkan_loader.c"), wines
    subprocess.run([*compiler, *game, "-o", "game.exe"], check=True)
    env |= {"WINEPREFIX": str(wine_folder / "prefix"), "WINEDEBUG": "-all"}
    env |= {"WINEDLLOVERRIDES": "winedbg.exe,winemenubuilder.exe=d;mscoree,mshtml="}
    try:
        with daemon() as witness:
            env |= {"GLITCHWATCH_ADDRESS": witness.address, "GLITCHWATCH_FPS": "0"}
            with vulkan_rig.playing(["wine", "game.exe"], env) as tell:
                draw_until(tell, witness)
                tell("resize 131 90")
                draw_until(tell, witness, (131, 90))
                tell("report 2")
                tell("show 0")
                witness.wait(Heartbeat, lambda beat: "minimised" in beat.detail)
                tell("restart 50 31")
                draw_until(tell, witness, (50, 31))
            last = witness.frames()[-1]
            witness.wait(Goodbye, lambda goodbye: goodbye.stream_id == last.stream_id)
    finally:
        for flag in "--kill", "--wait":
            subprocess.run(["wineserver", flag], env=env)
    assert len({number_of(frame) for frame in witness.frames()}) > 4
    assert witness.wait(Hello).name == "game.exe"
    assert witness.reports() == [("Stuck", "high")]
