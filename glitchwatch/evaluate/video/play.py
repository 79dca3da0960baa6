"""Judges games as they are played. No footage is stored."""

import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import NS_PER_S, Frame, Pixels
from glitchwatch.corpus.launch import GameEnded, install
from glitchwatch.corpus.recipe import Recipe, Scene
from glitchwatch.corpus.rotation import MIN_PLAY_S, play_in_turn
from glitchwatch.corpus.script import Phase, film, pause_spans, script, ticks
from glitchwatch.corpus.staging import Stage
from glitchwatch.corpus.stepper import PacedGame, paced_game
from glitchwatch.evaluate.video.judges import Judges
from glitchwatch.evaluate.video.ledger import Ledger
from glitchwatch.evaluate.video.stretch import Stretch
from glitchwatch.evaluate.video.viewing import Viewing

_STRETCH_S = 60.0, 300.0  # the least and the most from one launch
_SAVE_EVERY_S = 60.0  # of the wall clock


@dataclass(frozen=True, slots=True)
class Order:
    duration_s: float  # for each game, counting what the ledger already has
    staged: bool
    fps: int
    seed: int


def play_games(
    recipes: Sequence[Recipe],
    judges: Mapping[str, Judges],
    order: Order,
    ledger: Ledger,
    tell: Callable[[str], None],
) -> list[str]:
    """Returns the names of the games that were given up."""
    for recipe in recipes:
        ledger.check_can_add(recipe.name, judges[recipe.name].setting)

    def left_s(recipe: Recipe) -> float:
        mine = (
            s for s in ledger.stretches() if (s.game, s.labelled) == (recipe.name, order.staged)
        )
        return order.duration_s - sum(stretch.duration_s for stretch in mine)

    def launch(recipe: Recipe, injector: Path) -> str:
        _Take(recipe, judges[recipe.name], order, ledger, tell).play(injector, left_s(recipe))
        return ""  # it has reported its own progress

    given_up = []
    for outcome in play_in_turn(recipes, left_s, launch):
        if outcome.text:
            tell(f"{outcome.subject}: {outcome.text}")
        if outcome.failed:
            given_up.append(outcome.subject)
    return given_up


class _Take:
    """One launch of one scene."""

    def __init__(
        self,
        recipe: Recipe,
        judges: Judges,
        order: Order,
        ledger: Ledger,
        tell: Callable[[str], None],
    ) -> None:
        self.name, number = ledger.claim(f"{recipe.name}-{'staged' if order.staged else 'clean'}")
        self._recipe, self._order, self._ledger, self._tell = recipe, order, ledger, tell
        self._scene: Scene = recipe.scenes[number % len(recipe.scenes)]
        self._rng = random.Random(f"{order.seed} {self.name}")
        self._viewing = Viewing(judges)
        self._stage: Stage | None = None
        self._phases: list[Phase] = []
        self._settled: Stretch | None = None  # as it was before the staged glitch now in hand

    def play(self, injector: Path, left_s: float) -> None:
        share_s = self._order.duration_s / len(self._recipe.scenes)
        length_s = min(left_s, max(_STRETCH_S[0], min(_STRETCH_S[1], share_s)))
        install(self._recipe.packages)
        with paced_game(self._recipe, self._scene, injector) as game:
            try:
                self._watch(game, length_s)
            except GameEnded as ending:  # as it does at the end of a level
                if self._phases.count(Phase.PLAY) < MIN_PLAY_S * self._order.fps:
                    raise
                self._tell(f"{self.name}: {ending}")
            if self._stage is None or self._stage.is_settled:
                self._viewing.finish()
                self._save(self._stretch(game))
            elif self._settled:
                self._save(self._settled)
            else:
                raise GlitchwatchError("It ended before its first glitch was over.")

    def _watch(self, game: PacedGame, length_s: float) -> None:
        fps, viewing = self._order.fps, self._viewing
        if self._order.staged:
            rng = random.Random(self._rng.random())
            self._stage = Stage(game, self._scene.faults, rng, 1 / fps, viewing.keep_picture)
        stage, saved_at = self._stage, time.monotonic()
        pause = () if stage else self._recipe.pause
        phases = ticks(script(game.screen, self._scene, pause, self._rng), fps)

        def draw() -> Pixels:
            return stage.draw() if stage else game.step(seconds=1 / fps)

        for tick, (phase, picture) in enumerate(film(game, phases, fps, draw)):
            self._phases.append(phase)
            goes_on = (tick + 1) / fps < length_s
            may_start = goes_on and phase is Phase.PLAY
            shown = stage.show(picture, tick / fps, may_start) if stage else picture
            if shown is not None:
                viewing.add(Frame(shown, round(tick * NS_PER_S / fps), viewing.frames))
            if stage and not stage.is_settled:
                continue
            if not goes_on:
                return
            if stage and len(stage.glitches) > len(self._settled.glitches if self._settled else ()):
                self._settled = self._stretch(game)
            if phase is not Phase.LOADING and time.monotonic() - saved_at > _SAVE_EVERY_S:
                self._save(self._stretch(game))
                saved_at = time.monotonic()

    def _save(self, stretch: Stretch) -> None:
        self._ledger.save(stretch, self._viewing.pictures)
        cost = stretch.cpu_s / max(stretch.duration_s, 1e-3)
        self._tell(f"{self.name}: {stretch.duration_s:.0f} s, at {cost:.1f} core-seconds a second")

    def _stretch(self, game: PacedGame) -> Stretch:
        fps = self._order.fps
        return self._viewing.stretch(
            self._stage.glitches if self._stage else (),
            game.cpu_s,
            name=self.name,
            game=self._recipe.name,
            source=self._scene.name,
            labelled=self._order.staged,
            loading_s=round(self._phases.count(Phase.LOADING) / fps, 3),
            pauses_s=pause_spans(self._phases, fps),
        )
