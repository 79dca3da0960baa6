"""What a 1080p `Client.send` costs the game's thread. Exits 1 if a target is missed.

python benchmarks/send.py [--frames N] [--fps N] [--remedies] [--json]

Run it on a quiet machine: the targets are of wall time. The frames go over loopback to another
process, which takes them in as a daemon does but examines none.
"""

import argparse
import json
import mmap
import multiprocessing
import socket
import sys
import time
from functools import partial

import numpy as np

from glitchwatch.daemon.listener import ANY_FREE_PORT, Listener
from glitchwatch.sdk import Client, protocol

TARGET_MS = 1.5
NO_DAEMON_TARGET_MS = 0.02
WARM_UP = 10


def receive(pipe):
    listener = Listener()
    pipe.send(listener.open(ANY_FREE_PORT))
    while True:
        for caller, parts in listener.receive(1000):
            if isinstance(message := protocol.decode(parts), protocol.Hello):
                caller.reply(protocol.encode(protocol.Welcome(message.stream_id)))


def measure(name, call, draw, frames, period_s, target_ms=None):
    """`draw` gives each frame, untimed. A call that gives False is a drop, and is not counted."""
    times_ms, due_s = [], time.perf_counter()
    for number in range(-WARM_UP, frames):
        time.sleep(max(0, due_s - time.perf_counter()))
        due_s = time.perf_counter() + period_s
        pixels = draw()
        thread_s, wall_s = time.thread_time(), time.perf_counter()
        taken = call(pixels) is not False
        wall_s, thread_s = time.perf_counter() - wall_s, time.thread_time() - thread_s
        if taken and number >= 0:
            times_ms.append((thread_s * 1000, wall_s * 1000))
    if not times_ms:
        sys.exit(f"{name}: every frame was dropped. Try a lower --fps.")
    thread_ms, wall_ms = np.median(times_ms, 0)
    return {
        "case": name,
        "thread_ms": thread_ms,
        "wall_ms": wall_ms,
        "wall_best_ms": np.min(times_ms, 0)[1],
        "wall_p95_ms": np.percentile(times_ms, 95, 0)[1],
        "dropped": frames - len(times_ms),
        "target_ms": target_ms,
    }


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
        yield measure(f"{name}: plain copy", copy_into(bytearray(draw().nbytes)), draw, *pace)
        with Client(address) as client:
            if not client.wait_connected(60):
                sys.exit("The receiver never answered.")

            send = partial(client.send, pixel_format=name)
            yield measure(f"{name}: send", send, draw, *pace, TARGET_MS)
            # The SDK shares a copy with its second thread only if the buffer is writable.
            alone = lambda draw=draw: draw().data.toreadonly()  # noqa: E731
            yield measure(f"{name}: send, on one thread", send, alone, *pace)
            fresh = lambda draw=draw: draw().copy()  # noqa: E731
            hand_over = partial(send, copy=False)
            yield measure(f"{name}: send, copy=False", hand_over, fresh, *pace, TARGET_MS)


def no_daemon():
    pixels = painter(3)()
    with socket.socket() as unused:  # bound, so that it stays ours, and not listening
        unused.bind(("127.0.0.1", 0))
        with Client(f"tcp://127.0.0.1:{unused.getsockname()[1]}") as client:
            while client.send(pixels):
                time.sleep(0.05)
            send = lambda pixels: not client.send(pixels)  # noqa: E731
            return measure("send, no daemon", send, lambda: pixels, 2000, 0, NO_DAEMON_TARGET_MS)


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
        yield measure(f"BGRA: {name}", way, draw, *pace)


def table(rows):
    yield f"{'ms':28}{'thread':>8}{'wall':>8}{'best':>8}{'p95':>8}{'dropped':>9}  target"
    for row in rows:
        times = (row[name] for name in ("thread_ms", "wall_ms", "wall_best_ms", "wall_p95_ms"))
        line = f"{row['case']:28}{''.join(f'{ms:8.3f}' for ms in times)}{row['dropped']:9}"
        verdict = "MISSED" if row["missed"] else "met"
        yield line + (f"  {row['target_ms']:g} {verdict}" if row["target_ms"] else "")
    yield "thread and wall are medians; best and p95 are of wall time."


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=120)
    parser.add_argument("--fps", type=float, default=60)
    parser.add_argument("--remedies", action="store_true", help="time other ways to copy, too")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    pace = arguments.frames, 1 / arguments.fps
    ours, theirs = multiprocessing.Pipe()
    spawn = multiprocessing.get_context("spawn")
    spawn.Process(target=receive, args=[theirs], daemon=True).start()
    rows = [*sends(ours.recv(), pace), no_daemon(), *(remedies(pace) if arguments.remedies else ())]
    for row in rows:
        row["missed"] = bool(row["target_ms"] and row["wall_ms"] > row["target_ms"])
    print("\n".join(map(json.dumps, rows) if arguments.json else table(rows)))
    return int(any(row["missed"] for row in rows))


if __name__ == "__main__":
    sys.exit(main())
