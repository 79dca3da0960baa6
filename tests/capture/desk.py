"""Real windows on a real X server, and an agent that sends them to a listener."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
from Xlib import Xatom, display

from glitchwatch.capture.agent import run_agent
from glitchwatch.capture.hooks.wire import to_pixels
from glitchwatch.sdk import Client
from glitchwatch.sdk.protocol import FrameMessage, Heartbeat
from tests.sdk.listener import DEADLINE_S, Listener

GAME, PRIVATE = 0x20C040, 0xFF00FF


class Desk:
    def __init__(self, name):
        self.x = display.Display(name)
        self.root = self.x.screen().root

    def window(self, title, box=(40, 30, 200, 100), colour=GAME, app="game", framed=False):
        """`framed` wraps the window as a window manager does."""
        parent = self.root
        if framed:
            left, top, width, height = box
            outer = left - 4, top - 20, width + 8, height + 24
            parent = self.root.create_window(*outer, 0, 24, background_pixel=PRIVATE)
            box = 4, 20, width, height
        window = parent.create_window(*box, 0, 24, background_pixel=colour)
        self.retitle(window, title)
        window.set_wm_class(app, app)
        if framed:
            window.set_wm_state(state=1, icon=0)
        window.map()
        parent.map()
        self.x.sync()
        return window

    def retitle(self, window, title):
        atom = self.x.get_atom
        window.change_property(atom("_NET_WM_NAME"), atom("UTF8_STRING"), 8, title.encode())

    def set_state(self, window, *states):
        atom = self.x.get_atom
        window.change_property(atom("_NET_WM_STATE"), Xatom.ATOM, 32, [*map(atom, states)])


def colours(frame):
    """The distinct colours of a captured frame, as 0xRRGGBB."""
    return set(np.unique(to_pixels(frame)[0].view("<u4") & 0xFFFFFF).tolist())


class Watched(Listener):
    def frame(self, size=None):
        return self.next(FrameMessage, lambda frame: size in (None, (frame.width, frame.height)))

    def status(self, status, detail=""):
        return self.next(Heartbeat, lambda beat: beat.status == status and detail in beat.detail)


@contextmanager
def watching(source, fps=20):
    with Watched() as seen, Client(seen.address) as client, ThreadPoolExecutor(1) as pool:
        seen.said, seen.stop = [], threading.Event()
        seen.until(lambda: client.connected)
        seen.agent = pool.submit(run_agent, source, client, fps, seen.stop, seen.said.append)
        try:
            yield seen
        finally:
            seen.stop.set()
            seen.agent.exception(DEADLINE_S)
