"""What a live run offers the person playing: manual clips, the hotkey and sounds."""

import math
import time
from contextlib import nullcontext
from pathlib import Path

from glitchwatch.core.kinds import MANUAL
from glitchwatch.daemon.server import Daemon
from glitchwatch.report.terminal.sound import Sounds
from glitchwatch.runs.events import Event, Notice
from glitchwatch.store.folders import Pending
from glitchwatch.store.index import Saved
from glitchwatch.system.hotkey.combination import KeyCombination
from glitchwatch.system.hotkey.listener import Listener
from glitchwatch.system.quoting import quoted

_MANUAL_APART_S = 1.0  # a held key repeats


class Tester:
    """Enter `hotkey` to listen for it."""

    def __init__(
        self, daemon: Daemon, out: Path, combination: KeyCombination | None, sound: bool
    ) -> None:
        self._daemon, self._out = daemon, out
        self._unannounced = (
            Listener(combination, self.ask_for_clip, self._warn) if combination else None
        )
        self.hotkey = self._unannounced or nullcontext()
        self._sounds = Sounds(self._warn) if sound else None
        self._asked_at_s = -math.inf

    def ask_for_clip(self) -> None:
        """From any thread."""
        before_s, self._asked_at_s = self._asked_at_s, time.monotonic()
        if self._asked_at_s - before_s >= _MANUAL_APART_S:
            self._daemon.save_manual_clip()

    def offer_hotkey(self) -> None:
        """Once, when there is a picture to save. Any sooner, other notices would replace it."""
        listener = self._unannounced
        if listener and listener.is_listening and any(s.latest for s in self._daemon.status()):
            self._unannounced = None
            self._daemon.run.tell(
                Notice(f"Press {listener.combination} in the game to save a clip.")
            )

    def answer(self, event: Event) -> None:
        if isinstance(event, Pending) and self._sounds:
            (self._sounds.acknowledge if event.kind == MANUAL else self._sounds.incident)()
        elif isinstance(event, Saved) and event.record.kind == MANUAL:
            id_, out = event.record.id.rpartition("-")[2], quoted(self._out.absolute())
            command = f'glitchwatch note "TEXT" --id {id_} --out {out}'
            self._daemon.run.tell(Notice(f"To say what you saw: {command}"))

    def _warn(self, text: str) -> None:
        self._daemon.run.tell(Notice(text, problem=True))
