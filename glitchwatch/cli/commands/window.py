from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from glitchwatch.capture.screen.geometry import DesktopWindow
from glitchwatch.cli import options
from glitchwatch.cli.quota import DEFAULT_QUOTA_BYTES, Quota
from glitchwatch.cli.source import DEFAULT_FPS, Fps
from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.system.hotkey.combination import NO_HOTKEY, KeyCombination

if TYPE_CHECKING:
    from glitchwatch.live.run import LiveRun

Out = Annotated[
    Path | None,
    typer.Option(
        "--out",
        metavar="DIR",
        show_default=f"{options.DEFAULT_OUT} in your home folder",
        help="Where incidents are kept.",
    ),
]


def app(
    fps: Fps = DEFAULT_FPS,
    hotkey: options.Hotkey = options.DEFAULT_HOTKEY,
    logs: options.Logs = None,
    out: Out = None,
    quota: Quota = DEFAULT_QUOTA_BYTES,
    baseline: options.BaselineOption = None,
    profile: options.ProfileOption = None,
    model: options.Model = "default",
    device: options.DeviceOption = Device.AUTO,
    game: options.Game = None,
    build: options.Build = None,
) -> None:
    """Open a window in which a tester picks the game, plays, and gets the triage page."""
    combination = None if hotkey.strip().lower() == NO_HOTKEY else KeyCombination.parse(hotkey)
    # A double click may start us in any folder, and ours is replaced by the next release.
    folder = (out or Path.home() / options.DEFAULT_OUT).absolute()
    try:
        import tkinter  # noqa: F401
    except ImportError as error:
        raise GlitchwatchError(
            f"This Python has no Tk ({error}). Install it (python3-tk on Debian and Ubuntu),"
            " or use `glitchwatch watch`."
        ) from None
    from glitchwatch.app.game import program_name
    from glitchwatch.app.playtest import Playtest
    from glitchwatch.app.window import show

    def start(window: DesktopWindow, sound: bool) -> Playtest:
        make_run = partial(
            _live_run,
            game or program_name(window),
            build,
            out=folder,
            model=model,
            device=device,
            profile=profile,
            hotkey=hotkey,
            sound=sound,
            quota_bytes=quota,
            baseline=baseline or (),
            logs=logs or (),
        )
        return Playtest(window, make_run, fps)

    show(start, folder, combination)


def _live_run(game: str | None, build: str | None, **flags: Any) -> "LiveRun":
    from glitchwatch.daemon.listener import ANY_FREE_PORT
    from glitchwatch.daemon.server import Settings
    from glitchwatch.live.run import LiveRun

    settings = Settings(ANY_FREE_PORT, game, build, tell_status=False, gives_way=True)
    return LiveRun("watch", settings, json=False, **flags)
