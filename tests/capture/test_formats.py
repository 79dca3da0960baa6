"""Files as players and engines make them."""

import av
import numpy as np
import pytest
from PIL import Image

from glitchwatch.capture.files.numbered import patterns_among
from glitchwatch.capture.files.search import Video, is_video, read_picture, search
from glitchwatch.capture.files.video import Rereader
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Moment
from tests.capture.made import (
    H264,
    PLAY,
    SOUND,
    apart,
    ffmpeg,
    read_until_error,
    read_video,
    times_ms,
)

COLOURS = [(220, 90, 30), (40, 160, 60), (60, 60, 200), (128, 128, 128), (250, 250, 250)]


def as_pq(pixels):
    """SDR's white goes to 203 nits. The converter is zimg, which the product does not use."""
    source = "setparams=color_primaries=bt709:color_trc=bt709,format=gbrpf32le"
    matrix = "gbr" if pixels.startswith("gbr") else "bt2020nc"
    return (
        f"-i sdr.png -vf {source},zscale=t=linear:npl=203,zscale=p=bt2020:t=smpte2084:m={matrix}"
        f":npl=203,format={pixels} -color_primaries bt2020 -color_trc smpte2084"
    ) + " -colorspace bt2020nc" * (matrix != "gbr")


def as_hlg(pixels):
    """By BT.2100, for a display of 1,000 nits. zimg only approximates its inverse OOTF."""
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    shown = (pixels / 255) ** 2.4 @ np.transpose(to_bt2020) * 0.203
    scene = shown * (shown @ [0.2627, 0.6780, 0.0593])[..., None] ** (1 / 1.2 - 1)
    bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return (np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright) * 65535).astype("<u2")


@pytest.fixture
def sdr(tmp_path):
    stripes = np.array([COLOURS], np.uint8).repeat(32, 0).repeat(32, 1)
    Image.fromarray(stripes).save(tmp_path / "sdr.png")


def assert_colours(pixels):
    assert np.abs(pixels[16, 16::32].astype(int) - COLOURS).max() <= 20


def test_pq_video_has_the_colours_of_sdr_play(tmp_path, sdr):
    ffmpeg(f"{as_pq('yuv420p10le')} -c:v libx264 -qp 0 a.mp4", tmp_path)
    assert_colours(read_video(tmp_path / "a.mp4")[0].pixels)


def test_hlg_video_has_the_colours_of_sdr_play(tmp_path, sdr):
    as_hlg(read_picture(tmp_path / "sdr.png")).tofile(tmp_path / "hlg.raw")
    ffmpeg(
        "-f rawvideo -pix_fmt rgb48le -s 160x32 -i hlg.raw -vf scale=out_color_matrix=bt2020 "
        "-pix_fmt yuv420p10le -color_primaries bt2020 -color_trc arib-std-b67 "
        "-colorspace bt2020nc -c:v libx264 -qp 0 a.mp4",
        tmp_path,
    )
    assert_colours(read_video(tmp_path / "a.mp4")[0].pixels)


def test_avif_and_hdr_screenshots_have_the_colours_of_sdr_play(tmp_path, sdr):
    avif = "-c:v libaom-av1 -cpu-used 8 -crf 4 -still-picture 1"
    ffmpeg(f"-i sdr.png {avif} sdr.avif", tmp_path)
    ffmpeg(f"{as_pq('yuv444p10le')} {avif} pq.avif", tmp_path)
    ffmpeg(f"{as_pq('gbrp16le')} -f rawvideo -pix_fmt rgb48le pq.raw", tmp_path)
    write_pq_png(np.fromfile(tmp_path / "pq.raw", "<u2").reshape(32, -1, 3), tmp_path / "pq.png")
    for name in "sdr.avif", "pq.avif", "pq.png":
        assert not is_video(tmp_path / name)
        assert_colours(read_picture(tmp_path / name))


def write_pq_png(pixels, path):
    encoder = av.CodecContext.create("png", "w")
    encoder.height, encoder.width, _ = pixels.shape
    frame = av.VideoFrame.from_ndarray(pixels, "rgb48le").reformat(format="rgb48be")
    encoder.pix_fmt, encoder.color_trc, encoder.color_primaries = "rgb48be", 16, 9
    frame.color_trc, frame.color_primaries = 16, 9
    path.write_bytes(b"".join(map(bytes, encoder.encode(frame) + encoder.encode(None))))


@pytest.mark.parametrize(
    ("how", "size"),
    [("-vf setsar=3/2 a.mp4", (144, 64)), ("-aspect 1 a.mkv", (64, 64))],
    ids=["in the codec", "in the container"],
)
def test_pixels_that_are_not_square_are_stretched(tmp_path, how, size):
    ffmpeg(f"{PLAY} -frames:v 1 {H264} {how}", tmp_path)
    assert read_video(tmp_path / how.split()[-1])[0].size == size


@pytest.mark.parametrize(
    "how",
    [
        "-c:v mjpeg -c:a pcm_s16le a.avi",
        f"{H264} a.flv",
        f"{H264} a.mkv",
        f"{H264} -timecode 01:00:00:00 -movflags faststart a.mov",
        f"{H264} -movflags frag_keyframe+empty_moov a.mp4",
        "a.wmv",
    ],
    ids=lambda how: how[-3:],
)
def test_a_video_cut_anywhere_gives_its_sound_frames_and_an_error(tmp_path, how):
    ffmpeg(f"{PLAY} -f lavfi -i sine=d=4.6 {how}", tmp_path)  # its sound outlasts its picture
    path = tmp_path / how.split()[-1]
    whole, data = read_video(path), path.read_bytes()
    assert len(whole) == 40
    for tenths in range(3, 9):
        path.write_bytes(data[: len(data) * tenths // 10])
        frames = read_until_error(path, "cut short")
        assert frames
        sound = {frame.time_ns: frame.pixels for frame in whole}
        assert all(np.array_equal(frame.pixels, sound[frame.time_ns]) for frame in frames)


@pytest.mark.parametrize(
    "how",
    [
        f"{SOUND} {H264} -live 1 a.mkv",
        f"{SOUND} {H264} -flvflags no_duration_filesize a.flv",
        f"{SOUND} {H264} -output_ts_offset 50 a.flv",
        f"{SOUND} {H264} a.avi",
        f"{SOUND} a.ogv",
        f"{SOUND} -r 25 a.mpg",
        f"{H264} a.h264",
        "a.y4m",
    ],
    ids=lambda how: " ".join(how.split()[-2:]),
)
def test_a_whole_video_is_not_taken_for_a_cut_one(tmp_path, how):
    ffmpeg(f"{PLAY} {how}", tmp_path)
    (path,) = search([tmp_path]).media
    assert times_ms(read_video(path))[-1] == pytest.approx(3900, abs=110)


@pytest.mark.parametrize("name", ["a.gif", "a.webp", "a.png", "a.apng", "a.avif"])
def test_an_animation_is_a_video_with_its_own_times(tmp_path, name):
    first, *rest = (Image.new("RGB", (32, 16), colour) for colour in COLOURS)
    first.save(tmp_path / name, save_all=True, append_images=rest, duration=[40, 500, 40, 20, 40])
    assert is_video(tmp_path / name)
    with Video(tmp_path / name) as video:
        frames = list(video.frames())
        again = Rereader(video)
        assert all(apart(again.frame(Moment.of(f)).pixels, f.pixels) == 0 for f in frames[::-2])
        again.close()
    assert times_ms(frames) == [0, 40, 540, 580, 600]
    assert apart([frame.pixels[8, 16] for frame in frames], COLOURS) < 4


@pytest.mark.parametrize("name", ["a.gif", "a.apng", "a.webp"])
def test_a_cut_animation_is_an_error(tmp_path, name):
    ffmpeg(f"{PLAY} {name}", tmp_path)
    path = tmp_path / name
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(GlitchwatchError, match="cut short"):
        read_video(path) if is_video(path) else read_picture(path)


def write_frames(folder, numbers, name="shot_%05d.png"):
    for index, number in enumerate(numbers):
        Image.new("L", (8, 8), index).save(folder / (name % number))
    return folder / name


@pytest.mark.parametrize(
    ("name", "numbers"),
    [("shot_%05d.png", range(40)), ("%d.bmp", range(985, 1025)), ("a (%d).png", range(0, 200, 5))],
)
def test_numbered_frames_are_one_video(tmp_path, name, numbers):
    pattern = write_frames(tmp_path, numbers, name)
    assert is_video(pattern)
    with Video(pattern, 20) as video:
        frames = list(video.frames())
        again = Rereader(video)
        assert [again.frame(Moment.of(frames[n])).pixels.max() for n in (37, 2, 16)] == [37, 2, 16]
        again.close()
    assert (video.duration_s, times_ms(frames)) == (2, list(range(0, 2000, 50)))
    assert [frame.pixels.max() for frame in frames] == list(range(40))


@pytest.mark.parametrize(
    ("harm", "cause"), [("unlink", "after shot_00002.png is missing"), ("touch", "00003.png")]
)
def test_a_lost_numbered_frame_is_a_gap_and_an_error(tmp_path, harm, cause):
    pattern = write_frames(tmp_path, range(6))
    (tmp_path / "shot_00003.png").unlink()
    if harm == "touch":
        (tmp_path / "shot_00003.png").touch()
    frames = read_until_error(pattern, cause, fps=10)
    assert (times_ms(frames), frames[3].sequence) == ([0, 100, 200, 400, 500], 4)


def test_a_pattern_needs_a_rate_and_files(tmp_path):
    assert not read_until_error(write_frames(tmp_path, range(3)), "--fps")
    assert not read_until_error(tmp_path / "shot_%07d.png", "no file fits", fps=10)


def test_only_pictures_that_count_up_suggest_a_pattern(tmp_path):
    write_frames(tmp_path, range(5, 20), "level2_%04d.png")
    write_frames(tmp_path, range(20240101120000, 20240101120900, 45), "440_%d.jpg")
    assert patterns_among(search([tmp_path]).media) == [tmp_path / "level2_%04d.png"]


def test_a_folder_is_footage_whether_readable_or_not_and_files_left_out(tmp_path):
    ffmpeg(f"{PLAY} {SOUND} {H264} -f matroska a.mkv.part -vn f.ogg", tmp_path)
    Image.new("RGB", (8, 8)).save(tmp_path / "b", "PNG")
    for name in "c.jxr", "d.heic", "e.log":
        (tmp_path / name).write_bytes(b"II\xbc\x01" + bytes(range(256)))
    found = search([tmp_path])
    assert [path.name for path in found.media] == ["a.mkv.part", "b", "c.jxr", "d.heic"]
    assert [is_video(path) for path in found.media] == [True, False, False, False]
    assert [path.name for path in found.left_out] == ["e.log", "f.ogg"]
    with pytest.raises(GlitchwatchError, match="Convert it to PNG"):
        read_picture(tmp_path / "c.jxr")
