"""Pairwise precision and recall of grouping. Exits 1 if either is under 0.9."""

import argparse
import sys
from collections import Counter
from pathlib import Path

from benchmarks.grouping.measure import Pairs, group, pairs, showings, silencing
from benchmarks.grouping.record import record
from glitchwatch.corpus.games.launch import check_machine
from glitchwatch.corpus.games.stepper import built_injector
from glitchwatch.detectors.runtime import Device
from glitchwatch.issues.signature import signature_of
from glitchwatch.runs.loading import load_model

TARGET = 0.9


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.grouping", description=__doc__)
    parser.add_argument("frames", type=Path, help="a folder for the recorded frames")
    parser.add_argument("games", nargs="+", help="those not in that folder yet are played")
    arguments = parser.parse_args()
    if missing := [game for game in arguments.games if not (arguments.frames / game).is_dir()]:
        check_machine()
        with built_injector() as library:
            for game in missing:
                record(game, library, arguments.frames)
    model = load_model("default", Device.CPU)
    exact, by_fault, by_kind, silenced = Pairs(), Pairs(), Pairs(), Counter()
    for game in arguments.games:
        shown = [(b, i and signature_of(i)) for b, i in showings(arguments.frames / game, model)]
        bugs, signatures = ([pair[n] for pair in shown if pair[1]] for n in (0, 1))
        ids, issues = group(signatures)
        print(
            f"{game:16}{pairs(bugs, ids)}; {len(bugs)} of {len(shown)} showings found, "
            f"of {len(set(bugs))} bugs, in {len(issues)} issues"
        )
        exact += pairs(bugs, ids)
        by_fault += pairs([bug.rpartition("-")[0] for bug in bugs], ids)
        by_kind += pairs(bugs, [signature.kind for signature in signatures])
        silenced += silencing(bugs, signatures)
    print(f"{'all':16}{exact}\n{'seeds ignored':16}{by_fault}\n{'by kind alone':16}{by_kind}")
    for sort in "own", "other":
        share = f"{silenced[f'{sort} silenced']} of {silenced[sort]}"
        print(f"Dismissals silenced {share} later showings of {sort} bugs.")
    return int(exact.right < TARGET * max(1, exact.together, exact.same_bug))


if __name__ == "__main__":
    sys.exit(main())
