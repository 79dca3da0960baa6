"""A tester's hands and eyes, on a real X server."""

import os
import re
import subprocess
from pathlib import Path

import httpx
from PIL import ImageGrab

from tests.daemon.rig import until


def xdotool(*words):
    return subprocess.run(["xdotool", *map(str, words)], capture_output=True, text=True).stdout


def press_hotkey():
    xdotool("mousemove", 100, 100, "click", 1, "key", "ctrl+shift+F8")


def note_opened(folder):
    """Writes a browser that only notes its address. Wine and Python both find it on PATH."""
    browser = folder / "bin/xdg-open"
    browser.parent.mkdir()
    browser.write_text(f'#!/bin/sh\necho "$1" >>"{folder}/opened"\n')
    browser.chmod(0o755)
    return browser


def opened():
    return Path("opened").read_text().split() if Path("opened").exists() else []


def issue_titles(address):
    with httpx.Client(trust_env=False, timeout=60) as browser:
        assert "<html" in browser.get(address).text
        return {issue["title"] for issue in browser.get(address + "summary").json()["issues"]}


class AppWindow:
    def __init__(self):
        self.id = until(lambda: xdotool("search", "--onlyvisible", "--name", "^glitchwatch$"))
        self.id = self.id.split()[0]

    def start_watching_the_first(self):
        until(self._select_the_first)
        self.click_main_button()

    def click_main_button(self):
        right, _, bottom = self._edges()
        xdotool("mousemove", right - 60, bottom - 28, "click", 1)

    def _select_the_first(self):
        """True once a row has turned blue. Until then, it clicks at the top of the white list."""
        right, top, bottom = self._edges()
        screen, x = _screen(), right - 60
        column = {y: screen.getpixel((x, y)) for y in range(top, bottom - 60)}
        if sum(blue > red + 30 for red, _, blue in column.values()) > 15:
            return True
        if white := [y for y, colour in column.items() if colour == (255, 255, 255)]:
            xdotool("mousemove", x, white[0] + 8, "click", 1, "sleep", 0.6)  # no double click
        return False

    def _edges(self):
        geometry = xdotool("getwindowgeometry", "--shell", self.id)
        left, top, width, height = map(int, re.findall(r"=(-?\d+)", geometry)[1:5])
        return left + width, top, top + height


def _screen():
    return ImageGrab.grab(xdisplay=os.environ["DISPLAY"])
