"""A system's own program that keeps the PC awake for as long as a command runs."""

import subprocess
from collections.abc import Sequence

_QUIT_S = 2.0


class Inhibitor:
    """The command is `cat` on a pipe of ours, so it ends even if we are killed."""

    def __init__(self, words: Sequence[str]) -> None:
        self._name = words[0]
        self._process = subprocess.Popen(
            [*words, "cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def failure(self) -> str | None:
        status = self._process.poll()
        return None if status is None else f"{self._name} ended with status {status}"

    def close(self) -> None:
        try:
            self._process.communicate(timeout=_QUIT_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
