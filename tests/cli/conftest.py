import sys

import pytest

from glitchwatch.cli.main import main
from tests.cli.programs import write_magenta_model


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
