"""Turns the capture flags into a share. Wayland tells no program of windows or monitors."""

from collections.abc import Callable

from glitchwatch.capture.screen.geometry import Rect
from glitchwatch.capture.screen.wayland.share import Kind, Wish, start_share, window_wish
from glitchwatch.capture.source import SharedSource
from glitchwatch.core.errors import GlitchwatchError

_ANY = Wish(Kind.MONITOR | Kind.WINDOW, "default", "the game's window, or its monitor")


def choose_share(
    monitor: int | None,
    region: Rect | None,
    window: str | None,
    choose_again: bool,
    say: Callable[[str], None],
) -> SharedSource:
    if monitor is not None and monitor < 1:
        raise GlitchwatchError(f"There is no monitor {monitor}. They count from 1.")
    if window is not None:
        wish = window_wish(window)
    elif monitor is not None:
        wish = Wish(Kind.MONITOR, f"monitor {monitor}", f"the monitor for --monitor {monitor}")
    else:
        wish = Wish(Kind.MONITOR, "region", "the monitor for --region") if region else _ANY
    share = start_share(wish, say, choose_again)
    if wish is _ANY and share.kind is Kind.MONITOR:
        say("Capturing a whole monitor, and all that is on it.")
    return SharedSource(share, region)
