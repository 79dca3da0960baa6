"""A real scheduler and workers on loopback."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import psutil
import pytest
from distributed import LocalCluster

from glitchwatch.scanning.archive import cluster, worker, worker_process
from glitchwatch.scanning.archive.pool import WorkerPool
from glitchwatch.scanning.archive.saver import ReportSaver
from tests.cli.programs import PATIENCE_S, json_lines
from tests.scanning.archive.rig import has_ended, kept, records, until, without_ids, workers_of

STILLS = "in/b.png", "in/c.png"


@pytest.fixture
def dask(tmp_path, monkeypatch):
    """Its scheduler, and the workers that `scale` adds, are in this process."""
    monkeypatch.setattr(cluster, "_CONNECT_S", 60)  # on a busy machine
    with LocalCluster(
        n_workers=0,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        memory_limit=0,
        local_directory=str(tmp_path / "dask"),
    ) as made:
        yield made


@pytest.fixture
def cheap(monkeypatch, threads):
    """Dask's workers in this process start threads in place of processes."""
    monkeypatch.setattr(worker_process, "WorkerProcess", threads)
    monkeypatch.setattr(worker, "_STEP_S", 1)
    return threads


def add_workers(dask, count=1):
    dask.scale(count)
    until(lambda: len(dask.scheduler.workers) == count)


@contextmanager
def separate_worker(dask, folder):
    """With a working directory of its own."""
    folder.mkdir()
    command = sys.executable, "-m", "distributed.cli.dask_worker", dask.scheduler_address
    options = "--nthreads=1", "--no-nanny", "--host=127.0.0.1", "--no-dashboard"
    options += "--dashboard-address=127.0.0.1:0", f"--local-directory={folder}"
    with subprocess.Popen([*command, *options], cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            until(lambda: dask.scheduler.workers)
            yield psutil.Process(process.pid)
        finally:
            process.kill()


def test_a_cluster_gives_what_a_plain_scan_gives_though_a_worker_is_killed(
    scan, dask, tmp_path, monkeypatch
):
    (tmp_path / "in" / "broken.mp4").write_bytes(b"not a video")
    (tmp_path / "game.toml").write_text("format = 1\n[clips]\nbefore_s = 1\n")
    command = "in", "missing.png", "--profile", "game.toml", "--json"
    plain = scan(*command, "--out", "plain")
    take, orphans = ReportSaver.take, []

    def kill_once_half_saved(self, report):
        outcome = take(self, report)
        if records(tmp_path / "out") and not orphans:
            orphans.extend(workers_of(first.pid))
            first.kill()
            threading.Thread(target=dask.scale, args=[1]).start()
        return outcome

    monkeypatch.setattr(ReportSaver, "take", kill_once_half_saved)
    with separate_worker(dask, tmp_path / "elsewhere") as first:
        code, output, errors = scan(*command, "--out", "out", "--cluster", dask.scheduler_address)
    assert (code, without_ids(output)) == (2, without_ids(plain[1]))
    assert "it left the cluster. Trying again." in errors
    assert kept(tmp_path / "out") == kept(tmp_path / "plain")
    until(lambda: has_ended(orphans[0]) and not workers_of(os.getpid()))


def test_a_worker_of_another_version_is_refused(scan, dask, monkeypatch):
    add_workers(dask)
    monkeypatch.setattr("glitchwatch.__version__", "0.0.1")
    code, output, errors = scan(*STILLS, "--cluster", dask.scheduler_address)
    assert (code, output, "It has glitchwatch 0.0.1. Install" in errors) == (2, "", True)


def test_a_worker_that_cannot_see_the_inputs_is_left_out(scan, dask, cheap, monkeypatch):
    add_workers(dask, 2)
    asked, sees, refused = {}, worker._can_read, threading.Event()

    def second_sees(task):
        is_second = asked.setdefault(threading.current_thread(), len(asked)) > 0
        return is_second and refused.wait(PATIENCE_S) and sees(task)

    monkeypatch.setattr(worker, "_can_read", second_sees)
    monkeypatch.setattr(
        WorkerPool, "_reject", lambda *a, refuse=WorkerPool._reject: refuse(*a) or refused.set()
    )
    code, output, errors = scan(*STILLS, "--cluster", dask.scheduler_address)
    assert (code, "Scanned 2 of 2" in output, errors.count("cannot see the inputs")) == (1, True, 1)


def test_a_file_that_is_another_for_the_workers_gets_its_own_error(scan, dask, cheap, inputs):
    add_workers(dask)
    cheap.before_step = lambda name: name == "b.png" and (inputs / name).write_bytes(b"other")
    code, output, _ = scan(*STILLS, "--json", "--cluster", dask.scheduler_address)
    unseen, clean = json_lines(output)
    assert (code, "no worker can read it" in unseen["error"], clean["glitch"]) == (2, True, False)


def test_a_scheduler_that_goes_ends_the_scan(scan, dask, cheap, monkeypatch):
    add_workers(dask)
    monkeypatch.setattr(ReportSaver, "take", lambda *_: dask.sync(dask.scheduler.close) and None)
    code, _, errors = scan("in/a.mkv", "--cluster", dask.scheduler_address)
    dask.scheduler_comm = None  # or closing it would wait half a minute for the scheduler
    assert (code, "has gone. The same command" in errors) == (2, True)


def test_a_scheduler_with_no_workers_says_so(scan, dask, monkeypatch):
    monkeypatch.setattr(cluster, "_FIRST_WORKER_S", 0)
    code, output, errors = scan("in", "--cluster", dask.scheduler_address)
    assert (code, output, "has no workers. Start some" in errors) == (2, "", True)


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{}", "nonsense://127.0.0.1:{}", ""])
def test_an_address_with_no_scheduler_says_so(scan, monkeypatch, address):
    monkeypatch.setattr(cluster, "_CONNECT_S", 0.1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        code, output, errors = scan("in", "--cluster", address.format(deaf.getsockname()[1]))
    assert (code, output, errors.count("\n"), "--cluster" in errors) == (2, "", 1, True)


def test_only_a_cluster_needs_dask(scan, threads, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    code, _, errors = scan(*STILLS, "--cluster", "tcp://127.0.0.1:1")
    assert (code, "`cluster` extra" in errors) == (2, True)
    assert scan(*STILLS, "--jobs", 1)[0] == 1
