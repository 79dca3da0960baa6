"""The Vulkan layer, in a small game on lavapipe under Xvfb, against the real daemon."""

import os
import pwd
import signal
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from glitchwatch.capture.hooks.build import build_hook
from glitchwatch.capture.hooks.game import HookedGame
from glitchwatch.capture.hooks.hook import Hook
from glitchwatch.capture.hooks.launch import Launch, prepare_launch
from glitchwatch.capture.hooks.notes import HookNotes
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.doctor.hooks import check_hooks
from glitchwatch.sdk.protocol import Goodbye, Heartbeat, Hello
from tests.daemon.rig import until
from tests.hooks import vulkan_rig
from tests.hooks.rig import daemon, rgb
from tests.hooks.test_opengl import EVERY_FRAME, assert_is_halved, draw_until, number_of
from tests.sdk.listener import unused_address

LOST = "The GPU device was lost (VK_ERROR_DEVICE_LOST)"
FAULTY = {"VK_INSTANCE_LAYERS": vulkan_rig.FAULTS}
RGBA8, BGRA8, BGRA8_SRGB, BGR10, RGB10, HALF = 37, 44, 50, 58, 64, 97  # VkFormat
SRGB, SCRGB, HDR10 = 0, 1000104002, 1000104008  # VkColorSpaceKHR


@pytest.fixture(scope="module")
def game(tmp_path_factory, x_display, hook_cache):
    folder = tmp_path_factory.mktemp("vulkan")
    env = {"DISPLAY": x_display, **vulkan_rig.lavapipe(), **vulkan_rig.build_faults(folder)}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in env.items():
            patch.setenv(name, value)
        yield str(vulkan_rig.build_game(folder))


@pytest.fixture
def notes(tmp_path):
    return HookNotes(tmp_path / "notes", Hook.VULKAN)


@pytest.fixture
def play(game, notes):
    def playing(address, *arguments, fps=EVERY_FRAME, env=None, status=0):
        launch = Launch((), Hook.VULKAN, build_hook(Hook.VULKAN), fps)
        env = launch.environment(address, notes.path, os.environ | (env or {}))
        return vulkan_rig.playing([game, *map(str, arguments)], env, status)

    return playing


@pytest.fixture
def validating(tmp_path):
    yield vulkan_rig.validating(tmp_path)
    assert (tmp_path / "validation.log").read_text() == ""


@pytest.mark.parametrize("second", ["window", "device"])
def test_frames_arrive_exact_and_validation_is_silent(play, validating, second):
    with daemon() as witness:
        with play(witness.address, env=validating) as tell:
            draw_until(tell, witness)
            tell("draw 20 0")
            for size in (131, 90), (40, 33):
                tell("resize {} {}".format(*size))
                draw_until(tell, witness, size)
            # Or a game that hangs on a change of size would pass for one that has closed.
            assert {beat.status for beat in witness.all(Heartbeat)} == {"live"}
            tell("semaphores 0")
            draw_until(tell, witness, (40, 33))
            tell("semaphores 1")
            tell(f"{second} 100 100")
            draw_until(tell, witness, (100, 100), count=10)
        witness.wait(Goodbye)
    frames, (hello, *_) = witness.frames(), witness.all(Hello)
    assert all(number_of(a) != number_of(b) or a.width != b.width for a, b in pairwise(frames))
    alone = [frame for frame in frames if frame.width != 100]
    assert all((number_of(frame) - 1 - frame.sequence) % 256 == 0 for frame in alone)
    # The small window may take over again only if a busy machine has held the game up.
    after = [(a, b) for a, b in pairwise(frames) if a.width == 100]
    assert all(b.width == 100 or b.time_ns - a.time_ns > 1e9 for a, b in after)
    assert (hello.name, "llvmpipe" in hello.system["gpu"]) == ("game", True)
    assert witness.run.messages_refused == 0


@pytest.mark.parametrize("image_format", [BGRA8, BGRA8_SRGB])
def test_a_tall_frame_is_shrunk_and_validation_is_silent(play, validating, image_format):
    env = validating | {"GLITCHWATCH_MAX_HEIGHT": "50"}
    with daemon() as witness, play(witness.address, image_format, SRGB, 0, env=env) as tell:
        for size, sent in ((120, 100), (60, 50)), ((40, 50), (40, 50)), ((160, 100), (80, 50)):
            tell("resize {} {}".format(*size))
            draw_until(tell, witness, sent)
    for frame in witness.frames():
        if frame.width in (60, 80):
            assert_is_halved(frame)


def test_with_no_room_for_a_smaller_image_frames_come_whole(play):
    env = FAULTY | {"GLITCHWATCH_MAX_HEIGHT": "20", "FAULT": "no_image"}
    with daemon() as witness, play(witness.address, env=env) as tell:
        draw_until(tell, witness)
    assert all((number_of(each) - 1 - each.sequence) % 256 == 0 for each in witness.frames())


def test_vkcube_is_seen_and_validation_is_silent(game, notes, validating):
    with daemon() as witness:
        launch = prepare_launch(Hook.VULKAN, ["vkcube", "--width", "96", "--height", "64"], 30)
        env = launch.environment(witness.address, notes.path, os.environ | validating)
        with subprocess.Popen(launch.command, env=env) as cube:
            try:
                until(lambda: len(witness.frames()) > 5)
            finally:
                cube.kill()
    first, last = rgb(witness.frames()[0]), rgb(witness.frames()[-1])
    assert first.shape == (64, 96, 3) and (first[0, 0] == 51).all()  # its grey background
    assert not np.array_equal(first, last)


def ten_bits(low, middle, high):
    return low | middle << 10 | high << 20


@pytest.mark.parametrize(
    ("image_format", "space", "pixel"),
    [
        (RGBA8, SRGB, 0x3264C8),
        (RGB10, SRGB, ten_bits(800, 400, 200)),
        (BGR10, SRGB, ten_bits(200, 400, 800)),
        (RGB10, HDR10, ten_bits(500, 408, 307)),  # 82.4, 32.0 and 10.0 nits in BT.2020
        (BGR10, HDR10, ten_bits(307, 408, 500)),
        (HALF, SCRGB, int(np.float16([1.466, 0.3234, 0.0809, 1]).view(np.uint64)[0])),
    ],
)
def test_deep_and_hdr_frames_arrive_in_one_colour(play, image_format, space, pixel):
    """lavapipe offers none of these to a window, but makes the images if it is asked to."""
    how, env = (image_format, space, f"{pixel:x}"), {"GLITCHWATCH_MAX_HEIGHT": "50"}
    with daemon() as witness, play(witness.address, *how, env=env) as tell:
        draw_until(tell, witness, count=1)
        if image_format != BGR10:  # which lavapipe cannot blit
            tell("resize 120 100")
            draw_until(tell, witness, (60, 50), count=1)
    assert all(np.allclose(rgb(frame), (200, 100, 50), atol=2) for frame in witness.frames())


def test_the_stream_outlasts_the_instance_and_ends_with_the_last_frame(play):
    with daemon() as witness:
        with play(witness.address) as tell:
            draw_until(tell, witness)
            tell("restart 50 31")
            draw_until(tell, witness, (50, 31))
            tell("report 2")
            tell("show 0")
            latest = witness.frames()[-1]
            witness.wait(Heartbeat, lambda b: b.status == "hidden" and b.time_ns > latest.time_ns)
            tell("show 1")
            number = tell("draw 1 0")
            tell("exit")  # destroying nothing
        witness.wait(Goodbye)
    assert number_of(witness.frames()[-1]) == number
    assert len({hello.stream_id for hello in witness.all(Hello)}) == 1
    assert witness.reports() == [("Stuck", "high")]


def test_with_no_daemon_nothing_is_allocated_and_one_may_come_later(play, notes):
    address = unused_address()
    with play(address, fps=20, env=FAULTY) as tell:
        tell("FAULT=no_memory")
        tell("draw 10 10")
        assert "too briefly" in notes.why_no_frames(has_failed=False)
        tell("FAULT=none")
        with daemon(address=address) as witness:
            draw_until(tell, witness)
        tell("draw 10 10")
    assert all(b.time_ns - a.time_ns > 35e6 for a, b in pairwise(witness.frames()))


def test_a_copy_that_never_ends_holds_up_no_present(play):
    with daemon() as witness, play(witness.address, env=FAULTY) as tell:
        draw_until(tell, witness)
        tell("FAULT=slow_copy")
        tell("draw 50 0")
        tell("FAULT=none")
        draw_until(tell, witness)
    assert max(b.sequence - a.sequence for a, b in pairwise(witness.frames())) > 40
    assert all((number_of(each) - 1 - each.sequence) % 256 == 0 for each in witness.frames())


@pytest.mark.parametrize(
    ("fault", "told"),
    [("no_usage", "allows no copy"), ("no_swapchain", "refused"), ("no_memory", "run out")],
)
def test_the_game_plays_on_when_its_frames_cannot_be_read(play, notes, fault, told):
    with daemon() as witness, play(witness.address, env=FAULTY) as tell:
        tell(f"FAULT={fault}")
        tell("resize 50 31")
        until(lambda: tell("draw 1 5") and any(told in b.detail for b in witness.all(Heartbeat)))
        assert told in notes.why_no_frames(has_failed=False) and not witness.frames()
        tell("FAULT=none")
        tell("resize 40 33")
        draw_until(tell, witness, (40, 33))


def test_a_format_that_cannot_be_sent_is_named(play, notes):
    with play(unused_address(), RGBA8, HDR10, 1) as tell:
        tell("draw 2 0")
    assert f"VkFormat {RGBA8} in VkColorSpaceKHR {HDR10}" in notes.why_no_frames(has_failed=False)


@pytest.mark.parametrize("fault", ["lost_in_wait", "lost_in_present", "lost_in_copy"])
def test_a_lost_device_is_an_incident_though_the_game_aborts(play, fault):
    status = 0 if fault == "lost_in_copy" else -signal.SIGABRT
    with daemon() as witness:
        with play(witness.address, env=FAULTY, status=status) as tell:
            draw_until(tell, witness)
            tell(f"FAULT={fault}")
            tell("draw 5 5")
        until(witness.reports)
        record = witness.reported()[LOST]
    assert witness.reports() == [(LOST, "critical")]
    assert record.severity == "critical" and record.clip_duration_s


def test_off_leaves_the_game_alone(play, notes):
    with play("off", env=FAULTY | {"FAULT": "no_swapchain"}) as tell:
        assert tell("draw 3 0") == 3
    assert not notes.path.read_text()


@pytest.mark.parametrize(
    ("script", "told"),
    [
        ("unset GLITCHWATCH_VULKAN; sleep 600 | $0", "but not the layer"),
        ("sleep 600 | $0", "presented nothing"),
        ("LD_PRELOAD=libGL.so.1 sleep 600", "Use --hook opengl"),
    ],
)
def test_a_running_game_is_examined_for_the_cause(game, script, told):
    launch = prepare_launch(Hook.VULKAN, ["sh", "-c", script, game], 30)
    with HookedGame(launch, unused_address()) as hooked:
        until(lambda: hooked.is_running() and told in hooked.why_no_frames())


def test_missing_headers_and_another_system_are_explained(game, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("CC", "gcc -nostdinc")
    opengl, vulkan = check_hooks()
    assert opengl.status == vulkan.status == "warning"
    assert "apt install gcc libc6-dev libvulkan-dev" in vulkan.detail
    monkeypatch.delenv("XDG_CACHE_HOME")
    monkeypatch.delenv("HOME", raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    assert all("no home folder" in check.detail for check in check_hooks())
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(GlitchwatchError, match=r"Linux only.*install the layer"):
        prepare_launch(Hook.VULKAN, ["true"], 30)


@pytest.mark.parametrize(
    ("env", "status", "told"),
    [
        ({}, "ok", "loads the layer"),
        ({"VK_ICD_FILENAMES": "none.json"}, "warning", "no driver"),
        ({"GLITCHWATCH_VULKAN_OFF": "1"}, "warning", "does not load"),
    ],
)
def test_doctor_has_vulkan_load_the_layer(game, monkeypatch, env, status, told):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    opengl, vulkan = check_hooks()
    assert (opengl.status, vulkan.status, told in vulkan.detail) == ("ok", status, True)


def test_other_folders_of_drivers_and_layers_stay():
    launch = Launch((), Hook.VULKAN, Path("/cache/vulkan/implicit_layer.d/layer.so"), 30)
    env = launch.environment("off", Path("notes"), {"XDG_DATA_DIRS": "/opt/share"})
    assert env["XDG_DATA_DIRS"] == "/cache:/opt/share"
