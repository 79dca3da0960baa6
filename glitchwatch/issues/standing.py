"""Whether an issue is new, regressed or known in a build, and whether that fails a run."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import zip_longest

from glitchwatch.core.kinds import MANUAL
from glitchwatch.issues.builds import has_returned
from glitchwatch.issues.issue import Issue, rank
from glitchwatch.issues.stored import DISMISSED, NEW, REGRESSED, RESOLVED

KNOWN, IGNORED = "known", "ignored"
NO_BUILD = "No build is named, so no issue can be known from an earlier one. Give --build."


@dataclass(frozen=True, slots=True)
class Standing:
    """Of an issue in one build. Its status, in contrast, is the same in every build."""

    name: str  # new, regressed, known or ignored
    known_from: str | None = None  # the earlier build

    @property
    def fails(self) -> bool:
        return self.name in (NEW, REGRESSED)

    def to_fields(self) -> dict[str, str | None]:
        return {"standing": self.name, "known_from": self.known_from}

    def __str__(self) -> str:
        return f"known from build {self.known_from}" if self.known_from else self.name


def standing_of(issue: Issue, build: str | None, earlier: Collection[str]) -> Standing:
    """For a `build` that shows the issue, after the `earlier` builds.

    Runs play no part in it, so a second run of a build gets the answer that the first got.
    """
    if is_ignored(issue):
        return Standing(IGNORED)
    for builds in _builds_after_each_fix(issue):
        if build in builds and builds.isdisjoint(earlier):
            return Standing(REGRESSED)
    known_from = next((other for other in issue.builds if other in earlier), None)
    return Standing(KNOWN, known_from) if known_from else Standing(NEW)


def is_ignored(issue: Issue) -> bool:
    """A manual clip is always an issue of its own, so it would always be new."""
    return issue.status == DISMISSED or issue.kind == MANUAL


def fails(fail_on: str | None, severity: str | None, standing: Standing | None = None) -> bool:
    """`fail_on` is the lowest severity that fails, "new", or None for never.

    What has no standing, such as a crash that could not be saved, is not known.
    """
    if fail_on == NEW:
        return standing is None or standing.fails
    return fail_on is not None and rank(severity) >= rank(fail_on)


def _builds_after_each_fix(issue: Issue) -> Iterator[set[str | None]]:
    """Those that showed it while it was resolved. Confirming a regression does not erase it."""
    for change, following in zip_longest(issue.decisions, issue.decisions[1:]):
        if change.status == RESOLVED:
            yield {
                record.build
                for record in (saved.record for saved in issue.incidents)
                if has_returned(record, change)
                and (following is None or record.wall_time <= following.time)
            }
