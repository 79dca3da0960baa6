"""`corpus film` on a real OpenGL program. Needs root."""

import contextlib
import json

import pytest

from glitchwatch.capture.files.search import Video, read_picture
from glitchwatch.core.channels import difference
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.games import rotation
from glitchwatch.corpus.manifest import FAULT_KINDS
from glitchwatch.corpus.takes import find_takes
from tests.corpus.test_play import write_recipe
from tests.evaluate.toys import toy_model


@pytest.fixture
def film(run, injector, tiles, tmp_path, monkeypatch):
    monkeypatch.setattr(rotation, "built_injector", lambda: contextlib.nullcontext(injector))
    recipe = write_recipe(tmp_path / "tiles.toml", f"{tiles} arrays", faults=True)

    def film(*flags):
        run("corpus", "film", tmp_path / "takes", recipe, *flags)
        return find_takes(tmp_path / "takes")

    return film


def test_a_twin_differs_from_its_own_frame_of_the_clean_video_only_in_its_mask(film):
    ((path, take),) = film("--twins", "--duration", 4).items()
    with Video(path) as video:
        frames = [frame.pixels for frame in video.frames()]
    assert len(frames) == round(take.duration_s * 30) and len(take.twins) >= 2
    for twin in take.twins:
        last, folder = twin.frames - 1, path.with_suffix("")
        mask = read_picture(folder / f"{twin.stem}-{last}-mask.png")[..., 0] > 0
        apart = difference(
            read_picture(folder / f"{twin.stem}-{last}.jpg"), frames[twin.frame + last]
        )
        assert twin.name in FAULT_KINDS
        assert apart[mask].mean() > 20 > 2 * apart[~mask].mean()


def test_filming_again_adds_only_what_is_missing(film, tmp_path):
    assert [len(film("--duration", seconds)) for seconds in (1, 1, 3)] == [1, 1, 2]
    described = tmp_path / "takes/tiles/clean-0.json"
    described.write_text('{"format": 2}')
    with pytest.raises(GlitchwatchError, match="newer glitchwatch"):
        find_takes(tmp_path / "takes")


def test_a_staged_take_is_measured_by_its_own_labels(film, run, tmp_path):
    ((path, take),) = film("--stage", "--duration", 5).items()
    model = toy_model(tmp_path / "toy.onnx", 0.9)
    run("evaluate", "--video", path, "--model", model, "--out", tmp_path / "out")
    segments = [json.loads(each.read_text()) for each in (tmp_path / "out").rglob("*.json")]
    (segment,) = [each for each in segments if "glitches" in each]
    assert take.labels and (segment["game"], segment["labelled"]) == ("tiles", True)
    assert [g["start_s"] for g in segment["glitches"]] == [g["start_s"] for g in take.labels]
