"""The shipped model on real play, recorded as players and engines record it."""

from pathlib import Path

import pytest

from glitchwatch.capture.files.search import Video
from tests.cli.programs import json_lines
from tests.cli.recordings import H264, near, spans

PATCH = "drawbox=90:50:170:130:magenta:fill:enable='between(t,2,2.99)'"
PQ = (
    "setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709:range=tv,"
    "zscale=t=linear:npl=203,format=gbrpf32le,"
    "zscale=p=bt2020:t=smpte2084:m=bt2020nc:r=tv:npl=203,format=yuv420p10le"
    " -colorspace bt2020nc -color_primaries bt2020 -color_trc smpte2084"
)


@pytest.mark.parametrize(
    ("how", "arguments"),
    [
        (f",{PQ} -c:v libx264 -preset ultrafast in/a.mp4", ["in"]),
        (f",scale=440:360,setsar=16/11 {H264} in/a.mp4", ["in"]),
        (f" {H264} -g 30 -f dash -seg_duration 3 in/a.mpd", ["in", "--jobs", 1]),
        (",fps=10,scale=320:180 -c:v libwebp_anim in/a.webp", ["in"]),
        (" -q:v 4 in/%04d.jpg", ["in/%04d.jpg", "--fps", 30]),
    ],
    ids=["HDR", "wide pixels", "pieces", "animation", "numbered frames"],
)
def test_a_glitch_is_found_however_it_was_saved(record, scan, tmp_path, how, arguments):
    (tmp_path / "in").mkdir()
    record(f"-t 4 -vf {PATCH}{how}")
    code, result = scan(*arguments)
    assert (code, spans(result)) == (1, near((2, 3)))
    with Video(tmp_path / Path(result["incidents"][0]["folder"], "clip.mp4")) as clip:
        width, height = next(clip.frames()).size
    assert width / height == pytest.approx(16 / 9, abs=0.02)


@pytest.mark.parametrize(
    ("kind", "stops", "how"),
    [
        ("freeze", [(60, 164)], " -b:v 600k -maxrate 600k -bufsize 600k -g 60"),
        ("hitch", [(45, 53), (130, 138), (260, 268)], ",fps=60 -crf 30"),
        ("hitch", [(100, 108)], ",fps=60 -crf 30"),  # too near 130 to share its recording
    ],
)
def test_a_stop_is_found_though_the_encoder_refines_it(record, scan, kind, stops, how):
    held = "[0]null" + "".join(
        f"[v{n}];[v{n}][{n}]freezeframes=first={first}:last={last}:replace={first}"
        for n, (first, last) in enumerate(stops, 1)
    )
    inputs, length_s = "-i clean.mp4 " * len(stops), stops[-1][1] / 30 + 1
    record(f"{inputs}-t {length_s} -filter_complex {held}{how} {H264} a.mp4")
    _, result = scan("a.mp4", "--no-save")
    assert [found["kind"] for found in result["incidents"]] == [kind] * len(stops)
    assert spans(result) == near(*((first / 30, last / 30) for first, last in stops))


def test_a_cut_video_is_an_error_that_lists_what_it_held(record, scan, tmp_path):
    record(f"-t 8 -vf {PATCH} -c:v mjpeg -q:v 4 a.avi")
    data = (tmp_path / "a.avi").read_bytes()
    (tmp_path / "a.avi").write_bytes(data[: len(data) // 2])
    code, result = scan("a.avi")
    assert (code, "cut short" in result["error"], spans(result)) == (2, True, near((2, 3)))


def test_a_folder_scan_counts_what_it_leaves_out_and_hints_at_a_pattern(
    record, glitchwatch, tmp_path
):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "game.log").write_text("Loading")
    record("-frames:v 10 in/shot_%03d.jpg")
    code, output, errors = glitchwatch("scan", "in", "--json", "--no-save")
    assert (code, len(json_lines(output)), "Left out 1 file" in errors) == (0, 10, True)
    assert "game.log" in errors and "shot_%03d.jpg" in errors and "--fps" in errors
