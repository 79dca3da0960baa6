"""A game that follows orders. `game.py sdk|window ORDERS...`, with one argument for each launch.

The last argument serves for later launches. An SDK game keeps its own clock, so that seconds of
play take little time.
"""

import os
import signal
import sys
import time
from pathlib import Path

WIDTH, HEIGHT, FPS = 160, 96, 10
GROUND, BAR, MAGENTA = (60, 90, 40), (200, 200, 200), (255, 0, 255)


class Sdk:
    def __init__(self):
        from glitchwatch.sdk import Client

        self.client = Client(game="Demo", build=os.environ.get("BUILD", "1"))
        assert self.client.wait_connected(120)

    def draw(self, number, glitch):
        left = number * 4 % (WIDTH - 20)
        row = bytes(GROUND) * left + bytes(BAR) * 20 + bytes(GROUND) * (WIDTH - 20 - left)
        lower = bytes(GROUND) * 80 + bytes(MAGENTA if glitch else GROUND) * 80
        pixels = row * (HEIGHT // 2) + lower * (HEIGHT // 2)
        shape = {"pixel_format": "rgb", "width": WIDTH, "height": HEIGHT}
        while not self.client.send(pixels, **shape, time_ns=number * 10**9 // FPS):
            time.sleep(0.1)
        time.sleep(0.02)


class Window:
    """It has no title, and states no pid."""

    def __init__(self):
        from Xlib import display

        self.x = display.Display()
        root = self.x.screen().root
        self.window = root.create_window(30, 20, WIDTH, HEIGHT, 0, 24, background_pixel=0x3C5A28)
        self.bar = self.window.create_window(0, 0, 20, 48, 0, 24, background_pixel=0xC8C8C8)
        self.bar.map()
        self.window.map()

    def draw(self, number, _):
        self.bar.configure(x=number * 2 % (WIDTH - 20))
        self.x.sync()
        time.sleep(0.03)


def play(kind, orders):
    game, number = None, 0
    for word, _, value in (order.partition("=") for order in orders.split()):
        if word in ("play", "glitch", "until"):
            game = game or kind()
            first = number
            while not Path(value).exists() if word == "until" else number - first < int(value):
                game.draw(number, word == "glitch")
                number += 1
        elif word == "mark":
            game.client.mark(value)
            time.sleep(0.1)
        elif word == "report":
            game.client.report("Fell through the floor", severity=value)
        elif word == "say":
            print(value)
        elif word == "touch":
            Path(value).write_text(str(os.getpid()))
        elif word == "exit":
            sys.exit(int(value))
        elif word == "signal":
            os.kill(os.getpid(), getattr(signal, value))
        elif word == "hang":
            time.sleep(600)


if __name__ == "__main__":
    launches = sys.argv[2:]
    launch = min(int(os.environ["GLITCHWATCH_LAUNCH"]), len(launches))
    play({"sdk": Sdk, "window": Window}[sys.argv[1]], launches[launch - 1])
