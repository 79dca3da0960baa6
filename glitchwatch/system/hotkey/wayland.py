"""The hotkey on Wayland, which shows a program only the keys that are typed into it.

XWayland sees those typed into X11 games. For the rest, the desktop must offer global shortcuts.
"""

from collections.abc import Callable
from contextlib import suppress

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.system.hotkey.combination import KeyCombination
from glitchwatch.system.hotkey.x11 import X11Keyboard
from glitchwatch.system.portal import Portal, PortalError

_WAIT_S = 0.1
_MODIFIERS = {"ctrl": "CTRL", "alt": "ALT", "shift": "SHIFT", "super": "LOGO"}


class GlobalShortcut:
    """The desktop may ask the user to confirm it, and capture does not wait for that."""

    def __init__(self, combination: KeyCombination) -> None:
        keys = [*(_MODIFIERS[name] for name in combination.modifiers), combination.key.keysym]
        wish = {
            "description": ("s", "Save a glitchwatch clip"),
            "preferred_trigger": ("s", "+".join(keys)),
        }
        self._id = f"clip-{'-'.join(keys).lower()}"  # a desktop keeps the keys that an id once got
        self._portal = portal = Portal("GlobalShortcuts")
        try:
            portal.create_session()
            arguments = portal.session, [(self._id, wish)], ""
            self._binding: str | None = portal.request(
                "BindShortcuts", "oa(sa{sv})s", arguments, {}
            )
        except PortalError:
            portal.close()
            raise

    def close(self) -> None:
        self._portal.close()

    def pressed(self, wait_s: float) -> bool:
        if self._binding and (results := self._portal.response(self._binding, 0)) is not None:
            self._binding = None
            if self._id not in dict(results.get("shortcuts", ())):
                raise PortalError("the desktop has not given it the keys")
        activation = self._portal.signal("Activated", timeout_s=wait_s)
        if self._portal.has_ended():
            raise PortalError("the desktop has taken it back")
        return bool(activation and activation[1] == self._id)


class WaylandKeyboard:
    """Both ways may report one press."""

    def __init__(self, combination: KeyCombination, warn: Callable[[str], None]) -> None:
        self._combination, self._warn = combination, warn
        self._x11: X11Keyboard | None = None
        self._shortcut: GlobalShortcut | None = None
        with suppress(GlitchwatchError):
            self._x11 = X11Keyboard(combination)
        if self._x11 and not self._x11.is_xwayland():  # the game is in Xephyr, or its like
            return
        try:
            self._shortcut = GlobalShortcut(combination)
        except PortalError as error:
            self._lose_shortcut(error)

    def close(self) -> None:
        if self._x11:
            self._x11.close()
        if self._shortcut:
            self._shortcut.close()

    def pressed(self) -> bool:
        is_pressed = bool(self._x11 and self._x11.pressed())
        try:
            if self._shortcut:
                is_pressed |= self._shortcut.pressed(0 if self._x11 else _WAIT_S)
        except PortalError as error:
            self._lose_shortcut(error)
        return is_pressed

    def _lose_shortcut(self, cause: PortalError) -> None:
        if self._shortcut:
            self._shortcut.close()
            self._shortcut = None
        if self._x11 is None:
            raise GlitchwatchError(f"on Wayland it needs a global shortcut, and {cause}")
        self._warn(
            f"The hotkey {self._combination} works only in a game that runs under XWayland, since"
            f" {cause}. In a terminal, m saves a clip of any game."
        )
