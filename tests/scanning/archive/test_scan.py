import os
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest
from PIL import Image

from glitchwatch.issues import DISMISSED, list_issues, set_status, undo_status
from glitchwatch.report.filing import Announcer
from glitchwatch.runs.events import IssueRaised
from glitchwatch.scanning.archive import scan as archive
from glitchwatch.scanning.archive import worker
from glitchwatch.scanning.archive.journal import Journal, open_journal
from glitchwatch.scanning.archive.worker_process import WorkerLost
from glitchwatch.store.folders import Store
from tests.cli.programs import json_lines
from tests.pipeline.scene import picture
from tests.scanning.archive.rig import kept, records, until, without_ids

pytestmark = pytest.mark.usefixtures("threads")
JOBS = "--jobs", 2, "--out", "out"
STILLS = "in/b.png", "in/c.png"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def die(*_):
    raise WorkerLost("it was killed by SIGSEGV")


def test_workers_give_what_a_plain_scan_gives_though_later_files_finish_first(
    scan, threads, inputs, tmp_path, out
):
    (inputs / "broken.mp4").write_bytes(b"not a video")
    shutil.copy(inputs / "b.png", inputs / "d.png")
    names = "in", "missing.png", "in/b.png", "--game", "Quest", "--json"
    threads.before_step = lambda name: name == "a.mkv" and until(lambda: "d.png" in threads.read)
    plain, spread = scan(*names, "--out", "plain"), scan(*names, *JOBS)
    assert (spread[0], without_ids(spread[1]), spread[2]) == (2, without_ids(plain[1]), plain[2])
    incidents, runs = kept(out)
    assert (incidents, runs) == kept(tmp_path / "plain")
    assert [found["end_s"] > 19 for found in incidents] == [False, True, False, False]
    assert len(incidents[1]["files"]) == 4
    assert incidents[2]["issue"] == incidents[3]["issue"]


def test_no_save_writes_nothing_and_remembers_nothing(scan, threads, tmp_path):
    before = set(tmp_path.rglob("*"))
    plain = scan(*STILLS, "--no-save")
    assert [scan(*STILLS, "--no-save", *JOBS) for _ in range(2)] == [plain, plain]
    assert (plain[0], len(threads.read), set(tmp_path.rglob("*"))) == (1, 4, before)


def test_a_finished_scan_is_told_again_and_only_new_files_are_read(scan, threads, inputs, out):
    first = scan("in/b.png", *JOBS)
    again = scan("in/b.png", *JOBS)
    assert (again[:2], "scanned already" in again[2]) == (first[:2], True)
    code, output, _ = scan(*STILLS, *JOBS)
    assert (code, "Scanned 2 of 2" in output, threads.read) == (1, True, ["b.png", "c.png"])
    assert scan("in/c.png", *JOBS)[0] == 0
    (_,), (run,) = kept(out)
    assert (run["incidents"], len(run["streams"])) == (1, 2)


def test_a_finished_scan_writes_nothing_but_a_record_that_was_deleted(scan, out):
    def written():
        return {path: path.stat().st_mtime_ns for path in out.rglob("*") if path.is_file()}

    scan(*STILLS, *JOBS)
    before, saved = written(), kept(out)
    assert (scan(*STILLS, *JOBS)[0], written()) == (1, before)
    shutil.rmtree(out / "runs")
    assert (scan(*STILLS, *JOBS)[0], kept(out)) == (1, saved)


@pytest.mark.parametrize("failure", ["worker", "ctrl-c", "client"])
def test_a_file_that_was_half_saved_ends_as_if_nothing_had_happened(
    scan, threads, tmp_path, out, monkeypatch, failure
):
    def fail_once(_):
        if any(record["ongoing"] for record in records(out)):
            threads.before_step = lambda _: None
            die() if failure == "worker" else signal.raise_signal(signal.SIGINT)

    def before_step(name):
        if name == "a.mkv":
            until(lambda: "c.png" in threads.read)
            fail_once(name)

    plain = scan("in", "--out", "plain")
    if failure == "client":  # between saving an incident and noting that it is saved
        with monkeypatch.context() as patch:
            patch.setattr(Journal, "record_result", lambda *_: 1 / 0)
            assert scan("in", *JOBS)[0] == 2
        assert len(records(out)) == 1
    else:
        threads.before_step = before_step
    if failure == "ctrl-c":
        code, output, errors = scan("in", *JOBS)
        assert (code, "Scanned 0 of 3" in output, "interrupted" in errors) == (2, True, True)
        assert output.endswith("No input was examined to its end.\n")
        assert [record["ongoing"] for record in records(out)] == [False, False]
    code, output, errors = scan("in", *JOBS)
    assert (code, without_ids(output)) == (1, without_ids(plain[1]))
    assert kept(out) == kept(tmp_path / "plain")
    assert ("A worker died" in errors, threads.read.count("a.mkv")) == (failure == "worker", 2)
    if failure == "ctrl-c":
        assert threads.read.count("b.png") == 1  # it was finished, and waiting for its turn


def test_a_file_that_kills_every_worker_gets_an_error_and_is_tried_next_time(scan, threads):
    threads.before_step = lambda name: name == "b.png" and die()
    code, output, _ = scan(*STILLS, "--json", *JOBS)
    killer, clean = json_lines(output)
    assert (code, set(killer), clean["glitch"]) == (2, {"path", "error"}, False)
    assert "3 workers died on it" in killer["error"] and "SIGSEGV" in killer["error"]
    threads.before_step = lambda _: None
    assert scan(*STILLS, *JOBS)[0] == 1
    assert (threads.read.count("b.png"), threads.read.count("c.png")) == (4, 1)


def test_workers_that_cannot_start_end_the_scan_and_blame_no_file(scan, threads):
    threads.before_step = die
    code, output, errors = scan(*STILLS, *JOBS)
    assert (code, output, "A worker process cannot start" in errors) == (2, "", True)


def test_a_recording_that_grew_counts_once_and_one_that_was_replaced_is_new(
    scan, inputs, long_video, out, monkeypatch
):
    monkeypatch.setattr(worker, "_STEP_S", 1)
    (inputs / "a.mkv").write_bytes(long_video[: len(long_video) // 4])
    assert (scan("in", *JOBS)[0], len(records(out)) >= 2) == (2, True)
    (inputs / "a.mkv").write_bytes(long_video)
    assert scan("in", *JOBS)[0] == 1
    incidents, (run,) = kept(out)
    assert [stream["frames"] for stream in run["streams"]] == [42, 1, 1]
    assert (len(incidents), run["incidents"]) == (3, 3)
    Image.fromarray(picture(7)).save(inputs / "b.png")
    Image.fromarray(picture(glitch=True)).save(inputs / "c.png")
    results = json_lines(scan("in", "--json", *JOBS)[1])
    assert [result["glitch"] for result in results] == [True, False, True]
    incidents, (run,) = kept(out)
    assert (len(incidents), run["incidents"], len(run["streams"])) == (4, 4, 5)


def test_a_touched_file_adds_nothing_and_a_deleted_incident_comes_back(scan, threads, inputs, out):
    first = scan(*STILLS, *JOBS)
    before = kept(out)
    os.utime(inputs / "b.png", (1, 1))
    assert scan(*STILLS, *JOBS)[:2] == first[:2]
    shutil.rmtree(next(out.glob("incidents/*")))
    assert scan(*STILLS, *JOBS)[:2] == first[:2]
    assert (threads.read.count("b.png"), kept(out)) == (3, before)


@pytest.mark.parametrize("change", ["the model", "the profile", "glitchwatch's version"])
def test_other_settings_make_a_new_run_and_close_a_killed_one(
    scan, tmp_path, out, magenta_model, monkeypatch, change
):
    profile = tmp_path / "game.toml"
    profile.write_text("format = 1\n")
    model = tmp_path / "copy.onnx"
    model.write_bytes(magenta_model.read_bytes())
    command = "in/b.png", "--profile", profile, "--model", model, *JOBS
    assert scan(*command)[0] == 1
    shutil.rmtree(out / "runs")  # as SIGKILL leaves it
    if change == "the model":
        model.write_bytes(model.read_bytes().replace(b"magenta", b"fuchsia"))
    elif change == "the profile":
        profile.write_text('format = 1\nsensitivity = "high"\n')
    else:
        for module in (archive, worker):
            monkeypatch.setattr(module, "__version__", "9.9")
    code, _, errors = scan(*command)
    assert (code, f"but {change} changed" in errors) == (1, True)
    incidents, runs = kept(out)
    assert (len(incidents), [run["incidents"] for run in runs]) == (1 + ("the" in change), [1, 1])
    assert incidents[0]["profile"]["path"] == str(profile)


def test_a_dismissed_issue_is_silenced_as_in_a_plain_scan_until_that_is_undone(scan, inputs, out):
    scan("in/b.png", *JOBS)
    set_status(Store(out), issue := list_issues(Store(out)).issues[0], DISMISSED)
    shutil.copy(inputs / "b.png", inputs / "d.png")
    for saving in ("--save", "--no-save"):
        command = "in/b.png", "in/d.png", saving
        plain = scan(*command, "--out", "out")
        assert scan(*command, *JOBS)[:2] == plain[:2]
        assert (plain[0], "2 silenced" in plain[1], len(records(out))) == (0, True, 2)
    undo_status(Store(out), issue)
    assert (scan("in/b.png", "in/d.png", *JOBS)[0], len(records(out))) == (1, 2)


@pytest.mark.parametrize("jobs", [(), ("--jobs", 2)])
def test_a_new_issue_is_announced_and_the_quota_is_kept(scan, monkeypatch, jobs):
    told = []
    monkeypatch.setenv("GLITCHWATCH_WEBHOOK_URL", "http://127.0.0.1:1/never-called")
    monkeypatch.setattr(Announcer, "tell", lambda _, event: told.append(type(event)))
    errors = scan("in/b.png", "in/b.png", "--webhook", "json", "--quota", "1KB", *jobs)[2]
    assert (told.count(IssueRaised), "reached its quota" in errors) == (1, True)


def test_an_incident_that_the_disk_refused_is_saved_next_time(scan, out, monkeypatch):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Store, "draft", refuse)
        code, output, _ = scan(*STILLS, *JOBS)
    assert (code, "1 NOT SAVED" in output, kept(out)[1][0]["incidents_unsaved"]) == (2, True, 1)
    assert scan(*STILLS, *JOBS)[0] == 1
    (_,), (run,) = kept(out)
    assert (run["incidents"], run["incidents_unsaved"]) == (1, 0)


@pytest.mark.parametrize(("limit", "value"), [("_AHEAD_FILES", 3), ("_AHEAD_BYTES", 1)])
def test_the_others_run_only_so_far_ahead_of_a_long_file(
    scan, threads, inputs, monkeypatch, limit, value
):
    monkeypatch.setattr(archive, limit, value)
    for name in "defgh":
        shutil.copy(inputs / "c.png", inputs / f"{name}.png")
    ahead = []
    threads.before_step = lambda name: name == "a.mkv" and ahead.append(len(threads.read))
    assert scan("in", "--no-save", *JOBS)[0] == 1
    assert (max(ahead) <= 3, len(threads.read)) == (True, 8)


def test_a_journal_that_is_in_use_newer_or_damaged_is_refused_and_kept(scan, out):
    def refusal():
        code, output, errors = scan(*STILLS, *JOBS)
        assert (code, output, len(records(out))) == (2, "", 1)
        return errors

    scan(*STILLS, *JOBS)
    (path,) = out.glob("scans/*")
    with open_journal(path):
        assert "running already" in refusal()
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    assert "journal format 2" in refusal()
    path.write_bytes(b"not a journal" * 100)
    assert ("is damaged" in refusal(), path.read_bytes()) == (True, b"not a journal" * 100)


def test_a_waiting_report_in_an_older_format_is_scanned_again(scan, threads, out):
    first = scan("in/b.png", *JOBS)
    with open_journal(next(out.glob("scans/*"))) as journal:
        journal.reset(1)
        journal.add_report(1, b"names classes that have moved", completes=True)
        journal.put("report_format", None)
    assert (scan("in/b.png", *JOBS)[:2], threads.read) == (first[:2], ["b.png"] * 2)


def test_an_out_folder_among_the_inputs_adds_none_to_them(scan, inputs, out):
    (inputs / "a.mkv").unlink()
    first = scan(".", *JOBS)
    (out / ".unfinished" / "killed").mkdir()
    shutil.copy(inputs / "b.png", out / ".unfinished" / "killed" / "frame.png")
    assert scan(".", *JOBS)[:2] == first[:2]


def test_a_name_that_is_not_text_is_remembered(scan, threads, inputs):
    name = os.fsdecode(b"in/\xff\x1b[2J.png")
    (inputs / "b.png").rename(inputs.parent / name)
    first, again = scan(name, "--json", *JOBS), scan(name, "--json", *JOBS)
    assert (first[:2], json_lines(first[1])[0]["path"], len(threads.read)) == (again[:2], name, 1)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--jobs", 0], "--jobs"),
        (["--webhook", "json", "--no-save"], "--no-save makes none"),
        (["--jobs", 2, "--cluster", "tcp://127.0.0.1:1"], "not both"),
        (["--jobs", 1, "--device", "directml"], "directml cannot be used"),
    ],
)
def test_a_scan_that_cannot_be_done_says_why(scan, arguments, problem):
    code, output, errors = scan("in", *arguments)
    assert (code, output, problem in errors) == (2, "", True)
