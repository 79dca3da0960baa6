"""Launches the game again and again, until the run is over or the game proves unable to run."""

import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from glitchwatch.capture.hooks.notes import HookNotes
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.daemon.server import Daemon
from glitchwatch.daemon.stream import LiveStream
from glitchwatch.runs.events import Notice
from glitchwatch.runs.examiner import Examiner
from glitchwatch.runs.jobs import Job
from glitchwatch.runs.recorder import Origin
from glitchwatch.runs.run import Run
from glitchwatch.soak.backoff import Backoff
from glitchwatch.soak.ending import Ending
from glitchwatch.soak.launch import STOPPED, Launch, Rig
from glitchwatch.soak.logs import make_log_folder
from glitchwatch.soak.plan import Plan
from glitchwatch.soak.stream import GameStream
from glitchwatch.soak.tally import Tally
from glitchwatch.store.record import Source
from glitchwatch.system.presence.attendant import Attendant
from glitchwatch.system.processes.log import Log

# Launches in a row with no picture. A game that has worked may be waiting for its GPU to recover.
FIRST_TRIES, LATER_TRIES = 3, 8


class Supervisor:
    """Give `make_stream` to the daemon's settings, and call `run` on a thread of its own."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._books: tuple[Tally, Launch | None] = Tally(), None  # the earlier ones, and the last
        self._backoff = Backoff()
        self._has_worked = False
        self._failed_starts = 0
        self._origin = Origin(_source_of(plan), plan.game, plan.build)

    def tally(self) -> Tally:
        earlier, last = self._books
        return earlier + last.tally() if last else earlier

    def why_not_shown(self) -> str:
        """Empty unless the last launch gave no picture."""
        last = self._books[1]
        return last.why_not_shown() if last and not last.views.shown else ""

    def make_stream(
        self,
        run: Run,
        origin: Origin,
        examiner: Examiner,
        save: Callable[[Job], None],
    ) -> LiveStream:
        if (launch := self._books[1]) is None:
            return LiveStream(run, origin, examiner, save)
        can_declare_loading = origin.source.type == "engine" and not self._plan.hook
        warm_up_s = None if can_declare_loading else self._plan.limits.warm_up_s
        stream = GameStream(run, origin, examiner, save, warm_up_s)
        launch.views.add(stream)
        return stream

    def run(self, daemon: Daemon, done: threading.Event) -> None:
        """Raises GlitchwatchError if the run cannot go on."""
        with ExitStack() as stack:
            rig = self._set_up(daemon, stack)
            while not done.is_set():
                launch = self._next_launch(rig)
                if (ending := self._play(launch, done)) is STOPPED:
                    return
                pause_s = self._pause_after(launch, ending, rig)
                again = "" if done.is_set() else f" It starts again in {pause_s:g} s."
                is_problem = ending.crash is not None or ending.by_us or not launch.views.shown
                daemon.run.tell(Notice(self._account_of(launch, ending) + again, is_problem))
                launch.views.await_end(done.is_set)
                done.wait(pause_s)

    def _set_up(self, daemon: Daemon, stack: ExitStack) -> Rig:
        run, notes = daemon.run, None
        assert run.store
        logs = make_log_folder(run.store.out, run.id)
        if self._plan.hook:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="glitchwatch-"))
            notes = HookNotes(Path(folder, "notes"))
        attendant = stack.enter_context(Attendant(partial(run.warn_once, "awake")))
        game_log = Log(logs / "game.log", self._plan.secrets)
        driver_log = Log(logs / "driver.log", self._plan.secrets)
        return Rig(daemon, game_log, driver_log, notes, lambda: attendant.is_locked)

    def _next_launch(self, rig: Rig) -> Launch:
        so_far, last = self.tally(), self._books[1]
        if last:
            last.views.finish(STOPPED)  # any stream that came too late for it
            self._origin = last.origin
            if last.views.is_sent_by_game:
                self._plan = replace(self._plan, by_screen=False)
        launch = Launch(self._plan, rig, so_far.launches + 1, self._origin, self._has_worked)
        self._books = so_far, launch
        return launch

    def _play(self, launch: Launch, done: threading.Event) -> Ending:
        try:
            return launch.run(done)
        except GlitchwatchError as error:
            if launch.has_started or not self._has_worked:
                raise
            return Ending(str(error))  # perhaps a new build is being copied over it

    def _pause_after(self, launch: Launch, ending: Ending, rig: Rig) -> float:
        shown = launch.views.shown
        self._has_worked |= shown
        self._failed_starts = 0 if shown else self._failed_starts + 1
        if self._failed_starts >= (LATER_TRIES if self._has_worked else FIRST_TRIES):
            raise GlitchwatchError(
                f"The game gave no picture in {self._failed_starts} launches in a row."
                f" {self._account_of(launch, ending)} Its output is in {rig.game_log.path}."
            )
        return self._backoff.pause_s(ending.crash is not None or not shown, launch.alive_s * shown)

    def _account_of(self, launch: Launch, ending: Ending) -> str:
        why = "" if launch.views.shown or not launch.has_started else launch.why_not_shown()
        return f"{ending.text} {why}".rstrip()


def _source_of(plan: Plan) -> Source:
    name = plan.process or Path(plan.command[0]).name
    return Source(type="screen" if plan.by_screen else "engine", name=name, stream=0)
