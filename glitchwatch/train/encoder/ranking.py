"""Turns the variants' scores into figures, and chooses among the variants."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glitchwatch.evaluate.metrics import Estimate, Rate, auc
from glitchwatch.train.encoder.cells import Example
from glitchwatch.train.encoder.workspace import figure

PLAIN = "plain"
FALSE_POSITIVE_RATE = 0.05
_RESAMPLINGS = 500

_Scores = NDArray[np.float64]


def ranking(examples: Sequence[Example], scores: dict[str, _Scores]) -> dict[str, Any]:
    """Each variant's figures on one split, from its scores as (example, head)."""
    sets = {
        "clean": np.array([e.kind is None for e in examples]),
        "all": np.array([e.kind is not None for e in examples]),
        "painted": np.array([e.kind is not None and not e.rendered for e in examples]),
        "faults": np.array([e.rendered for e in examples]),
        "discoloration": np.array([e.kind == "discoloration" for e in examples]),
    }
    clean = sets.pop("clean")
    games = np.array([example.game for example in examples])
    draws = _resamplings(examples)
    plain = _aucs(scores[PLAIN].mean(1), clean, draws)
    table = {}
    for name, by_head in scores.items():
        mean = by_head.mean(1)
        gains = _aucs(mean, clean, draws) - plain
        table[name] = {
            **{title: _detection(mean[chosen], mean[clean]) for title, chosen in sets.items()},
            "auc_gain": figure(Estimate(gains[0], *np.nanquantile(gains[1:], [0.025, 0.975]))),
            "auc_by_head": [round(auc(own[~clean], own[clean]).value, 4) for own in by_head.T],
            "auc_by_game": {
                game: figure(auc(mean[~clean & (games == game)], mean[clean & (games == game)]))
                for game in dict.fromkeys(games.tolist())
            },
        }
    return table


def winner(validation: dict[str, Any]) -> str:
    """The highest AUC, among variants that beat the plain backbone by more than chance would."""
    better = [name for name, figures in validation.items() if figures["auc_gain"]["low"] > 0]
    return max(better, key=lambda name: validation[name]["auc_gain"]["value"], default=PLAIN)


def _detection(glitched: _Scores, clean: _Scores) -> dict[str, Any]:
    threshold = np.sort(clean)[::-1][int(FALSE_POSITIVE_RATE * len(clean))]
    return {
        "auc": figure(auc(glitched, clean)),
        "recall": figure(Rate.of(glitched > threshold)),
        "false_positive_rate": figure(Rate.of(clean > threshold)),
    }


def _resamplings(examples: Sequence[Example]) -> list[NDArray[np.int64]]:
    """The examples as they are, then drawn again. Those of one moment are drawn together."""
    moments = np.unique([str(example.moment) for example in examples], return_inverse=True)[1]
    count, everything = moments.max() + 1, np.arange(len(examples))
    times = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLINGS)
    return [everything, *(np.repeat(everything, drawn[moments]) for drawn in times)]


def _aucs(scores: _Scores, clean: NDArray[np.bool_], draws: list[NDArray[np.int64]]) -> _Scores:
    return np.array([auc(scores[d[~clean[d]]], scores[d[clean[d]]]).value for d in draws])
