"""Judges a video file."""

import hashlib
import os
import re

from glitchwatch.capture.files.search import Video
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import NS_PER_S
from glitchwatch.core.text import printable
from glitchwatch.corpus.labels import Glitch
from glitchwatch.evaluate.video.labels import Footage
from glitchwatch.evaluate.video.models import Models
from glitchwatch.evaluate.video.scanner import SegmentScanner
from glitchwatch.evaluate.video.segment import Segment
from glitchwatch.evaluate.video.segment_store import SegmentStore

_ROUNDING_S = 0.002


def scan_video(footage: Footage, models: Models, store: SegmentStore) -> Segment:
    """A damaged video raises: its labels would be counted against frames that nobody saw."""
    scanner = SegmentScanner(models)
    upcoming = sorted(footage.glitches, key=lambda glitch: -glitch.start_s)
    glitches: list[Glitch] = []
    with Video(footage.path) as video:
        for frame in video.frames():
            scanner.add(frame)
            while upcoming and upcoming[-1].start_s <= frame.time_ns / NS_PER_S + _ROUNDING_S:
                picture = scanner.keep_picture(f"glitch-{len(glitches)}.jpg", frame.rgb())
                glitches.append(upcoming.pop().model_copy(update={"picture": picture}))
    if upcoming:
        raise GlitchwatchError(
            f"{footage.path} ends before its label at {upcoming[-1].start_s:g} s. "
            "Make the video and its labels again."
        )
    scanner.finish()
    stem = re.sub(r"[^A-Za-z0-9_-]", "_", footage.path.stem)[:60]
    digest = hashlib.sha256(os.fsencode(footage.path.resolve())).hexdigest()[:8]
    segment = scanner.segment(
        glitches,
        name=f"{stem}-{digest}",
        game=printable(footage.game),
        source=printable(str(footage.path)),
        labelled=footage.staged or bool(footage.glitches),
        loading_s=footage.loading_s,
        pauses_s=footage.pauses_s,
    )
    store.save(segment, scanner.pictures)
    return segment
