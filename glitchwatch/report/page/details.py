"""All that the page says of one issue. It is loaded when that issue is opened."""

import re
from typing import Any

from glitchwatch.core.kinds import REGRESSION
from glitchwatch.core.severity import SEVERITIES
from glitchwatch.issues import Issue
from glitchwatch.issues.issue import rank
from glitchwatch.report.history import events
from glitchwatch.report.page.contents import BASELINE, BEFORE, CLIP, FRAME, MARKED, file_of
from glitchwatch.report.page.examined import length
from glitchwatch.report.page.reproduction import reproduction
from glitchwatch.report.page.summary import Addresses, time_ms
from glitchwatch.report.page.text import Text
from glitchwatch.report.wording import UNDECIDED, clock
from glitchwatch.store.bug_report import describe_crash
from glitchwatch.store.index import Saved
from glitchwatch.store.record import IncidentRecord
from glitchwatch.store.scrubber import source_name

Rows = list[tuple[str, object]]

_MAX_CONTEXT = 40
_MAX_SPECIALISTS = 3


def details(issue: Issue, addresses: Addresses, text: Text) -> dict[str, Any]:
    silenced = {saved.record.id for saved in issue.silenced}
    return {
        "best": text.line(issue.best.record.id),
        "incidents": [
            _incident(saved, addresses, text) | {"silenced": saved.record.id in silenced}
            for saved in issue.incidents
        ],
        "tickets": [
            {"name": text.line(one.key), "url": text.line(one.url)} for one in issue.tickets
        ],
        "notes": [{"text": text.lines(n.note or ""), "time": time_ms(n.time)} for n in issue.notes],
        "history": [
            {"time": time_ms(one.time), "text": _sentence(one.text, text), "number": one.number}
            for one in events(issue, UNDECIDED)
        ],
    }


def _sentence(words: str, text: Text) -> str:
    return text.lines(words[:1].upper() + words[1:])


def _incident(saved: Saved, addresses: Addresses, text: Text) -> dict[str, Any]:
    record, crash = saved.record, saved.record.crash
    clip = addresses.file(saved, CLIP)
    return {
        "id": text.line(record.id),
        "time": time_ms(record.wall_time),
        "severity": SEVERITIES[rank(record.severity)],
        "length": _length(record),
        "build": record.build and text.value(record.build),
        "box": record.box,
        "clip": clip and _clip(record, clip) | {"frames": addresses.frame_times(saved)},
        "marked": addresses.file(saved, MARKED),
        "before": addresses.file(saved, BEFORE),
        "frame": addresses.file(saved, FRAME),
        "comparison": _comparison(saved, addresses) if record.kind == REGRESSION else None,
        "absent": None if clip else _why_no_clip(saved),
        "crash": crash
        and {"ending": text.line(describe_crash(crash)), "log": text.lines(crash.log)},
        "reproduction": reproduction(saved, addresses, text),
        "notes": [{"text": text.lines(n.text), "time": time_ms(n.time)} for n in record.notes],
        "facts": [
            (heading, [(text.value(name), text.value(value)) for name, value in rows])
            for heading, rows in _facts(record, text)
        ],
    }


def _comparison(saved: Saved, addresses: Addresses) -> dict[str, Any]:
    pictures = {"baseline": BASELINE, "frame": FRAME, "marked": MARKED}
    urls = {key: addresses.file(saved, name) for key, name in pictures.items()}
    return {
        "size": (saved.record.width, saved.record.height),
        "baseline": urls["baseline"],
        "absent": {key: _why_no_picture(saved, pictures[key]) for key in urls if not urls[key]},
    }


def _why_no_picture(saved: Saved, name: str) -> str:
    if name in saved.record.pruned:
        return "was removed to keep within the disk quota."
    if file_of(saved, name):
        return "was left out to keep the report small. glitchwatch report --serve has it."
    return "is no longer in the incident's folder."


def _length(record: IncidentRecord) -> str:
    if record.crash or record.source.type == "screenshot":
        return ""
    length_s = record.end_s - record.start_s
    return ("at least " * record.ongoing + length(length_s)) if length_s > 0 else "one frame"


def _clip(record: IncidentRecord, url: str) -> dict[str, Any]:
    start_s = record.clip_offset_s or 0.0
    worst_s = record.clip_worst_offset_s
    return {
        "url": url,
        "name": re.sub(r"[^\w-]", "-", f"{record.kind}-{record.id}", flags=re.ASCII) + ".mp4",
        "start_s": start_s,
        "worst_s": start_s if worst_s is None else worst_s,
        "end_s": round(start_s + record.end_s - record.start_s, 3),
        "duration_s": record.clip_duration_s,
    }


def _why_no_clip(saved: Saved) -> str:
    record = saved.record
    if CLIP in record.pruned:
        return "This incident's clip was removed to keep within the disk quota."
    if record.source.type == "screenshot":
        return "It was found in a screenshot, so there is no clip."
    if record.clip_duration_s is None:
        return "No video of this incident could be saved."
    if file_of(saved, CLIP):
        return "This clip was left out to keep the report small. glitchwatch report --serve has it."
    return "This incident's clip is no longer in its folder."


def _facts(record: IncidentRecord, text: Text) -> list[tuple[str, Rows]]:
    markers: Rows = [
        (
            f"{record.start_s - one.time_s:,.1f} s before",
            [one.name, one.data] if one.data else one.name,
        )
        for one in reversed(record.markers)
    ]
    return [
        ("Engine context", list(text.json(record.context).items())[:_MAX_CONTEXT]),
        ("Markers", markers),
        ("Where", _known(_origin(record))),
        ("Detection", _known(_detection(record))),
    ]


def _known(rows: Rows) -> Rows:
    return [(name, value) for name, value in rows if value]


def _origin(record: IncidentRecord) -> Rows:
    source, name = record.source, source_name(record.source)
    is_still = source.type == "screenshot" or not record.width
    return [
        ("Game", record.game),
        ("Build", record.build),
        ("Source", f"{name} ({source.type})" if name else source.type),
        ("At", not is_still and f"{clock(record.start_s)}, frame {record.first_frame:,}"),
        ("Picture", record.width and f"{record.width}x{record.height}"),
        ("OS", record.system.os),
        ("GPU", record.system.gpu),
        ("Driver", record.system.driver),
    ]


def _detection(record: IncidentRecord) -> Rows:
    highest = sorted(record.specialists.items(), key=lambda item: -item[1])[:_MAX_SPECIALISTS]
    model = f"{record.model.name} {record.model.version} on {record.provider}"
    return [
        ("Kind", ", ".join(record.kinds or [record.kind])),
        ("Score", not record.crash and f"{record.score:.2f}"),
        ("Specialists", ", ".join(f"{kind} {score:.2f}" for kind, score in highest)),
        ("Model", not record.crash and model),
        ("Profile", record.profile and record.profile.name),
        ("Incident", record.id),
        ("Run", record.run),
    ]
