"""Finds a hardware encoder that really works. FFmpeg lists them all, with or without a card.

Each is tried in a process of its own, since a driver can crash or hang whoever calls it.
"""

import faulthandler
import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from glitchwatch.clips import codecs
from glitchwatch.clips.codecs import Codec

VARIABLE = "GLITCHWATCH_ENCODER"  # "software" keeps glitchwatch off the card's encoder

_TIMEOUT_S = 30
_WIDTH, _HEIGHT = 640, 360
_FRAMES, _GROUP = 12, 4
_MAX_ERROR = 4.0  # levels of 255


class Search:
    """Goes on in the background, so that clips can start in software meanwhile."""

    def __init__(self) -> None:
        self._found: Codec | None = None
        self._begun = threading.Lock()

    def found(self) -> Codec | None:
        """Never waits. The first call starts the search."""
        if self._begun.acquire(blocking=False) and candidates():
            threading.Thread(target=self._search, name="find-encoder", daemon=True).start()
        return self._found

    def _search(self) -> None:
        self._found = next((codec for codec, fault in trials() if fault is None), None)


SEARCH = Search()


def candidates() -> list[Codec]:
    if os.environ.get(VARIABLE) == "software" or not _may_have_card():
        return []
    built_in = [codec for codec in codecs.HARDWARE if codec.name in av.codecs_available]
    return [codec for codec in built_in if sys.platform in codec.platforms]


def trials() -> Iterator[tuple[Codec, str | None]]:
    """Each candidate and why it cannot be used, up to the first that can."""
    for codec in candidates():
        yield codec, (fault := _fault(codec))
        if fault is None:
            return


def _may_have_card() -> bool:
    nodes = "nvidiactl", "dri/renderD*", "dxg"  # the last is WSL's
    return sys.platform != "linux" or any(any(Path("/dev").glob(node)) for node in nodes)


def _fault(codec: Codec) -> str | None:
    # -P, since a game's folder may hold files named like Python's own.
    command = [sys.executable, "-P", "-m", __name__, json.dumps(asdict(codec))]
    try:
        done = subprocess.run(command, input=b"", capture_output=True, timeout=2 * _TIMEOUT_S)
    except (OSError, subprocess.TimeoutExpired):
        return "it could not be tried"
    if done.returncode == 0:
        return None
    return done.stdout.decode(errors="replace").strip()[-200:] or "its driver crashed or hung"


def self_test(codec: Codec) -> None:
    """Raises unless each keyframe group decodes by itself to the pictures that were put in."""
    context = codec.open((_WIDTH, _HEIGHT))
    packets = [
        packet
        for number in range(_FRAMES + codecs.MAX_HELD)
        for packet in codecs.encode(context, _planes(number), number * 33, number % _GROUP == 0)
    ]
    if len(packets) < _FRAMES:
        raise ValueError(codecs.HOLDS_BACK)
    for number, packet in enumerate(packets[:_FRAMES]):
        if is_keyframe := number % _GROUP == 0:
            decoder = codecs.decoder()
        (picture,) = decoder.decode(av.Packet(codecs.checked(packet, number * 33, is_keyframe)))
        error = np.abs(picture.to_ndarray(format=codec.layout).astype(int) - _planes(number)).mean()
        if picture.format.name != "yuv420p" or error > _MAX_ERROR:
            raise ValueError("its pictures come back wrong")


def _planes(number: int) -> NDArray[np.uint8]:
    planes = np.empty((_HEIGHT * 3 // 2, _WIDTH), np.uint8)
    planes[:_HEIGHT] = 40 + 15 * (number % _FRAMES) + np.arange(_WIDTH) // 32
    planes[_HEIGHT:] = np.tile([100, 160], _WIDTH // 2)
    return planes


if __name__ == "__main__":
    faulthandler.dump_traceback_later(_TIMEOUT_S, exit=True)  # the parent may have gone by then
    try:
        self_test(Codec(**json.loads(sys.argv[1])))
    except Exception as error:  # noqa: BLE001 - FFmpeg's or ours
        print(getattr(error, "strerror", None) or error)
        sys.exit(1)
