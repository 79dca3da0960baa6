"""The streams that show one launch of the game."""

import time
from collections.abc import Callable
from dataclasses import replace

from glitchwatch.daemon import server
from glitchwatch.soak.ending import Ending
from glitchwatch.soak.hang_timer import GameStatus
from glitchwatch.soak.stream import GameStream

_REPLACED = Ending("Another stream shows the game.")
_POLL_S = 0.05
_DRAINED_S, _DRAIN_S = 0.2, 3.0  # the silence that is waited for, and the longest wait


class LaunchStreams:
    """The receiver's thread may `add`. The rest is for the supervisor's."""

    def __init__(self) -> None:
        self._streams: list[GameStream] = []
        self._examined_s = 0.0  # by streams that have been let go
        self.has_shown_game = False

    def add(self, stream: GameStream) -> None:
        self._streams.append(stream)

    @property
    def primary(self) -> GameStream | None:
        """The one whose video a crash gets: the game's own if it sends any, and the newest."""
        return max(reversed(self._streams), key=_priority, default=None)

    @property
    def is_sent_by_game(self) -> bool:
        return any(stream.shows_game and not stream.is_screen for stream in self._streams)

    @property
    def examined_s(self) -> float:
        return self._examined_s + sum(map(_examined_s, self._streams.copy()))

    def status(self, is_game_at_fault: bool) -> GameStatus:
        """`is_game_at_fault` is for a capture of the screen that has no picture."""
        self.has_shown_game |= any(stream.shows_game for stream in self._streams)
        if (primary := self.primary) is None:
            return GameStatus()
        is_out_of_view = primary.is_out_of_view and not (primary.is_screen and is_game_at_fault)
        activity = primary.activity
        return GameStatus(
            activity.frames,
            activity.changes,
            activity.state,
            is_out_of_view,
            primary.can_declare_loading,
        )

    def drop_finished(self) -> None:
        """Only the primary stream's ring is worth keeping once its sender has gone."""
        primary = self.primary
        for stream in self._streams.copy():
            if stream is not primary and stream.is_gone:
                if stream.recorder.ending is None:
                    stream.finish(_REPLACED)
                elif not stream.is_running:
                    self._streams.remove(stream)
                    self._examined_s += _examined_s(stream)

    def await_drained(self) -> None:
        """The last frames of a game that has died may still be on their way."""
        deadline_s = time.monotonic() + _DRAIN_S
        time.sleep(_DRAINED_S)  # its first, too
        while time.monotonic() < deadline_s and not all(map(_is_drained, self._streams)):
            time.sleep(_POLL_S)

    def ignore_messages(self) -> None:
        for stream in self._streams:
            stream.ignores_messages = True

    def finish(self, ending: Ending) -> bool:
        """Whether a stream has taken the crash, if there was one."""
        self.has_shown_game |= any(stream.shows_game for stream in self._streams)
        primary = self.primary
        is_taken = bool(
            primary and primary.activity.last_picture and primary.recorder.ending is None
        )
        for stream in self._streams:
            if stream.recorder.ending is None:
                is_primary = is_taken and stream is primary
                stream.finish(ending if is_primary else replace(ending, crash=None))
        return is_taken

    def await_end(self, is_stopping: Callable[[], bool]) -> None:
        """A detector that is stuck must not keep a crash from being saved."""
        deadline_s = time.monotonic() + server.STUCK_DETECTOR_S
        for stream in self._streams.copy():
            while stream.is_running and stream.recorder.ending and not is_stopping():
                time.sleep(_POLL_S)
                if time.monotonic() > deadline_s:
                    stream.abandon()
                    break


def _priority(stream: GameStream) -> tuple[bool, bool]:
    return stream.activity.last_picture is not None, stream.shows_game and not stream.is_screen


def _is_drained(stream: GameStream) -> bool:
    return stream.has_said_goodbye or stream.silent_s > _DRAINED_S


def _examined_s(stream: GameStream) -> float:
    return stream.account().examined_s if stream.shows_game else 0.0
