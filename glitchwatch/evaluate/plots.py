"""ROC and confusion plots. The only part of evaluation that needs matplotlib."""

import io
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from glitchwatch.core.kinds import SINGLE_FRAME_KINDS
from glitchwatch.core.text import printable
from glitchwatch.evaluate.figures import (
    Scored,
    flagged,
    grouped,
    in_set,
    large_faults,
    scopes,
    scored_by,
    scores,
)
from glitchwatch.evaluate.metrics import auc, roc
from glitchwatch.evaluate.records import LARGE_FAULT_AREA, FrameSet, Truth
from glitchwatch.evaluate.results import ModelResult, Results

_PASSED = "not flagged"


def plots(results: Results) -> Iterator[tuple[str, bytes]]:
    """Each plot's file name and PNG."""
    yield "roc.png", figure_png(_roc_figure(results))
    for model in results.models:
        frames = scored_by(model.label, results.records)
        yield f"confusion-{model.label}.png", figure_png(_confusion_figure(model, frames))


def figure_png(figure: Figure) -> bytes:
    encoded = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a folder named in another script
        figure.savefig(encoded, format="png", dpi=100)
    return encoded.getvalue()


def _curves(
    model: ModelResult, frames: Sequence[Scored]
) -> Iterator[tuple[str, str, list[Scored], list[Scored]]]:
    """For each curve: its panel, its scope, its glitched frames and its clean ones."""
    for name, scope in scopes(frames, model.info.games).items():
        if name != "all":
            painted, clean = in_set(scope, FrameSet.PAINTED), in_set(scope, FrameSet.CLEAN)
            yield "painted glitches", name, painted, clean
            panel = f"renderer faults covering {LARGE_FAULT_AREA:.0%} or more"
            yield panel, name, large_faults(scope), in_set(scope, FrameSet.FAULT_TWIN)
    collected = grouped(in_set(frames, FrameSet.GLITCHED_FOLDER), lambda truth: truth.folder)
    for name, folder in collected.items():
        yield f"{name} against clean folders", "all", folder, in_set(frames, FrameSet.CLEAN_FOLDER)


def _roc_figure(results: Results) -> Figure:
    curves = [
        (panel, f"{model.label}, {scope} games", f"C{index}", scope == "seen", glitched, clean)
        for index, model in enumerate(results.models)
        for panel, scope, glitched, clean in _curves(model, scored_by(model.label, results.records))
        if glitched and clean
    ]
    titles = list(dict.fromkeys(curve[0] for curve in curves)) or [
        "needs clean and glitched frames"
    ]
    figure = Figure(figsize=(5.5 * len(titles), 5), layout="constrained")
    panels = {
        title: _roc_panel(figure.add_subplot(1, len(titles), index + 1), title)
        for index, title in enumerate(titles)
    }
    for title, label, colour, dashed, glitched, clean in curves:
        axes, both = panels[title], (scores(glitched), scores(clean))
        label += f": AUC {auc(*both).value:.3f}"
        # Steps, since a slope across tied scores would suggest recall that no threshold gives.
        axes.step(*roc(*both)[:2], "--" if dashed else "-", where="post", color=colour, label=label)
        axes.plot(flagged(clean).value, flagged(glitched).value, "o", color=colour, clip_on=False)
        axes.legend(loc="lower right", fontsize="small")
    return figure


def _roc_panel(axes: Axes, title: str) -> Axes:
    axes.set_title(printable(title), parse_math=False)
    # The false-positive rates that anyone would live with are all in the first few percent.
    axes.set_xscale("symlog", linthresh=0.01, linscale=0.5)
    ticks = [0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1]
    axes.set_xticks(ticks, [f"{tick:.0%}" for tick in ticks])
    axes.set(xlim=(0, 1), ylim=(0, 1.01), ylabel="recall")
    axes.set_xlabel("clean frames flagged (dot: the model's threshold)")
    axes.grid(alpha=0.3)
    return axes


def _row_name(truth: Truth) -> str:
    if truth.folder is not None:
        return f"folder: {truth.folder}"
    if truth.set is FrameSet.FAULT:
        return f"fault: {truth.fault}"
    return truth.kind or ("clean" if truth.set is FrameSet.CLEAN else "clean twins")


def _confusion_figure(model: ModelResult, frames: Sequence[Scored]) -> Figure:
    scope, corpus = next(iter(scopes(frames, model.info.games).items()), ("all", []))
    shown = [f for f in corpus if not f.truth.small_fault] + [f for f in frames if f.truth.folder]
    cells = Counter((_row_name(t), v.kind if v.glitch else _PASSED) for t, v, _ in shown)
    names = {row for row, _ in cells}
    rows = [kind for kind in SINGLE_FRAME_KINDS if kind in names]
    rows += sorted(names.difference(rows))
    others = sorted({named for _, named in cells} - {*model.info.kinds, _PASSED})
    columns = [*model.info.kinds, *others, _PASSED]
    counts = np.array([cells[row, column] for row in rows for column in columns])
    counts = counts.reshape(len(rows), len(columns))
    shares = counts / counts.sum(axis=1, keepdims=True)
    figure = Figure(figsize=(4 + 0.45 * len(columns), 2.5 + 0.35 * len(rows)), layout="constrained")
    axes = figure.add_subplot()
    if rows:
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=colour, size=8)
    axes.set_yticks(range(len(rows)), map(printable, rows), parse_math=False)
    axes.set_xticks(range(len(columns)), map(printable, columns), parse_math=False, rotation=90)
    axes.set(title=f"{model.label}, {scope} games", xlabel="the model said", ylabel="the frame was")
    return figure
