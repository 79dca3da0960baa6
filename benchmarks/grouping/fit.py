"""Fits the likeness of glitches on train games, and writes the file that glitchwatch ships."""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.grouping import cache
from benchmarks.grouping.measure import Pairs, fault_of, group, pairs, silencing
from glitchwatch.corpus.games.recipe import load_recipe
from glitchwatch.issues import distance, look
from glitchwatch.issues.distance import Fit, Metric
from glitchwatch.issues.likeness import looks_of
from glitchwatch.issues.signature import has_features
from glitchwatch.store.record import Signature

Game = tuple[list[str], list[Signature]]  # each incident's bug, and its signature


@dataclass(frozen=True, slots=True)
class Inputs:
    parts: list[str]
    site: str  # the part that says what a glitch is on
    site_share: float  # of one bug's alike pairs, that count as being on the same thing


@dataclass(frozen=True, slots=True)
class Regression:
    weights: dict[str, float]
    equal_odds: float  # the log odds of two equal glitches
    site: str
    same_site: float

    def metric(self, repeat_odds: float) -> Metric:
        return Metric(
            weights=self.weights,
            same_bug=round(self.equal_odds, 2),
            repeat=round(max(self.equal_odds - repeat_odds, 0.01), 2),
            site=self.site,
            same_site=self.same_site,
        )


_WITH_FEATURES = Inputs(list(distance.PARTS), "site", 0.95)
_WITHOUT_FEATURES = Inputs(list(look.PARTS), "covered", 0.9)  # colours tell fewer objects apart

_OTHER_SEED_WEIGHT = 0.2  # one fault with two seeds often gives the same picture
_WEIGHT_DECAY = 0.3
_LOG_ODDS = [step / 4 for step in range(9)]  # the limits that are tried
_MAX_OTHERS_SILENCED = 0.002


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.grouping.fit", description=__doc__)
    cache.add_arguments(parser)
    parser.add_argument("--out", type=Path, default=distance.FILE)
    arguments = parser.parse_args()
    names = sorted(set(arguments.games))
    if len(names) < 2 or any(load_recipe(name).split != "train" for name in names):
        parser.error("give two games or more, all of the train split")
    shown = cache.showings_by_game(arguments.frames, names, arguments.cached)
    found = {name: cache.found(each) for name, each in shown.items()}
    found = {name: game for name, game in found.items() if sum(map(has_features, game[1])) > 1}
    games = list(found.values())
    fit = Fit(
        games=list(found),
        with_features=fitted(games, _WITH_FEATURES),
        without_features=fitted(games, _WITHOUT_FEATURES),
    )
    arguments.out.write_text(f"{fit.model_dump_json(indent=2)}\n")


def fitted(games: list[Game], inputs: Inputs) -> Metric:
    """Two glitches are one bug from even odds. Silencing may take more, by each game in turn."""
    folds = [(game, _regression([g for g in games if g is not game], inputs)) for game in games]
    grouped = sum((pairs(bugs, group(each)[0]) for bugs, each in _each_game(folds, 0)), Pairs())
    for repeat in _LOG_ODDS:
        tally = sum((silencing(*game) for game in _each_game(folds, repeat)), Counter())
        if tally["other silenced"] <= _MAX_OTHERS_SILENCED * tally["other"]:
            break
    print(f"{len(inputs.parts)} parts, with each game left out: {grouped}; {dict(tally)}")
    return _regression(games, inputs).metric(repeat)


def _each_game(folds: list[tuple[Game, Regression]], repeat: float) -> Iterator[Game]:
    """While a game is current, the product matches by the weights that did not see it."""
    for game, regression in folds:
        metric = regression.metric(repeat)
        fit = Fit(games=[], with_features=metric, without_features=metric)
        with mock.patch.object(distance, "shipped_fit", lambda fit=fit: fit):
            yield game


def _regression(games: list[Game], inputs: Inputs) -> Regression:
    """Logistic, of whether a pair is one bug. No difference may make a pair more alike."""
    apart, is_same, counts = map(np.concatenate, zip(*map(_pairs_in, games), strict=True))
    parts = inputs.parts
    apart = apart[:, [distance.PARTS.index(name) for name in parts]]

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights = values[1:]
        odds = values[0] - apart @ weights
        errors = counts * (expit(odds) - is_same)
        total = counts @ (np.logaddexp(0, odds) - is_same * odds)
        slopes = np.r_[errors.sum(), 2 * _WEIGHT_DECAY * weights - errors @ apart]
        return total + _WEIGHT_DECAY * weights @ weights, slopes

    bounds = [(None, None), *[(0, None)] * len(parts)]
    equal, *weights = map(float, minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x)
    alike = apart[is_same & (apart @ weights <= equal)]
    same_site = float(np.quantile(alike[:, parts.index(inputs.site)], inputs.site_share))
    by_name = {name: round(weight, 2) for name, weight in zip(parts, weights, strict=True)}
    return Regression(by_name, equal, inputs.site, round(same_site, 3))


def _pairs_in(game: Game) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pair: its parts' distances, whether it is one bug, and how much it counts."""
    glitches = [(bug, each) for bug, each in zip(*game, strict=True) if has_features(each)]
    bugs, rows = np.array([bug for bug, _ in glitches]), looks_of([each for _, each in glitches])
    faults = np.array([fault_of(bug) for bug in bugs])
    one, other = np.triu_indices(len(bugs), 1)
    apart = np.stack([distance.by_part(row[None], rows) for row in rows])[one, other]
    is_same = bugs[one] == bugs[other]
    is_other_seed = ~is_same & (faults[one] == faults[other])
    return apart, is_same, np.where(is_other_seed, _OTHER_SEED_WEIGHT, 1.0)


if __name__ == "__main__":
    main()
