"""Finds the issue that a signature belongs to. No disk."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.kinds import BLACK_SCREEN, CRASH, FREEZE
from glitchwatch.core.severity import CRITICAL
from glitchwatch.store.issues import look
from glitchwatch.store.issues.issue import rank
from glitchwatch.store.issues.signature import LOOKLESS, VERSION, numbers
from glitchwatch.store.issues.stored import DISMISSED, IssueRecord
from glitchwatch.store.record import Signature

_MOST_EXAMPLES = 12
_MOST_UNDECIDED = 500  # of a game's issues are compared, so that the work stays linear
_SAME_SCENE = 8  # levels of 255, on average

_Family = tuple[str | None, str, str, bool]


@dataclass(frozen=True, slots=True, eq=False)
class _Candidate:
    issue: IssueRecord
    examples: list[Signature]
    looks: look.Looks | None  # a row for each example
    levels: frozenset[str]
    is_dismissed: bool


class _Shelf:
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
        latest = islice(reversed(self._undecided.values()), _MOST_UNDECIDED)
        held = [*self._decided.values(), *latest]
        return [each for each in held if not (level and each.levels) or level in each.levels]


class Matcher:
    def __init__(self, issues: Iterable[IssueRecord] = ()) -> None:
        self._shelves: dict[_Family, _Shelf] = defaultdict(_Shelf)
        for issue in issues:
            self.put(issue)

    def put(self, issue: IssueRecord) -> None:
        if not (examples := list(filter(_is_usable, issue.examples))):
            return
        family = _family(issue.game, examples[0])
        examples = [each for each in examples if _family(issue.game, each) == family]
        looks = None if examples[0].kind in LOOKLESS else _looks(examples)
        levels = frozenset(each.level for each in examples if each.level)
        candidate = _Candidate(issue, examples, looks, levels, issue.decided == DISMISSED)
        self._shelves[family].put(candidate)

    def match(self, game: str | None, signature: Signature) -> IssueRecord | None:
        """A dismissed issue takes only what it may silence, since what it takes is hidden."""
        shelf = self._shelves.get(_family(game, signature)) if _is_usable(signature) else None
        if not (candidates := shelf.candidates(signature.level) if shelf else []):
            return None
        if signature.kind in LOOKLESS:
            fitting = [c for c in candidates if not c.is_dismissed or _excuses(c, signature)]
            chosen = max(fitting, key=lambda each: _preference(each, signature), default=None)
        else:
            chosen = _most_alike(candidates, signature)
        return chosen.issue if chosen else None


def with_example(issue: IssueRecord, signature: Signature | None) -> IssueRecord:
    """The same object if the signature adds nothing. What was dismissed never widens."""
    if signature is None or signature in issue.examples or issue.decided == DISMISSED:
        return issue
    examples = [*issue.examples, signature]
    if len(examples) <= _MOST_EXAMPLES:
        return issue.model_copy(update={"examples": examples})
    if any(_is_no_worse(signature, each) for each in issue.examples):
        return issue
    return issue.model_copy(update={"examples": [*issue.examples[:-1], signature]})


def _is_usable(signature: Signature) -> bool:
    fits = signature.kind in LOOKLESS or len(numbers(signature)) == look.SIZE
    return signature.version == VERSION and fits


def _family(game: str | None, signature: Signature) -> _Family:
    """The model gives one bug several names, so all kinds that have a look are one family."""
    kind = signature.kind
    never_ended = kind in (FREEZE, BLACK_SCREEN) and signature.severity == CRITICAL
    return game, kind if kind in LOOKLESS else "", signature.key, never_ended


def _looks(signatures: list[Signature]) -> look.Looks:
    return look.comparable(np.stack([numbers(each) for each in signatures]))


def _preference(candidate: _Candidate, signature: Signature) -> tuple[bool, bool]:
    return candidate.is_dismissed, any(e.level == signature.level for e in candidate.examples)


def _is_no_worse(signature: Signature, example: Signature) -> bool:
    return signature.level == example.level and rank(signature.severity) <= rank(example.severity)


def _excuses(dismissed: _Candidate, signature: Signature) -> bool:
    """A freeze is excused only on the same picture, such as a menu. A crash never is."""
    examples = [each for each in dismissed.examples if _is_no_worse(signature, each)]
    if signature.kind == FREEZE:
        return any(_is_same_scene(numbers(signature), numbers(each)) for each in examples)
    return signature.kind != CRASH and bool(examples)


def _is_same_scene(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> bool:
    if not 0 < len(one) == len(other):
        return False
    return bool(np.abs(one.astype(np.int16) - other).mean() <= _SAME_SCENE)


def _most_alike(candidates: list[_Candidate], signature: Signature) -> _Candidate | None:
    own = _looks([signature])
    rows = [each.looks for each in candidates if each.looks is not None]
    counts = np.array([len(each) for each in rows])
    starts = np.cumsum(counts) - counts
    likeness = look.likeness(own, np.concatenate(rows))
    # The nearest example alone would chain one bug to the next, and the mean alone splits a bug.
    scores = (
        np.maximum.reduceat(likeness, starts) + np.add.reduceat(likeness, starts) / counts
    ) / 2
    for index in map(int, np.argsort(-scores, kind="stable")):
        candidate = candidates[index]
        if scores[index] < look.SAME_BUG:
            break
        if not candidate.is_dismissed:
            return candidate
        pairs = zip(look.surely_same(own, rows[index]), candidate.examples, strict=True)
        if any(is_sure and _is_no_worse(signature, example) for is_sure, example in pairs):
            return candidate
    return None
