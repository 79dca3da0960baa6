"""A model with and without a game's profile, which runs once for both."""

import hashlib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import glitchwatch
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.profiled import ProfiledModel
from glitchwatch.evaluate.video.stretch import PLAIN, PROFILED, Setting
from glitchwatch.runs.model import LoadedModel


@dataclass(frozen=True, slots=True)
class Judges:
    models: dict[str, LoadedModel]
    setting: Setting

    @classmethod
    def of(cls, plain: LoadedModel, profiled: LoadedModel | None) -> "Judges":
        """The profiled one is moved onto the plain one's ensemble."""
        models = {PLAIN: plain}
        if profiled:
            assert isinstance(profiled.still, ProfiledModel)
            assert isinstance(plain.still, Ensemble)
            still = replace(profiled.still, ensemble=plain.still)
            models[PROFILED] = replace(profiled, still=still, provider=plain.provider)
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
    parts = "motion/*.py", "detectors/**/*.py", "detectors/models/*/*", "pipeline/*.py"
    files = sorted(path for part in parts for path in root.glob(part))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
