"""What a 1080p `Client.send` costs the game's thread, in wall time.

The frames go through shared memory to another process, which keeps a few but examines none.
"""

import mmap
import socket
import time
from functools import partial

import numpy as np

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.daemon.shared_frames import SWITCH
from glitchwatch.doctor.benchmark.child import RECEIVER, started
from glitchwatch.doctor.benchmark.figures import Figure
from glitchwatch.doctor.benchmark.live import connected
from glitchwatch.sdk import Client
from glitchwatch.sdk.memory import FEATURE

TARGET_COPIES = 1.1
NO_DAEMON_TARGET_MS = 0.02
WARM_UP = 20  # until every slot in use has been written once
FPS = 60


def figures(bench):
    pace = 5 if bench.short else 120, 1 / FPS
    with started(RECEIVER) as receiver:
        yield from sends(receiver.event("listening")["address"], pace)
    yield no_daemon()
    yield from remedies(pace)


def median_ms(call, draw, frames, period_s):
    """`draw` gives each frame, untimed. A call that gives False is a drop, and is not counted."""
    times_ms, due_s = [], time.perf_counter()
    for number in range(-WARM_UP, frames):
        time.sleep(max(0, due_s - time.perf_counter()))
        due_s = time.perf_counter() + period_s
        pixels = draw()
        start_s = time.perf_counter()
        taken = call(pixels) is not False
        if taken and number >= 0:
            times_ms.append((time.perf_counter() - start_s) * 1000)
    if not times_ms:
        raise GlitchwatchError("Every frame was dropped. Is the machine busy?")
    return np.median(times_ms)


def painter(channels):
    """One buffer that is drawn over for each frame, as a game's is."""
    pixels = np.zeros((1080, 1920, channels), np.uint8)

    def draw():
        pixels.fill(pixels[0, 0, 0] ^ 1)
        return pixels

    return draw


def sends(address, pace):
    for name, channels in (("RGB", 3), ("BGRA", 4)):
        draw = painter(channels)
        plain = "one copy", one_copy_ms(channels, pace)
        target_ms = TARGET_COPIES * plain[1]
        with connected(address) as client:
            send = partial(client.send, pixel_format=name)
            yield Figure(f"{name}: send", median_ms(send, draw, *pace), "ms", *plain, target_ms)
            given_ms = median_ms(partial(send, copy=False), lambda draw=draw: draw().copy(), *pace)
            yield Figure(f"{name}: send, copy=False", given_ms, "ms", *plain, target_ms)
            if FEATURE and not client.shares_memory:
                raise GlitchwatchError(f"The frames went through the socket. Is {SWITCH} set?")


def one_copy_ms(channels, pace):
    draw = painter(channels)
    return median_ms(copy_into(bytearray(draw().nbytes)), draw, *pace)


def no_daemon():
    pixels = painter(3)()
    with socket.socket() as unused:  # bound, so that it stays ours, and not listening
        unused.bind(("127.0.0.1", 0))
        with Client(f"tcp://127.0.0.1:{unused.getsockname()[1]}") as client:
            while client.send(pixels):
                time.sleep(0.05)
            cost_ms = median_ms(lambda pixels: not client.send(pixels), lambda: pixels, 2000, 0)
    return Figure("send, no daemon", cost_ms, "ms", at_most=NO_DAEMON_TARGET_MS)


def copy_into(buffer):
    def copy(pixels):
        memoryview(buffer)[: pixels.nbytes] = pixels.data.cast("B")

    return copy


def remedies(pace):
    """Other ways for one thread to copy a BGRA frame."""
    draw = painter(4)
    size_bytes = draw().nbytes
    private = {"flags": mmap.MAP_PRIVATE} if hasattr(mmap, "MAP_PRIVATE") else {}
    words = np.zeros(size_bytes // 8, np.uint64)
    ways = {
        "into fresh pages": lambda p: copy_into(mmap.mmap(-1, size_bytes, **private))(p),
        "tobytes": lambda pixels: pixels.tobytes(),
        "numpy's vector loop": lambda p: np.bitwise_or(p.reshape(-1).view("u8"), 0, out=words),
        "only reading it": lambda pixels: pixels.reshape(-1).view("u8").max(),
    }
    if hasattr(mmap, "MADV_HUGEPAGE"):
        huge = mmap.mmap(-1, size_bytes + (2 << 20), **private)
        huge.madvise(mmap.MADV_HUGEPAGE)
        ways["into huge pages"] = copy_into(huge)
    for name, way in ways.items():
        yield Figure(f"BGRA: {name}", median_ms(way, draw, *pace), "ms")
