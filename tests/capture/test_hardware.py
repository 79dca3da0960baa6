from contextlib import closing

import av
import pytest

from glitchwatch.capture.files.colours import Converter
from glitchwatch.capture.files.container import Container
from glitchwatch.capture.files.hardware import HardwareContainer
from tests.capture.fake_card import decode_on_a_fake_card
from tests.capture.made import H264, PLAY, ffmpeg


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    ffmpeg(f"{PLAY} {H264} -movflags faststart sound.mp4", folder)
    ffmpeg(f"{PLAY} -c:v mpeg4 old.mp4", folder)
    data = bytearray((folder / "sound.mp4").read_bytes())
    (folder / "cut.mp4").write_bytes(data[: len(data) * 2 // 3])
    with av.open(folder / "sound.mp4") as container:
        packet = [packet for packet in container.demux() if packet.is_keyframe][2]
    data[packet.pos + packet.size // 2 : packet.pos + packet.size] = b"\xff" * -(-packet.size // 2)
    (folder / "damaged.mp4").write_bytes(data)
    return folder


def contents(container):
    """Each frame's stamp and pixels, or None if it is damaged. Then the fault."""
    with closing(container):
        frames = [None if not x or x.is_corrupt else x for x in container.decode()]
    return [x and (x.pts, Converter().to_rgb(x).tobytes()) for x in frames], container.fault


@pytest.mark.parametrize("provider", ["cuda", "directml", "cpu"])
def test_with_no_card_every_frame_is_decoded_in_software(folder, provider, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    container = HardwareContainer(folder / "sound.mp4", provider)
    assert contents(container) == contents(Container(folder / "sound.mp4"))
    assert container.frames_from_card == 0


@pytest.mark.parametrize(
    ("name", "fails_after", "from_card"),
    [("sound", None, 40), ("sound", 0, 0), ("sound", 13, 13), ("old", None, 0)],
)
def test_software_takes_over_with_no_loss(folder, monkeypatch, name, fails_after, from_card):
    decode_on_a_fake_card(monkeypatch, fails_after)
    container = HardwareContainer(folder / f"{name}.mp4", "cuda")
    assert contents(container) == contents(Container(folder / f"{name}.mp4"))
    assert container.frames_from_card == from_card


@pytest.mark.parametrize("name", ["damaged.mp4", "cut.mp4"])
def test_damage_that_a_card_hides_is_still_reported(folder, monkeypatch, name):
    decode_on_a_fake_card(monkeypatch)
    container = HardwareContainer(folder / name, "cuda")
    frames, fault = contents(container)
    expected, expected_fault = contents(Container(folder / name))
    assert None in frames and 0 < container.frames_from_card <= frames.index(None)
    assert frames[: frames.index(None) + 1] == expected[: expected.index(None) + 1]
    assert (len(frames), fault) == (len(expected), expected_fault)
