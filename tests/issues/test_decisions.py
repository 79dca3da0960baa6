import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from glitchwatch.core.box import Box
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues import (
    Attempt,
    Ticket,
    list_issues,
    record_attempt,
    record_ticket,
    set_status,
    undo_status,
)
from glitchwatch.issues.stored import IssueRecord
from glitchwatch.runs.events import IssueRaised, Notice, Silenced
from glitchwatch.runs.jobs import Extend, Publish
from glitchwatch.store.folders import Pending, Store
from tests.daemon.rig import running, until
from tests.issues.runs import BLACK, CYAN, Night, glitch, issues_in, only_issue
from tests.pipeline.scene import frames

FORMAT_1 = Path(__file__).with_name("issue-1.json")


def decide(out, status, **more):
    return set_status(Store(out), only_issue(out), status, **more)


def test_undo_goes_back_one_decision_at_a_time(tmp_path):
    Night(tmp_path).see()
    for status in "confirmed", "confirmed", "resolved":
        issue = decide(tmp_path, status)
    assert [undo_status(Store(tmp_path), issue).status for _ in range(2)] == ["confirmed", "new"]
    with pytest.raises(GlitchwatchError, match="Nothing is decided"):
        undo_status(Store(tmp_path), issue)
    assert [change.undo for change in only_issue(tmp_path).history] == [False, False, True, True]


@pytest.mark.parametrize(
    ("seen_in", "fixed_in", "again_in", "regressed"),
    [
        ("1.9", None, "1.10", True),
        ("1.9", None, "1.9", False),
        ("1.9", None, "v1.8", False),
        ("1.9", "2.0", "1.10", False),
        ("1.9", "2.0", "2.0", True),
        ("CL 900", None, "CL 1000", True),
        ("9fa9c1d", None, "0be1c07", True),
        ("9fa9c1d", None, "earlier", False),
        ("9fa9c1d", None, "tested", True),
        ("dev", None, "dev", False),
        ("dev", "dev", "dev", True),
        (None, None, None, True),
    ],
)
def test_a_resolved_issue_regresses_only_in_a_later_build(
    tmp_path, seen_in, fixed_in, again_in, regressed
):
    Night(tmp_path, "earlier").finish()
    first = Night(tmp_path, seen_in)
    first.see()
    Night(tmp_path, "tested").finish()
    decide(tmp_path, "resolved", fixed_in=fixed_in)
    first.see()  # a run that was going on has the old game
    assert only_issue(tmp_path).status == "resolved"
    nights = [Night(tmp_path, again_in) for _ in range(2)]
    for night in nights * 2:
        night.see()
    told = [event.issue.status for night in nights for event in night.told(IssueRaised)]
    assert told == ["regressed"] * regressed
    assert only_issue(tmp_path).status == ("regressed" if regressed else "resolved")
    assert decide(tmp_path, "resolved").status == "resolved"


def test_a_dismissal_silences_its_like_until_it_is_undone(tmp_path):
    Night(tmp_path).see()
    issue = decide(tmp_path, "dismissed")
    night = Night(tmp_path)
    assert night.see() is None
    assert [(type(event), event.issue) for event in night.events] == [(Silenced, issue.id)]
    undo_status(Store(tmp_path), issue)
    assert night.see().record.issue == issue.id
    assert len(night.told(Pending)) == 1
    run = night.finish()
    assert (run.incidents, run.incidents_unsaved, run.silenced) == (1, 0, {issue.id: 1})


def test_a_dismissal_reaches_a_run_that_is_going_on(tmp_path):
    night = Night(tmp_path)
    night.see()
    decide(tmp_path, "dismissed")
    assert night.see() is None
    assert not list(Store(tmp_path).pending())
    run = night.finish()
    assert (run.incidents, run.incidents_unsaved, run.incidents_silenced) == (1, 0, 1)


NOISE = np.random.default_rng(0).integers(0, 90, (96, 160, 3), np.uint8)


@pytest.mark.parametrize(
    ("intended", "bug"),
    [
        (glitch(), glitch(CYAN)),
        (glitch(), glitch(BLACK)),
        (glitch(), glitch(box=Box(0, 0.2, 1, 1), severity="high")),
        (glitch(), glitch(box=Box(0, 0.2, 0.25, 0.45), scene=NOISE)),
        (glitch(level="docks"), glitch(level="yard")),
        (glitch(kind="manual"), glitch(kind="manual")),
        (glitch(kind="hitch", severity="low"), glitch(kind="hitch", severity="high")),
        (glitch(kind="hitch"), glitch(kind="hitch", scene=NOISE)),
        (glitch(kind="black_screen"), glitch(kind="black_screen", scene=NOISE)),
        (glitch(None, kind="freeze"), glitch(None, kind="freeze", scene=NOISE)),
        (glitch(kind="freeze"), glitch(CYAN, kind="freeze", scene=NOISE)),
        (glitch(kind="black_screen"), glitch(kind="black_screen", severity="critical")),
    ],
)
def test_a_dismissal_silences_nothing_else(tmp_path, intended, bug):
    Night(tmp_path).see(intended)
    decide(tmp_path, "dismissed")
    assert Night(tmp_path, game="Racer").see(intended)
    night = Night(tmp_path)
    assert night.see(bug)
    assert [event.issue.status for event in night.told(IssueRaised)] == ["new"]
    assert (night.see(intended) is None) == (intended.kind != "manual")


def test_a_dismissed_pause_is_known_by_its_caption_over_any_scene(tmp_path):
    Night(tmp_path).see(glitch(kind="freeze"))
    decide(tmp_path, "dismissed")
    assert Night(tmp_path).see(glitch(kind="freeze", scene=NOISE)) is None
    assert Night(tmp_path).see(glitch(kind="freeze", scene=NOISE), start_s=0, end_s=60)


def test_a_crash_is_never_silenced(tmp_path):
    crash = {"cause": "exit", "exit_status": 3, "log": "FATAL: no shader"}
    Night(tmp_path).see(crash=crash)
    decide(tmp_path, "dismissed")
    night = Night(tmp_path)
    assert night.see(crash=crash).record.issue == night.see(crash=crash).record.issue
    assert sorted(issue.status for issue in issues_in(tmp_path)) == ["dismissed", "new"]


def test_what_began_like_a_dismissed_issue_is_saved_if_it_grows_into_another(tmp_path):
    record = Night(tmp_path).see().record.model_copy(update={"id": "later"})
    decide(tmp_path, "dismissed")
    night = Night(tmp_path)
    pending = Pending(record.id, record.kind, record.game, None, record.wall_time)
    assert not night.run.announce(pending, glitch())
    assert night.run.save(Publish(record, glitch(CYAN), None))
    assert (night.told(Pending), night.finish().incidents) == ([pending], 1)


def test_the_daemon_saves_a_dismissed_issue_with_no_alert(tmp_path):
    for _ in range(2):
        with running(tmp_path) as rig:
            rig.play(rig.sender(game="Quest"), frames(1, [range(10, 20)]))
            until(lambda: not any(stream.waiting for stream in rig.daemon.status()))
            run = rig.stop()
        issue = decide(tmp_path, "dismissed")
    assert (run.incidents, run.incidents_silenced, len(issue.incidents)) == (0, 1, 2)
    assert [type(event) for event in rig.events if not isinstance(event, Notice)] == [Silenced]


def test_writers_that_share_only_the_folder_lose_nothing(tmp_path):
    def work(number):
        night = Night(tmp_path)
        for _ in range(3):
            night.see()
        ticket = Ticket(tracker="github", project=f"a/{number}", key="#1", url="")
        record_ticket(Store(tmp_path), only_issue(tmp_path), ticket)
        return len(night.told(IssueRaised))

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(work, range(4))) == 1
    issue = only_issue(tmp_path)
    assert (len(issue.incidents), len(issue.tickets)) == (12, 4)


def test_a_ticket_takes_the_place_of_its_attempt(tmp_path):
    Night(tmp_path).see()
    store, where = Store(tmp_path), {"tracker": "jira", "project": "QA"}
    issue = record_attempt(store, only_issue(tmp_path), Attempt(**where))
    assert len(only_issue(tmp_path).attempts) == 1
    for told in ["a"], ["a", "b"]:
        record_ticket(store, issue, Ticket(**where, key="QA-1", url="u", incidents=told))
    issue = only_issue(tmp_path)
    assert (issue.attempts, [ticket.incidents for ticket in issue.tickets]) == ((), [["a", "b"]])


@pytest.mark.parametrize(
    ("text", "complaint"), [("{", "not a valid"), ('{"format": 3}', "Upgrade")]
)
def test_an_unreadable_issue_is_named_and_never_written_over(tmp_path, text, complaint):
    path = tmp_path / "issues" / f"{Night(tmp_path).see().record.issue}.json"
    path.write_text(text)
    assert [complaint in problem for problem in list_issues(Store(tmp_path)).problems] == [True]
    with pytest.raises(GlitchwatchError, match=complaint):
        decide(tmp_path, "confirmed")
    night = Night(tmp_path)
    assert night.see()
    assert [complaint in notice.text for notice in night.told(Notice)] == [True]
    assert path.read_text() == text


def test_format_1_stays_readable(tmp_path):
    assert IssueRecord.read(FORMAT_1).model_dump(exclude_unset=True) == json.loads(
        FORMAT_1.read_text()
    )
    (tmp_path / "issues").mkdir()
    shutil.copy(FORMAT_1, tmp_path / "issues" / "3fa9c1d2.json")
    assert Night(tmp_path).see() is None  # so its signatures still mean what they did


@pytest.mark.parametrize("kind", ["missing_texture", "freeze"])
def test_a_dismissal_covers_its_whole_length_and_no_more(tmp_path, kind):
    def last(night, seconds):
        night.see(glitch(kind=kind), id=f"lasts-{seconds}", start_s=0, end_s=10, ongoing=True)
        night.run.save(Extend(f"lasts-{seconds}", seconds, 0, ongoing=False))
        run = night.finish()
        return run.incidents, run.incidents_silenced, len(night.told(IssueRaised))

    last(Night(tmp_path), 30)
    decide(tmp_path, "dismissed")
    assert [last(Night(tmp_path), seconds) for seconds in (35, 300)] == [(0, 1, 0), (1, 0, 1)]
