"""No run may say "clean" of what it did not see, or hide what it saw. With the shipped model."""

import json
import shutil
import signal
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest

from glitchwatch.report.page.contents import Scope, Snapshot
from glitchwatch.report.page.verdict import verdict
from glitchwatch.store.folders import Store
from glitchwatch.store.shortfalls import live_shortfalls
from tests.capture.made import ffmpeg
from tests.cli.programs import json_lines, next_event, started
from tests.cli.recordings import H264, near, spans
from tests.daemon.rig import Sender, until
from tests.issues.runs import Night
from tests.pipeline.scene import frames

SMALL = "drawbox=40:50:90:120:magenta:fill:enable='lt(t,3.6)'"
LARGE = "drawbox=310:40:300:220:magenta:fill:enable='between(t,7.5,9.5)'"
BLACK = "drawbox=c=black:t=fill"
STILL = "trim=end_frame=1,tpad=stop_mode=clone:stop=299"


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "glitchwatch-out")


@pytest.fixture
def issues(glitchwatch):
    return lambda: json_lines(glitchwatch("issues", "--json")[1])


def said(store, **scope):
    return verdict(Snapshot.read(store).within(Scope(**scope)))


def test_a_small_glitch_hides_no_large_one_dismissed_or_not(record, scan, glitchwatch):
    record(f"-vf {SMALL},{LARGE} {H264} -crf 16 a.mp4")
    code, result = scan("a.mp4", "--build", 1)
    assert (code, spans(result)) == (1, near((0, 3.6), (7.5, 9.5)))
    glitchwatch("issues", result["incidents"][0]["issue"], "--dismiss")
    code, result = scan("a.mp4", "--build", 2)
    assert (code, spans(result)) == (1, near((7.5, 9.5)))


@pytest.fixture(scope="module")
def black_recordings(clean_play, tmp_path_factory):
    folder = tmp_path_factory.mktemp("black")
    (folder / "clean.mp4").symlink_to(clean_play)
    ffmpeg(f"-i clean.mp4 -t 4 -vf {BLACK}:enable='between(t,2.2,2.5)' {H264} blink.mp4", folder)
    ffmpeg(f"-i clean.mp4 -vf {BLACK}:enable='between(t,2.2,9.2)' {H264} blackout.mp4", folder)
    return folder


@pytest.fixture
def blacks(black_recordings, tmp_path):
    for name in "blink.mp4", "blackout.mp4":
        shutil.copy(black_recordings / name, tmp_path)


def test_a_dismissed_blink_silences_only_blinks_and_an_undo_brings_them_back(
    blacks, scan, glitchwatch, issues
):
    blink = scan("blink.mp4", "--build", 1)[1]["incidents"][0]["issue"]
    glitchwatch("issues", blink, "--dismiss")
    assert [scan(name, "--build", 2)[0] for name in ("blink.mp4", "blackout.mp4")] == [0, 1]
    glitchwatch("issues", blink, "--undo")
    assert {one["id"] == blink: one["builds"] for one in issues()} == {
        True: ["1", "2"],
        False: ["2"],
    }


def test_over_the_quota_a_blink_and_a_blackout_keep_their_evidence(blacks, glitchwatch, issues):
    glitchwatch("scan", "blink.mp4", "blackout.mp4", "--quota", "1MB")
    assert [Path(one["folder"], "clip.mp4").exists() for one in issues()] == [True, True]


@pytest.mark.parametrize("how", [BLACK, STILL], ids=["black", "still"])
@pytest.mark.parametrize("jobs", [[], ["--jobs", 1]])
def test_footage_with_no_play_is_not_clean(record, scan, store, how, jobs):
    record(f"-t 4 -vf {how} {H264} -crf 30 a.mp4")
    code, result = scan("a.mp4", *jobs)
    assert (code, "glitch" in result, "was play" in result["error"]) == (2, False, True)
    assert store.runs().runs[0].streams[0].error == result["error"]
    assert (said(store)["headline"], "was play" in said(store)["doubts"][0]) == ("Inconclusive", 1)


def test_a_bug_is_not_gone_from_a_build_that_showed_nothing(record, scan, glitchwatch):
    record(f"-t 4 -vf {SMALL} {H264} bug.mp4")
    record(
        f"-vf fps=10,scale=160:90,{BLACK},tpad=stop_mode=clone:stop_duration=90 {H264} black.mp4"
    )
    scan("bug.mp4", "--build", 1)
    scan("black.mp4", "--build", 2)
    code, output, errors = glitchwatch("compare", 1, 2)
    assert (code, "gone?" in output, "and it has 0:00:00" in output) == (2, True, True)
    assert "was play" in errors


def test_a_file_scanned_three_times_is_seen_once(record, scan, issues, store, glitchwatch):
    record(f"-t 4 -vf {SMALL} {H264} a.mp4")
    first, *later = (scan("a.mp4", "--build", 1, *more) for more in ([], ["--jobs", 1], []))
    assert later == [first, first] and first[0] == 1
    assert [len(one["incidents"]) for one in issues()] == [1]
    for run in store.runs().runs:
        assert said(store, runs=[run.id])["headline"] == "1 open issue"
    scan("a.mp4", "--build", 2)
    summary = json_lines(glitchwatch("compare", 1, 2, "--json")[1])[-1]["summary"]
    assert summary["examined_a_s"] == summary["examined_b_s"]


@pytest.fixture
def daemon(magenta_model, store):
    flags = "--listen", "tcp://127.0.0.1:0", "--model", magenta_model, "--out", store.out, "--json"
    with started("daemon", *flags, stderr=subprocess.PIPE) as process:
        yield process, next_event(process, "listening")["address"]


def test_a_killed_daemon_leaves_the_worst_frame_and_an_unfinished_run(daemon, store):
    process, address = daemon
    sender = Sender(address)
    for frame in frames(1, [range(9, 30)]):
        sender.frame(frame)
    pending = until(lambda: list(store.pending()))[0]
    process.kill()
    process.wait()
    sender.socket.close()
    (saved,) = store.listing().incidents
    assert (saved.record.id, saved.record.clip_duration_s) == (pending.id, None)
    assert (saved.folder / "frame.png").exists() and not list(store.pending())
    assert "cut off" in said(store)["doubts"][0]


def test_a_killed_daemon_that_found_nothing_is_a_gap_in_the_report(daemon, store):
    until(lambda: store.runs().unfinished)
    daemon[0].kill()
    assert (said(store)["headline"], "cut off" in said(store)["doubts"][0]) == ("Inconclusive", 1)


@pytest.mark.parametrize(("black_s", "glitches"), [(1, []), (0, []), (1, [range(9, 20)])])
def test_a_rig_that_plays_does_not_speak_for_one_that_is_black(daemon, black_s, glitches):
    process, address = daemon
    for name in "playing", "black":
        sender = Sender(address, name=name)
        for frame in frames(1, glitches) if name == "playing" else frames(black_s):
            frame.pixels[:] *= name == "playing"
            sender.frame(frame)
        sender.sync()
        sender.socket.close()
    process.send_signal(signal.SIGTERM)
    output, errors = process.communicate()
    (shortfall,) = json.loads(output.splitlines()[-1])["shortfalls"]
    assert (process.returncode, shortfall[:11], shortfall in errors) == (2, "black: Only", True)


def test_other_footage_at_the_same_path_is_no_rescan(black_recordings, record, scan, glitchwatch):
    record(f"-t 4.5 -vf {BLACK}:enable='between(t,2.2,3.2)' {H264} a.mp4")
    glitchwatch("issues", scan("a.mp4")[1]["incidents"][0]["issue"], "--dismiss")
    shutil.copy(black_recordings / "blackout.mp4", "a.mp4")
    code, result = scan("a.mp4")
    assert (code, spans(result)) == (1, near((2.2, 9.2)))


def test_a_build_whose_footage_was_cut_short_is_not_compared_in_silence(record, scan, glitchwatch):
    record("-t 2 -c:v mjpeg -q:v 4 a.avi")
    scan("a.avi", "--build", 1)
    Path("a.avi").write_bytes(Path("a.avi").read_bytes()[:400_000])
    scan("a.avi", "--build", 2)
    code, _, errors = glitchwatch("compare", 1, 2)
    assert (code, "cut short" in errors) == (2, True)


def test_a_moment_of_play_does_not_speak_for_a_long_run(tmp_path):
    run = Night(tmp_path).finish(hours=1 / 3600)
    night = run.model_copy(update={"ended": run.started + timedelta(hours=8)})
    assert (live_shortfalls(run), len(live_shortfalls(night))) == ([], 1)


def test_a_credential_of_the_command_line_is_not_stored(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["glitchwatch", "soak", "--", "game", "-PASSWORD=made-up-1"])
    marker = {"name": "login", "time_s": 0, "data": {"who": "made-up-1"}}
    saved = Night(tmp_path).see(context={"login": "ann/made-up-1"}, markers=[marker])
    assert "made-up-1" not in (saved.folder / "incident.json").read_text()
