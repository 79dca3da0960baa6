from contextlib import closing

import numpy as np

from glitchwatch.capture.screen import xshm
from glitchwatch.capture.screen.backends import Screen
from glitchwatch.capture.screen.geometry import Rect
from glitchwatch.sdk import Client
from tests.daemon.sharing import is_shared, receiving

WHOLE = Rect.sized(0, 0, 640, 360)


def test_a_picture_is_not_drawn_over_while_anything_holds_it(desk):
    with closing(Screen(print)) as screen:
        held = []
        for level in range(1, 9):
            desk.window(str(level), (0, 0, 640, 360), level)
            desk.x.sync()
            held.append(memoryview(screen.grab(WHOLE)).cast("B"))  # as the SDK holds it
        assert len(screen._shared._buffers) == xshm._MAX_BUFFERS
    assert [view[0] for view in held] == list(range(1, 9))


def test_a_free_buffer_is_used_again_and_gives_what_mss_gives(desk):
    desk.window("Game", (30, 20, 101, 51))
    desk.x.sync()
    with closing(Screen(print)) as screen:
        for area in Rect.sized(25, 15, 33, 21), WHOLE, Rect.sized(100, 50, 77, 41):
            with closing(Screen(print)) as plain:
                expected = plain.grab(area)
            assert all(np.array_equal(screen.grab(area), expected) for _ in range(3))
        assert len(screen._shared._buffers) == 1


def test_the_server_draws_straight_into_the_daemons_memory(desk, monkeypatch):
    with (
        receiving() as receiver,
        Client(receiver.address) as client,
        closing(Screen(print, client.shared_memory)) as screen,
    ):
        receiver.share_with(client, screen.grab(WHOLE))
        monkeypatch.setattr("glitchwatch.sdk.sharing.move", None)  # so nothing can be copied
        frames = []
        for level in range(1, 5):
            desk.window(str(level), (0, 0, 640, 360), level)
            desk.x.sync()
            assert client.send(screen.grab(WHOLE), pixel_format="bgra", copy=False)
            frames.append(receiver.frame())
        assert all(map(is_shared, frames))
        assert [set(frame.data[::4]) for frame in frames] == [{1}, {2}, {3}, {4}]
        client.close()
        assert screen.grab(WHOLE)[0, 0, 0] == 4 and screen._shared._attached is None


def test_mss_takes_over_when_no_memory_can_be_shared(desk, monkeypatch):
    monkeypatch.setattr(xshm, "_attach", lambda *_: 1 / 0)
    with closing(Screen(print)) as screen:
        assert [screen.grab(WHOLE).shape for _ in range(3)] == [(360, 640, 4)] * 3
