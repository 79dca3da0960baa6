"""From a model, footage and reviews to a new model, with figures from before and after."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from glitchwatch.core.device import Device
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.model_file import find_model
from glitchwatch.evaluate.metrics import Rate
from glitchwatch.issues import CONFIRMED, DISMISSED
from glitchwatch.train.default import data, labels
from glitchwatch.train.default.combine import raise_threshold, specialist_logits
from glitchwatch.train.default.examples import plain_examples, varied_examples
from glitchwatch.train.default.fit import Phase
from glitchwatch.train.default.network import WholeModel
from glitchwatch.train.default.onnx_file import export, restore
from glitchwatch.train.default.shards import Batch, Shards
from glitchwatch.train.default.workspace import open_workspace
from glitchwatch.train.tuning.footage import Footage, read_footage
from glitchwatch.train.tuning.reviews import (
    Reviews,
    confirmed_examples,
    read_incidents,
    read_reviews,
)

# Footage has no real renderer faults. Going only part of the way keeps what was known of them.
_PHASE = Phase(steps=150, batch=8, rates=(5e-4, 0), windows=False, share_of_change=0.7)
_FOOTAGE_DRAWS = 200
_REVIEW_DRAWS, _MAX_DRAWS_EACH = 60, 8
_THRESHOLD_FLAGGED = 0.005


@dataclass(frozen=True, slots=True)
class Settings:
    base: str
    confirmed: Sequence[Path] = ()
    dismissed: Sequence[Path] = ()
    seed: int = 0
    effort: float = 1.0


@dataclass(frozen=True, slots=True)
class Change:
    measure: str
    before: Rate
    after: Rate


@dataclass(frozen=True, slots=True)
class Result:
    changes: list[Change]  # on what was held back
    reviews_left_out: int
    too_few: list[str]  # the sorts of review of which none could be held back

    def lines(self) -> Iterator[str]:
        yield f"{'On what was held back':<30}{'before':>14}{'after':>14}"
        for change in self.changes:
            before, after = (f"{x.count} of {x.total}" for x in (change.before, change.after))
            yield f"{change.measure:<30}{before:>14}{after:>14}"
        for sort in self.too_few:
            yield f"All {sort} incidents were trained on: it takes four to hold one back."
        if count := self.reviews_left_out:
            yield f"Incidents left out, since one frame does not show their kind: {count}."


def fine_tune(footage_path: Path, out: Path, work: Path, settings: Settings) -> Result:
    base = Ensemble(settings.base, Device.CPU)
    before = restore(find_model(settings.base))
    work /= f"from-{base.sha256[:16]}"
    real = read_incidents(settings.confirmed, CONFIRMED)
    intended = read_incidents(settings.dismissed, DISMISSED)
    reviews, held_reviews, left_out = read_reviews(real, intended, base, work / "reviews")
    footage = read_footage(footage_path, work / "stills", real | intended)
    after = copy.deepcopy(before)
    phase = replace(_PHASE, steps=max(1, round(_PHASE.steps * settings.effort)))
    with open_workspace(work, settings.seed, after.backbone) as workspace:
        before.specialists.to(workspace.device)
        batches = _training_batches(footage, reviews, settings.effort)
        workspace.train(after.specialists, base.sha256, [(batches, phase)])
        threshold = workspace.shards("threshold", data.unchanged_batches(footage.threshold))
        logits = specialist_logits(after.specialists, threshold)
        raise_threshold(after.combiner, logits, _THRESHOLD_FLAGGED)
        changes = [
            change
            for names, held in _held_back_batches(footage, held_reviews).items()
            if held
            for change in _changes(names, workspace.shards("held-back", held), before, after)
        ]
    games = tuple(dict.fromkeys((*base.info.games, footage_path.resolve().stem)))
    export(after, threshold, base.info.model_copy(update={"name": out.stem, "games": games}), out)
    sorts = "confirmed", "dismissed"
    too_few = [x for x in sorts if getattr(reviews, x) and not getattr(held_reviews, x)]
    return Result(changes, left_out, too_few)


def _training_batches(footage: Footage, reviews: Reviews, effort: float) -> list[Batch]:
    batches = []
    for sources, draw, wanted, max_each in (
        (footage.training, varied_examples, _FOOTAGE_DRAWS, _FOOTAGE_DRAWS),
        (reviews.dismissed, plain_examples, 0, 1),
        (reviews.dismissed, varied_examples, _REVIEW_DRAWS, _MAX_DRAWS_EACH),
        (reviews.confirmed, confirmed_examples, _REVIEW_DRAWS, _MAX_DRAWS_EACH),
    ):
        each = min(max(1, round(wanted * effort / max(1, len(sources)))), max_each)
        for number in range(each):
            batches += data.batches("studio", sources, draw, number)
    return batches


def _held_back_batches(footage: Footage, reviews: Reviews) -> dict[tuple[str, str], list[Batch]]:
    """Each set under the names of its clean and its glitched examples' measures."""
    return {
        ("clean frames flagged", "painted glitches found"): [
            *data.batches("studio", footage.held_back, plain_examples)
        ],
        ("dismissed incidents flagged", "confirmed incidents found"): [
            *data.unchanged_batches(reviews.dismissed),
            *data.batches("studio", reviews.confirmed, plain_examples),
        ],
    }


def _changes(
    names: tuple[str, str], examples: Shards, before: WholeModel, after: WholeModel
) -> list[Change]:
    clean = torch.from_numpy(labels.is_clean(examples.cells))
    old, new = _flagged(before, examples), _flagged(after, examples)
    return [
        Change(name, Rate.of(old[part].tolist()), Rate.of(new[part].tolist()))
        for name, part in zip(names, (clean, ~clean), strict=True)
        if part.any()
    ]


def _flagged(model: WholeModel, examples: Shards) -> Tensor:
    score: Tensor = model.combiner(specialist_logits(model.specialists, examples))
    return score >= 0
