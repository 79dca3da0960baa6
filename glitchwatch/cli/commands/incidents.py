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
    from glitchwatch.cli.reading import existing_store
    from glitchwatch.report.terminal.console import say, say_json, warn
    from glitchwatch.report.terminal.incident_table import print_table

    store = existing_store(out)
    wanted = {"game": game, "build": build, "kind": kind}

    def matches(facts: object) -> bool:
        return all(value in (None, getattr(facts, name)) for name, value in wanted.items())

    pending = [item for item in store.pending() if matches(item)]
    listing = store.listing()
    saved = [item for item in listing.incidents if matches(item.record)]
    if json:
        for item in saved:
            say_json(item.record.model_dump())
    elif listing.incidents and not (saved or pending):
        say(f"No incidents in {out} match. Without a filter there are {len(listing.incidents):,}.")
    else:
        print_table(out, saved, pending)
    for problem in listing.problems:
        warn(problem)
    raise typer.Exit(2 if listing.problems else 0)
