"""The Windows path, with a stand-in for dxcam 0.3. The mss fall-back is real, on Xvfb."""

import ctypes
import math
import struct
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import av
import numpy as np
import pytest

from glitchwatch.capture import screen, system
from glitchwatch.capture.agent import probe_capture, run_agent
from glitchwatch.capture.geometry import Rect
from glitchwatch.capture.source import MonitorSource, RegionSource
from glitchwatch.sdk import Client
from glitchwatch.sdk.protocol import FrameMessage
from tests.capture.desk import GAME, colours, watching
from tests.daemon.rig import running, until
from tests.sdk.listener import DEADLINE_S

GREY = 0x505050


class COMError(Exception):
    pass


UNSUPPORTED = COMError(-2005270524, "The specified device interface is not supported.", None)


class Camera:
    def __init__(self, left=0, size=(640, 360), pictures=math.inf):
        corner = SimpleNamespace(left=left, top=0)
        self._output = SimpleNamespace(desc=SimpleNamespace(DesktopCoordinates=corner))
        self.size, self.regions, self.is_released = size, [], False
        self.pictures, self.level, self.error = pictures, GREY & 0xFF, None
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
        if not self.pictures:
            return None
        self.pictures -= 1
        return np.full(shape, self.level, np.uint8)

    def release(self):
        self.is_released = True


@pytest.fixture
def displays(monkeypatch):
    """user32's display configuration, by wingdi.h's offsets. Each monitor's left, and its mode."""
    displays = SimpleNamespace(modes={0: "sdr"}, is_24h2=True)
    count, memory = ctypes.POINTER(ctypes.c_uint32), ctypes.c_void_p

    def put(address, layout, *values):
        ctypes.memmove(address, data := struct.pack(layout, *values), len(data))

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_uint, count, count)
    def sizes(flags, paths, modes):
        paths[0], modes[0] = len(displays.modes), 2 * len(displays.modes)
        return 0

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_uint, count, memory, count, memory, memory)
    def query(flags, path_count, paths, mode_count, modes, topology):
        for n, left in enumerate(displays.modes):
            put(paths + 72 * n, "<12xI4xQI", 2 * n + 1, 0xADA9, 100 + n)
            put(modes + 64 * (2 * n + 1), "<I12x3I2i", 1, 640, 360, 4, left, 0)
        return 0 if flags == 2 and not topology else 87

    @ctypes.CFUNCTYPE(ctypes.c_int, memory)
    def info(packet):
        kind, size, adapter, target = struct.unpack("<IIQI", ctypes.string_at(packet, 20))
        if adapter != 0xADA9 or (kind, size) not in [(9, 32), (15, 36)][: 1 + displays.is_24h2]:
            return 87  # ERROR_INVALID_PARAMETER
        mode = list(displays.modes.values())[target - 100]
        if kind == 9:
            put(packet + 20, "<I", {"sdr": 1, "wide": 7, "hdr": 3}[mode])
        else:
            put(packet + 32, "<I", ["sdr", "wide", "hdr"].index(mode))
        return 0

    user32 = SimpleNamespace(
        GetDisplayConfigBufferSizes=sizes, QueryDisplayConfig=query, DisplayConfigGetDeviceInfo=info
    )
    monkeypatch.setattr(ctypes, "WinDLL", {"user32": user32}.get, raising=False)
    return displays


@pytest.fixture
def devices(desk, displays, monkeypatch):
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


@contextmanager
def sending(rig, fps):
    """Gives what the agent says."""
    said, stop = [], threading.Event()
    with Client(rig.daemon.address, source="screen") as client, ThreadPoolExecutor(1) as pool:
        assert client.wait_connected(DEADLINE_S)
        agent = pool.submit(run_agent, MonitorSource(1), client, fps, stop, said.append)
        try:
            yield said
        finally:
            stop.set()
        agent.result(DEADLINE_S)


def stream_of(rig):
    return until(rig.daemon.status)[0]


def test_no_new_picture_for_5_s_is_an_unchanged_one_and_no_busy_loop(devices, tmp_path):
    devices.append(camera := Camera(pictures=1))
    with running(tmp_path, real_time=True) as rig, sending(rig, fps=10) as said:
        started_s = time.monotonic()
        until(lambda: stream_of(rig).account.examined_s >= 5)
        assert (stream_of(rig).state, stream_of(rig).account.frames) == ("still", 1)
        assert len(camera.regions) < 20 * (time.monotonic() - started_s)
        camera.pictures = math.inf
        until(lambda: stream_of(rig).account.frames > 2)
    (stream,) = rig.result.streams
    assert (stream.frames_dropped, said, rig.saved(), camera.is_released) == (0, [], [], True)


@pytest.mark.parametrize("is_24h2", [False, True])
def test_hdr_on_the_captured_monitor_gives_one_warning(devices, displays, monkeypatch, is_24h2):
    monkeypatch.setattr(screen, "_HDR_CHECK_S", 0)
    devices.append(Camera())
    displays.modes, displays.is_24h2 = {-640: "hdr", 0: "wide"}, is_24h2
    with watching(MonitorSource(1)) as seen:
        seen.frame()
        assert not any("HDR" in line for line in seen.said)
        displays.modes = {-640: "sdr", 0: "hdr"}  # as when a game starts
        seen.until(lambda: any("HDR" in line for line in seen.said))
        for _ in range(10):
            seen.frame()
    assert ["Win+Alt+B" in line for line in seen.said if "HDR" in line] == [True]
    assert "Win+Alt+B" in probe_capture()[0].detail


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


def test_a_clip_plays_across_a_10_s_outage_and_a_change_of_size(devices, tmp_path):
    devices.append(camera := Camera(size=(1920, 1080)))
    with running(tmp_path, real_time=True) as rig, sending(rig, fps=3):
        until(lambda: stream_of(rig).account.frames >= 2)
        camera.has_access.clear()
        until(lambda: stream_of(rig).state == "down")
        down_s = stream_of(rig).account.duration_s
        until(lambda: stream_of(rig).account.duration_s > down_s + 9)
        camera.size, camera.level = (1280, 720), 200
        camera.has_access.set()
        until(lambda: stream_of(rig).latest.size == (1280, 720))
        rig.daemon.save_manual_clip()
        until(lambda: rig.daemon.run.found)
    (saved,), (stream,) = rig.saved(), rig.result.streams
    assert any("not being watched: the screen is not answering" in text for text in rig.problems())
    assert stream.duration_s - stream.examined_s > 8
    with av.open(str(saved.folder / "clip.mp4")) as clip:
        shown = [(f.time, f.to_ndarray(format="rgb24")[::40, ::40]) for f in clip.decode(video=0)]
        assert (clip.streams.video[0].width, clip.streams.video[0].height) == (1280, 720)
    levels = [round(pixels.mean() / 10) * 10 for _, pixels in shown]
    assert levels == sorted(levels) and set(levels) == {80, 200}
    assert 0 <= saved.record.clip_offset_s - shown[levels.index(200)][0] + 0.002 < 5
    assert (saved.record.kind, saved.record.clip_offset_s >= 5) == ("manual", True)
