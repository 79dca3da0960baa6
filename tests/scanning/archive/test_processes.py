"""Real worker processes, and real signals."""

import os
import signal
import sys

import numpy as np
import psutil
import pytest

from glitchwatch.scanning.archive import worker_process
from glitchwatch.scanning.archive.backend import LocalBackend
from glitchwatch.scanning.archive.packing import pack, unpack
from glitchwatch.scanning.archive.worker_process import WorkerLost, WorkerProcess
from glitchwatch.system.cores import Share
from tests.cli.programs import PATIENCE_S, started
from tests.scanning.archive.rig import has_ended, kept, records, until, without_ids, workers_of

STILLS = "in/b.png", "in/c.png"


def mine():
    return workers_of(os.getpid())


def test_sigkill_leaves_no_process_and_the_scan_goes_on_from_there(
    scan, threads, magenta_model, tmp_path
):
    command = "scan", *["in/a.mkv"] * 50, "--model", magenta_model, "--device", "cpu", "--jobs", 1
    out = tmp_path / "glitchwatch-out"
    with started(*command, cwd=tmp_path) as client:
        until(lambda: records(out))
        (process,) = psutil.Process(client.pid).children(recursive=True)
    until(lambda: has_ended(process))
    done = max(record["source"]["stream"] for record in records(out))
    assert scan(*["in/a.mkv"] * done, "--jobs", 1)[0] == 1
    incidents, (run,) = kept(out)
    assert [found["end_s"] for found in incidents] == [1.5, 20.0] * done
    assert (run["incidents"], len(run["streams"])) == (2 * done, done)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_request_to_stop_leaves_no_process(scan, monkeypatch, number):
    exchange, groups = WorkerProcess.exchange, {}

    def stop(self, request):
        groups.update({process: os.getpgid(process.pid) for process in until(mine)})
        os.kill(os.getpid(), number)
        return exchange(self, request)

    monkeypatch.setattr(WorkerProcess, "exchange", stop)
    code, _, errors = scan("in", "--jobs", 1)
    ((process, group),) = groups.items()
    assert (code, "Run the same command again" in errors, process.is_running()) == (2, True, False)
    assert group != os.getpgrp()  # so a terminal's Ctrl-C does not look like a crash


def test_a_killed_process_is_replaced_and_keeps_to_its_cores(scan, tmp_path, monkeypatch):
    exchange, killed = WorkerProcess.exchange, []
    monkeypatch.setattr(LocalBackend, "cores", lambda *_: Share(999, 1000))

    def kill_once(self, request):
        if b"c.png" in request and not killed:
            (process,) = mine()
            killed.append(process.cpu_affinity())
            process.kill()
        return exchange(self, request)

    monkeypatch.setattr(WorkerProcess, "exchange", kill_once)
    plain, spread = scan(*STILLS, "--out", "plain"), scan(*STILLS, "--out", "out", "--jobs", 1)
    assert (spread[0], without_ids(spread[1])) == (1, without_ids(plain[1]))
    assert ("killed by SIGKILL. Trying again." in spread[2], mine()) == (True, [])
    assert kept(tmp_path / "out") == kept(tmp_path / "plain")
    assert killed == [psutil.Process().cpu_affinity()[-1:]]


@pytest.mark.parametrize(
    ("count", "shares"),
    [(1, [[2, 3, 6, 7]]), (3, [[2], [3], [6, 7]]), (5, [[2], [2], [3], [6], [7]])],
)
def test_shares_cover_the_cores_and_overlap_only_if_they_must(count, shares):
    assert [Share(index, count).of([2, 3, 6, 7]) for index in range(count)] == shares


@pytest.mark.parametrize(
    ("program", "reason"),
    [
        ("import time; time.sleep(900)", "it stopped responding"),
        ("import sys; sys.exit('no libGL')", "it exited with status 1: no libGL"),
    ],
)
def test_a_process_that_hangs_or_ends_is_lost(tmp_path, monkeypatch, program, reason):
    (tmp_path / "unwell.py").write_text(program)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setattr(
        worker_process, "_REPLY_TIMEOUT_S", 0.1 if "sleep" in program else PATIENCE_S
    )
    with pytest.raises(WorkerLost, match=reason):
        WorkerProcess("unwell").exchange(b"")


def test_a_stored_reply_cannot_name_a_program():
    honest = pack(("pixels", np.eye(2, dtype=np.float32), b"\0"))
    assert unpack(honest)[1].tolist() == [[1, 0], [0, 1]]
    for name in ("subprocess:Popen", "glitchwatch.scanning.archive.worker_process:WorkerProcess"):
        text = f'["object", "{name}", ["dict", {{}}]]'.encode()
        with pytest.raises(ValueError, match="not a value"):
            unpack(len(text).to_bytes(8, "little") + text)
