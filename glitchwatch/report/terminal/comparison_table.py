"""What `glitchwatch compare` prints."""

from typing import Any

from glitchwatch.issues import REGRESSED
from glitchwatch.issues.comparison import (
    CHANGES,
    GONE,
    NEW,
    Build,
    Comparison,
    Difference,
    Frequency,
)
from glitchwatch.issues.standing import KNOWN
from glitchwatch.report import wording
from glitchwatch.report.terminal.console import say, say_json, warn
from glitchwatch.report.terminal.table import print_columns


def show_comparison(comparison: Comparison, json: bool) -> int:
    """Returns the exit code."""
    if json:
        for difference in comparison.differences:
            say_json(difference.to_fields())
        say_json({"summary": _summary_fields(comparison)})
    else:
        _print_table(comparison)
    for shortfall in (shortfalls := comparison.shortfalls()):
        warn(shortfall)
    return 1 if any(each.fails for each in comparison.differences) else 2 if shortfalls else 0


def _print_table(comparison: Comparison) -> None:
    a, b = comparison.a, comparison.b
    game = f"{comparison.game}: " if comparison.game else ""
    say(f"{game}{a.name} was examined for {_time(a)}, and {b.name} for {_time(b)}.")
    if comparison.differences:
        headings = "Change", "Issue", "Status", "Severity", a.name, b.name, "Title"
        print_columns([headings, *map(_row, comparison.differences)])
    counts = ", ".join(f"{len(comparison.of(change)):,} {change}" for change in CHANGES)
    left_out = f"; {comparison.left_out:,} dismissed or manual left out" * bool(comparison.left_out)
    say(f"Issues: {counts}{left_out}.")
    if regressed := _regressed(comparison):
        say(f"Regressed in {b.name}: {', '.join(regressed)}.")
    for each in comparison.differences:
        if each.known_from:
            say(f"Issue {each.issue.id} is not in {a.name}, but is known from {each.known_from}.")
    for caveat in caveats(comparison):
        say(caveat)


def _summary_fields(comparison: Comparison) -> dict[str, Any]:
    sides = {"a": comparison.a, "b": comparison.b}
    return {
        "game": comparison.game,
        **{f"build_{side}": build.name for side, build in sides.items()},
        **{f"examined_{side}_s": round(build.examined_s, 3) for side, build in sides.items()},
        **{change: len(comparison.of(change)) for change in CHANGES},
        "regressed": len(_regressed(comparison)),
        "left_out": comparison.left_out,
        "caveats": caveats(comparison),
    }


def _regressed(comparison: Comparison) -> list[str]:
    differences = comparison.differences
    return [d.issue.id for d in differences if d.standing and d.standing.name == REGRESSED]


def caveats(comparison: Comparison) -> list[str]:
    lines = []
    for change, lacking in (GONE, comparison.b), (NEW, comparison.a):
        if unsure := [each for each in comparison.of(change) if not each.is_conclusive]:
            issues = wording.count(len(unsure), "issue")
            text = f'{lacking.name} ran too briefly to be sure that "{change}" holds for {issues}'
            lines.append(f"{text}{_lacks(unsure)}.")
    if known := comparison.known_elsewhere:
        lines.append(
            f"Only {comparison.a.name} counts as earlier here. `--fail-on new` would know "
            f"{wording.count(known, 'issue')} from another build."
        )
    frequencies = [frequency for each in comparison.differences for frequency in (each.a, each.b)]
    if untimed := sum(frequency.incidents - frequency.timed for frequency in frequencies):
        lines.append(
            f"The rates leave out {wording.count(untimed, 'incident')} from screenshots, or from "
            "runs with no summary in runs/ (going on, killed, or not copied)."
        )
    return lines


def _lacks(unsure: list[Difference]) -> str:
    timed = sorted((each for each in unsure if each.needed_s), key=lambda each: each.needed_s or 0)
    lacks = [
        f"{wording.clock(each.needed_s or 0)} of play{' in ' * bool(levels)}{' or '.join(levels)}"
        f", and it has {wording.clock(each.played_s or 0)}"
        for levels, each in {each.levels: each for each in timed}.items()
    ]
    return f": that takes {'; '.join(lacks)}" if lacks else ""


def _time(build: Build) -> str:
    return wording.clock(build.examined_s)


def _row(difference: Difference) -> tuple[str, ...]:
    issue, change = difference.issue, difference.change + "?" * (not difference.is_conclusive)
    change = KNOWN if difference.known_from else change
    rates = rate(difference.a), rate(difference.b)
    return change, issue.id, issue.status, issue.severity, *rates, issue.title


def rate(frequency: Frequency) -> str:
    if not frequency.incidents:
        return "-"
    if frequency.per_hour is None:
        return f"?/h ({frequency.incidents:,})"
    return (
        f"{frequency.per_hour:,.{2 if frequency.per_hour < 1 else 1}f}/h ({frequency.incidents:,})"
    )
