"""Says how far an evaluation has come, on standard error."""

import sys
import time

_TERMINAL_PERIOD_S, _LOG_PERIOD_S = 0.2, 15.0


class Progress:
    """One line that is redrawn on a terminal, and a line now and then in a log."""

    def __init__(self, total: int) -> None:
        self._total, self._done = total, 0
        self._started_s = self._shown_s = time.monotonic()
        self._terminal = sys.stderr.isatty()
        self._line_open = False

    def advance(self, frames: int) -> None:
        self._done += frames
        now_s, left = time.monotonic(), self._total - self._done
        if left and now_s - self._shown_s < (
            _TERMINAL_PERIOD_S if self._terminal else _LOG_PERIOD_S
        ):
            return
        self._shown_s = now_s
        line = f"{self._done}/{self._total} frames"
        if left:
            minutes, seconds = divmod(round((now_s - self._started_s) * left / self._done), 60)
            line += f", {minutes}:{seconds:02} left"
        self._line_open = self._terminal
        print(
            f"\r{line:40}" if self._terminal else line + "\n", end="", file=sys.stderr, flush=True
        )

    def close(self) -> None:
        if self._line_open:
            print(file=sys.stderr)
