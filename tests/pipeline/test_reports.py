"""How many incidents a game's reports make."""

import itertools

from glitchwatch.core.frame import Frame, Moment
from glitchwatch.pipeline.reports import FIRST_TITLES, TOO_MANY, Report, ReportTracker
from tests.pipeline.scene import ns, picture

PIXELS = picture()


def play(seconds, said):
    """At a frame a second. `said` gives that second's titles and severities. Gives each update."""
    tracker, updates = ReportTracker(itertools.count()), []
    for second in range(seconds):
        for title, severity in said(second):
            tracker.add(Report(title, severity, Moment(ns(second), second), {}))
        updates += tracker.advance(ns(second), frame := Frame(PIXELS, ns(second), second))
    return updates + tracker.finish(frame)


def ended(updates):
    return [incident for incident in updates if not incident.ongoing]


def test_an_assertion_in_a_loop_is_one_incident_that_is_seldom_rewritten():
    updates = play(100, lambda second: [("Stuck", "high")] * 5 * (10 <= second <= 70))
    (incident,) = ended(updates)
    assert (incident.start, incident.end) == (Moment(ns(10), 10), Moment(ns(70), 70))
    assert len(updates) <= 8


def test_a_title_that_keeps_coming_back_gets_ever_fewer_incidents():
    incidents = ended(play(3600, lambda second: [("Stuck", "low")] * (second % 20 == 0)))
    assert [incident.start.sequence for incident in incidents] == [0, 20, 40]
    assert incidents[-1].end.sequence == 3580


def test_ever_new_titles_share_one_incident_and_crowd_out_no_other_severity():
    def said(second):
        return [(f"At {second}", "low"), *[("No floor", "critical")] * (second == 100)]

    titles = [incident.title for incident in ended(play(400, said))]
    assert titles.count(TOO_MANY) == titles.count("No floor") == 1
    assert len(titles) == FIRST_TITLES + 3  # with one more after five minutes


def test_a_report_waits_briefly_for_the_frame_that_was_being_drawn():
    tracker, earlier = ReportTracker(itertools.count()), Frame(PIXELS, ns(0.9), 8)
    tracker.add(Report("Drawn", "low", Moment(ns(1), 10), {}))
    assert tracker.advance(ns(1.1), earlier) == []
    (drawn,) = tracker.advance(ns(1.1), own := Frame(PIXELS, ns(1.01), 10))
    tracker.add(Report("Hung", "low", Moment(ns(1.2), 11), {}))
    (hung,) = tracker.advance(ns(2), own)
    assert drawn.worst is hung.worst is own
