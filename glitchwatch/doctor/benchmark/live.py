"""What the daemon costs, and how soon it starts."""

import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import cycle

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import NS_PER_S, Pixels
from glitchwatch.daemon.listener import ANY_FREE_PORT
from glitchwatch.doctor.benchmark.child import BASELINES, GLITCHWATCH, Child, started
from glitchwatch.doctor.benchmark.figures import MB, Bench, Figure
from glitchwatch.doctor.benchmark.footage import FULL_HD, looping_frames
from glitchwatch.sdk import Client

_FPS = 60
_CONNECT_S = 30.0
_SPARE_S = 3.0  # of a daemon's life, for connecting and for the last frames
_BARE = "receiving alone"


def daemon_row(bench: Bench) -> Iterator[Figure]:
    seconds = 3 if bench.short else 40  # the ring is full after 30
    pictures = looping_frames(FULL_HD, seconds * 10)
    with started([*BASELINES, "receive"]) as bare:
        bare_share, _ = load(bare, pictures, min(seconds, 5))
    with running_daemon(bench, seconds) as daemon:
        share, made = load(daemon, pictures, seconds)
        streams = daemon.event("summary")["streams"]
    frames, examined, skipped, unrecorded = (
        sum(stream[f"frames{name}"] for stream in streams)
        for name in ("", "_examined", "_skipped", "_unrecorded")
    )
    yield Figure("1080p60: CPU", share, "s/s", _BARE, bare_share, at_most=0.5)
    yield Figure("peak memory", daemon.peak_bytes / MB, "MB", _BARE, bare.peak_bytes / MB, 700)
    yield Figure("dropped before the daemon", made - frames, "frames", at_most=0)
    yield Figure("dropped before the model", skipped, "frames", at_most=0)
    yield Figure("dropped before the encoder", unrecorded, "frames", at_most=0)
    yield Figure("examined by the model", examined / seconds, "frames/s", at_least=5)


def start_row(bench: Bench) -> Iterator[Figure]:
    picture = looping_frames(FULL_HD, 1)[0]
    tries = [(_start_s(bench, picture), _imports_s()) for _ in range(1 if bench.short else 5)]
    start_s, imports_s = map(statistics.median, zip(*tries, strict=True))
    baseline = "importing its four largest libraries"
    yield Figure("start to first frame examined", start_s, "s", baseline, imports_s, at_most=2)


def running_daemon(bench: Bench, seconds: float, *more: object) -> AbstractContextManager[Child]:
    """It ends by itself, as no signal stops a process cleanly on every system."""
    flags = ["--listen", ANY_FREE_PORT, "--duration", f"{seconds + _SPARE_S}s"]
    return started([*GLITCHWATCH, "daemon", *flags, *more, *_common_flags(bench)])


@contextmanager
def connected(address: str) -> Iterator[Client]:
    with Client(address, game="Freedoom", build="benchmark") as client:
        if not client.wait_connected(_CONNECT_S):
            raise GlitchwatchError(f"The daemon at {address} does not answer.")
        yield client


def play(clients: Sequence[Client], pictures: Iterator[Pixels], fps: float, seconds: float) -> int:
    """How many frames were due from each. Those that it is too late to send are left out."""
    started_s, count = time.perf_counter(), round(fps * seconds)
    for number in range(count):
        time.sleep(max(0.0, started_s + number / fps - time.perf_counter()))
        if time.perf_counter() > started_s + seconds + 1:
            break
        for client, picture in zip(clients, pictures, strict=False):
            time_ns = round(number * NS_PER_S / fps)
            client.send(picture, pixel_format="BGRA", time_ns=time_ns, copy=False)
    return count


def load(receiver: Child, pictures: list[Pixels], seconds: float) -> tuple[float, int]:
    """Its CPU-seconds a second, and how many frames it should have had."""
    with connected(receiver.event("listening")["address"]) as client:
        before = receiver.usage()
        made = play([client], cycle(pictures), _FPS, seconds)
        return receiver.usage().cpu_share_since(before), made


def _start_s(bench: Bench, picture: Pixels) -> float:
    command = [*BASELINES, "reporting_examined", "daemon", "--listen", ANY_FREE_PORT]
    with (
        started([*command, *_common_flags(bench)]) as daemon,
        connected(daemon.event("listening")["address"]) as client,
    ):
        client.send(picture, pixel_format="BGRA", copy=False)
        daemon.event("examined")
        return daemon.age_s


def _imports_s() -> float:
    with started([*BASELINES, "imports"]) as python:
        python.event("imported")
        return python.age_s


def _common_flags(bench: Bench) -> list[object]:
    return ["--out", bench.folder(), "--json", *bench.model_flags]
