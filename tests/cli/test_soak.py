"""The command, on real processes.

The file `seen2` says that the second stream's frames have come, and `done` ends the run.
"""

import itertools
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import time
import zipfile
from pathlib import Path

import av
import pytest

from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.issues import DISMISSED, list_issues, set_status
from glitchwatch.live.run import LiveRun
from glitchwatch.report.page import write_report
from glitchwatch.report.terminal.lines import PlainLines
from glitchwatch.soak import backoff, driver, game, launch, supervisor
from glitchwatch.soak import results as soak_results
from glitchwatch.store.folders import Store
from glitchwatch.system.presence import linux
from tests.cli.programs import PATIENCE_S, json_lines, started
from tests.daemon.rig import until
from tests.detectors.baseline import tours
from tests.report.page.stores import Night, summary_in
from tests.soak.rig import GAME, cases, is_gone, is_written

PLAYS_ON = "touch=done until=never"
ANY_SHARE = "--min-examined", "1%"  # on a busy machine, the game's time is mostly waiting


@pytest.fixture
def soak(glitchwatch, magenta_model, monkeypatch, tmp_path):
    """Gives the exit code, the run's `soak` fields, and what was said."""
    monkeypatch.setattr(backoff, "FIRST_S", 0.01)
    monkeypatch.setattr(linux, "SYSTEMD", tmp_path / "no systemd")
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    watch = LiveRun._watch

    def has_ended(live, ends_when):
        seen = [stream.frames > 10 for stream in live.daemon.accounts()]
        for number in itertools.compress(itertools.count(1), seen):
            (tmp_path / f"seen{number}").touch()
        return ends_when() if ends_when else any(seen[-1:]) and (tmp_path / "done").exists()

    def call(*arguments, ends_when=None):
        def watch_until(live, stop, deadline_s, *more):
            refresh = live.view.refresh
            live.view.refresh = lambda: stop.add() if has_ended(live, ends_when) else refresh()
            watch(live, stop, min(deadline_s, time.monotonic() + 180), *more)

        (tmp_path / "done").unlink(missing_ok=True)
        monkeypatch.setattr(LiveRun, "_watch", watch_until)
        flags = "--model", magenta_model, "--device", "cpu", "--out", "out"
        code, output, errors = glitchwatch("soak", *flags, "--json", *arguments)
        events = json_lines(output)
        said = [event["text"] for event in events if event["event"] == "notice"]
        return code, events and events[-1]["soak"], "\n".join([*said, errors])

    return call


def saved(folder):
    return Store(folder / "out").listing().incidents


def clip_length_s(incident):
    with av.open(str(incident.folder / "clip.mp4")) as clip:
        return clip.duration / av.time_base


def test_a_night_has_each_crash_once_with_its_video_and_log(soak, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "not-for-the-game")
    launches = [
        "play=1 mark=saving until=seen1 say=FATAL:not-for-the-game signal=SIGSEGV",
        "until=seen2 exit=3",  # it says goodbye first
        "play=3 exit=0",
        PLAYS_ON,
    ]
    bot = 'echo "bot $GLITCHWATCH_LAUNCH $GITHUB_TOKEN."; echo $$ >bot; exec sleep 600'
    code, account, _ = soak(*ANY_SHARE, "--driver", bot, "--", *GAME, "sdk", *launches)
    assert (code, account["launches"], account["crashes"], account["shortfalls"]) == (1, 4, 2, [])
    fault, status = saved(tmp_path)
    crash = fault.record.crash
    assert (crash.cause, crash.signal, crash.log) == ("signal", "SIGSEGV", "FATAL:[hidden]")
    assert [marker.name for marker in fault.record.markers] == ["saving"]
    assert (status.record.crash.exit_status, status.record.crash.log) == (3, "")
    assert clip_length_s(fault) > 0.5 and clip_length_s(status) > 0.5
    for name in "report.md", "timeline.json":
        assert "FATAL:[hidden]" in (fault.folder / name).read_text()
    out = tmp_path / "out"
    assert not [p for p in out.rglob("*") if p.is_file() and b"not-for-the" in p.read_bytes()]
    assert cases(out / "junit.xml") == [("glitchwatch", "system-out"), *[("crash", "failure")] * 2]
    assert fault.record.issue in (out / "report/index.html").read_text()
    (bots,) = out.glob("logs/*/driver.log")
    assert "bot 1 ." in bots.read_text() and "bot 4 ." in bots.read_text()
    assert is_gone(tmp_path / "bot") and is_gone(tmp_path / "done")


def test_a_glitch_fails_the_run_until_it_is_dismissed(soak, tmp_path):
    # It ends by itself: one that lasted until the run's end could outlast what was dismissed.
    night = *ANY_SHARE, "--", *GAME, "sdk", f"play=5 glitch=15 play=10 {PLAYS_ON}"
    code, account, _ = soak(*night)
    store = Store(tmp_path / "out")
    (issue,) = list_issues(store).issues
    assert (code, account["failing_issues"], len(issue.incidents)) == (1, [issue.id], 1)
    set_status(store, issue, DISMISSED)
    assert soak(*night)[0] == 0
    assert cases(tmp_path / "out/junit.xml")[1:] == [("dismissed", "skipped")]


def test_a_report_fails_the_run_by_its_severity(soak, tmp_path):
    orders = "play=5 report=high touch=done until=never"
    code, account, _ = soak(*ANY_SHARE, "--fail-on", "high", "--", *GAME, "sdk", orders)
    (incident,) = saved(tmp_path)
    assert (code, account["failing_issues"]) == (1, [incident.record.issue])
    assert cases(tmp_path / "out/junit.xml")[1:] == [("report", "failure")]
    for name in "junit.xml", "report/index.html":
        assert "Fell through the floor" in (tmp_path / "out" / name).read_text()


def test_a_window_is_found_and_its_hang_is_one_incident(soak, x_display, tmp_path, monkeypatch):
    monkeypatch.setenv("DISPLAY", x_display)
    orders = "until=seen1 play=25 say=waiting touch=game hang", "hang"

    def has_crash():
        return any(each.record.crash for each in saved(tmp_path))

    flags = "--hang-after", "2.5s", "--warm-up", "0", "--source", "screen"
    code, _, said = soak(*flags, "--", *GAME, "window", *orders, ends_when=has_crash)
    (hang,) = [each for each in saved(tmp_path) if each.record.kind != "hitch"]  # a busy machine's
    record = hang.record
    assert (code, record.kind, record.crash.cause, record.crash.log) == (
        1,
        "crash",
        "hang",
        "waiting",
    )
    assert (record.width, record.height, "has hung" in said) == (160, 96, True)
    assert clip_length_s(hang) > record.clip_offset_s > 0.5
    assert is_gone(tmp_path / "game")


def test_a_launchers_game_is_followed_and_an_earlier_namesake_spared(soak, tmp_path):
    (tmp_path / "Racer").symlink_to(sys.executable)
    racer = shlex.join(["./Racer", GAME[1], "sdk", "until=seen1 signal=SIGABRT", PLAYS_ON])
    launcher = f"PYTHONPATH={shlex.quote(os.pathsep.join(sys.path))} setsid {racer} &"
    idle = [tmp_path / "Racer", "-S", "-c", "input()"]
    with subprocess.Popen(idle, stdin=subprocess.PIPE) as earlier:
        code, account, said = soak(*ANY_SHARE, "--process", "racer.exe", "--", "sh", "-c", launcher)
        assert earlier.poll() is None and f"process {earlier.pid}" in said
        earlier.communicate(b"\n")
    (crash,) = saved(tmp_path)
    assert (code, account["launches"], crash.record.crash.signal) == (1, 2, "SIGABRT")
    assert is_gone(tmp_path / "done")


def test_a_game_that_never_starts_ends_the_run_and_its_crash_outranks_that(soak, tmp_path):
    script = r"printf 'no ]]> <data> \001\377\357\277\277\n' >>own.log; echo loading; exit 7"
    flags = "--game", "A\x1b<b>&\uffff", "--game-log", "own.log"
    code, account, said = soak(*flags, "--", "sh", "-c", script)
    assert (code, account["launches"], "no picture in 3 launches" in said) == (1, 3, True)
    assert "again in 0.01 s" in said and "again in 0.02 s" in said
    for each in saved(tmp_path):
        assert each.record.crash.log == "loading\n--- own.log ---\nno ]]> <data> \x01\ufffd\uffff"
        assert {path.name for path in each.folder.iterdir()} == {"incident.json", "report.md"}
        assert ".jpg" not in (each.folder / "report.md").read_text()
    assert cases(tmp_path / "out/junit.xml") == [("glitchwatch", "error"), ("crash", "failure")]


@pytest.mark.parametrize(
    ("arguments", "code", "told"),
    [
        ("--fail-on never -- false", 2, "exit status 1"),
        ("-- sh -c 'sleep 600 &'", 2, "name the game with --process.*The game sent nothing"),
        ("--start-within 0.1s -- sleep 600", 2, "did not finish starting"),
        ("--process racer -- false", 2, "launcher ended with status 1. No new process named"),
        ("--driver 'echo no bot; exit 9' -- sleep 600", 2, 'status 9. It last said "no bot"'),
    ],
)
def test_a_run_that_saw_nothing_says_why(soak, tmp_path, monkeypatch, arguments, code, told):
    monkeypatch.setattr(supervisor, "FIRST_TRIES", 1)
    monkeypatch.setattr(game, "_HANDOVER_S", 0)
    monkeypatch.setattr(driver, "MAX_FAILURES", 2)
    monkeypatch.setattr(driver, "_GRACE_S", 0)
    result, _, said = soak(*shlex.split(arguments))
    assert (result, bool(re.search(told, said, re.S))) == (code, True), said
    assert cases(tmp_path / "out/junit.xml")[0] == ("glitchwatch", "error")


@pytest.mark.parametrize("fault", ["detector", "lock", "view"])
def test_frames_are_not_enough_to_pass(soak, tmp_path, monkeypatch, fault):
    told = {"detector": "detector failed", "lock": "was locked", "view": "itself failed"}[fault]
    if fault == "detector":
        monkeypatch.setattr(Ensemble, "examine", lambda *_: 1 / 0)
    elif fault == "lock":
        monkeypatch.setattr(linux.LinuxSession, "poll", lambda _: True)
    else:
        monkeypatch.setattr(PlainLines, "refresh", lambda _: is_written("game") and 1 / 0)
    orders = "until=seen1 touch=game until=never" if fault == "view" else PLAYS_ON
    code, account, _ = soak(*ANY_SHARE, "--", *GAME, "sdk", orders)
    assert (code, told in " ".join(account["shortfalls"])) == (2, True)
    assert cases(tmp_path / "out/junit.xml") == [("glitchwatch", "error")]
    assert (tmp_path / "out/report/index.html").exists()


def test_sigterm_that_reaches_the_game_too_is_no_crash(soak, tmp_path, monkeypatch):
    monkeypatch.setattr(launch, "_CANCEL_S", PATIENCE_S)

    def cancel():
        until(lambda: is_written(tmp_path / "game"))
        os.kill(int((tmp_path / "game").read_text()), signal.SIGTERM)
        until(lambda: is_gone(tmp_path / "game"))
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=cancel, daemon=True).start()
    code, account, _ = soak(*ANY_SHARE, "--", *GAME, "sdk", "until=seen1 touch=game until=never")
    assert (code, account["crashes"]) == (0, 0)
    assert cases(tmp_path / "out/junit.xml") == [("glitchwatch", "system-out")]
    assert (tmp_path / "out/report/index.html").exists()


def test_a_killed_soak_leaves_its_record_and_no_process(magenta_model, tmp_path):
    script = "(env -i setsid sh -c 'echo $$ >daemon; exec sleep 600' &); echo $$ >game; sleep 600"
    flags = "--model", magenta_model, "--source", "sdk", "--driver", "echo $$ >bot; sleep 600"
    env = os.environ | {"PATH": _without_inhibitors(tmp_path), "DISPLAY": "", "WAYLAND_DISPLAY": ""}
    files = [tmp_path / name for name in ("daemon", "game", "bot")]
    where = {"cwd": tmp_path, "env": env, "start_new_session": True}
    with started("soak", *flags, "--", "sh", "-c", script, **where) as process:
        until(lambda: all(map(is_written, files)) and list(tmp_path.glob("*/runs/2*.json")))
        os.killpg(process.pid, signal.SIGKILL)
    until(lambda: all(map(is_gone, files)))
    (record,) = tmp_path.glob("*/runs/2*.json")
    assert "killed" in json.loads(record.read_text())["soak"]["shortfalls"][0]
    assert cases(tmp_path / "glitchwatch-out/junit.xml") == [("glitchwatch", "error")]
    assert "was killed" in (tmp_path / "glitchwatch-out/report/index.html").read_text()


def _without_inhibitors(folder):
    (folder / "systemd-inhibit").write_text("#!/bin/sh\nexec cat\n")
    (folder / "systemd-inhibit").chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


def test_the_record_is_saved_as_the_run_goes_on(soak, tmp_path, monkeypatch):
    monkeypatch.setattr(soak_results, "SAVE_EVERY_S", 0.1)
    monkeypatch.setattr(soak_results, "write_report", lambda *_, **__: 1 / 0)

    def is_saved():
        return any(run.soak["examined_s"] for run in Store(tmp_path / "out").runs().runs)

    code, account, _ = soak(*ANY_SHARE, "--", *GAME, "sdk", "until=never", ends_when=is_saved)
    assert (code, account["shortfalls"][0].startswith("The report was not written")) == (2, True)
    assert cases(tmp_path / "out/junit.xml") == [("glitchwatch", "error")]


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("", "needs the game"),
        ("--hook opengl --source sdk -- true", "cannot go with"),
        ("--source sdk --window x -- true", "for the screen"),
        ("--driver '' -- true", "is empty"),
        ("--min-examined 0.9 -- true", "percentage"),
        ("--junit /dev/null/x.xml -- true", "cannot be written"),
        ("--report /dev/null/report -- sleep 600", "cannot be written"),
    ],
)
def test_wrong_flags_are_explained(soak, arguments, told):
    code, _, said = soak(*shlex.split(arguments))
    assert (code, told in said) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("-- ./missing", "Cannot run the game"),
        ("-- ./text", "Exec format error"),
        ("--source screen -- true", "DISPLAY"),
    ],
)
def test_a_run_that_cannot_start_replaces_last_nights_pass(soak, tmp_path, arguments, told):
    (tmp_path / "text").write_text("no program")
    (tmp_path / "text").chmod(0o755)
    (night := Night(tmp_path / "out")).run()
    page = write_report(night.store, tmp_path / "last")
    (junit := tmp_path / "last/junit.xml").write_text("<testsuites/>")
    code, _, said = soak("--junit", junit, "--report", "last", *shlex.split(arguments))
    assert (code, told in said, told in junit.read_text()) == (2, True, True)
    assert told in summary_in(page)["verdict"]["doubts"][0]


def test_a_game_that_sends_one_frame_and_stops_has_hung(soak, tmp_path):
    night = "--hang-after", "1s", "--", *GAME, "sdk", "play=1 hang", PLAYS_ON
    code, account, _ = soak(*night)
    assert (code, account["crashes"], saved(tmp_path)[0].record.crash.cause) == (1, 1, "hang")


def test_a_night_that_is_cut_short_has_not_passed(soak, tmp_path):
    def terminate():
        if (tmp_path / "seen1").exists():
            signal.raise_signal(signal.SIGTERM)

    night = *ANY_SHARE, "--duration", "8h", "--", *GAME, "sdk", PLAYS_ON
    code, account, said = soak(*night, ends_when=terminate)
    assert (code, account["stopped_by"], "SIGTERM interrupted" in said) == (2, "SIGTERM", True)
    assert cases(tmp_path / "out/junit.xml") == [("glitchwatch", "error")]
    for name in "junit.xml", "report/index.html":
        assert "SIGTERM" in (tmp_path / "out" / name).read_text()


def test_nothing_meant_for_sharing_has_a_credential_or_a_home_folder(soak, glitchwatch, tmp_path):
    log = "say=-AUTH_PASSWORD=hunter2 say=token:Zk9a7Qw3 say=FATAL:/home/wilma/quest/a.cpp"
    soak(*ANY_SHARE, "--", *GAME, "sdk", f"until=seen1 {log} signal=SIGSEGV", PLAYS_ON)
    (crash,) = saved(tmp_path)
    assert glitchwatch("file", crash.record.issue, "--out", "out", "--zip", "a.zip")[0] == 0
    with zipfile.ZipFile(tmp_path / "a.zip") as bundle:
        shared = list(map(bundle.read, bundle.namelist()))
    files = (
        crash.folder / "report.md",
        tmp_path / "out/junit.xml",
        *tmp_path.glob("out/report/**/*"),
    )
    shared += [path.read_bytes() for path in files if path.is_file()]
    assert sum(b"quest/a.cpp" in data for data in shared) >= 4
    assert not re.search(b"hunter2|Zk9a7Qw3|wilma", b"".join(shared))


def test_a_soak_saves_a_baseline_and_a_changed_build_fails_against_it(soak, tmp_path):
    def night(name, *flags):
        game = sys.executable, Path(tours.__file__).with_name("player.py"), tours.BUILDS / name
        return soak(*ANY_SHARE, "--source", "sdk", *flags, "--", *game)

    code, _, said = night("good-1.mp4", "--build", "1", "--save-baseline", "good.baseline")
    assert code == 0 and "Saved a baseline of" in said
    flags = "--build", "2", "--baseline", "good.baseline", "--fail-on", "new"
    code, account, _ = night("no-ball.mp4", *flags)
    assert (code, account["shortfalls"]) == (1, [])
    assert ("regression", "failure") in cases(tmp_path / "out" / "junit.xml")
    assert all((each.folder / "baseline.jpg").exists() for each in saved(tmp_path))
