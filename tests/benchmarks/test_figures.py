"""The benchmarks' own machinery. No figure is held to a time here."""

import json
import sys
from itertools import pairwise

import av
import numpy as np
import psutil
import pytest

from benchmarks.endurance import flatness
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.doctor.benchmark import footage, rows
from glitchwatch.doctor.benchmark.child import Usage, started, timed
from glitchwatch.doctor.benchmark.figures import MB, Figure


def failing(_):
    raise GlitchwatchError("There is no screen.")


def sound(bench):
    assert bench.device == "cpu"
    yield Figure("slow", np.float32(6), "s", "ffmpeg", 1.0, at_most=5)
    yield Figure("rate", np.int64(5), "frames/s", at_least=5)


def test_doctor_gives_each_figure_and_goes_on_past_a_row_that_fails(run, monkeypatch):
    monkeypatch.setattr(rows, "ROWS", {"agent": failing, "scan": sound})
    words = "doctor", "--benchmark", "--device", "cpu"
    error, slow, rate = map(json.loads, run(*words, "--json").out.splitlines())
    assert error == {"row": "agent", "error": "There is no screen."}
    assert (slow["row"], slow["ratio"], slow["met"], rate["met"]) == ("scan", 6, False, True)
    _, error, slow, rate = (" ".join(line.split()) for line in run(*words).out.splitlines())
    assert error == "agent not measured: There is no screen."
    assert slow == "scan slow 6 s <= 5 MISSED ffmpeg: 1 (x6.00)"
    assert rate == "scan rate 5 frames/s >= 5 met"


def test_doctor_fails_if_nothing_can_be_measured(run, monkeypatch):
    monkeypatch.setattr(rows, "ROWS", {"agent": failing})
    run("doctor", "--benchmark", code=2)
    assert "absent" in run("doctor", "--benchmark", "--model", "absent", code=2).err


def test_a_child_is_measured_and_never_left_behind():
    script = 'held = b"x" * 50_000_000; print(\'{"event": "up"}\', flush=True); import time;'
    with started([sys.executable, "-S", "-c", f"{script} time.sleep(600)"]) as child:
        child.event("up")
        usage = child.usage()
    assert 50 * MB < usage.memory_bytes < 100 * MB
    assert usage.threads == 1
    assert not psutil.pid_exists(child._seen.pid)


def test_a_child_that_fails_gives_its_reason_and_no_figure():
    with pytest.raises(GlitchwatchError, match=r"exited 1.*no model"):
        timed([sys.executable, "-S", "-c", "raise SystemExit('no model')"])


@pytest.mark.parametrize("leak", [None, 0, 1, 2])
def test_a_leak_is_told_from_warming_up_and_from_peaks(leak):
    usages = []
    for second in range(3600):
        levels = [300 + min(second, 200) + 100 * (second % 15 == 0), 12 + second % 60 // 58, 30]
        if leak is not None:
            levels[leak] += second // (30, 600, 600)[leak]
        usages.append(Usage(second, 0, levels[0] * MB, *levels[1:]))
    assert [figure.met for figure in flatness(usages)] == [index != leak for index in range(3)]


def test_a_repeated_recording_runs_on_in_time(tmp_path, monkeypatch):
    monkeypatch.setattr(footage, "FULL_HD", (64, 36))
    with av.open(str(footage.recording(tmp_path, 1, 3))) as container:
        times_s = [frame.time for frame in container.decode(video=0)]
    assert [b - a for a, b in pairwise(times_s)] == pytest.approx([1 / 30] * 89)
