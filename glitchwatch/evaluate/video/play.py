"""Judges games as they are played. No footage is stored."""

import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import NS_PER_S, Frame, Pixels
from glitchwatch.corpus.games.launch import GameEnded, install
from glitchwatch.corpus.games.recipe import Recipe, Scene
from glitchwatch.corpus.games.rotation import MIN_PLAY_S, play_in_turn
from glitchwatch.corpus.games.script import Phase, film, pause_spans, script, ticks
from glitchwatch.corpus.games.stepper import PacedGame, paced_game
from glitchwatch.corpus.recording.staging import GlitchStager
from glitchwatch.evaluate.video.models import Models
from glitchwatch.evaluate.video.scanner import SegmentScanner
from glitchwatch.evaluate.video.segment import Segment
from glitchwatch.evaluate.video.segment_store import SegmentStore

_SEGMENT_S = 60.0, 300.0  # the least and the most from one launch
_SAVE_EVERY_S = 60.0  # of the wall clock


@dataclass(frozen=True, slots=True)
class PlayOptions:
    duration_s: float  # for each game, counting what the store already has
    staged: bool
    fps: int
    seed: int


def play_games(
    recipes: Sequence[Recipe],
    models: Mapping[str, Models],
    options: PlayOptions,
    store: SegmentStore,
    report: Callable[[str], None],
) -> list[str]:
    """Returns the names of the games that were given up."""
    for recipe in recipes:
        store.check_can_add(recipe.name, models[recipe.name].setting)

    def left_s(recipe: Recipe) -> float:
        mine = (
            s for s in store.segments() if (s.game, s.labelled) == (recipe.name, options.staged)
        )
        return options.duration_s - sum(segment.duration_s for segment in mine)

    def launch(recipe: Recipe, injector: Path) -> str:
        _Launch(recipe, models[recipe.name], options, store, report).play(injector, left_s(recipe))
        return ""  # it has reported its own progress

    given_up = []
    for outcome in play_in_turn(recipes, left_s, launch):
        if outcome.text:
            report(f"{outcome.subject}: {outcome.text}")
        if outcome.failed:
            given_up.append(outcome.subject)
    return given_up


class _Launch:
    """One launch of one scene."""

    def __init__(
        self,
        recipe: Recipe,
        models: Models,
        options: PlayOptions,
        store: SegmentStore,
        report: Callable[[str], None],
    ) -> None:
        self.name, number = store.claim(f"{recipe.name}-{'staged' if options.staged else 'clean'}")
        self._recipe, self._options, self._store, self._report = recipe, options, store, report
        self._scene: Scene = recipe.scenes[number % len(recipe.scenes)]
        self._rng = random.Random(f"{options.seed} {self.name}")
        self._scanner = SegmentScanner(models)
        self._stage: GlitchStager | None = None
        self._phases: list[Phase] = []
        self._last_complete: Segment | None = None  # as it was before the staged glitch now in hand

    def play(self, injector: Path, left_s: float) -> None:
        share_s = self._options.duration_s / len(self._recipe.scenes)
        length_s = min(left_s, max(_SEGMENT_S[0], min(_SEGMENT_S[1], share_s)))
        install(self._recipe.packages)
        with paced_game(self._recipe, self._scene, injector) as game:
            try:
                self._watch(game, length_s)
            except GameEnded as ending:  # as it does at the end of a level
                if self._phases.count(Phase.PLAY) < MIN_PLAY_S * self._options.fps:
                    raise
                self._report(f"{self.name}: {ending}")
            if self._stage is None or self._stage.is_settled:
                self._scanner.finish()
                self._save(self._segment(game))
            elif self._last_complete:
                self._save(self._last_complete)
            else:
                raise GlitchwatchError("It ended before its first glitch was over.")

    def _watch(self, game: PacedGame, length_s: float) -> None:
        fps, scanner = self._options.fps, self._scanner
        if self._options.staged:
            rng = random.Random(self._rng.random())
            self._stage = GlitchStager(game, self._scene.faults, rng, 1 / fps, scanner.keep_picture)
        stage, saved_at = self._stage, time.monotonic()
        pause = () if stage else self._recipe.pause
        phases = ticks(script(game.screen, self._scene, pause, self._rng), fps)

        def draw() -> Pixels:
            return stage.draw() if stage else game.step(seconds=1 / fps)

        for tick, (phase, picture) in enumerate(film(game, phases, fps, draw)):
            self._phases.append(phase)
            continues = (tick + 1) / fps < length_s
            may_start = continues and phase is Phase.PLAY
            shown = stage.show(picture, tick / fps, may_start) if stage else picture
            if shown is not None:
                scanner.add(Frame(shown, round(tick * NS_PER_S / fps), scanner.frames))
            if stage and not stage.is_settled:
                continue
            if not continues:
                return
            if stage and len(stage.glitches) > len(
                self._last_complete.glitches if self._last_complete else ()
            ):
                self._last_complete = self._segment(game)
            if phase is not Phase.LOADING and time.monotonic() - saved_at > _SAVE_EVERY_S:
                self._save(self._segment(game))
                saved_at = time.monotonic()

    def _save(self, segment: Segment) -> None:
        self._store.save(segment, self._scanner.pictures)
        cost = segment.cpu_s / max(segment.duration_s, 1e-3)
        self._report(
            f"{self.name}: {segment.duration_s:.0f} s, at {cost:.1f} core-seconds a second"
        )

    def _segment(self, game: PacedGame) -> Segment:
        fps = self._options.fps
        return self._scanner.segment(
            self._stage.glitches if self._stage else (),
            game.cpu_s,
            name=self.name,
            game=self._recipe.name,
            source=self._scene.name,
            labelled=self._options.staged,
            loading_s=round(self._phases.count(Phase.LOADING) / fps, 3),
            pauses_s=pause_spans(self._phases, fps),
        )
