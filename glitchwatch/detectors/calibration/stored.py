"""Joins a model to a profile's calibration: keeps a new one, and finds the one that suits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Pixels
from glitchwatch.core.kinds import ANOMALY
from glitchwatch.detectors.calibration.anomaly import Anomaly
from glitchwatch.detectors.calibration.effects import from_arrays, to_arrays
from glitchwatch.detectors.calibration.fitting import Fit
from glitchwatch.detectors.calibration.memory_file import SAMPLE, damaged, read_memory, write_memory
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.ignoring import covered
from glitchwatch.detectors.still.profiled import COMBINER, Judge
from glitchwatch.profiles.effect import Effect
from glitchwatch.profiles.file import ProfileFile, new_memory_path, save_calibration
from glitchwatch.profiles.preview import unpacked_sample
from glitchwatch.profiles.profile import Calibration, Profile
from glitchwatch.profiles.schema import nearest

_UNLEARNED = "unlearned"  # the parts of the picture that were ignored while calibrating
_UNLEARNED_GRID = 18, 32
_AGAIN = "Run `glitchwatch calibrate` with this model; the profile loses nothing by it."


@dataclass(frozen=True, slots=True)
class Fitted:
    judge: Judge
    calibration: str  # full, memory or none
    caveats: tuple[str, ...]


def keep(
    path: Path,
    ensemble: Ensemble,
    profile: Profile,
    fit: Fit,
    effects: Sequence[Effect],
    sample: Pixels | None,
) -> Path:
    """Write the memory, and then the profile that names it. Returns the memory's path."""
    info, memory = ensemble.info, new_memory_path(path, ensemble.sha256)
    arrays = to_arrays(effects) | (fit.anomaly.to_arrays() if fit.anomaly else {})
    arrays[_UNLEARNED] = covered(profile.ignored_boxes, *_UNLEARNED_GRID)
    write_memory(memory, arrays if sample is None else {**arrays, SAMPLE: sample})
    features = info.features if fit.anomaly else ""
    name = f"{info.name} {info.version}"
    frames = len(fit.learned)
    save_calibration(
        path, Calibration(name, ensemble.sha256, features, memory.name, frames, fit.thresholds)
    )
    return memory


def fitted(file: ProfileFile, ensemble: Ensemble) -> Fitted:
    """As much of the profile as this model can honour."""
    info, newest_first = ensemble.info, file.profile.calibrations[::-1]
    own = next((each for each in newest_first if each.sha256 == ensemble.sha256), None)
    kin = (each for each in newest_first if info.features and each.features == info.features)
    chosen = own or next(kin, None)
    if own:
        _check_thresholds(file, own, (*info.kinds, COMBINER))
    anomaly: Anomaly | None = None
    caveats: list[str] = []
    if chosen and chosen.features and ANOMALY not in file.profile.kinds_off:
        anomaly, caveats = _recall(file, chosen)
    if newest_first and not own:
        made_with = chosen or newest_first[0]
        outcome = "Its settings and its memory of the game are in use, but its thresholds are not"
        if not anomaly:
            outcome = "Its settings are in use, but its thresholds and `anomaly` are not"
        caveats.append(
            f"{file.path} was calibrated with the model {made_with.model} "
            f"({made_with.sha256[:8]}), and this is {info.name} {info.version} "
            f"({ensemble.sha256[:8]}). {outcome}. {_AGAIN}"
        )
    if file.profile.kinds_off & set(info.kinds) and not ensemble.has_heat:
        caveats.append(
            f"The model {info.name} cannot say where a glitch is, so a kind that is switched off "
            "may still be reported under another's name."
        )
    profile = file.profile
    if newest_first:  # effects owe nothing to a model
        profile = replace(profile, effects=_effects(file, chosen or newest_first[0]))
    judge = Judge(info, profile, own.thresholds if own else {}, anomaly)
    return Fitted(judge, "full" if own else "memory" if anomaly else "none", tuple(caveats))


def sample_of(file: ProfileFile) -> Pixels | None:
    """A frame of the game, if a calibration kept one."""
    for calibration in reversed(file.profile.calibrations):
        if (path := file.memory_path(calibration)).exists():
            return unpacked_sample(read_memory(path).get(SAMPLE))
    return None


def _recall(file: ProfileFile, calibration: Calibration) -> tuple[Anomaly, list[str]]:
    path = file.memory_path(calibration)
    arrays = read_memory(path)
    try:
        anomaly = Anomaly.from_arrays(arrays)
        unlearned = arrays[_UNLEARNED] & ~covered(file.profile.ignored_boxes, *_UNLEARNED_GRID)
    except (KeyError, ValueError, TypeError) as error:
        raise damaged(path) from error
    caveat = (
        f"{file.path} no longer ignores a region that it ignored when it was calibrated, so "
        "`anomaly` may report what is there. Run `glitchwatch calibrate` again."
    )
    return anomaly, [caveat] if unlearned.any() else []


def _effects(file: ProfileFile, calibration: Calibration) -> tuple[Effect, ...]:
    path = file.memory_path(calibration)
    try:
        return from_arrays(read_memory(path))
    except (KeyError, ValueError, TypeError) as error:
        raise damaged(path) from error


def _check_thresholds(file: ProfileFile, calibration: Calibration, valid: tuple[str, ...]) -> None:
    for key in calibration.thresholds:
        if key not in valid:
            raise GlitchwatchError(
                f"{file.path}: '{key}' is not a key in [calibration.thresholds]. The nearest "
                f"valid key is '{nearest(key, valid)}'."
            )
