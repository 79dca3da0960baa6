"""The --quota flag of every command that saves incidents. Give its value to `Store`."""

import re
from typing import Annotated

import typer

from glitchwatch.store import DEFAULT_QUOTA_BYTES, NO_QUOTA

__all__ = ["DEFAULT_QUOTA_BYTES", "Quota"]

_UNIT_BYTES = {"k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}


def parse_quota(text: str | int) -> int:
    """Bytes from `500MB`, `20G` or `off`."""
    if isinstance(text, int):  # the default
        return text
    spelled = text.strip().lower()
    if spelled == "off":
        return NO_QUOTA
    size = re.fullmatch(r"(\d{1,12}(?:\.\d+)?)\s*([kmgt])b?", spelled)
    if size and (size_bytes := round(float(size[1]) * _UNIT_BYTES[size[2]])):
        return size_bytes
    raise typer.BadParameter(f"{text!r} is not a size. Write it like 500MB or 20GB, or 'off'.")


Quota = Annotated[
    int,
    typer.Option(
        "--quota",
        parser=parse_quota,
        metavar="SIZE",
        show_default=f"{DEFAULT_QUOTA_BYTES // _UNIT_BYTES['g']}GB",
        help="Beyond this, surplus clips of repeated issues are removed; or 'off'.",
    ),
]
