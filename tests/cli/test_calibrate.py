import json
import shutil
import socket
import threading
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from glitchwatch.core.box import Box
from glitchwatch.core.frame import Frame
from glitchwatch.detectors.change.detector import ChangeDetector
from glitchwatch.detectors.stalls.hitch import Hitch
from glitchwatch.profiles.file import read_profile
from glitchwatch.sdk import protocol
from tests.cli.programs import json_lines, write_video
from tests.daemon.rig import Sender
from tests.detectors.seeing_model import FAINT_CYAN, LEFT, MAGENTA, RIGHT, scene, write_seeing_model
from tests.pipeline.scene import ns

FORMAT_1 = Path(__file__).with_name("profile-1")


def play(seconds, patches=(), during=(), fps=4):
    for n in range(seconds * fps):
        yield Frame(scene(n, *(patches if n // fps in during else ())), ns(n / fps), n)


@pytest.fixture
def run(glitchwatch, tmp_path):
    write_seeing_model(tmp_path / "m.onnx")
    write_video(tmp_path / "clean.mkv", play(10))
    Image.fromarray(scene(90, (MAGENTA, RIGHT))).save(tmp_path / "broken.png")

    def call(command, *rest, model="m.onnx", profile="game.toml"):
        flags = "--model", model, "--device", "cpu", *(["--profile", profile] if profile else [])
        return glitchwatch(command, *flags, *rest)

    return call


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def broken_in_its_fifth_second(box=RIGHT):
    for n in range(32):
        pixels = np.roll(scene(100), 3 * n, 1)
        if n // 4 == 4:
            pixels[Box(*box).slices(*pixels.shape[:2])] = MAGENTA
        yield Frame(pixels, ns(n / 4), n)


def test_from_ten_seconds_of_play_to_an_incident(run, tmp_path):
    code, output, errors = run("calibrate", "clean.mkv", "--json")
    (result,) = json_lines(output)
    assert (code, result["frames"], result["duration_s"], result["left_out"]) == (0, 20, 10, [])
    assert "Only 20 different frames" in errors
    edit(tmp_path / "game.toml", "before_s = 5\nafter_s = 3", "before_s = 1\nafter_s = 0.5")
    write_video(tmp_path / "new.mkv", broken_in_its_fifth_second())
    code, output, _ = run("scan", "new.mkv", "--json")
    (found,) = json_lines(output)[0]["incidents"]
    assert (code, found["kind"], found["start_s"], found["end_s"]) == (1, "missing_texture", 4, 5)
    assert found["box"] == pytest.approx(RIGHT, abs=0.09)
    stored = json.loads(Path(found["folder"], "incident.json").read_text())
    assert (stored["profile"]["name"], stored["profile"]["calibration"]) == ("game", "full")
    assert 2.5 <= stored["clip_duration_s"] <= 3.6
    assert "Profile: `game`" in Path(found["folder"], "report.md").read_text()


def respawning(black_frames):
    """Two deaths, each with a black screen."""
    for n in range(80):
        is_black = n % 40 in range(20, 20 + black_frames)
        yield Frame(np.roll(scene(0), 3 * n, 1) * (not is_black), ns(n / 10), n)


def test_an_effect_in_the_footage_is_named_and_then_passed_over(run, glitchwatch, tmp_path):
    def kinds(name, **model):
        (result,) = json_lines(run("scan", name, "--no-save", "--json", **model)[1])
        return [found["kind"] for found in result["incidents"]]

    write_video(tmp_path / "deaths.mkv", respawning(10))
    write_video(tmp_path / "bug.mkv", respawning(4))
    run("calibrate", "clean.mkv")
    assert kinds("deaths.mkv") == ["black_screen"] * 2
    _, output, errors = run("calibrate", "deaths.mkv", "--json")
    learned = {"source": "deaths.mkv", "time_s": 2, "kind": "black_screen"}
    assert json_lines(output)[0]["effects"] == [learned]
    assert "deaths.mkv from 2.00 s to 2.90 s (black_screen)" in errors
    assert (kinds("deaths.mkv"), kinds("bug.mkv")) == ([], ["black_screen"] * 2)
    assert "1 black_screen" in glitchwatch("profile", "game.toml", "--model", "m.onnx")[1]
    write_seeing_model(tmp_path / "plain.onnx", features="", gains=(), offsets=())
    assert kinds("deaths.mkv", model="plain.onnx") == []


def test_a_clip_can_be_longer_than_the_usual_ring(run, tmp_path):
    (tmp_path / "game.toml").write_text("[clips]\nbefore_s = 40\nafter_s = 15")
    write_video(tmp_path / "long.mkv", play(62, [(MAGENTA, LEFT)], during=[44], fps=1))
    (found,) = json_lines(run("scan", "long.mkv", "--json")[1])[0]["incidents"]
    stored = json.loads(Path(found["folder"], "incident.json").read_text())
    assert stored["clip_offset_s"] == pytest.approx(40, abs=1)
    assert stored["clip_duration_s"] == pytest.approx(56, abs=1)


def test_glitched_footage_and_an_unreadable_file_are_named_and_the_rest_is_learned(run, tmp_path):
    write_video(tmp_path / "bad.mkv", broken_in_its_fifth_second(LEFT))
    code, _, errors = run("calibrate", "bad.mkv", "absent.mp4")
    assert code == 2
    assert "absent.mp4" in errors
    assert "not learned: bad.mkv from 4.00 s to 5.00 s (missing_texture)" in errors
    assert run("scan", "bad.mkv", "--no-save")[0] == 1
    assert run("calibrate", "bad.mkv", "--trust")[0] == 0
    assert run("scan", "bad.mkv", "--no-save")[0] == 0


def test_copies_count_once(run, tmp_path):
    shutil.copy(tmp_path / "clean.mkv", tmp_path / "copy.mkv")
    assert json_lines(run("calibrate", "clean.mkv", "copy.mkv", "--json")[1])[0]["frames"] == 20


def test_art_that_the_model_flags_is_learned_for_any_model(run, tmp_path):
    Image.fromarray(scene(90, (FAINT_CYAN, RIGHT))).save(tmp_path / "art.png")
    assert run("scan", "art.png", "--no-save", profile=None)[0] == 1
    code, output, errors = run("calibrate", "clean.mkv", "art.png", "--json")
    (result,) = json_lines(output)
    assert result["doubtful"] == [{"source": "art.png", "time_s": None, "kind": "shader"}]
    assert (code, "silenced: art.png (shader)" in errors) == (0, True)
    write_seeing_model(tmp_path / "plain.onnx", features="", gains=(), offsets=())
    for model in "m.onnx", "plain.onnx":
        assert run("scan", "art.png", "--no-save", model=model)[::2] == (0, "")
    assert [run("scan", name)[0] for name in ("art.png", "broken.png")] == [0, 1]


def test_a_file_is_judged_anew_when_only_the_memory_has_changed(run, tmp_path):
    codes, texts = [], set()
    for flags in ["--trust"], []:
        run("calibrate", "clean.mkv", "broken.png", *flags)
        texts.add((tmp_path / "game.toml").read_text())
        codes.append(run("scan", "broken.png")[0])
    assert (codes, len(texts)) == ([0, 1], 1)


def test_calibrating_again_ends_the_thresholds_of_an_earlier_release(run, tmp_path):
    shutil.copytree(FORMAT_1, tmp_path, dirs_exist_ok=True)
    write_seeing_model(tmp_path / "plain.onnx", features="", gains=(), offsets=())
    assert "its thresholds are not" in run("scan", "broken.png", "--no-save", model="plain.onnx")[2]
    assert run("calibrate", "clean.mkv")[0] == 0
    assert [
        each.thresholds for each in read_profile(tmp_path / "game.toml").profile.calibrations
    ] == [{}]


def test_a_profile_of_format_1_works_and_warns_of_its_anomaly_memory(run, tmp_path):
    shutil.copytree(FORMAT_1, tmp_path, dirs_exist_ok=True)
    code, output, errors = run("scan", "broken.png", "--no-save", "--json")
    (found,) = json_lines(output)[0]["incidents"]
    assert (code, found["kind"]) == (1, "missing_texture")
    assert found["box"] == pytest.approx(RIGHT, abs=0.09)
    assert (errors.count("no longer used"), "--baseline" in errors) == (1, True)
    edit(tmp_path / "game.toml", "anomaly = true", "anomaly = false")
    assert "no longer used" not in run("scan", "broken.png", "--no-save")[2]
    edit(tmp_path / "game.toml", "anomaly = false", "anomaly = true")
    with np.load(json_lines(run("calibrate", "clean.mkv", "--json")[1])[0]["memory"]) as stored:
        assert set(stored) == {"format", "intended", "sample"}
    assert run("scan", "broken.png", "--no-save")[::2] == (1, "")


def test_a_memory_that_cannot_be_used_is_refused_and_calibrating_mends_it(run, tmp_path):
    memory = Path(json_lines(run("calibrate", "clean.mkv", "--json")[1])[0]["memory"])
    with np.load(memory) as stored:
        arrays = dict(stored)
    spoiled = [
        ({"format": 3}, "Upgrade"),
        ({"sample": np.array([{}])}, "is damaged"),  # pickled
        ({"effect_kind": ["flash"]}, "is damaged"),
        ({f"effect_{name}": [1] for name in ("kind", "s", "pictures", "where")}, "is damaged"),
        ({"intended": [b"{}"]}, "is damaged"),
        ({"intended": [b'{"version": 2, "kind": "flash"}']}, "is damaged"),
    ]
    for changes, said in spoiled:
        with memory.open("wb") as file:
            np.savez(file, **arrays | changes)
        code, _, errors = run("scan", "broken.png", "--no-save")
        assert (code, said in errors, memory.name in errors) == (2, True, True)
    memory.unlink()
    assert "Copy it along with the profile" in run("scan", "broken.png", "--no-save")[2]
    assert run("calibrate", "clean.mkv")[0] == 0
    assert run("scan", "broken.png", "--no-save")[0] == 1


def test_the_preview_shows_the_regions(run, glitchwatch, tmp_path):
    assert glitchwatch("profile", "game.toml", "--new", "--model", "m.onnx")[0] == 0
    assert "exists already" in glitchwatch("profile", "game.toml", "--new")[2]
    run("calibrate", "clean.mkv")
    before = np.array(Image.open(tmp_path / "game.preview.png"))
    edit(tmp_path / "game.toml", "# [[ignore]]", f"[[ignore]]\nbox = {list(RIGHT)}")
    assert "Ignored region 1" in glitchwatch("profile", "game.toml", "--model", "m.onnx")[1]
    rows, columns, _ = np.nonzero(np.array(Image.open(tmp_path / "game.preview.png")) != before)
    edges = np.array([columns.min(), rows.min(), columns.max(), rows.max()]) - 36
    assert edges / [1280, 720, 1280, 720] == pytest.approx(RIGHT, abs=0.005)
    assert run("scan", "broken.png", "--no-save")[::2] == (0, "")


@pytest.mark.parametrize("command", [["calibrate", "clean.mkv"], ["daemon"], ["demo"]])
def test_a_wrong_profile_stops_a_command_at_once_and_is_left_alone(run, tmp_path, command):
    (tmp_path / "game.toml").write_text("sensitivty = 1")
    code, _, errors = run(*command)
    assert (code, "'sensitivity'" in errors) == (2, True)
    assert (tmp_path / "game.toml").read_text() == "sensitivty = 1"


def calibrated_live(run, frames, exit_code=0):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"tcp://127.0.0.1:{free.getsockname()[1]}"

    def engine():
        sender = Sender(address)
        for frame in frames:
            sender.frame(frame)
        sender.send(protocol.Goodbye)
        sender.socket.close(linger=60_000)

    threading.Thread(target=engine, daemon=True).start()
    code, output, _ = run("calibrate", "--listen", address, "--json")
    assert code == exit_code
    return json_lines(output)[0]


def test_an_engine_is_learned_from_until_it_leaves(run):
    assert calibrated_live(run, play(6))["frames"] == 12
    assert run("scan", "broken.png", "--no-save")[0] == 1


def test_effects_are_learned_live(run):
    (effect,) = calibrated_live(run, respawning(10))["effects"]
    assert (effect["kind"], effect["time_s"]) == ("black_screen", 2)


def test_live_effects_are_found_with_the_profiles_settings(run, tmp_path):
    (tmp_path / "game.toml").write_text("kinds.black_screen = false")
    assert calibrated_live(run, islice(respawning(10), 40))["effects"] == []


@pytest.mark.parametrize("detector", [Hitch, ChangeDetector])
def test_a_detector_that_fails_is_reported_once(run, tmp_path, monkeypatch, detector):
    monkeypatch.setattr(detector, "feed", lambda *_: 1 / 0)
    write_video(tmp_path / "short.mkv", play(2))
    code, output, errors = run("calibrate", "short.mkv", "--json")
    (failure,) = json_lines(output)[0]["errors"]
    assert (code, errors.count(f"{detector.__name__} failed")) == (2, 1)
    assert calibrated_live(run, play(2), exit_code=2)["errors"] == [failure]


def test_a_screen_that_never_changes_is_too_little(run, x_display, monkeypatch, tmp_path):
    monkeypatch.setenv("DISPLAY", x_display)
    code, _, errors = run("calibrate", "--monitor", "1", "--duration", "1s")
    assert (code, "at least 4 different pictures" in errors) == (2, True)
    assert not (tmp_path / "game.toml").exists()


def test_the_preview_is_not_the_opening_screen(run, tmp_path):
    opening = Frame(np.zeros_like(scene(0)), 0, 0)
    write_video(tmp_path / "long.mkv", [opening, *list(play(7, fps=2))[1:13]])
    assert run("calibrate", "long.mkv")[0] == 0
    assert np.median(Image.open(tmp_path / "game.preview.png")) > 40


def test_a_preview_that_cannot_be_written_hides_neither_result_nor_warnings(run, tmp_path):
    (tmp_path / "game.preview.png").mkdir()
    code, output, errors = run("calibrate", "clean.mkv", "--json")
    (result,) = json_lines(output)
    assert (code, result["frames"], result["preview"]) == (2, 20, None)
    assert "Cannot write the preview" in result["errors"][0]
    assert "Only 20 different frames" in errors


def test_a_name_that_toml_cannot_hold_still_gets_a_memory(run, glitchwatch):
    flags = "--model", "m.onnx", "--profile", "caf\udce9\\night.toml"
    code, output, _ = glitchwatch("calibrate", "clean.mkv", "--json", *flags)
    assert (code, Path(json_lines(output)[0]["memory"]).name[:11]) == (0, "caf__night.")
    assert glitchwatch("scan", "broken.png", "--no-save", *flags)[0] == 1


def test_a_linked_profile_stays_a_link_and_a_loop_is_named(run, tmp_path):
    link = tmp_path / "game.toml"
    link.symlink_to("game.toml")
    code, _, errors = run("calibrate", "clean.mkv")
    assert (code, "leads to itself" in errors) == (2, True)
    link.unlink()
    link.symlink_to("team/racer.toml")
    assert run("calibrate", "clean.mkv")[0] == 0
    assert (link.is_symlink(), len(list(tmp_path.glob("team/racer.*.memory")))) == (True, 1)
    assert run("scan", "broken.png", "--no-save")[0] == 1
