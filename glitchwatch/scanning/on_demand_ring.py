"""Fills a scan's ring only where a clip is wanted, by reading that part of the file again.

Most footage is clean, and encoding all of it would be a third of a scan's work.
"""

from collections import deque

from glitchwatch.capture.files.video import Rereader
from glitchwatch.clips.clip import ring_for
from glitchwatch.clips.encoder import Encoder
from glitchwatch.core.frame import NS_PER_S, Moment
from glitchwatch.profiles.profile import ClipLengths

_MOST_NOTED = 20_000  # frames: some minutes, which is longer than any ring


class OnDemandRing:
    def __init__(self, rereader: Rereader, lengths: ClipLengths) -> None:
        self.ring = ring_for(lengths)
        self._rereader, self._lengths = rereader, lengths
        self._encoder = Encoder()  # in software, so that a file always gives the same clips
        self._noted: deque[Moment] = deque(maxlen=_MOST_NOTED)
        self._filled = range(0)  # the frame numbers that the ring has had, with no gap

    def note(self, moment: Moment) -> None:
        """This frame belongs in any clip of its time."""
        self._noted.append(moment)

    def fill(self, glitch_ns: int) -> None:
        """From the start of this glitch's clip until now. Raises if the file fails it."""
        wanted = self._since(glitch_ns - round(self._lengths.before_s * NS_PER_S))
        if wanted and wanted[0].sequence not in self._filled:
            self.ring, self._encoder = ring_for(self._lengths), Encoder()
            self._filled = range(wanted[0].sequence, wanted[0].sequence)
        for moment in wanted:
            if moment.sequence >= self._filled.stop:
                self.ring.add(self._encoder.encode(self._rereader.frame(moment)))
                self._filled = range(self._filled.start, moment.sequence + 1)

    def _since(self, time_ns: int) -> list[Moment]:
        """From the frame that was on show then."""
        moments = []
        for moment in reversed(self._noted):
            moments.append(moment)
            if moment.time_ns < time_ns:
                break
        return moments[::-1]
