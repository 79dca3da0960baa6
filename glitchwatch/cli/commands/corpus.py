"""`glitchwatch corpus`: makes and shows the data that models are trained and measured on."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from glitchwatch.cli.options import Duration, Json, parse_duration
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.outcome import run_parts

if TYPE_CHECKING:
    from glitchwatch.corpus.manifest import Split

corpus = typer.Typer(
    help="Make a corpus of clean frames and real renderer faults, for training and evaluation.",
    no_args_is_help=True,
)

Folder = Annotated[Path, typer.Argument(metavar="CORPUS", help="The corpus's folder.")]
OneGame = Annotated[str, typer.Argument(metavar="GAME", help="A bundled game, or a .toml recipe.")]
Games = Annotated[
    list[str],
    typer.Argument(metavar="GAMES...", help="Bundled games, .toml recipes, or a split's name."),
]
SceneNumber = Annotated[int, typer.Option("--scene", help="Which scene; 0 is the first.")]
Seed = Annotated[int, typer.Option(help="Chooses the moves and the faults.")]


def _time_option(help_text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        parser=parse_duration, metavar="TIME", help=help_text
    )
    return option


@corpus.command()
def record(
    folder: Folder,
    games: Annotated[
        list[str] | None,
        typer.Argument(metavar="[GAMES]...", help="Bundled games or .toml recipes. Default: all."),
    ] = None,
    stills: Annotated[int, typer.Option(min=0, max=500, help="Clean stills for each scene.")] = 32,
    faults: Annotated[int, typer.Option(min=0, help="Renderer faults for each scene.")] = 36,
    fault_time: Annotated[float, _time_option("Stop a scene's faults after this long.")] = 60,
    seed: Seed = 0,
    held_out: Annotated[
        bool, typer.Option("--held-out", help="Record only the faults that no model learns from.")
    ] = False,
) -> None:
    """Play Debian's open-source games and record them. Needs root. Run it again to resume."""
    from glitchwatch.corpus.games.recipe import known_games, load_recipe
    from glitchwatch.corpus.recording.stills import RecordOptions, record_games

    recipes = [load_recipe(game) for game in games or known_games()]
    run_parts(
        record_games(folder, recipes, RecordOptions(stills, faults, fault_time, seed, held_out))
    )


@corpus.command()
def add(
    folder: Folder,
    footage: Annotated[
        Path,
        typer.Argument(metavar="FOLDER", help="One sub-folder of clean footage for each game."),
    ],
    split: Annotated[
        list[str] | None,
        typer.Option(metavar="GAME=SPLIT", help="Put a new game in train, validation or test."),
    ] = None,
    every: Annotated[float, _time_option("The least time between a video's stills.")] = 1,
    per_video: Annotated[int, typer.Option(min=1, help="The most stills from one video.")] = 200,
) -> None:
    """Add your own videos and screenshots, which must be free of glitches."""
    from glitchwatch.corpus.footage import add_footage

    splits = dict(map(_parse_split, split or ()))
    run_parts(add_footage(folder, footage, splits, every, per_video))


@corpus.command()
def pictures(
    folder: Folder,
    packages: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PACKAGES]...", help="Which of the listed packages. Default: all."),
    ] = None,
    own: Annotated[
        Path | None,
        typer.Option("--from", metavar="DIR", help="Take this folder's pictures instead."),
    ] = None,
    credit: Annotated[str, typer.Option(help="With --from: who made them.")] = "not stated",
    licence: Annotated[str, typer.Option(help="With --from: their licence.")] = "not stated",
) -> None:
    """Add clean pictures of no game, for training: wallpapers and game art, or your own."""
    from glitchwatch.corpus.pictures import add_folder, add_packages

    if own and packages:
        raise GlitchwatchError("Give either packages or --from, not both.")
    run_parts(add_folder(folder, own, credit, licence) if own else add_packages(folder, packages))


@corpus.command()
def show(
    folder: Folder,
    sheets: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write contact sheets here.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Count each game's stills and faults."""
    from glitchwatch.corpus.summary import show_corpus

    show_corpus(folder, sheets, as_json)


@corpus.command()
def play(game: OneGame, scene: SceneNumber = 0, duration: Duration = None, seed: Seed = 0) -> None:
    """Play a game on a virtual screen, to capture from. Prints DISPLAY=:N once it is running."""
    from glitchwatch.corpus.games.launch import play_live
    from glitchwatch.corpus.games.recipe import load_recipe

    recipe = load_recipe(game)
    play_live(recipe, recipe.scene(scene), duration, seed)


@corpus.command()
def clip(
    game: OneGame,
    video: Annotated[Path, typer.Argument(metavar="VIDEO.mkv", help="Labels go beside it.")],
    scene: SceneNumber = 0,
    duration: Annotated[float, _time_option("The video's length.")] = 20,
    fault_every: Annotated[float | None, _time_option("Show a 1 s fault this often.")] = None,
    seed: Seed = 0,
) -> None:
    """Record smooth, lossless 30 fps video of an OpenGL game, clean or with labelled faults."""
    from glitchwatch.corpus.games.recipe import load_recipe
    from glitchwatch.corpus.recording.clips import make_clip

    recipe = load_recipe(game)
    make_clip(recipe, recipe.scene(scene), video, duration, fault_every, seed)


@corpus.command()
def footage(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Gets GAME/SCENE.mp4.")],
    games: Games,
    duration: Annotated[float, _time_option("Of each game, besides its loading.")] = 180,
    height: Annotated[
        int | None,
        typer.Option(min=144, max=4320, metavar="ROWS", help="Have the games draw at this size."),
    ] = None,
    sparse: Annotated[
        bool, typer.Option("--sparse", help="Two frames a second: cheap, but shows no effects.")
    ] = False,
    seed: Seed = 0,
) -> None:
    """Record clean play, menus included, for `calibrate`. Needs root."""
    from glitchwatch.corpus.games.selection import chosen_recipes
    from glitchwatch.corpus.recording.calibration_footage import record_footage

    run_parts(record_footage(folder, chosen_recipes(games, height), duration, seed, sparse))


@corpus.command()
def film(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Gets GAME/MODE-N.mp4.")],
    games: Games,
    duration: Annotated[float, _time_option("Of each game, besides its loading.")] = 120,
    twins: Annotated[
        bool, typer.Option("--twins", help="Also draw some frames again with faults, to train on.")
    ] = False,
    stage: Annotated[
        bool, typer.Option("--stage", help="Put labelled glitches in the video, to measure on.")
    ] = False,
    height: Annotated[
        int, typer.Option(min=144, max=4320, metavar="ROWS", help="The videos' height.")
    ] = 360,
    seed: Seed = 0,
) -> None:
    """Keep play as video, to train on and to measure again. Needs root. Run it again to resume."""
    from glitchwatch.corpus.games.selection import chosen_recipes, limit_height
    from glitchwatch.corpus.recording.filming import FilmOptions, Mode, film_games

    if twins and stage:
        raise GlitchwatchError("Give either --twins or --stage, not both.")
    mode = Mode.TWINS if twins else Mode.STAGED if stage else Mode.CLEAN
    recipes = [limit_height(recipe, height) for recipe in chosen_recipes(games)]
    run_parts(film_games(folder, recipes, FilmOptions(mode, duration, height, seed)))


def _parse_split(text: str) -> tuple[str, "Split"]:
    from glitchwatch.corpus.manifest import SPLITS

    name, _, wanted = text.rpartition("=")
    for split in SPLITS:
        if name and split == wanted:
            return name, split
    raise GlitchwatchError(f"Write --split {text} as GAME=train, GAME=validation or GAME=test.")
