"""--fail-on, for `scan` and `soak`."""

from enum import StrEnum
from typing import Annotated

import typer


class FailOn(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"
    NEW = "new"
    NEVER = "never"

    @property
    def criterion(self) -> str | None:
        return None if self is FailOn.NEVER else self.value


FailOnOption = Annotated[
    FailOn,
    typer.Option(
        "--fail-on",
        metavar="LEVEL",
        help="Exit 1 from this severity up: low, medium, high or critical. Or new, for an issue"
        " that is new or regressed in this build. Or never.",
    ),
]
