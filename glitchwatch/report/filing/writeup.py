"""An issue in words: the first ticket, and each comment after it."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from glitchwatch.issues import Issue
from glitchwatch.issues.issue import by_merit
from glitchwatch.report.filing.document import (
    Block,
    Bullets,
    Document,
    Heading,
    Line,
    Listing,
    Paragraph,
    Quoted,
    Span,
    shortened,
)
from glitchwatch.report.filing.tracker import mark, plain
from glitchwatch.report.filing.web import Attachment
from glitchwatch.report.wording import count
from glitchwatch.store.bug_report import describe_box, describe_crash
from glitchwatch.store.index import Saved
from glitchwatch.store.record import CrashRecord, IncidentRecord, MarkerRecord
from glitchwatch.store.scrubber import file_name, scrub, scrub_json, source_name

_FILES = {
    "clip.mp4": ("video/mp4", "what happened, and what led up to it"),
    "marked.jpg": ("image/jpeg", "the worst frame, marked"),
    "frame.png": ("image/png", "the worst frame, untouched"),
    "before.jpg": ("image/jpeg", "the last clean frame"),
}
_LONGEST_GAME = 60


@dataclass(frozen=True, slots=True)
class Room:
    """How much is told. Lengths are in characters."""

    items: int
    value: int
    note: int
    log: int

    def quote(self, value: object) -> Quoted:
        value = scrub_json(value)
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return Quoted(shortened(text, self.value))


# The last is small enough for any tracker, whatever the text.
_ROOMS = Room(40, 300, 4000, 8000), Room(20, 120, 1000, 4000), Room(8, 80, 300, 1500)
_LEAST_ROOM = Room(2, 40, 100, 300)


@dataclass(frozen=True, slots=True)
class News:
    """What a ticket has not been told."""

    incidents: Sequence[Saved]
    notes: Sequence[tuple[datetime, str]]
    shown: Saved | None

    @classmethod
    def of(cls, issue: Issue, told: set[str], since: datetime) -> "News":
        fresh = [saved for saved in issue.incidents if saved.record.id not in told]
        notes = [(time, text) for time, text in _notes(issue) if time > since]
        ranked = sorted(by_merit(fresh, issue.kind), key=lambda saved: not has_clip(saved))
        return cls(fresh, notes, issue.best if issue.best in fresh else next(iter(ranked), None))


def fitted(write: Callable[[Room], Document], fits: Callable[[Document], bool]) -> Document:
    return next(filter(fits, map(write, _ROOMS)), None) or write(_LEAST_ROOM)


def title(issue: Issue) -> str:
    game = f"{shortened(scrub(issue.game), _LONGEST_GAME)}: " if issue.game else ""
    return game + scrub(issue.title)


def evidence(saved: Saved) -> list[Attachment]:
    """The files that are still there, the clip first. A link could lead to any file at all."""
    return [
        Attachment(f"{plain(saved.record.id)}-{name}", path, media_type)
        for name, (media_type, _) in _FILES.items()
        if (path := saved.folder / name).is_file() and not path.is_symlink()
    ]


def has_clip(saved: Saved) -> bool:
    return (saved.folder / "clip.mp4").is_file()


def description(issue: Issue, files: Callable[[Saved], Line], room: Room) -> Document:
    """`files` says where an incident's files are to be had."""
    facts: list[Line] = [["Kind: ", room.quote(issue.kind)], *_standing(issue, room)]
    if issue.game:
        facts.insert(0, ["Game: ", room.quote(issue.game)])
    return [
        Paragraph([Quoted(shortened(scrub(issue.title), room.note))]),
        Paragraph([f"Seen {_sightings(issue.incidents)}."]),
        Bullets([*facts, *_builds(issue.incidents, room)]),
        *_section("Notes", _note_lines(_notes(issue), room)),
        *_incident("The clearest incident", issue.best, files, room),
        mark(issue.id, issue.incidents[-1].record.id),
    ]


def update(issue: Issue, news: News, files: Callable[[Saved], Line], room: Room) -> Document:
    again = f"Seen again: {_sightings(news.incidents)}." if news.incidents else ""
    total = f" That makes {count(len(issue.incidents), 'incident')} in all."
    return [
        Paragraph([again + total if again else "Filed again. It has not been seen since."]),
        Bullets([*_standing(issue, room), *_builds(news.incidents, room)]),
        *_section("New notes", _note_lines(news.notes, room)),
        *(_incident("The clearest new incident", news.shown, files, room) if news.shown else []),
        mark(issue.id, issue.incidents[-1].record.id),
    ]


def _sightings(incidents: Sequence[Saved]) -> str:
    first, last = (_time(incidents[at].record.wall_time) for at in (0, -1))
    if len(incidents) == 1:
        return f"once, on {first}"
    runs = count(len({saved.record.run for saved in incidents}), "run")
    return f"{len(incidents):,} times in {runs}, from {first} to {last}"


def _time(time: datetime) -> str:
    return time.isoformat(sep=" ", timespec="seconds")


def _standing(issue: Issue, room: Room) -> Iterator[Line]:
    yield [f"Severity: {issue.severity}"]
    yield [f"Status in glitchwatch: {issue.status}"]
    if issue.returned:
        build = issue.returned[0].record.build
        text = "It came back after it was resolved"
        yield [f"{text}, in ", room.quote(build)] if build else [text]


def _builds(incidents: Sequence[Saved], room: Room) -> Iterator[Line]:
    builds = list(dict.fromkeys(saved.record.build for saved in incidents if saved.record.build))
    if builds:
        spans: list[Span] = [
            s for build in builds[-room.items :] for s in (", ", room.quote(build))
        ]
        earlier = f" and {len(builds) - room.items:,} earlier" if len(builds) > room.items else ""
        yield ["Builds: ", *spans[1:], earlier]


def _notes(issue: Issue) -> list[tuple[datetime, str]]:
    notes = [(note.time, note.text) for saved in issue.incidents for note in saved.record.notes]
    return sorted(notes + [(change.time, change.note) for change in issue.history if change.note])


def _note_lines(notes: Sequence[tuple[datetime, str]], room: Room) -> list[Line]:
    lines: list[Line] = [
        [f"{time:%Y-%m-%d %H:%M}: ", Quoted(shortened(" ".join(scrub(text).split()), room.note))]
        for time, text in notes[-room.items :]
    ]
    return _left_out(len(notes) - len(lines)) + lines


def _left_out(number: int) -> list[Line]:
    return [[f"({number:,} left out)"]] if number else []


def _section(heading: str, lines: Sequence[Line]) -> list[Block]:
    return [Heading(heading), Bullets(lines)] if lines else []


def _incident(heading: str, saved: Saved, files: Callable[[Saved], Line], room: Room) -> Document:
    record = saved.record
    items = list(scrub_json(record.context).items())[: room.items]
    context: list[Line] = [[room.quote(key), ": ", room.quote(value)] for key, value in items]
    markers = [_marker(marker, room) for marker in record.markers[-room.items :]]
    listed: list[Line] = [[Quoted(f.name), f": {_FILES[f.path.name][1]}"] for f in evidence(saved)]
    return [
        *_section(heading, list(_details(saved, room))),
        *(_log(record.crash, room) if record.crash else []),
        *_section("Engine context", context + _left_out(len(record.context) - len(context))),
        *_section("Leading up to it", markers),
        *_section("Files", listed),
        *([Paragraph(files(saved))] if listed else []),
    ]


def _marker(marker: MarkerRecord, room: Room) -> Line:
    data: Line = [" ", room.quote(marker.data)] if marker.data else []
    return [f"{marker.time_s:.2f} s: ", room.quote(marker.name), *data]


def _details(saved: Saved, room: Room) -> Iterator[Line]:
    record = saved.record
    yield [f"When: {_time(record.wall_time)}{_span(record)}"]
    if has_clip(saved) and record.clip_offset_s is not None:
        yield [f"In the clip: at {record.clip_offset_s:.2f} s"]
    elif not has_clip(saved):
        yield ["It has no clip"]
    if record.crash:
        yield [Quoted(shortened(describe_crash(record.crash), room.note))]
    else:
        yield [f"Where: {describe_box(record)}"]
        yield [f"Score: {record.score:.2f}"]
    named = {"Build": record.build, "Source": source_name(record.source), "OS": record.system.os}
    named |= {"GPU": record.system.gpu, "Driver": record.system.driver, "Incident": record.id}
    named["Found by"] = f"glitchwatch {record.glitchwatch}, model {file_name(record.model.name)}"
    for name, value in named.items():
        if value:
            yield [f"{name}: ", room.quote(value)]


def _span(record: IncidentRecord) -> str:
    if record.source.type == "screenshot":
        return ", in a screenshot"
    length_s = record.end_s - record.start_s
    length = f", for {'at least ' * record.ongoing}{length_s:.2f} s" if length_s > 0 else ""
    return f", {record.start_s:.2f} s into the stream{length}"


def _log(crash: CrashRecord, room: Room) -> list[Block]:
    if not (log := scrub(crash.log).rstrip()):
        return []
    tail = log if len(log) <= room.log else f"...{log[-room.log :]}"
    return [Heading("The end of the game's log"), Listing(tail)]
