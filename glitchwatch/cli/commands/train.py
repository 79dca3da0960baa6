"""`glitchwatch train`: make a model file from a corpus."""

import importlib.util
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable

_TRAIN_EXTRA = ("torch", "sklearn", "onnx", "onnxscript", "safetensors", "huggingface_hub")


class Recipe(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"


def train(
    corpus: Annotated[Path, typer.Argument(help="A folder made by `glitchwatch corpus`.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")] = Path(
        "model.onnx"
    ),
    recipe: Annotated[Recipe, typer.Option(help="Which model to make.")] = Recipe.DEFAULT,
    work: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Examples and checkpoints; FILE.work unless given."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, metavar="N")] = 0,
    effort: Annotated[
        float | None,
        typer.Option(
            min=0.001, max=1000, metavar="X", help="default recipe: train X times as long."
        ),
    ] = None,
    threshold_pictures: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="default recipe: clean screenshots. Every other game's help set the threshold.",
        ),
    ] = None,
    search: Annotated[
        bool, typer.Option("--search", help="paper recipe: search for each kind's best pairing.")
    ] = False,
) -> None:
    """Train a model on a corpus. Run the same command again to resume."""
    from glitchwatch.train.corpus.manifest import load_corpus

    if recipe is Recipe.PAPER and (effort or threshold_pictures):
        raise GlitchwatchError("--effort and --threshold-pictures go with --recipe default only.")
    if recipe is Recipe.DEFAULT and search:
        raise GlitchwatchError("--search goes with --recipe paper only.")
    if missing := [name for name in _TRAIN_EXTRA if not importlib.util.find_spec(name)]:
        raise GlitchwatchError(
            f"Training needs {', '.join(missing)}. Install glitchwatch with its `train` extra."
        )
    if out.is_dir():
        raise GlitchwatchError(f"{out} is a folder. Give --out a file name, such as model.onnx.")
    loaded, work = load_corpus(corpus), work or out.with_name(f"{out.name}.work")
    try:
        for folder in (out.parent, work):
            folder.mkdir(parents=True, exist_ok=True)
        if recipe is Recipe.PAPER:
            from glitchwatch.train.paper import train_paper

            train_paper(loaded, out, work, seed=seed, search=search)
        else:
            from glitchwatch.train.default.recipe import Settings, train_default

            train_default(loaded, out, work, Settings(seed, effort or 1.0, threshold_pictures))
    except OSError as error:
        raise GlitchwatchError(
            f"Training stopped at {error.filename or work}: {error.strerror or error}. "
            "Mend that, and run the same command to resume."
        ) from error
    except KeyboardInterrupt:
        raise GlitchwatchError("Interrupted. Run the same command to resume.") from None
    print(printable(f"Saved {out}. Try it with --model; {work} can be deleted."), file=sys.stderr)
