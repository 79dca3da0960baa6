"""What the page says of two builds: the same as `glitchwatch compare`, for each game with both."""

from collections import defaultdict
from itertools import permutations
from typing import Any

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues import REGRESSED
from glitchwatch.issues.comparison import Difference, compare
from glitchwatch.report.page.contents import Contents
from glitchwatch.report.page.summary import build_places
from glitchwatch.report.page.text import Text
from glitchwatch.report.terminal.comparison_table import caveats, rate

_MAX_WRITTEN = 6  # of each game's builds, since a written report has a file for every pair


def compared(contents: Contents, places: tuple[int, int], text: Text) -> dict[str, Any]:
    by_place = {place: name for name, place in build_places(contents).items()}
    a, b = (by_place.get(place) for place in places)
    if not (a and b) or a == b:
        raise GlitchwatchError("Choose two different builds. If one is missing, reload the page.")
    runs = [run.record for run in contents.runs if run.record]
    games = [game for game, builds in _builds_by_game(contents).items() if {a, b} <= set(builds)]
    rows: dict[str, Any] = {}
    doubts = [] if games else ["These are builds of different games."]
    for game in games:
        comparison = compare(contents.issues, runs, game, (a, b), contents.order.before(game, b))
        rows |= {each.issue.id: _row(each, text) for each in comparison.differences}
        name = f"{game}: " if game and len(games) > 1 else ""
        doubts += [name + line for line in (*comparison.shortfalls(), *caveats(comparison))]
    return {"issues": rows, "doubts": [text.line(doubt) for doubt in doubts]}


def latest_pairs(contents: Contents) -> list[tuple[int, int]]:
    """The places of each earlier and later build."""
    places = build_places(contents)
    return sorted(
        {
            (places[a], places[b])
            for game, builds in _builds_by_game(contents).items()
            for a, b in permutations(builds[-_MAX_WRITTEN:], 2)
            if a in contents.order.before(game, b)
        }
    )


def _builds_by_game(contents: Contents) -> dict[str | None, list[str]]:
    builds: dict[str | None, dict[str, None]] = defaultdict(dict)
    for run in contents.runs:
        for one in (*(run.record.streams if run.record else ()), *run.incidents):
            if one.build:
                builds[one.game][one.build] = None
    return {game: list(names) for game, names in builds.items()}


def _row(difference: Difference, text: Text) -> dict[str, Any]:
    return {
        "change": difference.change,
        "sure": difference.is_conclusive,
        "regressed": bool(difference.standing and difference.standing.name == REGRESSED),
        "known_from": difference.known_from and text.value(difference.known_from),
        "rates": [rate(difference.a), rate(difference.b)],
    }
