"""The incident for a crash of which there is no picture."""

from collections.abc import Mapping
from typing import Any

from glitchwatch.core.box import WHOLE_PICTURE
from glitchwatch.core.kinds import CRASH
from glitchwatch.core.severity import CRITICAL
from glitchwatch.daemon.server import Daemon
from glitchwatch.runs.attachments import named_in
from glitchwatch.runs.jobs import Publish
from glitchwatch.runs.recorder import Origin
from glitchwatch.runs.run import now
from glitchwatch.store.folders import Pending, new_id
from glitchwatch.store.record import CrashRecord, IncidentRecord


def save_crash(
    daemon: Daemon, crash: CrashRecord, origin: Origin, context: Mapping[str, Any]
) -> None:
    run, wall_time = daemon.run, now()
    record = IncidentRecord(
        id=new_id(wall_time),
        kind=CRASH,
        kinds=[CRASH],
        score=1.0,
        severity=CRITICAL,
        start_s=0.0,
        end_s=0.0,
        ongoing=False,
        box=(*WHOLE_PICTURE,),
        wall_time=wall_time,
        first_frame=0,
        worst_frame=0,
        last_frame=0,
        width=0,
        height=0,
        clip_offset_s=None,
        clip_worst_offset_s=None,
        clip_duration_s=None,
        specialists={},
        game=origin.game,
        build=origin.build,
        context=dict(context),
        markers=[],
        source=origin.source,
        system=origin.system,
        model=run.model.used,
        provider=run.model.provider(),
        profile=run.model.profile_used,
        run=run.id,
        crash=crash,
    )
    run.tally.count()
    run.tell(Pending(record.id, CRASH, origin.game, origin.build, wall_time))
    for job in run.attach_jobs(record.id, named_in(context, ()), origin.is_remote):
        daemon.save(job)
    daemon.save(Publish(record, None, None))
