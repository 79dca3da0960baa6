"""Footage of good and changed builds of real games."""

import argparse
import sys
from pathlib import Path

from benchmarks.builds.record import record_games


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.builds", description=__doc__)
    commands = parser.add_subparsers(required=True)
    record = commands.add_parser("record", help="record what the folder still lacks")
    record.add_argument("folder", type=Path)
    record.add_argument("games", nargs="*", help="default: every game that has a tour")
    record.set_defaults(run=lambda arguments: record_games(arguments.folder, arguments.games))
    arguments = parser.parse_args()
    return int(arguments.run(arguments))


if __name__ == "__main__":
    sys.exit(main())
