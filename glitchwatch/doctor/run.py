"""Runs `doctor`'s checks or its benchmark, prints the results, and returns the exit code."""

from dataclasses import asdict
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from glitchwatch.core.device import Device
from glitchwatch.detectors.still.model_file import find_model
from glitchwatch.doctor.checks import check_daemon, run_checks
from glitchwatch.report.terminal.console import say, say_json


def run_doctor(
    out: Path, model: str, device: Device, address: str | None, key: Path | None, json: bool
) -> int:
    network = () if address is None else check_daemon(address, key)
    failed = False
    for check in chain(network, run_checks(out, model, device)):
        failed |= check.status == "failed"
        if json:
            say_json(asdict(check))
            continue
        say(f"{check.status:8}{check.check:12}{check.detail}")
        if check.remedy:
            say(f"{'':20}{check.remedy}")
    return 2 if failed else 0


def run_benchmark(model: str, device: Device, json: bool) -> int:
    """Fails only if nothing could be measured. A missed target is no fault of the installation."""
    # Imported here, so that the checks still run if a library that these need is broken.
    from glitchwatch.doctor.benchmark.figures import Bench, measure, show
    from glitchwatch.doctor.benchmark.rows import ROWS

    find_model(model)  # one error, rather than one for each row
    with TemporaryDirectory(prefix="glitchwatch-", ignore_cleanup_errors=True) as scratch:
        bench = Bench(Path(scratch), model=model, device=device.value)
        return 0 if any(outcome.figure for outcome in show(measure(ROWS, bench), json)) else 2
