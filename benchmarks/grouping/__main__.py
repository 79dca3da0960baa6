"""Pairwise precision and recall of grouping. Exits 1 if either is under 0.9."""

import argparse
import sys
from collections import Counter

from benchmarks.grouping import cache
from benchmarks.grouping.measure import Pairs, fault_of, group, pairs, silencing

TARGET = 0.9


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.grouping", description=__doc__)
    cache.add_arguments(parser)
    arguments = parser.parse_args()
    games = cache.showings_by_game(arguments.frames, arguments.games, arguments.cached)
    exact, by_fault, by_kind, silenced = Pairs(), Pairs(), Pairs(), Counter()
    for game, shown in games.items():
        bugs, signatures = cache.found(shown)
        ids, issues = group(signatures)
        print(
            f"{game:16}{pairs(bugs, ids)}; {len(bugs)} of {len(shown)} showings found, "
            f"of {len(set(bugs))} bugs, in {len(issues)} issues"
        )
        exact += pairs(bugs, ids)
        by_fault += pairs([fault_of(bug) for bug in bugs], ids)
        by_kind += pairs(bugs, [signature.kind for signature in signatures])
        silenced += silencing(bugs, signatures)
    print(f"{'all':16}{exact}\n{'seeds ignored':16}{by_fault}\n{'by kind alone':16}{by_kind}")
    for sort in "own", "other":
        share = f"{silenced[f'{sort} silenced']} of {silenced[sort]}"
        print(f"Dismissals silenced {share} later showings of {sort} bugs.")
    return int(exact.right < TARGET * max(1, exact.together, exact.same_bug))


if __name__ == "__main__":
    sys.exit(main())
