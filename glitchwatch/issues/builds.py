"""Which of two builds is the later, and whether an incident shows that a fix did not hold."""

import re
from collections.abc import Iterable

from glitchwatch.issues.stored import Change
from glitchwatch.store.record import IncidentRecord

# 1.4.2, v2, nightly-2026-03-14 and CL 51234, but no commit hash and no 1.4-rc1.
_NUMBERED = re.compile(r"(v|r|b|cl|[a-z]{4,}|[a-z]+[ _#-]|)(\d{1,18}(?:[._-]\d{1,18})*)", re.I)


def is_after(build: str, other: str) -> bool | None:
    """None unless both are numbered in the same way."""
    one, two = _NUMBERED.fullmatch(build), _NUMBERED.fullmatch(other)
    if not (one and two) or one[1].lower().removeprefix("v") != two[1].lower().removeprefix("v"):
        return None
    ours, theirs = ([int(part) for part in re.findall(r"\d+", name[2])] for name in (one, two))
    return ours > theirs


def up_to(affected: Iterable[str], in_seen_order: list[str]) -> list[str]:
    """The affected builds, and the unnumbered ones that were first seen before one of them."""
    affected = set(affected)
    last = max((n for n, build in enumerate(in_seen_order) if build in affected), default=0)
    older = {b for b in in_seen_order[:last] if all(is_after(b, a) is None for a in affected)}
    return sorted(affected | older)


def has_returned(record: IncidentRecord, resolution: Change) -> bool:
    build, fixed_in = record.build, resolution.fixed_in
    is_later_run = record.wall_time > resolution.time and record.run != resolution.last_run
    if not build:
        return is_later_run
    if build in resolution.old_builds:
        return build == fixed_in and is_later_run  # as when every build is called "dev"
    if fixed_in and (is_early := is_after(fixed_in, build)) is not None:
        return not is_early
    return not any(is_after(old, build) for old in resolution.old_builds)
