import pytest

from glitchwatch.core.finding import Box
from glitchwatch.core.frame import Frame
from glitchwatch.core.tracker import Tracker
from tests.core.scene import finding, ns, picture

PIXELS = picture()
LEFT, RIGHT = Box(0, 0, 0.3, 1), Box(0.7, 0, 1, 1)
FINDINGS = {
    ".": finding(0.05, "shapes"),
    "~": finding(0.45, "shapes"),
    "s": finding(0.6, "shapes", LEFT),
    "S": finding(0.9, "shapes", LEFT),
    "d": finding(0.95, "discoloration", LEFT),
    "t": finding(0.9, "tearing", RIGHT),
}


def track(script):
    """One character for each fifth of a second. A space is a frame that was not examined."""
    tracker, latest = Tracker(), {}
    for index, symbol in enumerate(script):
        if symbol != " ":
            frame = Frame(PIXELS, ns(index / 5), index, context={"index": index})
            latest |= {i.number: i for i in tracker.feed(frame, FINDINGS[symbol])}
    return list((latest | {i.number: i for i in tracker.finish()}).values())


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("..........", []),
        ("..S.........", [("shapes", 2, 2)]),
        ("SS.....SS", [("shapes", 0, 8)]),  # a dip of a second
        ("SS.......SS", [("shapes", 0, 1), ("shapes", 9, 10)]),
        ("s~~~~~~~~~~~~s", [("shapes", 0, 13)]),  # hovering about the threshold
        ("s" + "~" * 30 + "s", [("shapes", 0, 0), ("shapes", 31, 31)]),
        ("dSSdSt.dS", [("shapes", 0, 8)]),
        ("SS...tt", [("shapes", 0, 1), ("tearing", 5, 6)]),
        ("S" + " " * 50 + "S", [("shapes", 0, 51)]),  # nothing says that it went away
        ("S" + " " * 50 + "t", [("shapes", 0, 0), ("tearing", 51, 51)]),
        ("S." + " " * 50 + "S", [("shapes", 0, 0), ("shapes", 52, 52)]),
        (("S" * 280 + "." * 20) * 10, [("shapes", 0, 2979)]),  # ten minutes, with dips of 4 s
        ("S" * 300 + "." * 10 + "d", [("shapes", 0, 299), ("discoloration", 310, 310)]),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_one_glitch_is_one_incident(script, expected):
    incidents = track(script)
    assert [(i.kind, i.start.sequence, i.end.sequence) for i in incidents] == expected
    assert not any(incident.ongoing for incident in incidents)


def test_the_evidence_is_the_worst_frame_of_the_winning_kind():
    (incident,) = track("..dsSs")
    assert (incident.kind, incident.score, incident.worst.sequence) == ("shapes", 0.95, 4)
    assert (incident.before.sequence, incident.context) == (1, {"index": 2})


def test_only_the_end_changes_once_an_incident_may_have_been_published():
    (incident,) = track("s" * 60 + "d" * 200)
    assert (incident.kind, incident.score, incident.end.sequence) == ("shapes", 0.6, 259)


def test_a_heartbeat_that_ran_ahead_is_taken_back():
    tracker = Tracker()
    tracker.feed(Frame(PIXELS, 0, 0), FINDINGS["S"])
    assert tracker.hold(ns(4))[0].end.time_ns == ns(4)
    tracker.feed(Frame(PIXELS, ns(0.2), 1), FINDINGS["."])
    assert tracker.finish()[0].end.time_ns == ns(0.2)
