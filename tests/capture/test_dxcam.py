"""The Windows path, with a stand-in for dxcam 0.3. The mss fall-back is real, on Xvfb."""

import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from glitchwatch.capture import screen, system
from glitchwatch.capture.agent import probe_capture
from glitchwatch.capture.geometry import Rect
from glitchwatch.capture.source import MonitorSource, RegionSource
from glitchwatch.sdk.protocol import FrameMessage
from tests.capture.desk import GAME, colours, watching
from tests.sdk.listener import DEADLINE_S

GREY = 0x505050


class COMError(Exception):
    pass


UNSUPPORTED = COMError(-2005270524, "The specified device interface is not supported.", None)


class Camera:
    def __init__(self, left=0, size=(640, 360)):
        corner = SimpleNamespace(left=left, top=0)
        self._output = SimpleNamespace(desc=SimpleNamespace(DesktopCoordinates=corner))
        self.size, self.regions, self.is_released = size, [], False
        self.has_picture, self.error = True, None
        self.has_access = threading.Event()
        self.has_access.set()

    def grab(self, region=None, copy=True, new_frame_only=True):
        assert not self.is_released
        self.regions.append(region)
        self.has_access.wait()
        left, top, right, bottom = region or (0, 0, *self.size)
        if not (0 <= left < right <= self.size[0] and 0 <= top < bottom <= self.size[1]):
            raise ValueError("Invalid Region")
        if self.error:
            raise self.error
        shape = bottom - top, right - left, 4
        return np.full(shape, GREY & 0xFF, np.uint8) if self.has_picture else None

    def release(self):
        self.is_released = True


@pytest.fixture
def devices(desk, monkeypatch):
    """One output a device: a Camera, or the error that creating it raises."""
    devices = []

    def create(device_idx=0, output_idx=None, region=None, output_color="RGB"):
        assert (output_idx, output_color) == (0, "BGRA")
        if isinstance(camera := devices[device_idx], Exception):
            raise camera
        camera.is_released = False
        return camera

    def output_info():
        line = "Device[{}] Output[0]: Res:(640, 360) Rot:0 Primary:True\n"
        return "".join(map(line.format, range(len(devices))))

    desk.window("Game", (0, 0, 640, 360))
    monkeypatch.setattr(system, "name", lambda: "win32")
    dxcam = SimpleNamespace(create=create, output_info=output_info)
    monkeypatch.setitem(sys.modules, "dxcam", dxcam)
    return devices


def test_no_new_picture_is_neither_an_outage_nor_a_busy_loop(devices):
    devices.append(camera := Camera())
    with watching(MonitorSource(1), fps=10) as seen:
        seen.frame()
        camera.has_picture, camera.regions = False, []
        beats = [seen.status("live") for _ in range(8)]
        assert beats[-1].sequence == beats[-2].sequence
        assert len(camera.regions) < 20 * (beats[-1].time_ns / 1e9)
        camera.has_picture = True
        assert seen.frame().sequence == beats[-1].sequence
    assert camera.is_released


def test_an_unsupported_gpu_falls_back_to_mss_and_says_why(devices):
    devices.append(UNSUPPORTED)
    with watching(MonitorSource(1)) as seen:
        assert colours(seen.frame()) == colours(seen.frame()) == {GAME}
    (line,) = [line for line in seen.said if "mss" in line]
    assert "-2005270524" in line and "two GPUs" in line
    dxcam, mss = probe_capture()
    assert (dxcam.backend, dxcam.works, mss.works) == ("dxcam", False, True)
    assert "two GPUs" in dxcam.detail


def test_a_missing_dxcam_falls_back_too(devices, monkeypatch):
    monkeypatch.setitem(sys.modules, "dxcam", None)
    with watching(MonitorSource(1)) as seen:
        assert colours(seen.frame()) == {GAME}
    assert any("ModuleNotFoundError" in line for line in seen.said)


def test_a_camera_that_keeps_failing_gives_way_to_mss(devices):
    devices.append(camera := Camera())
    with watching(MonitorSource(1)) as seen:
        assert colours(seen.frame()) == {GREY}
        camera.error = COMError(-2005270523, "The GPU device has been removed.", None)
        seen.status("down", "removed")
        assert colours(seen.frame()) == {GAME}


def test_the_right_output_is_found_and_sizes_come_from_the_frame(devices, monkeypatch):
    areas = Rect.sized(0, 0, 640, 360), Rect.sized(-2926, 0, 2926, 1646)
    monkeypatch.setattr(screen, "_list_monitors", lambda: screen.Monitors(areas, 1))
    devices += [UNSUPPORTED, other := Camera(), camera := Camera(-2926, (256, 144))]
    with watching(MonitorSource(2)) as seen:
        assert colours(seen.frame((256, 144))) == {GREY}
    with watching(RegionSource(Rect.sized(-2900, 10, 100, 50))) as seen:
        seen.frame((100, 50))
    assert camera.regions[-1] == (26, 10, 126, 60)
    assert other.is_released and not other.regions


def test_lost_access_is_an_outage_that_may_end_at_another_size_or_be_stopped(devices):
    devices.append(camera := Camera())
    with watching(MonitorSource(1)) as seen:
        seen.frame((640, 360))
        camera.has_access.clear()
        seen.status("down", "not answering")
        camera.size = 320, 180
        camera.has_access.set()
        seen.status("live")
        seen.frame((320, 180))
        camera.has_access.clear()
        sent = seen.status("down", "not answering").sequence
        seen.stop.set()
        assert seen.agent.result(DEADLINE_S) is None
        camera.has_access.set()
        seen.until(lambda: camera.is_released)
        assert seen.status("down").sequence - sent <= 1
    assert "Capture is down: the screen is not answering." in seen.said
    assert {frame.width for frame in seen.all(FrameMessage)} == {640, 320}
