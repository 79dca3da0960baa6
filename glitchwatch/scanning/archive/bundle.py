"""The model and the profile, as they are sent to workers that may not share the client's disk."""

import hashlib
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.detectors.baseline.baseline import Baseline
from glitchwatch.detectors.still.model_file import SHIPPED, find_model
from glitchwatch.profiles.file import read_profile
from glitchwatch.runs.baseline_sources import BaselineSources
from glitchwatch.runs.loading import with_baseline
from glitchwatch.runs.model import LoadedModel
from glitchwatch.store.record import ModelUsed, ProfileUsed
from glitchwatch.system.entry_points import fingerprint

Load = Callable[[Path, Device, Path | None], LoadedModel]
"""Loads a model file onto a device, with a profile or none."""


@dataclass(frozen=True, slots=True)
class ModelBundle:
    model: bytes | str  # a file's content, or the name of a model that comes with glitchwatch
    device: str
    profile: bytes | None
    memories: dict[str, bytes]  # the files beside the profile, by name
    model_used: ModelUsed
    profile_used: ProfileUsed | None
    plugins: tuple[str, ...] = ()
    baseline: BaselineSources | None = None  # too large to send, so each worker reads it
    baseline_digest: str | None = None

    @classmethod
    def of(cls, loaded: LoadedModel, model: str, device: Device, profile: Path | None) -> Self:
        path = find_model(model)
        return cls(
            path.stem if path.parent == SHIPPED else path.read_bytes(),
            device.value,
            profile.read_bytes() if profile else None,
            _memories(profile) if profile else {},
            loaded.used,
            loaded.profile_used,
            tuple(map(fingerprint, loaded.plugins)),
        )

    def with_baseline(self, sources: BaselineSources | None, opened: Baseline | None) -> Self:
        return replace(self, baseline=sources, baseline_digest=opened.digest if opened else None)

    @property
    def profile_digest(self) -> str | None:
        """Covers its memory of the game too, which calibrating can change alone."""
        if self.profile is None:
            return None
        return hashlib.sha256(b"".join([self.profile, *self.memories.values()])).hexdigest()

    def load(self, load: Load) -> LoadedModel:
        with tempfile.TemporaryDirectory(prefix="glitchwatch-") as folder:
            model, profile = self._unpack(Path(folder))
            loaded = load(model, Device(self.device), profile)
        if loaded.used.sha256 != self.model_used.sha256:
            raise GlitchwatchError(
                f"Its copy of the model '{self.model_used.name}' is not the one that the scan "
                "began with. Install the same glitchwatch on every machine."
            )
        if tuple(map(fingerprint, loaded.plugins)) != self.plugins:
            raise GlitchwatchError(
                "Its installed detectors are not those that the scan began with "
                f"({', '.join(self.plugins) or 'none'}). Install the same on every machine."
            )
        loaded = with_baseline(loaded, self.baseline)
        if loaded.baseline and loaded.baseline.digest != self.baseline_digest:
            raise GlitchwatchError(
                "Its baseline is not the one that the scan began with. Give a baseline file, at "
                "the same path on every machine."
            )
        return replace(loaded, profile_used=self.profile_used)

    def _unpack(self, folder: Path) -> tuple[Path, Path | None]:
        model, profile = folder / "model.onnx", folder / "profile" / "profile.toml"
        if isinstance(self.model, str):
            model = SHIPPED / f"{self.model}.onnx"
        else:
            model.write_bytes(self.model)
        if self.profile is None:
            return model, None
        profile.parent.mkdir()
        profile.write_bytes(self.profile)
        for name, memory in self.memories.items():
            profile.with_name(name).write_bytes(memory)
        return model, profile


def _memories(profile: Path) -> dict[str, bytes]:
    file = read_profile(profile)
    paths = (file.memory_path(calibration) for calibration in file.profile.calibrations)
    return {path.name: path.read_bytes() for path in paths if path.is_file()}
