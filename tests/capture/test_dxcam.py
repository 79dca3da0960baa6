"""The Windows path, with a stand-in for dxcam 0.4. The mss fall-back is real, on Xvfb."""

import ctypes
import logging
import math
import struct
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from types import SimpleNamespace

import av
import mss
import numpy as np
import pytest

from glitchwatch.capture.agent import run_agent
from glitchwatch.capture.screen import backends
from glitchwatch.capture.screen.duplication import LOCKED
from glitchwatch.capture.screen.geometry import Rect
from glitchwatch.capture.screen.probe import probe_capture
from glitchwatch.capture.source import MonitorSource, RegionSource
from glitchwatch.sdk import Client
from glitchwatch.sdk.protocol import FrameMessage
from glitchwatch.system import host
from tests.capture.desk import GAME, colours, watching
from tests.daemon.rig import running, until
from tests.sdk.listener import DEADLINE_S

GREY = 0x505050


class COMError(Exception):
    def __init__(self, hresult, text):
        super().__init__(hresult, text, None)
        self.hresult = hresult


UNSUPPORTED = COMError(-2005270524, "The specified device interface is not supported.")
REMOVED = COMError(-2005270523, "The GPU device instance has been suspended.")
DENIED = COMError(-2147024891, "Access is denied.")


class Monitor:
    """One output, on a graphics card of its own."""

    def __init__(self, left=0, size=(640, 360), pictures=math.inf, refusal=None):
        self.desc = SimpleNamespace(DesktopCoordinates=SimpleNamespace(left=left, top=0))
        self.size, self.pictures, self.level = size, pictures, GREY & 0xFF
        self.refusal = refusal  # what duplicating it raises
        self.error = None  # what a grab raises: dxcam passes on those that it does not know
        self.resets, self.tries, self.regions, self.camera = 0, 0, [], None
        self.answers = threading.Event()
        self.answers.set()

    @property
    def is_released(self):
        return self.camera is None

    def lose_access(self, refusal=None, reset=False):
        self.refusal, self.resets = refusal, self.resets + reset
        self.camera.has_access = False


class Camera:
    """As DXCamera does, it keeps the device that it was made with."""

    def __init__(self, monitor, resets):
        self.monitor, self.resets, self.is_released = monitor, resets, False
        self._duplicate()

    def _duplicate(self):
        monitor = self.monitor
        monitor.tries += 1
        if refusal := monitor.refusal or (self.resets != monitor.resets and REMOVED):
            raise COMError(*refusal.args[:2])
        if monitor.camera not in (None, self):  # one duplication of an output in a process
            raise COMError(-2147024809, "The parameter is incorrect.")
        monitor.camera, self.size, self.has_access = self, monitor.size, True

    def _recover_output(self):
        for _ in range(int(20 * DEADLINE_S)):  # dxcam has no limit
            with suppress(COMError):
                return self._duplicate()
            time.sleep(0.1)
        raise AssertionError("dxcam would still be trying")

    def grab(self, region=None, new_frame_only=True):
        assert not self.is_released
        monitor = self.monitor
        monitor.regions.append(region)
        left, top, right, bottom = region or (0, 0, *self.size)
        if not (0 <= left < right <= self.size[0] and 0 <= top < bottom <= self.size[1]):
            raise ValueError("Invalid Region")
        monitor.answers.wait()
        if monitor.error:
            raise monitor.error
        if not self.has_access:
            logging.getLogger("dxcam.dxcam").warning("Output change/access loss detected")
            self._recover_output()
            return None
        if not monitor.pictures:
            return None
        monitor.pictures -= 1
        return np.full((bottom - top, right - left, 4), monitor.level, np.uint8)

    def release(self):
        self.is_released, self.monitor.camera = True, None
        if self.monitor.error:  # from giving back the frame that it holds
            raise self.monitor.error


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
    """The monitors that are plugged in."""
    devices = []

    class DXFactory:
        """Lists the monitors, and makes their devices, only once."""

        def __init__(self):
            self.outputs = [[monitor] for monitor in devices]
            self.resets = [monitor.resets for monitor in devices]

        def create(self, device_idx=0, output_idx=None, region=None, output_color="RGB"):
            assert output_color == "BGRA"
            return Camera(self.outputs[device_idx][output_idx], self.resets[device_idx])

    desk.window("Game", (0, 0, 640, 360))
    monkeypatch.setattr(host, "name", lambda: "win32")
    monkeypatch.setitem(sys.modules, "dxcam", SimpleNamespace(DXFactory=DXFactory))
    return devices


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(backends, "_REOPEN_PAUSES_S", (0, 0))
    monkeypatch.setattr(backends, "_WAIT_FOR_DXCAM_S", 0)


def wait_for(seen, colour):
    return seen.next(FrameMessage, lambda frame: colours(frame) == {colour})


@contextmanager
def sending(rig, fps):
    """Gives what the agent says."""
    said, stop = [], threading.Event()
    with Client(rig.daemon.address, source="screen") as client, ThreadPoolExecutor(1) as pool:
        assert client.wait_connected(DEADLINE_S)
        capture = pool.submit(run_agent, MonitorSource(1), client, fps, stop, said.append)
        try:
            yield said
        finally:
            stop.set()
        capture.result(DEADLINE_S)


def stream_of(rig):
    return until(rig.daemon.status)[0]


def test_no_new_picture_for_5_s_is_an_unchanged_one_and_no_busy_loop(devices, tmp_path):
    devices.append(monitor := Monitor(pictures=1))
    with running(tmp_path, real_time=True) as rig, sending(rig, fps=10) as said:
        started_s = time.monotonic()
        until(lambda: stream_of(rig).account.examined_s >= 5)
        assert (stream_of(rig).state, stream_of(rig).account.frames) == ("still", 1)
        assert len(monitor.regions) < 20 * (time.monotonic() - started_s)
        monitor.pictures = math.inf
        until(lambda: stream_of(rig).account.frames > 2)
    (stream,) = rig.result.streams
    assert (stream.frames_dropped, said, rig.saved(), monitor.is_released) == (0, [], [], True)


@pytest.mark.parametrize("is_24h2", [False, True])
def test_hdr_on_the_captured_monitor_gives_one_warning(devices, displays, monkeypatch, is_24h2):
    monkeypatch.setattr(backends, "_HDR_CHECK_S", 0)
    devices.append(Monitor())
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
    devices.append(Monitor(refusal=UNSUPPORTED))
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


@pytest.mark.parametrize("error", [None, COMError(-2005270521, "The device has been reset.")])
def test_mss_stands_in_during_each_driver_reset(devices, hurried, error, caplog):
    devices.append(monitor := Monitor())
    with watching(MonitorSource(1)) as seen:
        for _ in range(2):
            wait_for(seen, GREY)
            monitor.lose_access(REMOVED, reset=True)
            monitor.error = error
            wait_for(seen, GAME)
            monitor.refusal = monitor.error = None
        wait_for(seen, GREY)
    assert sum("mss" in line for line in seen.said) == 1
    assert (caplog.records, monitor.is_released) == ([], True)


def test_a_short_reset_is_an_outage_and_nothing_comes_from_mss(devices, hurried, monkeypatch):
    monkeypatch.setattr(backends, "_WAIT_FOR_DXCAM_S", 1e4)
    devices.append(monitor := Monitor())
    with watching(MonitorSource(1)) as seen:
        seen.frame()
        monitor.size = 320, 180
        monitor.lose_access(REMOVED, reset=True)
        seen.status("down", "suspended")
        monitor.refusal = None
        seen.frame((320, 180))
    assert set().union(*map(colours, seen.all(FrameMessage))) == {GREY}
    assert seen.said[-1] == "Capturing again."


def test_a_reset_that_takes_mss_down_too_is_an_outage(devices, hurried, monkeypatch):
    def refuse():
        raise mss.ScreenShotError("GetWindowDC() failed.")

    devices.append(monitor := Monitor())
    with watching(MonitorSource(1)) as seen:
        seen.frame()
        with monkeypatch.context() as patch:
            patch.setattr(mss, "MSS", refuse)
            monitor.lose_access(REMOVED, reset=True)
            seen.status("down", "GetWindowDC")
        monitor.refusal = None
        wait_for(seen, GREY)


def test_a_locked_screen_is_an_outage_however_long(devices, hurried):
    devices.append(monitor := Monitor())
    with closing(backends.Screen(print)) as shown:

        def outcome():
            try:
                return shown.grab(Rect.sized(0, 0, 640, 360))[0, 0, 0]
            except backends.CaptureDown as error:
                return str(error)

        assert outcome() == monitor.level
        monitor.lose_access(DENIED)
        until(lambda: outcome() == LOCKED)
        tries = monitor.tries
        assert until(lambda: outcome() != LOCKED or monitor.tries > tries + 3)
        assert outcome() == LOCKED
        monitor.refusal = None
        until(lambda: outcome() == monitor.level)


def test_dxcam_takes_over_after_failing_at_the_start(devices, hurried):
    devices.append(monitor := Monitor(refusal=REMOVED))
    with watching(MonitorSource(1)) as seen:
        assert colours(seen.frame()) == {GAME}
        monitor.refusal = None
        wait_for(seen, GREY)


def test_a_monitor_that_is_plugged_in_later_is_found(devices, hurried, monkeypatch):
    areas = [Rect.sized(0, 0, 640, 360)]
    monkeypatch.setattr(backends, "_list_monitors", lambda: backends.Monitors(tuple(areas), 1))
    monkeypatch.setattr(backends, "_RELIST_S", 0)
    devices.append(first := Monitor())
    with closing(backends.Screen(pytest.fail)) as shown:
        shown.grab(areas[0])
        devices.insert(0, Monitor(640, (256, 144)))
        areas.append(Rect.sized(640, 0, 256, 144))
        assert shown.grab(shown.monitors().areas[1]).shape == (144, 256, 4)
        assert first.is_released


def test_the_right_output_is_found_and_sizes_come_from_the_frame(devices, monkeypatch):
    areas = Rect.sized(0, 0, 640, 360), Rect.sized(-2926, 0, 2926, 1646)
    monkeypatch.setattr(backends, "_list_monitors", lambda: backends.Monitors(areas, 1))
    devices += [
        Monitor(-2926, refusal=UNSUPPORTED),
        other := Monitor(),
        monitor := Monitor(-2926, (256, 144)),
    ]
    with watching(MonitorSource(2)) as seen:
        assert colours(seen.frame((256, 144))) == {GREY}
    with watching(RegionSource(Rect.sized(-2900, 10, 100, 50))) as seen:
        seen.frame((100, 50))
    assert monitor.regions[-1] == (26, 10, 126, 60)
    assert other.is_released and not other.regions


def test_a_grab_that_hangs_is_an_outage_that_may_end_at_another_size_or_be_stopped(devices):
    devices.append(monitor := Monitor())
    with watching(MonitorSource(1)) as seen:
        seen.frame((640, 360))
        monitor.answers.clear()
        seen.status("down", "not answering")
        monitor.size = 320, 180
        monitor.lose_access()
        monitor.answers.set()
        seen.status("live")
        seen.frame((320, 180))
        monitor.answers.clear()
        sent = seen.status("down", "not answering").sequence
        seen.stop.set()
        assert seen.agent.result(DEADLINE_S) is None
        monitor.answers.set()
        seen.until(lambda: monitor.is_released)
        assert seen.status("down").sequence - sent <= 1
    assert "Capture is down: the screen is not answering." in seen.said
    assert {frame.width for frame in seen.all(FrameMessage)} == {640, 320}


def test_a_clip_plays_across_a_10_s_outage_and_a_change_of_size(devices, tmp_path):
    devices.append(monitor := Monitor(size=(1920, 1080)))
    with running(tmp_path, real_time=True) as rig, sending(rig, fps=3):
        until(lambda: stream_of(rig).account.frames >= 2)
        monitor.answers.clear()
        until(lambda: stream_of(rig).state == "down")
        down_s = stream_of(rig).account.duration_s
        until(lambda: stream_of(rig).account.duration_s > down_s + 9)
        monitor.size, monitor.level = (1280, 720), 200
        monitor.lose_access()
        monitor.answers.set()
        until(lambda: stream_of(rig).latest.size == (1280, 720))
        rig.daemon.save_manual_clip()
        until(lambda: rig.daemon.run.tally.found)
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
