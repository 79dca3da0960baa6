import sys
from importlib.resources import files

import pytest

from glitchwatch.cli.main import main
from tests.capture.made import ffmpeg
from tests.cli.programs import json_lines, write_magenta_model
from tests.cli.recordings import H264


@pytest.fixture(scope="session")
def magenta_model(tmp_path_factory):
    return write_magenta_model(tmp_path_factory.mktemp("model") / "magenta.onnx")


@pytest.fixture
def glitchwatch(monkeypatch, capsys, tmp_path):
    """Runs a command in this process and in `tmp_path`. Gives its exit code, output and errors."""

    def call(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["glitchwatch", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return call


@pytest.fixture(scope="session")
def clean_play(tmp_path_factory):
    folder = tmp_path_factory.mktemp("play")
    (folder / "demo.mp4").write_bytes(
        (files("glitchwatch.demo") / "footage" / "freedoom.mp4").read_bytes()
    )
    ffmpeg(f"-i demo.mp4 -t 10 -vf scale=640:360 {H264} -crf 16 clean.mp4", folder)
    return folder / "clean.mp4"


@pytest.fixture
def record(clean_play, tmp_path):
    (tmp_path / "clean.mp4").symlink_to(clean_play)
    return lambda how: ffmpeg(f"-i clean.mp4 {how}", tmp_path)


@pytest.fixture
def scan(glitchwatch):
    def call(*arguments):
        code, output, _ = glitchwatch("scan", "--json", "--device", "cpu", *arguments)
        return code, *json_lines(output)

    return call
