"""What the page shows for reproducing an incident: its time line, and the game's files."""

from collections import defaultdict
from typing import Any

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.report.page.contents import CLIP, MARKED, file_of
from glitchwatch.report.page.summary import Addresses
from glitchwatch.report.page.text import Text
from glitchwatch.store.index import Saved
from glitchwatch.store.record import FILES_ZIP
from glitchwatch.store.timeline import TIMELINE, Event, Timeline, read_timeline
from glitchwatch.store.timeline_text import frame_times


def reproduction(saved: Saved, addresses: Addresses, text: Text) -> dict[str, Any]:
    """A server is asked for each time line. A written report has those of what it can show."""
    url = addresses.file(saved, TIMELINE)
    is_shown = addresses.file(saved, CLIP) or addresses.file(saved, MARKED)
    zip_url = addresses.file(saved, FILES_ZIP)
    return {
        "url": url,
        "timeline": timeline_fields(saved, text) if is_shown and not url else None,
        "files": [(text.value(file.name), text.value(file.fate)) for file in saved.record.files],
        "zip": zip_url,
        "no_zip": None if zip_url else _why_no_zip(saved),
    }


def _why_no_zip(saved: Saved) -> str | None:
    if all(file.problem for file in saved.record.files):
        return None
    if FILES_ZIP in saved.record.pruned:
        return "They were removed to keep within the disk quota."
    if file_of(saved, FILES_ZIP):
        return "They were left out to keep the report small. glitchwatch report --serve has them."
    return "They are no longer in the incident's folder."


def timeline_fields(saved: Saved, text: Text) -> dict[str, Any] | None:
    try:
        timeline = read_timeline(saved.folder, saved.record)
    except GlitchwatchError as error:
        return {"problem": text.line(str(error))}
    if timeline is None:
        return None
    return {
        "from_s": timeline.from_s,
        "to_s": timeline.to_s,
        "length_s": saved.record.end_s - saved.record.start_s,
        "frames": timeline.frames,
        "frame_times": frame_times(timeline),
        "markers": [(marker.at_s, _marker(marker, text)) for marker in timeline.markers],
        "context": _context(timeline, text),
        "inputs": [
            (one.at_s, one.until_s, text.value(one.device), text.value(one.name))
            for one in timeline.inputs
        ],
        "log": [(one.at_s, text.line(one.source), text.lines(one.text)) for one in timeline.log],
        "log_left_out": timeline.log_left_out,
    }


def _marker(marker: Event, text: Text) -> str:
    return text.value(marker.name) + (f" {text.value(marker.value)}" if marker.value else "")


def _context(timeline: Timeline, text: Text) -> list[tuple[str, list[tuple[float, str | None]]]]:
    """The keys that change. The rest are among the incident's facts."""
    by_key: dict[str, list[tuple[float, str | None]]] = defaultdict(list)
    for change in timeline.context:
        (value,) = text.json({change.name: change.value}).values()  # the key may show a credential
        by_key[change.name].append((change.at_s, None if value is None else text.value(value)))
    return [
        (text.value(key), all_) for key, all_ in by_key.items() if all_[-1][0] > timeline.from_s
    ]
