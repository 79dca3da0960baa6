"""Records each game's good and changed builds. A video that is already there is kept."""

import itertools
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import av
import numpy as np

from benchmarks.builds.footage import INDEX, Builds, ChangedRun, Run
from benchmarks.builds.masks import MASKS_PER_S, Masks, changed_cells, write_masks
from benchmarks.builds.playing import Launch, built_libraries, frame_count, playing, video_size
from benchmarks.builds.tour import Change, Tour, known_tours, load_tour
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import NS_PER_S, Pixels
from glitchwatch.corpus.games.launch import check_machine, install
from glitchwatch.corpus.games.recipe import load_recipe
from glitchwatch.glitchify.batch.video_writer import VideoWriter
from glitchwatch.system.atomic import write_atomically, write_atomically_with

_GOOD = {
    "good-1": Launch(fps=30, rows=360, start_s=0, seed=101),
    "good-2": Launch(fps=24, rows=360, start_s=1.25, seed=202),
    "good-3": Launch(fps=20, rows=480, start_s=0.6, seed=303),
}
# A whole number of milliseconds a frame, or two launches would round their clocks differently.
_CHANGED = Launch(fps=25, rows=360, start_s=0.8, seed=404)
# The good build, launched as the changed ones are. It serves their masks, and is no baseline.
_REFERENCE = "mask-reference"
_MIN_VISIBLE_S = 2


def record_games(folder: Path, games: Sequence[str]) -> int:
    """Returns 1 if any game failed."""
    check_machine()
    failed = False
    with built_libraries() as injector:
        for game in games or known_tours():
            try:
                builds = _record_game(load_tour(game), folder / game, injector)
            except GlitchwatchError as error:
                print(f"{game}: {error}", file=sys.stderr)
                failed = True
                continue
            for run in builds.changed:
                shown = f"up to {run.peak_area:.1%}, visible for {run.visible_s:.1f} s"
                print(f"{game} {run.name}: {shown}", flush=True)
    return int(failed)


def _record_game(tour: Tour, folder: Path, injector: Path) -> Builds:
    install(load_recipe(tour.game).packages)
    folder.mkdir(parents=True, exist_ok=True)

    def record(name: str, launch: Launch, every: int = 1) -> Run:
        video = Path(f"{name}.mp4")
        if not (folder / video).exists():
            write_atomically_with(
                folder / video, lambda to: _film(tour, launch, injector, to, every)
            )
        return Run(
            name=name,
            video=video,
            fps=launch.fps,
            size=video_size(tour, launch),
            start_s=launch.start_s,
            duration_s=frame_count(tour, launch) / launch.fps,
        )

    def record_changed(change: Change) -> ChangedRun:
        run = record(change.name, replace(_CHANGED, change=change))
        return _with_masks(run, change, reference, folder)

    reference = record(_REFERENCE, _CHANGED, every=_CHANGED.fps // MASKS_PER_S)
    changed = tuple(map(record_changed, tour.changes))
    if unseen := [run.name for run in changed if run.visible_s < _MIN_VISIBLE_S]:
        raise GlitchwatchError(
            f"Too little shows of {', '.join(unseen)}. Correct the tour, and delete the video."
        )
    good = tuple(itertools.starmap(record, _GOOD.items()))
    builds = Builds(game=tour.game, split=tour.split, good=good, changed=changed)
    write_atomically(folder / INDEX, builds.model_dump_json(indent=1).encode())
    return builds


def _film(tour: Tour, launch: Launch, injector: Path, video: Path, every: int) -> None:
    with (
        playing(tour, launch, injector, every) as pictures,
        video.open("wb") as file,
        VideoWriter(file, video_size(tour, launch), lossless=False, fast=True) as writer,
    ):
        for number, picture in enumerate(pictures):
            writer.write(picture, number * every * NS_PER_S // launch.fps)


def _with_masks(run: Run, change: Change, reference: Run, folder: Path) -> ChangedRun:
    good = _read_pictures(folder / reference.video, every=1)
    changed = _read_pictures(folder / run.video, every=run.fps // MASKS_PER_S)
    cells = np.stack([changed_cells(*pair) for pair in zip(good, changed, strict=True)])
    masks = Masks(np.arange(len(cells), dtype=np.float64) / MASKS_PER_S, cells)
    path = Path(f"{run.name}-masks.npz")
    write_masks(folder / path, masks)
    return ChangedRun(
        **run.model_dump(),
        type=change.type,
        description=change.description,
        masks=path,
        peak_area=round(float(masks.areas.max()), 4),
        visible_s=masks.visible_s,
    )


def _read_pictures(video: Path, every: int) -> Iterator[Pixels]:
    with av.open(video) as container:
        for frame in itertools.islice(container.decode(video=0), 0, None, every):
            yield np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)
