"""What the recorder needs of a system's keyboard, mouse and pads."""

from typing import NamedTuple, Protocol

KEYS, MOUSE, PAD = "keys", "mouse", "pad"


class Change(NamedTuple):
    device: str
    name: str
    is_down: bool | None = None  # None for what is never held: a movement, or a turn of the wheel


class Device(Protocol):
    """One thread opens and uses it. It raises GlitchwatchError with a cause."""

    def read(self) -> list[Change]:
        """Since the last call, whichever window they went to. It does not wait."""

    def close(self) -> None: ...


class KeysAndMouse(Device, Protocol):
    def focus(self) -> int | None:
        """The handle of the window that gets the keys."""


def pad_changes(before: set[str], now: set[str], pad: int) -> list[Change]:
    """Of the names of what is held. Pads count from 0, and the first is not named."""
    prefix = f"Pad {pad + 1} " if pad else ""
    return [Change(PAD, prefix + name, name in now) for name in sorted(before ^ now)]
