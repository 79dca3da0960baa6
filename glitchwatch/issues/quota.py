"""Keeps the incident folders within a size, by removing the evidence of true repeats."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues import DISMISSED, Issue, catalogue, list_issues
from glitchwatch.issues.issue import best_first
from glitchwatch.issues.likeness import covers
from glitchwatch.issues.signature import signature_in
from glitchwatch.store import NO_QUOTA
from glitchwatch.store.folders import Store, size_bytes
from glitchwatch.store.index import Saved
from glitchwatch.store.record import FILES_ZIP, IncidentRecord, Signature
from glitchwatch.store.timeline import PLOT, TIMELINE

_CLIP = "clip.mp4"
# marked.jpg always stays. So does the small baseline.jpg, without which a regression shows nothing.
_PICTURES = "frame.png", "before.jpg"
_MAX_ORIGINALS = 32  # of an issue, so that the work stays linear

# Pruning reads every record, so these two make it rare.
_PRUNED_TO = 0.9  # of the quota
_RETRY_AFTER = 1.02  # times the size at which the quota could not be met


@dataclass(frozen=True, slots=True)
class Pruning:
    freed_bytes: int
    used_bytes: int  # afterwards


@dataclass(frozen=True, slots=True)
class _Surplus:
    issue: str
    saved: Saved
    original: Saved  # whose evidence stands in for this one's


class Quota:
    def __init__(self, store: Store) -> None:
        self._store, self._incidents = store, store.out / "incidents"
        self._sizes: dict[str, int] = {}
        self._due_bytes = store.quota_bytes
        self._lock = threading.Lock()

    def keep(self) -> Pruning | None:
        """Call it after each incident. None if there was no need to look for surplus."""
        quota_bytes = self._store.quota_bytes
        with self._lock:
            if quota_bytes == NO_QUOTA or self._used_bytes() <= self._due_bytes:
                return None
            self._sizes = {}  # another process may have pruned
            before_bytes = self._used_bytes()
            if before_bytes > quota_bytes:
                self._prune(before_bytes - round(quota_bytes * _PRUNED_TO))
            used_bytes = self._used_bytes()
            is_met = used_bytes <= quota_bytes
            self._due_bytes = quota_bytes if is_met else round(used_bytes * _RETRY_AFTER)
            return Pruning(max(0, before_bytes - used_bytes), used_bytes)

    def _used_bytes(self) -> int:
        """Only folders that are new are measured, whichever process made them."""
        known, self._sizes = self._sizes, {}
        with suppress(OSError):
            for name in os.listdir(self._incidents):  # noqa: PTH208 - a tenth of iterdir's cost
                self._sizes[name] = known.get(name) or size_bytes(self._incidents / name)
        return sum(self._sizes.values())

    def _prune(self, wanted_bytes: int) -> None:
        surplus = _in_removal_order(list_issues(self._store).issues)
        for files in ([FILES_ZIP], [_CLIP], _PICTURES, [TIMELINE, PLOT]):
            for each in surplus:
                if wanted_bytes <= 0:
                    return
                with suppress(OSError, GlitchwatchError):  # on Windows, a clip that is playing
                    self._remove(each, files)
                # What another process has just removed counts too.
                name, left_bytes = each.saved.folder.name, size_bytes(each.saved.folder)
                wanted_bytes -= self._sizes.get(name, left_bytes) - left_bytes
                self._sizes[name] = left_bytes

    def _remove(self, surplus: _Surplus, names: Sequence[str]) -> None:
        folder = surplus.saved.folder
        if folder.is_symlink() or not (paths := _existing(folder, names)):
            return
        with self._store.locked():
            # Someone may have confirmed the issue since, or removed the evidence that was to stay.
            stored = catalogue.read(self._store, surplus.issue)
            is_needed = stored.is_confirmed or any(p.tickets or p.attempts for p in stored.parts)
            has_note = IncidentRecord.read(folder / "incident.json").notes
            if is_needed or has_note or not _existing(surplus.original.folder, names):
                return
            self._delete_files(folder, paths)

    def _delete_files(self, folder: Path, paths: Sequence[Path]) -> None:
        """The record goes first, so that no kill leaves one that promises a file which is gone."""
        before = IncidentRecord.read(folder / "incident.json")
        with suppress(OSError):  # a full disk has room for it only afterwards
            self._store.edit(folder.name, lambda _: _without(before, paths))
        try:
            for path in paths:
                path.unlink()
        finally:
            after = _without(before, [path for path in paths if not path.exists()])
            if after != dict(IncidentRecord.read(folder / "incident.json")):
                self._store.edit(folder.name, lambda _: after)


def _in_removal_order(issues: Sequence[Issue]) -> list[_Surplus]:
    """Dismissed issues' first. Then the worst of whichever issue has the most."""
    ranked = [
        ((issue.status == DISMISSED, place), surplus)
        for issue in issues
        if not (issue.is_confirmed or issue.tickets or issue.attempts)
        for place, surplus in enumerate(_surplus_of(issue))
    ]
    return [surplus for _, surplus in sorted(ranked, key=lambda pair: pair[0], reverse=True)]


def _surplus_of(issue: Issue) -> Iterator[_Surplus]:
    """The true repeats of better incidents, the best first. One with a note is never surplus."""
    others = (saved for saved in best_first(issue.incidents, issue.kind) if saved is not issue.best)
    ranked = sorted([issue.best, *others], key=lambda saved: not (saved.folder / _CLIP).exists())
    originals: list[tuple[Saved, Signature]] = []
    for saved in ranked:
        if not (signature := signature_in(saved.record)):
            continue
        # A calibration holds in any level and scene, so all that it has silenced are repeats.
        kept = (
            one for one, example in originals if issue.is_intended or covers(example, signature)
        )
        original = next(kept, None)
        if original and saved is not issue.best and not saved.record.notes:
            yield _Surplus(issue.id, saved, original)
        elif len(originals) < _MAX_ORIGINALS:
            originals.append((saved, signature))


def _existing(folder: Path, names: Sequence[str]) -> list[Path]:
    return [folder / name for name in names if (folder / name).exists()]


def _without(record: IncidentRecord, removed: Sequence[Path]) -> dict[str, Any]:
    names = [path.name for path in removed]
    return dict(record.without_clip() if _CLIP in names else record) | {
        "pruned": [*dict.fromkeys([*record.pruned, *names])]
    }
