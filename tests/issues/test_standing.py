"""Which issues are new, regressed or known in a build."""

import shutil
import time
from datetime import UTC, datetime

import pytest

from glitchwatch.issues import find_issue, list_issues, set_status, undo_status
from glitchwatch.issues.build_order import BuildOrder
from glitchwatch.issues.comparison import compare_builds
from glitchwatch.issues.standing import standing_of
from tests.report.page.stores import Night

BUG = "aaaa0001"


class Folder(Night):
    def see(self, *builds, issue=BUG, **fields):
        """Gives the issue's standing in each build, just after that build showed it."""
        found = []
        for build in builds:
            time.sleep(0.001)  # an incident's time is stored in milliseconds
            self.incident(issue, False, build=build, wall_time=datetime.now(UTC), **fields)
            found.append(self.standing(build, issue))
        return found

    def standing(self, build, issue=BUG):
        listing = list_issues(self.store)
        own = listing.find(issue)
        earlier = BuildOrder(listing.issues, self.store.runs().runs).before(own.game, build)
        standing = standing_of(own, build, earlier)
        return standing.known_from or standing.name

    def decide(self, status, **more):
        return set_status(self.store, find_issue(self.store, BUG), status, **more)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.mark.parametrize(
    ("builds", "expected"),
    [
        (["1.9", "1.9", "1.10", "1.10", "1.9"], ["new", "new", "1.9", "1.9", "new"]),
        (["1.10", "1.9", "1.10"], ["new", "new", "1.9"]),
        (["f3a9c1", "0be77d", "f3a9c1"], ["new", "f3a9c1", "new"]),
        (["1.4", "v1.4"], ["new", "new"]),
        ([None, None, "1", "", None], ["new"] * 5),
    ],
    ids=["retried", "out of order", "hashes", "spelled anew", "unnamed"],
)
def test_only_an_earlier_build_makes_an_issue_known(folder, builds, expected):
    assert folder.see(*builds) == expected


def test_a_clean_run_gives_its_build_a_place_in_its_own_game_only(folder):
    folder.run("one", stream={"build": "f3a9c1"})
    folder.run("two", day=-1, stream={"build": "0be77d", "game": "Racer"})
    assert folder.see("0be77d", "f3a9c1") == ["new", "new"]
    assert folder.standing("0be77d") == "f3a9c1"


def test_an_issue_regresses_in_one_build_and_is_known_after_it(folder):
    folder.see("1")
    folder.decide("resolved", fixed_in="3")
    assert folder.see("1", "2", "3", "3", "4") == ["new", "1", "regressed", "regressed", "1"]
    folder.decide("resolved")
    assert folder.see("3", "4", "5") == ["regressed", "1", "regressed"]


def test_confirming_lets_no_retry_pass(folder):
    folder.see("1")
    folder.decide("confirmed")
    assert folder.see("1") == ["new"]
    folder.decide("resolved")
    folder.see("2")
    folder.decide("confirmed")
    assert folder.see("2", "3") == ["regressed", "1"]


@pytest.mark.parametrize("is_undone", [True, False])
def test_a_resolution_that_was_taken_back_in_time_makes_no_regression(folder, is_undone):
    folder.see("1")
    issue = folder.decide("resolved")
    undo_status(folder.store, issue) if is_undone else folder.decide("confirmed")
    assert folder.see("2") == ["1"]


def test_dismissed_issues_and_manual_clips_are_ignored(folder):
    folder.see("1")
    folder.decide("dismissed")
    assert folder.see("1") == folder.see("1", issue="bbbb0001", kind="manual") == ["ignored"]


def test_records_without_evidence_keep_an_issue_known_until_they_are_deleted(folder):
    old = folder.incident(has_files=False, build="1", pruned=["clip.mp4", "frame.png"])
    assert folder.see("2") == ["1"]
    shutil.rmtree(old)
    assert folder.standing("2") == "new"


def test_compare_takes_its_first_build_as_the_only_earlier_one(folder):
    folder.see("1", "3")
    folder.run(stream={"build": "2"})
    by_first = {first: compare_builds(folder.store, first, "3") for first in "12"}
    assert {a: (c.differences[0].fails, c.known_elsewhere) for a, c in by_first.items()} == {
        "1": (False, 0),
        "2": (True, 1),
    }


def test_compare_knows_a_confirmed_issue_from_any_earlier_build(folder):
    folder.see("1")
    folder.decide("confirmed")
    folder.run(stream={"build": "2"})
    folder.see("3")
    (found,) = compare_builds(folder.store, "2", "3").differences
    assert (found.change, found.known_from, found.fails) == ("persisting", "1", False)
