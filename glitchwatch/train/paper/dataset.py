"""Paints a corpus's stills and keeps their features. A still is used clean and glitched."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Pixels
from glitchwatch.core.kinds import PAPER_KINDS
from glitchwatch.corpus.manifest import MANIFEST, Game, Still, read_rgb
from glitchwatch.corpus.samples import tearing_partner
from glitchwatch.detectors.paper.front_end import model_inputs
from glitchwatch.glitchify import paint
from glitchwatch.train.paper.cache import Arrays, cached, digest

CLEAN = "clean"

_STILLS_PER_FILE = 30  # the most work that an interruption loses
_TRIES = 3  # to paint a glitch that can be seen
_LABELS = "game", "still", "kind", "turn"


@dataclass(frozen=True, slots=True)
class Samples:
    """One row a frame."""

    features: Arrays
    game: NDArray[np.str_]
    still: NDArray[np.int64]  # a random number, shared by the frames made from one still
    kind: NDArray[np.str_]
    turn: NDArray[np.int64]  # 0 for the clean frame, then 1, 2... for the glitches painted on it

    @property
    def glitched(self) -> NDArray[np.bool_]:
        return self.turn > 0

    def where(self, chosen: NDArray[np.bool_]) -> "Samples":
        features = {name: rows[chosen] for name, rows in self.features.items()}
        return Samples(features, *(getattr(self, label)[chosen] for label in _LABELS))

    def with_twins(self, chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """These glitched rows and their stills' clean ones: balanced, at one glitch a still."""
        return chosen | (~self.glitched & np.isin(self.still, self.still[chosen]))

    def part(self, parts: int) -> NDArray[np.intp]:
        """For each row, which of so many equal parts its still is dealt to, game by game."""
        order = np.empty(len(self.still), np.intp)
        for game in np.unique(self.game):
            rows = self.game == game
            order[rows] = np.unique(self.still[rows], return_inverse=True)[1]
        return order % parts

    def key(self) -> str:
        return digest(self.still, self.kind, *self.features.values())


def check_readable(games: Sequence[Game]) -> None:
    """Fail now on a missing file, rather than when its turn comes."""
    for game in games:
        _stamps(game)


def load_samples(
    games: Sequence[Game], glitches: int, seed: int, folder: Path, advance: Callable[[int], None]
) -> Samples:
    """Each still clean, and with so many kinds of glitch in turn. `advance` counts stills done."""
    method, parts = _fingerprint(), []
    for game in games:
        stamps = _stamps(game)
        for start in range(0, len(game.stills), _STILLS_PER_FILE):
            chunk = _Chunk(game, start, glitches, seed)
            key = digest(method, game.name, stamps, chunk.indices, glitches, seed)
            parts.append(cached(folder, key, chunk.compute))
            advance(len(chunk.indices))
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    labels = [columns.pop(label) for label in _LABELS]
    return Samples(columns, *labels)


@dataclass(frozen=True, slots=True)
class _Chunk:
    game: Game
    start: int
    glitches: int
    seed: int

    @property
    def indices(self) -> range:
        return range(self.start, min(self.start + _STILLS_PER_FILE, len(self.game.stills)))

    def compute(self) -> Arrays:
        rows = [row for index in self.indices for row in self._rows(index)]
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}

    def _rows(self, index: int) -> Iterator[dict[str, object]]:
        still = self.game.stills[index]
        picture = read_rgb(still.path)
        labels = {"game": self.game.name, "still": self._number(index)}
        yield {**model_inputs(picture), **labels, "kind": CLEAN, "turn": 0}
        for turn in range(1, self.glitches + 1):
            # Steps of three reach all ten kinds, and keep one still's kinds different.
            kind = PAPER_KINDS[(self._number() + index + 3 * turn) % len(PAPER_KINDS)]
            glitched = self._painted(still, picture, kind, self._number(index, turn))
            if glitched is not None:
                yield {**model_inputs(glitched), **labels, "kind": kind, "turn": turn}

    def _painted(self, still: Still, picture: Pixels, kind: str, seed: int) -> Pixels | None:
        """None if no glitch shows, as when a motionless scene is torn."""
        other = None
        if kind == "tearing" and (partner := tearing_partner(self.game, still)):
            other = read_rgb(partner.path)
            other = other if other.shape == picture.shape else None
        for attempt in range(_TRIES):
            painted = paint(picture, kind, seed + attempt, preset="paper", other=other)
            if painted.visible:
                return painted.pixels
        return None

    def _number(self, *parts: int) -> int:
        return int(digest(self.seed, self.game.name, *parts)[:15], 16)


def _stamps(game: Game) -> list[tuple[object, ...]]:
    try:
        found = [(still, still.path.stat()) for still in game.stills]
    except OSError as error:
        raise GlitchwatchError(
            f"Cannot read {error.filename}, a still of {game.name}: {error.strerror}. "
            f"Restore it, or take it out of {MANIFEST}."
        ) from error
    return [(s.path.name, s.scene, s.time_s, stat.st_size, stat.st_mtime_ns) for s, stat in found]


def _fingerprint() -> str:
    """Changes when the painters or the front end give other results, as after an upgrade."""
    probe = np.random.default_rng(0).integers(0, 256, (90, 160, 3), np.uint8)
    painted = [paint(probe, kind, 0, preset="paper").pixels for kind in PAPER_KINDS]
    # Floats are summed up coarsely, as their last bit can differ from one run to the next.
    sizes = [(a.shape, f"{np.abs(a).mean():.3g}") for a in model_inputs(probe).values()]
    return digest(*painted, sizes)
