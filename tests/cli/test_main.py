import pytest

from glitchwatch.cli import main
from glitchwatch.core.errors import GlitchwatchError


@pytest.mark.parametrize(
    ("error", "said", "traceback"),
    [
        (GlitchwatchError("No \x1b[2Jmodel."), r"glitchwatch: No \x1b[2Jmodel.", False),
        (PermissionError(13, "Permission denied", "out"), "Permission denied: 'out'", False),
        (ZeroDivisionError(), "a fault in glitchwatch", True),
    ],
)
def test_no_failure_exits_as_if_glitches_were_found(monkeypatch, capsys, error, said, traceback):
    def fail(**_):
        raise error

    monkeypatch.setattr(main, "app", fail)
    with pytest.raises(SystemExit) as ending:
        main.main()
    message = capsys.readouterr().err
    assert (ending.value.code, said in message, "Traceback" in message) == (2, True, traceback)
