"""Records good and changed builds of real games, and measures how well they are told apart."""

import argparse
import sys
from pathlib import Path

from benchmarks.builds.footage import read_builds
from benchmarks.builds.measure import measure_pictures, measure_videos
from benchmarks.builds.record import record_games


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.builds", description=__doc__)
    commands = parser.add_subparsers(required=True)
    record = commands.add_parser("record", help="record what the folder still lacks")
    record.add_argument("folder", type=Path)
    record.add_argument("games", nargs="*", help="default: every game that has a tour")
    record.set_defaults(run=lambda arguments: record_games(arguments.folder, arguments.games))
    measure = commands.add_parser("measure", help="scan each build against a good one")
    measure.add_argument("folder", type=Path)
    measure.add_argument("--split", choices=["choose", "report"], default="report")
    measure.add_argument("--good-runs", type=int, choices=[1, 2], default=1)
    measure.add_argument("--screenshots", action="store_true", help="single pictures instead")
    measure.set_defaults(run=_measure)
    arguments = parser.parse_args()
    return int(arguments.run(arguments))


def _measure(arguments: argparse.Namespace) -> int:
    if not (games := read_builds(arguments.folder, arguments.split)):
        sys.exit(f"{arguments.folder} has no games to {arguments.split} on. Record them first.")
    if arguments.screenshots:
        measure_pictures(games)
    else:
        measure_videos(games, arguments.good_runs)
    return 0


if __name__ == "__main__":
    sys.exit(main())
