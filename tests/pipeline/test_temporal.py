"""One contract for the detectors that see every frame, and what each must leave alone."""

import tracemalloc
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from glitchwatch.core.box import WHOLE_PICTURE
from glitchwatch.core.device import Device
from glitchwatch.core.frame import Frame
from glitchwatch.detectors.registry import EVERY_FRAME
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.profiled import Judge, ProfiledModel
from glitchwatch.pipeline import source_check as source
from glitchwatch.pipeline.pipeline import Pipeline
from glitchwatch.pipeline.sampled import SampledDetectors
from glitchwatch.profiles.profile import Profile, Region
from glitchwatch.runs.examiner import END
from tests.pipeline.scene import frames as numbered
from tests.pipeline.scene import ns, predicted

FPS = 20
AT = 36  # the frame at which each glitch starts
PATCH = np.s_[30:90, 60:160]


@pytest.fixture
def play(game_frames):
    """A bright pan across a real game's frame."""
    scene = cv2.convertScaleAbs(cv2.resize(game_frames[0][:300], (256, 144)), alpha=2)
    return lambda count, start=0: [np.roll(scene, 4 * n, 1) for n in range(start, start + count)]


def timed(pictures, fps=FPS, **context):
    return [Frame(p, ns(n / fps), n, context=context) for n, p in enumerate(pictures)]


class Watched:
    def __init__(self, frames=(), source="video", judge=lambda _: predicted(0.05), **profile):
        self.pipeline, self._judge = Pipeline(Profile(**profile), source), judge
        self._sampled = SampledDetectors(Profile(**profile))
        self.warnings, self._latest = [], {}
        for frame in frames:
            self.route(self.pipeline.feed(frame))

    def route(self, routing):
        self.warnings += routing.warnings
        for step in routing.examine:
            found = self.pipeline.track(
                self._sampled.feed(step, step.frame and self._judge(step.frame))
            )
            self._latest |= {incident.number: incident for incident in found}

    def beat(self, first_s, last_s, **knowledge):
        for time_s in np.arange(first_s, last_s + 0.01, 0.25):
            self.route(self.pipeline.wait(ns(time_s), **knowledge))
        return self

    def incidents(self):
        self.route(self.pipeline.flush())
        last = self.pipeline.track(self._sampled.finish(END)) + self.pipeline.finish()
        return list((self._latest | {i.number: i for i in last}).values())

    def kinds(self):
        return [incident.kind for incident in self.incidents()]


@cache
def still_model():
    return Ensemble("default", Device.CPU)


def judged(frames):
    """The kinds that are found with the real still model, whose features the pair network needs."""
    return Watched(frames, judge=lambda frame: still_model().examine([frame.rgb()])[0]).kinds()


def patched(picture, colour):
    picture = picture.copy()
    picture[PATCH] = colour
    return picture


def with_panel(picture):
    picture = patched(picture, (220, 220, 220))
    cv2.rectangle(picture, (62, 32), (157, 87), (40, 40, 90))
    for row, words in enumerate(("Paused", "Resume", "Options", "Quit game")):
        cv2.putText(picture, words, (70, 45 + 12 * row), 0, 0.36, (20, 20, 20), 1, cv2.LINE_AA)
    return picture


def staged(kind, play):
    """The pictures, and the length of the glitch in seconds."""
    lead = play(AT)
    if kind in ("freeze", "hitch"):
        held = 70 if kind == "freeze" else 8
        return lead + play(1, AT) * held + play(4, AT + held), held / FPS
    count = 1 if kind == "flash" else 16
    good = play(count + 1, AT - 1)
    wrong = {
        "black_screen": lambda n: good[n + 1] * 0,
        "flash": lambda n: patched(good[n + 1], (0, 200, 0)),
        "flicker": lambda n: good[n + 1] if n % 2 else patched(good[n + 1], (20, 30, 160)),
        "tearing": lambda n: np.vstack([good[n][: 30 + 5 * n], good[n + 1][30 + 5 * n :]]),
    }[kind]
    return lead + [wrong(n) for n in range(count)] + play(4, AT + count), count / FPS


KINDS = sorted({"flash", *(kind for detector in EVERY_FRAME for kind in detector.kinds)})


@pytest.mark.parametrize("kind", KINDS)
class TestContract:
    def test_its_glitch_is_one_incident_at_the_right_time(self, kind, play):
        pictures, length_s = staged(kind, play)
        (found,) = Watched(timed(pictures)).incidents()
        assert (found.kind, found.ongoing) == (kind, False)
        assert found.start.time_ns / 1e9 == pytest.approx(AT / FPS, abs=0.3)
        assert found.end.time_ns / 1e9 == pytest.approx(AT / FPS + length_s, abs=0.4)
        assert 0.5 <= found.score <= 1

    def test_a_profile_can_switch_it_off(self, kind, play):
        assert kind not in Watched(timed(staged(kind, play)[0]), kinds_off={kind}).kinds()

    def test_it_is_blind_to_ignored_regions(self, kind, play):
        assert not Watched(timed(staged(kind, play)[0]), ignored=(Region(WHOLE_PICTURE),)).kinds()

    def test_it_is_normal_while_loading(self, kind, play):
        assert not Watched(timed(staged(kind, play)[0], game_state="loading")).kinds()


def test_neither_a_hook_nor_a_slide_show_has_tears(play):
    torn = staged("tearing", play)[0]
    assert not Watched(timed(torn), source="engine").kinds()
    assert not Watched(timed(torn, fps=4)).kinds()


def test_sensitivity_moves_a_limit(play):
    frames = timed(play(AT) + play(1, AT) * 40)
    assert not Watched(frames).kinds()
    assert Watched(frames, sensitivity_by_kind={"freeze": 1.0}).kinds() == ["freeze"]


def test_a_muzzle_flash_lightning_and_a_cut_raise_nothing(play):
    """Field report 10: flashes mistaken for events."""
    pictures = play(40)
    for n in (10, 11):
        cv2.circle(pictures[n], (128, 100), 32, (255, 230, 140), cv2.FILLED)
    for n in (20, 21):
        pictures[n] = cv2.convertScaleAbs(pictures[n], alpha=1.3, beta=70)
    pictures[30:] = [np.ascontiguousarray(each[::-1, :, ::-1]) for each in pictures[30:]]
    assert not judged(timed(pictures))


def test_a_fade_to_black_and_a_blinking_hud_raise_nothing(play):
    pictures = [with_panel(p) if n // 6 % 2 else p for n, p in enumerate(play(36))]
    fade = [cv2.convertScaleAbs(p, alpha=1 - n / 11) for n, p in enumerate(play(12, 36))]
    assert not judged(timed(pictures + fade + fade[-1:] * 70))


@pytest.mark.parametrize("fps", [30, 60])
def test_a_frame_counter_is_no_flicker(fps):
    assert not Watched(numbered(1.5, fps=fps)).kinds()


def test_z_fighting_in_stripes_finer_than_the_thumbnail_is_a_flicker(play):
    dice, pictures = np.random.default_rng(0), [play(1)[0] for _ in range(30)]
    for picture in pictures[5:]:
        picture[PATCH][dice.random(60) < 0.5] = 70, 60, 50
    assert Watched(timed(pictures, fps=30)).kinds() == ["flicker"]


def test_a_light_that_flickers_on_a_passing_scene_is_a_flicker(play):
    pictures = play(40)
    for picture in pictures[10::2]:
        picture[PATCH] = picture[PATCH] // 2 + np.uint8((10, 15, 80))
    assert Watched(timed(pictures, fps=15)).kinds() == ["flicker"]


@pytest.mark.parametrize("first", [9, 10, 11])
@pytest.mark.parametrize("colour", [(10, 15, 80), (120, 0, 0)])
def test_a_flicker_is_shown_by_a_broken_frame_beside_a_clean_one(play, first, colour):
    pictures = play(40)
    for picture in pictures[first::2]:
        picture[PATCH] = picture[PATCH] // 2 + np.uint8(colour)
    (found,) = Watched(timed(pictures, fps=15)).incidents()
    assert found.worst.sequence in range(first, 40, 2)
    assert found.before.sequence not in range(first, 40, 2)


def test_a_large_sprite_that_is_tinted_for_a_frame_is_no_flash(play):
    pictures = [play(1)[0] for _ in range(12)]
    pictures[9][40:95, 100:155, 1:] //= 2
    assert not judged(timed(pictures))


def test_a_bright_caption_that_keeps_dimming_is_a_flicker():
    caption = np.full((144, 256, 3), 30, np.uint8)
    cv2.putText(caption, "GAME", (100, 75), 0, 0.7, (255, 255, 255), 3)
    assert Watched(timed([caption, caption // 3] * 15, fps=30)).kinds() == ["flicker"]


def test_a_coarse_wall_that_rushes_past_is_no_flicker(play):
    dice, pictures = np.random.default_rng(0), play(60)
    for picture in pictures:
        stones = dice.integers(40, 140, (36, 20, 1), np.uint8).repeat(3, 2)
        picture[:, :80] = cv2.resize(stones, (80, 144), interpolation=cv2.INTER_CUBIC)
    assert not Watched(timed(pictures, fps=30)).kinds()


def test_a_flame_that_lights_the_room_in_bursts_is_no_flicker(play):
    distance = np.hypot(*np.mgrid[-90:54, -150:106])
    flame = np.clip(230 * np.exp(-distance / 28), 0, 255)[..., None] * (1, 0.85, 0.6)
    dim = play(1)[0] // 3
    lit = np.minimum(dim + flame, 255).astype(np.uint8)
    assert not Watched(timed([dim, dim, lit] * 15, fps=30)).kinds()


def test_a_game_that_steps_unevenly_can_freeze_on_a_small_step(play):
    nudged = play(1, AT - 1)[0]
    nudged[60:66, 100:108] //= 2
    assert Watched(timed(play(AT) + [nudged] * 70)).kinds() == ["freeze"]
    assert not Watched(timed(play(AT) + [nudged] * 8 + play(4, AT))).kinds()  # the player let go


@pytest.mark.parametrize(("last_steps", "kinds"), [([10] * 3, ["freeze"]), ([4, 2, 2], [])])
def test_a_scroll_over_fine_detail_that_eases_to_a_stop_is_no_freeze(last_steps, kinds):
    noise = np.random.default_rng(0).integers(40, 220, (36, 64, 3), np.uint8)
    coarse = cv2.resize(noise[:9, :16], (256, 144), interpolation=cv2.INTER_CUBIC)
    scene = cv2.addWeighted(coarse, 0.4, cv2.resize(noise, (256, 144)), 0.6, 0)
    pictures = [np.roll(scene, at, 1) for at in np.cumsum([10] * AT + last_steps)]
    assert Watched(timed(pictures + pictures[-1:] * 70)).kinds() == kinds


@pytest.mark.parametrize(("last_steps", "kinds"), [([6] * 4, ["hitch"]), ([1, 1, 1, 9], [])])
def test_a_jump_after_a_scroll_has_ended_is_no_motion_for_a_hitch_to_stop(last_steps, kinds):
    noise = np.random.default_rng(0).integers(40, 220, (9, 16, 3), np.uint8)
    scene = cv2.resize(noise, (256, 144), interpolation=cv2.INTER_CUBIC)
    steps = [6] * AT + last_steps + [0] * 5 + [6] * 20
    assert Watched(timed([np.roll(scene, at, 1) for at in np.cumsum(steps)])).kinds() == kinds


def test_a_pause_with_an_overlay_is_no_freeze(play):
    assert not judged(timed(play(AT) + [with_panel(play(1, AT)[0])] * 70))


def test_a_pause_in_which_a_small_thing_blinks_is_no_freeze(play):
    held, lit = play(1, AT)[0], play(1, AT)[0]
    lit[4, 10:13] = 255 - lit[4, 10:13] // 8
    assert Watched(timed(play(AT) + [held] * 70)).kinds() == ["freeze"]
    assert not Watched(timed(play(AT) + ([held] * 10 + [lit] * 10) * 4)).kinds()


def test_a_player_who_keeps_stopping_causes_no_hitch_or_freeze_but_lost_time_shows(play):
    def stints(*rests):
        pictures = play(10) + play(1, 9) * 22
        for n, rest in enumerate(rests):
            pictures += play(40, 10 + 40 * n) + play(1, 49 + 40 * n) * rest
        return pictures

    assert not Watched(timed(stints(22, 22, 8, 70))).kinds()
    assert Watched(timed(stints(22, 8) + play(4, 98))).kinds() == ["hitch"]


def test_a_far_layer_that_moves_now_and_then_is_no_tear(play):
    near, far = play(60), play(30)
    assert not Watched(
        timed([np.vstack([far[n // 2][:50], near[n][50:]]) for n in range(60)])
    ).kinds()


def test_a_tear_shows_in_a_texture_too_coarse_for_a_seam():
    noise = np.random.default_rng(0).integers(0, 256, (144, 256, 3), np.uint8)
    good = [np.roll(noise, 2 * n, 1) for n in range(30)]
    torn = [np.vstack([good[n - 1][: 8 * n - 60], good[n][8 * n - 60 :]]) for n in range(12, 22)]
    assert Watched(timed(good[:12] + torn + good[22:])).kinds() == ["tearing"]


@pytest.mark.parametrize(("goes_on", "kinds"), [(True, ["tearing"]), (False, [])])
def test_one_seam_in_mid_motion_is_a_tear_unless_the_rows_above_have_stopped(play, goes_on, kinds):
    pictures = play(30)
    for n in (20,) if goes_on else range(20, 30):
        pictures[n][:70] = pictures[19][:70]
    assert Watched(timed(pictures)).kinds() == kinds


def test_a_panel_that_slides_on_while_the_map_halts_is_no_tear(play):
    pictures = play(60)
    for n in range(10, 50, 4):
        pictures[n] = pictures[n - 1].copy()
        pictures[n][120:, 60:200] = np.roll(pictures[n][120:, 60:200], 1, 1)
    assert not Watched(timed(pictures)).kinds()


@pytest.mark.parametrize("colour", [(255, 255, 255), (255, 140, 0), (0, 0, 0)])
def test_a_small_blank_box_is_a_flash_in_any_colour(play, colour):
    pictures = play(14)
    pictures[10][37:74, 83:133] = colour
    assert judged(timed(pictures)) == ["flash"]


def test_a_misplaced_part_that_leaves_no_trace_is_a_flash_but_a_jerk_of_the_camera_is_not(play):
    still = play(1)[0]
    wrong = still.copy()
    wrong[40:100, 100:170] = still[40:100, 100:170][::-1, ::-1, ::-1]
    assert judged(timed([still] * 9 + [wrong, still])) == ["flash"]
    wrong = np.where(wrong == still, np.roll(still, 3, 1), wrong)
    assert not judged(timed([still] * 9 + [wrong, still]))


def test_a_blank_frame_is_a_flash_however_fast_the_camera_turns(play):
    pictures = play(120)[::8]
    pictures[10] = np.full_like(pictures[10], 255)
    assert judged(timed(pictures)) == ["flash"]


def test_a_thing_that_brushes_past_a_moving_camera_is_no_flash(play):
    def with_coin(pictures):
        for radius, colour in ((60, (90, 40, 120)), (50, (200, 60, 230)), (20, (90, 40, 120))):
            cv2.circle(pictures[10], (230, 120), radius, colour, cv2.FILLED)
        return timed(pictures)

    assert not judged(with_coin(play(14)))
    assert Watched(with_coin([play(1)[0] for _ in range(14)])).kinds() == ["flash"]  # by the gate


def test_a_lasting_glitch_outlasts_what_comes_and_goes_over_it(play):
    pictures = play(1) * 10 + [patched(play(1)[0], (255, 0, 255))] * 50
    covered = cv2.rectangle(pictures[25].copy(), (130, 20), (199, 69), (0, 255, 0), cv2.FILLED)
    pictures[25:35] = [covered] * 10
    (lasting, *_) = Watched(timed(pictures)).incidents()
    assert (lasting.start.sequence, lasting.end.sequence) == (10, 59)


def test_a_wipe_to_black_is_no_black_region(play):
    def judge(frame):
        return predicted(
            0.05 if frame.pixels[40:].any(axis=2).all(axis=1).any() else 0.999, "black_region"
        )

    def covered(rows):
        pictures = [np.maximum(picture, 40) for picture in play(10 + len(rows))]
        for picture, count in zip(pictures[10:], rows, strict=True):
            picture[144 - count :] = 0
        return timed(pictures)

    assert not Watched(covered(range(60, 144, 2)), judge=judge).kinds()
    assert Watched(covered([110] * 42), judge=judge).kinds() == ["black_region"]


def test_a_still_screen_after_a_cut_must_be_plainer_than_a_moving_one(play):
    def judge(frame):
        return predicted(0.05 if frame.sequence < 10 else 0.9, "discoloration")

    other = [np.ascontiguousarray(each[::-1, :, ::-1]) for each in play(50)]
    assert not Watched(timed(play(10) + other[:1] * 50), judge=judge).kinds()
    assert Watched(timed(play(10) + other), judge=judge).kinds() == ["discoloration"]


def test_a_game_that_draws_slower_than_it_is_captured_raises_nothing(play):
    assert not Watched(timed([p for p in play(20) for _ in range(4)]), "screen").kinds()


def test_a_gap_is_a_hitch_unless_it_is_ours(play):
    kept = [frame for frame in timed(play(50)) if not 36 < frame.sequence < 45]
    renumbered = [replace(frame, sequence=n) for n, frame in enumerate(kept)]
    assert Watched(renumbered, "engine").kinds() == ["hitch"]
    assert not Watched(kept, "engine").kinds()  # dropped
    assert not Watched(renumbered, "screen").kinds()  # the capturer may have been late


def test_an_engine_that_stops_has_frozen_unless_it_said_why_or_capture_failed(play):
    frames = timed(play(AT))
    (found,) = Watched(frames, "engine").beat(2, 13).incidents()
    assert (found.kind, found.severity) == ("freeze", "critical")
    assert not Watched(frames, "engine").beat(2, 13, unchanged=False).kinds()
    paused = Watched(frames, "engine")
    paused.pipeline.declare({"game_state": "paused"})
    assert not paused.beat(2, 13).kinds()


def test_an_engine_that_dropped_its_last_frames_can_still_freeze(play):
    run = Watched(timed(play(AT)), "engine").beat(2, 2, unchanged=False)
    assert run.beat(2.25, 6, unchanged=False, stalled=True).kinds() == ["freeze"]


def test_loading_has_a_time_limit(play):
    frames = timed(play(2), game_state="loading")
    assert not Watched(frames, "engine", loading_limit_s=8).beat(1, 7).kinds()
    assert Watched(frames, "engine", loading_limit_s=8).beat(1, 9).kinds() == ["freeze"]


def test_a_time_is_right_to_the_frame_at_a_variable_rate(play):
    times = [n / 60 for n in range(60)] + [1 + n / 20 for n in range(30)]
    pictures = [patched(p, 0) if n == 80 else p for n, p in enumerate(play(90))]
    frames = [Frame(p, ns(t), n) for n, (p, t) in enumerate(zip(pictures, times, strict=True))]
    assert [(i.kind, i.start.time_ns) for i in Watched(frames).incidents()] == [("flash", ns(2))]


def test_black_at_the_start_raises_nothing_and_endless_black_one_warning(play):
    def judge(frame):
        return predicted(0.05 if frame.pixels.any() else 0.99, "black_region")

    black = [play(1)[0] * 0]
    late = Watched(timed(black * 30 + play(20), fps=30), "screen", judge)
    assert (late.kinds(), late.warnings) == ([], [])
    never = Watched(timed(black * 100, fps=5), "screen", judge)
    assert (never.kinds(), never.warnings) == ([], [source.ONLY_BLACK])


@pytest.mark.parametrize(("seconds", "kinds"), [(4, []), (7, ["black_screen"])])
def test_black_that_outlives_loading_or_a_change_of_size_has_the_loading_limit(
    play, seconds, kinds
):
    black = play(1)[0] * 0
    frames = timed(play(4) + [black] * FPS * seconds + play(4))
    frames[4:10] = [replace(each, context={"game_state": "loading"}) for each in frames[4:10]]
    assert Watched(frames, "engine", loading_limit_s=5).kinds() == kinds
    assert Watched(frames[:12], "engine", loading_limit_s=5).beat(1, seconds).kinds() == kinds
    resized = timed(play(4) + [black[:100]] * FPS * seconds)
    assert Watched(resized, loading_limit_s=5).kinds() == kinds
    assert not Watched(timed([black] * FPS * seconds), loading_limit_s=5).kinds()


def test_a_picture_that_never_moved_gives_a_hint_and_no_freeze(play):
    run = Watched(timed(play(1) * 10), "screen").beat(1, 30)
    assert (run.kinds(), run.warnings) == ([], [source.NEVER_MOVED])


@pytest.mark.parametrize("colour", [(255, 0, 255), (255, 255, 255)])
def test_a_magenta_floor_or_a_bright_sky_is_no_fault_of_the_capture(play, colour):
    pictures = play(40)
    for picture in pictures:
        picture[90:] = colour
    run = Watched(timed(pictures, fps=8), judge=lambda _: predicted(0.99, "discoloration"))
    assert (run.kinds(), run.warnings) == (["discoloration"], [])


def test_an_icon_that_flashes_again_and_again_is_recorded_each_time(play):
    still = play(1)[0]
    icon = still.copy()
    icon[8:40, 8:56] = 255, 0, 255
    assert Watched(timed(([still] * 39 + [icon]) * 5 + [still])).kinds() == ["flash"] * 5


def test_thin_lines_of_one_frame_are_examined(game_frames):
    pipeline, examined = Pipeline(), []
    for n in range(12):
        pixels = np.roll(game_frames[0], 4 * n, 1)
        for left in range(200, 400, 25) if n == 10 else ():
            cv2.line(pixels, (left, 40), (left + 90, 260), (230, 230, 230))
        examined += [s.sequence for s in pipeline.feed(Frame(pixels, ns(n / 60), n)).examine]
    assert 10 in examined + [step.sequence for step in pipeline.flush().examine]


@pytest.mark.parametrize("fails", [lambda number: True, lambda number: number % 2])
def test_a_flash_is_found_while_the_still_model_fails(play, fails):
    def judge(frame):
        return None if fails(frame.sequence) else still_model().examine([frame.rgb()])[0]

    assert Watched(timed(staged("flash", play)[0]), judge=judge).kinds() == ["flash"]


def test_a_kind_that_is_switched_off_is_not_reported_under_another_name(game_frames):
    pictures = [np.roll(game_frames[0], 3 * n, 1) for n in range(30)]
    for picture in pictures[8:24]:
        picture[100:220, 200:400] = 255, 0, 255

    def kinds(*off):
        profile = Profile(kinds_off=frozenset(off))
        detector = ProfiledModel(still_model(), Judge(still_model().info, profile))
        frames = timed(pictures, fps=30)
        return Watched(
            frames, judge=lambda f: detector.examine([f.rgb()])[0], kinds_off=off
        ).kinds()

    assert kinds() == ["missing_texture"]
    assert not kinds("missing_texture", "texture_garbage")


def test_a_clock_that_stands_still_fills_no_memory(play):
    pipeline, pictures = Pipeline(), play(8)
    sizes = []
    tracemalloc.start()
    for number in range(200):
        pipeline.feed(Frame(pictures[number % 8], 0, number))
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[100] < 500_000


@pytest.mark.parametrize("size", [(1, 1), (3, 500), (640, 360)])
def test_a_change_of_size_in_mid_glitch_is_borne(play, size):
    pictures = play(10) + [patched(each, (255, 0, 255)) for each in play(12, 10)]
    pictures += [cv2.resize(each, size) for each in play(8, 22)]
    assert "missing_texture" in judged(timed(pictures))
