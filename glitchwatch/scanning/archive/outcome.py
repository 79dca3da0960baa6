"""The result of one file, as the journal keeps it and as each later command shows it."""

import json
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues import DISMISSED
from glitchwatch.issues.catalogue import decided_issues
from glitchwatch.issues.stored import IssueRecord
from glitchwatch.scanning.file import FileResult
from glitchwatch.store.folders import Store
from glitchwatch.store.record import IncidentRecord, Stored, StreamRecord


def dismissed_issues(store: Store) -> dict[str, IssueRecord]:
    """By each id that they go by."""
    issues = (issue for issue in decided_issues(store) if issue.decided == DISMISSED)
    return {id_: issue for issue in issues for id_ in (issue.id, *issue.aliases)}


def folder_of(store: Store, id_: str) -> Path:
    return store.out / "incidents" / id_


def is_saved(store: Store, id_: str) -> bool:
    return (folder_of(store, id_) / "incident.json").exists()


def issue_of(store: Store, id_: str) -> str | None:
    with suppress(GlitchwatchError):
        return IncidentRecord.read(folder_of(store, id_) / "incident.json").issue
    return None


class Outcome(Stored):
    account: StreamRecord
    score: float
    incidents: list[dict[str, Any]]  # `folder` is an id, since --out may be spelled anew
    silenced: dict[str, int]
    notices: list[str]
    provider: str | None = None
    error: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls.model_validate(json.loads(text))  # pydantic's parser refuses some file names

    @property
    def saved_ids(self) -> list[str]:
        return [found["folder"] for found in self.incidents if "folder" in found]

    def is_current(self, store: Store, dismissed: Mapping[str, IssueRecord]) -> bool:
        """Not if scanning again would save something: a deleted incident, or a silenced one."""
        kept = all(is_saved(store, id_) for id_ in self.saved_ids)
        return kept and all(issue in dismissed for issue in self.silenced)

    def without(self, dismissed: Mapping[str, IssueRecord]) -> Self:
        """Silences the incidents whose issues have been dismissed since they were saved."""
        reported = [found for found in self.incidents if found.get("issue") not in dismissed]
        issues = (found.get("issue", "") for found in self.incidents)
        silenced = Counter(self.silenced) + Counter(
            dismissed[i].id for i in issues if i in dismissed
        )
        return self.model_copy(update={"incidents": reported, "silenced": dict(silenced)})

    def result(self, path: Path, store: Store | None) -> FileResult:
        incidents = [dict(found) for found in self.incidents]
        for found in incidents:
            if store and "folder" in found:
                found["folder"] = str(folder_of(store, found["folder"]))
        return FileResult(path, self.score, incidents, self.account, self.error)
