import json
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from glitchwatch.store import folders
from glitchwatch.store.folders import Pending, Store
from glitchwatch.store.notes import add_note
from glitchwatch.store.record import IncidentRecord
from tests.sdk.listener import DEADLINE_S

RECORD = IncidentRecord.read(Path(__file__).parents[1] / "store" / "incident-1.json")
OLD, NEW = "20260314-153012-3fa9c1d2", "20260314-153013-90be1c02"


def write(folder, later_s, **changes):
    changes |= {"id": folder.name, "wall_time": RECORD.wall_time + timedelta(seconds=later_s)}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "incident.json").write_text(RECORD.model_copy(update=changes).to_json())


@pytest.fixture
def out(tmp_path):
    for later_s, name in enumerate([OLD, NEW]):
        write(tmp_path / "glitchwatch-out" / "incidents" / name, later_s)
    return tmp_path / "glitchwatch-out"


def notes(out, name):
    fields = json.loads((out / "incidents" / name / "incident.json").read_text())
    return [note["text"] for note in fields["notes"]]


def test_notes_go_to_the_latest_incident_or_the_one_named(glitchwatch, out):
    code, output, _ = glitchwatch("note", "the", "door", "flickers")
    assert (code, NEW in output) == (0, True)
    for which in (OLD, "3fa9c1d2", f"{out}/incidents/{OLD}/"):
        assert glitchwatch("note", "# José\n<b>@all", "--id", which)[0] == 0
    assert (notes(out, NEW), notes(out, OLD)) == (["the door flickers"], ["# José\n<b>@all"] * 3)
    report = (out / "incidents" / OLD / "report.md").read_text(encoding="utf-8")
    assert report.count("`# José\\n<b>@all`") == 3
    (note,) = json.loads(glitchwatch("incidents", "--json")[1].splitlines()[-1])["notes"]
    age = datetime.now().astimezone() - datetime.fromisoformat(note["time"])
    assert 0 <= age.total_seconds() < 600


@pytest.mark.parametrize(("earlier_s", "is_meant"), [(5, True), (7200, True), (86_400, False)])
def test_a_note_goes_to_the_testers_clip_unless_that_is_of_another_day(out, earlier_s, is_meant):
    write(out / "incidents" / "an earlier clip", -earlier_s - 60, kind="manual")
    write(out / "incidents" / "mine", -earlier_s, kind="manual")
    saved = add_note(Store(out), None, "the door", pytest.fail)
    assert saved.folder.name == ("mine" if is_meant else NEW)


def test_a_freeze_that_is_still_being_recorded_does_not_take_the_note(out):
    write(out / "incidents" / "mine", 5, kind="manual")
    Store(out).announce(Pending("late", "freeze", None, None, RECORD.wall_time + timedelta(0, 9)))
    add_note(Store(out), None, "the door", pytest.fail)
    assert notes(out, "mine") == ["the door"]


def test_a_renamed_folder_and_a_legacy_code_page_are_no_obstacle(glitchwatch, out):
    (out / "incidents" / OLD).rename(out / "incidents" / "the bad one")
    for which in (OLD, "the bad one"):
        assert glitchwatch("note", os.fsdecode(b"caf\xe9"), "--id", which)[0] == 0
    assert len(notes(out, "the bad one")) == 2


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([" "], "empty"),
        (["x" * 4001], "Shorten it"),
        (["x", "--id", "2"], f'2 incidents match "2". Give one of these:\n  {OLD}'),
        (["x", "--id", "../.."], "has no incident"),
        (["x", "--id", ""], "has no incident"),
        (["x", "--out", "elsewhere"], "has no incidents"),
    ],
)
def test_a_wrong_note_changes_nothing(glitchwatch, out, arguments, complaint):
    code, _, errors = glitchwatch("note", *arguments)
    assert (code, complaint in errors, notes(out, OLD) + notes(out, NEW)) == (2, True, [])


def test_an_incident_from_a_later_release_is_left_alone(glitchwatch, out):
    (out / "incidents" / NEW / "incident.json").write_text('{"format": 2}')
    for flags in (["--id", NEW], []):
        code, _, errors = glitchwatch("note", "x", *flags)
        assert ("Upgrade glitchwatch" in errors, code) == (True, 2 if flags else 0)


@pytest.mark.parametrize("stage", ["recording", "being renamed", "lost"])
def test_a_note_waits_for_an_incident_that_is_pending(out, stage):
    store, draft, waiting = Store(out), out / ".unfinished" / "newest", threading.Event()
    if stage == "being renamed":
        write(draft, 9)
    else:
        store.announce(Pending("newest", "manual", None, None, RECORD.wall_time + timedelta(1)))
    with ThreadPoolExecutor(1) as pool:
        adding = pool.submit(add_note, store, None, "mine", lambda _: waiting.set())
        assert waiting.wait(DEADLINE_S)
        if stage == "lost":
            shutil.rmtree(draft)
            assert "never saved" in str(adding.exception(DEADLINE_S))
        else:
            if stage == "recording":
                write(draft, 9)
            draft.rename(out / "incidents" / "newest")
            assert adding.result(DEADLINE_S).record.notes[0].text == "mine"
    assert notes(out, NEW) == []


def test_a_note_in_the_middle_of_the_daemons_update_loses_neither(out, monkeypatch):
    render, adding = folders.bug_report.render, []

    def interrupted(*arguments):  # the daemon has read the record, and not yet written it
        monkeypatch.undo()
        adding.append(threading.Thread(target=add_note, args=[Store(out), NEW, "mine", print]))
        adding[0].start()
        adding[0].join(1)
        return render(*arguments)

    monkeypatch.setattr(folders.bug_report, "render", interrupted)
    Store(out).update_end(NEW, 99.0, 2970, True)
    adding[0].join(DEADLINE_S)
    assert (notes(out, NEW), Store(out).listing().incidents[1].record.end_s) == (["mine"], 99)
    Store(out).update_end(NEW, 101.0, 3030, False)
    assert "`mine`" in (out / "incidents" / NEW / "report.md").read_text(encoding="utf-8")
