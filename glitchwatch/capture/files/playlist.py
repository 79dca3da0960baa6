"""Lists the pieces of a recording from its DASH or HLS playlist, as Steam and OBS write them.

PyAV's FFmpeg has no DASH reader. Its HLS reader passes over a missing piece in silence, waits for
an unfinished recording to go on, and follows paths to other machines.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from glitchwatch.capture.files.unreadable import check_file, unreadable

_DASH, _HLS = ".mpd", ".m3u8"
_MAX_BYTES = 32 << 20
_COUNTER = re.compile(r"\$(Number|Time)(?:%0\d+d)?\$")
_LENGTH = re.compile(r"P[0YMD]*T(?:([\d.]+)H)?(?:([\d.]+)M)?(?:([\d.]+)S)?")
_URI = re.compile(r'URI="([^"]*)"')


@dataclass(slots=True)
class Playlist:
    pieces: list[Path]  # of its best picture, in order
    files: set[Path] = field(default_factory=set)  # all that it names: sound and other sizes too
    duration_s: float | None = None
    fault: str | None = None  # with one, `pieces` stops before the first that is missing


def is_playlist(path: Path) -> bool:
    return path.suffix.lower() in (_DASH, _HLS)


def read_playlist(path: Path) -> Playlist:
    try:
        playlist = _dash(path) if path.suffix.lower() == _DASH else _hls(path)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise unreadable(path, f"the playlist is damaged ({error}).") from None
    except OSError as error:
        raise unreadable(path, f"its pieces cannot be listed ({error.strerror}).") from None
    playlist.pieces = pieces = [*dict.fromkeys(playlist.pieces)]  # some are ranges of one file
    for index, piece in enumerate(pieces):
        if not os.path.isfile(piece):  # noqa: PTH113 - Path.is_file raises on a name too long
            playlist.fault = f"its piece {piece.name} is missing. Copy the whole folder."
            del pieces[index:]
            break
    if not pieces:
        raise unreadable(path, playlist.fault or "the playlist names no video.")
    return playlist


def _content(path: Path) -> bytes:
    check_file(path)
    if path.stat().st_size > _MAX_BYTES:
        raise unreadable(path, "it is too large for a playlist.")
    return path.read_bytes()


def _beside(path: Path, address: str) -> Path:
    """By its spelling alone: on Windows, even asking after a path can call another machine."""
    name = PureWindowsPath(unquote(address))
    if name.anchor or ":" in str(name) or ".." in name.parts:
        cause = "it names pieces outside its folder, which are never fetched. Save it as one MP4."
        raise unreadable(path, cause)
    return path.parent.joinpath(*name.parts)


def _hls(path: Path) -> Playlist:
    named = [*_hls_entries(path)]
    lists = {each: [*_hls_entries(each)] for _, each in named if is_playlist(each)}
    files = {each for entries in (named, *lists.values()) for _, each in entries}
    if lists:  # the same recording at several rates
        named = lists[max((entry for entry in named if entry[1] in lists), key=lambda e: e[0])[1]]
    return Playlist([each for _, each in named], files)


def _hls_entries(path: Path) -> Iterator[tuple[int, Path]]:
    """Each file that it names, after its bit rate or 0."""
    rate = 0
    text = _content(path).decode("utf-8-sig")
    if "#EXT-X-" not in text:
        raise unreadable(path, "it is a player's list, and no recording. Scan the files in it.")
    for line in map(str.strip, text.splitlines()):
        if line.startswith(("#EXT-X-MAP:", "#EXT-X-MEDIA:")):
            yield from ((0, _beside(path, address)) for address in _URI.findall(line))
        elif stated := re.match(r"#EXT-X-STREAM-INF:(?:.*,)?BANDWIDTH=(\d+)", line):
            rate = int(stated[1])
        elif line and not line.startswith("#"):
            yield rate, _beside(path, line)


def _dash(path: Path) -> Playlist:
    root = ElementTree.fromstring(_content(path))
    playlist = Playlist([])
    for period in root.iterfind("{*}Period"):
        videos = {}
        for group in period.iterfind("{*}AdaptationSet"):
            for version in group.iterfind("{*}Representation"):
                pieces = _dash_pieces(path, [root, period, group, version])
                playlist.files.update(pieces)
                facts = group.attrib | version.attrib
                if facts.get("mimeType", facts.get("contentType", "")).startswith("video"):
                    videos[int(facts.get("bandwidth", 0))] = pieces
        playlist.pieces += videos[max(videos)] if videos else []
    if length := _LENGTH.fullmatch(root.get("mediaPresentationDuration", "")):
        hours, minutes, seconds = map(float, length.groups("0"))
        playlist.duration_s = (hours * 60 + minutes) * 60 + seconds
    return playlist


def _dash_pieces(path: Path, levels: list[Element]) -> list[Path]:
    """`levels` lead from the root to one version, which inherits from them."""
    version = levels[-1]
    base = "".join(level.findtext("{*}BaseURL", "").strip() for level in levels)
    templates = [each for level in levels for each in level.iterfind("{*}SegmentTemplate")]
    if not templates:
        parts = version.iterfind("{*}SegmentList/*")
        names = filter(None, (part.get("sourceURL") or part.get("media") for part in parts))
        return [_beside(path, base + name) for name in [*names] or [""]]
    template = {key: value for each in templates for key, value in each.attrib.items()}

    def named(key: str) -> Path:
        name = template[key].replace("$RepresentationID$", version.get("id", ""))
        name = name.replace("$Bandwidth$", version.get("bandwidth", ""))
        return _beside(path, base + _COUNTER.sub(r"$\1$", name))  # its %05d is no URL escape

    header = [named("initialization")] if "initialization" in template else []
    return header + _counted(named("media"))


def _counted(template: Path) -> list[Path]:
    """The files that fit, since a recorder deletes old pieces and may die before it lists new ones.

    Where a number is skipped, a name for it stands in the list.
    """
    before, counter, after = _COUNTER.split(template.name)
    form = re.compile(rf"{re.escape(before)}(-?\d+){re.escape(after)}")
    fits = filter(None, (form.fullmatch(each.name) for each in template.parent.iterdir()))
    digits = {int(fit[1]): fit[1] for fit in fits}
    names: list[str] = []
    for number in sorted(digits):
        if names and counter == "Number" and number - 1 not in digits:
            names.append(str(number - 1).zfill(len(digits[number])))
        names.append(digits[number])
    return [template.with_name(before + name + after) for name in names]
