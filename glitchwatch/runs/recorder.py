"""Keeps one stream's ring, and decides when each of its incidents is ready for the disk."""

from collections import deque
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from glitchwatch.clips import clip
from glitchwatch.clips.encoder import NS_PER_MS, Encoder
from glitchwatch.core.errors import explain
from glitchwatch.core.frame import NS_PER_S, Frame
from glitchwatch.core.incident import Incident, Marker
from glitchwatch.pipeline.coverage import Coverage
from glitchwatch.pipeline.steps import Step
from glitchwatch.profiles.profile import ClipLengths
from glitchwatch.runs.attachments import named_in
from glitchwatch.runs.jobs import Draft, Extend, Job, Publish
from glitchwatch.runs.run import Run, now
from glitchwatch.runs.timeline.builder import TimelineBuilder
from glitchwatch.store.folders import Pending, new_id
from glitchwatch.store.record import (
    IncidentRecord,
    MarkerRecord,
    Source,
    StreamRecord,
    System,
    seconds,
)
from glitchwatch.store.timeline import Timeline

_MARKERS_HELD = 500
_MARKERS_SAVED = 20
_EXTEND_EVERY_NS = 2 * NS_PER_S


@dataclass(frozen=True, slots=True)
class Origin:
    """Whose frames these are."""

    source: Source
    game: str | None = None
    build: str | None = None
    system: System = field(default_factory=System)
    is_remote: bool = False

    def account(self, coverage: Coverage) -> StreamRecord:
        return StreamRecord.of(self.source, self.game, self.build, coverage)


@dataclass(slots=True)
class _Entry:
    pending: Pending
    incident: Incident
    markers: list[Marker]
    published_end_ns: int | None = None


class Recorder:
    """One thread at a time may use it, but any may `mark`. It touches no disk."""

    def __init__(self, run: Run, origin: Origin) -> None:
        self._lengths = run.model.profile.clips
        self.ring = clip.ring_for(self._lengths)
        self.failures = 0  # frames that could not be encoded
        # When a live stream's latest frame came, and its own time. Recording may be far behind.
        self.arrival: tuple[datetime, int] | None = None
        self.timeline = TimelineBuilder(run.log, None if origin.is_remote else run.inputs)
        self._run, self._origin = run, origin
        self._encoder = Encoder(use_hardware=True)
        self._now_ns = 0
        self._markers: deque[Marker] = deque(maxlen=_MARKERS_HELD)
        self._entries: dict[int, _Entry] = {}
        self._announcements: list[Job] = []

    def record(self, step: Step) -> None:
        self._now_ns = step.time_ns
        self._encode(step.frame)

    def _encode(self, frame: Frame | None) -> None:
        """With no frame, the ring is brought up to date."""
        try:
            for packet in self._encoder.feed(frame) if frame else self._encoder.flush():
                self.ring.add(packet)
        except Exception as error:  # noqa: BLE001 - FFmpeg's or OpenCV's
            self.failures += 1
            self._run.warn_once(
                "encoder",
                f"Frames are missing from clips, as encoding failed: {explain(error)}. "
                "Run `glitchwatch doctor`.",
            )

    def mark(self, marker: Marker) -> None:
        self._markers.append(marker)

    def track(self, incident: Incident) -> None:
        if incident.number in self._entries:
            self._entries[incident.number].incident = incident
            return
        wall_time, time_ns = self.arrival or (now(), max(self._now_ns, incident.start.time_ns))
        wall_time += timedelta(seconds=seconds(incident.start.time_ns - time_ns))
        game, build = self._origin.game, self._origin.build
        pending = Pending(new_id(wall_time), incident.kind, game, build, wall_time)
        # Taken now, since a talkative engine could push them out before the clip is complete.
        markers = sorted(self._markers_for(incident), key=lambda marker: marker.time_ns)
        entry = self._entries[incident.number] = _Entry(
            pending, incident, markers[-_MARKERS_SAVED:]
        )
        if self.arrival:
            named = named_in(incident.context, markers)
            self._announcements += self._run.attach_jobs(pending.id, named, self._origin.is_remote)
        if self._run.announce(pending, incident):
            draft = self.arrival and Draft(pending, self._describe(entry, None), incident)
            self._announcements.append(draft or pending)

    def due(self, stream_ended: bool = False) -> list[Job]:
        jobs, self._announcements = self._announcements, []
        for number, entry in list(self._entries.items()):
            if stream_ended:
                entry.incident = replace(entry.incident, ongoing=False)
            if job := self._job(entry, stream_ended):
                jobs.append(job)
                entry.published_end_ns = entry.incident.end.time_ns
                if not entry.incident.ongoing:
                    del self._entries[number]
        return jobs

    def _markers_for(self, incident: Incident) -> list[Marker]:
        return [marker for marker in self._markers.copy() if marker.precedes(incident.start)]

    def _cut(self, incident: Incident) -> clip.Clip | None:
        return self._cut_to(incident, self._lengths)

    def _cut_to(self, incident: Incident, lengths: ClipLengths) -> clip.Clip | None:
        self._encode(None)
        return clip.cut(self.ring, incident, self._now_ns // NS_PER_MS, lengths)

    def _job(self, entry: _Entry, stream_ended: bool) -> Job | None:
        incident = entry.incident
        end = incident.end
        if entry.published_end_ns is None:
            recorded = self._now_ns // NS_PER_MS >= clip.last_needed_ms(incident, self._lengths)
            return self._publish(entry) if recorded or stream_ended else None
        if incident.ongoing and end.time_ns - entry.published_end_ns < _EXTEND_EVERY_NS:
            return None
        return Extend(entry.pending.id, seconds(end.time_ns), end.sequence, incident.ongoing)

    def _publish(self, entry: _Entry) -> Publish:
        video = self._cut(entry.incident)
        if (
            video is None
            and entry.incident.has_picture
            and self._origin.source.type != "screenshot"
        ):
            self._run.warn_once(
                "clip",
                f"Incident {entry.pending.id} has pictures but no clip: it was found too late, and "
                "its video was no longer kept. Try a GPU, or run `glitchwatch doctor`.",
            )
        timeline = self._cut_timeline(entry, video)
        return Publish(self._describe(entry, video), entry.incident, video, timeline)

    def _cut_timeline(self, entry: _Entry, video: clip.Clip | None) -> Timeline | None:
        incident = entry.incident
        if video:
            from_ns, to_ns = video.start_ms * NS_PER_MS, video.end_ms * NS_PER_MS
        else:
            from_ns = max(0, incident.start.time_ns - round(self._lengths.before_s * NS_PER_S))
            to_ns = min(self._now_ns, clip.last_needed_ms(incident, self._lengths) * NS_PER_MS)
        markers = {id(marker): marker for marker in (*entry.markers, *self._markers.copy())}
        return self.timeline.build(incident, from_ns, max(from_ns, to_ns), [*markers.values()])

    def _describe(self, entry: _Entry, video: clip.Clip | None) -> IncidentRecord:
        incident, origin = entry.incident, self._origin
        return IncidentRecord(
            id=entry.pending.id,
            **summary_fields(incident),
            kinds=list(incident.kinds),
            title=incident.title,
            ongoing=incident.ongoing,
            wall_time=entry.pending.wall_time,
            first_frame=incident.start.sequence,
            worst_frame=incident.worst.sequence,
            last_frame=incident.end.sequence,
            width=incident.worst.size[0],
            height=incident.worst.size[1],
            clip_offset_s=video.offset_s(video.glitch_ms) if video else None,
            clip_worst_offset_s=video.offset_s(video.worst_ms) if video else None,
            clip_duration_s=video.duration_s if video else None,
            specialists={k: round(v, 4) for k, v in incident.finding.specialists.items()},
            game=origin.game,
            build=origin.build,
            context=dict(incident.context),
            markers=[
                MarkerRecord(name=mark.name, time_s=seconds(mark.time_ns), data=dict(mark.data))
                for mark in entry.markers
            ],
            source=origin.source,
            system=origin.system,
            model=self._run.model.used,
            provider=self._run.model.provider(),
            profile=self._run.model.profile_used,
            run=self._run.id,
        )


def summary_fields(incident: Incident) -> dict[str, Any]:
    """The fields that incident.json and a scan's results have in common."""
    return {
        "kind": incident.kind,
        "score": round(incident.score, 4),
        "severity": incident.severity,
        "start_s": seconds(incident.start.time_ns),
        "end_s": seconds(incident.end.time_ns),
        "box": [round(edge, 4) for edge in incident.finding.box],
    }
