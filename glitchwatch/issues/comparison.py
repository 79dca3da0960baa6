"""Which issues one build has that another lacks, and how often each shows."""

import math
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues.build_order import BuildOrder
from glitchwatch.issues.issue import Issue
from glitchwatch.issues.listing import list_issues
from glitchwatch.issues.signature import signature_in
from glitchwatch.issues.standing import Standing, is_ignored, standing_of
from glitchwatch.store.folders import Store
from glitchwatch.store.record import RunRecord, StreamRecord
from glitchwatch.store.shortfalls import lack_of_play

NEW, PERSISTING, GONE = CHANGES = "new", "persisting", "gone"

_S_PER_HOUR = 3600
_BY_CHANCE = 0.05
_MAX_LISTED = 20


@dataclass(frozen=True, slots=True)
class Build:
    name: str
    examined_s: float
    frames_examined: int
    runs: frozenset[str]  # those whose summaries say how much they examined
    streams: tuple[StreamRecord, ...]

    def play_s(self, levels: Collection[str] = ()) -> float:
        """In these levels, if any are given. An older record does not say where it played."""
        return sum(
            sum(stream.levels.get(level, 0.0) for level in levels)
            if levels and stream.played_s is not None
            else stream.play_s
            for stream in self.streams
        )


@dataclass(frozen=True, slots=True)
class Frequency:
    """Of one issue in one build."""

    incidents: int
    timed: int  # those from runs that have a summary
    per_hour: float | None


@dataclass(frozen=True, slots=True)
class Difference:
    issue: Issue
    a: Frequency
    b: Frequency
    standing: Standing | None  # in the later build, unless it is gone
    needed_s: float | None  # of the build that lacks it, for that to be no accident
    is_conclusive: bool
    levels: tuple[str, ...] = ()  # in which it showed, and in which that time must be played
    played_s: float | None = None  # there, by the build that lacks it

    @property
    def change(self) -> str:
        if not self.b.incidents:
            return GONE
        return PERSISTING if self.a.incidents or not self.fails else NEW

    @property
    def known_from(self) -> str | None:
        """A third build, where the earlier one does not show the issue."""
        return self.standing.known_from if self.standing and not self.a.incidents else None

    @property
    def fails(self) -> bool:
        return self.standing is not None and self.standing.fails

    def to_fields(self) -> dict[str, Any]:
        sides = {"a": self.a, "b": self.b}
        return {
            "change": self.change,
            "standing": self.standing and self.standing.name,
            "known_from": self.standing and self.standing.known_from,
            "conclusive": self.is_conclusive,
            "levels": self.levels,
            "played_s": self.played_s and round(self.played_s, 3),
            "needed_s": self.needed_s and round(self.needed_s, 3),
            **{f"incidents_{side}": frequency.incidents for side, frequency in sides.items()},
            **{f"per_hour_{side}": frequency.per_hour for side, frequency in sides.items()},
            "issue": self.issue.to_fields(),
        }


@dataclass(frozen=True, slots=True)
class Comparison:
    game: str | None
    a: Build
    b: Build
    differences: list[Difference]  # new, then persisting, then gone
    left_out: int  # dismissed issues and manual clips
    known_elsewhere: int  # of the failing issues, those that are known from a third build
    problems: list[str]

    def of(self, change: str) -> list[Difference]:
        return [difference for difference in self.differences if difference.change == change]

    def shortfalls(self) -> list[str]:
        """Why the later build cannot be called clean."""
        found, build = list(self.problems), self.b
        videos = [stream for stream in build.streams if stream.source.type != "screenshot"]
        if not build.frames_examined:
            found.append(f"No finished run examined {build.name}, so it cannot be called clean.")
        elif videos and (lack := lack_of_play(videos)):
            found.append(f"{build.name} cannot be called clean. {lack}")
        complete = {stream.source.name for stream in build.streams if not stream.error}
        return found + [s.error for s in build.streams if s.error and s.source.name not in complete]


def compare_builds(store: Store, name_a: str, name_b: str, game: str | None = None) -> Comparison:
    """An empty `game` means runs that named none."""
    if name_a == name_b:
        raise GlitchwatchError(f'Both builds are "{name_a}". Give two different ones.')
    listing, runs = list_issues(store), store.runs()
    known = [(stream.game, stream.build) for run in runs.runs for stream in run.streams]
    known += [(issue.game, build) for issue in listing.issues for build in issue.builds]
    known = [pair for pair in known if game is None or (pair[0] or "") == game]
    chosen = _game_of(known, name_a, name_b, f"{store.out}{f' for {game}' if game else ''}")
    order, problems = BuildOrder(listing.issues, runs.runs), [*listing.problems, *runs.problems]
    earlier = order.before(chosen, name_b)
    return compare(listing.issues, runs.runs, chosen, (name_a, name_b), earlier, problems)


def compare(
    issues: Sequence[Issue],
    runs: Sequence[RunRecord],
    game: str | None,
    names: tuple[str, str],
    earlier: Collection[str],
    problems: Sequence[str] = (),
) -> Comparison:
    """`earlier` has every build of the game that came before the second."""
    a, b = (_build(runs, game, name) for name in names)
    seen = [issue for issue in issues if issue.game == game and set(names) & set(issue.builds)]
    compared = [issue for issue in seen if not is_ignored(issue)]
    differences = [_difference(issue, a, b, earlier) for issue in compared]
    differences.sort(key=lambda difference: CHANGES.index(difference.change))
    known_elsewhere = sum(
        each.fails and not standing_of(each.issue, b.name, earlier).fails for each in differences
    )
    left_out = len(seen) - len(compared)
    return Comparison(game, a, b, differences, left_out, known_elsewhere, list(problems))


def _game_of(known: list[tuple[str | None, str | None]], a: str, b: str, where: str) -> str | None:
    builds = list(dict.fromkeys(build for _, build in known if build))
    for name in (a, b):
        if name not in builds:
            remedy = "Give runs a --build, and give this their --out."
            if builds:
                remedy = f"It has {', '.join(builds[-_MAX_LISTED:])}."
            raise GlitchwatchError(f'There is no build "{name}" in {where}. {remedy}')
    games = {game for game, build in known if build == a} & {g for g, build in known if build == b}
    if not games:
        raise GlitchwatchError(f'"{a}" and "{b}" are builds of different games. Give two of one.')
    if len(games) > 1:
        names = ", ".join(sorted(f'"{game or ""}"' for game in games))
        raise GlitchwatchError(f"Several games have these builds. Give --game one of {names}.")
    return games.pop()


def _build(runs: Sequence[RunRecord], game: str | None, name: str) -> Build:
    own = [(r.id, s) for r in runs for s in r.streams if (s.game, s.build) == (game, name)]
    streams = tuple({_footage(id_, stream): stream for id_, stream in own}.values())
    return Build(
        name,
        sum(stream.examined_s for stream in streams),
        sum(stream.frames_examined for stream in streams),
        frozenset(id_ for id_, _ in own),
        streams,
    )


def _footage(run: str, stream: StreamRecord) -> Hashable:
    """A video that was scanned twice is no more play for that."""
    source = stream.source
    if source.type == "video":
        return source.name, source.stamp, stream.frames, stream.duration_s, stream.played_s
    return run, source.stream


def _frequency(issue: Issue, build: Build) -> Frequency:
    records = [saved.record for saved in issue.incidents if saved.record.build == build.name]
    timed = sum(r.run in build.runs and r.source.type != "screenshot" for r in records)
    is_known = build.examined_s > 0 and (timed or not records)
    per_hour = round(timed * _S_PER_HOUR / build.examined_s, 3) if is_known else None
    return Frequency(len(records), timed, per_hour)


def _difference(issue: Issue, a: Build, b: Build, earlier: Collection[str]) -> Difference:
    in_a, in_b = _frequency(issue, a), _frequency(issue, b)
    # A bug that the team has confirmed or filed is no news, though one build happened to hide it.
    is_on_record = not in_a.incidents and (issue.is_confirmed or issue.tickets)
    before = {a.name, *earlier} if is_on_record else {a.name}
    standing = standing_of(issue, b.name, before) if in_b.incidents else None
    if standing and (in_a.incidents or not standing.fails):
        return Difference(issue, in_a, in_b, standing, None, True)
    frequency, having, lacking = (in_a, a, b) if in_a.incidents else (in_b, b, a)
    if not frequency.per_hour:
        return Difference(issue, in_a, in_b, standing, None, False)
    # At equal rates, n incidents all fall in one build's share of the time with chance share^n.
    levels = _levels(issue, having)
    had_s, played_s = having.play_s(levels) or having.examined_s, lacking.play_s(levels)
    needed_s = had_s * (math.pow(_BY_CHANCE, -1 / frequency.timed) - 1)
    return Difference(issue, in_a, in_b, standing, needed_s, played_s >= needed_s, levels, played_s)


def _levels(issue: Issue, build: Build) -> tuple[str, ...]:
    own = (signature_in(s.record) for s in issue.incidents if s.record.build == build.name)
    return tuple(sorted({signature.level for signature in own if signature and signature.level}))
