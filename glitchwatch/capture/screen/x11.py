"""Windows on an X server, with or without a window manager."""

import contextlib
from collections.abc import Iterator
from typing import Any

from Xlib import X, Xutil, display, error
from Xlib.ext import res

from glitchwatch.capture.screen.geometry import Cover, DesktopWindow, Placement, Rect
from glitchwatch.system.x11 import connection
from glitchwatch.system.xwayland import is_xwayland

_FRAME_DEPTH = 3  # window managers wrap a program's window in up to this many of their own


class X11Desktop:
    def __init__(self) -> None:
        with connection():
            self._display = display.Display()
            # Any window can vanish between two requests, and Xlib would print each such error.
            self._display.set_error_handler(lambda *_: None)
            self._root = self._display.screen().root
            self._root.change_attributes(event_mask=X.SubstructureNotifyMask)
        self._known: Placement | None = None

    def close(self) -> None:
        with contextlib.suppress(error.ConnectionClosedError, OSError):
            self._display.close()

    def is_xwayland(self) -> bool:
        return is_xwayland(self._display)

    def windows(self, untitled: bool = False) -> list[DesktopWindow]:
        found = []
        with connection():
            for top in reversed(self._root.query_tree().children):
                with contextlib.suppress(error.XError):
                    window = self._managed(top, _FRAME_DEPTH) or (top if _is_drawn(top) else None)
                    if window is not None and not self._is_dock_or_desktop(window):
                        found.append(self._describe(window))
        return [window for window in found if window.title or untitled]

    def locate(self, handle: int) -> Placement | None:
        with connection():
            # Walking the stack takes several round trips a window, so do it only after a change.
            if self._anything_changed() or not self._known or self._known.window.handle != handle:
                try:
                    self._known = self._place(
                        self._display.create_resource_object("window", handle)
                    )
                except error.XError:
                    self._known = None
        return self._known

    def _anything_changed(self) -> bool:
        self._display.sync()
        count = self._display.pending_events()
        for _ in range(count):
            self._display.next_event()
        return bool(count)

    def _place(self, window: Any) -> Placement:
        window.change_attributes(event_mask=X.StructureNotifyMask | X.PropertyChangeMask)
        described = self._describe(window)
        # Compositing window managers leave a minimised window mapped.
        if not _is_drawn(window) or self._has(window, "_NET_WM_STATE", "_NET_WM_STATE_HIDDEN"):
            return Placement(described, None)
        area, top = self._visible_area(window), window
        while (parent := top.query_tree().parent) != self._root:
            top = parent
            area = area.overlap(self._area(top))  # a window rolled up into its title bar
        stack = self._root.query_tree().children
        if top not in stack:  # it is being reparented
            return Placement(described, None)
        return Placement(described, area, list(self._covers(stack[stack.index(top) + 1 :], area)))

    def _covers(self, above: list[Any], area: Rect) -> Iterator[Cover]:
        for top in above:
            with contextlib.suppress(error.XError):
                if _is_drawn(top) and (covered := self._visible_area(top)).overlap(area).area:
                    window = self._managed(top, _FRAME_DEPTH) or top
                    if not self._has(window, "_NET_WM_STATE", "_NET_WM_STATE_HIDDEN"):
                        yield Cover(covered, self._describe(window).app)

    def _area(self, window: Any) -> Rect:
        size, origin = window.get_geometry(), self._root.translate_coords(window, 0, 0)
        return Rect.sized(origin.x, origin.y, size.width, size.height)

    def _visible_area(self, window: Any) -> Rect:
        """Without the see-through margin in which GTK draws a window's shadow."""
        area, margins = self._area(window), self._numbers(window, "_GTK_FRAME_EXTENTS")
        left, right, top, bottom = margins if len(margins) == 4 else (0, 0, 0, 0)
        return Rect(area.left + left, area.top + top, area.right - right, area.bottom - bottom)

    def _managed(self, window: Any, depth: int) -> Any:
        """The program's own window, at or under this one, if a window manager has taken it."""
        if state := self._numbers(window, "WM_STATE"):
            return None if state[0] == Xutil.WithdrawnState else window
        children = window.query_tree().children if depth else []
        return next(filter(None, (self._managed(child, depth - 1) for child in children)), None)

    def _is_dock_or_desktop(self, window: Any) -> bool:
        kinds = "_NET_WM_WINDOW_TYPE_DOCK", "_NET_WM_WINDOW_TYPE_DESKTOP"
        return any(self._has(window, "_NET_WM_WINDOW_TYPE", kind) for kind in kinds)

    def _describe(self, window: Any) -> DesktopWindow:
        title = self._text(window, "_NET_WM_NAME") or self._text(window, "WM_NAME")
        app = self._text(window, "WM_CLASS").rpartition("\0")[2]
        pids = self._client_pids(window) or self._numbers(window, "_NET_WM_PID")
        return DesktopWindow(window.id, title, app, next(iter(pids), None))

    def _client_pids(self, window: Any) -> list[int]:
        """Many games state no pid, and one in a sandbox states the pid that it has in there."""
        if not self._display.has_extension(res.extname):
            return []
        wanted = {"client": window.id, "mask": res.LocalClientPIDMask}
        with contextlib.suppress(error.BadRequest):  # a server from before 2012
            ids = self._display.res_query_client_ids([wanted]).ids
            return [pid for each in ids for pid in each.value if pid]
        return []

    def _has(self, window: Any, name: str, atom: str) -> bool:
        return self._display.get_atom(atom) in self._numbers(window, name)

    def _numbers(self, window: Any, name: str) -> list[int]:
        found = window.get_full_property(self._display.get_atom(name), X.AnyPropertyType)
        return list(found.value) if found and found.format == 32 else []

    def _text(self, window: Any, name: str) -> str:
        found = window.get_full_property(self._display.get_atom(name), X.AnyPropertyType)
        if not found or found.format != 8:
            return ""
        # The standard says Latin-1 for WM_NAME, but programs put UTF-8 there too.
        return bytes(found.value).rstrip(b"\0").decode(errors="replace")


def _is_drawn(window: Any) -> bool:
    attributes = window.get_attributes()
    return bool(attributes.map_state == X.IsViewable and attributes.win_class == X.InputOutput)
