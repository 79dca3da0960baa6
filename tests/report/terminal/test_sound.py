import io
import os
import sys
import threading
import wave
from types import SimpleNamespace

import numpy as np
import pytest

from glitchwatch.report.terminal import sound
from glitchwatch.report.terminal.sound import FALLING_HZ, RISING_HZ, Sounds, tune
from glitchwatch.system import host
from tests.sdk.listener import wait_for


def test_a_tune_holds_its_notes():
    with wave.open(io.BytesIO(tune(FALLING_HZ))) as file:
        samples, rate_hz = np.frombuffer(file.readframes(10**6), np.int16), file.getframerate()
    peaks = [abs(np.fft.rfft(note, rate_hz)).argmax() for note in np.split(samples, 2)]
    assert peaks == pytest.approx(FALLING_HZ, abs=2)


def test_a_torrent_makes_one_sound_and_waits_for_none(monkeypatch):
    played, finished = [], threading.Event()

    def play(data, flags):
        played.append((data, flags))
        finished.wait()

    monkeypatch.setitem(sys.modules, "winsound", SimpleNamespace(PlaySound=play, SND_MEMORY=4))
    monkeypatch.setattr(host, "name", lambda: "win32")
    monkeypatch.setattr(sound, "INCIDENTS_APART_S", 3600)
    sounds = Sounds(pytest.fail)
    sounds.incident()
    wait_for(lambda: played)
    for _ in range(50):
        sounds.acknowledge()
        sounds.incident()
    finished.set()
    wait_for(lambda: not sounds._is_playing)
    assert played == [(tune(FALLING_HZ), 4), (tune(RISING_HZ), 4)]


def test_the_first_player_that_works_is_used_and_else_the_bell(tmp_path, monkeypatch):
    for name, script in {"pw-play": "exit 1", "aplay": f'/bin/cp "$1" "{tmp_path}/heard"'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    warnings = []
    sounds = Sounds(warnings.append)

    def acknowledge():
        sounds.acknowledge()
        wait_for(lambda: not sounds._is_playing)

    acknowledge()
    assert ((tmp_path / "heard").read_bytes(), warnings) == (tune(RISING_HZ), [])
    (tmp_path / "aplay").unlink()
    ours, theirs = os.openpty()
    with os.fdopen(ours, "rb", 0) as screen, os.fdopen(theirs, "w") as terminal:
        monkeypatch.setattr(sys, "stderr", terminal)
        acknowledge()
        acknowledge()
        assert screen.read(1) + screen.read(1) == b"\a\a"
    assert ["paplay" in warning for warning in warnings] == [True]
