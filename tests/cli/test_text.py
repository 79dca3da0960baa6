"""A game's own words, from the wire to each command that shows them."""

import json
import zipfile

from glitchwatch.core.device import Device
from glitchwatch.daemon.listener import ANY_FREE_PORT
from glitchwatch.daemon.server import Settings
from glitchwatch.live.run import LiveRun
from glitchwatch.sdk import protocol
from glitchwatch.system.signals import StopRequests
from tests.daemon.rig import Sender
from tests.issues.runs import only_issue
from tests.pipeline.scene import frames

RUDE = "../../up[/b]\x1b[2J\x9b\u202e<img src=x>\n..\\"
OBEYED = "\x1b", "\x9b", "\u202e", "\n..\\"


def play(daemon, _):
    for build in (RUDE, f"2{RUDE}"):
        game = Sender(daemon.address, game=RUDE, build=build, name=RUDE, system={"gpu": RUDE})
        game.send(protocol.Context, {"level": RUDE, RUDE: [RUDE]})
        game.send(protocol.Marker, RUDE, {RUDE: RUDE})
        for frame in frames(0.6, [range(9, 18)]):
            game.frame(frame)
        game.sync()
        game.socket.close()


def test_markup_escapes_and_paths_stay_text(glitchwatch, magenta_model, tmp_path, capsys):
    out = tmp_path / "deep" / "down" / "out"
    run = LiveRun("test", Settings(ANY_FREE_PORT), out, magenta_model, Device.CPU, json=False)
    run.execute(StopRequests(), None, play)
    texts, id_ = ["".join(capsys.readouterr())], only_issue(out).id
    for words in (["incidents"], ["issues"], ["issues", id_], ["compare", RUDE, f"2{RUDE}"]):
        texts.append("".join(glitchwatch(*words, "--out", out)[1:]))
        lines = glitchwatch(*words, "--out", out, "--json")[1].splitlines()
        assert "\\u001b" in lines[0] and all(line.isascii() and json.loads(line) for line in lines)
    for text in texts:
        assert "../../up[/b]\\x1b" in text and not any(part in text for part in OBEYED), text
    (out / "zips").mkdir()
    assert glitchwatch("file", id_, "--out", out, "--zip", out / "zips")[0] == 0
    assert glitchwatch("report", "--out", out)[0] == 0
    (bundle,), (page,) = out.rglob("*.zip"), out.rglob("*.html")
    with zipfile.ZipFile(bundle) as archive:
        assert not [name for name in archive.namelist() if ".." in name or not name.isprintable()]
    assert "<img src=x>" not in page.read_text(encoding="utf-8")
    assert all(path.is_relative_to(out) for path in tmp_path.rglob("*") if path.is_file())
