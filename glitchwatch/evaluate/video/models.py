"""A model with and without a game's profile, which runs once for both."""

import hashlib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import glitchwatch
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.profiled import ProfiledModel
from glitchwatch.evaluate.video.segment import PLAIN, PROFILED, Provenance
from glitchwatch.runs.model import LoadedModel


@dataclass(frozen=True, slots=True)
class Models:
    by_judge: dict[str, LoadedModel]
    setting: Provenance

    @classmethod
    def of(cls, plain: LoadedModel, profiled: LoadedModel | None) -> "Models":
        """The profiled one is moved onto the plain one's ensemble."""
        models = {PLAIN: plain}
        if profiled:
            assert isinstance(profiled.still, ProfiledModel)
            assert isinstance(plain.still, Ensemble)
            still = replace(profiled.still, ensemble=plain.still)
            models[PROFILED] = replace(profiled, still=still, provider=plain.provider)
        used = profiled.profile_used if profiled else None
        setting = Provenance(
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
