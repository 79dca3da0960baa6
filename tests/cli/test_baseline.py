"""Comparing builds, as a build engineer would."""

import json
import shutil
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import glitchwatch as library
from tests.cli.programs import json_lines
from tests.detectors.baseline.test_detector import BALL
from tests.detectors.baseline.tours import BUILDS, build, still
from tests.glitchify.test_command import write_video

GOOD, NO_BALL, BRICKS = (BUILDS / f"{name}.mp4" for name in ("good-1", "no-ball", "brick-walls"))


@pytest.fixture
def scan(glitchwatch, magenta_model):
    def call(*arguments):
        flags = "--json", "--model", magenta_model, "--device", "cpu"
        code, output, errors = glitchwatch("scan", *flags, *arguments)
        return code, json_lines(output), errors

    return call


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def shot(name, tour_s=2.0):
    """The changed builds start 0.8 s into the tour."""
    frames, start_s = build(name), 0 if name == "good-1" else 0.8
    return min(frames, key=lambda frame: abs(frame.time_s + start_s - tour_s)).pixels.copy()


def kinds(result):
    return [found["kind"] for found in result["incidents"]]


def test_a_change_fails_its_build_until_it_is_accepted(scan, glitchwatch, tmp_path):
    assert scan(GOOD, "--save-baseline", "good.baseline")[0] == 0
    good = (tmp_path / "good.baseline").read_bytes()
    nightly = "--baseline", "good.baseline", "--save-baseline", "good.baseline"

    code, (result,), errors = scan(NO_BALL, "--build", "2", "--fail-on", "new", *nightly)
    (found,) = result["incidents"]
    assert (code, found["kind"], found["standing"]) == (1, "regression", "new")
    assert result["baseline_coverage"] > 0.8 and library.Box(*found["box"]).overlap(BALL) > 0.5
    folder = tmp_path / found["folder"]
    assert Image.open(folder / "baseline.jpg").size == (480, 270) and (folder / "clip.mp4").exists()
    assert (tmp_path / "good.baseline").read_bytes() == good and "nobody has accepted" in errors
    assert (tmp_path / "good.baseline.new").exists()

    assert glitchwatch("issues", found["issue"], "--accept")[0] == 0
    code, (accepted, other), _ = scan(NO_BALL, BRICKS, "--build", "3", *nightly[:2])
    assert (code, kinds(accepted), kinds(other)) == (1, [], ["regression"])
    assert other["incidents"][0]["issue"] != found["issue"]


def test_pictures_match_by_relative_name_and_then_by_look(scan, tmp_path):
    save(tmp_path / "golden/easy/start.png", shot("good-1"))
    save(tmp_path / "golden/hard/start.png", still("openttd-0"))
    save(tmp_path / "golden/menu.png", still("torcs-0"))
    save(tmp_path / "shots/easy/Start.jpg", shot("no-ball"))
    save(tmp_path / "shots/hard/start.png", still("freedroidrpg-0"))
    save(tmp_path / "shots/new/menu.png", still("trackballs-0"))
    save(tmp_path / "shots/renamed.png", still("torcs-0"))
    code, results, _ = scan("shots", "--baseline", "golden")
    assert code == 1
    assert [(set(kinds(each)), each["baseline_coverage"]) for each in results] == [
        ({"regression"}, 1),
        ({"regression"}, 1),
        (set(), 0),
        (set(), 1),
    ]
    assert [found["severity"] for found in results[0]["incidents"]] == ["medium"]

    assert scan("golden", "--save-baseline", "golden.baseline")[0] == 0
    code, (again,), _ = scan("shots/renamed.png", "--baseline", "golden.baseline", "--jobs", "1")
    assert (code, again["baseline_coverage"]) == (0, 1)
    code, _, errors = scan("shots/new", "--baseline", "golden/easy", "--baseline", "golden/hard")
    assert code == 2 and "only 0% of the pictures" in errors


def test_a_single_picture_is_the_match_though_cropped_and_scaled(magenta_model, tmp_path):
    before = save(tmp_path / "before.jpg", cv2.resize(shot("good-1")[12:-6, 25:-10], (800, 420)))

    def found(pixels):
        result = library.scan(
            save(tmp_path / "after.png", pixels), None, before, model=magenta_model
        )
        assert result.baseline_coverage == 1
        return [each.box for each in result.incidents if each.kind == "regression"]

    assert found(shot("good-1")) == []
    assert [box.overlap(BALL) > 0.4 for box in found(shot("no-ball"))] == [True]
    assert max(box.area for box in found(np.zeros((270, 480, 3), np.uint8))) > 0.5


def test_what_looks_broken_in_the_baseline_too_is_left_out(scan, tmp_path):
    pink, pinker = shot("good-1"), shot("good-1")
    pink[30:110, 40:160] = pinker[150:250, 300:440] = 255, 0, 255
    save(tmp_path / "pink.png", pink), save(tmp_path / "pinker.png", pinker)
    assert kinds(scan("pink.png")[1][0]) == ["missing_texture"]
    assert scan("pink.png", "--baseline", "pink.png")[0] == 0
    assert "missing_texture" in kinds(scan("pinker.png", "--baseline", "pink.png")[1][0])


def test_another_games_baseline_proves_nothing(scan, tmp_path):
    assert (
        scan(save(tmp_path / "a.png", still("torcs-0")), "--game", "TORCS", "--save-baseline", "b")[
            0
        ]
        == 0
    )
    code, (result,), errors = scan(GOOD, "--baseline", "b")
    assert (code, result["baseline_coverage"]) == (2, 0)
    assert "glitch" not in result and "another game" in errors
    code, results, errors = scan(GOOD, "--baseline", "b", "--game", "Neverball")
    assert (code, results) == (2, []) and "is of TORCS, and not of Neverball" in errors


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gone.baseline", "There is no"),
        ("gone.mp4", "gone.mp4"),
        ("cut.baseline", "is damaged"),
        ("notes.zip", "is not a baseline"),
        ("empty", "has no picture"),
    ],
)
def test_a_baseline_that_cannot_be_used_is_refused(scan, tmp_path, name, cause):
    (tmp_path / "empty").mkdir()
    (tmp_path / "cut.baseline").write_bytes((BUILDS / "format-1.baseline").read_bytes()[:9000])
    with zipfile.ZipFile(tmp_path / "notes.zip", "w") as archive:
        archive.writestr("notes.txt", "")
    code, results, errors = scan(GOOD, "--baseline", name)
    assert (code, results) == (2, []) and cause in errors and "Traceback" not in errors


def test_saving_a_baseline_never_costs_another_file(scan, tmp_path):
    shutil.copy(GOOD, tmp_path / "run.mp4")
    code, results, errors = scan("run.mp4", "--save-baseline", "run.mp4")
    assert (code, results) == (2, []) and "will not replace it" in errors
    assert (tmp_path / "run.mp4").read_bytes() == GOOD.read_bytes()

    old = Path(shutil.copy(BUILDS / "format-1.baseline", tmp_path / "good.baseline"))
    save(tmp_path / "a.png", shot("good-1"))
    code, _, errors = scan("a.png", "gone.png", "--save-baseline", old)
    assert code == 2 and "is kept as it was" in errors
    assert old.read_bytes() == (BUILDS / "format-1.baseline").read_bytes()
    with zipfile.ZipFile(tmp_path / "good.baseline.new") as archive:
        assert [run["name"] for run in json.loads(archive.read("baseline.json"))["runs"]] == [
            "a.png"
        ]


def test_a_video_that_is_too_short_to_show_a_change_proves_nothing(scan, tmp_path):
    write_video(tmp_path / "short.mkv", [frame.pixels for frame in build("good-1")[:30:3]])
    code, _, errors = scan("short.mkv", "--baseline", BUILDS / "format-1.baseline")
    assert code == 2 and "too short for a change to show" in errors


def test_pictures_that_nobody_compared_do_not_replace_the_baseline(scan, tmp_path):
    save(tmp_path / "golden/a.png", shot("good-1"))
    save(tmp_path / "shots/a.png", shot("good-1")), save(tmp_path / "shots/b.png", still("torcs-0"))
    code, results, _ = scan("shots", "--baseline", "golden")
    assert (code, [each["baseline_coverage"] for each in results]) == (0, [1, 0])

    save(tmp_path / "golden/c.png", still("openttd-0"))
    (tmp_path / "link.baseline").symlink_to("good.baseline")
    assert scan("golden", "--save-baseline", "link.baseline")[0] == 0
    good = (tmp_path / "good.baseline").read_bytes()
    code, _, errors = scan(
        "shots", "--baseline", "link.baseline", "--save-baseline", "link.baseline"
    )
    assert code == 0 and "compared with nothing" in errors
    assert (tmp_path / "good.baseline").read_bytes() == good
