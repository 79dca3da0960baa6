"""What the user has asked of a soak."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from glitchwatch.capture.hooks.launch import Launch

if TYPE_CHECKING:
    from glitchwatch.capture.screen.wayland.game import GameSharing


@dataclass(frozen=True, slots=True)
class Limits:
    hang_s: float = 60.0
    start_s: float = 180.0  # until the picture moves; also how long the game may be out of view
    warm_up_s: float = 0.0  # from a launch's first frame, in which stops are taken for loading


@dataclass(frozen=True, slots=True)
class Plan:
    command: tuple[str, ...]
    limits: Limits = Limits()
    by_screen: bool = True
    by_sdk: bool = True  # with both, the screen serves until the game itself sends a frame
    hook: Launch | None = None
    window: str | None = None
    sharing: "GameSharing | None" = None  # of a Wayland desktop
    fps: float = 30.0
    process: str | None = None
    driver: str | None = None
    log_files: tuple[Path, ...] = ()
    game: str | None = None
    build: str | None = None
    secret_variables: tuple[str, ...] = ()  # withheld, since a game may log its environment
    secrets: tuple[str, ...] = field(default=(), repr=False)  # their values
