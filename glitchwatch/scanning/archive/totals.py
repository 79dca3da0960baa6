"""Adds up the outcomes of one command, for its last lines and its exit code."""

from collections import Counter

from glitchwatch.scanning.archive.outcome import Outcome
from glitchwatch.store.record import RunRecord, StreamRecord
from glitchwatch.store.shortfalls import baseline_share


class Totals:
    def __init__(self, saving: bool) -> None:
        self.files = self.cached = 0
        self._saving = saving
        self._found = self._saved = 0
        self._silenced: Counter[str] = Counter()
        self._providers: set[str] = set()
        self._account: StreamRecord | None = None

    def add(self, outcome: Outcome) -> None:
        self.files += 1
        self._found += len(outcome.incidents)
        self._saved += len(outcome.saved_ids)
        self._silenced.update(outcome.silenced)
        self._providers.update(filter(None, [outcome.provider]))
        self._account = _sum(self._account, outcome.account) if self._account else outcome.account

    def fill(self, record: RunRecord) -> RunRecord:
        """Its one stream stands for all of them."""
        return record.model_copy(
            update={
                "streams": [self._account] if self._account else [],
                "incidents": self._found,
                "incidents_unsaved": self._found - self._saved if self._saving else 0,
                "incidents_silenced": self._silenced.total(),
                "silenced": dict(self._silenced),
                "provider": ", ".join(sorted(self._providers)) or record.provider,
            }
        )


def _sum(total: StreamRecord, more: StreamRecord) -> StreamRecord:
    amounts = {name: value for name, value in more if isinstance(value, int | float)}
    sums = {name: (getattr(total, name) or 0) + value for name, value in amounts.items()}
    return total.model_copy(update=sums | {"baseline_coverage": baseline_share([total, more])})
