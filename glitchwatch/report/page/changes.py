"""The requests that change issues. Each answer has the new summary, and what would undo it."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field

from glitchwatch.issues import Issue, decisions, merging, splitting
from glitchwatch.issues import undo as undoing
from glitchwatch.issues.decisions import Changed
from glitchwatch.issues.remarks import Remarks
from glitchwatch.report.page.filer import Filer
from glitchwatch.report.page.store_cache import StoreCache


class _Remarked(BaseModel):
    title: str | None = None
    severity: str | None = None
    note: str | None = None

    def remarks(self) -> Remarks:
        return Remarks(self.title, self.severity, self.note)


class Decide(_Remarked):
    issues: list[str] = Field(min_length=1)
    status: str | None = None


class Merge(_Remarked):
    issues: list[str]


class Split(_Remarked):
    issue: str
    incidents: list[str]


class Undo(BaseModel):
    """Each change is named, so that a repeated or stale request takes back no other."""

    changes: list[tuple[str, int]] = Field(min_length=1)


class File(BaseModel):
    issue: str
    to: str
    incident: str | None = None


def decide(cache: StoreCache, asked: Decide) -> dict[str, Any]:
    def change() -> list[Changed]:
        issues = _issues(cache, asked.issues)
        return decisions.decide(cache.store, issues, asked.status, asked.remarks())

    changed = cache.update(change)
    return {"summary": cache.latest_summary(), "changes": _numbers(changed)}


def merge(cache: StoreCache, asked: Merge) -> dict[str, Any]:
    changed = merging.merge(cache.store, _issues(cache, asked.issues), asked.remarks())
    return {"summary": cache.summary(), "changes": _numbers([changed]), "issue": changed.issue.id}


def split(cache: StoreCache, asked: Split) -> dict[str, Any]:
    issue = cache.issue(asked.issue)
    ids = [saved.record.id for saved in cache.find_incidents(issue, asked.incidents)]
    old, new = splitting.split(cache.store, issue, ids, asked.remarks())
    return {"summary": cache.summary(), "changes": _numbers([old]), "issue": new.id}


def undo(cache: StoreCache, asked: Undo) -> dict[str, Any]:
    targets = [(cache.issue(id_), number) for id_, number in dict(asked.changes).items()]
    undone = undoing.undo(cache.store, targets)
    return {"summary": cache.summary(), "issue": undone[0].id}


def file(cache: StoreCache, filer: Filer, asked: File) -> dict[str, Any]:
    issue = cache.issue(asked.issue)
    shown = cache.find_incidents(issue, [asked.incident] if asked.incident else [])
    return filer.file(issue.id, asked.to, shown[0].record.id if shown else None)


def _issues(cache: StoreCache, ids: Sequence[str]) -> list[Issue]:
    return [cache.issue(id_) for id_ in dict.fromkeys(ids)]


def _numbers(changed: Sequence[Changed]) -> list[tuple[str, int]]:
    return [(each.issue.id, each.number) for each in changed if each.number is not None]
