"""Finds the detectors that other packages have installed."""

import hashlib
import re
import sys
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.core.kinds import BUILT_IN_KINDS

GROUP = "glitchwatch.detectors"

_KIND = re.compile(r"[a-z][a-z0-9_]{0,39}")


@cache
def installed_detectors() -> tuple[Any, ...]:
    """One that is broken is an error, since a run without it would look clean."""
    found = sorted(entry_points(group=GROUP), key=lambda entry: entry.name)
    return tuple(dict.fromkeys(map(_load, found)))


def installed_kinds() -> list[str]:
    return [*dict.fromkeys(kind for each in installed_detectors() for kind in each.kinds)]


def check_detector(detector: Any) -> None:
    """Raises GlitchwatchError with the cause."""
    if not (isinstance(detector, type) and hasattr(detector, "may_report")):
        raise GlitchwatchError("it is not a subclass of glitchwatch.Detector")
    if getattr(detector, "__abstractmethods__", None):
        raise GlitchwatchError("it has no method `feed`")
    kinds = getattr(detector, "kinds", None)
    if not (isinstance(kinds, tuple | list) and kinds):
        raise GlitchwatchError('its `kinds` must be a tuple of names, such as ("missing_hud",)')
    for kind in kinds:
        if not (isinstance(kind, str) and _KIND.fullmatch(kind)):
            raise GlitchwatchError(
                f"its kind {kind!r} must be up to 40 lower-case letters, digits and underscores"
            )
        if kind in BUILT_IN_KINDS:
            raise GlitchwatchError(f"its kind {kind!r} is one of glitchwatch's own")


def _load(entry: EntryPoint) -> Any:
    try:
        check_detector(detector := entry.load())
    except (Exception, SystemExit) as error:
        package = entry.dist.name if entry.dist else entry.module
        raise GlitchwatchError(
            f"The detector {entry.value} cannot be loaded: {explain(error)}. "
            f"Fix it, or run: pip uninstall {package}"
        ) from error
    return detector


def fingerprint(detector: type) -> str:
    """Its name, and enough to tell when its file has changed."""
    module = sys.modules[detector.__module__]
    source = Path(module.__file__).read_bytes() if module.__file__ else b""
    return f"{module.__name__}:{detector.__name__} {hashlib.sha256(source).hexdigest()[:8]}"
