"""`glitchwatch encoder`: trains features that do not tell the game, and tries them on glitches."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from glitchwatch.cli.training import a_number, require_train_extra, resumable
from glitchwatch.core.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress

_TRAIN_EXTRA = ("torch", "timm", "sklearn", "matplotlib", "onnx", "onnxscript", "safetensors")

encoder = typer.Typer(
    help="Train features that do not tell which game they are of, and measure them.",
    no_args_is_help=True,
)


Out = Annotated[Path, typer.Option(metavar="DIR", help="Where results and checkpoints go.")]
Effort = Annotated[
    float,
    typer.Option(
        min=0.001, max=1000, metavar="X", callback=a_number, help="Train X times as long."
    ),
]
Seed = Annotated[
    int, typer.Option(min=0, max=2**31, metavar="N", help="Chooses the random numbers.")
]


@encoder.command()
def train(
    folder: Annotated[
        Path, typer.Argument(help="A corpus, or one folder of screenshots for each game.")
    ],
    out: Out = Path("encoder"),
    game: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this game; may be repeated.")
    ] = None,
    backbone: Annotated[
        str, typer.Option(metavar="NAME", help="Any timm model.")
    ] = "resnet18.a1_in1k",
    pretrained: Annotated[bool, typer.Option(help="Start from published weights.")] = True,
    size: Annotated[
        int, typer.Option(min=32, max=1024, metavar="PIXELS", help="The side of a view.")
    ] = 64,
    reversal: Annotated[
        float,
        typer.Option(
            "--lambda",
            min=0,
            max=1000,
            metavar="X",
            callback=a_number,
            help="The adversary's weight.",
        ),
    ] = 1.0,
    colour_jitter: Annotated[bool, typer.Option(help="Vary the colours of views.")] = True,
    effort: Effort = 1.0,
    seed: Seed = 0,
) -> None:
    """Train a game-invariant encoder. Run the same command again to resume."""
    from glitchwatch.train.encoder.frames import find_games
    from glitchwatch.train.encoder.tables import invariance_table

    games = find_games(folder, game or ())
    with _training(out) as progress:
        from glitchwatch.train.encoder.recipe import Settings, train_encoder

        settings = Settings(backbone, pretrained, size, reversal, colour_jitter, effort, seed)
        results = train_encoder(games, out, settings, progress)
    print(invariance_table(results))


@encoder.command()
def compare(
    corpus: Annotated[Path, typer.Argument(help="A folder made by `glitchwatch corpus`.")],
    out: Out = Path("encoder-comparison"),
    effort: Effort = 1.0,
    seed: Seed = 0,
) -> None:
    """Find glitches in unseen games with plain, contrastive and adversarial features."""
    from glitchwatch.corpus.manifest import load_corpus
    from glitchwatch.train.encoder.tables import comparison_table

    loaded = load_corpus(corpus)
    with _training(out) as progress:
        from glitchwatch.train.encoder.comparison import compare_variants

        results = compare_variants(loaded, out, effort, seed, progress)
    print(comparison_table(results))


@contextlib.contextmanager
def _training(out: Path) -> Iterator["Progress"]:
    from rich.console import Console
    from rich.progress import Progress

    require_train_extra(_TRAIN_EXTRA)
    with resumable(out), Progress(console=Console(stderr=True)) as progress:
        yield progress
    print(printable(f"Saved in {out}; {out / 'checkpoints'} can be deleted."), file=sys.stderr)
