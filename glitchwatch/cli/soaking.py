"""Joins a live run, the supervisor of its game, and the results."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from glitchwatch.capture import system
from glitchwatch.capture.opengl_hook import prepare_launch
from glitchwatch.capture.processes.tree import find_program
from glitchwatch.capture.screen import list_monitors
from glitchwatch.cli.live import LiveRun
from glitchwatch.cli.signals import StopRequests
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.daemon.run import explain
from glitchwatch.daemon.soak.judge import CUT_OFF, Judge
from glitchwatch.daemon.soak.plan import Plan
from glitchwatch.daemon.soak.supervisor import Supervisor
from glitchwatch.daemon.soak.verdict import Bar
from glitchwatch.report.soak_results import Results
from glitchwatch.report.terminal import say, warn

_GAME_STOP_S = 90.0  # its processes and the driver's may each have to be killed


@contextmanager
def starting(results: Results) -> Iterator[None]:
    """What goes wrong before there is a run must not leave last night's results standing."""
    try:
        results.write_unstarted(CUT_OFF)
        yield
    except Exception as error:
        with suppress(GlitchwatchError):
            results.write_unstarted(f"The run could not start: {explain(error)}.")
        raise


def checked(plan: Plan, hooked: bool) -> Plan:
    """Refuses what can be known to fail, and settles how the game is watched."""
    if hooked:
        return replace(plan, by_screen=False, hook=prepare_launch(plan.command, plan.fps))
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


def run_soak(
    live: LiveRun,
    supervisor: Supervisor,
    results: Results,
    bar: Bar,
    stop: StopRequests,
    json: bool,
) -> int:
    """Gives the exit code."""
    judge, failures = Judge(live.daemon, supervisor, bar), []
    try:
        with results.kept_up_to_date(judge.so_far):
            live.follow(stop, bar.duration_s, supervisor.run, _GAME_STOP_S)
    except Exception as error:  # noqa: BLE001 - the results are written whatever has happened
        traceback.print_exc()
        failures.append(f"glitchwatch itself failed: {explain(error)}. Please report it.")
    failures += filter(None, [live.failure])
    record = live.record or judge.record_so_far()
    verdict, page = results.write(judge.final(record, failures, stop.cause))
    live.view.summarise(verdict.record())
    for line in () if json else results.closing_lines(verdict, page):
        say(line)
    for shortfall in verdict.shortfalls:
        warn(shortfall)
    return verdict.exit_code


def _resolved(command: Sequence[str]) -> tuple[str, ...]:
    """Windows finds `play.bat` for `play` only in a shell."""
    found = find_program(command[0])
    return found if system.name() == "win32" else command[0], *command[1:]
