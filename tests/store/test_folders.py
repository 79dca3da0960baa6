import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

import glitchwatch
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.runs.recorder import Origin
from glitchwatch.runs.run import now
from glitchwatch.scanning.file import BlockingStream
from glitchwatch.scanning.on_demand_ring import OnDemandRing
from glitchwatch.scanning.recording import FileRecording
from glitchwatch.store import author
from glitchwatch.store.folders import Pending, Store
from glitchwatch.store.record import IncidentRecord, Source
from glitchwatch.system import atomic
from tests.daemon.rig import make_run
from tests.pipeline.scene import frames

FORMAT_1 = Path(__file__).with_name("incident-1.json")


def save_two(out, game="Quest", name="a.mp4"):
    run, origin = make_run(out), Origin(Source(type="video", name=name, stream=1), game)
    shown = list(frames(4, [range(2, 3), range(14, 15)], fps=5))
    rereader = SimpleNamespace(frame=lambda moment: shown[moment.sequence])
    recording = FileRecording(run, origin, OnDemandRing(rereader, run.model.profile.clips))
    with closing(BlockingStream(run, origin, recording)) as stream:
        for frame in shown:
            stream.feed(frame)
        stream.end()
    return [Path(found["folder"]) for found in recording.incidents]


def listed(out):
    return sorted(saved.folder for saved in Store(out).listing().incidents)


def indexed(out):
    with closing(sqlite3.connect(out / "index.sqlite")) as database:
        return database.execute("SELECT count(*) FROM incidents").fetchone()[0]


def drop_table(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("DROP TABLE incidents")


@pytest.mark.parametrize(
    "damage",
    [
        Path.unlink,
        drop_table,
        lambda path: path.write_bytes(b"not a database" * 99),
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
    ],
)
def test_a_damaged_index_is_rebuilt_by_the_next_reader_or_writer(tmp_path, damage):
    saved = save_two(tmp_path)
    damage(tmp_path / "index.sqlite")
    assert listed(tmp_path) == sorted(saved)
    assert indexed(tmp_path) == 2
    damage(tmp_path / "index.sqlite")
    save_two(tmp_path, name="b.mp4")
    assert indexed(tmp_path) == 4


def test_listing_works_where_no_index_can_be_kept(tmp_path):
    (tmp_path / "index.sqlite").mkdir()
    assert sorted(save_two(tmp_path)) == listed(tmp_path)


def test_the_index_follows_folders_that_are_moved_edited_or_deleted(tmp_path):
    kept, deleted = save_two(tmp_path)
    shutil.rmtree(deleted)
    kept = kept.rename(kept.with_name("the bad one"))
    assert listed(tmp_path) == [kept]
    fields = json.loads((kept / "incident.json").read_text())
    (kept / "incident.json").write_text(json.dumps(fields | {"build": "2", "note": "mine"}))
    assert Store(tmp_path).listing().incidents[0].record.build == "2"
    assert Store(tmp_path).update_end(kept.name, 9, 45, False).record.note == "mine"
    assert Store(tmp_path).update_end(deleted.name, 9, 45, False) is None


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("{", "not a valid"), ("[]", "not a valid"), ('{"format": 2}', "Upgrade glitchwatch")],
)
def test_an_unreadable_incident_is_named_and_the_rest_listed(tmp_path, text, complaint):
    good, bad = save_two(tmp_path)
    (bad / "incident.json").write_text(text)
    listing = Store(tmp_path).listing()
    assert [saved.folder for saved in listing.incidents] == [good]
    assert [bad.name in p and complaint in p for p in listing.problems] == [True]


def test_format_1_stays_readable_and_keeps_its_fields(tmp_path):
    fields = json.loads(FORMAT_1.read_text())
    read = json.loads(IncidentRecord.read(FORMAT_1).to_json())
    assert {name: read[name] for name in fields} == fields
    assert not any(read[name] for name in read.keys() - fields.keys())  # later fields are empty
    assert set(json.loads((save_two(tmp_path)[0] / "incident.json").read_text())) >= set(fields)


def test_a_games_text_stays_text(tmp_path):
    game = "../`<b>x</b>`\n# \x1b[31m'; DROP TABLE incidents; --"
    folder, _ = save_two(tmp_path, game, name=os.fsdecode(b"caf\xe9.mp4"))
    assert folder.parent == tmp_path / "incidents"
    assert [saved.record.game for saved in Store(tmp_path).listing().incidents] == [game] * 2
    report = (folder / "report.md").read_text(encoding="utf-8")
    assert "`` ../`<b>x</b>`\\n# \\x1b[31m'; DROP TABLE incidents; -- ``" in report


def test_an_unusable_out_is_refused_at_once(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(GlitchwatchError, match="Give --out a folder"):
        Store(tmp_path / "file").prepare()


def test_what_a_killed_run_left_is_cleared_but_not_a_live_runs(tmp_path):
    old, fresh = tmp_path / ".unfinished" / "old", tmp_path / ".unfinished" / "fresh"
    old.mkdir(parents=True)
    fresh.mkdir()
    os.utime(old, (0, 0))
    Store(tmp_path).prepare()
    assert (old.exists(), fresh.exists()) == (False, True)


def test_an_incident_is_pending_only_while_its_process_may_be_alive(tmp_path, monkeypatch):
    store, pending = Store(tmp_path), Pending("new", "manual", None, None, now())
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as daemon:
        with monkeypatch.context() as patch:
            patch.setattr(os, "getpid", lambda: daemon.pid)
            store.announce(pending)
        assert list(store.pending()) == [pending]
        daemon.kill()
    assert not list(store.pending())
    monkeypatch.setattr(author, "_machine", lambda: "another, which shares the folder")
    assert list(store.pending()) == [pending]


def test_a_rename_that_windows_refuses_for_a_moment_is_tried_again(tmp_path, monkeypatch):
    refusals, replace = [PermissionError()] * 2, Path.replace

    def held_open(source, target):
        if refusals:
            raise refusals.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", held_open)
    atomic.write_atomically(tmp_path / "a.json", b"{}")
    assert [path.name for path in tmp_path.iterdir()] == ["a.json"]


def test_opencv_is_never_given_a_path():
    """Field report 20: on Windows it fails silently on any that is not ASCII."""
    sources = Path(glitchwatch.__file__).parent.rglob("*.py")
    texts = {path.name: path.read_text(encoding="utf-8") for path in sources}
    assert not [name for name, text in texts.items() if ".imread(" in text or ".imwrite(" in text]
