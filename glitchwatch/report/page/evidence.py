"""Chooses the clips and pictures that a written report holds."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from glitchwatch.report.page.contents import BEFORE, CLIP, FRAME, MARKED, file_of
from glitchwatch.report.page.verdict import is_open
from glitchwatch.store.index import Saved
from glitchwatch.store.issues import Issue
from glitchwatch.store.issues.issue import by_merit


def choose(issues: Sequence[Issue], clips: int, max_bytes: int) -> Iterator[tuple[Saved, Path]]:
    """Every issue is served before any gets a second clip, and the worst come first."""
    for saved, names in _wishes(issues, clips):
        for path in filter(None, (file_of(saved, name) for name in names)):
            with suppress(OSError):  # the quota may take it at any moment
                if (size_bytes := path.stat().st_size) <= max_bytes:
                    max_bytes -= size_bytes
                    yield saved, path


def _wishes(issues: Sequence[Issue], clips: int) -> Iterator[tuple[Saved, tuple[str, ...]]]:
    names = (MARKED, BEFORE, CLIP) if clips else (MARKED, BEFORE)
    open_issues = [issue for issue in issues if is_open(issue)]
    for issue in (*open_issues, *(issue for issue in issues if not is_open(issue))):
        yield issue.best, names
    others = [list(islice(_runners_up(issue), max(0, clips - 1))) for issue in open_issues]
    for place in range(max(map(len, others), default=0)):
        yield from ((ranked[place], names) for ranked in others if place < len(ranked))
    yield from ((issue.best, (FRAME,)) for issue in open_issues)


def _runners_up(issue: Issue) -> Iterator[Saved]:
    """What a tester wrote about comes first."""
    ranked = sorted(by_merit(issue.incidents, issue.kind), key=lambda s: not s.record.notes)
    for saved in ranked:
        shown = MARKED if saved.record.clip_duration_s is None else CLIP
        if saved is not issue.best and file_of(saved, shown):
            yield saved
