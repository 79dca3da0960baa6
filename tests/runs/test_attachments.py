import os
import zipfile
from dataclasses import replace

import pytest

from glitchwatch.clips import clip
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.incident import Marker
from glitchwatch.issues import find_issue
from glitchwatch.issues.quota import Quota
from glitchwatch.profiles.file import read_profile
from glitchwatch.profiles.profile import AttachRules, Profile
from glitchwatch.report.filing import writeup
from glitchwatch.runs.attachments import KEY, Wanted, named_in, pack
from glitchwatch.sdk import Client, protocol
from glitchwatch.store.folders import Store
from tests.daemon.network import guarded, key_of, make_keys, relaying
from tests.daemon.rig import running, until
from tests.issues.test_quota import fill
from tests.pipeline.scene import frames, picture

RULES = AttachRules(folders=("saves",))


@pytest.fixture
def saves(tmp_path):
    (folder := tmp_path / "saves").mkdir()
    (folder / "one.sav").write_text("first")
    (tmp_path / "private.txt").write_text("private")
    return folder


def unpacked(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def packed(saves, *named, rules=RULES, is_remote=False):
    target = saves.parent / "files.zip"
    listed = pack(Wanted(rules, saves.parent, named, is_remote), target)
    return unpacked(target) if target.exists() else {}, [file.problem for file in listed]


def test_a_sender_gets_nothing_outside_the_profiles_folders(saves, tmp_path):
    (saves / "link").symlink_to(tmp_path / "private.txt")
    (saves / "up").symlink_to(tmp_path)
    (saves / "loop").symlink_to(saves / "loop")
    (tmp_path / "saves-2").mkdir()
    (tmp_path / "saves-2/two.sav").write_text("private")
    os.mkfifo(saves / "pipe")
    names = "../private.txt", str(tmp_path / "private.txt"), "../saves-2/two.sav", "link", "loop"
    contents, problems = packed(saves, *names, "up/private.txt", "pipe", ".", "*", "a\0", "gone")
    assert (contents, len(problems), all(problems)) == ({}, 11, True)
    assert packed(saves, str(saves / "one.sav"), rules=AttachRules())[0] == {}
    assert packed(saves, "one.sav", is_remote=True)[0] == {}


def test_each_is_copied_once_under_a_name_of_its_own_and_within_the_limit(saves):
    (saves / "old [1]").mkdir()
    (saves / "old [1]/One.sav").write_text("second")
    (saves / "old [1]/older.sav").write_text("third")
    os.utime(saves / "old [1]/older.sav", (0, 0))
    (saves / "large").write_text("x" * 16)
    rules = AttachRules(("saves/old [1]/*.sav", "*.nothing"), ("saves",), max_bytes=20)
    contents, problems = packed(saves, "one.sav", str(saves / "one.sav"), "large", rules=rules)
    assert contents == {"one.sav": "first", "2-One.sav": "second"}
    assert "max_mb" in problems[1] and problems[2:] == [None, "no such file was there"]


def test_the_context_and_the_last_marker_of_each_name_name_files():
    said = [("saved", "old"), ("replay", ["a", 7, {}]), ("saved", "new"), ("other", None)]
    markers = [Marker(name, 0, 0, {KEY: value}) for name, value in said]
    assert named_in({KEY: "level"}, markers) == ("level", "new", "a")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("files = 'a.sav'", r'nearest valid value is \["a.sav"\]'),
        (r'folders = ["C:\new"]', "single quotes"),
        ("max_mb = 500", "from 0 to 100"),
    ],
)
def test_a_mistake_in_the_profile_is_explained(tmp_path, line, said):
    (tmp_path / "game.toml").write_text(f"[attach]\n{line}")
    with pytest.raises(GlitchwatchError, match=said):
        read_profile(tmp_path / "game.toml")


def allow(rig, saves):
    run = rig.daemon.run
    run.model = replace(run.model, profile=Profile(attach=AttachRules(folders=(str(saves),))))


def test_a_file_is_copied_when_the_glitch_is_found_and_outlasts_a_failed_clip(
    saves, tmp_path, monkeypatch
):
    monkeypatch.setattr(clip, "_write", lambda *_: 1 / 0)
    with running(tmp_path / "out") as rig:
        allow(rig, saves)
        game = rig.sender()
        game.send(protocol.Marker, "saved", {KEY: "one.sav"})
        rig.play(game, frames(3, [range(10, 15)], fps=10))
        until(lambda: list(rig.store.out.glob(".unfinished/*/files.zip")))
        (saves / "one.sav").write_text("overwritten")
        rig.stop()
    (saved,) = rig.saved()
    assert unpacked(saved.folder / "files.zip") == {"one.sav": "first"}
    assert "- `one.sav`: `5 bytes`" in (saved.folder / "report.md").read_text()
    best = find_issue(rig.store, saved.record.issue).best
    assert "files.zip" in [file.path.name for file in writeup.evidence(best)]


def test_a_rig_names_no_file_even_in_an_allowed_folder(saves, tmp_path):
    keys = make_keys(tmp_path / "keys")
    with guarded(keys, tmp_path / "out") as rig:
        allow(rig, saves)
        with relaying(rig.daemon.address, key_of(keys)) as relay, Client(relay.address) as client:
            client.set_context({KEY: "one.sav"})
            until(lambda: client.send(picture()) and any(s.latest for s in rig.daemon.status()))
            rig.daemon.save_manual_clip()
            until(lambda: any("another machine" in text for text in rig.problems()))
        rig.stop()
    assert not list(rig.store.out.rglob("files.zip"))


def test_the_quota_counts_them_and_takes_a_repeats_first(tmp_path):
    saved = fill(tmp_path, 2)
    for each in saved:
        (each.folder / "files.zip").write_bytes(bytes(2_000_000))
    Quota(Store(tmp_path, 3_500_000)).keep()
    pruned = [each.record.pruned for each in Store(tmp_path).listing().incidents]
    assert sorted(pruned) == [[], ["files.zip"]]
