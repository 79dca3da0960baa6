"""The bot that plays one launch of the game."""

import math
import time
from collections.abc import Callable, Mapping

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.soak.backoff import Backoff
from glitchwatch.system.processes.log import Log
from glitchwatch.system.processes.tree import Tree, start

MAX_FAILURES = 5  # in a row

_GRACE_S = 0.5  # a bot often fails because its game has crashed, which is seen a moment later


class Driver:
    """One that ends with status 0 has done its job, until the game is started again."""

    def __init__(
        self, command: str, environment: Mapping[str, str], log: Log, warn: Callable[[str], None]
    ) -> None:
        self._command, self._environment, self._log, self._warn = command, environment, log, warn
        self._backoff = Backoff()
        self._tree: Tree | None = None
        self._start_at_s = self._started_s = 0.0
        self._failed_s = math.inf

    def poll(self) -> None:
        """Raises GlitchwatchError when it has failed too often."""
        now_s = time.monotonic()
        if self._tree is None:
            if now_s >= self._start_at_s:
                self._start()
        elif (how := self._tree.exit_of(self._tree.pid)) and not how.is_clean:
            self._failed_s = min(self._failed_s, now_s)
            if now_s - self._failed_s >= _GRACE_S:
                self._fail(f"The driver ended with {how}.", self._failed_s - self._started_s)

    def close(self) -> None:
        tree, self._tree = self._tree, None
        if tree:
            tree.close()

    def _start(self) -> None:
        self._started_s, self._failed_s = time.monotonic(), math.inf
        try:
            self._tree = start(self._command, self._environment, self._log)
        except OSError as error:
            self._fail(f"The driver cannot be started: {error.strerror}.", 0.0)

    def _fail(self, text: str, ran_s: float) -> None:
        self.close()
        if line := self._log.tail().rpartition("\n")[2][:200]:
            text += f' It last said "{line}".'
        pause_s = self._backoff.pause_s(True, ran_s)
        if self._backoff.failures >= MAX_FAILURES:
            raise GlitchwatchError(
                f"{text} It has failed {MAX_FAILURES} times in a row. Fix --driver;"
                f" its output is in {self._log.path}."
            )
        self._warn(f"{text} It starts again in {pause_s:g} s.")
        self._start_at_s = time.monotonic() + pause_s
