"""The hotkey on macOS, by asking whether its keys are down."""

import time

import Quartz

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.system.hotkey.combination import KeyCombination

_POLL_S = 0.02  # a quick tap lasts 50 ms
_HARDWARE = 1  # kCGEventSourceStateHIDSystemState
_FLAGS = {"shift": 1 << 17, "ctrl": 1 << 18, "alt": 1 << 19, "super": 1 << 20}


class QuartzKeyboard:
    def __init__(self, combination: KeyCombination) -> None:
        if combination.key.mac_code is None:
            raise GlitchwatchError("a Mac has no such key. Give --hotkey another")
        if not (Quartz.CGPreflightListenEventAccess() or Quartz.CGRequestListenEventAccess()):
            raise GlitchwatchError(
                "macOS does not allow it. Allow this terminal under System Settings > Privacy &"
                " Security > Input Monitoring, then restart the terminal"
            )
        self._code = combination.key.mac_code
        self._flags = sum(_FLAGS[name] for name in combination.modifiers)
        self._was_down = False

    def close(self) -> None:
        """Nothing is held open."""

    def pressed(self) -> bool:
        time.sleep(_POLL_S)
        was_down = self._was_down
        self._was_down = bool(
            Quartz.CGEventSourceKeyState(_HARDWARE, self._code)
            and Quartz.CGEventSourceFlagsState(_HARDWARE) & self._flags == self._flags
        )
        return self._was_down and not was_down
