"""The one thread that runs the still model and the sampled detectors, for every stream in turn."""

import threading
import time
from dataclasses import dataclass, field, replace
from queue import SimpleQueue

from glitchwatch.core.errors import explain
from glitchwatch.core.prediction import Prediction
from glitchwatch.detectors.still.ensemble import BATCH
from glitchwatch.pipeline.known_view import KnownView
from glitchwatch.pipeline.sampled import SampledDetectors
from glitchwatch.pipeline.steps import Examined, Step
from glitchwatch.runs.backlog import Backlog
from glitchwatch.runs.model import LoadedModel
from glitchwatch.system.watchdog import Hung, Watchdog

HUNG_S = 20.0  # within the ring, so that what was seen meanwhile still gets its clip
END = Step(0, -1)  # the step of a stream's last result

_MAX_WAITING = 8  # frames of one stream
_SHARE_OF_GPU = 0.1  # of its time, up to which extra frames are examined beside a game


@dataclass(frozen=True, slots=True, eq=False)
class Channel:
    """A stream puts steps in, and takes results out. Closing `steps` ends it."""

    steps: Backlog
    detectors: SampledDetectors
    known: KnownView = field(default_factory=KnownView)
    results: SimpleQueue[Examined] = field(default_factory=SimpleQueue)


class Examiner:
    def __init__(self, model: LoadedModel, batch_size: int = BATCH) -> None:
        self.batches = 0
        self.thread = threading.Thread(target=self._keep_examining, name="examine", daemon=True)
        self._model, self._batch_size = model, batch_size
        self._channels: list[Channel] = []
        self._wake, self._watchdog = threading.Event(), Watchdog("model")
        self._turn, self._rested_at_s = 0, 0.0
        self._is_stopped = False

    @property
    def is_on_gpu(self) -> bool:
        return self._model.provider() != "cpu"

    @property
    def is_rested(self) -> bool:
        """Whether the model has been idle for long enough since its last batch to spare a game."""
        return time.monotonic() >= self._rested_at_s

    def open(self, may_drop: bool) -> Channel:
        steps = Backlog(_MAX_WAITING if may_drop else None, self._wake)
        channel = Channel(steps, self._model.sampled_detectors())
        self._channels.append(channel)
        return channel

    def stop(self) -> None:
        self._is_stopped = True
        self._wake.set()

    def examine_batch(self) -> bool:
        """Returns False if no step was waiting."""
        channels = self._channels.copy()
        batch = self._gather(channels)
        for (channel, step), outcome in zip(batch, self._outcomes(batch), strict=True):
            if isinstance(outcome, str):
                examined = channel.detectors.feed(step, None)
                channel.results.put(replace(examined, failures=[outcome, *examined.failures]))
            else:
                channel.results.put(channel.detectors.feed(step, outcome))
        for channel in channels:
            if channel.steps.drained:
                self._channels.remove(channel)
                channel.results.put(channel.detectors.finish(END))
        self.batches += bool(batch)
        return bool(batch)

    def _keep_examining(self) -> None:
        while True:
            self._wake.clear()
            if self._is_stopped:
                self._watchdog.close()
                return
            if not self.examine_batch():
                self._wake.wait()

    def _gather(self, channels: list[Channel]) -> list[tuple[Channel, Step]]:
        """One step from each stream in turn, going on from where the last batch stopped."""
        batch: list[tuple[Channel, Step]] = []
        frames = empty = 0
        while frames < self._batch_size and empty < len(channels):
            self._turn = (self._turn + 1) % len(channels)
            step = channels[self._turn].steps.take()
            empty = 0 if step else empty + 1
            if step:
                batch.append((channels[self._turn], step))
                frames += step.frame is not None
        return batch

    def _outcomes(self, batch: list[tuple[Channel, Step]]) -> list[Prediction | str | None]:
        outcomes: list[Prediction | str | None]
        outcomes = [channel.known.prediction_for(step) for channel, step in batch]
        if not (
            new := [at for at, (_, step) in enumerate(batch) if step.frame and not outcomes[at]]
        ):
            return outcomes
        started_s = time.monotonic()
        for at, outcome in zip(new, self._predict([batch[at][1] for at in new]), strict=True):
            (channel, step), outcomes[at] = batch[at], outcome
            if isinstance(outcome, Prediction):
                channel.known.remember(step, outcome)
        self._rested_at_s = started_s + (time.monotonic() - started_s) / _SHARE_OF_GPU
        return outcomes

    def _predict(self, steps: list[Step]) -> list[Prediction | str]:
        """For each step's frame: the prediction, or a message that says why there is none."""
        try:
            return [*self._watchdog.call(lambda: self._model.examine(steps), HUNG_S)]
        except Hung:  # the other detectors' findings must not wait for it
            failure = (
                f"The detector has not answered for {HUNG_S:g} s. Until it does, frames "
                "count as not examined, and only freezes, hitches and the like are found. "
                "Start again, perhaps with --device cpu."
            )
        except Exception as error:  # noqa: BLE001 - the model's boundary
            if len(steps) > 1:  # one stream's frame must not fail the others'
                return [outcome for step in steps for outcome in self._predict([step])]
            failure = (
                f"The detector failed: {explain(error)}. Frames that it fails on count as not "
                "examined. Run `glitchwatch doctor`, or try --device cpu."
            )
        return [failure] * len(steps)
