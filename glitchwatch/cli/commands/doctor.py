from dataclasses import asdict
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from glitchwatch.cli import options
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.detectors.runtime import Device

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
    from glitchwatch.doctor.checkup import check_daemon, run_checks
    from glitchwatch.report.terminal.console import say, say_json

    if key and connect is None:
        raise GlitchwatchError("--key needs --connect, with the daemon's address.")
    if benchmark and connect:
        raise GlitchwatchError("--benchmark starts a daemon of its own. Leave out --connect.")
    if benchmark:
        raise typer.Exit(0 if _benchmark(model, device, json) else 2)
    network = () if connect is None else check_daemon(connect, key)
    failed = False
    for check in chain(network, run_checks(out, model, device)):
        failed |= check.status == "failed"
        if json:
            say_json(asdict(check))
            continue
        say(f"{check.status:8}{check.check:12}{check.detail}")
        if check.remedy:
            say(f"{'':20}{check.remedy}")
    raise typer.Exit(2 if failed else 0)


def _benchmark(model: str, device: Device, json: bool) -> bool:
    """Whether anything could be measured. A missed target is no fault of the installation."""
    from glitchwatch.detectors.still.model_file import find_model
    from glitchwatch.doctor.benchmark.figures import Bench, measure, show
    from glitchwatch.doctor.benchmark.rows import ROWS

    find_model(model)  # one refusal, rather than one for each row
    with TemporaryDirectory(prefix="glitchwatch-", ignore_cleanup_errors=True) as scratch:
        bench = Bench(Path(scratch), model=model, device=device.value)
        return any(outcome.figure for outcome in show(measure(ROWS, bench), json))
