"""Asks the desktop to share a window or a monitor. It alone shows the user what there is."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from enum import IntFlag
from typing import Any

from glitchwatch.capture.screen.desktop import OTHER_WAYS
from glitchwatch.capture.screen.wayland import libpipewire
from glitchwatch.capture.screen.wayland.tokens import keep_token, read_tokens, token_file
from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.core.text import printable
from glitchwatch.system.portal import Options, Portal, PortalError, Refused, plain

DIALOG_S = 120.0

_POLL_S = 0.1
_RESTORING_S = 2.0  # any longer, and there is a dialog after all
_RESTART_S = 15.0  # for a portal that has crashed
_REMEMBERS_FROM = 4  # the portal's version
_UNTIL_REVOKED = 2
_CURSOR_HIDDEN = 1  # a pointer that moves would hide a freeze
_ANY_NODE = 0xFFFFFFFF  # with which PipeWire would choose one for us
_INSTALL = (
    "Install PipeWire, xdg-desktop-portal and your desktop's part of it (xdg-desktop-portal-gnome,"
    " -kde or -wlr), and log in again."
)


class Kind(IntFlag):
    MONITOR = 1
    WINDOW = 2

    def __str__(self) -> str:
        return " or ".join(str(kind.name).lower() for kind in self)


@dataclass(frozen=True, slots=True)
class Wish:
    kinds: Kind
    name: str  # under which the choice is remembered
    what: str  # to choose, in words


@dataclass(frozen=True, slots=True)
class Abilities:
    kinds: Kind
    can_remember: bool
    can_hide_cursor: bool


class ShareEnded(GlitchwatchError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"Sharing has ended ({cause}), so nothing after that was examined. It ends when the"
            " window closes, the screen locks, or someone stops it. Run the command again."
        )


@dataclass(frozen=True, slots=True)
class Share:
    """Lasts until it is closed, or the process ends."""

    portal: Portal
    wish: Wish
    kind: Kind
    node: int  # PipeWire's

    def check(self) -> None:
        if self.portal.has_ended():
            raise ShareEnded("the desktop has closed it")

    def open_pipewire(self) -> int:
        """A connection that sees this share alone."""
        self.check()
        try:
            remote = self.portal.call("OpenPipeWireRemote", "oa{sv}", (self.portal.session, {}))
        except PortalError as error:
            raise GlitchwatchError(
                f"PipeWire cannot be reached: {error}. Check that pipewire is running."
            ) from None
        return int(remote.to_raw_fd())

    def restored(self) -> "Share | None":
        """The same monitor anew, if the desktop gives it with no dialog. A window may be gone."""
        if self.kind is Kind.WINDOW or self.wish.name not in read_tokens():
            return None
        self.portal.end_session()
        deadline_s = time.monotonic() + _RESTART_S
        wish = replace(self.wish, kinds=self.kind)
        with suppress(GlitchwatchError):
            return start_share(wish, lambda _: None, False, lambda: time.monotonic() > deadline_s)
        return None

    def close(self) -> None:
        self.portal.close()


def window_wish(title: str) -> Wish:
    return Wish(Kind.WINDOW, f"window {title.casefold()}", f'the window "{printable(title)}"')


def abilities() -> Abilities:
    """Shows no dialog. Raises GlitchwatchError if nothing can be shared."""
    with closing(_open_portal()) as portal:
        return _abilities(portal)


def check_kinds(wish: Wish, able: Abilities) -> None:
    if not wish.kinds & able.kinds:
        raise GlitchwatchError(
            f"This Wayland desktop cannot share a {wish.kinds}, only a {able.kinds}. Leave out"
            " --window, --monitor and --region to choose one, or use --hook."
        )


def start_share(
    wish: Wish,
    say: Callable[[str], None],
    choose_again: bool = False,
    is_cancelled: Callable[[], bool] = lambda: False,
) -> Share:
    token = None if choose_again else read_tokens().get(wish.name)
    portal = _open_portal()
    try:
        return _Asking(portal, wish, say, is_cancelled).run(token)
    except BaseException as error:
        portal.close()
        if not isinstance(error, PortalError):
            raise
        if token and error.name == "InvalidArgument":
            return start_share(wish, say, True, is_cancelled)
        remedy = f"Run the command again, and choose {wish.what}."
        if not isinstance(error, Refused):
            remedy += " If no dialog appears, check that PipeWire runs, and restart the portal."
        raise GlitchwatchError(f"Nothing is shared: {error}. {remedy}") from None


class _Asking:
    def __init__(
        self, portal: Portal, wish: Wish, say: Callable[[str], None], stop: Callable[[], bool]
    ) -> None:
        self._portal, self._wish, self._say, self._is_cancelled = portal, wish, say, stop
        self._able = _abilities(portal)
        self._started_s = time.monotonic()
        self._has_told = False

    def run(self, token: str | None) -> Share:
        portal = self._portal
        check_kinds(self._wish, self._able)
        portal.create_session()
        if not token:
            self._tell_of_dialog()
        # Some desktops show their dialog for the first of these, and some for the second.
        self._await(portal.request("SelectSources", "o", (portal.session,), self._options(token)))
        results = self._await(portal.request("Start", "os", (portal.session, ""), {}))
        if not results.get("streams"):
            raise Refused("nothing was chosen")
        node, stream = results["streams"][0]
        if node == _ANY_NODE:
            raise PortalError("the desktop portal names no PipeWire stream")
        kind = self._kind(plain(stream))
        if self._wish.kinds == Kind.WINDOW != kind:
            with suppress(OSError):
                keep_token(self._wish.name, None)
            raise Refused("--window asks for a window, and the desktop did not give one")
        self._remember(results.get("restore_token"))
        if not self._has_told:
            self._say(f"The {kind} chosen before is shared. To choose another: --choose-again.")
        return Share(portal, self._wish, kind, node)

    def _options(self, token: str | None) -> Options:
        kinds = int(self._wish.kinds & self._able.kinds)
        options: dict[str, tuple[str, Any]] = {"types": ("u", kinds), "multiple": ("b", False)}
        if self._able.can_hide_cursor:
            options["cursor_mode"] = "u", _CURSOR_HIDDEN
        if self._able.can_remember:
            options["persist_mode"] = "u", _UNTIL_REVOKED
            options |= {"restore_token": ("s", token)} if token else {}
        return options

    def _await(self, handle: str) -> dict[str, Any]:
        while (results := self._portal.response(handle, _POLL_S)) is None:
            waited_s = time.monotonic() - self._started_s
            if self._is_cancelled():
                raise Refused("glitchwatch was stopped before the desktop's dialog was answered")
            if waited_s > DIALOG_S:
                raise PortalError(f"nobody answered the desktop's dialog in {DIALOG_S:g} s")
            if waited_s > _RESTORING_S:
                self._tell_of_dialog()
        return results

    def _tell_of_dialog(self) -> None:
        if not self._has_told:
            self._has_told = True
            self._say(f"In the desktop's dialog, choose {self._wish.what}.")

    def _kind(self, stream: dict[str, Any]) -> Kind:
        """What is not known to be a window may be a whole monitor."""
        if self._able.kinds in (Kind.MONITOR, Kind.WINDOW):
            return self._able.kinds
        return Kind.WINDOW if stream.get("source_type") == Kind.WINDOW else Kind.MONITOR

    def _remember(self, token: str | None) -> None:
        """A token serves once, so the old one goes even if there is no new one."""
        try:
            keep_token(self._wish.name, token or None)
        except OSError as error:
            self._say(
                f"The choice cannot be kept in {token_file()} ({explain(error)}), so the desktop"
                " will ask again. Set XDG_STATE_HOME to a folder that you can write to."
            )
            return
        if not token:
            self._say(
                "The desktop does not remember this choice, and will ask again next time. Allow"
                " that in its dialog. On sway, start its portal with XDPW_PERSIST_MODE=permanent."
            )


def _open_portal() -> Portal:
    try:
        libpipewire.load()
        return Portal("ScreenCast")
    except GlitchwatchError as error:
        raise _unavailable(str(error)) from None


def _abilities(portal: Portal) -> Abilities:
    found = portal.properties
    kinds = Kind(found.get("AvailableSourceTypes", 0) & (Kind.MONITOR | Kind.WINDOW))
    if not kinds:
        raise _unavailable("the desktop portal offers no window or monitor")
    can_hide_cursor = bool(found.get("AvailableCursorModes", 0) & _CURSOR_HIDDEN)
    return Abilities(kinds, found.get("version", 0) >= _REMEMBERS_FROM, can_hide_cursor)


def _unavailable(cause: str) -> GlitchwatchError:
    return GlitchwatchError(
        f"This Wayland desktop cannot be captured: {cause}. {_INSTALL} Or log in to X11,"
        f" {OTHER_WAYS}"
    )
