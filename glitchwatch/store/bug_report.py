"""report.md: an incident as a bug report to paste into a tracker."""

import json
from collections.abc import Collection

from glitchwatch.core.kinds import CRASH, MANUAL, REGRESSION, REPORT
from glitchwatch.core.text import printable
from glitchwatch.store import timeline_text
from glitchwatch.store.markdown import code_span, fence_for
from glitchwatch.store.record import FILES_ZIP, CrashRecord, IncidentRecord
from glitchwatch.store.scrubber import scrub, scrub_json, source_name
from glitchwatch.store.timeline import PLOT, TIMELINE, Timeline

_MAX_VALUE_LENGTH = 300  # characters; incident.json has the rest
_MAX_CONTEXT = 40
_MAX_LISTING_LENGTH = 6000
_HEADINGS = {
    MANUAL: "Marked by the tester",
    CRASH: "Failure",
    REPORT: "Report from the game",
    REGRESSION: "Change from the baseline",
}


def render(record: IncidentRecord, names: Collection[str], timeline: Timeline | None = None) -> str:
    """`names` are those of the files in its folder."""
    what = _HEADINGS.get(record.kind, "Rendering glitch")
    where = f" in {_code(record.game)}" if record.game else ""
    parts = [
        f"# {what}{where}: {_code(record.title or record.kind)}",
        _crash_summary(record, record.crash) if record.crash else _summary(record),
        *["![The worst frame, marked](marked.jpg)"] * _has(record, "marked.jpg"),
        *["The same view in the baseline, a known-good build:", "![The baseline](baseline.jpg)"]
        * ("baseline.jpg" in names),
        "## Details",
        _bullets(_details(record)),
    ]
    if record.crash and record.crash.log:
        parts += ["## The end of the game's log", _block(scrub(record.crash.log))]
    elif timeline and (log := timeline_text.log_text(timeline, _MAX_LISTING_LENGTH)):
        parts += ["## The game's log", _block(log)]
    if record.notes:
        notes = [(f"{n.time:%Y-%m-%d %H:%M}", _code(n.text, longest=None)) for n in record.notes]
        parts += ["## Notes", _bullets(notes)]
    if record.context:
        items = list(scrub_json(record.context).items())[:_MAX_CONTEXT]
        parts += ["## Engine context", _bullets([(_code(k), _code(v)) for k, v in items])]
    if record.markers:
        markers = [
            (f"{mark.time_s:.2f} s", _code(mark.name) + (f" {_code(mark.data)}" * bool(mark.data)))
            for mark in record.markers
        ]
        parts += ["## Leading up to it", _bullets(markers)]
    if timeline:
        parts += _during_clip(timeline, has_plot=PLOT in names and PLOT not in record.pruned)
    if record.files:
        files = [(_code(file.name), _code(file.fate)) for file in record.files]
        parts += ["## The game's files", _bullets(files)]
    return "\n\n".join([*parts, "## Attachments", _bullets(_files(record, names))]) + "\n"


def _during_clip(timeline: Timeline, has_plot: bool) -> list[str]:
    parts = []
    if events := timeline_text.events_text(timeline, _MAX_LISTING_LENGTH):
        parts += ["## During the clip", _block(events)]
    if frame_times := timeline_text.frame_times(timeline):
        parts += ["## Frame times", f"{frame_times.capitalize()}."]
    return parts + [f"![Frame times across the clip]({PLOT})"] * has_plot


def describe_crash(crash: CrashRecord) -> str:
    if crash.cause == "hang":
        return "The game hung, and was ended."
    if crash.signal is not None:
        return f"The game crashed with {printable(scrub(crash.signal))}."
    if (status := crash.exit_status) is None:
        return "The game ended, and the system would not say how."
    is_ntstatus = abs(status) >= 1 << 16  # known by their hexadecimal, such as 0xC0000005
    shown = f"0x{status & 0xFFFFFFFF:08X}" if is_ntstatus else status
    return f"The game crashed with exit status {shown}."


def _crash_summary(record: IncidentRecord, crash: CrashRecord) -> str:
    text = describe_crash(crash)
    if record.clip_offset_s is None or not _has(record, "clip.mp4"):
        return f"{text} There is no video of it."
    return f"{text} In `clip.mp4` the picture stops at **{record.clip_offset_s:.2f} s**."


def _has(record: IncidentRecord, name: str) -> bool:
    return record.width > 0 and name not in record.pruned


def _summary(record: IncidentRecord) -> str:
    if record.source.type == "screenshot":
        return "Found in a screenshot."
    length_s = record.end_s - record.start_s
    text = f"It appears {record.start_s:.2f} s into the stream"
    if length_s > 0:
        text += f" and lasts {'at least' if record.ongoing else 'about'} {length_s:.2f} s"
    if record.clip_offset_s is None:
        return f"{text}. No clip could be saved."
    if not _has(record, "clip.mp4"):
        return f"{text}. Its clip was removed to save space."
    return f"{text}. In `clip.mp4` it starts at **{record.clip_offset_s:.2f} s**."


def _details(record: IncidentRecord) -> list[tuple[str, str]]:
    named = {"Game": record.game, "Build": record.build, "Source": source_name(record.source)}
    named |= {"OS": record.system.os, "GPU": record.system.gpu, "Driver": record.system.driver}
    return [
        *([("Severity", _code(record.severity))] if record.severity else []),
        ("When", record.wall_time.isoformat(sep=" ", timespec="seconds")),
        *([] if record.crash or record.title else _place(record)),
        *((name, _code(value)) for name, value in named.items() if value),
        (
            "Found by",
            f"glitchwatch {record.glitchwatch}, model {_code(record.model.name)} "
            f"{_code(record.model.sha256[:12])} on {record.provider}",
        ),
        *([("Profile", _code(record.profile.name))] if record.profile else []),
        ("Incident", _code(record.id)),
    ]


def describe_box(record: IncidentRecord) -> str:
    left, top, right, bottom = record.box
    width, height = record.width, record.height
    return (
        f"({left * width:.0f}, {top * height:.0f}) to ({right * width:.0f}, "
        f"{bottom * height:.0f}) of {width}x{height} pixels"
    )


def _place(record: IncidentRecord) -> list[tuple[str, str]]:
    return [
        ("Where", describe_box(record)),
        ("Frames", f"{record.first_frame} to {record.last_frame}; worst {record.worst_frame}"),
        ("Score", f"{record.score:.2f}"),
    ]


def _files(record: IncidentRecord, names: Collection[str]) -> list[tuple[str, str]]:
    files = [
        ("clip.mp4", "what happened, and what led up to it", record.clip_offset_s is not None),
        ("frame.png", "the worst frame, untouched", True),
        ("before.jpg", "the last clean frame", "before.jpg" in names),
        ("baseline.jpg", "the same view in the baseline", "baseline.jpg" in names),
        (TIMELINE, "all that was recorded during the clip", TIMELINE in names),
    ]
    there = [(name, text) for name, text, was_made in files if was_made and _has(record, name)]
    if FILES_ZIP in names and FILES_ZIP not in record.pruned:
        there.append((FILES_ZIP, "the game's files, as they were then"))
    there.append(("incident.json", "every detail"))
    return [(f"[{name}]({name})", text) for name, text in there]


def _bullets(items: list[tuple[str, str]]) -> str:
    return "\n".join(f"- {name}: {value}" for name, value in items)


def _block(text: str) -> str:
    text = "\n".join(printable(line.expandtabs(4)) for line in text.split("\n"))
    fence = fence_for(text)
    return f"{fence}text\n{text}\n{fence}"


def _code(value: object, longest: int | None = _MAX_VALUE_LENGTH) -> str:
    value = scrub_json(value)
    text = printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    if longest and len(text) > longest:
        text = text[:longest] + "..."
    return code_span(text)
