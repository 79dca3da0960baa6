"""Cuts an incident's clip out of the ring, and writes it as MP4."""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import cast

import av
import cv2
import numpy as np

from glitchwatch.clips import codecs
from glitchwatch.clips.codecs import TIME_BASE, Size
from glitchwatch.clips.encoder import NS_PER_MS, Encoder, Packet
from glitchwatch.clips.ring import MAX_BYTES, MAX_MS, Ring
from glitchwatch.core.frame import Frame, Moment, Pixels
from glitchwatch.core.incident import Incident
from glitchwatch.profiles.profile import ClipLengths

_USUAL = ClipLengths()
_MAX_AFTER_START_MS = 12_000  # leaves 3 s to publish within 15 s of the start
_FRAME_MS = 33
_GAP_MS = 1500  # longer than a keyframe group, so only a still screen or an outage is a gap
_REPEAT_MS = 500


class ClipError(Exception):
    """A clip cannot be made from its packets. The disk is not at fault."""


@dataclass(frozen=True, slots=True)
class Clip:
    """Times are the stream's, in the packets' milliseconds."""

    packets: Sequence[Packet]
    start_ms: int
    end_ms: int
    glitch_ms: int
    worst_ms: int

    @property
    def duration_s(self) -> float:
        return (self.end_ms - self.start_ms) / 1000

    def offset_s(self, time_ms: int) -> float:
        offset_ms = min(max(time_ms, self.start_ms), self.end_ms) - self.start_ms
        offset_s = offset_ms / 1000
        # Players truncate to microseconds: 4.004 would become 4.003999, which is the frame before.
        return math.nextafter(offset_s, math.inf) if offset_s * 1e6 < offset_ms * 1000 else offset_s


def ring_for(lengths: ClipLengths) -> Ring:
    extra_ms = max(0, round((lengths.before_s - _USUAL.before_s) * 1000)) + _extra_after_ms(lengths)
    return Ring(MAX_MS + extra_ms, MAX_BYTES * (MAX_MS + extra_ms) // MAX_MS)


def _extra_after_ms(lengths: ClipLengths) -> int:
    return max(0, round((lengths.after_s - _USUAL.after_s) * 1000))


def last_needed_ms(incident: Incident, lengths: ClipLengths) -> int:
    """The incident can be published once the ring has reached this time."""
    longest_ms = incident.start.time_ns // NS_PER_MS + _MAX_AFTER_START_MS
    longest_ms += _extra_after_ms(lengths)
    if incident.ongoing:
        return longest_ms
    return min(longest_ms, incident.end.time_ns // NS_PER_MS + round(lengths.after_s * 1000))


def cut(ring: Ring, incident: Incident, now_ms: int, lengths: ClipLengths = _USUAL) -> Clip | None:
    """None if the ring no longer holds the glitch: a clip without it would mislead."""
    glitch_ms = incident.start.time_ns // NS_PER_MS
    start_ms, end_ms = glitch_ms - round(lengths.before_s * 1000), last_needed_ms(incident, lengths)
    packets = ring.between(start_ms, end_ms)
    if not packets or packets[0].moment.time_ns > incident.start.time_ns:
        return None
    if packets[0].time_ms >= start_ms - _GAP_MS:  # copying needs the keyframe
        start_ms = packets[0].time_ms
    end_ms = max(min(end_ms, now_ms), max(packets[-1].time_ms, glitch_ms) + _FRAME_MS)
    worst = Moment(incident.worst.time_ns, incident.worst.sequence)
    return Clip(packets, start_ms, end_ms, _find(packets, incident.start), _find(packets, worst))


def _find(packets: Sequence[Packet], moment: Moment) -> int:
    matches = (packet.time_ms for packet in packets if packet.moment == moment)
    return next(matches, moment.time_ns // NS_PER_MS)


def write(clip: Clip, path: Path) -> None:
    try:
        _write(clip, path)
    except OSError:
        raise
    except Exception as error:
        raise ClipError(f"{type(error).__name__}: {error}"[:300].rstrip(".")) from error


def _write(clip: Clip, path: Path) -> None:
    packets = clip.packets if _can_be_copied(clip) else list(_encoded_again(clip))
    ends_ms = [*(packet.time_ms for packet in packets[1:]), clip.end_ms]
    options = {"movflags": "+faststart"}
    with (
        # Reading the first keyframe back gives its size, profile and colour tags for the header.
        av.open(io.BytesIO(packets[0].data), "r", format="h264") as sample,
        av.open(f"file:{path.absolute()}", "w", format="mp4", options=options) as container,
    ):
        stream = container.add_stream_from_template(sample.streams.video[0], opaque=True)
        stream.time_base = TIME_BASE
        for packet, end_ms in zip(packets, ends_ms, strict=True):
            copy = av.Packet(packet.data)
            copy.stream, copy.time_base, copy.is_keyframe = stream, TIME_BASE, packet.keyframe
            copy.pts = copy.dts = packet.time_ms - clip.start_ms
            copy.duration = end_ms - packet.time_ms
            container.mux(copy)


def _can_be_copied(clip: Clip) -> bool:
    """Players cope badly with a change of size or encoder, and with seeking in a long frame."""
    times_ms = [*(packet.time_ms for packet in clip.packets), clip.end_ms]
    return (
        times_ms[0] == clip.start_ms
        and len({(packet.size, packet.codec) for packet in clip.packets}) == 1
        and all(later - earlier <= _GAP_MS for earlier, later in pairwise(times_ms))
    )


def _encoded_again(clip: Clip) -> Iterator[Packet]:
    """All at the glitch's size, with a picture that stayed on show repeated."""
    size = [packet.size for packet in clip.packets if packet.time_ms <= clip.glitch_ms][-1]
    encoder = Encoder()
    ends_ms = [*(packet.time_ms for packet in clip.packets[1:]), clip.end_ms]
    for frame, end_ms in zip(_decoded(clip.packets), ends_ms, strict=True):
        fitted = replace(frame, picture=_letterboxed(frame.pixels, size))
        times_ms = [*range(max(frame.time_ns // NS_PER_MS, clip.start_ms), end_ms, _REPEAT_MS)]
        if end_ms == clip.end_ms and end_ms - times_ms[-1] > 2 * _FRAME_MS:
            times_ms.append(end_ms - _FRAME_MS)
        for time_ms in times_ms:
            yield encoder.encode(replace(fitted, time_ns=time_ms * NS_PER_MS))


def _decoded(packets: Sequence[Packet]) -> Iterator[Frame]:
    decoder = codecs.decoder()
    for packet in packets:
        (picture,) = decoder.decode(av.Packet(packet.data))
        pixels = picture.to_ndarray(format="rgb24", src_colorspace="ITU709")
        yield Frame(cast(Pixels, pixels), packet.time_ms * NS_PER_MS, packet.moment.sequence)


def _letterboxed(pixels: Pixels, size: Size) -> Pixels:
    if pixels.shape[1::-1] == size:
        return pixels
    scale = min(size[0] / pixels.shape[1], size[1] / pixels.shape[0])
    width, height = (max(1, int(side * scale)) for side in pixels.shape[1::-1])
    left, top = (size[0] - width) // 2, (size[1] - height) // 2
    canvas = np.zeros((size[1], size[0], 3), np.uint8)
    canvas[top : top + height, left : left + width] = cv2.resize(pixels, (width, height))
    return canvas
