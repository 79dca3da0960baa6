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
    """List new, persisting and gone issues, as rates. Exits 1 if BUILD_B has new ones."""
    from glitchwatch.cli.reading import existing_store
    from glitchwatch.issues.comparison import NEW, compare_builds
    from glitchwatch.report.terminal.comparison_table import print_comparison, summary_fields
    from glitchwatch.report.terminal.console import say_json, warn
    from glitchwatch.store.shortfalls import lack_of_play

    comparison = compare_builds(existing_store(out), build_a, build_b, game)
    if json:
        for difference in comparison.differences:
            say_json(difference.to_fields())
        say_json({"summary": summary_fields(comparison)})
    else:
        print_comparison(comparison)
    problems = list(comparison.problems)
    if not comparison.b.frames_examined:
        problems.append(f"No finished run examined {build_b}, so it cannot be called clean.")
    elif (videos := [s for s in comparison.b.streams if s.source.type != "screenshot"]) and (
        lack := lack_of_play(videos)
    ):
        problems.append(f"{build_b} cannot be called clean. {lack}")
    whole = {stream.source.name for stream in comparison.b.streams if not stream.error}
    problems += [s.error for s in comparison.b.streams if s.error and s.source.name not in whole]
    for problem in problems:
        warn(problem)
    raise typer.Exit(1 if comparison.of(NEW) else 2 if problems else 0)
