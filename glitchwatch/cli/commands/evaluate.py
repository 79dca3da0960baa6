"""`glitchwatch evaluate`: measure models on pictures, on videos, or on games as they play."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from glitchwatch.cli.options import DEFAULT_OUT, Json, parse_duration
from glitchwatch.core.errors import GlitchwatchError

_DEFAULT_OUT = DEFAULT_OUT / "evaluation"
_VIDEO = "Incidents in video"
_ALWAYS = {"model", "profile", "out", "json"}
_ONLY_WITH_PLAY = {"duration", "stage", "fps"}
# For each mode, the flags that go with it, and why the others do not.
_MODES = {
    "video": (set(), "judges files as they are"),
    "play": ({"seed", "height", *_ONLY_WITH_PLAY}, "judges games as they are played"),
}


class Split(StrEnum):
    TEST = "test"
    VALIDATION = "validation"
    TRAIN = "train"


class Preset(StrEnum):
    PAPER = "paper"
    WIDE = "wide"


def evaluate(
    context: typer.Context,
    corpus: Annotated[
        Path | None,
        typer.Argument(metavar="[CORPUS]", help="A folder made by `glitchwatch corpus`."),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME_OR_FILE",
            help="default, paper, or an .onnx file. Repeat it to compare.",
        ),
    ] = None,
    split: Annotated[
        list[Split] | None, typer.Option(help="Which games; test unless given. May be repeated.")
    ] = None,
    preset: Annotated[
        Preset, typer.Option(help="Paint the paper's ten kinds, or all kinds over wider ranges.")
    ] = Preset.PAPER,
    per_kind: Annotated[
        int, typer.Option(min=0, metavar="N", help="Painted frames of each kind, for each split.")
    ] = 60,
    max_clean: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="At most N clean stills for each split.")
    ] = None,
    max_faults: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="At most N renderer faults for each split."),
    ] = None,
    height: Annotated[
        int | None,
        typer.Option(
            min=144,
            max=4320,
            metavar="ROWS",
            help="Rescale to this many rows; with --play, draw at it.",
        ),
    ] = None,
    crf: Annotated[
        int | None,
        typer.Option(min=0, max=51, metavar="N", help="Pass every frame through H.264 at CRF N."),
    ] = None,
    clean: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="A folder of clean pictures. May be repeated."),
    ] = None,
    glitched: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="A folder of glitched pictures. May be repeated."),
    ] = None,
    profile: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            readable=False,
            help="The game's .toml profile. With --video or --play, also a folder of GAME.toml.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Chooses the stills and glitches.")] = 0,
    jobs: Annotated[int, typer.Option(min=1, max=60, metavar="N", help="Processes to use.")] = 1,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where the figures, plots and sheets go.")
    ] = _DEFAULT_OUT,
    json: Json = False,
    video: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH",
            readable=False,
            help="A video or a folder of them: clean, or labelled by glitchify or corpus clip. "
            "May be repeated.",
            rich_help_panel=_VIDEO,
        ),
    ] = None,
    play: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GAME",
            help="Play a bundled game, a .toml recipe or a split's games, and judge it. Needs "
            "root. May be repeated.",
            rich_help_panel=_VIDEO,
        ),
    ] = None,
    duration: Annotated[
        float,
        typer.Option(
            parser=parse_duration,
            metavar="TIME",
            help="Play each game until --out holds this much of it.",
            rich_help_panel=_VIDEO,
        ),
    ] = 300,
    stage: Annotated[
        bool,
        typer.Option(
            "--stage", help="Stage labelled glitches in the play.", rich_help_panel=_VIDEO
        ),
    ] = False,
    fps: Annotated[
        int,
        typer.Option(
            min=10, max=120, metavar="N", help="The play's frame rate.", rich_help_panel=_VIDEO
        ),
    ] = 30,
) -> None:
    """Measure models: recall and false alarms on frames, or incidents and false ones per hour."""
    if not (corpus or clean or glitched or video or play):
        raise GlitchwatchError(
            "There is nothing to evaluate on. Give a corpus, folders with --clean or --glitched, "
            "--video or --play."
        )
    _check_flags(context)
    if video:
        from glitchwatch.evaluate.video.run import evaluate_files

        evaluate_files(video, _one_model(model), profile, out, json)
    elif play:
        from glitchwatch.corpus.games.selection import chosen_recipes
        from glitchwatch.evaluate.video.play import PlayOptions
        from glitchwatch.evaluate.video.run import evaluate_play

        recipes, options = chosen_recipes(play, height), PlayOptions(duration, stage, fps, seed)
        evaluate_play(recipes, options, _one_model(model), profile, out, json)
    else:
        from glitchwatch.evaluate.plan import Settings
        from glitchwatch.evaluate.run import evaluate_frames

        splits = tuple(dict.fromkeys(each.value for each in split or [Split.TEST]))
        counts, path = (per_kind, max_clean, max_faults), str(profile) if profile else None
        settings = Settings(splits, preset.value, *counts, height, crf, seed, path)
        models = model or ["default"]
        evaluate_frames(corpus, clean or [], glitched or [], models, settings, jobs, out, json)


def _check_flags(context: typer.Context) -> None:
    sources = {name: context.get_parameter_source(name) for name in context.params}
    given = {name for name, source in sources.items() if source and source.name != "DEFAULT"}
    if "play" not in given and (stray := given & _ONLY_WITH_PLAY):
        raise GlitchwatchError(f"--{min(stray)} is for --play. Leave it out.")
    for mode, (allowed, job) in _MODES.items():
        if mode in given and (stray := given - allowed - _ALWAYS - {mode}):
            flag = "A corpus" if "corpus" in stray else f"--{min(stray).replace('_', '-')}"
            raise GlitchwatchError(f"{flag} cannot go with --{mode}, which {job}. Leave one out.")


def _one_model(models: list[str] | None) -> str:
    if models and len(set(models)) > 1:
        raise GlitchwatchError(
            "Video is judged by one --model at a time. Run each with an --out of its own."
        )
    return models[0] if models else "default"
