"""The table that `glitchwatch incidents` prints. Folders are never cut, so they can be copied."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath

from glitchwatch.issues import list_issues
from glitchwatch.report import wording
from glitchwatch.report.terminal.console import say, say_json, warn
from glitchwatch.report.terminal.table import print_columns
from glitchwatch.store.folders import Pending, Store
from glitchwatch.store.index import Saved
from glitchwatch.store.record import IncidentRecord, Source

_HEADINGS = "Kind", "Severity", "Score", "Start", "Length", "Game, build", "Source", "Folder"


def list_incidents(store: Store, wanted: Mapping[str, str | None], json: bool) -> int:
    """`wanted` gives the value of each field to filter by, or None. Returns the exit code."""

    def matches(facts: IncidentRecord | Pending) -> bool:
        return all(value in (None, getattr(facts, name)) for name, value in wanted.items())

    pending = [item for item in store.pending() if matches(item)]
    listing = store.listing()
    saved = [item for item in listing.incidents if matches(item.record)]
    if json:
        issue_ids = list_issues(store).issue_ids()
        for record in (item.record for item in saved):
            say_json(record.model_dump() | {"issue": issue_ids.get(record.id, record.issue)})
    elif listing.incidents and not (saved or pending):
        total = len(listing.incidents)
        say(f"No incidents in {store.out} match. Without a filter there are {total:,}.")
    else:
        print_table(store.out, saved, pending)
    for problem in listing.problems:
        warn(problem)
    return 2 if listing.problems else 0


def print_table(out: Path, saved: Sequence[Saved], pending: Sequence[Pending]) -> None:
    done = {item.record.id for item in saved}
    rows = [_row(item) for item in saved]
    rows += [
        (item.kind, "", "", "", "", _labels(item), "", "pending")
        for item in pending
        if item.id not in done
    ]
    if not rows:
        say(f"No incidents in {out}.")
        return
    print_columns([_HEADINGS, *rows])
    say(f"{wording.count(len(saved), 'incident')} in {out / 'incidents'}")


def print_incidents(saved: Sequence[Saved]) -> None:
    print_columns([_HEADINGS, *map(_row, saved)])


def _row(saved: Saved) -> tuple[str, ...]:
    record = saved.record
    times = "", ""
    if record.source.type != "screenshot":
        length = f"{record.end_s - record.start_s:.1f} s{'+' if record.ongoing else ''}"
        times = wording.clock(record.start_s), length
    rating = record.severity or "-", f"{record.score:.2f}"
    return record.kind, *rating, *times, _labels(record), _name(record.source), saved.folder.name


def _name(source: Source) -> str:
    """A stream's name starts with its rig's, and a path ends with what tells files apart."""
    is_file = source.type in ("video", "screenshot")
    return (PureWindowsPath(source.name).name if is_file else source.name) or "-"


def _labels(facts: IncidentRecord | Pending) -> str:
    return ", ".join(label for label in (facts.game, facts.build) if label) or "-"
