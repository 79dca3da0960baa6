"""A live stream's recording, on a thread of its own, so that the encoder holds up nothing else."""

import threading
from collections import deque
from collections.abc import Callable, Sequence

from glitchwatch.core.errors import explain
from glitchwatch.core.incident import Incident
from glitchwatch.pipeline.steps import Step
from glitchwatch.runs.backlog import Backlog
from glitchwatch.runs.jobs import Job
from glitchwatch.runs.recorder import Recorder
from glitchwatch.runs.run import Run

_MAX_WAITING = 120  # frames


class LiveRecording:
    def __init__(self, run: Run, recorder: Recorder, save: Callable[[Job], None]) -> None:
        self.recorder, self._run, self._save = recorder, run, save
        self._wake = threading.Event()
        self.steps = Backlog(_MAX_WAITING, self._wake)
        self._incidents: deque[Incident] = deque()
        self.thread = threading.Thread(target=self._keep_recording, name="record", daemon=True)

    @property
    def lost_frames(self) -> int:
        return self.steps.dropped + self.recorder.failures

    def record(self, step: Step) -> None:
        self.steps.put(step)

    def track(self, incidents: Sequence[Incident]) -> None:
        self._incidents += incidents
        self._wake.set()

    def close(self) -> None:
        """The thread ends once every incident is handed over."""
        self.steps.close()

    def work(self) -> bool:
        """Record one step, and hand over what is due. Returns whether there was a step."""
        if step := self.steps.take():
            self.recorder.record(step)
        self._hand_over(stream_ended=False)
        return step is not None

    def finish(self) -> None:
        self._hand_over(stream_ended=True)

    def _keep_recording(self) -> None:
        while True:
            self._wake.clear()
            if self.steps.drained:
                self.finish()
                return
            if not self.work():
                self._wake.wait()

    def _hand_over(self, stream_ended: bool) -> None:
        try:
            while self._incidents:
                self.recorder.track(self._incidents.popleft())
            for job in self.recorder.due(stream_ended):
                self._save(job)
        except Exception as error:  # noqa: BLE001 - the thread's boundary
            text = f"An incident cannot be saved: {explain(error)}. Please report this."
            self._run.warn_once("recorder", text)
