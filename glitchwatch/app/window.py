"""The tester's window: pick the game, watch it, and open the results."""

import time
import tkinter as tk
import traceback
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from tkinter import messagebox

from glitchwatch.app.game import bring_to_front, other_windows, program_name
from glitchwatch.app.playtest import Playtest
from glitchwatch.app.progress import Line, Phase
from glitchwatch.app.results import Results
from glitchwatch.app.widgets import TITLE, Widgets, offer
from glitchwatch.app.wording import for_tester
from glitchwatch.capture.screen.geometry import DesktopWindow, Rect
from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.report.terminal.console import warn
from glitchwatch.system.hotkey.combination import KeyCombination
from glitchwatch.system.signals import StopRequests

Start = Callable[[DesktopWindow, bool], Playtest]
"""From the game's window, and whether to make sounds."""

_TICK_MS = 200
_RELIST_S = 1.0
_MAX_TITLE = 70  # characters
_HEADINGS = {
    Phase.STARTING: "Getting ready",
    Phase.WATCHING: "Watching your game",
    Phase.FINISHING: "Finishing the clips",
}


def show(start: Start, out: Path, hotkey: KeyCombination | None) -> None:
    """Returns when the window has been closed, and the clips are finished."""
    # On Windows this makes the process DPI aware, which must come before Tk measures the screen.
    with suppress(GlitchwatchError):  # the window says why
        other_windows()
    try:
        root = tk.Tk(className=TITLE)
    except tk.TclError as error:
        raise GlitchwatchError(
            f"The window cannot be opened. `glitchwatch watch` needs none.\n{str(error).strip()}"
        ) from None
    with closing(Results(out)) as results, StopRequests() as signals:
        window = Window(root, start, results, hotkey)

        def tick() -> None:
            root.after(_TICK_MS, root.destroy if signals.count else tick)
            window.refresh()

        try:
            tick()
            root.mainloop()
        finally:
            if window.playtest:
                window.playtest.finish()


class Window:
    def __init__(
        self, root: tk.Tk, start: Start, results: Results, hotkey: KeyCombination | None
    ) -> None:
        self.playtest: Playtest | None = None
        self.widgets = Widgets(root)
        self._root, self._start, self._results = root, start, results
        self._hint = f" Press {hotkey} in the game when you see a bug." if hotkey else ""
        self._choices: dict[str, DesktopWindow] = {}
        self._relist_at_s = 0.0
        self._phase: Phase | None = None
        self._is_showing_error = False
        root.report_callback_exception = self._show_error
        root.protocol("WM_DELETE_WINDOW", self.close)
        self.widgets.folder.configure(command=results.open_folder)
        self.widgets.list.bind("<<TreeviewSelect>>", lambda _: self._offer_start())
        self.widgets.list.bind("<Double-1>", lambda _: self._watch())
        self._pick()

    def refresh(self) -> None:
        if self.playtest:
            self._follow(self.playtest)
        elif time.monotonic() >= self._relist_at_s:
            self._relist_at_s = time.monotonic() + _RELIST_S
            self._relist()

    def close(self) -> None:
        """During a playtest it acts as Stop, since the triage page would close with the window."""
        playtest = self.playtest
        if playtest and self._phase is Phase.STARTING:
            playtest.abort()
        elif playtest and self._phase is not Phase.ENDED:
            if not playtest.is_stopping:
                playtest.stop()
                return
            question = "Quit now, and lose the clips that are not finished?"
            if not messagebox.askyesno("Still saving", question, default="no", parent=self._root):
                return
            playtest.abort()
        self._root.destroy()

    def _pick(self) -> None:
        self.playtest = self._phase = None
        self.widgets.show_list()
        offer(self.widgets.page, "Earlier results", lambda: self._results.open_page(None))
        self._relist()

    def _relist(self) -> None:
        advice = Line(
            f"Start the game if it is not in the list yet.{self._hint}"
            " The results open when you close the game."
        )
        try:
            self._choices = {str(window.handle): window for window in other_windows()}
        except GlitchwatchError as error:
            self._choices, advice = {}, Line(str(error), problem=True)
        self.widgets.say("Click your game's window", advice)
        self.widgets.fill_list({key: _label(window) for key, window in self._choices.items()})
        self._offer_start()

    def _offer_start(self) -> None:
        if not self.playtest:
            is_chosen = self.widgets.list.selection()
            offer(self.widgets.main, "Start watching", self._watch if is_chosen else None)

    def _watch(self) -> None:
        for key in () if self.playtest else self.widgets.list.selection():
            self.playtest = self._start(self._choices[key], self.widgets.sound.get())
            self.widgets.show_log()
            self.refresh()

    def _follow(self, playtest: Playtest) -> None:
        playtest.poll()
        progress, phase = playtest.progress, playtest.progress.phase
        if phase is not self._phase:
            self._phase = phase
            self._enter(phase, playtest)
        if phase is not Phase.ENDED:
            hint = self._hint * (phase is Phase.WATCHING)
            status = progress.status
            self.widgets.say(_HEADINGS[phase], Line(status.text + hint, status.problem))
        self.widgets.fill_log(tuple(progress.lines))

    def _enter(self, phase: Phase, playtest: Playtest) -> None:
        if phase is Phase.STARTING:  # so that a double click on Start is not a click on Stop
            offer(self.widgets.main, "Stop", None)
        elif phase is Phase.WATCHING:
            offer(self.widgets.main, "Stop", playtest.stop)
            self._make_way(playtest)
        elif phase is Phase.FINISHING:
            offer(self.widgets.main, "Stop", None)
        else:
            self._end(playtest)

    def _make_way(self, playtest: Playtest) -> None:
        """A covered game is not captured. Beside the game, the window stays in view."""
        root = self._root
        bring_to_front(playtest.window)
        corner = root.winfo_rootx(), root.winfo_rooty()
        if playtest.is_behind(Rect.sized(*corner, root.winfo_width(), root.winfo_height())):
            root.lower()
            root.iconify()

    def _end(self, playtest: Playtest) -> None:
        progress, run_id = playtest.progress, playtest.progress.run_id
        offer(self.widgets.main, "Watch again", self._pick)
        self._root.deiconify()
        self._root.lift()
        if progress.failure:
            heading = "The game was not fully checked" if run_id else "Watching could not start"
            self.widgets.say(heading, Line(progress.failure, problem=True))
        else:
            advice = Line("Keep this window open while you look at them.")
            self.widgets.say("The results are in your browser", advice)
        if run_id:
            offer(self.widgets.page, "Show the results", lambda: self._results.open_page(run_id))
            progress.apply(Line(f"The results are kept in {self._results.out}"))
            progress.apply(Line(f"If no browser opens, go to {self._results.open_page(run_id)}"))

    def _show_error(self, _kind: object, error: BaseException, _trace: object) -> None:
        """Tk would only print it, where a tester sees nothing."""
        if not isinstance(error, GlitchwatchError | OSError):
            traceback.print_exception(error)
        if not self._is_showing_error:  # the next tick may well raise it again
            self._is_showing_error = True
            text = str(error) if isinstance(error, OSError) else f"{explain(error)}."
            warn(text)
            messagebox.showerror("That did not work", for_tester(text), parent=self._root)
            self._is_showing_error = False


def _label(window: DesktopWindow) -> str:
    program = program_name(window)
    return window.title[:_MAX_TITLE] + (f"   ({program})" if program else "")
