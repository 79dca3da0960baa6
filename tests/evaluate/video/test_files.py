"""`glitchwatch evaluate --video`, through `main` and real files."""

import json
import re
import subprocess

import numpy as np
import pytest
from PIL import Image

from glitchwatch.detectors.runtime import Session
from glitchwatch.evaluate.video.labels import find_footage
from glitchwatch.glitchify.batch.video_writer import VideoWriter
from tests.evaluate.toys import picture, toy_model

FPS = 10


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return toy_model(tmp_path_factory.mktemp("model") / "toy.onnx", 0.5)


@pytest.fixture
def evaluate(run, model, tmp_path):
    def evaluate(*words, code=0):
        return run("evaluate", "--model", model, "--out", tmp_path / "out", *words, code=code)

    return evaluate


def write(path, pictures):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file, VideoWriter(file, (160, 90), lossless=True) as writer:
        for index, pixels in enumerate(pictures):
            writer.write(pixels, index * 10**9 // FPS)
    return path


def red_during(seconds, *spans_s):
    return [
        picture(red=255 * any(a <= index / FPS < b for a, b in spans_s))
        for index in range(seconds * FPS)
    ]


def label(video, *spans_s, **fields):
    labels = [
        {"name": "wireframe", "kind": "broken_geometry", "start_s": a, "end_s": b, "area": 0.2}
        for a, b in spans_s
    ]
    video.with_suffix(".json").write_text(json.dumps({"format": 1, "labels": labels} | fields))
    return video


def segments(tmp_path):
    return [json.loads(path.read_text()) for path in tmp_path.glob("out/video/*/*/stretch.json")]


def test_it_reports_what_scan_does_and_pictures_the_mistakes(run, evaluate, model, tmp_path):
    video = label(write(tmp_path / "a.mp4", red_during(12, (1, 2), (9, 10))), (1, 2), (5, 6))
    printed = evaluate("--video", video).out
    scanned = json.loads(run("scan", video, "--model", model, "--no-save", "--json", code=1).out)
    [segment] = segments(tmp_path)
    keys = "kind", "start_s", "end_s", "score", "box"
    alarms = segment["alarms"]["no_profile"]
    assert [[each[key] for key in keys] for each in alarms] == [
        [each[key] for key in keys] for each in scanned["incidents"]
    ]
    assert len(alarms) == 2
    assert 1 <= alarms[0]["shown_s"] < 2
    assert re.search(r"one-second faults and painted glitches +0\.50 .*\(1/2\)", printed)
    assert re.search(r"labelled footage +300\.0 .*\(1 in", printed)
    out = tmp_path / "out" / "video"
    assert (out / "table.txt").read_text() == printed
    kept = {path.name for path in out.glob("stretches/*/*.jpg")}
    assert kept == {alarms[1]["picture"], alarms[1]["before"], segment["glitches"][1]["picture"]}
    for name, is_red in (("false-incidents", True), ("misses", False)):
        sheet = np.array(Image.open(out / f"{name}-no_profile.png")).astype(int)
        assert ((sheet[..., 0] > 200) & (sheet[..., 1] < 60)).any() == is_red
        assert (sheet[..., 2] > sheet[..., 0] + 80).any()


def test_each_game_gets_its_profile_and_the_model_runs_once(evaluate, tmp_path, monkeypatch):
    frames = [picture(red=255 * (10 <= n < 20), seed=n // 10) for n in range(30)]
    for game, text in (("strict", ""), ("lenient", "[kinds]\nmissing_texture = false\n")):
        write(tmp_path / "videos" / game / "a.mp4", [f[:: 1 if text else -1] for f in frames])
        (tmp_path / f"{game}.toml").write_text(f"format = 1\n{text}")
    run, pictures = Session.run, []
    monkeypatch.setattr(Session, "run", lambda s, batch: pictures.append(batch) or run(s, batch))
    printed = evaluate("--video", tmp_path / "videos", "--profile", tmp_path, "--json").out
    counts = {
        (game, judge): each["judges"][judge]["false_per_hour"]["per_kind"].get("missing_texture", 0)
        for game, each in json.loads(printed)["figures"]["per_game"].items()
        for judge in ("no_profile", "profile")
    }
    assert counts.pop(("lenient", "profile")) == 0
    assert list(counts.values()) == [1, 1, 1]
    assert len(pictures) == 6


def test_ffmpegs_filters_report_what_the_program_does(evaluate, tmp_path):
    moving = [np.roll(picture(), n, 1) | 96 for n in range(10)]
    black = [np.zeros_like(moving[0])]
    frames = moving + black * 6 + moving + [moving[0]] * 25 + moving[1:] + black * 35 + moving
    video = write(tmp_path / "a.mp4", frames)
    evaluate("--video", video)
    [segment] = segments(tmp_path)
    for judge, count in [
        ("blackdetect d=2", 1),
        ("blackdetect d=0.4", 2),
        ("freezedetect d=2", 2),
        ("freezedetect d=3", 1),
    ]:
        filters = "format=yuv420p," + judge.replace(" ", "=")
        command = ["ffmpeg", "-nostdin", "-i", video, "-vf", filters, "-f", "null", "-"]
        metadata = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        theirs = [float(time) for time in re.findall(r"_(?:start|end): ?([\d.]+)", metadata)]
        ours = [each[key] for each in segment["alarms"][judge] for key in ("start_s", "end_s")]
        assert (ours, len(ours)) == (pytest.approx(theirs, abs=0.01), 2 * count)


def test_still_time_is_not_moving(evaluate, tmp_path):
    bars = np.zeros((90, 160, 3), np.uint8)
    bars[:, np.arange(160) % 40 < 20, 2] = 255
    write(tmp_path / "a.mp4", [np.roll(bars, 3 * min(n, 9), 1) for n in range(40)])
    clean = json.loads(evaluate("--video", tmp_path / "a.mp4", "--json").out)["figures"]["clean"]
    assert (clean["duration_s"], clean["moving_share"]) == (4, 0.25)


def test_glitchifys_labels_are_found_and_kinds_painted_together_are_one(run, tmp_path):
    write(tmp_path / "in" / "racer" / "a.mp4", [picture() | 96] * 20)
    for flags in (["--per-frame", 2, "--at", 0.5, "--lasts", 0.3], ["--kind", "flash", "--at", 1]):
        run("glitchify", tmp_path / "in", "--out", tmp_path / "g", "--no-masks", *flags)
    found = find_footage([tmp_path / "g"])
    assert {each.game for each in found} == {"racer"}
    assert sorted([(g.made, g.start_s) for g in each.glitches] for each in found) == [
        [("painted", 0.5)],
        [("temporal", 1)],
    ]


def test_an_unreadable_video_is_named_and_the_others_count(evaluate, tmp_path):
    write(tmp_path / "in" / "good.mp4", red_during(1))
    (tmp_path / "in" / "bad.mp4").write_text("no video")
    printed = evaluate("--video", tmp_path / "in", "--json", code=2)
    assert "bad.mp4" in printed.err
    assert list(json.loads(printed.out)["figures"]["per_game"]) == ["good"]


@pytest.mark.parametrize(
    ("labels", "flags", "message"),
    [
        ({"format": 2}, [], "newer glitchwatch"),
        ({"labels": [{"name": "x"}]}, [], "are damaged"),
        ({}, ["--crf", 20], "--crf cannot go with --video"),
        ({}, ["--stage"], "--stage is for --play"),
        ({}, ["--model", "paper"], "one --model"),
        ({}, ["--profile", "."], "a.toml"),
    ],
)
def test_a_mistake_is_named(evaluate, tmp_path, labels, flags, message):
    video = label(write(tmp_path / "a.mp4", red_during(1)), **labels)
    assert message in evaluate("--video", video, *flags, code=2).err
    assert not (tmp_path / "out").exists()
