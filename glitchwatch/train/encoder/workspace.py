"""The folder that a run writes to, and resumes from."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.files import check_format, reading
from glitchwatch.evaluate.metrics import Rate, figure_json
from glitchwatch.system.atomic import write_atomically
from glitchwatch.train.encoder.scenes import Scenes, hold_back

FORMAT = 2
SETTINGS, RESULTS = "settings.json", "results.json"


@dataclass(frozen=True, slots=True)
class Settings:
    backbone: str
    pretrained: bool
    all_layers: bool
    size: int
    reversal: float
    colour_jitter: bool
    effort: float
    seed: int


def check_folder(out: Path, settings: dict[str, Any]) -> None:
    """Refuse a folder whose contents came from other settings, or from something else."""
    path = out / SETTINGS
    if not path.exists():
        if out.exists() and (not out.is_dir() or any(out.glob("[!.]*"))):
            raise GlitchwatchError(f"{out} holds something else. Give --out a new folder.")
        return
    with reading(path, f"{path} is damaged. Give --out a new folder."):
        stored = json.loads(path.read_text(encoding="utf-8"))
        check_format(path, stored["format"], FORMAT)
    if stored["format"] < FORMAT:
        raise GlitchwatchError(
            f"{out} holds an earlier release's run, which cannot go on. Give --out a new folder."
        )
    if changed := [name for name, value in settings.items() if stored.get(name) != value]:
        raise GlitchwatchError(
            f"{out} holds a run that differs in: {', '.join(changed)}. "
            "Repeat its command to resume it, or give --out a new folder."
        )


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_atomically(path, json.dumps({"format": FORMAT, **content}, indent=1).encode())


def fingerprint(games: Mapping[str, Scenes]) -> str:
    """Changes with the pictures that are chosen or held back, but not when their folder moves."""
    parts = (part for scenes in games.values() for part in hold_back(scenes))
    listed = [[(path.name, path.stat().st_size, frame) for path, frame in part] for part in parts]
    return hashlib.sha256(json.dumps(listed).encode()).hexdigest()[:16]


def figure(measured: Rate) -> dict[str, float | None]:
    return figure_json(measured, digits=4)
