"""What a 1080p `glitchwatch_send` costs the game's thread. It needs a C compiler.

The frames go through shared memory to another process, which keeps a few but examines none.
"""

import socket
import subprocess
from pathlib import Path

import numpy as np

from benchmarks.send import NO_DAEMON_TARGET_MS, TARGET_COPIES
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.doctor.benchmark.child import RECEIVER, started
from glitchwatch.doctor.benchmark.figures import Figure
from glitchwatch.sdk import PixelFormat

FPS = 30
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
  for (int number = -20; number < frames; number++) {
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


def figures(bench):
    game = bench.folder() / "game"
    build = ["cc", "-O2", "-pthread", "-I", SDK, "-x", "c", "-", "-o", game]
    subprocess.run(build, input=GAME, text=True, check=True)
    with started(RECEIVER) as receiver:
        address = receiver.event("listening")["address"]
        for layout in PixelFormat.RGB, PixelFormat.BGRA:
            pace = layout.value, 5 if bench.short else 120, round(1000 / FPS)
            copy, send = (medians_ms([game, address, way, *pace]) for way in ("copy", "send"))
            for clock, send_ms, copy_ms in zip(("CPU", "wall"), send, copy, strict=True):
                measure, target_ms = f"{layout.name}: send, {clock}", TARGET_COPIES * copy_ms
                yield Figure(measure, send_ms, "ms", "one copy", copy_ms, target_ms)
    with socket.socket() as unused:  # bound, so that it stays ours, and not listening
        unused.bind(("127.0.0.1", 0))
        alone = [game, f"tcp://127.0.0.1:{unused.getsockname()[1]}", "alone", 4, 2000, 0]
        _, cost_ms = medians_ms(alone, is_taken=False)
    yield Figure("send, no daemon", cost_ms, "ms", at_most=NO_DAEMON_TARGET_MS)


def medians_ms(command, is_taken=True):
    """Of thread time and of wall time."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    calls = np.loadtxt(done.stdout.splitlines(), ndmin=2)
    counted = calls[calls[:, 2] == is_taken]
    if not len(counted):
        raise GlitchwatchError("Every frame was dropped. Is the machine busy?")
    return np.median(counted[:, :2], 0)
