"""A merge or a split holds for later incidents, whatever happens to the folder, until undone."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from glitchwatch.core.box import Box
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues import Ticket, catalogue, find_issue, record_ticket, set_status, splitting
from glitchwatch.issues.assigner import IssueAssigner
from glitchwatch.issues.decisions import decide
from glitchwatch.issues.merging import merge
from glitchwatch.issues.remarks import Remarks
from glitchwatch.issues.undo import undo
from glitchwatch.store.folders import Store
from tests.conftest import DATA
from tests.issues.runs import BLACK, CYAN, Night, glitch, issues_in, only_issue

CRASH = {"cause": "exit", "exit_status": 3, "log": "FATAL: no shader"}
NOISE = np.random.default_rng(0).integers(0, 90, (96, 160, 3), np.uint8)
NEARBY = Box(0.45, 0.2, 0.95, 0.75)


class Folder:
    def __init__(self, out):
        self.out, self.store, self.night = out, Store(out), Night(out)

    def see(self, *incidents, **fields):
        """Gives their records, from a run that was going on all along."""
        return [self.night.see(each, **fields).record for each in incidents]

    def later(self, *incidents):
        """Gives their issues, in a new run with no index."""
        (self.out / "index.sqlite").unlink(missing_ok=True)
        night = Night(self.out)
        return [saved and saved.record.issue for saved in map(night.see, incidents)]

    def issue(self, record):
        return find_issue(self.store, record.issue)

    def merge(self, *records):
        return merge(self.store, list(map(self.issue, records))).issue

    def split(self, *records):
        return splitting.split(self.store, self.issue(records[0]), [r.id for r in records])[1]

    def undo(self, id_):
        undo(self.store, [(find_issue(self.store, id_), None)])

    def sizes(self):
        return {issue.id: len(issue.incidents) for issue in issues_in(self.out)}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.mark.parametrize("other", [glitch(BLACK), glitch(kind="freeze"), glitch(level="yard")])
def test_a_merge_holds_for_either_member_and_an_undo_returns_the_later_ones(folder, other):
    one = glitch(level="docks")
    a, b = folder.see(one, other)
    folder.merge(a, b)
    assert [r.issue for r in folder.see(other)] + folder.later(one, other) == [a.issue] * 3
    assert folder.sizes() == {a.issue: 5}
    folder.undo(b.issue)
    assert folder.sizes() == {a.issue: 2, b.issue: 3}
    assert [record.issue for record in folder.see(one, other)] == [a.issue, b.issue]


@pytest.mark.parametrize(
    ("stays", "goes"),
    [(glitch(), glitch(box=NEARBY)), (glitch(kind="hitch"), glitch(kind="hitch", scene=NOISE))],
)
@pytest.mark.parametrize("is_asked_by_new", [False, True])
def test_a_split_holds_for_both_sides_until_it_is_undone(folder, stays, goes, is_asked_by_new):
    old, moved = folder.see(stays, goes)
    assert old.issue == moved.issue
    new = folder.split(moved)
    assert [record.issue for record in folder.see(goes, stays)] == [new.id, old.issue]
    assert folder.later(goes, stays) == [new.id, old.issue]
    folder.undo(new.id if is_asked_by_new else old.issue)
    assert (folder.later(goes), folder.sizes()) == ([old.issue], {old.issue: 7})


def test_what_is_as_like_one_side_as_the_other_stays(folder):
    for incident, fields in (glitch(), {}), (None, {"crash": CRASH}):
        old, moved = folder.see(incident, incident, **fields)
        folder.split(moved)
        assert folder.see(incident, **fields)[0].issue == old.issue


def test_a_dismissal_covers_a_merge_and_spares_what_is_split_off(folder):
    hitches = glitch(kind="hitch"), glitch(kind="hitch", scene=NOISE)
    a, b, c = folder.see(glitch(), *hitches)
    set_status(folder.store, folder.merge(a, b), "dismissed")
    assert folder.later(glitch(), *hitches) == [None] * 3
    new = folder.split(c)
    assert folder.later(glitch(), *hitches) == [None, None, new.id]
    assert not IssueAssigner(folder.store).silencer.may_silence("Quest", hitches[1])
    assert folder.see(None, crash=CRASH)


def test_merges_and_splits_nest(folder):
    a, b, c = folder.see(glitch(), glitch(BLACK), glitch(CYAN))
    folder.merge(b, c)
    folder.merge(a, b)
    new = folder.split(c)
    assert folder.later(glitch(BLACK), glitch(CYAN)) == [a.issue, new.id]
    merge(folder.store, [new, folder.issue(a)])
    assert folder.later(glitch(), glitch(CYAN)) == [new.id] * 2
    for id_ in (new.id, a.issue, a.issue, b.issue):
        folder.undo(id_)
    assert [folder.issue(one).incidents[0].record.id for one in (a, b, c)] == [a.id, b.id, c.id]


def test_a_merge_loses_no_decision_ticket_or_note(folder):
    a, b = folder.see(glitch(), glitch(BLACK))
    ticket = Ticket(tracker="jira", project="QA", key="QA-1", url="")
    stale = set_status(folder.store, folder.issue(b), "confirmed", note="On AMD")
    set_status(folder.store, folder.issue(a), "dismissed")
    with pytest.raises(GlitchwatchError, match="would silence it"):
        folder.merge(a, b)
    folder.undo(a.issue)
    record_ticket(folder.store, stale, ticket)
    whole = folder.merge(a, b)
    assert (whole.status, whole.notes[0].note, len(whole.tickets)) == ("confirmed", "On AMD", 1)
    with pytest.raises(GlitchwatchError, match=f"merged into {a.issue}"):
        set_status(folder.store, stale, "dismissed")
    record_ticket(folder.store, stale, ticket.model_copy(update={"incidents": [a.id]}))
    folder.undo(a.issue)
    assert (folder.issue(a).status, folder.issue(a).tickets) == ("new", ())
    assert (folder.issue(b).status, folder.issue(b).tickets[0].incidents) == ("confirmed", [a.id])


def test_a_split_is_not_undone_over_later_decisions(folder):
    old, moved = folder.see(glitch(), glitch())
    set_status(folder.store, folder.split(moved), "confirmed")
    with pytest.raises(GlitchwatchError, match="changed since it was split off"):
        folder.undo(old.issue)


def test_a_kill_just_after_the_deciding_write_leaves_nothing_half_done(folder, monkeypatch):
    a, moved, b = folder.see(glitch(), glitch(box=NEARBY), glitch(BLACK))
    unmarked = catalogue.path_of(folder.store, b.issue).read_bytes()
    folder.merge(a, b)
    catalogue.path_of(folder.store, b.issue).write_bytes(unmarked)
    monkeypatch.setattr(splitting, "relabel", lambda *_: None)
    new = folder.split(moved)
    assert folder.sizes() == {a.issue: 2, new.id: 1}
    assert folder.later(glitch(BLACK), glitch(box=NEARBY)) == [a.issue, new.id]


def test_many_are_decided_together_or_not_at_all(folder):
    a, b = folder.see(glitch(), glitch(BLACK))
    issues = [folder.issue(a), folder.issue(b)]
    catalogue.path_of(folder.store, b.issue).write_text("{")
    with pytest.raises(GlitchwatchError, match="not a valid"):
        decide(folder.store, issues, "dismissed")
    assert folder.issue(a).history == ()


def test_runs_that_are_saving_meanwhile_lose_nothing(folder):
    a, b = folder.see(glitch(), glitch(BLACK))

    def work(number):
        night = Night(folder.out)
        for step in range(3):
            night.see(glitch(BLACK))
            if (number, step) == (0, 1):
                folder.merge(a, b)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert len(only_issue(folder.out).incidents) == 11


def test_a_released_folder_gets_format_2_only_where_it_needs_it(tmp_path):
    store = Store(shutil.copytree(DATA / "released" / "0ccd020" / "out", tmp_path / "out"))

    def formats():
        return [json.loads(p.read_bytes())["format"] for p in sorted(store.out.glob("issues/*"))]

    before = issues_in(store.out)
    decide(store, before, "confirmed")
    assert formats() == [1, 1]
    merge(store, before, Remarks(title="One bug"))
    assert (formats(), only_issue(store.out).title) == ([2, 2], "One bug")
    undo(store, [(before[0], None)])
    assert [i.incidents for i in issues_in(store.out)] == [i.incidents for i in before]
