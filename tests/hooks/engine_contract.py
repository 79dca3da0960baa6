"""What the Godot add-on and the Unity package must both do, against the real daemon.

Each has a puppet: a 322x181 game at 60 Hz, in a scene called "docks", that obeys the lines of a
file. In frame n its camera is at (n, 1.5, -2), and its picture is (64, 128, n % 256) with a red
top-left corner. So every frame shows which context it belongs to.
"""

import json
import os
import socket
import subprocess
from contextlib import contextmanager
from itertools import pairwise

import pytest

from glitchwatch.daemon import senders
from glitchwatch.sdk import protocol
from glitchwatch.sdk.protocol import Context, FrameMessage, Goodbye, Heartbeat, SourceStatus
from tests.daemon.rig import DEADLINE_S, until
from tests.hooks import rig


class Puppet:
    def __init__(self, process, folder):
        self.process, self._folder, self._told = process, folder, 0

    def log(self):
        return (self._folder / "log").read_text(errors="replace")

    def tell(self, orders):
        """Orders on one line are obeyed within one frame."""
        with (self._folder / "orders").open("a") as file:
            file.write(orders + "\n")
        self._told += 1

    def do(self, orders):
        self.tell(orders)
        until(lambda: f"did {self._told}\n" in self.log() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log()

    def quit(self, *last_orders):
        self.tell(" ".join([*last_orders, "quit"]))
        assert self.process.wait(DEADLINE_S) == 0, self.log()
        for trouble in ("SCRIPT ERROR", "leaked", "still in use", "Exception"):
            assert trouble not in self.log(), self.log()


@contextmanager
def puppet(command, folder, address, **environment):
    (folder / "orders").write_text("")
    environment |= {"PUPPET_ORDERS": str(folder / "orders"), "GLITCHWATCH_ADDRESS": address}
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, env=os.environ | environment, stdout=log, stderr=log)
    try:
        yield Puppet(process, folder)
    finally:
        process.kill()
        process.wait()


@contextmanager
def dead_address():
    """A port of our own on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{holder.getsockname()[1]}"


def more(daemon, kind, count=1, where=lambda message: True):
    """The next messages of a kind."""
    start = len(daemon.messages)

    def found():
        return [m for m in daemon.messages[start:] if isinstance(m, kind) and where(m)][:count]

    until(lambda: len(found()) == count)
    return found()


def with_contexts(daemon):
    values = None
    for message in daemon.all(Context, FrameMessage):
        if isinstance(message, Context):
            values = message.values
        else:
            yield message, values


def assert_frames_are_true(daemon):
    """Each is the right way up, in its true colours, in order, and has its own context."""
    assert daemon.frames()
    for frame, values in with_contexts(daemon):
        picture = rig.rgb(frame)
        number, *rest = values["camera"]
        assert rest == [1.5, -2]
        assert picture[0, 0].tolist() == [255, 0, 0]
        assert picture[-1, 0].tolist() == picture[0, -1].tolist() == [64, 128, number % 256]
    for earlier, later in pairwise(daemon.frames()):
        assert earlier.sequence < later.sequence
        assert earlier.time_ns < later.time_ns


def assert_fixtures_hold(output):
    """`output` has a line for each example: the parts in hex, or for a reply what was read."""
    lines = [line.split("|") for line in output.splitlines() if line.startswith("fixture|")]
    results = {name: result for _, name, result in lines}
    for name, example in rig.EXAMPLES.items():
        if example["type"] in ("welcome", "refusal"):
            read = json.loads(results[name])
            assert read["type"] == rig.fixture_parts(name)[0][8]
            assert read.get("code") == example["fields"].get("code")
            assert read.get("reason") == example["fields"].get("reason")
        elif not example["fields"].get("compression"):
            rig.assert_matches_fixture(name, list(map(bytes.fromhex, results[name].split())))


class Contract:
    """A subclass's module gives the fixture `launch`, which starts its puppet on an address."""

    @pytest.fixture
    def playing(self, launch):
        with rig.daemon() as daemon, launch(daemon.address) as game:
            until(lambda: daemon.frames() or game.process.poll() is not None)
            assert daemon.frames(), game.log()
            yield daemon, game

    def test_frames_context_and_markers_arrive_and_the_counts_add_up(self, playing):
        daemon, game = playing
        game.do("play")
        game.do("describe overfill mark")
        daemon.wait(Context, lambda context: "odd" in context.values)
        game.do("resize")
        daemon.wait(FrameMessage, lambda frame: (frame.width, frame.height) == (480, 270))
        game.quit("report")
        goodbye = daemon.wait(Goodbye)

        assert_frames_are_true(daemon)
        hello, marker = daemon.wait(protocol.Hello), daemon.wait(protocol.Marker)
        assert (hello.game, hello.build, hello.source) == ("Puppet", "1.4.2", "engine")
        assert hello.system["gpu"]
        assert (marker.name, marker.data) == ("checkpoint", {"number": 2})
        (_, first), *_, (_, last) = with_contexts(daemon)
        assert (first["scene"], first["camera_rotation"]) == ("docks", [0, 0, 0])
        assert (last["scene"], last["level"], "gone" in last) == ("mine", "dock", False)
        assert last["odd"] == {"text": 'é"\\\n\x01', "nan": None, "list": [1, True, None, 0.25]}
        assert "64 KiB" in game.log()
        assert goodbye.sequence == len(daemon.frames()) + goodbye.dropped
        assert daemon.finish().messages_refused == 0
        assert daemon.reports() == [("Stuck", "high"), ("é" * 2000, "medium")]
        stuck = daemon.reported()["Stuck"]
        assert (stuck.severity, stuck.context["level"]) == ("high", "pit")
        assert stuck.clip_duration_s and stuck.markers[0].name == "checkpoint"

    def test_a_game_that_reports_and_ends_before_its_first_frame_is_heard(self, launch):
        with rig.daemon() as daemon, launch(daemon.address, PUPPET_FAILS="1") as game:
            assert game.process.wait(DEADLINE_S) == 0, game.log()
            daemon.wait(Goodbye)
            assert daemon.reported()["No shaders"].severity == "critical"

    def test_frames_skipped_for_the_cap_are_not_drops(self, launch):
        with rig.daemon() as daemon, launch(daemon.address, GLITCHWATCH_FPS="2"):
            until(
                lambda: any(
                    after["camera"][0] - before["camera"][0] > 1 and b.sequence - a.sequence == 1
                    for (a, before), (b, after) in pairwise(with_contexts(daemon))
                )
            )
            more(daemon, FrameMessage, 2)
        gaps_ns = sorted(b.time_ns - a.time_ns for a, b in pairwise(daemon.frames()))
        assert gaps_ns[len(gaps_ns) // 2] > 400e6

    def test_hangs_loads_pauses_and_hiding_are_told_apart(self, playing):
        """In one game, since starting an engine is the costly part."""
        self.heartbeats_go_on_through_a_hang_and_claim_no_unsent_frame(*playing)
        self.a_state_arrives_while_the_game_blocks_with_a_frame_in_flight(*playing)
        self.pausing_and_hiding_are_told_without_being_asked(*playing)

    def heartbeats_go_on_through_a_hang_and_claim_no_unsent_frame(self, daemon, game):
        game.do("play")
        game.tell("mark hang")
        daemon.wait(protocol.Marker)
        *_, earlier, later = more(daemon, Heartbeat, 4)
        assert later.status is SourceStatus.LIVE
        assert later.time_ns > earlier.time_ns > daemon.frames()[-1].time_ns
        assert later.sequence == earlier.sequence == daemon.frames()[-1].sequence + 1
        game.do("play")
        assert_frames_are_true(daemon)

    def a_state_arrives_while_the_game_blocks_with_a_frame_in_flight(self, daemon, game):
        game.do("play")
        game.tell("loading hang")
        loading = daemon.wait(Context, lambda context: "game_state" in context.values)
        assert loading.values["game_state"] == "loading"
        assert more(daemon, Heartbeat)[0].sequence == daemon.frames()[-1].sequence + 1
        game.do("play")
        game.do("playing")
        until(lambda: "game_state" not in daemon.all(Context)[-1].values)
        for frame, values in with_contexts(daemon):
            assert frame.time_ns > loading.time_ns or "game_state" not in values
        states = [context.values.get("game_state") for context in daemon.all(Context)]
        assert sum(a != b for a, b in pairwise(states)) == 2
        assert_frames_are_true(daemon)

    def pausing_and_hiding_are_told_without_being_asked(self, daemon, game):
        game.do("pause")
        daemon.wait(Context, lambda context: context.values.get("game_state") == "paused")
        game.do("unpause")
        until(lambda: "game_state" not in daemon.all(Context)[-1].values)
        game.do("hide")
        hidden = daemon.wait(Heartbeat, lambda beat: beat.status is SourceStatus.HIDDEN)
        game.do("show")
        frame = daemon.wait(FrameMessage, lambda frame: frame.time_ns > hidden.time_ns)
        beats = [m for m in daemon.messages[: daemon.messages.index(frame)] if type(m) is Heartbeat]
        assert beats[-1].status is SourceStatus.LIVE

    def test_with_no_daemon_the_game_runs_quietly_and_exits(self, launch):
        with dead_address() as address, launch(address) as game:
            game.do("describe mark report loading play")
            game.quit()
        assert "glitchwatch" not in game.log().lower()
        assert "connect" not in game.log().lower()

    def test_a_wrong_address_is_named_and_the_game_runs(self, launch):
        with launch("127.0.0.1:port") as game:
            game.do("describe mark report loading")
            game.quit()
        assert "127.0.0.1:port is not an address like tcp://127.0.0.1:5757" in game.log()

    def test_a_restarted_daemon_gets_the_same_stream_with_its_context(self, playing):
        first, game = playing
        game.do("describe")
        first.finish(should_abort=True)
        game.do("play")
        game.do("report chatter mark")
        with rig.daemon(address=first.address) as second:
            frame = second.wait(FrameMessage)
            assert frame.stream_id == first.frames()[0].stream_id
            assert frame.sequence > first.frames()[-1].sequence
            assert next(with_contexts(second))[1]["level"] == "dock"
            second.wait(protocol.Marker, lambda marker: marker.name == "checkpoint")
            assert second.reports()[0] == ("Stuck", "high")
            assert_frames_are_true(second)

    def test_a_stalled_daemon_costs_frames_but_holds_up_neither_play_nor_exit(self, playing):
        daemon, game = playing
        game.do("resize")
        dropped = more(daemon, Heartbeat, 2)[-1].dropped
        with rig.stalled(daemon):
            for _ in range(6):
                game.do("play")
        more(daemon, Heartbeat, where=lambda beat: beat.dropped > dropped)
        more(daemon, FrameMessage, 3)
        assert_frames_are_true(daemon)
        with rig.stalled(daemon):
            for _ in range(4):
                game.do("play")
            game.quit()

    def test_a_refused_or_forgotten_stream_greets_again(self, launch, monkeypatch):
        with rig.daemon() as daemon:
            monkeypatch.setattr(senders, "MAX_STREAMS", 0)
            with launch(daemon.address) as game:
                until(lambda: "start another daemon" in game.log())
                assert not daemon.frames()
                monkeypatch.undo()
                daemon.wait(FrameMessage)
                sending = daemon._senders._sending
                sending.popitem()[1].end()
                until(lambda: any(stream.latest for stream in daemon.status()) and sending)
                more(daemon, FrameMessage, 3)
                assert len(daemon.finish().streams) == 2
