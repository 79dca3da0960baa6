"""`glitchwatch calibrate`: fit a profile to a game from clean play."""

from pathlib import Path
from typing import Annotated

import typer

from glitchwatch.cli import options
from glitchwatch.cli.source import DEFAULT_FPS, ChooseAgain, Fps, Monitor, Region, Window
from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError


def calibrate(
    profile: Annotated[
        Path, typer.Option(metavar="FILE", readable=False, help="The .toml file to make or update.")
    ],
    clean: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="CLEAN",
            readable=False,
            help="Videos, screenshots or folders of clean play. With none, the screen is captured.",
        ),
    ] = None,
    listen: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Take frames from engine hooks and capture agents."),
    ] = None,
    monitor: Monitor = None,
    region: Region = None,
    window: Window = None,
    choose_again: ChooseAgain = False,
    fps: Fps = DEFAULT_FPS,
    duration: options.Duration = None,
    trust: Annotated[
        bool, typer.Option("--trust", help="Learn everything, even blatant glitches.")
    ] = False,
    model: options.Model = "default",
    device: options.DeviceOption = Device.AUTO,
    json: options.Json = False,
) -> None:
    """Learn from clean play what the game means to do, and keep that in a profile."""
    on_screen = choose_again or any(flag is not None for flag in (monitor, region, window))
    if bool(clean) + (listen is not None) + on_screen > 1:
        raise GlitchwatchError(
            "Calibrate from one place: files, --listen, or the screen (--window, --monitor or "
            "--region). Give one."
        )
    if clean and duration:
        raise GlitchwatchError("--duration is for live play: files are read whole. Leave it out.")

    from glitchwatch.calibrate import run as calibrating
    from glitchwatch.capture.picker import choose_source

    job = calibrating.Job(profile, model, device, trust, json)
    if clean:
        job.read_files(clean)
    elif listen is not None:
        job.listen(listen, duration)
    else:
        source = choose_source(monitor, region, window, choose_again=choose_again)
        job.capture(source, fps, duration)
    raise typer.Exit(job.finish())
