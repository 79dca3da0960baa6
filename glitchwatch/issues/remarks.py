"""The title, severity and note that a person may give with any change to an issue."""

from dataclasses import dataclass

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.severity import SEVERITIES
from glitchwatch.core.text import printable
from glitchwatch.store.notes import MAX_CHARACTERS

MAX_TITLE_LENGTH = 180  # characters. A tracker takes 255, with the game's name


@dataclass(frozen=True, slots=True)
class Remarks:
    title: str | None = None
    severity: str | None = None
    note: str | None = None

    def __post_init__(self) -> None:
        _check_length("title", self.title, MAX_TITLE_LENGTH)
        _check_length("note", self.note, MAX_CHARACTERS)
        if self.severity not in (None, *SEVERITIES):
            raise GlitchwatchError(
                f'There is no severity "{printable(self.severity or "")}". '
                f"Give one of {', '.join(SEVERITIES)}."
            )

    def to_fields(self) -> dict[str, str]:
        """Only those that were given."""
        title = " ".join((self.title or "").split())
        fields = {"title": title, "severity": self.severity, "note": (self.note or "").strip()}
        return {name: value for name, value in fields.items() if value}


def _check_length(name: str, text: str | None, limit: int) -> None:
    if text is not None and not text.strip():
        raise GlitchwatchError(f"The {name} is empty. Write one, or undo the one that is there.")
    if text and len(text) > limit:
        raise GlitchwatchError(f"The {name} has {len(text):,} characters. Shorten it to {limit:,}.")


NO_REMARKS = Remarks()
