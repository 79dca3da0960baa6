import ctypes
import gc
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from glitchwatch.capture.hooks.wire import to_pixels
from glitchwatch.core.frame import Frame
from glitchwatch.sdk import Client, SourceStatus, outbox, protocol
from glitchwatch.sdk.copier import Copier
from glitchwatch.sdk.layout import describe
from glitchwatch.sdk.protocol import Context, FrameMessage, Goodbye, Heartbeat, Hello, Marker
from tests.sdk.listener import DEADLINE_S, Listener, unused_address, wait_for

RGB = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)
RGBA = np.dstack([RGB, np.zeros((5, 7), np.uint8)])
BGRA = RGBA[..., [2, 1, 0, 3]].copy()
PADDED = np.pad(RGB.reshape(5, 21), ((0, 0), (0, 3)))
TEN_BITS = (RGB.astype(np.uint32) << np.uint32([2, 12, 22])).sum(2, np.uint32)
LINEAR = np.where(RGBA <= 10, RGBA / 255 / 12.92, ((RGBA / 255 + 0.055) / 1.055) ** 2.4)
SIZE = {"width": 7, "height": 5}
LARGE = np.zeros((512, 512, 4), np.uint8)


@pytest.fixture
def listener():
    with Listener() as listener:
        yield listener


@pytest.fixture
def client(listener):
    with Client(listener.address) as client:
        listener.until(lambda: client.connected)
        yield client


def rgb_of(message):
    pixels, order = to_pixels(message)
    return Frame(pixels, 0, 0, order).rgb()


def run_python(code):
    command = [sys.executable, "-X", "dev", "-c", code]
    result = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_a_frame_sent_at_once_and_closed_at_once_arrives(listener):
    buffer = RGB.copy()
    with Client(listener.address, game="Demo", build=142, system={"gpu": "A"}) as client:
        assert client.send(buffer)
        buffer[:] = 0
    listener.next(Goodbye)
    hello, frame, goodbye = listener.all(Hello, FrameMessage, Goodbye)
    assert (hello.game, hello.build, hello.system["gpu"]) == ("Demo", "142", "A")
    assert np.array_equal(rgb_of(frame), RGB)
    assert (frame.sequence, goodbye.sequence, goodbye.dropped) == (0, 1, 0)
    assert not client.send(RGB)


LAYOUTS = {
    "rgba": (RGBA, {}),
    "bgra": (BGRA, {"pixel_format": "bgra"}),
    "reversed channels": (RGB[..., ::-1], {"pixel_format": protocol.PixelFormat.BGR}),
    "sliced": (RGBA[..., :3], {}),
    "column major": (np.asfortranarray(RGB), {}),
    "upside down": (RGB[::-1], {"bottom_up": True}),
    "bytes": (RGB.tobytes(), SIZE),
    "padded": (bytearray(PADDED[::-1].tobytes()), {**SIZE, "stride": 24, "bottom_up": True}),
    "last row unpadded": (PADDED.tobytes()[:-3], {**SIZE, "stride": 24}),
    "ten bits": (TEN_BITS, {**SIZE, "pixel_format": "rgb10a2"}),
    "half floats": (LINEAR.astype(np.float16), {}),
    "words": ((ctypes.c_uint32 * 35).from_buffer(BGRA), {**SIZE, "pixel_format": "BGRA"}),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_picture(listener, client, name):
    pixels, how = LAYOUTS[name]
    assert client.send(pixels, **how)
    assert np.array_equal(rgb_of(listener.next(FrameMessage)), RGB)


@pytest.mark.parametrize(
    ("pixels", "how", "cause"),
    [
        (RGB.astype(np.float32), {}, "uint8"),
        (RGB[..., 0], {}, "height x width x 3"),
        (RGB[:0], {}, "7x0"),
        (RGB, {"pixel_format": "bgra"}, "3 channels"),
        (RGB, {"pixel_format": "yuv"}, "one of RGB"),
        (RGB, {"stride": 21}, "both width and height"),
        (RGB, {"time_ns": 2**63}, "time"),
        (RGBA.tobytes(), SIZE, "105 bytes, not 140"),
        (RGB.tobytes(), {**SIZE, "stride": 7}, "bytes, not pixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_shows_even_with_no_daemon(pixels, how, cause):
    with Client(unused_address()) as client:
        wait_for(lambda: not client.send(RGB))
        with pytest.raises(ValueError, match=cause):
            client.send(pixels, **how)


@pytest.mark.parametrize("address", ["127.0.0.1:5757", "tcp://127.0.0.1", "tcp://127.0.0.1:99999"])
def test_a_wrong_address_is_shown_a_right_one(address):
    with pytest.raises(ValueError, match=r"like tcp://127\.0\.0\.1:5757"):
        Client(address)


def test_the_environment_gives_the_address_unless_the_game_does(listener, monkeypatch, caplog):
    monkeypatch.setenv("GLITCHWATCH_ADDRESS", listener.address)
    with Client(game="first"):
        assert listener.next(Hello).game == "first"
    for value, is_wrong in ("off", False), ("5757", True):
        monkeypatch.setenv("GLITCHWATCH_ADDRESS", value)
        before = set(threading.enumerate())
        with Client() as client:
            client.mark("start")
            assert (client.send(RGB), client.connected, client.dropped) == (False, False, 1)
            assert set(threading.enumerate()) <= before
        assert ("'5757' is not an address" in caplog.text) is bool(client.refusal) is is_wrong
    with Client(listener.address, game="second"):
        listener.next(Hello, lambda hello: hello.game == "second")


def test_context_and_markers_keep_their_place_among_frames(listener, client):
    camera = np.array([1, np.nan], np.float32)
    client.set_context({"level": "dock"}, camera=camera)
    camera[0] = 9
    client.send(RGB, time_ns=5 * 10**15)
    client.mark("door", name="north")
    client.set_context(level="cave", camera=None, seed=np.int64(4))
    client.send(RGB, time_ns=6 * 10**15)
    listener.next(FrameMessage, lambda frame: frame.sequence == 1)
    first, frame, marker, second, _ = listener.all(Context, FrameMessage, Marker)
    assert first.values == {"level": "dock", "camera": [1.0, None]}
    assert second.values == {"level": "cave", "seed": 4}
    assert (marker.name, marker.data, marker.sequence) == ("door", {"name": "north"}, 1)
    assert frame.time_ns == 5 * 10**15 <= marker.time_ns < 6 * 10**15


def test_a_bad_context_raises_and_changes_nothing(listener, client):
    client.set_context(level="dock")
    loop = []
    loop.append(loop)
    for bad in (object(), "x" * 70_000, loop):
        with pytest.raises((TypeError, ValueError)):
            client.set_context(bad=bad)
    client.set_context(room=2)
    context = listener.next(Context, lambda context: "room" in context.values)
    assert context.values == {"level": "dock", "room": 2}


def test_every_change_of_state_arrives_with_no_frame_or_heartbeat_due(listener, monkeypatch):
    monkeypatch.setattr(protocol, "HEARTBEAT_S", 1e5)
    with Client(listener.address) as client:
        listener.next(Heartbeat)
        client.set_context(level="dock")
        for state in ("menu", "loading", "loading", "playing"):
            client.set_state(state)
        with pytest.raises(ValueError, match="one of playing, loading"):
            client.set_state("laoding")
        for state in ("menu", "loading"):
            assert listener.next(Context).values == {"level": "dock", "game_state": state}
        assert listener.next(Context).values == {"level": "dock"}


def test_heartbeats_go_on_while_the_game_is_frozen(listener, client):
    client.send(RGB)
    listener.next(FrameMessage)
    first, second = listener.next(Heartbeat), listener.next(Heartbeat)
    assert (first.sequence, second.sequence, second.status) == (1, 1, SourceStatus.LIVE)
    assert second.time_ns > first.time_ns


def test_a_change_of_status_comes_before_the_next_frame(listener, client):
    client.set_status("hidden", "minimised")
    client.set_status("live")
    client.send(RGB)
    listener.next(FrameMessage)
    beats = [(beat.status, beat.detail) for beat in listener.all(Heartbeat)]
    assert ("hidden", "minimised") in beats
    assert beats[-1] == ("live", "")


def test_a_late_or_restarted_daemon_gets_the_stream_and_its_context():
    address, hellos, frames = unused_address(), [], []
    with Client(address, game="Demo") as client:
        client.set_context(level="dock")
        for run in range(2):
            wait_for(lambda: not client.send(RGB))
            client.mark("offline", run=run)
            with Listener(address) as listener:
                listener.until(lambda: client.connected)
                assert client.send(RGB)
                frames.append(listener.next(FrameMessage))
                hellos.append(listener.messages[0])
                assert listener.all(Context)[-1].values == {"level": "dock"}
                assert [marker.data for marker in listener.all(Marker)] == [{"run": run}]
            wait_for(lambda: not client.connected)
    assert hellos[0] == hellos[1]
    assert 0 < frames[0].sequence < frames[1].sequence - 1
    assert client.dropped == frames[1].sequence - 1


def test_a_daemon_that_forgot_the_stream_is_told_again(listener, client):
    client.set_context(level="dock")
    listener.next(Context)
    listener.streams.clear()
    listener.next(Hello)
    assert listener.next(Context).values == {"level": "dock"}


def test_a_refusal_is_readable_and_is_tried_again(listener):
    listener.refusal = "a later release's code", "too many streams"
    with Client(listener.address) as client:
        client.set_context(level="dock")
        listener.until(lambda: client.refusal)
        assert client.refusal == "too many streams"
        assert not client.connected and not client.send(RGB)
        listener.refusal = None
        listener.until(lambda: client.connected)
        assert client.refusal is None and client.send(RGB)
        listener.next(FrameMessage)
        assert listener.all(Context)[0].values == {"level": "dock"}


def test_one_refused_message_does_not_stop_the_stream(listener, client):
    listener.reply(protocol.ProtocolError("bad stride").refusal())
    assert wait_for(lambda: client.refusal) == "bad stride"
    assert client.connected and client.send(RGB)


def test_a_stalled_daemon_costs_bounded_memory_and_counted_drops(listener, client):
    tracemalloc.start()
    try:
        taken = []
        for number in range(300):
            client.set_context(number=number)
            client.mark("tick")
            taken += [number] * client.send(LARGE)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < (outbox.MAX_WAITING_FRAMES + 4) * LARGE.nbytes
    assert client.dropped == 300 - len(taken) > 200
    listener.next(Heartbeat, lambda beat: (beat.sequence, beat.dropped) == (300, client.dropped))
    assert [frame.sequence for frame in listener.all(FrameMessage)] == taken
    assert len(listener.all(Marker)) < 300
    for message in listener.all(Context, FrameMessage):
        if isinstance(message, Context):
            number = message.values["number"]
        else:
            assert number == message.sequence


@pytest.mark.parametrize("writable", [True, False])
def test_no_buffer_is_used_again_while_its_frame_is_on_the_way(listener, client, writable):
    buffer, taken = np.zeros((601, 1201, 3), np.uint8), []
    for number in range(48):
        buffer[:] = number
        taken += [number] * client.send(buffer if writable else buffer.data.toreadonly())
        if number % 4 == 0:
            listener.receive()
    listener.next(Heartbeat, lambda beat: beat.sequence == 48)
    shades = [(rgb_of(frame).min(), rgb_of(frame).max()) for frame in listener.all(FrameMessage)]
    assert shades == [(number, number) for number in taken]


def test_the_callers_buffer_is_free_on_return_unless_it_was_handed_over():
    copier, buffer = Copier(), bytearray(b"\7" * (3 << 20))
    for _ in range(20):
        copied = copier.take(buffer, copy=True)
        buffer.append(buffer.pop())  # raises while any view of it is alive
    assert copied == buffer and copied.obj is not buffer
    assert copier.take(buffer, copy=False).obj is buffer
    first = copied.obj
    del copied
    assert copier.take(buffer, copy=True).obj is first
    copier.rest()
    assert copier.take(buffer, copy=True).obj is not first


def test_a_frame_that_was_handed_over_outlives_the_callers_name_for_it(listener, client):
    assert client.send(np.full((400, 400, 4), 0.5, np.float16), copy=False)
    assert np.all(rgb_of(listener.next(FrameMessage)) == 188)


def test_threads_share_one_numbering(listener, client):
    def send_some():
        for _ in range(50):
            client.send(RGB)

    threads = [threading.Thread(target=send_some) for _ in range(4)]
    for thread in threads:
        thread.start()
    listener.next(Heartbeat, lambda beat: beat.sequence == 200)
    numbers = [frame.sequence for frame in listener.all(FrameMessage)]
    assert numbers == sorted(set(numbers))
    assert len(numbers) + client.dropped == 200


def test_a_collected_client_says_goodbye_and_leaves_no_thread(listener):
    before = set(threading.enumerate())
    Client(listener.address).send(RGB)
    gc.collect()
    listener.next(Goodbye)
    wait_for(lambda: set(threading.enumerate()) <= before)


@pytest.mark.parametrize("daemon", ["absent", "stalled"])
def test_a_game_that_forgets_to_close_exits_and_loads_no_other_library(listener, daemon):
    address = listener.address if daemon == "stalled" else unused_address()
    loaded = run_python(f"""
import sys, time, zmq
before = set(sys.modules)
from glitchwatch.sdk import Client
client = Client({address!r})
while client.dropped < 20:
    client.send(bytes(3 << 20), width=1024, height=1024)
    time.sleep(0.005)
print(*{{name.split(".")[0] for name in set(sys.modules) - before}} - sys.stdlib_module_names)
""")
    assert set(loaded.split()) - {"zmq"} == {"glitchwatch"}


def test_a_frame_that_is_sent_as_the_game_exits_arrives(listener):
    game = f"""
import atexit, time
from glitchwatch.sdk import Client
client = Client({listener.address!r})

@atexit.register
def draw():
    assert client.send(bytes(3 << 15), width=256, height=128)
    while client._outbox.first():
        time.sleep(0.01)

client.wait_connected({DEADLINE_S})
draw()
"""
    with ThreadPoolExecutor(1) as pool:
        ended = pool.submit(run_python, game)
        listener.until(ended.done)
    ended.result()
    listener.until(lambda: len(listener.all(FrameMessage)) == 2)


def test_reports_wait_for_a_daemon_in_bounded_room_that_markers_cannot_take(monkeypatch):
    monkeypatch.setattr(outbox, "REPORT_PERIOD_S", 0)
    with Client(address := unused_address()) as client:
        client.report("x" * 70_000, severity="no such")
        for number in range(300):
            client.report("Stuck", severity="HIGH")
            client.report(number, severity="low")
            client.mark("step")
        with Listener(address) as listener:
            listener.next(Marker, lambda marker: marker.name == "step")
            long, stuck, *numbered, _ = listener.all(Marker)
            assert (long.name, long.data) == ("x" * 2000, {"glitchwatch_report": "medium"})
            assert (stuck.name, stuck.data) == ("Stuck", {"glitchwatch_report": "high"})
            assert len(numbered) == outbox.MAX_REPORTS
            client.report("Stuck", severity="high")
            listener.next(Marker, lambda marker: marker.name == "Stuck")


def test_frames_make_way_for_a_last_report():
    box = outbox.Outbox()
    box.put_frame(RGB, describe(RGB, None, None, None, None), False, None, True)
    box.make_way_for_reports()
    assert box.first().kind is FrameMessage
    box.put_report("Last words", "high")
    box.make_way_for_reports()
    assert (box.first().is_report, box.dropped) == (True, 1)
