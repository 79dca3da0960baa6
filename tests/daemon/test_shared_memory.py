"""Frames in shared memory, from the Python sender and from senders that break the rules."""

import errno
import os
from dataclasses import replace

import numpy as np
import pytest

from glitchwatch.daemon import shared_frames
from glitchwatch.daemon.shared_frames import SWITCH
from glitchwatch.doctor.shared_memory import check_shared_memory
from glitchwatch.runs.events import Notice
from glitchwatch.sdk import Client, protocol
from glitchwatch.sdk.memory import Memory
from glitchwatch.sdk.protocol import FrameMessage, MemoryFailure, MemoryRequest
from glitchwatch.system import shared_memory
from tests.daemon.network import guarded, key_of, make_keys, relaying
from tests.daemon.rig import running, until
from tests.daemon.sharing import (
    BAD_OFFERS,
    bad_offer,
    is_shared,
    mapped_bytes,
    memories,
    receiving,
)
from tests.hooks.rig import daemon, fixture_parts, rgb
from tests.sdk.listener import Listener, unused_address

RGB = np.random.default_rng(0).integers(0, 256, (270, 481, 3), np.uint8)
SIZE = {"width": 481, "height": 270}
PADDED = np.pad(RGB.reshape(270, -1), ((0, 0), (0, 5)))
LAYOUTS = [
    (RGB, {}),
    (RGB, {"copy": False}),
    (RGB.data.toreadonly(), {}),
    (RGB.data.toreadonly(), {"copy": False}),
    (RGB.tobytes(), SIZE),
    (RGB[..., ::-1], {"pixel_format": "bgr"}),
    (RGB[::-1], {"bottom_up": True}),
    (np.asfortranarray(RGB).data, {}),
    (bytearray(PADDED.tobytes()[:-5]), {**SIZE, "stride": PADDED.shape[1]}),
]


@pytest.fixture
def shared():
    with receiving() as receiver, Client(receiver.address) as client:
        receiver.share_with(client, RGB)
        yield receiver, client


def shade(frame):
    (only,) = {rgb(frame).min(), rgb(frame).max()}
    return only


def notices(witness):
    return [e.text for e in witness.events if isinstance(e, Notice) and "socket" in e.text]


def test_every_layout_arrives_in_a_slot(shared):
    receiver, client = shared
    for pixels, how in LAYOUTS:
        assert client.send(pixels, **how)
        assert is_shared(frame := receiver.frame()) and np.array_equal(rgb(frame), RGB)
    assert client.send(RGB[:2, :2])
    assert np.array_equal(rgb(receiver.frame()), RGB[:2, :2])


def test_a_slot_is_not_written_while_any_view_of_it_is_kept_and_the_sender_goes_on(shared):
    receiver, client = shared
    rows, were_shared = [], []
    for number in range(3 * protocol.MAX_SLOTS):
        assert client.send(np.full_like(RGB, number))
        frame = receiver.frame()
        rows.append(rgb(frame)[100:101])
        were_shared.append(is_shared(frame))
    assert [set(row.flat) for row in rows] == [{number} for number in range(len(rows))]
    assert were_shared[0] and not were_shared[-1]
    del frame, rows
    assert client.send(RGB) and is_shared(receiver.frame())


def test_a_stalled_daemon_costs_counted_drops_and_tears_no_frame():
    pixels = np.zeros((720, 1280, 3), np.uint8)  # so large that it is copied in pieces
    with receiving() as receiver, Client(receiver.address) as client:
        receiver.share_with(client, pixels)
        taken = []
        for number in range(80):
            pixels[:] = number
            taken += [number] * client.send(pixels)
        assert client.dropped == 80 - len(taken) > 0
        assert [shade(receiver.frame()) for _ in taken] == taken
        assert client.send(pixels)


def test_a_game_can_ask_before_it_reads_a_frame_back(shared):
    receiver, client = shared
    claims = list(iter(lambda: client.shared_memory().claim(1), None))
    assert not client.wants_frame() and client.dropped == 1
    claims.pop()
    assert client.wants_frame() and client.send(RGB)
    assert (receiver.frame().sequence, client.dropped) == (2, 1)


def test_a_picture_that_took_the_last_slot_is_sent(shared):
    receiver, client = shared
    claims = list(iter(lambda: client.shared_memory().claim(RGB.nbytes), None))
    claims[-1][:] = RGB.tobytes()
    assert not client.send(RGB, copy=False)
    assert client.send(claims[-1], **SIZE, copy=False)
    assert is_shared(frame := receiver.frame()) and np.array_equal(rgb(frame), RGB)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_does_not_write_into_its_parents_slot(shared):
    _, client = shared
    until(lambda: not client._outbox.first())
    with client._outbox._lock:  # so that the child does not inherit it from the link
        wait, go = os.pipe()
        if not (child := os.fork()):
            try:
                os.read(wait, 1)
                client.send(RGB)
            finally:
                os._exit(0)
    slot = client.shared_memory().claim(RGB.nbytes)
    slot[:] = bytes(RGB.nbytes)
    os.write(go, b"!")
    os.waitpid(child, 0)
    os.close(wait)
    os.close(go)
    assert not any(slot)


def test_the_next_slots_are_mapped_before_the_game_writes_to_them(shared):
    receiver, client = shared
    name, kept = client.shared_memory().name, []
    assert 2 * RGB.nbytes <= mapped_bytes(name) < 3 * RGB.nbytes
    for _ in range(3):
        assert client.send(RGB)
        kept.append(receiver.frame())
    until(lambda: mapped_bytes(name) >= 5 * RGB.nbytes)
    assert mapped_bytes(name) < 6 * RGB.nbytes


def test_larger_frames_get_new_memory_and_the_old_goes_with_its_last_frame(shared):
    receiver, client = shared
    assert client.send(RGB)
    old, name = receiver.frame(), client.shared_memory().name
    large = np.tile(RGB, (2, 2, 1))
    receiver.share_with(client, large)
    until(lambda: client.shared_memory() and client.shared_memory().name != name)
    assert client.send(large) and is_shared(frame := receiver.frame())
    assert np.array_equal(rgb(frame), large) and np.array_equal(rgb(old), RGB)
    assert name in memories()
    del old
    until(lambda: name not in memories())


def test_a_sender_lets_go_of_a_daemon_that_ends_and_shares_with_the_next():
    address = unused_address()
    with Client(address) as client:
        for _ in range(2):
            with receiving(address) as receiver:
                receiver.share_with(client, RGB)
                name = client.shared_memory().name
                assert client.send(RGB) and is_shared(receiver.frame())
            until(lambda name=name: name not in memories() and not client.connected)


def test_the_last_frames_before_closing_reach_the_daemon_and_its_detectors():
    with daemon() as witness:
        with Client(witness.address) as client:
            until(lambda: client.connected and client.send(RGB) and client.shares_memory)
            until(lambda: not client._outbox.first())
            sent = [n for n in range(6) if client.send(np.full_like(RGB, n))]
        witness.wait(protocol.Goodbye)
        last = witness.frames()[-len(sent) :]
        assert all(map(is_shared, last)) and list(map(shade, last)) == sent
        assert witness.finish().streams[0].frames_examined and not notices(witness)


def test_a_daemon_that_cannot_make_memory_says_so_once_and_uses_the_socket(monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = memories()
    monkeypatch.setattr(shared_memory, "_has_strict_accounting", lambda: True)
    monkeypatch.setattr(os, "posix_fallocate", no_room)
    with daemon() as witness, Client(witness.address) as client:
        until(lambda: client.send(RGB) and notices(witness) and len(witness.frames()) > 5)
        (notice,) = notices(witness)
        assert "cannot make shared memory for it (No space left on device)" in notice
        assert np.array_equal(rgb(witness.frames()[-1]), RGB) and memories() <= before
    (check,) = check_shared_memory()
    assert check.status == "warning" and "No space left" in check.detail


def test_it_is_offered_to_this_machine_alone_and_can_be_switched_off(tmp_path, monkeypatch):
    keys = make_keys(tmp_path / "keys")
    with guarded(keys) as rig, relaying(rig.daemon.address, key_of(keys)) as relay:
        said, answer = [], rig.daemon._senders.answer
        rig.daemon._senders.answer = lambda *given: said.append(answer(*given)) or said[-1]
        with Client(relay.address) as client:
            until(lambda: client.send(RGB) and client.shares_memory)
        assert [*next(filter(None, said)).features] == ["hdr"]
    with running(None) as rig:
        assert rig.sender().greeting.features == ["hdr", "memfd"]
        assert next(check_shared_memory()).status == "ok"
        monkeypatch.setenv(SWITCH, "off")
        assert rig.sender().greeting.features == ["hdr"]
        assert SWITCH in next(check_shared_memory()).detail


def test_a_relay_passes_shared_frames_on_as_ordinary_ones():
    with Listener() as far, relaying(far.address) as relay, Client(relay.address) as client:
        far.until(lambda: client.connected and client.send(RGB) and client.shares_memory)
        far.until(lambda: client.send(255 - RGB))
        frame = far.next(FrameMessage, lambda frame: frame.data[0] != RGB[0, 0, 0])
        assert np.array_equal(rgb(frame), 255 - RGB) and not far.all(MemoryRequest)


@pytest.mark.parametrize("name", BAD_OFFERS)
def test_a_sender_writes_into_nothing_but_sealed_memory_of_the_offered_name(tmp_path, name):
    with Listener(features=["memfd"]) as listener, Client(listener.address) as client:
        listener.until(lambda: client.connected)
        with bad_offer(name, tmp_path, listener, lambda: client.send(RGB)):
            assert np.array_equal(rgb(listener.next(FrameMessage)), RGB)


def ask(sender, frame_bytes):
    sender.send(MemoryRequest, frame_bytes)
    return sender.reply()


def test_the_memory_cannot_be_resized_and_is_this_users_alone():
    with running(None) as rig:
        opened = Memory(ask(rig.sender(), 1))
        assert os.fstat(opened.file).st_mode & 0o777 == 0o600
        for size_bytes in 0, 1 << 30:
            with pytest.raises(PermissionError):
                os.ftruncate(opened.file, size_bytes)


def test_a_frame_that_is_not_in_a_free_slot_of_its_own_memory_is_refused():
    with running(None) as rig:
        sender, stranger = rig.sender(), rig.sender()
        offer, others = ask(sender, 1), ask(stranger, 1)
        frame = FrameMessage(sender.id, 64, 64, 192, protocol.PixelFormat.RGB, bytes(64 * 192))
        header = protocol.encode(frame)[0]
        larger = protocol.encode(replace(frame, height=6400, data=bytes(6400 * 192)))[0]
        good = protocol.encode_shared(header, offer.name, 0)
        sender.socket.send_multipart(good)
        faults = [
            good,  # the daemon still has that slot
            good[:1],
            [good[0], good[1][:-1]],
            [good[0][:48], good[1]],
            protocol.encode_shared(header, offer.name, offer.slots),
            protocol.encode_shared(header, others.name, 1),
            protocol.encode_shared(larger, offer.name, 1),
            protocol.encode_shared(fixture_parts("frame JPEG")[0], offer.name, 1),
            protocol.encode_shared(header[:48] + bytes(16), offer.name, 1),
        ]
        for parts in faults:
            sender.socket.send_multipart(parts)
            assert sender.reply().code == protocol.BAD_MESSAGE
        sender.sync()
        assert rig.stop().streams[0].frames == 1


def test_requests_are_bounded(monkeypatch):
    with running(None) as rig:
        sender = rig.sender()
        assert ask(sender, 1920 * 1080 * 4).slots == 24
        for frame_bytes in 0, 1920 * 1080 * 4, protocol.MAX_SLOT_BYTES + 1:
            assert isinstance(ask(sender, frame_bytes), MemoryFailure)
        monkeypatch.setattr(shared_frames, "MAX_MEMORIES", 0)
        assert "too many" in ask(rig.sender(), 1).reason
