"""One launch of the game, from its start until no process of it is left."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

from glitchwatch.capture.hooks.notes import HookNotes
from glitchwatch.capture.screen.game_window import GameWindow
from glitchwatch.daemon.server import Daemon
from glitchwatch.runs.events import Notice
from glitchwatch.runs.recorder import Origin
from glitchwatch.soak.crash_without_video import save_crash
from glitchwatch.soak.driver import Driver
from glitchwatch.soak.ending import HANG, Ending
from glitchwatch.soak.game import Game
from glitchwatch.soak.hang_timer import HangTimer, Timeout
from glitchwatch.soak.launch_streams import LaunchStreams
from glitchwatch.soak.plan import Plan
from glitchwatch.soak.screen import ScreenFeed
from glitchwatch.soak.totals import Totals
from glitchwatch.system.processes.exits import Exit
from glitchwatch.system.processes.log import Log

STOPPED = Ending("The run is over.", is_deliberate=True)

_TICK_S = 0.05
_CANCEL_S = 1.0
_MAX_TICK_S = 1.0  # more means that we were held up, and perhaps the game with us


@dataclass(frozen=True, slots=True)
class SharedResources:
    """What all the launches of a run share."""

    daemon: Daemon
    game_log: Log
    driver_log: Log
    notes: HookNotes | None
    is_locked: Callable[[], bool]


class Launch:
    def __init__(
        self, plan: Plan, shared: SharedResources, number: int, origin: Origin, has_worked: bool
    ) -> None:
        """`origin` is for a crash that has no stream. `has_worked` if a launch has been seen."""
        self.streams = LaunchStreams()
        self.origin = origin
        self.alive_s = 0.0
        self._plan, self._shared = plan, shared
        self._number, self._has_worked = number, has_worked
        self._hang_timer = HangTimer(plan.limits, shared.daemon.run.model.profile.loading_limit_s)
        self._locked_s = self._starting_s = 0.0
        self._has_crashed = False
        self._screen: ScreenFeed | None = None
        self._game: Game | None = None

    @property
    def has_started(self) -> bool:
        return self._game is not None

    def totals(self) -> Totals:
        ran_s = self.alive_s - self._starting_s * self.streams.has_shown_game
        examined_s = max(0.0, min(self.streams.examined_s, ran_s - self._locked_s))
        return Totals(1, int(self._has_crashed), ran_s, examined_s, self._locked_s)

    def run(self, done: threading.Event) -> Ending:
        """Raises GlitchwatchError if the game cannot be started, or the driver keeps failing."""
        self._shared.game_log.note(f"launch {self._number}")
        self._game = game = Game(self._plan, self._environment(), self._shared.game_log)
        with ExitStack() as stack:
            stack.callback(game.tree.close)
            driver = self._start_helpers(game, stack)
            stack.callback(self.streams.ignore_messages)
            ending = self._follow(game, driver, done)
            log = self._collect_log(game, ending)
        if ending.crash:
            ending = replace(ending, crash=ending.crash.model_copy(update={"log": log}))
        self._finish_streams(ending)
        return ending

    def why_no_picture(self) -> str:
        """What is known of why no picture of the game came."""
        game, notes, primary = self._game, self._shared.notes, self.streams.primary
        if game and game.pid is None:
            earlier = "".join(f" Process {n} was there before." for n in game.already_running[:1])
            return f"No new process named {self._plan.process} was seen.{earlier} Check --process."
        if primary and (primary.activity.frames or primary.has_been_black):
            what = "never moved" if primary.activity.frames else "was only black"
            hint = " Exclusive fullscreen can cause that: try borderless mode." * primary.is_screen
            return f"The picture {what}.{hint}"
        if notes:
            return notes.why_no_frames(self._has_crashed)
        if self._screen and not self._has_crashed:
            hint = "Give --process NAME if a launcher starts the game, or --window TITLE."
            is_missing = self._screen.window.is_game_at_fault
            return f"Nothing was captured: {self._screen.window.problem}." + f" {hint}" * is_missing
        address = self._shared.daemon.address
        return "" if self._has_crashed else f"The game sent nothing to {address}."

    def _common_environment(self) -> dict[str, str]:
        withheld = self._plan.secret_variables
        kept = {name: value for name, value in os.environ.items() if name not in withheld}
        return kept | {"GLITCHWATCH_LAUNCH": str(self._number)}

    def _environment(self) -> dict[str, str]:
        plan, shared, base = self._plan, self._shared, self._common_environment()
        if plan.hook and shared.notes:
            return plan.hook.environment(shared.daemon.address, shared.notes.path, base)
        return base | {"GLITCHWATCH_ADDRESS": shared.daemon.address if plan.by_sdk else "off"}

    def _start_helpers(self, game: Game, stack: ExitStack) -> Driver | None:
        plan, shared = self._plan, self._shared
        if game.already_running:
            text = f"{plan.process} is already running, as process {game.already_running[0]}."
            shared.daemon.run.warn_once(
                "already running", f"{text} It is neither watched nor ended."
            )
        if plan.by_screen:
            window = GameWindow(game.own_pids, shared.is_locked, plan.window, plan.sharing)
            self._screen = stack.enter_context(closing(ScreenFeed(window, shared.daemon, plan.fps)))
        if plan.driver is None:
            return None
        shared.driver_log.note(f"launch {self._number}")
        driver = Driver(plan.driver, self._common_environment(), shared.driver_log, self._warn)
        return stack.enter_context(closing(driver))

    def _follow(self, game: Game, driver: Driver | None, done: threading.Event) -> Ending:
        before_s = time.monotonic()
        while True:
            is_done = done.wait(_TICK_S)
            elapsed_s = time.monotonic() - before_s
            before_s += elapsed_s
            timeout = self._pass_time(elapsed_s)
            if how := game.exit():
                # A CI system that cancels a job signals the game along with us.
                is_cancelled = how.is_on_request and done.wait(_CANCEL_S)
                return STOPPED if is_cancelled else self._ending_of_exit(game, how)
            if is_done:
                return STOPPED
            if game.has_launcher_failed():
                return Ending(f"The launcher ended with {game.launcher_exit()}.")
            if timeout:
                return self._ending_of_timeout(timeout, game)
            if driver:
                driver.poll()

    def _pass_time(self, elapsed_s: float) -> Timeout | None:
        screen, notes = self._screen, self._shared.notes
        if screen and self.streams.is_sent_by_game:
            screen.close()
        status = self.streams.status(bool(screen and screen.window.is_game_at_fault))
        self.streams.drop_finished()
        is_new_second = int(self.alive_s + elapsed_s) > int(self.alive_s)
        if notes and self._game and is_new_second and not self.streams.has_shown_game:
            notes.inspect(self._game.tree.pids())
        self.alive_s += elapsed_s
        if self._shared.is_locked():
            self._locked_s += elapsed_s
            return None
        if not ((primary := self.streams.primary) and primary.activity.frames):
            self._starting_s += elapsed_s
        return self._hang_timer.advance(min(elapsed_s, _MAX_TICK_S), status)

    def _ending_of_exit(self, game: Game, how: Exit) -> Ending:
        primary = self.streams.primary
        if how == Exit() and primary and not primary.is_screen and primary.has_said_goodbye:
            return Ending("The game said goodbye, and ended with an unknown status.")
        if how.is_clean and not self._plan.process and game.tree.pids():
            text = "The command has ended, so what it left running is ended too."
            hint = "If it is a launcher, name the game with --process."
            self._shared.daemon.run.warn_once("launcher", f"{text} {hint}")
        return Ending.of_exit(how)

    def _ending_of_timeout(self, timeout: Timeout, game: Game) -> Ending:
        waited = f"{self._hang_timer.waited_s:.0f} s"
        if timeout is Timeout.OUT_OF_VIEW:
            return Ending(f"The game has been out of view for {waited}.", is_deliberate=True)
        if timeout is Timeout.HUNG:
            return Ending.of_hang(f"The game has hung: it made no progress for {waited}.")
        text = f"The game did not finish starting within {waited}."
        # With no picture of it ever, the fault is more likely in how it is watched.
        was_seen = self.streams.has_shown_game or self._has_worked
        return Ending.of_hang(text) if game.pid is not None and was_seen else Ending(text)

    def _collect_log(self, game: Game, ending: Ending) -> str:
        if ending.crash and ending.crash.cause == HANG:
            return game.log_tail()  # before it answers being ended
        if self._screen:
            self._screen.close()
        if not ending.is_deliberate:
            self.streams.await_drained()
        if ending.crash:
            self.streams.ignore_messages()
            game.await_crash_reporter()
            game.tree.close()
        return game.log_tail()

    def _finish_streams(self, ending: Ending) -> None:
        self._has_crashed = ending.crash is not None
        primary = self.streams.primary
        self.origin = primary.origin if primary else self.origin
        if not self.streams.finish(ending) and ending.crash:
            context = primary.recorder.context if primary else {}
            save_crash(self._shared.daemon, ending.crash, self.origin, context)

    def _warn(self, text: str) -> None:
        self._shared.daemon.run.tell(Notice(text, problem=True))
