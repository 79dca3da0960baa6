"""What `calibrate` saw in clean footage, which the game must therefore mean to do.

A repeat of it is saved like any incident, under an issue that starts dismissed. That issue's own
examples count only once a person has decided about it. Until then, it silences nothing after the
profile has gone or is calibrated again.
"""

from collections.abc import Sequence

from glitchwatch.core.kinds import BLACK_SCREEN, FREEZE, HITCH
from glitchwatch.issues import likeness
from glitchwatch.issues.caption import is_same_caption
from glitchwatch.issues.catalogue import id_from
from glitchwatch.issues.issue import rank
from glitchwatch.issues.signature import has_look
from glitchwatch.issues.stored import DISMISSED, RESOLVED, IssueRecord
from glitchwatch.store.record import Signature

_NOTE = "Intended: the profile was calibrated on footage that shows this."
_SAME_LENGTH, _JITTER_S = 0.15, 0.04  # a game times its effects, give or take a frame
_LASTING_S = 1.0  # what stays this long stays for as long as the player looks at it
_LONGEST_REST_S = 20.0  # a game can also hang on a picture on which it often rests


def example_of(examples: Sequence[Signature], new: Signature, ongoing: bool) -> Signature | None:
    """The first that it repeats. One that goes on counts while it could still prove a repeat."""
    return next((each for each in examples if _repeats(each, new, ongoing)), None)


def issue_for(
    examples: Sequence[Signature],
    game: str | None,
    new: Signature,
    ongoing: bool,
    known: IssueRecord | None,
) -> IssueRecord | None:
    """The issue of the example that it repeats, as it starts. It would otherwise join `known`."""
    if not (example := example_of(examples, new, ongoing)):
        return None
    if known and _overrules(known, new, ongoing):
        return None
    id_ = id_from(f"{game} {example.kind} {example.look} {example.length_s}")
    issue = IssueRecord(id=id_, game=game, from_calibration=True)
    return issue.with_change(status=DISMISSED, note=_NOTE)


def _overrules(issue: IssueRecord, new: Signature, ongoing: bool) -> bool:
    """Whether a person has treated it as a bug, or has asked to hear of it again."""
    parts = issue.parts
    if issue.decided == DISMISSED:
        return False
    if issue.is_confirmed or issue.decided == RESOLVED or any(part.tickets for part in parts):
        return True
    is_split_off = any(split.own for part in parts for split in part.splits)
    if not (issue.decisions or is_split_off or any(part.from_calibration for part in parts)):
        return False
    # Black screens of very different lengths share an issue, and only one was brought back.
    return has_look(new) or any(example_of(part.examples, new, ongoing) for part in parts)


def _repeats(example: Signature, new: Signature, ongoing: bool) -> bool:
    """Unlike a dismissal, this holds in any level, since footage names none."""
    usual_s, length_s = example.length_s or 0, new.length_s or 0
    if example.kind in (BLACK_SCREEN, HITCH):
        over_s = length_s - usual_s if ongoing else abs(length_s - usual_s)
        return new.kind == example.kind and over_s <= _SAME_LENGTH * usual_s + _JITTER_S
    if example.kind == FREEZE:
        if likeness.is_repeat(example, new):
            return length_s <= max(_LONGEST_REST_S, 2 * usual_s)
        return is_same_caption(example.caption, new.caption)
    is_no_worse = rank(new.severity) <= rank(example.severity) and (
        usual_s >= _LASTING_S or likeness.is_no_longer(new, example)
    )
    return is_no_worse and likeness.is_repeat(example, new)
