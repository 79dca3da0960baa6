"""`glitchwatch glitchify`: paint glitches on pictures and videos."""

import re
from pathlib import Path
from typing import Annotated

import typer

from glitchwatch.cli.options import DEFAULT_OUT, Duration, Json, parse_duration
from glitchwatch.core.kinds import SINGLE_FRAME_KINDS, TEMPORAL_KINDS

_DEFAULT_OUT = DEFAULT_OUT / "glitchify"
_VIDEO = "Videos"


def _parse_time(text: str) -> float:
    return 0.0 if re.fullmatch(r"0+(\.0+)?[hms]?", text.strip()) else parse_duration(text)


def _parse_length(text: str) -> float:
    from glitchwatch.glitchify.batch.options import ONE_FRAME_S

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
    from glitchwatch.glitchify.batch.options import PaintOptions, parse_kinds
    from glitchwatch.glitchify.batch.terminal import paint_and_print

    kinds, effects = parse_kinds(kind or (), preset)
    options = PaintOptions(
        kinds=kinds,
        effects=effects,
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
    paint_and_print(paths, out, options, json)
