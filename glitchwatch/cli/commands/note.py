from typing import Annotated

import typer

from glitchwatch.cli import options

Words = Annotated[list[str], typer.Argument(metavar="TEXT", help="What you saw, or did.")]
Which = Annotated[
    str | None,
    typer.Option(
        "--id",
        metavar="ID",
        help="The incident's id, its end, or its folder. Else your latest clip.",
    ),
]


def note(words: Words, which: Which = None, out: options.Out = options.DEFAULT_OUT) -> None:
    """Add a note to an incident and to its bug report."""
    from glitchwatch.report import wording
    from glitchwatch.report.terminal.console import say, warn
    from glitchwatch.store.folders import Store
    from glitchwatch.store.notes import add_note

    saved = add_note(Store(out), which, " ".join(words), warn)
    say(f"Added the note to {wording.incident_line(saved)}")
