from pathlib import Path
from typing import Annotated

import typer

from glitchwatch.cli import options
from glitchwatch.cli.fail_on import FailOn, FailOnOption
from glitchwatch.cli.filing import Webhook
from glitchwatch.cli.quota import DEFAULT_QUOTA_BYTES, Quota
from glitchwatch.core.device import Device


def scan(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH", readable=False, help="Videos, screenshots, or folders of them."
        ),
    ],
    out: options.Out = options.DEFAULT_OUT,
    save: Annotated[bool, typer.Option(help="Whether to write incident folders.")] = True,
    fail_on: FailOnOption = FailOn.LOW,
    baseline: options.BaselineOption = None,
    save_baseline: options.SaveBaseline = None,
    profile: options.ProfileOption = None,
    model: options.Model = "default",
    device: options.DeviceOption = Device.AUTO,
    game: options.Game = None,
    build: options.Build = None,
    fps: Annotated[
        float | None,
        typer.Option(
            min=0.01,
            max=1000,
            metavar="RATE",
            help="The rate of numbered frames, named by a pattern such as shot_%05d.png.",
        ),
    ] = None,
    json: options.Json = False,
    quota: Quota = DEFAULT_QUOTA_BYTES,
    webhook: Webhook = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Scan N files at once, and resume if interrupted."),
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="The same, on the workers of a Dask scheduler."),
    ] = None,
) -> None:
    """Look for glitches in files. Exits 0 if clean, 1 on glitches, 2 if an input failed."""
    from glitchwatch.scanning.run import Request, run_scan
    from glitchwatch.store.folders import Store

    request = Request(
        paths=paths,
        store=Store(out, quota),
        save=save,
        fail_on=fail_on.criterion,
        baseline=baseline or (),
        save_baseline=save_baseline,
        model=model,
        device=device,
        profile=profile,
        game=game,
        build=build,
        fps=fps,
        json=json,
        webhook=webhook,
        jobs=jobs,
        cluster=cluster,
    )
    raise typer.Exit(run_scan(request))
