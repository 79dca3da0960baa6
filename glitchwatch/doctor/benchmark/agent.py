"""What the capture agent costs beside a bare loop of grabs."""

import time
from collections.abc import Iterator, Mapping

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.doctor.benchmark.child import BASELINES, GLITCHWATCH, RECEIVER, Child, started
from glitchwatch.doctor.benchmark.figures import Bench, Figure

_FPS = 30
_BARE = "a bare mss loop"


def agent_row(bench: Bench, env: Mapping[str, str] | None = None) -> Iterator[Figure]:
    """The main monitor goes to a process on this machine, which throws it away."""
    seconds = 2 if bench.short else 10
    with started(RECEIVER) as receiver:
        address = receiver.event("listening")["address"]
        with started([*GLITCHWATCH, "capture", "--connect", address, "--fps", _FPS], env) as agent:
            size = receiver.event("frame", unless_ended=agent)
            cost_ms, fps = _cost(agent, receiver, seconds)
    with started([*BASELINES, "grab", _FPS], env) as bare:
        bare_ms, bare_fps = _cost(bare, bare, seconds)
    measure = f"{size['width']}x{size['height']} at {_FPS} a second: CPU"
    yield Figure(measure, cost_ms, "ms/frame", _BARE, bare_ms, at_most=1.3 * bare_ms)
    yield Figure("rate reached", fps, "frames/s", _BARE, bare_fps)


def _cost(worker: Child, counter: Child, seconds: float) -> tuple[float, float]:
    """By the frame, so that falling behind cannot pass for being cheap."""
    counter.event("count", unless_ended=worker)
    first, before = counter.event("count", unless_ended=worker), worker.usage()
    last = first
    while time.perf_counter() < before.time_s + seconds:
        last = counter.event("count", unless_ended=worker)
    after, frames = worker.usage(), last["frames"] - first["frames"]
    if not frames:
        raise GlitchwatchError("No frames were captured. Run `glitchwatch doctor`.")
    return (after.cpu_s - before.cpu_s) * 1000 / frames, frames / (after.time_s - before.time_s)
