"""Finds the issue that a signature belongs to. No disk."""

from collections import defaultdict
from collections.abc import Iterable

from glitchwatch.store.issues import look
from glitchwatch.store.issues.signature import LOOKLESS, numbers
from glitchwatch.store.issues.stored import DISMISSED, IssueRecord
from glitchwatch.store.record import Signature


class Matcher:
    def __init__(self, issues: Iterable[IssueRecord] = ()) -> None:
        self._issues: dict[str | None, dict[str, IssueRecord]] = defaultdict(dict)
        for issue in issues:
            self.put(issue)

    def put(self, issue: IssueRecord) -> None:
        self._issues[issue.game][issue.id] = issue

    def match(self, game: str | None, signature: Signature) -> IssueRecord | None:
        for issue in list(self._issues[game].values()):
            if issue.decided == DISMISSED and signature.kind == "crash":
                continue
            if any(_same(signature, example) for example in issue.examples):
                return issue
        return None


def with_example(issue: IssueRecord, signature: Signature | None) -> IssueRecord:
    if signature is None or issue.examples:
        return issue
    return issue.model_copy(update={"examples": [signature]})


def _same(one: Signature, other: Signature) -> bool:
    if (one.kind, one.key, one.level) != (other.kind, other.key, other.level):
        return False
    return one.kind in LOOKLESS or bool(look.likeness(numbers(one), numbers(other)[None])[0] > 0.8)
