"""Loads the model for a command that examines frames."""

import cv2

from glitchwatch.daemon.run import LoadedModel
from glitchwatch.detectors.ensemble import Ensemble
from glitchwatch.detectors.runtime import Device
from glitchwatch.store.record import ModelUsed


def load_model(name_or_file: str, device: Device) -> LoadedModel:
    cv2.setNumThreads(1)  # its pool would spin on cores that the game wants
    ensemble = Ensemble(name_or_file, device)
    used = ModelUsed(name=ensemble.info.name, version=ensemble.info.version, sha256=ensemble.sha256)
    return LoadedModel(ensemble, used, lambda: ensemble.provider)
