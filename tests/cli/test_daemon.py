import os
import pty
import re
import select
import signal
import socket
import termios
import threading

import pytest

from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.daemon import server
from glitchwatch.daemon.listener import ANY_FREE_PORT
from glitchwatch.daemon.server import Settings
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.live.run import LiveRun
from glitchwatch.store.folders import Store
from glitchwatch.system.signals import StopRequests
from tests.cli.programs import PATIENCE_S, next_event, started
from tests.daemon.rig import Sender
from tests.pipeline.scene import frames


@pytest.fixture
def flags(magenta_model, tmp_path):
    model = "--model", magenta_model, "--device", "cpu"
    return "daemon", "--listen", "tcp://127.0.0.1:0", "--out", tmp_path, *model


def send_a_glitch(address, **hello):
    sender = Sender(address, **hello)
    for frame in frames(0.6, [range(9, 18)]):
        sender.frame(frame)
    sender.sync()
    sender.socket.close()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_mid_glitch_finishes_the_clip_and_exits_0(flags, tmp_path, number):
    with started(*flags, "--json") as daemon:
        send_a_glitch(next_event(daemon, "listening")["address"])
        daemon.send_signal(number)
        incident, summary = next_event(daemon, "incident"), next_event(daemon, "summary")
        assert daemon.wait(PATIENCE_S) == 0
    assert (tmp_path / "incidents" / incident["id"] / "clip.mp4").exists()
    assert (incident["ongoing"], summary["incidents"]) == (False, 1)
    assert summary["streams"][0]["frames"] == 18


def test_plain_lines_in_ascii_and_a_reader_that_goes_away(flags, tmp_path):
    with started(*flags, env=os.environ | {"PYTHONIOENCODING": "ascii"}) as daemon:
        address = daemon.stdout.readline().split()[2].rstrip(".")
        send_a_glitch(address, game="勇者\x1b[2J[bold]")
        assert daemon.stdout.readline() == "#1 \\u52c7\\u8005\\x1b[2J[bold] connected.\n"
        daemon.stdout.close()
        daemon.terminate()
        assert daemon.wait(PATIENCE_S) == 0
    assert len(Store(tmp_path).listing().incidents) == 1


def test_keys_work_on_a_terminal_which_is_then_restored(flags, tmp_path):
    keyboard, terminal = pty.openpty()
    before, screen = termios.tcgetattr(terminal), bytearray()
    env = os.environ | {"TERM": "xterm-256color", "COLUMNS": "80", "LINES": "24"}

    def shows(text):
        while text not in screen:
            assert select.select([keyboard], [], [], PATIENCE_S)[0], screen[-2000:]
            screen.extend(os.read(keyboard, 1 << 16))

    with started(*flags, stdin=terminal, stdout=terminal, env=env) as daemon:
        shows(b"Waiting for a game")
        sender = Sender(re.search(rb"tcp://[\d.:]+", screen)[0].decode())
        sender.frame(next(frames(1)))
        sender.sync()
        os.write(keyboard, b"m")
        shows(b"manual")
        os.write(keyboard, b"q")
        shows(b"Examined 1 of 1 frame")
        assert daemon.wait(PATIENCE_S) == 0
    assert termios.tcgetattr(terminal) == before
    assert b"\x1b[?1049l" in screen and b"\x1b[?25h" in screen  # the screen and the cursor
    assert [s.record.kind for s in Store(tmp_path).listing().incidents] == ["manual"]
    sender.socket.close()
    os.close(keyboard)
    os.close(terminal)


def test_a_timed_run_says_that_it_examined_nothing(glitchwatch, flags):
    code, output, _ = glitchwatch(*flags, "--duration", "0.1")
    assert (code, output.splitlines()[-1]) == (2, "Nothing was examined: no frame arrived.")


def test_a_run_whose_detector_failed_does_not_exit_0(magenta_model, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(Ensemble, "examine", lambda *_: 1 / 0)
    run = LiveRun("test", Settings(ANY_FREE_PORT), tmp_path, magenta_model, Device.CPU, json=False)
    with pytest.raises(GlitchwatchError, match="detector failed"):
        run.execute(StopRequests(), None, lambda daemon, _: send_a_glitch(daemon.address))
    assert "FAILED in the detector" in capsys.readouterr().out


def test_a_daemon_whose_detector_hung_does_not_exit_0(magenta_model, tmp_path, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(Ensemble, "examine", lambda *_: released.wait())
    monkeypatch.setattr(server, "STUCK_DETECTOR_S", 0.2)
    run = LiveRun("test", Settings(ANY_FREE_PORT), tmp_path, magenta_model, Device.CPU, json=False)
    monkeypatch.setattr(run, "_watch", lambda *_: send_a_glitch(run.daemon.address))
    try:
        with pytest.raises(GlitchwatchError, match="No frame was examined"):
            run.execute(StopRequests(), None)
    finally:
        released.set()


def test_a_daemon_that_cannot_start_says_why(glitchwatch, flags, magenta_model):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for flag, value, complaint in [
            ("--listen", f"tcp://127.0.0.1:{taken.getsockname()[1]}", "port is in use"),
            ("--listen", "5757", "not an address"),
            ("--out", magenta_model, "Give --out"),
            ("--device", "directml", "directml cannot be used"),
        ]:
            code, output, errors = glitchwatch(*flags, "--duration", "1", flag, value)
            assert (code, output, complaint in errors) == (2, "", True)
