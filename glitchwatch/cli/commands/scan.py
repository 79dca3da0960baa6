from pathlib import Path
from typing import Annotated

import typer

from glitchwatch.cli import options
from glitchwatch.cli.signals import StopRequests
from glitchwatch.detectors.runtime import Device


def scan(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH", readable=False, help="Videos, screenshots, or folders of them."
        ),
    ],
    out: options.Out = options.DEFAULT_OUT,
    save: Annotated[bool, typer.Option(help="Whether to write incident folders.")] = True,
    profile: options.ProfileOption = None,
    model: options.Model = "default",
    device: options.DeviceOption = Device.AUTO,
    game: options.Game = None,
    build: options.Build = None,
    json: options.Json = False,
) -> None:
    """Look for glitches in files. Exits 0 if clean, 1 on glitches, 2 if an input failed."""
    from glitchwatch.cli.loading import load_model
    from glitchwatch.cli.scanning import find_inputs, scan_all

    inputs = find_inputs(paths)
    loaded = load_model(model, device, profile)
    with StopRequests() as stop:
        code = scan_all(inputs, loaded, out if save else None, (game, build), json, stop)
    raise typer.Exit(code)
