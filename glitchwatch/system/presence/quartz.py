"""Staying awake and the lock screen, on macOS."""

import objc  # type: ignore[import-not-found,import-untyped,unused-ignore]
import Quartz

from glitchwatch.system.presence.inhibitor import Inhibitor


class QuartzSession:
    def __init__(self) -> None:
        self._inhibitor = Inhibitor(["caffeinate", "-d", "-i", "-s"])

    def poll(self) -> bool:
        with objc.autorelease_pool():
            session = Quartz.CGSessionCopyCurrentDictionary() or {}
            is_switched_away = not session.get("kCGSSessionOnConsoleKey", True)
            return bool(session.get("CGSSessionScreenIsLocked")) or is_switched_away

    def failure(self) -> str | None:
        return self._inhibitor.failure()

    def close(self) -> None:
        self._inhibitor.close()
