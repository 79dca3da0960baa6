"""Pictures drawn in characters, with whatever the console can show."""

from rich.color import Color
from rich.console import Console
from rich.style import Style
from rich.text import Text

from glitchwatch.core.frame import Frame

_PLAIN_SHADES = " .:-=+*#%@"
_UPPER_HALF = "▀"


def thumbnail(console: Console, frame: Frame | None, columns: int, rows: int) -> list[Text]:
    """Exactly `rows` lines of `columns` cells. A cell is two pixels high."""
    lines = []
    if frame:
        scale = min(columns / frame.size[0], 2 * rows / frame.size[1])
        width, height = max(1, round(frame.size[0] * scale)), round(frame.size[1] * scale / 2)
        pixels = frame.thumbnail(width, 2 * max(1, height)).tolist()
        for top, bottom in zip(pixels[::2], pixels[1::2], strict=True):
            lines.append(_line(console, top, bottom))
    lines += [Text() for _ in range(rows - len(lines))]
    for line in lines:
        line.align("center", columns)
    return lines


def _line(console: Console, top: list[list[int]], bottom: list[list[int]]) -> Text:
    if console.no_color or console.color_system is None:
        return Text("".join(_PLAIN_SHADES[sum(p) * len(_PLAIN_SHADES) // 766] for p in top))
    cell = _UPPER_HALF if _can_show(console, _UPPER_HALF) else " "
    line = Text()
    for upper, lower in zip(top, bottom, strict=True):
        line.append(cell, Style.from_color(Color.from_rgb(*upper), Color.from_rgb(*lower)))
    return line


def _can_show(console: Console, characters: str) -> bool:
    if console.legacy_windows:  # its encoding may say UTF-8, but its fonts lack the blocks
        return False
    return b"?" not in characters.encode(console.encoding, "replace")
