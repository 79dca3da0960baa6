"""Opens whatever `--baseline` names: baseline files, videos, pictures and folders of them."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from glitchwatch.capture.files.search import Video, is_video, read_picture, search
from glitchwatch.core.box import Box
from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.core.frame import Frame
from glitchwatch.detectors.baseline.baseline import Baseline, relative_name
from glitchwatch.detectors.baseline.file import (
    SUFFIX,
    BaselineFile,
    BaselineWriter,
    RunEntry,
    is_baseline_file,
)
from glitchwatch.detectors.baseline.views import PERIOD_NS, KeptView, ViewPicker


@dataclass(frozen=True, slots=True)
class BaselineSources:
    """Workers are sent this, so its paths are absolute."""

    paths: tuple[Path, ...]
    scanned: tuple[Path, ...] = ()  # within these, a screenshot has its relative name
    game: str | None = None
    fps: float | None = None  # of numbered frames

    @classmethod
    def of(
        cls,
        paths: Sequence[Path],
        game: str | None,
        scanned: Sequence[Path] = (),
        fps: float | None = None,
    ) -> Self | None:
        return cls(_absolute(paths), _absolute(scanned), game, fps) if paths else None

    def files(self) -> tuple[list[Path], list[Path]]:
        """The baseline files, and the footage. What is scanned would only vouch for itself."""
        found = search(self.paths)
        saved = [path for path in found.media if is_baseline_file(path)]
        saved += [path for path in found.left_out if path.suffix.lower() == SUFFIX]
        inner = [_real(p) for p in self.scanned if _is_inside(p, self.paths)]
        footage = (path for path in found.media if path not in saved)
        return saved, [f for f in footage if not any(map(_real(f).is_relative_to, inner))]

    def would_read(self, file: Path) -> bool:
        """Whether a baseline file of this name is part of the baseline, or will be next time."""
        if file.exists():
            return any(path.exists() and file.samefile(path) for path in self.files()[0])
        return _is_inside(file, self.paths)

    def open(self, ignored: Sequence[Box]) -> Baseline:
        with ExitStack() as opened:
            try:
                files = self._open_files(opened)
            except (GlitchwatchError, OSError, MemoryError) as error:
                raise GlitchwatchError(f"The baseline cannot be used. {explain(error)}.") from None
            self._check(files)
            baseline = Baseline(files, ignored, self.scanned, any(map(Path.is_dir, self.paths)))
            opened.pop_all()
        return baseline

    def _open_files(self, opened: ExitStack) -> list[BaselineFile]:
        saved, footage = self.files()
        if missing := [path for path in saved if not path.exists()]:
            raise GlitchwatchError(
                f"There is no {missing[0]}. Make it from a good build, with --save-baseline."
            )
        files = [BaselineFile(opened.enter_context(path.open("rb")), path) for path in saved]
        if footage:
            file = opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 - it is entered
            writer = BaselineWriter(file)
            try:
                for path in footage:
                    add_footage(
                        writer, path, RunEntry(name=relative_name(path, self.paths)), self.fps
                    )
            finally:
                writer.close()
            files.append(BaselineFile(file, footage[0]))
        return files

    def _check(self, files: Sequence[BaselineFile]) -> None:
        places = ", ".join(map(str, self.paths))
        if not any(file.contents.views for file in files):
            raise GlitchwatchError(
                f"The baseline {places} has no picture to compare with, or only black ones. Give "
                "a video, screenshots or a baseline file of a good build."
            )
        for file in files:
            games = sorted({run.game for run in file.contents.runs if run.game})
            if self.game and games and self.game.casefold() not in map(str.casefold, games):
                raise GlitchwatchError(
                    f"The baseline {file.path} is of {', '.join(games)}, and not of {self.game}. "
                    f"Give this game's baseline, or that name as --game if they are the same."
                )


def add_footage(writer: BaselineWriter, path: Path, run: RunEntry, fps: float | None) -> None:
    number = len(writer.runs)
    if not is_video(path):
        writer.runs.append(run.model_copy(update={"is_screenshot": True}))
        writer.add(number, KeptView.of(Frame(read_picture(path), 0, 0), is_screenshot=True))
        return
    writer.runs.append(run)
    picker = ViewPicker()
    with Video(path, fps) as video:
        for frame in filter(picker.wants, video.frames(PERIOD_NS, with_held=True)):
            writer.add(number, KeptView.of(frame))


def with_home(path: Path) -> Path:
    """Windows' shells leave `~` to the program."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path.expanduser raises on an unknown user


def _absolute(paths: Sequence[Path]) -> tuple[Path, ...]:
    return tuple(with_home(path).absolute() for path in paths)


def _is_inside(path: Path, folders: Sequence[Path]) -> bool:
    return any(_real(folder) in _real(path).parents for folder in folders)


def _real(path: Path) -> Path:
    """Path.resolve raises on a link that leads to itself."""
    return Path(os.path.realpath(path))
