"""Starts and ends the glitches of one video, and labels them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from glitchwatch.core.box import WHOLE_PICTURE
from glitchwatch.core.frame import Pixels
from glitchwatch.glitchify.batch.folder import masks_for
from glitchwatch.glitchify.batch.job import Job
from glitchwatch.glitchify.batch.layers import Glitch, Layers, OtherFrame, paint_layers, result
from glitchwatch.glitchify.batch.manifest import Appearance, Label
from glitchwatch.glitchify.painting import Painted
from glitchwatch.glitchify.temporal.effects import EffectRequest, Started, start
from glitchwatch.glitchify.temporal.episode import GlitchedFrame
from glitchwatch.glitchify.temporal.history import History
from glitchwatch.glitchify.temporal.shuffled_queue import ShuffledQueue

_ROUNDING_S = 0.001  # Matroska keeps times in milliseconds
_PAINTED = "painted"  # the choice that stands for a painter's kind
_MAX_WAIT_S = 1.5  # how long a temporal glitch waits for a scene that can show it
_RECOVERY_S = 0.25  # of good frames after a temporal glitch, without which it has no end to see


@dataclass(slots=True)
class _OpenLabel:
    severity: float
    area: float = 0.0
    frames: list[Appearance] = field(default_factory=list)


class Timeline:
    """A painted glitch's label covers only frames in a row in which it shows."""

    def __init__(self, job: Job, path: str, starts_s: Iterator[float], length_s: float) -> None:
        self._job, self._path, self._starts_s, self._length_s = job, path, starts_s, length_s
        self._next_s = next(starts_s)
        self._due_s: float | None = None  # of a glitch that has yet to start
        self._end_s = self._now_s = 0.0
        self._glitches: list[Glitch] = []
        self._anchor: Pixels | None = None
        self._open: dict[Glitch, _OpenLabel] = {}
        self._history = History()
        self._queue = ShuffledQueue(
            [*job.options.effects, *[_PAINTED] * len(job.options.kinds)], job.rng
        )
        self._effect: Started | None = None
        self._effect_frames: list[Appearance] = []
        self._labels: list[Label] = []
        self._warnings: list[str] = []
        self._began = False

    def paint(self, picture: Pixels, index: int, time_s: float, other: OtherFrame) -> Pixels | None:
        """None for a frame that the copy goes without."""
        self._now_s = time_s
        if self._job.options.effects:
            self._history.add(picture, time_s)
        if self._effect and not self._effect.episode.is_over(time_s):
            return self._show(self._effect.episode.show(picture, time_s), picture, index)
        self._end_effect(picture)
        while self._next_s <= time_s + _ROUNDING_S:
            self._due_s, self._next_s = self._next_s, next(self._starts_s, math.inf)
        layers: Layers = {}
        if self._due_s is not None:
            layers = self._start(picture, other)
        elif time_s + _ROUNDING_S < self._end_s and self._anchor is not None:
            layers = paint_layers(picture, self._glitches, self._job.options, other, self._anchor)
        self._update_labels(layers, index)
        if self._effect:
            return self._show(self._effect.first, picture, index)
        return result(picture, layers)

    def finish(self) -> tuple[tuple[Label, ...], tuple[str, ...]]:
        self._update_labels({}, 0)
        self._end_effect(None)
        if not self._began or (self._job.options.at_s and self._next_s < math.inf):
            self._warnings.append(f"It ends before {self._next_s:g} s. Give an earlier --at.")
        elif self._due_s is not None and (self._job.options.at_s or not self._labels):
            self._give_up({})
        return tuple(sorted(self._labels, key=lambda label: label.start_s)), tuple(self._warnings)

    def _start(self, picture: Pixels, other: OtherFrame) -> Layers:
        assert self._due_s is not None
        self._began = True
        layers: Layers = {}
        for choice in self._queue.candidates():
            if choice == _PAINTED:
                layers = self._start_painted(picture, other)
            else:
                self._effect = self._start_effect(choice, picture)
            if layers or self._effect:
                self._queue.remove(choice)
                break
        if self._effect:
            self._due_s = None
        elif self._job.options.kinds or self._now_s - self._due_s > _MAX_WAIT_S:
            self._give_up(layers)
        return layers

    def _give_up(self, layers: Layers) -> None:
        """Stop trying for the glitch that is due, and warn of whatever of it is missing."""
        self._warnings += self._job.warn_if_missing(layers, f"at {self._due_s:.2f} s")
        self._due_s = None

    def _start_painted(self, picture: Pixels, other: OtherFrame) -> Layers:
        layers = self._job.chooser.choose(picture, other)
        self._glitches, self._anchor = list(layers), picture
        self._end_s = self._now_s + self._job.options.lasts_s
        self._job.sheet.add(picture, layers, f"{self._path} at {self._now_s:.2f} s")
        return layers

    def _start_effect(self, effect: str, picture: Pixels) -> Started | None:
        options = self._job.options
        room_s = min(self._next_s, self._length_s) - self._now_s - _RECOVERY_S
        request = EffectRequest(
            effect, self._job.rng.getrandbits(31), options.severity, options.effects_last_s, room_s
        )
        started = start(request, picture, self._now_s, self._history)
        if started:
            self._end_s = 0.0
            caption = f"{started.episode.form}: {self._path} at {self._now_s:.2f} s"
            self._job.sheet.add(picture, _as_layer(started, started.first), caption)
        return started

    def _show(self, shown: GlitchedFrame | None, picture: Pixels, index: int) -> Pixels | None:
        assert self._effect
        if shown is None:
            return picture
        if shown.mask is not None:
            self._effect_frames += self._appearances(_as_layer(self._effect, shown), index).values()
        elif shown.pixels is not None:
            self._effect_frames.append(Appearance(index, self._now_s, WHOLE_PICTURE, None))
        return shown.pixels

    def _end_effect(self, picture: Pixels | None) -> None:
        if self._effect is None:
            return
        effect, frames = self._effect, self._effect_frames
        self._effect, self._effect_frames = None, []
        if seen := effect.episode.finish(picture, self._now_s):
            label = Label.of(seen.kind, effect.seed, effect.severity, frames, seen.area)
            self._labels.append(replace(label, end_s=seen.end_s, form=seen.form))
        else:
            self._warnings.append(
                f"The {effect.episode.kind} at {effect.episode.start_s:.2f} s is not labelled, "
                "since the scene did not move on."
            )

    def _update_labels(self, layers: Layers, index: int) -> None:
        for glitch in [glitch for glitch in self._open if glitch not in layers]:
            ended = self._open.pop(glitch)
            self._labels.append(
                Label.of(glitch.kind, glitch.seed, ended.severity, ended.frames, ended.area)
            )
        for glitch, seen in self._appearances(layers, index).items():
            entry = self._open.setdefault(glitch, _OpenLabel(layers[glitch].severity))
            entry.frames.append(seen)
            entry.area = max(entry.area, layers[glitch].area)

    def _appearances(self, layers: Layers, index: int) -> dict[Glitch, Appearance]:
        masks = masks_for(self._path) / f"{index:06}" if self._job.options.masks else None
        return self._job.folder.appearances(layers, masks, index, self._now_s)


def _as_layer(effect: Started, shown: GlitchedFrame) -> Layers:
    assert shown.pixels is not None
    mask = np.ones(shown.pixels.shape[:2], bool) if shown.mask is None else shown.mask
    painted = Painted(shown.pixels, mask, mask, True, effect.severity)
    return {Glitch(effect.episode.kind, effect.seed): painted}
