"""Judges a video file."""

import hashlib
import os
import re

from glitchwatch.capture.files.search import Video
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import NS_PER_S
from glitchwatch.core.text import printable
from glitchwatch.corpus.labels import Glitch
from glitchwatch.evaluate.video.judges import Judges
from glitchwatch.evaluate.video.labels import Footage
from glitchwatch.evaluate.video.ledger import Ledger
from glitchwatch.evaluate.video.stretch import Stretch
from glitchwatch.evaluate.video.viewing import Viewing

_ROUNDING_S = 0.002


def judge_file(footage: Footage, judges: Judges, ledger: Ledger) -> Stretch:
    """A damaged video raises: its labels would be counted against frames that nobody saw."""
    viewing = Viewing(judges)
    coming = sorted(footage.glitches, key=lambda glitch: -glitch.start_s)
    glitches: list[Glitch] = []
    with Video(footage.path) as video:
        for frame in video.frames():
            viewing.add(frame)
            while coming and coming[-1].start_s <= frame.time_ns / NS_PER_S + _ROUNDING_S:
                picture = viewing.keep_picture(f"glitch-{len(glitches)}.jpg", frame.rgb())
                glitches.append(coming.pop().model_copy(update={"picture": picture}))
    if coming:
        raise GlitchwatchError(
            f"{footage.path} ends before its label at {coming[-1].start_s:g} s. "
            "Make the video and its labels again."
        )
    viewing.finish()
    stem = re.sub(r"[^A-Za-z0-9_-]", "_", footage.path.stem)[:60]
    digest = hashlib.sha256(os.fsencode(footage.path.resolve())).hexdigest()[:8]
    stretch = viewing.stretch(
        glitches,
        name=f"{stem}-{digest}",
        game=printable(footage.game),
        source=printable(str(footage.path)),
        labelled=footage.staged or bool(footage.glitches),
        loading_s=footage.loading_s,
        pauses_s=footage.pauses_s,
    )
    ledger.save(stretch, viewing.pictures)
    return stretch
