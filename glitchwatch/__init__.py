"""Watches a running game, spots rendering glitches and saves each as a clip.

docs/extend.md describes these names.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = [
    "Box",
    "Detector",
    "Finding",
    "Frame",
    "GlitchwatchError",
    "Incident",
    "Profile",
    "Sample",
    "ScanResult",
    "scan",
]

if TYPE_CHECKING:
    from glitchwatch.core.box import Box
    from glitchwatch.core.errors import GlitchwatchError
    from glitchwatch.core.finding import Finding
    from glitchwatch.core.frame import Frame
    from glitchwatch.detectors.contract import Detector, Sample
    from glitchwatch.profiles.profile import Profile
    from glitchwatch.scanning.library import Incident, ScanResult, scan
else:
    # Each is imported on first use, since a game that only sends frames may have no NumPy.
    _MODULES = {
        "Box": "core.box",
        "GlitchwatchError": "core.errors",
        "Finding": "core.finding",
        "Frame": "core.frame",
        "Profile": "profiles.profile",
        **dict.fromkeys(("Detector", "Sample"), "detectors.contract"),
        **dict.fromkeys(("Incident", "ScanResult", "scan"), "scanning.library"),
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'glitchwatch' has no attribute {name!r}")
        return getattr(import_module(f"glitchwatch.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
