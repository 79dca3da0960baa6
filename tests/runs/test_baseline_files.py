"""What goes into a baseline, and what may replace one."""

import io
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from glitchwatch.daemon.stream import LiveStream
from glitchwatch.detectors.baseline.file import BaselineWriter, RunEntry, count_views
from glitchwatch.detectors.baseline.locator import Locator
from glitchwatch.pipeline.pipeline import Pipeline
from glitchwatch.runs.baseline_saver import BaselineSaver
from glitchwatch.runs.baseline_sources import BaselineSources, add_footage
from glitchwatch.runs.examiner import Examiner
from tests.daemon.rig import make_run
from tests.daemon.test_overload import ORIGIN
from tests.detectors.baseline.tours import BUILDS, baseline_bytes, baseline_of, pan
from tests.glitchify.test_command import write_video
from tests.pipeline.scene import ns


def save(target, compared, seconds, has_regression=False):
    saver = BaselineSaver(target, BaselineSources.of([compared], None))
    take = saver.add_stream(RunEntry())
    for frame in pan(seconds, fps=2):
        take(frame)
    return saver.save(False, has_regression, coverage=1)


def test_a_regression_is_not_saved_into_the_folder_that_it_was_compared_with(tmp_path):
    notice = save(tmp_path / "tonight.baseline", tmp_path, 1, has_regression=True)
    assert [path.name for path in tmp_path.iterdir()] == ["tonight.baseline.new"]
    assert "is not written" in notice.text


@pytest.mark.parametrize(("seconds", "views"), [(1, 6), (2, 4)])
def test_a_far_shorter_run_does_not_replace_its_baseline(tmp_path, monkeypatch, seconds, views):
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "good.baseline").write_bytes(baseline_bytes(pan(3)))
    save(Path("~/good.baseline"), Path("~/good.baseline"), seconds)
    assert count_views(tmp_path / "good.baseline") == views


def test_what_is_scanned_is_left_out_of_a_baseline_folder(tmp_path):
    good, new = (Path(shutil.copy(BUILDS / f"{n}.mp4", tmp_path)) for n in ("good-1", "no-ball"))
    assert BaselineSources.of([tmp_path], None, [new]).files() == ([], [good])


def test_a_frame_that_a_video_holds_is_kept(tmp_path):
    pictures = [frame.pixels for frame in pan(3, fps=1)]
    write_video(tmp_path / "a.mkv", pictures, [0, 200, 3000])
    add_footage(writer := BaselineWriter(io.BytesIO()), tmp_path / "a.mkv", RunEntry(), None)
    assert [view.time_s for view in writer.views] == [0, 0.5, 3]


def test_a_frame_that_a_video_holds_is_compared_for_as_long():
    first, second = pan(2, fps=1)
    pipeline = Pipeline(locator=Locator(baseline_of(pan(2))))
    pipeline.feed(first)
    steps = pipeline.feed(replace(second, time_ns=ns(4))).examine
    assert sum(step.match.length_ns for step in steps if step.match) >= ns(3.5)


def test_a_live_frame_that_stays_on_show_is_kept(tmp_path):
    run, (first, menu) = make_run(tmp_path / "out"), pan(2, fps=1)
    run.baseline_saver = BaselineSaver(tmp_path / "good.baseline", None)
    stream = LiveStream(run, ORIGIN, Examiner(run.model), [].append)
    stream.feed(first)
    stream.feed(replace(menu, time_ns=ns(0.2)))
    stream.route(stream.pipeline.wait(ns(1)))
    assert "2 views" in run.baseline_saver.save(False, False, coverage=1).text
