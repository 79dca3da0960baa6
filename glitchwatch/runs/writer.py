"""The one thread that writes to the disk, so that a slow disk holds up nothing else."""

import threading

from glitchwatch.runs.jobs import Draft, Job, Publish
from glitchwatch.runs.run import Run
from glitchwatch.runs.saver import TOO_SLOW
from glitchwatch.store.machine import this_system

MAX_BYTES = 256 << 20  # of pictures and packets waiting for the disk


class Writer:
    def __init__(self, run: Run) -> None:
        self.thread = threading.Thread(target=self._keep_writing, name="write", daemon=True)
        self._run = run
        self._jobs: dict[tuple[type, str], Job] = {}  # a newer end replaces one still waiting
        self._changed = threading.Condition()
        self._stopped = False

    def put(self, job: Job) -> None:
        with self._changed:
            waiting = sum(map(_size_bytes, self._jobs.values()))
            if isinstance(job, Draft) and waiting + _size_bytes(job) > MAX_BYTES / 8:
                job = job.pending  # whole incidents need the room more
            if isinstance(job, Publish) and waiting and waiting + _size_bytes(job) > MAX_BYTES:
                assert self._run.saver
                self._run.saver.give_up(job, TOO_SLOW)
                return
            id_ = job.record.id if isinstance(job, Draft | Publish) else job.id
            self._jobs[type(job), id_] = job
            self._changed.notify()

    def stop(self) -> None:
        """The thread ends once it has done every job."""
        with self._changed:
            self._stopped = True
            self._changed.notify()

    def _keep_writing(self) -> None:
        self._run.begin()
        this_system()  # can take a second, which the first incident should not wait for
        while job := self._next():
            self._run.save(job)
            del job  # it holds raw frames, and the next may be hours away

    def _next(self) -> Job | None:
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._stopped)
            return self._jobs.pop(next(iter(self._jobs))) if self._jobs else None


def _size_bytes(job: Job) -> int:
    if not isinstance(job, Draft | Publish):
        return 0
    frames = (job.incident.worst, job.incident.before) if job.incident else ()
    packets = job.clip.packets if isinstance(job, Publish) and job.clip else ()
    timeline = job.timeline if isinstance(job, Publish) else None
    return (
        sum(frame.pixels.nbytes for frame in frames if frame)
        + sum(len(packet.data) for packet in packets)
        + (timeline.size_bytes() if timeline else 0)
    )
