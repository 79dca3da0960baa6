"""Decides when a game that is alive has hung, or has been out of view for too long."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import Enum, auto

from glitchwatch.core.state import State
from glitchwatch.soak.plan import Limits

_STARTED_CHANGES = 10  # a splash screen or two is no sign that loading is over


class Trouble(Enum):
    NOT_STARTED = auto()
    HUNG = auto()
    OUT_OF_VIEW = auto()


@dataclass(frozen=True, slots=True)
class Signs:
    """Of the launch so far."""

    frames: int = 0
    changes: int = 0
    state: State = State.PLAYING
    is_out_of_view: bool = False  # through no fault of the game's, as far as is known
    can_declare_loading: bool = False


class Patience:
    def __init__(self, limits: Limits, loading_limit_s: float) -> None:
        self.waited_s = 0.0
        self._limits, self._loading_limit_s = limits, loading_limit_s
        self._progress: Hashable = None

    def spend(self, seconds: float, signs: Signs) -> Trouble | None:
        progress = signs.state, signs.is_out_of_view, _work_done(signs)
        self.waited_s = self.waited_s + seconds if progress == self._progress else 0.0
        self._progress = progress
        limit_s, trouble = self._limit(signs)
        return trouble if self.waited_s >= limit_s else None

    def _limit(self, signs: Signs) -> tuple[float, Trouble]:
        hang_s, start_s = self._limits.hang_s, self._limits.start_s
        if signs.is_out_of_view:
            return max(start_s, hang_s), Trouble.OUT_OF_VIEW
        if signs.state is State.LOADING:
            return max(self._loading_limit_s + hang_s, start_s * (not signs.changes)), Trouble.HUNG
        if signs.changes < _STARTED_CHANGES and not (signs.can_declare_loading and signs.frames):
            return start_s, Trouble.NOT_STARTED
        return hang_s, Trouble.HUNG


def _work_done(signs: Signs) -> int:
    """A menu may be still if it is drawn, and a loading screen's spinner proves nothing."""
    if signs.state is State.LOADING:
        return 0
    return signs.frames if signs.state in (State.MENU, State.PAUSED) else signs.changes
