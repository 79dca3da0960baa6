import contextlib

import pytest
from PIL import Image

from glitchwatch.scanning.archive import backend, worker
from tests.cli.conftest import glitchwatch, magenta_model  # noqa: F401
from tests.cli.programs import write_video
from tests.pipeline.scene import frames, picture
from tests.scanning.archive.rig import Threads


@pytest.fixture(scope="session")
def long_video(tmp_path_factory):
    """Its first incident is saved before its second begins, which is saved while it lasts."""
    footage = frames(21, [range(1, 3), range(7, 40)], fps=2)
    return write_video(tmp_path_factory.mktemp("video") / "long.mkv", footage).read_bytes()


@pytest.fixture
def inputs(tmp_path, long_video):
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / "a.mkv").write_bytes(long_video)
    Image.fromarray(picture(glitch=True)).save(folder / "b.png")
    Image.fromarray(picture()).save(folder / "c.png")
    return folder


@pytest.fixture
def scan(glitchwatch, magenta_model, inputs):  # noqa: F811
    return lambda *rest: glitchwatch("scan", "--model", magenta_model, "--device", "cpu", *rest)


@pytest.fixture
def threads(monkeypatch):
    """Makes --jobs start threads, which cost less than interpreters, and report every frame."""
    monkeypatch.setattr(worker, "_STEP_S", 0)
    # Loading a model does this for the whole process, which here is the client's too.
    monkeypatch.setattr(contextlib, "redirect_stdout", contextlib.nullcontext)
    monkeypatch.setattr(backend, "WorkerProcess", made := Threads())
    return made
