"""Talks to the desktop portal, through which a Wayland desktop grants the screen and hotkeys."""

import os
import secrets
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from jeepney import (  # type: ignore[import-untyped]
    DBusAddress,
    HeaderFields,
    MatchRule,
    MessageType,
    Properties,
    message_bus,
    new_method_call,
)
from jeepney.io.blocking import open_dbus_connection  # type: ignore[import-untyped]

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable

Options = Mapping[str, tuple[str, Any]]  # each value with its D-Bus signature

_NAME, _PATH = "org.freedesktop.portal.Desktop", "/org/freedesktop/portal/desktop"
_PREFIX = "org.freedesktop.portal."
_REPLY_S = 30.0  # the bus may have to start the portal first
_MAX_SIGNALS = 256
_CANCELLED = 1


class PortalError(GlitchwatchError):
    """Its text is the cause, as part of a sentence. The caller knows the remedy."""

    def __init__(self, cause: str, name: str = "") -> None:
        super().__init__(cause)
        self.name = name.rpartition(".")[2]  # D-Bus's, such as InvalidArgument


class Refused(PortalError):
    """The user has cancelled a dialog."""


class Portal:
    """One of its interfaces, and at most one session. One thread at a time uses it."""

    def __init__(self, interface: str) -> None:
        self._interface = interface
        self._signals: deque[Any] = deque(maxlen=_MAX_SIGNALS)
        self._is_closed = False
        self.session = ""
        try:
            self._bus = open_dbus_connection(_bus_address(), enable_fds=True, auth_timeout=5.0)
        except (OSError, RuntimeError, ValueError):
            raise PortalError("the session's D-Bus cannot be reached") from None
        try:
            self._bus.filter(MatchRule(type="signal"), queue=self._signals)
            self._subscribe()
            self.properties = self._read_properties()
            (self._owner,) = self._send(message_bus.GetNameOwner(_NAME))
        except PortalError:
            self._bus.close()
            raise

    def close(self) -> None:
        """The portal then ends the session, and takes down any dialog."""
        self._is_closed = True
        self._bus.close()

    def end_session(self) -> None:
        """Unlike `close`, it waits until the desktop has let go of what the session held."""
        with suppress(PortalError):
            session = DBusAddress(self.session, _NAME, _PREFIX + "Session")
            self._send(new_method_call(session, "Close"))
        self.close()

    def create_session(self) -> None:
        options = {"session_handle_token": ("s", _new_token())}
        results = self.response(self.request("CreateSession", "", (), options), _REPLY_S)
        if results is None:
            raise PortalError("the desktop portal does not answer")
        self.session = results["session_handle"]

    def call(self, method: str, signature: str, arguments: tuple[Any, ...]) -> Any:
        (result,) = self._send(new_method_call(self._address, method, signature, arguments))
        return result

    def request(
        self, method: str, signature: str, arguments: tuple[Any, ...], options: Options
    ) -> str:
        """Starts a call that may show a dialog. Gives its handle, for `response`."""
        options = {"handle_token": ("s", _new_token()), **options}
        return str(self.call(method, f"{signature}a{{sv}}", (*arguments, options)))

    def response(self, handle: str, timeout_s: float) -> dict[str, Any] | None:
        """None if there is none yet."""
        if (body := self.signal("Response", handle, timeout_s)) is None:
            if self._is_closed:
                raise PortalError("the desktop portal has ended the session")
            return None
        code, results = body
        if code == _CANCELLED:
            raise Refused("the desktop's dialog was cancelled")
        if code:
            raise PortalError("the desktop has refused, or its dialog was cancelled")
        return plain(results)

    def has_ended(self) -> bool:
        """Whether the session is over, by the desktop's will or with the portal itself."""
        self.signal("Closed", self.session, 0)
        return self._is_closed

    def signal(self, member: str, path: str = _PATH, timeout_s: float = 0) -> Any:
        """The body of the next such signal, or None. Other signals are kept."""
        deadline_s = time.monotonic() + timeout_s
        while True:
            for message in list(self._signals):
                fields = message.header.fields
                sender = fields.get(HeaderFields.sender)
                what = fields[HeaderFields.member], fields[HeaderFields.path]
                if sender == self._owner:
                    self._is_closed |= what == ("Closed", self.session)
                    if what == (member, path):
                        self._signals.remove(message)
                        return message.body
                elif sender == message_bus.bus_name and what[0] == "NameOwnerChanged":
                    self._is_closed |= message.body[1] == self._owner
            if self._is_closed:
                return None
            try:
                self._bus.recv_messages(timeout=max(0.0, deadline_s - time.monotonic()))
            except TimeoutError:
                return None
            except OSError:
                self._is_closed = True

    @property
    def _address(self) -> Any:
        return DBusAddress(_PATH, _NAME, _PREFIX + self._interface)

    def _subscribe(self) -> None:
        gone = MatchRule(type="signal", sender=message_bus.bus_name, member="NameOwnerChanged")
        gone.add_arg_condition(0, _NAME)
        for rule in gone, MatchRule(type="signal", sender=_NAME):
            self._send(message_bus.AddMatch(rule))

    def _read_properties(self) -> dict[str, Any]:
        found = {}
        try:
            found = plain(self._send(Properties(self._address).get_all())[0])
        except PortalError as error:
            if error.name in ("ServiceUnknown", "NameHasNoOwner"):
                raise PortalError("no desktop portal is running") from None
            if error.name not in ("InvalidArgs", "UnknownInterface", "UnknownMethod"):
                raise
        if not found:
            raise PortalError(f"the desktop portal has no {self._interface} service")
        return found

    def _send(self, message: Any) -> Any:
        with _answering():
            reply = self._bus.send_and_get_reply(message, timeout=_REPLY_S)
        if reply.header.message_type is MessageType.error:
            name = reply.header.fields[HeaderFields.error_name]
            said = printable(str(reply.body[0] if reply.body else name))[:300]
            raise PortalError(f"the desktop portal has failed ({said})", name)
        return reply.body


def plain(variants: Options) -> dict[str, Any]:
    return {name: value for name, (_, value) in variants.items()}


@contextmanager
def _answering() -> Iterator[None]:
    try:
        yield
    except OSError:
        raise PortalError("the desktop portal does not answer") from None


def _bus_address() -> str:
    """A service or an SSH login may lack the variable, though the user has a bus."""
    with suppress(KeyError):
        return os.environ["DBUS_SESSION_BUS_ADDRESS"]
    if folder := os.environ.get("XDG_RUNTIME_DIR"):
        return f"unix:path={folder}/bus"
    raise ValueError("no address")


def _new_token() -> str:
    return f"glitchwatch_{secrets.token_hex(8)}"
