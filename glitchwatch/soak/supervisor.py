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
from glitchwatch.soak.launch import STOPPED, Launch, SharedResources
from glitchwatch.soak.logs import make_log_folder
from glitchwatch.soak.plan import Plan
from glitchwatch.soak.stream import GameStream
from glitchwatch.soak.totals import Totals
from glitchwatch.store.record import Source
from glitchwatch.system.presence.keep_awake import KeepAwake
from glitchwatch.system.processes.log import Log

# Launches in a row with no picture. A game that has worked may be waiting for its GPU to recover.
FIRST_TRIES, LATER_TRIES = 3, 8


class Supervisor:
    """Give `make_stream` to the daemon's settings, and call `run` on a thread of its own."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._launches: tuple[Totals, Launch | None] = (
            Totals(),
            None,
        )  # the earlier ones in total, and the last
        self._backoff = Backoff()
        self._has_worked = False
        self._failed_starts = 0
        self._origin = Origin(_source_of(plan), plan.game, plan.build)

    def totals(self) -> Totals:
        earlier, last = self._launches
        return earlier + last.totals() if last else earlier

    def why_no_picture(self) -> str:
        """Empty unless the last launch gave no picture."""
        last = self._launches[1]
        return last.why_no_picture() if last and not last.streams.has_shown_game else ""

    def make_stream(
        self,
        run: Run,
        origin: Origin,
        examiner: Examiner,
        save: Callable[[Job], None],
    ) -> LiveStream:
        if (launch := self._launches[1]) is None:
            return LiveStream(run, origin, examiner, save)
        can_declare_loading = origin.source.type == "engine" and not self._plan.hook
        warm_up_s = None if can_declare_loading else self._plan.limits.warm_up_s
        stream = GameStream(run, origin, examiner, save, warm_up_s)
        launch.streams.add(stream)
        return stream

    def run(self, daemon: Daemon, done: threading.Event) -> None:
        """Raises GlitchwatchError if the run cannot go on."""
        with ExitStack() as stack:
            shared = self._set_up(daemon, stack)
            while not done.is_set():
                launch = self._next_launch(shared)
                if (ending := self._run_launch(launch, done)) is STOPPED:
                    return
                pause_s = self._pause_after(launch, ending, shared)
                again = "" if done.is_set() else f" It starts again in {pause_s:g} s."
                is_problem = (
                    ending.crash is not None
                    or ending.is_deliberate
                    or not launch.streams.has_shown_game
                )
                daemon.run.tell(Notice(self._describe(launch, ending) + again, is_problem))
                launch.streams.await_end(done.is_set)
                done.wait(pause_s)

    def _set_up(self, daemon: Daemon, stack: ExitStack) -> SharedResources:
        run, notes = daemon.run, None
        assert run.store
        logs = make_log_folder(run.store.out, run.id)
        if self._plan.hook:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="glitchwatch-"))
            notes = HookNotes(Path(folder, "notes"), self._plan.hook.hook)
        keep_awake = stack.enter_context(KeepAwake(partial(run.warn_once, "awake")))
        game_log = Log(logs / "game.log", self._plan.secrets, run.log.add)
        driver_log = Log(logs / "driver.log", self._plan.secrets)
        return SharedResources(daemon, game_log, driver_log, notes, lambda: keep_awake.is_locked)

    def _next_launch(self, shared: SharedResources) -> Launch:
        so_far, last = self.totals(), self._launches[1]
        if last:
            last.streams.finish(STOPPED)  # any stream that came too late for it
            self._origin = last.origin
            if last.streams.is_sent_by_game:
                self._plan = replace(self._plan, by_screen=False)
        launch = Launch(self._plan, shared, so_far.launches + 1, self._origin, self._has_worked)
        self._launches = so_far, launch
        return launch

    def _run_launch(self, launch: Launch, done: threading.Event) -> Ending:
        try:
            return launch.run(done)
        except GlitchwatchError as error:
            if launch.has_started or not self._has_worked:
                raise
            return Ending(str(error))  # perhaps a new build is being copied over it

    def _pause_after(self, launch: Launch, ending: Ending, shared: SharedResources) -> float:
        has_shown_game = launch.streams.has_shown_game
        self._has_worked |= has_shown_game
        self._failed_starts = 0 if has_shown_game else self._failed_starts + 1
        if self._failed_starts >= (LATER_TRIES if self._has_worked else FIRST_TRIES):
            raise GlitchwatchError(
                f"The game gave no picture in {self._failed_starts} launches in a row."
                f" {self._describe(launch, ending)} Its output is in {shared.game_log.path}."
            )
        return self._backoff.pause_s(
            ending.crash is not None or not has_shown_game, launch.alive_s * has_shown_game
        )

    def _describe(self, launch: Launch, ending: Ending) -> str:
        why = (
            ""
            if launch.streams.has_shown_game or not launch.has_started
            else launch.why_no_picture()
        )
        return f"{ending.text} {why}".rstrip()


def _source_of(plan: Plan) -> Source:
    name = plan.process or Path(plan.command[0]).name
    return Source(type="screen" if plan.by_screen else "engine", name=name, stream=0)
