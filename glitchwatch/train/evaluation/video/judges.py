"""A model with and without a game's profile, which runs once for both."""

import hashlib
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

import glitchwatch
from glitchwatch.core.frame import Pixels
from glitchwatch.daemon.run import LoadedModel
from glitchwatch.detectors.ensemble import Ensemble, Reading
from glitchwatch.detectors.profiled import ProfiledDetector
from glitchwatch.detectors.runtime import Device
from glitchwatch.train.evaluation.video.stretch import PLAIN, PROFILED, Setting

_REMEMBERED = 6  # a pipeline may ask for a frame some time after it came


class SharedEnsemble(Ensemble):
    """Does not read again a picture that it has just read, for either judge or as a repeat."""

    def __init__(self, model: str | Path, device: Device) -> None:
        super().__init__(model, device)
        self._recent: deque[tuple[Pixels, Reading]] = deque(maxlen=_REMEMBERED)

    def read(self, pictures: Sequence[Pixels]) -> list[Reading]:
        return [self._read_one(picture) for picture in pictures]

    def _read_one(self, picture: Pixels) -> Reading:
        for known, reading in reversed(self._recent):
            if known is picture or _are_equal(known, picture):
                return reading
        (reading,) = super().read([picture])
        self._recent.append((picture, reading))
        return reading


def _are_equal(a: Pixels, b: Pixels) -> bool:
    return np.array_equal(a[::32], b[::32]) and np.array_equal(a, b)


@dataclass(frozen=True, slots=True)
class Judges:
    models: dict[str, LoadedModel]
    setting: Setting

    @classmethod
    def of(cls, plain: LoadedModel, profiled: LoadedModel | None) -> "Judges":
        """The profiled one is moved onto the plain one's ensemble."""
        models = {PLAIN: plain}
        if profiled:
            assert isinstance(profiled.detector, ProfiledDetector)
            assert isinstance(plain.detector, Ensemble)
            detector = replace(profiled.detector, ensemble=plain.detector)
            models[PROFILED] = replace(profiled, detector=detector, provider=plain.provider)
        used = profiled.profile_used if profiled else None
        setting = Setting(
            model=f"{plain.used.name} {plain.used.version}",
            model_sha256=plain.used.sha256,
            code_sha256=_code_sha256(),
            profile_sha256=used.sha256 if used else None,
        )
        return cls(models, setting)


@cache
def _code_sha256() -> str:
    """Tells apart results from before and after a change to the detectors, within one version."""
    root = Path(glitchwatch.__file__).parent
    files = sorted(path for part in ("core", "detectors") for path in (root / part).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
