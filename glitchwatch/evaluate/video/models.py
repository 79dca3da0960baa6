"""A model with and without a game's profile, which runs once for both."""

import hashlib
from collections import deque
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

import glitchwatch
from glitchwatch.core.frame import Pixels
from glitchwatch.detectors.still.ensemble import Ensemble, Reading
from glitchwatch.detectors.still.profiled import ProfiledModel
from glitchwatch.evaluate.video.segment import PLAIN, PROFILED, Provenance
from glitchwatch.runs.model import LoadedModel

_REMEMBERED = 4  # pictures: one frame can release a few for examining
_Read = Callable[[Sequence[Pixels]], list[Reading]]


@dataclass(frozen=True, slots=True)
class Models:
    by_judge: dict[str, LoadedModel]
    setting: Provenance

    @classmethod
    def of(cls, plain: LoadedModel, profiled: LoadedModel | None) -> "Models":
        """The profiled one is moved onto the plain one's ensemble, which reads a frame once."""
        models = {PLAIN: plain}
        if profiled:
            assert isinstance(profiled.still, ProfiledModel)
            assert isinstance(plain.still, Ensemble)
            shared = copy(plain.still)
            shared.read = _remembering(plain.still.read)  # type: ignore[method-assign,assignment]
            models[PLAIN] = replace(plain, still=shared)
            still = replace(profiled.still, ensemble=shared)
            models[PROFILED] = replace(profiled, still=still, provider=plain.provider)
        used = profiled.profile_used if profiled else None
        setting = Provenance(
            model=f"{plain.used.name} {plain.used.version}",
            model_sha256=plain.used.sha256,
            code_sha256=_code_sha256(),
            profile_sha256=used.sha256 if used else None,
        )
        return cls(models, setting)


def _remembering(read: _Read) -> _Read:
    recent: deque[tuple[Pixels, Reading]] = deque(maxlen=_REMEMBERED)

    def read_one(picture: Pixels) -> Reading:
        if reading := next((x for seen, x in recent if np.array_equal(seen, picture)), None):
            return reading
        recent.append((picture, reading := read([picture])[0]))
        return reading

    return lambda pictures: [*map(read_one, pictures)]


@cache
def _code_sha256() -> str:
    """Tells apart results from before and after a change to the detectors, within one version."""
    root = Path(glitchwatch.__file__).parent
    parts = "motion/*.py", "detectors/**/*.py", "detectors/models/*/*", "pipeline/*.py"
    files = sorted(path for part in parts for path in root.glob(part))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
