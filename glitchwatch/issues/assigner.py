"""Gives each incident of a run its issue, as it is saved."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues import intended
from glitchwatch.issues.builds import has_returned
from glitchwatch.issues.catalogue import Catalogue, id_from, write
from glitchwatch.issues.issue import Issue
from glitchwatch.issues.listing import list_issues
from glitchwatch.issues.matching import with_example, with_length
from glitchwatch.issues.migration import Migration
from glitchwatch.issues.signature import signature_in
from glitchwatch.issues.silencer import Silencer
from glitchwatch.issues.stored import DISMISSED, RESOLVED, IssueRecord
from glitchwatch.store.folders import Store
from glitchwatch.store.index import Saved
from glitchwatch.store.record import IncidentRecord, Signature


class IssueAssigner:
    """For any thread."""

    def __init__(self, store: Store, examples: Sequence[Signature] = ()) -> None:
        """The examples are the profile's, of what is intended."""
        self._store, self._catalogue, self._examples = store, Catalogue(store), examples
        self._migration = Migration(store, self._catalogue)
        self._lock = threading.Lock()
        self._decided: list[IssueRecord] = []
        self.silencer = Silencer((), examples)
        self._regressed: set[tuple[str, datetime]] = set()
        self._has_listed = False
        self._refresh()

    @property
    def problems(self) -> list[str]:
        with self._lock:
            return list(self._catalogue.problems.values())

    def silencer_of(self, record: IncidentRecord) -> str | None:
        """The issue of a saved incident, if that is dismissed."""
        with self._lock:
            self._refresh()
            issue = self._issue_of(record)
        return issue.id if issue and issue.decided == DISMISSED else None

    def release(self, record: IncidentRecord) -> tuple[Saved, Issue | None]:
        """Put a drafted incident in its place. Gives its issue too, if that is new or regressed."""
        return self._sort(record, self._store.release)

    def sort_again(self, saved: Saved) -> tuple[Saved, Issue | None]:
        """The same for a silenced one that goes on, and may outlast what was dismissed."""

        def move(record: IncidentRecord) -> Saved:
            if record.issue == saved.record.issue:
                return saved
            return self._store.edit(saved.folder.name, lambda _: {"issue": record.issue}) or saved

        return self._sort(saved.record, move)

    def note_end(self, record: IncidentRecord) -> None:
        """So that dismissing its issue covers its whole length."""
        with self._lock, suppress(OSError, GlitchwatchError), self._store.locked():
            self._refresh()
            issue, signature = self._issue_of(record), signature_in(record)
            if issue and signature and (longer := with_length(issue, signature)) != issue:
                self._catalogue.put(longer)
                write(self._store, longer)

    def _sort(
        self, record: IncidentRecord, save: Callable[[IncidentRecord], Saved]
    ) -> tuple[Saved, Issue | None]:
        signature = signature_in(record)
        with self._lock, ExitStack() as stack:
            if not (self._has_listed or self._match(record.game, signature)):
                # Its bug may be among incidents that were copied in, which a listing takes in.
                self._has_listed = True
                list_issues(self._store)
            if signature:
                self._migration.prepare_for(record.game, signature)
            try:
                stack.enter_context(self._store.locked())
            except (OSError, GlitchwatchError):  # the next listing finds its issue
                return save(record), None
            self._refresh()
            if self._catalogue.is_split_off(record):  # a person has said where it belongs
                return save(
                    record.model_copy(update={"issue": self._catalogue.claim(record)})
                ), None
            known, new = self._choose(record, signature)
            issue = with_example(known or new, signature)
            # The folder goes first: a listing can make the issue's file from it.
            saved = save(record.model_copy(update={"issue": issue.id}))
            if issue is not known:
                self._catalogue.put(issue)
                with suppress(OSError):
                    write(self._store, issue)
        return saved, self._regression(issue, saved) if known else Issue.of(issue, [saved])

    def _choose(
        self, record: IncidentRecord, signature: Signature | None
    ) -> tuple[IssueRecord | None, IssueRecord]:
        """Its issue if that exists, and the one to make if not."""
        game, known = record.game, self._match(record.game, signature)
        if not signature:
            return None, self._new_issue(record)
        if not (new := intended.issue_for(self._examples, game, signature, record.ongoing, known)):
            return known, self._new_issue(record)
        if (id_ := self._catalogue.resolve(new.id)) in self._catalogue.problems:
            return known, self._new_issue(record)
        return self._catalogue.issues.get(id_ or ""), new

    def _issue_of(self, record: IncidentRecord) -> IssueRecord | None:
        return self._catalogue.issues.get(
            self._catalogue.resolve(self._catalogue.claim(record)) or ""
        )

    def _refresh(self) -> None:
        self._catalogue.refresh()
        if (decided := self._catalogue.decided()) != self._decided:
            self._decided, self.silencer = decided, Silencer(decided, self._examples)

    def _match(self, game: str | None, signature: Signature | None) -> IssueRecord | None:
        return self._catalogue.matcher.match(game, signature) if signature else None

    def _new_issue(self, record: IncidentRecord) -> IssueRecord:
        id_ = id_from(record.id)
        while self._catalogue.resolve(id_):
            id_ = id_from(id_)
        return IssueRecord(id=id_, game=record.game)

    def _regression(self, stored: IssueRecord, saved: Saved) -> Issue | None:
        if stored.decided != RESOLVED or not has_returned(saved.record, stored.decisions[-1]):
            return None
        if (resolution := (stored.id, stored.decisions[-1].time)) in self._regressed:
            return None
        self._regressed.add(resolution)
        issue = next((i for i in list_issues(self._store).issues if i.id == stored.id), None)
        first = issue.returned[0].record.id if issue and issue.returned else None
        return issue if first == saved.record.id else None
