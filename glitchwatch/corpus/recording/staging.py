"""Stages labelled glitches of every sort in a game as it is played."""

import math
import random
from collections.abc import Callable
from typing import Literal

from glitchwatch.core.frame import Pixels
from glitchwatch.core.kinds import BLACK_SCREEN, FREEZE, HITCH, SINGLE_FRAME_KINDS, TEARING
from glitchwatch.corpus.games.stepper import PacedGame
from glitchwatch.corpus.labels import FLICKERING, Glitch
from glitchwatch.corpus.manifest import EVERY_FAULT, HELD_OUT_FAULTS
from glitchwatch.corpus.recording.clips import MIN_AREA, visible_fault
from glitchwatch.corpus.recording.faults import ONE_FRAME_FAULTS, CleanPair, FaultyFrame
from glitchwatch.glitchify.batch.layers import GlitchChooser, paint_layers
from glitchwatch.glitchify.batch.options import PaintOptions
from glitchwatch.glitchify.temporal.effects import EFFECTS, EffectRequest, longest_s, start
from glitchwatch.glitchify.temporal.episode import Episode, GlitchedFrame
from glitchwatch.glitchify.temporal.history import History
from glitchwatch.glitchify.temporal.shuffled_queue import ShuffledQueue

_PAINTED, _PAINTED_FRAME, _FAULT, _FAULT_FRAME = "painted", "painted_frame", "fault", "fault_frame"
_LASTING, _HELD_OUT, _FLICKERING = "lasting", "held_out", "flickering"
_FAULT_CHOICES = _FAULT, _FAULT, _FAULT_FRAME, _LASTING, _HELD_OUT, _FLICKERING
_LASTING_S = 10.5, 12.0
_CHECK_EVERY_S = 0.3  # whether a lasting fault is still in view
_PAINTED_KINDS = tuple(kind for kind in SINGLE_FRAME_KINDS if kind != TEARING)
_GAP_S = 3.0, 4.5  # in which the incident for one glitch ends before the next
_RETRY_S = 0.5
_SETTLING_S = 0.2  # engines that cull by the last frame's results need a few to settle
_HIDES_GAME = (FREEZE, HITCH, BLACK_SCREEN)


class GlitchStager:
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
        choices = [*EFFECTS, *[_PAINTED, _PAINTED_FRAME] * 2]
        self._queue = ShuffledQueue(choices + list(_FAULT_CHOICES if faults else [_LASTING]), rng)
        seed = rng.getrandbits(31)
        self._options = PaintOptions(kinds=_PAINTED_KINDS, seed=seed)
        self._choosers = {
            _PAINTED: GlitchChooser(self._options, _PAINTED),
            _PAINTED_FRAME: GlitchChooser(
                PaintOptions(kinds=_PAINTED_KINDS, seed=seed, min_area=MIN_AREA), _PAINTED_FRAME
            ),
        }
        if not faults:
            self._choosers[_LASTING] = GlitchChooser(self._options, _LASTING)
        self._history = History()
        self._episode: Episode | None = None
        self._choice = ""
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
        hidden = episode and episode.kind in _HIDES_GAME and next_s < episode.end_s - _SETTLING_S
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
        if self._choice == _FLICKERING and self._rng.random() < 0.5:
            return self._game.step(seconds=self._tick_s)
        picture = self._game.step(name, seed, self._tick_s)
        if self._choice == _LASTING and self._now_s >= self._check_s:
            self._check_s, clean = self._now_s + _CHECK_EVERY_S, self._game.step()
            if CleanPair(clean, self._game.step()).mask(FaultyFrame(name, picture)) is None:
                episode.end_s = self._now_s + 2 * self._tick_s  # or it would come back unlabelled
        return picture

    def _start(self, picture: Pixels) -> GlitchedFrame | None:
        self._due_s = self._now_s + _RETRY_S
        for choice in self._queue.candidates():
            self._episode, first = self._try(choice, picture)
            # Looking for a fault costs many frames, so do not try again at once.
            if first or choice in _FAULT_CHOICES:
                self._queue.remove(choice)
                break
        if first is None or first.pixels is None:
            self._episode = None
            return None
        self._choice = choice
        self._picture_name = self._keep_picture(f"glitch-{len(self.glitches)}.jpg", first.pixels)
        return first

    def _try(self, choice: str, picture: Pixels) -> tuple[Episode | None, GlitchedFrame | None]:
        if choice in EFFECTS:
            request = EffectRequest(
                choice, self._rng.getrandbits(31), room_s=longest_s(choice, None)
            )
            started = start(request, picture, self._now_s, self._history)
            return (started.episode, started.first) if started else (None, None)
        frames = 1 if choice in (_PAINTED_FRAME, _FAULT_FRAME) else math.inf
        length_s = self._rng.uniform(*_LASTING_S) if choice == _LASTING else 1.0
        names = tuple(HELD_OUT_FAULTS) if choice == _HELD_OUT else ONE_FRAME_FAULTS
        if choice in self._choosers:
            episode = self._painted(self._choosers[choice], picture, length_s, frames)
        elif fault := visible_fault(self._game, self._rng, names):
            self._fault, picture = (fault.name, fault.seed), fault.pixels
            kind, area = EVERY_FAULT[fault.name], fault.area
            form = FLICKERING + fault.name if choice == _FLICKERING else fault.name
            episode = Episode(
                kind, form, lambda p: GlitchedFrame(p, area), self._now_s, length_s, frames
            )
        else:
            episode = None
        return episode, episode.show(picture, self._now_s) if episode else None

    def _painted(
        self, chooser: GlitchChooser, anchor: Pixels, length_s: float, frames: float
    ) -> Episode | None:
        glitches = list(chooser.choose(anchor, lambda: None))

        def apply(picture: Pixels) -> GlitchedFrame | None:
            layers = paint_layers(picture, glitches, self._options, lambda: None, anchor)
            return next((GlitchedFrame(each.pixels, each.area) for each in layers.values()), None)

        if not glitches:
            return None
        return Episode(glitches[0].kind, "", apply, self._now_s, length_s, frames)

    def _end(self, episode: Episode, picture: Pixels) -> None:
        if seen := episode.finish(picture, self._now_s):
            made: Literal["fault", "painted"] = "fault" if self._fault else "painted"
            self.glitches.append(
                Glitch(
                    kind=seen.kind,
                    made="temporal" if self._choice in EFFECTS else made,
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
