"""One line of what `doctor` reports."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Check:
    check: str
    status: Literal["ok", "warning", "failed"]  # with a warning, some commands still work
    detail: str
    remedy: str | None = None
