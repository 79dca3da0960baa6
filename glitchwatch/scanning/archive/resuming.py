"""Finds the journal that a command resumes, and writes the record of its one run."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.runs.events import Notice
from glitchwatch.runs.run import Run, now
from glitchwatch.scanning.archive.journal import Journal, open_journal
from glitchwatch.scanning.archive.messages import REPORT_FORMAT, Setup
from glitchwatch.store.folders import Store
from glitchwatch.store.record import RunRecord
from glitchwatch.store.shortfalls import INTERRUPTED
from glitchwatch.system.atomic import write_atomically_with


@contextmanager
def resume(run: Run, paths: Sequence[Path], setup: Setup) -> Iterator[Journal]:
    """Gives `run` the id that it had before, if it was begun before."""
    if not run.store:
        with open_journal(None) as journal:
            yield journal
        return
    bundle = setup.bundle
    settings = {
        "the model": bundle.model_used.sha256,
        "the profile": bundle.profile_digest,
        "glitchwatch's version": setup.version,
        "the installed detectors": ", ".join(bundle.plugins) or None,
    }
    if bundle.baseline_digest:
        settings["the baseline"] = bundle.baseline_digest
    scan = _digest([_folders(paths), setup.game, setup.build, *filter(None, [setup.fps])])
    path = run.store.out / "scans" / f"{scan}-{_digest(settings)}.sqlite"
    with open_journal(path) as journal:
        if not journal.get("run"):
            others = sorted(set(path.parent.glob(f"{scan}-*.sqlite")) - {path}, key=_modified_s)
            _close_earlier_runs(run, run.store, others, settings)
            journal.put("settings", settings)
            journal.put("run", empty_record(run).model_dump())
            journal.commit()
        if journal.get("report_format") != REPORT_FORMAT:
            journal.drop_all_reports()  # their files are scanned again
            journal.put("report_format", REPORT_FORMAT)
        run.id = journal.get("run")["id"]
        run.begin()
        try:
            yield journal
        finally:
            try:
                if again := run.tally.seen_before.values():
                    journal.put(
                        "seen_before", sorted({*again, *(journal.get("seen_before") or ())})
                    )
                _record_run(journal, run.store)
                run.store.end_run(run.id)
            except OSError as error:
                run.warn_once("run", f"The summary of this run was not saved: {explain(error)}.")


def empty_record(run: Run) -> RunRecord:
    return RunRecord(
        id=run.id,
        command=run.command,
        started=run.started,
        ended=now(),
        streams=[],
        incidents=0,
        incidents_unsaved=0,
        messages_refused=0,
        model=run.model.used,
        provider=run.model.provider(),
        profile=run.model.profile_used,
    )


def mark_changed(journal: Journal, provider: str | None = None) -> None:
    """The run's record is out of date."""
    journal.put("ended", now().isoformat(timespec="milliseconds"))
    journal.put("is_cut_off", True)
    if provider:
        journal.put("providers", sorted({provider, *(journal.get("providers") or ())}))


def mark_finished(journal: Journal) -> None:
    if journal.get("is_cut_off"):
        journal.put("is_cut_off", False)
        journal.put("recorded", None)


def _folders(paths: Sequence[Path]) -> list[str]:
    """A file stands for its folder, so that `*.mp4` is the same scan once there are more."""
    whole = (Path(os.path.abspath(path)) for path in paths)  # noqa: PTH100 - links may be moved
    return sorted({str(path if os.path.isdir(path) else path.parent) for path in whole})  # noqa: PTH112


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _modified_s(path: Path) -> float:
    return path.stat().st_mtime


def _close_earlier_runs(
    run: Run, store: Store, others: list[Path], settings: dict[str, str | None]
) -> None:
    """One that was killed has left incidents but no record, which would inflate their rates."""
    changed = []
    for path in others:
        with suppress(GlitchwatchError, OSError), open_journal(path) as other:
            if before := other.get("settings"):
                changed = [n for n in settings | before if before.get(n) != settings.get(n)]
                _record_run(other, store)
                store.end_run(other.get("run")["id"])
                other.drop_all_reports()
    if changed:
        text = (
            f"These inputs were scanned before, but {' and '.join(changed)} changed since. All "
            "are scanned again, as a new run, and the earlier run keeps its incidents."
        )
        run.tell(Notice(text, problem=True))


def _record_run(journal: Journal, store: Store) -> None:
    """Of all attempts together. It is written a stream at a time, as there may be millions."""
    if not (ended := journal.get("ended")):
        return
    fields = journal.get("run")
    target = store.out / "runs" / f"{fields['id']}.json"
    if journal.get("recorded") == ended and target.exists():
        return
    results = Counter(journal.results())
    silenced = {issue: count for (issue, _), count in results.items() if issue}
    fields |= {
        "ended": ended,
        "incidents": results.total() - sum(silenced.values()),
        "incidents_unsaved": results[None, True],
        "incidents_silenced": sum(silenced.values()),
        "silenced": silenced,
        "seen_before": journal.get("seen_before") or [],
        "shortfalls": [INTERRUPTED] if journal.get("is_cut_off") else [],
        "provider": ", ".join(journal.get("providers") or [fields["provider"]]),
    }
    del fields["streams"]

    def write(path: Path) -> None:
        with path.open("w", encoding="ascii", newline="\n") as file:
            file.write(json.dumps(fields, indent=2).removesuffix("\n}") + ',\n  "streams": [')
            for position, account in enumerate(journal.accounts()):
                file.write(f"{',' if position else ''}\n    {account}")
            file.write("\n  ]\n}\n")

    write_atomically_with(target, write)
    journal.put("recorded", ended)
