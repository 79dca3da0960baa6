from pathlib import Path
from typing import Annotated

import typer

from glitchwatch.cli import options
from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError

Connect = Annotated[
    str | None,
    typer.Option("--connect", metavar="ADDRESS", help="Also try the daemon at this address."),
]
Key = Annotated[
    Path | None,
    typer.Option("--key", metavar="FILE", readable=False, help="With this rig's key file."),
]
Benchmark = Annotated[
    bool,
    typer.Option("--benchmark", help="Measure speed and memory instead. It takes some minutes."),
]


def doctor(
    out: options.Out = options.DEFAULT_OUT,
    model: options.Model = "default",
    device: options.DeviceOption = Device.AUTO,
    connect: Connect = None,
    key: Key = None,
    benchmark: Benchmark = False,
    json: options.Json = False,
) -> None:
    """Check capture, the model and where it runs, the encoder, the disk and a daemon."""
    from glitchwatch.doctor.run import run_benchmark, run_doctor

    if key and connect is None:
        raise GlitchwatchError("--key needs --connect, with the daemon's address.")
    if benchmark and connect:
        raise GlitchwatchError("--benchmark starts a daemon of its own. Leave out --connect.")
    if benchmark:
        raise typer.Exit(run_benchmark(model, device, json))
    raise typer.Exit(run_doctor(out, model, device, connect, key, json))
