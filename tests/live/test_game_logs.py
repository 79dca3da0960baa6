import os

import pytest

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.live.game_logs import GameLogs, check_logs
from glitchwatch.store.timeline import LogLine
from tests.daemon.rig import make_run


def test_each_log_is_followed_to_the_end_and_one_that_fails_is_told(tmp_path):
    run = make_run(None, events=(events := []))
    late, never = tmp_path / os.fsdecode(b"caf\xe9.log"), tmp_path / "never.log"
    (loop := tmp_path / "loop").symlink_to(loop)
    with GameLogs([loop, late, late, never], run):
        late.write_text("loading\n")
    ((_, source, text),), _ = run.log.between(0, 2**62, lead_up=0)
    assert (
        '"caf\\udce9.log", "text": "loading"' in LogLine(at_s=0, source=source, text=text).to_json()
    )
    told = "\n".join(event.text for event in events)
    assert "loop cannot be read" in told and "never.log never appeared" in told


def test_a_folder_is_no_log(tmp_path):
    check_logs([tmp_path / "later.log"])
    with pytest.raises(GlitchwatchError, match="not a file"):
        check_logs([tmp_path])
