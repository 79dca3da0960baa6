import json
import signal
from pathlib import Path

import pytest
from PIL import Image

from glitchwatch.capture.files.search import Video
from glitchwatch.core.frame import Frame
from glitchwatch.detectors.still.ensemble import Ensemble
from tests.cli.programs import json_lines, write_video
from tests.clips.made import decode, shown_at
from tests.pipeline.scene import GLITCH_BOX, frames, ns, number_in, picture


@pytest.fixture
def scan(glitchwatch, magenta_model, tmp_path):
    Image.fromarray(picture()).save(tmp_path / "clean.png")
    Image.fromarray(picture(glitch=True)).save(tmp_path / "glitch.png")
    return lambda *rest: glitchwatch("scan", "--model", magenta_model, "--device", "cpu", *rest)


def test_a_clean_input_has_a_score_and_no_save_writes_nothing(scan, tmp_path):
    before = set(tmp_path.rglob("*"))
    code, output, errors = scan("clean.png", "--json", "--no-save")
    (result,) = json_lines(output)
    assert (code, result["glitch"], result["incidents"]) == (0, False, [])
    assert 0 <= result["score"] < 0.5
    assert "Examined 1 of 1 frame." in errors
    assert scan("glitch.png", "--no-save")[0] == 1
    assert set(tmp_path.rglob("*")) == before


def test_a_screenshots_incident_has_times_of_zero_and_no_clip(scan, glitchwatch):
    code, output, _ = scan("glitch.png", "--json", "--game", "Quest", "--build", "7")
    (found,) = json_lines(output)[0]["incidents"]
    assert (code, found["kind"], found["start_s"], found["end_s"]) == (1, "missing_texture", 0, 0)
    assert found["box"] == pytest.approx(GLITCH_BOX, abs=0.07)
    names = {path.name for path in Path(found["folder"]).iterdir()}
    assert names == {"incident.json", "frame.png", "marked.jpg", "report.md"}
    stored = json.loads(Path(found["folder"], "incident.json").read_text())
    assert (stored["game"], stored["build"], stored["clip_offset_s"]) == ("Quest", "7", None)
    assert json_lines(glitchwatch("incidents", "--json")[1]) == [stored]
    assert stored["id"] in glitchwatch("incidents", "--build", "7")[1]
    assert "Without a filter there are 1." in glitchwatch("incidents", "--kind", "shapes")[1]


def test_a_video_of_variable_rate_gives_the_same_incidents_saved_or_not(scan, tmp_path):
    """Field report 11: wrong times at a variable frame rate."""
    times = [n / 60 for n in range(60)] + [1 + n / 20 for n in range(50)] + [90]
    glitches = {25, *range(100, 104)}
    footage = [Frame(picture(n, n in glitches), ns(time), n) for n, time in enumerate(times)]
    write_video(tmp_path / "play.mkv", footage)
    code, output, _ = scan("play.mkv", "--json")
    saved = json_lines(output)[0]["incidents"]
    assert (code, [found["start_s"] for found in saved]) == (1, [0.417, 3.0, 3.45])
    assert [found["severity"] for found in saved] == ["low", "low", "critical"]
    for found, number in zip(saved, (25, 100, 109), strict=True):
        folder = Path(found.pop("folder"))
        assert found.pop("issue") == json.loads((folder / "incident.json").read_text())["issue"]
        offset_s = json.loads((folder / "incident.json").read_text())["clip_offset_s"]
        assert number_in(shown_at(decode(folder / "clip.mp4"), offset_s)) == number
    assert json_lines(scan("play.mkv", "--json", "--no-save")[1])[0]["incidents"] == saved


def test_an_unreadable_input_is_named_and_the_rest_are_scanned(scan, tmp_path):
    (tmp_path / "broken.mp4").write_bytes(b"not a video")
    (tmp_path / "notes.txt").write_text("passed over")
    code, output, _ = scan(".", "missing.png", "--json", "--no-save")
    broken, clean, glitch, missing = json_lines(output)
    assert (code, clean["glitch"], glitch["glitch"]) == (2, False, True)
    assert set(broken) == set(missing) == {"path", "error"}
    assert (broken["path"], missing["path"]) == ("broken.mp4", "missing.png")


def test_a_file_is_read_by_its_content(scan, tmp_path):
    write_video(tmp_path / "play.mkv", frames(0.2)).rename(tmp_path / "play.mkv.part")
    (tmp_path / "glitch.png").rename(tmp_path / "shot")
    results = json_lines(scan(".", "--json", "--no-save")[1])
    seen = [(result["path"], result.get("frames")) for result in results]
    assert seen == [("clean.png", 1), ("play.mkv.part", 6), ("shot", 1)]


def test_a_decoder_that_crashes_is_an_error_and_the_rest_are_scanned(scan, tmp_path, monkeypatch):
    write_video(tmp_path / "play.mp4", frames(0.2))
    monkeypatch.setattr(Video, "_picture", lambda *_: [][0])
    code, output, _ = scan("play.mp4", "clean.png", "--json", "--no-save")
    crashed, clean = json_lines(output)
    assert (code, "IndexError" in crashed["error"], clean["glitch"]) == (2, True, False)


def test_a_failed_detector_is_an_error_not_a_clean_file(scan, monkeypatch):
    monkeypatch.setattr(Ensemble, "examine", lambda *_: 1 / 0)
    code, output, errors = scan("clean.png", "--json", "--no-save")
    assert (code, "detector failed" in json_lines(output)[0]["error"]) == (2, True)
    assert "1 FAILED in the detector" in errors


def test_ctrl_c_keeps_what_was_found_and_says_the_scan_is_incomplete(scan, tmp_path, monkeypatch):
    examine, examined = Ensemble.examine, []

    def interrupt_in_the_glitch(self, pictures):
        examined.extend(pictures)
        if len(examined) >= 4:
            signal.raise_signal(signal.SIGINT)
        return examine(self, pictures)

    monkeypatch.setattr(Ensemble, "examine", interrupt_in_the_glitch)
    write_video(tmp_path / "play.mp4", frames(3, [range(1, 90)]))
    code, output, errors = scan("play.mp4", "clean.png")
    assert (code, "interrupted" in errors, "Scanned 0 of 2" in output) == (2, True, True)
    assert len(list(tmp_path.rglob("clip.mp4"))) == 1


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [(["empty"], "no videos or screenshots"), (["clean.png", "--out", "clean.png"], "Give --out")],
)
def test_a_scan_that_cannot_be_done_says_why(scan, tmp_path, arguments, complaint):
    (tmp_path / "empty").mkdir()
    code, output, errors = scan(*arguments)
    assert (code, output, complaint in errors) == (2, "", True)


def test_incidents_refuses_a_mistyped_folder(glitchwatch, tmp_path):
    assert glitchwatch("incidents", "--out", "nowhere")[0] == 2
    assert glitchwatch("incidents", "--json") == (0, "", "")
    assert not list(tmp_path.iterdir())


def test_without_a_card_cuda_is_an_error_and_auto_records_the_cpu(scan, glitchwatch, monkeypatch):
    """Field report 12: inference quietly runs on the CPU."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    code, _, errors = scan("glitch.png", "--device", "cuda")
    assert (code, "cuda cannot be used" in errors) == (2, True)
    assert "ran on cpu" in scan("glitch.png", "--device", "auto")[1]
    assert json_lines(glitchwatch("incidents", "--json")[1])[0]["provider"] == "cpu"
