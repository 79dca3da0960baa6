"""An issue in words: the first ticket, and each comment after it."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from glitchwatch.core.kinds import REGRESSION
from glitchwatch.issues import Issue
from glitchwatch.issues.issue import best_first
from glitchwatch.report.filing import reproduction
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
from glitchwatch.report.wording import count, status_word
from glitchwatch.store.bug_report import describe_box, describe_crash
from glitchwatch.store.index import Saved
from glitchwatch.store.record import FILES_ZIP, CrashRecord, IncidentRecord, MarkerRecord
from glitchwatch.store.scrubber import file_name, scrub, scrub_json, source_name
from glitchwatch.store.timeline import PLOT

_FILES = {
    "clip.mp4": ("video/mp4", "what happened, and what led up to it"),
    "marked.jpg": ("image/jpeg", "the worst frame, marked"),
    "frame.png": ("image/png", "the worst frame, untouched"),
    "before.jpg": ("image/jpeg", "the last clean frame"),
    "baseline.jpg": ("image/jpeg", "the same view in the baseline"),
    PLOT: ("image/png", "the frame times across the clip"),
    FILES_ZIP: ("application/zip", "the game's files, as they were then"),
}
_REGRESSION_MEANING = " (the picture differs from the same view in a known-good build)"
_MAX_GAME_LENGTH = 60


@dataclass(frozen=True, slots=True)
class TextLimits:
    """How much text is included. Lengths are in characters."""

    items: int
    value: int
    note: int
    log: int

    def quote(self, value: object) -> Quoted:
        value = scrub_json(value)
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return Quoted(shortened(text, self.value))


# The last is small enough for any tracker, whatever the text.
_LIMITS = (
    TextLimits(40, 300, 4000, 8000),
    TextLimits(20, 120, 1000, 4000),
    TextLimits(8, 80, 300, 1500),
)
_SMALLEST_LIMITS = TextLimits(2, 40, 100, 300)


@dataclass(frozen=True, slots=True)
class News:
    """What a ticket does not have yet."""

    incidents: Sequence[Saved]
    notes: Sequence[tuple[datetime, str]]
    shown: Saved | None

    @classmethod
    def of(cls, issue: Issue, sent_ids: set[str], since: datetime) -> "News":
        fresh = [saved for saved in issue.incidents if saved.record.id not in sent_ids]
        notes = [(time, text) for time, text in _notes(issue) if time > since]
        ranked = sorted(best_first(fresh, issue.kind), key=lambda saved: not has_clip(saved))
        return cls(fresh, notes, issue.best if issue.best in fresh else next(iter(ranked), None))


def fitted(write: Callable[[TextLimits], Document], fits: Callable[[Document], bool]) -> Document:
    return next(filter(fits, map(write, _LIMITS)), None) or write(_SMALLEST_LIMITS)


def title(issue: Issue) -> str:
    game = f"{shortened(scrub(issue.game), _MAX_GAME_LENGTH)}: " if issue.game else ""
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


def description(issue: Issue, files: Callable[[Saved], Line], limits: TextLimits) -> Document:
    """`files` says where an incident's files are to be had."""
    meaning = [_REGRESSION_MEANING] if issue.kind == REGRESSION else []
    kind: Line = ["Kind: ", limits.quote(issue.kind), *meaning]
    facts = [kind, *_status_lines(issue, limits)]
    if issue.game:
        facts.insert(0, ["Game: ", limits.quote(issue.game)])
    return [
        Paragraph([Quoted(shortened(scrub(issue.title), limits.note))]),
        Paragraph([f"Seen {_occurrences(issue.incidents)}."]),
        Bullets([*facts, *_builds(issue.incidents, limits)]),
        *_section("Notes", _note_lines(_notes(issue), limits)),
        *_incident("The clearest incident", issue.best, files, limits),
        mark(issue.id, issue.incidents[-1].record.id),
    ]


def update(
    issue: Issue, news: News, files: Callable[[Saved], Line], limits: TextLimits
) -> Document:
    again = f"Seen again: {_occurrences(news.incidents)}." if news.incidents else ""
    total = f" That makes {count(len(issue.incidents), 'incident')} in all."
    return [
        Paragraph([again + total if again else "Filed again. It has not been seen since."]),
        Bullets([*_status_lines(issue, limits), *_builds(news.incidents, limits)]),
        *_section("New notes", _note_lines(news.notes, limits)),
        *(_incident("The clearest new incident", news.shown, files, limits) if news.shown else []),
        mark(issue.id, issue.incidents[-1].record.id),
    ]


def _occurrences(incidents: Sequence[Saved]) -> str:
    first, last = (_time(incidents[at].record.wall_time) for at in (0, -1))
    if len(incidents) == 1:
        return f"once, on {first}"
    runs = count(len({saved.record.run for saved in incidents}), "run")
    return f"{len(incidents):,} times in {runs}, from {first} to {last}"


def _time(time: datetime) -> str:
    return time.isoformat(sep=" ", timespec="seconds")


def _status_lines(issue: Issue, limits: TextLimits) -> Iterator[Line]:
    yield [f"Severity: {issue.severity}"]
    yield [f"Status in glitchwatch: {status_word(issue.kind, issue.status)}"]
    if issue.returned:
        build = issue.returned[0].record.build
        text = "It came back after it was resolved"
        yield [f"{text}, in ", limits.quote(build)] if build else [text]


def _builds(incidents: Sequence[Saved], limits: TextLimits) -> Iterator[Line]:
    builds = list(dict.fromkeys(saved.record.build for saved in incidents if saved.record.build))
    if builds:
        spans: list[Span] = [
            s for build in builds[-limits.items :] for s in (", ", limits.quote(build))
        ]
        earlier = (
            f" and {len(builds) - limits.items:,} earlier" if len(builds) > limits.items else ""
        )
        yield ["Builds: ", *spans[1:], earlier]


def _notes(issue: Issue) -> list[tuple[datetime, str]]:
    notes = [(note.time, note.text) for saved in issue.incidents for note in saved.record.notes]
    return sorted(notes + [(change.time, change.note) for change in issue.notes if change.note])


def _note_lines(notes: Sequence[tuple[datetime, str]], limits: TextLimits) -> list[Line]:
    lines: list[Line] = [
        [f"{time:%Y-%m-%d %H:%M}: ", Quoted(shortened(" ".join(scrub(text).split()), limits.note))]
        for time, text in notes[-limits.items :]
    ]
    return _left_out(len(notes) - len(lines)) + lines


def _left_out(number: int) -> list[Line]:
    return [[f"({number:,} left out)"]] if number else []


def _section(heading: str, lines: Sequence[Line]) -> list[Block]:
    return [Heading(heading), Bullets(lines)] if lines else []


def _incident(
    heading: str, saved: Saved, files: Callable[[Saved], Line], limits: TextLimits
) -> Document:
    record = saved.record
    items = list(scrub_json(record.context).items())[: limits.items]
    context: list[Line] = [[limits.quote(key), ": ", limits.quote(value)] for key, value in items]
    markers = [_marker(marker, limits) for marker in record.markers[-limits.items :]]
    game_files: list[Line] = [
        [limits.quote(f.name), ": ", limits.quote(f.fate)] for f in record.files
    ]
    listed: list[Line] = [[Quoted(f.name), f": {_FILES[f.path.name][1]}"] for f in evidence(saved)]
    return [
        *_section(heading, list(_details(saved, limits))),
        *(_log(record.crash, limits) if record.crash else []),
        *_section("Engine context", context + _left_out(len(record.context) - len(context))),
        *_section("Leading up to it", markers),
        *reproduction.sections(saved, limits.log),
        *_section("The game's files", game_files[: limits.items]),
        *_section("Files", listed),
        *([Paragraph(files(saved))] if listed else []),
    ]


def _marker(marker: MarkerRecord, limits: TextLimits) -> Line:
    data: Line = [" ", limits.quote(marker.data)] if marker.data else []
    return [f"{marker.time_s:.2f} s: ", limits.quote(marker.name), *data]


def _details(saved: Saved, limits: TextLimits) -> Iterator[Line]:
    record = saved.record
    yield [f"When: {_time(record.wall_time)}{_span(record)}"]
    if has_clip(saved) and record.clip_offset_s is not None:
        yield [f"In the clip: at {record.clip_offset_s:.2f} s"]
    elif not has_clip(saved):
        yield ["It has no clip"]
    if record.crash:
        yield [Quoted(shortened(describe_crash(record.crash), limits.note))]
    elif not record.title:
        yield [f"Where: {describe_box(record)}"]
        yield [f"Score: {record.score:.2f}"]
    named = {"Build": record.build, "Source": source_name(record.source), "OS": record.system.os}
    named |= {"GPU": record.system.gpu, "Driver": record.system.driver, "Incident": record.id}
    named["Found by"] = f"glitchwatch {record.glitchwatch}, model {file_name(record.model.name)}"
    for name, value in named.items():
        if value:
            yield [f"{name}: ", limits.quote(value)]


def _span(record: IncidentRecord) -> str:
    if record.source.type == "screenshot":
        return ", in a screenshot"
    length_s = record.end_s - record.start_s
    length = f", for {'at least ' * record.ongoing}{length_s:.2f} s" if length_s > 0 else ""
    return f", {record.start_s:.2f} s into the stream{length}"


def _log(crash: CrashRecord, limits: TextLimits) -> list[Block]:
    if not (log := scrub(crash.log).rstrip()):
        return []
    tail = log if len(log) <= limits.log else f"...{log[-limits.log :]}"
    return [Heading("The end of the game's log"), Listing(tail)]
