from enum import StrEnum
from typing import Annotated

import typer

from glitchwatch.cli import options
from glitchwatch.core.errors import GlitchwatchError


class Status(StrEnum):
    NEW = "new"
    CONFIRMED = "confirmed"
    DISMISSED = "dismissed"
    ACCEPTED = "accepted"
    RESOLVED = "resolved"
    REGRESSED = "regressed"


def issues(
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="ID", help="Issues to show or decide; an id's start will do."),
    ] = None,
    confirm: Annotated[bool, typer.Option("--confirm", help="They are real bugs.")] = False,
    dismiss: Annotated[
        bool, typer.Option("--dismiss", help="They are intended: silence similar incidents.")
    ] = False,
    accept: Annotated[
        bool, typer.Option("--accept", help="These changes from the baseline are intended.")
    ] = False,
    resolve: Annotated[bool, typer.Option("--resolve", help="They are fixed.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last decision.")] = False,
    note: Annotated[str | None, typer.Option(help="The reason, kept with the decision.")] = None,
    fixed_in: Annotated[
        str | None, typer.Option(metavar="BUILD", help="--resolve: the first build with the fix.")
    ] = None,
    out: options.Out = options.DEFAULT_OUT,
    game: Annotated[str | None, typer.Option(help="Only this game's.")] = None,
    build: Annotated[str | None, typer.Option(help="Only those seen in this build.")] = None,
    kind: Annotated[str | None, typer.Option(help="Only this kind.")] = None,
    status: Annotated[
        list[Status] | None, typer.Option(help="Only with this status. May be repeated.")
    ] = None,
    json: options.Json = False,
) -> None:
    """List the distinct bugs, or confirm, dismiss, accept or resolve some."""
    from glitchwatch.report.terminal import triage

    flags = {
        "confirm": confirm,
        "dismiss": dismiss,
        "accept": accept,
        "resolve": resolve,
        "undo": undo,
    }
    verbs = [verb for verb, given in flags.items() if given]
    for is_wrong, problem in (
        (len(verbs) > 1, "Give only one of --confirm, --dismiss, --accept, --resolve and --undo."),
        (verbs and not ids, "Say which issue, as in `glitchwatch issues 3fa9c1d2 --confirm`."),
        (
            note and (undo or not verbs),
            "--note goes with --confirm, --dismiss, --accept or --resolve only.",
        ),
        (fixed_in and not resolve, "--fixed-in goes with --resolve only."),
        (ids and (game or build or kind or status), "Give ids or filters, but not both."),
    ):
        if is_wrong:
            raise GlitchwatchError(problem)
    store = options.existing_store(out)
    if not ids:
        raise typer.Exit(triage.list_all(store, triage.Filter(game, build, kind, status), json))
    if verbs:
        triage.decide(store, ids, triage.Decision(verbs[0], note, fixed_in), json)
    else:
        triage.show(store, ids, json)
