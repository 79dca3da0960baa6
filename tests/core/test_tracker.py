"""The weigher and the tracker together, on scripted findings."""

import numpy as np
import pytest

from glitchwatch.core.finding import Box, Finding
from glitchwatch.core.frame import Frame
from glitchwatch.core.incident import Moment
from glitchwatch.core.jolt import Jolt
from glitchwatch.core.look import Look
from glitchwatch.core.scenery import SceneryWeigher
from glitchwatch.core.severity import severity
from glitchwatch.core.sighting import Sighting
from glitchwatch.core.tracker import Tracker
from tests.core.scene import ns, picture

PIXELS = picture()
LEFT, RIGHT = Box(0, 0, 0.3, 1), Box(0.7, 0, 1, 1)
# For each symbol, the margin over the model's threshold, and the logit of what is suspected.
SUSPECTED = {
    ".": (-3.0, {}),
    "f": (-1.8, {"shapes": 1.0}),  # faint
    "b": (-1.0, {"shapes": 2.5}),
    "s": (0.5, {"shapes": 5.0}),
    "F": (-0.3, {"shapes": 4.0}),
    "w": (0.0, {"broken_geometry": 1.5}),  # as a near wall gives
    "X": (5.0, {"morse_code": 10.0}),
    "M": (4.0, {"shapes": 5.0}),
    "S": (4.0, {"shapes": 9.0}),
    "T": (4.0, {"shader": 9.0}),
    "B": (4.0, {"shapes": 9.0, "shader": 9.0}),
    "P": (7.0, {"shapes": 9.0}),  # the same thing, of which the combiner is surer
    "x": (4.0, {"morse_code": 8.0}),
    "r": (0.8, {"morse_code": 6.0, "shapes": 5.0}),  # the same thing, renamed
    "D": (4.0, {"discoloration": 9.0}),
}
PLACES = {"shapes": LEFT, "shader": RIGHT, "morse_code": LEFT, "broken_geometry": LEFT}
PLACES["discoloration"] = Box(0, 0, 1, 1)


def chance(logit):
    return 1 / (1 + np.exp(-logit))


def cells_in(box):
    cells = np.zeros((18, 32), bool)
    cells[box.slices(18, 32)] = True
    return cells


def finding_for(symbol):
    if symbol == "A":
        return Finding(True, chance(3.0), "anomaly", RIGHT, dict.fromkeys(PLACES, chance(-4.0)))
    margin, suspected = SUSPECTED[symbol]
    logits = {kind: suspected.get(kind, -4.0) for kind in PLACES}
    heats = {k: chance(np.where(cells_in(PLACES[k]), logits[k], -6)).astype("f") for k in PLACES}
    kind = max(logits, key=logits.get)
    scores = {name: chance(logit) for name, logit in logits.items()}
    return Finding(margin >= 0, chance(margin), kind, PLACES[kind], scores, heats[kind], heats)


def track(script, **facts):
    """A symbol for each fifth of a second. `<` and `>` are a jolt on the left or on the right."""
    weigher, tracker, latest, jolts, index = SceneryWeigher(), Tracker(), {}, [], 0
    for symbol in script:
        frame = Frame(PIXELS, ns(index / 5), index, context={"index": index})
        if symbol in "<>":
            last = Moment(ns((index - 1) / 5), index - 1)
            cells = cells_in(LEFT if symbol == "<" else RIGHT)
            plain = {"cut": False, "light": False, "before": PIXELS, "after": PIXELS}
            jolts.append(Jolt(Moment.of(frame), last, cells, 16.0, **plain | facts))
            continue
        sightings = weigher.feed(Look.of(frame, finding_for(symbol)), jolts)
        found = [incident for sighting in sightings for incident in tracker.feed(sighting)]
        latest |= {i.number: i for i in found + tracker.advance(frame.time_ns)}
        jolts, index = [], index + 1
    return list((latest | {i.number: i for i in tracker.finish()}).values())


QUIET = "." * 10


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("..<..<..", []),
        ("s", [("shapes", 0, 0)]),  # with no past, a frame is judged as a screenshot is
        ("..<s<...", [("shapes", 2, 2)]),
        ("..<fffff<...", [("shapes", 2, 6)]),  # far below the threshold, but it came and went
        ("..<fffff....", []),
        ("..fffff<....", []),
        ("..>sssss>...", []),  # the jolts were somewhere else
        (".." + "s" * 50, []),  # a look-alike comes into view
        ("..S....", []),
        ("..SSSSS.", [("shapes", 2, 6)]),  # a blatant one does
        (".." + ("SSSSS" + QUIET * 3) * 2, [("shapes", 2, 6), ("shapes", 37, 41)]),  # and again
        ("..SSSSS" + QUIET + "<SS<.", [("shapes", 2, 6), ("shapes", 17, 18)]),
        ("..<SS<.....<SS<.", [("shapes", 2, 10)]),  # a dip of a second
        ("..<SS<.......<SS<.", [("shapes", 2, 3), ("shapes", 11, 12)]),
        ("..<" + "S" * 80 + ">BBB>SS<.", [("shapes", 2, 86), ("shader", 82, 84)]),
        ("..<>BBB<>.", [("shapes", 2, 4)]),
        ("..<" + ("S" * 280 + "." * 20) * 2, [("shapes", 2, 581)]),  # with dips of 4 s
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_evidence_over_time_makes_one_incident_of_one_glitch(script, expected):
    incidents = track(script)
    assert [(i.kind, i.start.sequence, i.end.sequence) for i in incidents] == expected
    assert not any(incident.ongoing for incident in incidents)


SCENERY = ".." + "S" * 20


@pytest.mark.parametrize(
    ("then", "expected"),
    [
        (QUIET + "<SS<" + QUIET, [("shapes", 32, 33)]),  # the camera jumps to it and away
        (QUIET + "PPPPP" + QUIET, [("shapes", 32, 36)]),
        ("<xxxxx<SSSSS" + QUIET, [("morse_code", 22, 31)]),  # a fainter glitch covers it
        (QUIET + ">TTTBB>" + "S" * 20 + QUIET, [("shader", 32, 36), ("shapes", 35, 56)]),
        (QUIET + "SSSSS>BBBBB>SSSSS" + QUIET, [("shapes", 32, 46), ("shader", 37, 41)]),
        (QUIET + "<>DDDDD<>" + QUIET, [("discoloration", 32, 36)]),
        (QUIET + ">AAA>" + QUIET, [("anomaly", 32, 34)]),
        ("." * 400 + ">TTT>" + QUIET, [("shader", 422, 424)]),
    ],
    ids=lambda value: value.strip(".") if isinstance(value, str) else "",
)
def test_a_steady_source_hides_no_other_glitch_and_is_reported_when_it_returns(then, expected):
    source, *others = track(SCENERY + then)
    assert (source.kind, source.start.sequence) == ("shapes", 2)
    assert [(i.kind, i.start.sequence, i.end.sequence) for i in others] == expected


def test_what_came_into_view_lasts_on_when_the_model_renames_it():
    (found,) = track(SCENERY + "r" * 100 + QUIET)
    assert found.end.sequence == len(SCENERY) + 99


def seen(kind, start_s, length_s, margin=4.0, colour=(20, 20, 20), box=RIGHT, **facts):
    frame = Frame(np.full((72, 128, 3), colour, np.uint8), ns(start_s), ns(start_s))
    span = Moment(ns(start_s), 0), Moment(ns(start_s + length_s), 0)
    found = Finding(True, chance(margin), kind, box, {})
    return Sighting(object(), *span, False, frame, found, None, **{"by_model": True} | facts)


SMALL = Box(0.8, 0, 1, 0.2)


def numbers_of(*sightings):
    tracker, numbers = Tracker(), []
    for sighting in sightings:
        tracker.advance(sighting.start.time_ns)
        numbers += [incident.number for incident in tracker.feed(sighting)]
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


def test_a_faint_suspicion_does_not_give_its_start_to_the_glitch_that_covers_it():
    (found,) = track(QUIET + "<f<MMM<" + QUIET)
    assert found.start.sequence == len(QUIET) + 1


@pytest.mark.parametrize("looks", [4, 14])
def test_a_plain_glitch_on_top_of_a_faint_incident_keeps_its_own_start(looks):
    faint, plain = track(QUIET + "<" + "F" * looks + "<XXX<" + QUIET)
    assert (faint.kind, faint.end.sequence) == ("shapes", len(QUIET) + looks - 1)
    assert (plain.kind, plain.start.sequence) == ("morse_code", len(QUIET) + looks)


@pytest.mark.parametrize(("box", "count"), [(Box(0.8, 0, 0.9, 0.2), 1), (RIGHT, 2)])
def test_a_speck_beside_a_new_glitch_is_part_of_it(box, count):
    tracker, numbers = Tracker(), set()
    for kind, place, start_s in (("shapes", LEFT, 0), ("black_region", box, 1)):
        span, found = (
            (Moment(ns(start_s), 0), Moment(ns(1.1), 0)),
            Finding(True, 0.9, kind, place, {}),
        )
        sighting = Sighting(kind, *span, True, Frame(PIXELS, 0, 0), found, None, by_model=True)
        numbers |= {incident.number for incident in tracker.feed(sighting)}
    assert len(numbers) == count


def test_a_vague_jolt_backs_only_what_is_plain():
    assert not track(QUIET + "<FFFF<" + QUIET, vague=True)
    assert len(track(QUIET + "<S<" + QUIET, vague=True)) == 1


def test_what_a_passing_wall_could_explain_needs_more_in_a_restless_scene():
    script = QUIET + "<www" + QUIET
    assert [len(track(script, unrest=unrest)) for unrest in (0.01, 0.1)] == [1, 0]


def test_a_blink_counts_for_more_in_a_calm_scene():
    script = QUIET + "<b<" + QUIET
    assert [len(track(script, unrest=unrest)) for unrest in (0.01, 0.04)] == [1, 0]


@pytest.mark.parametrize("symbol", "sS")
def test_a_large_effect_that_recurs_is_reported_each_time(symbol):
    assert len(track((QUIET + "<" + symbol * 5 + "<") * 4 + QUIET)) == 4


def test_the_evidence_is_the_worst_frame_and_the_last_clean_one():
    (incident,) = track("..<ssSs")
    assert (incident.worst.sequence, incident.before.sequence) == (4, 1)
    assert (incident.context, incident.severity) == ({"index": 2}, "high")


def test_only_the_end_changes_once_an_incident_may_have_been_published():
    (incident,) = track("..<" + "s" * 60 + "S" * 20)
    assert (incident.score, incident.end.sequence) == (chance(0.5), 81)


def test_a_heartbeat_that_ran_ahead_is_taken_back():
    weigher = SceneryWeigher()
    weigher.feed(Look.of(Frame(PIXELS, 0, 0), finding_for("S")), [])
    assert weigher.hold(ns(4))[0].end.time_ns == ns(4)
    (sighting,) = weigher.feed(Look.of(Frame(PIXELS, ns(0.2), 1), finding_for(".")), [])
    assert sighting.end.time_ns == ns(0.2)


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
