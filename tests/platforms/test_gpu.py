"""The shipped models and the benchmark, on the stand-in for a card."""

import os
from dataclasses import replace

import pytest

from benchmarks import gpu
from glitchwatch.capture.files.search import read_picture
from glitchwatch.core.device import Device
from glitchwatch.detectors.still import gpu_front_end
from glitchwatch.detectors.still.second_stage import SHIPPED, GpuSecondStage, shipped_stage
from glitchwatch.doctor.benchmark.figures import Bench, measure
from glitchwatch.profiles.profile import Profile
from tests.capture.fake_card import decode_on_a_fake_card
from tests.conftest import DATA
from tests.daemon.rig import until
from tests.detectors.fake_gpu import card_fixture  # noqa: F401
from tests.pipeline.scene import predicted


def test_the_second_stage_judges_through_a_reset_and_keeps_the_cpus_features(card):
    broken, said = read_picture(DATA / "regression" / "fault-torcs-texture_garbage.webp"), []
    question = broken, predicted(0.3, "shapes"), Profile()
    stage, cpu = GpuSecondStage(SHIPPED, Device.DIRECTML, said.append), shipped_stage()
    expected = cpu.judge(*question)
    card.uploads.clear()
    assert (stage.backbone.patches(broken) == cpu.backbone.patches(broken)).all()
    judged = stage.judge(*question)
    assert (judged.glitch, judged.kind, card.uploads) == (True, expected.kind, [["picture"]])
    assert judged.margin == pytest.approx(expected.margin, abs=1)
    card.reset()
    assert [stage.judge(*question).score for _ in range(2)] == [expected.score] * 2
    card.is_up = True
    until(stage.gpu.is_ready)
    assert stage.judge(*question).score == judged.score
    assert len(said) == 1 and "The second stage runs on the CPU for now" in said[0]


def test_the_benchmark_runs_to_its_end(card, monkeypatch, tmp_path):
    monkeypatch.setattr(gpu, "SIZE", (640, 360))
    monkeypatch.setattr(gpu, "WARM_UP_RUNS", 0)
    monkeypatch.setattr(gpu_front_end, "_RUNS_WORTH_A_SESSION", 1)
    decode_on_a_fake_card(monkeypatch)
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 100 >>used\ncat used\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    card.lacks = "Erf"
    outcomes = list(measure({"gpu": gpu.figures}, Bench(tmp_path, short=True)))
    assert [outcome.error for outcome in outcomes if outcome.error] == []
    figures = {outcome.figure.measure: outcome.figure for outcome in outcomes}
    missed = {name for name, each in figures.items() if each.met is False and "360p" not in name}
    assert missed == {"graphs that use the CPU"}
    assert figures["graphs that use the CPU"].value == 2  # the second stage's
    assert figures["both stages: other verdicts"].met
    assert round(figures["memory of the card, added"].value) == 105
    assert max(map(len, card.uploads)) == gpu_front_end.BATCH


def test_a_verdict_that_differs_fails_the_benchmark():
    clear = predicted(0.99)
    wrong, *_ = gpu.compared("stage", [replace(clear, glitch=False)], [clear], gpu.FIRST_TIE)
    assert wrong.met is False
