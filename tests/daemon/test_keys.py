"""Who gets into a daemon that has keys, and what each side is told."""

import select
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.daemon import authenticator
from glitchwatch.daemon.listener import ANY_FREE_PORT, endpoint
from glitchwatch.daemon.probe import probe_daemon
from glitchwatch.daemon.server import Settings
from glitchwatch.doctor.checks import check_daemon
from glitchwatch.sdk import Client, dialer, protocol
from glitchwatch.sdk.dialer import Verdict
from tests.daemon.network import guarded, key_of, make_keys, relaying
from tests.daemon.rig import DEADLINE_S, Sender, until
from tests.sdk.listener import unused_address

PICTURE = np.full((48, 64, 3), 90, np.uint8)
# How a DEALER with no key opens, in ZMTP 1, 2 and 3.
OLDEST = b"\x01\x00"
OLDER = b"\xff" + bytes(8) + b"\x7f\x01\x05\x00\x00"
PLAIN = (b"\xff" + bytes(8) + b"\x7f\x03\x00NULL").ljust(64, b"\0")


@pytest.fixture(autouse=True)
def brisk_but_patient(monkeypatch):
    monkeypatch.setattr(dialer, "REDIAL_S", 0.1)
    monkeypatch.setattr(dialer, "ANSWER_S", DEADLINE_S)
    monkeypatch.setattr("glitchwatch.daemon.probe.TIMEOUT_S", DEADLINE_S)
    monkeypatch.setattr(authenticator, "_REREAD_S", 0.0)


@pytest.fixture
def keys(tmp_path):
    return make_keys(tmp_path / "keys", "rig-1", "rig-2")


def frames_in(rig):
    return sum(stream.account.frames for stream in rig.daemon.status())


@pytest.mark.parametrize(
    ("case", "verdict", "told"),
    [
        ("no key", Verdict.NO_KEY, "with no key"),
        ("stranger", Verdict.KEY_NOT_ALLOWED, "127.0.0.1 was rejected: its key is not allowed"),
        ("other daemon's", Verdict.WRONG_DAEMON_KEY, "another daemon's key"),
    ],
    ids=["no key", "stranger", "other daemon's"],
)
def test_a_wrong_sender_gets_nothing_in_and_is_told_of_once(keys, tmp_path, case, verdict, told):
    other = key_of(make_keys(tmp_path / "other"))
    stranger = replace(key_of(keys), secret=other.secret)
    key = {"no key": None, "stranger": stranger, "other daemon's": other}[case]
    with guarded(keys) as rig:
        with relaying(rig.daemon.address, key) as relay, Client(relay.address) as client:
            client.send(PICTURE)
            until(lambda: verdict.cause in (client.refusal or ""))
            assert not client.connected and not client.send(PICTURE)
        assert [probe_daemon(rig.daemon.address, key) for _ in range(3)] == [verdict] * 3
        until(rig.problems)
        assert probe_daemon(rig.daemon.address, key_of(keys)) is Verdict.OPEN
        run = rig.stop()
    assert (run.streams, run.messages_refused) == ([], 0)
    assert [told in problem for problem in rig.problems()] == [True]


def send_blindly(address, greeting):
    """A hello, with no regard for the daemon's answers. Gives whether it was welcomed."""
    header, body = protocol.encode(protocol.Hello(b"1" * 16))
    if greeting == OLDEST:  # a length, which counts the flags that follow it
        hello = bytes([len(header) + 1, 1]) + header + bytes([len(body) + 1, 0]) + body
    else:
        hello = bytes([1, len(header)]) + header + bytes([0, len(body)]) + body
    with socket.create_connection(
        ("127.0.0.1", int(address.rpartition(":")[2])), DEADLINE_S
    ) as tcp:
        tcp.sendall(greeting + hello)
        answer = b""
        with suppress(ConnectionResetError):
            while b"GLWT" not in answer and (more := tcp.recv(4096)):
                answer += more
    return b"GLWT" in answer


def test_no_handshake_gets_round_the_keys_and_loopback_takes_only_the_present_one(keys):
    with guarded(keys) as rig:
        far, near = rig.daemon.address, rig.daemon.local_address
        for address, greeting in (far, PLAIN), *product((far, near), (OLDEST, OLDER)):
            assert not send_blindly(address, greeting), (address, greeting)
        assert not rig.daemon.status()
        rig.senders.append(Sender(near))
        assert isinstance(rig.senders[0].greeting, protocol.Welcome)


def test_a_hook_with_no_key_learns_why_and_joins_a_later_daemon_that_needs_none(keys):
    address = unused_address()
    with Client(address) as client:
        with guarded(keys, address=address) as rig:
            until(lambda: client.send(PICTURE) is False and "--relay" in (client.refusal or ""))
            assert rig.stop().streams == []
        with guarded(None, address=address):
            until(lambda: client.connected)


def test_a_running_daemon_follows_the_folder(keys):
    with guarded(keys) as rig:
        address = rig.daemon.address
        with relaying(address, key_of(keys)) as relay, Client(relay.address) as client:
            until(lambda: client.connected)
            client.send(PICTURE)
            until(lambda: frames_in(rig) == 1)
            keys.remove(["rig-1"])
            client.send(PICTURE)
            until(lambda: "not allowed" in (client.refusal or ""))
        keys.add(["rig-3"])
        assert probe_daemon(address, key_of(keys, "rig-3")) is Verdict.OPEN
        (keys.path / "allowed" / "rig-2.pub").write_text("{")
        assert probe_daemon(address, key_of(keys, "rig-2")) is Verdict.KEY_NOT_ALLOWED
        assert probe_daemon(address, key_of(keys, "rig-3")) is Verdict.OPEN
        assert frames_in(rig) == 1
    stranger, damaged = rig.problems()
    assert "not allowed" in stranger and "rig-2.pub" in damaged


def test_a_refused_rig_keeps_trying_until_it_is_allowed(keys):
    public = keys.path / "allowed" / "rig-1.pub"
    aside = public.rename(keys.path / "aside")
    with guarded(keys) as rig, relaying(rig.daemon.address, key_of(keys)) as relay:
        until(lambda: relay.verdict is Verdict.KEY_NOT_ALLOWED)
        aside.rename(public)
        until(lambda: relay.verdict is Verdict.OPEN)


def test_what_a_rig_sends_cannot_be_read_on_the_way(keys):
    def tap(server, port):
        seen = bytearray()
        with server.accept()[0] as near, socket.create_connection(("127.0.0.1", port)) as far:
            while True:
                for end in select.select([near, far], [], [])[0]:
                    if not (data := end.recv(1 << 16)):
                        return seen
                    seen += data
                    (far if end is near else near).sendall(data)

    with guarded(keys) as rig, socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(DEADLINE_S)
        with ThreadPoolExecutor(1) as pool:
            tapped = pool.submit(tap, server, int(rig.daemon.address.rpartition(":")[2]))
            address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
            with relaying(address, key_of(keys)) as relay, Client(relay.address, game="Hush") as c:
                until(lambda: c.connected and c.send(PICTURE))
                until(lambda: frames_in(rig))
    seen = tapped.result()
    assert len(seen) > PICTURE.nbytes
    assert b"Hush" not in seen and PICTURE[0].tobytes() not in seen


def test_hooks_on_the_daemons_machine_need_no_key(keys, monkeypatch):
    monkeypatch.setattr(protocol, "DEFAULT_ADDRESS", usual := unused_address())
    with guarded(keys, local=None) as first:
        assert first.daemon.local_address == usual
        first.senders.append(Sender(usual))
        assert isinstance(first.senders[0].greeting, protocol.Welcome)
        with guarded(keys, local=None) as second:
            assert ["cannot reach this daemon" in text for text in second.problems()] == [True]
        with (
            pytest.raises(GlitchwatchError, match="Give --local another"),
            guarded(keys, local=usual),
        ):
            pass
    with guarded(keys, local="off") as closed:
        assert (closed.daemon.local_address, closed.events) == (None, [])
        assert probe_daemon(usual, None) is Verdict.NO_DAEMON


def test_only_keys_open_other_addresses(keys, tmp_path):
    Settings("tcp://*:5758", keys=keys.path).check()
    assert endpoint("tcp://*:5758") == "tcp://0.0.0.0:5758"
    empty = make_keys(tmp_path / "empty")
    empty.remove(["rig-1"])
    for settings, cause in [
        (Settings("tcp://0.0.0.0:5758"), "glitchwatch keys add"),
        (Settings(ANY_FREE_PORT, keys=keys.path, local="tcp://0.0.0.0:1"), "not a loopback"),
        (Settings(ANY_FREE_PORT, local=ANY_FREE_PORT), "--local needs --keys"),
        (Settings("tcp://gpu:5758", keys=keys.path), "IP address"),
        (Settings(ANY_FREE_PORT, keys=tmp_path), "not a folder of keys"),
        (Settings(ANY_FREE_PORT, keys=empty.path), "allows no rig"),
    ]:
        with pytest.raises(GlitchwatchError, match=cause):
            settings.check()


def test_doctor_says_why(keys, tmp_path):
    def says(address, key_file):
        *_, check = check_daemon(address, key_file)
        return f"{check.status} {check.detail}"

    mine, removed = keys.rig_file("rig-1"), keys.rig_file("rig-2").rename(tmp_path / "old.key")
    keys.remove(["rig-2"])
    foreign = make_keys(tmp_path / "other").rig_file("rig-1")
    with guarded(keys) as rig, relaying(unused_address()) as cut_off:
        far, near = rig.daemon.address, rig.daemon.local_address
        for address, key_file, status, cause in [
            (far, mine, "ok", "accepts this key"),
            (near, None, "ok", "needs no key"),
            (unused_address(), mine, "failed", "no daemon answers"),
            (far, None, "failed", "has no key"),
            (far, removed, "failed", "not allowed"),
            (far, foreign, "failed", "wrong daemon key"),
            (near, mine, "failed", "uses no keys"),
            (far, keys.daemon_file, "failed", "is the daemon's secret key"),
            (cut_off.address, None, "failed", "the relay cannot pass frames on: no daemon"),
            ("5758", None, "failed", "not an address"),
        ]:
            said = says(address, key_file)
            assert said.startswith(status) and cause in said
        mine.chmod(0o644)
        assert "chmod 600" in next(check_daemon(far, mine)).detail
        assert rig.stop().streams == []


def test_another_program_on_the_port_is_told_from_a_daemon():
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as pool:
        verdict = pool.submit(probe_daemon, f"tcp://127.0.0.1:{server.getsockname()[1]}", None)
        while not verdict.done():
            if select.select([server], [], [], 0.05)[0]:
                with server.accept()[0] as peer:
                    peer.recv(64)
                    peer.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
    assert verdict.result() is Verdict.NOT_A_DAEMON
