"""Compiles glitchwatch.exe."""

import shutil
import struct
from pathlib import Path

from windows.tools import run

_HERE = Path(__file__).parent
_ICON_PX = 32
_MAGENTA, _BLACK = b"\xff\x00\xff\xff", b"\x20\x20\x20\xff"


def compile_to(exe: Path, work: Path) -> None:
    shutil.copy(_HERE / "launcher.manifest", work)
    (work / "icon.ico").write_bytes(_icon())
    (work / "launcher.rc").write_text('1 ICON "icon.ico"\n1 24 "launcher.manifest"\n')
    run("x86_64-w64-mingw32-windres", "launcher.rc", "resources.o", cwd=work)
    flags = "-Os", "-s", "-Wall", "-Wextra", "-municode", "-mwindows"
    sources = _HERE / "launcher.c", work / "resources.o"
    run("x86_64-w64-mingw32-gcc", *flags, *sources, "-o", exe, "-lshlwapi")


def _icon() -> bytes:
    """The checks of a missing texture."""
    side = _ICON_PX
    places = [(x, y) for y in range(side) for x in range(side)]
    pixels = b"".join(_MAGENTA if (x < side / 2) != (y < side / 2) else _BLACK for x, y in places)
    opaque = bytes(side * side // 8)
    bitmap = struct.pack("<IiiHH24x", 40, side, 2 * side, 1, 32) + pixels + opaque
    return struct.pack("<3H4B2H2I", 0, 1, 1, side, side, 0, 0, 1, 32, len(bitmap), 22) + bitmap
