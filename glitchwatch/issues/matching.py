"""Finds the issue that a signature belongs to. No disk."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.kinds import BLACK_SCREEN, CRASH, FREEZE, REGRESSION
from glitchwatch.core.severity import CRITICAL
from glitchwatch.issues.distance import Rows
from glitchwatch.issues.likeness import (
    covers,
    is_no_worse,
    is_usable,
    likeness,
    looks_of,
    may_be_alike,
    same_bug,
)
from glitchwatch.issues.signature import has_look, is_glitch, is_known_by_name
from glitchwatch.issues.stored import DISMISSED, IssueRecord, Split
from glitchwatch.store.record import Signature

_MAX_EXAMPLES, _MAX_CHANGES = 12, 100
_MAX_UNDECIDED = 500  # of a game's issues are compared, so that the work stays linear
_FAR_LONGER, _LENGTH_RANGE_S = 4, (0.5, 8.0)  # times; shorter or longer ones are all alike

_TIE = 1e-4  # two likenesses that differ by less are equal

_Family = tuple[str | None, str, str, bool]


@dataclass(frozen=True, slots=True, eq=False)
class _Candidate:
    """The examples of one family in one part of an issue. A merge blends no part with another."""

    issue: IssueRecord
    examples: list[Signature]
    looks: Rows | None  # a row for each example
    levels: frozenset[str]
    is_dismissed: bool
    splits: list[Split]
    split_off: list[Signature]  # the examples that a person took out of another issue


class _CandidateGroup:
    """The issues of one game and family, in the order in which they last changed."""

    def __init__(self) -> None:
        self._decided: dict[str, list[_Candidate]] = {}
        self._undecided: dict[str, list[_Candidate]] = {}

    def add(self, candidate: _Candidate) -> None:
        issue = candidate.issue
        held = self._decided if issue.history or issue.tickets else self._undecided
        held.setdefault(issue.id, []).append(candidate)

    def remove(self, id_: str) -> None:
        for held in (self._decided, self._undecided):
            held.pop(id_, None)

    def candidates(self, level: str | None) -> list[_Candidate]:
        """A source that names no level, such as the screen, may show a bug of any."""
        latest = islice(reversed(self._undecided.values()), _MAX_UNDECIDED)
        held = chain(*self._decided.values(), *latest)
        return [each for each in held if _fits_level(level, each.levels)]


class Matcher:
    def __init__(self, issues: Iterable[IssueRecord] = ()) -> None:
        self._groups: dict[_Family, _CandidateGroup] = defaultdict(_CandidateGroup)
        self._families: dict[str, set[_Family]] = defaultdict(set)  # by issue
        for issue in issues:
            self.put(issue)

    def put(self, issue: IssueRecord) -> None:
        """What is intended is left out, so that it silences nothing without its profile."""
        self.remove(issue.id)
        for family, candidate in () if issue.is_intended else _candidates_of(issue):
            self._groups[family].add(candidate)
            self._families[issue.id].add(family)

    def remove(self, id_: str) -> None:
        for family in self._families.pop(id_, ()):
            self._groups[family].remove(id_)

    def match(self, game: str | None, signature: Signature) -> IssueRecord | None:
        """A dismissed issue takes only what it may silence, since what it takes is hidden."""
        group = self._groups.get(_family(game, signature)) if is_usable(signature) else None
        candidates = group.candidates(signature.level) if group else []
        if not (candidates := [c for c in candidates if not _is_split_from(c, signature)]):
            return None
        if not has_look(signature):
            fitting = [c for c in candidates if _takes(c, signature)]
            chosen = max(fitting, key=lambda each: _preference(each, signature), default=None)
        else:
            chosen = _most_alike(candidates, signature)
        return chosen.issue if chosen else None

    def may_match(self, game: str | None, quick: Signature) -> bool:
        """A guess from a signature that has no features yet. It leans to yes."""
        if not is_glitch(quick):
            return self.match(game, quick) is not None
        group = self._groups.get(_family(game, quick))
        return any(
            any(is_no_worse(quick, example) for example in each.examples)
            and each.looks is not None
            and may_be_alike(quick, each.looks)
            for each in (group.candidates(quick.level) if group else [])
        )


def is_nearer(signature: Signature, these: Sequence[Signature], those: Sequence[Signature]) -> bool:
    """Whether it is more like one of these than like any of those."""
    return _nearness(signature, these) > _nearness(signature, those) + _TIE


def with_example(issue: IssueRecord, signature: Signature | None) -> IssueRecord:
    """The same object if the signature adds nothing. What a person dismissed never widens."""
    if signature is None or (issue.decided == DISMISSED and not issue.is_intended):
        return issue
    part = issue
    if issue.merged:
        part = max(issue.parts, key=lambda each: _nearness(signature, each.examples))
    if (examples := _added(part.examples, signature)) is part.examples:
        return issue
    return issue.with_parts(lambda each: {"examples": examples} if each is part else {})


def _added(examples: list[Signature], signature: Signature) -> list[Signature]:
    if signature in examples:
        return examples
    if signature.kind == REGRESSION:  # accepting it must cover each place in which it has shown
        is_known = any(covers(each, signature) for each in examples)
        return examples if is_known else [*examples[: _MAX_CHANGES - 1], signature]
    if len(examples) < _MAX_EXAMPLES:
        return [*examples, signature]
    if any(is_no_worse(signature, each) for each in examples):
        return examples
    return [*examples[:-1], signature]


def with_length(issue: IssueRecord, ended: Signature) -> IssueRecord:
    """An incident that was sorted while it lasted has ended."""

    def is_its_start(example: Signature) -> bool:
        is_shorter = (example.length_s or 0) < (ended.length_s or 0)
        return is_shorter and example.model_copy(update={"length_s": ended.length_s}) == ended

    def lengthened(part: IssueRecord) -> dict[str, list[Signature]]:
        return {"examples": [ended if is_its_start(each) else each for each in part.examples]}

    return with_example(issue.with_parts(lengthened), ended)


def _candidates_of(issue: IssueRecord) -> Iterator[tuple[_Family, _Candidate]]:
    is_dismissed, parts = issue.decided == DISMISSED, issue.parts
    # A split no longer holds once its two sides are merged again.
    splits = [s for part in parts for s in part.splits if all(p.id != s.issue for p in parts)]
    for part in parts:
        by_family: dict[_Family, list[Signature]] = defaultdict(list)
        for example in filter(is_usable, part.examples):
            by_family[_family(issue.game, example)].append(example)
        split_off = [example for split in part.splits for example in split.own]
        for family, examples in by_family.items():
            looks = looks_of(examples) if has_look(examples[0]) else None
            own = [example for example in examples if example in split_off]
            levels = _levels(examples)
            yield family, _Candidate(issue, examples, looks, levels, is_dismissed, splits, own)


def _levels(examples: Iterable[Signature]) -> frozenset[str]:
    return frozenset(each.level for each in examples if each.level)


def _fits_level(level: str | None, levels: frozenset[str]) -> bool:
    return not (level and levels) or level in levels


def _is_split_from(candidate: _Candidate, signature: Signature) -> bool:
    """Whether it belongs on the other side of a split. In a tie it stays, unless that hides it."""
    for split in candidate.splits:
        if _fits_level(signature.level, _levels(split.unlike)):
            if is_nearer(signature, split.unlike, candidate.examples):
                return True
            would_hide = candidate.is_dismissed and split.claims
            if would_hide and not is_nearer(signature, candidate.examples, split.unlike):
                return True
    return False


def _nearness(signature: Signature, examples: Sequence[Signature]) -> float:
    """To the nearest that can be compared with it. It means something only beside another."""
    family = _family(None, signature)
    examples = [each for each in examples if is_usable(each) and _family(None, each) == family]
    if not (examples and is_usable(signature)):
        return -math.inf
    if has_look(signature):
        elsewhere = [not _fits_level(signature.level, _levels([each])) for each in examples]
        return float((likeness(signature, looks_of(examples)) - np.array(elsewhere)).max())
    return max(_nearness_without_look(signature, example) for example in examples)


def _nearness_without_look(signature: Signature, example: Signature) -> float:
    """The level counts most, then the scene, and then the length."""
    rest = {name: getattr(example, name) for name in ("level", "severity", "length_s")}
    is_same_scene = covers(example, signature.model_copy(update=rest))
    apart_s = abs((signature.length_s or 0) - (example.length_s or 0))
    return 4 * (signature.level == example.level) + 2 * is_same_scene + 1 / (1 + apart_s)


def _family(game: str | None, signature: Signature) -> _Family:
    """The model gives one bug several names, so its kinds are one family."""
    kind = signature.kind
    never_ended = kind in (FREEZE, BLACK_SCREEN) and signature.severity == CRITICAL
    return game, "" if is_glitch(signature) else kind, signature.key, never_ended


def _preference(candidate: _Candidate, signature: Signature) -> tuple[bool, ...]:
    """What is as like one side of a split as the other stays on the side that it was split from."""
    is_same_level = any(each.level == signature.level for each in candidate.examples)
    return candidate.is_dismissed, is_same_level, bool(candidate.splits), not candidate.split_off


def _takes(candidate: _Candidate, signature: Signature) -> bool:
    """Of the kinds with no look. A crash is never silenced, and a blink is no blackout."""
    if candidate.is_dismissed:
        return signature.kind != CRASH and any(covers(e, signature) for e in candidate.examples)
    firsts = candidate.split_off or candidate.examples[:1]
    return is_known_by_name(signature) or any(_is_about_as_long(e, signature) for e in firsts)


def _is_about_as_long(one: Signature, other: Signature) -> bool:
    if one.length_s is None or other.length_s is None:
        return True
    shorter, longer = np.clip(sorted([one.length_s, other.length_s]), *_LENGTH_RANGE_S)
    return bool(longer <= _FAR_LONGER * shorter)


def _most_alike(candidates: list[_Candidate], signature: Signature) -> _Candidate | None:
    rows = [each.looks for each in candidates if each.looks is not None]
    counts = np.array([len(each) for each in rows])
    starts = np.cumsum(counts) - counts
    alike = likeness(signature, np.concatenate(rows))
    # The nearest example alone would chain one bug to the next, and the mean alone splits a bug.
    scores = (np.maximum.reduceat(alike, starts) + np.add.reduceat(alike, starts) / counts) / 2
    for index, candidate in enumerate(candidates):
        if candidate.split_off:  # a person grouped these, however unlike each other they are
            scores[index] = max(scores[index], _nearness(signature, candidate.split_off))
    for index in _best_first(candidates, scores, signature):
        candidate = candidates[index]
        if not candidate.is_dismissed or any(covers(e, signature) for e in candidate.examples):
            return candidate
    return None


def _best_first(
    candidates: list[_Candidate], scores: NDArray[np.floating], signature: Signature
) -> list[int]:
    """Those that are alike enough. Of the two sides of a split, the nearer comes first."""
    order = map(int, np.argsort(-scores, kind="stable"))
    alike = [index for index in order if scores[index] >= same_bug(signature)]
    sides = [candidates[index] for index in alike if candidates[index].splits]
    return sorted(alike, key=lambda n: any(_yields(candidates[n], s, signature) for s in sides))


def _yields(one: _Candidate, other: _Candidate, signature: Signature) -> bool:
    """In a tie, the side that was split off gives way."""
    for split in one.splits:
        if split.issue in (other.issue.id, *other.issue.aliases):
            if split.claims:
                return is_nearer(signature, other.examples, one.examples)
            return not is_nearer(signature, one.examples, other.examples)
    return False
