"""Chooses the clips and pictures that a written report holds."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path

from glitchwatch.core.kinds import REGRESSION
from glitchwatch.issues import Issue
from glitchwatch.issues.issue import best_first
from glitchwatch.report.page.contents import BASELINE, BEFORE, CLIP, FRAME, MARKED, file_of
from glitchwatch.report.page.verdict import is_open
from glitchwatch.store.index import Saved
from glitchwatch.store.record import FILES_ZIP


@dataclass(frozen=True, slots=True)
class Limits:
    clips: int = 3  # of each issue
    all_bytes: float = 500_000_000
    surplus_bytes: float = math.inf  # of what the quota may remove, and a hard link would keep


def choose(issues: Sequence[Issue], limits: Limits) -> Iterator[tuple[Saved, Path]]:
    """Every issue is served before any gets a second clip, and the worst come first."""
    pictures = MARKED, BEFORE, BASELINE
    names = (CLIP, *pictures) if limits.clips else pictures
    open_issues = [issue for issue in issues if is_open(issue)]
    closed = [issue for issue in issues if not is_open(issue)]
    others = [islice(_next_best(issue), max(0, limits.clips - 1)) for issue in open_issues]
    best = [issue.best for issue in (*open_issues, *closed)]
    next_best = list(filter(None, chain.from_iterable(zip_longest(*others))))
    open_glitches = (issue.best for issue in open_issues if not _is_compared(issue.best))
    rounds = [
        (_sized(best, names), math.inf),
        (_compared_frames(best), math.inf),
        (chain(_sized(next_best, names), _compared_frames(next_best)), limits.surplus_bytes),
        (_sized(open_glitches, [FRAME]), math.inf),
        (_sized((issue.best for issue in open_issues), [FILES_ZIP]), math.inf),
    ]
    left_bytes = limits.all_bytes
    for files, round_bytes in rounds:
        for saved, path, size_bytes in files:
            if size_bytes <= min(left_bytes, round_bytes):
                left_bytes, round_bytes = left_bytes - size_bytes, round_bytes - size_bytes
                yield saved, path


def _is_compared(saved: Saved) -> bool:
    return saved.record.kind == REGRESSION


def _compared_frames(incidents: Iterable[Saved]) -> Iterator[tuple[Saved, Path, int]]:
    """The page shows these beside the baseline. To other frames it only links."""
    return _sized(filter(_is_compared, incidents), [FRAME])


def _sized(incidents: Iterable[Saved], names: Sequence[str]) -> Iterator[tuple[Saved, Path, int]]:
    for saved in incidents:
        for path in filter(None, (file_of(saved, name) for name in names)):
            with suppress(OSError):  # the quota may take it at any moment
                yield saved, path, path.stat().st_size


def _next_best(issue: Issue) -> Iterator[Saved]:
    """What a tester wrote about comes first, and then the best of each build, the latest first."""
    ranked = best_first(issue.incidents, issue.kind)
    present = (s for s in ranked if s is not issue.best and file_of(s, _shown(s)))
    builds = [build for build in reversed(issue.builds) if build != issue.best.record.build]
    firsts: dict[str | None, Saved] = {}

    def sort_key(saved: Saved) -> tuple[bool, int]:
        build = saved.record.build
        is_first = build in builds and firsts.setdefault(build, saved) is saved
        return not saved.record.notes, builds.index(build or "") if is_first else len(builds)

    yield from sorted(present, key=sort_key)


def _shown(saved: Saved) -> str:
    return MARKED if saved.record.clip_duration_s is None else CLIP
