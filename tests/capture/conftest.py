import contextlib

import pytest
from Xlib.error import ConnectionClosedError

from tests.capture.desk import Desk


@pytest.fixture
def desk(x_display, monkeypatch):
    monkeypatch.setenv("DISPLAY", x_display)
    desk = Desk(x_display)
    yield desk
    with contextlib.suppress(ConnectionClosedError):
        desk.x.close()
