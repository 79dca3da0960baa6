"""The data that is in the page from the start: a few numbers an incident, however many."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, Protocol

from glitchwatch import __version__
from glitchwatch.issues import Issue
from glitchwatch.issues.standing import IGNORED, standing_of
from glitchwatch.report.page.contents import CLIP, Contents, RunEntry
from glitchwatch.report.page.examined import Examined
from glitchwatch.report.page.text import Text
from glitchwatch.report.page.verdict import verdict
from glitchwatch.report.wording import coverage
from glitchwatch.store.index import Saved
from glitchwatch.store.record import IncidentRecord, StreamRecord
from glitchwatch.store.scrubber import source_name

_MAX_NAMED = 3
_MAX_WORDS = 2000  # characters of an issue's sources and context that a search looks through


class Addresses(Protocol):
    """Where the page finds things, relative to itself. None for what is not there."""

    def file(self, saved: Saved, name: str) -> str | None: ...

    def thumbnail(self, issue: Issue) -> str | None: ...

    def details(self, issue: Issue) -> str: ...

    def frame_times(self, saved: Saved) -> str | list[float]:
        """Of its clip, or the address that gives them."""

    def comparisons(self) -> dict[str, str] | None:
        """By the places of two builds, as "0-1". None if any two can be asked for."""


def time_ms(time: datetime) -> int:
    return round(time.timestamp() * 1000)


def build_places(contents: Contents) -> dict[str | None, int]:
    """The page names a build by its place, since its name is shown without credentials."""
    return _places(one.build for one in _sightings(contents))


def _sightings(contents: Contents) -> list[StreamRecord | IncidentRecord]:
    streams = [stream for run in contents.runs if run.record for stream in run.record.streams]
    return [*streams, *(record for run in contents.runs for record in run.incidents)]


def summary(contents: Contents, addresses: Addresses, text: Text) -> dict[str, Any]:
    runs = contents.runs
    games = [one.game for one in _sightings(contents)]
    builds = build_places(contents)
    run_places = _places(run.id for run in runs)
    return {
        "title": _named(games, "games", text) or "glitchwatch report",
        "subtitle": _builds(builds, text),
        "period": [time_ms(runs[0].start), time_ms(max(r.end for r in runs))] if runs else None,
        "written": time_ms(datetime.now().astimezone()),
        "version": __version__,
        "verdict": _verdict(contents, text),
        "runs": [_run(run, text) for run in runs],
        "builds": [build and text.line(build) for build in builds],
        "comparisons": addresses.comparisons(),
        "issues": [
            _issue(issue, contents, builds, addresses, text)
            | {"seen": _seen(issue, run_places, builds)}
            for issue in contents.issues
        ],
        "served": False,
        "stamp": "",
    }


def with_issues_updated(
    old: dict[str, Any], contents: Contents, ids: Collection[str], addresses: Addresses, text: Text
) -> dict[str, Any]:
    """The summary after a change that moves no incident, and so touches no other issue."""
    entries, builds = {entry["id"]: entry for entry in old["issues"]}, build_places(contents)
    issues = [
        entries[one.id] | (_issue(one, contents, builds, addresses, text) if one.id in ids else {})
        for one in contents.issues
    ]
    return old | {"verdict": _verdict(contents, text), "issues": issues}


def _verdict(contents: Contents, text: Text) -> dict[str, Any]:
    result = verdict(contents)
    return result | {"doubts": [text.line(doubt) for doubt in result["doubts"]]}


def _places(names: Iterable[str | None]) -> dict[str | None, int]:
    return {name: place for place, name in enumerate(dict.fromkeys(names))}


def _named(names: Iterable[str | None], plural: str, text: Text) -> str:
    distinct = [name for name in dict.fromkeys(names) if name]
    if len(distinct) > _MAX_NAMED:
        return f"{len(distinct):,} {plural}"
    return ", ".join(map(text.value, distinct))


def _builds(builds: Iterable[str | None], text: Text) -> str:
    named = [build for build in builds if build]
    word = "Build " if len(named) == 1 else "Builds " if 1 < len(named) <= _MAX_NAMED else ""
    return word + _named(named, "builds", text)


def _run(run: RunEntry, text: Text) -> dict[str, Any]:
    examined, record = Examined.of(run), run.record
    streams = record.streams if record else []
    builds = [*(one.build for one in streams), *(one.build for one in run.incidents)]
    notes = list(examined.doubts)
    if record and examined.frames:
        profile = f", profile {record.profile.name}" if record.profile else ""
        notes += [coverage(streams), f"Model {record.model.name} on {record.provider}{profile}."]
    return {
        "id": text.line(run.id),
        "command": text.line(record.command) if record else "unfinished",
        "start": time_ms(run.start),
        "end": time_ms(run.end),
        "builds": _named(builds, "builds", text),
        "examined": (examined.share or examined.amount) if record else "Unknown",
        "doubtful": bool(examined.doubts),
        "incidents": len(run.incidents),
        "account": text.line(" ".join(notes)),
    }


def _issue(
    issue: Issue,
    contents: Contents,
    builds: dict[str | None, int],
    addresses: Addresses,
    text: Text,
) -> dict[str, Any]:
    return {
        "id": issue.id,
        "title": text.line(issue.title),
        "game": issue.game and text.line(issue.game),
        "kind": text.line(issue.kind),
        "severity": issue.severity,
        "status": issue.status,
        "filed": bool(issue.tickets),
        "silenced": len(issue.silenced),
        "standings": _standings(contents.whole[issue.id], contents, builds, text),
        "thumbnail": addresses.thumbnail(issue),
        "clip": addresses.file(issue.best, CLIP),
        "details": addresses.details(issue),
        "words": _words(issue, text),
    }


def _standings(
    issue: Issue, contents: Contents, builds: dict[str | None, int], text: Text
) -> dict[int, tuple[str, str | None]]:
    """By a build's place. In a game's first build every issue is new, which says nothing."""
    found = {}
    for build in issue.builds:
        if build in builds and (earlier := contents.order.before(issue.game, build)):
            standing = standing_of(issue, build, earlier)
            if standing.name != IGNORED:
                known_from = standing.known_from and text.value(standing.known_from)
                found[builds[build]] = standing.name, known_from
    return found


def _seen(issue: Issue, runs: dict[str | None, int], builds: dict[str | None, int]) -> list[Any]:
    records = (saved.record for saved in issue.incidents)
    return [(time_ms(one.wall_time), runs[one.run], builds[one.build]) for one in records]


def _words(issue: Issue, text: Text) -> str:
    records = [saved.record for saved in (issue.best, *issue.incidents)]
    written = [
        *(issue.id, *issue.aliases, issue.title, issue.kind, issue.game or "", *issue.builds),
        *(ticket.key for ticket in issue.tickets),
        *(change.note or "" for change in issue.notes),
        *(note.text for record in records for note in record.notes),
    ]
    sources = {record.source.name: record.source for record in records}.values()
    context = (value for record in records for value in text.json(record.context).values())
    many = [map(source_name, sources), (value for value in context if isinstance(value, str))]
    return " ".join([_joined(written, text), *(_joined(one, text)[:_MAX_WORDS] for one in many)])


def _joined(words: Iterable[str], text: Text) -> str:
    return " ".join(text.lines(word) for word in dict.fromkeys(words)).lower()
