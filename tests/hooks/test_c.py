"""The C SDK, built with sanitizers and run against the real daemon."""

import math
import os
import signal
import socket
import struct
import subprocess
import threading
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import pytest

from glitchwatch import __version__
from glitchwatch.sdk import protocol
from glitchwatch.sdk.protocol import Context, FrameMessage, Goodbye, Heartbeat, Hello, Marker
from tests.daemon.rig import DEADLINE_S, until
from tests.daemon.sharing import (
    BAD_OFFERS,
    bad_offer,
    is_shared,
    mapped_bytes,
    memories,
    receiving,
)
from tests.hooks.rig import (
    EXAMPLES,
    FIXTURES,
    REPOSITORY,
    assert_matches_fixture,
    daemon,
    fixture_parts,
    rgb,
    stalled,
)
from tests.sdk.listener import Listener, unused_address

SDK = REPOSITORY / "sdk/c"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
OK, DROPPED, INVALID = 0, 1, -1
RGB, BGR, RGBA, BGRA = 1, 2, 3, 4
PLAYING, LOADING, HIDDEN = 0, 1, 1
LOW, HIGH = 0, 2
TINY = 2, 2, 0, RGB, 0, 12, bytes(12)
LARGE = 1024, 512, 0, RGB, 0, 1024 * 512 * 3, b"\0"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_driver(folder, sanitizers):
    source, program = REPOSITORY / "tests/hooks/c_driver.c", folder / "driver"
    checks = [f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all"]
    wrap = "-Wl,--wrap=send,--wrap=recv,--wrap=connect"
    run("gcc", "-std=c99", "-g", *checks, "-pthread", wrap, "-I", SDK, source, "-o", program)
    return program


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    return build_driver(tmp_path_factory.mktemp("c"), "address,undefined")


def word(value):
    if value is None:
        return "-"
    if isinstance(value, float):
        return struct.pack("d", value).hex()
    return (value if isinstance(value, bytes) else str(value).encode()).hex()


@contextmanager
def game(program, address, *names, env=None, before=()):
    """Gives a function that makes one call. The game must exit with no sanitizer's complaint."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*before, program], env=env, **pipes) as process:
        watchdog = threading.Timer(DEADLINE_S, process.kill)

        def call(*words):
            print(*map(word, words), sep="\t", file=process.stdin, flush=True)
            return int(process.stdout.readline())

        try:
            watchdog.start()
            assert call("open", address, *names)
            yield call
            process.stdin.close()
            assert process.wait() == 0
        finally:
            watchdog.cancel()
            process.kill()


@pytest.fixture
def connected(driver):
    with daemon() as witness, game(driver, witness.address) as call:
        until(lambda: call("connected"))
        yield call, witness


def send(call, witness, *frame):
    """Gives the frame as the daemon got it."""
    before = len(witness.frames())
    assert call("send", *frame) == OK
    return until(lambda: witness.frames()[before:])[0]


def context_of(witness, message):
    earlier = witness.messages[: witness.messages.index(message)]
    return [{}, *(each.values for each in earlier if isinstance(each, Context))][-1]


def fixture_frame(name):
    fields, pixels = EXAMPLES[name]["fields"], fixture_parts(name)[1]
    layout = [
        int(fields[key]) for key in ("width", "height", "stride", "pixel_format", "bottom_up")
    ]
    return *layout, len(pixels), pixels


RAW_FRAMES = [name for name in EXAMPLES if name.startswith("frame") and "JPEG" not in name]


def test_its_bytes_are_the_fixtures(driver):
    with Listener() as listener, game(driver, listener.address, "Demo", "1.4.2", "José") as call:

        def expect(name, where=lambda message: True):
            while True:
                assert listener.socket.poll(DEADLINE_S * 1000)
                listener.route, *parts = listener.socket.recv_multipart()
                message = protocol.decode(parts)
                is_kind = type(message).__name__.lower().startswith(EXAMPLES[name]["type"])
                if is_kind and where(message):
                    parts[1] = parts[1].replace(f'"c {__version__}"'.encode(), b'"c 1.0"')
                    assert_matches_fixture(name, parts, own_position=True)
                    return message

        stream_id = expect("hello").stream_id
        assert any(stream_id)
        header, body = fixture_parts("welcome")
        listener.socket.send_multipart(
            [listener.route, header[:16] + stream_id + header[32:], body]
        )
        until(lambda: call("connected"))
        for number, name in enumerate(name for name in RAW_FRAMES if "padded" not in name):
            assert call("send", *fixture_frame(name)) == OK
            assert expect(name).sequence == number
        call("text", "level", "dock")
        call("numbers", "camera", 1.5, 2.0, 3.0)
        call("mark", "checkpoint", '{"number": 2}')
        expect("context", lambda context: "camera" in context.values)
        expect("marker")
        call("text", "camera", None)
        call("state", LOADING)
        expect("context with state", lambda context: "game_state" in context.values)
        call("give_up", call("reserve"))
        call("status", HIDDEN, "minimised")
        expect("heartbeat", lambda beat: beat.status == "hidden")
        call("close")
        assert expect("goodbye").sequence == number + 2


@pytest.mark.parametrize(("features", "formats"), [(["hdr"], [8, 9, 10]), ([], [5, 6, 7])])
def test_hdr_formats_are_named_only_to_a_daemon_that_has_them(driver, features, formats):
    with Listener() as listener, game(driver, listener.address) as call:

        def receive(kind):
            while True:
                assert listener.socket.poll(DEADLINE_S * 1000)
                listener.route, *parts = listener.socket.recv_multipart()
                if isinstance(message := protocol.decode(parts), kind):
                    return message

        listener.reply(protocol.Welcome(receive(Hello).stream_id, features=features))
        until(lambda: call("connected"))
        for pixel_format, wanted in zip((8, 9, 10), formats, strict=True):
            assert call("send", 2, 2, 0, pixel_format, 0, 32, bytes(32)) == OK
            assert receive(FrameMessage).pixel_format == wanted


def test_every_format_and_row_order_gives_the_same_picture(connected):
    for name in RAW_FRAMES:
        assert rgb(send(*connected, *fixture_frame(name))).tolist() == FIXTURES["rgb_rows"], name


def test_the_fast_copy_is_exact_at_every_size(connected):
    random = np.random.default_rng(0)
    for width, height in (15, 3), (16, 1), (17, 2), (21, 5), (22, 4), (33, 7), (203, 50):
        for pixel_format, padding in (RGB, 0), (BGR, 5), (RGBA, 0), (BGRA, 7):
            row = width * (3 if pixel_format in (RGB, BGR) else 4)
            rows = random.integers(0, 256, (height, row + padding), np.uint8)
            data = rows.tobytes()[: rows.size - padding]  # the last row may have no padding
            got = send(*connected, width, height, row + padding, pixel_format, 0, len(data), data)
            colours = rows[:, :row].reshape(height, width, -1)[..., :3]
            wanted = colours if pixel_format in (RGB, RGBA) else colours[..., ::-1]
            assert np.array_equal(rgb(got), wanted)


def test_any_text_and_number_arrives(connected):
    call, witness = connected
    text = 'a "quote", a \\, a\nline, \x01 and 日本'
    numbers = [0.1, -2.5e-300, 1.7976931348623157e308, 2.0**53]
    assert call("text", text, text) == call("text", "latin", b"Jos\xe9") == OK
    assert call("numbers", "odd", *numbers, math.nan, -math.inf) == call("numbers", "none") == OK
    assert call("number", "hp", 1.0) == call("number", "hp", 2.0) == OK
    assert (
        call("text", "gone", "") == call("text", "gone", None) == call("text", "never", None) == OK
    )
    assert context_of(witness, send(call, witness, *TINY)) == {
        text: text,
        "latin": "Jos\ufffd",
        "odd": [*numbers, None, None],
        "none": [],
        "hp": 2,
    }


def test_a_report_just_before_closing_gets_its_clip(connected):
    call, witness = connected
    send(call, witness, 32, 32, 0, RGB, 0, 3072, bytes(3072))
    call("text", "level", "pit")
    assert call("report", 'a "wall"', HIGH) == call("report", None, 7) == OK
    assert call("report", "\x01" * 70_000, LOW) == OK
    call("close")
    assert call("report", "with no client", LOW) == DROPPED
    witness.wait(Goodbye)
    assert witness.reports() == [('a "wall"', "high"), ("", "medium"), ("\x01" * 2000, "low")]
    record = witness.reported()['a "wall"']
    assert (record.severity, record.context) == ("high", {"level": "pit"})
    assert record.clip_duration_s


def test_a_game_that_dies_at_once_can_wait_for_its_report(driver):
    with daemon() as witness:
        calls = ("open", witness.address), ("die", "No shaders")
        run(driver, input="".join("\t".join(map(word, call)) + "\n" for call in calls))
        witness.wait(Marker)
        assert witness.reported()["No shaders"].severity == "critical"


def test_reports_wait_for_a_daemon_in_bounded_room_that_markers_cannot_take(driver):
    with game(driver, address := unused_address()) as call:
        assert [call("report", "Stuck", HIGH) for _ in range(3)] == [OK, DROPPED, DROPPED]
        assert [call("report", number, LOW) for number in range(40)].count(OK) == 32
        for _ in range(300):
            call("mark", "step", None)
        with Listener(address) as listener:
            assert listener.next(Marker).name == "Stuck"


def test_a_decimal_comma_stays_out_of_the_json(driver, tmp_path):
    source = tmp_path / "comma.txt"
    source.write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'
    )
    characters = tmp_path / "characters.txt"
    characters.write_text("CHARMAP\n<U002C> \\x2c\nEND CHARMAP\n")
    command = ["localedef", "-c", "-f", characters, "-i", source, tmp_path / "comma"]
    subprocess.run(command, capture_output=True)  # it complains of the categories left out
    with daemon() as witness, game(driver, witness.address, env={"LOCPATH": tmp_path}) as call:
        assert chr(call("locale", "comma")) == ","
        call("numbers", "camera", 1.5, -2.25e-7)
        assert witness.wait(Context).values == {"camera": [1.5, -2.25e-7]}


def test_wrong_arguments_are_refused_and_cost_nothing(connected):
    call, witness = connected
    for layout in (0, 2, 0, RGB), (2, 16385, 0, RGB), (2, 2, 5, RGB), (2, 2, 0, 0), (2, 2, 0, 11):
        assert call("send", *layout, *TINY[4:]) == INVALID
    assert call("send", 16384, 16384, 0, RGB, *TINY[4:]) == call("send", *TINY[:6], None) == INVALID
    assert call("text", None, "x") == call("state", 5) == call("status", 3, None) == INVALID
    assert call("mark", None, None) == call("mark", "list", "[1]") == INVALID
    assert call("text", "first", "x" * 40_000) == OK
    assert call("text", "second", "x" * 40_000) == call("mark", "x" * 70_000, None) == INVALID
    assert call("mark", "broken", '{"a":') == OK  # only the daemon can tell
    frame = send(call, witness, *TINY)
    assert (frame.sequence, list(context_of(witness, frame))) == (0, ["first"])
    assert call("connected")
    assert witness.run.messages_refused == 1


def test_a_wrong_address_gives_a_client_that_does_nothing(driver):
    port = unused_address().rpartition(":")[2]
    with game(driver, f"tcp://localhost:{port}") as call:
        call("close")
        assert call("open", f"tcp://[::1]:{port}")
        call("close")
        hosts = [
            "",
            ":1",
            "127.0.0.1",
            "127.0.0.1:",
            "127.0.0.1:0",
            "127.0.0.1:65536",
            "[:1",
            "[]:1",
        ]
        for address in [
            "",
            "127.0.0.1:1",
            *(f"tcp://{host}" for host in [*hosts, "9" * 99 + ":1"]),
        ]:
            assert not call("open", address), address
        assert call("send", *TINY) == call("mark", "x", None) == call("state", LOADING) == DROPPED
        assert call("reserve") == call("is_due") == call("connected") == call("dropped") == 0


def test_the_environment_gives_the_address_unless_the_game_does(driver):
    with daemon() as witness:
        with game(driver, None, env={"GLITCHWATCH_ADDRESS": witness.address}):
            assert witness.wait(Hello).sdk == f"c {__version__}"
        with game(driver, witness.address, "Named", env={"GLITCHWATCH_ADDRESS": "off"}) as call:
            witness.wait(Hello, lambda hello: hello.game == "Named")
            call("close")
            assert not call("open", None)


def test_every_change_of_state_arrives_and_playing_removes_the_key(connected):
    call, witness = connected
    for _ in range(3):
        call("state", LOADING)
        call("state", LOADING)
        call("text", "game_state", "menu")
        call("state", PLAYING)
    call("close")
    witness.wait(Goodbye)
    states = [{"game_state": "loading"}, {"game_state": "menu"}, {}]
    assert [context.values for context in witness.all(Context)] == states * 3


def test_a_late_frame_keeps_its_time_and_context(connected):
    call, witness = connected
    early = call("reserve")
    call("text", "level", "dock")
    late = call("reserve")
    call("state", LOADING)
    state = witness.wait(Context, lambda context: "game_state" in context.values)
    assert call("deliver", early, *TINY) == call("deliver", late, *TINY) == OK
    first, second = until(lambda: witness.frames()[1:] and witness.frames())
    assert (context_of(witness, first), context_of(witness, second)) == ({}, {"level": "dock"})
    assert first.time_ns < second.time_ns < state.time_ns
    beats = witness.all(Heartbeat)
    waiting = [
        beat for beat in beats if witness.messages.index(beat) < witness.messages.index(first)
    ]
    assert {beat.sequence for beat in waiting} == {0}  # or the frames would count as dropped
    beat = witness.wait(Heartbeat, lambda beat: beat.sequence == 2)
    assert context_of(witness, beat)["game_state"] == "loading"


def test_tickets_lapse(connected):
    call, _ = connected
    first, second = call("reserve"), call("reserve")
    assert [call("deliver", ticket, *TINY) for ticket in (second, first, second, 99, 0)] == [
        OK,
        *[DROPPED] * 4,
    ]
    tickets = [call("reserve") for _ in range(17)]
    assert [call("deliver", ticket, *TINY) for ticket in tickets[:2]] == [DROPPED, OK]
    assert call("dropped") == 2


def test_it_waits_for_a_daemon_and_outlives_it(driver):
    address = unused_address()
    with game(driver, address) as call:
        until(lambda: call("send", *TINY) == DROPPED and call("dropped") > 4)
        assert call("reserve") == call("connected") == 0
        call("text", "level", "dock")
        call("status", HIDDEN, None)
        for number in range(300):
            call("mark", number, None)
        frames = []
        for _ in range(2):
            with daemon(address=address) as witness:
                until(lambda: call("connected"))
                frames.append(send(call, witness, *TINY))
                assert context_of(witness, frames[-1]) == {"level": "dock"}
                assert witness.wait(Heartbeat).status == "hidden"
                names = [int(marker.name) for marker in witness.all(Marker)]
                assert names == ([] if frames[1:] else list(range(45, 300)))
            until(lambda: call("send", *LARGE) == DROPPED and not call("connected"))  # no SIGPIPE
        assert frames[0].stream_id == frames[1].stream_id
        assert 4 < frames[0].sequence < frames[1].sequence


def marked(number, height=256):
    """A frame that is large enough for shared memory, and starts with its number."""
    return 512, height, 0, RGB, 0, 512 * height * 3, bytes([number])


def share(call, receiver, height=256):
    def arrives_shared():
        return call("send", *marked(0, height)) == OK and is_shared(receiver.frame())

    receiver.until(lambda: call("connected"))
    until(arrives_shared)


def test_frames_go_through_shared_memory_and_stay_whole_while_they_are_kept(driver):
    with receiving() as receiver, game(driver, receiver.address) as call:
        kept = []
        for height in 256, 1024:
            share(call, receiver, height)
            for _ in range(40):
                assert call("send", *marked(len(kept), height)) == OK
                kept.append(receiver.frame())
        assert [frame.data[0] for frame in kept] == list(range(80))
        assert is_shared(kept[40]) and not is_shared(kept[-1])
        del kept[:]
        picture = np.random.default_rng(0).integers(0, 256, (9, 40, 4), np.uint8)
        assert call("send", 37, 9, 160, BGRA, 1, picture.nbytes, picture.tobytes()) == OK
        assert is_shared(frame := receiver.frame())
        assert np.array_equal(rgb(frame), picture[::-1, :37, 2::-1])


def test_it_drops_when_no_slot_is_free_and_shares_with_the_next_daemon(driver):
    address = unused_address()
    with game(driver, address) as call:
        for _ in range(2):
            with receiving(address) as receiver:
                share(call, receiver, 1024)
                taken = [n for n in range(60) if call("send", *marked(n, 1024)) == OK]
                assert len(taken) < 60
                assert [receiver.frame().data[0] for _ in taken] == taken
            until(lambda: not call("connected"))


def test_a_frame_of_any_length_is_exact_in_its_slot(driver):
    with receiving() as receiver, game(driver, receiver.address) as call:
        share(call, receiver)
        for size in (1, 1), (4, 16), (31, 23):
            picture = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
            assert call("send", *size[::-1], 0, RGB, 0, picture.nbytes, picture.tobytes()) == OK
            assert is_shared(frame := receiver.frame()) and np.array_equal(rgb(frame), picture)


def test_no_more_is_read_back_than_there_are_free_slots(driver):
    with receiving() as receiver, game(driver, receiver.address) as call:
        share(call, receiver, 8192)  # which gets 12 slots
        tickets = [ticket for _ in range(13) if (ticket := call("reserve"))]
        assert len(tickets) == 12
        assert call("give_up", tickets[-1]) and call("reserve") and not call("reserve")


def test_a_frame_that_was_read_back_is_sent_though_the_socket_has_filled(driver):
    with Listener() as listener, game(driver, listener.address) as call:
        listener.until(lambda: call("connected"))
        results = []
        while len(tickets := [ticket for _ in range(5) if (ticket := call("reserve"))]) == 5:
            results += [call("deliver", ticket, *LARGE) for ticket in tickets]
        assert set(results) == {OK}


def test_the_next_slots_are_mapped_before_the_game_writes_to_them(driver):
    with receiving() as receiver, game(driver, receiver.address) as call:
        share(call, receiver)
        (name,), frame_bytes = memories(call("process")), marked(0)[5]
        until(lambda: mapped_bytes(name, call("process")) >= 3 * frame_bytes)
        assert mapped_bytes(name, call("process")) < 4 * frame_bytes


def test_a_forked_child_takes_no_slot(driver):
    with receiving() as receiver, game(driver, receiver.address) as call:
        share(call, receiver)
        assert call("child", *marked(1)) == DROPPED
        assert call("send", *marked(2)) == OK and receiver.frame().data[0] == 2


@pytest.mark.parametrize(
    ("limit", "size", "wanted"),
    [
        ("", (3840, 2160), (1920, 1080)),
        ("", (2560, 1080), (2560, 1080)),
        ("720p", (2560, 1440), (1920, 1080)),
        ("0", (3840, 2160), (3840, 2160)),
        ("9" * 30, (3840, 2160), (3840, 2160)),
        ("90", (3, 1000), (1, 90)),
    ],
)
def test_the_environment_gives_the_height_to_shrink_to(driver, limit, size, wanted):
    with game(driver, unused_address(), env={"GLITCHWATCH_MAX_HEIGHT": limit}) as call:
        assert divmod(call("shrink", *size), 100000) == wanted


def test_a_killed_game_leaves_its_frames_and_then_nothing(driver):
    before = memories()
    with receiving() as receiver, pytest.raises(AssertionError, match="-9 == 0"):  # noqa: SIM117
        with game(driver, receiver.address) as call:
            share(call, receiver)
            assert call("send", *marked(7)) == OK
            last = receiver.frame()
            os.kill(call("process"), signal.SIGKILL)
    assert is_shared(last) and last.data[0] == 7 and memories() - before
    del last
    until(lambda: memories() <= before)


@pytest.mark.parametrize("name", BAD_OFFERS)
def test_it_writes_into_nothing_but_sealed_memory_of_the_offered_name(driver, tmp_path, name):
    with Listener(features=["memfd"]) as listener, game(driver, listener.address) as call:
        listener.until(lambda: call("connected"))
        with bad_offer(name, tmp_path, listener, lambda: call("send", *marked(9))):
            assert listener.next(FrameMessage).data[0] == 9


def fill(call):
    """Sends until the queues between the game and the daemon stay full."""
    results = []
    until(lambda: results.append(call("send", *LARGE)) or results[-20:] == [DROPPED] * 20)
    return results


def test_a_stalled_daemon_costs_frames_and_nothing_else(connected):
    call, witness = connected
    with stalled(witness):
        results = fill(call)
        assert results.count(OK) < 40
        call("state", LOADING)
    witness.wait(Context, lambda context: context.values == {"game_state": "loading"})
    taken = [number for number, result in enumerate(results) if result == OK]
    assert [frame.sequence for frame in witness.frames()] == taken
    assert call("dropped") == results.count(DROPPED)
    with stalled(witness):
        fill(call)
        assert call("close") == 0  # the daemon goes on only after this has returned


def test_it_closes_while_a_listener_says_nothing(driver):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(DEADLINE_S)
        with game(driver, f"tcp://127.0.0.1:{server.getsockname()[1]}") as call, server.accept()[0]:
            assert call("close") == 0


def test_it_obeys_refusals(driver):
    with Listener() as listener:
        listener.refusal = "from_a_later_daemon", 'its "code":"bad_message" is only quoted'
        with game(driver, listener.address) as call:
            call("text", "level", "dock")
            assert call("report", "Stuck", HIGH) == OK
            listener.until(lambda: hasattr(listener, "route") and not call("reserve"))
            listener.refusal = None
            listener.until(lambda: call("connected"))
            listener.streams.clear()  # as when the daemon has given the stream up for dead
            listener.messages.clear()
            listener.next(Heartbeat)
            assert isinstance(listener.messages[0], Hello)
            assert listener.messages[1].values == {"level": "dock"}
            listener.until(lambda: call("report", "Stuck", HIGH) == OK)  # in a later second


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_threads_share_a_client(driver, tmp_path, sanitizer):
    program = driver if sanitizer == "address" else build_driver(tmp_path, "thread")
    before = ["setarch", "-R"]  # GCC 12's thread sanitizer cannot cope with every address layout
    with daemon() as witness, game(program, witness.address, before=before) as call:
        until(lambda: call("connected"))
        made = call("crowd", 100)
        dropped = call("dropped")
        until(lambda: len(witness.frames()) == made - dropped)
        call("close")
        goodbye = witness.wait(Goodbye)
    assert (goodbye.sequence, goodbye.dropped, witness.run.messages_refused) == (made, dropped, 0)
    assert witness.frames()
    assert all(a.sequence < b.sequence for a, b in pairwise(witness.frames()))


def test_the_cmake_example_gives_an_incident(tmp_path):
    run("cmake", "-S", SDK / "example", "-B", tmp_path)
    run("cmake", "--build", tmp_path)
    with daemon(tmp_path / "out") as witness:
        run(tmp_path / "example", witness.address)
        witness.wait(FrameMessage)
        witness.finish()
    found = next(each.record for each in witness.saved() if each.record.kind == "missing_texture")
    assert '"level":"yard"' in found.model_dump_json()
    assert '"checkpoint"' in found.model_dump_json()


def test_cpp_can_hold_the_implementation_and_c_call_it(tmp_path):
    (tmp_path / "sdk.cpp").write_text(
        '#define GLITCHWATCH_IMPLEMENTATION\n#include "glitchwatch.h"\n'
    )
    (tmp_path / "main.c").write_text(
        '#include "glitchwatch.h"\n#include "glitchwatch.h"\n'
        "int main(void) { return glitchwatch_send(NULL, NULL) != GLITCHWATCH_INVALID; }\n"
    )
    run("g++", "-std=c++11", *STRICT, "-I", SDK, "-c", "sdk.cpp", cwd=tmp_path)
    run("gcc", "-std=c99", *STRICT, "-I", SDK, "main.c", "sdk.o", "-pthread", cwd=tmp_path)
    run(tmp_path / "a.out")


def test_it_links_for_windows_with_the_systems_libraries_alone(tmp_path):
    program = tmp_path / "example.exe"
    flags = "-std=c99", *STRICT, "-I", SDK, "-o", program
    run("x86_64-w64-mingw32-gcc", *flags, SDK / "example/main.c", "-lws2_32")
    lines = run("x86_64-w64-mingw32-objdump", "-p", program).lower().splitlines()
    libraries = {line.split()[-1] for line in lines if "dll name:" in line}
    assert libraries == {"kernel32.dll", "msvcrt.dll", "ws2_32.dll"}
