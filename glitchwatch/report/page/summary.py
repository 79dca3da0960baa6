"""The data that is in the page from the start: a few numbers an incident, however many."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Protocol

from glitchwatch import __version__
from glitchwatch.issues import Issue
from glitchwatch.report.page.contents import CLIP, Contents, RunEntry
from glitchwatch.report.page.examined import Examined
from glitchwatch.report.page.text import Text
from glitchwatch.report.page.verdict import verdict
from glitchwatch.report.wording import coverage
from glitchwatch.store.index import Saved

_MAX_NAMED = 3
_MAX_WORDS = 2000  # characters that a search looks through, of each issue


class Addresses(Protocol):
    """Where the page finds things, relative to itself. None for what is not there."""

    def file(self, saved: Saved, name: str) -> str | None: ...

    def thumbnail(self, issue: Issue) -> str | None: ...

    def details(self, issue: Issue) -> str: ...


def time_ms(time: datetime) -> int:
    return round(time.timestamp() * 1000)


def summary(contents: Contents, addresses: Addresses, text: Text) -> dict[str, Any]:
    runs = contents.runs
    streams = [stream for run in runs if run.record for stream in run.record.streams]
    records = [record for run in runs for record in run.incidents]
    games = [*(one.game for one in streams), *(one.game for one in records)]
    builds = _places([*(one.build for one in streams), *(one.build for one in records)])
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
        "issues": [
            _issue(issue, addresses, text) | {"seen": _seen(issue, run_places, builds)}
            for issue in contents.issues
        ],
        "served": False,
        "stamp": "",
    }


def with_issue_updated(
    old: dict[str, Any], contents: Contents, id_: str, addresses: Addresses, text: Text
) -> dict[str, Any]:
    """The summary after a decision about one issue, which changes no other."""
    fresh = {one.id: _issue(one, addresses, text) for one in contents.issues if one.id == id_}
    issues = [entry | fresh.get(entry["id"], {}) for entry in old["issues"]]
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


def _issue(issue: Issue, addresses: Addresses, text: Text) -> dict[str, Any]:
    return {
        "id": issue.id,
        "title": text.line(issue.title),
        "game": issue.game and text.line(issue.game),
        "kind": text.line(issue.kind),
        "severity": issue.severity,
        "status": issue.status,
        "filed": bool(issue.tickets),
        "can_undo": issue.can_undo,
        "thumbnail": addresses.thumbnail(issue),
        "clip": addresses.file(issue.best, CLIP),
        "details": addresses.details(issue),
        "words": _words(issue, text),
    }


def _seen(issue: Issue, runs: dict[str | None, int], builds: dict[str | None, int]) -> list[Any]:
    records = (saved.record for saved in issue.incidents)
    return [(time_ms(one.wall_time), runs[one.run], builds[one.build]) for one in records]


def _words(issue: Issue, text: Text) -> str:
    records = [saved.record for saved in (issue.best, *issue.incidents)]
    words = [
        *(issue.id, issue.title, issue.kind, issue.game or "", *issue.builds),
        *(ticket.key for ticket in issue.tickets),
        *(note.text for record in records for note in record.notes),
        *(
            v
            for record in records
            for v in text.json(record.context).values()
            if isinstance(v, str)
        ),
    ]
    return " ".join(map(text.line, dict.fromkeys(words)))[:_MAX_WORDS].lower()
