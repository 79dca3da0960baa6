"""Counts one model's verdicts. The field names are those of evaluation.json."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from glitchwatch.core.box import Box
from glitchwatch.core.kinds import PAPER_KINDS, SINGLE_FRAME_KINDS
from glitchwatch.evaluate.boxes import is_local
from glitchwatch.evaluate.metrics import Confusion, Estimate, Rate, auc
from glitchwatch.evaluate.records import FrameSet, Record, Truth, Verdict


class Scored(NamedTuple):
    truth: Truth
    verdict: Verdict
    mask_box: Box | None


@dataclass(frozen=True, slots=True)
class Figures:
    """Some glitched frames, set against some clean ones."""

    recall: Rate
    false_positive_rate: Rate
    accuracy: Rate
    balanced_accuracy: Estimate
    precision: Rate
    auc: Estimate
    right_kind: Rate  # among the glitches found
    box_on_mask: Rate  # likewise
    box_on_local_mask: Rate  # among those that a box around the whole picture would not land on


@dataclass(frozen=True, slots=True)
class GameFigures:
    painted: Figures
    faults: Figures


@dataclass(frozen=True, slots=True)
class CorpusFigures:
    clean_flagged: Rate
    worst_game: str | None  # by clean frames flagged
    paper_kinds: Figures
    paper_kinds_without_tearing: Figures
    painted: Figures
    faults: Figures  # the large ones, against their clean twins
    faults_of_any_area: Figures
    per_kind: dict[str, Figures]
    per_fault: dict[str, Figures]
    per_game: dict[str, GameFigures]


@dataclass(frozen=True, slots=True)
class FolderFigures:
    glitched: bool
    flagged: Rate
    flagged_unseen: Rate
    auc: Estimate  # of a glitched folder, against every clean folder
    per_game: dict[str, Rate]


@dataclass(frozen=True, slots=True)
class ModelFigures:
    corpus: dict[str, CorpusFigures]  # over the "unseen", "seen" and "all" games, where any
    folders: dict[str, FolderFigures]
    cpu_ms_per_frame: float  # the median


def scored_by(label: str, records: Iterable[Record]) -> list[Scored]:
    return [Scored(record.truth, record.verdicts[label], record.mask_box) for record in records]


def in_set(frames: Iterable[Scored], wanted: FrameSet) -> list[Scored]:
    return [frame for frame in frames if frame.truth.set is wanted]


def large_faults(frames: Iterable[Scored]) -> list[Scored]:
    return [frame for frame in in_set(frames, FrameSet.FAULT) if not frame.truth.small_fault]


def scores(frames: Iterable[Scored]) -> list[float]:
    return [frame.verdict.score for frame in frames]


def flagged(frames: Iterable[Scored]) -> Rate:
    return Rate.of(frame.verdict.glitch for frame in frames)


def grouped(
    frames: Iterable[Scored], name_of: Callable[[Truth], str | None]
) -> dict[str, list[Scored]]:
    """Frames by name, in the names' order. Frames without a name are left out."""
    groups = defaultdict(list)
    for frame in frames:
        if (name := name_of(frame.truth)) is not None:
            groups[name].append(frame)
    return dict(sorted(groups.items()))


def scopes(frames: Sequence[Scored], seen_games: Sequence[str]) -> dict[str, list[Scored]]:
    """The corpus's frames: of unseen games, of seen games, and all. Empty scopes are left out."""
    corpus = [frame for frame in frames if frame.truth.folder is None]
    every = {
        "unseen": [frame for frame in corpus if frame.truth.game not in seen_games],
        "seen": [frame for frame in corpus if frame.truth.game in seen_games],
        "all": corpus,
    }
    return {name: scope for name, scope in every.items() if scope}


def model_figures(frames: Sequence[Scored], seen_games: Sequence[str]) -> ModelFigures:
    clean = in_set(frames, FrameSet.CLEAN_FOLDER)
    return ModelFigures(
        corpus={name: _corpus_figures(scope) for name, scope in scopes(frames, seen_games).items()},
        folders={
            name: _folder_figures(folder, clean, seen_games)
            for name, folder in grouped(frames, lambda truth: truth.folder).items()
        },
        cpu_ms_per_frame=statistics.median(frame.verdict.cpu_ms for frame in frames),
    )


def _figures(glitched: Sequence[Scored], clean: Sequence[Scored]) -> Figures:
    confusion = Confusion(flagged(glitched), flagged(clean))
    found = [frame for frame in glitched if frame.verdict.glitch]
    return Figures(
        recall=confusion.recall,
        false_positive_rate=confusion.false_positive_rate,
        accuracy=confusion.accuracy,
        balanced_accuracy=confusion.balanced_accuracy,
        precision=confusion.precision,
        auc=auc(scores(glitched), scores(clean)),
        right_kind=Rate.of(verdict.kind == truth.kind for truth, verdict, _ in found),
        box_on_mask=Rate.of(v.box_on_mask for _, v, around in found if around),
        box_on_local_mask=Rate.of(
            v.box_on_mask for _, v, around in found if around and is_local(around)
        ),
    )


def _game_figures(frames: Sequence[Scored]) -> GameFigures:
    return GameFigures(
        painted=_figures(in_set(frames, FrameSet.PAINTED), in_set(frames, FrameSet.CLEAN)),
        faults=_figures(large_faults(frames), in_set(frames, FrameSet.FAULT_TWIN)),
    )


def _corpus_figures(frames: Sequence[Scored]) -> CorpusFigures:
    clean, twins = in_set(frames, FrameSet.CLEAN), in_set(frames, FrameSet.FAULT_TWIN)
    painted, faults = in_set(frames, FrameSet.PAINTED), large_faults(frames)
    ten = [frame for frame in painted if frame.truth.kind in PAPER_KINDS]
    nine = [frame for frame in ten if frame.truth.kind != "tearing"]
    kinds = grouped(painted, lambda truth: truth.kind)
    clean_games = grouped(clean, lambda truth: truth.game)
    return CorpusFigures(
        clean_flagged=flagged(clean),
        worst_game=max(clean_games, key=lambda g: flagged(clean_games[g]).value, default=None),
        paper_kinds=_figures(ten, clean),
        paper_kinds_without_tearing=_figures(nine, clean),
        painted=_figures(painted, clean),
        faults=_figures(faults, twins),
        faults_of_any_area=_figures(in_set(frames, FrameSet.FAULT), twins),
        per_kind={
            kind: _figures(kinds[kind], clean) for kind in SINGLE_FRAME_KINDS if kind in kinds
        },
        per_fault={
            name: _figures(group, twins)
            for name, group in grouped(faults, lambda truth: truth.fault).items()
        },
        per_game={
            name: _game_figures(group)
            for name, group in grouped(frames, lambda truth: truth.game).items()
        },
    )


def _folder_figures(
    frames: Sequence[Scored], clean: Sequence[Scored], seen_games: Sequence[str]
) -> FolderFigures:
    return FolderFigures(
        glitched=frames[0].truth.glitched,
        flagged=flagged(frames),
        flagged_unseen=flagged(frame for frame in frames if frame.truth.game not in seen_games),
        auc=auc(scores(in_set(frames, FrameSet.GLITCHED_FOLDER)), scores(clean)),
        per_game={
            name: flagged(group)
            for name, group in grouped(frames, lambda truth: truth.game).items()
        },
    )
