"""Plays a scene on a paced game, from its loading screen on, with a visit to its menu at times."""

import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto

from glitchwatch.core.frame import Pixels
from glitchwatch.corpus.games.recipe import Scene
from glitchwatch.corpus.games.screen import Screen
from glitchwatch.corpus.games.stepper import PacedGame
from glitchwatch.glitchify.temporal.history import History

_BETWEEN_PAUSES_S, _PAUSE_S = (80, 140), (4, 8)
_BETWEEN_MOVES_S = 0.05
_LOADING_CPU_S = 2.0  # more than any one frame of play takes to draw
_LONGEST_LOADING_S = 10.0  # or a slow machine would pad the footage with stills


class Phase(Enum):
    LOADING = auto()  # the scene's setup: loading screens, and the menus on the way in
    PLAY = auto()
    PAUSE = auto()


def script(
    screen: Screen,
    scene: Scene,
    pause: Sequence[str],
    rng: random.Random,
    first_pause_s: float | None = None,
) -> Iterator[tuple[Phase, float]]:
    """Sends the keys, for ever, yielding the seconds that must pass between them."""

    def steps(phase: Phase, *steps: str) -> Iterator[tuple[Phase, float]]:
        return ((phase, seconds) for step in steps for seconds in screen.waits(step))

    yield from steps(Phase.LOADING, *scene.setup)
    while True:
        left_s, first_pause_s = first_pause_s or rng.uniform(*_BETWEEN_PAUSES_S), None
        while left_s > 0:
            move = rng.choice(scene.play or ["wait 1"])
            for phase, seconds in steps(Phase.PLAY, move, f"wait {_BETWEEN_MOVES_S}"):
                left_s -= seconds
                yield phase, seconds
        if pause:
            rest = f"wait {rng.uniform(*_PAUSE_S)}"
            yield from steps(Phase.PAUSE, pause[0], rest, pause[1], "wait 0.3")


def ticks(waits: Iterable[tuple[Phase, float]], fps: float) -> Iterator[Phase]:
    owed = 0.0
    for phase, seconds in waits:
        whole, owed = divmod(owed + seconds * fps, 1)
        yield from itertools.repeat(phase, int(whole))


def pause_spans(phases: Iterable[Phase], fps: float) -> tuple[tuple[float, float], ...]:
    """When each pause began and ended, in seconds."""
    tick, spans = 0, []
    for phase, run in itertools.groupby(phases):
        start, tick = tick, tick + len(list(run))
        if phase is Phase.PAUSE:
            spans.append((round(start / fps, 3), round(tick / fps, 3)))
    return tuple(spans)


def film(
    game: PacedGame, phases: Iterable[Phase], fps: float, draw: Callable[[], Pixels]
) -> Iterator[tuple[Phase, Pixels]]:
    """A picture for each tick. `draw` steps the game by one.

    Loading would take no time on the game's clock. So that its screen stays on show as it does for
    a player, the processor time of a long piece of work counts during the setup.
    """
    history, shown, count = History(), None, 0
    for phase in phases:
        before_s = game.cpu_s
        picture = draw()
        if phase is Phase.LOADING:
            work_s = game.cpu_s - before_s
            if shown is not None and work_s > _LOADING_CPU_S and not history.is_moving:
                yield from [(phase, shown)] * round(min(work_s, _LONGEST_LOADING_S) * fps)
            shown, count = picture, count + 1
            history.add(picture, count / fps)
        yield phase, picture
