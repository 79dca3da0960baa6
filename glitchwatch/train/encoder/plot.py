"""Draws where each game's frames lie among the features."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from glitchwatch.core.text import printable
from glitchwatch.evaluate.plots import figure_png
from glitchwatch.train.encoder.probes import Labelled

_MAX_POINTS = 2000
_MARKERS = "o^sDvPX*"  # colours run out after ten games
_LEGEND_ROWS = 20


def tsne_png(frames: Labelled, names: Sequence[str], title: str) -> bytes:
    chosen = np.random.default_rng(0).permutation(len(frames.games))[:_MAX_POINTS]
    vectors, games = frames.vectors.numpy()[chosen], frames.games.numpy()[chosen]
    # A random start, since the usual one divides by zero on features that have collapsed.
    tsne = TSNE(perplexity=min(30, len(games) / 4), init="random", max_iter=500, random_state=0)
    points = tsne.fit_transform(vectors)
    columns = 1 + (len(names) - 1) // _LEGEND_ROWS
    figure = Figure(figsize=(4.2 + 1.6 * columns, 4.2), layout="constrained")
    axes = figure.add_subplot(xticks=[], yticks=[], title=title)
    dots = [
        axes.scatter(
            points[games == game, 0],
            points[games == game, 1],
            s=14,
            color=colormaps["tab10"](game % 10),
            marker=_MARKERS[game // 10 % len(_MARKERS)],
        )
        for game in range(len(names))
    ]
    labels = [printable(name)[:30] for name in names]
    legend = figure.legend(dots, labels, loc="outside right center", ncols=columns, fontsize=8)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure_png(figure)
