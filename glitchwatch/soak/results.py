"""What a soak writes: its record, the JUnit file and the HTML report."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.report import wording
from glitchwatch.report.page.writing import write_placeholder, write_report
from glitchwatch.soak import junit
from glitchwatch.soak.verdict import FOUND, PASSED, Verdict
from glitchwatch.store.folders import Store
from glitchwatch.system.atomic import write_atomically

SAVE_EVERY_S = 30.0

_MAX_ISSUES_LISTED = 20
_WHAT_IS_SAVED = "`glitchwatch report` shows all that has been saved."


@dataclass(frozen=True, slots=True)
class Results:
    store: Store
    junit: Path
    report: Path

    def write_unstarted(self, reason: str) -> None:
        """The report goes first, since it needs a new folder and the JUnit file may be in that."""
        try:
            write_placeholder(self.store, self.report, f"{reason} {_WHAT_IS_SAVED}")
        finally:
            self._save_unstarted_junit(reason)

    def _save_unstarted_junit(self, reason: str) -> None:
        try:
            write_atomically(self.junit, junit.render_unstarted(reason))
        except (OSError, ValueError) as error:
            raise GlitchwatchError(
                f"{self.junit} cannot be written: {explain(error)}. Give another --out or --junit."
            ) from error

    @contextmanager
    def kept_up_to_date(self, so_far: Callable[[], Verdict]) -> Iterator[None]:
        """So that a power cut or a kill costs half a minute of results, and no more."""
        done = threading.Event()

        def keep_saving() -> None:
            while not done.is_set():
                with suppress(GlitchwatchError, OSError):  # the final save reports it
                    self._save_record(verdict := so_far())
                    self._save_junit(verdict)
                done.wait(SAVE_EVERY_S)

        thread = threading.Thread(target=keep_saving, name="results", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def write(self, verdict: Verdict) -> tuple[Verdict, Path | None]:
        """Each part is tried whatever became of the others, and a failure joins the verdict."""
        verdict, _ = _attempt(verdict, "The run's record", self._save_record)
        final, page = _attempt(verdict, "The report", self._save_report)
        final, _ = _attempt(final, str(self.junit), self._save_junit)
        if final is not verdict:
            _attempt(final, "The run's record", self._save_record)
        return final, page

    def closing_lines(self, verdict: Verdict, page: Path | None) -> list[str]:
        lines = [verdict.coverage]
        for case in verdict.cases[:_MAX_ISSUES_LISTED]:
            issue, seen = case.issue, wording.count(len(case.incidents), "incident")
            lines.append(f"  {issue.id}  {case.severity:8}  {issue.title} ({case.label}, {seen})")
        failing = wording.count(sum(case.fails for case in verdict.cases), "issue")
        outcomes = {PASSED: "Passed.", FOUND: f"Failed, on {failing}."}
        outcome = outcomes.get(verdict.exit_code, "This run cannot be called clean.")
        if known := sum(case.is_known for case in verdict.cases):
            outcome += f" Known from earlier builds: {wording.count(known, 'issue')}."
        return [*lines, f"{outcome} JUnit: {self.junit}" + (f"  Report: {page}" if page else "")]

    def _save_record(self, verdict: Verdict) -> None:
        self.store.save_run(verdict.record())

    def _save_junit(self, verdict: Verdict) -> None:
        write_atomically(self.junit, junit.render(verdict))

    def _save_report(self, verdict: Verdict) -> Path:
        return write_report(self.store, self.report, runs=[verdict.run.id])


def _attempt(
    verdict: Verdict, what: str, write: Callable[[Verdict], Path | None]
) -> tuple[Verdict, Path | None]:
    try:
        return verdict, write(verdict)
    except Exception as error:  # noqa: BLE001 - the other results must still be written
        shortfall = f"{what} was not written: {explain(error)}."
        return replace(verdict, shortfalls=(*verdict.shortfalls, shortfall)), None
