import io
import os
import struct
import zlib
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from glitchwatch.capture.files.search import Video, find_media, is_video, read_picture
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Frame
from tests.capture.made import read_until_error, read_video

ORANGE = (220, 90, 30)
MATRIX_TAGS = {"itu709": 1, "itu601": 6}
STEADY_MS = range(0, 400, 40)


def write_video(
    path,
    times_ms=STEADY_MS,
    *,
    codec="libx264",
    pixels="yuv420p",
    size=(64, 48),
    matrix="itu601",
    tagged=True,
    full_range=False,
    picture=None,
    options=None,
    rotation=0,
    title="",
):
    if picture is None:
        picture = np.full((size[1], size[0], 3), ORANGE, np.uint8)
    with av.open(f"file:{path}", "w", options=options or {}) as container:
        stream = container.add_stream(codec, rate=25, options={"g": "5", "threads": "1"})
        container.metadata["title"] = stream.metadata["title"] = title
        stream.height, stream.width = picture.shape[:2]
        stream.pix_fmt = pixels
        stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        stream.codec_context.color_range = color_range = 2 if full_range else 1
        if tagged:
            stream.codec_context.colorspace = MATRIX_TAGS[matrix]
        if rotation:
            stream.set_display_rotation(rotation)
        for index, time_ms in enumerate(times_ms):
            frame = av.VideoFrame.from_ndarray(np.roll(picture, index, 1), format="rgb24")
            frame = frame.reformat(
                format=pixels, dst_colorspace=matrix, dst_color_range=color_range
            )
            if not tagged:
                frame.colorspace = 2
            frame.pts, frame.time_base = time_ms, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def assert_orange(pixels, tolerance=5):
    assert np.abs(pixels.astype(int) - ORANGE).max() <= tolerance


def noise(width=64, height=48):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


@pytest.mark.parametrize("name", ["a.mp4", "a.MKV", "a.webm", "a.Mov", "a.ts"])
def test_times_are_real_and_count_from_the_first_frame(tmp_path, name):
    times_ms = [0, 16, 33, 50, 100, 150, 900, 950, 1000]
    codec = "libvpx-vp9" if "webm" in name else "libx264"
    path = write_video(tmp_path / name, [7000 + time for time in times_ms], codec=codec)
    assert is_video(path)
    with Video(path) as video:
        frames = list(video.frames())
        assert 0.5 < video.duration_s < 1.9
    assert [round(frame.time_ns / 1e6) for frame in frames] == times_ms
    assert [frame.sequence for frame in frames] == list(range(len(times_ms)))
    assert_orange(frames[-1].rgb())


@pytest.mark.parametrize(
    "how",
    [
        {"matrix": "itu709"},
        {"matrix": "itu709", "full_range": True},
        {"matrix": "itu601", "full_range": True},
        {"matrix": "itu601", "size": (1280, 16)},
        {"matrix": "itu709", "size": (1280, 16), "tagged": False},
        {"matrix": "itu601", "tagged": False},
        {"matrix": "itu709", "pixels": "yuv420p10le"},
        {"matrix": "itu709", "pixels": "yuv420p10le", "full_range": True},
        {"pixels": "yuv444p", "size": (65, 49)},
        {"codec": "libvpx-vp9", "size": (65, 49)},
        {"codec": "libvpx-vp9", "matrix": "itu709", "full_range": True},
    ],
    ids=str,
)
def test_colours_and_size_survive(tmp_path, how):
    (frame,) = read_video(write_video(tmp_path / "a.mkv", [0], **how))
    assert frame.size == how.get("size", (64, 48))
    assert frame.pixels.flags.c_contiguous
    assert_orange(frame.rgb())


def test_a_rotated_recording_is_turned_upright(tmp_path):
    picture = np.zeros((48, 64, 3), np.uint8)
    picture[:16, -16:] = ORANGE
    (frame,) = read_video(write_video(tmp_path / "a.mp4", [0], picture=picture, rotation=90))
    assert frame.size == (48, 64)
    assert_orange(frame.rgb()[4:8, 4:8], tolerance=12)


def test_time_goes_on_across_joined_recordings(tmp_path):
    part = write_video(tmp_path / "a.ts", range(0, 2000, 200)).read_bytes()
    (tmp_path / "both.ts").write_bytes(part + part)
    times = [frame.time_ns for frame in read_video(tmp_path / "both.ts")]
    assert len(times) == 20
    assert times == sorted(set(times))


@pytest.mark.parametrize("stem", ["テスト José", "concat:a", "100%d", os.fsdecode(b"caf\xe9"), "-"])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, stem):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "a.mp4").rename(f"{stem}.MP4")
    Image.new("RGB", (8, 8), ORANGE).save(f"{stem}.PNG")
    video, picture = find_media([Path()])
    assert len(read_video(video)) == len(STEADY_MS)
    assert_orange(read_picture(picture))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_tags_that_are_not_utf_8_do_not_matter(tmp_path, name):
    data = write_video(tmp_path / name, title="cafe!").read_bytes()
    assert b"cafe!" in data
    (tmp_path / name).write_bytes(data.replace(b"cafe!", b"caf\xe9\xff"))
    assert len(read_video(tmp_path / name)) == len(STEADY_MS)


def test_a_playlist_is_not_followed(tmp_path):
    write_video(tmp_path / "real.mp4")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
    assert not read_until_error(tmp_path / "list.mp4", "not a video")


@pytest.mark.parametrize(
    ("name", "options", "some_are_read"),
    [("a.mp4", {}, False), ("a.mp4", {"movflags": "faststart"}, True), ("a.mkv", {}, True)],
)
def test_a_cut_video_gives_what_it_has_and_says_so(tmp_path, name, options, some_are_read):
    path = write_video(tmp_path / name, range(0, 1200, 40), picture=noise(), options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert bool(read_until_error(path, "cut short")) == some_are_read


def test_damage_is_skipped_and_then_reported(tmp_path):
    path = write_video(tmp_path / "a.mp4", range(0, 1200, 40), picture=noise())
    sound = {frame.time_ns: frame.pixels for frame in read_video(path)}
    with av.open(path) as container:
        packet = [packet for packet in container.demux() if packet.is_keyframe][2]
    data = bytearray(path.read_bytes())
    data[packet.pos + packet.size // 2 : packet.pos + packet.size] = b"\xff" * -(-packet.size // 2)
    path.write_bytes(data)
    frames = read_until_error(path, "damaged at 0.4 s")
    assert frames[-1].time_ns == max(sound)
    assert all(np.array_equal(frame.pixels, sound[frame.time_ns]) for frame in frames)


def test_a_transport_stream_may_start_between_keyframes(tmp_path):
    path = write_video(tmp_path / "a.ts", range(0, 1200, 40), picture=noise())
    path.write_bytes(path.read_bytes()[188 * 8 :])
    frames = read_video(path)
    assert len(frames) == 25
    assert frames[0].time_ns == 0


def test_sound_alone_is_not_a_video(tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream("pcm_s16le", rate=8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), layout="mono")
        frame.sample_rate = 8000
        container.mux(stream.encode(frame))
    assert not read_until_error(tmp_path / "a.mkv", "no video")


def test_a_huge_video_is_refused(tmp_path):
    path = write_video(tmp_path / "a.mkv", [0], codec="ffv1", size=(16400, 16))
    assert not read_until_error(path, "16400x16")


@pytest.mark.parametrize("name", ["a.png", "a.JPG", "a.webp", "a.bmp", "a.tga", "a.tiff"])
def test_each_picture_format_is_read_and_a_cut_one_is_named(tmp_path, game_frames, name):
    path = tmp_path / name
    Image.fromarray(game_frames[0]).save(path)
    assert not is_video(path)
    assert np.abs(read_picture(path).astype(int) - game_frames[0]).mean() < 5
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(GlitchwatchError, match=name):
        read_picture(path)


def png(array):
    return cv2.imencode(".png", array)[1].tobytes()


def palette_png():
    image, file = Image.new("P", (4, 3)), io.BytesIO()
    image.putpalette(ORANGE)
    image.save(file, "PNG", transparency=b"\x80")
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "colour"),
    [
        (png(np.full((3, 4, 4), (*ORANGE[::-1], 0), np.uint8)), ORANGE),
        (png(np.full((3, 4, 3), ORANGE[::-1], np.uint16) * 257), ORANGE),
        (png(np.full((3, 4), 90, np.uint8)), (90, 90, 90)),
        (png(np.full((3, 4), 90 * 257, np.uint16)), (90, 90, 90)),
        (palette_png(), ORANGE),
    ],
    ids=["alpha", "16-bit", "grey", "16-bit grey", "palette"],
)
def test_each_kind_of_png(tmp_path, data, colour):
    (tmp_path / "a.png").write_bytes(data)
    pixels = read_picture(tmp_path / "a.png")
    assert pixels.dtype == np.uint8
    assert np.array_equal(pixels, np.full((3, 4, 3), colour))


@pytest.mark.parametrize("size", [(20000, 1), (12000, 12000), (60000, 60000)])
def test_a_huge_picture_is_refused_unread(tmp_path, size):
    data = bytearray(png(np.zeros((1, 1), np.uint8)))
    data[16:24] = struct.pack(">II", *size)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(GlitchwatchError, match="too large"):
        read_picture(tmp_path / "a.png")


@pytest.mark.parametrize("read", [read_picture, read_video])
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (Path.touch, "empty"),
        (Path.mkdir, "not a regular file"),
        (os.mkfifo, "not a regular file"),
        (lambda path: path.write_text("some notes\n" * 50), "it is not a"),
    ],
)
def test_an_unreadable_file_is_named_with_its_cause(tmp_path, read, make, cause):
    make(tmp_path / "input")
    with pytest.raises(GlitchwatchError, match=f"input: .*{cause}"):
        read(tmp_path / "input")


def test_folders_are_searched_in_order_for_media_alone(tmp_path):
    others = ["notes.txt", "._b.png", "code.ts", "out/1/incident.json", "out/1/clip.mp4"]
    for name in ["b.PNG", "a/z.mp4", *others]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("Game.start();")
    write_video(tmp_path / "c.ts")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    named = [tmp_path / "notes.txt", tmp_path / "missing", tmp_path / "out/1"]
    found = [path.relative_to(tmp_path).as_posix() for path in find_media([tmp_path, *named])]
    assert found == ["a/z.mp4", "b.PNG", "c.ts", "notes.txt", "missing", "out/1/clip.mp4"]


@pytest.mark.parametrize(
    "how",
    [
        {"matrix": "itu709"},
        {"matrix": "itu601", "full_range": True},
        {"matrix": "itu709", "tagged": False, "size": (1280, 64)},
        {"matrix": "itu601", "tagged": False, "pixels": "yuv444p"},
        {"matrix": "itu601", "tagged": False, "pixels": "nv12", "codec": "rawvideo"},
    ],
    ids=str,
)
def test_small_copies_come_from_the_planes_and_match_those_from_the_colours(tmp_path, how):
    corners = np.uint8([[(250, 30, 10), (0, 0, 0)], [(20, 240, 40), (40, 60, 255)]])
    ramps = np.array(Image.fromarray(corners).resize(how.get("size", (250, 140))))
    write_video(path := tmp_path / "play.nut", picture=ramps, **how)
    with Video(path) as video:
        frame = next(video.frames())
    sampled, columns = frame.roughly_sampled(32, 18), frame.columns(16, 2)
    assert "rgb" not in vars(frame.picture)
    whole = Frame(frame.rgb(), 0, 0)
    assert np.abs(sampled.astype(int) - whole.sampled(32, 18)).mean() < 2
    assert np.corrcoef(columns.ravel(), whole.columns(16, 2).ravel())[0, 1] > 0.95
    assert columns[0, -1] < 8
