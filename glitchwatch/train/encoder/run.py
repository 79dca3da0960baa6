"""`glitchwatch encoder`. Each command checks its input before importing torch."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from glitchwatch.core.text import printable
from glitchwatch.corpus.manifest import load_corpus
from glitchwatch.train.encoder.frames import find_games
from glitchwatch.train.encoder.tables import comparison_table, invariance_table
from glitchwatch.train.encoder.workspace import Settings
from glitchwatch.train.run import require_train_extra, resumable

_TRAIN_EXTRA = ("torch", "timm", "sklearn", "matplotlib", "onnx", "onnxscript", "safetensors")


def train(folder: Path, only: Sequence[str], out: Path, settings: Settings) -> None:
    games = find_games(folder, only)
    with _training(out) as progress:
        from glitchwatch.train.encoder.recipe import train_encoder

        results = train_encoder(games, out, settings, progress)
    print(invariance_table(results))


def compare(folder: Path, out: Path, effort: float, seed: int) -> None:
    corpus = load_corpus(folder)
    with _training(out) as progress:
        from glitchwatch.train.encoder.comparison import compare_variants

        results = compare_variants(corpus, out, effort, seed, progress)
    print(comparison_table(results))


@contextmanager
def _training(out: Path) -> Iterator[Progress]:
    require_train_extra(_TRAIN_EXTRA)
    with resumable(out), Progress(console=Console(stderr=True)) as progress:
        yield progress
    print(printable(f"Saved in {out}; {out / 'checkpoints'} can be deleted."), file=sys.stderr)
