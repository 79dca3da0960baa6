"""What a calibration silences, and what it does not."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from glitchwatch.core.box import Box
from glitchwatch.issues import Ticket, list_issues, memory, record_ticket, set_status, undo_status
from glitchwatch.issues.signature import signature_of
from glitchwatch.issues.silencer import Silencer
from glitchwatch.issues.splitting import split
from glitchwatch.profiles.memory_file import read_memory
from glitchwatch.runs.events import IssueRaised
from glitchwatch.runs.jobs import Extend
from glitchwatch.runs.run import Run
from glitchwatch.store.folders import Pending, Store
from tests.issues.runs import CYAN, Night, glitch, issues_in, only_issue
from tests.pipeline.test_temporal import AT, FPS, KINDS, Watched, play, staged, timed  # noqa: F401

FORMAT_1 = Path(__file__).with_name("effects-1.memory")


def learned(pictures):
    return [signature_of(each) for each in Watched(timed(pictures)).incidents()]


def heard(pictures, examples):
    incidents, silencer = Watched(timed(pictures)).incidents(), Silencer((), examples)
    assert incidents
    return [each.kind for each in incidents if not silencer.issue_of(None, each)]


@pytest.fixture(name="pan")
def _pan(play):  # noqa: F811
    return play


def stop(pan, at, seconds, caption=""):
    still = cv2.putText(pan(1, at)[0], caption, (105, 20), 0, 0.4, (255, 0, 255), 2)
    return pan(AT, at - AT) + [still] * FPS * seconds + pan(4, at + 1)


def test_each_kind_is_silenced_by_its_own_example_and_no_other(pan):
    found = {kind: Watched(timed(staged(kind, pan)[0])).incidents()[0] for kind in KINDS}
    examples = {kind: signature_of(incident) for kind, incident in found.items()}
    for kind, incident in found.items():
        others = [example for other, example in examples.items() if other != kind]
        assert Silencer((), [examples[kind]]).issue_of(None, incident), kind
        assert Silencer((), [examples[kind]]).may_silence(None, incident), kind
        assert not Silencer((), others).issue_of(None, incident), kind


def test_a_black_screen_has_its_own_length(pan):
    def dark(frames):
        return pan(AT) + [pan(1)[0] * 0] * frames + pan(4, AT + frames)

    examples = learned(dark(40))
    assert [len(heard(dark(count), examples)) for count in (20, 38, 44, 70)] == [1, 0, 0, 1]


@pytest.mark.parametrize(("colour", "kinds"), [((0, 220, 10), []), ((250, 0, 250), ["flash"])])
def test_a_flash_has_its_own_colours_anywhere(pan, colour, kinds):
    pictures = pan(AT, 20)
    pictures[30][70:130, 130:230] = colour
    assert heard(pictures, learned(staged("flash", pan)[0])) == kinds


def test_a_pause_is_known_by_its_caption_and_a_rest_only_for_a_while(pan):
    paused, rested = learned(stop(pan, 40, 4, "pause")), learned(stop(pan, 40, 4))
    assert not heard(stop(pan, 60, 25, "pause"), paused)
    assert heard(stop(pan, 60, 4), paused + rested) == ["freeze"]
    assert not heard(stop(pan, 40, 15), rested)
    assert heard(stop(pan, 40, 25), rested) == ["freeze"]


@pytest.mark.parametrize(("at", "hud"), [(40, 200), (56, 0), (72, 0), (88, 0)])
def test_the_moving_edges_of_flat_tiles_are_no_caption(at, hud):
    colours = np.array([(110, 160, 230)] * 3 + [(150, 90, 40), (40, 160, 50)], np.uint8)
    level = np.random.default_rng(0).choice(colours, (9, 48)).repeat(16, 0).repeat(16, 1)

    def halt(at, seconds, hud=0):
        places = [*range(at - AT, at), *[at] * FPS * seconds, at + 1]
        pictures = [level[:, 4 * n : 4 * n + 256].copy() for n in places]
        for picture in pictures:
            picture[:16, :70] = hud
        return pictures

    assert heard(halt(at, 22, hud), learned(halt(40, 4))) == ["freeze"]


def test_the_effects_of_format_1_are_still_intended(pan):
    examples = memory.from_arrays(read_memory(FORMAT_1))
    assert sorted(each.kind for each in examples) == KINDS
    for kind in set(KINDS) - {"freeze"}:
        assert not heard(staged(kind, pan)[0], examples), kind
    assert not heard(stop(pan, 60, 4, "pause"), examples)
    assert heard(stop(pan, 60, 4), examples) == ["freeze"]


def example(incident, length_s):
    return signature_of(incident).model_copy(update={"length_s": length_s})


def test_a_repeat_is_kept_under_a_dismissed_issue_that_ends_with_the_profile(tmp_path):
    night = Night(tmp_path, intended=[example(glitch(), 2)])
    assert [night.see(glitch(level=level)) for level in ("docks", "yard")] == [None, None]
    assert (night.told(IssueRaised), night.told(Pending), night.finish().incidents) == ([], [], 0)
    issue = only_issue(tmp_path)
    assert (issue.status, len(issue.incidents)) == ("dismissed", 2)
    assert issue.silenced == issue.incidents
    assert night.see(glitch(CYAN))
    assert night.see(glitch(box=Box(0, 0.2, 1, 1), severity="high"))
    assert Night(tmp_path).see(glitch(level="docks"))


def decide(status):
    return lambda store, issue: set_status(store, issue, status)


def file(store, issue):
    record_ticket(store, issue, Ticket(tracker="jira", project="QA", key="QA-1", url=""))


def is_heard_without_saving(out, examples):
    run = Run("scan", Night(out, intended=examples).run.model, None, print, Store(out))
    return run.silencer.issue_of("Quest", glitch()) is None


@pytest.mark.parametrize("act", [*map(decide, ("new", "confirmed", "resolved")), undo_status])
def test_a_person_overrules_this_calibration_and_the_next(tmp_path, act):
    first, second = [example(glitch(), 2)], [example(glitch(), 2)]
    second[0] = second[0].model_copy(update={"kind": "flash"})  # its issue has another id
    Night(tmp_path, intended=first).see()
    act(Store(tmp_path), issue := only_issue(tmp_path))
    for examples in second, first, []:
        assert is_heard_without_saving(tmp_path, examples)
        assert Night(tmp_path, intended=examples).see().record.issue == issue.id


@pytest.mark.parametrize("act", [decide("confirmed"), decide("resolved"), file])
def test_a_calibration_does_not_hide_a_bug_that_is_on_record(tmp_path, act):
    examples = [example(glitch(), 2)]
    Night(tmp_path).see()
    act(Store(tmp_path), issue := only_issue(tmp_path))
    assert is_heard_without_saving(tmp_path, examples)
    assert Night(tmp_path, intended=examples).see().record.issue == issue.id


def test_an_incident_that_was_brought_back_stays_back(tmp_path):
    examples, store = [example(glitch(), 2)], Store(tmp_path)
    night = Night(tmp_path, intended=examples)
    night.see(glitch(level="docks"))
    night.see(glitch(level="yard"), id="real")
    _, bug = split(store, only_issue(tmp_path), ["real"])
    assert night.see(glitch(level="yard")).record.issue == bug.id
    assert night.see(glitch(level="docks")) is None
    assert Night(tmp_path).see(glitch(level="docks"))


def test_reopening_one_black_screen_leaves_one_of_another_length_silent(tmp_path):
    dark = glitch(kind="black_screen")
    night = Night(tmp_path, intended=[example(dark, 1), example(dark, 2)])
    night.see(dark, start_s=0, end_s=1)
    set_status(Store(tmp_path), only_issue(tmp_path), "new")
    assert [bool(night.see(dark, start_s=0, end_s=end_s)) for end_s in (1, 2)] == [True, False]


def test_a_damaged_issue_silences_nothing_though_nothing_is_saved(tmp_path):
    examples = [example(glitch(), 2)]
    Night(tmp_path, intended=examples).see()
    assert not is_heard_without_saving(tmp_path, examples)
    (tmp_path / f"issues/{only_issue(tmp_path).id}.json").write_text("{")
    assert is_heard_without_saving(tmp_path, examples)


def test_an_undecided_issue_gives_way_to_a_later_calibration(tmp_path):
    Night(tmp_path).see()
    assert Night(tmp_path, intended=[example(glitch(), 2)]).see() is None


@pytest.mark.parametrize(("usual_s", "silenced"), [(0.1, 0), (2, 1)])
def test_scenery_may_stay_in_view_but_a_blink_may_not(tmp_path, usual_s, silenced):
    night = Night(tmp_path, intended=[example(glitch(), usual_s)])
    night.see(start_s=0, end_s=60)
    assert night.finish().incidents_silenced == silenced


@pytest.mark.parametrize(("end_s", "heard"), [(12, 1), (30, 0), (60, 1)])
def test_a_long_black_screen_is_judged_when_it_ends(tmp_path, end_s, heard):
    dark = glitch(kind="black_screen", severity="critical")
    night = Night(tmp_path, intended=[example(dark, 30)])
    assert night.see(replace(dark, ongoing=True), id="a", start_s=0, end_s=10, ongoing=True) is None
    night.run.save(Extend("a", end_s, 0, ongoing=False))
    assert night.finish().incidents == heard
    assert [issue.status for issue in issues_in(tmp_path)] == ["new" if heard else "dismissed"]
    assert not list_issues(Store(tmp_path)).silencing  # no incident was deleted
