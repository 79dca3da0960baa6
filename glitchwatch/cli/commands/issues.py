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


class Severity(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"


def issues(
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="ID", help="Issues to show or change; an id's start will do."),
    ] = None,
    confirm: Annotated[bool, typer.Option("--confirm", help="They are real bugs.")] = False,
    dismiss: Annotated[
        bool, typer.Option("--dismiss", help="They are intended: silence similar incidents.")
    ] = False,
    accept: Annotated[
        bool, typer.Option("--accept", help="These changes from the baseline are intended.")
    ] = False,
    resolve: Annotated[bool, typer.Option("--resolve", help="They are fixed.")] = False,
    reopen: Annotated[
        bool, typer.Option("--reopen", help="They are undecided again, and silence nothing.")
    ] = False,
    merge: Annotated[
        bool, typer.Option("--merge", help="They are one bug. The first keeps its id.")
    ] = False,
    split: Annotated[
        bool, typer.Option("--split", help="ID --split INCIDENT...: these are another bug.")
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last change.")] = False,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="Rename them.")] = None,
    severity: Annotated[
        Severity | None, typer.Option(metavar="LEVEL", help="Set low, medium, high or critical.")
    ] = None,
    note: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Add a note, or a decision's reason.")
    ] = None,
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
    silenced: Annotated[
        bool, typer.Option("--silenced", help="List the incidents that dismissals silenced.")
    ] = False,
    json: options.Json = False,
) -> None:
    """List the distinct bugs, or decide, rename, merge or split some."""
    from glitchwatch.issues.remarks import Remarks
    from glitchwatch.report.terminal import triage

    flags = {
        "confirm": confirm,
        "dismiss": dismiss,
        "accept": accept,
        "resolve": resolve,
        "reopen": reopen,
        "merge": merge,
        "split": split,
        "undo": undo,
    }
    verbs = [verb for verb, given in flags.items() if given]
    remarks, named = Remarks(title, severity and severity.value, note), len(ids or ())
    changes = bool(verbs or remarks.to_fields())
    for is_wrong, problem in (
        (len(verbs) > 1, f"Give only one of {' and '.join(f'--{verb}' for verb in verbs)}."),
        (changes and not ids, "Say which issue, as in `glitchwatch issues 3fa9c1d2 --confirm`."),
        (merge and named < 2, "Give two issues or more, as in `glitchwatch issues A B --merge`."),
        (split and named < 2, "Say which incidents: `glitchwatch issues ID --split INCIDENT...`."),
        (undo and remarks.to_fields(), "--undo takes no --title, --severity or --note."),
        (fixed_in and not resolve, "--fixed-in goes with --resolve only."),
        (ids and any((game, build, kind, status, silenced)), "Give ids or filters, but not both."),
    ):
        if is_wrong:
            raise GlitchwatchError(problem)
    store = options.existing_store(out)
    if not ids:
        wanted = triage.Filter(game, build, kind, status, silenced)
        raise typer.Exit(triage.list_all(store, wanted, json))
    if changes:
        triage.change(store, ids, triage.Decision(next(iter(verbs), None), remarks, fixed_in), json)
    else:
        triage.show(store, ids, json)
