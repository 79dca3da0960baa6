from typing import Annotated

import typer

from glitchwatch.cli import options
from glitchwatch.cli.signals import StopRequests
from glitchwatch.detectors.runtime import Device
from glitchwatch.sdk.protocol import DEFAULT_ADDRESS


def daemon(
    listen: Annotated[
        str, typer.Option(metavar="ADDRESS", help="A loopback address; port 0 takes a free one.")
    ] = DEFAULT_ADDRESS,
    out: options.Out = options.DEFAULT_OUT,
    profile: options.ProfileOption = None,
    model: options.Model = "default",
    device: options.DeviceOption = Device.AUTO,
    game: options.Game = None,
    build: options.Build = None,
    duration: options.Duration = None,
    json: options.Json = False,
) -> None:
    """Receive frames from engine hooks and capture agents, and save their glitches."""
    with StopRequests() as stop:
        from glitchwatch.cli.live import LiveRun
        from glitchwatch.daemon.server import Settings

        settings = Settings(listen, game, build)
        LiveRun("daemon", settings, out, model, device, json, profile).go(stop, duration)
