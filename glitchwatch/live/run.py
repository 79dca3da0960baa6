"""What the live commands share: a daemon, its view, the keys, and a clean shutdown."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

from rich.console import Console

from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.core.kinds import REGRESSION
from glitchwatch.daemon.server import Daemon, Settings
from glitchwatch.live.game_logs import GameLogs, check_logs
from glitchwatch.live.inputs.game_focus import IsGame
from glitchwatch.live.inputs.recorder import InputRecorder
from glitchwatch.live.tester import Tester
from glitchwatch.report.terminal.keys import ReadKeys, key_reader
from glitchwatch.report.terminal.lines import JsonLines, PlainLines
from glitchwatch.report.terminal.live_view import LiveView
from glitchwatch.runs.baseline_saver import BaselineSaver
from glitchwatch.runs.baseline_sources import BaselineSources
from glitchwatch.runs.events import Event, Notice
from glitchwatch.runs.loading import load_model, with_baseline
from glitchwatch.runs.run import Run
from glitchwatch.store import DEFAULT_QUOTA_BYTES
from glitchwatch.store.folders import Pending, Store
from glitchwatch.store.record import RunRecord
from glitchwatch.store.shortfalls import baseline_share, live_shortfalls
from glitchwatch.system.hotkey.combination import NO_HOTKEY, KeyCombination
from glitchwatch.system.signals import StopRequests

if TYPE_CHECKING:
    from glitchwatch.report.filing import Announcer

Feed = Callable[[Daemon, threading.Event], None]
"""Sends frames to the daemon until the event is set. The run ends when it returns."""

_TICK_S = 0.1
_FEED_STOP_S = 5.0


class LiveRun:
    def __init__(
        self,
        command: str,
        settings: Settings,
        out: Path,
        model: str,
        device: Device,
        json: bool,
        profile: Path | None = None,
        *,
        hotkey: str = NO_HOTKEY,
        sound: bool = False,
        quota_bytes: int = DEFAULT_QUOTA_BYTES,
        webhook: str | None = None,
        baseline: Sequence[Path] = (),
        save_baseline: Path | None = None,
        logs: Sequence[Path] = (),
        inputs_of: IsGame | None = None,
    ) -> None:
        settings.check()  # refuse before the slow parts
        check_logs(logs)
        combination = None if hotkey.strip().lower() == NO_HOTKEY else KeyCombination.parse(hotkey)
        self._events: SimpleQueue[Event] = SimpleQueue()
        self._announcer = _announcer(webhook, lambda text: self._events.put(Notice(text, True)))
        sources = BaselineSources.of(baseline, settings.game)
        loaded = with_baseline(load_model(model, device, profile), sources)
        store = Store(out, quota_bytes)
        store.prepare()
        for caveat in loaded.caveats:
            self._events.put(Notice(caveat, problem=True))
        run = Run(command, loaded, store, self._events.put)
        run.baseline_saver = BaselineSaver(save_baseline, sources) if save_baseline else None
        self.daemon = Daemon(run, settings)
        self._has_regression = False
        self.view = _choose_view(self.daemon, json)
        self._stop_feed = threading.Event()
        self.failure: str | None = None
        self.record: RunRecord | None = None
        self._logs = GameLogs(logs, run)
        self._inputs = (
            InputRecorder(inputs_of, run.inputs, run.tell) if inputs_of else nullcontext()
        )
        self._tester = Tester(self.daemon, out, combination, sound)

    def execute(
        self, stop: StopRequests, duration_s: float | None, feed: Feed | None = None
    ) -> RunRecord:
        """Returns once the clips are finished. Raises if the run fell short of its job."""
        try:
            record = self.follow(stop, duration_s, feed)
        finally:
            if self.record:
                self.view.summarise(self.record)
        if shortfalls := record.shortfalls + self.save_baseline(bool(record.shortfalls)):
            raise GlitchwatchError(" ".join(shortfalls))
        return record

    def save_baseline(self, fell_short: bool) -> list[str]:
        """After the run, if one was asked for. Returns why that failed."""
        run = self.daemon.run
        run.model.close()  # Windows cannot replace a file that is open
        try:
            if run.baseline_saver:
                coverage = baseline_share(self.daemon.accounts())
                self.view.show(run.baseline_saver.save(fell_short, self._has_regression, coverage))
        except GlitchwatchError as error:
            return [str(error)]
        return []

    def follow(
        self,
        stop: StopRequests,
        duration_s: float | None,
        feed: Feed | None,
        feed_stop_s: float = _FEED_STOP_S,
    ) -> RunRecord:
        """Like `execute`, with no summary or shortfall error. Sets `record` even if it raises."""
        feeder = feed and threading.Thread(target=self._feed, args=[feed], daemon=True)
        self.daemon.start()
        try:
            with key_reader() as read_keys, self._tester.hotkey, self._logs, self._inputs:
                self.view.open(has_keys=read_keys is not None)
                if feeder:
                    feeder.start()
                self._watch(stop, time.monotonic() + (duration_s or math.inf), read_keys)
        finally:
            self.view.close()
            self.record = self._finish(stop, feeder, feed_stop_s)
            self._show_events()
            if self._announcer:
                self._announcer.close()
                self._show_events()
        return self.record

    def _watch(self, stop: StopRequests, deadline_s: float, read_keys: ReadKeys | None) -> None:
        while not (stop.count or self._stop_feed.is_set() or time.monotonic() >= deadline_s):
            if not self.daemon.healthy:
                self.failure = "The daemon stopped on an error of its own. Please report it."
                return
            for key in read_keys().lower() if read_keys else "":
                self._press(key, stop)
            self._tester.offer_hotkey()
            self._show_events()
            self.view.refresh()
            time.sleep(_TICK_S)

    def _press(self, key: str, stop: StopRequests) -> None:
        if key in "q\x03":
            stop.add()
        elif key == "\t":
            self.view.next_stream()
        elif key == "m":
            self._tester.ask_for_clip()

    def _feed(self, feed: Feed) -> None:
        try:
            feed(self.daemon, self._stop_feed)
        except Exception as error:  # noqa: BLE001 - the thread's boundary
            self.failure = f"{explain(error)}."
        finally:
            self._stop_feed.set()

    def _finish(
        self, stop: StopRequests, feeder: threading.Thread | None, feed_stop_s: float
    ) -> RunRecord:
        requests = max(1, stop.count)
        self._stop_feed.set()
        if feeder and feeder.is_alive():
            feeder.join(feed_stop_s)
        return self.daemon.stop(lambda: stop.count > requests, self._shortfalls)

    def _shortfalls(self, record: RunRecord) -> list[str]:
        return [self.failure] if self.failure else live_shortfalls(record)

    def _show_events(self) -> None:
        while not self._events.empty():
            self.view.show(event := self._events.get())
            self._tester.answer(event)
            self._has_regression |= isinstance(event, Pending) and event.kind == REGRESSION
            if self._announcer:
                self._announcer.tell(event)


def _announcer(webhook: str | None, warn: Callable[[str], None]) -> "Announcer | None":
    if webhook is None:
        return None
    from glitchwatch.report.filing import Announcer  # HTTP is slow to import

    return Announcer(webhook, warn)


def _choose_view(daemon: Daemon, json: bool) -> PlainLines | LiveView:
    if json:
        return JsonLines(daemon)
    console = Console(highlight=False, markup=False, emoji=False)
    if console.file.isatty() and console.is_interactive:
        return LiveView(daemon, console)
    return PlainLines(daemon)
