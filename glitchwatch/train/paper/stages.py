"""The paper's three stages (section 5): specialists on games A, combiner on B, test on C."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from glitchwatch import __version__
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.kinds import PAPER_KINDS
from glitchwatch.evaluate.metrics import Confusion, Rate
from glitchwatch.train.paper.cache import cached, digest
from glitchwatch.train.paper.classifiers import Margins
from glitchwatch.train.paper.combiner import Combiner, fit_combiner
from glitchwatch.train.paper.dataset import CLEAN, Samples
from glitchwatch.train.paper.figures import EnsembleFigures, SpecialistFigures
from glitchwatch.train.paper.pairings import TABLE_2, Pairing, candidates
from glitchwatch.train.paper.search import best_pairing, try_pairings
from glitchwatch.train.paper.specialist import Specialist, fit_specialist

PAPER_THRESHOLD = 0.5
_QUARTERS = 4
_CLEAN_FLAGGED = 0.01  # of games B, at the threshold that the model file carries


@dataclass(frozen=True, slots=True)
class Scored:
    """Frames, and each specialist's margin on them."""

    samples: Samples
    margins: Margins

    @classmethod
    def by(cls, specialists: Sequence[Specialist], samples: Samples) -> "Scored":
        return cls(samples, np.column_stack([s.margins(samples.features) for s in specialists]))

    @property
    def balanced(self) -> NDArray[np.bool_]:
        """Each still once clean and once glitched."""
        return self.samples.with_twins(self.samples.turn == 1)


def require_every_kind(samples: Samples, split: str) -> None:
    """Each part that is fitted or measured alone needs examples of its own."""
    halves = samples.part(2)
    scarce = [
        kind
        for kind in PAPER_KINDS
        if np.bincount(halves[samples.kind == kind], minlength=2).min() < 2
    ]
    if scarce:
        raise GlitchwatchError(
            f"The {split} games ({', '.join(np.unique(samples.game))}) give too few visible "
            f"glitches of: {', '.join(scarce)}. Add more stills, of scenes that move."
        )


def stage_one(
    kind: str, games_a: Samples, games_b: Samples, *, seed: int, search: bool, folder: Path
) -> tuple[Specialist, SpecialistFigures]:
    """Measure on half of A what the other half taught, then fit the best pairing to all of A."""
    own = games_a.where(np.isin(games_a.kind, [CLEAN, kind]))
    first_half, key = own.part(2) == 0, own.key()

    def trial(pairing: Pairing) -> Confusion:
        def counts() -> dict[str, NDArray[np.int64]]:
            result = _measured(
                _fitted(pairing, own.where(first_half), seed), own, kind, ~first_half
            )
            rates = result.recall, result.false_positive_rate
            return {"counts": np.array([(rate.count, rate.total) for rate in rates])}

        stored = cached(folder, digest(__version__, key, pairing, seed), counts)["counts"]
        return Confusion(*(Rate(*pair) for pair in stored.tolist()))

    trials = try_pairings(candidates(kind) if search else [TABLE_2[kind]], trial)
    pairing = best_pairing(trials)
    specialist = _fitted(pairing, own, seed)
    unseen = _measured(specialist, games_b, kind, np.ones(len(games_b.kind), bool))
    tried = {str(each): result for each, result in trials.items()}
    return specialist, SpecialistFigures(str(pairing), trials[pairing], unseen, tried)


def stage_two(games_b: Scored, held_out: int = 0) -> tuple[Combiner, float]:
    """The combiner, and a threshold for use, both from three quarters of B."""
    training = games_b.samples.part(_QUARTERS) != held_out
    combiner = fit_combiner(games_b.margins[training], games_b.samples.kind[training])
    # The correction knows these very frames, so only the plain scores say what a new game gets.
    clean = combiner.plain_scores(games_b.margins[training & ~games_b.samples.glitched])
    return combiner, max(PAPER_THRESHOLD, float(np.quantile(clean, 1 - _CLEAN_FLAGGED)))


def stage_three(
    combiner: Combiner, threshold: float, games_b: Scored, games_c: Scored
) -> dict[str, EnsembleFigures]:
    quarter = games_b.samples.part(_QUARTERS)
    # One quarter is few frames. Holding out each in turn measures the same with four times more.
    verdicts = np.empty((3, len(quarter)), bool)
    for held_out in range(_QUARTERS):
        rows = quarter == held_out
        verdicts[:, rows] = _verdicts(*stage_two(games_b, held_out), games_b.margins[rows])
    on_b, on_c = (_verdicts(combiner, threshold, games.margins) for games in (games_b, games_c))
    return {
        "seen": _figures(games_b, games_b.balanced & (quarter == 0), on_b),
        "seen_every_quarter": _figures(games_b, games_b.balanced, verdicts),
        "unseen": _figures(games_c, games_c.balanced, on_c),
    }


def _verdicts(combiner: Combiner, threshold: float, margins: Margins) -> NDArray[np.bool_]:
    scores, plain = combiner.scores(margins), combiner.plain_scores(margins)
    return np.array([scores >= PAPER_THRESHOLD, plain >= PAPER_THRESHOLD, scores >= threshold])


def _figures(
    scored: Scored, rows: NDArray[np.bool_], verdicts: NDArray[np.bool_]
) -> EnsembleFigures:
    samples = scored.samples
    flagged, plain, as_saved = verdicts[0], verdicts[1], verdicts[2]

    def confusion(said: NDArray[np.bool_], chosen: NDArray[np.bool_] = rows) -> Confusion:
        return Confusion.of(samples.glitched[chosen], said[chosen])

    games = {str(game): rows & (samples.game == game) for game in np.unique(samples.game)}
    return EnsembleFigures(
        combiner=confusion(flagged),
        uncorrected=confusion(plain),
        or_logic=confusion(np.asarray((scored.margins > 0).any(axis=1))),
        model_threshold=confusion(as_saved),
        recall_by_kind={k: Rate.of(flagged[rows & (samples.kind == k)]) for k in PAPER_KINDS},
        by_game={game: confusion(flagged, chosen) for game, chosen in games.items()},
        by_game_at_model_threshold={
            game: confusion(as_saved, chosen) for game, chosen in games.items()
        },
    )


def _fitted(pairing: Pairing, samples: Samples, seed: int) -> Specialist:
    return fit_specialist(pairing, samples.features, samples.glitched, seed)


def _measured(
    specialist: Specialist, samples: Samples, kind: str, among: NDArray[np.bool_]
) -> Confusion:
    pairs = samples.where(samples.with_twins(among & (samples.kind == kind)))
    return Confusion.of(pairs.glitched, specialist.margins(pairs.features) > 0)
