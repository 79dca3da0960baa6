"""Moves incidents out of an issue into a new one, and takes that back.

Each side keeps the other's examples, and refuses a later incident that is nearer to those. Writing
the old issue's file is the split. The incidents' folders are brought into line afterwards.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import PurePath

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable
from glitchwatch.issues import catalogue
from glitchwatch.issues.decisions import Changed
from glitchwatch.issues.editing import editing, read_again
from glitchwatch.issues.issue import Issue
from glitchwatch.issues.likeness import covers
from glitchwatch.issues.listing import list_issues
from glitchwatch.issues.matching import is_nearer
from glitchwatch.issues.merging import examples_of, holding, relabel, write_holder
from glitchwatch.issues.remarks import NO_REMARKS, Remarks
from glitchwatch.issues.signature import signature_in
from glitchwatch.issues.stored import DISMISSED, SPLIT, IssueRecord, Split
from glitchwatch.store.folders import Store
from glitchwatch.store.index import Saved
from glitchwatch.store.record import Signature

_MAX_EXAMPLES = 48  # on each side
_MAX_COMPARED = 300  # incidents on each side, since runs wait for the lock meanwhile
_MAX_LISTED = 10


def split(
    store: Store, issue: Issue, names: Sequence[str], remarks: Remarks = NO_REMARKS
) -> tuple[Changed, Issue]:
    """Gives the old issue and the new one, which is undecided and gets the remarks."""
    with editing(store):
        old, listing = read_again(store, issue), list_issues(store)
        issue = listing.find(issue.id)
        own = {saved.record.id: saved for saved in issue.incidents}
        named = (own.get(name) or find_incident(issue, name) for name in names)
        moved = {saved.record.id: saved for saved in named}
        staying = [saved for saved in issue.incidents if saved.record.id not in moved]
        if not (moved and staying):
            raise GlitchwatchError(
                f"A split of issue {issue.id} needs an incident on each side. "
                f"Choose some of its {len(issue.incidents):,}, but not all."
                if len(issue.incidents) > 1
                else f"Issue {issue.id} has only one incident, so there is nothing to split off."
            )
        taken = {id_ for each in listing.issues for id_ in (each.id, *each.aliases)}
        id_ = catalogue.id_from(f"{issue.id} {min(moved)}")
        while id_ in taken or catalogue.path_of(store, id_).exists():
            id_ = catalogue.id_from(id_)
        left, new = _sides(old, id_, list(moved.values()), staying, remarks)
        _write(store, left, new)
        for saved in moved.values():
            with suppress(OSError, GlitchwatchError):
                relabel(store, saved, id_)
    listing = list_issues(store)
    return Changed(listing.find(old.id), len(old.history)), listing.find(id_)


def find_incident(issue: Issue, which: str) -> Saved:
    """By its id, the end of that, or its folder."""
    wanted = PurePath(which.strip()).name
    found = [s for s in issue.incidents if wanted in (s.record.id, s.folder.name)] or [
        saved for saved in issue.incidents if wanted and saved.record.id.endswith(wanted)
    ]
    if len(found) == 1:
        return found[0]
    if found:
        problem = f'{len(found)} incidents match "{printable(which)}". Give one of these:'
        lines = [f"  {printable(saved.record.id)}" for saved in found[:_MAX_LISTED]]
        raise GlitchwatchError("\n".join([problem, *lines]))
    raise GlitchwatchError(
        f'Issue {issue.id} has no incident "{printable(which)}". '
        f"`glitchwatch issues {issue.id}` lists those that it has."
    )


def undo_split(store: Store, issue: IssueRecord, number: int) -> IssueRecord:
    """Hold the lock. Either side may ask. Gives the old issue, which holds the new one."""
    change = issue.history[number]
    other = read_again(store, IssueRecord(id=_other_side(issue, number), game=issue.game))
    old, new = (issue, other) if change.incidents else (other, issue)
    if not (ours := next((each for each in old.splits if each.issue == new.id), None)):
        raise GlitchwatchError(
            f"Issue {old.id} has no record of this split any more. Merge the two issues instead."
        )
    if len(new.active_changes) > 1:
        raise GlitchwatchError(
            f"Issue {new.id} has been changed since it was split off. Undo that first, or merge "
            f"it into {old.id}."
        )
    for saved in store.listing().incidents:
        if saved.record.id in ours.claims:
            relabel(store, saved, ours.claims[saved.record.id])
    restored = old.with_parts(lambda p: {"examples": [*ours.withdrawn.get(p.id, []), *p.examples]})
    whole = holding(_without_split(restored, new.id), [_without_split(new, old.id)])
    write_holder(store, whole, whole.merged[-1:])
    return whole


def _other_side(issue: IssueRecord, number: int) -> str:
    named = issue.history[number].issues
    if not (found := [each.issue for each in issue.splits if each.issue in named]):
        raise GlitchwatchError(f"Issue {issue.id} has no record of this split. Merge it instead.")
    return found[0]


def _without_split(issue: IssueRecord, other: str) -> IssueRecord:
    splits = [each for each in issue.splits if each.issue != other]
    for number, change in issue.active_changes.items():
        if change.action == SPLIT and other in change.issues:
            issue = issue.with_change(action=SPLIT, undo=True, undoes=number)
    return issue.model_copy(update={"splits": splits})


def _write(store: Store, old: IssueRecord, new: IssueRecord) -> None:
    catalogue.write(store, new)
    try:
        catalogue.write(store, old)
    except OSError:
        catalogue.path_of(store, new.id).unlink()
        raise


def _sides(
    old: IssueRecord, id_: str, moved: list[Saved], staying: list[Saved], remarks: Remarks
) -> tuple[IssueRecord, IssueRecord]:
    theirs = _signatures(moved)
    only_theirs = set(map(_identity, theirs)) - set(map(_identity, _signatures(staying)))
    withdrawn = {p.id: [e for e in p.examples if _identity(e) in only_theirs] for p in old.parts}
    left = old.with_parts(
        lambda part: {"examples": [e for e in part.examples if e not in withdrawn[part.id]]}
    )
    examples = _enough([], theirs, examples_of(left))
    left = _taught(left, staying, examples)
    examples = _enough(examples, theirs, examples_of(left))
    now = datetime.now().astimezone()
    claims = {saved.record.id: catalogue.claimed_id(saved.record) for saved in moved}
    ours = Split(issue=id_, time=now, unlike=examples, claims=claims, withdrawn=withdrawn)
    left = left.model_copy(update={"splits": [*left.splits, ours]})
    its = Split(issue=old.id, time=now, unlike=examples_of(left), own=examples)
    new = IssueRecord(id=id_, game=old.game, examples=examples, splits=[its])
    return (
        left.with_change(action=SPLIT, issues=[id_], incidents=list(claims)),
        new.with_change(action=SPLIT, issues=[old.id], **remarks.to_fields()),
    )


def _taught(issue: IssueRecord, staying: list[Saved], unlike: list[Signature]) -> IssueRecord:
    """With an example for each incident that stays and would otherwise go to the other side."""

    def examples(part: IssueRecord) -> dict[str, list[Signature]]:
        if issue.decided == DISMISSED and part.examples:  # what was dismissed never widens
            return {}
        own = [s for s in staying if issue.part_named(s.record.issue or "") is part]
        found = list(part.examples)
        for signature in _signatures(own)[-_MAX_COMPARED:]:
            if len(found) < _MAX_EXAMPLES and (not found or is_nearer(signature, unlike, found)):
                found.append(signature)
        return {"examples": found}

    return issue.with_parts(examples)


def _enough(
    examples: list[Signature], signatures: list[Signature], unlike: list[Signature]
) -> list[Signature]:
    """Adds each signature that the examples so far would not keep on their side."""
    found = list(examples)
    for signature in signatures[:_MAX_COMPARED]:
        if len(found) < _MAX_EXAMPLES and signature not in found:
            is_covered = any(covers(example, signature) for example in found)
            found += [] if is_covered and is_nearer(signature, found, unlike) else [signature]
    return found


def _signatures(incidents: Sequence[Saved]) -> list[Signature]:
    return [signature for saved in incidents if (signature := signature_in(saved.record))]


def _identity(signature: Signature) -> str:
    """An incident may have outlasted its example, and the example may have gained features."""
    return signature.model_copy(update={"length_s": None, "version": 0, "features": ""}).to_json()
