"""Which builds of a game came before another."""

from collections import defaultdict
from collections.abc import Iterable

from glitchwatch.issues.builds import is_after
from glitchwatch.issues.issue import Issue
from glitchwatch.store.record import RunRecord


class BuildOrder:
    """By number where both builds are numbered alike, and otherwise by first sight."""

    def __init__(self, issues: Iterable[Issue], runs: Iterable[RunRecord]) -> None:
        records = (saved.record for issue in issues for saved in issue.incidents)
        sightings = {(record.wall_time, record.game, record.build) for record in records}
        sightings |= {(run.started, s.game, s.build) for run in runs for s in run.streams}
        self._places: dict[str | None, dict[str, int]] = defaultdict(dict)  # by game and build
        self._before: dict[tuple[str | None, str], set[str]] = {}
        for _, game, build in sorted(sightings, key=lambda each: (each[0], each[2] or "")):
            if build:
                self._places[game].setdefault(build, len(self._places[game]))

    def before(self, game: str | None, build: str | None) -> set[str]:
        """A build with no name may be any build, so it is neither before nor after another."""
        if not build:
            return set()
        if (game, build) not in self._before:
            self._before[game, build] = self._find_before(game, build)
        return self._before[game, build]

    def _find_before(self, game: str | None, build: str) -> set[str]:
        places = self._places[game]
        own_place = places.get(build, len(places))
        return {
            other
            for other, place in places.items()
            if (place < own_place if (by_number := is_after(build, other)) is None else by_number)
        }
