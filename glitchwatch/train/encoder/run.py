"""`glitchwatch encoder train`. It checks its input before importing torch."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from glitchwatch.report.terminal.console import say
from glitchwatch.train.encoder.scenes import find_games, hold_back
from glitchwatch.train.encoder.tables import invariance_table
from glitchwatch.train.encoder.workspace import Settings
from glitchwatch.train.run import require_train_extra, resumable

_TRAIN_EXTRA = ("torch", "timm", "sklearn", "matplotlib", "onnx", "onnxscript", "safetensors")


def train(folder: Path, only: Sequence[str], out: Path, settings: Settings) -> None:
    tell = partial(say, file=sys.stderr)
    games = find_games(folder, only, tell)
    for name, scenes in games.items():
        training, held = hold_back(scenes)
        tell(f"{name}: {len(training):,} pictures to train on, and {len(held):,} held back.")
    require_train_extra(_TRAIN_EXTRA)
    from glitchwatch.train.encoder.recipe import train_encoder

    with resumable(out), Progress(console=Console(stderr=True)) as progress:
        results = train_encoder(games, out, settings, progress)
    tell(f"Saved in {out}; {out / 'checkpoints'} can be deleted.")
    print(invariance_table(results))
