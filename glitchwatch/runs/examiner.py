"""The one thread that runs the detector, on batches drawn from every stream in turn."""

import threading
from collections.abc import Callable

from glitchwatch.core.finding import Finding
from glitchwatch.daemon.stream import Stream
from glitchwatch.detectors.still.ensemble import BATCH
from glitchwatch.pipeline.steps import Step
from glitchwatch.runs.run import Run, explain
from glitchwatch.system.watchdog import Hung, Watchdog

HUNG_S = 20.0  # within the ring, so that what was seen meanwhile still gets its clip


class Examiner:
    def __init__(self, run: Run, streams: Callable[[], list[Stream]]) -> None:
        self.wake = threading.Event()
        self.batches = 0
        self.thread = threading.Thread(target=self._keep_examining, name="examine", daemon=True)
        self._run, self._streams = run, streams
        self._turn = 0
        self._stopped = False

    def stop(self) -> None:
        self._stopped = True
        self.wake.set()

    def _keep_examining(self) -> None:
        self._watchdog = Watchdog("detect")
        while True:
            self.wake.clear()
            if self._stopped:
                self._watchdog.close()
                return
            if not self._examine_batch():
                self.wake.wait()

    def _examine_batch(self) -> bool:
        streams = self._streams()
        batch = self._gather(streams)
        findings = self._examine([step for _, step in batch])
        for (stream, step), finding in zip(batch, findings, strict=True):
            stream.conclude(step, finding)
        for stream in streams:
            if stream.to_examine.drained:
                stream.conclude_last()
        for reason in self._run.model.passed_over():
            self._run.complain("provider", reason)
        self.batches += bool(batch)
        return bool(batch)

    def _gather(self, streams: list[Stream]) -> list[tuple[Stream, Step]]:
        """One step from each stream in turn, going on from where the last batch stopped."""
        batch: list[tuple[Stream, Step]] = []
        frames = empty = 0
        while frames < BATCH and empty < len(streams):
            self._turn = (self._turn + 1) % len(streams)
            step = streams[self._turn].to_examine.take()
            empty = 0 if step else empty + 1
            if step:
                batch.append((streams[self._turn], step))
                frames += step.frame is not None
        return batch

    def _examine(self, steps: list[Step]) -> list[Finding | None]:
        if not any(step.frame for step in steps):
            return [None] * len(steps)
        try:
            return self._watchdog.call(lambda: self._run.model.examine(steps), HUNG_S)
        except Hung:  # the every-frame detectors' sightings must not wait for it
            self._run.complain(
                "detector",
                f"The detector has not answered for {HUNG_S:g} s. Until it does, frames "
                "count as not examined, and only faults over time, such as a freeze, are found. "
                "Start again, perhaps with --device cpu.",
            )
            return [None] * len(steps)
        except Exception as error:  # noqa: BLE001 - the detector's boundary
            if len(steps) > 1:  # one stream's frame must not fail the others'
                return [finding for step in steps for finding in self._examine([step])]
            self._run.complain(
                "detector",
                f"The detector failed: {explain(error)}. Frames that it fails on count as not "
                "examined. Run `glitchwatch doctor`, or try --device cpu.",
            )
            return [None]
