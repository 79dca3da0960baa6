"""`glitchwatch glitchify`, through `main` and real files."""

import json
from fractions import Fraction
from functools import partial

import av
import numpy as np
import pytest
from PIL import Image

from glitchwatch.capture.files.search import Video, read_picture
from glitchwatch.core.kinds import PAPER_KINDS, SINGLE_FRAME_KINDS
from glitchwatch.glitchify import paint
from glitchwatch.glitchify.batch.sheet import MAX_TILES
from glitchwatch.glitchify.batch.video_writer import VideoWriter


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(run, out):
    return partial(run, "glitchify", "--out", out)


@pytest.fixture
def scene(game_frames):
    return np.ascontiguousarray(game_frames[1][::2, ::2])


@pytest.fixture
def shot(tmp_path, scene):
    return save(tmp_path / "in" / "shot.png", scene)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def entries(out):
    return [json.loads(line) for line in (out / "manifest.jsonl").read_text().splitlines()]


def mask_at(out, appearance):
    return np.array(Image.open(out / appearance["mask"]))


def write_video(path, pictures, times_ms=None):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1")
        stream.height, stream.width = pictures[0].shape[:2]
        stream.pix_fmt = "bgr0"
        stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts = times_ms[index] if times_ms else index * 100
            frame.time_base = stream.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def pan(scene, count, size=(160, 90)):
    return [
        np.roll(scene, -2 * i, axis=1)[60 : 60 + size[1], : size[0]].copy() for i in range(count)
    ]


def read_video(path):
    with Video(path) as video:
        return list(video.frames())


def test_the_manifest_is_enough_to_paint_each_copy_again(run, out, shot, scene):
    printed = run(shot, "--copies", 14, "--json")
    listed = entries(out)
    assert [json.loads(line) for line in printed.out.splitlines()] == listed
    assert {entry["glitches"][0]["kind"] for entry in listed} == set(SINGLE_FRAME_KINDS)
    for entry in listed:
        (label,) = entry["glitches"]
        again = paint(scene, label["kind"], label["seed"], severity=label["severity"])
        assert entry["format"] == 1 and again.visible
        assert np.array_equal(read_picture(out / entry["path"]), again.pixels)
        assert np.array_equal(mask_at(out, label["frames"][0]), again.mask)
        y, x = np.nonzero(again.mask)
        box = x.min() / 320, y.min() / 180, (x.max() + 1) / 320, (y.max() + 1) / 180
        assert label["box"] == pytest.approx(box, abs=1e-4)
    assert Image.open(out / "sheets" / "sheet.jpg").width > 1000


def test_the_paper_preset_draws_from_its_ten_kinds(run, out, shot):
    run(shot, "--preset", "paper", "--copies", 20, "--severity", 0.9, "--no-masks")
    labels = [entry["glitches"][0] for entry in entries(out)]
    assert {label["kind"] for label in labels} == set(PAPER_KINDS)
    assert {label["severity"] for label in labels} == {0.9}
    assert not (out / "masks").exists()


def test_several_kinds_share_a_frame(run, out, shot, scene):
    run(shot, "--kind", "dotted_lines,shader", "--kind", "missing_texture", "--per-frame", 3)
    (entry,) = entries(out)
    kinds = [label["kind"] for label in entry["glitches"]]
    assert kinds == ["missing_texture", "shader", "dotted_lines"]
    covered = np.any([mask_at(out, label["frames"][0]) for label in entry["glitches"]], axis=0)
    assert np.array_equal(read_picture(out / entry["path"])[~covered], scene[~covered])


def test_an_invisible_glitch_is_neither_painted_nor_labelled(run, out, tmp_path):
    dark = save(tmp_path / "dark.png", np.full((90, 160, 3), 5, np.uint8))
    assert "Nothing could be seen" in run(dark, "--kind", "black_region,stuttering").err
    run(dark, "--kind", "black_region,morse_code", "--copies", 2)
    unseen, *others = entries(out)
    assert unseen["glitches"] == [] and (read_picture(out / unseen["path"]) == 5).all()
    assert [entry["glitches"][0]["kind"] for entry in others] == ["morse_code"] * 2


def test_nothing_is_overwritten_and_output_is_not_taken_as_input(run, out, scene):
    source = save(out / "shot.png", scene)
    save(out / "shot.bmp", scene)
    run(out)
    before = {path: path.read_bytes() for path in out.rglob("*.*") if path.suffix != ".jsonl"}
    run(out)
    run(out / "painted" / "shot.png")
    assert source in before and all(path.read_bytes() == data for path, data in before.items())
    first, second, first_again, _, _ = listed = entries(out)
    assert len({entry["path"] for entry in listed}) == 5
    assert before[out / first["path"]] == (out / first_again["path"]).read_bytes()
    assert before[out / first["path"]] != before[out / second["path"]]


def test_a_folder_keeps_its_layout_and_goes_on_past_an_unreadable_file(run, out, shot, scene):
    (shot.parent / "broken.PNG").write_bytes(b"not a picture")
    (shot.parent / "notes.txt").write_text("passed over")
    save(shot.parent / "ゲーム" / f"[red]{'é' * 120}.JPG", scene)
    printed = run(shot.parent, code=2)
    assert "broken.PNG" in printed.err and "[red]" in printed.out
    assert [entry["path"][:14] for entry in entries(out)] == ["painted/shot.p", "painted/ゲーム/[r"]


def test_the_sheet_is_capped(run, out, tmp_path, scene):
    run(save(tmp_path / "small.png", scene[::4, ::4]), "--copies", MAX_TILES + 9, "--no-masks")
    assert Image.open(out / "sheets" / "sheet.jpg").height < 275 * MAX_TILES / 3


def test_a_video_keeps_its_size_and_times_and_changes_only_where_labelled(
    run, out, tmp_path, scene
):
    times_ms = [700 + 40 * i + 13 * (i % 2) + 900 * (i > 25) for i in range(30)]
    pictures = pan(scene, 30, (161, 91))
    source = write_video(tmp_path / "play.mkv", pictures, times_ms)
    run(source, "--kind", "morse_code", "--at", 0, "--at", 0.48, "--lasts", 0.2, "--lossless")
    (entry,) = entries(out)
    frames = read_video(out / entry["path"])
    assert [round(frame.time_ns / 1e6) for frame in frames] == [t - 700 for t in times_ms]
    spans = [(label["start_s"], label["end_s"]) for label in entry["glitches"]]
    assert spans == [(0, 0.16), (0.48, 0.64)]
    appearances = {seen["frame"]: seen for label in entry["glitches"] for seen in label["frames"]}
    for index, (frame, picture) in enumerate(zip(frames, pictures, strict=True)):
        changed = (frame.rgb() != picture).any(axis=2)
        assert changed.any() == (index in appearances)
        if index in appearances:
            assert not changed[~mask_at(out, appearances[index])].any()
    assert np.array_equal(mask_at(out, appearances[0]), mask_at(out, appearances[4]))


@pytest.mark.parametrize("size", [(160, 90), (161, 91)])
def test_a_compressed_video_keeps_its_colours(run, out, tmp_path, size):
    picture = np.full((size[1], size[0], 3), (200, 40, 90), np.uint8)
    source = write_video(tmp_path / "play.mkv", [picture] * 50)
    run(source, "--every", 1, "--lasts", 0.001, "--duration", 3)
    (entry,) = entries(out)
    starts_s = [label["start_s"] for label in entry["glitches"]]
    assert starts_s == pytest.approx([0.7, 1.7, 2.7], abs=0.201)  # brief glitches are scattered
    assert all(len(label["frames"]) == 1 for label in entry["glitches"])
    frames = read_video(out / entry["path"])
    assert len(frames) == entry["frame_count"] == 30
    assert np.abs(frames[0].rgb().astype(int) - picture).max() <= 3
    with Video(out / entry["path"]) as video:
        assert video.duration_s == pytest.approx(3)


def test_a_label_breaks_off_where_its_glitch_cannot_be_seen(run, out, tmp_path):
    levels = [200] * 3 + [3] * 2 + [200] * 3
    source = write_video(tmp_path / "a.mkv", [np.full((90, 160, 3), v, np.uint8) for v in levels])
    printed = run(source, "--kind", "black_region", "--at", 0, "--at", 9)
    spans = [(label["start_s"], label["end_s"]) for label in entries(out)[0]["glitches"]]
    assert spans == [(0, 0.2), (0.5, 0.7)]
    assert "ends before 9 s" in printed.err


@pytest.mark.parametrize(("preset", "offsets"), [("paper", (100, -100)), ("wide", (-3, -3))])
def test_tearing_uses_the_videos_own_frames(run, out, tmp_path, preset, offsets):
    pictures = list(np.random.default_rng(0).integers(0, 256, (115, 36, 64, 3), np.uint8))
    source = write_video(tmp_path / "a.mkv", pictures)
    timing = "--at", 0.5, "--at", 11, "--lasts", 0.2
    run(source, "--kind", "tearing", "--preset", preset, "--lossless", *timing)
    (entry,) = entries(out)
    frames = read_video(out / entry["path"])
    for label, offset in zip(entry["glitches"], offsets, strict=True):
        assert len(label["frames"]) == 2
        for seen in label["frames"]:
            index, mask = seen["frame"], mask_at(out, seen)
            assert np.array_equal(frames[index].rgb()[mask], pictures[index + offset][mask])


def test_a_cut_video_gives_its_sound_frames_and_says_so(run, out, tmp_path, scene):
    source = write_video(tmp_path / "a.mkv", pan(scene, 40))
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 3 // 4])
    assert "cut short" in run(source, "--at", 0.2, code=2).err
    (entry,) = entries(out)
    assert entry["error"] and entry["glitches"]
    assert 0 < entry["frame_count"] == len(read_video(out / entry["path"])) < 40


def test_an_interrupted_video_leaves_no_files(run, out, tmp_path, scene, monkeypatch):
    write = VideoWriter.write

    def interrupt(writer, pixels, time_ns):
        if time_ns > 0.5e9:
            raise KeyboardInterrupt
        write(writer, pixels, time_ns)

    monkeypatch.setattr(VideoWriter, "write", interrupt)
    run(write_video(tmp_path / "a.mkv", pan(scene, 10)), "--at", 0, code=130)
    assert not [path for path in out.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--kind", "sparkles"], "Choose from"),
        (["--preset", "other"], "wide or paper"),
        (["--severity", "nan"], "0 to 1"),
        (["--kind", "shapes", "--per-frame", 2], "different kinds"),
        (["--every", 1, "--lasts", 2], "cannot start 1 s apart"),
        (["--at", 1, "--at", 1.5], "cannot start 0.5 s apart"),
        (["--at", 1, "--every", 5], "only one"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_written(run, out, shot, arguments, message):
    assert message in run(shot, *arguments, code=2).err
    assert not out.exists()


def test_missing_input_and_unusable_output(run, out, shot, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "no pictures or videos" in run(tmp_path / "empty", code=2).err
    assert "error" in json.loads(run(tmp_path / "gone.mp4", "--json", code=2).out)
    out.write_text("a file")
    assert "Cannot write to" in run(shot, code=2).err


@pytest.mark.parametrize(
    ("text", "message"), [('{"format": 2}\n', "newer"), ("[1]\n", "not glitchify's")]
)
def test_another_manifest_is_left_alone(run, out, shot, text, message):
    out.mkdir()
    (out / "manifest.jsonl").write_text(text)
    assert message in run(shot, code=2).err
    assert (out / "manifest.jsonl").read_text() == text
