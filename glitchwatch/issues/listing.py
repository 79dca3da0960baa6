"""Joins the incident folders to the issues' files, and takes in incidents from elsewhere."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable
from glitchwatch.issues.catalogue import Catalogue, write
from glitchwatch.issues.issue import Issue, rank
from glitchwatch.issues.matching import with_example
from glitchwatch.issues.signature import signature_in
from glitchwatch.issues.stored import DISMISSED, IssueRecord
from glitchwatch.store.folders import Store
from glitchwatch.store.index import Saved

_MAX_LISTED = 10
_MAX_COMPARED = 32  # of a copied issue's incidents


@dataclass(frozen=True, slots=True)
class IssueListing:
    issues: list[Issue]  # the most severe first, and then the most frequent
    problems: list[str]  # one for each file that could not be read
    silencing: list[IssueRecord]  # dismissed by a person, and with no incident left to show
    unreadable: frozenset[str]  # the ids of issues whose decisions are unknown

    def issue_ids(self) -> dict[str, str]:
        """By incident. Its own record keeps the id that its issue had before a merge."""
        return {saved.record.id: issue.id for issue in self.issues for saved in issue.incidents}

    def find(self, which: str) -> Issue:
        """By its id or the start of it, or by the id that another machine gave it."""
        wanted = which.strip().lower()
        named = [(issue, (issue.id, *issue.aliases)) for issue in self.issues]
        found = [issue for issue, ids in named if wanted in ids] or [
            issue for issue, ids in named if wanted and any(i.startswith(wanted) for i in ids)
        ]
        if len(found) == 1:
            return found[0]
        if found:
            lines = [f"  {issue.id}  {printable(issue.title)}" for issue in found[:_MAX_LISTED]]
            problem = f'{len(found)} issues match "{printable(which)}". Give one of these:'
            raise GlitchwatchError("\n".join([problem, *lines]))
        raise GlitchwatchError(
            f'There is no issue "{printable(which)}". Give the --out that the run was given;'
            " `glitchwatch issues` lists them."
        )


def find_issue(store: Store, which: str) -> Issue:
    return list_issues(store).find(which)


def list_issues(store: Store) -> IssueListing:
    listing, catalogue = store.listing(), Catalogue(store)
    # An incident that was copied and renamed is still one incident.
    incidents = list({saved.record.id: saved for saved in listing.incidents}.values())
    catalogue.refresh()
    _assign_copied_incidents(store, catalogue, incidents)
    members: dict[str | None, list[Saved]] = defaultdict(list)
    for saved in incidents:
        members[catalogue.resolve(catalogue.claim(saved.record))].append(saved)
    issues = [
        Issue.of(catalogue.issues.get(id_) or IssueRecord(id=id_, game=own[0].record.game), own)
        for id_, own in members.items()
        if id_
    ]
    issues.sort(key=lambda issue: (-rank(issue.severity), -len(issue.incidents), issue.first_seen))
    empty = [issue for issue in catalogue.issues.values() if issue.id not in members]
    return IssueListing(
        issues,
        [*listing.problems, *catalogue.problems.values()],
        [issue for issue in empty if issue.decided == DISMISSED and not issue.is_intended],
        frozenset(catalogue.problems),
    )


def _assign_copied_incidents(store: Store, catalogue: Catalogue, incidents: list[Saved]) -> None:
    """The outcome is saved, so that deleting or adding folders later changes no id."""
    if all(catalogue.resolve(catalogue.claim(saved.record)) for saved in incidents):
        return
    with suppress(OSError, GlitchwatchError), store.locked():
        catalogue.refresh()
        for issue in _assign(catalogue, incidents):
            write(store, issue)
    _assign(catalogue, incidents)  # a read-only folder gets the same answer each time


def _assign(catalogue: Catalogue, incidents: list[Saved]) -> list[IssueRecord]:
    unassigned: dict[str, list[Saved]] = defaultdict(list)
    for saved in incidents:
        if not catalogue.resolve(id_ := catalogue.claim(saved.record)):
            unassigned[id_].append(saved)
    changed = {}
    for id_, own in unassigned.items():
        issue = _issue_for(catalogue, id_, own)
        catalogue.put(issue)
        changed[issue.id] = issue
    return list(changed.values())


def _issue_for(catalogue: Catalogue, id_: str, incidents: list[Saved]) -> IssueRecord:
    """The issue that most of them match, or their own. To be dismissed, all must match."""
    game = incidents[0].record.game
    signatures = [signature_in(saved.record) for saved in incidents[:_MAX_COMPARED]]
    matches = [each and catalogue.matcher.match(game, each) for each in signatures]
    ids = [match.id if match else None for match in matches]
    chosen = catalogue.issues.get(max(ids, key=ids.count) or "")
    if chosen and ids.count(chosen.id) >= len(ids) / (1 if chosen.decided == DISMISSED else 2):
        chosen = chosen.model_copy(update={"aliases": [*chosen.aliases, id_]})
    else:
        chosen = IssueRecord(id=id_, game=game)
    for signature in signatures:
        chosen = with_example(chosen, signature)
    return chosen
