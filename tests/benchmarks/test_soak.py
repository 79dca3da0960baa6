from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from benchmarks.soak import Showing, score

SHOWINGS = [Showing("nan_blocks", 100), Showing("nan_blocks", 200), Showing("crash", 300)]


def incident(time_s, issue, kind="black_region"):
    return SimpleNamespace(wall_time=datetime.fromtimestamp(time_s, UTC), issue=issue, kind=kind)


CRASHED = incident(299, "c", "crash")


@pytest.mark.parametrize(
    ("incidents", "found", "one_issue", "idle_issues", "false"),
    [
        ([incident(100, "a"), incident(201, "a"), CRASHED], 3, 2, 0, 0),
        ([incident(100, "a"), incident(201, "b"), CRASHED], 3, 1, 0, 0),
        ([incident(100, "c"), CRASHED], 2, 0, 0, 0),
        ([incident(100, "a"), incident(150, "a"), incident(300, "b")], 1, 1, 1, 2),
    ],
    ids=["right", "split", "merged", "false"],
)
def test_a_bug_counts_only_if_it_has_one_issue_to_itself(
    incidents, found, one_issue, idle_issues, false
):
    values = [figure.value for figure in score(SHOWINGS, incidents)]
    assert values == [found, one_issue, idle_issues, false]
