"""Keeps each game's signatures beside its frames, so that a fit takes seconds."""

import json
from pathlib import Path

from benchmarks.grouping.measure import showings
from benchmarks.grouping.record import record
from glitchwatch.core.device import Device
from glitchwatch.corpus.games.launch import check_machine
from glitchwatch.corpus.games.stepper import built_injector
from glitchwatch.issues.signature import signature_of
from glitchwatch.runs.loading import load_model
from glitchwatch.store.record import Signature

Showing = tuple[str, Signature | None]  # its bug, and None if it was missed


def add_arguments(parser) -> None:
    parser.add_argument("frames", type=Path, help="a folder for the recorded frames")
    parser.add_argument("games", nargs="+", help="those not in that folder yet are played")
    parser.add_argument("--cached", action="store_true", help="use the last run's signatures")


def showings_by_game(frames: Path, games: list[str], cached: bool) -> dict[str, list[Showing]]:
    if missing := [game for game in games if not (frames / game).is_dir()]:
        check_machine()
        with built_injector() as library:
            for game in missing:
                record(game, library, frames)
    return {game: _showings(frames, game, cached) for game in games}


def found(shown: list[Showing]) -> tuple[list[str], list[Signature]]:
    return [bug for bug, each in shown if each], [each for _, each in shown if each]


def _showings(frames: Path, game: str, cached: bool) -> list[Showing]:
    path = frames / f"{game}.json"
    if not (cached and path.exists()):
        model = load_model("default", Device.CPU)
        shown = [(bug, i and signature_of(i)) for bug, i in showings(frames / game, model)]
        path.write_text(json.dumps([(bug, each and each.model_dump()) for bug, each in shown]))
    stored = json.loads(path.read_text())
    return [(bug, fields and Signature.model_validate(fields)) for bug, fields in stored]
