"""The fitted likeness, where it runs, and what becomes of issues that were stored without it."""

import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from glitchwatch.core.box import Box
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues import catalogue, distance, set_status, signature
from glitchwatch.issues.likeness import covers
from glitchwatch.issues.merging import merge
from glitchwatch.issues.signature import quick_signature_of, signature_of
from glitchwatch.issues.splitting import split
from glitchwatch.issues.undo import undo
from glitchwatch.runs import saver
from glitchwatch.runs.events import Notice
from glitchwatch.runs.run import Run
from glitchwatch.scanning.recording import FileRecording
from glitchwatch.store.folders import Store
from tests.conftest import DATA
from tests.daemon.rig import make_run
from tests.issues.runs import BLACK, CYAN, Night, glitch, issues_in, only_issue

RELEASED = DATA / "released" / "0ccd020" / "out"


@pytest.fixture
def backbone_calls(monkeypatch):
    calls, real = [], signature.features_of
    monkeypatch.setattr(signature, "features_of", lambda *both: calls.append(1) or real(*both))
    return calls


@pytest.fixture
def as_released(monkeypatch):
    """Saves incidents with signatures of version 1."""

    def see(out, *incidents):
        with monkeypatch.context() as patched:
            patched.setattr(saver, "signature_of", quick_signature_of)
            return [Night(out).see(each) for each in incidents]

    return see


def versions(out):
    """Of every signature in the issues' files, but for the leftover files of merged issues."""
    found = []
    for path in out.glob("issues/*.json"):
        if not json.loads(text := path.read_text()).get("merged_into"):
            json.loads(text, object_hook=lambda each: found.append(each.get("version")))
    return set(found) - {None}


def test_the_shipped_fit_weighs_every_part():
    fit = distance.shipped_fit()
    assert tuple(fit.with_features.weights) == distance.PARTS
    assert fit.with_features.repeat <= fit.with_features.same_bug


def test_a_repeat_may_have_moved_but_is_on_the_same_thing(game_frames):
    scene, box = game_frames[0], Box(0.6, 0.7, 0.8, 0.95)
    first = signature_of(glitch(box=box, scene=scene))
    turned = np.roll(scene, -scene.shape[1] // 20, axis=1)
    assert covers(first, signature_of(glitch(box=Box(0.55, 0.7, 0.75, 0.95), scene=turned)))
    assert not covers(first, signature_of(glitch(box=Box(0.1, 0.05, 0.3, 0.3), scene=scene)))


@pytest.mark.parametrize(
    "incident", [replace(glitch(), before=None), glitch(None, kind="missing_texture")]
)
def test_a_glitch_with_no_clean_frame_or_no_change_repeats_itself(incident):
    assert covers(signature_of(incident), signature_of(incident))


def test_the_backbone_runs_only_when_an_incident_is_saved(tmp_path, backbone_calls):
    Night(tmp_path).see()
    set_status(Store(tmp_path), only_issue(tmp_path), "dismissed")
    run = Night(tmp_path).run
    assert [run.silencer.may_silence("Quest", each) for each in (glitch(), glitch(BLACK))] == [
        True,
        False,
    ]
    assert len(backbone_calls) == 1


def test_a_scan_that_saves_nothing_describes_a_lasting_incident_once(tmp_path, backbone_calls):
    Night(tmp_path).see()
    set_status(Store(tmp_path), only_issue(tmp_path), "dismissed")
    run = Run("scan", make_run(None).model, None, [].append, Store(tmp_path))
    recording = FileRecording(run, SimpleNamespace(game="Quest"))
    for _ in range(5):
        recording.track([replace(glitch(), ongoing=True)])
    recording.close()
    assert (recording.incidents, len(backbone_calls)) == ([], 2)


def test_an_incident_is_saved_and_grouped_without_the_backbone(tmp_path, monkeypatch):
    def refuse(*_):
        raise GlitchwatchError("dinov2.onnx cannot be loaded.")

    night = Night(tmp_path)
    first = night.see()
    monkeypatch.setattr(signature, "features_of", refuse)
    assert night.see().record.issue == first.record.issue
    assert ["less exactly" in notice.text for notice in night.told(Notice)] == [True]


@pytest.mark.parametrize("lost", ["", "frame.png", "before.jpg"])
def test_a_dismissal_of_the_release_goes_on_silencing(tmp_path, lost):
    store = Store(out := shutil.copytree(RELEASED, tmp_path / "out"))
    (issue,) = (each for each in issues_in(out) if each.kind == "missing_texture")
    set_status(store, issue, "dismissed")
    history, saved = catalogue.read(store, issue.id).history, issue.incidents[0]
    worst, before = (
        np.array(Image.open(saved.folder / name)) for name in ("frame.png", "before.jpg")
    )
    again = glitch(box=Box(*saved.record.box), scene=before)
    again.worst.pixels[:] = worst
    for path in out.glob(f"incidents/*/{lost}") if lost else ():
        path.write_bytes(b"damaged")
    night = Night(out, game="Doom")
    assert night.see(again) is None
    assert night.see(glitch(CYAN, scene=before))
    stored = catalogue.read(store, issue.id)
    assert ([each.version for each in stored.examples], stored.history) == (
        [1 if lost else 2],
        history,
    )


def test_merges_and_splits_are_described_again_and_still_hold(tmp_path, as_released):
    store, nearby = Store(tmp_path), glitch(box=Box(0.45, 0.2, 0.95, 0.75))
    first, moved, _ = as_released(tmp_path, glitch(), nearby, glitch(BLACK))
    whole = merge(store, issues_in(tmp_path)).issue
    new = split(store, whole, [moved.record.id])[1]
    assert versions(tmp_path) == {1}
    night = Night(tmp_path)
    later = [night.see(each).record.issue for each in (glitch(), nearby, glitch(BLACK))]
    assert later == [first.record.issue, new.id, first.record.issue]
    assert versions(tmp_path) == {2}
    undo(store, [(new, None)])
    assert len(only_issue(tmp_path).incidents) == 6


def test_a_split_withdraws_an_example_that_was_described_again(tmp_path, as_released):
    store = Store(tmp_path)
    _, moved = as_released(tmp_path, glitch(), glitch(box=Box(0.45, 0.2, 0.95, 0.75)))
    Night(tmp_path).see()
    old = split(store, only_issue(tmp_path), [moved.record.id])[0].issue
    looks = [each.look for each in catalogue.read(store, old.id).examples]
    assert moved.record.signature.look not in looks
