"""Workers as threads, and the means to compare one scan with another."""

import json
import queue
import re
import threading
import time
from contextlib import suppress

import psutil

from glitchwatch.runs.loading import load_model
from glitchwatch.scanning.archive.messages import Task
from glitchwatch.scanning.archive.packing import pack, unpack
from glitchwatch.scanning.archive.worker import serve
from glitchwatch.scanning.archive.worker_process import WorkerLost
from glitchwatch.store.folders import Store
from tests.cli.programs import PATIENCE_S


class Threads:
    def __init__(self):
        self.read = []  # the name of each file that a worker was given
        self.before_step = lambda name: None  # may raise WorkerLost

    def __call__(self, module):
        return _Thread(self)


class _Thread:
    def __init__(self, threads):
        self._threads, self._name = threads, None
        self._requests, self._replies = queue.SimpleQueue(), queue.SimpleQueue()
        threading.Thread(target=self._serve, daemon=True).start()

    def exchange(self, request):
        if isinstance(task := unpack(request), Task):
            self._name = task.path.name
            self._threads.read.append(self._name)
        self._threads.before_step(self._name)
        self._requests.put(request)
        if not (reply := self._replies.get()):
            raise WorkerLost("its thread ended")
        return reply

    def close(self):
        self._requests.put(None)

    def _serve(self):
        try:
            with suppress(SystemExit):
                serve(self._next(), self._reply, load_model)
        finally:
            self._replies.put(None)

    def _reply(self, answer):
        self._replies.put(pack(answer))
        return self._next()

    def _next(self):
        if (request := self._requests.get()) is None:
            raise SystemExit
        return unpack(request)


def without_ids(text):
    text = re.sub(r'"issue": "\w+"', "ISSUE", text)
    return re.sub(r"[\w-]+[/\\]+incidents[/\\]+\d{8}-\d{6}-[0-9a-f]{8}", "FOLDER", text)


def kept(out):
    """All that was saved, but for ids and times of day. Issues are numbered as they come."""
    store, issues, incidents = Store(out), {}, []
    for saved in store.listing().incidents:
        fields = saved.record.model_dump(exclude={"id", "run", "wall_time"})
        files = {path.name: path.read_bytes() for path in saved.folder.glob("*.[pjm][np][g4]")}
        incidents.append({**fields, "files": files})
    incidents.sort(key=lambda fields: (fields["source"]["stream"], fields["start_s"]))
    for fields in incidents:
        fields["issue"] = issues.setdefault(fields["issue"], len(issues))
    runs = [
        run.model_dump(exclude={"id", "started", "ended"}) | {"seen_before": len(run.seen_before)}
        for run in store.runs().runs
    ]
    return incidents, runs


def records(out):
    return [json.loads(path.read_bytes()) for path in out.glob("incidents/*/incident.json")]


def until(condition):
    deadline_s = time.monotonic() + PATIENCE_S / 5
    while not (value := condition()):
        assert time.monotonic() < deadline_s
        time.sleep(0.02)
    return value


def workers_of(pid):
    found = []
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            if process.cmdline()[-1:] == ["glitchwatch.scanning.archive"]:
                found.append(process)
    return found


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
