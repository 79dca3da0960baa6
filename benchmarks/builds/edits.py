"""Makes changed copies of a game's data files."""

import io
import re
import struct
import zipfile
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import Path

from benchmarks.builds.picture_edits import edited_picture
from benchmarks.builds.tour import Edit
from glitchwatch.core.errors import GlitchwatchError

_WAD_HEADER, _WAD_ENTRY = struct.Struct("<4sII"), struct.Struct("<II8s")
_LIGHT_LEVELS, _COLOURS = 32, 256


def make_stand_ins(edit: Edit, data: Path, work: Path) -> tuple[tuple[Path, Path], ...]:
    """Each installed file that the edit names, with its changed copy in `work`."""
    stand_ins = []
    for number, installed in enumerate(sorted(data.glob(edit.files))):
        content = installed.read_bytes()
        if edit.members is None:
            content = _edited(content, edit, lambda name: (data / name).read_bytes())
        elif installed.suffix == ".wad":
            content = _edited_wad(content, edit, edit.members)
        else:
            content = _edited_zip(content, edit, edit.members)
        copy = work / f"{number}-{installed.name}"
        copy.write_bytes(content)
        copy.chmod(0o644)
        stand_ins.append((installed, copy))
    if not stand_ins:
        raise GlitchwatchError(f"{data} has no {edit.files}. This may be another release.")
    return tuple(stand_ins)


def _edited(content: bytes, edit: Edit, read: Callable[[str], bytes]) -> bytes:
    if edit.source:
        return read(edit.source)
    if edit.replace:
        return re.sub(edit.replace[0].encode(), edit.replace[1].encode(), content)
    if edit.light_levels:
        end = _LIGHT_LEVELS * _COLOURS
        darkest = content[end - _COLOURS : end] * edit.light_levels
        return content[edit.light_levels * _COLOURS : end] + darkest + content[end:]
    return edited_picture(content, edit)


def _edited_zip(content: bytes, edit: Edit, members: str) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            member = old.read(name)
            chosen = fnmatch(name, members)
            new.writestr(name, _edited(member, edit, old.read) if chosen else member)
    return file.getvalue()


def _edited_wad(content: bytes, edit: Edit, members: str) -> bytes:
    """Changed lumps are added at the end, and the directory is pointed at them."""
    _, count, directory = _WAD_HEADER.unpack_from(content)
    places = range(directory, directory + count * _WAD_ENTRY.size, _WAD_ENTRY.size)
    entries = {place: _WAD_ENTRY.unpack_from(content, place) for place in places}
    names = {place: entry[2].rstrip(b"\0").decode() for place, entry in entries.items()}
    lumps = {names[place]: content[at : at + size] for place, (at, size, _) in entries.items()}
    wad = bytearray(content)
    for place, name in names.items():
        if fnmatch(name, members):
            lump = _edited(lumps[name], edit, lumps.__getitem__)
            _WAD_ENTRY.pack_into(wad, place, len(wad), len(lump), name.encode())
            wad += lump
    return bytes(wad)
