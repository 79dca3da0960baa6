"""Paints every input, going on past those that cannot be read."""

import os
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

import av

from glitchwatch.capture.files.search import find_media, is_video, read_picture
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.glitchify.batch.folder import MASKS, PAINTED, SHEETS, Folder, stem_for
from glitchwatch.glitchify.batch.job import Job
from glitchwatch.glitchify.batch.layers import GlitchChooser
from glitchwatch.glitchify.batch.manifest import Entry
from glitchwatch.glitchify.batch.options import PaintOptions
from glitchwatch.glitchify.batch.sheet import Sheet
from glitchwatch.glitchify.batch.stills import paint_still
from glitchwatch.glitchify.batch.videos import paint_video


@dataclass(frozen=True, slots=True)
class Unreadable:
    source: Path
    error: str


def paint_files(
    paths: Sequence[Path],
    out: Path,
    options: PaintOptions,
    on_result: Callable[[Entry | Unreadable], None],
    on_progress: Callable[[float], None],
) -> Path | None:
    """Returns the contact sheet, if anything was painted. Progress runs from 0 to 1."""
    inputs, sheet = _inputs(paths, out), Sheet()
    total, done = len(inputs) * options.copies, 0

    def advance(share: float) -> None:
        on_progress((done + share) / total)

    try:
        folder = Folder(out)
        for number, (source, name) in enumerate(inputs):
            chooser = GlitchChooser(options, name.as_posix())
            rng = random.Random(os.fsencode(f"time/{options.seed}/{name.as_posix()}"))
            job = Job(source, stem_for(name), options, chooser, folder, sheet, rng)
            done = number * options.copies
            for outcome in _copies(job, advance):
                on_result(outcome)
                done += 1
                advance(0)
        return _save(sheet, folder) if sheet else None
    except BrokenPipeError:  # the reader of our output has gone, which is no fault of the folder
        raise
    except (OSError, av.FFmpegError) as error:
        raise GlitchwatchError(
            f"Cannot write to {out}: {_cause(error)}. "
            "Check that it is a folder you may write to, with free space, or choose another --out."
        ) from None


def _cause(error: BaseException) -> str:
    """PyAV buries a file's own error, such as a full disk, under one of its own."""
    while isinstance(error, av.FFmpegError) and error.__context__:
        error = error.__context__
    return getattr(error, "strerror", None) or str(error)


def _copies(job: Job, on_progress: Callable[[float], None]) -> Iterator[Entry | Unreadable]:
    try:
        picture = None if is_video(job.source) else read_picture(job.source)
        for _ in range(job.options.copies):
            with job.folder.transaction():
                if picture is None:
                    entry = paint_video(job, on_progress)
                else:
                    entry = paint_still(job, picture)
                job.folder.list_in_manifest(entry)
            yield entry
    except GlitchwatchError as error:
        yield Unreadable(job.source, str(error))


def _save(sheet: Sheet, folder: Folder) -> Path:
    with folder.transaction():
        file, name = folder.create(PurePath(SHEETS, "sheet"), ".jpg")
        with file:
            sheet.save(file)
    return folder.root / name


def _inputs(paths: Sequence[Path], out: Path) -> list[tuple[Path, PurePath]]:
    """Each file with its name below the folder given. Earlier output is left out unless named."""
    ours = [Path(os.path.realpath(out / part)) for part in (PAINTED, MASKS, SHEETS)]

    def is_ours(path: Path) -> bool:
        return any(Path(os.path.realpath(path)).is_relative_to(part) for part in ours)

    inputs = [
        (file, PurePath(file.name) if file == path else file.relative_to(path))
        for path in paths
        for file in find_media([path])
        if not is_ours(file) or is_ours(path)
    ]
    if not inputs:
        raise GlitchwatchError(
            f"There are no pictures or videos in {', '.join(map(str, paths))}. "
            "Give a picture, a video, or a folder that holds some."
        )
    return inputs
