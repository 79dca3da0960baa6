"""Sounds for a tester whose eyes are on the game."""

import io
import math
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import wave
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from glitchwatch.system import host

FALLING_HZ, RISING_HZ = (880, 587), (784, 1175)  # an incident; a manual clip
INCIDENTS_APART_S = 10.0

_PLAYERS = "afplay", "pw-play", "paplay", "aplay"
_MAX_PLAY_S = 5
_RATE_HZ = 44100
_NOTE_S = 0.11
_LOUDNESS = 0.35


class Sounds:
    """No call waits. While one sound plays, only the latest of those that follow is kept."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn: Callable[[str], None] | None = warn
        self._incident_at_s = -math.inf
        self._lock = threading.Lock()
        self._waiting: tuple[int, ...] | None = None
        self._is_playing = False

    def incident(self) -> None:
        if time.monotonic() - self._incident_at_s >= INCIDENTS_APART_S:
            self._incident_at_s = time.monotonic()
            self._start(FALLING_HZ)

    def acknowledge(self) -> None:
        self._start(RISING_HZ)

    def _start(self, notes_hz: tuple[int, ...]) -> None:
        with self._lock:
            self._waiting = notes_hz
            if not self._is_playing:
                self._is_playing = True
                threading.Thread(target=self._keep_playing, name="sound", daemon=True).start()

    def _keep_playing(self) -> None:
        while notes_hz := self._next():
            if not _play(tune(notes_hz)):
                self._ring_instead()

    def _next(self) -> tuple[int, ...] | None:
        with self._lock:
            notes_hz, self._waiting = self._waiting, None
            self._is_playing = notes_hz is not None
            return notes_hz

    def _ring_instead(self) -> None:
        with suppress(OSError, ValueError):  # the terminal has closed
            if sys.stderr.isatty():
                print(end="\a", file=sys.stderr, flush=True)
        warn, self._warn = self._warn, None
        if warn:
            needs = ", and that pw-play, paplay or aplay is installed" * (host.name() == "linux")
            warn(
                "No sound can be played, so the terminal's bell is used."
                f" Check the sound output{needs}."
            )


def tune(notes_hz: tuple[int, ...]) -> bytes:
    """A WAV file."""
    times_s = np.arange(round(_NOTE_S * _RATE_HZ)) / _RATE_HZ
    swell = _LOUDNESS * np.sin(np.pi * times_s / _NOTE_S)  # a sudden edge would click
    samples = np.concatenate([swell * np.sin(2 * np.pi * hz * times_s) for hz in notes_hz])
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, _RATE_HZ, 0, "NONE", ""))
        writer.writeframes((samples * 32767).astype(np.int16).tobytes())
    return file.getvalue()


def _play(wav: bytes) -> bool:
    with suppress(OSError, RuntimeError):  # winsound's, with no sound device
        if host.name() == "win32":
            import winsound

            winsound.PlaySound(wav, winsound.SND_MEMORY)  # type: ignore[attr-defined,unused-ignore]
            return True
        with tempfile.NamedTemporaryFile(prefix="glitchwatch-", suffix=".wav") as file:
            Path(file.name).write_bytes(wav)
            return any(_run(path, file.name) for path in map(shutil.which, _PLAYERS) if path)
    return False


def _run(player: str, file: str) -> bool:
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(
            [player, file], stdin=subprocess.DEVNULL, capture_output=True, timeout=_MAX_PLAY_S
        )
        return done.returncode == 0
    return False
