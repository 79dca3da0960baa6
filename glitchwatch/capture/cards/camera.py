"""Reads a capture card at its own pace, and opens it again when it has been unplugged."""

import math
import time
from contextlib import suppress

import av
import numpy as np
from av.container import InputContainer

from glitchwatch.capture.camera import Shot
from glitchwatch.capture.cards.devices import Card, CardSource, Driver, best_first, driver
from glitchwatch.capture.cards.levels import Levels
from glitchwatch.capture.files.colours import Converter
from glitchwatch.capture.screen.backends import CaptureDown
from glitchwatch.core.frame import NS_PER_S, Pixels
from glitchwatch.sdk import PixelFormat

_OPTIONS = {"probesize": "32"}  # else FFmpeg keeps up to 5 s of frames back, to study them
_MODES_TRIED = 4  # a crowded USB bus refuses the best
_NOT_READY_PAUSE_S = 0.002
_NO_PICTURE_S = 3.0
_CLOCK_JUMP_S = 5.0
_GONE = "the card is unplugged"


class CardCamera:
    """One thread uses it."""

    def __init__(self, source: CardSource, fps: float) -> None:
        self._source, self._fps = source, fps
        self._input: _Input | None = None
        self._time_s = 0.0
        self._stamp_s = math.nan  # unknown
        self._read_at_s = time.perf_counter()
        self._taken_s = -math.inf

    def take(self, wanted: bool) -> Shot | None:
        """Waits for the card's next frame. Those not wanted are still read, or they would queue."""
        self._input = self._input or _open(self._source, self._fps)
        try:
            return self._next(self._input, wanted)
        except (av.FFmpegError, EOFError, TimeoutError) as error:
            self.close()
            is_there = self._source.find_again(driver().cards())
            cause = getattr(error, "strerror", None) or error
            raise CaptureDown(f"the card has stopped ({cause})" if is_there else _GONE) from None

    def close(self) -> None:
        opened, self._input, self._stamp_s = self._input, None, math.nan
        if opened:
            with suppress(av.FFmpegError):
                opened.container.close()

    def _next(self, opened: "_Input", wanted: bool) -> Shot | None:
        deadline_s = math.inf
        while time.perf_counter() < deadline_s:
            if (packet := opened.read()) is not None:
                self._advance(packet)
                due = wanted and self._time_s - self._taken_s >= opened.apart_s
                pixels = opened.decode(packet, due)
                if not due:
                    return None
                if pixels is not None:
                    self._taken_s = self._time_s
                    return Shot(pixels, PixelFormat.RGB, round(self._time_s * NS_PER_S))
            deadline_s = min(deadline_s, time.perf_counter() + _NO_PICTURE_S)
        raise TimeoutError("it sends no whole picture")

    def _advance(self, packet: "av.Packet[av.VideoStream]") -> None:
        """By the card's timestamps, so that our own delays are not taken for the game's."""
        before_s, self._read_at_s = self._read_at_s, time.perf_counter()
        step_s = self._read_at_s - before_s
        stamp_s = math.nan if packet.pts is None else float(packet.pts * (packet.time_base or 0))
        if 0 < stamp_s - self._stamp_s < step_s + _CLOCK_JUMP_S:
            step_s = stamp_s - self._stamp_s
        self._time_s, self._stamp_s = self._time_s + step_s, stamp_s


class _Input:
    def __init__(
        self, container: InputContainer, levels: Levels, card_fps: float, fps: float
    ) -> None:
        self.container = container
        # Every nth frame: an uneven choice would look like stutter. Half a frame allows for jitter.
        self.apart_s = (max(1, math.ceil(card_fps / fps - 0.01)) - 0.5) / card_fps
        self._converter = Converter(levels)
        self._stream = container.streams.video[0]
        # Else a frame that lost its end on the cable is decoded, and looks like a glitch.
        self._stream.codec_context.options = {"err_detect": "explode"}
        self._stream.codec_context.thread_count = 1
        self._packets = container.demux(self._stream)

    def read(self) -> "av.Packet[av.VideoStream] | None":
        """None for a frame that is not ready, or that the driver knows to be damaged."""
        try:
            packet = next(self._packets, None)
        except BlockingIOError:  # AVFoundation's, which also ends the iterator
            self._packets = self.container.demux(self._stream)
            time.sleep(_NOT_READY_PAUSE_S)
            return None
        if packet is None:
            raise EOFError("its stream has ended")
        return packet if packet.size and not packet.is_corrupt else None

    def decode(self, packet: "av.Packet[av.VideoStream]", due: bool) -> Pixels | None:
        if not due and self._stream.codec_context.codec.intra_only:
            return None
        try:
            frames = self._stream.decode(packet)
        except av.FFmpegError:
            return None
        if not (due and frames) or frames[-1].is_corrupt:
            return None
        return np.ascontiguousarray(self._converter.to_rgb(frames[-1]))


def _open(source: CardSource, fps: float) -> _Input:
    backend = driver()
    if (card := source.find_again(backend.cards())) is None:
        raise CaptureDown(_GONE)
    for mode in [*best_first(backend.modes(card), fps)[:_MODES_TRIED], None]:
        try:
            container = _open_container(backend, card, dict(mode.options) if mode else {})
        except av.FFmpegError as error:
            cause = error.strerror
            continue
        card_fps = mode.fps if mode else float(container.streams.video[0].average_rate or fps)
        levels = backend.levels(card) if source.levels is Levels.AUTO else source.levels
        return _Input(container, levels, card_fps, fps)
    raise CaptureDown(f"The {source.name} cannot be opened ({cause}). {backend.ADVICE}")


def _open_container(backend: Driver, card: Card, options: dict[str, str]) -> InputContainer:
    everything = _OPTIONS | backend.OPTIONS | options
    return av.open(backend.address(card), "r", format=backend.FORMAT, container_options=everything)
