"""Flags that several commands share."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError

if TYPE_CHECKING:
    from glitchwatch.store.folders import Store

DEFAULT_OUT = Path("glitchwatch-out")
DEFAULT_HOTKEY = "ctrl+shift+f8"

_UNIT_S = {"h": 3600, "m": 60, "s": 1}
_PART = r"(\d+(?:\.\d+)?)\s*([hms])"


def parse_duration(text: str) -> float:
    """Seconds from `90`, `45s`, `5m` or `1h30m`."""
    spelled = str(text).strip().lower()
    if spelled[-1:].isdigit() and not any(unit in spelled for unit in _UNIT_S):
        spelled += "s"
    if re.fullmatch(rf"(?:{_PART}\s*)+", spelled):
        seconds = sum(float(count) * _UNIT_S[unit] for count, unit in re.findall(_PART, spelled))
        if 0 < seconds < math.inf:
            return seconds
    raise typer.BadParameter(f"{text!r} is not a length of time. Write it like 90s, 5m or 1h30m.")


def existing_store(out: Path) -> "Store":
    """--out, for a command that only reads. The default folder need not exist yet."""
    from glitchwatch.store.folders import Store

    if not out.is_dir() and out != DEFAULT_OUT:
        raise GlitchwatchError(f"{out} is not a folder. Give the --out that the run was given.")
    return Store(out)


Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="Where incidents are kept.")]
Model = Annotated[
    str,
    typer.Option("--model", metavar="NAME_OR_FILE", help="default, paper, or an .onnx file."),
]
ProfileOption = Annotated[
    Path | None,
    typer.Option("--profile", metavar="FILE", readable=False, help="The game's .toml profile."),
]
DeviceOption = Annotated[Device, typer.Option("--device", help="Where the model runs.")]
Game = Annotated[str | None, typer.Option("--game", help="The game's name, for reports.")]
Build = Annotated[str | None, typer.Option("--build", help="The game's build, for reports.")]
Duration = Annotated[
    float | None,
    typer.Option(
        "--duration", parser=parse_duration, metavar="TIME", help="Stop after 90s, 5m, 8h..."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
Hotkey = Annotated[
    str,
    typer.Option(
        "--hotkey", metavar="KEYS", help="Save a clip with these keys while playing, or 'off'."
    ),
]
Sound = Annotated[
    bool, typer.Option("--sound", help="Make a sound for each incident and each manual clip.")
]
Logs = Annotated[
    list[Path] | None,
    typer.Option(
        "--log",
        "--game-log",
        metavar="FILE",
        readable=False,
        help="A log that the game writes, for its incidents. It may be repeated.",
    ),
]
Inputs = Annotated[
    bool,
    typer.Option("--inputs", help="Record keys, mouse and pads while the game has the focus."),
]
InputsOf = Annotated[
    str | None,
    typer.Option(
        "--inputs-of",
        metavar="PROGRAM",
        help="Record keys, mouse and pads while this program has the focus.",
    ),
]
BaselineOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--baseline",
        metavar="PATH",
        readable=False,
        help="A good build's video, pictures, folder or baseline file. It may be repeated.",
    ),
]
SaveBaseline = Annotated[
    Path | None,
    typer.Option(
        "--save-baseline", metavar="FILE", readable=False, help="Keep this run as a baseline."
    ),
]
