"""A virtual X screen, and the keys and clicks that a recipe sends to it."""

import contextlib
import os
import random
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import cast

import cv2
import mss
import numpy as np

from glitchwatch.core.channels import difference
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Pixels


class Screen:
    def __init__(self, display: str, grabber: mss.MSS) -> None:
        self.display = display
        self._grabber = grabber

    def grab(self) -> Pixels:
        shot = self._grabber.grab(self._grabber.monitors[0])
        return cast(Pixels, cv2.cvtColor(np.asarray(shot), cv2.COLOR_BGRA2RGB))

    def act(self, step: str, wait: Callable[[float], object] = time.sleep) -> None:
        """Run one step. `wait` lets seconds pass, which for a stepped game are its own."""
        for seconds in self.waits(step):
            wait(seconds)

    def waits(self, step: str) -> Iterator[float]:
        """Run one step, yielding the seconds that must pass before each further part of it."""
        match step.split():
            case ["wait", seconds]:
                yield float(seconds)
            case ["motion", seconds, *command]:
                yield from self._until_motion(float(seconds), command)
            case ["hold", keys, seconds]:
                self._xdotool("keydown", *keys.split(","))
                yield float(seconds)
                self._xdotool("keyup", *keys.split(","))
            case ["press", x, y]:
                self._xdotool("mousemove", x, y)
                yield 0.4
                self._xdotool("mousedown", "1")
                yield 0.3
                self._xdotool("mouseup", "1")
            case ["key", "--repeat", count, "--delay", ms, key] if (count + ms).isdecimal():
                for _ in range(int(count)):  # xdotool's own delays would pass a halted game by
                    self._xdotool("key", key)
                    yield int(ms) / 1000
            case words:
                self._xdotool(*words)

    @contextlib.contextmanager
    def playing(self, moves: Sequence[str], rng: random.Random) -> Iterator[None]:
        done = threading.Event()

        def play() -> None:
            while moves and not done.wait(0.02):
                self.act(rng.choice(moves), done.wait)

        player = threading.Thread(target=play, name="player")
        player.start()
        try:
            yield
        finally:
            done.set()
            player.join()

    def _xdotool(self, *words: str) -> None:
        environment = {**os.environ, "DISPLAY": self.display}
        subprocess.run(["xdotool", *words], env=environment, capture_output=True, check=False)

    def _until_motion(self, limit_s: float, command: Sequence[str]) -> Iterator[float]:
        """End once a tenth of the screen keeps changing: loading is over.

        Not at every look, since a busy machine may take longer than that over a frame.
        """
        waited_s, before = 0, self.grab()
        changes: deque[bool] = deque(maxlen=20)
        while sum(changes) < 4 and waited_s < limit_s:
            if command:  # a player who stands still sees little change
                self._xdotool(*command)
            yield 1
            waited_s, now = waited_s + 1, self.grab()
            changes.append(bool((difference(before, now) > 4).mean() > 0.1))
            before = now


@contextlib.contextmanager
def virtual_screen(width: int, height: int) -> Iterator[Screen]:
    read_end, write_end = os.pipe()
    size = f"{width}x{height}x24"
    command = ["Xvfb", "-displayfd", str(write_end), "-screen", "0", size, "-noreset"]
    # In a session of its own, so that Ctrl-C does not take the screen from under its clients.
    with subprocess.Popen(
        command, pass_fds=[write_end], stderr=subprocess.DEVNULL, start_new_session=True
    ) as server:
        try:
            os.close(write_end)
            with os.fdopen(read_end) as pipe:
                number = pipe.readline().strip()
            if not number:
                raise GlitchwatchError(
                    f"Xvfb did not start. Run `Xvfb -screen 0 {size}` to see why."
                )
            with mss.MSS(display=f":{number}") as grabber:
                yield Screen(f":{number}", grabber)
        finally:
            server.terminate()
