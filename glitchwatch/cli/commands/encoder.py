"""`glitchwatch encoder`: trains features that do not tell the game."""

from pathlib import Path
from typing import Annotated

import typer

from glitchwatch.cli.training import number_option

encoder = typer.Typer(
    help="Train features that do not tell which game they are of, and measure them.",
    no_args_is_help=True,
)


@encoder.command()
def train(
    folder: Annotated[
        Path, typer.Argument(help="A corpus, or one folder of takes or screenshots for each game.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where results and checkpoints go.")
    ] = Path("encoder"),
    game: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this game; may be repeated.")
    ] = None,
    backbone: Annotated[
        str, typer.Option(metavar="NAME", help="Any timm model.")
    ] = "convnext_tiny.in12k_ft_in1k",
    pretrained: Annotated[bool, typer.Option(help="Start from published weights.")] = True,
    all_layers: Annotated[
        bool, typer.Option("--all-layers", help="Fine-tune a ConvNeXt's early stages too.")
    ] = False,
    size: Annotated[
        int, typer.Option(min=32, max=1024, metavar="PIXELS", help="The side of a view.")
    ] = 128,
    reversal: Annotated[
        float, number_option("--lambda", low=0, high=1000, help="The adversary's weight.")
    ] = 1.0,
    colour_jitter: Annotated[bool, typer.Option(help="Vary the colours of views.")] = True,
    effort: Annotated[
        float, number_option(low=0.001, high=1000, help="Train X times as long.")
    ] = 1.0,
    seed: Annotated[
        int, typer.Option(min=0, max=2**31, metavar="N", help="Chooses the random numbers.")
    ] = 0,
) -> None:
    """Train a game-invariant encoder. Run the same command again to resume."""
    from glitchwatch.train.encoder import run
    from glitchwatch.train.encoder.workspace import Settings

    settings = Settings(
        backbone, pretrained, all_layers, size, reversal, colour_jitter, effort, seed
    )
    run.train(folder, game or (), out, settings)
