"""The Godot 3 add-on, in Debian's build of the engine."""

import json
import os
import shutil
import subprocess
from functools import partial
from pathlib import Path

import pytest

from glitchwatch.daemon.listener import ANY_FREE_PORT
from glitchwatch.sdk.protocol import Context, FrameMessage
from tests.cli.programs import next_event, started
from tests.daemon.rig import DEADLINE_S
from tests.hooks import rig
from tests.hooks.engine_contract import (
    Contract,
    assert_fixtures_hold,
    assert_frames_are_true,
    more,
    puppet,
)

SDK = rig.REPOSITORY / "sdk/godot"


def install(folder):
    """The puppet's project, with the add-on copied in as its manual says."""
    shutil.copytree(Path(__file__).parent / "godot", folder)
    for name in ("glitchwatch", "glitchwatch_godot3"):
        shutil.copytree(SDK / "addons" / name, folder / "addons" / name)
    return folder


@pytest.fixture
def project(tmp_path):
    return install(tmp_path / "project")


@pytest.fixture
def environment(tmp_path, x_display):
    homes = dict.fromkeys(("XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(tmp_path))
    return homes | {"DISPLAY": x_display, "LP_NUM_THREADS": "0"}


def godot(project, *flags, program="godot3"):
    return [program, "--path", str(project), "--audio-driver", "Dummy", *flags]


@pytest.fixture
def launch(project, tmp_path, environment):
    return partial(puppet, godot(project), tmp_path, **environment)


def configure(project, text):
    with (project / "project.godot").open("a") as file:
        file.write(text + "\n")


class TestGodot(Contract):
    pass


def test_it_writes_the_bytes_of_the_fixtures(project, environment):
    fixtures = {"FIXTURES": str(rig.REPOSITORY / "tests/sdk/protocol-1.json")}
    output = subprocess.check_output(
        godot(project, "--script", "fixtures.gd"),
        env=os.environ | environment | fixtures | {"GLITCHWATCH_ADDRESS": "off"},
        text=True,
        timeout=DEADLINE_S,
    )
    assert_fixtures_hold(output)


def test_the_default_renderer_and_a_2d_camera(project, launch):
    configure(project, 'quality/driver/driver_name="GLES3"')
    configure(project, "quality/intended_usage/framebuffer_allocation=2")  # 3D, in half floats
    with rig.daemon() as daemon, launch(daemon.address) as game:
        more(daemon, FrameMessage, 5)
        assert "OpenGL ES 3.0" in game.log()
        assert_frames_are_true(daemon)
        game.do("flatten")
        flat = daemon.wait(Context, lambda context: context.values.get("camera") == [261, 140.5])
        assert "camera_rotation" not in flat.values


def test_a_release_build_sends_only_if_asked_to(project, tmp_path, environment):
    launch = partial(puppet, godot(project, program="godot3-runner"), tmp_path, **environment)
    with rig.daemon() as daemon:
        with launch(daemon.address) as game:
            game.do("describe mark loading play")
            game.quit()
        assert not daemon.messages
        configure(project, "[glitchwatch]\nconfig/in_release_builds=true")
        with launch(daemon.address):
            more(daemon, FrameMessage, 3)
            assert_frames_are_true(daemon)


def test_the_example_s_missing_texture_is_saved_with_its_scene_and_camera(tmp_path, environment):
    out = tmp_path / "out"
    flags = "--listen", ANY_FREE_PORT, "--device", "cpu", "--out", out, "--json"
    # The walk takes 8 s at any pace, and six frames a second show the bug as well as thirty.
    command = godot(shutil.copytree(SDK, tmp_path / "example"), "--frame-delay", "150")
    with started("daemon", *flags) as daemon:
        address = next_event(daemon, "listening")["address"]
        with puppet(command, tmp_path, address, **environment) as game:
            assert game.process.wait(DEADLINE_S) == 0, game.log()
        daemon.terminate()
        said, _ = daemon.communicate(timeout=DEADLINE_S)
        assert daemon.returncode == 0, said

    assert "plaster_old.tres" in game.log()  # the engine's own complaint
    records = {path: json.loads(path.read_text()) for path in out.glob("incidents/*/incident.json")}
    # The machine's load decides which frames are drawn, and so the hitches and the faint alarms.
    found = [
        path
        for path, record in records.items()
        if record["kind"] not in ("hitch", "freeze") and record["score"] > 0.9
    ]
    assert [records[path]["kind"] for path in found] == ["missing_texture"]
    incident = records[found[0]]
    assert (incident["game"], incident["build"]) == ("Night Shift", "0.3")
    assert incident["context"]["scene"] == "depot"
    x, y, z = incident["context"]["camera"]
    assert (abs(x) <= 0.5, y, -24 < z <= -16) == (True, 1.7, True)
    assert incident["markers"][-1]["data"] == {"z": -16}
    assert incident["clip_offset_s"] > 2
    assert (found[0].parent / "clip.mp4").stat().st_size > 0
