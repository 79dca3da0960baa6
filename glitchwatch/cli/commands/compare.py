from typing import Annotated

import typer

from glitchwatch.cli import options


def compare(
    build_a: Annotated[str, typer.Argument(help="The earlier build.")],
    build_b: Annotated[str, typer.Argument(help="The later build.")],
    out: options.Out = options.DEFAULT_OUT,
    game: Annotated[str | None, typer.Option(help="Which game's, if several have both.")] = None,
    json: options.Json = False,
) -> None:
    """List new, persisting and gone issues, as rates. Exits 1 for new or regressed ones."""
    from glitchwatch.issues.comparison import compare_builds
    from glitchwatch.report.terminal.comparison_table import show_comparison

    comparison = compare_builds(options.existing_store(out), build_a, build_b, game)
    raise typer.Exit(show_comparison(comparison, json))
