"""Takes `evaluate --video` and `evaluate --play` from their flags to their files."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from glitchwatch import __version__
from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.games.launch import check_machine
from glitchwatch.corpus.games.recipe import Recipe
from glitchwatch.corpus.outcome import RESUME, interruptible
from glitchwatch.evaluate.output import check_writable, note, write
from glitchwatch.evaluate.video.figures import figures
from glitchwatch.evaluate.video.files import scan_video
from glitchwatch.evaluate.video.labels import find_footage
from glitchwatch.evaluate.video.models import Models
from glitchwatch.evaluate.video.play import PlayOptions, play_games
from glitchwatch.evaluate.video.segment import FORMAT, PLAIN, PROFILED, Segment
from glitchwatch.evaluate.video.segment_store import SegmentStore
from glitchwatch.evaluate.video.sheets import sheets
from glitchwatch.evaluate.video.table import table
from glitchwatch.report.terminal.console import say, say_json
from glitchwatch.runs.loading import load_model


def evaluate_files(
    paths: Sequence[Path], model: str, profile: Path | None, out: Path, as_json: bool
) -> None:
    videos, store = find_footage(paths), SegmentStore(out / "video")
    models = _models(model, profile, {video.game for video in videos})
    check_writable(store.root)
    segments = []
    for number, video in enumerate(videos, 1):
        labels = f"{len(video.glitches)} labelled" if video.glitches else "clean"
        note(f"{number}/{len(videos)} {video.path} ({labels})")
        try:
            segments.append(scan_video(video, models[video.game], store))
        except GlitchwatchError as error:
            note(str(error))
    _report(segments, store, as_json)
    if left_out := len(videos) - len(segments):
        raise GlitchwatchError(
            f"The figures leave out the videos above ({left_out}). "
            "Fix or remove them, and evaluate again."
        )


def evaluate_play(
    recipes: Sequence[Recipe],
    options: PlayOptions,
    model: str,
    profile: Path | None,
    out: Path,
    as_json: bool,
) -> None:
    check_machine()
    with interruptible(RESUME):
        store = SegmentStore(out / "play")
        models = _models(model, profile, [recipe.name for recipe in recipes])
        check_writable(store.root)
        try:
            given_up = play_games(recipes, models, options, store, note)
        except KeyboardInterrupt:
            _report(store.segments(), store, as_json)
            raise
        _report(store.segments(), store, as_json)
    if given_up:
        raise GlitchwatchError(
            f"Gave up on {', '.join(given_up)}, for the reasons above. "
            "Run the same command to try again."
        )


def _models(model: str, profile: Path | None, games: Iterable[str]) -> dict[str, Models]:
    """A folder of profiles has GAME.toml for each game."""
    plain = load_model(model, Device.AUTO)
    paths = {
        game: profile / f"{game}.toml" if profile and profile.is_dir() else profile
        for game in games
    }
    loaded = {path: load_model(model, Device.CPU, path) for path in set(paths.values()) if path}
    for caveat in (caveat for each in loaded.values() for caveat in each.caveats):
        note(caveat)
    return {game: Models.of(plain, loaded[path] if path else None) for game, path in paths.items()}


def _report(segments: Sequence[Segment], store: SegmentStore, as_json: bool) -> None:
    if not segments:
        return
    all_figures, setting = figures(segments), segments[0].setting
    text = table(segments, all_figures)
    document = {
        "format": FORMAT,
        "glitchwatch": __version__,
        "model": setting.model,
        "sha256": setting.model_sha256,
        "stretches": [segment.name for segment in segments],
        "figures": all_figures,
    }
    try:
        write(store.root / "figures.json", json.dumps(document, indent=1).encode())
        write(store.root / "table.txt", text.encode())
        for judge in {PLAIN, PROFILED} & all_figures["judges"].keys():
            for name, png in sheets(segments, judge, store):
                write(store.root / name, png)
    finally:  # a full disk must not cost both copies of the figures
        if as_json:
            say_json(document)
        else:
            for line in text.splitlines():
                say(line)
    note(f"Saved in {store.root}")
