"""From a report on the wire to its incident and issue."""

from dataclasses import replace

from glitchwatch.daemon.reports import MAX_TITLE_LENGTH, UNTITLED
from glitchwatch.issues import DISMISSED, list_issues, set_status
from glitchwatch.report.filing import writeup
from glitchwatch.report.page import write_report
from glitchwatch.sdk.protocol import REPORT, Context, Goodbye, Marker
from tests.daemon.rig import running, until
from tests.pipeline.scene import frames, ns

HOSTILE = "<img src=x> `a`\n\x1b[2J password=hunter2-of-mine"


def report(sender, title, severity="high", at_s=0):
    sender.send(Marker, title, {REPORT: severity}, time_ns=ns(at_s))


def test_reports_get_clips_and_one_title_is_one_issue_that_can_be_dismissed(tmp_path):
    play = list(frames(6, fps=5))
    with running(tmp_path) as rig:
        sender = rig.sender(game="Demo")
        sender.send(Context, {"level": "docks"})
        report(sender, "Stuck", "low", at_s=-50)
        rig.play(sender, play[:20])
        sender.send(Context, {"level": "yard"})
        sender.send(Marker, "door", time_ns=ns(3.8))
        for frame in play[20:]:
            report(sender, "Stuck", "critical", frame.time_s)
            rig.play(sender, [frame])
        report(sender, "Last words", at_s=5.9)
        sender.send(Goodbye)
        sender.sync()
        rig.stop()
    first, loop, last = sorted((each.record for each in rig.saved()), key=lambda r: r.start_s)
    assert (first.start_s, first.severity, first.context) == (0, "low", {"level": "docks"})
    assert (loop.start_s, loop.end_s, loop.first_frame, loop.clip_offset_s) == (4, 5.8, 20, 4)
    assert (loop.kind, loop.title, loop.context) == ("report", "Stuck", {"level": "yard"})
    assert [marker.name for marker in loop.markers] == ["Stuck", "door", "Stuck"]
    assert last.clip_offset_s >= 5 and not last.ongoing
    assert all((each.folder / "clip.mp4").exists() for each in rig.saved())
    stuck, other = list_issues(rig.store).issues
    assert (stuck.title, stuck.severity, len(stuck.incidents)) == ("Stuck", "critical", 2)
    assert (other.title, other.severity, rig.problems()) == ("Last words", "high", [])

    set_status(rig.store, stuck, DISMISSED)
    with running(tmp_path) as rig:
        sender = rig.sender(game="Demo")
        report(sender, "Stuck", "medium")
        report(sender, "Stuck again")
        rig.play(sender, [replace(frame, picture=255 - frame.pixels) for frame in play[:2]])
        run = rig.stop()
    assert (run.incidents, run.silenced) == (1, {stuck.id: 1})


def test_a_game_that_never_draws_is_heard_and_its_text_stays_text(tmp_path):
    with running(tmp_path) as rig:
        sender = rig.sender()
        sender.send(Marker, "boot")
        report(sender, HOSTILE, "critical")
        report(sender, "x" * 180 + " ghp_" + "a1" * 18 + " y" * 20_000, "high")
        report(sender, " ", ["not", "a", "severity"])
        sender.send(Goodbye)
        until(lambda: len(rig.saved()) == 3)
    hostile, long, untitled = list_issues(rig.store).issues
    assert hostile.title == "<img src=x> `a` \x1b[2J password=[hidden]"
    assert len(long.title) == MAX_TITLE_LENGTH and "[hidden]" in long.title
    assert (untitled.title, untitled.severity, rig.problems()) == (UNTITLED, "medium", [])
    record = hostile.best.record
    assert (record.width, record.clip_duration_s, record.markers[0].name) == (0, None, "boot")
    assert writeup.title(hostile) == hostile.title
    heading = (hostile.best.folder / "report.md").read_text().splitlines()[0]
    assert heading == r"# Report from the game: `` <img src=x> `a` \x1b[2J password=[hidden] ``"
    write_report(rig.store, tmp_path / "report")
    page = (tmp_path / "report/index.html").read_text()
    assert "img src=x" in page and "<img src=x" not in page
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(b"hunter2" in data or b"ghp_" in data for data in files)
