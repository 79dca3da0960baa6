"""The sentences and figures that the live view, plain output and `scan` have in common."""

from collections.abc import Sequence

from glitchwatch.core.kinds import REGRESSION
from glitchwatch.issues import DISMISSED, Issue
from glitchwatch.store.index import Saved
from glitchwatch.store.record import RunRecord, StreamRecord
from glitchwatch.store.shortfalls import baseline_share

ACCEPTED = "accepted"
UNDECIDED = "undecided"  # the page's word for the status new, since there "new" is said of a build

_MAX_STREAMS_LISTED = 16


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{int(100 * min(1, share) + 1e-9)}%"


def clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}"


def size(size_bytes: int) -> str:
    return f"{size_bytes / 1e9:,.1f} GB" if size_bytes >= 1e9 else f"{size_bytes / 1e6:.1f} MB"


def span(start_s: float, end_s: float) -> str:
    return f"at {start_s:.2f} s" if end_s <= start_s else f"from {start_s:.2f} s to {end_s:.2f} s"


def rating(kind: str, score: float, severity: str | None) -> str:
    return f"{kind} {score:.2f}" + (f" ({severity})" if severity else "")


def incident_line(saved: Saved) -> str:
    record = saved.record
    when = span(record.start_s, record.end_s) + (" and going on" if record.ongoing else "")
    return f"{rating(record.kind, record.score, record.severity)} {when}: {saved.folder}"


def status_word(kind: str, status: str) -> str:
    """People accept a regression. It is stored, and given to scripts, as dismissed."""
    return ACCEPTED if (kind, status) == (REGRESSION, DISMISSED) else status


def raised(issue: Issue) -> str:
    return f"{issue.status.capitalize()} issue {issue.id}: {issue.title}"


def coverage(streams: Sequence[StreamRecord]) -> str:
    """How much was examined, and what became of the rest."""
    frames = sum(stream.frames for stream in streams)
    if not frames:
        return "Nothing was examined: no frame arrived."
    examined = sum(stream.frames_examined for stream in streams)
    text = f"Examined {examined:,} of {count(frames, 'frame')}"
    if duration_s := sum(stream.duration_s for stream in streams):
        examined_s = sum(stream.examined_s for stream in streams)
        text += f", covering {examined_s:,.1f} s of {duration_s:,.1f} s"
    losses = {
        "FAILED in the detector": sum(stream.frames_failed for stream in streams),
        "skipped as the detector was behind": sum(stream.frames_skipped for stream in streams),
        "dropped at the source": sum(stream.frames_dropped for stream in streams),
        "missing from clips": sum(stream.frames_unrecorded for stream in streams),
    }
    text = "; ".join([text, *(f"{n:,} {cause}" for cause, n in losses.items() if n)]) + "."
    if shed_s := sum(stream.shed_s for stream in streams):
        text += f" For {shed_s:,.1f} s it took fewer frames to spare the game, and may have missed"
        text += " short glitches."
    of_time, of_pictures = baseline_shares(streams)
    shares = [
        of_time and f"{of_time} of that time",
        of_pictures and f"{of_pictures} of the pictures",
    ]
    if known := " and ".join(filter(None, shares)):
        text += f" The baseline had the view for {known}."
    return text


def has_baseline(streams: Sequence[StreamRecord]) -> bool:
    return any(stream.baseline_coverage is not None for stream in streams)


def baseline_shares(streams: Sequence[StreamRecord]) -> tuple[str, str]:
    """Of the time examined, and of the screenshots, which take no time. Empty if there is none."""
    if not has_baseline(streams):
        return "", ""
    stills = [stream for stream in streams if stream.source.type == "screenshot"]
    videos = [stream for stream in streams if stream.source.type != "screenshot"]
    of_time, of_pictures = (
        percent(baseline_share(each) or 0) if any(one.frames_examined for one in each) else ""
        for each in (videos, stills)
    )
    return of_time, of_pictures


def summary(run: RunRecord, by_stream: bool) -> list[str]:
    """The last lines of every run."""
    lines = []
    if by_stream and 1 < len(run.streams) <= _MAX_STREAMS_LISTED:
        for stream in run.streams:
            names = dict.fromkeys(name[:60] for name in (stream.game, stream.source.name) if name)
            label = f"#{stream.source.stream} {', '.join(names) or stream.source.type}"
            lines.append(f"  {label}: {coverage([stream])}")
    found = f"{count(run.incidents, 'incident')} found"
    if run.incidents_unsaved:
        found += f", {run.incidents_unsaved} NOT SAVED"
    if run.incidents_silenced:
        decided = "dismissed or accepted" if has_baseline(run.streams) else "dismissed"
        dismissed = count(len(run.silenced), f"{decided} issue")
        found += f"; {run.incidents_silenced:,} silenced, like {dismissed}"
    if run.messages_refused:
        found += f"; {count(run.messages_refused, 'message')} refused"
    profile = f", with the profile {run.profile.name}" if run.profile else ""
    model = f"Model {run.model.name} ran on {run.provider}{profile}."
    return [*lines, f"{found}. {model}", coverage(run.streams)]
