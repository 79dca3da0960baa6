"""The C# client for real, under Mono; and the Unity layer on a fake of the engine."""

import json
import re
import subprocess
from functools import partial
from pathlib import Path

import pytest

from glitchwatch.sdk.protocol import FrameMessage, Goodbye, Heartbeat, Hello, SourceStatus
from tests.daemon.rig import DEADLINE_S, until
from tests.daemon.sharing import bad_offer, is_shared, mapped_bytes, memories
from tests.hooks import rig
from tests.hooks.engine_contract import (
    Contract,
    assert_fixtures_hold,
    assert_frames_are_true,
    more,
    puppet,
    with_contexts,
)
from tests.sdk.listener import Listener

PACKAGE = rig.REPOSITORY / "sdk/unity"
HELPERS = Path(__file__).parent / "unity"
CLIENT = sorted(PACKAGE.glob("Runtime/Client/*.cs"))
LAYER = sorted(PACKAGE.glob("Runtime/*.cs"))


def compile_cs(target, sources, *flags):
    """It may use the libraries that lie beside `target`."""
    references = [f"-r:{library}" for library in target.parent.glob("*.dll")]
    kind = "library" if target.suffix == ".dll" else "exe"
    command = ["mcs", "-optimize", "-warnaserror", f"-target:{kind}", f"-out:{target}"]
    done = subprocess.run([*command, *references, *flags, *sources], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return target


def build_puppet(folder):
    """Assembly by assembly, as the package's asmdef files have Unity do."""
    compile_cs(folder / "Glitchwatch.Client.dll", CLIENT)
    compile_cs(folder / "UnityEngine.dll", [HELPERS / "FakeUnity.cs"], "-unsafe")
    compile_cs(folder / "Glitchwatch.dll", LAYER, "-unsafe", "-define:UNITY_EDITOR")
    return compile_cs(folder / "Puppet.exe", [HELPERS / "Puppet.cs"])


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_puppet(tmp_path_factory.mktemp("unity"))


@pytest.fixture
def launch(program, tmp_path):
    return partial(puppet, ["mono", program], tmp_path)


class TestUnity(Contract):
    def test_failed_read_backs_are_drops_and_tall_pictures_shrink(self, playing):
        daemon, game = playing
        dropped = more(daemon, Heartbeat)[0].dropped
        game.do("fail play mend shrink")
        frame = daemon.wait(FrameMessage, lambda frame: frame.height == 90)
        assert frame.width == 160
        game.quit()
        goodbye = daemon.wait(Goodbye)
        assert goodbye.sequence - len(daemon.frames()) == goodbye.dropped > dropped + 5
        assert_frames_are_true(daemon)

    def test_a_domain_reload_ends_one_stream_and_starts_another(self, playing):
        daemon, game = playing
        game.do("play loading reload")
        old_id = daemon.wait(Goodbye).stream_id
        hello = daemon.wait(Hello, lambda hello: hello.stream_id != old_id)
        assert hello.game == "Puppet"
        more(daemon, FrameMessage, where=lambda frame: frame.stream_id == hello.stream_id)
        *_, (_, values) = with_contexts(daemon)
        assert (values["scene"], values["game_state"]) == ("docks", "loading")
        game.quit()

    def test_a_suspended_game_or_paused_editor_is_not_frozen(self, playing):
        daemon, game = playing
        for order in ("suspend", "editor-pause"):
            more(daemon, Heartbeat, where=lambda beat: beat.status is SourceStatus.LIVE)
            game.tell(f"{order} hang")
            more(daemon, Heartbeat, where=lambda beat: beat.status is SourceStatus.HIDDEN)
            game.do("play")


def test_it_writes_the_bytes_of_the_fixtures(tmp_path):
    program = compile_cs(tmp_path / "Fixtures.exe", [*CLIENT, HELPERS / "Fixtures.cs"])
    lines = ""
    for name, example in rig.EXAMPLES.items():
        header, body = example["parts"]
        fields = {"example": name, "type": example["type"], "header": header, "body": body}
        lines += "|".join(f"{k}={v}" for k, v in (fields | example["fields"]).items()) + "\n"
    command = ["mono", program, rig.FIXTURES["stream_id"]]
    assert_fixtures_hold(
        subprocess.check_output(command, input=lines, text=True, timeout=DEADLINE_S)
    )


def test_larger_frames_go_through_shared_memory_which_it_lets_go_with_the_daemon(launch):
    with rig.daemon() as daemon, launch(daemon.address) as game:
        game.do("resize")
        more(daemon, FrameMessage, 5, where=is_shared)
        assert_frames_are_true(daemon)
        assert memories(game.process.pid)
        daemon.finish(should_abort=True)
        until(lambda: not memories(game.process.pid))
        game.quit()


def test_slots_are_mapped_ahead_and_no_more_is_read_back_than_they_hold(launch):
    with rig.daemon() as daemon, launch(daemon.address) as game:
        game.tell("reserve")
        (name,) = until(lambda: memories(game.process.pid))
        until(lambda: mapped_bytes(name, game.process.pid) >= 2 * (34 << 20))
        mapped_ns = daemon.all(Heartbeat)[-1].time_ns
        daemon.wait(Heartbeat, lambda beat: beat.time_ns > mapped_ns + 300e6)
        game.quit()
        assert "tickets 4" in game.log()


def test_the_environment_gives_the_height_to_shrink_to(launch):
    with rig.daemon() as daemon, launch(daemon.address, GLITCHWATCH_MAX_HEIGHT="45"):
        frame = daemon.wait(FrameMessage)
    assert (frame.width, frame.height) == (80, 45)


@pytest.mark.parametrize("name", ["a file", "unsealed", "short"])
def test_it_writes_into_nothing_but_sealed_memory_of_the_offered_name(launch, tmp_path, name):
    with Listener(features=["memfd"]) as listener, launch(listener.address) as game:
        game.tell("resize")
        with bad_offer(name, tmp_path, listener, lambda: None):
            assert listener.next(FrameMessage).width == 480


def test_opengl_s_rows_are_flagged_bottom_up_and_a_game_can_overrule_that(launch):
    with rig.daemon() as daemon, launch(daemon.address, FAKE_UNITY="opengl") as game:
        assert daemon.wait(FrameMessage).bottom_up
        assert_frames_are_true(daemon)
        game.do("flip")
        flipped = daemon.wait(FrameMessage, lambda frame: not frame.bottom_up)
        assert rig.rgb(flipped)[-1, 0].tolist() == [255, 0, 0]


def test_a_device_without_read_back_says_so(launch):
    with rig.daemon() as daemon, launch(daemon.address, FAKE_UNITY="no-readback"):
        beat = daemon.wait(Heartbeat, lambda beat: beat.status is SourceStatus.DOWN)
        more(daemon, Heartbeat, 2)
        assert "read-back" in beat.detail
        assert daemon.problems() == [f"#1 Puppet is not being watched: {beat.detail}."]


def test_a_release_build_sends_only_once_it_is_started(launch):
    with rig.daemon() as daemon, launch(daemon.address, FAKE_UNITY="release") as game:
        game.do("describe mark loading play")
        assert not daemon.messages
        game.do("start")
        daemon.wait(FrameMessage)
        assert daemon.wait(Hello).build == "qa"
        game.tell("alone")  # a client with no address takes the environment's
        daemon.wait(Hello, lambda hello: hello.game == "Alone")


def test_off_switches_off_both_the_hook_and_a_client(launch):
    with launch("off") as game:
        game.do("mark alone")
        game.quit()
    assert "taken False" in game.log()
    assert "glitchwatch" not in game.log().lower()


def test_steady_play_makes_no_garbage(launch):
    """A bare listener, since examining 1,800 frames would cost the daemon seconds."""
    with Listener() as seen, launch(seen.address, MONO_GC_PARAMS="nursery-size=32k") as game:
        seen.next(FrameMessage)
        game.tell("garbage")
        seen.until(lambda: "did 1" in game.log())
        assert len(seen.all(FrameMessage)) > 100
        ours, one_object_a_frame = re.findall(r"collections (\d+) (\d+)", game.log())[0]
        assert int(ours) == 0 < int(one_object_a_frame)


def test_the_layer_compiles_for_a_player(program, tmp_path):
    libraries = [
        f"-r:{program.parent / name}.dll" for name in ("Glitchwatch.Client", "UnityEngine")
    ]
    player = compile_cs(tmp_path / "Player.dll", LAYER, "-unsafe", *libraries)
    assert b"UnityEditor" not in player.read_bytes()
    console = compile_cs(tmp_path / "Console.dll", CLIENT, "-define:UNITY_5_3_OR_NEWER")
    assert b"kernel32" not in console.read_bytes()


def test_every_asset_has_a_meta_file_with_its_own_guid():
    """Unity cannot write them into a package from git, and ignores an asset that has none."""
    metas = set(PACKAGE.rglob("*.meta"))
    assert metas == {Path(f"{path}.meta") for path in set(PACKAGE.rglob("*")) - metas}
    guids = {re.findall(r"^guid: ([0-9a-f]{32})$", meta.read_text(), re.M)[0] for meta in metas}
    assert len(guids) == len(metas)
    version = json.loads((PACKAGE / "package.json").read_text())["version"]
    assert f'Version = "{version}"' in (PACKAGE / "Runtime/Client/Client.cs").read_text()
