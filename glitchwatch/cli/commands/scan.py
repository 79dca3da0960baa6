from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from glitchwatch.cli import options
from glitchwatch.cli.filing import Webhook
from glitchwatch.cli.quota import DEFAULT_QUOTA_BYTES, Quota
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.detectors.runtime import Device
from glitchwatch.system.signals import StopRequests

if TYPE_CHECKING:
    from glitchwatch.scanning.archive.pool import Pool

WORKER = "glitchwatch.scanning.archive"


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
    from glitchwatch.runs.loading import load_model
    from glitchwatch.scanning.archive.kit import Kit
    from glitchwatch.scanning.inputs import gather_inputs
    from glitchwatch.scanning.run import Request, announcing, scan_all, scan_spread
    from glitchwatch.store.folders import Store

    with announcing(webhook, save) as announce, _pool(jobs, cluster) as pool:
        inputs = gather_inputs(paths, fps)
        # With workers, this copy only checks the model and the profile. It needs no GPU.
        loaded = load_model(model, Device.CPU if pool else device, profile)
        store = Store(out, quota)
        request = Request(inputs, loaded, store, save, game, build, json, announce, fps)
        with StopRequests() as stop:
            if pool:
                kit = Kit.of(loaded, model, device, profile)
                code = scan_spread(request, paths, kit, pool, stop)
            else:
                code = scan_all(request, stop)
    raise typer.Exit(code)


def _pool(jobs: int | None, cluster: str | None) -> AbstractContextManager["Pool | None"]:
    from glitchwatch.scanning.archive.cluster import connect
    from glitchwatch.scanning.archive.pool import LocalPool

    if cluster is None:
        return nullcontext(LocalPool(jobs, WORKER) if jobs else None)
    if jobs:
        raise GlitchwatchError(
            "Give --jobs or --cluster, not both. A cluster scans a file on each of its threads."
        )
    return connect(cluster, WORKER)
