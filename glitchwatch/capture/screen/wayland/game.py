"""What a soak sees of its game on Wayland, where no program can find another's window."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from glitchwatch.capture.camera import Shot
from glitchwatch.capture.screen.backends import CaptureDown
from glitchwatch.capture.screen.follow import OutOfView, Settling
from glitchwatch.capture.screen.game_window import LOCKED, GameWindow
from glitchwatch.capture.screen.wayland.camera import ShareCamera
from glitchwatch.capture.screen.wayland.share import (
    Kind,
    Share,
    ShareEnded,
    Wish,
    abilities,
    check_kinds,
    start_share,
    window_wish,
)
from glitchwatch.core.errors import GlitchwatchError, explain

Say = Callable[[str], None]

_MONITOR = Wish(Kind.MONITOR, "soak", "the monitor that the game will fill")
_POLL_S = 0.1


@dataclass(slots=True)
class GameSharing:
    """A monitor is shared once, for all launches. A window must be asked for after each."""

    wish: Wish
    monitor: ShareCamera | None
    window_after_s: float
    choose_again: bool
    say: Say

    def close(self) -> None:
        if self.monitor:
            self.monitor.close()


def share_for_soak(
    title: str | None,
    fps: float,
    window_after_s: float,
    choose_again: bool,
    say: Say,
    is_cancelled: Callable[[], bool],
) -> GameSharing:
    """Before the first launch, while someone may still be there to answer."""
    if title is None:
        # One stream for all launches: sway's portal dies if a still screen's is opened again.
        monitor = ShareCamera(start_share(_MONITOR, say, choose_again, is_cancelled), fps)
        say("All that is on the monitor is examined and saved, so the game should fill it.")
        return GameSharing(_MONITOR, monitor, 0.0, False, say)
    check_kinds(wish := window_wish(title), abilities())
    say(f"The window is asked for {window_after_s:g} s after each launch (--warm-up).")
    return GameSharing(wish, None, window_after_s, choose_again, say)


@contextmanager
def open_game_camera(
    window: GameWindow, sharing: GameSharing, fps: float, say: Say, is_stopped: Callable[[], bool]
) -> Iterator["_GameCamera"]:
    window.is_game_at_fault, window.problem = False, "the desktop has shared nothing yet"
    with ExitStack() as stack:
        try:
            if (camera := sharing.monitor) is None:
                share = stack.enter_context(closing(_share_window(sharing, is_stopped)))
                camera = stack.enter_context(closing(ShareCamera(share, fps)))
        except GlitchwatchError as error:
            yield _GameCamera(window, error, say, is_stopped)
        else:
            yield _GameCamera(window, camera, say, is_stopped, is_window=sharing.monitor is None)


def _share_window(sharing: GameSharing, is_stopped: Callable[[], bool]) -> Share:
    """Asked for too soon, a desktop shows its dialog and forgets the choice."""
    due_s = time.monotonic() + sharing.window_after_s
    while not is_stopped():
        if time.monotonic() >= due_s:
            share = start_share(sharing.wish, sharing.say, sharing.choose_again, is_stopped)
            sharing.choose_again = False
            return share
        time.sleep(_POLL_S)
    raise GlitchwatchError("the launch ended before its window was asked for")


@dataclass(frozen=True, slots=True)
class _GameCamera:
    """It never fails, since a soak would then try again, and so ask again, every few seconds."""

    window: GameWindow
    camera: ShareCamera | GlitchwatchError
    warn: Say
    is_stopped: Callable[[], bool]
    is_window: bool = False

    def take(self, wanted: bool) -> Shot | None:
        try:
            return self._take(wanted)
        except OutOfView as reason:
            self.window.problem = str(reason)
            raise
        except GlitchwatchError as error:
            self.window.problem = explain(error)
            if self.is_window and isinstance(error, ShareEnded):  # a restart follows
                raise Settling("the window is closed, or no longer shared") from None
            if not (isinstance(error, CaptureDown) or self.is_stopped()):
                self.warn(str(error))
            raise OutOfView(self.window.problem) from None

    def _take(self, wanted: bool) -> Shot | None:
        if isinstance(self.camera, GlitchwatchError):
            raise self.camera.with_traceback(None)
        if self.window.is_locked():
            raise OutOfView(LOCKED)
        return self.camera.take(wanted)
