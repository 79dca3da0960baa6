"""The first thing on the page. Only a report with no gaps may look clean."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from pydantic import BaseModel, ValidationError

from glitchwatch.core.kinds import CRASH
from glitchwatch.core.severity import CRITICAL, HIGH, SEVERITIES
from glitchwatch.issues import DISMISSED, REGRESSED, RESOLVED, Issue
from glitchwatch.report.page.contents import Contents, RunEntry
from glitchwatch.report.page.examined import Examined
from glitchwatch.report.wording import ACCEPTED, baseline_shares, count, has_baseline, status_word

_MAX_DOUBTS = 4  # of each sort; the table of runs has the rest


class _Judged(BaseModel):
    """What a scan or soak with --fail-on new adds to its record, under the command's name."""

    known_issues: set[str]


def is_open(issue: Issue) -> bool:
    return issue.status not in (DISMISSED, RESOLVED)


def verdict(contents: Contents) -> dict[str, Any]:
    each = [Examined.of(run) for run in contents.runs]
    total = Examined(
        sum(one.examined_s for one in each),
        sum(one.expected_s for one in each),
        sum(one.frames for one in each),
    )
    gaps = [_gap(run, one) for run, one in zip(contents.runs, each, strict=True) if one.doubts]
    known = _known(contents)
    doubts = [
        *_first(gaps[::-1], "runs with gaps"),
        *_first(_resolved_but_seen(contents, known), "resolved issues that were seen again"),
        *_first(contents.problems, "unreadable files"),
    ]
    tone, headline, detail, figures = "doubtful", "Inconclusive", "No run is in this report.", []
    if contents.runs:
        tone, headline, detail = _headline(contents.issues, known, total, bool(doubts))
        examined = _examined(contents.runs, total, bool(gaps))
        figures = [examined, *_baseline_figures(contents.runs), *_found(contents)]
    result = {"tone": tone, "headline": headline, "detail": detail}
    return {**result, "doubts": doubts, "figures": figures}


def _known(contents: Contents) -> set[str]:
    """The issues that every run here which saw them knew from an earlier build."""
    by_run = {run.id: _known_to(run) for run in contents.runs}
    return {
        issue.id
        for issue in contents.issues
        if all(
            by_run.get(s.record.run, set()) & {issue.id, *issue.aliases} for s in issue.incidents
        )
    }


def _known_to(run: RunEntry) -> set[str]:
    fields = run.record and (run.record.model_extra or {}).get(run.record.command)
    try:
        return _Judged.model_validate(fields).known_issues
    except ValidationError:
        return set()


def _resolved_but_seen(contents: Contents, known: Collection[str]) -> list[str]:
    """Unless it is known, such an issue fails a soak, though it is not open."""
    return [
        f"Issue {issue.id} is resolved, but the latest run saw it again, in a build that does not "
        f"count as later: {issue.title}"
        for run in contents.runs[-1:]
        for issue in contents.issues
        if issue.status == RESOLVED
        and issue.id not in known
        and issue.decisions[-1].time < run.start
        and any(saved.record.run == run.id for saved in issue.incidents)
    ]


def _headline(
    issues: Sequence[Issue], known: Collection[str], total: Examined, doubtful: bool
) -> tuple[str, str, str]:
    statuses = Counter(status_word(issue.kind, issue.status) for issue in issues)
    closed = _tally(statuses, (RESOLVED, DISMISSED, ACCEPTED))
    besides = f". Besides these, {closed}." if closed else "."
    open_issues = [issue for issue in issues if is_open(issue)]
    by_severity = _tally(Counter(issue.severity for issue in open_issues), SEVERITIES[::-1])
    if others := [issue for issue in open_issues if issue.id not in known]:
        regressed = sum(issue.status == REGRESSED for issue in others)
        old = len(open_issues) - len(others)
        detail = by_severity + (f"; {regressed:,} regressed" if regressed else "")
        detail += f"; {old:,} known from earlier builds" if old else ""
        is_severe = any(issue.severity in (CRITICAL, HIGH) for issue in others)
        tone = "failed" if is_severe else "medium"
        return tone, count(len(open_issues), "open issue"), detail + besides
    if open_issues:
        detail = f"Known from earlier builds: {by_severity}{besides}"
        if doubtful:
            return "doubtful", "Inconclusive", f"{detail} The gaps below may hide new issues."
        return "clean", f"No new issues in {total.amount}", detail
    if doubtful:
        found = f"No issue is open ({closed})" if closed else "No glitch was saved"
        return "doubtful", "Inconclusive", f"{found}, but the gaps below may hide some."
    if closed:
        return "clean", f"No open issues in {total.amount}", f"{closed}."
    return "clean", f"No glitches found in {total.amount}", "Nothing needs a look."


def _tally(counts: Counter[str], order: Sequence[str]) -> str:
    return ", ".join(f"{counts[name]:,} {name}" for name in order if counts[name])


def _gap(run: RunEntry, examined: Examined) -> str:
    name = f"The {run.record.command} run" if run.record else "Run"
    return f"{name} {run.id}: {' '.join(examined.doubts)}"


def _first(lines: list[str], plural: str) -> list[str]:
    if len(lines) <= _MAX_DOUBTS + 1:
        return lines
    return [*lines[:_MAX_DOUBTS], f"And {len(lines) - _MAX_DOUBTS:,} more {plural}."]


def _examined(runs: Sequence[RunEntry], total: Examined, doubtful: bool) -> dict[str, Any]:
    value, note = total.amount, total.share
    if unknown := sum(not run.record for run in runs):
        value = value if total.frames else "Unknown"
        note = ", and ".join(filter(None, [note, count(unknown, "unfinished run")]))
    return {"label": "Examined", "value": value, "note": note, "doubtful": doubtful}


def _baseline_figures(runs: Sequence[RunEntry]) -> list[dict[str, Any]]:
    compared = [run.record for run in runs if run.record and has_baseline(run.record.streams)]
    shares = baseline_shares([stream for record in compared for stream in record.streams])
    where = f", in {len(compared):,} of {len(runs):,} runs" if len(compared) < len(runs) else ""
    return [
        {"label": "Baseline had the view", "value": share, "note": note + where}
        for share, note in zip(shares, ("of the time examined", "of the pictures"), strict=True)
        if share
    ]


def _found(contents: Contents) -> list[dict[str, Any]]:
    records = [record for run in contents.runs for record in run.incidents]
    silenced = sum(run.record.incidents_silenced for run in contents.runs if run.record)
    note = f"in {count(len(contents.runs), 'run')}"
    note += f"; {silenced:,} silenced" if silenced else ""
    figures = [{"label": "Incidents", "value": f"{len(records):,}", "note": note}]
    if crashes := [record for record in records if record.kind == CRASH]:
        hangs = sum(bool(record.crash and record.crash.cause == "hang") for record in crashes)
        note = f"with {count(hangs, 'hang')}" if hangs else ""
        figures.append({"label": "Crashes", "value": f"{len(crashes):,}", "note": note})
    return figures
