"""Takes `evaluate --video` and `evaluate --play` from their flags to their files."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2

from glitchwatch import __version__
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.launch import check_machine
from glitchwatch.corpus.outcome import RESUME, interruptible
from glitchwatch.corpus.recipe import Recipe
from glitchwatch.detectors.runtime import Device
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.evaluate.output import check_writable, note, write
from glitchwatch.evaluate.video.figures import figures
from glitchwatch.evaluate.video.files import judge_file
from glitchwatch.evaluate.video.judges import Judges
from glitchwatch.evaluate.video.labels import find_footage
from glitchwatch.evaluate.video.ledger import Ledger
from glitchwatch.evaluate.video.play import Order, play_games
from glitchwatch.evaluate.video.sheets import sheets
from glitchwatch.evaluate.video.stretch import FORMAT, PLAIN, PROFILED, Stretch
from glitchwatch.evaluate.video.table import table
from glitchwatch.report.terminal.console import say, say_json
from glitchwatch.runs.loading import load_model, unprofiled


def evaluate_files(
    paths: Sequence[Path], model: str, profile: Path | None, out: Path, as_json: bool
) -> None:
    videos, ledger = find_footage(paths), Ledger(out / "video")
    judges = _judges(model, profile, {video.game for video in videos})
    check_writable(ledger.root)
    stretches = []
    for number, video in enumerate(videos, 1):
        labels = f"{len(video.glitches)} labelled" if video.glitches else "clean"
        note(f"{number}/{len(videos)} {video.path} ({labels})")
        try:
            stretches.append(judge_file(video, judges[video.game], ledger))
        except GlitchwatchError as error:
            note(str(error))
    _report(stretches, ledger, as_json)
    if left_out := len(videos) - len(stretches):
        raise GlitchwatchError(
            f"The figures leave out the videos above ({left_out}). "
            "Mend or remove them, and evaluate again."
        )


def evaluate_play(
    recipes: Sequence[Recipe],
    order: Order,
    model: str,
    profile: Path | None,
    out: Path,
    as_json: bool,
) -> None:
    check_machine()
    with interruptible(RESUME):
        ledger = Ledger(out / "play")
        judges = _judges(model, profile, [recipe.name for recipe in recipes])
        check_writable(ledger.root)
        try:
            given_up = play_games(recipes, judges, order, ledger, note)
        except KeyboardInterrupt:
            _report(ledger.stretches(), ledger, as_json)
            raise
        _report(ledger.stretches(), ledger, as_json)
    if given_up:
        raise GlitchwatchError(
            f"Gave up on {', '.join(given_up)}, for the reasons above. "
            "Run the same command to try again."
        )


def _judges(model: str, profile: Path | None, games: Iterable[str]) -> dict[str, Judges]:
    """A folder of profiles has GAME.toml for each game."""
    cv2.setNumThreads(1)
    plain = unprofiled(Ensemble(model, Device.AUTO))
    paths = {
        game: profile / f"{game}.toml" if profile and profile.is_dir() else profile
        for game in games
    }
    loaded = {path: load_model(model, Device.CPU, path) for path in set(paths.values()) if path}
    for caveat in (caveat for each in loaded.values() for caveat in each.caveats):
        note(caveat)
    return {game: Judges.of(plain, loaded[path] if path else None) for game, path in paths.items()}


def _report(stretches: Sequence[Stretch], ledger: Ledger, as_json: bool) -> None:
    if not stretches:
        return
    all_figures, setting = figures(stretches), stretches[0].setting
    text = table(stretches, all_figures)
    document = {
        "format": FORMAT,
        "glitchwatch": __version__,
        "model": setting.model,
        "sha256": setting.model_sha256,
        "stretches": [stretch.name for stretch in stretches],
        "figures": all_figures,
    }
    try:
        write(ledger.root / "figures.json", json.dumps(document, indent=1).encode())
        write(ledger.root / "table.txt", text.encode())
        for judge in {PLAIN, PROFILED} & all_figures["judges"].keys():
            for name, png in sheets(stretches, judge, ledger):
                write(ledger.root / name, png)
    finally:  # a full disk must not cost both copies of the figures
        if as_json:
            say_json(document)
        else:
            for line in text.splitlines():
                say(line)
    note(f"Saved in {ledger.root}")
