"""The least that each job could cost. Each runs as a process, and imports only what it needs."""

import json
import sys
import time
from collections import deque
from collections.abc import Callable
from typing import Any


def receive(kept: str = "0") -> None:
    """Takes frames in as a daemon does, and does nothing but keep the latest few."""
    from glitchwatch.daemon.listener import ANY_FREE_PORT, Listener
    from glitchwatch.daemon.shared_frames import local_features
    from glitchwatch.sdk import protocol

    listener, frames = Listener(), 0
    latest: deque[protocol.FrameMessage] = deque(maxlen=int(kept))
    _say("listening", address=listener.open(ANY_FREE_PORT))
    while True:
        for peer, parts in listener.receive(1000):
            message = protocol.decode(parts)
            if isinstance(message, protocol.Hello):
                welcome = protocol.Welcome(message.stream_id, features=local_features())
                peer.reply(protocol.encode(welcome))
            elif isinstance(message, protocol.FrameMessage):
                if not frames:
                    _say("frame", width=message.width, height=message.height)
                frames += 1
                latest.append(message)
            elif isinstance(message, protocol.Heartbeat):
                _say("count", frames=frames)


def grab(fps: str) -> None:
    import mss

    with mss.MSS() as screen:
        due_s, frames = time.perf_counter(), 0
        while True:
            screen.grab(screen.primary_monitor)
            frames += 1
            if frames % 10 == 0:
                _say("count", frames=frames)
            due_s = max(due_s + 1 / float(fps), time.perf_counter())
            time.sleep(max(0.0, due_s - time.perf_counter()))


def filters(path: str) -> None:
    """FFmpeg's own two detectors, for a machine that has its libraries but not its program."""
    import av

    with av.open(f"file:{path}") as container:
        stream, graph = container.streams.video[0], av.filter.Graph()
        stream.thread_type = "AUTO"
        names = "blackdetect", "freezedetect", "buffersink"
        graph.link_nodes(graph.add_buffer(template=stream), *map(graph.add, names)).configure()
        for frame in container.decode(stream):
            graph.push(frame)
            graph.pull()


def imports() -> None:
    import av  # noqa: F401
    import cv2  # noqa: F401
    import zmq  # noqa: F401

    from glitchwatch.detectors.runtime import onnxruntime

    onnxruntime()
    _say("imported")


def reporting_examined(*words: str) -> None:
    """Not a baseline: a glitchwatch command that also prints when it has examined a frame."""
    from glitchwatch.cli.main import main
    from glitchwatch.pipeline.pipeline import Pipeline

    track = Pipeline.track

    def reporting(pipeline: Pipeline, examined: Any) -> Any:
        if examined.prediction:
            _say("examined")
        return track(pipeline, examined)

    Pipeline.track = reporting  # type: ignore[method-assign, assignment]
    sys.argv[1:] = words
    main()


def _say(event: str, **fields: object) -> None:
    sys.stdout.write(json.dumps({"event": event, **fields}) + "\n")
    sys.stdout.flush()


if __name__ == "__main__":
    _jobs: list[Callable[..., None]] = [receive, grab, filters, imports, reporting_examined]
    {job.__name__: job for job in _jobs}[sys.argv[1]](*sys.argv[2:])
