"""The paper's two stages, from games' pictures to an encoder, its plots and its figures."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.progress import Progress
from torch import Tensor, nn

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.system.atomic import write_atomically
from glitchwatch.train.encoder import probes, workspace
from glitchwatch.train.encoder.backbone import Backbone, best_device, timm_model
from glitchwatch.train.encoder.finetune import AdversarialModel, Schedule, fine_tune
from glitchwatch.train.encoder.frames import Frames, load_frames
from glitchwatch.train.encoder.network import Encoder
from glitchwatch.train.encoder.plot import tsne_png
from glitchwatch.train.encoder.probes import Labelled, Sample
from glitchwatch.train.encoder.scenes import PLOT_BEFORE, Scenes
from glitchwatch.train.encoder.sources import Source, Store, late_features, live_views, stored_views
from glitchwatch.train.encoder.to_onnx import export
from glitchwatch.train.encoder.views import Views
from glitchwatch.train.encoder.workspace import Settings

_STEPS = 2400
_STORED_PAIRS, _MAX_ROUNDS = 40_000, 16
_PROBE_TRAINING, _PROBE_HELD = 500, 200  # pictures of each game
_PROBE_BATCH = 32


def train_encoder(
    games: dict[str, Scenes], out: Path, settings: Settings, progress: Progress
) -> dict[str, Any]:
    """Write the encoder, its plots and results.json, and return the results."""
    described = {"games": list(games), "pictures": workspace.fingerprint(games), **asdict(settings)}
    workspace.check_folder(out, described)
    adversarial = _build_model(settings, len(games))
    encoder, views = adversarial.encoder, Views(settings.size, settings.colour_jitter)
    # Half as large again as a view, so that the smallest crops are hardly enlarged.
    training, held = load_frames(games, settings.size * 3 // 2, progress)
    workspace.write_json(out / workspace.SETTINGS, described)
    store = Store(encoder.backbone, out / "checkpoints", settings.seed, progress)
    probed = training.sample(_PROBE_TRAINING), held.sample(_PROBE_HELD)

    before = _sample(store, *probed, views)
    write_atomically(out / PLOT_BEFORE, tsne_png(before.held, list(games), "Frozen features"))
    results: dict[str, Any] = {"settings": described, "frozen": {"features": _figures(before)}}

    steps = max(1, round(_STEPS * settings.effort))
    schedule = Schedule(steps, reversal=settings.reversal, seed=settings.seed)
    source = _source(store, training, views, settings.effort)
    fine_tune(adversarial, source, training.games, schedule, store.folder / "run.pt", progress)
    after = _sample(store, *probed, views)
    adversarial.cpu().requires_grad_(False)
    layers = {"features": after, "embedding": after.through(encoder.projection)}
    results["fine_tuned"] = {
        name: _figures(sample, adversarial.adversaries[name]) for name, sample in layers.items()
    }
    write_atomically(
        out / "tsne-after.png", tsne_png(after.held, list(games), "Fine-tuned features")
    )

    encoder.backbone.save(out / "backbone.safetensors")
    workspace.write_json(out / workspace.RESULTS, results)
    about = {"backbone": settings.backbone.rpartition("/")[2], "games": list(games)}
    pictures = views.whole(held.pixels(np.arange(len(held.games))[:8]))
    results["onnx_difference"] = export(encoder, pictures, about, out / "encoder.onnx")
    workspace.write_json(out / workspace.RESULTS, results)
    return results


def _build_model(settings: Settings, games: int) -> AdversarialModel:
    torch.manual_seed(settings.seed)
    model = timm_model(settings.backbone, settings.size, pretrained=settings.pretrained)
    # Random stages would pass on little, so they are never frozen.
    backbone = Backbone(model, all_layers=settings.all_layers or not settings.pretrained)
    try:
        encoder = Encoder(backbone, settings.size)
    except (RuntimeError, AssertionError) as error:
        raise GlitchwatchError(
            f"{settings.backbone} cannot take pictures of {settings.size} pixels a side. "
            f"Try --size {model.pretrained_cfg['input_size'][-1]}."
        ) from error
    return AdversarialModel(encoder, games).to(best_device()).eval()


def _source(store: Store, frames: Frames, views: Views, effort: float) -> Source:
    if not store.backbone.has_frozen_stages:
        return live_views(store.backbone, frames, views)
    rounds = int(np.clip(_STORED_PAIRS * effort // len(frames.games), 1, _MAX_ROUNDS))
    return stored_views(store, frames, views, rounds)


def _sample(store: Store, training: Frames, held: Frames, views: Views) -> Sample:
    def features(rows: list[Any]) -> Tensor:
        parts = (rows[at : at + _PROBE_BATCH] for at in range(0, len(rows), _PROBE_BATCH))
        with torch.no_grad():
            return torch.cat([late_features(store.backbone, part).cpu() for part in parts])

    def whole(name: str, frames: Frames) -> Labelled:
        rows = store.rows(name, frames, lambda pictures, _: views.whole(pictures))
        return Labelled(features(rows), torch.from_numpy(frames.games))

    pairs = features(store.rows("held-views", held, views.pairs))
    return Sample(whole("training", training), whole("held", held), pairs)


def _figures(sample: Sample, adversary: nn.Module | None = None) -> dict[str, Any]:
    """`seen_scenes` is the easier test: on frames between those that a probe learns from."""
    pairs, seen = torch.unflatten(sample.views, 0, (-1, 2)), sample.training
    return {
        **_naming(seen, sample.held, adversary),
        "seen_scenes": _naming(seen[::2], seen[1::2], adversary),
        "retrieval": workspace.figure(probes.retrieval(pairs)),
        "retrieval_in_game": workspace.figure(probes.retrieval(pairs, sample.held.games)),
        "effective_rank": round(probes.effective_rank(sample.held.vectors), 1),
    }


def _naming(training: Labelled, tested: Labelled, adversary: nn.Module | None) -> dict[str, Any]:
    rates = {
        **({"adversary": probes.accuracy(adversary, tested)} if adversary else {}),
        "linear_probe": probes.fresh_probe(training, tested, linear=True),
        "mlp_probe": probes.fresh_probe(training, tested, linear=False),
    }
    return {name: workspace.figure(rate) for name, rate in rates.items()}
