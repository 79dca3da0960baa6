"""Finds videos, each with its game and whatever labels `glitchify` or `corpus clip` gave it."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from glitchwatch.capture.files.search import find_media, is_video
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.files import check_format, reading
from glitchwatch.corpus.labels import Glitch
from glitchwatch.corpus.recording import clips
from glitchwatch.corpus.takes import read_take
from glitchwatch.glitchify.batch import manifest
from glitchwatch.glitchify.batch.folder import PAINTED


@dataclass(frozen=True, slots=True)
class Footage:
    path: Path
    game: str
    glitches: tuple[Glitch, ...]
    staged: bool = False  # even if no glitch came to be staged in it
    loading_s: float = 0.0
    pauses_s: tuple[tuple[float, float], ...] = ()


def find_footage(paths: Sequence[Path]) -> list[Footage]:
    found: dict[Path, Footage] = {}
    manifests: dict[Path, dict[str, tuple[Glitch, ...]]] = {}
    for given in paths:
        for path in filter(is_video, find_media([given])):
            own = _with_labels(path)
            glitches = own.glitches + _painted_labels(path.resolve(), manifests)
            footage = replace(own, game=own.game or _game(path, given), glitches=glitches)
            found.setdefault(path.resolve(), footage)
    if not found:
        raise GlitchwatchError(
            f"There are no videos in {', '.join(map(str, paths))}. "
            "For pictures, use --clean and --glitched."
        )
    return list(found.values())


def _game(path: Path, given: Path) -> str:
    folders = [] if path == given else list(path.relative_to(given).parts[:-1])
    named = [folder for folder in folders if folder != PAINTED]
    return named[0] if named else path.stem.rpartition("-")[0] or path.stem


def _with_labels(video: Path) -> Footage:
    """Another tool's .json beside a video has no labels, and is passed over."""
    path = video.with_suffix(".json")
    if not path.is_file():
        return Footage(video, "", ())
    with _reading(path):
        stored = json.loads(path.read_bytes())
        if not isinstance(stored, dict) or "labels" not in stored:
            return Footage(video, "", ())
        if "scene" in stored:
            take = read_take(video)
            labels = tuple(map(Glitch.model_validate, take.labels))
            return Footage(video, take.game, labels, take.staged, take.loading_s, take.pauses_s)
        check_format(path, stored["format"], clips.FORMAT)
        glitches = (Glitch(**label, made="fault", form=label["name"]) for label in stored["labels"])
        return Footage(video, str(stored.get("game") or ""), tuple(glitches))


def _painted_labels(
    video: Path, manifests: dict[Path, dict[str, tuple[Glitch, ...]]]
) -> tuple[Glitch, ...]:
    for folder in video.parents:
        path = folder.parent / manifest.NAME
        if folder.name == PAINTED and path.is_file():
            if path not in manifests:
                manifests[path] = _read_manifest(path)
            if (name := video.relative_to(folder.parent).as_posix()) not in manifests[path]:
                raise GlitchwatchError(
                    f"{path} does not list {name}, so its glitches are unknown. "
                    "Wait until glitchify has finished, or remove the video."
                )
            return manifests[path][name]
    return ()


def _read_manifest(path: Path) -> dict[str, tuple[Glitch, ...]]:
    with _reading(path):
        entries = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        for entry in entries:
            check_format(path, entry["format"], manifest.FORMAT)
        return {entry["path"]: _events(entry["glitches"]) for entry in entries}


def _events(labels: list[dict[str, Any]]) -> tuple[Glitch, ...]:
    """Kinds painted together, and the parts of a label that broke off, are one glitch."""
    events: list[Glitch] = []
    members: set[tuple[str, int]] = set()
    for label in sorted(labels, key=lambda label: label["start_s"]):
        form, member = label.get("form") or "", (label["kind"], label["seed"])
        fields = label | {"form": form, "made": "temporal" if form else "painted"}
        glitch, last = Glitch.model_validate(fields), events[-1] if events else None
        painted = last and last.made == glitch.made == "painted"
        if last and painted and (member in members or glitch.start_s <= last.end_s):
            joined = {"end_s": max(last.end_s, glitch.end_s), "area": max(last.area, glitch.area)}
            events[-1] = last.model_copy(update=joined)
            members.add(member)
        else:
            events.append(glitch)
            members = {member}
    return tuple(events)


def _reading(path: Path) -> AbstractContextManager[None]:
    return reading(path, f"The labels in {path} are damaged. Make the video again, or fix them.")
