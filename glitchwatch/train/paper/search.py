"""The paper's rule for picking a pairing (section 4.1)."""

from collections.abc import Callable, Iterable

from glitchwatch.evaluate.metrics import Confusion
from glitchwatch.train.paper.pairings import Pairing

_GOOD_ENOUGH = 0.9
_SIMILAR = 0.01


def try_pairings(
    pairings: Iterable[Pairing], trial: Callable[[Pairing], Confusion]
) -> dict[Pairing, Confusion]:
    """Try each in turn, and stop at one whose three figures are all good enough."""
    results = {}
    for pairing in pairings:
        results[pairing] = trial(pairing)
        if min(_figures(results[pairing])) > _GOOD_ENOUGH:
            break
    return results


def best_pairing(results: dict[Pairing, Confusion]) -> Pairing:
    """By accuracy, then recall, then precision; of similar ones, the first, which is quickest."""
    leaders = {pairing: _figures(result) for pairing, result in results.items()}
    for place in range(3):
        best = max(figures[place] for figures in leaders.values())
        leaders = {
            p: figures for p, figures in leaders.items() if figures[place] >= best - _SIMILAR
        }
    return next(iter(leaders))


def _figures(result: Confusion) -> tuple[float, ...]:
    # A classifier that flags nothing has no precision.
    rates = result.accuracy, result.recall, result.precision
    return tuple(rate.value if rate.total else 0.0 for rate in rates)
