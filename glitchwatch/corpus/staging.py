"""Stages labelled glitches of every sort in a game as it is played."""

import math
import random
from collections.abc import Callable
from typing import Literal

from glitchwatch.core.frame import Pixels
from glitchwatch.core.kinds import BLACK_SCREEN, FREEZE, HITCH, SINGLE_FRAME_KINDS, TEARING
from glitchwatch.corpus.clips import MIN_AREA, visible_fault
from glitchwatch.corpus.faults import CANDIDATES, Attempt, Moment
from glitchwatch.corpus.labels import FLICKERING, Glitch
from glitchwatch.corpus.manifest import EVERY_FAULT, HELD_OUT_FAULTS
from glitchwatch.corpus.stepper import PacedGame
from glitchwatch.glitchify.batch.layers import Chooser, paint_layers
from glitchwatch.glitchify.batch.recipe import Recipe
from glitchwatch.glitchify.temporal.deck import Deck
from glitchwatch.glitchify.temporal.episode import Episode, Shown
from glitchwatch.glitchify.temporal.history import History
from glitchwatch.glitchify.temporal.starting import EFFECTS, Wish, longest_s, start

_PAINTED, _PAINTED_FRAME, _FAULT, _FAULT_FRAME = "painted", "painted_frame", "fault", "fault_frame"
_LASTING, _HELD_OUT, _FLICKERING = "lasting", "held_out", "flickering"
_FAULT_CARDS = _FAULT, _FAULT, _FAULT_FRAME, _LASTING, _HELD_OUT, _FLICKERING
_LASTING_S = 10.5, 12.0
_CHECK_EVERY_S = 0.3  # whether a lasting fault is still in view
_PAINTED_KINDS = tuple(kind for kind in SINGLE_FRAME_KINDS if kind != TEARING)
_GAP_S = 3.0, 4.5  # in which the incident for one glitch ends before the next
_RETRY_S = 0.5
_SETTLING_S = 0.2  # engines that cull by the last frame's results need a few to settle
_HIDING = (FREEZE, HITCH, BLACK_SCREEN)


class Stage:
    """For each tick, call `draw`, and then `show` with what it gave."""

    def __init__(
        self,
        game: PacedGame,
        faults: bool,
        rng: random.Random,
        tick_s: float,
        keep_picture: Callable[[str, Pixels], str | None] = lambda _name, _pixels: None,
    ) -> None:
        self.glitches: list[Glitch] = []
        self._game, self._rng, self._tick_s, self._keep_picture = game, rng, tick_s, keep_picture
        cards = [*EFFECTS, *[_PAINTED, _PAINTED_FRAME] * 2]
        self._deck = Deck(cards + list(_FAULT_CARDS if faults else [_LASTING]), rng)
        seed = rng.getrandbits(31)
        self._recipe = Recipe(kinds=_PAINTED_KINDS, seed=seed)
        self._choosers = {
            _PAINTED: Chooser(self._recipe, _PAINTED),
            _PAINTED_FRAME: Chooser(
                Recipe(kinds=_PAINTED_KINDS, seed=seed, min_area=MIN_AREA), _PAINTED_FRAME
            ),
        }
        if not faults:
            self._choosers[_LASTING] = Chooser(self._recipe, _LASTING)
        self._history = History()
        self._episode: Episode | None = None
        self._card = ""
        self._picture_name: str | None = None
        self._fault: tuple[str, int] | None = None
        self._latest: Pixels | None = None
        self._now_s = self._due_s = self._settled_s = self._check_s = 0.0

    @property
    def is_settled(self) -> bool:
        """Whether every glitch so far has had its time to be reported."""
        return self._episode is None and self._now_s >= self._settled_s

    def draw(self) -> Pixels:
        episode, next_s = self._episode, self._now_s + self._tick_s
        if episode and self._fault and not episode.is_over(next_s):
            return self._draw_fault(episode, *self._fault)
        hidden = episode and episode.kind in _HIDING and next_s < episode.end_s - _SETTLING_S
        if hidden and self._latest is not None:
            self._game.skip(self._tick_s)
            return self._latest
        return self._game.step(seconds=self._tick_s)

    def show(self, picture: Pixels, time_s: float, may_start: bool) -> Pixels | None:
        """None if the stream has no frame at this time."""
        self._now_s, self._latest = time_s, picture
        self._history.add(picture, time_s)
        shown = None
        if self._episode and not self._episode.is_over(time_s):
            shown = self._episode.show(picture, time_s)
        elif self._episode:
            self._end(self._episode, picture)
        elif not may_start:
            self._due_s = time_s + self._rng.uniform(*_GAP_S) / 2
        elif time_s >= self._due_s:
            shown = self._start(picture)
        return shown.pixels if shown else picture

    def _draw_fault(self, episode: Episode, name: str, seed: int) -> Pixels:
        if self._card == _FLICKERING and self._rng.random() < 0.5:
            return self._game.step(seconds=self._tick_s)
        picture = self._game.step(name, seed, self._tick_s)
        if self._card == _LASTING and self._now_s >= self._check_s:
            self._check_s, clean = self._now_s + _CHECK_EVERY_S, self._game.step()
            if Moment(clean, self._game.step()).mask(Attempt(name, picture)) is None:
                episode.end_s = self._now_s + 2 * self._tick_s  # or it would come back unlabelled
        return picture

    def _start(self, picture: Pixels) -> Shown | None:
        self._due_s = self._now_s + _RETRY_S
        for card in self._deck.candidates():
            self._episode, first = self._try(card, picture)
            # Looking for a fault costs many frames, so a scene that shows none is not pressed.
            if first or card in _FAULT_CARDS:
                self._deck.played(card)
                break
        if first is None or first.pixels is None:
            self._episode = None
            return None
        self._card = card
        self._picture_name = self._keep_picture(f"glitch-{len(self.glitches)}.jpg", first.pixels)
        return first

    def _try(self, card: str, picture: Pixels) -> tuple[Episode | None, Shown | None]:
        if card in EFFECTS:
            wish = Wish(card, self._rng.getrandbits(31), room_s=longest_s(card, None))
            started = start(wish, picture, self._now_s, self._history)
            return (started.episode, started.first) if started else (None, None)
        frames = 1 if card in (_PAINTED_FRAME, _FAULT_FRAME) else math.inf
        length_s = self._rng.uniform(*_LASTING_S) if card == _LASTING else 1.0
        names = tuple(HELD_OUT_FAULTS) if card == _HELD_OUT else CANDIDATES
        if card in self._choosers:
            episode = self._painted(self._choosers[card], picture, length_s, frames)
        elif fault := visible_fault(self._game, self._rng, names):
            self._fault, picture = (fault.name, fault.seed), fault.pixels
            kind, area = EVERY_FAULT[fault.name], fault.area
            form = FLICKERING + fault.name if card == _FLICKERING else fault.name
            episode = Episode(kind, form, lambda p: Shown(p, area), self._now_s, length_s, frames)
        else:
            episode = None
        return episode, episode.show(picture, self._now_s) if episode else None

    def _painted(
        self, chooser: Chooser, anchor: Pixels, length_s: float, frames: float
    ) -> Episode | None:
        glitches = list(chooser.choose(anchor, lambda: None))

        def spoil(picture: Pixels) -> Shown | None:
            layers = paint_layers(picture, glitches, self._recipe, lambda: None, anchor)
            return next((Shown(each.pixels, each.area) for each in layers.values()), None)

        if not glitches:
            return None
        return Episode(glitches[0].kind, "", spoil, self._now_s, length_s, frames)

    def _end(self, episode: Episode, picture: Pixels) -> None:
        if seen := episode.finish(picture, self._now_s):
            made: Literal["fault", "painted"] = "fault" if self._fault else "painted"
            self.glitches.append(
                Glitch(
                    kind=seen.kind,
                    made="temporal" if self._card in EFFECTS else made,
                    start_s=round(seen.start_s, 3),
                    end_s=round(seen.end_s, 3),
                    area=seen.area,
                    form=seen.form,
                    picture=self._picture_name,
                )
            )
        self._episode = self._fault = None
        self._settled_s = self._now_s + _GAP_S[0] - _RETRY_S
        self._due_s = self._now_s + self._rng.uniform(*_GAP_S)
