"""The still detector, the change detector and the tracker together, on scripted evidence."""

import numpy as np
import pytest

from glitchwatch.core.box import Box
from glitchwatch.core.frame import Frame
from glitchwatch.core.odds import sigmoid
from glitchwatch.core.prediction import Prediction
from glitchwatch.detectors.change.gate import GateScores
from glitchwatch.detectors.change.model import NEVER
from glitchwatch.detectors.contract import Sample
from glitchwatch.detectors.still.detector import StillDetector
from glitchwatch.pipeline.pipeline import Pipeline
from glitchwatch.pipeline.sampled import SampledDetectors
from glitchwatch.pipeline.steps import Step
from glitchwatch.profiles.profile import Profile
from glitchwatch.runs.examiner import END
from tests.pipeline.scene import ns

LEFT, RIGHT, WHOLE = Box(0, 0, 0.25, 1), Box(0.75, 0, 1, 1), Box(0, 0, 1, 1)
PLACES = {"shapes": LEFT, "shader": RIGHT, "morse_code": LEFT, "discoloration": WHOLE}
COLOURS = dict(zip(PLACES, [(255, 0, 0), (0, 0, 255), (255, 0, 255), (0, 255, 255)], strict=True))
# For each symbol, the still model's margin over its threshold, and what is in the picture.
SHOWN = {
    ".": (-3.0, []),
    "f": (-1.8, ["shapes"]),  # faint
    "s": (0.5, ["shapes"]),
    "S": (4.0, ["shapes"]),
    "P": (7.0, ["shapes"]),
    "T": (4.0, ["shader"]),
    "B": (4.0, ["shader", "shapes"]),
    "X": (5.0, ["morse_code"]),
    "r": (0.8, ["morse_code"]),
    "D": (4.0, ["discoloration"]),
}
# What the gate says of the next change: an onset or a recovery, where, and its logit.
HINTS = {"(": (0, LEFT, 4), ")": (1, LEFT, 4), "[": (0, RIGHT, 4), "]": (1, RIGHT, 4)}
HINTS |= {"!": (0, LEFT, 10), "{": (0, WHOLE, 4), "}": (1, WHOLE, 4)}
QUIET = "." * 10


def cells_in(box):
    cells = np.zeros((9, 16), bool)
    cells[box.slices(9, 16)] = True
    return cells


def shown(symbol):
    margin, kinds = SHOWN[symbol]
    pixels = np.full((144, 256, 3), (60, 120, 40), np.uint8)
    for kind in kinds:
        pixels[PLACES[kind].slices(144, 256)] = COLOURS[kind]
    heats = {kind: np.float32(cells_in(box) * (kind in kinds)) for kind, box in PLACES.items()}
    kind = [*kinds, "shapes"][0]
    return pixels, Prediction(
        margin >= 0, sigmoid(margin), kind, PLACES[kind], {}, heats[kind], heats
    )


def track(script, fps=5, **profile):
    pipeline, latest, logits, index = Pipeline(Profile(**profile)), {}, None, 0
    sampled = SampledDetectors(Profile(**profile))
    for symbol in script:
        if symbol in HINTS:
            which, box, logit = HINTS[symbol]
            logits = np.full((3, 9, 16), NEVER) if logits is None else logits
            logits[which][cells_in(box)] = logit - np.log(cells_in(box).sum())
            continue
        pixels, prediction = shown(symbol)
        frame = Frame(pixels, ns(index / fps), index, context={"index": index})
        step = Step(
            frame.time_ns, index, frame, hint=None if logits is None else GateScores(*logits)
        )
        latest |= {each.number: each for each in pipeline.track(sampled.feed(step, prediction))}
        logits, index = None, index + 1
    last = pipeline.track(sampled.finish(END)) + pipeline.finish()
    return list((latest | {each.number: each for each in last}).values())


def spans(incidents):
    return [(each.kind, each.start.sequence, each.end.sequence) for each in incidents]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("..(....", []),
        ("s", [("shapes", 0, 0)]),  # with no past, a frame is judged as a screenshot is
        ("..(ss)...", [("shapes", 2, 3)]),
        ("..(fffff)...", [("shapes", 2, 6)]),  # far below the threshold, but it came and went
        ("..(" + "f" * 60 + ")...", [("shapes", 2, 61)]),  # however long that took
        ("..(fffff....", []),
        ("..fffff)....", []),
        ("..(fffff]....", []),  # something else went
        ("..!" + "f" * 200, [("shapes", 2, 201)]),  # it plainly broke, and never mended
        ("..!fffff" + QUIET, [("shapes", 2, 6)]),  # or it left the view
        ("..!f", [("shapes", 2, 2)]),  # the game crashed
        ("..!f" + QUIET, []),  # a glitch that does not stay goes as it came
        (".." + "s" * 50, []),  # a look-alike comes into view
        ("..S....", []),
        ("..SSSSS.", [("shapes", 2, 6)]),  # a blatant one does
        (".." + ("SSSSS" + QUIET * 3) * 2, [("shapes", 2, 6), ("shapes", 37, 41)]),  # and again
        ("..SSSSS" + QUIET + "(SS).", [("shapes", 2, 6), ("shapes", 17, 18)]),
        ("..(SS).....(SS).", [("shapes", 2, 10)]),  # a dip of a second
        ("..(SS).......(SS).", [("shapes", 2, 3), ("shapes", 11, 12)]),
        ("..(" + "S" * 80 + "[BBB]SS).", [("shapes", 2, 86), ("shader", 82, 84)]),
        ("..(" + ("S" * 280 + "." * 20) * 2, [("shapes", 2, 581)]),  # with dips of 4 s
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_evidence_over_time_makes_one_incident_of_one_glitch(script, expected):
    incidents = track(script)
    assert spans(incidents) == expected
    assert not any(incident.ongoing for incident in incidents)


SCENERY = ".." + "S" * 20


@pytest.mark.parametrize(
    ("then", "expected"),
    [
        (QUIET + "(SS)" + QUIET, [("shapes", 32, 33)]),
        (QUIET + "PPPPP" + QUIET, [("shapes", 32, 36)]),
        ("(XXXXX)SSSSS" + QUIET, [("morse_code", 22, 26)]),  # another glitch covers it
        ("[BBBBB]SSSSS" + QUIET, [("shader", 22, 26)]),
        (QUIET + "{DDDDD}" + QUIET, [("discoloration", 32, 36)]),
        ("." * 400 + "[TTT]" + QUIET, [("shader", 422, 424)]),
    ],
    ids=lambda value: value.strip(".") if isinstance(value, str) else "",
)
def test_a_steady_source_hides_no_other_glitch_and_is_reported_when_it_returns(then, expected):
    assert spans(track(SCENERY + then))[0][:2] == ("shapes", 2)
    assert spans(track(SCENERY + then))[1:] == expected


def test_what_came_into_view_lasts_on_when_the_model_renames_it():
    (found,) = track(SCENERY + "r" * 100 + QUIET)
    assert found.end.sequence == len(SCENERY) + 99


def test_a_faint_suspicion_does_not_give_its_start_to_the_glitch_that_covers_it():
    (found,) = track(QUIET + "(fff(XXX)" + QUIET)
    assert (found.kind, found.start.sequence) == ("morse_code", len(QUIET) + 3)


@pytest.mark.parametrize("symbol", "sS")
def test_a_large_effect_that_recurs_is_reported_each_time(symbol):
    assert len(track((QUIET + "(" + symbol * 5 + ")") * 4 + QUIET)) == 4


@pytest.mark.parametrize(
    ("script", "off", "kinds"),
    [
        ("..(S).", [], [("flash", "shapes")]),
        ("..!f).", [], [("flash",)]),
        ("..(S).", ["flash"], [("shapes",)]),
        ("..!f).", ["flash"], []),
        ("..(fffff).", ["shapes"], []),
    ],
)
def test_a_frame_or_two_is_a_flash_that_also_has_the_still_models_name(script, off, kinds):
    assert [each.kinds for each in track(script, 30, kinds_off=frozenset(off))] == kinds


@pytest.mark.parametrize(("sensitivity", "counts"), [(0, [0, 0]), (0.5, [1, 0]), (1, [1, 1])])
def test_sensitivity_moves_the_limits(sensitivity, counts):
    scripts = "..(fffff)...", "..(fffff..."
    assert [len(track(script, sensitivity=sensitivity)) for script in scripts] == counts


def test_the_evidence_is_the_worst_frame_and_the_last_clean_one():
    (incident,) = track("..SSPS")
    assert (incident.worst.sequence, incident.before.sequence) == (4, 1)
    assert (incident.context, incident.severity) == ({"index": 2}, "high")
    (incident,) = track("..(fff).")
    assert (incident.worst.sequence, incident.before.sequence) == (2, 1)
    assert incident.finding.box.overlap(LEFT) > 0.7


def test_only_the_end_changes_once_an_incident_may_have_been_published():
    (incident,) = track(".." + "S" * 60 + "P" * 20)
    assert (incident.score, incident.end.sequence) == (sigmoid(4.0), 81)


def test_a_heartbeat_that_ran_ahead_is_taken_back():
    detector, (broken, glitch), (clean, none) = StillDetector(Profile()), shown("S"), shown(".")
    detector.feed(Sample(first := Frame(broken, 0, 0), 0, prediction=glitch))
    assert detector.feed(Sample(first, ns(4), is_new=False))[0].end.time_ns == ns(4)
    (found,) = detector.feed(Sample(Frame(clean, ns(0.2), 1), ns(0.2), prediction=none))
    assert found.end.time_ns == ns(0.2)


@pytest.mark.parametrize("symbol", "SP")
def test_a_steady_glitch_is_one_incident_however_seldom_frames_are_examined(symbol):
    assert spans(track(".." + symbol * 20, fps=0.7)) == [("shapes", 2, 21)]


@pytest.mark.parametrize(("symbol", "count"), [("S", 1), ("s", 0)])
def test_a_picture_that_stays_on_show_goes_on_counting(symbol, count):
    detector = StillDetector(Profile())
    for index, (pixels, prediction) in enumerate(map(shown, "." + symbol)):
        frame = Frame(pixels, ns(index / 5), index)
        assert not detector.feed(Sample(frame, frame.time_ns, prediction=prediction))
    assert len(detector.feed(Sample(frame, ns(3), is_new=False))) == count


def test_two_flashes_that_are_switched_off_do_not_make_one_longer_glitch():
    assert not track("..!f)" + QUIET * 2 + "(f)" + QUIET, 30, kinds_off=frozenset(["flash"]))


def test_an_incident_ends_although_a_heartbeat_had_made_its_flash_seem_to_last():
    pipeline, sampled, latest = Pipeline(), SampledDetectors(Profile()), {}
    onset, recovery = (np.full((3, 9, 16), NEVER) for _ in range(2))
    onset[0, 4, 1] = recovery[1, 4, 1] = 10
    for time_s, symbol, logits in [
        (0, ".", None),
        (0.03, "f", onset),
        (0.6, None, None),
        (0.06, ".", recovery),
        (9, ".", None),
    ]:
        step, prediction = Step(ns(time_s), ns(0.03)), None
        if symbol:
            pixels, prediction = shown(symbol)
            frame = Frame(pixels, ns(time_s), ns(time_s))
            step = Step(
                ns(time_s), ns(time_s), frame, hint=None if logits is None else GateScores(*logits)
            )
        latest |= {each.number: each for each in pipeline.track(sampled.feed(step, prediction))}
    assert [each.ongoing for each in latest.values()] == [False]
