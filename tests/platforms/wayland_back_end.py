"""A desktop's part of the portal, behind the real front end, for what sway's does not do."""

import threading
from contextlib import suppress

from jeepney import (
    DBusAddress,
    HeaderFields,
    MessageType,
    message_bus,
    new_method_return,
    new_signal,
)
from jeepney.io.blocking import open_dbus_connection

from glitchwatch.system.portal import plain

NAME = "org.freedesktop.impl.portal.desktop.fake"
MONITOR, WINDOW = 1, 2
_PREFIX = "org.freedesktop.impl.portal."
_PROPERTIES = {
    "version": ("u", 4),
    "AvailableSourceTypes": ("u", 3),
    "AvailableCursorModes": ("u", 7),
}


class BackEnd:
    def __init__(self, address):
        self._bus = open_dbus_connection(address)
        self._bus.send_and_get_reply(message_bus.RequestName(NAME))
        self.reset()
        threading.Thread(target=self._serve, daemon=True).start()

    def reset(self):
        self.node, self.kind, self.remembers = 0, WINDOW, True
        self.answer = 0  # 1 cancels the dialog, and None leaves it open
        self.selections, self.shortcuts, self.closed = [], [], []

    def revoke(self):
        self._bus.send(
            new_signal(DBusAddress(self.session, interface=_PREFIX + "Session"), "Closed")
        )

    def press(self):
        address = DBusAddress("/org/freedesktop/portal/desktop", None, _PREFIX + "GlobalShortcuts")
        body = self.session, self.shortcuts[0][0], 0, {}
        self._bus.send(new_signal(address, "Activated", "osta{sv}", body))

    def _serve(self):
        with suppress(OSError), self._bus:
            while True:
                call = self._bus.receive()
                if call.header.message_type is MessageType.method_call:
                    reply = self._answer(call.header.fields, call.body)
                    if reply is not None:
                        self._bus.send(new_method_return(call, *reply))

    def _answer(self, fields, body):
        method, results = fields[HeaderFields.member], {}
        if method == "GetAll":
            return "a{sv}", (_PROPERTIES,)
        if method == "Close":
            self.closed.append(fields[HeaderFields.path])
            return ()
        if method == "CreateSession":
            self.session = body[1]
        elif method == "SelectSources":
            self.selections.append(plain(body[3]))
        elif method == "BindShortcuts":
            self.shortcuts = body[2]
            results = {"shortcuts": ("a(sa{sv})", body[2])}
        elif method == "Start":
            stream = {"source_type": ("u", self.kind)} if self.kind else {}
            results = {"streams": ("a(ua{sv})", [(self.node, stream)])}
            if self.remembers:
                choice = "fake", 1, ("u", self.node)
                results |= {"persist_mode": ("u", 2), "restore_data": ("(suv)", choice)}
        if method in ("Start", "BindShortcuts") and self.answer != 0:
            return self.answer and ("ua{sv}", (self.answer, {}))
        return "ua{sv}", (0, results)
