"""Waits for the hotkey on a thread of its own."""

import threading
from collections.abc import Callable
from contextlib import closing
from typing import Protocol, Self

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.system import host
from glitchwatch.system.hotkey.combination import KeyCombination

_STOP_S = 1.0


class Keyboard(Protocol):
    """One thread opens and uses it. It raises GlitchwatchError with a cause."""

    def pressed(self) -> bool:
        """Waits a moment. Whether the combination has gone down since the last call."""

    def close(self) -> None: ...


class Listener:
    """Listens while entered. A run goes on without its hotkey, so a failure is only told."""

    def __init__(
        self, combination: KeyCombination, press: Callable[[], None], warn: Callable[[str], None]
    ) -> None:
        self.combination = combination
        self.is_listening = False
        self._press, self._warn = press, warn
        self._stopped = False
        self._thread = threading.Thread(target=self._listen, name="hotkey", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped = True
        self._thread.join(_STOP_S)

    def _listen(self) -> None:
        try:
            with closing(_open_keyboard(self.combination, self._warn)) as keyboard:
                self.is_listening = True
                while not self._stopped:
                    if keyboard.pressed():
                        self._press()
        except Exception as error:  # noqa: BLE001 - the thread's boundary
            cause = str(error) if isinstance(error, GlitchwatchError) else repr(error)
            self._warn(
                f"The hotkey {self.combination} does not work: {cause.rstrip('.')}."
                " In a terminal, m still saves a clip."
            )
        finally:
            self.is_listening = False


def _open_keyboard(combination: KeyCombination, warn: Callable[[str], None]) -> Keyboard:
    if host.name() == "win32":
        from glitchwatch.system.hotkey.win32 import Win32Keyboard

        return Win32Keyboard(combination)
    if host.name() == "darwin":
        from glitchwatch.system.hotkey.quartz import QuartzKeyboard

        return QuartzKeyboard(combination)
    if host.is_wayland_session():
        from glitchwatch.system.hotkey.wayland import WaylandKeyboard

        return WaylandKeyboard(combination, warn)
    from glitchwatch.system.hotkey.x11 import X11Keyboard

    return X11Keyboard(combination)
