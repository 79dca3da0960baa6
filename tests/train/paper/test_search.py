import pytest

from glitchwatch.core.kinds import PAPER_KINDS
from glitchwatch.evaluate.metrics import Confusion, Rate
from glitchwatch.train.paper.pairings import TABLE_2, candidates
from glitchwatch.train.paper.search import best_pairing, try_pairings


def result(found, alarms):
    return Confusion(Rate(found, 1000), Rate(alarms, 1000))


@pytest.mark.parametrize("kind", PAPER_KINDS)
def test_a_search_can_find_table_2(kind):
    assert TABLE_2[kind] in candidates(kind)


@pytest.mark.parametrize(
    ("first", "second", "winner"),
    [
        (result(900, 400), result(700, 100), "second"),  # accuracy before recall
        (result(700, 100), result(800, 210), "second"),  # recall, at similar accuracy
        (result(300, 30), result(300, 15), "second"),  # precision, at similar recall too
        (result(800, 200), result(805, 198), "first"),  # the quicker of two alike
        (result(0, 0), result(0, 0), "first"),
    ],
)
def test_the_papers_order_of_merit(first, second, winner):
    assert best_pairing({"first": first, "second": second}) == winner


def test_a_search_stops_once_all_three_figures_pass_ninety_percent():
    results = {"a": result(890, 0), "b": result(1000, 150), "c": result(920, 50), "d": None}
    assert list(try_pairings(results, results.get)) == ["a", "b", "c"]
