import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glitchwatch.corpus.labels import Glitch
from glitchwatch.evaluate.video.matching import fits, match
from glitchwatch.evaluate.video.segment import Detection


def glitch(start_s, end_s, kind="shapes", made="painted"):
    return Glitch(kind=kind, made=made, start_s=start_s, end_s=end_s)


def detection(start_s, end_s, kind="shapes"):
    return Detection(kind=kind, start_s=start_s, end_s=end_s)


@pytest.mark.parametrize(
    ("start_s", "end_s", "found"),
    [
        (10, 14, True),
        (9, 15, True),
        (11, 13, True),
        (8.9, 14, False),
        (11.1, 14, False),
        (10, 15.1, False),
        (10, 12.9, False),
    ],
)
def test_both_ends_must_be_within_a_second(start_s, end_s, found):
    incident = detection(start_s, end_s)
    outcome = match([glitch(10, 14)], [incident])
    assert (outcome.found, outcome.false) == (
        ((incident,), ()) if found else ((None,), (incident,))
    )


def test_only_a_temporal_glitch_needs_its_own_kind():
    assert fits(glitch(1, 2), detection(1, 2, "flash"))
    assert fits(glitch(1, 2, "black_region", "fault"), detection(1, 2))
    assert fits(glitch(1, 2, "tearing", "painted"), detection(1, 2))
    assert not fits(glitch(1, 2, "tearing", "temporal"), detection(1, 2))
    outcome = match([glitch(1, 2, "flicker", "temporal")], [detection(1, 2, "flash")])
    assert (outcome.found, len(outcome.false)) == ((None,), 1)


def test_a_second_incident_for_one_glitch_is_false():
    near, far = detection(5.1, 6), detection(5.6, 6.4)
    outcome = match([glitch(5, 6)], [far, near])
    assert (outcome.found, outcome.false) == ((near,), (far,))


def test_one_incident_finds_only_one_glitch():
    outcome = match([glitch(5, 5), glitch(5.5, 5.5)], [detection(5, 5.5)])
    assert (sum(map(bool, outcome.found)), outcome.false) == (1, ())


def test_a_glitch_gives_up_its_nearest_incident_if_another_has_no_other():
    early, shared = detection(4.1, 4.1), detection(5.2, 5.2)
    assert match([glitch(5, 5), glitch(6, 6)], [early, shared]).found == (early, shared)


_SPANS = st.lists(st.tuples(st.integers(0, 8), st.integers(0, 3)), max_size=4)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(_SPANS, _SPANS)
def test_no_pairing_finds_more_and_every_incident_counts_once(labelled, reported):
    glitches = [glitch(start / 2, (start + length) / 2) for start, length in labelled]
    alarms = [detection(start / 2, (start + length) / 2) for start, length in reported]
    outcome = match(glitches, alarms)
    found = [(g, a) for g, a in zip(glitches, outcome.found, strict=True) if a]
    best = max(
        sum(a is not None and fits(g, a) for g, a in zip(glitches, order, strict=False))
        for order in itertools.permutations(alarms + [None] * (len(glitches) - len(alarms)))
    )
    assert len(found) == best == len(alarms) - len(outcome.false)
    assert all(fits(g, a) for g, a in found)
