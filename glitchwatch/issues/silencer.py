"""Says whether an incident repeats something that is dismissed or intended. No disk."""

from collections.abc import Sequence

from glitchwatch.core.incident import Incident
from glitchwatch.issues import intended
from glitchwatch.issues.matching import Matcher
from glitchwatch.issues.signature import quick_signature_of, signature_of
from glitchwatch.issues.stored import IssueRecord
from glitchwatch.store.record import Signature


class Silencer:
    def __init__(self, dismissed: Sequence[IssueRecord], examples: Sequence[Signature]) -> None:
        """The examples are the profile's, of what is intended."""
        self._dismissals, self._examples = Matcher(dismissed), examples
        self._is_empty = not (dismissed or examples)

    def may_silence(self, game: str | None, incident: Incident) -> bool:
        """A guess from what is known so far. This waits for no backbone."""
        if self._is_empty or not (quick := quick_signature_of(incident)):
            return False
        return self._dismissals.may_match(game, quick) or intended.may_repeat(self._examples, quick)

    def issue_of(self, game: str | None, incident: Incident) -> str | None:
        """The issue that silences one that has ended. This may run the backbone."""
        if self._is_empty or not (signature := signature_of(incident)):
            return None
        if example := intended.example_of(self._examples, signature, ongoing=False):
            return intended.issue_of(example, game).id
        issue = self._dismissals.match(game, signature)
        return issue.id if issue else None
