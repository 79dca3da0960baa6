"""A worker process. It scans the files that it is given, a step at a time."""

import os
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from glitchwatch import __version__
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.runs.model import LoadedModel
from glitchwatch.scanning.archive.bundle import Load
from glitchwatch.scanning.archive.messages import Ready, Refusal, Setup, Task, Unreadable
from glitchwatch.scanning.archive.packing import pack, unpack
from glitchwatch.scanning.archive.reporting_run import ReportingRun
from glitchwatch.scanning.archive.worker_process import receive, send
from glitchwatch.scanning.file import scan_file

_STEP_S = 1.0  # a round trip through Dask takes a few hundredths of this

Reply = Callable[[object], Any]
"""Answers the last request, and waits for the next."""


def serve_parent(load: Load) -> None:
    """Talks over standard input and output, until the parent closes them or dies."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Libraries print on standard output. And on Windows, loading one waits for any read of
    # standard input to end.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    arrived: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        with suppress(EOFError, OSError):
            while True:
                arrived.put(receive(requests))
        os._exit(0)  # from here, since the scan may be stuck in a decoder

    def reply(answer: object) -> Any:
        send(replies, pack(answer))
        return unpack(arrived.get())

    threading.Thread(target=listen, name="listen", daemon=True).start()
    try:
        setup: Setup = unpack(arrived.get())
        setup.cores.confine()
        serve(setup, reply, load)
    except Exception as error:  # noqa: BLE001 - the parent quotes the last line
        # Python's own ending would abort, over the thread that is still reading.
        os.write(2, f"\n{type(error).__name__}: {error}\n".encode(errors="replace"))
        os._exit(1)


def serve(setup: Setup, reply: Reply, load: Load) -> None:
    try:
        model = _prepare(setup, load)
    except GlitchwatchError as error:
        reply(Refusal(str(error)))
        return
    task = reply(Ready())
    while True:
        task = reply(_scan(task, model, setup, reply) if _can_read(task) else Unreadable())


def _prepare(setup: Setup, load: Load) -> LoadedModel:
    if setup.version != __version__:
        raise GlitchwatchError(
            f"glitchwatch {__version__} was installed over {setup.version} during the scan. "
            "Run the command again."
        )
    if setup.samples and not any(map(_can_read, setup.samples)):
        raise GlitchwatchError(
            f"It cannot see the inputs, such as {setup.samples[0].path}. Mount them at the same "
            "path on every machine."
        )
    return setup.bundle.load(load)


def _can_read(task: Task) -> bool:
    return task.mark is None or task.mark.fits(task.path)


def _scan(task: Task, model: LoadedModel, setup: Setup, reply: Reply) -> object:
    run, due_s = ReportingRun(model, setup), time.monotonic() + _STEP_S

    def progress(share: float) -> bool:
        nonlocal due_s
        if run.has_pictures or time.monotonic() > due_s:
            reply(run.report(share))
            due_s = time.monotonic() + _STEP_S
        return True

    result = scan_file(run, task.path, task.number, setup.game, setup.build, progress, setup.fps)
    return run.report(1.0, result)
