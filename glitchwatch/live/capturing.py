"""Feeds a live run from a screen or a capture card."""

import threading

from glitchwatch.capture.agent import run_agent
from glitchwatch.capture.source import Source
from glitchwatch.daemon.server import Daemon
from glitchwatch.live.run import Feed
from glitchwatch.runs.events import Notice
from glitchwatch.sdk import Client


def capture_feed(source: Source, fps: float) -> Feed:
    def feed(daemon: Daemon, done: threading.Event) -> None:
        def say(line: str, problem: bool = False) -> None:
            daemon.run.tell(Notice(line, problem))

        with Client(daemon.address, name=source.name, source="screen") as client:
            run_agent(source, client, fps, done, say, lambda line: say(line, problem=True))

    return feed
