"""When a game has hung, how long a restart waits, and how a run is judged."""

from datetime import timedelta
from types import SimpleNamespace

import pytest

from glitchwatch.core.severity import SEVERITIES
from glitchwatch.core.state import State
from glitchwatch.soak.backoff import Backoff
from glitchwatch.soak.hang_timer import GameStatus, HangTimer, Timeout
from glitchwatch.soak.logs import RUNS_KEPT, make_log_folder
from glitchwatch.soak.plan import Limits
from glitchwatch.soak.totals import Totals
from glitchwatch.soak.verdict import Case, Criteria, Verdict, shortfalls_of
from tests.daemon.rig import make_run


@pytest.mark.parametrize(
    ("status_at", "expected"),
    [
        (lambda s: GameStatus(s, s), None),
        (lambda s: GameStatus(s, 50), (60, Timeout.HUNG)),
        (lambda s: GameStatus(s, 2), (180, Timeout.NOT_STARTED)),
        (lambda s: GameStatus(s, 50, State.MENU), None),
        (lambda s: GameStatus(70, 50, State.PAUSED), (60, Timeout.HUNG)),
        (lambda s: GameStatus(s, s + 1, State.LOADING), (160, Timeout.HUNG)),
        (lambda s: GameStatus(70, 50, is_out_of_view=True), (180, Timeout.OUT_OF_VIEW)),
    ],
)
def test_what_counts_as_progress_depends_on_the_games_state(status_at, expected):
    timer = HangTimer(Limits(), loading_limit_s=100)
    timeouts = ((second, timer.advance(1, status_at(second))) for second in range(400))
    assert next((found for found in timeouts if found[1]), None) == expected


def test_pauses_double_up_to_a_minute_and_start_over_after_a_steady_run():
    backoff = Backoff()
    assert [backoff.pause_s(True, 5) for _ in range(8)] == [1, 2, 4, 8, 16, 32, 60, 60]
    assert [backoff.pause_s(*each) for each in [(True, 90), (True, 5), (False, 5)]] == [1, 2, 1]


@pytest.mark.parametrize(
    ("failing", "examined_s", "has_lost_crash", "code"),
    [
        ([], 75, False, 0),
        ([], 74, False, 2),
        (["flicker"], 75, False, 1),
        (["flicker"], 74, False, 2),
        (["flicker", "crash"], 0, False, 1),
        ([], 0, True, 1),
    ],
)
def test_only_a_crash_outranks_too_little_examined(failing, examined_s, has_lost_crash, code):
    run, totals = make_run(None).finish([]), Totals(1, 0, 100, examined_s)
    criteria = Criteria("low", 0.75)
    cases = tuple(Case(SimpleNamespace(kind=kind), (), "high", True) for kind in failing)
    shortfalls = tuple(shortfalls_of(run, totals, criteria, ""))
    assert Verdict(run, totals, criteria, cases, shortfalls, has_lost_crash).exit_code == code


@pytest.mark.parametrize(("examined_s", "is_short"), [(3000, True), (20_000, False)])
def test_a_night_spent_on_restarts_has_examined_too_little(examined_s, is_short):
    run = make_run(None).finish([])
    run = run.model_copy(update={"ended": run.started + timedelta(hours=8)})
    totals = Totals(launches=900, ran_s=examined_s, examined_s=examined_s)
    assert bool(shortfalls_of(run, totals, Criteria("low", 0.75), "")) == is_short


def test_a_severity_fails_from_fail_on_up():
    failing = {
        fail_on: [s for s in SEVERITIES if Criteria(fail_on, 0).is_failed_by(s)]
        for fail_on in ("high", None)
    }
    assert failing == {"high": ["high", "critical"], None: []}


def test_only_the_oldest_runs_logs_are_removed(tmp_path):
    (tmp_path / "logs/mine").mkdir(parents=True)
    ids = [f"202603{day:02}-180000-0123abcd" for day in range(1, RUNS_KEPT + 3)]
    for id_ in ids:
        make_log_folder(tmp_path, id_)
    assert sorted(path.name for path in (tmp_path / "logs").iterdir()) == [*ids[2:], "mine"]
