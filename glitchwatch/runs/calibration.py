"""Finds the calibration of a profile that suits a model, and reads what it holds."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Pixels
from glitchwatch.core.kinds import ANOMALY
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.profiled import COMBINER, Judge
from glitchwatch.issues.memory import from_arrays
from glitchwatch.profiles.file import ProfileFile
from glitchwatch.profiles.memory_file import SAMPLE, damaged, read_memory
from glitchwatch.profiles.preview import unpacked_sample
from glitchwatch.profiles.profile import Calibration
from glitchwatch.profiles.schema import nearest
from glitchwatch.store.record import Signature

_AGAIN = "Run `glitchwatch calibrate` with this model; the profile loses nothing by it."


@dataclass(frozen=True, slots=True)
class Fitted:
    judge: Judge
    intended: tuple[Signature, ...]
    calibration: str  # full or none
    caveats: tuple[str, ...]

    @property
    def intended_sha256(self) -> str | None:
        text = "".join(example.to_json() for example in self.intended)
        return hashlib.sha256(text.encode()).hexdigest() if text else None


def fitted(file: ProfileFile, ensemble: Ensemble) -> Fitted:
    """As much of the profile as this model can honour. What is intended serves any model."""
    info, profile, newest_first = ensemble.info, file.profile, file.profile.calibrations[::-1]
    own = next((each for each in newest_first if each.sha256 == ensemble.sha256), None)
    if own:
        _check_thresholds(file, own, (*info.kinds, COMBINER))
    judge = Judge(info, profile, own.thresholds if own else {})
    intended = _intended(file, own or newest_first[0]) if newest_first else ()
    return Fitted(judge, intended, "full" if own else "none", tuple(_caveats(file, ensemble, own)))


def sample_of(file: ProfileFile) -> Pixels | None:
    """A frame of the game, if a calibration kept one."""
    for calibration in reversed(file.profile.calibrations):
        if (path := file.memory_path(calibration)).exists():
            return unpacked_sample(read_memory(path).get(SAMPLE))
    return None


def _caveats(file: ProfileFile, ensemble: Ensemble, own: Calibration | None) -> Iterator[str]:
    info, profile = ensemble.info, file.profile
    if profile.calibrations and not own and profile.calibrations[-1].thresholds:
        newest = profile.calibrations[-1]
        yield (
            f"{file.path} was calibrated with the model {newest.model} ({newest.sha256[:8]}), and "
            f"this is {info.name} {info.version} ({ensemble.sha256[:8]}). Its settings and "
            f"examples are in use, but its thresholds are not. {_AGAIN}"
        )
    current = (own,) if own else profile.calibrations
    if ANOMALY not in profile.kinds_off and any(each.has_anomaly_memory for each in current):
        yield (
            f"{file.path} has an `anomaly` memory of how the game looks, which is no longer used. "
            "To find what is unlike your clean footage, give that footage as --baseline. Run "
            "`glitchwatch calibrate` again to end this warning."
        )
    if profile.kinds_off & set(info.kinds) and not ensemble.has_heat:
        yield (
            f"The model {info.name} cannot say where a glitch is, so a kind that is switched off "
            "may still be reported under another's name."
        )


def _intended(file: ProfileFile, calibration: Calibration) -> tuple[Signature, ...]:
    path = file.memory_path(calibration)
    try:
        return from_arrays(read_memory(path))
    except (ValueError, TypeError) as error:
        raise damaged(path) from error


def _check_thresholds(file: ProfileFile, calibration: Calibration, valid: tuple[str, ...]) -> None:
    for key in calibration.thresholds:
        if key not in valid:
            raise GlitchwatchError(
                f"{file.path}: '{key}' is not a key in [calibration.thresholds]. The nearest "
                f"valid key is '{nearest(key, valid)}'."
            )
