"""Rectangles and windows on a desktop."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Rect:
    """In the desktop's coordinates, which are negative left of or above the primary monitor."""

    left: int
    top: int
    right: int  # one past the last column
    bottom: int

    @classmethod
    def sized(cls, left: int, top: int, width: int, height: int) -> "Rect":
        return cls(left, top, left + width, top + height)

    def __str__(self) -> str:
        return f"{self.width}x{self.height} at {self.left},{self.top}"

    @property
    def width(self) -> int:
        return max(0, self.right - self.left)

    @property
    def height(self) -> int:
        return max(0, self.bottom - self.top)

    @property
    def area(self) -> int:
        return self.width * self.height

    def overlap(self, other: "Rect") -> "Rect":
        left, top = max(self.left, other.left), max(self.top, other.top)
        return Rect(left, top, min(self.right, other.right), min(self.bottom, other.bottom))

    def moved(self, right: int, down: int) -> "Rect":
        return Rect.sized(self.left + right, self.top + down, self.width, self.height)

    def is_on(self, monitors: Sequence["Rect"]) -> bool:
        """Whether every pixel is on a monitor. Monitors may overlap, or leave gaps."""
        if not self.area or not monitors:
            return not self.area
        shared = self.overlap(monitors[0])
        rest = self.around(shared) if shared.area else [self]
        return all(part.is_on(monitors[1:]) for part in rest)

    def around(self, inner: "Rect") -> list["Rect"]:
        """The largest rectangles left of, above, right of and below `inner`."""
        return [
            Rect(self.left, self.top, inner.left, self.bottom),
            Rect(self.left, self.top, self.right, inner.top),
            Rect(inner.right, self.top, self.right, self.bottom),
            Rect(self.left, inner.bottom, self.right, self.bottom),
        ]


@dataclass(frozen=True, slots=True)
class DesktopWindow:
    handle: int
    title: str
    app: str  # the window class or program, which outlasts a change of title
    pid: int | None


@dataclass(frozen=True, slots=True)
class Cover:
    """Another window, higher in the stack. It has no title, since that may be private."""

    area: Rect
    app: str


@dataclass(frozen=True, slots=True)
class Placement:
    window: DesktopWindow
    area: Rect | None  # inside the frame; None when minimised or on another workspace
    covers: Sequence[Cover] = ()


class Desktop(Protocol):
    """A window system. One thread uses it."""

    def windows(self, untitled: bool = False) -> list[DesktopWindow]:
        """Programs' windows, minimised ones included, from the front."""

    def locate(self, handle: int) -> Placement | None:
        """None once the window has closed. Called for every frame."""

    def close(self) -> None: ...
