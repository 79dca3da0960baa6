"""Does game invariance help to find glitches in unseen games? The paper leaves that open."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.progress import Progress
from torch import Tensor

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.manifest import Corpus, Split
from glitchwatch.train.encoder import probes, workspace
from glitchwatch.train.encoder.backbone import RESNET_18, best_device, timm_model
from glitchwatch.train.encoder.cells import SIZE, Example, game_examples
from glitchwatch.train.encoder.finetune import AdversarialModel, Phase, fine_tune, live_views
from glitchwatch.train.encoder.frames import MIN_PICTURES, Frames, corpus_games, load_frames
from glitchwatch.train.encoder.heads import CellBackbone, picture_scores, train_heads
from glitchwatch.train.encoder.network import Encoder
from glitchwatch.train.encoder.ranking import PLAIN, ranking, winner
from glitchwatch.train.encoder.views import Views

_WINDOW = 64
_ENCODER_STEPS, _HEAD_STEPS = 160, 800
# The most stills and faults that a game gives.
_AMOUNTS = {"train": (15, 16), "validation": (60, 64), "test": (45, 64)}


@dataclass(frozen=True, slots=True)
class Variant:
    contrastive: bool
    reversal: float
    colour_jitter: bool = True


VARIANTS = {
    "contrastive": Variant(contrastive=True, reversal=0),
    "adversarial": Variant(contrastive=False, reversal=1),
    "both": Variant(contrastive=True, reversal=1),
    "both-no-jitter": Variant(contrastive=True, reversal=1, colour_jitter=False),
}


def compare_variants(
    corpus: Corpus, out: Path, effort: float, seed: int, progress: Progress
) -> dict[str, Any]:
    """Write each variant's weights and results.json, and return the results."""
    settings = _settings(corpus, effort, seed)
    workspace.check_folder(out, settings)
    plain = CellBackbone(timm_model(RESNET_18, _WINDOW, pretrained=True)).to(best_device())
    training, held = load_frames(corpus_games(corpus), SIZE, progress)
    workspace.write_json(out / workspace.SETTINGS, settings)
    backbones = {PLAIN: plain}
    for name in VARIANTS:
        steps = max(1, round(_ENCODER_STEPS * effort))
        backbones[name] = _fine_tuned(plain, name, training, steps, seed, out, progress)
    for name, backbone in backbones.items():
        backbone.save(out / f"{name}.safetensors")
    results: dict[str, Any] = {
        "settings": settings,
        "features": _feature_figures(backbones, training, held),
    }
    steps = max(1, round(_HEAD_STEPS * effort))
    for split, table in _tables(corpus, backbones, steps, seed, progress):
        results[split] = table
        results["winner"] = winner(results["validation"])
        workspace.write_json(out / workspace.RESULTS, results)
    return results


def _settings(corpus: Corpus, effort: float, seed: int) -> dict[str, Any]:
    if len(corpus_games(corpus)) < 2 or not any(game.stills for game in corpus.split("validation")):
        raise GlitchwatchError(
            f"The comparison needs two train games with {MIN_PICTURES} or more stills, and a "
            f"validation game with stills. Add them to {corpus.root} with `glitchwatch corpus add`."
        )
    games = corpus_games(corpus)
    pictures = (path for scenes in games.values() for scene in scenes for path in scene)
    return {
        "command": "compare",
        "games": list(games),
        "pictures": workspace.fingerprint(pictures),
        "effort": effort,
        "seed": seed,
    }


def _fine_tuned(
    plain: CellBackbone,
    name: str,
    frames: Frames,
    steps: int,
    seed: int,
    out: Path,
    progress: Progress,
) -> CellBackbone:
    """The adversary reads the same layers as the heads, so that no later one can do the hiding."""
    variant, backbone = VARIANTS[name], copy.deepcopy(plain)
    torch.manual_seed(seed)
    adversarial = AdversarialModel(
        Encoder(backbone, _WINDOW), frames.game_count, reads_features=True
    )
    phase = Phase(
        f"Fine-tuning {name}",
        steps,
        games=10,
        pictures=2,
        contrastive=variant.contrastive,
        reversal=variant.reversal,
        negatives_from_own_game=False,
        seed=seed,
    )
    source = live_views(adversarial.encoder, frames, Views(_WINDOW, variant.colour_jitter, True))
    checkpoint = out / "checkpoints" / f"{name}.pt"
    fine_tune(adversarial.to(best_device()), source, frames.games, phase, checkpoint, progress)
    return backbone


def _feature_figures(
    backbones: dict[str, CellBackbone], training: Frames, held: Frames
) -> dict[str, Any]:
    """How far each variant has moved, and how well a window's features still tell its game."""
    figures, start = {}, None
    for name, backbone in backbones.items():
        fitted, tested = (_window_features(backbone, frames) for frames in (training, held))
        start = tested.vectors if start is None else start
        figures[name] = {
            "mlp_probe": workspace.figure(probes.fresh_probe(fitted, tested, linear=False)),
            "effective_rank": round(probes.effective_rank(tested.vectors), 1),
            "change": round(float((tested.vectors - start).norm() / start.norm()), 3),
        }
    return figures


def _window_features(backbone: CellBackbone, frames: Frames) -> probes.Labelled:
    views, rng = Views(_WINDOW, colour_jitter=False, windows=True), np.random.default_rng(0)

    def encode(pictures: Any) -> Tensor:
        return backbone.forward(views.pairs(pictures, rng)[:, 0])

    return probes.Labelled(probes.encoded(encode, frames.pixels), torch.from_numpy(frames.games))


def _tables(
    corpus: Corpus, backbones: dict[str, CellBackbone], steps: int, seed: int, progress: Progress
) -> Iterator[tuple[Split, dict[str, Any]]]:
    networks = list(backbones.values())
    heads = train_heads(networks, _examples(corpus, "train", seed, progress), steps, seed)
    split: Split
    for split in ("validation", "test"):
        examples, scores = [], []
        for example in _examples(corpus, split, seed, progress):
            examples.append(example)
            scores.append(picture_scores(networks, heads, example))
        if any(example.kind for example in examples):
            by_variant = np.array(scores).swapaxes(0, 1)
            yield split, ranking(examples, dict(zip(backbones, by_variant, strict=True)))
        elif split == "validation":
            raise GlitchwatchError("No glitch shows on the validation games' stills. Add more.")


def _examples(corpus: Corpus, split: Split, seed: int, progress: Progress) -> Iterator[Example]:
    for game in progress.track(corpus.split(split), description=f"Examining {split} games"):
        yield from game_examples(game, *_AMOUNTS[split], seed)
