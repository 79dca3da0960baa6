"""Checks that a daemon here could share memory with a sender."""

import os
from collections.abc import Iterator
from contextlib import closing

from glitchwatch.daemon.shared_frames import SWITCH, SharedFrames, local_features
from glitchwatch.daemon.zmtp import Part
from glitchwatch.doctor.check import Check
from glitchwatch.sdk import protocol
from glitchwatch.sdk.memory import FEATURE, Memory

_NAME = "memory"
_FULL_HD_BYTES = 1920 * 1080 * 4


def check_shared_memory() -> Iterator[Check]:
    yield _check()


def _check() -> Check:
    if not local_features():
        cause = f"{SWITCH} is off" if FEATURE else "this system has no shared memory for them"
        return Check(_NAME, "ok", f"frames go through the socket, since {cause}")
    try:
        _share()
    except OSError as error:
        detail = f"memory cannot be shared: {error.strerror or error}"
        remedy = "Frames go through the socket, which takes more CPU. Free some memory"
        return Check(_NAME, "warning", detail, f"{remedy}, or run outside any sandbox.")
    return Check(_NAME, "ok", "frames on this machine go through shared memory")


def _share() -> None:
    reply: list[Part] = []
    with closing(SharedFrames(reply.extend)) as daemon:
        daemon.take(protocol.encode(protocol.MemoryRequest(os.urandom(16), _FULL_HD_BYTES)))
        match protocol.decode(reply):
            case protocol.MemoryOffer() as offer:
                Memory(offer)
            case protocol.MemoryFailure(reason=reason):
                raise OSError(reason)
