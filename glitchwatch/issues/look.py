"""A glitch's colours, grain, size and place, in a few hundred bytes and a few milliseconds.

A look is a row of histograms. Each is kept as the roots of its shares, so that the product of
two is 1 if they are equal and 0 if they have nothing in common. Changing what they hold needs a new
version of the signature, and a new fit.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import Frame
from glitchwatch.core.kinds import ANOMALY, FLASH, FLICKER, SINGLE_FRAME_KINDS

Look: TypeAlias = NDArray[np.uint8]

_KINDS = (*SINGLE_FRAME_KINDS, FLASH, FLICKER, ANOMALY)
PARTS = {
    "kind": len(_KINDS) + 1,  # the last is for a model's own kinds
    "colours": 64,  # where the model's heat is
    "hues": 64,  # of what changed, whatever the lighting
    "covered": 64,  # the colours that were there before
    "gain": 10,  # of the whole picture's light
    "grain": 8,
    "place": 16,
    "size": 6,  # of the box, which may hold one piece of a scattered glitch or all of them
    "new": 64,  # the colours that the whole picture has gained, wherever the camera has turned
    "extent": 6,  # how much of the picture those are
}
SIZE = sum(PARTS.values())
_SIZE_AT = sum(list(PARTS.values())[: list(PARTS).index("size")])

_THUMBNAIL = 160, 90
_SLACK = np.ones((7, 7), np.uint8)  # for what moved since the last clean frame
_CHANGED_FROM, _CHANGED_BY = 10, 40  # levels of 255
_WITHOUT_HEAT, _ANOTHER_SCENE = 0.15, 0.5  # the worth of a change; the share that has changed
_CLIPPED, _UNLIT = 240, 5


def look_of(worst: Frame, finding: Finding, before: Frame | None) -> Look:
    now: Any = worst.sampled(*_THUMBNAIL)
    then: Any = before.sampled(*_THUMBNAIL) if before else _plain(now)
    hot = _heat(finding)
    changed = _with_heat(_change(now, then), hot)
    lit, was_lit = now.astype(np.float32), then.astype(np.float32)
    shares, old_shares = (_colours(p / 255, np.ones_like(hot)) for p in (lit, was_lit))
    gained = np.maximum(shares - old_shares, 0)
    kind = _KINDS.index(finding.kind) if finding.kind in _KINDS else len(_KINDS)
    parts = {
        "kind": np.arange(PARTS["kind"]) == kind,
        "colours": _colours(lit / 255, hot**2),
        "hues": _colours((lit + 4) / (lit.max(axis=2, keepdims=True) + 4), changed),
        "covered": _colours(was_lit / 255, changed),
        "gain": _histogram([(_gain_stops(now, then) + 2) / 9], 1, PARTS["gain"]),
        "grain": _histogram([np.log2(_edges(worst) / 2 + 1) / 7], changed, PARTS["grain"]),
        "place": cv2.resize(changed, (4, 4), interpolation=cv2.INTER_AREA).ravel(),
        "size": _area(finding.box.area),
        "new": gained**2 / (shares + 1) + 1e-6,
        "extent": _area(float(gained.sum()) / hot.size),
    }
    roots = [np.sqrt(parts[name] / max(float(parts[name].sum()), 1e-9)) for name in PARTS]
    return np.asarray(np.round(np.concatenate(roots) * 255), np.uint8)


def area_of(look: Look) -> float:
    """The share of the picture that its box covered, roughly."""
    shares = look[_SIZE_AT : _SIZE_AT + PARTS["size"]].astype(np.float32) ** 2
    return float(2 ** (8 * (shares @ np.linspace(-1, 0, len(shares))) / max(shares.sum(), 1)))


def _plain(picture: Any) -> Any:
    """Stands in for the clean frame that a screenshot lacks."""
    return np.full_like(picture, np.median(picture, axis=(0, 1)))


def _heat(finding: Finding) -> Any:
    """From 0 to 1, within the box."""
    hot = np.zeros(_THUMBNAIL[::-1], np.float32)
    window = finding.box.slices(*hot.shape)
    heat = hot + 1 if finding.heat is None else cv2.resize(finding.heat, _THUMBNAIL)
    hot[window] = np.clip(np.nan_to_num(heat[window]), 1e-6, 1)
    return hot / hot.max()


def _change(now: Any, then: Any) -> Any:
    above = cv2.subtract(now, cv2.dilate(then, _SLACK))
    below = cv2.subtract(cv2.erode(then, _SLACK), now)
    levels = np.maximum(above, below).max(axis=2).astype(np.float32)
    return np.clip((levels - _CHANGED_FROM) / (_CHANGED_BY - _CHANGED_FROM), 0, 1)


def _with_heat(change: Any, hot: Any) -> Any:
    """The heat misses much that a clean frame gives away, unless that is of another scene."""
    elsewhere = float((change * (1 - hot)).sum() / ((1 - hot).sum() + 1))
    return change * (hot + _WITHOUT_HEAT * max(0.0, 1 - elsewhere / _ANOTHER_SCENE)) + 1e-3 * hot


def _area(share: float) -> Any:
    return _histogram([1 + np.log2(share + 0.004) / 8], 1, PARTS["size"])


def _gain_stops(now: Any, then: Any) -> float:
    """From the two pictures' quantiles, which motion hardly changes."""
    after, before = (np.quantile(p.max(axis=2), np.linspace(0.05, 0.95, 19)) for p in (now, then))
    telling = (after < _CLIPPED) & (before > _UNLIT)
    light, old_light = (after / 255) ** 2.2, (before / 255) ** 2.2
    if telling.sum() >= 3 and np.ptp(before[telling]) > 3:
        gain = np.polyfit(old_light[telling], light[telling], 1)[0]
    else:
        gain = (light[0] + 1e-3) / (old_light[0] + 1e-3)
    return float(np.log2(max(gain, 0.1)))


def _edges(frame: Frame) -> Any:
    detail = frame.sampled(_THUMBNAIL[0] * 4, _THUMBNAIL[1] * 4)
    edges = cv2.morphologyEx(detail, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    return edges[::4, ::4].max(axis=2).astype(np.float32)


def _colours(picture: Any, weights: Any) -> Any:
    return _histogram([picture[..., channel] for channel in range(3)], weights, 4)


def _histogram(axes: Sequence[Any], weights: Any, bins: int) -> Any:
    """Of values from 0 to 1. Each is shared between two bins, so that no edge splits a colour."""
    centres = np.arange(bins, dtype=np.float32)
    *firsts, last = (
        np.maximum(0, 1 - abs(np.clip(axis, 0, 1).reshape(-1, 1) * (bins - 1) - centres))
        for axis in axes
    )
    joint = np.reshape(weights, (-1, 1))
    for shares in firsts:
        joint = (joint[:, :, None] * shares[:, None]).reshape(len(shares), -1)
    return (joint.T @ last).ravel()
