import json
import re
import shlex
import stat
import subprocess

import numpy as np
import pytest

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.daemon.keys import KeyFolder, read_rig_key
from glitchwatch.live.sending import Destination
from glitchwatch.sdk import Client
from glitchwatch.sdk.dialer import public_key
from tests.cli.programs import PATIENCE_S, json_lines, next_event, started
from tests.daemon.network import guarded, make_keys
from tests.daemon.rig import until
from tests.sdk.listener import unused_address

FREE = "tcp://127.0.0.1:0"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_one_command_makes_private_keys_and_later_ones_change_no_other(glitchwatch, tmp_path):
    code, output, _ = glitchwatch("keys", "add", "rig-1", "rig-2")
    keys = KeyFolder(tmp_path / "glitchwatch-keys")
    assert (code, "rigs/rig-2.key" in output) == (0, True)
    assert not re.search("[0-9a-f]{64}", output)
    assert stat.S_IMODE(keys.path.stat().st_mode) == 0o700
    secrets = list(keys.path.rglob("*.key"))
    assert [stat.S_IMODE(path.stat().st_mode) for path in secrets] == [0o600] * 3
    before = contents(keys.path)
    assert glitchwatch("keys", "add", "rig-3")[0] == 0
    assert before.items() < contents(keys.path).items()
    assert glitchwatch("keys", "remove", "rig-1")[0] == 0
    listed = json_lines(glitchwatch("keys", "list", "--json")[1])
    assert [one["rig"] for one in listed] == ["rig-2", "rig-3"]
    key = read_rig_key(keys.rig_file("rig-3"))
    assert listed[1]["public"] == public_key(key.secret).hex()
    assert key.daemon_public == public_key(keys.daemon_secret())
    assert glitchwatch("keys", "add", "rig-1")[0] == 0


def test_a_mistake_changes_nothing(glitchwatch, tmp_path):
    keys = make_keys(tmp_path / "glitchwatch-keys")
    keys.rig_file("rig-1").unlink()  # moved to its rig
    before = contents(tmp_path)
    for arguments, cause in [
        (("add", "new", "RIG-1"), "already has a key"),
        (("add", "new", "new"), "named twice"),
        (("add", "../out"), "cannot name a rig"),
        (("add", "nul"), "cannot name a rig"),
        (("remove", "rig-1", "../daemon"), "It has: rig-1"),
        (("add", "new", "--keys", keys.daemon_file / "keys"), "a folder that you can write to"),
        (("list", "--keys", "elsewhere"), "not a folder of keys"),
    ]:
        code, _, errors = glitchwatch("keys", *arguments)
        assert (code, cause in errors, contents(tmp_path)) == (2, True, before)
    keys.daemon_file.unlink()
    assert "would lock out" in glitchwatch("keys", "add", "new")[2]


def test_secrets_go_only_into_a_private_folder_that_git_ignores(glitchwatch, tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / ".gitignore").write_text("build/\n")
    before = contents(tmp_path)
    for folder in (".", "project", "project/.gitignore"):
        code, _, errors = glitchwatch("keys", "add", "rig-1", "--keys", folder)
        assert (code, "new or empty folder" in errors, contents(tmp_path)) == (2, True, before)
    (empty := tmp_path / "Jo's $keys").mkdir(0o755)
    code, output, _ = glitchwatch("keys", "add", "rig-1", "--keys", empty)
    assert (code, stat.S_IMODE(empty.stat().st_mode)) == (0, 0o700)
    assert (empty / ".gitignore").read_text() == "*\n"
    advice = next(line for line in output.splitlines() if "glitchwatch daemon" in line)
    assert shlex.split(advice)[-1] == str(empty)


def test_format_1_is_read_and_others_are_refused(tmp_path):
    path = tmp_path / "rig.key"
    good = {"format": 1, "role": "rig", "secret": "ab" * 32, "daemon": "cd" * 32}
    path.write_text(json.dumps(good))
    key = read_rig_key(path)
    assert (key.secret, key.daemon_public) == (b"\xab" * 32, b"\xcd" * 32)
    for text, cause in [
        (json.dumps(good | {"format": 2}), "Upgrade glitchwatch"),
        (json.dumps(good | {"role": "allowed"}), "is a rig's public key"),
        (json.dumps(good | {"secret": "ab" * 31}), "damaged"),
        (json.dumps(good)[:90], "damaged"),
        ("[" * 5000, "damaged"),
    ]:
        path.write_text(text)
        with pytest.raises(GlitchwatchError, match=cause) as raised:
            read_rig_key(path)
        assert "abab" not in str(raised.value)


def test_flags_that_do_not_go_together(glitchwatch):
    nobody = unused_address()
    for arguments, cause in [
        (("--relay", "--listen", nobody), "send to itself"),
        (("--relay", "--listen", FREE, "--card", "1"), "--card cannot go with --relay"),
        (("--relay", "--listen", "5757"), "not an address"),
        (("--listen", FREE), "--listen needs --relay"),
        (("--compress", "none", "--quality", "50"), "--quality cannot"),
        (("--key", "absent.key"), "absent.key cannot be read"),
    ]:
        code, _, errors = glitchwatch("capture", "--connect", nobody, "--duration", 1, *arguments)
        assert (code, cause in errors) == (2, True)


def test_no_daemon_is_advised_that_would_refuse_to_start():
    assert "daemon --listen tcp://localhost:1" in Destination("tcp://localhost:1", None, 0).remedy
    far = Destination("tcp://gpu-machine:5758", None, 0).remedy
    assert "--key" in far and "--listen" not in far


@pytest.mark.usefixtures("hook_cache")
def test_a_hook_reaches_a_daemon_with_keys_through_the_relay(tmp_path, magenta_model, glitchwatch):
    keys, model = make_keys(tmp_path / "keys"), ("--model", magenta_model, "--device", "cpu")
    listen = "--listen", FREE, "--keys", keys.path, "--local", FREE
    with started("daemon", *listen, *model, "--out", tmp_path, "--json") as daemon:
        connect = "--connect", next_event(daemon, "listening")["address"]
        key = "--key", keys.rig_file("rig-1")
        arguments = "capture", "--relay", "--listen", FREE, *connect, *key
        with started(*arguments, stderr=subprocess.PIPE) as relay:
            first_line = relay.stderr.readline()
            assert "JPEG of quality" in first_line and "encrypted" in first_line
            with Client(first_line.split()[3]) as client:
                until(lambda: client.connected)
                assert client.send(np.full((90, 160, 3), (255, 0, 255), np.uint8))
            assert next_event(daemon, "incident")["source"]["name"] == "rig-1"
            relay.terminate()
            assert "passed on: 1; dropped here: 0" in relay.stderr.read()
            assert relay.wait(PATIENCE_S) == 0
        code, output, _ = glitchwatch("doctor", *connect, *model)
        assert (code, "has no key" in output.splitlines()[0]) == (2, True)


def test_a_rig_sends_its_screen(tmp_path, x_display, monkeypatch):
    monkeypatch.setenv("DISPLAY", x_display)
    keys = make_keys(tmp_path / "keys")
    with guarded(keys) as rig:
        to = "--connect", rig.daemon.address, "--key", keys.rig_file("rig-1")
        with started("capture", "--monitor", 1, "--fps", 5, *to) as agent:
            (stream,) = until(lambda: [one for one in rig.daemon.status() if one.latest])
            agent.terminate()
            assert agent.wait(PATIENCE_S) == 0
        until(lambda: not rig.daemon.status())  # its goodbye was passed on
    assert (stream.latest.size, stream.account.source.name) == ((640, 360), "rig-1 monitor 1")
