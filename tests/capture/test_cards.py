"""Choosing cards and modes. Windows' and macOS's inputs are stand-ins that play a real stream."""

import errno
import io
import sys
from contextlib import closing
from fractions import Fraction
from types import SimpleNamespace

import av
import av.logging
import numpy as np
import pytest
from av.device import DeviceInfo
from PIL import Image

from glitchwatch.capture import picker
from glitchwatch.capture.cards import v4l2
from glitchwatch.capture.cards.camera import CardCamera
from glitchwatch.capture.cards.devices import Card, CardSource, Mode, best_first
from glitchwatch.capture.cards.levels import Levels
from glitchwatch.capture.files.colours import Converter
from glitchwatch.capture.picker import choose_source
from glitchwatch.capture.screen.backends import CaptureDown
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.system import host

CARDS = [Card("/dev/video0", "Webcam"), Card("/dev/video2", "HD60"), Card("/dev/video4", "HD60")]
REAL_OPEN = av.open

DSHOW_LOG = [
    ' Pin "Capture" (alternative pin name "0")\n',
    *("  vcodec=mjpeg", "  min s=3840x2160 fps=30 max s=3840x2160 fps=30", "\n"),
    *("  vcodec=mjpeg", "  min s=1920x1080 fps=50 max s=1920x1080 fps=59.9402"),
    *(" (pc, bt470bg/bt709/unknown", ", center", ")", "\n"),
    *("  pixel_format=yuyv422", "  min s=1920x1080 fps=5 max s=1920x1080 fps=5", "\n"),
    *("  pixel_format=nv12", "  min s=1280x720 fps=25 max s=1280x720 fps=60.0002", "\n"),
]
AVFOUNDATION_LOG = [
    "Supported modes:\n",
    "  640x480@[30.000030 30.000030]fps\n",
    "  1920x1080@[15.000000 59.940180]fps\n",
]


@pytest.fixture
def cards(monkeypatch):
    monkeypatch.setattr(v4l2, "cards", lambda: CARDS)


@pytest.mark.parametrize(("wanted", "index"), [("1", 0), ("3", 2), ("CAM", 0), ("/dev/video2", 1)])
def test_a_card_is_named_by_number_name_or_device(cards, wanted, index):
    assert choose_source(None, None, None, wanted).card == CARDS[index]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ((None, "hd60"), "2 capture cards match.*\n  1  Webcam\n  2  HD60\n  3  HD60"),
        ((None, "0"), "No capture card matches"),
        ((None, ""), "No capture card matches"),
        (("Game", "1"), "cannot go with"),
        (("Game", None, Levels.FULL), "needs --card"),
    ],
)
def test_wrong_flags_are_explained(cards, given, message):
    with pytest.raises(GlitchwatchError, match=message):
        choose_source(None, None, *given)


def test_the_picker_lists_cards_last(cards, desk, monkeypatch, capsys):
    monkeypatch.setattr(picker, "_is_terminal", lambda: True)
    monkeypatch.setattr(sys, "stdin", io.StringIO("3\n"))
    assert choose_source(None, None, None).card == CARDS[1]
    assert "  3  Capture card or camera: HD60" in capsys.readouterr().err


def test_an_unplugged_card_is_not_replaced_by_its_twin():
    source, moved = CardSource.among(CARDS, CARDS[1]), Card("/dev/video6", "HD60")
    assert source.find_again([CARDS[0], CARDS[2]]) is None
    assert source.find_again([CARDS[2], moved]) == moved


@pytest.mark.parametrize(
    ("fps", "best", "other"),
    [
        (30, (1920, 1080, 30, True), (1920, 1080, 5, False)),
        (30, (1920, 1080, 60, False), (1920, 1080, 30, True)),
        (30, (1920, 1080, 30, False), (1920, 1080, 60, False)),
        (30, (1920, 1080, 60, False), (1920, 1080, 25, False)),
        (30, (1920, 1080, 30, True), (3840, 2160, 30, False)),
        (30, (2560, 1440, 30, False), (3840, 2160, 30, False)),
        (60, (1280, 720, 59.94, True), (1920, 1080, 30, True)),
        (60, (1280, 720, 30, True), (1920, 1080, 5, False)),
        (240, (1920, 1080, 60, True), (640, 480, 120, False)),
    ],
)
def test_the_better_mode_comes_first(fps, best, other):
    assert best_first([Mode(*other, {}), Mode(*best, {})], fps)[0] == Mode(*best, {})


@pytest.mark.parametrize("name", ["yuyv422", "uyvy422", "nv12", "yuv420p", "yuvj422p", "bgr24"])
@pytest.mark.parametrize("levels", Levels)
def test_the_colour_range_is_the_formats_own_unless_given(name, levels):
    frame = av.VideoFrame(64, 32, name)
    frame.color_range = 0
    stored = {"yuyv422": [[32, 128]], "uyvy422": [[128, 32]]}.get(name, [[32], [128], [128]])
    for plane, values in zip(frame.planes, stored, strict=False):
        plane.update(np.resize(np.array(values, np.uint8), plane.buffer_size))
    is_full = levels is Levels.FULL or (levels is Levels.AUTO and name in ("yuvj422p", "bgr24"))
    assert np.unique(Converter(levels).to_rgb(frame)) == pytest.approx(32 if is_full else 19, abs=1)


def test_an_untagged_hd_card_is_taken_as_bt709():
    red = np.resize(np.array([63, 102, 63, 240], np.uint8), (720, 1280, 2))
    pixels = Converter().to_rgb(av.VideoFrame.from_ndarray(red, format="yuyv422"))
    assert pixels[0, 0] == pytest.approx([255, 0, 0], abs=3)


def write_mjpeg(path, count, cut_short=()):
    """At 60 a second. Each frame's number is in the grey of its bottom rows."""
    with REAL_OPEN(str(path), "w", format="nut") as container:
        stream = container.add_stream("mjpeg", rate=60, width=64, height=64, pix_fmt="yuvj420p")
        for number in range(count):
            pixels = np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
            pixels[48:] = number * 10
            Image.fromarray(pixels).save(jpeg := io.BytesIO(), "JPEG")
            packet = av.Packet(jpeg.getvalue()[: -800 if number in cut_short else None])
            packet.stream, packet.time_base = stream, Fraction(1, 60)
            packet.pts = packet.dts = number
            container.mux(packet)


@pytest.fixture
def device(monkeypatch, tmp_path):
    """FFmpeg's dshow and avfoundation inputs. It refuses the sizes in `refused`."""
    device = SimpleNamespace(opened=[], refused=set(), not_ready=lambda: False)
    write_mjpeg(tmp_path / "card.nut", 12, cut_short=[4])

    def enumerate_devices(name):
        other = {"dshow": ("Microphone", "audio"), "avfoundation": ("Capture screen 0", "video")}
        listed = [other[name], ("HD60", "video")]
        return [DeviceInfo(str(n), text, False, [kind]) for n, (text, kind) in enumerate(listed)]

    def open_(address, mode="r", *, format, container_options):
        assert address == {"dshow": "video=1", "avfoundation": "1:none"}[format]
        size = container_options.get("video_size")
        if "list_options" in container_options or size == "2x2":
            for text in DSHOW_LOG if format == "dshow" else AVFOUNDATION_LOG:
                av.logging.log(av.logging.INFO, format, text)
            raise av.error.ExitError(1414092869, "Immediate exit requested")
        if size in device.refused:
            raise av.error.OSError(errno.EIO, "I/O error")
        device.opened.append(container_options)
        real = REAL_OPEN(str(tmp_path / "card.nut"))

        def demux(stream):
            while not device.not_ready():
                if not (packet := next(real.demux(stream))).size:
                    return
                yield packet
            raise av.error.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")

        return SimpleNamespace(streams=real.streams, demux=demux, close=real.close)

    monkeypatch.setattr(av, "enumerate_input_devices", enumerate_devices)
    monkeypatch.setattr(av, "open", open_)
    return device


def camera_on(monkeypatch, platform):
    monkeypatch.setattr(host, "name", lambda: platform)
    return closing(CardCamera(choose_source(None, None, None, "1"), 30))


def numbers_until_it_stops(camera):
    numbers = []
    with pytest.raises(CaptureDown, match="has stopped"):
        while True:
            if shot := camera.take(wanted=True):
                numbers.append(round(shot.pixels[-1, 0, 0] / 10))
    return numbers


def test_windows_gets_the_best_mode_that_opens_and_no_damaged_frame(device, monkeypatch):
    with camera_on(monkeypatch, "win32") as camera:
        assert numbers_until_it_stops(camera) == [0, 2, 5, 7, 9, 11]
        device.refused.add("1920x1080")
        assert camera.take(wanted=False) is None
    best, second = device.opened
    assert (best["video_size"], "pixel_format" in best) == ("1920x1080", False)
    assert int(1e7 / float(best["framerate"])) == 166833  # as FFmpeg works it out, for 59.94
    assert (second["video_size"], second["pixel_format"]) == ("1280x720", "nv12")
    assert av.logging.get_level() is None


def test_a_card_in_use_says_what_to_check(device, monkeypatch):
    device.refused |= {None, "3840x2160", "1920x1080", "1280x720"}
    with camera_on(monkeypatch, "win32") as camera, pytest.raises(CaptureDown, match="OBS"):
        camera.take(wanted=True)


def test_macos_is_asked_again_when_no_frame_is_ready_but_not_for_ever(device, monkeypatch):
    answers = iter([True, False] * 99)
    device.not_ready = lambda: next(answers)
    with camera_on(monkeypatch, "darwin") as camera:
        assert numbers_until_it_stops(camera) == [0, 2, 5, 7, 9, 11]
        device.not_ready = lambda: True
        monkeypatch.setattr("glitchwatch.capture.cards.camera._NO_PICTURE_S", 0.05)
        assert numbers_until_it_stops(camera) == []
    options = device.opened[0]
    assert (options["video_size"], options["framerate"]) == ("1920x1080", "59.940180")
