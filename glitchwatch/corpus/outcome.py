"""Runs a long job in parts. It goes on when a part fails, and stops cleanly when interrupted."""

import contextlib
import signal
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable

RESUME = "Run the same command to resume."


@dataclass(frozen=True, slots=True)
class Outcome:
    subject: str
    text: str
    failed: bool = False


def run_parts(outcomes: Iterable[Outcome]) -> None:
    """Prints each outcome as it comes. Raises at the end if any part failed."""
    failed = []
    with interruptible(RESUME):
        for outcome in outcomes:
            line = printable(f"{outcome.subject}: {outcome.text}")
            print(line, file=sys.stderr if outcome.failed else sys.stdout, flush=True)
            if outcome.failed:
                failed.append(outcome.subject)
    if failed:
        raise GlitchwatchError(
            f"There were errors with {', '.join(dict.fromkeys(failed))}. The rest is done. "
            "Run the same command to try these again."
        )


@contextlib.contextmanager
def interruptible(advice: str | None) -> Iterator[None]:
    """SIGTERM and a closed terminal act as Ctrl-C does, so that no game is left running."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    handled = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, signal.default_int_handler) for number in handled}
    try:
        yield
    except KeyboardInterrupt:
        if advice:
            raise GlitchwatchError(f"Interrupted. {advice}") from None
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
