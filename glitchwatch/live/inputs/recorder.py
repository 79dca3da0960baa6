"""Reads the devices on a thread of its own, and keeps only what went to the game."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Self

from glitchwatch.capture.screen.desktop import open_desktop
from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.live.inputs.devices import Change, Device, KeysAndMouse
from glitchwatch.live.inputs.game_focus import IsGame
from glitchwatch.runs.events import Notice, Tell
from glitchwatch.runs.timeline.input_history import InputHistory
from glitchwatch.system import host

_POLL_S = 0.02
_STALL_S = 0.5  # in which the focus could have left and come back
_ASK_AGAIN_S = 2.0  # whether the same window is the game's
_STOP_S = 1.0


class FocusedInput:
    """One thread opens and uses it."""

    def __init__(self, is_game: IsGame, history: InputHistory, stack: ExitStack) -> None:
        self.has_had_focus = False
        self._is_game, self._history = is_game, history
        keys, pads = _device_types()
        self._keys = stack.enter_context(closing(keys()))
        self._pads = stack.enter_context(closing(pads()))
        self._desktop = stack.enter_context(closing(open_desktop()))
        stack.callback(history.release_all)
        self._focus: int | None = None
        self._is_on_game = False
        self._polled_at_s = self._asked_at_s = -math.inf

    def poll(self) -> None:
        """Input counts only if the game had the focus both before and after it."""
        changes, focus, now_s = self._read(), self._keys.focus(), time.monotonic()
        has_stayed = focus == self._focus and now_s - self._polled_at_s < _STALL_S
        self._focus, self._polled_at_s = focus, now_s
        if has_stayed and self._is_on_game:
            for change in changes:
                self._history.add(*change)
        elif not has_stayed or now_s - self._asked_at_s > _ASK_AGAIN_S:
            self._history.release_all()
            placement = self._desktop.locate(focus) if focus else None
            self._is_on_game = placement is not None and self._is_game(placement.window)
            self._asked_at_s = now_s
            self.has_had_focus |= self._is_on_game
            self._read()  # it may be from before the focus came

    def _read(self) -> list[Change]:
        return [*self._keys.read(), *self._pads.read()]


class InputRecorder:
    """Records while entered. A run goes on without input, so a failure is only told."""

    def __init__(self, is_game: IsGame, history: InputHistory, tell: Tell) -> None:
        self._is_game, self._history, self._tell = is_game, history, tell
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._record, name="inputs", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join(_STOP_S)

    def _record(self) -> None:
        try:
            with ExitStack() as stack:
                focused = FocusedInput(self._is_game, self._history, stack)
                self._tell(
                    Notice("Keys, mouse and pads are recorded while the game has the focus.")
                )
                while not self._stopped.wait(_POLL_S):
                    focused.poll()
            if not focused.has_had_focus:
                text = "No input was recorded, as the game never had the focus."
                self._tell(Notice(f"{text} If it did, give its program with --inputs-of.", True))
        except Exception as error:  # noqa: BLE001 - the thread's boundary
            self._tell(Notice(f"Input is not being recorded: {explain(error)}.", problem=True))


def _device_types() -> tuple[Callable[[], KeysAndMouse], Callable[[], Device]]:
    if host.name() == "win32":
        from glitchwatch.live.inputs.win32 import Win32KeysAndMouse
        from glitchwatch.live.inputs.win32_pads import Win32Pads

        return Win32KeysAndMouse, Win32Pads
    if host.name() == "darwin":
        raise GlitchwatchError("that works only on Windows and X11. Leave out --inputs")
    from glitchwatch.live.inputs.linux_pads import LinuxPads
    from glitchwatch.live.inputs.x11 import X11KeysAndMouse

    return X11KeysAndMouse, LinuxPads
