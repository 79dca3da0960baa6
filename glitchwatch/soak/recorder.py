"""A recorder that knows of the game's start and end, so that neither looks like a glitch.

A stop is held back until the picture has moved again, since it may be the start of a crash or hang.
"""

from collections.abc import Mapping
from dataclasses import replace
from enum import Enum, auto
from typing import Any

from glitchwatch.clips import clip
from glitchwatch.clips.encoder import NS_PER_MS
from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S, Frame, Moment
from glitchwatch.core.incident import Incident, Marker
from glitchwatch.core.kinds import BLACK_SCREEN, CRASH, FLASH, FREEZE, HITCH, MANUAL, REPORT
from glitchwatch.core.severity import CRITICAL
from glitchwatch.core.state import State
from glitchwatch.pipeline.steps import Step
from glitchwatch.runs.jobs import Job, Publish
from glitchwatch.runs.recorder import Origin, Recorder
from glitchwatch.runs.run import Run
from glitchwatch.soak.activity import Activity
from glitchwatch.soak.ending import HANG, Ending
from glitchwatch.store.record import SetAside, seconds

LEAD_UP_S = 10.0  # of video before a crash, unless the profile asks for more

_STOPS = FREEZE, HITCH, BLACK_SCREEN
_RECOVERY_NS = NS_PER_S // 2  # of movement after a stop
_EDGE_NS = NS_PER_S // 2  # in which a window that opens or closes may show anything
_STILL_NS = 3 * NS_PER_S
_CRASH_NUMBER = -1  # the tracker counts from 0


class _Action(Enum):
    REPORT = auto()
    WAIT = auto()
    DROP = auto()


class GameRecorder(Recorder):
    def __init__(self, run: Run, origin: Origin, activity: Activity, warm_up_s: float) -> None:
        super().__init__(run, origin)
        self.ending: Ending | None = None  # set before the stream ends
        self.context: Mapping[str, Any] = {}
        self.set_aside: list[SetAside] = []
        self._activity, self._warm_up_ns = activity, warm_up_s * NS_PER_S
        self._is_screen = origin.source.type == "screen"
        self._held: dict[int, Incident] = {}
        self._cuts: dict[int, clip.Clip | None] = {}  # made before the ring could move on
        self._lead_up: tuple[Frame, clip.Clip | None] | None = None  # to the last stop

    def record(self, step: Step) -> None:
        super().record(step)
        stop = self._activity.last_in_motion
        is_cut = self._lead_up is not None and self._lead_up[0] is stop
        if stop and not is_cut and self._now_ns - stop.time_ns >= _STILL_NS:
            self._lead_up = stop, self._cut_crash(self._crash_at(stop))

    def track(self, incident: Incident) -> None:
        if incident.number in self._entries:
            super().track(incident)
        else:
            self._held[incident.number] = incident

    def due(self, stream_ended: bool = False) -> list[Job]:
        had_stopped = any(incident.kind in _STOPS for incident in self._held.values())
        for incident in list(self._held.values()):
            self._settle(incident, stream_ended)
        crash = self.ending.crash if stream_ended and self.ending else None
        if crash:
            self._track_crash(is_at_stop=had_stopped or crash.cause == HANG)
        return [
            replace(job, record=job.record.model_copy(update={"crash": crash}))
            if isinstance(job, Publish) and job.record.kind == CRASH
            else job
            for job in super().due(stream_ended)
        ]

    def _settle(self, incident: Incident, stream_ended: bool) -> None:
        action, number = self._action_for(incident), incident.number
        if stream_ended and action is _Action.WAIT:
            is_in_play = self.ending is None or self.ending.is_deliberate
            is_loading = incident.kind in _STOPS and incident.start.time_ns < self._warm_up_ns
            action = _Action.REPORT if is_in_play and not is_loading else _Action.DROP
        if action is _Action.REPORT:
            super().track(self._held.pop(number))
        elif action is _Action.DROP:
            del self._held[number]
            start_s, end_s = seconds(incident.start.time_ns), seconds(incident.end.time_ns)
            self.set_aside.append(SetAside(kind=incident.kind, start_s=start_s, end_s=end_s))
            self._cuts.pop(number, None)
        elif self._now_ns // NS_PER_MS >= clip.last_needed_ms(incident, self._lengths):
            self._cuts[number] = self._cuts.get(number) or super()._cut(incident)

    def _action_for(self, incident: Incident) -> _Action:
        start_ns = incident.start.time_ns
        is_faint = incident.finding.faint  # as the cut to a title screen may be
        if (is_faint or incident.kind in (*_STOPS, FLASH)) and start_ns < self._warm_up_ns:
            if not incident.ongoing:
                return _Action.DROP
            if not self._has_moved_since(start_ns) or self._now_ns < self._warm_up_ns:
                return _Action.WAIT
        if incident.kind in _STOPS:
            is_loading = incident.ongoing and self._activity.state is State.LOADING
            since_ns = start_ns if incident.ongoing else incident.end.time_ns
            return (
                _Action.REPORT
                if self._has_moved_since(since_ns) and not is_loading
                else _Action.WAIT
            )
        if self._is_screen and incident.kind not in (MANUAL, REPORT):
            return self._action_on_screen(incident)
        return _Action.REPORT

    def _action_on_screen(self, incident: Incident) -> _Action:
        """Before a game has drawn, and as it dies, its window shows what happens to be there."""
        drawn_ns = self._activity.first_change_ns
        if drawn_ns is None:
            return _Action.WAIT
        if incident.start.time_ns < drawn_ns and incident.end.time_ns < drawn_ns + _EDGE_NS:
            return _Action.WAIT if incident.ongoing else _Action.DROP
        has_gone_on = self._activity.latest_ns - incident.start.time_ns > _EDGE_NS
        return _Action.REPORT if has_gone_on else _Action.WAIT

    def _has_moved_since(self, time_ns: int) -> bool:
        moved = self._activity.last_in_motion
        return moved is not None and moved.time_ns > time_ns + _RECOVERY_NS

    def _track_crash(self, is_at_stop: bool) -> None:
        activity = self._activity
        if frame := (is_at_stop and activity.last_in_motion) or activity.last_picture:
            crash = self._crash_at(frame)
            stop, video = self._lead_up or (None, None)
            self._cuts[crash.number] = video if stop is frame else self._cut_crash(crash)
            super().track(crash)

    def _crash_at(self, frame: Frame) -> Incident:
        is_hang = bool(self.ending and self.ending.crash and self.ending.crash.cause == HANG)
        end_ns = max(frame.time_ns, self._now_ns if is_hang else self._activity.latest_ns)
        start, end = Moment.of(frame), Moment(end_ns, frame.sequence)
        return Incident(
            number=_CRASH_NUMBER,
            kind=CRASH,
            kinds=(CRASH,),
            score=1.0,
            severity=CRITICAL,
            start=start,
            end=end,
            ongoing=False,
            context=self.context,
            finding=Finding(CRASH, 1.0, start, end, frame),
            before=None,
        )

    def _cut_crash(self, crash: Incident) -> clip.Clip | None:
        lengths = replace(self._lengths, before_s=max(LEAD_UP_S, self._lengths.before_s))
        return self._cut_to(crash, lengths)

    def _cut(self, incident: Incident) -> clip.Clip | None:
        return self._cuts.pop(incident.number, None) or super()._cut(incident)

    def _markers_for(self, incident: Incident) -> list[Marker]:
        """What an engine marked after its last frame says most about a crash."""
        is_crash = incident.kind == CRASH
        return list(self._markers.copy()) if is_crash else super()._markers_for(incident)
