"""How one launch of the game came to an end."""

import signal
from dataclasses import dataclass
from typing import Self

from glitchwatch.store.bug_report import describe_crash
from glitchwatch.store.record import CrashRecord
from glitchwatch.system.processes.exits import Exit

HANG = "hang"


@dataclass(frozen=True, slots=True)
class Ending:
    text: str  # a sentence for the user
    crash: CrashRecord | None = None
    is_deliberate: bool = False  # the game was in play, so its last frames are as good as any

    @classmethod
    def of_hang(cls, text: str) -> Self:
        return cls(text, CrashRecord(cause=HANG))

    @classmethod
    def of_exit(cls, how: Exit) -> Self:
        if how.is_clean:
            return cls("The game ended with status 0.")
        if how.signal is None:
            crash = CrashRecord(cause="exit", exit_status=how.status)
        else:
            crash = CrashRecord(cause="signal", signal=_signal_name(how.signal))
        return cls(describe_crash(crash), crash)


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"SIG{number}"
