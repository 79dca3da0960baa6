"""`glitchwatch glitchify`: paint glitches on pictures and videos."""

import json as json_module
import re
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from glitchwatch.cli.options import DEFAULT_OUT, Duration, Json, parse_duration
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.kinds import PAPER_KINDS, SINGLE_FRAME_KINDS, TEMPORAL_KINDS
from glitchwatch.core.text import printable

if TYPE_CHECKING:
    from glitchwatch.glitchify.batch.manifest import Entry
    from glitchwatch.glitchify.batch.recipe import Recipe
    from glitchwatch.glitchify.batch.run import Unreadable

_DEFAULT_OUT = DEFAULT_OUT / "glitchify"
_VIDEO = "Videos"


def _parse_time(text: str) -> float:
    return 0.0 if re.fullmatch(r"0+(\.0+)?[hms]?", text.strip()) else parse_duration(text)


def _parse_length(text: str) -> float:
    from glitchwatch.glitchify.batch.recipe import ONE_FRAME_S

    return ONE_FRAME_S if text.strip() == "frame" else parse_duration(text)


def glitchify(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH", readable=False, help="Pictures, videos or folders."),
    ],
    kind: Annotated[
        list[str] | None,
        typer.Option(
            "--kind",
            metavar="KIND",
            help=f"Draw only from these; repeat it or use commas: {', '.join(SINGLE_FRAME_KINDS)}. "
            f"For videos also {', '.join(TEMPORAL_KINDS)}, adjacent_tearing; `temporal` names "
            "those six, and `all` every kind.",
        ),
    ] = None,
    per_frame: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many kinds to paint in one frame.")
    ] = 1,
    copies: Annotated[
        int, typer.Option(min=1, metavar="N", help="Copies of each input. The kinds take turns.")
    ] = 1,
    preset: Annotated[
        str, typer.Option(metavar="wide|paper", help="Wide variety, or the paper's own ranges.")
    ] = "wide",
    severity: Annotated[
        float | None, typer.Option(metavar="0..1", help="Mild to severe; random unless given.")
    ] = None,
    min_area: Annotated[
        float, typer.Option(metavar="0..1", help="Paint only what covers this share or more.")
    ] = 0.0,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed paints the same.")] = 0,
    masks: Annotated[bool, typer.Option(help="Save a mask of each glitch.")] = True,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where copies, masks, manifest and sheet go.")
    ] = _DEFAULT_OUT,
    json: Json = False,
    lasts: Annotated[
        float | None,
        typer.Option(
            parser=_parse_length,
            metavar="TIME|frame",
            help="How long each glitch lasts. Unless given, 1s, and varied for kinds in time.",
            rich_help_panel=_VIDEO,
        ),
    ] = None,
    every: Annotated[
        float | None,
        typer.Option(
            parser=parse_duration,
            metavar="TIME",
            help="From one glitch's start to the next; --lasts plus 4s unless given.",
            rich_help_panel=_VIDEO,
        ),
    ] = None,
    at: Annotated[
        list[float] | None,
        typer.Option(
            parser=_parse_time,
            metavar="TIME",
            help="Start a glitch at this time, instead of --every. May be repeated.",
            rich_help_panel=_VIDEO,
        ),
    ] = None,
    lossless: Annotated[
        bool,
        typer.Option(
            "--lossless", help="Keep every pixel exact; large files.", rich_help_panel=_VIDEO
        ),
    ] = False,
    duration: Duration = None,
) -> None:
    """Paint glitches on copies of pictures and videos, with masks, a manifest and a sheet."""
    from glitchwatch.glitchify.batch.recipe import Recipe
    from glitchwatch.glitchify.temporal.starting import EFFECTS

    painted = PAPER_KINDS if preset == "paper" else SINGLE_FRAME_KINDS
    groups = {"temporal": EFFECTS, "all": painted + EFFECTS}
    words = [word.strip() for words in kind or () for word in words.split(",")]
    named = dict.fromkeys(name for word in words for name in groups.get(word, [word])) or painted
    recipe = Recipe(
        kinds=tuple(name for name in named if name not in EFFECTS),
        effects=tuple(name for name in named if name in EFFECTS),
        effects_last_s=lasts,
        min_area=min_area,
        per_frame=per_frame,
        copies=copies,
        seed=seed,
        preset=preset,
        severity=severity,
        masks=masks,
        lasts_s=lasts or min(1.0, every or 1.0),
        every_s=every,
        at_s=tuple(at or ()),
        duration_s=duration,
        lossless=lossless,
    )
    _run(paths, out, recipe, json)


def _run(paths: list[Path], out: Path, recipe: "Recipe", json: bool) -> None:
    from rich.console import Console
    from rich.progress import Progress

    from glitchwatch.glitchify.batch import manifest
    from glitchwatch.glitchify.batch.run import paint_files

    tally: Counter[str] = Counter()
    with Progress(
        console=Console(stderr=True),
        transient=True,
        disable=json or not sys.stderr.isatty(),
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task("Painting", total=1)
        sheet = paint_files(
            paths,
            out,
            recipe,
            on_result=lambda outcome: tally.update(_show(outcome, out, json)),
            on_progress=lambda share: bar.update(task, completed=share),
        )
    if tally["files"] and not json:
        print(printable(f"Manifest: {out / manifest.NAME}"))
        if sheet:
            print(printable(f"Contact sheet: {sheet}"))
    if tally["unreadable"]:
        raise GlitchwatchError(f"{tally['unreadable']} of the inputs could not be read in full.")


def _show(outcome: "Entry | Unreadable", out: Path, json: bool) -> Counter[str]:
    from glitchwatch.glitchify.batch.run import Unreadable

    if outcome.error:
        print(printable(outcome.error), file=sys.stderr)
    if isinstance(outcome, Unreadable):
        if json:
            print(json_module.dumps({"source": str(outcome.source), "error": outcome.error}))
        return Counter(unreadable=1)
    for warning in outcome.warnings:
        print(printable(f"{outcome.source}: {warning}"), file=sys.stderr)
    summary = printable(f"{out / outcome.path}: {_summary(outcome)}")
    print(outcome.to_json() if json else summary, flush=True)
    return Counter(files=1, unreadable=int(outcome.error is not None))


def _summary(entry: "Entry", most: int = 6) -> str:
    names = [
        label.kind + (f" at {label.start_s:.2f} s" if entry.path.endswith(".mp4") else "")
        for label in entry.glitches
    ]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more or "no glitch"
