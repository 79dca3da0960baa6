"""The thread that keeps the PC awake and watches its lock screen."""

import threading
from collections.abc import Callable
from contextlib import closing
from typing import Protocol, Self

from glitchwatch.system import host

_POLL_S = 1.0
_REMEDY = "Switch off its sleep and its lock screen."


class Session(Protocol):
    """A user's desktop. It is kept awake from construction on, by the thread that uses it."""

    def poll(self) -> bool:
        """Whether it is locked now."""

    def failure(self) -> str | None:
        """Why it may fall asleep after all."""

    def close(self) -> None: ...


def open_session() -> Session:
    if host.name() == "win32":
        from glitchwatch.system.presence.win32 import Win32Session

        return Win32Session()
    if host.name() == "darwin":
        from glitchwatch.system.presence.quartz import QuartzSession

        return QuartzSession()
    from glitchwatch.system.presence.linux import LinuxSession

    return LinuxSession()


class KeepAwake:
    def __init__(self, warn: Callable[[str], None]) -> None:
        """`warn` may be given the same text again and again."""
        self.is_locked = False
        self._warn = warn
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run, name="keep-awake", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join(10 * _POLL_S)

    def _run(self) -> None:
        try:
            with closing(open_session()) as session:
                while not self._done.is_set():
                    self.is_locked = session.poll()
                    if failure := session.failure():
                        self._warn(f"This PC may not stay awake: {failure}. {_REMEDY}")
                    self._done.wait(_POLL_S)
        except Exception as error:  # noqa: BLE001 - the thread's boundary
            self.is_locked = False
            self._warn(f"This PC may not stay awake, and a lock goes unseen: {error}. {_REMEDY}")
