"""Loads the model, and the game's profile, for a command that examines frames."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2

from glitchwatch.core.device import Device
from glitchwatch.detectors.contract import Detector
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.profiled import Judge, ProfiledModel
from glitchwatch.detectors.still.second_stage import second_stage_for
from glitchwatch.profiles.file import read_profile
from glitchwatch.profiles.profile import Profile
from glitchwatch.runs.baseline_sources import BaselineSources
from glitchwatch.runs.calibration import fitted
from glitchwatch.runs.model import LoadedModel
from glitchwatch.store.record import ModelUsed, ProfileUsed
from glitchwatch.system.entry_points import installed_detectors


def load_model(
    name_or_file: str | Path,
    device: Device,
    profile: Path | None = None,
    detectors: Sequence[type[Detector]] = (),
) -> LoadedModel:
    """`detectors` run besides those that are installed."""
    plugins = tuple(dict.fromkeys((*installed_detectors(), *detectors)))
    own_kinds = [kind for detector in detectors for kind in detector.kinds]
    file = read_profile(profile, own_kinds) if profile else None
    ensemble = load_ensemble(name_or_file, device)
    if file is None:
        return replace(_loaded(ensemble, None), plugins=plugins)
    suited = fitted(file, ensemble)
    profile_used = ProfileUsed(
        name=file.path.stem,
        path=str(file.path.absolute()),
        sha256=file.sha256,
        calibration=suited.calibration,
        intended_sha256=suited.intended_sha256,
    )
    return replace(
        _loaded(ensemble, suited.judge),
        profile_used=profile_used,
        intended=suited.intended,
        caveats=suited.caveats,
        plugins=plugins,
    )


def with_settings(ensemble: Ensemble, profile: Profile) -> LoadedModel:
    """With no calibration or plug-ins."""
    return _loaded(ensemble, Judge(ensemble.info, profile))


def with_baseline(model: LoadedModel, sources: BaselineSources | None) -> LoadedModel:
    return replace(model, baseline=sources.open(model.profile.ignored_boxes)) if sources else model


def load_ensemble(name_or_file: str | Path, device: Device) -> Ensemble:
    cv2.setNumThreads(1)  # its pool would spin on cores that the game wants
    return Ensemble(name_or_file, device)


def _loaded(ensemble: Ensemble, judge: Judge | None) -> LoadedModel:
    return LoadedModel(
        ProfiledModel(ensemble, judge) if judge else ensemble,
        ModelUsed(name=ensemble.info.name, version=ensemble.info.version, sha256=ensemble.sha256),
        lambda: ensemble.provider,
        judge.profile if judge else Profile(),
        fallback_reasons=partial(_fallback_reasons, ensemble),
        second_stage=second_stage_for(ensemble, judge),
    )


def _fallback_reasons(ensemble: Ensemble) -> list[str]:
    """A run on the CPU says so already, and most such machines have no GPU."""
    return ensemble.fallback_reasons if ensemble.gpu else []
