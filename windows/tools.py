"""The programs that the build runs."""

import json
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

_REMEDIES = {
    "micromamba": "Install micromamba.",
    "uv": "Run `pip install uv`.",
    "x86_64-w64-mingw32-gcc": "Install the package gcc-mingw-w64-x86-64-win32.",
}


class BuildError(Exception):
    """Its message names the cause and the remedy."""


@dataclass(frozen=True, slots=True)
class CondaPackage:
    name: str
    version: str
    licence: str
    texts: Path  # a folder, which a package in the public domain may lack


def check_installed() -> None:
    for program, remedy in _REMEDIES.items():
        if not shutil.which(program):
            raise BuildError(f"{program} is missing. {remedy}")


def run(*command: str | Path, cwd: Path | None = None) -> None:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise BuildError(f"{command[0]} failed:\n{(done.stdout + done.stderr)[-3000:]}")


def install_wheels(folder: Path, python: str, *wanted: str | Path) -> None:
    """Those for Windows."""
    target = "--python-platform", "x86_64-pc-windows-msvc", "--python-version", python
    run("uv", "pip", "install", *target, "--target", folder, *wanted)


def fetch(prefix: Path, names: Iterable[str], *flags: str) -> dict[str, CondaPackage]:
    """Installs packages of conda-forge."""
    channel = "--override-channels", "--channel", "conda-forge"
    run("micromamba", "create", "--yes", "--no-pyc", *channel, "--prefix", prefix, *flags, *names)
    records = [json.loads(file.read_bytes()) for file in prefix.glob("conda-meta/*.json")]
    return {
        one["name"]: CondaPackage(
            one["name"],
            one["version"],
            one["license"],
            Path(one["extracted_package_dir"], "info/licenses"),
        )
        for one in records
    }
