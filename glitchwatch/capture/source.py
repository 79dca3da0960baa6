"""What to capture: a monitor, a region, a window, a Wayland share or a capture card."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from glitchwatch.capture.cards.devices import CardSource
from glitchwatch.capture.screen.backends import CaptureDown, Monitors, list_monitors
from glitchwatch.capture.screen.desktop import open_desktop
from glitchwatch.capture.screen.follow import WindowFollower, choosable
from glitchwatch.capture.screen.game_window import GameWindow
from glitchwatch.capture.screen.geometry import DesktopWindow, Rect
from glitchwatch.core.text import printable

if TYPE_CHECKING:
    from glitchwatch.capture.screen.wayland.share import Share

Locator: TypeAlias = Callable[[Monitors], Rect]
"""Gives the area to capture now, or raises OutOfView or CaptureDown."""


@dataclass(frozen=True, slots=True)
class MonitorSource:
    number: int

    @property
    def name(self) -> str:
        return f"monitor {self.number}"

    def area(self, monitors: Monitors) -> Rect:
        if not 1 <= self.number <= len(monitors.areas):
            raise CaptureDown(f"There is no monitor {self.number}. Monitor {monitors}.")
        return monitors.areas[self.number - 1]

    def locator(self) -> AbstractContextManager[Locator]:
        return nullcontext(self.area)


@dataclass(frozen=True, slots=True)
class RegionSource:
    region: Rect

    @property
    def name(self) -> str:
        return f"region {self.region}"

    def area(self, monitors: Monitors) -> Rect:
        if not self.region.is_on(monitors.areas):
            raise CaptureDown(f"The {self.name} is not all on the screen. Monitor {monitors}.")
        return self.region

    def locator(self) -> AbstractContextManager[Locator]:
        return nullcontext(self.area)


@dataclass(frozen=True, slots=True)
class WindowSource:
    window: DesktopWindow
    title: str  # what the title of a window that replaces it must hold

    @property
    def name(self) -> str:
        return f'window "{printable(self.window.title[:200])}"'

    @contextmanager
    def locator(self) -> Iterator[Locator]:
        with closing(open_desktop()) as desktop:
            follower = WindowFollower(desktop, self.window, self.title)
            yield lambda monitors: follower.area(monitors.areas)


@dataclass(frozen=True, slots=True)
class SharedSource:
    """What a Wayland desktop shares."""

    share: "Share"
    region: Rect | None = None

    @property
    def name(self) -> str:
        whole = f"the shared {self.share.kind}"
        return f"region {self.region} of {whole}" if self.region else whole


ScreenSource: TypeAlias = MonitorSource | RegionSource | WindowSource | GameWindow
Source: TypeAlias = ScreenSource | SharedSource | CardSource


def list_windows() -> list[DesktopWindow]:
    list_monitors()  # explains a missing screen
    with closing(open_desktop()) as desktop:
        return choosable(desktop.windows())
