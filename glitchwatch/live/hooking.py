"""Feeds a live run from a game that is started with a hook in it."""

import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from glitchwatch.capture.hooks.hook import Hook
from glitchwatch.core.errors import GlitchwatchError

if TYPE_CHECKING:
    from glitchwatch.capture.hooks.game import HookedGame
    from glitchwatch.daemon.server import Daemon
    from glitchwatch.live.run import Feed

_TICK_S = 0.2
_FIRST_FRAME_S = 20.0  # then the user is told what is known, though the game may yet draw


def hook_feed(hook: Hook, command: Sequence[str], fps: float) -> "Feed":
    """Checks the command and builds the hook now. The feed runs the game, and ends with it."""
    from glitchwatch.capture.hooks.game import HookedGame
    from glitchwatch.capture.hooks.launch import prepare_launch

    if not command:
        raise GlitchwatchError(
            f"--hook needs the command that starts the game. Write: --hook {hook} -- GAME"
        )
    launch = prepare_launch(hook, command, fps)

    def feed(daemon: "Daemon", done: threading.Event) -> None:
        with HookedGame(launch, daemon.address, daemon.run.log.add) as game:
            _follow(game, daemon, done)

    return feed


def _follow(game: "HookedGame", daemon: "Daemon", done: threading.Event) -> None:
    from glitchwatch.runs.events import Notice

    warn_at_s: float | None = time.monotonic() + _FIRST_FRAME_S
    while game.is_running():
        if done.wait(_TICK_S):
            if not game.has_sent_frames():
                daemon.run.tell(Notice(f"No frame came. {game.why_no_frames()}", problem=True))
            return
        if warn_at_s is not None and time.monotonic() > warn_at_s:
            warn_at_s = None
            if not game.has_sent_frames():
                daemon.run.tell(Notice(f"No frame yet. {game.why_no_frames()}", problem=True))
    failure = game.failure()
    if not game.has_sent_frames():
        reasons = filter(None, ["No frame came.", failure, game.why_no_frames()])
        raise GlitchwatchError(" ".join(reasons))
    daemon.run.tell(Notice(failure or "The game has ended.", problem=bool(failure)))
