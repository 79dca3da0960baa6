"""Whether one incident is a true repeat of another: in look, size, length and scene."""

import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.kinds import REGRESSION
from glitchwatch.detectors.baseline import change
from glitchwatch.issues import distance, look
from glitchwatch.issues.caption import is_same_caption
from glitchwatch.issues.issue import rank
from glitchwatch.issues.signature import (
    VERSIONS,
    features_in,
    has_look,
    is_glitch,
    is_known_by_name,
    numbers,
)
from glitchwatch.store.record import Signature

_SAME_SCENE = 8  # levels of 255, on average
_LARGER = 4  # times the area, as from half as far
_LONGER, _LONGER_S = 1.5, 0.5  # a repeat may last so many times as long, and so much more


def covers(example: Signature, new: Signature) -> bool:
    """Whether someone who has seen the example would learn nothing from the new one."""
    if not (is_usable(example) and is_usable(new)):
        return False
    if REGRESSION in (example.kind, new.kind):  # an asset is the same, near or far, brief or long
        return example.kind == new.kind and change.surely_same(numbers(example), numbers(new))
    if not is_no_worse(new, example):
        return False
    return is_repeat(example, new) or is_same_caption(example.caption, new.caption)


def is_repeat(example: Signature, new: Signature) -> bool:
    """In look and size, or in scene, whatever the level and the length. Both are usable."""
    if is_glitch(example) and is_glitch(new):
        is_larger = look.area_of(numbers(new)) > _LARGER * look.area_of(numbers(example))
        return not is_larger and bool(distance.is_repeat(looks_of([new]), looks_of([example]))[0])
    if (example.kind, example.key) != (new.kind, new.key):
        return False
    return is_known_by_name(new) or _is_same_scene(numbers(example), numbers(new))


def may_be_alike(quick: Signature, others: distance.Rows) -> bool:
    """A guess about a glitch that has no features yet."""
    return bool(likeness(quick, others).max() >= same_bug(quick))


def is_no_worse(new: Signature, example: Signature) -> bool:
    if new.level != example.level or rank(new.severity) > rank(example.severity):
        return False
    return is_no_longer(new, example)


def is_no_longer(new: Signature, example: Signature) -> bool:
    return example.length_s is None or (new.length_s or 0) <= example.length_s * _LONGER + _LONGER_S


def is_usable(signature: Signature) -> bool:
    size = change.SIZE if signature.kind == REGRESSION else look.SIZE
    fits = not has_look(signature) or len(numbers(signature)) == size
    stored = features_in(signature)
    is_whole = stored is None or len(stored) == distance.FEATURES_SIZE
    return signature.version in VERSIONS and fits and is_whole


def looks_of(signatures: list[Signature]) -> distance.Rows:
    """All or none are regressions."""
    if signatures[0].kind == REGRESSION:
        return change.directions(np.stack([numbers(each) for each in signatures]))
    return np.stack([distance.row_of(numbers(each), features_in(each)) for each in signatures])


def likeness(signature: Signature, others: distance.Rows) -> NDArray[np.float32]:
    """To each of the others. From `same_bug`, they are one."""
    own = looks_of([signature])
    return others @ own[0] if signature.kind == REGRESSION else distance.likeness(own, others)


def same_bug(signature: Signature) -> float:
    return change.SAME if signature.kind == REGRESSION else distance.SAME_BUG


def _is_same_scene(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> bool:
    if not 0 < len(one) == len(other):
        return False
    return bool(np.abs(one.astype(np.int16) - other).mean() <= _SAME_SCENE)
