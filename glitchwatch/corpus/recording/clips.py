"""Smooth, lossless video of a stepped game, with renderer faults at labelled times."""

import json
import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import av

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Pixels
from glitchwatch.core.text import printable
from glitchwatch.corpus.files import writing
from glitchwatch.corpus.games.launch import check_machine, install
from glitchwatch.corpus.games.recipe import Recipe, Scene
from glitchwatch.corpus.games.stepper import Stepper, built_injector, stepped_game
from glitchwatch.corpus.manifest import FAULT_KINDS
from glitchwatch.corpus.outcome import interruptible
from glitchwatch.corpus.recording.faults import ONE_FRAME_FAULTS, CleanPair, FaultyFrame
from glitchwatch.system.atomic import write_atomically_with

FORMAT = 1
FPS = 30
MIN_AREA = 0.05
_TRIES = 12


@dataclass(frozen=True, slots=True)
class Label:
    name: str
    kind: str
    start_s: float
    end_s: float
    area: float  # at the start


@dataclass(frozen=True, slots=True, eq=False)
class VisibleFault:
    name: str
    seed: int
    area: float
    pixels: Pixels


def visible_fault(
    game: Stepper, rng: random.Random, names: Sequence[str] = ONE_FRAME_FAULTS
) -> VisibleFault | None:
    """Try faults on the present moment until one covers enough of it."""
    before = game.step()
    for _ in range(_TRIES):
        name, seed = rng.choice(names), rng.getrandbits(32)
        attempt, after = FaultyFrame(name, game.step(name, seed)), game.step()
        mask, before = CleanPair(before, after).mask(attempt), after
        if mask is not None and (area := round(float(mask.mean()), 3)) >= MIN_AREA:
            return VisibleFault(name, seed, area, attempt.pixels)
    return None


def make_clip(
    recipe: Recipe, scene: Scene, path: Path, seconds: float, fault_every_s: float | None, seed: int
) -> None:
    _check_clip(scene, path, fault_every_s)
    check_machine()
    with interruptible("No video was written."), built_injector() as injector:
        install(recipe.packages)
        with stepped_game(recipe, scene, injector) as game:
            rng = random.Random(seed)
            labels = record_clip(game, scene.play, path, seconds, fault_every_s, rng, recipe.name)
    print(f"Wrote {printable(str(path))}. Labelled faults: {len(labels)}.")


def _check_clip(scene: Scene, path: Path, fault_every_s: float | None) -> None:
    """Refuse now what would otherwise fail after the game has loaded."""
    if not scene.faults:
        raise GlitchwatchError(
            "This scene cannot be stepped: its recipe does not say `faults = true`. "
            "Choose another, or capture it live from `glitchwatch corpus play`."
        )
    if path.suffix.lower() != ".mkv":
        raise GlitchwatchError(f"{path} does not end in .mkv. The video is Matroska: name it so.")
    if fault_every_s is not None and fault_every_s < 2:
        raise GlitchwatchError("A fault lasts 1 s, so give --fault-every 2s or more.")
    for taken in (path, path.with_suffix(".json")):
        if taken.exists():
            raise GlitchwatchError(f"{taken} exists. Remove it, or choose another name.")


def record_clip(
    game: Stepper,
    moves: Sequence[str],
    path: Path,
    seconds: float,
    fault_every_s: float | None,
    rng: random.Random,
    game_name: str = "",
) -> list[Label]:
    """Write the video, and its labels beside it as .json. A fault lasts one second."""
    labels: list[Label] = []

    def write(draft: Path) -> None:
        with draft.open("wb") as file, av.open(file, "w", format="matroska") as container:
            writer = _ClipWriter(game, container, max(1, round(seconds * FPS)), fault_every_s, rng)
            while not writer.is_full:
                if moves:
                    game.screen.act(rng.choice(moves), writer.record)
                writer.record(0.1)
            writer.flush()
        labels.extend(writer.labels)
        stored = {"format": FORMAT, "game": game_name, "labels": list(map(asdict, labels))}
        path.with_suffix(".json").write_text(json.dumps(stored, indent=1), encoding="utf-8")

    with writing(path):
        write_atomically_with(path, write)
    return labels


class _ClipWriter:
    def __init__(
        self,
        game: Stepper,
        container: av.container.OutputContainer,
        frames: int,
        fault_every_s: float | None,
        rng: random.Random,
    ) -> None:
        self.labels: list[Label] = []
        self._game, self._container, self._frames, self._rng = game, container, frames, rng
        self._period = round(fault_every_s * FPS) if fault_every_s else 0
        self._written = self._fault_ends = self._seed = 0
        stream = container.add_stream("libx264rgb", FPS, {"qp": "0", "preset": "ultrafast"})
        assert isinstance(stream, av.VideoStream)
        stream.height, stream.width = game.step().shape[:2]
        stream.pix_fmt = "rgb24"
        self._stream = stream

    @property
    def is_full(self) -> bool:
        return self._written >= self._frames

    def record(self, seconds: float) -> None:
        for _ in range(min(round(seconds * FPS), self._frames - self._written)):
            if self._period and self._written % self._period == self._period // 2:
                self._start_fault()
            fault = self.labels[-1].name if self._written < self._fault_ends else None
            self._write(self._game.step(fault, self._seed, 1 / FPS))

    def flush(self) -> None:
        self._container.mux(self._stream.encode(None))

    def _write(self, pixels: Pixels) -> None:
        frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
        frame.pts, self._written = self._written, self._written + 1
        self._container.mux(self._stream.encode(frame))

    def _start_fault(self) -> None:
        if fault := visible_fault(self._game, self._rng):
            self._seed, self._fault_ends = fault.seed, min(self._written + FPS, self._frames)
            start_s, end_s = round(self._written / FPS, 3), round(self._fault_ends / FPS, 3)
            kind = FAULT_KINDS[fault.name]
            self.labels.append(Label(fault.name, kind, start_s, end_s, fault.area))
