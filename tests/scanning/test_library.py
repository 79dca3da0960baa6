"""`glitchwatch.scan` and `glitchwatch.Detector`, as docs/extend.md describes them."""

import json
import subprocess
import sys
import threading
import time
from dataclasses import asdict, replace
from importlib.metadata import EntryPoint

import pytest
from PIL import Image

import glitchwatch
from glitchwatch.daemon.listener import ANY_FREE_PORT
from glitchwatch.daemon.server import Settings
from glitchwatch.detectors import plugins
from glitchwatch.detectors.stalls.freeze import Freeze
from glitchwatch.detectors.still.detector import StillDetector
from glitchwatch.issues import DISMISSED, list_issues, set_status
from glitchwatch.scanning.file import scan_file
from glitchwatch.store.folders import Store
from glitchwatch.system import entry_points
from tests.cli.programs import write_magenta_model, write_video
from tests.daemon.rig import Rig, make_run, stopping
from tests.pipeline.scene import MagentaModel, frames, number_in, picture


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("footage")
    write_magenta_model(made / "magenta.onnx")
    write_video(made / "glitch.mp4", frames(3, [range(30, 60)]))
    write_video(made / "clean.mp4", frames(6))
    return made


@pytest.fixture
def scan(folder):
    def call(name, *arguments, **options):
        return glitchwatch.scan(folder / name, *arguments, model=folder / "magenta.onnx", **options)

    return call


@pytest.fixture
def installed(monkeypatch):
    def install(value):
        entry = EntryPoint("own", value, entry_points.GROUP)
        monkeypatch.setattr(entry_points, "entry_points", lambda group: [entry])
        entry_points.installed_detectors.cache_clear()

    yield install
    entry_points.installed_detectors.cache_clear()


class Numbered(glitchwatch.Detector):
    kinds = ("copy", "never")

    def feed(self, sample):
        if number_in(sample.frame.rgb()) // 30 in (1, 4):
            yield sample.finding("copy", (0, 0, 0.5, 0.5), score=0.7)


class SlowModel(MagentaModel):
    def examine(self, pictures):
        time.sleep(0.02)
        return super().examine(pictures)


def detector(feed):
    return type(
        "Broken", (glitchwatch.Detector,), {"kinds": ("own",), "feed": feed, "__module__": __name__}
    )


def test_importing_it_loads_nothing_else():
    code = "import glitchwatch, sys; print(*{n.split('.')[0] for n in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "glitchwatch" in loaded and not {"numpy", "cv2", "pydantic"} & {*loaded.split()}
    assert all(getattr(glitchwatch, name) for name in glitchwatch.__all__)


def test_it_gives_the_commands_fields_and_saves_only_if_asked(
    scan, folder, run, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (incident,) = scan("glitch.mp4").incidents
    assert (incident.folder, list(tmp_path.iterdir())) == (None, [])
    flags = "--model", folder / "magenta.onnx", "--json", "--no-save"
    (fields,) = json.loads(run("scan", folder / "glitch.mp4", *flags, code=1).out)["incidents"]
    assert fields.items() <= (asdict(incident) | {"box": list(incident.box)}).items()
    (saved,) = scan("glitch.mp4", out=tmp_path / "out").incidents
    assert (saved.folder / "clip.mp4").is_file() and saved.issue
    assert not scan("clean.mp4").glitch


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("gone.mp4", {}, "gone.mp4"),
        ("still.mp4", {}, "cannot be called clean"),
        ("clean.mp4", {"baseline": "good.mp4"}, "baseline"),
        ("clean.mp4", {"device": "abacus"}, "abacus"),
        ("clean.mp4", {"detectors": [int]}, "subclass of glitchwatch.Detector"),
    ],
)
def test_what_proves_nothing_raises(scan, folder, name, options, cause):
    write_video(
        folder / "still.mp4", [glitchwatch.Frame(picture(), n * 10**9, n) for n in range(4)]
    )
    with pytest.raises(glitchwatch.GlitchwatchError, match=cause):
        scan(name, **options)


def test_a_studios_kind_is_one_issue_which_can_be_dismissed(scan, tmp_path):
    first, second = scan("clean.mp4", out=tmp_path, detectors=[Numbered]).incidents
    assert (first.kind, first.box, first.issue) == ("copy", (0, 0, 0.5, 0.5), second.issue)
    assert (first.start_s, first.end_s, second.start_s) == pytest.approx((1, 1.8, 4), abs=0.01)
    assert (first.folder / "before.jpg").is_file()
    set_status(Store(tmp_path), list_issues(Store(tmp_path)).issues[0], DISMISSED)
    assert not scan("clean.mp4", out=tmp_path, build="2", detectors=[Numbered]).incidents


@pytest.mark.parametrize(("setting", "count"), [("true", 2), ("false", 0), ('"low"', 0)])
def test_a_profile_knows_an_installed_kind(scan, installed, tmp_path, setting, count):
    installed(f"{__name__}:Numbered")
    (profile := tmp_path / "game.toml").write_text(f"[kinds]\ncopy = {setting}\n")
    assert len(scan("clean.mp4", profile).incidents) == count


@pytest.mark.parametrize(
    ("feed", "cause"),
    [
        (lambda *_: 1 / 0, r"ZeroDivisionError.*test_library.py:\d+"),
        (lambda *_: sys.exit(0), "SystemExit"),
        (lambda *_: threading.Event().wait(1.5), "took over 0.2 s"),
        (lambda _, sample: sample.frame.pixels.fill(0), "read-only"),
        (lambda *_: ["own"], "gave a str"),
        (lambda _, sample: [sample.finding("other")], "not in its `kinds`"),
        (lambda _, sample: [sample.finding("own", (0, 0, 640, 360))], "not fractions"),
        (lambda _, sample: [sample.finding("own", score=float("nan"))], "from 0 to 1"),
    ],
)
def test_a_detector_that_fails_never_looks_clean(scan, tmp_path, monkeypatch, feed, cause):
    if "took" in cause:
        monkeypatch.setattr(plugins, "HUNG_S", 0.2)
    Image.fromarray(picture()).save(tmp_path / "shot.png")
    with pytest.raises(glitchwatch.GlitchwatchError, match=f"Broken failed: .*{cause}"):
        scan(tmp_path / "shot.png", detectors=[detector(feed)])


def test_a_profile_knows_a_kind_that_is_only_passed_in(scan, tmp_path):
    (profile := tmp_path / "game.toml").write_text("[kinds]\ncopy = false\n")
    assert not scan("clean.mp4", profile, detectors=[Numbered]).glitch


def test_a_studios_kind_hides_no_other(scan):
    found = scan("glitch.mp4", detectors=[Numbered]).incidents
    assert sorted(each.kind for each in found) == ["copy", "missing_texture"]


def test_findings_that_are_kept_for_the_end_stay_apart_and_in_order(scan):
    class Late(Numbered):
        kept = ()

        def feed(self, sample):
            self.kept = (*super().feed(sample), *self.kept)

        def finish(self):
            return self.kept

    found = scan("clean.mp4", detectors=[Late]).incidents
    assert [(each.start_s, each.end_s) for each in found] == [(1, 1.8), (4, 4.8)]


def test_a_resumed_scan_reads_again_what_a_new_detector_has_not_seen(
    folder, run, tmp_path, monkeypatch, installed
):
    command = "scan", folder / "clean.mp4", "--model", folder / "magenta.onnx", "--out", tmp_path
    run(*command, "--jobs", 1)
    installed(f"{__name__}:Numbered")  # here, but not in the worker
    assert "installed detectors" in run(*command, "--jobs", 1, code=2).err


def test_a_long_gap_in_a_video_loses_no_frame(scan, folder):
    shown = [replace(f, time_ns=f.time_ns + 15 * 10**9 * (f.sequence > 40)) for f in frames(3)]
    run = make_run(None, SlowModel())
    account = scan_file(
        run, write_video(folder / "gap.mp4", shown), 1, None, None, lambda _: True
    ).account
    assert account.frames_skipped == 0


@pytest.mark.parametrize("broken", [Freeze, StillDetector])
def test_a_built_in_detector_that_raises_never_looks_clean(scan, monkeypatch, broken):
    monkeypatch.setattr(broken, "feed", lambda *_: 1 / 0)
    with pytest.raises(glitchwatch.GlitchwatchError, match=f"{broken.__name__} failed"):
        scan("clean.mp4")


def test_in_a_live_run_the_other_detectors_go_on(tmp_path):
    settings = Settings(ANY_FREE_PORT, real_time=False)
    with stopping(Rig(tmp_path, None, settings, plugins=(detector(lambda *_: 1 / 0),))) as rig:
        rig.play(rig.sender(), frames(2, [range(20, 50)]))
        record = rig.stop()
    assert [saved.record.kind for saved in rig.saved()] == ["missing_texture"]
    assert ["Broken failed" in problem for problem in rig.problems()] == [True]
    assert record.streams[0].examined_s == 0 and record.shortfalls


@pytest.mark.parametrize(
    ("value", "cause"),
    [("no_such_module:Thing", "ModuleNotFoundError"), ("json:loads", "subclass")],
)
def test_an_installed_detector_that_cannot_be_loaded_stops_the_run(scan, installed, value, cause):
    installed(value)
    with pytest.raises(glitchwatch.GlitchwatchError, match=f"{value}.*{cause}.*pip uninstall"):
        scan("clean.mp4")
