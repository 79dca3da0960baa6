"""The OpenGL hook, in a small game under Xvfb, against the real daemon."""

import json
import os
import shlex
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from glitchwatch.capture.hooks import game as hooked_game
from glitchwatch.capture.hooks.build import build_hook
from glitchwatch.capture.hooks.hook import Hook
from glitchwatch.capture.hooks.launch import Launch
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.live.hooking import hook_feed
from glitchwatch.live.run import LiveRun
from glitchwatch.sdk.protocol import Goodbye, Heartbeat, Hello
from glitchwatch.store.folders import Store
from glitchwatch.system.presence import linux
from glitchwatch.system.processes.posix import PosixTree
from tests.cli.programs import next_event, started, write_magenta_model
from tests.daemon.rig import DEADLINE_S, until
from tests.hooks.rig import daemon, rgb
from tests.sdk.listener import unused_address

EVERY_FRAME = 0
SIZE = 67, 45
WITHOUT = "-GL_ARB_sync -GL_ARB_buffer_storage -GL_ARB_framebuffer_object"
OLD = {"MESA_GL_VERSION_OVERRIDE": "2.1", "MESA_EXTENSION_OVERRIDE": WITHOUT}
ES_3_0 = {"MESA_GLES_VERSION_OVERRIDE": "3.0", "MESA_EXTENSION_OVERRIDE": "-GL_EXT_buffer_storage"}


@pytest.fixture(scope="module")
def built(tmp_path_factory, hook_cache):
    folder = tmp_path_factory.mktemp("opengl")
    compiler = "gcc", Path(__file__).with_name("opengl_game.c"), "-lX11", "-o"
    subprocess.run([*compiler, folder / "loading"], check=True)
    subprocess.run([*compiler, folder / "linked", "-DLINKED", "-lGL", "-lEGL"], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LP_NUM_THREADS", "0")
        build_hook(Hook.OPENGL)
        yield folder


def command(built, kind="glx", lookup="dlsym"):
    return [str(built / ("linked" if lookup == "linked" else "loading")), kind, lookup]


@pytest.fixture
def play(built, x_display, tmp_path):
    @contextmanager
    def playing(address, *how, fps=EVERY_FRAME, env=None):
        base = {**os.environ, "DISPLAY": x_display, **(env or {})}
        launch = Launch((), Hook.OPENGL, build_hook(Hook.OPENGL), fps)
        env = launch.environment(address, tmp_path / "notes", base)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command(built, *how), env=env, **pipes) as process:
            watchdog = threading.Timer(DEADLINE_S, process.kill)

            def tell(line):
                print(line, file=process.stdin, flush=True)
                return int(process.stdout.readline())

            try:
                watchdog.start()
                yield tell
                process.stdin.close()
                assert process.wait() == 0
            finally:
                watchdog.cancel()
                process.kill()

    return playing


def number_of(frame):
    """Which of the game's frames this is, having checked every pixel."""
    picture = rgb(frame)
    wanted = np.empty_like(picture)
    wanted[:] = picture[-1, -1, 0], 100, 50
    wanted[:8, :8] = 255
    assert np.array_equal(picture, wanted)
    return int(picture[-1, -1, 0])


def draw_until(tell, witness, size=SIZE, count=4):
    """Until that many more frames of that size have come."""
    before = len(witness.frames())

    def have_come():
        tell("draw 1 0")
        return sum((each.width, each.height) == size for each in witness.frames()[before:]) >= count

    until(have_come)


def settle(tell, witness):
    """Draws a frame that is sure to be read, and waits for it. Gives that frame."""
    latest = until(lambda: witness.all(Heartbeat))[-1]
    witness.wait(Heartbeat, lambda beat: beat.time_ns > latest.time_ns + 500e6)
    number = tell("draw 1 0")
    return until(lambda: [each for each in witness.frames()[-1:] if number_of(each) == number])[0]


@pytest.mark.parametrize(
    ("kind", "lookup", "env"),
    [
        ("glx", "linked", None),
        ("glx", "dlsym", OLD),
        ("core", "proc", None),
        ("multisample", "dlsym", None),
        ("egl", "linked", None),
        ("es", "dlsym", None),
        ("es", "proc", ES_3_0),
    ],
)
def test_frames_arrive_exact_and_the_game_notices_nothing(play, kind, lookup, env):
    with daemon() as witness:
        with play(witness.address, kind, lookup, env=env) as tell:
            draw_until(tell, witness)
            for size in (131, 90), (40, 33):
                tell("resize {} {}".format(*size))
                draw_until(tell, witness, size)
            assert tell("buffers") <= 4  # the game's own, and the hook's three
            tell("destroy")
            tell("open 50 31")
            draw_until(tell, witness, (50, 31))
        witness.wait(Goodbye)
    frames, (hello, *_) = witness.frames(), witness.all(Hello)
    assert all((number_of(frame) - 1 - frame.sequence) % 256 == 0 for frame in frames)
    assert hello.name in ("linked", "loading")
    assert "llvmpipe" in hello.system["gpu"]
    assert witness.run.messages_refused == 0


def assert_is_halved(frame, green_and_blue=(100, 50)):
    picture = rgb(frame)
    wanted = np.empty_like(picture)
    wanted[:] = picture[-1, -1, 0], *green_and_blue
    wanted[:4, :4] = 255
    assert np.allclose(picture, wanted, atol=1)


@pytest.mark.parametrize(
    ("kind", "is_srgb"),
    [("glx", False), ("core", True), ("multisample", True), ("es", False), ("es", True)],
)
def test_a_tall_frame_is_shrunk_and_the_game_notices_nothing(play, kind, is_srgb):
    env = {"GLITCHWATCH_MAX_HEIGHT": "50"} | ({"SRGB": "1"} if is_srgb else {})
    with daemon() as witness, play(witness.address, kind, env=env) as tell:
        for size, sent in ((120, 100), (60, 50)), ((40, 50), (40, 50)), ((160, 100), (80, 50)):
            tell("resize {} {}".format(*size))
            draw_until(tell, witness, sent, count=2)
        tell("destroy")
    for frame in witness.frames():
        if frame.width in (60, 80):
            assert_is_halved(frame, (168, 122) if is_srgb else (100, 50))


@pytest.mark.parametrize(
    ("kind", "env"), [("glx", OLD), ("multisample", {"MESA_GL_VERSION_OVERRIDE": "3.3COMPAT"})]
)
def test_a_context_that_cannot_shrink_safely_sends_whole_frames(play, kind, env):
    env = env | {"GLITCHWATCH_MAX_HEIGHT": "20"}
    with daemon() as witness, play(witness.address, kind, env=env) as tell:
        draw_until(tell, witness)
    assert all((number_of(each) - 1 - each.sequence) % 256 == 0 for each in witness.frames())


def test_with_no_daemon_nothing_is_read_until_one_comes(play):
    address = unused_address()
    with play(address) as tell:
        tell("draw 20 5")
        assert tell("buffers") == 1
        with daemon(address=address) as witness:
            draw_until(tell, witness)
            assert tell("buffers") > 1
        tell("draw 20 5")


@pytest.mark.parametrize(("address", "is_wrong"), [("off", False), ("5757", True)])
def test_off_is_quiet_and_a_wrong_address_is_named(play, capfd, address, is_wrong):
    with play(address) as tell:
        tell("report 1")
        tell("draw 3 0")
        assert tell("buffers") == 1
    assert ("GLITCHWATCH_ADDRESS is not" in capfd.readouterr().err) is is_wrong


def test_frames_skipped_for_the_rate_are_no_drops(play):
    with daemon() as witness:
        with play(witness.address, fps=10) as tell:
            draw_until(tell, witness, count=8)
        witness.wait(Goodbye)
    frames = witness.frames()
    numbers = [number_of(frame) for frame in frames]
    assert all(b.time_ns - a.time_ns > 70e6 for a, b in pairwise(frames))
    assert (numbers[-1] - numbers[0]) % 256 > frames[-1].sequence - frames[0].sequence
    assert witness.result.streams[0].frames_dropped == 0


def test_the_last_frame_comes_when_swapping_stops(play):
    with daemon() as witness:
        with play(witness.address) as tell:
            draw_until(tell, witness)
            last = settle(tell, witness)
            beat = witness.wait(Heartbeat, lambda beat: beat.time_ns > last.time_ns + 500e6)
            assert (beat.status, beat.sequence) == ("live", last.sequence + 1)  # a freeze
            number = tell("draw 1 0")
        witness.wait(Goodbye)
    assert number_of(witness.frames()[-1]) == number


def test_the_game_reports_before_its_first_swap_and_as_it_exits(play):
    with daemon() as witness:
        with play(witness.address) as tell:
            tell("report 0")
            draw_until(tell, witness)
            tell("fork")
            tell("report 3")
        witness.wait(Goodbye)
        witness.finish()
        first, last = (each.record for each in witness.saved() if each.record.title == "Stuck")
    assert {first.severity, last.severity} == {"low", "critical"}
    assert first.issue == last.issue and first.clip_duration_s and last.clip_duration_s
    assert "llvmpipe" in (first.context | last.context)["gpu"]


def test_a_hidden_window_is_no_freeze(play):
    with daemon() as witness, play(witness.address) as tell:
        draw_until(tell, witness)
        tell("hide")
        hidden = witness.wait(Heartbeat, lambda beat: beat.status == "hidden")
        tell("show")
        draw_until(tell, witness)
        witness.wait(
            Heartbeat, lambda beat: beat.status == "live" and beat.time_ns > hidden.time_ns
        )


def test_the_largest_of_two_windows_is_followed(play):
    with daemon() as witness, play(witness.address) as tell:
        draw_until(tell, witness)
        tell("tool 100 100")
        draw_until(tell, witness, (100, 100), count=10)
    # The small one may take over only if a busy machine has held the game up.
    pairs = pairwise(witness.frames())
    assert all(b.width >= a.width or b.time_ns - a.time_ns > 1e9 for a, b in pairs)


def test_the_game_may_fork_and_lose_its_context_with_a_frame_under_way(play):
    with daemon() as witness:
        with play(witness.address, "glx", "linked") as tell:
            draw_until(tell, witness)
            tell("fork")
            settle(tell, witness)
            assert not witness.all(Goodbye)
            number = tell("draw 1 0")
            tell("disconnect")
            closed = witness.wait(Heartbeat, lambda beat: beat.status == "hidden")
            witness.wait(Heartbeat, lambda beat: beat.time_ns > closed.time_ns + 200e6)
        witness.wait(Goodbye)
    assert number_of(witness.frames()[-1]) == number


def is_alive(pid_file):
    stat = Path("/proc", pid_file.read_text().strip(), "stat")
    return stat.exists() and stat.read_text().rpartition(")")[2].split()[0] != "Z"


@pytest.fixture
def script(built, x_display, tmp_path, monkeypatch):
    """Makes a feed for a launcher script, in which `play` is the game for as long as it is told."""
    monkeypatch.setenv("DISPLAY", x_display)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    def make(text):
        orders = "while [ ! -e stop ]; do echo draw 5 20; sleep 0.1; done"
        game = f"play() {{ {orders} | {shlex.join(command(built))}; }}"
        return hook_feed(Hook.OPENGL, ["sh", "-c", f"{game}\n{text}"], 30)

    return make


@contextmanager
def feeding(feed, witness):
    done = threading.Event()
    thread = threading.Thread(target=feed, args=[witness, done])
    thread.start()
    try:
        yield thread
    finally:
        done.set()
        thread.join()


def test_stopping_the_run_leaves_no_process_and_no_output(script, tmp_path, capfd):
    stubborn = "setsid sh -c 'trap \"\" TERM; echo $$ >helper; exec sleep 600' &"
    feed = script(f"echo noise; echo noise >&2; echo $$ >launcher; {stubborn} play")
    with daemon(tmp_path / "out") as witness, feeding(feed, witness):
        until(lambda: witness.frames() and (tmp_path / "helper").stat().st_size)
    assert not is_alive(tmp_path / "helper")
    assert not is_alive(tmp_path / "launcher")
    assert "noise" not in "".join(capfd.readouterr())
    assert not list(tmp_path.glob("glitchwatch-game-*"))


def test_watch_runs_the_game_and_ends_with_it(built, x_display, tmp_path):
    game = f"while [ ! -e stop ]; do echo draw 5 20; sleep 0.1; done | {shlex.join(command(built))}"
    flags = "--model", write_magenta_model(tmp_path / "model.onnx"), "--device", "cpu", "--json"
    where = {"cwd": tmp_path, "env": os.environ | {"DISPLAY": x_display}}
    with started("watch", *flags, "--hook", "opengl", "--", "sh", "-c", game, **where) as watch:
        while "to save a clip" not in next_event(watch, "notice")["text"]:  # said at a picture
            pass
        time.sleep(3)  # of play, in which its colour drifts
        (tmp_path / "stop").touch()
        assert "The game has ended." in watch.stdout.read()
        assert watch.wait(DEADLINE_S) == 0
    (run,) = tmp_path.glob("glitchwatch-out/runs/*.json")
    (stream,) = json.loads(run.read_text())["streams"]
    assert (stream["source"]["name"], stream["frames_examined"] > 0) == ("loading", True)


def test_soak_takes_a_hooked_games_crash_from_its_ring(
    built, x_display, tmp_path, run, monkeypatch
):
    monkeypatch.setenv("DISPLAY", x_display)
    monkeypatch.setattr(linux, "SYSTEMD", tmp_path / "no systemd")
    monkeypatch.chdir(tmp_path)
    watch = LiveRun._watch

    def play_until_saved(live, stop, *more):
        def refresh():
            if any(stream.frames > 5 for stream in live.daemon.accounts()):
                Path("stop").touch()
            stop.count += live.daemon.run.tally.saved

        live.view.refresh = refresh
        watch(live, stop, *more)

    monkeypatch.setattr(LiveRun, "_watch", play_until_saved)
    game = f"while [ ! -e stop ]; do echo draw 5 20; sleep 0.1; done | {shlex.join(command(built))}"
    flags = "--model", write_magenta_model(tmp_path / "model.onnx"), "--duration", DEADLINE_S
    run("soak", *flags, "--hook", "opengl", "--", "sh", "-c", f"{game}; exit 5", code=1)
    record = Store(Path("glitchwatch-out")).listing().incidents[0].record
    assert (record.crash.exit_status, record.width, record.source.type) == (5, SIZE[0], "engine")
    assert record.clip_duration_s


def test_the_run_lasts_as_long_as_the_game_not_its_launcher(script, tmp_path, monkeypatch):
    monkeypatch.setattr(hooked_game, "HANDOVER_S", 0.3)
    feed = script("sleep 600 & echo $! >helper; play &")
    searches, search = [], PosixTree.pids
    monkeypatch.setattr(PosixTree, "pids", lambda tree: searches.append(1) or search(tree))
    with daemon() as witness, feeding(feed, witness) as thread:
        until(lambda: len(witness.frames()) > 3)
        before = len(searches)
        first_ns = witness.frames()[-1].time_ns
        until(lambda: witness.frames()[-1].time_ns > first_ns + 1e9)
        assert thread.is_alive()
        assert len(searches) <= before + 1  # a game that is known to draw is not searched for
        (tmp_path / "stop").touch()
        thread.join(DEADLINE_S)
        assert not thread.is_alive()
        assert not is_alive(tmp_path / "helper")


def test_a_crash_is_told_and_its_log_kept(script, tmp_path):
    feed = script("play; printf 'out of \\033[2Jmemory\\n'; kill -KILL $$")
    with daemon() as witness, feeding(feed, witness) as thread:
        until(witness.frames)
        (tmp_path / "stop").touch()
        thread.join(DEADLINE_S)
    (log,) = tmp_path.glob("glitchwatch-game-*/game.log")
    assert (
        'The game ended with signal 9, Killed. It last said "out of \\x1b[2Jmemory".'
        f" Its output is in {log}."
    ) in witness.problems()


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("true", "may draw in software"),
        ("echo no data; exit 3", 'status 3. It last said "no data"'),
        ("MESA_GL_VERSION_OVERRIDE=1.4 {one_frame}", "older than 2.1"),
    ],
)
def test_a_game_that_ends_with_no_frame_says_why(script, built, text, told):
    one_frame = f"{shlex.join(command(built))} <<END\ndraw 1 0\nEND"
    feed = script(text.format(one_frame=one_frame))
    with daemon() as witness, pytest.raises(GlitchwatchError, match=f"No frame came.*{told}"):
        feed(witness, threading.Event())


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("unset LD_PRELOAD; play", "dropped LD_PRELOAD"),
        ("LD_PRELOAD=$LD_PRELOAD:./libvulkan.so.1 sleep 600", "draw with Vulkan"),
    ],
)
def test_a_running_game_is_examined_for_the_cause(script, built, tmp_path, text, told):
    subprocess.run(["gcc", "-shared", "-xc", os.devnull, "-o", "libvulkan.so.1"], check=True)
    launch = Launch(
        ("sh", "-c", text.replace("play", f"sleep 600 | {shlex.join(command(built))}")),
        Hook.OPENGL,
        build_hook(Hook.OPENGL),
        30,
    )
    with hooked_game.HookedGame(launch, unused_address()) as game:
        until(lambda: game.is_running() and told in game.why_no_frames())


def test_what_can_be_checked_is_refused_at_once(built, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content, mode in ("old", b"\x7fELF\x01", 0o755), ("locked", b"", 0o644):
        Path(name).write_bytes(content)
        Path(name).chmod(mode)
    for words, fps, told in [
        ([], 30, "-- GAME"),
        (["no such game"], 30, "path of its program"),
        (["old"], 30, r"write \./old"),
        (["./old"], 30, "32-bit"),
        (["./locked"], 30, r"chmod \+x"),
        (["true"], 1, "5 or more"),
    ]:
        with pytest.raises(GlitchwatchError, match=told):
            hook_feed(Hook.OPENGL, words, fps)
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(GlitchwatchError, match="Linux only"):
        hook_feed(Hook.OPENGL, ["true"], 30)


def test_the_hook_is_compiled_once_and_failures_are_explained(built, tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "false")
    assert build_hook(Hook.OPENGL).is_file()
    (tmp_path / "file").touch()
    for cache, told in ("file", "can write to"), ("a:b", "another folder"), ("new", "failed"):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / cache))
        with pytest.raises(GlitchwatchError, match=told):
            build_hook(Hook.OPENGL)
    monkeypatch.delenv("CC")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(GlitchwatchError, match="no C compiler"):
        build_hook(Hook.OPENGL)


def test_other_preloaded_libraries_stay():
    launch = Launch(("game",), Hook.OPENGL, Path("/cache/hook.so"), 30)
    env = launch.environment("tcp://127.0.0.1:1", Path("notes"), {"LD_PRELOAD": "overlay.so"})
    assert env["LD_PRELOAD"] == "/cache/hook.so:overlay.so"
