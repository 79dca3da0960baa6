"""The real injector, in a real OpenGL program, on a real X server."""

import contextlib
import json
import os
import random
import re
import subprocess

import av
import numpy as np
import pytest

from glitchwatch.core.channels import difference
from glitchwatch.corpus.games.screen import virtual_screen
from glitchwatch.corpus.games.stepper import SOURCES, Control, Stepper
from glitchwatch.corpus.manifest import (
    EVERY_FAULT,
    FAULT_KINDS,
    HELD_OUT_FAULTS,
    read_mask,
    read_rgb,
)
from glitchwatch.corpus.recording.clips import record_clip
from glitchwatch.corpus.recording.faults import MIN_AREA, collect_faults

BACKGROUND, WALL = (40, 40, 40), (70, 70, 200)
SEEDS = range(1, 13)


@contextlib.contextmanager
def stepping(injector, tiles, style):
    control = Control(injector, injector.with_name(style))
    with virtual_screen(320, 180) as screen:
        variables = dict(variable.split("=", 1) for variable in control.variables)
        environment = {**os.environ, **variables, "DISPLAY": screen.display}
        with subprocess.Popen([tiles, style], env=environment) as process:

            def check_alive():
                assert process.poll() is None, "the program crashed, or met a GL error"

            try:
                yield Stepper(control, screen, check_alive)
            finally:
                process.kill()


@pytest.fixture(scope="module", params=["arrays", "shader", "immediate"])
def any_game(request, injector, tiles):
    with stepping(injector, tiles, request.param) as stepper:
        stepper.style = request.param
        yield stepper


@pytest.fixture(scope="module")
def game(injector, tiles):
    with stepping(injector, tiles, "arrays-alone") as stepper:
        yield stepper


def colours(pixels):
    packed = np.unique(pixels.reshape(-1, 3).astype(np.int32) @ [65536, 256, 1])
    return {(value >> 16, value >> 8 & 255, value & 255) for value in packed.tolist()}


def where(pixels, colour):
    return (pixels == colour).all(axis=-1)


def shown(game, fault):
    """(clean, faulty, changed) for each seed that shows, with the game proved unharmed."""
    results, clean = [], game.step(seconds=0)
    for seed in SEEDS:
        faulty = game.step(fault, seed, seconds=0)
        if (changed := difference(clean, faulty) > 0).mean() > 0.002:
            results.append((clean, faulty, changed))
    assert np.array_equal(game.step(seconds=0), clean), f"{fault} outlasted its frames"
    assert len(results) >= 3, f"{fault} seldom shows"
    return results


def test_the_faults_are_numbered_alike_in_c_and_python():
    listed = re.search(r"NONE,(.*?)}", (SOURCES / "glfault.h").read_text(), re.S)[1]
    assert re.findall(r"\w+", listed.lower()) == list(EVERY_FAULT)


def test_the_clock_moves_only_when_asked(any_game):
    first = any_game.step()
    assert {BACKGROUND, WALL} < colours(first)
    assert np.array_equal(any_game.step(seconds=0), first)
    any_game.skip(0.7)
    one_way = any_game.step(seconds=0)
    any_game.skip(0.6)
    assert not np.array_equal(one_way, first) or not np.array_equal(any_game.step(), first)


def test_a_seed_gives_the_same_fault_again(game):
    frames = [game.step("texture_garbage", seed, seconds=0) for seed in (1, 2, 1)]
    assert np.array_equal(frames[0], frames[2])
    assert not np.array_equal(frames[0], frames[1])


def test_missing_texture_is_flat_magenta_or_a_check(any_game):
    seen = [colours(faulty[changed]) for _, faulty, changed in shown(any_game, "missing_texture")]
    assert {(255, 0, 255)} in seen
    assert any(len(each) > 1 for each in seen)


def test_texture_garbage_has_many_colours_inside_the_shapes(any_game):
    for clean, faulty, changed in shown(any_game, "texture_garbage"):
        assert len(colours(faulty[changed])) > 15
        assert not where(clean, BACKGROUND)[changed].any()


def test_black_texture_blackens_whole_materials(any_game):
    for clean, faulty, changed in shown(any_game, "black_texture"):
        assert colours(faulty[changed]) == {(0, 0, 0)}
        assert colours(clean[changed]).isdisjoint(colours(clean[~changed]))


def test_wrong_texture_is_another_of_the_games_own(any_game):
    for clean, faulty, changed in shown(any_game, "wrong_texture"):
        assert colours(faulty[changed]) <= colours(clean) - {BACKGROUND}


def test_bad_indices_tear_holes_without_leaving_the_mesh(any_game):
    if any_game.style == "immediate":  # which has no indices
        clean = any_game.step(seconds=0)
        assert np.array_equal(any_game.step("bad_indices", 1, seconds=0), clean)
        return
    for clean, faulty, changed in shown(any_game, "bad_indices"):
        assert where(faulty, BACKGROUND)[changed].any()
        assert not where(clean, BACKGROUND)[changed].any()


def test_exploding_vertices_reach_outside_the_mesh(any_game):
    reaches = [
        where(clean, BACKGROUND)[changed].sum()
        for clean, _, changed in shown(any_game, "exploding_vertices")
    ]
    assert np.median(reaches) > 100


def test_wireframe_keeps_the_edges_of_a_material(any_game):
    for clean, faulty, changed in shown(any_game, "wireframe"):
        emptied = changed & where(faulty, BACKGROUND)
        for colour in colours(clean[emptied]):
            assert 0 < where(faulty, colour).sum() < 0.7 * where(clean, colour).sum()


def test_lost_channel_leaves_at_least_one_channel_right(any_game):
    for clean, faulty, _ in shown(any_game, "lost_channel"):
        assert (clean == faulty).all(axis=(0, 1)).sum() in (1, 2)


def test_no_depth_test_puts_the_wall_in_front(any_game):
    for _, faulty, changed in shown(any_game, "no_depth_test"):
        assert colours(faulty[changed]) == {WALL}


def test_nan_blocks_are_black_squares_on_a_grid(any_game):
    for _, faulty, changed in shown(any_game, "nan_blocks"):
        assert colours(faulty[changed]) == {(0, 0, 0)}
        # Runs of equal rows: a shape with a slanted or curved edge would have none.
        assert (changed[1:] == changed[:-1]).all(axis=1).mean() > 0.3


def test_blown_exposure_brightens_everything_and_clips(any_game):
    for clean, faulty, _ in shown(any_game, "blown_exposure"):
        assert (faulty > clean).all()
        assert (faulty == 255).any()


def test_wrong_blend_mixes_a_material_with_what_is_behind_it(any_game):
    for clean, faulty, changed in shown(any_game, "wrong_blend"):
        assert not where(clean, BACKGROUND)[changed].any()
        assert colours(faulty[changed]) - colours(clean)


def test_missing_object_shows_what_was_behind_it(any_game):
    for _, faulty, changed in shown(any_game, "missing_object"):
        assert colours(faulty[changed]) <= {BACKGROUND, WALL}


def test_missing_sky_leaves_black_behind_the_rest(any_game):
    for clean, faulty, _ in shown(any_game, "missing_sky"):
        assert colours(faulty[where(clean, BACKGROUND)]) == {(0, 0, 0)}
        assert colours(faulty) & colours(clean)


def test_flat_material_paints_whole_materials_one_colour(any_game):
    for clean, faulty, changed in shown(any_game, "flat_material"):
        assert len(colours(faulty[changed])) == 1
        assert not where(clean, BACKGROUND)[changed].any()


def test_wrong_transform_moves_a_mesh_and_keeps_its_colour(any_game):
    for clean, faulty, _ in shown(any_game, "wrong_transform"):
        assert colours(faulty) <= colours(clean)


@pytest.mark.parametrize("fault", EVERY_FAULT)
def test_no_fault_outlasts_its_frame_or_harms_the_game(game, fault):
    clean = game.step(seconds=0)
    for seed in 1, 2:
        game.step(fault, seed, seconds=0)
    assert np.array_equal(game.step(seconds=0), clean)


def test_held_out_faults_are_collected_alone_and_each_in_its_own_file(game, tmp_path):
    faults = list(collect_faults(game, [], tmp_path / "s0", 5, 300, random.Random(1), True))
    assert {(fault.name, fault.kind) for fault in faults} <= set(HELD_OUT_FAULTS.items())
    assert len({fault.path for fault in faults}) == len(faults) > len({f.clean for f in faults})


def test_missing_clear_leaves_trails(any_game):
    any_game.step()
    for _ in range(10):  # the tiles' whole way there and back
        any_game.step("missing_clear", 3, seconds=0.2)
    faulty, clean = any_game.step("missing_clear", 3, seconds=0), any_game.step(seconds=0)
    assert where(faulty, BACKGROUND).mean() < where(clean, BACKGROUND).mean() - 0.03


def test_collected_masks_are_where_a_fault_differs_from_its_twin(game, tmp_path):
    faults = list(collect_faults(game, [], tmp_path / "s0", 20, 300, random.Random(1)))
    assert len(faults) >= 20
    assert len({fault.name for fault in faults}) >= 9
    assert len({fault.clean for fault in faults}) < len(faults) / 2
    for fault in faults:
        mask, change = read_mask(fault.mask), difference(*map(read_rgb, (fault.path, fault.clean)))
        assert fault.area == pytest.approx(mask.mean(), abs=1e-4)
        assert fault.area >= MIN_AREA
        assert (change[mask] > 24).all()
        assert fault.kind == FAULT_KINDS[fault.name]


def test_a_clip_is_faulty_where_its_labels_say(game, tmp_path, monkeypatch):
    step, drawn = game.step, []

    def watched_step(fault=None, seed=0, seconds=0):
        pixels = step(fault, seed, seconds)
        if seconds:
            drawn.append((fault, pixels))
        return pixels

    monkeypatch.setattr(game, "step", watched_step)
    record_clip(game, [], tmp_path / "a.mkv", 2.5, 2, random.Random(0))
    [label] = json.loads((tmp_path / "a.json").read_text())["labels"]
    assert (label["start_s"], label["end_s"]) == (1, 2)
    assert label["area"] >= 0.05
    assert [fault for fault, _ in drawn] == [None] * 30 + [label["name"]] * 30 + [None] * 15
    with av.open(tmp_path / "a.mkv") as video:
        frames = [(f.time, f.to_ndarray(format="rgb24")) for f in video.decode(video=0)]
    assert [time for time, _ in frames] == pytest.approx(np.arange(75) / 30, abs=0.001)
    assert np.array_equal([pixels for _, pixels in frames], [pixels for _, pixels in drawn])
