"""The window's layout. It has no behaviour of its own."""

import tkinter as tk
from collections.abc import Callable, Sequence
from tkinter import font, ttk

from glitchwatch.app.progress import Line
from glitchwatch.core.text import printable

TITLE = "glitchwatch"  # windows/launcher.c finds the window by it

_RED = "#b00020"
_ICON_PX = 32


class Widgets:
    def __init__(self, root: tk.Tk) -> None:
        body_font = font.nametofont("TkDefaultFont")
        em = body_font.metrics("linespace")  # so that it grows with the display's scale
        root.title(TITLE)
        width = min(36 * em, root.winfo_screenwidth() * 9 // 10)
        height = min(23 * em, root.winfo_screenheight() * 9 // 10)
        root.geometry(f"{width}x{height}")
        root.minsize(min(width, 32 * em), min(height, 18 * em))
        root.iconphoto(True, _icon())
        self._heading_font = body_font.copy()
        self._heading_font.configure(size=round(1.5 * body_font.cget("size")), weight="bold")
        ttk.Style().configure("Treeview", rowheight=round(1.6 * em))

        page = ttk.Frame(root, padding=em)
        page.pack(fill="both", expand=True)
        self._heading = ttk.Label(page, font=self._heading_font)
        self._advice = ttk.Label(page)
        for label in self._heading, self._advice:
            label.pack(fill="x", pady=(0, em // 2))
        page.bind("<Configure>", lambda event: self._wrap(event.width - 2 * em))

        buttons = ttk.Frame(page)
        buttons.pack(side="bottom", fill="x")
        self.main = ttk.Button(buttons, default="active")
        self.page = ttk.Button(buttons)
        self.folder = ttk.Button(buttons, text="Open the folder")
        self.main.pack(side="right", ipadx=em)
        self.page.pack(side="left", ipadx=em // 3)
        self.folder.pack(side="left", padx=em // 2, ipadx=em // 3)

        self.sound = tk.BooleanVar(value=True)
        text = "Play a sound when a clip is saved"
        self._sound_box = ttk.Checkbutton(page, text=text, variable=self.sound)
        self._body = ttk.Frame(page)
        self._body.pack(fill="both", expand=True, pady=(0, em // 2))
        self._scrollbar = ttk.Scrollbar(self._body)
        self._scrollbar.pack(side="right", fill="y")
        self.list = ttk.Treeview(self._body, show="tree", selectmode="browse", height=1)
        self._log = tk.Text(self._body, font=body_font, wrap="word", height=1, state="disabled")
        self._log.configure(spacing1=em // 4, padx=em // 3)
        self._log.tag_configure("problem", foreground=_RED)
        self._lines: Sequence[Line] = ()
        self._em = em

    def say(self, heading: str, advice: Line) -> None:
        self._heading.configure(text=printable(heading))
        self._advice.configure(text=advice.text, foreground=_RED if advice.problem else "")

    def show_list(self) -> None:
        self._swap(self._log, self.list)
        self._sound_box.pack(side="bottom", fill="x", pady=(0, self._em // 2), before=self._body)

    def show_log(self) -> None:
        self._swap(self.list, self._log)
        self._sound_box.pack_forget()

    def fill_list(self, labels: dict[str, str]) -> None:
        """Rows that stay are left in place, so that none moves away from under the mouse."""
        self.list.delete(*(key for key in self.list.get_children() if key not in labels))
        for key, label in labels.items():
            if not self.list.exists(key):
                self.list.insert("", "end", key)
            self.list.item(key, text=printable(label))

    def fill_log(self, lines: Sequence[Line]) -> None:
        if lines != self._lines:
            self._lines = lines
            self._log.configure(state="normal")
            self._log.delete("1.0", "end")
            for line in lines:
                self._log.insert("end", printable(line.text) + "\n", ("problem",) * line.problem)
            self._log.configure(state="disabled")
            self._log.see("end")

    def _swap(self, old: tk.Widget, new: tk.Text | ttk.Treeview) -> None:
        old.pack_forget()
        new.pack(fill="both", expand=True)
        new.configure(yscrollcommand=self._scrollbar.set)
        self._scrollbar.configure(command=new.yview)

    def _wrap(self, width_px: int) -> None:
        self._advice.configure(wraplength=width_px)


def offer(button: ttk.Button, text: str, action: Callable[[], object] | None) -> None:
    """With no action, the button is greyed."""
    button.configure(text=text, command=action or "", state="normal" if action else "disabled")


def _icon() -> tk.PhotoImage:
    icon, half = tk.PhotoImage(width=_ICON_PX, height=_ICON_PX), _ICON_PX // 2
    icon.put("#202020", to=(0, 0, _ICON_PX, _ICON_PX))
    for corner in 0, half:
        icon.put("#ff00ff", to=(corner, corner, corner + half, corner + half))
    return icon
