"""A live run on a terminal. It fits 80x24, and makes use of more."""

import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console, Group
from rich.live import Live
from rich.style import Style
from rich.text import Text

from glitchwatch.daemon.server import Daemon
from glitchwatch.daemon.stream import StreamStatus
from glitchwatch.issues.titles import title
from glitchwatch.report import wording
from glitchwatch.report.terminal import gauges, health
from glitchwatch.report.terminal.console import encodable, say, warn
from glitchwatch.runs.events import Ended, Event, IssueRaised, Lost, Notice, Silenced
from glitchwatch.store.folders import Pending
from glitchwatch.store.index import Saved
from glitchwatch.store.record import RunRecord

_REFRESH_S = 0.25
_INCIDENTS_KEPT = 20
_ISSUES_KEPT = 200
_PROBLEMS_KEPT = 20
_STREAM_ROWS = 4
_NOTICE_ROWS = 2
_PICTURE_ROWS = 8
_NAME_WIDTH = 15  # of the longest kind
_STATE_COLOURS = {"live": "green", "still": "cyan", "down": "red", "silent": "red"}
_SEVERITY_STYLES = {"low": "dim", "medium": "yellow", "high": "red", "critical": "bold red"}
_COLUMNS = f" {'state':7} {'size':>9} {'fps':>4} {'examined':>9} {'dropped':>8} {'missed':>7}"
_HEADING = "bold cyan"


@dataclass(slots=True)
class _IssueRow:
    title: str
    status: str = "again"  # unless this run raised it
    incidents: int = 0


class LiveView:
    def __init__(self, daemon: Daemon, console: Console) -> None:
        self._daemon, self._console = daemon, console
        self._live = Live(console=console, screen=True, auto_refresh=False)
        self._started_s = self._refresh_due_s = time.monotonic()
        self._incidents: dict[str, Pending | Saved] = {}
        self._issues: dict[str, _IssueRow] = {}  # the one seen last comes last
        self._notice: Notice | None = None
        self._problems: deque[str] = deque(maxlen=_PROBLEMS_KEPT)
        self._selected = 0
        self._has_keys = False

    def open(self, has_keys: bool) -> None:
        self._has_keys = has_keys
        self._live.start()

    def show(self, event: Event) -> None:
        match event:
            case Notice():
                self._notice = event
                self._problems += [event.text] * event.problem
            case Pending():
                self._incidents[event.id] = event
            case Saved():
                self._incidents[event.record.id] = event
                self._count(event)
            case Ended(saved):
                self._incidents[saved.record.id] = saved
            case IssueRaised(issue) if row := self._issues.get(issue.id):
                row.title, row.status = issue.title, issue.status
            case Lost() | Silenced():
                self._incidents.pop(event.id, None)
        if len(self._incidents) > _INCIDENTS_KEPT:
            del self._incidents[next(iter(self._incidents))]

    def _count(self, saved: Saved) -> None:
        record = saved.record
        if record.issue:
            row = self._issues.pop(record.issue, None) or _IssueRow(
                title(record.kind, record, [record])
            )
            row.incidents += 1
            self._issues[record.issue] = row
        if len(self._issues) > _ISSUES_KEPT:
            del self._issues[next(iter(self._issues))]

    def refresh(self) -> None:
        if time.monotonic() >= self._refresh_due_s:
            self._refresh_due_s = time.monotonic() + _REFRESH_S
            with suppress(OSError):  # the terminal has closed; the clips still need finishing
                self._live.update(Group(*self.lines()), refresh=True)

    def next_stream(self) -> None:
        self._selected += 1

    def close(self) -> None:
        with suppress(OSError):
            self._live.stop()

    def summarise(self, run: RunRecord) -> None:
        """The view has left the screen, so what mattered in it is said again."""
        for problem in self._problems:
            warn(problem)
        for saved in self._incidents.values():
            if isinstance(saved, Saved):
                say(wording.incident_line(saved))
        for line in wording.summary(run, by_stream=True):
            say(line)

    def lines(self) -> list[Text]:
        width, height = self._console.size
        streams = self._daemon.status()
        self._selected %= max(1, len(streams))
        top = [self._title(), *self._stream_table(streams, width), Text()]
        top += self._detail(streams[self._selected] if streams else None, width, height)
        bottom = [*self._notice_lines(width), self._footer(streams)]
        rows = max(0, height - len(top) - len(bottom))
        lines = [*top, *self._incident_list(width, rows), *bottom][:height]
        for line in lines:
            line.truncate(width)
        return lines

    def _safe(self, text: str) -> str:
        return encodable(text, self._console.encoding)

    def _title(self) -> Text:
        model = self._daemon.run.model
        return Text.assemble(
            (" glitchwatch ", "bold reverse"),
            f"  {self._daemon.address}  model {self._safe(model.used.name[:20])} on ",
            (model.provider(), "bold"),
            f"  profile {self._safe(model.profile_used.name[:20])}" if model.profile_used else "",
            f"  {wording.clock(time.monotonic() - self._started_s)}",
        )

    def _stream_table(self, streams: Sequence[StreamStatus], width: int) -> list[Text]:
        first = self._selected // _STREAM_ROWS * _STREAM_ROWS
        shown = streams[first : first + _STREAM_ROWS]
        more = f" ({len(shown)} of {len(streams)})" if len(shown) < len(streams) else ""
        name_width = max(8, min(width, 120) - len(_COLUMNS))
        lines = [Text(f"{f'Stream{more}':{name_width}}{_COLUMNS}", _HEADING)]
        for index, stream in enumerate(shown, first):
            chosen = len(streams) > 1 and index == self._selected
            lines.append(self._stream_row(stream, name_width, chosen))
        return lines if streams else [*lines, Text("Waiting for a game or an agent...", "dim")]

    def _stream_row(self, stream: StreamStatus, name_width: int, chosen: bool) -> Text:
        seen = stream.account
        name = Text(self._safe(stream.label), "reverse" if chosen else "")
        name.truncate(name_width, pad=True)
        size = "{}x{}".format(*stream.latest.size) if stream.latest else "-"
        missed = seen.frames_skipped + seen.frames_failed
        return Text.assemble(
            name,
            (f" {stream.state:7}", _STATE_COLOURS.get(stream.state, "yellow")),
            f" {size:>9} {stream.frames_per_s:4.0f} {seen.frames_examined:9,}",
            (f" {seen.frames_dropped:8,}", "yellow" if seen.frames_dropped else ""),
            (f" {missed:7,}", "red" if missed else ""),
        )

    def _detail(self, stream: StreamStatus | None, width: int, height: int) -> list[Text]:
        """The thumbnail, with the stream's health and the run's issues beside it."""
        rows = max(_PICTURE_ROWS, min(height - 16, (width - 52) * 9 // 32, 18))
        columns = rows * 32 // 9
        picture = gauges.thumbnail(self._console, stream.latest if stream else None, columns, rows)
        beside = [*(self._health(stream) if stream else []), Text(), *self._issue_list()]
        beside += [Text()] * (rows - len(beside))
        return [Text.assemble(a, "  ", b) for a, b in zip(picture, beside, strict=False)]

    def _health(self, stream: StreamStatus) -> list[Text]:
        problems = health.problems(stream)
        said = ("; ".join(problems), "bold red") if problems else ("good", "green")
        return [
            Text.assemble(("Health    ", _HEADING), said),
            Text.assemble(("Examined  ", _HEADING), health.examined(stream)),
        ]

    def _issue_list(self) -> list[Text]:
        """Those that this run raised come first, and the latest first among them."""
        latest = list(self._issues.items())[::-1]
        rows = sorted(latest, key=lambda item: item[1].status == "again")
        more = "+" * (len(rows) == _ISSUES_KEPT)
        return [
            Text(f"Issues ({len(rows)}{more})", _HEADING),
            *(
                Text.assemble(
                    f"{self._safe(id_)} ",
                    (row.status, "dim" if row.status == "again" else "bold yellow"),
                    f" {row.incidents}x {self._safe(row.title)}",
                )
                for id_, row in rows
            ),
        ]

    def _incident_list(self, width: int, rows: int) -> list[Text]:
        run = self._daemon.run
        silenced = f", and {run.tally.silenced.total()} silenced" if run.tally.silenced else ""
        heading = Text(f"Incidents ({run.tally.found}{silenced})", _HEADING)
        latest = [self._incident_row(item, width) for item in reversed(self._incidents.values())]
        lines = [heading, *latest]
        if len(lines) < rows:
            lines.insert(0, Text())
        return (lines + [Text() for _ in range(rows)])[:rows]

    def _incident_row(self, item: Pending | Saved, width: int) -> Text:
        facts = item if isinstance(item, Pending) else item.record
        kind = f"{self._safe(facts.kind):{_NAME_WIDTH}} "
        line = Text.assemble(f"{facts.wall_time:%H:%M:%S} ", (kind, "bold"))
        if isinstance(item, Pending):
            return line.append("pending: its clip is being recorded", "yellow")
        line.append(
            f"{self._safe(item.record.issue or ''):8} ", "red" if item.record.ongoing else ""
        )
        severity = item.record.severity or ""
        line.append(f"{self._safe(severity):8} ", _SEVERITY_STYLES.get(severity, ""))
        path = _keep_end(self._safe(str(item.folder)), width - line.cell_len)
        return line.append(path, Style(link=item.folder.absolute().as_uri()))

    def _notice_lines(self, width: int) -> list[Text]:
        lines = []
        if self._notice:
            text = Text(
                self._safe(self._notice.text), "bold red" if self._notice.problem else "dim"
            )
            lines = list(text.wrap(self._console, width))
        return [*(Text() for _ in range(_NOTICE_ROWS - len(lines))), *lines[:_NOTICE_ROWS]]

    def _footer(self, streams: Sequence[StreamStatus]) -> Text:
        run = self._daemon.run
        ring_s = max((stream.ring_ms for stream in streams), default=0) / 1000
        free_bytes = run.store.free_bytes() if run.store else None
        text = Text(f"ring {ring_s:.0f} s {wording.size(sum(s.ring_bytes for s in streams))}")
        text.append(f"  disk {wording.size(run.tally.saved_bytes)}")
        text.append("" if free_bytes is None else f", {wording.size(free_bytes)} free")
        keys = {"m": "clip", "tab": "next" if len(streams) > 1 else "", "q": "quit"}
        for key, action in keys.items() if self._has_keys else [("Ctrl-C", "quit")]:
            if action:
                text.append("  ").append(key, "bold reverse").append(f" {action}")
        return text


def _keep_end(path: str, width: int) -> str:
    if cell_len(path) <= width:
        return path
    while path and cell_len(path) > width - 3:
        path = path[1:]
    return f"...{path}"
