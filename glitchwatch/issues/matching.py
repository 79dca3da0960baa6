"""Finds the issue that a signature belongs to. No disk."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from glitchwatch.core.kinds import BLACK_SCREEN, CRASH, FREEZE, REGRESSION
from glitchwatch.core.severity import CRITICAL
from glitchwatch.issues import look
from glitchwatch.issues.likeness import covers, is_no_worse, is_usable, likeness, looks_of, same_bug
from glitchwatch.issues.signature import has_look, is_known_by_name
from glitchwatch.issues.stored import DISMISSED, IssueRecord
from glitchwatch.store.record import Signature

_MAX_EXAMPLES = 12
_MAX_UNDECIDED = 500  # of a game's issues are compared, so that the work stays linear
_FAR_LONGER, _LENGTH_RANGE_S = 4, (0.5, 8.0)  # times; shorter or longer ones are all alike

_Family = tuple[str | None, str, str, bool]


@dataclass(frozen=True, slots=True, eq=False)
class _Candidate:
    issue: IssueRecord
    examples: list[Signature]
    looks: look.Looks | None  # a row for each example
    levels: frozenset[str]
    is_dismissed: bool


class _CandidateGroup:
    """The issues of one game and family, in the order in which they last changed."""

    def __init__(self) -> None:
        self._decided: dict[str, _Candidate] = {}
        self._undecided: dict[str, _Candidate] = {}

    def put(self, candidate: _Candidate) -> None:
        issue = candidate.issue
        for held in (self._decided, self._undecided):
            held.pop(issue.id, None)
        (self._decided if issue.history or issue.tickets else self._undecided)[issue.id] = candidate

    def candidates(self, level: str | None) -> list[_Candidate]:
        """A source that names no level, such as the screen, may show a bug of any."""
        latest = islice(reversed(self._undecided.values()), _MAX_UNDECIDED)
        held = [*self._decided.values(), *latest]
        return [each for each in held if not (level and each.levels) or level in each.levels]


class Matcher:
    def __init__(self, issues: Iterable[IssueRecord] = ()) -> None:
        self._groups: dict[_Family, _CandidateGroup] = defaultdict(_CandidateGroup)
        for issue in issues:
            self.put(issue)

    def put(self, issue: IssueRecord) -> None:
        if not (examples := list(filter(is_usable, issue.examples))):
            return
        family = _family(issue.game, examples[0])
        examples = [each for each in examples if _family(issue.game, each) == family]
        looks = looks_of(examples) if has_look(examples[0]) else None
        levels = frozenset(each.level for each in examples if each.level)
        candidate = _Candidate(issue, examples, looks, levels, issue.decided == DISMISSED)
        self._groups[family].put(candidate)

    def match(self, game: str | None, signature: Signature) -> IssueRecord | None:
        """A dismissed issue takes only what it may silence, since what it takes is hidden."""
        group = self._groups.get(_family(game, signature)) if is_usable(signature) else None
        if not (candidates := group.candidates(signature.level) if group else []):
            return None
        if not has_look(signature):
            fitting = [c for c in candidates if _takes(c, signature)]
            chosen = max(fitting, key=lambda each: _preference(each, signature), default=None)
        else:
            chosen = _most_alike(candidates, signature)
        return chosen.issue if chosen else None


def with_example(issue: IssueRecord, signature: Signature | None) -> IssueRecord:
    """The same object if the signature adds nothing. What was dismissed never widens."""
    if signature is None or signature in issue.examples or issue.decided == DISMISSED:
        return issue
    examples = [*issue.examples, signature]
    if len(examples) <= _MAX_EXAMPLES:
        return issue.model_copy(update={"examples": examples})
    if any(is_no_worse(signature, each) for each in issue.examples):
        return issue
    return issue.model_copy(update={"examples": [*issue.examples[:-1], signature]})


def with_length(issue: IssueRecord, ended: Signature) -> IssueRecord:
    """An incident that was sorted while it lasted has ended."""

    def is_its_start(example: Signature) -> bool:
        is_shorter = (example.length_s or 0) < (ended.length_s or 0)
        return is_shorter and example.model_copy(update={"length_s": ended.length_s}) == ended

    examples = [ended if is_its_start(each) else each for each in issue.examples]
    return with_example(issue.model_copy(update={"examples": examples}), ended)


def _family(game: str | None, signature: Signature) -> _Family:
    """The model gives one bug several names, so its kinds are one family."""
    kind = signature.kind
    never_ended = kind in (FREEZE, BLACK_SCREEN) and signature.severity == CRITICAL
    is_glitch = has_look(signature) and kind != REGRESSION
    return game, "" if is_glitch else kind, signature.key, never_ended


def _preference(candidate: _Candidate, signature: Signature) -> tuple[bool, bool]:
    return candidate.is_dismissed, any(e.level == signature.level for e in candidate.examples)


def _takes(candidate: _Candidate, signature: Signature) -> bool:
    """Of the kinds with no look. A crash is never silenced, and a blink is no blackout."""
    if candidate.is_dismissed:
        return signature.kind != CRASH and any(covers(e, signature) for e in candidate.examples)
    first_s, length_s = candidate.examples[0].length_s, signature.length_s
    if is_known_by_name(signature) or first_s is None or length_s is None:
        return True
    shorter, longer = np.clip(sorted([first_s, length_s]), *_LENGTH_RANGE_S)
    return bool(longer <= _FAR_LONGER * shorter)


def _most_alike(candidates: list[_Candidate], signature: Signature) -> _Candidate | None:
    rows = [each.looks for each in candidates if each.looks is not None]
    counts = np.array([len(each) for each in rows])
    starts = np.cumsum(counts) - counts
    alike = likeness(signature, np.concatenate(rows))
    # The nearest example alone would chain one bug to the next, and the mean alone splits a bug.
    scores = (np.maximum.reduceat(alike, starts) + np.add.reduceat(alike, starts) / counts) / 2
    for index in map(int, np.argsort(-scores, kind="stable")):
        candidate = candidates[index]
        if scores[index] < same_bug(signature):
            break
        if not candidate.is_dismissed or any(covers(e, signature) for e in candidate.examples):
            return candidate
    return None
