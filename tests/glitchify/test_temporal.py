"""Glitches in time: each label is checked against the frames that the command wrote."""

import json

import cv2
import numpy as np
import pytest

from glitchwatch.capture.files.search import Video
from glitchwatch.glitchify.batch.video_writer import VideoWriter
from glitchwatch.glitchify.temporal.effects import EFFECTS, EffectRequest, start
from glitchwatch.glitchify.temporal.history import History

FPS = 20


@pytest.fixture
def scene(game_frames):
    return cv2.convertScaleAbs(cv2.resize(game_frames[1], (128, 72)), alpha=2.5)


def pan(scene, seconds, until_s=1e9):
    """No two frames of it are alike."""
    steps = [min(index, int(until_s * FPS)) for index in range(int(seconds * FPS))]
    return [np.roll(scene, (step // 3, 5 * step), (0, 1)) for step in steps]


@pytest.fixture
def glitchify(run, tmp_path):
    def paint(pictures, *flags):
        """The labels, the copy's pictures by the number of the source's frame, and the warnings."""
        source, out = tmp_path / "in.mp4", tmp_path / "out"
        with source.open("wb") as file, VideoWriter(file, (128, 72), lossless=True) as writer:
            for index, picture in enumerate(pictures):
                writer.write(picture, index * 10**9 // FPS)
        printed = run("glitchify", source, "--out", out, "--lossless", "--json", *flags)
        entry = json.loads(printed.out)
        with Video(out / entry["path"]) as video:
            copy = {round(f.time_ns * FPS / 1e9): f.rgb() for f in video.frames()}
        assert entry["frame_count"] == len(copy)
        return entry["glitches"], copy, printed.err

    return paint


def span(label):
    return round(label["start_s"] * FPS), round(label["end_s"] * FPS)


def altered(source, copy):
    return [n for n, picture in enumerate(source) if not np.array_equal(copy.get(n), picture)]


def shown(scene, effect, seed, seconds=2):
    """In memory: the label, and each picture of the glitch beside the source's."""
    history, pictures, pairs, started = History(), pan(scene, 2.5 + seconds), [], None
    for index, picture in enumerate(pictures):
        time_s = index / FPS
        history.add(picture, time_s)
        if started and started.episode.is_over(time_s):
            return started.episode.finish(picture, time_s), pairs
        if started:
            pairs.append((picture, started.episode.show(picture, time_s)))
        elif time_s >= 2:
            started = start(EffectRequest(effect, seed, room_s=seconds), picture, time_s, history)
            pairs = [(picture, started.first)] if started else []
    raise AssertionError(f"{effect} did not start or end")


def test_each_kind_comes_once_and_nothing_changes_outside_its_label(glitchify, scene):
    source = pan(scene, 30)
    labels, copy, _ = glitchify(source, "--kind", "temporal", "--every", "5s", "--no-masks")
    assert sorted(label["kind"] for label in labels) == sorted(
        effect.removeprefix("adjacent_") for effect in EFFECTS
    )
    changed = set(altered(source, copy))
    for label in labels:
        first, last = span(label)
        stall = label["kind"] in ("freeze", "hitch")
        assert {first + stall, last - stall} <= changed
        changed -= set(range(first, last + 1))
    assert not changed


def test_a_hitch_is_a_gap_in_the_timestamps(glitchify, scene):
    source = pan(scene, 3)
    [label], copy, _ = glitchify(source, "--kind", "hitch", "--at", "1.5", "--lasts", "0.4")
    assert span(label) == (30, 38)
    assert sorted(copy) == [*range(31), *range(38, 60)]
    assert altered(source, copy) == list(range(31, 38))


def test_a_freeze_holds_its_first_picture_for_three_seconds_at_least(scene):
    forms = set()
    for seed in range(6):
        label, pairs = shown(scene, "freeze", seed, seconds=6)
        forms.add(label.form)
        assert label.end_s - label.start_s >= 3
        held = None if label.form == "gap" else pairs[0][0]
        assert all(each.pixels is held for _, each in pairs[1:])
    assert forms == {"gap", "repeat"}


@pytest.mark.parametrize("kind", ["freeze", "hitch", "adjacent_tearing"])
def test_a_still_scene_cannot_freeze_hitch_or_tear(glitchify, scene, kind):
    source = [scene] * 6 * FPS
    labels, copy, warned = glitchify(source, "--kind", kind, "--at", "1.5")
    assert (labels, altered(source, copy)) == ([], [])
    assert "Nothing could be seen at 1.50 s" in warned


def test_a_freeze_is_not_labelled_if_the_scene_stops_with_it(glitchify, scene):
    labels, _, warned = glitchify(pan(scene, 6, until_s=1.5), "--kind", "freeze", "--at", "1.5")
    assert labels == []
    assert "not labelled" in warned


def test_a_freeze_that_the_video_has_no_room_for_is_left_out(glitchify, scene):
    source = pan(scene, 4)
    labels, copy, _ = glitchify(source, "--kind", "freeze", "--at", "1.5")
    assert (labels, altered(source, copy)) == ([], [])


def test_a_dark_scene_cannot_go_black(glitchify, scene):
    assert glitchify(pan(scene // 16, 4), "--kind", "black_screen", "--at", "1")[0] == []


def test_a_black_screen_is_black_but_for_an_overlay(scene):
    for seed in range(8):
        label, pairs = shown(scene, "black_screen", seed)
        assert all((each.pixels.max(axis=2) <= 16).mean() > 0.98 for _, each in pairs)
        assert label.end_s - label.start_s >= 0.4


def test_a_flash_is_one_or_two_frames_whole_or_in_part(scene):
    flashes = [shown(scene, "flash", seed, seconds=0.3) for seed in range(0, 240, 8)]
    assert {len(pairs) for _, pairs in flashes} == {1, 2}
    assert {pairs[0][1].mask.all() for _, pairs in flashes} == {True, False}
    assert len({label.form for label, _ in flashes}) >= 6
    assert min(label.area for label, _ in flashes) >= 0.03


def test_flicker_keeps_changing_a_place_and_leaves_the_rest(scene):
    forms = set()
    for seed in range(0, 160, 8):
        label, pairs = shown(scene, "flicker", seed)
        forms.add(label.form)
        masks = [each.mask if each else np.zeros((72, 128), bool) for _, each in pairs]
        if label.kind == "flicker":
            assert np.count_nonzero(np.diff(masks, axis=0), axis=0).max() >= 3
        for picture, each in pairs:
            assert not each or np.array_equal(each.pixels[~each.mask], picture[~each.mask])
    assert len(forms) >= 4
    assert "z_fighting" in forms


def test_a_tear_has_the_frame_before_above_its_seam(glitchify, scene):
    source = pan(scene, 3)
    [label], copy, _ = glitchify(source, "--kind", "adjacent_tearing", "--at", "1", "--lasts", "1")
    assert (label["kind"], len(label["frames"]) > 10) == ("tearing", True)
    for seen in label["frames"]:
        n, row = seen["frame"], round(seen["box"][3] * 72)
        assert np.array_equal(copy[n], np.vstack([source[n - 1][:row], source[n][row:]]))


def test_single_frames_have_their_area_and_avoid_round_times(glitchify, scene):
    source = pan(scene, 8)
    flags = "--lasts", "frame", "--every", "1s", "--min-area", "0.05", "--no-masks"
    labels, copy, _ = glitchify(source, *flags)
    frames = [span(label)[0] for label in labels]
    assert altered(source, copy) == frames == [span(label)[1] for label in labels]
    assert len(frames) == 8
    assert len({frame % (FPS // 5) for frame in frames}) > 1
    for label, n in zip(labels, frames, strict=True):
        assert 0.05 <= label["area"] <= (copy[n] != source[n]).any(axis=2).mean() + 1e-4


def test_the_seed_decides(glitchify, scene):
    def labels(seed):
        return glitchify(pan(scene, 3), "--kind", "flash", "--seed", seed, "--no-masks")[0]

    assert labels(1) == labels(1) != labels(2)
