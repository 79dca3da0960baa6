"""A progress bar over a list of files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich import progress
from rich.console import Console
from rich.table import Column

from glitchwatch.report.terminal.console import encodable, warn
from glitchwatch.runs.events import Event, Notice
from glitchwatch.system.signals import StopRequests


class Bar:
    def __init__(self, inputs: int, stop: StopRequests) -> None:
        self._inputs, self._stop, self._done = inputs, stop, 0
        self._console = Console(stderr=True)
        name = Column(no_wrap=True, overflow="crop", max_width=40)
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False, table_column=name),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            console=self._console,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,  # it would send the results to standard error
            redirect_stderr=False,
            disable=not self._console.is_interactive,
        )
        self._task = self._bar.add_task("", total=inputs)

    @contextmanager
    def shown(self) -> Iterator[None]:
        self._bar.start()
        try:
            yield
        finally:
            self._hide()

    @contextmanager
    def hidden(self) -> Iterator[None]:
        was_shown = self._bar.live.is_started
        self._hide()
        yield
        if was_shown:
            self._bar.start()

    def begin(self, number: int, path: Path) -> None:
        self._done = number - 1
        name = encodable(f"{number}/{self._inputs} {path.name}", self._console.encoding)
        self._bar.update(self._task, description=name, completed=self._done)

    def advance(self, share: float) -> bool:
        self._bar.update(self._task, completed=self._done + share)
        return not self._stop.count

    def reach(self, number: int, path: Path, share: float) -> bool:
        self.begin(number, path)
        return self.advance(share)

    def tell(self, event: Event) -> None:
        if isinstance(event, Notice):
            with self.hidden():
                warn(event.text)

    def _hide(self) -> None:
        self._bar.live.stop()  # the bar's own `stop` prints a blank line into logs
