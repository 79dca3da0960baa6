"""This machine's OS, GPU and driver, which every graphics bug report is asked for."""

import functools
import json
import platform
import shutil
import subprocess
from pathlib import Path

from glitchwatch.store.record import System

_Card = tuple[str, str]  # name and driver

_TIMEOUT_S = 5
_DRM = Path("/sys/class/drm")
_PCI_VENDORS = {"0x10de": "NVIDIA", "0x1002": "AMD", "0x8086": "Intel"}
_WINDOWS_QUERY = (
    "[Console]::OutputEncoding = [Text.UTF8Encoding]::new($false); ConvertTo-Json "
    "@(Get-CimInstance Win32_VideoController | Select-Object Name, DriverVersion)"
)


@functools.cache
def this_system() -> System:
    """Several cards are joined by semicolons. What cannot be found out is None."""
    find = {"Windows": _windows_cards, "Darwin": _mac_cards}.get(platform.system(), _linux_cards)
    try:
        cards = find()
    except (OSError, subprocess.SubprocessError, ValueError, KeyError, TypeError):
        cards = []
    return System(
        os=platform.platform(),
        gpu="; ".join(name for name, _ in cards) or None,
        driver="; ".join(driver for _, driver in cards if driver) or None,
    )


def _windows_cards() -> list[_Card]:
    output = _output("powershell", "-NoProfile", "-NonInteractive", "-Command", _WINDOWS_QUERY)
    return [(card["Name"], card["DriverVersion"]) for card in json.loads(output) if card["Name"]]


def _mac_cards() -> list[_Card]:
    report = json.loads(_output("system_profiler", "-json", "SPDisplaysDataType"))
    return [(card["sppci_model"], "") for card in report["SPDisplaysDataType"]]


def _linux_cards() -> list[_Card]:
    if shutil.which("nvidia-smi"):
        lines = _output("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader")
        cards = [line.rpartition(", ") for line in lines.splitlines()]
        if named := [(name, driver) for name, _, driver in cards if name]:
            return named
    vendors = sorted(_DRM.glob("card[0-9]/device/vendor"))
    return [_drm_card(vendor.parent) for vendor in vendors]


def _drm_card(device: Path) -> _Card:
    vendor, model = ((device / name).read_text().strip() for name in ("vendor", "device"))
    driver = (device / "driver").resolve().name
    return f"{_PCI_VENDORS.get(vendor, vendor)} device {model}", f"{driver} {platform.release()}"


def _output(*command: str) -> str:
    """Empty if the program fails, as nvidia-smi does where its card is missing."""
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_S, check=False
    )
    return "" if done.returncode else done.stdout.decode("utf-8-sig", "replace")
