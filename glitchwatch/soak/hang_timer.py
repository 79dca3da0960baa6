"""Decides when a game that is alive has hung, or has been out of view for too long."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import Enum, auto

from glitchwatch.core.state import State
from glitchwatch.soak.plan import Limits

_STARTED_CHANGES = 10  # a splash screen or two is no sign that loading is over


class Timeout(Enum):
    NOT_STARTED = auto()
    HUNG = auto()
    OUT_OF_VIEW = auto()


@dataclass(frozen=True, slots=True)
class GameStatus:
    """Of the launch so far."""

    frames: int = 0
    changes: int = 0
    state: State = State.PLAYING
    is_out_of_view: bool = False  # through no fault of the game's, as far as is known
    can_declare_loading: bool = False


class HangTimer:
    def __init__(self, limits: Limits, loading_limit_s: float) -> None:
        self.waited_s = 0.0
        self._limits, self._loading_limit_s = limits, loading_limit_s
        self._progress: Hashable = None

    def advance(self, seconds: float, status: GameStatus) -> Timeout | None:
        progress = status.state, status.is_out_of_view, _progress_count(status)
        self.waited_s = self.waited_s + seconds if progress == self._progress else 0.0
        self._progress = progress
        limit_s, timeout = self._limit(status)
        return timeout if self.waited_s >= limit_s else None

    def _limit(self, status: GameStatus) -> tuple[float, Timeout]:
        hang_s, start_s = self._limits.hang_s, self._limits.start_s
        if status.is_out_of_view:
            return max(start_s, hang_s), Timeout.OUT_OF_VIEW
        if status.state is State.LOADING:
            return max(self._loading_limit_s + hang_s, start_s * (not status.changes)), Timeout.HUNG
        if status.changes < _STARTED_CHANGES and not (status.can_declare_loading and status.frames):
            return start_s, Timeout.NOT_STARTED
        return hang_s, Timeout.HUNG


def _progress_count(status: GameStatus) -> int:
    """A menu may be still if it is drawn, and a loading screen's spinner proves nothing."""
    if status.state is State.LOADING:
        return 0
    return status.frames if status.state in (State.MENU, State.PAUSED) else status.changes
