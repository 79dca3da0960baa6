"""Gives an issue one ticket in a project, however often and however badly filing is interrupted.

No tracker takes an idempotency key. So an attempt is recorded before a ticket is asked for, and
while one stands, no other is asked for until the first is found or has had time to show.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import chain

from filelock import FileLock, Timeout

from glitchwatch import issues
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues import Attempt, Issue, Ticket, catalogue
from glitchwatch.report import wording
from glitchwatch.report.filing import writeup
from glitchwatch.report.filing.document import Bullets, Line, Link, Paragraph, Quoted, shortened
from glitchwatch.report.filing.outcome import COMMENTED, CREATED, UNCHANGED, Filed, Preview
from glitchwatch.report.filing.tracker import Remote, Tracker, marked_incidents, plain
from glitchwatch.report.filing.web import (
    Attachment,
    Client,
    OutcomeUnknown,
    Request,
    RequestRefused,
    Warn,
)
from glitchwatch.report.filing.writeup import News
from glitchwatch.store.folders import Store
from glitchwatch.store.index import Saved

LOCK_WAIT_S = 600.0  # for someone else's upload

_MAX_ALIASES = 3  # each costs a search
_MAX_FOLDER_LENGTH = 80


@dataclass(frozen=True, slots=True)
class FilingOptions:
    new_ticket: bool = False  # whatever is on record
    only_news: bool = False  # no comment that has nothing to tell


def file(store: Store, issue: Issue, tracker: Tracker, options: FilingOptions, warn: Warn) -> Filed:
    credential = tracker.credential()
    with _filing_lock(store, issue, warn), Client(tracker.service, credential, warn) as client:
        try:
            return _Filing(store, _Draft(_reloaded(store, issue), tracker), client, options).run()
        except OutcomeUnknown as error:  # of a reading; those of changes have their own advice
            raise GlitchwatchError(f"{error} Nothing was filed. Try again later.") from None


def preview(store: Store, issue: Issue, tracker: Tracker, options: FilingOptions) -> Preview:
    """From the folder's record alone: the tracker is not asked."""
    draft, name = _Draft(_reloaded(store, issue), tracker), tracker.service.name
    if (ticket := draft.ticket) and not options.new_ticket:
        api, news = tracker.address(ticket.key), draft.news(set(ticket.incidents), ticket.time)
        silent = options.only_news and not (news.incidents or news.notes)
        requests = [] if silent else [draft.comment(api, news)]
        verb = f"{'have nothing new for' if silent else 'comment on'} {name} {ticket.key}"
        message = f"would {verb}. A file that the ticket has already is not sent again."
    else:
        api, news, requests = tracker.address("NEW_KEY"), None, [draft.creation()]
        unless = "" if options.new_ticket else ", unless a search finds that it has one there"
        message = f"would get a ticket in {tracker.project}{unless}."
    uploads = [tracker.planned_upload(api, one) for one in draft.files(news) if tracker.takes_files]
    requests += [request for request, _ in uploads]
    if links := [link for _, link in uploads if link]:
        requests.append(draft.linking(api, links))
    shown = tuple(map(tracker.service.show, requests))
    return Preview(issue.id, tracker.name, f"Issue {issue.id} {message}", shown)


@dataclass(frozen=True, slots=True)
class _Draft:
    """The requests for an issue. A dry run shows the same ones that filing sends."""

    issue: Issue
    tracker: Tracker

    @property
    def ticket(self) -> Ticket | None:
        return next(filter(self._is_here, self.issue.tickets), None)

    @property
    def attempt(self) -> Attempt | None:
        return next(filter(self._is_here, self.issue.attempts), None)

    def news(self, sent_ids: set[str], since: datetime) -> News:
        return News.of(self.issue, sent_ids, since)

    def creation(self) -> Request:
        write = partial(writeup.description, self.issue, self._file_location)
        document = writeup.fitted(write, self.tracker.fits)
        return self.tracker.creation(writeup.title(self.issue), document)

    def comment(self, api: str, news: News) -> Request:
        write = partial(writeup.update, self.issue, news, self._file_location)
        return self.tracker.comment(api, writeup.fitted(write, self.tracker.fits))

    def linking(self, api: str, links: Sequence[Link]) -> Request:
        return self.tracker.comment(api, [Paragraph(["Files:"]), Bullets([[x] for x in links])])

    def files(self, news: News | None, ticket_text: str = "") -> list[Attachment]:
        """Also those that the ticket last mentioned, so that a failed upload is retried."""
        shown = [news.shown] if news and news.shown else []
        mentioned = [saved for saved in self.issue.incidents if _folder(saved) in ticket_text]
        due = [*shown, *mentioned[-1:], self.issue.best]
        return list(dict.fromkeys(chain(*map(writeup.evidence, due))))

    def _is_here(self, filing: Ticket | Attempt) -> bool:
        return (filing.tracker, filing.project) == (self.tracker.name, self.tracker.project)

    def _file_location(self, saved: Saved) -> Line:
        folder = Quoted(_folder(saved))
        lead = "Any that is not attached is in " if self.tracker.takes_files else "They are in "
        return [lead, folder, ", in the glitchwatch folder of whoever filed this."]


class _Filing:
    def __init__(self, store: Store, draft: _Draft, client: Client, options: FilingOptions) -> None:
        self._store, self._draft, self._client, self._options = store, draft, client, options
        self._issue, self._tracker = draft.issue, draft.tracker
        self._name = draft.tracker.service.name
        self._began = datetime.now().astimezone()
        self._notes: list[str] = []

    def run(self) -> Filed:
        if existing := self._existing():
            remote, ticket = existing
            news = self._draft.news(self._already_sent(remote, ticket), ticket.time)
            action = self._comment(remote, news)
        else:
            remote, news, action = self._create(), None, CREATED
        self._record(remote, [saved.record.id for saved in self._issue.incidents])
        verb = {CREATED: "is filed as", COMMENTED: "is added as a comment to"}
        message = f"{verb.get(action, 'has nothing new for')} {self._name} {remote.key}"
        filed = Filed(
            self._issue.id,
            self._tracker.name,
            action,
            f"Issue {self._issue.id} {message}: {remote.url}",
            remote.key,
            remote.url,
        )
        filed = self._attach(filed, remote, news)
        return replace(filed, notes=tuple(self._notes))

    def _existing(self) -> tuple[Remote, Ticket] | None:
        ticket, attempt = self._draft.ticket, self._draft.attempt
        if attempt:
            if found := self._find(attempt.time):
                return found, self._record(found, [], attempt.time)
            self._drop_attempt(attempt)
        if self._options.new_ticket:
            return None
        if ticket and (remote := self._read(ticket)):
            return remote, ticket
        found = None if attempt else self._find(None)  # filed from a copy of this folder
        return (found, self._record(found, [])) if found else None

    def _drop_attempt(self, attempt: Attempt) -> None:
        age_s = (self._began - attempt.time).total_seconds()
        left_s = self._tracker.index_lag_s - max(0, age_s)
        if left_s > 0 and not self._options.new_ticket:
            raise GlitchwatchError(
                f"An earlier request for a ticket got no answer, and {self._name} does not show "
                f"one yet. So as not to make two, file again in {math.ceil(left_s / 60)} min, "
                "or give --new-ticket if you are sure that there is none."
            )
        issues.drop_attempt(self._store, self._issue, attempt)

    def _read(self, ticket: Ticket) -> Remote | None:
        try:
            with self._client.reading():
                remote = self._tracker.read(self._client, ticket.key)
        except RequestRefused as error:
            if error.status != 404:
                raise
            raise GlitchwatchError(
                f"{self._name} does not show {ticket.key}, this issue's ticket (404). Check that "
                f"the token can see {ticket.url}. If it was deleted, give --new-ticket."
            ) from None
        if remote is None:
            self._notes.append(f"Its earlier ticket, {ticket.key}, was deleted.")
        return remote

    def _find(self, since: datetime | None) -> Remote | None:
        """A ticket that is not on record. One older than the recorded one was replaced by it."""
        find, known = partial(self._tracker.find, self._client), self._draft.ticket
        by_alias = (find(alias, None) for alias in self._issue.aliases[:_MAX_ALIASES])
        with self._client.reading():
            for key in chain(find(self._issue.id, since), *by_alias):
                if known and _number(key) <= _number(known.key):
                    continue
                try:
                    if remote := self._tracker.read(self._client, key):
                        return remote
                except RequestRefused as error:
                    if error.status != 404:  # an index remembers deleted tickets for a while
                        raise
        return None

    def _create(self) -> Remote:
        request = self._draft.creation()
        attempt = Attempt(tracker=self._tracker.name, project=self._tracker.project)
        issues.record_attempt(self._store, self._issue, attempt)
        try:
            with self._client.reading():
                return self._tracker.create(self._client, request)
        except RequestRefused:
            issues.drop_attempt(self._store, self._issue, attempt)
            raise
        except OutcomeUnknown as error:
            with suppress(RequestRefused, OutcomeUnknown):
                if found := self._find(attempt.time):
                    return found
            raise GlitchwatchError(
                f"{error} It may have made the ticket. File again: that looks for it first."
            ) from None

    def _already_sent(self, remote: Remote, ticket: Ticket) -> set[str]:
        """The marks on a ticket make up for whatever was sent and then not recorded."""
        sent_ids, ids = set(ticket.incidents), [saved.record.id for saved in self._issue.incidents]
        names = self._issue.id, *self._issue.aliases
        marked = {id_ for name in names for id_ in marked_incidents(remote.text, name)}
        ends = (n + 1 for n, id_ in enumerate(ids) if plain(id_) in marked and id_ not in sent_ids)
        return sent_ids | set(ids[: max(ends, default=0)])

    def _comment(self, remote: Remote, news: News) -> str:
        if self._options.only_news and not (news.incidents or news.notes):
            return UNCHANGED
        try:
            self._client.json(self._draft.comment(remote.api, news))
        except OutcomeUnknown as error:
            raise GlitchwatchError(
                f"{error} It may have added the comment to {remote.url}. "
                "File again: no incident is told twice."
            ) from None
        if remote.is_closed:
            self._notes.append(f"{remote.key} is closed, and stays so. Reopen it if need be.")
        return COMMENTED

    def _record(self, remote: Remote, sent_ids: list[str], time: datetime | None = None) -> Ticket:
        if (known := self._draft.ticket) and known.key == remote.key:
            sent_ids = list(dict.fromkeys([*known.incidents, *sent_ids]))
        ticket = Ticket(
            tracker=self._tracker.name,
            project=self._tracker.project,
            key=remote.key,
            url=remote.url,
            time=time or self._began,
            incidents=sent_ids,
        )
        try:
            issues.record_ticket(self._store, self._issue, ticket)
        except GlitchwatchError as error:
            raise GlitchwatchError(f"The ticket is {remote.url}, unrecorded. {error}") from error
        return ticket

    def _attach(self, filed: Filed, remote: Remote, news: News | None) -> Filed:
        if not self._tracker.takes_files:
            shown = news.shown if news else self._issue.best
            if files := writeup.evidence(shown) if shown else []:
                baselines = (file for file in files[1:] if file.path.name == "baseline.jpg")
                paths = " and ".join(str(file.path) for file in (files[0], *baselines))
                self._notes.append(
                    f"{self._name}'s API attaches no files to a ticket. Drag {paths} into "
                    "it in a browser, or see --github-release."
                )
            return filed
        due = [f for f in self._draft.files(news, remote.text) if f.name not in remote.attached]
        sent: dict[str, Link | None] = {}
        problem = None
        try:
            for one in due:
                sent |= self._upload(remote, one)
        except (RequestRefused, OutcomeUnknown) as error:
            problem = f"{one.path} is not attached. {error} File again to attach it."
        try:
            if links := [link for link in sent.values() if link]:
                self._client.json(self._draft.linking(remote.api, links))
        except (RequestRefused, OutcomeUnknown) as error:
            sent, problem = {}, f"The files are not linked. {error} File again to link them."
        return replace(filed, attached=tuple(sent), problem=problem)

    def _upload(self, remote: Remote, one: Attachment) -> dict[str, Link | None]:
        try:
            with self._client.reading():
                return {one.name: self._tracker.upload(self._client, remote.api, one)}
        except RequestRefused as error:
            if error.status != 413:
                raise
        size = wording.size(one.path.stat().st_size)
        self._notes.append(
            f"{one.path} ({size}) is too large for {self._name} (413), so it is not attached. "
            "Share it another way, or have the limit raised and file again."
        )
        return {}


def _folder(saved: Saved) -> str:
    return f"incidents/{shortened(saved.folder.name, _MAX_FOLDER_LENGTH)}"


def _number(key: str) -> int:
    digits = key[len(key.rstrip("0123456789")) :]
    return int(digits or 0)


def _reloaded(store: Store, issue: Issue) -> Issue:
    """Someone else may have filed it since it was listed."""
    if not catalogue.path_of(store, issue.id).exists():
        return issue
    return Issue.of(catalogue.read(store, issue.id), issue.incidents)


@contextmanager
def _filing_lock(store: Store, issue: Issue, warn: Warn) -> Iterator[None]:
    """Not the store's lock, which a run needs meanwhile. The system frees it if we are killed."""
    path = store.out / ".filing" / f"{issue.id}.lock"
    with ExitStack() as held:
        try:
            path.parent.mkdir(exist_ok=True)
            lock = FileLock(path)
            try:
                held.enter_context(lock.acquire(timeout=0))
            except Timeout:
                warn(f"Someone else is filing issue {issue.id}. Waiting for them.")
                held.enter_context(lock.acquire(timeout=LOCK_WAIT_S))
        except Timeout:
            raise GlitchwatchError("Someone else is still filing it. Try again later.") from None
        except OSError as error:
            raise GlitchwatchError(
                f"A ticket cannot be recorded in {store.out}: {error.strerror}. "
                "Copy the folder to where you can write, or use --zip."
            ) from error
        yield
