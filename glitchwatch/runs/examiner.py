"""The one thread that runs the still model and the sampled detectors, for every stream in turn."""

import threading
from dataclasses import dataclass, field, replace
from queue import SimpleQueue

from glitchwatch.core.errors import explain
from glitchwatch.core.prediction import Prediction
from glitchwatch.detectors.still.ensemble import BATCH
from glitchwatch.pipeline.sampled import SampledDetectors
from glitchwatch.pipeline.steps import Examined, Step
from glitchwatch.runs.backlog import Backlog
from glitchwatch.runs.model import LoadedModel
from glitchwatch.system.watchdog import Hung, Watchdog

HUNG_S = 20.0  # within the ring, so that what was seen meanwhile still gets its clip
END = Step(0, -1)  # the step of a stream's last result

_MAX_WAITING = 8  # frames of one stream


@dataclass(frozen=True, slots=True, eq=False)
class Channel:
    """A stream puts steps in, and takes results out. Closing `steps` ends it."""

    steps: Backlog
    detectors: SampledDetectors
    results: SimpleQueue[Examined] = field(default_factory=SimpleQueue)


class Examiner:
    def __init__(self, model: LoadedModel, batch_size: int = BATCH) -> None:
        self.batches = 0
        self.thread = threading.Thread(target=self._keep_examining, name="examine", daemon=True)
        self._model, self._batch_size = model, batch_size
        self._channels: list[Channel] = []
        self._wake, self._watchdog = threading.Event(), Watchdog("model")
        self._turn = 0
        self._is_stopped = False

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
        predictions = self._predict([step for _, step in batch])
        for (channel, step), outcome in zip(batch, predictions, strict=True):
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

    def _predict(self, steps: list[Step]) -> list[Prediction | str | None]:
        """For each step with a frame: the prediction, or a message that says why there is none."""
        if not any(step.frame for step in steps):
            return [None] * len(steps)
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
        return [failure if step.frame else None for step in steps]
