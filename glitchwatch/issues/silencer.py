"""Says whether an incident repeats something that is dismissed or intended. No disk."""

from collections.abc import Sequence
from functools import cached_property

from glitchwatch.core.incident import Incident
from glitchwatch.issues import intended
from glitchwatch.issues.distance import Rows
from glitchwatch.issues.likeness import looks_of, may_be_alike
from glitchwatch.issues.matching import Matcher
from glitchwatch.issues.signature import is_glitch, quick_signature_of, signature_of
from glitchwatch.issues.stored import DISMISSED, IssueRecord
from glitchwatch.store.record import Signature


class Silencer:
    def __init__(self, decided: Sequence[IssueRecord], examples: Sequence[Signature]) -> None:
        """The issues may have any status. The examples are the profile's, of what is intended."""
        dismissed = [issue for issue in decided if issue.decided == DISMISSED]
        self._decided, self._dismissals, self._examples = decided, Matcher(dismissed), examples
        self._by_id = {id_: issue for issue in decided for id_ in (issue.id, *issue.aliases)}
        self._is_empty = not (dismissed or examples)

    def may_silence(self, game: str | None, incident: Incident) -> bool:
        """A guess from what is known so far. This waits for no backbone."""
        if self._is_empty or not (quick := quick_signature_of(incident)):
            return False
        if self._dismissals.may_match(game, quick):
            return True
        if is_glitch(quick):
            return self._intended_looks is not None and may_be_alike(quick, self._intended_looks)
        return intended.example_of(self._examples, quick, ongoing=True) is not None

    def issue_of(self, game: str | None, incident: Incident) -> str | None:
        """The issue that silences one that has ended. This may run the backbone."""
        if self._is_empty or not (signature := signature_of(incident)):
            return None
        issue = self._matcher.match(game, signature)
        if new := intended.issue_for(self._examples, game, signature, False, issue):
            issue = self._by_id.get(new.id, new)
        return issue.id if issue and issue.decided == DISMISSED else None

    @cached_property
    def _intended_looks(self) -> Rows | None:
        glitches = [each for each in self._examples if is_glitch(each)]
        return looks_of(glitches) if glitches else None

    @cached_property
    def _matcher(self) -> Matcher:
        """Only a run that saves nothing needs it."""
        return Matcher(self._decided)
