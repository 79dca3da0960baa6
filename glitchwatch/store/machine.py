"""This machine's OS, GPU and driver, which every graphics bug report is asked for."""

import functools
import importlib
import json
import platform
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from glitchwatch.store.record import System

_Card = tuple[str, str]  # name and driver

_TIMEOUT_S = 5
_DRM = Path("/sys/class/drm")
_PCI_VENDORS = {"0x10de": "NVIDIA", "0x1002": "AMD", "0x8086": "Intel"}
_CARD_VALUES = "DriverDesc", "DriverVersion"
_MACHINE = "\\registry\\machine\\"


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
    """Windows lists the registry key of each display device that is present now."""
    registry = importlib.import_module("winreg")
    root, cards = registry.HKEY_LOCAL_MACHINE, []
    with registry.OpenKey(root, r"HARDWARE\DEVICEMAP\VIDEO") as devices:
        values = [registry.EnumValue(devices, n) for n in range(registry.QueryInfoKey(devices)[1])]
    for path in (str(value).lower() for _, value, _ in values):
        with suppress(OSError), registry.OpenKey(root, path.removeprefix(_MACHINE)) as key:
            name, driver = (registry.QueryValueEx(key, n)[0] for n in _CARD_VALUES)
            cards.append((str(name), str(driver)))
    return list(dict.fromkeys(cards))  # a card has a device for each of its outputs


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
