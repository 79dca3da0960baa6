"""Makes stores to report on, with real clips and pictures, and reads reports back."""

import io
import json
import re
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count

import av
import numpy as np
from PIL import Image

from glitchwatch.store.folders import Store
from glitchwatch.store.record import IncidentRecord, RunRecord

EVENING = datetime(2026, 3, 14, 18, tzinfo=UTC)
GLITCH_S = 2.0  # the one red frame of each clip
HOSTILE = """</script><!--<script><img src=x onerror="window.hacked=1">'"&amp;{{7*7}}"""
MODEL = {"name": "default", "version": "2", "sha256": "0" * 64}
SOURCE = {"type": "engine", "name": "", "stream": 1}


@cache
def clip():
    with av.open(data := io.BytesIO(), "w", "mp4") as container:
        stream = container.add_stream("libx264", rate=10, width=64, height=36, pix_fmt="yuv420p")
        for number in range(40):
            colour = (255, 0, 0) if number == GLITCH_S * 10 else (0, 0, 255)
            pixels = np.full((36, 64, 3), colour, np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
    return data.getvalue()


@cache
def picture(colour, format_, size=(320, 180)):
    Image.new("RGB", size, colour).save(data := io.BytesIO(), format_)
    return data.getvalue()


class Night:
    """A store, filled by hand."""

    def __init__(self, out):
        self.out, self.store, self._numbers = out, Store(out), count()
        self.store.prepare()

    def incident(self, issue="aaaa0001", has_files=True, **changes):
        number = next(self._numbers)
        fields = {
            **{"id": f"incident-{number:04}", "run": "night-1", "issue": issue},
            **{"kind": "missing_texture", "score": 0.9, "severity": "high"},
            **{"start_s": 60.0, "end_s": 60.1, "ongoing": False, "box": (0.6, 0.1, 0.9, 0.4)},
            **{"wall_time": EVENING + timedelta(minutes=10 + number), "width": 320, "height": 180},
            **{"first_frame": 1, "worst_frame": 1, "last_frame": 2, "clip_duration_s": 4.0},
            **{"clip_offset_s": GLITCH_S, "clip_worst_offset_s": GLITCH_S, "specialists": {}},
            **{"game": "Quest", "build": "1.0", "context": {}, "markers": [], "source": SOURCE},
            **{"system": {}, "model": MODEL, "provider": "cpu"},
        }
        record = IncidentRecord.model_validate(fields | changes)
        draft = self.out / ".unfinished" / record.id
        draft.mkdir()
        if has_files:
            (draft / "clip.mp4").write_bytes(clip())
            (draft / "marked.jpg").write_bytes(picture("red", "JPEG"))
            (draft / "before.jpg").write_bytes(picture("blue", "JPEG"))
            (draft / "frame.png").write_bytes(picture("red", "PNG"))
        record = record if has_files else record.without_clip()
        (draft / "incident.json").write_text(record.to_json())
        return draft.rename(self.out / "incidents" / record.id)

    def regression(self, issue="eeee0001", **changes):
        """Of a screenshot. The baseline is blue, the new picture red, and its heat map green."""
        source = {**SOURCE, "type": "screenshot"}
        folder = self.incident(issue, has_files=False, kind="regression", source=source, **changes)
        (folder / "baseline.jpg").write_bytes(picture("blue", "JPEG", (160, 90)))
        (folder / "frame.png").write_bytes(picture("red", "PNG"))
        (folder / "marked.jpg").write_bytes(picture("green", "JPEG"))
        return folder

    def crash(self, issue="cccc0001", log="loading\nFATAL: out of cheese", **changes):
        crash = {"cause": "exit", "exit_status": 0xC0000005, "log": log}
        blind = {"kind": "crash", "severity": "critical", "width": 0, "height": 0}
        return self.incident(issue, has_files=False, crash=crash, **blind | changes)

    def run(self, id_="night-1", day=0, length_s=28_800, stream=(), **changes):
        seen = {"duration_s": length_s, "examined_s": length_s, "frames": 900}
        seen |= {"frames_examined": 150, "source": SOURCE, "game": "Quest", "build": "1.0"}
        seen |= {f"frames_{fate}": 0 for fate in ("dropped", "skipped", "failed", "unrecorded")}
        started = EVENING + timedelta(days=day)
        fields = {
            **{"id": id_, "command": "watch", "streams": [seen | dict(stream)]},
            **{"started": started, "ended": started + timedelta(seconds=length_s)},
            **{"incidents": 0, "incidents_unsaved": 0, "messages_refused": 0},
            **{"model": MODEL, "provider": "cpu"},
        }
        self.store.save_run(RunRecord.model_validate(fields | changes))

    def usual(self):
        """A crash with no picture, a glitch seen five times, and a small one in another build."""
        for _ in range(5):
            self.incident(context={"level": "Docks"})
        note = {"text": "Only after\nthe lift", "time": EVENING}
        self.incident("bbbb0001", kind="shapes", severity="low", build="1.1", notes=[note])
        self.crash()
        self.run()
        return self


def summary_in(page):
    return json.loads(re.search(r'id="summary"[^>]*>(.*?)</script>', page.read_text("utf-8"))[1])


def details_in(page, issue):
    script = (page.parent / issue["details"]).read_text()
    return json.loads(script.partition(" = ")[2].removesuffix(";\n"))
