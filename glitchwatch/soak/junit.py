"""A soak's verdict as JUnit XML: a case for each issue, and one for how much was examined."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from glitchwatch.core.text import printable
from glitchwatch.issues import DISMISSED
from glitchwatch.report import wording
from glitchwatch.soak.verdict import Case, Verdict
from glitchwatch.store.bug_report import describe_crash
from glitchwatch.store.scrubber import scrub

_MAX_INCIDENTS_LISTED = 20
_NOT_XML = re.compile("[\ufffe\uffff]")  # the two that `printable` lets through


def render(verdict: Verdict) -> bytes:
    run = verdict.run
    suite = _suite(run.started, (run.ended - run.started).total_seconds())
    facts = {"run": run.id, "model": run.model.name}
    for stream in run.streams:
        named = {"game": stream.game, "build": stream.build}
        facts |= {name: value for name, value in named.items() if value}
    properties = _add(suite, "properties")
    for name, value in facts.items():
        _add(properties, "property", name=name, value=value)
    _add_coverage(suite, verdict.shortfalls, [verdict.coverage, wording.coverage(run.streams)])
    for case in verdict.cases:
        _add_issue(suite, case)
    for issue, times in run.silenced.items():
        if not any(case.issue.id == issue for case in verdict.cases):
            silenced = _add(suite, "testcase", classname="glitchwatch.dismissed", name=issue)
            _add(silenced, "skipped", message=f"Dismissed; seen {wording.count(times, 'time')}.")
    return _finish(suite)


def render_unstarted(reason: str) -> bytes:
    """For a run that has no record, so that an earlier run's pass is not left standing."""
    suite = _suite(datetime.now(UTC), 0.0)
    _add_coverage(suite, [reason], [])
    return _finish(suite)


def _suite(started: datetime, length_s: float) -> Element:
    stamp = f"{started.astimezone(UTC):%Y-%m-%dT%H:%M:%S}"
    return Element("testsuite", name="glitchwatch soak", timestamp=stamp, time=f"{length_s:.3f}")


def _add_coverage(suite: Element, shortfalls: Sequence[str], facts: Sequence[str]) -> None:
    case = _add(suite, "testcase", classname="glitchwatch", name="coverage")
    if shortfalls:
        _add(case, "error", "\n".join(shortfalls), message=shortfalls[0], type="coverage")
    _add(case, "system-out", "\n".join(facts))


def _add_issue(suite: Element, case: Case) -> None:
    """Named by its id, since CI knows a case from night to night by name, and titles change."""
    issue = case.issue
    element = _add(suite, "testcase", classname=f"glitchwatch.{issue.kind}", name=issue.id)
    seen = wording.count(len(case.incidents), "incident")
    message = f"{issue.title} ({case.severity}, {case.label}, {seen})"
    if case.fails:
        _add(element, "failure", _details(case), message=message, type=issue.kind)
    elif case.is_known:
        _add(element, "skipped", message=message)
        _add(element, "system-out", _details(case))
    elif issue.status == DISMISSED:
        _add(element, "skipped", message=message)
    else:
        _add(element, "system-out", f"Below --fail-on: {message}\n{_details(case)}")


def _details(case: Case) -> str:
    listed = case.incidents[:_MAX_INCIDENTS_LISTED]
    lines = [f"{s.record.wall_time:%Y-%m-%d %H:%M:%S} {wording.incident_line(s)}" for s in listed]
    if crash := case.incidents[-1].record.crash:
        lines += ["", describe_crash(crash), crash.log]
    return "\n".join(lines)


def _add(parent: Element, tag: str, text: str = "", /, **attributes: str) -> Element:
    element = SubElement(parent, tag, {name: _safe(value) for name, value in attributes.items()})
    lines = scrub(text).split("\n")  # whole, since a key may take several lines
    element.text = "\n".join(_safe(line.expandtabs(4)) for line in lines) or None
    return element


def _safe(text: str) -> str:
    return _NOT_XML.sub("\ufffd", printable(scrub(text)))


def _finish(suite: Element) -> bytes:
    tags = {"tests": "testcase", "failures": "*/failure", "errors": "*/error"}
    counts = {name: str(len(suite.findall(path))) for name, path in tags.items()}
    suite.attrib |= counts | {"skipped": str(len(suite.findall("*/skipped")))}
    root = Element("testsuites", counts)
    root.append(suite)
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"
