"""Reads issues' files again under the store's lock, so that no writer undoes another."""

from collections.abc import Iterator
from contextlib import contextmanager

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues import catalogue
from glitchwatch.issues.issue import Issue
from glitchwatch.issues.stored import IssueRecord
from glitchwatch.store.folders import Store


@contextmanager
def editing(store: Store) -> Iterator[None]:
    try:
        with store.locked():
            yield
    except OSError as error:
        raise GlitchwatchError(
            f"Issues cannot be changed in {store.out}: {error.strerror or error}. "
            "Check that disk and folder."
        ) from error


def read_merged(store: Store, issue: Issue | IssueRecord) -> IssueRecord:
    """The issue, or the one that it has been merged into meanwhile."""
    if catalogue.path_of(store, issue.id).exists():
        return catalogue.read(store, issue.id)
    return IssueRecord(id=issue.id, game=issue.game)


def read_again(store: Store, issue: Issue | IssueRecord) -> IssueRecord:
    """A decision about an issue must not fall on a larger one that the person has not seen."""
    stored = read_merged(store, issue)
    if stored.id != issue.id:
        raise GlitchwatchError(
            f"Issue {issue.id} has been merged into {stored.id}. Look at that one, and try again."
        )
    return stored
