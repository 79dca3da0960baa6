"""What a 1080p `glitchwatch_send` costs the game's thread. Exits 1 if a target is missed.

python benchmarks/send_c.py [--frames N] [--fps N]

Run it on a quiet machine: the targets are of wall time. The frames go over loopback to another
process, which takes them in as a daemon does but examines none. It needs a C compiler.
"""

import argparse
import multiprocessing
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import zmq

from glitchwatch.sdk import protocol

TARGET_MS = 1.5
NO_DAEMON_TARGET_MS = 0.02
SDK = Path(__file__).parents[1] / "sdk" / "c"

# Prints each call's thread time and wall time in ms, and whether the frame was taken.
GAME = r"""
#define GLITCHWATCH_IMPLEMENTATION
#include "glitchwatch.h"

static double ms(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int main(int argc, char **argv) {
  int is_copy = !strcmp(argv[2], "copy"), is_alone = !strcmp(argv[2], "alone");
  int format = atoi(argv[3]), frames = atoi(argv[4]), period_ms = atoi(argv[5]);
  size_t size = 1920 * 1080 * (format == GLITCHWATCH_RGB ? 3 : 4);
  char *pixels = calloc(1, size), *copy = malloc(size);
  void *(*volatile plain_copy)(void *, const void *, size_t) = memcpy;
  glitchwatch_frame frame = {pixels, 1920, 1080, 0, format, 0};
  glitchwatch_client *client = glitchwatch_open(&(glitchwatch_options){argv[1]});
  while (is_alone ? !glitchwatch_send(client, &frame) : !glitchwatch_connected(client))
    poll(NULL, 0, 20);
  for (int number = -10; number < frames; number++) {
    poll(NULL, 0, period_ms);
    if (!is_alone) memset(pixels, number, size);
    double thread = ms(CLOCK_THREAD_CPUTIME_ID), wall = ms(CLOCK_MONOTONIC);
    int is_taken = is_copy ? !!plain_copy(copy, pixels, size) : !glitchwatch_send(client, &frame);
    wall = ms(CLOCK_MONOTONIC) - wall, thread = ms(CLOCK_THREAD_CPUTIME_ID) - thread;
    if (number >= 0) printf("%f %f %d\n", thread, wall, is_taken);
  }
  glitchwatch_close(client);
}
"""


def receive(pipe):
    router = zmq.Context().socket(zmq.ROUTER)
    router.setsockopt(zmq.RCVHWM, 4)
    pipe.send(f"tcp://127.0.0.1:{router.bind_to_random_port('tcp://127.0.0.1')}")
    while True:
        route, *parts = router.recv_multipart(copy=False)
        if isinstance(message := protocol.decode(parts), protocol.Hello):
            router.send_multipart([route, *protocol.encode(protocol.Welcome(message.stream_id))])


def measure(name, command, target_ms=None, is_taken=True):
    """Prints a row, and gives whether its target was missed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    calls = np.loadtxt(done.stdout.splitlines(), ndmin=2)
    counted = calls[calls[:, 2] == is_taken]
    if not len(counted):
        sys.exit(f"{name}: every frame was dropped. Try a lower --fps.")
    thread_ms, wall_ms, _ = np.median(counted, 0)
    times = thread_ms, wall_ms, counted[:, 1].min(), np.percentile(counted[:, 1], 95)
    is_missed = bool(target_ms and wall_ms > target_ms)
    verdict = f"  {target_ms:g} {'MISSED' if is_missed else 'met'}" if target_ms else ""
    print(f"{name:18}{''.join(f'{ms:9.4f}' for ms in times)}{len(calls) - len(counted):9}{verdict}")
    return is_missed


def measure_all(game, address, frames, period_ms):
    print(f"{'ms':18}{'thread':>9}{'wall':>9}{'best':>9}{'p95':>9}{'dropped':>9}  target")
    for pixel_format in protocol.PixelFormat.RGB, protocol.PixelFormat.BGRA:
        name, pace = pixel_format.name, [pixel_format.value, frames, period_ms]
        yield measure(f"{name}: memcpy", [game, address, "copy", *pace])
        yield measure(f"{name}: send", [game, address, "send", *pace], TARGET_MS)
    with socket.socket() as unused:  # bound, so that it stays ours, and not listening
        unused.bind(("127.0.0.1", 0))
        alone = [game, f"tcp://127.0.0.1:{unused.getsockname()[1]}", "alone", 4, 2000, 0]
        yield measure("send, no daemon", alone, NO_DAEMON_TARGET_MS, is_taken=False)
    print("thread and wall are medians; best and p95 are of wall time.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=120)
    parser.add_argument("--fps", type=float, default=60)
    arguments = parser.parse_args()
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=receive, args=[theirs], daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        game = Path(folder, "game")
        build = ["cc", "-O2", "-pthread", "-I", SDK, "-x", "c", "-", "-o", game]
        subprocess.run(build, input=GAME, text=True, check=True)
        misses = list(measure_all(game, ours.recv(), arguments.frames, round(1000 / arguments.fps)))
    return int(any(misses))


if __name__ == "__main__":
    sys.exit(main())
