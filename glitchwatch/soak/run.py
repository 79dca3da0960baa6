"""Joins a live run, the supervisor of its game, and the results."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from glitchwatch.capture.hooks.hook import Hook
from glitchwatch.capture.hooks.launch import prepare_launch
from glitchwatch.capture.picker import check_choose_again
from glitchwatch.capture.screen.backends import list_monitors
from glitchwatch.capture.screen.desktop import uses_portal
from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.issues.standing import NO_BUILD
from glitchwatch.live.run import LiveRun
from glitchwatch.report.filing.privacy import SECRET_VARIABLES
from glitchwatch.report.terminal.console import say, warn
from glitchwatch.soak.plan import Plan
from glitchwatch.soak.results import Results
from glitchwatch.soak.supervisor import Supervisor
from glitchwatch.soak.verdict import Criteria
from glitchwatch.soak.verdict_builder import UNFINISHED, VerdictBuilder
from glitchwatch.store.scrubber import known_credentials
from glitchwatch.system import host
from glitchwatch.system.processes.tree import find_program
from glitchwatch.system.signals import StopRequests

_GAME_STOP_S = 90.0  # its processes and the driver's may each have to be killed


@contextmanager
def starting(results: Results) -> Iterator[None]:
    """A failure before the run starts must not leave the previous run's results in place."""
    try:
        results.write_unstarted(UNFINISHED)
        yield
    except Exception as error:
        with suppress(GlitchwatchError):
            results.write_unstarted(f"The run could not start: {explain(error)}.")
        raise


def checked(plan: Plan, hook: Hook | None) -> Plan:
    """Refuses what is sure to fail, and decides how the game is watched and what is hidden."""
    plan = replace(plan, secret_variables=SECRET_VARIABLES, secrets=known_credentials(plan.command))
    if hook:
        return replace(plan, by_screen=False, hook=prepare_launch(hook, plan.command, plan.fps))
    plan = replace(plan, command=_resolved(plan.command))
    try:
        if plan.by_screen:
            list_monitors()
    except GlitchwatchError as error:
        if not plan.by_sdk:
            raise
        cause = explain(error).partition(". ")[0]
        warn(f"{cause}. So the game must send its own frames, with an SDK or --hook.")
        return replace(plan, by_screen=False)
    return plan


def with_screen_shared(plan: Plan, choose_again: bool, stop: StopRequests) -> Plan:
    """On Wayland, asks the desktop. The caller closes the plan's `sharing`."""
    check_choose_again(choose_again, plan.by_screen)
    if not (plan.by_screen and uses_portal()):
        return plan
    from glitchwatch.capture.screen.wayland.game import share_for_soak  # only Linux has D-Bus

    try:
        sharing = share_for_soak(
            plan.window, plan.fps, plan.limits.warm_up_s, choose_again, warn, lambda: stop.count > 0
        )
    except GlitchwatchError as error:
        if plan.window or stop.count or not plan.by_sdk:
            raise
        warn(f"{error} Until then, the game must send its own frames, as with --source sdk.")
        return replace(plan, by_screen=False)
    return replace(plan, sharing=sharing)


def run_soak(
    live: LiveRun,
    supervisor: Supervisor,
    results: Results,
    criteria: Criteria,
    stop: StopRequests,
    json: bool,
) -> int:
    """Gives the exit code."""
    verdicts, failures = VerdictBuilder(live.daemon, supervisor, criteria), []
    try:
        with results.kept_up_to_date(verdicts.so_far):
            live.follow(stop, criteria.duration_s, supervisor.run, _GAME_STOP_S)
    except Exception as error:  # noqa: BLE001 - the results are written whatever has happened
        traceback.print_exc()
        failures.append(f"glitchwatch itself failed: {explain(error)}. Please report it.")
    failures += filter(None, [live.failure])
    record = live.record or verdicts.record_so_far()
    verdict = verdicts.final(record, failures, stop.cause)
    unsaved = live.save_baseline(fell_short=bool(verdict.shortfalls))
    verdict, page = results.write(replace(verdict, shortfalls=(*verdict.shortfalls, *unsaved)))
    live.view.summarise(verdict.record())
    for line in () if json else results.closing_lines(verdict, page):
        say(line)
    judged = (saved for case in verdict.cases if case.standing for saved in case.incidents)
    if not all(saved.record.build for saved in judged):
        warn(NO_BUILD)
    for shortfall in verdict.shortfalls:
        warn(shortfall)
    return verdict.exit_code


def _resolved(command: Sequence[str]) -> tuple[str, ...]:
    """Windows finds `play.bat` for `play` only in a shell."""
    found = find_program(command[0])
    return found if host.name() == "win32" else command[0], *command[1:]
