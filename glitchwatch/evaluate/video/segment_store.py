"""The folder in which segments add up. Several runs may write to it at once."""

import itertools
from collections.abc import Mapping
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.files import writing
from glitchwatch.evaluate.output import REMEDY
from glitchwatch.evaluate.video.matching import match
from glitchwatch.evaluate.video.segment import (
    PLAIN,
    PROFILED,
    Provenance,
    Segment,
    read_segment,
)
from glitchwatch.system.atomic import write_atomically

_RECORD = "stretch.json"


class SegmentStore:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._folders = root / "stretches"
        self._written: dict[Path, bytes] = {}

    def segments(self) -> list[Segment]:
        return [read_segment(path) for path in sorted(self._folders.glob(f"*/{_RECORD}"))]

    def claim(self, stem: str) -> tuple[str, int]:
        """A name that no other run has, and its number."""
        self._folders.mkdir(parents=True, exist_ok=True)
        for number in itertools.count():
            try:
                (self._folders / (name := f"{stem}-{number:03}")).mkdir()
            except FileExistsError:
                continue
            break
        return name, number

    def picture(self, segment: Segment, name: str) -> Path:
        return self._folders / Path(segment.name).name / Path(name).name

    def save(self, segment: Segment, pictures: Mapping[str, bytes]) -> None:
        """Replaces what was saved of it before. Only the pictures of mistakes are kept."""
        folder = self._folders / segment.name
        wanted = {folder / name: pictures[name] for name in _mistakes(segment) if name}
        with writing(folder, REMEDY):
            for path, jpeg in wanted.items():
                if self._written.get(path) is not jpeg:
                    write_atomically(path, jpeg)
            write_atomically(folder / _RECORD, segment.model_dump_json(indent=1).encode())
            for path in set(folder.glob("*.jpg")) - wanted.keys():
                path.unlink()
        self._written = wanted

    def check_can_add(self, game: str, setting: Provenance) -> None:
        """Figures from two models, or two profiles of a game, would describe neither."""
        for segment in self.segments():
            old = segment.setting
            profiles = {old.profile_sha256, setting.profile_sha256} - {None}
            if old.model_sha256 != setting.model_sha256:
                other = f"another model ({old.model}, {old.model_sha256[:8]})"
            elif segment.game == game and len(profiles) > 1:
                other = f"another profile of {game}"
            else:
                continue
            raise GlitchwatchError(
                f"{self.root} holds play that was judged with {other}. Give another --out."
            )


def _mistakes(segment: Segment) -> set[str | None]:
    names: set[str | None] = set()
    for judge in {PLAIN, PROFILED} & segment.alarms.keys():
        outcome = match(segment.glitches, segment.alarms[judge])
        names |= {
            name for detection in outcome.false for name in (detection.picture, detection.before)
        }
        pairs = zip(segment.glitches, outcome.found, strict=True)
        names |= {glitch.picture for glitch, found in pairs if found is None}
    return names
