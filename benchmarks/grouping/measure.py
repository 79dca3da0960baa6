"""Finds each recorded showing with the product's own pipeline, and groups what it found."""

import itertools
from collections import Counter
from dataclasses import dataclass

from benchmarks.grouping.record import CLEAN_TICK, FAULT_TICKS, FPS, LEAD_TICKS
from glitchwatch.core.frame import NS_PER_S, Frame
from glitchwatch.core.kinds import FREEZE, HITCH
from glitchwatch.corpus.manifest import read_rgb
from glitchwatch.issues.matching import Matcher, with_example
from glitchwatch.issues.stored import DISMISSED, Change, IssueRecord
from glitchwatch.pipeline.pipeline import Pipeline
from glitchwatch.runs.examiner import END


@dataclass(frozen=True, slots=True)
class Pairs:
    """Of incidents in one game."""

    right: int = 0  # of one bug, and put together
    together: int = 0
    same_bug: int = 0

    def __add__(self, other):
        return Pairs(*(getattr(self, name) + getattr(other, name) for name in self.__slots__))

    def __str__(self):
        precision, recall = (self.right / max(1, n) for n in (self.together, self.same_bug))
        return (
            f"precision {precision:.3f} of {self.together:4}, "
            f"recall {recall:.3f} of {self.same_bug:4}"
        )


def showings(game_folder, model):
    """For each, in order of time: its bug, and its first incident or None if it was missed."""
    for folder in sorted(game_folder.iterdir()):
        if not (folder / f"clean-{CLEAN_TICK}.png").exists():  # the game ended meanwhile
            continue
        judged = {}  # the clean frames are the same for every bug
        for path in sorted(folder.glob(f"*-*-{FAULT_TICKS[0]}.png")):
            bug = path.stem.rpartition("-")[0]
            yield bug, _incident(folder, bug, model, judged)


def _incident(folder, bug, model, judged):
    """Frames keep their ticks as numbers, so those between count as dropped."""
    pipeline, found = Pipeline(model.profile, "engine"), []

    sampled = model.sampled_detectors()

    def conclude(routing):
        for step in routing.examine:
            key = _name(bug, step.sequence)
            if step.frame and key not in judged:
                (judged[key],) = model.examine([step])
            found.extend(pipeline.track(sampled.feed(step, judged[key] if step.frame else None)))

    for tick in (*LEAD_TICKS, *FAULT_TICKS, CLEAN_TICK):
        picture = read_rgb(folder / _name(bug, tick))
        conclude(pipeline.feed(Frame(picture, tick * NS_PER_S // FPS, tick)))
    conclude(pipeline.flush())
    found += pipeline.track(sampled.finish(END))
    latest = {incident.number: incident for incident in [*found, *pipeline.finish()]}.values()
    return next(
        (i for i in latest if i.worst.sequence in FAULT_TICKS and i.kind not in (FREEZE, HITCH)),
        None,
    )


def _name(bug, tick):
    return f"{bug if tick in FAULT_TICKS else 'clean'}-{tick}.png"


def fault_of(bug: str) -> str:
    return bug.rpartition("-")[0]


def group(signatures):
    """The issue of each, as a run would give it, and the issues."""
    matcher, ids, issues = Matcher(), [], {}
    for number, signature in enumerate(signatures):
        issue = matcher.match(None, signature) or IssueRecord(id=str(number), game=None)
        issues[issue.id] = with_example(issue, signature)
        matcher.put(issues[issue.id])
        ids.append(issue.id)
    return ids, list(issues.values())


def pairs(bugs, issues):
    def among(labels):
        return sum(n * (n - 1) // 2 for n in Counter(labels).values())

    return Pairs(among(zip(bugs, issues, strict=True)), among(issues), among(bugs))


def silencing(bugs, signatures):
    """Dismisses each issue of the first half in turn, and shows it the second half."""
    half, tally = len(bugs) // 2, Counter()
    ids, issues = group(signatures[:half])
    for issue in issues:
        matcher = Matcher([issue.model_copy(update={"history": [Change(status=DISMISSED)]})])
        meant = set(itertools.compress(bugs, (id_ == issue.id for id_ in ids)))
        for bug, signature in zip(bugs[half:], signatures[half:], strict=True):
            sort = "own" if bug in meant else "other"
            tally[sort] += 1
            tally[f"{sort} silenced"] += matcher.match(None, signature) is not None
    return tally
