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
from glitchwatch.soak.blind import save_crash
from glitchwatch.soak.driver import Driver
from glitchwatch.soak.ending import HANG, Ending
from glitchwatch.soak.game import Game
from glitchwatch.soak.patience import Patience, Trouble
from glitchwatch.soak.plan import Plan
from glitchwatch.soak.screen import ScreenFeed
from glitchwatch.soak.tally import Tally
from glitchwatch.soak.views import Views
from glitchwatch.system.processes.exits import Exit
from glitchwatch.system.processes.log import Log

STOPPED = Ending("The run is over.", by_us=True)

_TICK_S = 0.05
_CANCEL_S = 1.0
_LONGEST_TICK_S = 1.0  # more means that we were held up, and perhaps the game with us


@dataclass(frozen=True, slots=True)
class Rig:
    """What all the launches of a run share."""

    daemon: Daemon
    game_log: Log
    driver_log: Log
    notes: HookNotes | None
    is_locked: Callable[[], bool]


class Launch:
    def __init__(self, plan: Plan, rig: Rig, number: int, origin: Origin, has_worked: bool) -> None:
        """`origin` is for a crash that has no stream. `has_worked` if a launch has been seen."""
        self.views = Views()
        self.origin = origin
        self.alive_s = 0.0
        self._plan, self._rig, self._number, self._has_worked = plan, rig, number, has_worked
        self._patience = Patience(plan.limits, rig.daemon.run.model.profile.loading_limit_s)
        self._locked_s = self._starting_s = 0.0
        self._has_crashed = False
        self._screen: ScreenFeed | None = None
        self._game: Game | None = None

    @property
    def has_started(self) -> bool:
        return self._game is not None

    def tally(self) -> Tally:
        ran_s = self.alive_s - self._starting_s * self.views.shown
        examined_s = max(0.0, min(self.views.examined_s, ran_s - self._locked_s))
        return Tally(1, int(self._has_crashed), ran_s, examined_s, self._locked_s)

    def run(self, done: threading.Event) -> Ending:
        """Raises GlitchwatchError if the game cannot be started, or the driver keeps failing."""
        self._rig.game_log.note(f"launch {self._number}")
        self._game = game = Game(self._plan, self._environment(), self._rig.game_log)
        with ExitStack() as stack:
            stack.callback(game.tree.close)
            driver = self._start_helpers(game, stack)
            stack.callback(self.views.deafen)
            ending = self._follow(game, driver, done)
            log = self._last_words(game, ending)
        if ending.crash:
            ending = replace(ending, crash=ending.crash.model_copy(update={"log": log}))
        self._hand_over(ending)
        return ending

    def why_not_shown(self) -> str:
        """What is known of why no picture of the game came."""
        game, notes, lead = self._game, self._rig.notes, self.views.lead
        if game and game.pid is None:
            earlier = f" Process {game.namesakes[0]} was there before." if game.namesakes else ""
            return f"No new process named {self._plan.process} was seen.{earlier} Check --process."
        if lead and (lead.pulse.frames or lead.has_been_black):
            what = "never moved" if lead.pulse.frames else "was only black"
            hint = " Exclusive fullscreen can cause that: try borderless mode." * lead.is_screen
            return f"The picture {what}.{hint}"
        if notes:
            return notes.why_no_frames(self._has_crashed)
        if self._screen and not self._has_crashed:
            hint = "Give --process NAME if a launcher starts the game, or --window TITLE."
            is_missing = self._screen.window.is_game_at_fault
            return f"Nothing was captured: {self._screen.window.trouble}." + f" {hint}" * is_missing
        return "" if self._has_crashed else f"The game sent nothing to {self._rig.daemon.address}."

    def _common_environment(self) -> dict[str, str]:
        withheld = self._plan.secret_variables
        kept = {name: value for name, value in os.environ.items() if name not in withheld}
        return kept | {"GLITCHWATCH_LAUNCH": str(self._number)}

    def _environment(self) -> dict[str, str]:
        plan, rig, base = self._plan, self._rig, self._common_environment()
        if plan.hook and rig.notes:
            return plan.hook.environment(rig.daemon.address, rig.notes.path, base)
        return base | {"GLITCHWATCH_ADDRESS": rig.daemon.address if plan.by_sdk else "off"}

    def _start_helpers(self, game: Game, stack: ExitStack) -> Driver | None:
        plan, rig = self._plan, self._rig
        if game.namesakes:
            text = f"{plan.process} is already running, as process {game.namesakes[0]}."
            rig.daemon.run.warn_once("namesake", f"{text} It is neither watched nor ended.")
        if plan.by_screen:
            window = GameWindow(game.own_pids, rig.is_locked, plan.window)
            self._screen = stack.enter_context(closing(ScreenFeed(window, rig.daemon, plan.fps)))
        if plan.driver is None:
            return None
        rig.driver_log.note(f"launch {self._number}")
        driver = Driver(plan.driver, self._common_environment(), rig.driver_log, self._warn)
        return stack.enter_context(closing(driver))

    def _follow(self, game: Game, driver: Driver | None, done: threading.Event) -> Ending:
        before_s = time.monotonic()
        while True:
            is_done = done.wait(_TICK_S)
            elapsed_s = time.monotonic() - before_s
            before_s += elapsed_s
            trouble = self._pass_time(elapsed_s)
            if how := game.exit():
                # A CI system that cancels a job signals the game along with us.
                is_cancelled = how.is_on_request and done.wait(_CANCEL_S)
                return STOPPED if is_cancelled else self._ending_of_exit(game, how)
            if is_done:
                return STOPPED
            if game.has_launcher_failed():
                return Ending(f"The launcher ended with {game.launcher_exit()}.")
            if trouble:
                return self._ending_of(trouble, game)
            if driver:
                driver.tend()

    def _pass_time(self, elapsed_s: float) -> Trouble | None:
        screen, notes = self._screen, self._rig.notes
        if screen and self.views.is_sent_by_game:
            screen.close()
        signs = self.views.signs(bool(screen and screen.window.is_game_at_fault))
        self.views.tidy()
        is_new_second = int(self.alive_s + elapsed_s) > int(self.alive_s)
        if notes and self._game and is_new_second and not self.views.shown:
            notes.look_into(self._game.tree.pids())
        self.alive_s += elapsed_s
        if self._rig.is_locked():
            self._locked_s += elapsed_s
            return None
        self._starting_s += elapsed_s * (not (self.views.lead and self.views.lead.pulse.frames))
        return self._patience.spend(min(elapsed_s, _LONGEST_TICK_S), signs)

    def _ending_of_exit(self, game: Game, how: Exit) -> Ending:
        lead = self.views.lead
        if how == Exit() and lead and not lead.is_screen and lead.has_said_goodbye:
            return Ending("The game said goodbye, and ended with an unknown status.")
        if how.is_clean and not self._plan.process and game.tree.pids():
            text = "The command has ended, so what it left running is ended too."
            hint = "If it is a launcher, name the game with --process."
            self._rig.daemon.run.warn_once("launcher", f"{text} {hint}")
        return Ending.of_exit(how)

    def _ending_of(self, trouble: Trouble, game: Game) -> Ending:
        waited = f"{self._patience.waited_s:.0f} s"
        if trouble is Trouble.OUT_OF_VIEW:
            return Ending(f"The game has been out of view for {waited}.", by_us=True)
        if trouble is Trouble.HUNG:
            return Ending.of_hang(f"The game has hung: it made no progress for {waited}.")
        text = f"The game did not get going within {waited}."
        # With no picture of it ever, the fault is more likely in how it is watched.
        is_to_blame = game.pid is not None and (self.views.shown or self._has_worked)
        return Ending.of_hang(text) if is_to_blame else Ending(text)

    def _last_words(self, game: Game, ending: Ending) -> str:
        if ending.crash and ending.crash.cause == HANG:
            return game.log_tail()  # before it answers being ended
        if self._screen:
            self._screen.close()
        if not ending.by_us:
            self.views.await_silence()
        if ending.crash:
            self.views.deafen()
            game.await_last_words()
            game.tree.close()
        return game.log_tail()

    def _hand_over(self, ending: Ending) -> None:
        self._has_crashed = ending.crash is not None
        lead = self.views.lead
        self.origin = lead.origin if lead else self.origin
        if not self.views.finish(ending) and ending.crash:
            context = lead.recorder.context if lead else {}
            save_crash(self._rig.daemon, ending.crash, self.origin, context)

    def _warn(self, text: str) -> None:
        self._rig.daemon.run.tell(Notice(text, problem=True))
