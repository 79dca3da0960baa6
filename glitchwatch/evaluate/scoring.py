"""Shows every frame to every model, in this process or in several."""

import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from pathlib import Path

import cv2

from glitchwatch.core.box import Box
from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Pixels
from glitchwatch.core.prediction import Model, Prediction
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.profiled import ProfiledModel
from glitchwatch.detectors.still.second_stage import second_stage_for
from glitchwatch.evaluate.boxes import bounds, lands_on
from glitchwatch.evaluate.frames import Sample, read_source, samples
from glitchwatch.evaluate.plan import Settings, Task
from glitchwatch.evaluate.records import Record, Truth, Verdict
from glitchwatch.evaluate.sheets import thumbnail
from glitchwatch.pipeline.sampled import SecondStage
from glitchwatch.profiles.file import read_profile
from glitchwatch.runs.calibration import fitted

_TASKS_AHEAD_PER_JOB = 4

_worker_models: dict[str, Model] = {}


@dataclass(frozen=True, slots=True)
class Outcome:
    """The result of one task. A frame that some model got wrong comes with its thumbnail."""

    scored: list[tuple[Record, bytes | None]] = field(default_factory=list)
    invisible: list[Truth] = field(default_factory=list)
    unreadable: str | None = None


def load(model: str) -> Ensemble:
    """On one core, so that CPU time is the cost of a frame and not that of idle threads."""
    cv2.setNumThreads(1)
    return Ensemble(model, Device.CPU, threads=1)


@dataclass(frozen=True, slots=True)
class _BothStages:
    """As `scan` judges a screenshot."""

    first: Model
    second: SecondStage

    def examine(self, pictures: Sequence[Pixels]) -> list[Prediction]:
        return list(map(self.second, pictures, self.first.examine(pictures)))


def detector(ensemble: Ensemble, settings: Settings) -> Model:
    judge = (
        fitted(read_profile(Path(settings.profile)), ensemble).judge if settings.profile else None
    )
    first = ProfiledModel(ensemble, judge) if judge else ensemble
    second = second_stage_for(ensemble, judge)
    return _BothStages(first, second) if second else first


def score(task: Task, detectors: Mapping[str, Model], settings: Settings) -> Outcome:
    try:
        source = read_source(task, settings)
    except GlitchwatchError as error:
        return Outcome(unreadable=str(error))
    outcome = Outcome()
    for sample in samples(task, source, settings):
        if isinstance(sample, Truth):
            outcome.invisible.append(sample)
            continue
        record = _record(sample, detectors)
        wrong = any(map(record.is_mistake_of, detectors))
        outcome.scored.append((record, thumbnail(sample.pixels) if wrong else None))
    return outcome


def score_in_workers(
    tasks: Sequence[Task], models: Mapping[str, str], settings: Settings, jobs: int
) -> Generator[Outcome, None, None]:
    """Outcomes in the order of the tasks. `models` has the name or file for each label."""
    # A forked child would inherit ONNX Runtime's locks without the threads that hold them.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(jobs, context, _start_worker, (models, settings))
    waiting: deque[Future[Outcome]] = deque()
    try:
        for task in tasks:
            waiting.append(pool.submit(_score_in_worker, task, settings))
            if len(waiting) >= jobs * _TASKS_AHEAD_PER_JOB:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenProcessPool as error:
        raise GlitchwatchError(
            "A worker process died, most likely for lack of memory. Try fewer --jobs."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _record(sample: Sample, detectors: Mapping[str, Model]) -> Record:
    mask_box = None if sample.mask is None else bounds(sample.mask)
    verdicts = {label: _verdict(each, sample, mask_box) for label, each in detectors.items()}
    height, width = sample.pixels.shape[:2]
    return Record(sample.truth, (width, height), mask_box, verdicts)


def _verdict(detector: Model, sample: Sample, mask_box: Box | None) -> Verdict:
    started_s = time.process_time()
    (prediction,) = detector.examine([sample.pixels])
    cpu_ms = round((time.process_time() - started_s) * 1000, 2)
    lands = None
    if sample.mask is not None and mask_box is not None:
        lands = lands_on(prediction.box, sample.mask, mask_box)
    specialists = {kind: float(f"{value:.6g}") for kind, value in prediction.specialists.items()}
    return Verdict(
        prediction.glitch,
        prediction.score,
        prediction.kind,
        prediction.box,
        lands,
        specialists,
        cpu_ms,
    )


def _start_worker(models: Mapping[str, str], settings: Settings) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to answer
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _worker_models.update(
        {label: detector(load(model), settings) for label, model in models.items()}
    )


def _exit_with_parent() -> None:
    """A pool's workers would otherwise wait for ever on a parent that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _score_in_worker(task: Task, settings: Settings) -> Outcome:
    return score(task, _worker_models, settings)
