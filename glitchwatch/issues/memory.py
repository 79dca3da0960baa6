"""The examples of what is intended, as a profile's memory file holds them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.box import box_of
from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S, Frame, Moment
from glitchwatch.core.incident import Incident
from glitchwatch.core.severity import HIGH
from glitchwatch.issues.likeness import is_usable
from glitchwatch.issues.signature import quick_signature_of
from glitchwatch.store.record import Signature

_EXAMPLES = "intended"
_EFFECTS = "effect_kind", "effect_s", "effect_pictures", "effect_where"  # format 1
_EFFECT_SHAPE = 72, 128


def to_arrays(examples: Sequence[Signature]) -> dict[str, NDArray[Any]]:
    return {_EXAMPLES: np.array([each.to_json().encode() for each in examples], bytes)}


def from_arrays(arrays: Mapping[str, NDArray[Any]]) -> tuple[Signature, ...]:
    """Raises TypeError or ValueError if they are damaged."""
    effects = zip(*(arrays.get(name, ()) for name in _EFFECTS), strict=True)
    examples = (
        *map(Signature.model_validate_json, arrays.get(_EXAMPLES, ())),
        *(_described(*effect) for effect in effects),
    )
    if not all(map(is_usable, examples)):
        raise ValueError("not an example")
    return examples


def _described(kind: Any, length_s: Any, pictures: Any, where: Any) -> Signature:
    """Format 1 kept thumbnails. They suit the histograms, and are too small for the backbone."""
    layout = pictures.shape, pictures.dtype, where.shape, where.dtype
    if layout != ((2, *_EFFECT_SHAPE, 3), np.uint8, _EFFECT_SHAPE, bool) or not where.any():
        raise ValueError("not an effect")
    kind, span = str(kind), (Moment(0, 0), Moment(round(min(length_s, 1e6) * NS_PER_S), 1))
    doubled = pictures.repeat(2, axis=1).repeat(2, axis=2)  # so that a thumbnail is the original
    during, before = (Frame(picture, 0, 0) for picture in doubled)
    finding = Finding(kind, 1.0, *span, during, before, box_of(where), where.astype(np.float32))
    incident = Incident(0, kind, (kind,), 1.0, HIGH, *span, False, {}, finding, before)
    if not (signature := quick_signature_of(incident)):
        raise ValueError("not an effect")
    return signature
