"""From a corpus to a model file and its figures."""

from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import Progress

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.kinds import PAPER_KINDS
from glitchwatch.corpus.manifest import Corpus, Game
from glitchwatch.detectors import runtime
from glitchwatch.detectors.still.model_file import ModelInfo
from glitchwatch.train.export import save_model
from glitchwatch.train.paper import stages
from glitchwatch.train.paper.classifiers import Margins
from glitchwatch.train.paper.dataset import Samples, check_readable, load_samples
from glitchwatch.train.paper.figures import Figures
from glitchwatch.train.paper.to_onnx import to_onnx

FIGURES = "paper-figures.json"

_VERSION = "1"
_MIN_GAMES = {"train": 3, "validation": 2, "test": 1}
_GLITCHES_PER_STILL = {"train": 2, "validation": 2, "test": 1}
_AGREEMENT = 1e-3


def train_paper(
    corpus: Corpus, out: Path, work: Path, *, seed: int = 0, search: bool = False
) -> None:
    """Write the model to `out`, print its figures, and keep them in `work` as JSON."""
    games = {split: _games(corpus, split) for split in _MIN_GAMES}
    with Progress(console=Console(stderr=True, markup=False, highlight=False)) as progress:
        a, b, c = (_samples(games[split], split, seed, work, progress) for split in games)
        specialists, by_kind = [], {}
        for kind in progress.track(PAPER_KINDS, description="Fitting specialists"):
            specialist, by_kind[kind] = stages.stage_one(
                kind, a, b, seed=seed, search=search, folder=work / "trials"
            )
            specialists.append(specialist)
            progress.console.print(f"{kind}: {specialist.pairing}")
    games_b, games_c = (stages.Scored.by(specialists, samples) for samples in (b, c))
    combiner, threshold = stages.stage_two(games_b)
    model = to_onnx(specialists, combiner, b.features)
    _require_agreement(model.SerializeToString(), b, combiner.scores(games_b.margins))
    names = {split: [game.name for game in games[split]] for split in games}
    info = ModelInfo(
        name="paper",
        version=_VERSION,
        front_end="paper-1",
        kinds=PAPER_KINDS,
        threshold=threshold,
        games=(*names["train"], *names["validation"]),
    )
    save_model(model, info, out)
    ensemble = stages.stage_three(combiner, threshold, games_b, games_c)
    figures = Figures(seed, search, names, threshold, by_kind, ensemble)
    (work / FIGURES).write_text(figures.as_json(), encoding="utf-8")
    print(figures.as_tables())


def _games(corpus: Corpus, split: str) -> list[Game]:
    games = [game for game in corpus.split(split) if game.stills]
    if len(games) < _MIN_GAMES[split]:
        raise GlitchwatchError(
            f"The paper recipe needs stills of {_MIN_GAMES[split]} or more {split} games, and "
            f"{corpus.root} has {len(games)} ({', '.join(game.name for game in games) or 'none'}). "
            "Add games to that split with `glitchwatch corpus add`."
        )
    check_readable(games)
    return games


def _samples(games: list[Game], split: str, seed: int, work: Path, progress: Progress) -> Samples:
    total = sum(len(game.stills) for game in games)
    # A bar is drawn only on a terminal, and a log needs a sign of life too.
    progress.console.print(f"Painting and measuring {total} stills of {len(games)} {split} games")
    task = progress.add_task(f"Features of the {split} games", total=total)
    samples = load_samples(
        games,
        _GLITCHES_PER_STILL[split],
        seed,
        work / "features",
        lambda stills: progress.advance(task, stills),
    )
    if split != "test":
        stages.require_every_kind(samples, split)
    return samples


def _require_agreement(model: bytes, samples: Samples, scores: Margins) -> None:
    """The figures come from scikit-learn, so they describe the file only if the two agree."""
    session = runtime.open_cpu_session(model, threads=1)
    rows = np.linspace(0, len(scores) - 1, 256).astype(int)
    inputs = {wanted.name: samples.features[wanted.name][rows] for wanted in session.get_inputs()}
    difference = np.abs(session.run(["score"], inputs)[0] - scores[rows]).max()
    if not difference <= _AGREEMENT:
        raise GlitchwatchError(
            f"The exported model differs from scikit-learn's by {difference:.2g}, so it was not "
            "saved. Please report this, with the versions of scikit-learn and ONNX Runtime."
        )
