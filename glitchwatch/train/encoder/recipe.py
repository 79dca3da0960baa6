"""The paper's two stages, from folders of screenshots to an encoder, its plots and its figures."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from rich.progress import Progress
from torch import Tensor

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.system.atomic import write_atomically
from glitchwatch.train.encoder import probes, workspace
from glitchwatch.train.encoder.backbone import Backbone, best_device, timm_model
from glitchwatch.train.encoder.finetune import (
    AdversarialModel,
    Phase,
    Source,
    fine_tune,
    live_views,
)
from glitchwatch.train.encoder.frames import Frames, Scenes, load_frames
from glitchwatch.train.encoder.network import Encoder
from glitchwatch.train.encoder.plot import tsne_png
from glitchwatch.train.encoder.probes import Sample
from glitchwatch.train.encoder.to_onnx import export
from glitchwatch.train.encoder.views import Views
from glitchwatch.train.encoder.workspace import Settings

_JOINT_STEPS, _SETTLING_STEPS = 150, 3000
# The head can afford many steps. Of what was tried, these hid the game best from fresh probes.
_SETTLED_EMBEDDING, _SETTLING_REVERSAL_GAIN, _WHOLE_SHARE = 16, 5, 0.7
_CACHED_VIEWS = 7000
_CACHE_BATCH = 32


def train_encoder(
    games: dict[str, Scenes], out: Path, settings: Settings, progress: Progress
) -> dict[str, Any]:
    """Write the encoder, its plots and results.json, and return the results."""
    pictures = workspace.fingerprint(p for game in games.values() for scene in game for p in scene)
    described = {"command": "train", "games": list(games), "pictures": pictures, **asdict(settings)}
    workspace.check_folder(out, described)
    adversarial = _build_model(settings, len(games))
    encoder, views = adversarial.encoder, Views(settings.size, settings.colour_jitter)
    # Half as large again as a view, so that the smallest crops are hardly enlarged.
    training, held = load_frames(games, (settings.size * 3 // 2,) * 2, progress)
    workspace.write_json(out / workspace.SETTINGS, described)

    before = _sample(encoder.backbone, training, held, views)
    write_atomically(out / "tsne-before.png", tsne_png(before.held, list(games), "Frozen backbone"))
    results: dict[str, Any] = {"settings": described, "frozen": {"features": _figures(before)}}

    joint, settling = _phases(settings)
    source = live_views(encoder, training, views)
    fine_tune(adversarial, source, training.games, joint, out / "checkpoints/joint.pt", progress)
    features = _sample(encoder.backbone, training, held, views)
    results["fine_tuned"] = {
        "features": _figures(features),
        "embedding": _embedding_figures(adversarial, features),
    }

    source = _cached_views(source, features.training.vectors, settings, progress)
    torch.manual_seed(settings.seed)
    encoder = Encoder(encoder.backbone, settings.size, _SETTLED_EMBEDDING)
    adversarial = AdversarialModel(encoder, len(games)).to(best_device())
    fine_tune(
        adversarial, source, training.games, settling, out / "checkpoints/settled.pt", progress
    )
    results["settled"] = {"embedding": _embedding_figures(adversarial, features)}
    after = features.through(adversarial.cpu().adversary_input).held
    write_atomically(
        out / "tsne-after.png", tsne_png(after, list(games), "Embedding after training")
    )

    encoder.backbone.save(out / "backbone.safetensors")
    workspace.write_json(out / workspace.RESULTS, results)
    about = {"backbone": settings.backbone.rpartition("/")[2], "games": list(games)}
    difference = export(encoder, views.whole(held.pixels[:8]), about, out / "encoder.onnx")
    results["onnx_difference"] = difference
    workspace.write_json(out / workspace.RESULTS, results)
    return results


def _build_model(settings: Settings, games: int) -> AdversarialModel:
    torch.manual_seed(settings.seed)
    model = timm_model(settings.backbone, settings.size, pretrained=settings.pretrained)
    try:
        encoder = Encoder(Backbone(model), settings.size)
    except (RuntimeError, AssertionError) as error:
        raise GlitchwatchError(
            f"{settings.backbone} cannot take pictures of {settings.size} pixels a side. "
            f"Try --size {model.pretrained_cfg['input_size'][-1]}."
        ) from error
    return AdversarialModel(encoder, games).to(best_device()).eval()


def _phases(settings: Settings) -> tuple[Phase, Phase]:
    joint, settling = (max(1, round(n * settings.effort)) for n in (_JOINT_STEPS, _SETTLING_STEPS))
    reversal, seed = settings.reversal, settings.seed
    return (
        Phase("Fine-tuning", joint, games=5, pictures=4, reversal=reversal, seed=seed),
        Phase(
            "Settling the projection",
            settling,
            games=10,
            pictures=12,
            reversal=reversal * _SETTLING_REVERSAL_GAIN,
            projection_rate=3e-3,
            seed=seed,
        ),
    )


def _cached_views(source: Source, whole: Tensor, settings: Settings, progress: Progress) -> Source:
    """The features of a stock of views, on which a step is cheap. `whole` has each picture's own.

    The encoder is used on whole pictures, which keep their game unless the adversary sees them.
    """
    pictures = len(whole)
    rounds = int(np.clip(_CACHED_VIEWS * settings.effort // (2 * pictures), 1, 16))
    rng = np.random.default_rng(settings.seed)
    order = np.arange(pictures).repeat(rounds)
    parts = np.array_split(order, 1 + len(order) // _CACHE_BATCH)
    with torch.no_grad():
        found = [source(part, rng) for part in progress.track(parts, description="Storing views")]
    cache = torch.cat(found).view(pictures, 2 * rounds, -1)
    cache = torch.cat([cache, whole[:, None].to(cache.device)], 1)

    def features(chosen: NDArray[np.int64], rng: Generator) -> Tensor:
        views = rng.random((len(chosen), 2 * rounds)).argsort()[:, :2]
        views[rng.random(len(chosen)) < _WHOLE_SHARE, 0] = 2 * rounds
        return cache[torch.from_numpy(chosen[:, None]), torch.from_numpy(views)]

    return features


def _sample(backbone: Backbone, training: Frames, held: Frames, views: Views) -> Sample:
    rng, device = np.random.default_rng(0), backbone.mean.device

    def whole(frames: Frames) -> probes.Labelled:
        vectors = probes.encoded(lambda p: backbone(views.whole(p).to(device)), frames.pixels)
        return probes.Labelled(vectors, torch.from_numpy(frames.games))

    def paired(pictures: NDArray[np.uint8]) -> Tensor:
        return backbone.forward(views.pairs(pictures, rng).flatten(0, 1).to(device))

    return Sample(whole(training), whole(held), probes.encoded(paired, held.pixels))


def _embedding_figures(adversarial: AdversarialModel, features: Sample) -> dict[str, Any]:
    """The embedding's figures, with the adversary's beside them."""
    device = adversarial.encoder.backbone.mean.device
    embeddings = features.through(adversarial.cpu().adversary_input)
    adversary = probes.accuracy(adversarial.adversary, embeddings.held)
    adversarial.to(device)
    return {"adversary": workspace.figure(adversary), **_figures(embeddings)}


def _figures(sample: Sample) -> dict[str, Any]:
    pairs = torch.unflatten(sample.views, 0, (-1, 2))
    rates = {
        "linear_probe": probes.fresh_probe(sample.training, sample.held, linear=True),
        "mlp_probe": probes.fresh_probe(sample.training, sample.held, linear=False),
        "retrieval": probes.retrieval(pairs),
        "retrieval_in_game": probes.retrieval(pairs, sample.held.games),
    }
    rank = round(probes.effective_rank(sample.held.vectors), 1)
    return {name: workspace.figure(rate) for name, rate in rates.items()} | {"effective_rank": rank}
