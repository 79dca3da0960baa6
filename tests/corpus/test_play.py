"""Real programs on our clock, and `evaluate --play` and `corpus footage` on them. Needs root."""

import contextlib
import itertools
import json
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from glitchwatch.capture.files.search import Video
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.games import rotation, script, stepper
from glitchwatch.corpus.games.recipe import load_recipe
from glitchwatch.corpus.games.script import Phase
from glitchwatch.corpus.games.selection import chosen_recipes
from glitchwatch.corpus.recording import staging
from glitchwatch.evaluate.video import play
from tests.evaluate.toys import toy_model


@pytest.fixture(autouse=True)
def one_injector(monkeypatch, injector):
    for module in ("corpus.games.rotation", "corpus.recording.calibration_footage"):
        monkeypatch.setattr(
            f"glitchwatch.{module}.built_injector", lambda: contextlib.nullcontext(injector)
        )


@pytest.fixture
def evaluate(run, tmp_path):
    model = toy_model(tmp_path / "toy.onnx", 0.9)

    def evaluate(*words, code=0, model=model):
        flags = "--model", model, "--out", tmp_path, "--fps", 10, "--json"
        return run("evaluate", *flags, *words, code=code)

    return evaluate


def write_recipe(path, command, faults=False):
    path.write_text(
        f'size = [320, 180]\nsetup = ["wait 0.5"]\nplay = ["wait 0.5"]\n'
        'pause = ["key p", "key p"]\n'
        f"[[scenes]]\ncommand = '{command}'\nfaults = {str(faults).lower()}\n"
    )
    return path


def test_a_game_without_opengl_keeps_our_time_however_slow_or_idle_it_is(injector, tiles, tmp_path):
    program = tiles.with_name("counter")
    source = Path(__file__).with_name("counter.c")
    subprocess.run(["gcc", source, "-o", program, "-lX11"], check=True)
    recipe = load_recipe(str(write_recipe(tmp_path / "counter.toml", program)))
    with stepper.paced_game(recipe, recipe.scenes[0], injector) as game:
        pictures = [game.step(seconds=0.1) for _ in range(15)]
    tenths = [int(picture[90, 160, 2]) // 10 for picture in pictures]
    assert tenths == [0, 1, 2, 3, 4, 4, 4, 4, 4, 10, 10, 11, 12, 13, 14]  # waking is a tick early
    assert pictures[4] is pictures[8]


def test_a_game_that_draws_past_the_injector_is_given_up_at_its_first_launch(
    tmp_path, game_frames, monkeypatch
):
    monkeypatch.setattr(stepper, "_ASLEEP_AFTER_S", 0)
    monkeypatch.setattr(stepper, "_MAX_STUCK_LOOKS", 3)
    shown = [np.zeros_like(game_frames[0])] * 5 + game_frames[:3]  # loading is waited for
    screen = SimpleNamespace(grab=lambda: shown.pop(0))

    def launch(_recipe, injector):
        control = stepper.Control(injector, tmp_path / "control")
        stepper.PacedGame(control, screen, lambda: None).step()

    (outcome,) = rotation.play_in_turn([load_recipe("alex4")], lambda _: 60, launch)
    assert (outcome.failed, "can be stepped" in outcome.text, shown) == (True, True, [])


def test_long_work_keeps_a_loading_screen_on_show_but_never_stalls_play():
    class Game:
        cpu_s = 0.0

    game, costs_s = Game(), iter([9, 0.1, 3, 50, 3])
    levels = itertools.count()

    def draw():
        game.cpu_s += next(costs_s)
        return np.full((9, 16, 3), next(levels), np.uint8)

    frames = script.film(game, [Phase.LOADING] * 4 + [Phase.PLAY], 2, draw)
    assert [int(picture[0, 0, 0]) for _, picture in frames] == [0, *[1] * 7, *[2] * 21, 3, 4]


def test_a_split_names_its_games_and_a_height_rewrites_their_size():
    assert len(chosen_recipes(["test", "wesnoth"])) == 6
    shooter, strategy = chosen_recipes(["redeclipse", "0ad"], 360)
    assert shooter.size == (640, 360)
    assert "-dw640 -dh360" in shooter.scenes[2].command
    assert "mousemove 320 180" in shooter.scenes[0].setup
    assert 'xres = "640"\nyres = "360"' in "".join(strategy.files.values())
    with pytest.raises(GlitchwatchError, match="chromium-bsu does not tell"):
        chosen_recipes(["test"], 360)


def test_runs_add_up_with_every_frame_and_their_pauses(evaluate, tiles, tmp_path, monkeypatch):
    monkeypatch.setattr(script, "_BETWEEN_PAUSES_S", (0.5, 0.5))
    monkeypatch.setattr(script, "_PAUSE_S", (0.5, 0.5))
    recipe = write_recipe(tmp_path / "tiles.toml", f"{tiles} arrays")
    for seconds, segments in ((2, 1), (2, 1), (3, 2)):
        printed = evaluate("--play", recipe, "--duration", seconds).out
        clean = json.loads(printed)["figures"]["clean"]
        assert (clean["stretches"], clean["frames"]) == (segments, 10 * seconds)
        assert clean["duration_s"] == pytest.approx(seconds)
    assert (clean["loading_s"], clean["paused_s"]) == (1, pytest.approx(0.8, abs=0.11))
    assert clean["moving_share"] > 0.8
    other = toy_model(tmp_path / "other.onnx", 0.8)
    assert "another model" in evaluate("--play", recipe, model=other, code=2).err


def test_an_interrupted_run_keeps_what_it_had_saved(evaluate, tiles, tmp_path, monkeypatch):
    step, steps = stepper.PacedGame.step, itertools.count()

    def interrupted_step(*arguments, **keywords):
        if next(steps) == 12:
            raise KeyboardInterrupt
        return step(*arguments, **keywords)

    monkeypatch.setattr(stepper.PacedGame, "step", interrupted_step)
    monkeypatch.setattr(play, "_SAVE_EVERY_S", 0)
    printed = evaluate("--play", write_recipe(tmp_path / "t.toml", f"{tiles} arrays"), code=2)
    assert "resume" in printed.err
    assert json.loads(printed.out)["figures"]["clean"]["frames"] == 12


def test_a_broken_game_is_given_up_and_named(evaluate, tmp_path, monkeypatch):
    monkeypatch.setattr(rotation, "_MAX_FAILURES", 1)
    recipe = write_recipe(tmp_path / "broken.toml", "echo no such level; exit 3")
    errors = evaluate("--play", recipe, code=2).err
    assert "no such level" in errors
    assert "Gave up on broken" in errors


def test_staged_glitches_are_on_show_exactly_when_their_labels_say(
    evaluate, tiles, tmp_path, monkeypatch
):
    monkeypatch.setattr(staging, "_GAP_S", (0.6, 0.7))
    monkeypatch.setattr(staging, "EFFECTS", ("black_screen", "flash"))
    add, frames = play.SegmentScanner.add, []
    monkeypatch.setattr(play.SegmentScanner, "add", lambda v, f: frames.append(f) or add(v, f))
    recipe = write_recipe(tmp_path / "tiles.toml", f"{tiles} arrays", faults=True)
    printed = evaluate("--play", recipe, "--stage", "--duration", 14).out
    glitches = json.loads(next(tmp_path.glob("play/*/*/stretch.json")).read_text())["glitches"]
    assert {glitch["made"] for glitch in glitches} == {"fault", "painted", "temporal"}
    rows = json.loads(printed)["figures"]["judges"]["no_profile"]["rows"]
    assert {"one_second", "single_frame"} <= rows.keys()

    def palette(frame):
        return np.bincount((frame.pixels >> 3).reshape(-1, 3) @ [1024, 32, 1], minlength=32768)

    for frame in frames:
        time_s = frame.time_ns / 1e9
        labelled = any(g["start_s"] - 0.01 < time_s < g["end_s"] + 0.01 for g in glitches)
        assert (np.abs(palette(frame) - palette(frames[1])).sum() > 300) <= labelled
    assert all(
        np.abs(palette(frames[round(g["start_s"] * 10)]) - palette(frames[1])).sum() > 300
        for g in glitches
        if g["kind"] != "stuttering"
    )


@pytest.mark.parametrize(("flags", "fps"), [([], 30), (["--sparse"], 2)])
def test_footage_for_calibration_shows_the_play_at_its_rate(run, tiles, tmp_path, flags, fps):
    recipe = write_recipe(tmp_path / "tiles.toml", f"{tiles} arrays")
    run("corpus", "footage", tmp_path / "f", recipe, "--duration", 1.5, *flags)
    with Video(tmp_path / "f" / "tiles" / "s0.mp4") as video:
        frames = list(video.frames())
    assert 1.5 <= len(frames) / fps <= 2
    assert [round(frame.time_ns * fps / 1e9, 2) for frame in frames] == list(range(len(frames)))
    assert len({frame.pixels.tobytes() for frame in frames}) > len(frames) / 2
