"""Plays games and keeps the play as takes, so that it can be learned from and measured again."""

import itertools
import random
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import cv2
import numpy as np
from filelock import FileLock, Timeout

from glitchwatch.core.frame import NS_PER_S, Pixels
from glitchwatch.corpus.files import writing
from glitchwatch.corpus.games.launch import GameEnded, check_machine, install
from glitchwatch.corpus.games.recipe import Recipe
from glitchwatch.corpus.games.rotation import MIN_PLAY_S, play_in_turn
from glitchwatch.corpus.games.script import Phase, film, pause_spans, script, ticks
from glitchwatch.corpus.games.stepper import PacedGame, paced_game
from glitchwatch.corpus.manifest import write_picture
from glitchwatch.corpus.outcome import Outcome
from glitchwatch.corpus.recording.staging import GlitchStager
from glitchwatch.corpus.recording.twins import Twin, TwinMaker
from glitchwatch.corpus.samples import to_jpeg
from glitchwatch.corpus.takes import FPS, StoredTwin, Take, find_takes
from glitchwatch.glitchify.batch.video_writer import VideoWriter
from glitchwatch.system.atomic import write_atomically, write_atomically_with

_TAKE_S = 30.0, 300.0  # the least and the most play from one launch
_JPEG_QUALITY = 95


class Mode(StrEnum):
    CLEAN = "clean"
    TWINS = "twins"  # clean video, with faulty twins of some frames beside it
    STAGED = "staged"  # labelled glitches in the video itself


@dataclass(frozen=True, slots=True)
class FilmOptions:
    mode: Mode
    duration_s: float  # of each game, besides its loading, counting the takes that it has
    height: int
    seed: int


def film_games(folder: Path, recipes: Sequence[Recipe], options: FilmOptions) -> Iterator[Outcome]:
    check_machine()

    def left_s(recipe: Recipe) -> float:
        takes = find_takes(folder / recipe.name).items()
        mine = [take for path, take in takes if path.name.startswith(options.mode)]
        return options.duration_s - sum(take.duration_s - take.loading_s for take in mine)

    def launch(recipe: Recipe, injector: Path) -> str:
        share_s = max(_TAKE_S[0], min(_TAKE_S[1], options.duration_s / len(recipe.scenes)))
        with _claimed(folder / recipe.name, options.mode) as (video, number):
            recorder = _TakeRecorder(video, number, recipe, options)
            take = recorder.record(injector, min(share_s, left_s(recipe)))
        return f"{video}: {take.duration_s:.0f} s, {len(take.labels) + len(take.twins)} glitches"

    return play_in_turn(recipes, left_s, launch)


@contextmanager
def _claimed(folder: Path, mode: Mode) -> Iterator[tuple[Path, int]]:
    """The first take that is not there, and that no other run is filming."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for number in itertools.count():
            video = folder / f"{mode}-{number}.mp4"
            with suppress(Timeout), FileLock(folder / f".{video.stem}.lock", timeout=0):
                if not video.with_suffix(".json").exists():
                    shutil.rmtree(video.with_suffix(""), ignore_errors=True)  # a killed run's twins
                    yield video, number
                    return


class _TakeRecorder:
    def __init__(self, video: Path, number: int, recipe: Recipe, options: FilmOptions) -> None:
        self._video, self._recipe, self._mode = video, recipe, options.mode
        self._scene = recipe.scenes[number % len(recipe.scenes)]
        self._rng = random.Random(f"{options.seed} {recipe.name} {video.stem}")
        height = min(options.height, recipe.size[1]) // 2 * 2
        self._size = round(recipe.size[0] * height / recipe.size[1] / 2) * 2, height
        self._phases: list[Phase] = []
        self._twins: list[StoredTwin] = []
        self._stage: GlitchStager | None = None

    def record(self, injector: Path, play_s: float) -> Take:
        def write(draft: Path) -> None:
            with (
                paced_game(self._recipe, self._scene, injector) as game,
                draft.open("wb") as file,
                VideoWriter(file, self._size, lossless=False, fast=True) as writer,
            ):
                try:
                    self._play(game, writer, play_s)
                except GameEnded:  # as it does at the end of a level
                    unlabelled = self._stage and not self._stage.is_settled
                    if unlabelled or self._phases.count(Phase.PLAY) < MIN_PLAY_S * FPS:
                        raise

        install(self._recipe.packages)
        write_atomically_with(self._video, write)
        glitches = self._stage.glitches if self._stage else ()
        take = Take(
            game=self._recipe.name,
            split=self._recipe.split,
            scene=self._scene.name,
            duration_s=round(len(self._phases) / FPS, 3),
            loading_s=round(self._phases.count(Phase.LOADING) / FPS, 3),
            pauses_s=pause_spans(self._phases, FPS),
            staged=self._mode is Mode.STAGED,
            labels=tuple(glitch.model_dump(exclude={"picture"}) for glitch in glitches),
            twins=tuple(self._twins),
        )
        write_atomically(self._video.with_suffix(".json"), take.model_dump_json(indent=1).encode())
        return take

    def _play(self, game: PacedGame, writer: VideoWriter, play_s: float) -> None:
        rng, played = random.Random(self._rng.random()), 0
        maker: GlitchStager | TwinMaker | None = None
        if self._mode is Mode.STAGED:
            maker = self._stage = GlitchStager(game, self._scene.faults, rng, 1 / FPS)
        elif self._mode is Mode.TWINS and self._scene.faults:
            maker = TwinMaker(game, rng, 1 / FPS, self._keep)
        pause = () if self._stage else self._recipe.pause
        phases = ticks(script(game.screen, self._scene, pause, self._rng), FPS)
        draw = maker.draw if maker else lambda: game.step(seconds=1 / FPS)
        for tick, (phase, picture) in enumerate(film(game, phases, FPS, draw)):
            self._phases.append(phase)
            played += phase is not Phase.LOADING
            continues = played < play_s * FPS
            may_start = continues and phase is Phase.PLAY
            shown = maker.show(picture, tick / FPS, may_start) if maker else picture
            if shown is not None:
                writer.write(self._shrunk(shown), tick * NS_PER_S // FPS)
            if not continues and (maker is None or maker.is_settled):
                return

    def _keep(self, twin: Twin) -> None:
        folder, stem = self._video.with_suffix(""), f"{len(self._twins):04}"
        for index, (pixels, mask) in enumerate(twin.pictures):
            small_mask = self._shrunk(mask.astype(np.uint8) * np.uint8(255)) > 127
            write_picture(folder / f"{stem}-{index}-mask.png", small_mask)
            jpeg = to_jpeg(self._shrunk(pixels), _JPEG_QUALITY)
            (folder / f"{stem}-{index}.jpg").write_bytes(jpeg)
        self._twins.append(
            StoredTwin(
                stem=stem,
                name=twin.name,
                frame=round(twin.start_s * FPS),
                frames=len(twin.pictures),
                area=round(float(twin.pictures[0][1].mean()), 4),
            )
        )

    def _shrunk(self, picture: Pixels) -> Pixels:
        if picture.shape[1::-1] == self._size:
            return picture
        return np.asarray(cv2.resize(picture, self._size, interpolation=cv2.INTER_AREA))
