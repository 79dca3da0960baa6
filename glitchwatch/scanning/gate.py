"""Says whether a scan passes, one file at a time: by --fail-on, and by its baseline."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.kinds import REGRESSION
from glitchwatch.core.severity import SEVERITIES
from glitchwatch.issues import NEW, Issue, list_issues
from glitchwatch.issues.build_order import BuildOrder
from glitchwatch.issues.catalogue import decided_issues
from glitchwatch.issues.standing import KNOWN, Standing, fails, standing_of
from glitchwatch.scanning.file import FileResult
from glitchwatch.store.folders import Store
from glitchwatch.store.index import Saved
from glitchwatch.store.record import IncidentRecord, RunRecord, StreamRecord
from glitchwatch.store.shortfalls import lack_of_play, unknown_screenshots


class Gate:
    def __init__(
        self, fail_on: str | None, store: Store, game: str | None, build: str | None
    ) -> None:
        """The folder is read once: what a scan adds to it is never of an earlier build."""
        self.fail_on = fail_on
        self.standings: dict[str, Standing] = {}  # by issue, with --fail-on new
        self.passed = 0  # incidents
        self.rerated = 0  # incidents that were judged by another severity than their own
        self.read: list[Path] = []  # the inputs that have any picture
        self.has_regression = False
        self.unknown: str | None = None  # why its screenshots cannot be called clean
        self._compared: list[StreamRecord] = []
        self._store, self._build = store, build
        self._shortfalls: list[str] = []
        self._issues: dict[str, Issue] = {}  # by each id that they go by
        self._earlier: set[str] = set()
        self._chosen: dict[str, str | None] = {}  # the severities that people set, by issue
        if fail_on in SEVERITIES[1:]:  # the lowest fails on anything
            for issue in decided_issues(store):
                self._chosen |= dict.fromkeys([issue.id, *issue.aliases], issue.chosen("severity"))
        if fail_on == NEW:
            listing = list_issues(store)
            # One whose decisions cannot be read may have been resolved, so it is not known.
            readable = (issue for issue in listing.issues if issue.id not in listing.unreadable)
            self._issues = {id_: issue for issue in readable for id_ in (issue.id, *issue.aliases)}
            self._earlier = BuildOrder(listing.issues, store.runs().runs).before(game, build)

    def judge(self, result: FileResult) -> FileResult:
        """Adds each incident's standing, and an error to a video that would pass with no play."""
        incidents, passed = [], 0
        for found in result.incidents:
            standing = self._standing(found) if self.fail_on == NEW else None
            severity = self._chosen.get(found.get("issue", "")) or found.get("severity")
            self.rerated += severity != found.get("severity")
            passed += not fails(self.fail_on, severity, standing)
            incidents.append(found | standing.to_fields() if standing else found)
        self.passed += passed
        self.has_regression |= any(found["kind"] == REGRESSION for found in incidents)
        if result.account.frames:
            self.read.append(result.path)
        if result.account.baseline_coverage is not None:
            self._compared.append(result.account)
        error = result.error
        if not error and incidents and passed == len(incidents) and (error := _no_play(result)):
            self._shortfalls.append(error)
        return replace(result, incidents=incidents, error=error)

    def finish(self) -> None:
        self.unknown = unknown_screenshots(self._compared)
        self._shortfalls += filter(None, [self.unknown])

    def add_to_record(self, run: str) -> None:
        """For the report. Workers' runs are recorded by their journal, so the file is edited."""
        if not (self.standings or self._shortfalls):
            return
        record = RunRecord.read(self._store.out / "runs" / f"{run}.json")
        shortfalls = list(dict.fromkeys([*record.shortfalls, *self._shortfalls]))
        changes: dict[str, Any] = {"shortfalls": shortfalls}
        if standings := self.standings.items():
            changes["scan"] = {
                "failing_issues": [id_ for id_, each in standings if each.fails],
                "known_issues": [id_ for id_, each in standings if each.name == KNOWN],
            }
        self._store.save_run(record.model_copy(update=changes))

    def _standing(self, found: dict[str, Any]) -> Standing:
        if not (id_ := found.get("issue")):
            return Standing(NEW)
        issue = self._issues.get(id_)
        id_ = issue.id if issue else id_
        if id_ not in self.standings or not self.standings[id_].fails:
            self.standings[id_] = self._with(issue, Path(found["folder"]))
        return self.standings[id_]

    def _with(self, issue: Issue | None, folder: Path) -> Standing:
        """The issue's standing, now that it has the incident in this folder."""
        if issue is None:
            return Standing(NEW)
        if issue.history:  # only then can this incident make it regressed
            try:
                saved = Saved(IncidentRecord.read(folder / "incident.json"), folder)
            except GlitchwatchError:
                return Standing(NEW)
            issue = replace(issue, incidents=(*issue.incidents, saved))
        return standing_of(issue, self._build, self._earlier)


def _no_play(result: FileResult) -> str | None:
    lack = result.account.source.type == "video" and lack_of_play([result.account])
    return f"{result.path} cannot be called clean. {lack}" if lack else None
