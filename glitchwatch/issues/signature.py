"""What an incident is grouped by. It is stored with it, so that no listing opens a picture."""

import base64
import hashlib
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.box import Box
from glitchwatch.core.frame import Frame, Pixels
from glitchwatch.core.incident import Incident
from glitchwatch.core.kinds import (
    BLACK_SCREEN,
    CRASH,
    FREEZE,
    HITCH,
    MANUAL,
    REGRESSION,
    REPORT,
    TEARING,
)
from glitchwatch.core.state import level_of
from glitchwatch.issues.caption import caption_of
from glitchwatch.issues.crashes import crash_key
from glitchwatch.issues.features import features_of
from glitchwatch.issues.look import look_of
from glitchwatch.issues.tones import tones_of
from glitchwatch.store.record import IncidentRecord, Signature, seconds

# Version 2 adds the features of a glitch. All else is still version 1.
PLAIN, WITH_FEATURES = VERSIONS = 1, 2
LOOKLESS = CRASH, FREEZE, HITCH, BLACK_SCREEN, TEARING  # these happen to any picture

_SCENE = 12, 7


def signature_of(incident: Incident) -> Signature | None:
    """None for what pictures cannot group. For a glitch it runs the backbone, which is slow."""
    signature = quick_signature_of(incident)
    if signature is None or not (is_glitch(signature) and incident.before):
        return signature  # features say what changed, which a screenshot does not show
    worst, before = incident.worst.rgb(), incident.before.rgb()
    return with_features(signature, worst, before, incident.finding.box)


def with_features(signature: Signature, worst: Pixels, before: Pixels, box: Box) -> Signature:
    described = np.r_[features_of(worst, before, box), tones_of(worst, before)]
    features = base64.b64encode(described.tobytes()).decode()
    return signature.model_copy(update={"version": WITH_FEATURES, "features": features})


def quick_signature_of(incident: Incident) -> Signature | None:
    """With no features."""
    if incident.kind in (MANUAL, CRASH):
        return None
    if incident.kind == REPORT:
        return _of_report(incident.title)
    look, key, caption = None, "", ""
    if incident.finding.is_from_plugin:
        key = incident.kind  # its detector has said what it is
    elif incident.kind == REGRESSION:
        look = incident.finding.change
    elif incident.kind in (FREEZE, HITCH):
        look = _scene(incident.worst)
        if incident.kind == FREEZE and incident.before:
            caption = caption_of(incident.worst, incident.before)
    elif incident.kind == BLACK_SCREEN and incident.before:
        look = _scene(incident.before)
    elif incident.kind not in LOOKLESS:
        look = look_of(incident.worst, incident.finding, incident.before)
    return Signature(
        version=PLAIN,
        kind=incident.kind,
        severity=incident.severity,
        level=_level(incident.kind, incident.context),
        key=key,
        look="" if look is None else base64.b64encode(look.tobytes()).decode(),
        caption=caption,
        length_s=seconds(incident.end.time_ns - incident.start.time_ns),
    )


def signature_in(record: IncidentRecord) -> Signature | None:
    """The stored one, or what the record alone tells. None for an incident that stands alone."""
    if record.kind == REPORT:
        return _of_report(record.title)
    length_s = round(record.end_s - record.start_s, 3)  # which may have grown since it was saved
    if record.signature and record.signature.version in VERSIONS:
        return record.signature.model_copy(update={"length_s": length_s})
    if record.kind not in LOOKLESS:
        return None
    key = crash_key(record.crash) if record.crash else ""
    return Signature(
        version=PLAIN,
        kind=record.kind,
        severity=record.severity,
        level=_level(record.kind, record.context),
        key=key and hashlib.sha256(key.encode(errors="replace")).hexdigest()[:16],
        length_s=length_s,
    )


def has_look(signature: Signature) -> bool:
    return signature.kind not in LOOKLESS and not signature.key


def is_glitch(signature: Signature) -> bool:
    """Of the kinds that the fitted likeness compares."""
    return has_look(signature) and signature.kind != REGRESSION


def has_features(signature: Signature) -> bool:
    return signature.version == WITH_FEATURES and is_glitch(signature)


def lacks_features(signature: Signature) -> bool:
    return signature.version == PLAIN and is_glitch(signature)


def is_known_by_name(signature: Signature) -> bool:
    """A crash is known by its log, tearing is the display's doing, a studio's kind is a bug."""
    return signature.kind in (CRASH, TEARING) or bool(signature.key)


def numbers(signature: Signature) -> NDArray[np.uint8]:
    return _decoded(signature.look)


def features_in(signature: Signature) -> NDArray[np.uint8] | None:
    return _decoded(signature.features) if has_features(signature) else None


def _decoded(text: Any) -> NDArray[np.uint8]:
    try:
        return np.frombuffer(base64.b64decode(text), np.uint8)
    except (TypeError, ValueError):
        return np.zeros(0, np.uint8)


def _of_report(title: str | None) -> Signature:
    """One title is one issue, whatever the level, severity or length."""
    key = hashlib.sha256((title or "").encode(errors="replace")).hexdigest()[:16]
    return Signature(version=PLAIN, kind=REPORT, key=key)


def _level(kind: str, context: Mapping[str, Any]) -> str | None:
    """A crash's log says more than its level, tearing is the display's, and levels share assets."""
    return None if kind in (CRASH, TEARING, REGRESSION) else level_of(context)


def _scene(frame: Frame) -> NDArray[np.uint8]:
    small = frame.thumbnail(_SCENE[0] * 8, _SCENE[1] * 8)
    return np.asarray(cv2.resize(small, _SCENE, interpolation=cv2.INTER_AREA), np.uint8)
