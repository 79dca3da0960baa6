"""The keys that --hotkey names, and each system's codes for them."""

import string
from dataclasses import dataclass
from typing import Self

from glitchwatch.core.errors import GlitchwatchError

NO_HOTKEY = "off"


@dataclass(frozen=True, slots=True)
class Key:
    keysym: str  # X11
    virtual_key: int  # Windows
    mac_code: int | None  # a place on the keyboard: letters are where a US one has them


_MAC_TYPING = "asdfhgzxcv bqweryt123465 97 80 ou ip lj k    nm"  # each at its code
_MAC_F = 122, 120, 99, 118, 96, 97, 98, 100, 101, 109, 103, 111, 105, 107, 113, 106, 64, 79, 80, 90
_KEYS = {
    **{
        char: Key(char, ord(char.upper()), _MAC_TYPING.index(char))
        for char in string.ascii_lowercase + string.digits
    },
    **{f"f{n}": Key(f"F{n}", 0x6F + n, code) for n, code in enumerate(_MAC_F, 1)},
    "insert": Key("Insert", 0x2D, None),
    "home": Key("Home", 0x24, 115),
    "end": Key("End", 0x23, 119),
    "pageup": Key("Prior", 0x21, 116),
    "pagedown": Key("Next", 0x22, 121),
    "pause": Key("Pause", 0x13, None),
    "scrolllock": Key("Scroll_Lock", 0x91, None),
}
_MODIFIERS = "ctrl", "alt", "shift", "super"
_ALIASES = {"control": "ctrl", "option": "alt", "win": "super", "cmd": "super"}


@dataclass(frozen=True, slots=True)
class KeyCombination:
    """It counts with other keys down too: a tester may be holding Shift to run."""

    modifiers: tuple[str, ...]
    name: str

    @classmethod
    def parse(cls, text: str) -> Self:
        *held, name = (
            _ALIASES.get(part, part) for part in "".join(text.lower().split()).split("+")
        )
        if name not in _KEYS or not set(held) <= set(_MODIFIERS):
            raise GlitchwatchError(
                f"--hotkey {text!r} is not a key combination. Write it like ctrl+shift+f8: any of"
                f" {', '.join(_MODIFIERS)}, then a letter, a digit, f1 to f20,"
                f" {', '.join(name for name in _KEYS if name.isalpha() and len(name) > 1)}."
                " Or give 'off'."
            )
        if len(name) == 1 and set(held) <= {"shift"}:
            raise GlitchwatchError(
                f"--hotkey {text!r} would save a clip whenever you type. Add ctrl or alt."
            )
        return cls(tuple(modifier for modifier in _MODIFIERS if modifier in held), name)

    def __str__(self) -> str:
        return "+".join(part.capitalize() for part in (*self.modifiers, self.name))

    @property
    def key(self) -> Key:
        return _KEYS[self.name]
