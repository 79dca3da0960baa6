from typing import Annotated

import typer

from glitchwatch.cli import options


def incidents(
    out: options.Out = options.DEFAULT_OUT,
    game: Annotated[str | None, typer.Option(help="Only this game's.")] = None,
    build: Annotated[str | None, typer.Option(help="Only this build's.")] = None,
    kind: Annotated[str | None, typer.Option(help="Only this kind.")] = None,
    json: options.Json = False,
) -> None:
    """List the saved incidents, oldest first."""
    from glitchwatch.report.terminal.incident_table import list_incidents

    wanted = {"game": game, "build": build, "kind": kind}
    raise typer.Exit(list_incidents(options.existing_store(out), wanted, json))
