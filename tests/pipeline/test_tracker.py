import numpy as np
import pytest

from glitchwatch.core.box import Box
from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import Frame, Moment
from glitchwatch.core.odds import sigmoid as chance
from glitchwatch.core.severity import severity
from glitchwatch.pipeline.tracker import Tracker
from tests.pipeline.scene import ns, picture

PIXELS = picture()
LEFT, RIGHT = Box(0, 0, 0.3, 1), Box(0.7, 0, 1, 1)


def seen(kind, start_s, length_s, margin=4.0, colour=(20, 20, 20), box=RIGHT, **facts):
    frame = Frame(np.full((72, 128, 3), colour, np.uint8), ns(start_s), ns(start_s))
    span = Moment(ns(start_s), 0), Moment(ns(start_s + length_s), 0)
    return Finding(kind, chance(margin), *span, frame, box=box, **{"by_model": True} | facts)


SMALL = Box(0.8, 0, 1, 0.2)


def numbers_of(*findings):
    tracker, numbers = Tracker(), []
    for finding in findings:
        tracker.advance(finding.start.time_ns)
        numbers += [incident.number for incident in tracker.feed(finding)]
    return numbers


@pytest.mark.parametrize("gradual", [False, True])
@pytest.mark.parametrize("box", [SMALL, RIGHT, Box(0, 0, 1, 1)])
def test_no_earlier_glitch_hides_a_later_one(box, gradual):
    first = seen("shapes", 0, 4, margin=7, box=SMALL, gradual=True)
    later = [seen("shapes", at_s, 1, box=box, gradual=gradual) for at_s in range(10, 40, 5)]
    assert numbers_of(first, *later) == list(range(7))


@pytest.mark.parametrize(
    ("lasted_s", "then", "numbers"),
    [
        (3, {"box": SMALL}, [0, 0]),
        (3, {"box": LEFT}, [0, 1]),
        (3, {"box": SMALL, "context": {"level": "docks"}}, [0, 1]),
        (3, {"box": Box(0, 0, 0.2, 0.2)}, [0, 0]),
        (30, {"box": Box(0, 0, 0.2, 0.2)}, [0, 1]),  # the first one's clip has ended
        (30, {"box": SMALL}, [0, 0]),
    ],
)
def test_what_follows_at_once_joins_only_an_incident_that_shows_it(lasted_s, then, numbers):
    first = seen("shapes", 0, lasted_s, box=SMALL)
    assert numbers_of(first, seen("shapes", lasted_s + 1, 1, **then)) == numbers


@pytest.mark.parametrize(("box", "count"), [(Box(0.8, 0, 0.9, 0.2), 1), (RIGHT, 2)])
def test_a_speck_beside_a_new_glitch_is_part_of_it(box, count):
    tracker, numbers = Tracker(), set()
    for kind, place, start_s in (("shapes", LEFT, 0), ("black_region", box, 1)):
        span, frame = (Moment(ns(start_s), 0), Moment(ns(1.1), 0)), Frame(PIXELS, 0, 0)
        finding = Finding(kind, 0.9, *span, frame, box=place, ongoing=True, by_model=True)
        numbers |= {incident.number for incident in tracker.feed(finding)}
    assert len(numbers) == count


@pytest.mark.parametrize(
    ("kind", "area", "length_s", "expected"),
    [
        ("flash", 0.05, 0, "low"),
        ("flash", 1, 0, "medium"),
        ("hitch", 1, 0.5, "medium"),
        ("shapes", 0.1, None, "medium"),
        ("shapes", 0.6, 1, "high"),
        ("freeze", 1, 3, "high"),
        ("freeze", 1, 10, "critical"),
    ],
)
def test_severity_grows_with_area_and_length(kind, area, length_s, expected):
    assert severity(kind, area, length_s) == expected
