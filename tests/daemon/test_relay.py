import json
from contextlib import ExitStack

import numpy as np
import pytest
from PIL import Image

from glitchwatch.capture.hooks.wire import compress
from glitchwatch.daemon import relay as relay_module
from glitchwatch.sdk import Client, protocol
from glitchwatch.sdk.protocol import Context, FrameMessage, Hello, Marker, PixelFormat
from tests.daemon.network import guarded, key_of, make_keys, relaying
from tests.daemon.rig import DEADLINE_S, Sender, until
from tests.hooks.rig import EXAMPLES, FIXTURES, fixture_parts, rgb
from tests.pipeline.scene import frames
from tests.sdk.listener import Listener, unused_address

NOISE = np.random.default_rng(0).integers(0, 256, (512, 512, 3), np.uint8)


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(relay_module, "ANSWER_S", DEADLINE_S)


def test_hooks_on_a_rig_give_incidents_with_their_context_and_the_rigs_name(tmp_path):
    keys, footage = make_keys(tmp_path / "keys"), list(frames(0.6, [range(9, 18)]))
    with (
        guarded(keys, tmp_path / "out") as rig,
        relaying(rig.daemon.address, key_of(keys), 90) as r,
    ):
        rig.senders += [Sender(r.address, game=game, name="main") for game in "ab"]
        for number, hook in enumerate(rig.senders):
            assert isinstance(hook.greeting, protocol.Welcome)
            assert hook.greeting.features == [protocol.HDR, "memfd"]
            hook.send(Context, {"level": number})
        for frame in footage:
            for hook in rig.senders:
                hook.frame(frame)
            for hook in rig.senders:
                hook.sync()
        assert [stream.frames for stream in rig.stop().streams] == [18, 18]
    saved = sorted(rig.saved(), key=lambda one: one.record.game)
    assert [one.record.context for one in saved] == [{"level": 0}, {"level": 1}]
    record = json.loads((saved[0].folder / "incident.json").read_text())
    assert (record["source"]["name"], record["first_frame"]) == ("rig-1 main", 9)
    error = np.array(Image.open(saved[0].folder / "frame.png"), int) - footage[9].pixels
    assert 0 < np.abs(error).mean() < 4


@pytest.mark.parametrize("name", [name for name in EXAMPLES if name.startswith("frame")])
def test_every_format_survives_compression(name):
    message = protocol.decode(fixture_parts(name))
    packed = protocol.decode(protocol.encode(compress(message, 100)))
    assert (packed.compression, packed.sequence) == (1, message.sequence)
    assert np.allclose(rgb(packed), FIXTURES["rgb_rows"], atol=4)


def test_a_slow_network_costs_old_frames_and_no_context_or_marker():
    with Listener() as daemon, relaying(daemon.address) as relay, Client(relay.address) as client:
        daemon.until(lambda: client.connected)
        for number in range(60):
            client.set_context(number=number)
            client.mark("tick", number=number)
            until(lambda: client.send(NOISE))
        last = 59 + client.dropped
        until(lambda: relay.forwarded + relay.dropped >= 60 - relay_module.MAX_WAITING_FRAMES)
        daemon.next(FrameMessage, lambda frame: frame.sequence == last)
    assert len(daemon.all(FrameMessage)) == relay.forwarded == 60 - relay.dropped < 40
    assert [marker.data["number"] for marker in daemon.all(Marker)] == list(range(60))
    assert len(daemon.all(Context)) == 60


def test_a_hook_rests_while_the_daemon_is_away_and_then_carries_on():
    address = unused_address()
    with relaying(address) as relay, Client(relay.address, game="Demo") as client:
        client.set_context(level="dock")
        for _ in range(2):
            until(lambda: "no daemon answers" in (client.refusal or ""))
            assert not client.connected and not client.send(NOISE)
            with Listener(address) as daemon:
                daemon.until(lambda: client.connected)
                assert client.send(NOISE)
                assert np.array_equal(rgb(daemon.next(FrameMessage)), NOISE)
                assert daemon.all(Hello)[0].game == "Demo"
                assert daemon.all(Context)[0].values == {"level": "dock"}


def test_each_reply_reaches_its_own_hook():
    with Listener() as daemon, relaying(daemon.address) as relay, ExitStack() as stack:
        welcome = stack.enter_context(Client(relay.address))
        daemon.until(lambda: welcome.connected)
        daemon.refusal = "busy", "too many streams"
        refused = stack.enter_context(Client(relay.address))
        daemon.until(lambda: refused.refusal)
        assert (refused.refusal, relay.refusal) == ("too many streams",) * 2
        assert (welcome.connected, welcome.refusal) == (True, None)


def test_a_bad_message_is_refused_and_the_stream_goes_on():
    with guarded(None) as rig, relaying(rig.daemon.address) as relay:
        rig.senders.append(hook := Sender(relay.address))
        hook.socket.send_multipart([b"hello?"])
        assert hook.reply().code == protocol.BAD_MESSAGE
        good = compress(FrameMessage(hook.id, 2, 2, 6, PixelFormat.RGB, bytes(12)), 90)
        header, body = protocol.encode(good)
        hook.socket.send_multipart([header, bytes(body).replace(b"\xff\xdb", b"\xff\xfe")])
        assert "cannot be decoded" in hook.reply().reason
        hook.socket.send_multipart([header, body])
        hook.sync()
        assert rig.stop().streams[0].frames == 1
