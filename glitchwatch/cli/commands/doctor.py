from dataclasses import asdict

import typer

from glitchwatch.cli import options
from glitchwatch.detectors.runtime import Device


def doctor(
    out: options.Out = options.DEFAULT_OUT,
    model: options.Model = "default",
    device: options.DeviceOption = Device.AUTO,
    json: options.Json = False,
) -> None:
    """Check capture, the model and where it runs, the encoder and the disk."""
    from glitchwatch.daemon.checkup import run_checks
    from glitchwatch.report.terminal import say, say_json

    failed = False
    for check in run_checks(out, model, device):
        failed |= check.status == "failed"
        if json:
            say_json(asdict(check))
            continue
        say(f"{check.status:8}{check.check:12}{check.detail}")
        if check.remedy:
            say(f"{'':20}{check.remedy}")
    raise typer.Exit(2 if failed else 0)
