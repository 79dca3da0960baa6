"""Has the X server draw pictures into memory that is then sent as it is.

mss copies each picture out of its one shared buffer, which costs as much as sending it. Where the
daemon shares memory, the server draws straight into that, and no picture is copied at all.
"""

import mmap
import os
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import mss
import numpy as np
from mss.linux import xcb, xcbgen

from glitchwatch.capture.screen.geometry import Rect
from glitchwatch.core.frame import Pixels
from glitchwatch.sdk.memory import Memory
from glitchwatch.system.shared_memory import create_memory

_MAX_BUFFERS = 4  # all are out only while the daemon is behind
_ALL_PLANES = 0xFFFFFFFF

_Target = tuple[Pixels, Any, int]  # bytes, the server's name for their memory, and their offset


@dataclass(slots=True)
class _Buffer:
    name: Any  # the server's
    memory: mmap.mmap
    lent: weakref.ref[Pixels] | None = None

    @property
    def is_free(self) -> bool:
        return self.lent is None or self.lent() is None


class SharedGrabs:
    """On the connection of a session that has grabbed, and so has checked the pixels' format."""

    def __init__(self, session: mss.MSS, daemons: Callable[[], Memory | None]) -> None:
        self._session: Any = session
        self._daemons = daemons
        self._attached: tuple[Memory, Any] | None = None  # with the server's name for it
        self._buffers: list[_Buffer] = []
        self._works = True

    def grab(self, area: Rect) -> Pixels | None:
        """BGRA that is the caller's while any view of it lasts, or None if mss must do it."""
        try:
            return self._grab(area) if self._works else None
        except Exception:  # noqa: BLE001 - mss then succeeds, or says what is wrong
            self._works = False
            return None

    def _grab(self, area: Rect) -> Pixels | None:
        x11 = self._session._impl  # mss 10 has no public way to share its connection
        if x11.shm_status.name != "AVAILABLE":
            return None
        width, height = area.right - area.left, area.bottom - area.top
        size_bytes = width * height * 4
        target = self._daemons_slot(x11.conn, size_bytes) or self._own_buffer(x11.conn, size_bytes)
        if target is None:
            return None
        flat, name, offset = target
        where, layout = (area.left, area.top, width, height), xcbgen.ImageFormat.ZPixmap
        xcbgen.shm_get_image(x11.conn, x11.drawable, *where, _ALL_PLANES, layout, name, offset)
        return flat.reshape(height, width, 4)

    def _daemons_slot(self, connection: Any, size_bytes: int) -> _Target | None:
        memory = self._daemons()
        if self._attached and self._attached[0] is not memory:
            xcbgen.shm_detach(connection, self._attached[1])
            self._attached = None
        if memory is None or (slot := memory.claim(size_bytes)) is None:
            return None
        self._attached = self._attached or (memory, _attach(connection, memory.file))
        return np.frombuffer(slot, np.uint8), self._attached[1], memory.offset_of(slot)

    def _own_buffer(self, connection: Any, size_bytes: int) -> _Target | None:
        if (buffer := self._free_buffer(connection, size_bytes)) is None:
            return None
        flat = np.frombuffer(buffer.memory, np.uint8, size_bytes)
        buffer.lent = weakref.ref(flat)
        return flat, buffer.name, 0

    def _free_buffer(self, connection: Any, size_bytes: int) -> _Buffer | None:
        for buffer in [each for each in self._buffers if each.is_free]:
            if len(buffer.memory) >= size_bytes:
                return buffer
            xcbgen.shm_detach(connection, buffer.name)
            self._buffers.remove(buffer)
        if len(self._buffers) == _MAX_BUFFERS:
            return None
        self._buffers.append(_new_buffer(connection, size_bytes))
        return self._buffers[-1]


def _new_buffer(connection: Any, size_bytes: int) -> _Buffer:
    with ExitStack() as held:
        memory, file = create_memory("picture", size_bytes, held)
        return _Buffer(_attach(connection, file), memory)


def _attach(connection: Any, file: int) -> Any:
    name = xcbgen.ShmSeg(xcb.generate_id(connection).value)
    xcbgen.shm_attach_fd(connection, name, os.dup(file), False)  # xcb closes the copy
    return name
