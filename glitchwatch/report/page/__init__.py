"""The HTML report, as files or served on loopback. See docs/triage.md."""

from glitchwatch.report.page.writing import write_report

__all__ = ["write_report"]
